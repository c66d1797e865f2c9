//! What scikit-learn's pipelines do to features, and the linear models.

use std::f64::consts::{PI, SQRT_2};

use rt_dialects::graph::{ArgKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::reduce::lp_norm;
use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, Over, extents};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::onnx::tensor;
use crate::refusal::{Result, invalid, unsupported};

pub const DOMAIN: &str = "ai.onnx.ml";

pub const OPERATORS: &[Operator] = &[
    op("ArrayFeatureExtractor", 2, |b, node| {
        let (x, indices) = (rows(b, node.input(0)?)?, b.reshape(node.input(1)?, extents![-1]));
        let indices = b.not_negative(indices, "indices");
        Ok(b.gather(x, -1, indices))
    })
    .in_domain(DOMAIN),
    op("Binarizer", 1, |b, node| {
        let x = node.input(0)?;
        let wide = b.cast(x, DType::F64);
        let is_above = b.less(node.get_or("threshold", 0.0)?, wide);
        Ok(b.cast_like(is_above, x))
    })
    .with("threshold")
    .in_domain(DOMAIN),
    op("FeatureVectorizer", ANY, join_features).with("inputdimensions").in_domain(DOMAIN),
    op("Imputer", 1, impute).with("imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64").in_domain(DOMAIN),
    op("LabelEncoder", 1, encode_labels)
        .with("default_float default_int64 default_string default_tensor keys_floats keys_int64s keys_strings keys_tensor values_floats values_int64s values_strings values_tensor")
        .limits("strings")
        .in_domain(DOMAIN),
    multi("LinearClassifier", 1, classify)
        .with("classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform")
        .limits(STRING_LABELS)
        .in_domain(DOMAIN),
    op("LinearRegressor", 1, |b, node| {
        let scores = linear(b, node, node.get_or("targets", 1)?)?;
        Ok(Transform::of(node)?.apply(b, scores))
    })
    .with("coefficients intercepts post_transform targets")
    .in_domain(DOMAIN),
    op("Normalizer", 1, normalize).with("norm").in_domain(DOMAIN),
    op("OneHotEncoder", 1, one_hot).with("cats_int64s cats_strings zeros").limits("strings").in_domain(DOMAIN),
    op("Scaler", 1, scale).with("offset scale").in_domain(DOMAIN),
    // The map from labels to probabilities stays the tensor that it is made from.
    op("ZipMap", 1, |_, node| node.input(0)).with("classlabels_int64s classlabels_strings").in_domain(DOMAIN),
];

pub const STRING_LABELS: &str = "reading labels that are strings";

/// `x`, of which a vector is one row.
pub fn rows(b: &mut Builder, x: Value) -> Result<Value> {
    Ok(if b.rank(x)? == 1 { b.unsqueeze(x, &[0]) } else { x })
}

/// The node's input as rows of `f32`.
pub fn features(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = rows(b, node.input(0)?)?;
    Ok(b.cast(x, DType::F32))
}

/// The labels of a classifier, which are in the attribute `name` unless they are strings.
pub struct Labels {
    numbers: Vec<i64>,
    pub count: usize,
}

impl Labels {
    pub fn of(node: &Node, name: &str) -> Result<Labels> {
        let (numbers, strings) =
            (node.ints(name)?, node.get_or("classlabels_strings", Vec::<&str>::new())?);
        if numbers.is_empty() && !strings.is_empty() && node.wants_output(0) {
            return Err(unsupported("its labels are strings").help(
                "choose only its probabilities as the output, or train it on numbered classes",
            ));
        }
        Ok(Labels { count: numbers.len().max(strings.len()), numbers })
    }

    /// The label of each of `classes`, which are numbers or bools.
    pub fn name(&self, b: &mut Builder, classes: Value) -> Value {
        let classes = b.cast(classes, DType::I64);
        if self.numbers.is_empty() {
            return classes;
        }
        let table = b.ints(&self.numbers);
        b.gather(table, 0, classes)
    }
}

/// What is done to a model's scores in the end.
#[derive(Clone, Copy, PartialEq)]
pub enum Transform {
    None,
    Softmax,
    Logistic,
    /// A softmax of the scores that are not 0.
    SoftmaxZero,
    Probit,
}

