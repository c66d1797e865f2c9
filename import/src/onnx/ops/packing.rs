//! Packing small codes into words, and back.

use rt_dialects::graph::BinaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over, extents};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("Pack", 1, pack).with("axis bits group_size output_type radix"),
    op("Unpack", 2, unpack).with("axis bits group_size radix"),
];

/// Codes are the digits of numbers, whose bits are the digits of words. Low digits come first.
struct Format {
    radix: i64,
    digits: i64,
    /// The bits of one number.
    bits: i64,
}

impl Format {
    fn of(node: &Node) -> Result<Format> {
        let (radix, digits) = match (
            node.get::<i64>("bits")?,
            node.get::<i64>("radix")?,
            node.get::<i64>("group_size")?,
        ) {
            (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
            (None, Some(radix @ 2..=256), Some(digits @ 1..=63)) => (radix, digits),
            _ => {
                return Err(invalid(
                    "it needs 1 to 8 `bits`, or else a `radix` and a `group_size`",
                ));
            }
        };
        let count = radix
            .checked_pow(digits as u32)
            .ok_or_else(|| invalid("its groups do not fit 63 bits"))?;
        Ok(Format { radix, digits, bits: i64::from((count - 1).ilog2()) + 1 })
    }
}

fn pack(b: &mut Builder, node: &Node) -> Result<Value> {
    let (format, axis) = (Format::of(node)?, node.get_or("axis", -1)?);
    let word = node.dtype("output_type")?.unwrap_or(DType::U8);
    let codes = b.move_axis(node.input(0)?, axis, -1)?;
    let codes = b.cast(codes, DType::I64);
    let numbers = join_digits(b, codes, format.radix, format.digits);
    let bits = split_digits(b, numbers, 2, format.bits);
    let words = join_digits(b, bits, 2, word_bits(word)?);
    let words = b.cast(words, word);
    b.move_axis(words, -1, axis)
}

fn unpack(b: &mut Builder, node: &Node) -> Result<Value> {
    let (format, axis) = (Format::of(node)?, node.get_or("axis", -1)?);
    let (words, count) = (b.move_axis(node.input(0)?, axis, -1)?, b.resolve(node.input(1)?));
    let (word_bits, words) = (word_bits(b.dtype(words))?, b.cast(words, DType::I64));
    let bits = split_digits(b, words, 2, word_bits);
    let numbers = join_digits(b, bits, 2, format.bits);
    let codes = split_digits(b, numbers, format.radix, format.digits);
    let codes = b.slice(codes, -1, 0, count);
    let codes = b.cast(codes, DType::U8);
    b.move_axis(codes, -1, axis)
}

fn word_bits(word: DType) -> Result<i64> {
    match word {
        DType::U8 => Ok(8),
        DType::U32 => Ok(32),
        _ => Err(invalid(format!("its words are {word}, not u8 or u32"))),
    }
}

fn place_values(b: &mut Builder, radix: i64, digits: i64) -> Value {
    b.ints(&Vec::from_iter((0..digits as u32).map(|place| radix.pow(place))))
}

/// Each `digits` elements of the last axis, padded with zeros, as one number.
fn join_digits(b: &mut Builder, x: Value, radix: i64, digits: i64) -> Value {
    let length = b.extent(x, -1);
    let rounded_up = b.add(length, digits - 1);
    let numbers = b.floor_div(rounded_up, digits);
    let padded_length = b.mul(numbers, digits);
    let missing = b.sub(padded_length, length);
    let padded = b.pad(x, -1, extents![0, missing], 0);
    let (grouped, places) =
        (b.replace_axes(padded, -1, 1, extents![numbers, digits]), place_values(b, radix, digits));
    let terms = b.mul(grouped, places);
    b.sum(terms, Over::Axes(&[-1]), false)
}

fn split_digits(b: &mut Builder, x: Value, radix: i64, digits: i64) -> Value {
    let (numbers, places) = (b.trailing_ones(x, 1), place_values(b, radix, digits));
    let shifted = b.div(numbers, places);
    let digits = b.binary(BinaryKind::Rem, shifted, radix);
    b.merge_axes(digits, -2, 2)
}
