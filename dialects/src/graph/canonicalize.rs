//! The graph dialect's simplifications that look past one op, or create ops.

use rt_ir::infer::Inference;
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Module, Op, Rewriter, Value};
use rt_runtime::{DType, Tensor};

use super::known::{number, reshaped, uniform};
use super::{
    Assert, Binary, BinaryKind, Cast, Constant, Flatten, Pad, Reshape, Select, Slice, Squeeze,
    Transpose, Unsqueeze,
};

/// Implements `Canonicalize` for each op, by trying its rules in order. A rule decides before it
/// changes anything, and gives what replaces the op's result.
macro_rules! rules {
    ($($name:ident: $first:ident $(, $rule:ident)*;)*) => {$(
        impl Canonicalize for $name {
            fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
                let value = $first(rewriter, op)$(.or_else(|| $rule(rewriter, op)))*;
                rewriter.replace_if_some(op, value)
            }
        }
    )*};
}

rules! {
    Transpose: join_transposes, reshape_instead_of_transposing;
    Reshape: join_reshapes;
    Flatten: join_reshapes;
    Squeeze: join_reshapes;
    Unsqueeze: join_reshapes;
    Cast: join_casts;
    Binary: drop_neutral_operand, expand_small_power;
    Slice: drop_whole_slice;
    Pad: drop_empty_pad;
    Select: drop_decided_select;
}

/// A check that always holds is dropped.
impl Canonicalize for Assert {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let holds = uniform(rewriter.module(), self.condition) == Some(1.0);
        if holds {
            rewriter.erase(op);
        }
        holds
    }
}

fn join_transposes(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let outer: Transpose = module.view(op)?;
    let inner: Transpose = module.producer(outer.input)?;
    let ty = module.ty(module.result(op));
    let rank = ty.shape()?.len();
    let (first, second) = (inner.permutation(rank)?, outer.permutation(rank)?);
    let perm = second.into_iter().map(|axis| first[axis] as i64).collect();
    Some(rewriter.before(op).value_typed(Transpose { input: inner.input, perm }, ty))
}

/// Only static shapes are joined, since a reshape of symbolic ones is also a check.
fn join_reshapes(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let middle = reshaped(module, op)?;
    let input = reshaped(module, module.defining_op(middle)?)?;
    let ty = module.ty(module.result(op));
    let shape = module
        .ty(input)
        .static_shape()
        .and(module.ty(middle).static_shape())
        .and(ty.static_shape())?;
    Some(reshape(rewriter, op, input, &shape))
}

/// A transpose that moves only axes of extent 1 leaves the elements in their order. Next to a
/// reshape, or to arithmetic on one, it becomes a reshape too, so that they can be joined.
fn reshape_instead_of_transposing(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let (transpose, result) = (module.view::<Transpose>(op)?, module.result(op));
    let (old, new) =
        (module.ty(transpose.input).static_shape()?, module.ty(result).static_shape()?);
    let long = transpose.permutation(old.len())?.into_iter().filter(|&axis| old[axis] != 1);
    let users = module.uses(result).map(|used| used.op);
    let neighbours: Vec<Op> = users.chain(module.defining_op(transpose.input)).collect();
    let is_near_reshape = |op: Op| {
        let scaled = module.view::<Binary>(op).and_then(|binary| module.defining_op(binary.lhs));
        reshaped(module, scaled.unwrap_or(op)).is_some()
    };
    if !long.is_sorted() || !neighbours.into_iter().any(is_near_reshape) {
        return None;
    }
    Some(reshape(rewriter, op, transpose.input, &new))
}

/// `input` in the static `shape` of the result of `op`.
fn reshape(rewriter: &mut Rewriter, op: Op, input: Value, shape: &[usize]) -> Value {
    let ty = rewriter.module().ty(rewriter.module().result(op));
    let extents: Vec<i64> = shape.iter().map(|&extent| extent as i64).collect();
    rewriter.assume_input_shapes(op);

    let mut builder = rewriter.before(op);
    let value = builder
        .module
        .tensor_attribute("shape", &Tensor::from_elements(&[extents.len()], &extents));
    let shape = builder.value(Constant { value });
    builder.value_typed(Reshape { input, shape, copy_zeros: false }, ty)
}

