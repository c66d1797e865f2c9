//! Operators that make tensors, and those that convert, measure and check them.

use rt_dialects::graph::{Range, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Aliasing, Operator, multi, op};
use crate::builder::{Builder, END, Operand};
use crate::compose::random;
use crate::pytorch::node::{Node, convert};
use crate::refusal::{Result, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("alias detach lift_fresh resolve_conj resolve_neg positive pos", |_, n| n.x())
        .aliasing(Aliasing::Same),
    op("arange", arange),
    multi("_assert_async _assert_scalar", |b, n| {
        let holds = convert(b, n.at(0)?, DType::Bool);
        b.require(
            holds,
            &format!("this to hold: {}", n.word("assert_msg").unwrap_or("its assertion")),
        );
        Ok(Vec::new())
    }),
    // An export checks a constrained range with `_assert_scalar`.
    multi("_assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size", |_, _| {
        Ok(Vec::new())
    }),
    op("bernoulli", bernoulli),
    op("clone _to_copy convert_element_type", |b, n| Ok(b.explicit_cast(n.x()?, n.dtype()))),
    op("contiguous to type_as", |b, n| Ok(b.explicit_cast(n.x()?, n.dtype())))
        .aliasing(Aliasing::SameOrCopy),
    op("copy", |b, n| {
        let source = b.value(n.required("src")?, n.dtype());
        let source = b.explicit_cast(source, n.dtype());
        Ok(b.broadcast_like(source, n.x()?))
    }),
    op("empty empty_like empty_strided new_empty new_zeros zero zeros zeros_like", |b, n| {
        filled(b, n, 0.into())
    }),
    op("eye", |b, n| {
        let (rows, columns) =
            (b.iota(n.required("n")?), b.iota(n.operand("m").unwrap_or(n.required("n")?)));
        let rows = b.trailing_ones(rows, 1);
        Ok(b.equal(rows, columns))
    }),
    op("fill", |b, n| filled(b, n, n.required("value")?)),
    op("full full_like new_full", |b, n| filled(b, n, n.required("fill_value")?)),
    op("item _local_scalar_dense is_nonzero", |b, n| Ok(b.only_element(n.x()?))),
    op("linspace", linspace),
    op("multinomial", multinomial).limits("several samples without replacement"),
    op("new_ones ones ones_like", |b, n| filled(b, n, 1.into())),
    op("rand rand_like", |b, n| shape(b, n).map(|shape| random::uniform(b, &shape, n.dtype()))),
    op("randint", randint),
    op("randn randn_like", |b, n| shape(b, n).map(|shape| random::normal(b, &shape, n.dtype()))),
    op("randperm", |b, n| {
        let keys = b.random_bits(&[n.required("n")?]);
        Ok(b.arg_sort(keys, 0, false))
    }),
    op("scalar_tensor sym_float sym_int", |b, n| n.converted(b, 0)),
    op("sym_numel", |b, n| Ok(b.volume(n.x()?, 0, END))),
    op("sym_size", |b, n| Ok(b.extent(n.x()?, n.int("dim", 0)?))),
];

/// The node's `size`, or else the shape of its first argument.
fn shape(b: &mut Builder, n: &Node) -> Result<Vec<Operand>> {
    Ok(if n.has("size") { n.sizes("size") } else { vec![b.shape(n.x()?).into()] })
}

fn filled(b: &mut Builder, n: &Node, fill: Operand) -> Result<Value> {
    let (fill, shape) = (convert(b, fill, n.dtype()), shape(b, n)?);
    Ok(b.broadcast(fill, &shape))
}

fn arange(b: &mut Builder, n: &Node) -> Result<Value> {
    let bounds = [
        n.operand("start").unwrap_or(0.into()),
        n.required("end")?,
        n.operand("step").unwrap_or(1.into()),
    ];
    let is_float = |bound: &Operand| match *bound {
        Operand::Value(value) => b.dtype(value).is_float(),
        number => matches!(number, Operand::Float(_)),
    };
    let dtype = if bounds.iter().any(is_float) { DType::F64 } else { DType::I64 };
    let has_fraction = |bound: &Operand| {
        is_float(bound) && !matches!(bound, Operand::Float(number) if number.fract() == 0.0)
    };
    if !n.dtype().is_float() && bounds.iter().any(has_fraction) {
        return Err(unsupported("it counts integers between bounds that have fractions"));
    }
    let [start, limit, step] = bounds.map(|bound| {
        let bound = convert(b, bound, dtype);
        b.resolve(bound)
    });
    Ok(b.emit(Range { start, limit, step }))
}

fn linspace(b: &mut Builder, n: &Node) -> Result<Value> {
    let [start, end, count] = [n.required("start")?, n.required("end")?, n.required("steps")?]
        .map(|it| convert(b, it, DType::F64));
    let (length, gaps, positions) =
        (b.sub(end, start), b.sub(count, 1), b.iota(n.required("steps")?));
    let (gaps, positions) = (b.max(gaps, 1), b.cast(positions, DType::F64));
    let scaled = b.mul(positions, length);
    let offsets = b.div(scaled, gaps);
    Ok(b.add(start, offsets))
}

fn bernoulli(b: &mut Builder, n: &Node) -> Result<Value> {
    let Some(chance) = n.operand("p") else { return Ok(random::bernoulli(b, n.x()?)) };
    let chance = convert(b, chance, DType::F32);
    let chances = b.broadcast_like(chance, n.x()?);
    Ok(random::bernoulli(b, chances))
}

fn multinomial(b: &mut Builder, n: &Node) -> Result<Value> {
    let (weights, count) = (n.x()?, n.int("num_samples", 1)?);
    if count > 1 && !n.flag("replacement", false)? {
        return Err(unsupported("it draws several samples without replacement"));
    }
    let batch: &[i64] = if b.rank(weights)? == 1 { &[0] } else { &[] };
    let rows = b.unsqueeze(weights, batch);
    let logits = b.unary(UnaryKind::Log, rows);
    let classes = random::categorical(b, logits, count.into());
    Ok(b.squeeze(classes, batch))
}

fn randint(b: &mut Builder, n: &Node) -> Result<Value> {
    let low = n.operand("low").unwrap_or(0.into());
    Ok(random::integers(b, &n.sizes("size"), [low, n.required("high")?]))
}
