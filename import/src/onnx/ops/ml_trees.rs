//! Ensembles of decision trees.

use std::collections::{BTreeSet, HashMap};

use rt_dialects::graph::{ArgKind, ReduceKind, ScatterKind};
use rt_ir::Value;
use rt_runtime::{DType, Tensor};

use super::ml::{DOMAIN, Labels, STRING_LABELS, Transform, rows, with_first_class};
use super::{Operator, multi, op};
use crate::builder::{Builder, Over, extents};
use crate::compose::forest::{Child, Forest, Split, Test};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::{Node, choose};
use crate::refusal::{Result, invalid, unsupported};

/// The most features and targets, and the most cells in the table of leaves by targets.
const MAX_COLUMNS: usize = 1 << 28;

macro_rules! with_nodes {
    ($others:literal) => {
        concat!(
            "base_values base_values_as_tensor nodes_falsenodeids nodes_featureids nodes_hitrates nodes_hitrates_as_tensor \
             nodes_missing_value_tracks_true nodes_modes nodes_nodeids nodes_treeids nodes_truenodeids nodes_values \
             nodes_values_as_tensor post_transform ",
            $others
        )
    };
}

pub const OPERATORS: &[Operator] = &[
    op("TreeEnsemble", 1, ensemble)
        .with("aggregate_function leaf_targetids leaf_weights membership_values n_targets nodes_falseleafs nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes nodes_splits nodes_trueleafs nodes_truenodeids post_transform tree_roots")
        .in_f32()
        .in_domain(DOMAIN),
    multi("TreeEnsembleClassifier", 1, classify)
        .with(with_nodes!("class_ids class_nodeids class_treeids class_weights class_weights_as_tensor classlabels_int64s classlabels_strings"))
        .limits(STRING_LABELS)
        .in_domain(DOMAIN),
    op("TreeEnsembleRegressor", 1, regress)
        .with(with_nodes!("aggregate_function n_targets target_ids target_nodeids target_treeids target_weights target_weights_as_tensor"))
        .in_domain(DOMAIN),
];

/// In the order of the numbers that `TreeEnsemble` gives them.
const MODES: [(&str, Mode); 7] = [
    ("BRANCH_LEQ", Mode::AtMost),
    ("BRANCH_LT", Mode::Below),
    ("BRANCH_GTE", Mode::AtLeast),
    ("BRANCH_GT", Mode::Above),
    ("BRANCH_EQ", Mode::Equal),
    ("BRANCH_NEQ", Mode::Unequal),
    ("BRANCH_MEMBER", Mode::Equal),
];
const AGGREGATES: [(&str, ReduceKind); 4] = [
    ("AVERAGE", ReduceKind::Mean),
    ("SUM", ReduceKind::Sum),
    ("MIN", ReduceKind::Min),
    ("MAX", ReduceKind::Max),
];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    AtMost,
    Below,
    AtLeast,
    Above,
    Equal,
    Unequal,
}

struct Ensemble {
    forest: Forest,
    leaf_count: usize,
    targets: usize,
    votes: Vec<Vote>,
}

struct Vote {
    leaf: usize,
    target: usize,
    weight: f64,
}

/// Entry `position` of the attribute `name`, whose list is `all`.
fn entry<T: Copy>(all: &[T], position: usize, name: &str) -> Result<T> {
    all.get(position)
        .copied()
        .ok_or_else(|| invalid(format!("its `{name}` has no entry {position}")))
}

fn index_below(number: i64, limit: usize, what: &str) -> Result<usize> {
    match usize::try_from(number) {
        Ok(index) if index < limit => Ok(index),
        _ => Err(invalid(format!("it has no {what} {number}"))),
    }
}

/// The split on `feature` that compares with `values`. NaN passes it if `nan_passes`, or as it
/// passes any test for inequality.
fn split(
    mode: Mode,
    feature: i64,
    values: Vec<f64>,
    nan_passes: bool,
    [on_true, on_false]: [Child; 2],
) -> Result<Split> {
    let on_nan = if nan_passes || mode == Mode::Unequal { on_true } else { on_false };
    let limit = values.first().copied().unwrap_or(f64::NAN);
    let test = match mode {
        Mode::AtMost | Mode::Above => Test::AtMost(limit),
        Mode::Below | Mode::AtLeast => Test::Below(limit),
        Mode::Equal | Mode::Unequal => Test::Among(values),
    };
    let is_negated =
        mode == Mode::Unequal || (matches!(mode, Mode::Above | Mode::AtLeast) && !limit.is_nan());
    let [on_true, on_false] = if is_negated { [on_false, on_true] } else { [on_true, on_false] };
    Ok(Split {
        feature: index_below(feature, MAX_COLUMNS, "feature")?,
        test,
        on_true,
        on_false,
        on_nan,
    })
}

