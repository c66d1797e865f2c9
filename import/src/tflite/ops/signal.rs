//! The Fourier transform. A complex number is a u64 with its real part's bits in the low half, so
//! that operators which move elements need not know of it.

use rt_dialects::graph::{BinaryKind, Bitcast, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::Builder;
use crate::compose::fourier::Fourier;
use crate::node::Inputs;
use crate::refusal::{Result, invalid};
use crate::tflite::node::Node;

pub const OPERATORS: &[Operator] = &[
    op("RFFT2D", rfft_2d).complex(),
    op("REAL", |b, node| Ok(parts(b, node)?[0])).complex(),
    op("IMAG", |b, node| Ok(parts(b, node)?[1])).complex(),
    op("COMPLEX_ABS", magnitude).complex(),
];

fn rfft_2d(b: &mut Builder, node: &Node) -> Result<Value> {
    let (x, lengths) = (b.trailing_ones(node.input(0)?, 1), node.sizes(b, 1)?);
    let [rows, columns] = [0, 1].map(|index| b.pick(lengths, 0, index));
    let mut spectrum = Fourier { inverse: false, one_sided: true }.apply(b, x, columns)?;
    let given = b.extent(x, -3);
    // This is how a transform in one dimension is written.
    if [rows, given].map(|count| b.known_int(count)) != [Some(1); 2] {
        let turned = b.move_axis(spectrum, -3, -2)?;
        let turned = Fourier { inverse: false, one_sided: false }.apply(b, turned, rows)?;
        spectrum = b.move_axis(turned, -2, -3)?;
    }
    let [real, imaginary] = [0, 1].map(|index| {
        let input = b.pick(spectrum, -1, index);
        let bits = b.emit(Bitcast { input, to: DType::U32.into() });
        b.cast(bits, DType::U64)
    });
    let high = b.binary(BinaryKind::Shl, imaginary, 32);
    Ok(b.or(high, real))
}

fn parts(b: &mut Builder, node: &Node) -> Result<[Value; 2]> {
    let x = node.input(0)?;
    if b.dtype(x) != DType::U64 {
        return Err(invalid("its input is not complex"));
    }
    Ok([x, b.binary(BinaryKind::Shr, x, 32)].map(|half| {
        let input = b.cast(half, DType::U32);
        b.emit(Bitcast { input, to: DType::F32.into() })
    }))
}

fn magnitude(b: &mut Builder, node: &Node) -> Result<Value> {
    let [real, imaginary] = parts(b, node)?.map(|part| b.mul(part, part));
    let energy = b.add(real, imaginary);
    Ok(b.unary(UnaryKind::Sqrt, energy))
}
