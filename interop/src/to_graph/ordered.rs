//! Sorts, scans and scatters whose comparison or combination is a region.

use rt_dialects::arith::{self, FloatPredicate, IntPredicate};
use rt_dialects::graph::{BinaryKind, CumulativeKind, ScatterKind};
use rt_import::compose::indexing::Rows;
use rt_import::{Builder, END, Iteration, extents, invalid, unsupported};
use rt_ir::{Module, Region, Value};
use rt_tensor::DType;

use super::functions::{as_signed, as_unsigned, total_order};
use super::lazy::{Extent, Lazy};
use super::rules::counted;
use super::scope::{Lanes, Node, Result, only_block, terminator};
use crate::stablehlo::{self, chosen};

/// What `region` does with its two arguments, if it is one sum, product, minimum or maximum.
pub fn combiner(source: &Module, region: Region) -> Option<BinaryKind> {
    let block = only_block(source, region).ok()?;
    let (&[first, second], &[result]) =
        (source.arguments(block), source.operands(terminator(source, region)))
    else {
        return None;
    };
    let op = source.defining_op(result)?;
    if source.operands(op) != [first, second] && source.operands(op) != [second, first] {
        return None;
    }
    let is_bool = source.ty(result).dtype() == Some(DType::Bool);
    if source.is::<stablehlo::Add>(op) {
        Some(if is_bool { BinaryKind::Max } else { BinaryKind::Add })
    } else if source.is::<stablehlo::Multiply>(op) {
        Some(if is_bool { BinaryKind::Min } else { BinaryKind::Mul })
    } else if source.is::<stablehlo::Maximum>(op) || (is_bool && source.is::<stablehlo::Or>(op)) {
        Some(BinaryKind::Max)
    } else if source.is::<stablehlo::Minimum>(op) || (is_bool && source.is::<stablehlo::And>(op)) {
        Some(BinaryKind::Min)
    } else {
        crate::linalg::combination(source, op)
    }
}

/// What the region gives for the elements of `left` and `right`: one tensor for each of `left`.
pub fn combine_all(
    b: &mut Builder,
    node: Node,
    region: Region,
    left: &[Value],
    right: &[Value],
) -> Result<Vec<Value>> {
    let results = node.map(b, region, &[left, right].concat())?;
    counted(&results, left.len(), "results of its region")?;
    Ok(results)
}

/// Each element of `inputs`, combined by `region` with all those before it along `axis`.
pub fn scan(
    b: &mut Builder,
    node: Node,
    region: Region,
    inputs: &[Value],
    axis: i64,
) -> Result<Vec<Value>> {
    match (combiner(node.source(), region), inputs) {
        (Some(BinaryKind::Add), &[x]) => {
            return Ok(vec![b.cumulative(CumulativeKind::Sum, x, axis)]);
        }
        (Some(BinaryKind::Mul), &[x]) => {
            return Ok(vec![b.cumulative(CumulativeKind::Prod, x, axis)]);
        }
        _ => {}
    }
    // After each round, an element covers twice as many before it.
    let length = b.static_extent(inputs[0], axis, "the length of its scan")?;
    let (mut totals, mut covered) = (inputs.to_vec(), 1);
    while covered < length {
        let earlier: Vec<Value> =
            totals.iter().map(|&x| b.slice(x, axis, 0, length - covered)).collect();
        let later: Vec<Value> = totals.iter().map(|&x| b.slice(x, axis, covered, END)).collect();
        for (total, rest) in totals.iter_mut().zip(combine_all(b, node, region, &earlier, &later)?)
        {
            let done = b.slice(*total, axis, 0, covered);
            *total = b.concat(&[done, rest], axis);
        }
        covered *= 2;
    }
    Ok(totals)
}

/// Which arguments of a scatter's region are the updates.
#[derive(Clone, Copy, PartialEq)]
pub enum Updates {
    First,
    Last,
}