impl Ensemble {
    /// From the older operators, whose nodes have a tree and a number in it. The attributes of the
    /// votes start with `prefix`.
    fn of_nodes(node: &Node, prefix: &str, targets: usize) -> Result<Ensemble> {
        let modes: Vec<&str> = node.require("nodes_modes")?;
        let (trees, numbers) = (node.ints("nodes_treeids")?, node.ints("nodes_nodeids")?);
        let (mut children, mut roots, mut seen_trees) =
            (HashMap::new(), Vec::new(), BTreeSet::new());
        let (mut leaf_count, mut positions) = (0, Vec::new());
        for (position, &mode) in modes.iter().enumerate() {
            let child = if mode == "LEAF" {
                Child::Leaf(leaf_count)
            } else {
                Child::Split(positions.len())
            };
            match child {
                Child::Leaf(_) => leaf_count += 1,
                Child::Split(_) => positions.push(position),
            }
            let tree = entry(&trees, position, "nodes_treeids")?;
            children.insert((tree, entry(&numbers, position, "nodes_nodeids")?), child);
            if seen_trees.insert(tree) {
                roots.push(child);
            }
        }
        let find = |tree, number| {
            children
                .get(&(tree, number))
                .copied()
                .ok_or_else(|| invalid(format!("its tree {tree} has no node {number}")))
        };

        let (features, values) = (node.ints("nodes_featureids")?, node.numbers("nodes_values")?);
        let (on_true, on_false) =
            (node.ints("nodes_truenodeids")?, node.ints("nodes_falsenodeids")?);
        let (nan_passes, mut splits) = (node.ints("nodes_missing_value_tracks_true")?, Vec::new());
        for position in positions {
            let next = [
                find(trees[position], entry(&on_true, position, "nodes_truenodeids")?)?,
                find(trees[position], entry(&on_false, position, "nodes_falsenodeids")?)?,
            ];
            let (mode, value) = (
                choose("nodes_modes", modes[position], &MODES)?,
                entry(&values, position, "nodes_values")?,
            );
            let feature = entry(&features, position, "nodes_featureids")?;
            splits.push(split(
                mode,
                feature,
                vec![value],
                nan_passes.get(position) == Some(&1),
                next,
            )?);
        }

        let [trees, numbers, voted] =
            ["treeids", "nodeids", "ids"].map(|name| node.ints(&format!("{prefix}_{name}")));
        let (trees, numbers, voted, mut votes) = (trees?, numbers?, voted?, Vec::new());
        for (position, weight) in
            node.numbers(&format!("{prefix}_weights"))?.into_iter().enumerate()
        {
            let target = index_below(entry(&voted, position, prefix)?, targets, prefix)?;
            if let Child::Leaf(leaf) =
                find(entry(&trees, position, prefix)?, entry(&numbers, position, prefix)?)?
            {
                votes.push(Vote { leaf, target, weight });
            }
        }
        Ok(Ensemble { forest: Forest { roots, splits }, leaf_count, targets, votes })
    }

    /// From `TreeEnsemble`, which lists its splits and its leaves apart.
    fn of_splits(node: &Node, targets: usize) -> Result<Ensemble> {
        let (modes, values, weights) = (
            node.numbers("nodes_modes")?,
            node.numbers("nodes_splits")?,
            node.numbers("leaf_weights")?,
        );
        let side = |name: &str| {
            let pairs = node
                .ints(&format!("nodes_{name}leafs"))?
                .into_iter()
                .zip(node.ints(&format!("nodes_{name}nodeids"))?);
            let child = |(is_leaf, number)| match is_leaf {
                0 => index_below(number, modes.len(), "node").map(Child::Split),
                _ => index_below(number, weights.len(), "leaf").map(Child::Leaf),
            };
            pairs.map(child).collect::<Result<Vec<_>>>()
        };
        let (on_true, on_false, features) =
            (side("true")?, side("false")?, node.ints("nodes_featureids")?);
        let (nan_passes, members) =
            (node.ints("nodes_missing_value_tracks_true")?, node.numbers("membership_values")?);
        let (mut sets, mut splits) = (members.split(|member| member.is_nan()), Vec::new());
        for (position, &mode) in modes.iter().enumerate() {
            let (name, mode) = MODES[index_below(mode as i64, MODES.len(), "mode")?];
            let compared = match name {
                "BRANCH_MEMBER" => sets
                    .next()
                    .ok_or_else(|| invalid("it has too few `membership_values`"))?
                    .to_vec(),
                _ => vec![entry(&values, position, "nodes_splits")?],
            };
            let next = [
                entry(&on_true, position, "nodes_truenodeids")?,
                entry(&on_false, position, "nodes_falsenodeids")?,
            ];
            let feature = entry(&features, position, "nodes_featureids")?;
            splits.push(split(
                mode,
                feature,
                compared,
                nan_passes.get(position) == Some(&1),
                next,
            )?);
        }

        let root = |number| index_below(number, splits.len(), "node").map(Child::Split);
        let roots = node.ints("tree_roots")?.into_iter().map(root).collect::<Result<_>>()?;
        let (voted, mut votes) = (node.ints("leaf_targetids")?, Vec::new());
        for (leaf, &weight) in weights.iter().enumerate() {
            votes.push(Vote {
                leaf,
                target: index_below(entry(&voted, leaf, "leaf_targetids")?, targets, "target")?,
                weight,
            });
        }
        Ok(Ensemble { forest: Forest { roots, splits }, leaf_count: weights.len(), targets, votes })
    }

