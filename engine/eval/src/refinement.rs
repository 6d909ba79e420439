//! One fingerprint for each orbit of a large group, by individualisation and refinement as in nauty.
//!
//! The group must permute each class of model values freely. Each value gets a colour from where it stands in
//! the state, which no permutation changes. Sorting by colour then picks the image, and only ties are tried
//! in every order. Colours only save work: the fingerprint is always the hash of a true image.

use std::ops::Range;

use rustc_hash::FxHashMap;
use trawl_value::{Hash, MODEL_VALUES, TAG_MODEL, Val, ValueKind, hash};

const LABEL: Hash = Hash(0xc5d1_b023_2860_85f0, 0xca41_7918_b8db_38ef);
const AS_KEY: Hash = Hash(0x8e79_dcb0_603a_180e, 0x6c9e_0e8b_b01e_8a3e);
const AS_VALUE: Hash = Hash(0xd715_77c1_bd31_4b27, 0x78af_2fda_5560_5c60);

/// Model values in classes, each of which the group permutes in every way.
pub struct Classes {
    /// The values' ranks, in order. A value is known by its index here.
    pub ranks: Vec<u32>,
    /// For each value, the index of one that stands for its class.
    pub class_of: Vec<usize>,
}

impl Classes {
    /// The classes, if the transpositions among these permutations generate all of them.
    pub fn of(ranks: Vec<u32>, permutations: &[Vec<usize>]) -> Option<Self> {
        let mut class_of: Vec<_> = (0..ranks.len()).collect();
        for permutation in permutations {
            let mut moved = (0..ranks.len()).filter(|&at| permutation[at] != at);
            if let (Some(a), Some(b), None) = (moved.next(), moved.next(), moved.next()) {
                let (kept, merged) = (class_of[a], class_of[b]);
                class_of.iter_mut().filter(|class| **class == merged).for_each(|class| *class = kept);
            }
        }
        // The least member stands for a class, so that the order of the permutations does not matter.
        let class_of: Vec<_> =
            class_of.iter().flat_map(|class| class_of.iter().position(|each| each == class)).collect();
        let keeps_classes =
            |each: &Vec<usize>| each.iter().zip(&class_of).all(|(&to, &class)| class_of[to] == class);
        permutations.iter().all(keeps_classes).then_some(Self { ranks, class_of })
    }

    /// How many permutations the group has, or `usize::MAX`.
    pub fn order(&self) -> usize {
        let place_in_class =
            |at: usize| self.class_of[..=at].iter().filter(|&&class| class == self.class_of[at]).count();
        (0..self.ranks.len()).map(place_in_class).fold(1, usize::saturating_mul)
    }
}

/// A part of a state that holds a moved value.
struct Object {
    term: usize,
    kind: Hash,
    entries: Range<usize>,
}

/// One worker's scratch space. A state is a graph of *terms*, of which the first are the moved values.
pub struct Refiner<'c> {
    classes: &'c Classes,
    /// Each term's hash. Those of objects and moved values are as of the last [`Self::hash_with`].
    hashes: Vec<Hash>,
    /// Each comes after its parts, so the state itself is last.
    objects: Vec<Object>,
    /// The terms of a key and its value.
    entries: Vec<(usize, usize)>,
    /// Each object's term, and whether it holds a moved value. Parts may be shared many times over.
    known: FxHashMap<Hash, (usize, bool)>,
}

