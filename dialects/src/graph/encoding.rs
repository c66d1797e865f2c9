//! Numbers of 8 bits or fewer, which tensors hold packed in bytes.

use rt_ir::define_enum;

define_enum! {
    /// What the bits of a code stand for. A byte holds several narrow codes from its low bits up.
    pub enum Encoding {
        /// 0 to 3.
        U2 = "u2",
        /// 0 to 15.
        U4 = "u4",
        /// 0 to 255.
        U8 = "u8",
        /// -2 to 1, in two's complement.
        I2 = "i2",
        /// -8 to 7, in two's complement.
        I4 = "i4",
        /// -128 to 127, in two's complement.
        I8 = "i8",
        /// A 4-bit float, which is always finite.
        E2M1 = "e2m1",
        /// An 8-bit float whose largest magnitude is NaN.
        E4M3Fn = "e4m3fn",
        /// An 8-bit float with NaN in place of minus zero.
        E4M3Fnuz = "e4m3fnuz",
        /// The high byte of an `f16`.
        E5M2 = "e5m2",
        /// An 8-bit float of wider range with NaN in place of minus zero.
        E5M2Fnuz = "e5m2fnuz",
    }
}

/// The layout of a float [`Encoding`]: a sign, an exponent, and a fraction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SmallFloat {
    /// The width of the fraction.
    pub fraction_bits: i64,
    /// The stored exponent of 1.
    pub bias: i64,
    /// The code of positive infinity, if there is one.
    pub infinity: Option<i64>,
    /// The least magnitude that is NaN, if any is.
    pub first_nan: Option<i64>,
    /// Whether the code of minus zero is NaN.
    pub minus_zero_is_nan: bool,
}

impl Encoding {
    /// The width of a code.
    pub fn bits(self) -> i64 {
        match self {
            Encoding::U2 | Encoding::I2 => 2,
            Encoding::U4 | Encoding::I4 | Encoding::E2M1 => 4,
            _ => 8,
        }
    }

    /// How many codes a byte holds.
    pub fn per_byte(self) -> i64 {
        8 / self.bits()
    }

    /// Whether the codes are integers in two's complement.
    pub fn is_signed_integer(self) -> bool {
        matches!(self, Encoding::I2 | Encoding::I4 | Encoding::I8)
    }

    /// The layout, unless the codes are integers.
    pub fn float(self) -> Option<SmallFloat> {
        let (fraction_bits, bias, infinity, first_nan) = match self {
            Encoding::E2M1 => (1, 1, None, None),
            Encoding::E4M3Fn => (3, 7, None, Some(0x7f)),
            Encoding::E4M3Fnuz => (3, 8, None, None),
            Encoding::E5M2 => (2, 15, Some(0x7c), Some(0x7d)),
            Encoding::E5M2Fnuz => (2, 16, None, None),
            _ => return None,
        };
        let minus_zero_is_nan = matches!(self, Encoding::E4M3Fnuz | Encoding::E5M2Fnuz);
        Some(SmallFloat { fraction_bits, bias, infinity, first_nan, minus_zero_is_nan })
    }

    /// Code number `position` of `bytes`.
    pub fn code_at(self, bytes: &[u8], position: usize) -> u8 {
        let bit = position * self.bits() as usize;
        (bytes[bit / 8] >> (bit % 8)) & (u8::MAX >> (8 - self.bits()))
    }

    /// The number that `code` stands for.
    pub fn value(self, code: u8) -> f32 {
        let (code, sign_bit) = (i64::from(code), 1 << (self.bits() - 1));
        let Some(float) = self.float() else {
            let is_negative = self.is_signed_integer() && code >= sign_bit;
            return (if is_negative { code - 2 * sign_bit } else { code }) as f32;
        };
        let (magnitude, one) = (code % sign_bit, 1 << float.fraction_bits);
        if float.first_nan.is_some_and(|first| magnitude >= first)
            || (float.minus_zero_is_nan && code == sign_bit)
        {
            return f32::NAN;
        }
        let (exponent, fraction) = (magnitude / one, magnitude % one);
        let significand = if exponent == 0 { fraction } else { one + fraction };
        let power = exponent.max(1) - float.bias - float.fraction_bits;
        let size = if float.infinity == Some(magnitude) {
            f32::INFINITY
        } else {
            significand as f32 * 2f32.powi(power as i32)
        };
        if code >= sign_bit { -size } else { size }
    }
}
