//! Floating-point arithmetic, as IEEE 754 defines it.

use super::FastMath;
use crate::support::lanewise::Law::{Idempotent, NeutralFloat};
use crate::support::lanewise::lanewise_ops;
use crate::support::scalar::{maximum, minimum};
use rt_ir::interfaces::Canonicalize;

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
    AddF = "arith.addf" [COMMUTATIVE, SPECULATABLE]
        => |x| x.floats(|[a, b]| a + b), [NeutralFloat(-0.0)];
    /// Subtracts floats.
    SubF = "arith.subf" [SPECULATABLE] => |x| x.floats(|[a, b]| a - b), [NeutralFloat(0.0)];
    /// Multiplies floats.
    MulF = "arith.mulf" [COMMUTATIVE, SPECULATABLE] { Canonicalize }
        => |x| x.floats(|[a, b]| a * b), [NeutralFloat(1.0)];
    /// Divides floats.
    DivF = "arith.divf" [SPECULATABLE] { Canonicalize }
        => |x| x.floats(|[a, b]| a / b), [NeutralFloat(1.0)];
    /// The remainder of a division rounded towards zero, with the sign of `lhs`.
    RemF = "arith.remf" [SPECULATABLE] => |x| x.floats(|[a, b]| a % b);
    /// The smaller of two floats, or NaN if either is. -0 is below +0.
    MinimumF = "arith.minimumf" [COMMUTATIVE, SPECULATABLE]
        => |x| x.floats(|[a, b]| minimum(a, b)), [NeutralFloat(f64::INFINITY), Idempotent];
    /// The larger of two floats, or NaN if either is. -0 is below +0.
    MaximumF = "arith.maximumf" [COMMUTATIVE, SPECULATABLE]
        => |x| x.floats(|[a, b]| maximum(a, b)), [NeutralFloat(f64::NEG_INFINITY), Idempotent];
    /// The smaller of two floats, or the one that is not NaN.
    MinNumF = "arith.minnumf" [COMMUTATIVE, SPECULATABLE]
        => |x| x.floats(|[a, b]| a.min(b)), [Idempotent];
    /// The larger of two floats, or the one that is not NaN.
    MaxNumF = "arith.maxnumf" [COMMUTATIVE, SPECULATABLE]
        => |x| x.floats(|[a, b]| a.max(b)), [Idempotent];
}

lanewise_ops! {
    Float (operand) [fastmath as "fastmath": FastMath];

    /// Flips the sign of a float.
    NegF = "arith.negf" [SPECULATABLE] { Canonicalize } => |x| x.floats(|[a]| -a);
}