impl<'c> Refiner<'c> {
    pub fn new(classes: &'c Classes) -> Self {
        Self {
            classes,
            hashes: Vec::new(),
            objects: Vec::new(),
            entries: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    pub fn fingerprint(&mut self, state: &[Val]) -> Hash {
        let mut colours = self.load(state);
        self.refine(&mut colours);
        let twins = self.twins(&colours);
        hash::mix(hash::ELEMENT, self.least(colours, &twins))
    }

    /// Whether every permutation leaves the value as it is.
    pub fn is_symmetric(&mut self, value: Val) -> bool {
        let colours = self.load(&[value]);
        self.twins(&colours) == self.classes.class_of
    }

    /// Makes the graph of a state. Returns the colours that the classes give.
    fn load(&mut self, state: &[Val]) -> Vec<Hash> {
        let count = self.classes.ranks.len();
        self.hashes.clear();
        self.hashes.resize(count, LABEL);
        self.objects.clear();
        self.entries.clear();
        self.known.clear();
        let variables = state.iter().enumerate();
        let variables = variables
            .map(|(at, &value)| (self.fixed(hash::variable_salt(at)).0, self.term(value).0))
            .collect();
        self.object(LABEL, variables);
        self.classes.class_of.iter().map(|&class| label(class)).collect()
    }

    fn fixed(&mut self, hash: Hash) -> (usize, bool) {
        self.hashes.push(hash);
        (self.hashes.len() - 1, false)
    }

    fn object(&mut self, kind: Hash, entries: Vec<(usize, usize)>) -> (usize, bool) {
        let (term, start) = (self.fixed(kind).0, self.entries.len());
        self.entries.extend(entries);
        self.objects.push(Object { term, kind, entries: start..self.entries.len() });
        (term, true)
    }

    /// A value's term, and whether it holds a moved value.
    fn term(&mut self, value: Val) -> (usize, bool) {
        if value.tag() == TAG_MODEL
            && let Ok(at) = self.classes.ranks.binary_search(&value.payload())
        {
            return (at, true);
        } else if !value.is_object() || value.flags() & MODEL_VALUES == 0 || value.kind() == ValueKind::Name {
            return self.fixed(value.hash());
        } else if let Some(&known) = self.known.get(&value.hash()) {
            return known;
        }
        let (mut entries, mut moves) = (Vec::with_capacity(value.items().len()), false);
        trawl_syntax::deeper(|| {
            for (at, &item) in value.items().iter().enumerate() {
                let key = if value.kind() == ValueKind::Set {
                    self.fixed(hash::ELEMENT)
                } else {
                    self.term(value.key(at))
                };
                let item = self.term(item);
                moves |= key.1 || item.1;
                entries.push((key.0, item.0));
            }
        });
        // The flag may be set on a value that holds none, and equal values must get equal hashes.
        let term =
            if moves { self.object(hash::empty(value.kind()), entries) } else { self.fixed(value.hash()) };
        self.known.insert(value.hash(), term);
        term
    }

    /// The state's hash, with these in place of the moved values' own.
    fn hash_with(&mut self, labels: &[Hash]) -> Hash {
        self.hashes[..labels.len()].copy_from_slice(labels);
        let mut last = LABEL;
        for object in &self.objects {
            last = self.entries[object.entries.clone()].iter().fold(object.kind, |sum, &(key, value)| {
                sum + hash::mix(hash::object_key_salt(self.hashes[key]), self.hashes[value])
            });
            self.hashes[object.term] = last;
        }
        last
    }

    /// Adds to each colour every path from the state down to that value.
    fn refine(&mut self, colours: &mut [Hash]) {
        self.hash_with(colours);
        let mut paths = vec![Hash(0, 0); self.hashes.len()];
        for object in self.objects.iter().rev() {
            let here = paths[object.term] + self.hashes[object.term];
            let (as_key, as_value) = (hash::mix(AS_KEY, here), hash::mix(AS_VALUE, here));
            for &(key, value) in &self.entries[object.entries.clone()] {
                paths[key] = paths[key] + hash::mix(as_key, self.hashes[value]);
                paths[value] = paths[value] + hash::mix(as_value, self.hashes[key]);
            }
        }
        colours.iter_mut().zip(paths).for_each(|(colour, path)| *colour = hash::mix(LABEL, *colour) + path);
    }

    /// For each value, the first with which it can trade places and leave the state as it is.
    fn twins(&mut self, colours: &[Hash]) -> Vec<usize> {
        let mut labels: Vec<_> = (0..colours.len()).map(label).collect();
        let (mut twins, mut own) = (Vec::<usize>::new(), None);
        for at in 0..colours.len() {
            let twin = (0..at).find(|&other| {
                if twins[other] != other || self.key(colours, other) != self.key(colours, at) {
                    return false;
                }
                let own = *own.get_or_insert_with(|| self.hash_with(&labels));
                labels.swap(at, other);
                let traded = self.hash_with(&labels);
                labels.swap(at, other);
                traded == own
            });
            twins.push(twin.unwrap_or(at));
        }
        twins
    }

    fn key(&self, colours: &[Hash], at: usize) -> (usize, Hash) {
        (self.classes.class_of[at], colours[at])
    }

    /// The least hash among the images in which the values are sorted by class and colour.
    fn least(&mut self, mut colours: Vec<Hash>, twins: &[usize]) -> Hash {
        let (mut order, mut cells_before) = (Vec::from_iter(0..colours.len()), 0);
        let mut tied = loop {
            order.sort_unstable_by_key(|&at| self.key(&colours, at));
            let cells = || order.chunk_by(|&a, &b| self.key(&colours, a) == self.key(&colours, b));
            // The order of twins makes no difference to the image.
            let Some(cell) = cells().find(|cell| cell.iter().any(|&at| twins[at] != twins[cell[0]])) else {
                order.iter().enumerate().for_each(|(place, &at)| colours[at] = label(place));
                return self.hash_with(&colours);
            };
            let count = cells().count();
            if count <= std::mem::replace(&mut cells_before, count) {
                break cell.to_vec();
            }
            self.refine(&mut colours);
        };
        tied.sort_unstable_by_key(|&at| twins[at]);
        tied.dedup_by_key(|at| twins[*at]);
        let singled_out = tied.into_iter().map(|at| {
            let mut colours = colours.clone();
            colours[at] = hash::mix(AS_KEY, colours[at]);
            self.least(colours, twins)
        });
        singled_out.min().expect("a tie has two values")
    }
}

fn label(place: usize) -> Hash {
    hash::mix(LABEL, Hash(place as u64, 0))
}
