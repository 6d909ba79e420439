//! One fingerprint for each orbit: the least of the hashes that a state's images would have.
//!
//! No image is built. A hash is a sum of terms, so each term's value under every permutation is
//! cached, and a new state costs only the terms that no recent state had. That is linear in the
//! size of the group, so a large one is left to [`crate::refinement`].

use rustc_hash::FxHashSet;
use trawl_interp::Machine;
use trawl_ir::NodeId;
use trawl_value::{Hash, MODEL_VALUES, Res, TAG_MODEL, Val, ValueKind, hash};

use crate::lanes::with_lanes;
use crate::refinement::{Classes, Refiner};

const LARGEST_GROUP: usize = 1 << 19;
/// A larger group is not listed if it need not be. Stored fingerprints depend on this number.
const LARGEST_TO_LIST: usize = 720;

/// A group of permutations of model values. The first is the identity.
pub struct Group {
    /// For the model value of each rank, its image under each permutation. Empty if none moves it.
    images: Vec<Vec<Val<'static>>>,
    len: usize,
    /// In place of the images.
    classes: Option<Classes>,
}

impl Group {
    /// The closure under composition of the set of functions that the node gives.
    pub fn generated_by<'h>(machine: &mut Machine<'h>, node: NodeId, must_list: bool) -> Res<Self> {
        let (set, span) = (machine.eval(node)?, machine.env.code[node].span);
        let mut functions = Vec::new();
        add_generators(machine, set, &mut functions)?;
        let mut moved = Vec::<Val>::new();
        for &function in &functions {
            let (keys, values) = (function.keys(), function.items());
            let permutes = keys.len() == values.len()
                && keys.iter().all(|key| key.tag() == TAG_MODEL && values.contains(key));
            if !function.is_table() || !permutes {
                let shown = machine.show(function);
                machine.fail_in_library(format!(
                    "A symmetry function must permute model values, but one is:\n{shown}"
                ));
                return Err(machine.unwind(span));
            }
            moved.extend_from_slice(keys);
        }
        let mut moved: Vec<_> =
            moved.iter().filter_map(|key| machine.texts.model_value_at(key.payload())).collect();
        moved.sort_by_key(|value| value.payload());
        moved.dedup();
        let place = |value: Val| moved.partition_point(|other| other.payload() < value.payload());
        let identity: Vec<usize> = (0..moved.len()).collect();
        let permutation = |function: &Val<'h>| {
            let mut images = identity.clone();
            function
                .keys()
                .iter()
                .zip(function.items())
                .for_each(|(&from, &to)| images[place(from)] = place(to));
            images
        };
        machine.allow_bytes(functions.len() * size_of::<usize>() * (moved.len() + 5))?;
        let given: Vec<_> = functions.iter().map(permutation).collect();
        let classes = Classes::of(moved.iter().map(|value| value.payload()).collect(), &given);
        if let Some(classes) = classes.filter(|classes| classes.order() > LARGEST_TO_LIST && !must_list) {
            return Ok(Self { images: Vec::new(), len: classes.order(), classes: Some(classes) });
        }
        let (mut members, mut known) = (vec![identity.clone()], FxHashSet::from_iter([identity.clone()]));
        let mut generators = Vec::new();
        for generator in given {
            if known.contains(&generator) {
                continue;
            }
            generators.push(generator);
            let mut next = 0;
            while let Some(member) = members.get(next).cloned() {
                let products = generators
                    .iter()
                    .map(|generator| member.iter().map(|&at| generator[at]).collect::<Vec<_>>());
                members.extend(products.filter(|product| known.insert(product.clone())));
                if members.len() > LARGEST_GROUP {
                    machine.fail(format!("The symmetry group has more than {LARGEST_GROUP} permutations."));
                    return Err(machine.unwind(span));
                }
                // Each is held twice.
                machine.allow_bytes(2 * members.len() * size_of::<usize>() * (moved.len() + 6))?;
                next += 1;
            }
        }
        let mut images = vec![Vec::new(); machine.texts.count()];
        for (at, value) in moved.iter().enumerate() {
            images[value.payload() as usize] = members.iter().map(|member| moved[member[at]]).collect();
        }
        Ok(Self { images, len: members.len(), classes: None })
    }

    /// For a group that is not listed.
    pub fn refiner(&self) -> Option<Refiner<'_>> {
        self.classes.as_ref().map(Refiner::new)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Of an immediate.
    #[inline]
    pub fn image<'h>(&self, value: Val<'h>, permutation: usize) -> Val<'h> {
        let images = if value.tag() == TAG_MODEL { &self.images[value.payload() as usize][..] } else { &[] };
        images.get(permutation).copied().unwrap_or(value)
    }
}

