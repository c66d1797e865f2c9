//! The ops that compute each element from the same element of their operands.

use rt_dialects::syntax::{Parse, state};
use rt_ir::TypeKind;
use rt_ir::syntax::OpParser;
use rt_ir::{Attribute, Definition, OpState, Result, Type, Value, define_op};

use super::syntax::{self, elementwise_ops};

elementwise_ops! {
    print_plain (operand);
    Abs = "stablehlo.abs": "The magnitude.";
    Cbrt = "stablehlo.cbrt": "The cube root.";
    Ceil = "stablehlo.ceil": "Rounds up.";
    Convert = "stablehlo.convert": "Converts to the result's element type.";
    BitcastConvert = "stablehlo.bitcast_convert": "Reads the bits as the result's element type.";
    Cosine = "stablehlo.cosine": "The cosine.";
    CountLeadingZeros = "stablehlo.count_leading_zeros": "How many zeros come before the first set bit.";
    Exponential = "stablehlo.exponential": "`e` to this power.";
    ExponentialMinusOne = "stablehlo.exponential_minus_one": "`exp(x) - 1`.";
    Floor = "stablehlo.floor": "Rounds down.";
    Imag = "stablehlo.imag": "The imaginary part.";
    IsFinite = "stablehlo.is_finite": "Whether it is neither infinite nor NaN.";
    Log = "stablehlo.log": "The natural logarithm.";
    LogPlusOne = "stablehlo.log_plus_one": "`log(1 + x)`.";
    Logistic = "stablehlo.logistic": "`1 / (1 + exp(-x))`.";
    Negate = "stablehlo.negate": "`-x`.";
    Not = "stablehlo.not": "Flips each bit.";
    Popcnt = "stablehlo.popcnt": "How many bits are set.";
    Real = "stablehlo.real": "The real part.";
    RoundNearestAfz = "stablehlo.round_nearest_afz": "Rounds to the nearest integer, and a tie away from zero.";
    RoundNearestEven = "stablehlo.round_nearest_even": "Rounds to the nearest integer, and a tie to the even one.";
    Rsqrt = "stablehlo.rsqrt": "One over the square root.";
    Sign = "stablehlo.sign": "-1 or 1, or the operand if that is zero or NaN.";
    Sine = "stablehlo.sine": "The sine.";
    Sqrt = "stablehlo.sqrt": "The square root.";
    Tan = "stablehlo.tan": "The tangent.";
    Tanh = "stablehlo.tanh": "The hyperbolic tangent.";
}

elementwise_ops! {
    print_plain (lhs, rhs);
    Add = "stablehlo.add": "The sum; of bools, whether either is true.";
    And = "stablehlo.and": "The bits that both have.";
    Atan2 = "stablehlo.atan2": "The angle of the point whose y is `lhs` and whose x is `rhs`.";
    Divide = "stablehlo.divide": "The quotient. An integer over zero has every bit set.";
    Maximum = "stablehlo.maximum": "The greater, or NaN if either is.";
    Minimum = "stablehlo.minimum": "The lesser, or NaN if either is.";
    Multiply = "stablehlo.multiply": "The product; of bools, whether both are true.";
    Or = "stablehlo.or": "The bits that either has.";
    Power = "stablehlo.power": "`lhs` to the power of `rhs`.";
    Remainder = "stablehlo.remainder": "The remainder, with the sign of `lhs`. That of an integer over zero is `lhs`.";
    ShiftLeft = "stablehlo.shift_left": "Shifts left.";
    ShiftRightArithmetic = "stablehlo.shift_right_arithmetic": "Shifts right, and repeats the top bit.";
    ShiftRightLogical = "stablehlo.shift_right_logical": "Shifts right, and fills with zeros.";
    Subtract = "stablehlo.subtract": "The difference.";
    Xor = "stablehlo.xor": "The bits that just one has.";
}

elementwise_ops! {
    print_plain (min, operand, max);
    Clamp = "stablehlo.clamp": "Keeps the operand between two bounds, which may be scalars.";
}

elementwise_ops! {
    print_plain (pred, on_true, on_false);
    Select = "stablehlo.select": "Chooses each element by a bool, which may be a scalar.";
}

define_op! {
    /// Complex numbers, from their parts.
    pub struct Complex = "stablehlo.complex" [PURE, GENERIC_FORM] {
        operands {
            /// The real parts.
            lhs: Value,
            /// The imaginary parts.
            rhs: Value,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Compares each pair of elements.
    pub struct Compare = "stablehlo.compare" [PURE, GENERIC_FORM] {
        operands {
            /// The left side.
            lhs: Value,
            /// The right side.
            rhs: Value,
        }
        attributes {
            /// `EQ`, `NE`, `LT`, `LE`, `GT` or `GE`.
            comparison_direction: Attribute,
            /// With `TOTALORDER`, -0 is below 0, and NaN lies beyond the infinity of its sign.
            compare_type: Option<Attribute>,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Rounds as a narrower float would, and keeps the type.
    pub struct ReducePrecision = "stablehlo.reduce_precision" [PURE, GENERIC_FORM] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// The width of that float's exponent.
            exponent_bits: i32,
            /// The width of its fraction.
            mantissa_bits: i32,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

impl Definition for Complex {
    /// One type stands for the result, and its parts for the operands.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let tokens = syntax::operands(parser)?;
        let written = parser.optional_dictionary()?;
        parser.expect(":")?;
        let ty = parser.ty()?;
        let (inputs, results) = match (ty.kind(), ty.element().kind(), ty.shape()) {
            (TypeKind::Function { inputs, results }, ..) => (inputs.clone(), results.clone()),
            (_, &TypeKind::Complex(part), Some(shape)) => {
                (vec![Type::tensor(shape, part); 2], vec![ty])
            }
            _ => return Err(parser.error("the result must be a tensor of complex numbers")),
        };
        let operands = parser.all_typed(&tokens, &inputs)?;
        let &[lhs, rhs] = &operands[..] else {
            return Err(parser.error("this op has two operands"));
        };
        state(Complex { lhs, rhs }, &results, written)
    }
}

impl Definition for Compare {
    /// `LT, %a, %b, SIGNED`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let direction = syntax::choice(parser, "comparison_direction")?;
        let mut attributes = vec![("comparison_direction", direction)];
        parser.expect(",")?;
        let tokens = syntax::operands(parser)?;
        if !parser.at(":") && !parser.at("{") {
            attributes.push(("compare_type", syntax::choice(parser, "comparison_type")?));
        }
        syntax::finish::<Compare>(parser, &tokens, attributes)
    }
}

impl Definition for ReducePrecision {
    /// `%x, format = e5m10`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let tokens = syntax::operands(parser)?;
        parser.expect("format")?;
        parser.expect("=")?;
        let malformed = parser.error("expected a format such as `e5m10`");
        let format = parser.keyword()?;
        let bits =
            |text: &str| Some(Attribute::integer(text.parse::<u8>().ok()?.into(), Type::int(32)));
        let parts = format.strip_prefix('e').and_then(|rest| rest.split_once('m'));
        let (exponent, mantissa) =
            parts.and_then(|(e, m)| bits(e).zip(bits(m))).ok_or(malformed)?;
        let attributes = vec![("exponent_bits", exponent), ("mantissa_bits", mantissa)];
        syntax::finish::<ReducePrecision>(parser, &tokens, attributes)
    }
}
