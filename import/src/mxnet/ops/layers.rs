//! Products, normalisations and softmaxes.

use rt_dialects::graph::{BatchNorm, Flatten, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::neighbours::ResponseNorm;
use crate::compose::normalize::standardize;
use crate::mxnet::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const SOFTMAX: &str = "axis temperature dtype use_length";

pub const OPERATORS: &[Operator] = &[
    op("FullyConnected", fully_connected).with("num_hidden no_bias flatten"),
    op("dot", dot).with("transpose_a transpose_b").limits("operands that are not matrices"),
    op("batch_dot", product).with("transpose_a transpose_b"),
    op("Embedding", embedding).with("input_dim output_dim dtype sparse_grad"),
    op("BatchNorm BatchNorm_v1 CuDNNBatchNorm _contrib_SyncBatchNorm", batch_norm)
        .with("eps momentum fix_gamma use_global_stats output_mean_var axis cudnn_off ndev key")
        .limits("the mean and variance outputs"),
    op("InstanceNorm", instance_norm).with("eps"),
    op("LayerNorm", layer_norm)
        .with("axis eps output_mean_var")
        .limits("the mean and deviation outputs"),
    op("L2Normalization", l2_normalization).with("eps mode"),
    op("LRN", response_norm).with("alpha beta knorm nsize"),
    op("softmax", |b, node| softmax(b, node, false)).with(SOFTMAX).limits("`use_length`"),
    op("log_softmax", |b, node| softmax(b, node, true)).with(SOFTMAX).limits("`use_length`"),
    op("SoftmaxActivation", softmax_activation).with("mode"),
    op("SoftmaxOutput Softmax", softmax_output).loss().with(
        "multi_output preserve_shape grad_scale ignore_label use_ignore normalization out_grad \
         smooth_alpha",
    ),
    op("LogisticRegressionOutput", |b, node| Ok(b.unary(UnaryKind::Sigmoid, node.input(0)?)))
        .with("grad_scale")
        .loss(),
    op("LinearRegressionOutput MAERegressionOutput MakeLoss make_loss", |_, node| node.input(0))
        .with("grad_scale valid_thresh normalization")
        .loss(),
];

fn fully_connected(b: &mut Builder, node: &Node) -> Result<Value> {
    let [mut x, weight] = node.first()?;
    if node.get_or("flatten", true)? && b.known_rank(x) != Some(2) {
        x = b.emit(Flatten { input: x, axis: 1 });
    }
    let weight = b.transpose(weight, &[1, 0]);
    let y = b.matmul(x, weight);
    Ok(if node.flag("no_bias")? { y } else { b.add(y, node.input(2)?) })
}

fn dot(b: &mut Builder, node: &Node) -> Result<Value> {
    if b.rank(node.input(0)?)? != 2 || b.rank(node.input(1)?)? != 2 {
        return Err(unsupported("an operand is not a matrix"));
    }
    product(b, node)
}

fn product(b: &mut Builder, node: &Node) -> Result<Value> {
    let [lhs, rhs] = [(0, "transpose_a"), (1, "transpose_b")].map(|(index, flag)| {
        if node.flag(flag)? { b.move_axis(node.input(index)?, -1, -2) } else { node.input(index) }
    });
    Ok(b.matmul(lhs?, rhs?))
}

/// Indices are usually floats, and one that is out of range is clamped.
fn embedding(b: &mut Builder, node: &Node) -> Result<Value> {
    let [indices, table] = node.first()?;
    let indices = b.cast(indices, DType::I64);
    let indices = b.clamp(indices, 0, node.require::<i64>("input_dim")? - 1);
    Ok(b.gather(table, 0, indices))
}

fn batch_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, mut scale, bias, mean, variance] = node.first()?;
    // The stored scale may hold anything then.
    if node.get_or("fix_gamma", true)? {
        let one = b.value(1, b.dtype(bias));
        scale = b.broadcast_like(one, bias);
    }
    // A model in f16 keeps its statistics in f32.
    let (epsilon, axis) = (node.get_or("eps", 1e-3)?, node.get_or("axis", 1)?);
    let input = if b.dtype(mean) == DType::F32 { b.widen(x) } else { x };
    let y = b.emit(BatchNorm { input, scale, bias, mean, variance, epsilon, axis });
    Ok(b.cast_like(y, x))
}

/// Standardises `over` some axes, then scales and shifts along `axis`.
fn normalize(b: &mut Builder, node: &Node, over: Over, axis: i64, epsilon: f64) -> Result<Value> {
    let [x, scale, bias] = node.first()?;
    let standard = standardize(b, x, over, node.get_or("eps", epsilon)?);
    let (scale, bias) = (b.along(scale, axis, x)?, b.along(bias, axis, x)?);
    let scaled = b.mul(standard, scale);
    Ok(b.add(scaled, bias))
}

fn instance_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    normalize(b, node, Over::SPATIAL, 1, 1e-3)
}

fn layer_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let axis = node.get_or("axis", -1)?;
    normalize(b, node, Over::Axes(&[axis]), axis, 1e-5)
}

fn l2_normalization(b: &mut Builder, node: &Node) -> Result<Value> {
    let modes = [
        ("instance", Over::AllBut(&[0])),
        ("channel", Over::Axes(&[1])),
        ("spatial", Over::SPATIAL),
    ];
    let x = node.input(0)?;
    let squares = b.mul(x, x);
    let energy = b.sum(squares, node.choice("mode", &modes)?, true);
    let energy = b.add(energy, node.get_or("eps", 1e-10)?);
    let length = b.unary(UnaryKind::Sqrt, energy);
    Ok(b.div(x, length))
}

fn response_norm(b: &mut Builder, node: &Node) -> Result<Value> {
    let size: i64 = node.require("nsize")?;
    if size % 2 != 1 {
        return Err(invalid(format!("its `nsize` is {size}, but must be odd")));
    }
    let norm = ResponseNorm {
        reach: [size / 2; 2],
        bias: node.get_or("knorm", 2.0)?,
        alpha: node.get_or("alpha", 1e-4)? / size as f64,
        beta: node.get_or("beta", 0.75)?,
    };
    norm.apply(b, node.input(0)?, 1)
}

fn softmax(b: &mut Builder, node: &Node, log: bool) -> Result<Value> {
    node.only("use_length", false)?;
    let x = node.input(0)?;
    let scores = b.cast(x, node.get_or("dtype", b.dtype(x))?);
    let scores = b.affine(scores, 1.0 / node.get_or("temperature", 1.0)?, 0.0);
    Ok(b.softmax(scores, node.get_or("axis", -1)?, log))
}

fn softmax_activation(b: &mut Builder, node: &Node) -> Result<Value> {
    let axis = node.choice("mode", &[("instance", -1), ("channel", 1)])?;
    Ok(b.softmax(node.input(0)?, axis, false))
}

fn softmax_output(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    Ok(match (node.flag("multi_output")?, node.flag("preserve_shape")?) {
        (true, _) => b.softmax(x, 1, false),
        (false, true) => b.softmax(x, -1, false),
        (false, false) => softmax_by_instance(b, x),
    })
}

/// Over all axes but the first.
fn softmax_by_instance(b: &mut Builder, x: Value) -> Value {
    if b.known_rank(x) == Some(2) {
        return b.softmax(x, 1, false);
    }
    let (batch, size) = (b.extent(x, 0), b.volume(x, 1, END));
    let rows = b.reshape(x, extents![batch, size]);
    let rows = b.softmax(rows, 1, false);
    b.reshape_like(rows, x)
}
