//! Matrix products and attention.

use rt_dialects::graph::Attention;
use rt_ir::Value;
use rt_runtime::DType;

use super::elementwise::scaled;
use super::{Operator, multi, op};
use crate::builder::{Builder, Operand, Over};
use crate::compose::attention::{lag, scale_or_default};
use crate::compose::einsum::einsum;
use crate::compose::eliminate::{determinant, inverse};
use crate::compose::select::true_positions;
use crate::pytorch::node::Node;
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("addmm addmv baddbmm", add_product),
    op("bmm dot matmul mm mv", |b, n| {
        let (x, y) = (n.converted(b, 0)?, n.converted(b, 1)?);
        Ok(b.matmul(x, y))
    }),
    op("cdist _cdist_forward", distances),
    op("cosine_similarity", cosine_similarity),
    op("einsum", |b, n| {
        let inputs: Vec<Value> =
            n.tensors("tensors")?.into_iter().map(|input| b.cast(input, n.dtype())).collect();
        einsum(b, n.word("equation").ok_or_else(|| invalid("it lacks its equation"))?, &inputs)
    }),
    op("inverse linalg_inv", |b, n| inverse(b, n.x()?)),
    op("det linalg_det", |b, n| determinant(b, n.x()?)),
    op("linear", |b, n| {
        let (x, weight) = (n.converted(b, 0)?, n.converted(b, 1)?);
        let columns = if b.rank(weight)? == 2 { b.transpose(weight, &[1, 0]) } else { weight };
        let (product, bias) =
            (b.matmul(x, columns), n.optional("bias").map(|bias| b.cast(bias, n.dtype())));
        Ok(b.add_optional(product, bias))
    }),
    op("outer", |b, n| {
        let (x, y) = (n.converted(b, 0)?, n.converted(b, 1)?);
        let column = b.trailing_ones(x, 1);
        Ok(b.mul(column, y))
    }),
    op("pdist _pdist_forward", distances_within),
    multi("scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu", attention)
        .limits("dropout"),
];

fn add_product(b: &mut Builder, n: &Node) -> Result<Value> {
    let (addend, x, y) = (n.converted(b, 0)?, n.converted(b, 1)?, n.converted(b, 2)?);
    let product = b.matmul(x, y);
    let product = scaled(b, product, n.operand("alpha"));
    // With a `beta` of 0, even a NaN in the addend is ignored.
    if matches!(n.operand("beta"), Some(Operand::Int(0) | Operand::Float(0.0))) {
        return Ok(product);
    }
    let addend = scaled(b, addend, n.operand("beta"));
    Ok(b.add(product, addend))
}

fn distances(b: &mut Builder, n: &Node) -> Result<Value> {
    let (rows, columns) =
        (b.unsqueeze(n.tensor("x1")?, &[-2]), b.unsqueeze(n.tensor("x2")?, &[-3]));
    let gaps = b.sub(rows, columns);
    Ok(super::reduce::norm(b, gaps, n.float("p", 2.0)?, Over::Axes(&[-1]), false))
}

/// The distance from each row to each later one.
fn distances_within(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, count) = (n.x()?, b.extent(n.x()?, 0));
    let positions = b.iota(count);
    let column = b.trailing_ones(positions, 1);
    let is_later = b.less(column, positions);
    let is_later = b.merge_axes(is_later, 0, 2);
    let pairs = true_positions(b, is_later);
    let rows = [b.floor_div(pairs, count), b.modulo(pairs, count)];
    let [first, second] = rows.map(|rows| b.gather(x, 0, rows));
    let gaps = b.sub(first, second);
    Ok(super::reduce::norm(b, gaps, n.float("p", 2.0)?, Over::Axes(&[-1]), false))
}

fn cosine_similarity(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, y) = (n.converted(b, 0)?, n.converted(b, 1)?);
    let (axes, least) = ([n.int("dim", 1)?], n.float("eps", 1e-8)?);
    let [x, y] = [b.broadcast_like(x, y), b.broadcast_like(y, x)].map(|side| {
        let length = super::reduce::norm(b, side, 2.0, Over::Axes(&axes), true);
        let length = b.max(length, least);
        b.div(side, length)
    });
    let products = b.mul(x, y);
    Ok(b.sum(products, Over::Axes(&axes), false))
}

fn attention(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    if n.float("dropout_p", 0.0)? > 0.0 {
        return Err(
            unsupported("it has dropout").help("call `.eval()` on the module before you export it")
        );
    }
    let (mut query, key, value) = (n.converted(b, 0)?, n.converted(b, 1)?, n.converted(b, 2)?);
    let scale = match (n.operand("scale"), b.known_extent(query, -1)) {
        (Some(_), _) => n.float("scale", 1.0)?,
        (None, Some(features)) => 1.0 / (features as f64).sqrt(),
        (None, None) => {
            let factor = scale_or_default(b, query, None);
            let factor = b.cast_like(factor, query);
            query = b.mul(query, factor);
            1.0
        }
    };
    let mut masks = Vec::new();
    if let Some(mask) = n.optional("attn_mask") {
        masks.push(if b.dtype(mask) == DType::Bool { mask } else { b.cast_like(mask, query) });
    }
    if n.flag("is_causal", false)? {
        let zero = b.value(0, DType::I64);
        let lag = lag(b, query, key, zero);
        masks.push(b.at_most(0, lag));
    }
    let group = match [query, key]
        .map(|side| if b.known_rank(side) > Some(2) { b.known_extent(side, -3) } else { None })
    {
        [Some(heads), Some(shared @ 2..)] if heads > shared && heads % shared == 0 => {
            heads / shared
        }
        _ => 1,
    };
    Ok(vec![b.emit(Attention {
        masks,
        scale,
        group,
        zero_masked_rows: true,
        ..Attention::new(query, key, value)
    })])
}
