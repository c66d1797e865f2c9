//! Made-up data for inputs.

use half::{bf16, f16};
use rt_runtime::DType;

/// Makes up the elements of an input.
///
/// Floats lie between 0 and 1, and bytes are any. Wider integers are mostly indices and masks, for
/// which 0 and 1 are the values most likely to be valid.
pub fn fill_randomly(generator: &mut fastrand::Rng, dtype: DType, bytes: &mut [u8]) {
    for element in bytes.chunks_exact_mut(dtype.size()) {
        match dtype {
            DType::F16 => element.copy_from_slice(&f16::from_f32(generator.f32()).to_le_bytes()),
            DType::BF16 => element.copy_from_slice(&bf16::from_f32(generator.f32()).to_le_bytes()),
            DType::F32 => element.copy_from_slice(&generator.f32().to_le_bytes()),
            DType::F64 => element.copy_from_slice(&generator.f64().to_le_bytes()),
            DType::I8 | DType::U8 => element[0] = generator.u8(..),
            _ => element[0] = generator.bool().into(),
        }
    }
}
