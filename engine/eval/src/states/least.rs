//! A state's least image in TLC's order, which is what TLC gives to a VIEW under SYMMETRY.
//!
//! The permutations are narrowed down by reading the state in that order, and most drop out at its first
//! model values. Only the winner's image is built, from cached images of its parts.

use std::cmp::Ordering;

use super::Group;
use crate::failure::Res;
use crate::machine::Machine;
use crate::ops::Vals;
use crate::word::{Hash, Kind, MODEL_VALUES, Val, hash};

/// These set the keys of images, and of narrowed permutations, apart from others in the cache.
const IMAGES: Hash = Hash(0x7b54_a41d_c25a_59b5, 0x9c30_d539_2af2_6013);
const NARROWED: Hash = Hash(0xc5d1_b023_2860_85f0, 0xca41_7918_b8db_38ef);

fn is_fixed(value: Val) -> bool {
    value.flags() & MODEL_VALUES == 0 || value.kind() == Kind::Name
}

impl Group {
    /// The number of a permutation that makes the state least.
    pub(crate) fn least(&self, machine: &mut Machine<'_>, mut state: impl Iterator<Item = Val>) -> Res<u32> {
        let all = match machine.memory.get(NARROWED) {
            Some(all) => all,
            None => {
                let all = machine.sorted_set(&(0..self.len() as i32).map(Val::int).collect::<Vals>())?;
                machine.store(NARROWED, all)
            }
        };
        let left = state.try_fold(all, |left, value| self.narrow(machine, value, left))?;
        Ok(left.items()[0].payload())
    }

    /// Those of a set of permutations under which the value is least.
    #[inline]
    fn narrow(&self, machine: &mut Machine<'_>, value: Val, among: Val) -> Res<Val> {
        if among.items().len() == 1 || is_fixed(value) {
            return Ok(among);
        }
        let key = hash::element(value) + among.hash() + NARROWED;
        match machine.memory.get(key) {
            Some(left) => Ok(left),
            None => self.narrow_anew(machine, value, among).map(|left| machine.store(key, left)),
        }
    }

    fn narrow_anew(&self, machine: &mut Machine<'_>, value: Val, mut among: Val) -> Res<Val> {
        machine.check_stack()?;
        match value.header().domain {
            Some(domain) if !is_fixed(domain) => among = self.narrow(machine, domain, among)?,
            None if value.kind() == Kind::Set => {
                among = self.narrow_by_first(machine, value.items(), among)?
            }
            None if !value.is_object() => {}
            _ => return value.items().iter().try_fold(among, |left, &item| self.narrow(machine, item, left)),
        }
        let [first, others @ ..] = among.items() else { return Ok(among) };
        if others.is_empty() {
            return Ok(among);
        }
        let (mut least, mut left) =
            (self.permuted(machine, value, first.payload())?, Vals::from_slice(&[*first]));
        for &permutation in others {
            let image = self.permuted(machine, value, permutation.payload())?;
            match machine.compare(image, least)? {
                Ordering::Less => (least, left) = (image, Vals::from_slice(&[permutation])),
                Ordering::Equal => left.push(permutation),
                Ordering::Greater => {}
            }
        }
        machine.part_of(among, &left)
    }

    /// Those under which the first element of the set's image is least.
    fn narrow_by_first(&self, machine: &mut Machine<'_>, elements: &[Val], among: Val) -> Res<Val> {
        let mut best: Option<(Val, Val)> = None;
        for &element in elements {
            let own = self.narrow(machine, element, among)?;
            let image = self.permuted(machine, element, own.items()[0].payload())?;
            best = Some(match best {
                Some((least, left)) => match machine.compare(image, least)? {
                    Ordering::Less => (image, own),
                    Ordering::Equal => (least, machine.cup(left, own)?),
                    Ordering::Greater => continue,
                },
                None => (image, own),
            });
        }
        Ok(best.map_or(among, |(_, left)| left))
    }

    #[inline]
    pub(crate) fn permuted(&self, machine: &mut Machine<'_>, value: Val, permutation: u32) -> Res<Val> {
        if !value.is_object() {
            return Ok(self.image(value, permutation as usize));
        } else if permutation == 0 || is_fixed(value) {
            return Ok(value);
        }
        let step = u64::from(permutation);
        let key = value.hash() + IMAGES + Hash(step, step.wrapping_mul(hash::KEY_MULTIPLIER));
        match machine.memory.get(key) {
            Some(image) => Ok(image),
            None => self.build(machine, value, permutation).map(|image| machine.store(key, image)),
        }
    }

    fn build(&self, machine: &mut Machine<'_>, value: Val, permutation: u32) -> Res<Val> {
        machine.check_stack()?;
        let mut items = Vals::new();
        for &item in value.items() {
            items.push(self.permuted(machine, item, permutation)?);
        }
        match value.header().domain {
            None if value.kind() == Kind::Set => machine.explicit_set(&mut items),
            Some(domain) if !is_fixed(domain) => {
                let (keys, mut values) = (self.permuted(machine, domain, permutation)?, items.clone());
                for (&key, &item) in domain.items().iter().zip(&items) {
                    let key = self.permuted(machine, key, permutation)?;
                    if let Some(at) = machine.find(keys.items(), key)? {
                        values[at] = item;
                    }
                }
                machine.table(Some(keys), &values)
            }
            domain => machine.table(domain, &items),
        }
    }
}
