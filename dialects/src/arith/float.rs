//! Floating-point arithmetic, as IEEE 754 defines it.

use super::FastMath;
use crate::support::lanewise::Law::{Idempotent, NeutralFloat};
use crate::support::lanewise::lanewise_ops;

lanewise_ops! {
    Float (lhs, rhs) [fastmath as "fastmath": FastMath];

    /// Adds floats.
    ///
    /// ```mlir
    /// func.func @example(%a: f32) -> f32 {
    ///   %twice = arith.addf %a, %a fastmath<contract> : f32
    ///   return %twice : f32
    /// }
    /// ```
    AddF = "arith.addf" [COMMUTATIVE] => |x| x.floats(|[a, b]| a + b), [NeutralFloat(-0.0)];
    /// Subtracts floats.
    SubF = "arith.subf" [] => |x| x.floats(|[a, b]| a - b), [NeutralFloat(0.0)];
    /// Multiplies floats.
    MulF = "arith.mulf" [COMMUTATIVE] => |x| x.floats(|[a, b]| a * b), [NeutralFloat(1.0)];
    /// Divides floats.
    DivF = "arith.divf" [] => |x| x.floats(|[a, b]| a / b), [NeutralFloat(1.0)];
    /// The remainder of a division rounded towards zero, with the sign of `lhs`.
    RemF = "arith.remf" [] => |x| x.floats(|[a, b]| a % b);
    /// The smaller of two floats, or NaN if either is. -0 is below +0.
    MinimumF = "arith.minimumf" [COMMUTATIVE]
        => |x| x.floats(|[a, b]| minimum(a, b)), [NeutralFloat(f64::INFINITY), Idempotent];
    /// The larger of two floats, or NaN if either is. -0 is below +0.
    MaximumF = "arith.maximumf" [COMMUTATIVE]
        => |x| x.floats(|[a, b]| maximum(a, b)), [NeutralFloat(f64::NEG_INFINITY), Idempotent];
    /// The smaller of two floats, or the one that is not NaN.
    MinNumF = "arith.minnumf" [COMMUTATIVE] => |x| x.floats(|[a, b]| a.min(b)), [Idempotent];
    /// The larger of two floats, or the one that is not NaN.
    MaxNumF = "arith.maxnumf" [COMMUTATIVE] => |x| x.floats(|[a, b]| a.max(b)), [Idempotent];
}

lanewise_ops! {
    Float (operand) [fastmath as "fastmath": FastMath];

    /// Flips the sign of a float.
    NegF = "arith.negf" [] => |x| x.floats(|[a]| -a);
}

pub(crate) fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::min_by(a, b, f64::total_cmp) }
}

pub(crate) fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { std::cmp::max_by(a, b, f64::total_cmp) }
}
