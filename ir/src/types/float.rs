//! The floating-point formats, and conversion between their bits and `f64`.

/// How a format spends the encodings that are not ordinary numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds the infinities and NaNs.
    Ieee,
    /// No infinities; a magnitude of all ones is NaN.
    NanIsAllOnes,
    /// No infinities, and what would be negative zero is NaN.
    NanIsNegativeZero,
    /// Every encoding is a number.
    None,
}

#[derive(Clone, Copy)]
struct Layout {
    width: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

macro_rules! float_kinds {
    ($($kind:ident = $name:literal: $width:literal $fraction:literal $bias:literal $specials:ident,)*) => {
        /// A floating-point format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FloatKind {
            $(#[doc = concat!("`", $name, "`")] $kind,)*
        }

        impl FloatKind {
            /// Every format.
            pub const ALL: &[FloatKind] = &[$(FloatKind::$kind),*];

            /// The name of the type, such as `bf16`.
            pub fn name(self) -> &'static str {
                match self {
                    $(FloatKind::$kind => $name,)*
                }
            }

            fn layout(self) -> Layout {
                match self {
                    $(FloatKind::$kind => Layout {
                        width: $width,
                        fraction_bits: $fraction,
                        bias: $bias,
                        specials: Specials::$specials,
                    },)*
                }
            }
        }
    };
}

// Width, fraction bits, exponent bias, special values.
float_kinds! {
    F32 = "f32": 32 23 127 Ieee,
    F64 = "f64": 64 52 1023 Ieee,
    F16 = "f16": 16 10 15 Ieee,
    BF16 = "bf16": 16 7 127 Ieee,
    TF32 = "tf32": 19 10 127 Ieee,
    F80 = "f80": 80 63 16383 Ieee,
    F128 = "f128": 128 112 16383 Ieee,
    F8E5M2 = "f8E5M2": 8 2 15 Ieee,
    F8E4M3 = "f8E4M3": 8 3 7 Ieee,
    F8E3M4 = "f8E3M4": 8 4 3 Ieee,
    F8E4M3FN = "f8E4M3FN": 8 3 7 NanIsAllOnes,
    F8E5M2FNUZ = "f8E5M2FNUZ": 8 2 16 NanIsNegativeZero,
    F8E4M3FNUZ = "f8E4M3FNUZ": 8 3 8 NanIsNegativeZero,
    F8E4M3B11FNUZ = "f8E4M3B11FNUZ": 8 3 11 NanIsNegativeZero,
    F8E8M0FNU = "f8E8M0FNU": 8 0 127 NanIsAllOnes,
    F6E2M3FN = "f6E2M3FN": 6 3 1 None,
    F6E3M2FN = "f6E3M2FN": 6 2 3 None,
    F4E2M1FN = "f4E2M1FN": 4 1 1 None,
}

const F64_FRACTION_BITS: u32 = 52;
const F64_FRACTION_MASK: u64 = (1 << F64_FRACTION_BITS) - 1;
const F64_BIAS: i32 = 1023;
/// The exponent of the infinities and NaNs of `f80` and `f128`.
const WIDE_TOP_EXPONENT: i32 = 0x7FFF;

impl FloatKind {
    /// The number of bits.
    pub fn width(self) -> u32 {
        self.layout().width
    }

    /// The number of significant bits, with the leading one.
    pub fn precision(self) -> u32 {
        self.layout().fraction_bits + 1
    }

    /// The bits of the number nearest to `value`. A NaN keeps as much of its payload as fits.
    pub fn encode(self, value: f64) -> u128 {
        match self {
            FloatKind::F64 => value.to_bits().into(),
            FloatKind::F32 if !value.is_nan() => (value as f32).to_bits().into(),
            FloatKind::F80 | FloatKind::F128 => self.encode_wide(value),
            FloatKind::F8E8M0FNU if !value.is_finite() => 0xFF,
            FloatKind::F8E8M0FNU => {
                (exponent_of(value * (4.0 / 3.0)) + self.layout().bias).clamp(0, 0xFF) as u128
            }
            _ => self.layout().encode(value).into(),
        }
    }

    /// The number that `bits` stand for, unless `f64` cannot hold it.
    pub fn decode(self, bits: u128) -> Option<f64> {
        Some(match self {
            FloatKind::F64 => f64::from_bits(bits as u64),
            FloatKind::F80 | FloatKind::F128 => return self.decode_wide(bits),
            FloatKind::F8E8M0FNU if bits == 0xFF => f64::NAN,
            FloatKind::F8E8M0FNU => power_of_two(bits as i32 - self.layout().bias),
            _ => self.layout().decode(bits as u64),
        })
    }

    fn encode_wide(self, value: f64) -> u128 {
        let Layout { width, fraction_bits, bias, .. } = self.layout();
        let (exponent, normal) = match value {
            0.0 => (0, value),
            _ if !value.is_finite() => (WIDE_TOP_EXPONENT, value),
            _ if value.is_normal() => (exponent_of(value) + bias, value),
            _ => {
                let scaled = value * power_of_two(64);
                (exponent_of(scaled) - 64 + bias, scaled)
            }
        };
        let fraction = u128::from(normal.to_bits() & F64_FRACTION_MASK);
        let stores_leading_one = self == FloatKind::F80 && value != 0.0;
        u128::from(value.is_sign_negative()) << (width - 1)
            | (exponent as u128) << (width - 16)
            | u128::from(stores_leading_one) << fraction_bits
            | fraction << (fraction_bits - F64_FRACTION_BITS)
    }

