//! Support vector machines, as LIBSVM defines them.

use rt_dialects::graph::{ArgKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::ml::{DOMAIN, Labels, STRING_LABELS, Transform, features, with_first_class};
use super::{Operator, multi, op};
use crate::builder::{Builder, Iteration, Over, extents};
use crate::node::Attributes;
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid, unsupported};

/// Each pair of classes has a classifier, and a table has a cell for each of those and each vector.
const MAX_CELLS: usize = 1 << 28;

/// LIBSVM's bounds on a pair's probability, on its rounds of coupling, and on their error.
const LEAST_CHANCE: f64 = 1e-7;
const MAX_ROUNDS: i64 = 100;
const TOLERANCE: f64 = 0.005;

pub const OPERATORS: &[Operator] = &[
    multi("SVMClassifier", 1, classify)
        .with("classlabels_ints classlabels_strings coefficients kernel_params kernel_type post_transform prob_a prob_b rho support_vectors vectors_per_class")
        .limits(STRING_LABELS)
        .in_domain(DOMAIN),
    op("SVMRegressor", 1, regress).with("coefficients kernel_params kernel_type n_supports one_class post_transform rho support_vectors").in_domain(DOMAIN),
];

#[derive(Clone, Copy)]
enum Kernel {
    Linear,
    Polynomial,
    Radial,
    Sigmoid,
}

/// The kernel of each row of the input and each of the `count` support vectors.
fn similarities(b: &mut Builder, node: &Node, count: i64) -> Result<Value> {
    let kinds = [
        ("LINEAR", Kernel::Linear),
        ("POLY", Kernel::Polynomial),
        ("RBF", Kernel::Radial),
        ("SIGMOID", Kernel::Sigmoid),
    ];
    let parameters = node.numbers("kernel_params")?;
    let [gamma, shift, degree] =
        [0, 1, 2].map(|position| parameters.get(position).copied().unwrap_or(0.0));
    let (x, vectors) = (features(b, node)?, b.floats(&node.numbers("support_vectors")?));
    let vectors = b.reshape(vectors, extents![count, -1]);
    let columns = b.transpose(vectors, &[1, 0]);
    let products = b.matmul(x, columns);
    let line = b.affine(products, gamma, shift);
    Ok(match node.choice("kernel_type", &kinds)? {
        Kernel::Linear => products,
        Kernel::Polynomial => b.pow(line, degree),
        Kernel::Sigmoid => b.unary(UnaryKind::Tanh, line),
        Kernel::Radial => {
            let x = b.trailing_ones(x, 1);
            let gaps = b.sub(x, columns);
            let squares = b.mul(gaps, gaps);
            let distances = b.sum(squares, Over::Axes(&[1]), false);
            let exponents = b.mul(distances, -gamma);
            b.unary(UnaryKind::Exp, exponents)
        }
    })
}

fn regress(b: &mut Builder, node: &Node) -> Result<Value> {
    let terms = match node.get_or("n_supports", 0_i64)? {
        0 => features(b, node)?,
        count => similarities(b, node, count)?,
    };
    let (weights, offset) =
        (b.floats(&node.numbers("coefficients")?), b.floats(&node.numbers("rho")?));
    let weights = b.trailing_ones(weights, 1);
    let sums = b.matmul(terms, weights);
    let mut scores = b.add(sums, offset);
    if node.flag("one_class")? {
        let is_inside = b.less(0, scores);
        scores = b.select(is_inside, 1.0, -1.0);
    }
    Ok(Transform::of(node)?.apply(b, scores))
}

