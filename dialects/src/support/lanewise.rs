//! Ops that compute each lane of their result from the same lane of their operands.
//!
//! Such an op gives one function of [`Operands`], which serves both the interpreter and the
//! folder. An operand with one lane stands for a splat, whatever its type says.

use std::array;

use rt_ir::definition::Folded;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::{Module, Op, Result, Traits, Value};

use super::scalar::{Scalar, attribute_of, constant_lanes, constant_splat};

/// The lanes of `N` operands, and the element types of the first and of the result.
pub(crate) struct Operands<'a, const N: usize> {
    pub from: Scalar,
    pub to: Scalar,
    pub lanes: [&'a [u64]; N],
}

impl<const N: usize> Operands<'_, N> {
    fn count(&self) -> usize {
        self.lanes.iter().map(|lanes| lanes.len()).find(|&len| len != 1).unwrap_or(1)
    }

    #[inline]
    pub fn bits(&self, compute: impl Fn([u64; N]) -> u64) -> Lanes {
        let masks = self.lanes.map(|lanes| if lanes.len() == 1 { 0 } else { usize::MAX });
        let mut result = Lanes::from_elem(0, self.count());
        for (lane, bits) in result.iter_mut().enumerate() {
            *bits = compute(array::from_fn(|operand| self.lanes[operand][lane & masks[operand]]));
        }
        result
    }

    #[inline]
    pub fn unsigned(&self, compute: impl Fn([u64; N]) -> u64) -> Lanes {
        self.bits(|bits| self.to.wrap(compute(bits)))
    }

    #[inline]
    pub fn signed(&self, compute: impl Fn([i64; N]) -> i64) -> Lanes {
        self.unsigned(|bits| compute(bits.map(|bits| self.from.signed(bits))) as u64)
    }

    /// Computes in `f64` and rounds once, which for arithmetic is what narrower hardware gives.
    #[inline]
    pub fn floats(&self, compute: impl Fn([f64; N]) -> f64) -> Lanes {
        let between = |from: Scalar, to: Scalar, bits: [u64; N]| {
            to.round(compute(bits.map(|bits| from.float(bits))))
        };
        match (self.from, self.to) {
            // The usual case gets a loop that does not ask each lane for its type.
            (Scalar::F32, Scalar::F32) => self.bits(|bits| between(Scalar::F32, Scalar::F32, bits)),
            (from, to) => self.bits(|bits| between(from, to, bits)),
        }
    }
}

impl Operands<'_, 3> {
    /// `a * b + c`, rounded once.
    pub fn fused_multiply_add(&self) -> Lanes {
        if self.from != Scalar::F32 {
            return self.floats(|[a, b, c]| a.mul_add(b, c));
        }
        self.bits(|bits| {
            let [a, b, c] = bits.map(|bits| f32::from_bits(bits as u32));
            a.mul_add(b, c).to_bits().into()
        })
    }
}

#[inline]
pub(crate) fn eval<const N: usize>(
    frame: &mut Frame,
    values: [Value; N],
    compute: impl FnOnce(Operands<N>) -> Lanes,
) -> Result<Flow> {
    let result = frame.module().result(frame.op());
    let mut lanes = [&[][..]; N];
    for (lanes, value) in lanes.iter_mut().zip(values) {
        *lanes = frame.lanes(value)?;
    }
    let operands = Operands { from: scalar(frame, values[0])?, to: scalar(frame, result)?, lanes };
    if lanes.iter().any(|lanes| lanes.len() != 1 && lanes.len() != operands.count()) {
        return Err(frame.error("the operands have different numbers of lanes"));
    }
    let lanes = compute(operands);
    frame.finish(Datum::Lanes(lanes))
}

/// The element type of `value`.
#[inline]
pub(crate) fn scalar(frame: &Frame, value: Value) -> Result<Scalar> {
    let ty = frame.module().ty(value);
    Scalar::of(ty).ok_or_else(|| frame.error(format!("the interpreter cannot compute with {ty}")))
}

/// The result, if every operand is a constant.
pub(crate) fn fold<const N: usize>(
    module: &Module,
    op: Op,
    values: [Value; N],
    compute: impl FnOnce(Operands<N>) -> Lanes,
) -> Option<Folded> {
    let constants: Vec<_> =
        values.iter().map(|&value| constant_lanes(module, value)).collect::<Option<_>>()?;
    let ty = module.ty(module.result(op));
    let (from, to) = (Scalar::of(module.ty(values[0]))?, Scalar::of(ty)?);
    let lanes =
        compute(Operands { from, to, lanes: array::from_fn(|operand| &constants[operand][..]) });
    attribute_of(ty, &lanes).map(Folded::Constant)
}

