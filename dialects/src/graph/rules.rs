//! What the ops' type rules share.
//!
//! A helper that gives `None` has either met an unknown rank or reported a fault, so a rule for a
//! shape can use `?` on both.

use rt_ir::definition::Folded;
use rt_ir::infer::{Dim, Fault, Inference, MAX_RANK, Relation, shape_text};
use rt_ir::{Expr, Module, Op, Result, Type, Value};
use rt_runtime::DType;

/// The element types that an operand may have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Elements {
    Any,
    Numbers,
    Floats,
    Integers,
    IntegersOrBools,
    Bools,
}

impl Elements {
    fn include(self, dtype: DType) -> bool {
        match self {
            Elements::Any => true,
            Elements::Numbers => dtype != DType::Bool,
            Elements::Floats => dtype.is_float(),
            Elements::Integers => !dtype.is_float() && dtype != DType::Bool,
            Elements::IntegersOrBools => !dtype.is_float(),
            Elements::Bools => dtype == DType::Bool,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Elements::Any => "any elements",
            Elements::Numbers => "numbers",
            Elements::Floats => "floats",
            Elements::Integers => "integers",
            Elements::IntegersOrBools => "integers or bools",
            Elements::Bools => "bools",
        }
    }
}

/// The element type that `operands` share. There must be at least one.
pub(super) fn element(cx: &mut Inference, operands: &[Value], allowed: Elements) -> Result<Type> {
    let dtype = |&operand: &Value| {
        let ty = cx.ty(operand);
        let message = || format!("a graph op takes tensors of numbers or bools, not {ty}");
        let dtype = ty.dtype().filter(|_| ty.is_tensor());
        dtype.map(|dtype| (operand, dtype)).ok_or_else(|| cx.error("type::operand", message()))
    };
    let typed = operands.iter().map(dtype).collect::<Result<Vec<_>>>()?;
    let Some(&(first, dtype)) = typed.first() else {
        return Err(cx.error("type::operand", "this op needs at least one operand"));
    };
    let blame = |fault: Fault, operand, dtype: DType| {
        fault.at_operand(operand, format!("this is {dtype}")).because_of_type(operand)
    };
    if let Some(&(second, other)) = typed.iter().find(|&&(_, other)| other != dtype) {
        let fault = Fault::new("type::mismatch", format!("mixes {dtype} and {other}"));
        cx.report(blame(blame(fault, first, dtype), second, other));
        // The type that the author most likely meant, so that the fault does not echo downstream.
        let is_computed = |&operand: &Value| cx.known(operand).is_none();
        let rank = |(operand, dtype): &(Value, DType)| (is_computed(operand), dtype.is_float());
        return Ok(typed.into_iter().rev().max_by_key(rank).map_or(dtype, |it| it.1).into());
    }
    if !allowed.include(dtype) {
        let predicate = format!("takes {}, but gets {dtype}", allowed.name());
        cx.report(blame(Fault::new("type::element", predicate), first, dtype));
    }
    Ok(dtype.into())
}

/// The position of `axis`, which may count from the end, among `rank` axes.
pub(super) fn position(axis: i64, rank: usize) -> Option<usize> {
    let position = if axis < 0 { axis.checked_add(rank as i64)? } else { axis };
    usize::try_from(position).ok().filter(|&position| position < rank)
}

/// The positions of `axes`, if they are distinct and in range.
pub(super) fn positions(axes: &[i64], rank: usize) -> Option<Vec<usize>> {
    let mut is_named = vec![false; rank];
    let claim = |&axis: &i64| {
        position(axis, rank).filter(|&position| !std::mem::replace(&mut is_named[position], true))
    };
    axes.iter().map(claim).collect()
}

/// Like [`positions`], reporting a fault in the attribute `name`.
pub(super) fn axes(
    cx: &mut Inference,
    name: &str,
    axes: &[i64],
    rank: usize,
) -> Option<Vec<usize>> {
    positions(axes, rank).or_else(|| {
        let (predicate, label) = match axes.iter().find(|&&axis| position(axis, rank).is_none()) {
            Some(axis) if rank == 0 => {
                (format!("uses axis {axis} of a scalar"), "a scalar has no axes".to_owned())
            }
            Some(axis) => (
                format!("uses axis {axis} of a tensor of rank {rank}"),
                format!("an axis must lie in -{rank}..={}", rank - 1),
            ),
            None => ("names an axis twice".to_owned(), "the axes must differ".to_owned()),
        };
        fail(cx, Fault::new("shape::axis", predicate).at_attribute(name, label))
    })
}

