//! Conversions between element types. Build one with `Builder::value_typed`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use rt_ir::definition::Folded;
use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces::{Canonicalize, InferRange};
use rt_ir::{Definition, Module, Op, Result, Type, TypeKind, Value, define_op};

use super::{FastMath, Overflow};
use crate::support::lanewise;
use crate::support::rules::Class::{self, Float, Integer, Sized, SizedInteger};
use crate::support::rules::{Rules, with_element};
use crate::support::scalar::Scalar;

macro_rules! casts {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident = $op_name:literal [$($flag:ident as $key:literal: $flag_ty:ty)?]
        $({ $($interface:path),* })?
        $from:ident -> $to:ident, $relation:expr => $compute:expr;
    )*) => {$(
        define_op! {
            $(#[doc = $doc])*
            pub struct $name = $op_name [PURE, ELEMENTWISE, SPECULATABLE] {
                operands {
                    /// What to convert.
                    operand: Value,
                }
                attributes {
                    $(
                        /// What code generation may assume.
                        $flag as $key: $flag_ty = <$flag_ty>::default(),
                    )?
                }
                results {
                    /// It has the shape of the operand.
                    result: Value,
                }
                format concat!(
                    "$operand", $(" (`", stringify!($flag), "` `` $", stringify!($flag), "^)?",)?
                    " attr-dict `:` type($operand) `to` type($result)"
                );
                constructor new(operand: Value);
                interfaces { $($($interface),*)? }
            }
        }

        impl Definition for $name {
            fn verify(&self, module: &Module, op: Op) -> Result<()> {
                verify(Rules::of(module, op), self.operand, ($from, $to), $relation)
            }

            fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
                lanewise::fold(module, op, [self.operand], $compute)
                    .or_else(|| undo(module, op, self.operand))
            }

            fn eval(&self, frame: &mut Frame) -> Result<Flow> {
                lanewise::eval(frame, [self.operand], $compute)
            }
        }
    )*};
}

casts! {
    /// Widens an integer, copying its sign.
    ///
    /// ```mlir
    /// func.func @example(%a: vector<4xi8>) -> vector<4xi32> {
    ///   %wide = arith.extsi %a : vector<4xi8> to vector<4xi32>
    ///   return %wide : vector<4xi32>
    /// }
    /// ```
    ExtSI = "arith.extsi" [] { Canonicalize, InferRange }
        SizedInteger -> SizedInteger, Relation::Width(Greater) => |x| x.signed(|[a]| a);
    /// Widens an integer with zeros.
    ExtUI = "arith.extui" [] { Canonicalize, InferRange }
        SizedInteger -> SizedInteger, Relation::Width(Greater) => |x| x.unsigned(|[a]| a);
    /// Keeps the low bits of an integer.
    TruncI = "arith.trunci" [overflow as "overflowFlags": Overflow] { Canonicalize, InferRange }
        SizedInteger -> SizedInteger, Relation::Width(Less) => |x| x.unsigned(|[a]| a);
    /// Widens a float.
    ExtF = "arith.extf" [fastmath as "fastmath": FastMath] Float -> Float, Relation::Width(Greater)
        => |x| x.floats(|[a]| a);
    /// Rounds a float to the nearest narrower one.
    TruncF = "arith.truncf" [fastmath as "fastmath": FastMath] Float -> Float, Relation::Width(Less)
        => |x| x.floats(|[a]| a);
    /// The float nearest to a signed integer.
    SIToFP = "arith.sitofp" [] SizedInteger -> Float, Relation::Any
        => |x| x.bits(|[a]| nearest_float(x.to, x.from.signed(a).into()));
    /// The float nearest to an unsigned integer.
    UIToFP = "arith.uitofp" [] SizedInteger -> Float, Relation::Any
        => |x| x.bits(|[a]| nearest_float(x.to, a.into()));
    /// Rounds a float towards zero, to a signed integer. Out of range it saturates, and NaN gives
    /// 0, where upstream leaves both undefined.
    FPToSI = "arith.fptosi" [] Float -> SizedInteger, Relation::Any => |x| x.unsigned(|[a]| {
        let greatest = i64::MAX >> (64 - x.to.width());
        (x.from.float(a) as i64).clamp(-greatest - 1, greatest) as u64
    });
    /// Rounds a float towards zero, to an unsigned integer. Out of range it saturates, and NaN
    /// gives 0, where upstream leaves both undefined.
    FPToUI = "arith.fptoui" [] Float -> SizedInteger, Relation::Any
        => |x| x.unsigned(|[a]| (x.from.float(a) as u64).min(u64::MAX >> (64 - x.to.width())));
    /// Converts between `index` and a signed integer.
    IndexCast = "arith.index_cast" [] { Canonicalize, InferRange }
        Integer -> Integer, Relation::OneIsIndex => |x| x.signed(|[a]| a);
    /// Converts between `index` and an unsigned integer.
    IndexCastUI = "arith.index_castui" [] { Canonicalize, InferRange }
        Integer -> Integer, Relation::OneIsIndex => |x| x.unsigned(|[a]| a);
    /// Reads the bits of each lane as another type of the same width.
    Bitcast = "arith.bitcast" [] { Canonicalize }
        Sized -> Sized, Relation::Width(Equal) => |x| x.bits(|[a]| a);
}

