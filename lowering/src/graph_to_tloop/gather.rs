//! Reading by indices that are data, and checking those.

use rt_dialects::graph::{BinaryKind, CompareKind, Gather, IndexCheck};
use rt_dialects::tloop::{self, Bound, ReduceKind};
use rt_ir::{Expr, Result, Type, Value};
use rt_runtime::DType;

use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::nests::{self, Body};

pub fn gather(lowerer: &mut Lowerer, op: Gather) -> Result<Value> {
    let axis = lowerer.axis(op.input, op.axis);
    let (extent, rank) = (lowerer.shape(op.input)[axis], lowerer.shape(op.indices).len());
    let indices = Indices::checked(lowerer, op.indices, extent);
    let is_identity = lowerer.sizes().index_bounds.of(op.input).is_some_and(|it| it.is_identity);
    lowerer.result(|body, index| {
        let position = indices.position(body, &index[axis..axis + rank]);
        if is_identity {
            return position;
        }
        let position = body.as_index(position);
        body.load(op.input, &[&index[..axis], &[position], &index[axis + rank..]].concat())
    })
}

/// Indices into an axis, all of which are in range.
pub struct Indices {
    tensor: Value,
    extent: Expr,
    may_be_negative: bool,
}

impl Indices {
    /// Stops the run unless all of `tensor` lie in `-extent..extent`.
    pub fn checked(lowerer: &mut Lowerer, tensor: Value, extent: Expr) -> Indices {
        let is_inside = |&index: &Expr| {
            (index + extent).is_never_negative() && (extent - 1 - index).is_never_negative()
        };
        let bound = lowerer.sizes().index_bounds.of(tensor);
        let is_proved = bound.is_some_and(|it| (extent - 1 - it.greatest).is_never_negative());
        if !is_proved && !lowerer.known_ints(tensor).is_some_and(|it| it.iter().all(is_inside)) {
            check(lowerer, tensor, extent);
        }
        Indices { tensor, extent, may_be_negative: !is_proved }
    }

    /// The position along the axis that the index at `at` names, as an `i64`.
    pub fn position(&self, body: &mut Body, at: &[Expr]) -> Number {
        if self.may_be_negative {
            wrapped(body, self.tensor, at, self.extent)
        } else {
            body.load(self.tensor, at)
        }
    }
}

fn check(lowerer: &mut Lowerer, indices: Value, extent: Expr) {
    let shape = lowerer.shape(indices);
    let count: Expr = shape.iter().copied().product();
    let shown = IndexCheck::position_shape(shape);
    let details = Type::tensor([Expr::from(2 + shown.len() as i64)], Type::int(64));
    let outputs = [Type::tensor([], Type::int(1)).into(), details.into()];
    let nest = nests::nest(lowerer, &[], &outputs, |body, _, outputs| {
        let first = first_outside(body, indices, shape, extent);
        let end = body.position(count);
        let first = body.binary(BinaryKind::Min, first, end);
        let holds = body.compare(CompareKind::Eq, first, end);
        body.store(holds, outputs[0], &[]);

        let first = body.as_index(first);
        let zero = body.integer(0, DType::I64);
        let index = body.guard(&[Bound { index: first, extent: count }], &[zero.value], |body| {
            let written = body.load(indices, &unravel(first, shape));
            vec![body.convert(written, DType::I64).value]
        });
        let mut values = vec![body.position(extent), Number { value: index[0], dtype: DType::I64 }];
        values.extend(unravel(first, &shown).into_iter().map(|at| body.position(at)));
        for (position, value) in (0..).zip(values) {
            body.store(value, outputs[1], &[Expr::from(position)]);
        }
    });
    let words = lowerer.sizes().index_checks.get(&lowerer.op).cloned();
    let words =
        words.or_else(|| IndexCheck::of(lowerer.module, lowerer.op)).expect("it takes indices");
    let data = lowerer.module.results(nest).collect();
    let check = tloop::Check::new(None, &[], &words.message(shown.len()));
    lowerer.build_typed(tloop::Check { data, ..check }, &[]);
}

/// The row-major position of the first of `indices` that is outside an axis of `extent`, or else
/// the greatest `i64`.
fn first_outside(body: &mut Body, indices: Value, shape: &[Expr], extent: Expr) -> Number {
    body.fold(ReduceKind::Min, shape, |body, at| {
        let unsigned = |number: Number| Number { dtype: DType::U64, ..number };
        let (position, extent) = (wrapped(body, indices, at, extent), body.position(extent));
        let is_inside = body.compare(CompareKind::Lt, unsigned(position), unsigned(extent));
        let flat = at.iter().zip(shape).fold(Expr::ZERO, |flat, (&at, &size)| flat * size + at);
        let (never, flat) = (body.integer(i64::MAX, DType::I64), body.position(flat));
        body.select(is_inside, never, flat)
    })
}

/// The index in `shape` of the row-major `position`.
fn unravel(mut position: Expr, shape: &[Expr]) -> Vec<Expr> {
    let mut index = vec![Expr::ZERO; shape.len()];
    for axis in (0..shape.len()).rev() {
        let size = shape[axis].maximum(1);
        index[axis] = position.modulo(size);
        position = position.floor_div(size);
    }
    index
}

/// An element of `indices` as an `i64`, counted from the start of the axis.
fn wrapped(body: &mut Body, indices: Value, at: &[Expr], extent: Expr) -> Number {
    let written = body.load(indices, at);
    let index = body.convert(written, DType::I64);
    if !written.dtype.is_signed() {
        return index;
    }
    let (zero, extent) = (body.integer(0, DType::I64), body.position(extent));
    let is_negative = body.compare(CompareKind::Lt, index, zero);
    let from_end = body.binary(BinaryKind::Add, index, extent);
    body.select(is_negative, from_end, index)
}