/// A fact about a binary op. For a commutative one, the constant may be on either side.
#[derive(Clone, Copy)]
pub(crate) enum Law {
    /// `x op n` is `x`.
    Neutral(i64),
    /// `x op n` is `x`, for a float `n` with exactly these bits.
    NeutralFloat(f64),
    /// `x op n` is `n`.
    Absorbing(i64),
    /// `x op n` is 0.
    ZeroWith(i64),
    /// `x op x` is `x`.
    Idempotent,
    /// `x op x` is 0.
    Cancels,
}

/// The first of `laws` that applies to `op`.
pub(crate) fn simplify(module: &Module, op: Op, laws: &[Law]) -> Option<Folded> {
    let &[lhs, rhs] = module.operands(op) else { return None };
    let ty = module.ty(lhs);
    let scalar = Scalar::of(ty)?;
    let zero = || attribute_of(ty, &[0]).map(Folded::Constant);
    let apply = |x: Value, other: Value| {
        let constant = constant_splat(module, other);
        let is = |n: i64| constant == Some(scalar.wrap(n as u64));
        laws.iter().find_map(|&law| match law {
            Law::Neutral(n) if is(n) => Some(Folded::Value(x)),
            Law::NeutralFloat(n) if constant == Some(scalar.round(n)) => Some(Folded::Value(x)),
            Law::Absorbing(n) if is(n) => Some(Folded::Value(other)),
            Law::ZeroWith(n) if is(n) => zero(),
            Law::Idempotent if x == other => Some(Folded::Value(x)),
            Law::Cancels if x == other => zero(),
            _ => None,
        })
    };
    let folded = apply(lhs, rhs);
    if folded.is_none() && module.has_traits(op, Traits::COMMUTATIVE) {
        return apply(rhs, lhs);
    }
    folded
}

/// Declares a family of ops whose operands and result all have one type:
///
/// ```text
/// lanewise_ops! {
///     Class (operands) [flags];
///     /// Documentation.
///     Name = "dialect.name" [TRAITS] {Interfaces} => |operands| lanes, [laws];
/// }
/// ```
macro_rules! lanewise_ops {
    (
        $class:ident $operands:tt $flags:tt;
        $($(#[doc = $doc:expr])* $name:ident = $op_name:literal $traits:tt $({ $($interface:path),* })?
            => $compute:expr $(, $laws:tt)?;)*
    ) => {
        $($crate::support::lanewise::lanewise_ops! {
            @one $(#[doc = $doc])* $name $op_name $traits { $($($interface),*)? }
            $class $operands $flags $compute, $($laws)?
        })*
    };
    (
        @one $(#[doc = $doc:expr])* $name:ident $op_name:literal [$($op_trait:ident),*]
        { $($interface:path),* } $class:ident ($first:ident $(, $operand:ident)*)
        [$($flag:ident as $key:literal: $flag_ty:ty)?] $compute:expr,
        $([$($law:expr),*])?
    ) => {
        rt_ir::define_op! {
            $(#[doc = $doc])*
            pub struct $name = $op_name [PURE, ELEMENTWISE $(, $op_trait)*] {
                operands {
                    /// Has the type of the result.
                    $first: rt_ir::Value where same_as("result"),
                    $(
                        /// Has the type of the result.
                        $operand: rt_ir::Value where same_as("result"),
                    )*
                }
                attributes {
                    $(
                        /// What code generation may assume.
                        $flag as $key: $flag_ty = <$flag_ty>::default(),
                    )?
                }
                results {
                    /// A scalar, a vector or a tensor.
                    result: rt_ir::Value,
                }
                format concat!(
                    "$", stringify!($first), $(" `,` $", stringify!($operand),)*
                    $(" (`", stringify!($flag), "` `` $", stringify!($flag), "^)?",)?
                    " attr-dict `:` type($result)"
                );
                constructor new($first: rt_ir::Value $(, $operand: rt_ir::Value)*);
                interfaces { $($interface),* }
            }
        }

        impl rt_ir::Definition for $name {
            fn infer(&self, cx: &mut rt_ir::infer::Inference) -> rt_ir::Result<Vec<rt_ir::Type>> {
                Ok(vec![cx.ty(self.$first)])
            }

            fn verify(&self, module: &rt_ir::Module, op: rt_ir::Op) -> rt_ir::Result<()> {
                use $crate::support::rules::{Class, Rules};
                Rules::of(module, op).elements(module.ty(self.$first), Class::$class)
            }

            fn fold(&self, module: &rt_ir::Module, op: rt_ir::Op) -> Option<rt_ir::definition::Folded> {
                use $crate::support::lanewise::{fold, simplify};
                fold(module, op, [self.$first $(, self.$operand)*], $compute)
                    .or_else(|| simplify(module, op, &[$($($law),*)?]))
            }

            fn eval(&self, frame: &mut rt_ir::eval::Frame) -> rt_ir::Result<rt_ir::eval::Flow> {
                $crate::support::lanewise::eval(frame, [self.$first $(, self.$operand)*], $compute)
            }
        }
    };
}

pub(crate) use lanewise_ops;
