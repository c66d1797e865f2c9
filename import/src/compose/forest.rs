//! Decision trees. Every sample walks down every tree at once, one level in each step.
//!
//! All tests become one: go to the first of two neighbouring *slots* if a feature is at most a
//! threshold, and else to the second. A test for equality or for a set is a small tree of those. NaN
//! fails the test, so a split that sends it the other way reads a copy of the feature in which NaN is
//! minus infinity. A leaf's slot leads to itself.

use rt_dialects::graph::{BinaryKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::{DType, Tensor};

use crate::builder::{Builder, Iteration, extents};
use crate::refusal::{Result, invalid, unsupported};

/// The most slots. A slot's number must fit an `i32`.
const MAX_SLOTS: usize = 1 << 30;

pub struct Forest {
    pub roots: Vec<Child>,
    pub splits: Vec<Split>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Child {
    Split(usize),
    Leaf(usize),
}

pub struct Split {
    pub feature: usize,
    pub test: Test,
    pub on_true: Child,
    pub on_false: Child,
    pub on_nan: Child,
}

pub enum Test {
    AtMost(f64),
    Below(f64),
    Among(Vec<f64>),
}

#[derive(Clone, Copy)]
enum Slot {
    Leaf(usize),
    /// `depth` is the most steps from here to a leaf.
    Test {
        feature: usize,
        nan_is_low: bool,
        threshold: f64,
        first: usize,
        depth: usize,
    },
}

impl Slot {
    fn depth(self) -> usize {
        match self {
            Slot::Leaf(_) => 0,
            Slot::Test { depth, .. } => depth,
        }
    }
}

impl Forest {
    /// The number of the leaf that each row of `x`, which is `f32` or `f64`, comes to: tree by row.
    pub fn leaves(&self, b: &mut Builder, x: Value) -> Result<Value> {
        let mut table = Table { dtype: b.dtype(x), slots: Vec::new() };
        let roots = table.add_forest(self)?;
        let first_root = table.slots.len();
        table.slots.extend(&roots);
        if table.slots.len() > MAX_SLOTS {
            return Err(unsupported(format!("its trees have over {MAX_SLOTS} nodes")));
        }

        let features = self.splits.iter().map(|split| split.feature + 1).max().unwrap_or(0);
        let used = b.iota(features as i64);
        let mut columns = b.gather(x, 1, used);
        if table.slots.iter().any(|slot| matches!(slot, Slot::Test { nan_is_low: true, .. })) {
            let is_nan = b.unary(UnaryKind::IsNan, columns);
            let lowered = b.select(is_nan, f64::NEG_INFINITY, columns);
            columns = b.concat(&[columns, lowered], 1);
        }
        let (count, width) = (b.extent(x, 0), b.extent(columns, 1));
        let (rows, flat) = (b.iota(count), b.merge_axes(columns, 0, 2));
        let row_starts = b.mul(rows, width);

        let Tables { links, column_bits, thresholds, leaves } = table.constants(b, features);
        let start = b.iota(roots.len() as i64);
        let start = b.add(start, first_root as i64);
        let start = b.cast_like(start, links);
        let start = b.trailing_ones(start, 1);
        let start = b.broadcast(start, extents![1, count]);
        let depth = roots.iter().map(|root| root.depth()).max().unwrap_or(0);
        let depth = b.value(depth as i64, DType::I64);
        let last = b.repeat(Some(depth), None, &[start], &mut |b, _, slots| {
            let (link, threshold) =
                (b.gather(links, 0, slots[0]), b.gather(thresholds, 0, slots[0]));
            let column = b.and(link, (1 << column_bits) - 1);
            let column = b.cast(column, DType::I64);
            let place = b.add(row_starts, column);
            let feature = b.gather(flat, 0, place);
            let (is_low, first) =
                (b.at_most(feature, threshold), b.binary(BinaryKind::Shr, link, column_bits));
            let second = b.add(first, 1);
            Ok(Iteration {
                proceed: None,
                states: vec![b.select(is_low, first, second)],
                outputs: Vec::new(),
            })
        })?;
        Ok(b.gather(leaves, 0, last.states[0]))
    }
}

struct Table {
    dtype: DType,
    slots: Vec<Slot>,
}

/// What a run reads of each slot.
struct Tables {
    /// The first slot that it leads to, and in the last `column_bits` the column that it tests.
    links: Value,
    column_bits: i64,
    thresholds: Value,
    leaves: Value,
}

impl Table {
    /// Adds each split after those that it leads to, and gives what the roots' slots hold.
    fn add_forest(&mut self, forest: &Forest) -> Result<Vec<Slot>> {
        let mut built: Vec<Option<Slot>> = vec![None; forest.splits.len()];
        let mut is_entered = vec![false; forest.splits.len()];
        let slot_of = |built: &[Option<Slot>], child| match child {
            Child::Leaf(leaf) => Some(Slot::Leaf(leaf)),
            Child::Split(split) => built[split],
        };
        let mut pending: Vec<Child> = forest.roots.iter().rev().copied().collect();
        while let Some(&child) = pending.last() {
            let (Child::Split(number), None) = (child, slot_of(&built, child)) else {
                pending.pop();
                continue;
            };
            let split = &forest.splits[number];
            if let (Some(on_true), Some(on_false)) =
                (slot_of(&built, split.on_true), slot_of(&built, split.on_false))
            {
                built[number] = Some(self.add_split(split, [on_false, on_true]));
            } else if std::mem::replace(&mut is_entered[number], true) {
                return Err(invalid("one of its trees has a cycle"));
            } else {
                pending.extend([split.on_false, split.on_true]);
            }
        }
        Ok(forest.roots.iter().filter_map(|&root| slot_of(&built, root)).collect())
    }

    /// `children` are what a failed and a passed test lead to.
    fn add_split(&mut self, split: &Split, children: [Slot; 2]) -> Slot {
        // The numbers fall into ranges. Each has its greatest number, and the outcome of the test.
        let mut ranges: Vec<(Option<f64>, bool)> = match &split.test {
            &Test::AtMost(limit) => vec![(self.at_most(limit), true)],
            &Test::Below(limit) => vec![(self.below(limit), true)],
            Test::Among(members) => {
                let mut members = members.clone();
                members.sort_by(f64::total_cmp);
                members.dedup();
                members
                    .iter()
                    .flat_map(|&member| [(self.below(member), false), (self.at_most(member), true)])
                    .collect()
            }
        };
        ranges.retain(|(greatest, _)| greatest.is_some());
        ranges.push((None, false));

        let nan_passes = split.on_nan == split.on_true;
        let nan_is_low = nan_passes && ranges[0].1;
        let on_number = self.add_search(split.feature, nan_is_low, &ranges, children);
        if nan_passes && !nan_is_low {
            return self.add_test(split.feature, false, f64::INFINITY, [on_number, children[1]]);
        }
        on_number
    }

    fn add_search(
        &mut self,
        feature: usize,
        nan_is_low: bool,
        ranges: &[(Option<f64>, bool)],
        children: [Slot; 2],
    ) -> Slot {
        let (low, high) = ranges.split_at(ranges.len() / 2);
        let Some(&(Some(threshold), _)) = low.last() else {
            return children[usize::from(high[0].1)];
        };
        let halves = [low, high].map(|half| self.add_search(feature, nan_is_low, half, children));
        self.add_test(feature, nan_is_low, threshold, halves)
    }

    fn add_test(
        &mut self,
        feature: usize,
        nan_is_low: bool,
        threshold: f64,
        next: [Slot; 2],
    ) -> Slot {
        let (first, depth) = (self.slots.len(), 1 + next[0].depth().max(next[1].depth()));
        self.slots.extend(next);
        Slot::Test { feature, nan_is_low, threshold, first, depth }
    }

    /// The greatest number of the features' type that is at most `limit`.
    fn at_most(&self, limit: f64) -> Option<f64> {
        if limit.is_nan() {
            return None;
        }
        if self.dtype == DType::F64 {
            return Some(limit);
        }
        let near = limit as f32;
        Some(if f64::from(near) > limit { near.next_down() } else { near }.into())
    }

    fn below(&self, limit: f64) -> Option<f64> {
        if limit == f64::NEG_INFINITY { None } else { self.at_most(limit.next_down()) }
    }

    fn constants(&self, b: &mut Builder, features: usize) -> Tables {
        let column_bits = i64::from((2 * features).next_power_of_two().ilog2());
        let (mut links, mut thresholds, mut leaves) = (Vec::new(), Vec::new(), Vec::new());
        for (number, &slot) in (0..).zip(&self.slots) {
            let (first, column, threshold, leaf) = match slot {
                // No number is at most NaN, so the second slot is next, and that is this one.
                Slot::Leaf(leaf) => (number - 1, 0, f64::NAN, leaf as i32),
                Slot::Test { feature, nan_is_low, threshold, first, .. } => {
                    (first as i64, feature + if nan_is_low { features } else { 0 }, threshold, 0)
                }
            };
            links.push((first << column_bits) | column as i64);
            thresholds.push(threshold);
            leaves.push(leaf);
        }
        let shape = [self.slots.len()];
        let links =
            match links.iter().map(|&link| i32::try_from(link)).collect::<Result<Vec<_>, _>>() {
                Ok(narrow) => Tensor::from_elements(&shape, &narrow),
                Err(_) => Tensor::from_elements(&shape, &links),
            };
        let thresholds = if self.dtype == DType::F64 {
            b.constant(Tensor::from_elements(&shape, &thresholds))
        } else {
            b.floats(&thresholds)
        };
        Tables {
            links: b.constant(links),
            column_bits,
            thresholds,
            leaves: b.constant(Tensor::from_elements(&shape, &leaves)),
        }
    }
}
