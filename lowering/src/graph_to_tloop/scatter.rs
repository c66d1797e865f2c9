//! Scatters. The updates are applied in their order, so sums round alike in every run, and of
//! several that replace one row the last wins.

use std::collections::HashSet;

use rt_dialects::graph::{CompareKind, Scatter, ScatterKind, UpdateSlice};
use rt_dialects::tloop::Constant;
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

use super::attention::{Source, only_attention_reads};
use super::columns::Columns;
use super::gather::Indices;
use super::lowerer::{Lowerer, replaced};
use super::scalars::{Number, Scalars};
use crate::nests::{Body, Output};

pub fn scatter(lowerer: &mut Lowerer, op: Scatter) -> Result<Value> {
    let (rows, updates) = (lowerer.shape(op.input)[0], lowerer.shape(op.updates));
    let indices = Indices::checked(lowerer, op.indices, rows);
    let output = Output { ty: lowerer.module.ty(op.input), init: Some(op.input) };
    let update = |body: &mut Body, output: Value, index: &[Expr], row: Expr| {
        let target = replaced(index, 0, row);
        let Some(step) = op.kind.step() else {
            let element = body.read(op.updates, index);
            return body.write(element, output, &target);
        };
        let (old, new) = (body.load_back(output, &target), body.load(op.updates, index));
        let combined = body.binary(step, old, new);
        body.store(combined, output, &target);
    };

    if op.kind == ScatterKind::Replace && has_distinct_indices(lowerer, &op) {
        return Ok(lowerer.written(output, updates, |body, index, output| {
            let row = indices.position(body, &index[..1]);
            let row = body.as_index(row);
            update(body, output, index, row);
        }));
    }
    let columns = Columns::new(lowerer.module, &updates[1..]);
    Ok(lowerer.written(output, &[columns.blocks()], |body, block, output| {
        body.for_each(updates[0], &[], |body, number, _| {
            let row = indices.position(body, &[number]);
            let row = body.as_index(row);
            body.for_all(&[columns.width(block[0])], |body, column| {
                let index = [vec![number], columns.index(block[0], column[0])].concat();
                update(body, output, &index, row);
            });
            Vec::new()
        });
    }))
}

pub fn update_slice(lowerer: &mut Lowerer, op: UpdateSlice) -> Result<Value> {
    let (shape, update) = (lowerer.shape(op.input), lowerer.shape(op.update));
    let (axis, starts) = (lowerer.axis(op.input, op.axis), lowerer.shape(op.start));
    lowerer.check_all(starts, UpdateSlice::NEED, |body, at| {
        // As an unsigned number, a negative start is too large.
        let unsigned = |number: Number| Number { dtype: DType::U64, ..number };
        let (start, room) = (load_start(body, &op, at), body.position(shape[axis] - update[axis]));
        body.compare(CompareKind::Le, unsigned(start), unsigned(room))
    });
    let output = Output { ty: lowerer.module.ty(op.input), init: Some(op.input) };
    let updated = lowerer.written(output, update, |body, index, output| {
        let start = load_start(body, &op, index);
        let position = body.as_index(start) + index[axis];
        let element = body.read(op.update, index);
        body.write(element, output, &replaced(index, axis, position));
    });
    if only_attention_reads(lowerer, axis) {
        lowerer.sizes_mut().sources.insert(updated, Source::Updated(op));
    }
    Ok(updated)
}

/// Where the update of `op` starts for the elements whose index begins as `index` does.
pub fn load_start(body: &mut Body, op: &UpdateSlice, index: &[Expr]) -> Number {
    let rank = body.module.ty(op.start).shape().expect("every tensor is ranked").len();
    let start = body.load(op.start, &index[..rank]);
    body.convert(start, DType::I64)
}

fn has_distinct_indices(lowerer: &Lowerer, op: &Scatter) -> bool {
    if lowerer.shape(op.indices)[0].as_constant().is_some_and(|count| count < 2) {
        return true;
    }
    let constant = lowerer.module.producer::<Constant>(op.indices);
    let indices = constant.and_then(|it| lowerer.module.tensor(it.value).ok());
    let indices: Vec<i64> = match indices {
        Some(it) if it.dtype() == DType::I64 => it.elements().into_owned(),
        Some(it) if it.dtype() == DType::I32 => {
            it.elements::<i32>().iter().map(|&it| it.into()).collect()
        }
        _ => return false,
    };
    // A negative index may name the same row as a positive one.
    let mut seen = HashSet::new();
    indices.into_iter().all(|index| index >= 0 && seen.insert(index))
}