/// A cast to a wider type of the same family loses nothing, so a cast after it can skip it.
fn join_casts(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let outer: Cast = module.view(op)?;
    let inner: Cast = module.producer(outer.input)?;
    let (from, through) = (module.ty(inner.input).dtype()?, inner.to.dtype()?);
    let family = |dtype: DType| (dtype.is_float(), dtype.is_signed());
    let ty = module.ty(module.result(op));
    if family(from) == family(through) && from.size() < through.size() {
        Some(rewriter.before(op).value_typed(Cast { input: inner.input, to: outer.to }, ty))
    } else {
        None
    }
}

/// `x * 1`, `x / 1`, `x - 0` and `x + 0`. For floats the last needs -0, since -0 + 0 is 0.
fn drop_neutral_operand(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let Binary { kind, lhs, rhs } = module.view(op)?;
    let is_float = module.ty(lhs).dtype()?.is_float();
    let (neutral, commutes): (f64, _) = match kind {
        BinaryKind::Add => (if is_float { -0.0 } else { 0.0 }, true),
        BinaryKind::Sub => (0.0, false),
        BinaryKind::Mul => (1.0, true),
        BinaryKind::Div | BinaryKind::Pow => (1.0, false),
        BinaryKind::FloorDiv if !is_float => (1.0, false),
        _ => return None,
    };
    let is_neutral = |x, constant| {
        lone_number(module, constant, x).is_some_and(|n| n.to_bits() == neutral.to_bits())
    };
    let kept = if is_neutral(lhs, rhs) {
        lhs
    } else {
        Some(rhs).filter(|_| commutes && is_neutral(rhs, lhs))?
    };
    stand_in(module, kept, op)
}

fn expand_small_power(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let Binary { kind: BinaryKind::Pow, lhs: base, rhs } = module.view(op)? else { return None };
    let exponent = lone_number(module, rhs, base)?;
    // A cube rounds twice, which 16-bit floats cannot afford.
    let products = match module.ty(base).dtype()? {
        _ if exponent == 2.0 => 1,
        DType::F32 | DType::F64 if exponent == 3.0 => 2,
        _ => return None,
    };
    let ty = module.ty(module.result(op));
    let mut builder = rewriter.before(op);
    Some((0..products).fold(base, |lhs, _| {
        builder.value_typed(Binary { kind: BinaryKind::Mul, lhs, rhs: base }, ty)
    }))
}

fn drop_whole_slice(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let slice: Slice = module.view(op)?;
    let ty = module.ty(slice.input);
    let keeps_all =
        ty == module.ty(module.result(op)) && ty.shape()?.iter().all(|extent| extent.is_known());
    if !keeps_all || slice.steps.iter().any(|&step| step != 1) {
        return None;
    }
    rewriter.assume_input_shapes(op);
    Some(slice.input)
}

fn drop_empty_pad(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let pad: Pad = module.view(op)?;
    let amounts = Inference::of(module, op).certain_ints(pad.pads)?;
    if amounts.iter().any(|amount| amount.as_constant() != Some(0)) {
        return None;
    }
    let input = stand_in(module, pad.input, op)?;
    if module.constant(pad.pads).is_none() {
        rewriter.assume_input_shapes(op);
    }
    Some(input)
}

fn drop_decided_select(rewriter: &mut Rewriter, op: Op) -> Option<Value> {
    let module = rewriter.module();
    let Select { condition, on_true, on_false } = module.view(op)?;
    let kept = if uniform(module, condition)? == 0.0 { on_false } else { on_true };
    // An unknown extent may be one that the other operands broadcast.
    if !module.ty(module.result(op)).shape()?.iter().all(|extent| extent.is_known()) {
        return None;
    }
    let kept = stand_in(module, kept, op)?;
    rewriter.assume_input_shapes(op);
    Some(kept)
}

fn stand_in(module: &Module, value: Value, op: Op) -> Option<Value> {
    if module.can_replace(module.result(op), module.ty(value)) { Some(value) } else { None }
}

/// The one number in `constant`, if combining that with `x` changes neither its shape nor its type.
fn lone_number(module: &Module, constant: Value, x: Value) -> Option<f64> {
    let (ty, rank) = (module.ty(constant), module.ty(x).shape().map_or(0, <[_]>::len));
    let fits = ty.shape()?.len() <= rank && ty.element() == module.ty(x).element();
    number(module, constant).filter(|_| fits)
}