impl Transform {
    /// In the order of the numbers that `TreeEnsemble` gives them.
    pub const ALL: [(&str, Transform); 5] = [
        ("NONE", Self::None),
        ("SOFTMAX", Self::Softmax),
        ("LOGISTIC", Self::Logistic),
        ("SOFTMAX_ZERO", Self::SoftmaxZero),
        ("PROBIT", Self::Probit),
    ];

    pub fn of(node: &Node) -> Result<Transform> {
        node.choice("post_transform", &Self::ALL)
    }

    pub fn apply(self, b: &mut Builder, scores: Value) -> Value {
        match self {
            Self::None => scores,
            Self::Softmax => b.softmax(scores, -1, false),
            Self::Logistic => b.unary(UnaryKind::Sigmoid, scores),
            Self::SoftmaxZero => {
                let magnitudes = b.unary(UnaryKind::Abs, scores);
                let is_zero = b.at_most(magnitudes, 1e-7);
                let others = b.select(is_zero, f64::NEG_INFINITY, scores);
                b.softmax(others, -1, false)
            }
            Self::Probit => probit(b, scores),
        }
    }
}

/// The normal quantile, by Winitzki's approximation, which the standard's reference uses too.
fn probit(b: &mut Builder, chances: Value) -> Value {
    const SHAPE: f64 = 0.147;
    let x = b.affine(chances, 2.0, -1.0);
    let (below, above) = (b.sub(1, x), b.add(1, x));
    let product = b.mul(below, above);
    let logarithm = b.unary(UnaryKind::Log, product);
    let (middle, spread) = (b.affine(logarithm, 0.5, 2.0 / (PI * SHAPE)), b.div(logarithm, SHAPE));
    let square = b.mul(middle, middle);
    let radicand = b.sub(square, spread);
    let root = b.unary(UnaryKind::Sqrt, radicand);
    let excess = b.sub(root, middle);
    let (magnitude, sign) = (b.unary(UnaryKind::Sqrt, excess), b.unary(UnaryKind::Sign, x));
    let inverse_erf = b.mul(sign, magnitude);
    b.mul(inverse_erf, SQRT_2)
}

/// The scores of two classes, from that of the second: `1 - score` for the first if it `is_chance`,
/// and else `-score`.
pub fn with_first_class(b: &mut Builder, score: Value, is_chance: bool) -> Value {
    let first = b.sub(i64::from(is_chance), score);
    b.concat(&[first, score], -1)
}

fn linear(b: &mut Builder, node: &Node, targets: i64) -> Result<Value> {
    let (x, weights, intercepts) =
        (features(b, node)?, b.floats(&node.numbers("coefficients")?), node.numbers("intercepts")?);
    let weights = b.reshape(weights, extents![targets, -1]);
    let weights = b.transpose(weights, &[1, 0]);
    let scores = b.matmul(x, weights);
    if intercepts.is_empty() {
        return Ok(scores);
    }
    let intercepts = b.floats(&intercepts);
    Ok(b.add(scores, intercepts))
}

fn classify(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (labels, transform) = (Labels::of(node, "classlabels_ints")?, Transform::of(node)?);
    let targets = match node.numbers("intercepts")?.len() {
        0 => labels.count,
        count => count,
    };
    let mut scores = linear(b, node, targets as i64)?;
    if targets != 1 {
        let best = b.arg_reduce(ArgKind::Max, scores, 1, false, false);
        return Ok(vec![labels.name(b, best), transform.apply(b, scores)]);
    }
    let score = b.squeeze(scores, &[1]);
    let is_second = b.less(0, score);
    if labels.count != 2 {
        return Ok(vec![b.cast(is_second, DType::I64), transform.apply(b, scores)]);
    }
    if transform != Transform::None {
        return Err(unsupported(
            "it has one row of coefficients for two classes and a `post_transform`, which runtimes read differently",
        ));
    }
    scores = with_first_class(b, scores, true);
    Ok(vec![labels.name(b, is_second), scores])
}

fn join_features(b: &mut Builder, node: &Node) -> Result<Value> {
    let widths = node.ints("inputdimensions")?;
    if widths.len() != node.inputs.len() {
        return Err(invalid("its `inputdimensions` must have a number for each input"));
    }
    let mut parts = Vec::new();
    for (input, width) in node.all()?.into_iter().zip(widths) {
        let part = rows(b, input)?;
        let part = b.merge_axes(part, 1, b.rank(part)? - 1);
        let (part, own) = (b.cast(part, DType::F32), b.extent(part, 1));
        let missing = b.sub(width, own);
        parts.push(b.pad(part, 1, extents![0, missing], 0));
    }
    Ok(b.concat(&parts, 1))
}

