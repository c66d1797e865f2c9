//! Weights that are quantised in blocks. All become `graph.dequantize`, and keep their width.

use rt_dialects::graph::{BinaryKind, Dequantize, Encoding, QuantizedMatMul};
use rt_ir::Value;
use rt_runtime::DType;

use super::microsoft::DOMAIN;
use super::quantize::per_axis;
use super::{Operator, op};
use crate::builder::{Builder, Operand, extents};
use crate::compose::codes::Codes;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("GatherBlockQuantized", 4, gather)
        .with("bits block_size gather_axis quantize_axis")
        .limits("bytes that hold several codes, with blocks along another axis than the last")
        .in_domain(DOMAIN),
    op("MatMulNBits", 6, matmul)
        .with("K N accuracy_level bits block_size")
        .limits("group indices")
        .in_domain(DOMAIN),
];

/// The `accuracy_level` that lets a product round its input to 8 bits.
const INT8_ACCURACY: i64 = 4;

/// `DequantizeLinear` in `f32`, if its input is a weight of a narrow type, or of bytes in blocks.
pub fn dequantize_weight(b: &mut Builder, node: &Node) -> Result<Option<Value>> {
    let block: i64 = node.get_or("block_size", 0)?;
    let bytes = node.optional(0).filter(|_| block > 0).and_then(|codes| b.stored(codes));
    let Some(codes) = node.narrow_codes(0)?.or_else(|| Codes::of_bytes(&bytes?)) else {
        return Ok(None);
    };
    let (scales, zero_points) = (node.input(1)?, zero_points(b, node, 2)?);
    let zero_points = zero_points.unwrap_or_else(|| b.value(0, DType::U8));
    let (axis, rank) = (node.get_or("axis", 1)?, codes.shape.len());
    if block > 0 {
        return Ok(Some(codes.dequantize(
            b,
            position(axis, rank)?,
            block as usize,
            scales,
            zero_points,
        )));
    }
    if block < 0 {
        return Err(invalid("its `block_size` is negative"));
    }
    if rank < 2 {
        let numbers = b.constant(codes.widened());
        let [numbers, scales, zero_points] =
            [numbers, scales, zero_points].map(|it| b.cast(it, DType::F32));
        let (scales, zero_points) =
            (per_axis(b, scales, 0, numbers)?, per_axis(b, zero_points, 0, numbers)?);
        let centered = b.sub(numbers, zero_points);
        return Ok(Some(b.mul(centered, scales)));
    }

    // A whole axis is one block. For a matrix with one scale, it is the axis that `MatMul` sums.
    let is_lone = |b: &Builder, it| b.known_rank(it) == Some(0) || b.known_extent(it, 0) == Some(1);
    let scaled_axis = if is_lone(b, scales) && is_lone(b, zero_points) {
        rank - 1
    } else {
        position(axis, rank)?
    };
    let block_axis = if scaled_axis == rank - 1 { rank - 2 } else { rank - 1 };
    let mut each_block: Vec<Operand> = codes.shape.iter().map(|&it| (it as i64).into()).collect();
    each_block[block_axis] = 1.into();
    let [scales, zero_points] = [scales, zero_points].map(|parameter| {
        if is_lone(b, parameter) {
            return b.only_element(parameter);
        }
        let along = b.trailing_ones(parameter, (rank - 1 - scaled_axis) as i64);
        b.broadcast(along, &each_block)
    });
    Ok(Some(codes.dequantize(b, block_axis, codes.shape[block_axis], scales, zero_points)))
}

fn zero_points(b: &mut Builder, node: &Node, index: usize) -> Result<Option<Value>> {
    let narrow = node.narrow_codes(index)?.map(|codes| b.constant(codes.widened()));
    Ok(narrow.or(node.optional(index)))
}

fn position(axis: i64, rank: usize) -> Result<usize> {
    if !(-(rank as i64)..rank as i64).contains(&axis) {
        return Err(invalid(format!("it names axis {axis} of codes of rank {rank}")));
    }
    Ok(axis.rem_euclid(rank as i64) as usize)
}

/// The unsigned codes of the attribute `bits`.
fn encoding(node: &Node) -> Result<Encoding> {
    match node.get_or("bits", 4_i64)? {
        2 => Ok(Encoding::U2),
        4 => Ok(Encoding::U4),
        8 => Ok(Encoding::U8),
        bits => Err(invalid(format!("it has codes of {bits} bits"))),
    }
}

/// The first `count` codes in each row of `bytes`, one to a byte.
fn unpack(b: &mut Builder, bytes: Value, encoding: Encoding, count: i64) -> Value {
    let shifts = b.ints(&Vec::from_iter((0..8).step_by(encoding.bits() as usize)));
    let (bytes, shifts) = (b.trailing_ones(bytes, 1), b.cast(shifts, DType::U8));
    let shifted = b.binary(BinaryKind::Shr, bytes, shifts);
    let codes = b.and(shifted, (1 << encoding.bits()) - 1);
    let codes = b.merge_axes(codes, -2, 2);
    b.slice(codes, -1, 0, count)
}

fn middle_code(b: &mut Builder, encoding: Encoding) -> Value {
    b.value(1 << (encoding.bits() - 1), DType::U8)
}

