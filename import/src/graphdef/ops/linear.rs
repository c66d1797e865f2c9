//! Matrix products, and the epilogues that TensorFlow's optimiser fuses into them.

use rt_dialects::graph::{BatchNorm, UnaryKind};
use rt_ir::Value;

use super::{ANY, Operator, op};
use crate::builder::Builder;
use crate::compose::activation::{Activation, leaky_relu};
use crate::compose::einsum::einsum;
use crate::compose::eliminate::{determinant, inverse};
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const BATCHED: &str = "Tout adj_x adj_y grad_x grad_y";

pub const OPERATORS: &[Operator] = &[
    op("BatchMatMul", 2, |b, node| product(b, node, ["adj_x", "adj_y"])).with(BATCHED),
    op("BatchMatMulV2", 2, |b, node| product(b, node, ["adj_x", "adj_y"])).with(BATCHED),
    op("BatchMatMulV3", 2, |b, node| product(b, node, ["adj_x", "adj_y"])).with(BATCHED),
    op("Einsum", 2, |b, node| einsum(b, node.require("equation")?, &node.inputs)).with("equation"),
    op("MatMul", 2, |b, node| product(b, node, ["transpose_a", "transpose_b"]))
        .with("grad_a grad_b transpose_a transpose_b"),
    op("MatrixDeterminant", 1, |b, node| determinant(b, node.input(0)?)),
    op("MatrixInverse", 1, |b, node| {
        let x = if node.flag("adjoint")? {
            b.move_axis(node.input(0)?, -1, -2)?
        } else {
            node.input(0)?
        };
        inverse(b, x)
    })
    .with("adjoint"),
    op("_FusedMatMul", ANY, |b, node| {
        let y = product(b, node, ["transpose_a", "transpose_b"])?;
        epilogue(b, node, y, -1)
    })
    .with("epsilon fused_ops leakyrelu_alpha num_args transpose_a transpose_b"),
];

fn product(b: &mut Builder, node: &Node, transposes: [&str; 2]) -> Result<Value> {
    let mut factors = node.first::<2>()?;
    for (factor, transpose) in factors.iter_mut().zip(transposes) {
        *factor = node.cast(b, *factor, "Tout", b.dtype(*factor))?;
        if node.flag(transpose)? {
            *factor = b.move_axis(*factor, -1, -2)?;
        }
    }
    Ok(b.matmul(factors[0], factors[1]))
}

/// Applies the node's `fused_ops` to `y`. They take their operands from its third input on.
pub fn epilogue(b: &mut Builder, node: &Node, mut y: Value, channel_axis: i64) -> Result<Value> {
    let mut operands = node.inputs.iter().copied().skip(2);
    let mut next = || operands.next().ok_or_else(|| invalid("it lacks an input of a fused op"));
    for name in node.get_or::<Vec<&str>>("fused_ops", Vec::new())? {
        y = match name {
            "Add" => b.add(y, next()?),
            "BiasAdd" => {
                let bias = b.along(next()?, channel_axis, y)?;
                b.add(y, bias)
            }
            "FusedBatchNorm" => b.emit(BatchNorm {
                input: y,
                scale: next()?,
                bias: next()?,
                mean: next()?,
                variance: next()?,
                epsilon: node.get_or("epsilon", 1e-4)?,
                axis: channel_axis,
            }),
            "Elu" => Activation::Elu { alpha: 1.0, gain: 1.0 }.apply(b, y),
            "GeluApproximate" => Activation::GeluTanh.apply(b, y),
            "GeluExact" => Activation::Gelu.apply(b, y),
            "LeakyRelu" => leaky_relu(b, y, node.get_or("leakyrelu_alpha", 0.2)?.into()),
            "Relu" => b.unary(UnaryKind::Relu, y),
            "Relu6" => b.clamp(y, 0, 6),
            "Sigmoid" => b.unary(UnaryKind::Sigmoid, y),
            "Tanh" => b.unary(UnaryKind::Tanh, y),
            _ => return Err(unsupported(format!("it has `{name}` fused into it"))),
        };
    }
    Ok(y)
}