fn impute(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let (is_missing, fill) = if b.dtype(x).is_float() {
        let missing = node.get_or("replaced_value_float", 0.0_f64)?;
        let is_missing =
            if missing.is_nan() { b.unary(UnaryKind::IsNan, x) } else { b.equal(x, missing) };
        (is_missing, b.floats(&node.require::<Vec<f64>>("imputed_value_floats")?))
    } else {
        (
            b.equal(x, node.get_or("replaced_value_int64", 0_i64)?),
            b.ints(&node.require::<Vec<i64>>("imputed_value_int64s")?),
        )
    };
    let fill = b.cast_like(fill, x);
    Ok(b.select(is_missing, fill, x))
}

fn encode_labels(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut table = |role: &str| {
        if let Some(given) = node.get(&format!("{role}_tensor"))? {
            return Ok(b.constant(tensor::dense(given, node.scope.files())?));
        }
        match (
            node.get::<Vec<i64>>(&format!("{role}_int64s"))?,
            node.get::<Vec<f64>>(&format!("{role}_floats"))?,
        ) {
            (Some(integers), _) => Ok(b.ints(&integers)),
            (_, Some(floats)) => Ok(b.floats(&floats)),
            _ => Err(unsupported(format!("its {role} are strings"))),
        }
    };
    let (keys, values) = (table("keys")?, table("values")?);
    let default = match node.get("default_tensor")? {
        Some(given) => b.constant(tensor::dense(given, node.scope.files())?),
        None if b.dtype(values).is_float() => b.floats(&[node.get_or("default_float", -0.0)?]),
        None => b.ints(&[node.get_or("default_int64", -1)?]),
    };
    let (x, default) = (b.trailing_ones(node.input(0)?, 1), b.cast_like(default, values));
    let keys = b.cast_like(keys, x);
    let mut is_key = b.equal(x, keys);
    if b.dtype(x).is_float() {
        let [x, keys] = [x, keys].map(|numbers| b.unary(UnaryKind::IsNan, numbers));
        let are_nan = b.and(x, keys);
        is_key = b.or(is_key, are_nan);
    }
    let (positions, count) = (b.positions(keys, 0)?, b.extent(keys, 0));
    let candidates = b.select(is_key, positions, count);
    let (found, values) = (
        b.reduce(ReduceKind::Min, candidates, Over::Axes(&[-1]), false),
        b.concat(&[values, default], 0),
    );
    Ok(b.gather(values, 0, found))
}

fn normalize(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, over) = (b.cast(node.input(0)?, DType::F32), Over::Axes(&[-1]));
    let norm = match node.choice("norm", &[("MAX", None), ("L1", Some(1)), ("L2", Some(2))])? {
        Some(power) => lp_norm(b, x, power, over, true),
        None => b.reduce(ReduceKind::Max, x, over, true),
    };
    let is_zero = b.equal(norm, 0);
    let divisor = b.select(is_zero, 1, norm);
    Ok(b.div(x, divisor))
}

fn one_hot(b: &mut Builder, node: &Node) -> Result<Value> {
    let categories: Vec<i64> =
        node.get("cats_int64s")?.ok_or_else(|| unsupported("its categories are strings"))?;
    let (x, categories) = (b.cast(node.input(0)?, DType::I64), b.ints(&categories));
    let column = b.trailing_ones(x, 1);
    let is_hot = b.equal(column, categories);
    if !node.get_or("zeros", true)? {
        let is_known = b.reduce(ReduceKind::Max, is_hot, Over::Axes(&[-1]), false);
        b.require(is_known, "each value to be one of its categories");
    }
    Ok(b.cast(is_hot, DType::F32))
}

fn scale(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut x = node.input(0)?;
    if b.dtype(x) != DType::F64 {
        x = b.cast(x, DType::F32);
    }
    let [offsets, factors] =
        [node.require::<Vec<f64>>("offset")?, node.require("scale")?].map(|numbers| {
            let numbers = b.floats(&numbers);
            b.cast_like(numbers, x)
        });
    let centered = b.sub(x, offsets);
    let scaled = b.mul(centered, factors);
    Ok(b.cast(scaled, DType::F32))
}