    fn decode_wide(self, bits: u128) -> Option<f64> {
        let Layout { width, fraction_bits, bias, .. } = self.layout();
        let exponent = match (bits >> (width - 16)) as i32 & WIDE_TOP_EXPONENT {
            0 => 0,
            WIDE_TOP_EXPONENT => 0x7FF,
            stored => (stored - bias + F64_BIAS).clamp(0, 0x7FF) as u64,
        };
        let fraction = (bits >> (fraction_bits - F64_FRACTION_BITS)) as u64 & F64_FRACTION_MASK;
        let sign = (bits >> (width - 1)) as u64;
        let value = f64::from_bits(sign << 63 | exponent << F64_FRACTION_BITS | fraction);
        if self.encode_wide(value) == bits { Some(value) } else { None }
    }
}

impl Layout {
    fn sign_bit(self) -> u64 {
        1 << (self.width - 1)
    }

    /// The magnitude whose exponent is all ones and whose fraction is zero.
    fn top_exponent(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    fn encode(self, value: f64) -> u64 {
        let all_ones = self.sign_bit() - 1;
        let magnitude = if value.is_nan() {
            let payload =
                (value.to_bits() & F64_FRACTION_MASK) >> (F64_FRACTION_BITS - self.fraction_bits);
            match self.specials {
                Specials::Ieee if payload == 0 => all_ones,
                Specials::Ieee => self.top_exponent() | payload,
                _ => u64::MAX,
            }
        } else {
            self.round(value.abs())
        };
        let sign = if value.is_sign_negative() { self.sign_bit() } else { 0 };
        match self.specials {
            Specials::Ieee if !value.is_nan() => sign | magnitude.min(self.top_exponent()),
            Specials::NanIsNegativeZero if magnitude > all_ones => self.sign_bit(),
            Specials::NanIsNegativeZero if magnitude == 0 => 0,
            _ => sign | magnitude.min(all_ones),
        }
    }

    /// The encoding of `magnitude` if the exponent had no upper limit.
    fn round(self, magnitude: f64) -> u64 {
        if magnitude > power_of_two(256) {
            return u64::MAX;
        }
        let exponent = exponent_of(magnitude).max(1 - self.bias);
        let steps = magnitude * power_of_two(self.fraction_bits as i32 - exponent);
        // The leading one of `steps` carries into the exponent, as does a fraction that rounds up.
        (((exponent + self.bias - 1) as u64) << self.fraction_bits) + steps.round_ties_even() as u64
    }

    fn decode(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let fraction = magnitude & ((1 << self.fraction_bits) - 1);
        let value = match self.specials {
            Specials::Ieee if magnitude >= self.top_exponent() => {
                let payload = fraction << (F64_FRACTION_BITS - self.fraction_bits);
                f64::from_bits(f64::INFINITY.to_bits() | payload)
            }
            Specials::NanIsAllOnes if magnitude == self.sign_bit() - 1 => f64::NAN,
            Specials::NanIsNegativeZero if bits == self.sign_bit() => f64::NAN,
            _ => {
                let exponent = (magnitude >> self.fraction_bits) as i32;
                let steps = fraction | u64::from(exponent > 0) << self.fraction_bits;
                steps as f64 * power_of_two(exponent.max(1) - self.bias - self.fraction_bits as i32)
            }
        };
        if bits & self.sign_bit() == 0 { value } else { -value }
    }
}

fn exponent_of(value: f64) -> i32 {
    (value.abs().to_bits() >> F64_FRACTION_BITS) as i32 - F64_BIAS
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + F64_BIAS) as u64) << F64_FRACTION_BITS)
}

#[cfg(test)]
mod tests {
    use super::FloatKind::{self, *};

    #[test]
    fn every_encoding_of_a_narrow_format_survives_f64() {
        for &kind in FloatKind::ALL.iter().filter(|kind| kind.width() < 20) {
            for bits in 0..1 << kind.width() {
                assert_eq!(kind.encode(kind.decode(bits).unwrap()), bits, "{kind:?}");
            }
        }
    }

    /// The expected bits are those that `mlir-opt` 22 gives.
    #[test]
    fn rounding_and_overflow_follow_upstream() {
        for (kind, value, bits) in [
            (F16, 1e10, 0x7C00),
            (F16, 0.333333, 0x3555),
            (BF16, 0.1, 0x3DCD),
            (F8E4M3FN, 1e10, 0x7F),
            (F8E4M3FNUZ, 1e10, 0x80),
            (F8E4M3FNUZ, -0.0, 0),
            (F4E2M1FN, 1e10, 0x7),
            (F8E8M0FNU, 3.0, 129),
            (F8E8M0FNU, 0.0, 0),
            (F80, 1.5, 0x3FFF_C000_0000_0000_0000),
            (F128, -2.0, 0xC000 << 112),
        ] {
            assert_eq!(kind.encode(value), bits, "{value} as {kind:?}");
        }
    }

    #[test]
    fn a_wide_number_decodes_only_if_exact() {
        assert_eq!(F80.decode(0x3FFF_C000_0000_0000_0000), Some(1.5));
        assert_eq!(F80.decode(0x3FFF_C000_0000_0000_0001), None);
    }
}
