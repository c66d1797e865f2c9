//! The functions that JAX prints beside StableHLO.

use rt_dialects::syntax::{Parse, state};
use rt_ir::definition::Fields;
use rt_ir::syntax::OpParser;
use rt_ir::{Definition, Dialect, OpState, Result, Value, define_op};

use crate::stablehlo::syntax::elementwise_ops;

/// The `chlo` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "chlo",
    doc: "Functions that StableHLO lacks: a subset of OpenXLA's dialect.",
    ops: &[
        Acos::INFO,
        Acosh::INFO,
        Asin::INFO,
        Asinh::INFO,
        Atan::INFO,
        Atanh::INFO,
        BesselI1e::INFO,
        Conj::INFO,
        Cosh::INFO,
        Digamma::INFO,
        Erf::INFO,
        ErfInv::INFO,
        Erfc::INFO,
        IsInf::INFO,
        Lgamma::INFO,
        NextAfter::INFO,
        Polygamma::INFO,
        Sinh::INFO,
        Square::INFO,
        Tan::INFO,
        TopK::INFO,
        Zeta::INFO,
    ],
};

elementwise_ops! {
    print_with_arrow (operand);
    Acos = "chlo.acos": "The inverse cosine.";
    Acosh = "chlo.acosh": "The inverse hyperbolic cosine.";
    Asin = "chlo.asin": "The inverse sine.";
    Asinh = "chlo.asinh": "The inverse hyperbolic sine.";
    Atan = "chlo.atan": "The inverse tangent.";
    Atanh = "chlo.atanh": "The inverse hyperbolic tangent.";
    BesselI1e = "chlo.bessel_i1e": "The modified Bessel function of order 1, over `exp(abs(x))`.";
    Conj = "chlo.conj": "The complex conjugate.";
    Cosh = "chlo.cosh": "The hyperbolic cosine.";
    Digamma = "chlo.digamma": "The derivative of `chlo.lgamma`.";
    Erf = "chlo.erf": "The error function.";
    ErfInv = "chlo.erf_inv": "The inverse of the error function.";
    Erfc = "chlo.erfc": "`1 - erf(x)`.";
    IsInf = "chlo.is_inf": "Whether it is infinite.";
    Lgamma = "chlo.lgamma": "The logarithm of the gamma function's magnitude.";
    Sinh = "chlo.sinh": "The hyperbolic sine.";
    Square = "chlo.square": "`x * x`.";
    Tan = "chlo.tan": "The tangent.";
}

elementwise_ops! {
    print_with_arrow (lhs, rhs);
    NextAfter = "chlo.next_after": "The neighbour of `lhs` towards `rhs`.";
    Polygamma = "chlo.polygamma": "Derivative `lhs` of `chlo.digamma`, at `rhs`.";
    Zeta = "chlo.zeta": "The Hurwitz zeta function.";
}

define_op! {
    /// The greatest elements along the last axis, and their positions as `i32`.
    pub struct TopK = "chlo.top_k" [PURE, GENERIC_FORM] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// How many.
            k: i64,
        }
    }
}

impl Definition for TopK {
    /// `(%x, k = 3) : T -> (U, V)`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        parser.expect("(")?;
        let token = parser.value_token()?;
        for word in [",", "k", "="] {
            parser.expect(word)?;
        }
        let k = parser.integer()?;
        parser.expect(")")?;
        let written = parser.optional_dictionary()?;
        let ty = parser.type_after(":")?;
        let operand = parser.typed(token, ty)?;
        state(TopK { operand, k }, &parser.optional_results()?, written)
    }
}