/// What a cast asks of its two element types.
#[derive(Clone, Copy)]
enum Relation {
    Any,
    /// How the result's width compares with the operand's.
    Width(Ordering),
    OneIsIndex,
}

fn verify(rules: Rules, operand: Value, classes: (Class, Class), relation: Relation) -> Result<()> {
    let (from, to) = (rules.ty(operand), rules.result()?);
    rules.elements(from, classes.0)?;
    rules.elements(to, classes.1)?;
    if rules.module.attribute(rules.op, "roundingmode").is_some() {
        return Err(rules.unsupported("with a rounding mode"));
    }
    rules.require(with_element(from, to.element()) == to, || {
        format!("cannot change the shape of {from} to that of {to}")
    })?;
    match relation {
        Relation::Any => Ok(()),
        Relation::OneIsIndex => {
            let holds = (from.element() == Type::index()) != (to.element() == Type::index());
            rules.require(holds, || format!("converts to or from index, not {from} to {to}"))
        }
        Relation::Width(ordering) => {
            let width = |ty: Type| match ty.element().kind() {
                &TypeKind::Integer { width, .. } => Ok(width),
                _ => Scalar::of(ty)
                    .map(Scalar::width)
                    .ok_or_else(|| rules.unsupported(format!("on {ty}"))),
            };
            let wanted = match ordering {
                Less => "narrower than",
                Equal => "as wide as",
                Greater => "wider than",
            };
            let holds = width(to)?.cmp(&width(from)?) == ordering;
            rules.require(holds, || format!("needs a result {wanted} {from}, but has {to}"))
        }
    }
}

/// The value from before a lossless cast that `op` takes back.
fn undo(module: &Module, op: Op, operand: Value) -> Option<Folded> {
    let ty = module.ty(module.result(op));
    if module.ty(operand) == ty {
        return Some(Folded::Value(operand));
    }
    let earlier = module.defining_op(operand)?;
    let &[original] = module.operands(earlier) else { return None };
    let is_inverse = if module.is::<TruncI>(op) {
        module.is::<ExtSI>(earlier) || module.is::<ExtUI>(earlier)
    } else if module.is::<TruncF>(op) {
        module.is::<ExtF>(earlier)
    } else if module.is::<IndexCast>(op) {
        let is_lossless = Scalar::of(ty)?.width() <= Scalar::of(module.ty(operand))?.width();
        module.is::<IndexCast>(earlier) && is_lossless
    } else {
        module.is::<Bitcast>(op) && module.is::<Bitcast>(earlier)
    };
    if is_inverse && module.ty(original) == ty { Some(Folded::Value(original)) } else { None }
}

fn nearest_float(to: Scalar, value: i128) -> u64 {
    // Going by way of f64 would round a large integer twice.
    to.round(if to == Scalar::F64 { value as f64 } else { (value as f32).into() })
}