/// The position that the attribute `axis` names.
pub(super) fn axis(cx: &mut Inference, axis: i64, rank: usize) -> Option<usize> {
    Some(axes(cx, "axis", &[axis], rank)?[0])
}

/// Reports `fault` and gives up on the shape.
pub(super) fn fail<T>(cx: &mut Inference, fault: Fault) -> Option<T> {
    cx.report(fault);
    None
}

/// A fault in the attribute `name`, which `must` be otherwise.
pub(super) fn bad_attribute(name: &str, must: impl AsRef<str>) -> Fault {
    Fault::new("shape::attribute", format!("has an invalid `{name}`"))
        .at_attribute(name, format!("`{name}` must {}", must.as_ref()))
}

/// A fault in the rank of `operand`, whose `role` needs the rank that `wanted` describes.
pub(super) fn bad_rank(operand: Value, dims: &[Dim], role: &str, wanted: impl ToString) -> Fault {
    let (wanted, rank) = (wanted.to_string(), dims.len());
    Fault::new("shape::rank", format!("needs its {role} to have rank {wanted}, but it has {rank}"))
        .at_operand(operand, format!("this is {}", shape_text(dims)))
        .because_of_rank(operand)
}

/// The extent that `a` and `b` must both be; `None` if they cannot.
pub(super) fn unify(cx: &mut Inference, a: Dim, b: Dim) -> Option<Dim> {
    let says_more = |dim: Dim| (dim.as_constant().is_some(), dim.expr().is_known());
    let fits = cx.require(a.expr(), Relation::Equals, b.expr());
    if fits { Some(if says_more(b) > says_more(a) { b } else { a }) } else { None }
}

/// Checks that `operand`, the op's `role`, holds one number for each of `channels`.
pub(super) fn per_channel(cx: &mut Inference, operand: Value, role: &str, channels: Dim) -> bool {
    let fault = match cx.dims(operand).as_deref() {
        None => return true,
        Some(&[length]) if unify(cx, length, channels).is_some() => return true,
        Some(&[length]) => Fault::new(
            "shape::channels",
            format!("has {channels} channels, but a {role} of {length}"),
        )
        .at_operand(operand, format!("this has {length} elements"))
        .because([channels, length]),
        Some(dims) => bad_rank(operand, dims, role, 1),
    };
    cx.report(fault);
    false
}

/// The elements of `operand`, the op's `role`, which is a list of integers.
pub(super) fn list(cx: &mut Inference, operand: Value, role: &str) -> Option<Vec<Dim>> {
    match cx.dims(operand)? {
        dims if role == "shape"
            && matches!(dims[..], [rank] if rank.as_constant() > Some(MAX_RANK as i64)) =>
        {
            let predicate = format!("asks for rank {}, and the limit is {MAX_RANK}", dims[0]);
            fail(cx, Fault::new("shape::rank", predicate).at_operand(operand, "this is too long"))
        }
        dims if dims.len() == 1 => cx.ints(operand),
        dims => fail(cx, bad_rank(operand, &dims, role, 1)),
    }
}

/// The product of `dims`.
pub(super) fn product(cx: &mut Inference, dims: &[Dim]) -> Dim {
    combine(cx, dims, Expr::ONE, " * ", dims.iter().map(|dim| dim.expr()).product())
}

/// The sum of `dims`.
pub(super) fn sum(cx: &mut Inference, dims: &[Dim]) -> Dim {
    combine(cx, dims, Expr::ZERO, " + ", dims.iter().map(|dim| dim.expr()).sum())
}

fn combine(cx: &mut Inference, dims: &[Dim], neutral: Expr, sign: &str, total: Expr) -> Dim {
    let parts: Vec<Dim> = dims.iter().copied().filter(|dim| dim.expr() != neutral).collect();
    if parts.is_empty() {
        return dims.first().copied().unwrap_or(neutral.into());
    }
    let text = || parts.iter().map(|&part| grouped(part)).collect::<Vec<_>>().join(sign);
    let how = || match text() {
        text if text == total.to_string() => format!("gives {total}"),
        text => format!("{text} = {total}"),
    };
    let total = cx.derive(total, &parts, how);
    if dims.iter().all(|dim| dim.is_never_negative()) { total.non_negative() } else { total }
}

/// `value` as an operand in written arithmetic.
pub(super) fn grouped(value: impl Into<Expr>) -> String {
    let text = value.into().to_string();
    if text.contains(' ') { format!("({text})") } else { text }
}