fn classify(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (labels, sizes) = (Labels::of(node, "classlabels_ints")?, node.ints("vectors_per_class")?);
    let (classes, coefficients) = (labels.count, node.numbers("coefficients")?);
    let count = coefficients.len() / (classes.max(2) - 1);
    if classes < 2
        || sizes.len() != classes
        || sizes.iter().any(|&size| size < 0)
        || sizes.iter().try_fold(0_i64, |sum, &size| sum.checked_add(size)) != Some(count as i64)
    {
        return Err(invalid("its `vectors_per_class` do not fit its classes and its coefficients"));
    }
    if count.max(classes).saturating_mul(classes).saturating_mul(classes) > MAX_CELLS {
        return Err(unsupported(format!("it has {classes} classes and {count} vectors")));
    }

    // A vector has a coefficient against each class but its own.
    let pairs: Vec<[usize; 2]> = (0..classes)
        .flat_map(|first| (first + 1..classes).map(move |second| [first, second]))
        .collect();
    let owners = sizes
        .iter()
        .enumerate()
        .flat_map(|(class, &size)| std::iter::repeat_n(class, size as usize));
    let mut weights = Vec::new();
    for (vector, owner) in owners.enumerate() {
        weights.extend(pairs.iter().map(|&[first, second]| match owner {
            _ if owner == first => coefficients[(second - 1) * count + vector],
            _ if owner == second => coefficients[first * count + vector],
            _ => 0.0,
        }));
    }
    let (terms, weights) = (similarities(b, node, count as i64)?, b.floats(&weights));
    let weights = b.reshape(weights, extents![count as i64, pairs.len() as i64]);
    let (sums, offsets) = (b.matmul(terms, weights), b.floats(&node.numbers("rho")?));
    let mut scores = b.add(sums, offsets);

    let first_wins = b.less(0, scores);
    let wins = b.cast(first_wins, DType::F32);
    let wins = by_class(b, wins, &pairs, classes);
    let votes = b.sum(wins, Over::Axes(&[2]), false);
    let best = b.arg_reduce(ArgKind::Max, votes, 1, false, false);

    if let Some(slopes) = node.get::<Vec<f64>>("prob_a")?.filter(|slopes| !slopes.is_empty()) {
        let (slopes, shifts) = (b.floats(&slopes), b.floats(&node.numbers("prob_b")?));
        let scaled = b.mul(scores, slopes);
        let logits = b.add(scaled, shifts);
        let losses = b.unary(UnaryKind::Sigmoid, logits);
        let chances = b.sub(1, losses);
        let chances = b.clamp(chances, LEAST_CHANCE, 1.0 - LEAST_CHANCE);
        let chances = by_class(b, chances, &pairs, classes);
        scores = couple(b, chances, classes as i64)?;
    } else if classes == 2 {
        scores = with_first_class(b, scores, false);
    }
    Ok(vec![labels.name(b, best), Transform::of(node)?.apply(b, scores)])
}

/// From the chance that the first of each of `pairs` wins, that of each class against each other.
fn by_class(b: &mut Builder, chances: Value, pairs: &[[usize; 2]], classes: usize) -> Value {
    let mut columns = vec![2 * pairs.len() as i64; classes * classes];
    for (number, &[first, second]) in (0..).zip(pairs) {
        columns[first * classes + second] = number;
        columns[second * classes + first] = number + pairs.len() as i64;
    }
    let others = b.sub(1, chances);
    let both = b.concat(&[chances, others], 1);
    let (both, columns) = (b.pad(both, 1, extents![0, 1], 0), b.ints(&columns));
    let columns = b.split_axis(columns, 0, classes as i64);
    b.gather(both, 1, columns)
}

/// Each class's probability, by the second method of Wu, Lin and Weng (2004). It minimises
/// `p' Q p` one class at a time, and a row stops as soon as it is near enough.
fn couple(b: &mut Builder, chances: Value, classes: i64) -> Result<Value> {
    let (losses, numbers) = (b.transpose(chances, &[0, 2, 1]), b.iota(classes));
    let (squares, products) = (b.mul(losses, losses), b.mul(losses, chances));
    let (diagonal, products) =
        (b.sum(squares, Over::Axes(&[2]), true), b.unary(UnaryKind::Neg, products));
    let column = b.trailing_ones(numbers, 1);
    let is_diagonal = b.equal(column, numbers);
    let matrix = b.select(is_diagonal, diagonal, products);
    let excess = |b: &mut Builder, shares: Value| {
        let gradient = b.matmul(matrix, shares);
        let terms = b.mul(gradient, shares);
        let objective = b.sum(terms, Over::Axes(&[1]), true);
        b.sub(gradient, objective)
    };

    let (even, rounds) =
        (b.value(1.0 / classes as f64, DType::F32), b.value(MAX_ROUNDS, DType::I64));
    let (start, always) = (b.broadcast_like(even, diagonal), b.value(1, DType::Bool));
    let last = b.repeat(Some(rounds), Some(always), &[start], &mut |b, _, before| {
        let errors = excess(b, before[0]);
        let errors = b.unary(UnaryKind::Abs, errors);
        let error = b.reduce(ReduceKind::Max, errors, Over::Axes(&[1]), true);
        let (is_far, count) =
            (b.at_most(TOLERANCE / classes as f64, error), b.value(classes, DType::I64));
        let round = b.repeat(Some(count), None, before, &mut |b, class, shares| {
            let (errors, is_own) = (excess(b, shares[0]), b.equal(column, class));
            let steps = b.div(errors, diagonal);
            let step = b.select(is_own, steps, 0);
            let moved = b.sub(shares[0], step);
            let total = b.sum(moved, Over::Axes(&[1]), true);
            Ok(Iteration { proceed: None, states: vec![b.div(moved, total)], outputs: Vec::new() })
        })?;
        let proceed = Some(b.reduce(ReduceKind::Max, is_far, Over::ALL, false));
        Ok(Iteration {
            proceed,
            states: vec![b.select(is_far, round.states[0], before[0])],
            outputs: Vec::new(),
        })
    })?;
    Ok(b.squeeze(last.states[0], &[2]))
}
