//! Mathematical functions of scalars, and of vectors lane by lane.

use rt_ir::Dialect;
use rt_ir::definition::Fields;

use crate::arith::FastMath;
use crate::support::lanewise::lanewise_ops;

/// The `math` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "math",
    doc: "Mathematical functions of scalars, and of vectors lane by lane: a subset of upstream \
          MLIR's dialect.",
    ops: &[
        AbsF::INFO,
        Ceil::INFO,
        Floor::INFO,
        Trunc::INFO,
        Round::INFO,
        RoundEven::INFO,
        Sqrt::INFO,
        Rsqrt::INFO,
        Cbrt::INFO,
        Exp::INFO,
        Exp2::INFO,
        ExpM1::INFO,
        Log::INFO,
        Log2::INFO,
        Log10::INFO,
        Log1p::INFO,
        Erf::INFO,
        Erfc::INFO,
        Sin::INFO,
        Asin::INFO,
        Sinh::INFO,
        Asinh::INFO,
        Cos::INFO,
        Acos::INFO,
        Cosh::INFO,
        Acosh::INFO,
        Tan::INFO,
        Atan::INFO,
        Tanh::INFO,
        Atanh::INFO,
        PowF::INFO,
        Atan2::INFO,
        CopySign::INFO,
        Fma::INFO,
        AbsI::INFO,
        IPowI::INFO,
    ],
};

lanewise_ops! {
    Float (operand) [fastmath as "fastmath": FastMath];

    /// The magnitude of a float.
    AbsF = "math.absf" [SPECULATABLE] => |x| x.floats(|[a]| a.abs());
    /// Rounds up.
    Ceil = "math.ceil" [SPECULATABLE] => |x| x.floats(|[a]| a.ceil());
    /// Rounds down.
    Floor = "math.floor" [SPECULATABLE] => |x| x.floats(|[a]| a.floor());
    /// Rounds towards zero.
    Trunc = "math.trunc" [SPECULATABLE] => |x| x.floats(|[a]| a.trunc());
    /// Rounds to the nearest integer, and a tie away from zero.
    Round = "math.round" [SPECULATABLE] => |x| x.floats(|[a]| a.round());
    /// Rounds to the nearest integer, and a tie to the even one.
    RoundEven = "math.roundeven" [SPECULATABLE] => |x| x.floats(|[a]| a.round_ties_even());
    /// The square root.
    Sqrt = "math.sqrt" [SPECULATABLE] => |x| x.floats(|[a]| a.sqrt());
    /// One over the square root.
    Rsqrt = "math.rsqrt" [SPECULATABLE] => |x| x.floats(|[a]| a.sqrt().recip());
    /// The cube root.
    Cbrt = "math.cbrt" [SPECULATABLE] => |x| x.floats(|[a]| a.cbrt());
    /// `e` to the power of the operand.
    Exp = "math.exp" [SPECULATABLE] => |x| x.floats(|[a]| a.exp());
    /// 2 to the power of the operand.
    Exp2 = "math.exp2" [SPECULATABLE] => |x| x.floats(|[a]| a.exp2());
    /// `exp(x) - 1`, accurate near 0.
    ExpM1 = "math.expm1" [SPECULATABLE] => |x| x.floats(|[a]| a.exp_m1());
    /// The natural logarithm.
    Log = "math.log" [SPECULATABLE] => |x| x.floats(|[a]| a.ln());
    /// The logarithm to base 2.
    Log2 = "math.log2" [SPECULATABLE] => |x| x.floats(|[a]| a.log2());
    /// The logarithm to base 10.
    Log10 = "math.log10" [SPECULATABLE] => |x| x.floats(|[a]| a.log10());
    /// `log(1 + x)`, accurate near 0.
    Log1p = "math.log1p" [SPECULATABLE] => |x| x.floats(|[a]| a.ln_1p());
    /// The error function.
    Erf = "math.erf" [SPECULATABLE] => |x| x.floats(|[a]| libm::erf(a));
    /// `1 - erf(x)`, accurate for large `x`.
    Erfc = "math.erfc" [SPECULATABLE] => |x| x.floats(|[a]| libm::erfc(a));
    /// The sine.
    Sin = "math.sin" [SPECULATABLE] => |x| x.floats(|[a]| a.sin());
    /// The inverse sine.
    Asin = "math.asin" [SPECULATABLE] => |x| x.floats(|[a]| a.asin());
    /// The hyperbolic sine.
    Sinh = "math.sinh" [SPECULATABLE] => |x| x.floats(|[a]| a.sinh());
    /// The inverse hyperbolic sine.
    Asinh = "math.asinh" [SPECULATABLE] => |x| x.floats(|[a]| libm::asinh(a));
    /// The cosine.
    Cos = "math.cos" [SPECULATABLE] => |x| x.floats(|[a]| a.cos());
    /// The inverse cosine.
    Acos = "math.acos" [SPECULATABLE] => |x| x.floats(|[a]| a.acos());
    /// The hyperbolic cosine.
    Cosh = "math.cosh" [SPECULATABLE] => |x| x.floats(|[a]| a.cosh());
    /// The inverse hyperbolic cosine.
    Acosh = "math.acosh" [SPECULATABLE] => |x| x.floats(|[a]| acosh(a));
    /// The tangent.
    Tan = "math.tan" [SPECULATABLE] => |x| x.floats(|[a]| a.tan());
    /// The inverse tangent.
    Atan = "math.atan" [SPECULATABLE] => |x| x.floats(|[a]| a.atan());
    /// The hyperbolic tangent.
    Tanh = "math.tanh" [SPECULATABLE] => |x| x.floats(|[a]| a.tanh());
    /// The inverse hyperbolic tangent.
    Atanh = "math.atanh" [SPECULATABLE] => |x| x.floats(|[a]| libm::atanh(a));
}

