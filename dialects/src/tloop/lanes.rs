//! The interpreter's arithmetic on indices.
//!
//! A nest runs its body on a batch of points at once, one in each lane. A value that is the same
//! at all of them has a single lane.

use rt_ir::eval::{Frame, Lanes};
use rt_ir::expr::Atom;
use rt_ir::{Expr, Result, Value};
use smallvec::smallvec;

/// Lane `position`, or the only lane.
pub(super) fn lane(lanes: &[u64], position: usize) -> u64 {
    lanes[if lanes.len() == 1 { 0 } else { position }]
}

/// Replaces each lane of `total` with `combine` of it and the same lane of `other`.
pub(super) fn update(total: &mut Lanes, other: &[u64], combine: impl Fn(u64, u64) -> u64) {
    if let [only] = *other {
        return total.iter_mut().for_each(|lane| *lane = combine(*lane, only));
    }
    total.resize(other.len(), total[0]);
    total.iter_mut().zip(other).for_each(|(lane, &other)| *lane = combine(*lane, other));
}

/// The value of a stored expression in each lane. Lanes that a `tloop.where` has switched off may
/// hold anything, so arithmetic wraps instead of failing.
pub(super) fn evaluate(frame: &Frame, expr: Expr, variables: &[Value]) -> Result<Lanes> {
    let mut total: Lanes = smallvec![expr.constant_term() as u64];
    for term in expr.terms() {
        let mut product: Lanes = smallvec![term.coefficient as u64];
        for &atom in &term.factors {
            update(&mut product, &evaluate_atom(frame, atom, variables)?, u64::wrapping_mul);
        }
        update(&mut total, &product, u64::wrapping_add);
    }
    Ok(total)
}

fn evaluate_atom(frame: &Frame, atom: Atom, variables: &[Value]) -> Result<Lanes> {
    if let Atom::Variable(number) = atom {
        return Ok(Lanes::from_slice(frame.lanes(variables[number as usize])?));
    }
    let Some((a, b)) = atom.operands() else {
        return Ok(smallvec![size(frame, atom.into())? as u64]);
    };
    let mut lanes = evaluate(frame, a, variables)?;
    let apply = |a, b| atom.apply(a as i64, b as i64).unwrap_or(0) as u64;
    update(&mut lanes, &evaluate(frame, b, variables)?, apply);
    Ok(lanes)
}

/// The value of an expression over symbols alone.
pub(super) fn size(frame: &Frame, expr: Expr) -> Result<i64> {
    let value = expr.evaluate(&mut |atom| match atom {
        Atom::Symbol(name) => frame.symbol(name),
        _ => None,
    });
    value.ok_or_else(|| frame.error(format!("the size `{expr}` has no value")))
}

/// The values of `exprs` as extents.
pub(super) fn extents(frame: &Frame, exprs: &[Expr]) -> Result<Vec<usize>> {
    let extent = |&expr: &Expr| {
        let value = size(frame, expr)?;
        usize::try_from(value).map_err(|_| frame.error(format!("the extent `{expr}` is {value}")))
    };
    exprs.iter().map(extent).collect()
}

/// How many points a space with these `extents` has.
pub(super) fn point_count(frame: &Frame, extents: &[usize]) -> Result<usize> {
    let count = extents.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent));
    count.ok_or_else(|| frame.error("this has too many elements to count"))
}
