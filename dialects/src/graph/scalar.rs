//! The kinds of elementwise op, and what each does to one element.

use std::cmp::Ordering;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::support::scalar::{maximum, minimum};
use rt_ir::infer::Dim;
use rt_ir::{Expr, define_enum};
use rt_runtime::DType;

use super::rules::Elements;

define_enum! {
    /// A function of one element.
    #[non_exhaustive]
    pub enum UnaryKind {
        /// `-x`.
        Neg = "neg",
        /// The magnitude.
        Abs = "abs",
        /// -1, 0 or 1; NaN for NaN.
        Sign = "sign",
        /// `max(x, 0)`, which keeps NaN.
        Relu = "relu",
        /// Rounds down.
        Floor = "floor",
        /// Rounds up.
        Ceil = "ceil",
        /// Rounds to the nearest integer, and a tie to the even one.
        Round = "round",
        /// `e^x`.
        Exp = "exp",
        /// `e^x - 1`, accurate near 0.
        Expm1 = "expm1",
        /// The natural logarithm.
        Log = "log",
        /// `log(1 + x)`, accurate near 0.
        Log1p = "log1p",
        /// The square root.
        Sqrt = "sqrt",
        /// `1 / (1 + e^-x)`.
        Sigmoid = "sigmoid",
        /// The hyperbolic tangent.
        Tanh = "tanh",
        /// The error function.
        Erf = "erf",
        /// `x * (1 + erf(x / sqrt(2))) / 2`.
        Gelu = "gelu",
        /// `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`, which is close to `gelu`.
        GeluTanh = "gelu_tanh",
        /// `log(1 + e^x)`, without overflow.
        Softplus = "softplus",
        /// The sine.
        Sin = "sin",
        /// The cosine.
        Cos = "cos",
        /// The tangent.
        Tan = "tan",
        /// The inverse sine.
        Asin = "asin",
        /// The inverse cosine.
        Acos = "acos",
        /// The inverse tangent.
        Atan = "atan",
        /// The hyperbolic sine.
        Sinh = "sinh",
        /// The hyperbolic cosine.
        Cosh = "cosh",
        /// The inverse hyperbolic sine.
        Asinh = "asinh",
        /// The inverse hyperbolic cosine.
        Acosh = "acosh",
        /// The inverse hyperbolic tangent.
        Atanh = "atanh",
        /// Negates a bool, or flips every bit of an integer.
        Not = "not",
        /// Whether a float is NaN.
        IsNan = "is_nan",
        /// Whether a float is infinite.
        IsInf = "is_inf",
        /// `1 - erf(x)`, accurate for large `x`.
        Erfc = "erfc",
    }
}

define_enum! {
    /// A function of two elements. Integers wrap, and dividing one by zero gives 0.
    #[non_exhaustive]
    pub enum BinaryKind {
        /// `a + b`.
        Add = "add",
        /// `a - b`.
        Sub = "sub",
        /// `a * b`.
        Mul = "mul",
        /// `a / b`; integers round towards zero.
        Div = "div",
        /// `a / b`, rounded down.
        FloorDiv = "floor_div",
        /// The remainder with the sign of `a`.
        Rem = "rem",
        /// The remainder with the sign of `b`.
        Mod = "mod",
        /// `a^b`; integers round towards zero.
        Pow = "pow",
        /// The smaller; NaN if either is.
        Min = "min",
        /// The larger; NaN if either is.
        Max = "max",
        /// Logical or bitwise and.
        And = "and",
        /// Logical or bitwise or.
        Or = "or",
        /// Logical or bitwise exclusive or.
        Xor = "xor",
        /// Shifts left. A count that is negative, or the width or more, gives 0.
        Shl = "shl",
        /// Shifts right, keeping any sign. Such a count leaves only the sign.
        Shr = "shr",
    }
}

define_enum! {
    /// A comparison. NaN is unequal to everything, and neither less nor greater.
    pub enum CompareKind {
        /// `a == b`.
        Eq = "eq",
        /// `a != b`.
        Ne = "ne",
        /// `a < b`.
        Lt = "lt",
        /// `a <= b`.
        Le = "le",
        /// `a > b`.
        Gt = "gt",
        /// `a >= b`.
        Ge = "ge",
    }
}

impl UnaryKind {
    /// The coefficients of `x` and `x^3` under the `tanh` of [`UnaryKind::GeluTanh`].
    pub const GELU_TANH_TERMS: [f64; 2] = {
        let root_of_two_over_pi = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
        [root_of_two_over_pi, root_of_two_over_pi * 0.044715]
    };

