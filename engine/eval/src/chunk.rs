//! The bytes of a run of states. They name no address, so any worker, process or release can read them.
//!
//! After a version byte come the states, each one token for each variable. A token is a LEB128
//! number whose low three bits say what the rest is. An object is defined once, by its token and
//! then its items; objects are numbered from 1 as their definitions end.
//!
//! In version 2, a token in place of a state may start a skeleton (see [`Layout`]). From there on each item starts
//! with a number: 0 for a state as above, 1 for another skeleton, and else 2 more than its count of *patches*. Such a
//! state is the last of its kind, or the skeleton, with those patches applied. It has the number of its tag, then
//! that of each patch. Patches count from 0 and tags from 1, and a definition follows each one's first use.

use rustc_hash::FxHashMap;
use trawl_interp::Machine;
use trawl_value::{EMPTY_RECORD, Hash, TAG_BOOL, TAG_INT, TAG_MODEL, TAG_TEXT, Val, Vals, ValueKind};

use crate::layout::{Form, Layout};

/// A writer that holds more bytes than this has met a huge state, and does not keep them for the next chunk.
pub const LARGE_WRITER: usize = 8 << 20;

/// An earlier object. Number 0 is the same variable of the state before.
const KNOWN: u64 = 0;
const TUPLE: u64 = 5;
const SET: u64 = 6;
/// The rest is one of the next five.
const OTHER: u64 = 7;
/// Its domain follows, then its values.
const FUNCTION: u64 = 0;
/// A byte count follows, then UTF-8.
const TEXT: u64 = 1;
const NAME: u64 = 2;
/// The empty function, as JSON's `{}` gives it.
const NO_FIELDS: u64 = 3;
/// An integer beyond 32 bits. A byte count follows, then the number in hexadecimal.
const BIG_INT: u64 = 4;

/// The first skeleton, in place of a state's first token.
const FIRST_SKELETON: u8 = 15 << 3 | OTHER as u8;
/// How the items after it start.
const STATE: u64 = 0;
const SKELETON: u64 = 1;
const PATCHES: u64 = 2;

/// A new value for a leaf, or for one key of a set or map. An element that is present has the value `TRUE`.
#[derive(Clone, Copy)]
pub struct Patch<'h> {
    pub part: u32,
    pub key: Option<Val<'h>>,
    pub value: Option<Val<'h>>,
}

/// What comes next in a chunk.
pub enum Item<'h> {
    /// It has been read: see [`Reader::state`].
    State,
    Skeleton(Vec<Val<'h>>),
    /// A state with so many patches, which have yet to be read.
    Patches(u64),
}

/// Whether any of a chunk's states is given by patches.
pub fn has_patches(chunk: &[u8]) -> bool {
    chunk.first() == Some(&2)
}

/// What an object is known by in a chunk: its hash, and whether it holds an empty record.
#[inline]
fn identity(object: Val) -> Hash {
    object.hash() + Hash(0, (object.flags() & EMPTY_RECORD).into())
}

#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    numbers: FxHashMap<Hash, u32>,
    previous: Vec<Hash>,
    /// How many definitions are under way.
    depth: u32,
    has_skeleton: bool,
}

impl Writer {
    /// Returns the bytes so far.
    pub fn add<'h>(&mut self, machine: &Machine<'h>, state: &[Val<'h>]) -> usize {
        if self.has_skeleton {
            self.number(STATE);
        }
        self.previous.resize(state.len(), Hash(0, 0));
        for (at, &value) in state.iter().enumerate() {
            if std::mem::replace(&mut self.previous[at], value.hash()) == value.hash() {
                self.bytes.push(0);
            } else {
                self.value(machine, value);
            }
        }
        if state.is_empty() {
            self.bytes.push(0);
        }
        self.len()
    }

    /// Starts anew the states that are given by patches.
    pub fn skeleton<'h>(&mut self, machine: &Machine<'h>, skeleton: &[Val<'h>]) {
        let is_first = !std::mem::replace(&mut self.has_skeleton, true);
        self.number(if is_first { FIRST_SKELETON.into() } else { SKELETON });
        skeleton.iter().for_each(|&blank| self.value(machine, blank));
    }