/// `tables` after `region` has combined each row of `updates`, in order, with the row that `rows` lists.
pub fn scatter(
    b: &mut Builder,
    node: Node,
    (region, side): (Region, Updates),
    tables: &[Value],
    rows: Value,
    updates: &[Value],
) -> Result<Vec<Value>> {
    let source = node.source();
    let parameters = counted(
        source.arguments(only_block(source, region)?),
        2 * tables.len(),
        "arguments of its region",
    )?;
    let (first, last) = parameters.split_at(tables.len());
    let kind = match combiner(source, region) {
        _ if source.operands(terminator(source, region))
            == if side == Updates::First { first } else { last } =>
        {
            Some(ScatterKind::Replace)
        }
        Some(BinaryKind::Add) => Some(ScatterKind::Add),
        Some(BinaryKind::Mul) => Some(ScatterKind::Mul),
        Some(BinaryKind::Min) => Some(ScatterKind::Min),
        Some(BinaryKind::Max) => Some(ScatterKind::Max),
        _ => None,
    };
    if let Some(kind) = kind {
        return Ok(tables
            .iter()
            .zip(updates)
            .map(|(&table, &update)| b.scatter(kind, table, rows, update))
            .collect());
    }
    let count = b.extent(rows, 0);
    let last = b.repeat(Some(count), None, tables, &mut |b, number, tables| {
        let row = b.gather(rows, 0, number);
        let old: Vec<Value> = tables.iter().map(|&table| b.gather(table, 0, row)).collect();
        let new: Vec<Value> = updates.iter().map(|&update| b.gather(update, 0, number)).collect();
        let (left, right) = if side == Updates::First { (&new, &old) } else { (&old, &new) };
        let mut states = Vec::new();
        for (&table, combined) in tables.iter().zip(combine_all(b, node, region, left, right)?) {
            let combined = b.cast_like(combined, table);
            let combined = b.unsqueeze(combined, &[0]);
            states.push(b.update_box(table, combined, &[(0, row)]));
        }
        Ok(Iteration { proceed: None, states, outputs: Vec::new() })
    })?;
    Ok(last.states)
}

/// How a comparison reads its two sides.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    AsTyped,
    Signed,
    Unsigned,
    TotalOrder,
}

#[derive(Clone, Copy, PartialEq)]
enum Relation {
    Below,
    Above,
    Equal,
}

/// A comparison in a comparator. Ties keep their order, so "at most" counts as "below".
struct Comparison {
    sides: [Value; 2],
    relation: Relation,
    reading: Reading,
}

/// `inputs`, sorted along `axis`. `comparator` takes two elements of each in turn.
///
/// The comparator must compare one function of each side, and may break ties by others.
pub fn sort(
    b: &mut Builder,
    node: Node,
    comparator: Region,
    inputs: &[Value],
    axis: i64,
) -> Result<Vec<Value>> {
    let source = node.source();
    let parameters = counted(
        source.arguments(only_block(source, comparator)?),
        2 * inputs.len(),
        "arguments of its region",
    )?;
    let &[verdict] = source.operands(terminator(source, comparator)) else {
        return Err(invalid("its region must give one bool"));
    };
    let mut keys = Vec::new();
    if find_keys(source, verdict, parameters, &mut keys).is_none() {
        return Err(unsupported(
            "its region does more than compare keys of the two sides, one after another",
        ));
    }

    let lanes = Lanes::like(b, inputs)?;
    let bound: Vec<_> = parameters
        .iter()
        .enumerate()
        .map(|(position, &it)| (it, Lazy::scalar(inputs[position / 2])))
        .collect();
    let wanted: Vec<Value> = keys.iter().map(|key| key.sides[0]).collect();
    let computed = node.scope.evaluate(b, comparator, &bound, Some(&lanes), &wanted)?;

    // Each sort is stable, so the last key goes first.
    let mut order = None;
    for (key, computed) in keys.iter().zip(computed).rev() {
        let values = lanes.spread(&computed).dense(b);
        let values = match key.reading {
            Reading::TotalOrder if b.dtype(values).is_float() => total_order(b, values),
            Reading::Signed => as_signed(b, values),
            Reading::Unsigned => as_unsigned(b, values),
            _ if b.dtype(values) == DType::Bool => as_unsigned(b, values),
            _ => values,
        };
        let values = order.map_or(Ok(values), |order| take_along(b, values, order, axis))?;
        let next = b.arg_sort(values, axis, key.relation == Relation::Above);
        order = Some(order.map_or(Ok(next), |order| take_along(b, order, next, axis))?);
    }
    let order = order.expect("there is a key");
    inputs.iter().map(|&input| take_along(b, input, order, axis)).collect()
}

/// The elements of `x` at the positions `order` along `axis`.
pub fn take_along(b: &mut Builder, x: Value, order: Value, axis: i64) -> Result<Value> {
    Ok(Rows::by_element(b, x, order, axis)?.gather(b))
}