    pub(super) fn takes(self) -> Elements {
        use UnaryKind::*;
        match self {
            Neg | Abs | Sign | Relu | Floor | Ceil | Round => Elements::Numbers,
            Not => Elements::IntegersOrBools,
            _ => Elements::Floats,
        }
    }

    pub(super) fn on_float(self, x: f64) -> f64 {
        use UnaryKind::*;
        match self {
            Neg => -x,
            Abs => x.abs(),
            Sign if x == 0.0 => 0.0,
            Sign => x.signum(),
            Relu => BinaryKind::Max.on_floats(x, 0.0),
            Floor => x.floor(),
            Ceil => x.ceil(),
            Round => x.round_ties_even(),
            Exp => x.exp(),
            Expm1 => x.exp_m1(),
            Log => x.ln(),
            Log1p => x.ln_1p(),
            Sqrt => x.sqrt(),
            Sigmoid => 1.0 / (1.0 + (-x).exp()),
            Tanh => x.tanh(),
            Erf => libm::erf(x),
            Erfc => libm::erfc(x),
            Gelu => x * (0.5 + 0.5 * libm::erf(x * FRAC_1_SQRT_2)),
            GeluTanh => {
                let [linear, cubic] = Self::GELU_TANH_TERMS;
                x * (0.5 + 0.5 * (x * (linear + cubic * x * x)).tanh())
            }
            Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Sin => x.sin(),
            Cos => x.cos(),
            Tan => x.tan(),
            Asin => x.asin(),
            Acos => x.acos(),
            Atan => x.atan(),
            Sinh => x.sinh(),
            Cosh => x.cosh(),
            Asinh => libm::asinh(x),
            // `libm` gives a number for large negative arguments.
            Acosh if x < 1.0 => f64::NAN,
            Acosh => libm::acosh(x),
            Atanh => libm::atanh(x),
            IsNan => x.is_nan().into(),
            IsInf => x.is_infinite().into(),
            Not => unreachable!("the type rule refuses floats"),
        }
    }

    pub(super) fn on_int(self, x: i128, dtype: DType) -> i128 {
        use UnaryKind::*;
        match self {
            Neg => -x,
            Abs => x.abs(),
            Sign => x.signum(),
            Relu => x.max(0),
            Floor | Ceil | Round => x,
            Not if dtype == DType::Bool => 1 - x,
            Not => !x,
            _ => unreachable!("the type rule refuses integers"),
        }
    }

    pub(super) fn on_symbolic(self, x: Dim, dtype: DType) -> Expr {
        use UnaryKind::*;
        match self {
            Abs | Relu if x.is_never_negative() => x.expr(),
            Floor | Ceil | Round => x.expr(),
            Neg => -x.expr(),
            Abs => x.expr().maximum(-x.expr()),
            Sign => x.expr().maximum(-1).minimum(1),
            Relu => x.expr().maximum(0),
            Not if dtype == DType::Bool => Expr::ONE - x,
            _ => Expr::UNKNOWN,
        }
    }
}

impl BinaryKind {
    pub(super) fn takes(self) -> Elements {
        use BinaryKind::*;
        match self {
            And | Or | Xor => Elements::IntegersOrBools,
            Shl | Shr => Elements::Integers,
            Min | Max => Elements::Any,
            _ => Elements::Numbers,
        }
    }

    pub(super) fn on_floats(self, a: f64, b: f64) -> f64 {
        use BinaryKind::*;
        match self {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            FloorDiv => (a / b).floor(),
            Rem => a % b,
            Mod if a % b == 0.0 => 0f64.copysign(b),
            Mod if (a % b < 0.0) != (b < 0.0) => a % b + b,
            Mod => a % b,
            Pow => a.powf(b),
            Min => minimum(a, b),
            Max => maximum(a, b),
            And | Or | Xor | Shl | Shr => unreachable!("the type rule refuses floats"),
        }
    }

