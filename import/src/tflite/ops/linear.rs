//! Matrix products.

use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::node::{Argument, Node};
use crate::tflite::product::{Hybrid, Product};
use crate::tflite::quantized::Fused;
use crate::tflite::scaling::scaled;

pub const OPERATORS: &[Operator] = &[
    op("BATCH_MATMUL", batch_matmul).with("adj_x adj_y asymmetric_quantize_inputs").exact(),
    op("FULLY_CONNECTED", fully_connected)
        .with(
            "fused_activation_function weights_format keep_num_dims asymmetric_quantize_inputs \
             quantized_bias_type",
        )
        .limits("shuffled weights")
        .exact(),
];

/// `input @ weight + bias`
pub fn product(
    node: &Node,
    input: Argument,
    weight: Argument,
    bias: Option<Value>,
) -> Result<Product<'static>> {
    let asymmetric = node.flag("asymmetric_quantize_inputs")?;
    let hybrid = Hybrid { over: Over::Axes(&[-1]), asymmetric };
    Ok(Product { input, weight, bias, channel_axis: -1, hybrid, multiply: &multiply })
}

fn multiply(b: &mut Builder, x: Value, weight: Value, bias: Option<Value>) -> Value {
    let y = b.matmul(x, weight);
    b.add_optional(y, bias)
}

fn fully_connected(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.choice("weights_format")? != 0 {
        return Err(unsupported("it has shuffled weights"));
    }
    let (mut input, weight) = (node.argument(0)?.clone(), node.argument(1)?.transposed(b, &[1, 0]));
    let (features, last) = (b.extent(weight.value, 0), b.extent(input.value, -1));
    let is_matrix = b.known_rank(input.value) == Some(2) && b.provably_equal(features, last);
    if !is_matrix && !node.flag("keep_num_dims")? {
        input.value = b.reshape(input.value, extents![-1, features]);
    }
    if has_blocks(node)? {
        // The weights are already reals. The kernel also takes each row of activations as 8-bit codes.
        input.value = Hybrid { over: Over::Axes(&[-1]), asymmetric: true }.rounded(b, input.value);
    }
    let (output, fused) = (node.output(), Fused::of(node)?);
    let product = product(node, input, weight, node.optional(2))?;
    if !product.is_integer() {
        return product.apply(b, output, fused);
    }
    // Unlike the others, this operator's reference kernel rounds once, in floating point.
    let (sums, factors) = (product.sums(b)?, product.factors(b, output, false)?);
    if output.dtype.size() > 2 {
        return Err(unsupported(format!("it quantises to {}", output.dtype)));
    }
    let steps = scaled(b, sums, &factors);
    output.count_steps(b, steps, fused)
}

/// Whether the weights of `node` have a scale for each block of a row.
fn has_blocks(node: &Node) -> Result<bool> {
    match node.operation.inputs[1] {
        Some(tensor) => Ok(node.scope.declaration(tensor).blocks()?.is_some()),
        None => Ok(false),
    }
}

fn batch_matmul(b: &mut Builder, node: &Node) -> Result<Value> {
    let [lhs, rhs] = [(0, "adj_x"), (1, "adj_y")].map(|(index, flag)| {
        let (matrices, is_transposed) = (node.argument(index)?, node.flag(flag)?);
        match b.rank(matrices.value)? {
            ..2 => Err(invalid(format!("its input {index} is not a matrix"))),
            rank if is_transposed => {
                let perm = Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2]));
                Ok(matrices.transposed(b, &perm))
            }
            _ => Ok(matrices.clone()),
        }
    });
    let (product, output) = (product(node, lhs?, rhs?, None)?, node.output());
    match (product.is_integer(), output.dtype) {
        (false, _) => product.reals(b),
        (true, DType::I32) => product.sums(b),
        (true, _) => {
            let scale = product.input.scale()? * product.weight.scale()?;
            let (sums, factor) = (product.sums(b)?, f64::from(scale) / f64::from(output.scale()?));
            output.rescale(b, sums, &[factor], Fused::NONE)
        }
    }
}