/// The shape that `operands` broadcast to, as in NumPy.
pub(super) fn broadcast(cx: &mut Inference, operands: &[Value]) -> Option<Vec<Dim>> {
    let shapes = operands.iter().map(|&operand| Some((operand, cx.dims(operand)?)));
    let shapes = shapes.collect::<Option<Vec<_>>>()?;
    Some(broadcast_shapes(cx, "shape", &shapes))
}

/// Like [`broadcast`], for shapes that the operands hold in some other way, each called a `noun`.
pub(super) fn broadcast_shapes(
    cx: &mut Inference,
    noun: &str,
    shapes: &[(Value, Vec<Dim>)],
) -> Vec<Dim> {
    let rank = shapes.iter().map(|(_, dims)| dims.len()).max().unwrap_or(0);
    let (mut result, mut clashes) = (Vec::with_capacity(rank), Vec::new());
    for from_end in (1..=rank).rev() {
        let mut sides = shapes
            .iter()
            .enumerate()
            .filter_map(|(side, (_, dims))| Some((side, dims[dims.len().checked_sub(from_end)?])));
        let mut so_far = sides.next().expect("the longest shape has every axis");
        for (side, dim) in sides {
            let joined = broadcast_pair(cx, so_far.1, dim).unwrap_or_else(|| {
                clashes.push([so_far, (side, dim)]);
                Dim::UNKNOWN
            });
            so_far = (if joined.expr() == so_far.1.expr() { so_far.0 } else { side }, joined);
        }
        result.push(so_far.1);
    }
    if let Some(&[(left, a), (right, b)]) = clashes.first() {
        let [left, right] = [left, right].map(|side| &shapes[side]);
        let (left_text, right_text) = (shape_text(&left.1), shape_text(&right.1));
        let predicate =
            format!("cannot broadcast {noun} {left_text} with {right_text}: {a} vs {b}");
        let fault = Fault::new("shape::broadcast", predicate)
            .at_operand(left.0, format!("{noun} {left_text}"))
            .at_operand(right.0, format!("{noun} {right_text}"));
        cx.report(fault.because(clashes.iter().flatten().map(|&(_, dim)| dim)));
    }
    result
}

fn broadcast_pair(cx: &mut Inference, a: Dim, b: Dim) -> Option<Dim> {
    let (x, y) = (a.expr(), b.expr());
    let decisive = [(x, y), (y, x)].into_iter().find(|&(one, other)| decides(one, other));
    let joined = decisive.map_or_else(|| x.broadcast(y), |(one, _)| one);
    let fits = [a, b].iter().all(|side| cx.require(side.expr(), Relation::BroadcastsTo, joined));
    let sources = if joined == b.expr() && joined != a.expr() { [b, a] } else { [a, b] };
    if fits {
        Some(cx.derive(joined, &sources, || format!("{a} and {b} broadcast to {joined}")))
    } else {
        None
    }
}

/// Whether the symbolic `extent` is what it broadcasts to with the symbolic `other`. That is so if
/// it is never 1, or if `other` is 1 whenever it is, as a slice of a table up to that length is.
fn decides(extent: Expr, other: Expr) -> bool {
    if extent.terms().is_empty() || other.terms().is_empty() {
        return false;
    }
    let is_even = extent.modulo(2) == Expr::ZERO;
    let at_one = |atom| other.substitute(&mut |leaf| (leaf == atom).then_some(Expr::ONE));
    is_even || (extent - 2).is_never_negative() || extent.as_atom().map(at_one) == Some(Expr::ONE)
}

/// Folds `op` to `input` if both have one fully known type. For ops that then do nothing.
pub(super) fn fold_if_same_type(module: &Module, op: Op, input: Value) -> Option<Folded> {
    let ty = module.ty(input);
    let is_known = ty.shape()?.iter().all(|extent| extent.is_known());
    if is_known && ty == module.ty(module.result(op)) { Some(Folded::Value(input)) } else { None }
}

/// The number of things that the integer scalar `operand` asks for.
pub(super) fn count(cx: &mut Inference, operand: Value) -> Dim {
    if let Some(dims) = cx.dims(operand).filter(|dims| !dims.is_empty()) {
        cx.report(bad_rank(operand, &dims, "count", 0));
        return Dim::UNKNOWN;
    }
    let count = cx.ints(operand).map_or(Dim::UNKNOWN, |ints| ints[0]);
    if !cx.require(count.expr(), Relation::AtLeast, Expr::ZERO) {
        let fault = Fault::new("shape::argument", format!("asks for {count} elements"));
        cx.report(fault.at_operand(operand, "this is negative").because([count]));
        return Dim::UNKNOWN;
    }
    count
}
