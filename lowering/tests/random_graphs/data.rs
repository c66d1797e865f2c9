//! Elements for inputs and weights.

use fastrand::Rng;
use half::{bf16, f16};
use rt_runtime::{Blob, DType, Tensor};

const SPECIAL_FLOATS: [f64; 4] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];

#[derive(Clone, Copy)]
pub struct Elements {
    /// Floats lie within this of zero.
    pub scale: f64,
    /// Whether a few are NaN, infinite or the extremes of their integer type.
    pub has_specials: bool,
}

impl Elements {
    pub fn tensor(self, rng: &mut Rng, dtype: DType, shape: Vec<usize>) -> Tensor {
        let mut bytes = Vec::new();
        for _ in 0..shape.iter().product() {
            bytes.extend(&self.bits(rng, dtype).to_le_bytes()[..dtype.size()]);
        }
        Tensor::new(dtype, shape, Blob::new(bytes)).unwrap()
    }

    fn bits(self, rng: &mut Rng, dtype: DType) -> u64 {
        let is_special = self.has_specials && rng.u8(..40) == 0;
        // Few distinct values, so that there are ties.
        let float = match is_special {
            true => SPECIAL_FLOATS[rng.usize(..SPECIAL_FLOATS.len())],
            false => f64::from(rng.i32(-16..=16)) / 16.0 * self.scale,
        };
        match dtype {
            DType::Bool => rng.u64(..2),
            DType::F16 => f16::from_f64(float).to_bits().into(),
            DType::BF16 => bf16::from_f64(float).to_bits().into(),
            DType::F32 => (float as f32).to_bits().into(),
            DType::F64 => float.to_bits(),
            DType::I8 | DType::U8 => rng.u64(..),
            _ if is_special => (1 << (8 * dtype.size() - 1)) - rng.u64(..2),
            _ => rng.i64(-9..=9) as u64,
        }
    }
}

/// The elements of a tensor of floats.
pub fn floats(tensor: &Tensor) -> Option<Vec<f64>> {
    fn widen<T: rt_runtime::Element + Into<f64>>(tensor: &Tensor) -> Vec<f64> {
        tensor.elements::<T>().iter().map(|&x| x.into()).collect()
    }
    Some(match tensor.dtype() {
        DType::F16 => widen::<f16>(tensor),
        DType::BF16 => widen::<bf16>(tensor),
        DType::F32 => widen::<f32>(tensor),
        DType::F64 => widen::<f64>(tensor),
        _ => return None,
    })
}
