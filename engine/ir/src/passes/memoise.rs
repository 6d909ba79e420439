//! Puts a cache around each costly pure expression, keyed by the paths that it reads.

use crate::code::Code;
use crate::footprint::{Key, Path, Selector, minimal, widened};
use crate::module::{Module, Role};
use crate::node::{Binary, Memo, NodeId, Op, Shape, Unary};

/// An expression is cached if it costs this much, and so much more for each key.
const LEAST_COST: u32 = 28;
const COST_PER_KEY: u32 = 6;
/// With more paths into one value than this, the key is what they have in common.
const PATHS_PER_ROOT: usize = 2;

pub(super) fn run(code: &mut Code) {
    let (uses, names_action) = (code.module.uses(), names_action(&code.module));
    let mut pass = Memoiser { uses, names_action, done: vec![None; code.module.nodes().len()] };
    code.map_entries(|code, node, root| {
        // A closure that Init assigns is read through a variable that is pure everywhere else.
        let is_init = root.is_some_and(|root| code.module.roots[root].role == Role::Init);
        if is_init && !code.footprint(node).latent.is_empty() { node } else { pass.visit(code, node, None) }
    });
}

/// Whether each node may store the number of an inner action. That outlives the node, and a hit would not store it.
fn names_action(module: &Module) -> Vec<bool> {
    let mut names: Vec<bool> = Vec::new();
    for id in module.ids() {
        let op = &module[id].op;
        let stores = matches!(op, Op::Bind(slot, ..) if Some(*slot) == module.action_slot);
        names.push(stores || op.operands().iter().any(|operand| names[operand.index()]));
    }
    names
}

struct Memoiser {
    uses: Vec<u32>,
    names_action: Vec<bool>,
    done: Vec<Option<NodeId>>,
}

impl Memoiser {
    /// `around` are the keys of the nearest cache around the node.
    fn visit(&mut self, code: &mut Code, node: NodeId, around: Option<&[Path]>) -> NodeId {
        if let Some(done) = self.done[node.index()] {
            return done;
        }
        let (around, cost) = (around.filter(|_| self.uses[node.index()] < 2), code[node].cost);
        let is_cacheable = cost >= LEAST_COST
            && code[node].shape != Shape::Generates
            && code.is_pure(node)
            && !self.names_action[node.index()]
            && !matches!(code[node].op, Op::Lazy(..));
        let keys = is_cacheable.then(|| keys(&code.footprint(node).reads)).filter(|keys| {
            // If it reads all that the cache around it does, it misses whenever that one does.
            let is_futile = around
                .is_some_and(|around| around.iter().all(|outer| keys.iter().any(|key| key.covers(outer))));
            !is_futile
                && keys.len() <= Memo::MOST_KEYS
                && cost >= LEAST_COST + COST_PER_KEY * keys.len() as u32
        });
        let mut new =
            code.map_operands(node, |code, operand| self.visit(code, operand, keys.as_deref().or(around)));
        if let Some(keys) = keys {
            let keys = keys.iter().map(|path| key_node(code, path, node)).collect();
            new = code
                .add_like(node, Op::Memo(Box::new(Memo { site: code.module.memo_sites, keys, body: new })));
            code.module.memo_sites += 1;
        }
        self.done[node.index()] = Some(new);
        new
    }
}

/// A set's hash is at hand and a test of membership is not, so a key stops short of such a test.
fn keys(reads: &[Path]) -> Vec<Path> {
    let mut keys = Vec::new();
    for path in reads {
        let is_cheap =
            |selector: &&Selector| !matches!(selector, Selector::Element(_) | Selector::InDomain(_));
        path.clone().cut(path.selectors.iter().take_while(is_cheap).count(), &mut keys);
    }
    widened(minimal(keys), PATHS_PER_ROOT)
}

fn key_node(code: &mut Code, path: &Path, like: NodeId) -> NodeId {
    let span = code[like].span;
    path.selectors.iter().fold(code.add(Op::Slot(path.root), span), |whole, selector| {
        let op = match *selector {
            Selector::Len => Op::Unary(Unary::Len, whole),
            Selector::Domain => Op::Unary(Unary::Domain, whole),
            Selector::At(Key::Const(key)) => Op::Binary(Binary::Apply, whole, code.add(Op::Const(key), span)),
            Selector::At(Key::Slot(key)) => Op::Binary(Binary::Apply, whole, code.add(Op::Slot(key), span)),
            _ => unreachable!("a key tests no membership, and a read has no unknown key"),
        };
        code.add(op, span)
    })
}