/// Adds the keys of `verdict`, which is `a < b`, or `a < b || (a == b && rest)`.
fn find_keys(
    source: &Module,
    verdict: Value,
    parameters: &[Value],
    keys: &mut Vec<Comparison>,
) -> Option<()> {
    let (strict, rest) = match source.producer::<stablehlo::Or>(verdict) {
        Some(either) => (either.lhs, Some(source.producer::<stablehlo::And>(either.rhs)?)),
        None => (verdict, None),
    };
    let mut key = comparison(source, strict).filter(|key| key.relation != Relation::Equal)?;
    let [lhs, rhs] = key.sides;
    if !mirrors(source, lhs, rhs, parameters, &mut Vec::new()) {
        if !mirrors(source, rhs, lhs, parameters, &mut Vec::new()) {
            return None;
        }
        key.relation =
            if key.relation == Relation::Below { Relation::Above } else { Relation::Below };
    }
    keys.push(key);
    let Some(rest) = rest else { return Some(()) };
    comparison(source, rest.lhs)
        .filter(|tie| tie.relation == Relation::Equal && tie.sides == [lhs, rhs])?;
    find_keys(source, rest.rhs, parameters, keys)
}

fn comparison(source: &Module, value: Value) -> Option<Comparison> {
    use Relation::{Above, Below, Equal};

    let op = source.defining_op(value)?;
    let (relation, reading) = if let Some(compare) = source.view::<stablehlo::Compare>(op) {
        let is_total = compare.compare_type.and_then(chosen) == Some("TOTALORDER");
        let relation = match chosen(compare.comparison_direction)? {
            "LT" | "LE" => Below,
            "GT" | "GE" => Above,
            "EQ" => Equal,
            _ => return None,
        };
        (relation, if is_total { Reading::TotalOrder } else { Reading::AsTyped })
    } else if let Some(compare) = source.view::<arith::CmpI>(op) {
        match compare.predicate {
            IntPredicate::Slt | IntPredicate::Sle => (Below, Reading::Signed),
            IntPredicate::Sgt | IntPredicate::Sge => (Above, Reading::Signed),
            IntPredicate::Ult | IntPredicate::Ule => (Below, Reading::Unsigned),
            IntPredicate::Ugt | IntPredicate::Uge => (Above, Reading::Unsigned),
            _ => return None,
        }
    } else {
        use FloatPredicate::*;
        match source.view::<arith::CmpF>(op)?.predicate {
            Olt | Ole | Ult | Ule => (Below, Reading::AsTyped),
            Ogt | Oge | Ugt | Uge => (Above, Reading::AsTyped),
            _ => return None,
        }
    };
    Some(Comparison { sides: source.operands(op).try_into().ok()?, relation, reading })
}

/// Whether `second` is computed from each pair's second parameter as `first` is from its first.
/// `proved` has the pairs of values for which that is known.
fn mirrors(
    source: &Module,
    first: Value,
    second: Value,
    parameters: &[Value],
    proved: &mut Vec<[Value; 2]>,
) -> bool {
    if proved.contains(&[first, second]) || parameters.chunks(2).any(|pair| pair == [first, second])
    {
        return true;
    }
    let is_outside = |value| source.defining_block(value) != source.defining_block(parameters[0]);
    if first == second && is_outside(first) {
        return true;
    }
    let (Some(one), Some(other)) = (source.defining_op(first), source.defining_op(second)) else {
        return false;
    };
    let (ones, others) = (source.operands(one), source.operands(other));
    let is_alike = source.op_name(one) == source.op_name(other)
        && source.properties(one) == source.properties(other)
        && source.ty(first) == source.ty(second)
        && source.regions(one).is_empty()
        && source.results(one).len() == 1
        && ones.len() == others.len()
        && ones.iter().zip(others).all(|(&x, &y)| mirrors(source, x, y, parameters, proved));
    if is_alike {
        proved.push([first, second]);
    }
    is_alike
}

/// `table` with one more row, for the updates that are to be dropped.
pub fn with_spare_row(b: &mut Builder, table: Value) -> Value {
    b.pad(table, 0, extents![0, 1], 0)
}

/// The inverse of [`with_spare_row`], for a table that had `count` rows.
pub fn without_spare_row(b: &mut Builder, table: Value, count: Extent) -> Value {
    b.slice(table, 0, 0, count)
}