/// Adds functions that generate the same group as a set of them does. `Permutations(S)` is not built for that.
fn add_generators<'h>(machine: &mut Machine<'h>, set: Val<'h>, functions: &mut Vec<Val<'h>>) -> Res<()> {
    machine.check_stack()?;
    match (set.kind(), set.items()) {
        (ValueKind::Cup | ValueKind::Union, parts) => {
            parts.iter().try_for_each(|&part| add_generators(machine, part, functions))?
        }
        (ValueKind::Bijections, &[domain, range]) if domain.same(range) => {
            for at in 0..range.items().len() {
                let mut images = range.items().to_vec();
                images.swap(0, at);
                functions.push(machine.table(Some(domain), &images)?);
            }
        }
        _ => functions.extend(machine.elements(set)?),
    }
    Ok(())
}

/// What a term is salted with.
#[derive(Clone, Copy)]
enum Salt<'h> {
    Fixed(Hash),
    /// A key that permutations may change.
    Key(Val<'h>),
}

/// One worker's cache of terms.
pub struct Orbits<'g> {
    group: &'g Group,
    /// Direct-mapped rows of one hash for each permutation. The first, the term itself, is the row's key.
    rows: Vec<Hash>,
    mask: usize,
    most_rows: usize,
    stored: usize,
    /// A stack of rows that are being summed.
    sums: Vec<Hash>,
    /// In place of all those, for a group that is not listed.
    refiner: Option<Refiner<'g>>,
}

impl<'g> Orbits<'g> {
    pub fn new(group: &'g Group, bytes: usize) -> Self {
        let refiner = group.refiner();
        let width = if refiner.is_some() { 1 } else { group.len };
        let most_rows = 1 << (bytes / (width * size_of::<Hash>())).clamp(1, 1 << 16).ilog2();
        let rows = most_rows.min(256);
        Self {
            group,
            rows: vec![Hash(0, 0); rows * width],
            mask: rows - 1,
            most_rows,
            stored: 0,
            sums: Vec::new(),
            refiner,
        }
    }

