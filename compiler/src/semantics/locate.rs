//! Finding the first value that a pass changed, from a run before it and a run after.
//!
//! The search goes back from the wrong output, and stops at each value that is as it was. So a
//! value that the pass changed rightly, and made up for later, is not blamed.

use std::collections::BTreeMap;

use rt_ir::{Location, LocationKind};

use super::compare::{Difference, Tolerance};
use super::trace::{Seen, Trace};

/// The earliest value of `old` that is different in `new`, and that leads to the `output`.
pub fn first_change<'t>(
    old: &'t Trace,
    new: &Trace,
    output: usize,
    tolerance: &Tolerance,
) -> Option<(&'t Seen, Difference)> {
    let runs = Runs { old, new, tolerance };
    let returned = |run: &Trace| run.returned.get(output)?.or(run.values.len().checked_sub(1));
    let (last_old, last_new) = (returned(old)?, returned(new)?);
    let changed = runs.changed_before(last_new);
    // A new op's helpers have its location too, and the last of them is the one that stands for it.
    let first = changed.values().next();
    let pair = changed.iter().rfind(|(_, was)| Some(*was) == first).map(|(&is, &was)| (was, is));
    let (was, is) = pair.unwrap_or((last_old, last_new));
    let (was, is) = runs.replaced_source(was, is).unwrap_or((was, is));
    Some((&old.values[was], runs.difference(was, is)?))
}

/// Whether two locations have a part in common.
pub fn overlap(a: Location, b: Location) -> bool {
    let parts = |location: Location| match location.kind() {
        Some(LocationKind::Fused(parts)) => parts.clone(),
        Some(LocationKind::Unknown) | None if location.span().is_none() => Vec::new(),
        _ => vec![location],
    };
    let others = parts(b);
    parts(a).iter().any(|part| others.contains(part))
}

struct Runs<'a> {
    old: &'a Trace,
    new: &'a Trace,
    tolerance: &'a Tolerance,
}

impl Runs<'_> {
    fn difference(&self, was: usize, is: usize) -> Option<Difference> {
        let (was, is) = (&self.old.values[was], &self.new.values[is]);
        self.tolerance.difference_in_any_layout(&was.tensor, &is.tensor)
    }

    /// Each new value that leads to `last` and is not as it was, with the old one that it stands for.
    fn changed_before(&self, last: usize) -> BTreeMap<usize, usize> {
        let (mut changed, mut pending) = (BTreeMap::new(), vec![last]);
        let mut is_visited = vec![false; self.new.values.len()];
        while let Some(is) = pending.pop() {
            let value = &self.new.values[is];
            if !value.is_computed || std::mem::replace(&mut is_visited[is], true) {
                continue;
            }
            let counterparts = self.counterparts(value);
            if counterparts.iter().all(|&was| self.difference(was, is).is_some()) {
                changed.extend(counterparts.last().map(|&was| (is, was)));
                pending.extend(&value.sources);
            }
        }
        changed
    }

    /// The old values that `new` may stand for: itself, or one of its name, or else those of the last
    /// op that went into it.
    fn counterparts(&self, new: &Seen) -> Vec<usize> {
        let old = &self.old.values;
        let those = |test: &dyn Fn(&Seen) -> bool| -> Vec<usize> {
            let is_alike =
                |it: &Seen| it.is_computed && it.tensor.data().len() == new.tensor.data().len();
            (0..old.len()).filter(|&index| is_alike(&old[index]) && test(&old[index])).collect()
        };
        let is_near = |it: &Seen| overlap(it.location, new.location);
        let last_near = those(&is_near).last().map(|&index| old[index].location);
        let tiers = [
            those(&|it| it.value == new.value && it.location == new.location),
            those(&|it| it.name.is_some() && it.name == new.name && is_near(it)),
            those(&|it| Some(it.location) == last_near),
        ];
        tiers.into_iter().find(|tier| !tier.is_empty()).unwrap_or_default()
    }

    /// If one op merely got another operand, then the old operand is what changed. That is how a
    /// value that was wrongly dropped is found, though nothing new has its location.
    fn replaced_source(&self, was: usize, is: usize) -> Option<(usize, usize)> {
        let (old, new) = (&self.old.values[was], &self.new.values[is]);
        let is_same_op = (old.maker, old.location, old.sources.len())
            == (new.maker, new.location, new.sources.len());
        let is_replaced = |&(was, is): &(usize, usize)| {
            let (old_source, new_source) = (&self.old.values[was], &self.new.values[is]);
            old_source.is_computed
                && old_source.tensor.data().len() == new_source.tensor.data().len()
                && new.sources.iter().all(|&other| self.difference(was, other).is_some())
        };
        let mut pairs = old.sources.iter().copied().zip(new.sources.iter().copied());
        if is_same_op { pairs.find(is_replaced) } else { None }
    }
}
