//! Running totals, in one pass and in the order of the axis.

use rt_dialects::graph::{BinaryKind, CompareKind, Cumulative, CumulativeKind, UnaryKind};
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

use super::columns::Columns;
use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::nests::Body;

/// Up to this many totals stay in registers. A partial vector would go through memory, where each
/// step would wait for the store of the one before.
const MAX_CARRIED: i64 = 15;

pub fn cumulative(lowerer: &mut Lowerer, op: Cumulative) -> Result<Value> {
    let (axis, shape) = (lowerer.axis(op.input, op.axis), lowerer.shape(op.input));
    let dtype = Number::working_type(lowerer.dtype(op.input));
    let columns = Columns::new(lowerer.module, &shape[axis + 1..]);
    let extents = [&shape[..axis], &[columns.blocks()]].concat();
    lowerer.result_over(&extents, |body, index, output| {
        let (outer, block) = (&index[..axis], index[axis]);
        let advance = |body: &mut Body, total: Number, step: Expr, column: Expr| {
            let index = [outer, &[step], &columns.index(block, column)].concat();
            let element = body.load(op.input, &index);
            let total = combine(body, op.kind, total, element);
            body.store(total, output, &index);
            total
        };
        let (start, width) = (identity(body, op.kind, dtype), columns.width(block));

        if let Some(width @ ..=MAX_CARRIED) = width.as_constant() {
            body.for_each(shape[axis], &vec![start.value; width as usize], |body, step, totals| {
                let next = |(column, &value): (i64, &Value)| {
                    advance(body, Number { value, dtype }, step, column.into()).value
                };
                (0..).zip(totals).map(next).collect()
            });
            return;
        }
        let totals = body.array(&[columns.per_block], dtype);
        body.for_all(&[width], |body, column| body.store(start, totals, column));
        body.for_each(shape[axis], &[], |body, step, _| {
            body.for_all(&[width], |body, column| {
                let total = body.load_back(totals, column);
                let total = advance(body, total, step, column[0]);
                body.store(total, totals, column);
            });
            Vec::new()
        });
    })
}

fn identity(body: &mut Body, kind: CumulativeKind, dtype: DType) -> Number {
    match kind {
        // Adding a positive zero would change the sign of a negative one.
        CumulativeKind::Sum if dtype.is_float() => body.float(-0.0, dtype),
        CumulativeKind::Sum => body.integer(0, dtype),
        CumulativeKind::Prod => body.integer(1, dtype),
        CumulativeKind::LogSumExp => body.float(f64::NEG_INFINITY, dtype),
    }
}

fn combine(body: &mut Body, kind: CumulativeKind, a: Number, b: Number) -> Number {
    match kind {
        CumulativeKind::Sum => body.binary(BinaryKind::Add, a, b),
        CumulativeKind::Prod => body.binary(BinaryKind::Mul, a, b),
        CumulativeKind::LogSumExp => log_add_exp(body, a, b),
    }
}

/// `max(a, b) + log(1 + e^-|a - b|)`, which cannot overflow.
fn log_add_exp(body: &mut Body, a: Number, b: Number) -> Number {
    // Two equal infinities have no difference to take.
    let (are_equal, zero) = (body.compare(CompareKind::Eq, a, b), body.float(0.0, a.dtype));
    let difference = body.binary(BinaryKind::Sub, a, b);
    let mut excess = body.select(are_equal, zero, difference);
    for step in [UnaryKind::Abs, UnaryKind::Neg, UnaryKind::Exp, UnaryKind::Log1p] {
        excess = body.unary(step, excess);
    }
    let larger = body.binary(BinaryKind::Max, a, b);
    body.binary(BinaryKind::Add, larger, excess)
}