    /// The leaves that the node's input comes to: tree by row.
    fn leaves(&self, b: &mut Builder, node: &Node) -> Result<(Value, DType)> {
        let x = rows(b, node.input(0)?)?;
        let dtype = if b.dtype(x) == DType::F64 { DType::F64 } else { DType::F32 };
        let x = b.cast(x, dtype);
        Ok((self.forest.leaves(b, x)?, dtype))
    }

    /// The target that each tree votes for, if each has just one. Boosted trees do.
    fn target_of_each_tree(&self) -> Option<Vec<i64>> {
        let mut of_leaf = vec![None; self.leaf_count];
        for vote in &self.votes {
            if of_leaf[vote.leaf].replace(vote.target).is_some_and(|other| other != vote.target) {
                return None;
            }
        }
        let (mut is_seen, mut targets) = (vec![false; self.forest.splits.len()], Vec::new());
        for &root in &self.forest.roots {
            let (mut pending, mut own) = (vec![root], BTreeSet::new());
            while let Some(child) = pending.pop() {
                match child {
                    Child::Leaf(leaf) => own.extend(of_leaf[leaf]),
                    Child::Split(split) if std::mem::replace(&mut is_seen[split], true) => {
                        return None;
                    }
                    Child::Split(split) => pending.extend([
                        self.forest.splits[split].on_true,
                        self.forest.splits[split].on_false,
                    ]),
                }
            }
            if own.len() > 1 {
                return None;
            }
            targets.push(own.first().map_or(0, |&target| target as i64));
        }
        Some(targets)
    }

    /// The sum, the least or the greatest of the `weight` of the votes at `leaves`: row by target.
    fn combine(
        &self,
        b: &mut Builder,
        (leaves, dtype): (Value, DType),
        kind: ReduceKind,
        weight: fn(&Vote) -> f64,
    ) -> Result<Value> {
        let (identity, scatter, combine): (f64, _, fn(f64, f64) -> f64) = match kind {
            ReduceKind::Min => (f64::INFINITY, ScatterKind::Min, f64::min),
            ReduceKind::Max => (f64::NEG_INFINITY, ScatterKind::Max, f64::max),
            _ => (0.0, ScatterKind::Add, |sum, term| sum + term),
        };
        let own_targets = if self.targets > 1 { self.target_of_each_tree() } else { None };
        let width = if own_targets.is_some() { 1 } else { self.targets };
        if self.leaf_count.saturating_mul(width) > MAX_COLUMNS {
            return Err(unsupported(format!("its leaves hold over {MAX_COLUMNS} numbers")));
        }
        let mut table = vec![identity; self.leaf_count * width];
        for vote in &self.votes {
            let cell = &mut table[vote.leaf * width + vote.target % width];
            *cell = combine(*cell, weight(vote));
        }
        let table = if dtype == DType::F64 {
            b.constant(Tensor::from_elements(&[table.len()], &table))
        } else {
            b.floats(&table)
        };

        let Some(own_targets) = own_targets else {
            let table = b.reshape(table, extents![self.leaf_count as i64, width as i64]);
            let weights = b.gather(table, 0, leaves);
            return Ok(b.reduce(kind, weights, Over::Axes(&[0]), false));
        };
        let (weights, own_targets) = (b.gather(table, 0, leaves), b.ints(&own_targets));
        let (identity, count) = (b.value(identity, dtype), b.extent(leaves, 1));
        let start = b.broadcast(identity, extents![self.targets as i64, count]);
        let combined = b.scatter(scatter, start, own_targets, weights);
        Ok(b.transpose(combined, &[1, 0]))
    }