    /// Takes the state whose successors are about to be asked for.
    pub fn start<'h>(&mut self, state: &[Val<'h>]) {
        if self.refiner.is_some() {
            return;
        }
        if self.stored > self.mask && self.mask + 1 < self.most_rows {
            self.mask = (4 * (self.mask + 1)).min(self.most_rows) - 1;
            self.rows = vec![Hash(0, 0); (self.mask + 1) * self.group.len];
        }
        self.sums.clear();
        self.push(Hash(0, 0));
        for (at, &value) in state.iter().enumerate() {
            self.add(Salt::Fixed(hash::variable_salt(at)), value, None, 0, false);
        }
    }

    /// The fingerprint of a state, by how it differs from the one that was given to [`Self::start`].
    pub fn fingerprint<'h>(&mut self, start: &[Val<'h>], state: &[Val<'h>], salts: &[Hash]) -> Hash {
        if let Some(refiner) = &mut self.refiner {
            return refiner.fingerprint(state);
        }
        let len = self.group.len;
        with_lanes!(len, |len| self.sums.extend_from_within(..len));
        for ((&old, &new), &salt) in start.iter().zip(state).zip(salts) {
            self.exchange(Salt::Fixed(salt), old, new, len);
        }
        let least = with_lanes!(len, |len| self.sums[len..][..len]
            .iter()
            .map(|sum| sum.wide())
            .fold(u128::MAX, u128::min));
        let least = Hash((least >> 64) as u64, least as u64);
        self.sums.truncate(len);
        // A minimum has leading zeros, which a table must not see.
        hash::mix(hash::ELEMENT, least)
    }

    /// The fingerprint of the orbit of one value.
    pub fn fingerprint_of_value<'h>(&mut self, value: Val<'h>) -> Hash {
        self.start(&[value]);
        self.fingerprint(&[], &[value], &[])
    }

    /// Whether every permutation leaves the value as it is.
    pub fn is_symmetric<'h>(&mut self, value: Val<'h>) -> bool {
        if let Some(refiner) = &mut self.refiner {
            return refiner.is_symmetric(value);
        }
        self.start(&[value]);
        self.sums.iter().all(|&image| image == self.sums[0])
    }

    #[inline]
    fn exchange<'h>(&mut self, salt: Salt<'h>, old: Val<'h>, new: Val<'h>, sum: usize) {
        if !old.same(new) {
            self.add(salt, old, None, sum, true);
            self.add(salt, new, Some(old), sum, false);
        }
    }

    fn push(&mut self, fill: Hash) -> usize {
        let at = self.sums.len();
        self.sums.resize(at + self.group.len, fill);
        at
    }

    #[inline]
    fn row(&self, key: Hash) -> usize {
        (key.1 as usize & self.mask) * self.group.len
    }

    fn store(&mut self, from: usize) {
        let (row, len) = (self.row(self.sums[from]), self.group.len);
        with_lanes!(len, |len| self.rows[row..][..len].copy_from_slice(&self.sums[from..][..len]));
        self.stored += 1;
    }

    /// Adds a term's images to the row at `sum`, or subtracts them. `like` is a value that may share much with this one.
    #[inline]
    fn add<'h>(&mut self, salt: Salt<'h>, value: Val<'h>, like: Option<Val<'h>>, sum: usize, negated: bool) {
        let len = self.group.len;
        let term = match salt {
            Salt::Fixed(salt) => hash::mix(salt, value.hash()),
            Salt::Key(key) => hash::entry(key, value),
        };
        if matches!(salt, Salt::Fixed(_)) && value.flags() & MODEL_VALUES == 0 {
            let term = if negated { Hash(0, 0) - term } else { term };
            return with_lanes!(len, |len| self.sums[sum..][..len]
                .iter_mut()
                .for_each(|sum| *sum = *sum + term));
        }
        let row = self.row(term);
        if self.rows[row] != term {
            trawl_syntax::deeper(|| self.compute_term(salt, value, like));
        }
        with_lanes!(len, |len| {
            let pairs = self.sums[sum..][..len].iter_mut().zip(&self.rows[row..][..len]);
            match negated {
                true => pairs.for_each(|(sum, &term)| *sum = *sum - term),
                false => pairs.for_each(|(sum, &term)| *sum = *sum + term),
            }
        });
    }

    fn compute_term<'h>(&mut self, salt: Salt<'h>, value: Val<'h>, like: Option<Val<'h>>) {
        let (group, at) = (self.group, self.push_images(value, like));
        let keys = match salt {
            Salt::Key(key) if key.is_object() => self.push_images(key, None),
            _ => at,
        };
        for permutation in 0..group.len {
            let salt = match salt {
                Salt::Fixed(salt) => salt,
                Salt::Key(key) if key.is_object() => hash::object_key_salt(self.sums[keys + permutation]),
                Salt::Key(key) => hash::key_salt(group.image(key, permutation)),
            };
            self.sums[at + permutation] = hash::mix(salt, self.sums[at + permutation]);
        }
        self.store(at);
        self.sums.truncate(at);
    }

    /// Pushes the hashes of a value's images.
    fn push_images<'h>(&mut self, value: Val<'h>, like: Option<Val<'h>>) -> usize {
        let (group, at) = (self.group, self.sums.len());
        if !value.is_object() {
            self.sums.extend((0..group.len).map(|permutation| group.image(value, permutation).hash()));
            return at;
        }
        if value.flags() & MODEL_VALUES == 0 || value.kind() == ValueKind::Name {
            return self.push(value.hash());
        }
        let salt = |of: Val<'h>, place: usize| match of.kind() {
            ValueKind::Set => Salt::Fixed(hash::ELEMENT),
            _ if of.key(place).flags() & MODEL_VALUES == 0 => Salt::Fixed(hash::key_salt(of.key(place))),
            _ => Salt::Key(of.key(place)),
        };
        let comparable = |like: &Val| {
            like.kind() == value.kind()
                && like.header().domain.map(Val::hash) == value.header().domain.map(Val::hash)
        };
        let (mut new, like) = (value.items(), like.filter(comparable));
        match like.filter(|like| self.rows[self.row(like.hash())] == like.hash()) {
            Some(like) => {
                let row = self.row(like.hash());
                with_lanes!(group.len, |len| self.sums.extend_from_slice(&self.rows[row..][..len]));
                let mut old = like.items();
                if value.kind() == ValueKind::Set {
                    while let ([a, olds @ ..], [b, news @ ..]) = (old, new)
                        && a.same(*b)
                    {
                        (old, new) = (olds, news);
                    }
                    while let ([olds @ .., a], [news @ .., b]) = (old, new)
                        && a.same(*b)
                    {
                        (old, new) = (olds, news);
                    }
                }
                for place in 0..old.len().max(new.len()) {
                    match (old.get(place), new.get(place)) {
                        (Some(&old), Some(&new)) => self.exchange(salt(value, place), old, new, at),
                        (Some(&old), None) => self.add(salt(like, place), old, None, at, true),
                        (None, Some(&new)) => self.add(salt(value, place), new, None, at, false),
                        (None, None) => {}
                    }
                }
            }
            None => {
                self.push(hash::empty(value.kind()));
                for (place, &item) in new.iter().enumerate() {
                    self.add(
                        salt(value, place),
                        item,
                        like.and_then(|like| like.items().get(place).copied()),
                        at,
                        false,
                    );
                }
            }
        }
        self.store(at);
        at
    }
}
