//! The interpreter's arithmetic on indices.
//!
//! A nest runs its body on a batch of points at once, one in each lane. A value that is the same
//! at all of them has a single lane.

use rt_ir::eval::{Buffer, Datum, Frame, Lanes};
use rt_ir::expr::Atom;
use rt_ir::{Expr, Region, Result, Type, Value};
use smallvec::smallvec;

/// How many points the interpreter runs at once: enough to hide the cost of dispatching an op.
pub(super) const BATCH: usize = 1024;

/// Runs `body` at each point of `extents`, on up to `batch` points at once.
pub(super) fn run_points(
    frame: &mut Frame,
    variables: &[Value],
    extents: &[usize],
    batch: usize,
    body: Region,
) -> Result<()> {
    let count = point_count(frame, extents)?;
    for start in (0..count).step_by(batch) {
        let mut stride = count;
        for (&variable, &extent) in variables.iter().zip(extents) {
            stride /= extent;
            let points = start..count.min(start + batch);
            let mut index: Lanes = points.map(|point| (point / stride % extent) as u64).collect();
            if index.iter().all(|&lane| lane == index[0]) {
                index.truncate(1);
            }
            frame.set(variable, Datum::Lanes(index));
        }
        frame.run_region(body)?;
    }
    Ok(())
}

/// Memory for the elements of a tensor of type `ty`.
pub(super) fn zeroed_buffer(frame: &Frame, ty: Type) -> Result<Buffer> {
    let shape = extents(frame, ty.shape().unwrap_or_default())?;
    let element_size = ty.dtype().map_or(1, |dtype| dtype.size());
    let buffer = Buffer::allocate(&shape, element_size)
        .ok_or_else(|| frame.error(format!("no memory for a {ty}")))?;
    let size = point_count(frame, &shape)? * element_size;
    buffer.write(0..size, |bytes| bytes.fill(0)).map_err(|why| frame.error(why))?;
    Ok(buffer)
}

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

/// The stored extents of loops inside a nest, which are the same in all lanes.
pub(super) fn inner_extents(
    frame: &Frame,
    variables: &[Value],
    exprs: &[Expr],
) -> Result<Vec<usize>> {
    let extent = |&expr| Ok((evaluate(frame, expr, variables)?[0] as i64).max(0) as usize);
    exprs.iter().map(extent).collect()
}

/// How many points a space with these `extents` has.
pub(super) fn point_count(frame: &Frame, extents: &[usize]) -> Result<usize> {
    let count = extents.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent));
    count.ok_or_else(|| frame.error("this has too many elements to count"))
}