    pub(super) fn on_ints(self, a: i128, b: i128) -> i128 {
        use BinaryKind::*;
        // No element is wider than 64 bits, so this shifts every bit out.
        let count = if (0..64).contains(&b) { b } else { 64 };
        match self {
            Add => a.wrapping_add(b),
            Sub => a - b,
            Mul => a.wrapping_mul(b),
            Div | FloorDiv | Rem | Mod if b == 0 => 0,
            Div => a / b,
            FloorDiv => (a - Mod.on_ints(a, b)) / b,
            Rem => a % b,
            Mod => (a % b + b) % b,
            Pow if b < 0 && a.abs() != 1 => 0,
            Pow => (0..64).rev().fold(1, |power: i128, bit| {
                power.wrapping_mul(power).wrapping_mul(if b.abs() >> bit & 1 == 1 { a } else { 1 })
            }),
            Min => a.min(b),
            Max => a.max(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << count,
            Shr => a >> count,
        }
    }

    pub(super) fn on_symbolic(self, left: Dim, right: Dim, dtype: DType) -> Expr {
        use BinaryKind::*;
        if let Some((a, b)) = left.as_constant().zip(right.as_constant()) {
            return i64::try_from(self.on_ints(a.into(), b.into()))
                .map_or(Expr::UNKNOWN, Expr::from);
        }
        let (a, b) = (left.expr(), right.expr());
        let truncated = || match (left.is_never_negative(), right.is_never_negative()) {
            (true, true) => a.floor_div(b),
            (false, true) => a.maximum(0).floor_div(b) - (-a).maximum(0).floor_div(b),
            (_, false) => Expr::UNKNOWN,
        };
        match (self, dtype) {
            (Add, _) => a + b,
            (Sub, _) => a - b,
            (Mul, _) => a * b,
            (Div, _) => truncated(),
            (Rem, _) => a - truncated() * b,
            (FloorDiv, _) => a.floor_div(b),
            (Mod, _) => a.modulo(b),
            (Max, _) if left.is_never_negative() && (-b).is_never_negative() => a,
            (Min, _) | (And, DType::Bool) => a.minimum(b),
            (Max, _) | (Or, DType::Bool) => a.maximum(b),
            _ => Expr::UNKNOWN,
        }
    }

    /// Whether the second operand is a divisor.
    pub(super) fn divides(self) -> bool {
        use BinaryKind::*;
        matches!(self, Div | FloorDiv | Rem | Mod)
    }

    /// Whether the result is never negative if neither operand is.
    pub(super) fn keeps_sizes(self) -> bool {
        use BinaryKind::*;
        matches!(self, Add | Mul | Div | FloorDiv | Rem | Mod | Min | Max)
    }

    /// The application as arithmetic is written.
    pub(super) fn spell(self, a: &str, b: &str) -> String {
        use BinaryKind::*;
        match self {
            Add => format!("{a} + {b}"),
            Sub => format!("{a} - {b}"),
            Mul => format!("{a} * {b}"),
            Div | FloorDiv => format!("{a} / {b}"),
            _ => format!("{}({a}, {b})", self.name()),
        }
    }
}

impl CompareKind {
    pub(super) fn on<T: PartialOrd>(self, a: T, b: T) -> bool {
        let order = a.partial_cmp(&b);
        match self {
            CompareKind::Eq => order == Some(Ordering::Equal),
            CompareKind::Ne => order != Some(Ordering::Equal),
            CompareKind::Lt => order == Some(Ordering::Less),
            CompareKind::Le => order.is_some_and(Ordering::is_le),
            CompareKind::Gt => order == Some(Ordering::Greater),
            CompareKind::Ge => order.is_some_and(Ordering::is_ge),
        }
    }

    /// 1 where the comparison holds, and 0 where it does not.
    pub(super) fn on_symbolic(self, a: Dim, b: Dim) -> Expr {
        let less = |a: Dim, b: Dim| {
            let bound = |dim: Dim| dim.as_constant().map(i64::signum);
            match (a.as_constant().zip(b.as_constant()), bound(a), bound(b)) {
                (Some((a, b)), ..) => i64::from(a < b).into(),
                (_, _, Some(..=0)) if a.is_never_negative() => Expr::ZERO,
                (_, Some(-1), _) if b.is_never_negative() => Expr::ONE,
                _ => (b.expr() - a).maximum(0).minimum(1),
            }
        };
        match self {
            CompareKind::Eq => Expr::ONE - less(a, b) - less(b, a),
            CompareKind::Ne => less(a, b) + less(b, a),
            CompareKind::Lt => less(a, b),
            CompareKind::Le => Expr::ONE - less(b, a),
            CompareKind::Gt => less(b, a),
            CompareKind::Ge => Expr::ONE - less(a, b),
        }
    }
}