fn matmul(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.optional(4).is_some() {
        return Err(unsupported("it has group indices"));
    }
    let [depth, columns, block] =
        [node.positive("K")?, node.positive("N")?, node.positive("block_size")?];
    let (encoding, blocks) = (encoding(node)?, (depth + block - 1) / block);
    if block % encoding.per_byte() != 0 {
        return Err(invalid("its blocks are not whole bytes"));
    }
    let [x, codes, scales] = node.first()?;
    let codes = b.reshape(codes, extents![columns, blocks, block / encoding.per_byte()]);
    let scales = b.reshape(scales, extents![columns, blocks]);
    let zero_points = match node.optional(3) {
        Some(packed) if b.dtype(packed) == DType::U8 => {
            let rows = b.reshape(packed, extents![columns, -1]);
            unpack(b, rows, encoding, blocks)
        }
        Some(plain) => b.reshape(plain, extents![columns, blocks]),
        None => middle_code(b, encoding),
    };

    let mut input = b.cast(x, DType::F32);
    if blocks * block != depth {
        input = b.expect_extent(input, -1, depth);
        input = b.pad(input, -1, extents![0, blocks * block - depth], 0);
    }
    let round_input = node.get("accuracy_level")? == Some(INT8_ACCURACY)
        && block <= QuantizedMatMul::MAX_ROUNDED_BLOCK;
    let product = QuantizedMatMul::new(input, codes, scales, zero_points, encoding);
    let y = b.emit(QuantizedMatMul { round_input, ..product });
    let y = b.cast_like(y, x);
    Ok(b.add_optional(y, node.optional(5)))
}

fn gather(b: &mut Builder, node: &Node) -> Result<Value> {
    let (indices, scales) = (node.input(1)?, node.input(2)?);
    let table = dequantized_table(b, node, scales)?;
    let axis = b.axis(table, node.get_or("gather_axis", 0)?)?;

    // An index that is out of range gives zeros.
    let (indices, count) = (b.cast(indices, DType::I64), b.extent(table, axis));
    let least = b.sub(0, count);
    let (is_high_enough, is_low_enough) = (b.at_most(least, indices), b.less(indices, count));
    let is_inside = b.and(is_high_enough, is_low_enough);
    let indices = b.select(is_inside, indices, 0);
    let rows = b.gather(table, axis, indices);
    let is_inside = b.trailing_ones(is_inside, b.rank(table)? - 1 - axis);
    let rows = b.select(is_inside, rows, 0);
    Ok(b.cast_like(rows, scales))
}

fn dequantized_table(b: &mut Builder, node: &Node, mut scales: Value) -> Result<Value> {
    let (axis, block): (i64, i64) =
        (node.get_or("quantize_axis", 1)?, node.get_or("block_size", 128)?);
    if !(0..=i64::from(i32::MAX)).contains(&block) {
        return Err(invalid(format!("its `block_size` is {block}")));
    }
    let zero_points = zero_points(b, node, 3)?;
    if let Some(codes) = node.narrow_codes(0)? {
        let axis = position(axis, codes.shape.len())?;
        let block = if block == 0 { codes.shape[axis].max(1) } else { block as usize };
        if codes.encoding.float().is_some() {
            let mut each_block: Vec<Operand> =
                codes.shape.iter().map(|&it| (it as i64).into()).collect();
            each_block[axis] = (codes.shape[axis].div_ceil(block) as i64).into();
            scales = b.broadcast(scales, &each_block);
        }
        let zero_points = zero_points.unwrap_or_else(|| b.value(0, DType::U8));
        return Ok(codes.dequantize(b, axis, block, scales, zero_points));
    }

    let (bytes, encoding) = (node.input(0)?, encoding(node)?);
    let (axis, last) = (b.axis(bytes, axis)?, b.rank(bytes)? - 1);
    if block == 0 || block % encoding.per_byte() != 0 {
        return Err(invalid("its blocks are not whole bytes"));
    }
    if axis != last && encoding != Encoding::U8 {
        return Err(unsupported("its blocks lie along another axis than its bytes"));
    }
    let to_last = |b: &mut Builder, x| if axis == last { Ok(x) } else { b.move_axis(x, axis, -1) };
    let (mut bytes, scales) = (to_last(b, bytes)?, to_last(b, scales)?);
    let (length, block_bytes) =
        (b.static_extent(bytes, -1, "its codes")?, block / encoding.per_byte());
    let blocks = (length + block_bytes - 1) / block_bytes;
    let zero_points = match zero_points {
        Some(packed) => {
            let packed = to_last(b, packed)?;
            unpack(b, packed, encoding, blocks)
        }
        None => middle_code(b, encoding),
    };
    let padding = blocks * block_bytes - length;
    if padding > 0 {
        bytes = b.pad(bytes, -1, extents![0, padding], 0);
    }
    let codes = b.replace_axes(bytes, -1, 1, extents![blocks, block_bytes]);
    let mut table = b.emit(Dequantize::new(codes, scales, zero_points, encoding));
    if padding > 0 {
        table = b.slice(table, -1, 0, length * encoding.per_byte());
    }
    if axis == last { Ok(table) } else { b.move_axis(table, -1, axis) }
}
