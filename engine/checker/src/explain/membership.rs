//! Which part of a value keeps it out of a set such as `[Procs -> [seen : SUBSET Ids]]`.

use trawl_value::{ConstId, Value, ValueKind};

use super::explainer::Explainer;

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
pub enum Selection {
    Key(ConstId),
    Element(ConstId),
    Domain,
}

/// A part of a value that does not fit.
pub struct Misfit {
    pub way: Vec<Selection>,
    /// The set that it is not in or, for a domain, the one that it should be.
    pub set: ConstId,
}

impl Explainer<'_> {
    fn is_member(&mut self, value: ConstId, set: ConstId) -> bool {
        let found = self.examiner.compute(&[value, set], |machine, both| {
            Ok(machine.member(both[0], both[1])?.then_some(both[0]).into_iter().collect())
        });
        found.is_ok_and(|found| !found.is_empty())
    }

    /// That part of a value, if it has it.
    pub fn select(&mut self, value: ConstId, selection: Selection) -> Option<ConstId> {
        let selected = match selection {
            Selection::Element(element) => return self.is_member(element, value).then_some(element),
            Selection::Key(key) => self
                .examiner
                .compute(&[value, key], |machine, both| Ok(vec![machine.apply(both[0], both[1])?])),
            Selection::Domain => self.examiner.compute(&[value], |machine, only| {
                let domain = machine.domain(only[0])?;
                Ok(vec![machine.explicit(domain)?])
            }),
        };
        selected.ok()?.pop()
    }

    /// The value is not in the set. The way is empty if no part of it is to blame.
    pub fn misfit(&mut self, value: ConstId, set: ConstId) -> Misfit {
        self.misfit_within(value, set).unwrap_or(Misfit { way: Vec::new(), set })
    }

    /// The value is no subset of the set.
    pub fn misfit_element(&mut self, value: ConstId, set: ConstId) -> Option<Misfit> {
        let stray =
            self.examiner.elements(value).ok()?.into_iter().find(|&each| !self.is_member(each, set))?;
        Some(self.misfit_at(Selection::Element(stray), stray, set))
    }

    fn misfit_at(&mut self, selection: Selection, part: ConstId, set: ConstId) -> Misfit {
        let mut inner = self.misfit(part, set);
        inner.way.insert(0, selection);
        inner
    }

    fn misfit_within(&mut self, value: ConstId, set: ConstId) -> Option<Misfit> {
        let constants = self.examiner.terms.constants();
        let kind = constants.get(set).kind();
        let mut item = |at| constants.add_item(set, at);
        let (wanted, ranges) = match kind {
            ValueKind::Subsets => {
                let base = item(0);
                return self.misfit_element(value, base);
            }
            ValueKind::Sequences => (None, item(0)),
            ValueKind::Functions => (Some(item(0)), item(1)),
            ValueKind::Product => {
                let ranges = item(0);
                (self.select(ranges, Selection::Domain), ranges)
            }
            _ => return None,
        };
        let domain = self.select(value, Selection::Domain)?;
        let keys = self.examiner.elements(domain).ok()?;
        if let Some(wanted) =
            wanted.filter(|&wanted| self.examiner.elements(wanted).is_ok_and(|all| all != keys))
        {
            return Some(Misfit { way: vec![Selection::Domain], set: wanted });
        }
        keys.into_iter().map(Selection::Key).find_map(|key| {
            let range = if kind == ValueKind::Product { self.select(ranges, key)? } else { ranges };
            let image = self.select(value, key)?;
            (!self.is_member(image, range)).then(|| self.misfit_at(key, image, range))
        })
    }

    /// How the part of `whole` at the end of a way is written.
    pub fn selection_text(&mut self, whole: &str, way: &[Selection]) -> Option<String> {
        way.iter().try_fold(whole.to_owned(), |whole, selection| {
            Some(match *selection {
                Selection::Domain => format!("DOMAIN {whole}"),
                Selection::Element(_) => format!("(an element of {whole})"),
                Selection::Key(key) => match self.examiner.export(key)? {
                    Value::Str(field) if Value::is_name(&field) => format!("{whole}.{field}"),
                    key => format!("{whole}[{key}]"),
                },
            })
        })
    }
}