    /// Starts a state with so many patches.
    #[inline]
    pub fn patches(&mut self, count: usize) {
        self.number(PATCHES + count as u64);
    }

    /// Defines a patch. That of a set has no value in the chunk.
    pub fn patch<'h>(&mut self, machine: &Machine<'h>, Patch { part, key, value }: Patch<'h>, form: Form) {
        self.number(u64::from(part) << 1 | u64::from(value.is_some()));
        key.into_iter()
            .chain(value.filter(|_| form != Form::Set))
            .for_each(|value| self.value(machine, value));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + 1
    }

    /// About how much memory it holds.
    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.numbers.capacity() * 40
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        out.push(1 + u8::from(std::mem::take(&mut self.has_skeleton)));
        out.append(&mut self.bytes);
        self.numbers.clear();
        self.previous.clear();
        if self.memory() > LARGE_WRITER {
            *self = Self::default();
        }
    }

    #[inline]
    fn token(&mut self, kind: u64, rest: u64) {
        self.number(rest << 3 | kind);
    }

    #[inline]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    #[inline]
    fn value<'h>(&mut self, machine: &Machine<'h>, value: Val<'h>) {
        let payload = value.payload();
        match value.tag() {
            0 => match self.numbers.get(&identity(value)) {
                Some(&number) => self.token(KNOWN, number.into()),
                None if self.depth % 1024 == 1023 => trawl_syntax::deeper(|| self.define(machine, value)),
                None => self.define(machine, value),
            },
            TAG_INT => self.token(TAG_INT, (payload << 1 ^ (payload as i32 >> 31) as u32).into()),
            tag => self.token(tag, payload.into()),
        }
    }

    fn define<'h>(&mut self, machine: &Machine<'h>, object: Val<'h>) {
        let mut items = object.items();
        self.depth += 1;
        match (object.kind(), object.header().domain) {
            (_, Some(domain)) => {
                self.token(OTHER, FUNCTION);
                self.value(machine, domain);
            }
            (ValueKind::Tuple, _) if items.is_empty() && object.flags() & EMPTY_RECORD != 0 => {
                self.token(OTHER, NO_FIELDS)
            }
            (ValueKind::Tuple, _) => self.token(TUPLE, items.len() as u64),
            (ValueKind::Set, _) => self.token(SET, items.len() as u64),
            (kind, _) => {
                let (which, text) = match object.as_big_int() {
                    Some(number) => (BIG_INT, number.to_str_radix(16).into()),
                    None => (if kind == ValueKind::Text { TEXT } else { NAME }, machine.spelling(object)),
                };
                self.token(OTHER, which);
                self.token(0, text.len() as u64);
                self.bytes.extend_from_slice(text.as_bytes());
                items = &[];
            }
        }
        items.iter().for_each(|&item| self.value(machine, item));
        self.depth -= 1;
        self.numbers.insert(identity(object), self.numbers.len() as u32 + 1);
    }
}

pub struct Reader<'b, 'h> {
    bytes: &'b [u8],
    objects: Vec<Val<'h>>,
    state: Vec<Val<'h>>,
    has_skeleton: bool,
}