lanewise_ops! {
    Float (lhs, rhs) [fastmath as "fastmath": FastMath];

    /// `lhs` to the power of `rhs`.
    PowF = "math.powf" [SPECULATABLE] => |x| x.floats(|[a, b]| a.powf(b));
    /// The angle of the point whose x is `rhs` and whose y is `lhs`.
    Atan2 = "math.atan2" [SPECULATABLE] => |x| x.floats(|[a, b]| a.atan2(b));
    /// The magnitude of `lhs` with the sign of `rhs`.
    CopySign = "math.copysign" [SPECULATABLE] => |x| x.floats(|[a, b]| a.copysign(b));
}

lanewise_ops! {
    Float (a, b, c) [fastmath as "fastmath": FastMath];

    /// `a * b + c`, rounded once.
    ///
    /// ```mlir
    /// func.func @example(%x: vector<8xf32>) -> vector<8xf32> {
    ///   %y = math.fma %x, %x, %x : vector<8xf32>
    ///   return %y : vector<8xf32>
    /// }
    /// ```
    Fma = "math.fma" [SPECULATABLE] => |x| x.fused_multiply_add();
}

lanewise_ops! {
    Integer (operand) [];

    /// The magnitude of a signed integer. The most negative one stays as it is.
    AbsI = "math.absi" [SPECULATABLE] => |x| x.signed(|[a]| a.wrapping_abs());
}

lanewise_ops! {
    Integer (lhs, rhs) [];

    /// `lhs` to the power of `rhs`, both signed. A negative power gives 0, unless `lhs` is 1 or -1.
    IPowI = "math.ipowi" [SPECULATABLE] => |x| x.signed(|[a, b]| integer_power(a, b));
}

/// The `libm` crate gives a number for a large negative argument.
fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

fn integer_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    (0..i64::BITS).rev().fold(1, |power: i64, bit| {
        power.wrapping_mul(power).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}
