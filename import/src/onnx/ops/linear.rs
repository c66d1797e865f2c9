//! Matrix products.

use rt_dialects::graph::Transpose;
use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, op};
use crate::builder::Builder;
use crate::compose::einsum::einsum;
use crate::compose::eliminate::determinant;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("Det", 1, |b, node| determinant(b, node.input(0)?)),
    op("Einsum", ANY, |b, node| einsum(b, node.require("equation")?, &node.rest(0)?))
        .with("equation"),
    op("Gemm", 3, gemm).with("alpha beta transA transB"),
    op("GroupedMatMul", 4, grouped_matmul).with("transB"),
    op("MatMul", 2, |b, node| Ok(b.matmul(node.input(0)?, node.input(1)?))),
];

pub fn gemm(b: &mut Builder, node: &Node) -> Result<Value> {
    let [lhs, rhs] = node.first()?;
    let lhs = match (node.opset, node.flag("transA")?) {
        (..29, transposed) => matrix(b, lhs, transposed),
        (_, true) if b.rank(lhs)? > 1 => b.move_axis(lhs, -1, -2)?,
        _ => lhs,
    };
    let rhs = matrix(b, rhs, node.flag("transB")?);
    let (alpha, beta) = (node.get_or("alpha", 1.0)?, node.get_or("beta", 1.0)?);
    let product = b.matmul(lhs, rhs);
    // As in BLAS, a bias that is scaled by zero is not read.
    let mut terms = vec![(product, alpha)];
    terms.extend(node.optional(2).filter(|_| beta != 0.0).map(|bias| (bias, beta)));

    let needs_floats =
        !b.dtype(product).is_float() && (alpha.fract() != 0.0 || beta.fract() != 0.0);
    let mut sum = None;
    for (term, factor) in terms {
        let term = if needs_floats { b.cast(term, DType::F64) } else { b.cast_like(term, product) };
        let term = b.affine(term, factor, 0.0);
        sum = Some(sum.map_or(term, |sum| b.add(sum, term)));
    }
    Ok(b.cast_like(sum.unwrap_or(product), lhs))
}

fn matrix(b: &mut Builder, input: Value, transposed: bool) -> Value {
    match (transposed, b.known_rank(input)) {
        (true, _) => b.transpose(input, &[1, 0]),
        (false, Some(2)) => input,
        // This moves nothing, but says that the rank is 2.
        (false, _) => b.emit(Transpose { input, perm: vec![0, 1] }),
    }
}

fn grouped_matmul(b: &mut Builder, node: &Node) -> Result<Value> {
    let [tokens, weights, groups] = node.first()?;
    let weights = if node.flag("transB")? { b.transpose(weights, &[0, 2, 1]) } else { weights };
    let (rows, chosen) = (b.unsqueeze(tokens, &[1, 2]), b.gather(weights, 0, groups));
    let products = b.matmul(rows, chosen);
    let (products, bias) =
        (b.squeeze(products, &[2]), node.optional(3).map(|bias| b.gather(bias, 0, groups)));
    Ok(b.add_optional(products, bias))
}
