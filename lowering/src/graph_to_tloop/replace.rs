//! A scatter that replaces rows, where the last of several updates to one row wins.
//!
//! A nest has no order, so the updates that lose are found first. In each round, every update that
//! is still in the running writes its number to its row, and one of the numbers stays. The updates
//! with smaller numbers drop out. Without repeated indices the first round is the last; with them
//! it mostly is too, since each thread writes in ascending order.

use std::collections::HashSet;

use rt_dialects::graph::{BinaryKind, CompareKind, Scatter};
use rt_dialects::tloop::{self, Constant, ReduceKind};
use rt_ir::{Expr, Place, Type, Value};
use rt_runtime::DType;

use super::lowerer::{Lowerer, replaced};
use super::movement::position_at;
use super::scalars::{Number, Scalars};
use crate::nests::{Body, Output};

/// The result of `op`, whose indices have been checked.
pub fn replace_rows(lowerer: &mut Lowerer, op: &Scatter) -> Value {
    let (rows, updates) = (lowerer.shape(op.input)[0], lowerer.shape(op.updates));
    let has_lost = if has_distinct_indices(lowerer, op) { None } else { Some(losers(lowerer, op)) };
    let output = Output { ty: lowerer.module.ty(op.input), init: Some(op.input) };
    lowerer.written(output, updates, |body, index, output| {
        let element = body.read(op.updates, index);
        let row = position_at(body, op.indices, &index[..1], rows);
        unless_lost(body, has_lost, index[0], |body| {
            body.write(element, output, &replaced(index, 0, row));
        });
    })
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

/// For each update, whether a later one has the same row.
fn losers(lowerer: &mut Lowerer, op: &Scatter) -> Value {
    let count = lowerer.shape(op.indices);
    let go_on = lowerer.tensor(&[], DType::Bool, |body, _| body.integer(1, DType::Bool));
    let none = lowerer.tensor(count, DType::Bool, |body, _| body.integer(0, DType::Bool));
    let states = [go_on, none].map(|state| lowerer.module.ty(state));

    let (body, block) = lowerer.module.create_body(&states);
    let has_lost = lowerer.module.arguments(block)[1];
    let outer = std::mem::replace(&mut lowerer.place, Place::End(block));
    let values = play_round(lowerer, op, has_lost).to_vec();
    lowerer.build_typed(tloop::Yield { values }, &[]);
    lowerer.place = outer;

    let rounds = lowerer.build_typed(tloop::While { initial: vec![go_on, none], body }, &states);
    lowerer.module.results(rounds).nth(1).expect("it has two states")
}

/// Gives whether another round is needed, and which updates have lost after this one.
fn play_round(lowerer: &mut Lowerer, op: &Scatter, had_lost: Value) -> [Value; 2] {
    let (rows, count) = (lowerer.shape(op.input)[0], lowerer.shape(op.indices));
    let leaders = Type::tensor([rows], DType::I64.into());
    let leaders = lowerer.written(leaders.into(), count, |body, index, output| {
        let (own, row) = (body.position(index[0]), position_at(body, op.indices, index, rows));
        unless_lost(body, Some(had_lost), index[0], |body| {
            body.write_any_of(own.value, output, &[row]);
        });
    });
    // The last update of a row never loses, so each row that has updates has a leader.
    let compare_with_leader = |body: &mut Body, kind, index: &[Expr]| {
        let (own, row) = (body.position(index[0]), position_at(body, op.indices, index, rows));
        let leader = body.load(leaders, &[row]);
        body.compare(kind, own, leader)
    };
    let has_lost = lowerer.tensor(count, DType::Bool, |body, index| {
        let (before, now) =
            (body.load(had_lost, index), compare_with_leader(body, CompareKind::Lt, index));
        body.binary(BinaryKind::Or, before, now)
    });
    let go_on = lowerer.tensor(&[], DType::Bool, |body, _| {
        let zero = body.integer(0, DType::I32);
        let overtakers = body.reduce(ReduceKind::Max, count, |body, index| {
            let overtakes = compare_with_leader(body, CompareKind::Gt, index);
            body.convert(overtakes, DType::I32).value
        });
        body.compare(CompareKind::Gt, Number { value: overtakers, ..zero }, zero)
    });
    [go_on, has_lost]
}

fn unless_lost(
    body: &mut Body,
    has_lost: Option<Value>,
    update: Expr,
    write: impl FnOnce(&mut Body),
) {
    let Some(has_lost) = has_lost else { return write(body) };
    let has_lost = body.read(has_lost, &[update]);
    let is_in_the_running = body.is_false(has_lost);
    body.guard(&[is_in_the_running], &[], |body| {
        write(body);
        Vec::new()
    });
}