    /// The scores before their transform. A target without a vote has 0.
    fn scores(
        &self,
        b: &mut Builder,
        node: &Node,
        leaves: (Value, DType),
        aggregate: ReduceKind,
    ) -> Result<Value> {
        let kind = if aggregate == ReduceKind::Mean { ReduceKind::Sum } else { aggregate };
        let mut scores = self.combine(b, leaves, kind, |vote| vote.weight)?;
        if aggregate == ReduceKind::Mean {
            scores = b.div(scores, self.forest.roots.len() as i64);
        } else if kind != ReduceKind::Sum {
            let is_voted = self.is_voted(b, leaves)?;
            scores = b.select(is_voted, scores, 0);
        }
        let mut bases = node.numbers("base_values")?;
        if bases.is_empty() {
            return Ok(scores);
        }
        bases.truncate(self.targets);
        let bases = b.constant(Tensor::from_elements(&[bases.len()], &bases));
        let bases = b.cast_like(bases, scores);
        Ok(b.add(scores, bases))
    }

    fn is_voted(&self, b: &mut Builder, leaves: (Value, DType)) -> Result<Value> {
        let counts = self.combine(b, leaves, ReduceKind::Sum, |_| 1.0)?;
        Ok(b.less(0, counts))
    }
}

fn target_count(node: &Node) -> Result<usize> {
    index_below(node.positive("n_targets")?, MAX_COLUMNS, "target")
}

fn ensemble(b: &mut Builder, node: &Node) -> Result<Value> {
    let ensemble = Ensemble::of_splits(node, target_count(node)?)?;
    let (_, aggregate) = AGGREGATES
        [index_below(node.get_or("aggregate_function", 1)?, AGGREGATES.len(), "aggregate")?];
    let (_, transform) = Transform::ALL
        [index_below(node.get_or("post_transform", 0)?, Transform::ALL.len(), "transform")?];
    let leaves = ensemble.leaves(b, node)?;
    let scores = ensemble.scores(b, node, leaves, aggregate)?;
    Ok(transform.apply(b, scores))
}

fn regress(b: &mut Builder, node: &Node) -> Result<Value> {
    let ensemble = Ensemble::of_nodes(node, "target", target_count(node)?)?;
    let aggregate =
        choose("aggregate_function", node.get_or("aggregate_function", "SUM")?, &AGGREGATES)?;
    let leaves = ensemble.leaves(b, node)?;
    let scores = ensemble.scores(b, node, leaves, aggregate)?;
    let scores = Transform::of(node)?.apply(b, scores);
    Ok(b.cast(scores, DType::F32))
}

fn classify(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (labels, transform) = (Labels::of(node, "classlabels_int64s")?, Transform::of(node)?);
    let mut ensemble = Ensemble::of_nodes(node, "class", labels.count)?;
    let leaves = ensemble.leaves(b, node)?;
    let voted: BTreeSet<usize> = ensemble.votes.iter().map(|vote| vote.target).collect();
    let are_chances = ensemble.votes.iter().all(|vote| vote.weight >= 0.0);

    let (classes, scores) = if labels.count == 2 && voted.len() == 1 {
        // Whichever class the votes name, they are the second one's score.
        if transform != Transform::None && (are_chances || transform != Transform::Logistic) {
            return Err(unsupported(
                "it has one score for two classes and a `post_transform` that runtimes read differently for such weights",
            ));
        }
        ensemble.targets = 1;
        ensemble.votes.iter_mut().for_each(|vote| vote.target = 0);
        let score = ensemble.scores(b, node, leaves, ReduceKind::Sum)?;
        let is_second = b.less(if are_chances { 0.5 } else { 0.0 }, score);
        (b.squeeze(is_second, &[1]), with_first_class(b, score, are_chances))
    } else {
        let scores = ensemble.scores(b, node, leaves, ReduceKind::Sum)?;
        let mut candidates = scores;
        // A class without a vote cannot win, even against negative scores.
        if !are_chances && node.numbers("base_values")?.is_empty() {
            let is_voted = ensemble.is_voted(b, leaves)?;
            candidates = b.select(is_voted, scores, f64::NEG_INFINITY);
        }
        (b.arg_reduce(ArgKind::Max, candidates, 1, false, false), scores)
    };
    let scores = transform.apply(b, scores);
    Ok(vec![labels.name(b, classes), b.cast(scores, DType::F32)])
}
