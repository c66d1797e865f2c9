//! Numbers as text, in the forms that upstream prints.

use std::fmt::Write;

use num_bigint::{BigInt, BigUint};

use crate::{FloatKind, Signedness, Type, TypeKind};

/// The most zeros that a float is padded with before it gets an exponent.
const MAX_PADDING: i32 = 3;

/// Writes the element `bytes` of a dense attribute, whose type is `ty`.
pub fn write_element(out: &mut String, bytes: &[u8], ty: Type) {
    match *ty.kind() {
        TypeKind::Complex(part) => {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            out.push('(');
            write_element(out, real, part);
            out.push(',');
            write_element(out, imaginary, part);
            out.push(')');
        }
        TypeKind::Float(kind) => _ = write_float(out, little_endian(bytes), kind),
        TypeKind::Integer { width: 1, .. } => _ = write!(out, "{}", bytes[0] != 0),
        TypeKind::Integer { width, signedness } => write_integer(out, bytes, width, signedness),
        _ => write_integer(out, bytes, 64, Signedness::Signed),
    }
}

fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}

fn write_integer(out: &mut String, bytes: &[u8], width: u32, signedness: Signedness) {
    let is_signed = signedness != Signedness::Unsigned && width > 0;
    if width > 64 {
        let bits = BigInt::from(BigUint::from_bytes_le(bytes));
        let is_negative = is_signed && bits.bit(u64::from(width) - 1);
        _ = write!(out, "{}", if is_negative { bits - (BigInt::from(1) << width) } else { bits });
    } else {
        let bits = little_endian(bytes) as i128 & ((1 << width) - 1);
        let is_negative = is_signed && bits >> (width - 1) == 1;
        _ = write!(out, "{}", bits - (i128::from(is_negative) << width));
    }
}

/// Writes the float `bits` in the first of three forms that reads back exactly: six digits, all
/// the digits that its type has, or hex. Returns whether it is hex.
pub fn write_float(out: &mut String, bits: u128, kind: FloatKind) -> bool {
    if let Some(value) = kind.decode(bits).filter(|value| value.is_finite()) {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        let (digits, exponent) = decimal(value, 6);
        let short = format!("{sign}{}.{}0e{exponent:+03}", &digits[..1], &digits[1..]);
        let reads_back = |text: &String| text.parse().is_ok_and(|read| kind.encode(read) == bits);
        let text = Some(short).filter(reads_back).or_else(|| {
            let digits = 2 + kind.precision() as usize * 59 / 196;
            Some(format!("{sign}{}", long_form(value, digits)?)).filter(reads_back)
        });
        if let Some(text) = text {
            out.push_str(&text);
            return false;
        }
    }
    _ = write!(out, "0x{bits:X}");
    true
}

/// The first `count` digits of `value`, and the power of ten of the first.
fn decimal(value: f64, count: usize) -> (String, i32) {
    let text = format!("{:.*e}", count - 1, value.abs());
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    (digits.replace('.', ""), exponent.parse().expect("the exponent is an integer"))
}

/// `None` for a whole number, which without a point would not be read as a float.
fn long_form(value: f64, precision: usize) -> Option<String> {
    let (digits, exponent) = decimal(value, precision);
    let digits = digits.trim_end_matches('0');
    let trailing_zeros = exponent + 1 - digits.len() as i32;
    let is_scientific = match trailing_zeros {
        0.. => trailing_zeros > MAX_PADDING || exponent >= precision as i32,
        _ => exponent < -MAX_PADDING,
    };
    if is_scientific {
        let (first, rest) = digits.split_at_checked(1)?;
        Some(format!("{first}.{rest:0<1}E{exponent:+}"))
    } else if exponent < 0 {
        Some(format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)))
    } else {
        let (whole, fraction) = digits.split_at_checked(exponent as usize + 1)?;
        if !fraction.is_empty() { Some(format!("{whole}.{fraction}")) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FloatKind::{BF16, F32, F64};

    /// The expected text is what `mlir-opt` 22 prints.
    #[test]
    fn floats_print_as_upstream_prints_them() {
        for (value, kind, expected) in [
            (-0.0, F64, "-0.000000e+00"),
            (0.1, F32, "1.000000e-01"),
            (0.1, BF16, "1.000980e-01"),
            (0.123456789, F32, "0.123456791"),
            (1234567.5, F32, "1234567.5"),
            (1.23456789e20, F64, "1.23456789E+20"),
            (0.000123456789, F64, "1.23456789E-4"),
            (123456789.0, F64, "0x419D6F3454000000"),
            (f64::NEG_INFINITY, F32, "0xFF800000"),
        ] {
            let mut text = String::new();
            write_float(&mut text, kind.encode(value), kind);
            assert_eq!(text, expected);
        }
    }
}