impl<'b, 'h> Reader<'b, 'h> {
    pub fn new(chunk: &'b [u8]) -> Option<Self> {
        let [1 | 2, bytes @ ..] = chunk else { return None };
        Some(Self {
            bytes,
            objects: Vec::with_capacity(chunk.len() / 8),
            state: Vec::new(),
            has_skeleton: false,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Whether the first skeleton comes next.
    pub fn is_at_skeleton(&self) -> bool {
        !self.has_skeleton && self.bytes.first() == Some(&FIRST_SKELETON)
    }

    #[inline]
    pub fn item(&mut self, machine: &mut Machine<'h>, variables: usize) -> Option<Item<'h>> {
        let start = match self.has_skeleton {
            true => self.number()?,
            false if self.is_at_skeleton() => self.number().map(|_| SKELETON)?,
            false => STATE,
        };
        match start {
            STATE => self.read_state(machine, variables).map(|()| Item::State),
            SKELETON => {
                self.has_skeleton = true;
                (0..variables).map(|_| self.next_value(machine)).collect::<Option<_>>().map(Item::Skeleton)
            }
            _ => Some(Item::Patches(start - PATCHES)),
        }
    }

    /// The last state that was not given by patches.
    pub fn state(&self) -> &[Val<'h>] {
        &self.state
    }

    /// The definition of a tag.
    pub fn tag(&mut self) -> Option<[u64; 3]> {
        Some([self.number()?, self.number()?, self.number()?])
    }

    /// The definition of a patch.
    pub fn patch(&mut self, machine: &mut Machine<'h>, layout: &Layout<'h>) -> Option<Patch<'h>> {
        let number = self.number()?;
        let (part, is_present) = (u32::try_from(number >> 1).ok()?, number & 1 == 1);
        let (key, value) = match (layout.parts.get(part as usize)?.form, is_present) {
            (Form::Table, _) | (Form::Leaf, false) => return None,
            (Form::Leaf, true) => (None, Some(self.next_value(machine)?)),
            (Form::Map, true) => (Some(self.next_value(machine)?), Some(self.next_value(machine)?)),
            (Form::Set | Form::Map, _) => (Some(self.next_value(machine)?), is_present.then_some(Val::TRUE)),
        };
        Some(Patch { part, key, value })
    }

    fn next_value(&mut self, machine: &mut Machine<'h>) -> Option<Val<'h>> {
        self.number().and_then(|token| self.value(machine, token))
    }

    fn read_state(&mut self, machine: &mut Machine<'h>, variables: usize) -> Option<()> {
        for at in 0..variables {
            match self.number()? {
                0 if at < self.state.len() => {}
                token => {
                    let value = self.value(machine, token)?;
                    match self.state.get_mut(at) {
                        Some(held) => *held = value,
                        None => self.state.push(value),
                    }
                }
            }
        }
        (variables > 0 || self.number()? == 0).then_some(())
    }

    #[inline]
    pub fn number(&mut self) -> Option<u64> {
        if let [byte @ ..0x80, rest @ ..] = self.bytes {
            self.bytes = rest;
            return Some(u64::from(*byte));
        }
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.bytes.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    #[inline]
    fn value(&mut self, machine: &mut Machine<'h>, token: u64) -> Option<Val<'h>> {
        let rest = u32::try_from(token >> 3).ok()?;
        match token & 7 {
            KNOWN => self.objects.get(rest.checked_sub(1)? as usize).copied(),
            TAG_INT => Some(Val::int((rest >> 1) as i32 ^ -((rest & 1) as i32))),
            TAG_BOOL => Some(Val::bool(rest != 0)),
            TAG_TEXT => ((rest as usize) < machine.texts.count()).then(|| Val::text(rest)),
            TAG_MODEL => machine.texts.model_value_at(rest),
            kind => self.object(machine, kind, rest),
        }
    }

    fn object(&mut self, machine: &mut Machine<'h>, kind: u64, rest: u32) -> Option<Val<'h>> {
        machine.check_stack().ok()?;
        let (domain, count) = match (kind, u64::from(rest)) {
            (OTHER, FUNCTION) => {
                let token = self.number()?;
                let domain = self.value(machine, token).filter(|domain| domain.kind() == ValueKind::Set)?;
                (Some(domain), domain.items().len())
            }
            (OTHER, which @ (TEXT | NAME | BIG_INT)) => {
                let length = usize::try_from(self.number()? >> 3).ok()?;
                let text = str::from_utf8(self.bytes.split_off(..length)?).ok()?;
                let value = match which {
                    TEXT => machine.string(text).ok()?,
                    NAME => machine.model_value(text).ok()?,
                    _ => machine.numeral(text, 16).ok()??,
                };
                self.objects.push(value);
                return Some(value);
            }
            (OTHER, NO_FIELDS) => {
                return machine.empty_record().ok().inspect(|&value| self.objects.push(value));
            }
            (OTHER, _) => return None,
            _ => (None, rest as usize),
        };
        // Each item takes a byte at least, so a larger count is damage and no shortage.
        machine.allow_list(count.min(self.bytes.len())).ok()?;
        let mut items = Vals::new();
        for _ in 0..count {
            let token = self.number()?;
            items.push(self.value(machine, token)?);
        }
        let object =
            if kind == SET { machine.sorted_set(&items) } else { machine.table(domain, &items) }.ok()?;
        self.objects.push(object);
        Some(object)
    }
}
