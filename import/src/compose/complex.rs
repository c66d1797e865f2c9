//! Complex numbers of two `f32`. One is a `u64` with its real part's bits in the low half, so that
//! operators which move elements need not know of it.

use rt_dialects::graph::{BinaryKind, Bitcast, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::fourier::Fourier;
use crate::builder::Builder;
use crate::refusal::{Result, invalid};

/// From the real and the imaginary `parts`.
pub fn join(b: &mut Builder, parts: [Value; 2]) -> Value {
    let [real, imaginary] = parts.map(|input| {
        let bits = b.emit(Bitcast { input, to: DType::U32.into() });
        b.cast(bits, DType::U64)
    });
    let high = b.binary(BinaryKind::Shl, imaginary, 32);
    b.or(high, real)
}

/// The real and the imaginary part.
pub fn parts(b: &mut Builder, x: Value) -> Result<[Value; 2]> {
    if b.dtype(x) != DType::U64 {
        return Err(invalid("its input is not complex"));
    }
    Ok([x, b.binary(BinaryKind::Shr, x, 32)].map(|half| {
        let input = b.cast(half, DType::U32);
        b.emit(Bitcast { input, to: DType::F32.into() })
    }))
}

/// From the pairs on the last axis of `x`.
pub fn of_pairs(b: &mut Builder, x: Value) -> Value {
    let parts = [0, 1].map(|index| b.pick(x, -1, index));
    join(b, parts)
}

pub fn magnitude(b: &mut Builder, x: Value) -> Result<Value> {
    let [real, imaginary] = parts(b, x)?.map(|part| b.mul(part, part));
    let energy = b.add(real, imaginary);
    Ok(b.unary(UnaryKind::Sqrt, energy))
}

/// The spectrum over the last two axes of the real `x`, which are cut or padded to `lengths`.
pub fn real_spectrum_2d(b: &mut Builder, x: Value, lengths: Value) -> Result<Value> {
    let x = b.trailing_ones(x, 1);
    let [rows, columns] = [0, 1].map(|index| b.pick(lengths, 0, index));
    let mut spectrum = Fourier { inverse: false, one_sided: true }.apply(b, x, columns)?;
    let given = b.extent(x, -3);
    // This is how a transform in one dimension is written.
    if [rows, given].map(|count| b.known_int(count)) != [Some(1); 2] {
        let turned = b.move_axis(spectrum, -3, -2)?;
        let turned = Fourier { inverse: false, one_sided: false }.apply(b, turned, rows)?;
        spectrum = b.move_axis(turned, -2, -3)?;
    }
    Ok(of_pairs(b, spectrum))
}
