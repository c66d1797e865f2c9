//! Elements for inputs and weights.

use fastrand::Rng;
use half::{bf16, f16};
use rt_runtime::{Blob, DType, Tensor};

const SPECIAL_FLOATS: [f64; 4] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0];

/// What an outlier is, in units of the scale. It is a number in every float type.
const OUTLIERS: [f64; 3] = [-30_000.0, 4096.0, 512.0];

/// What is unusual about the elements of a tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Oddity {
    None,
    /// A few are NaN, infinite or the extremes of their integer type.
    Specials,
    /// A few floats are thousands of times larger than the rest.
    Outliers,
    /// Nearly all floats are zero.
    Sparse,
    /// No float is zero, as in trained weights.
    Dense,
}

#[derive(Clone, Copy)]
pub struct Elements {
    /// Ordinary floats lie within this of zero.
    pub scale: f64,
    pub oddity: Oddity,
}

impl Elements {
    pub fn tensor(self, rng: &mut Rng, dtype: DType, shape: Vec<usize>) -> Tensor {
        // At the lower rate, many windows of an image with several channels have none.
        let rarity = if rng.bool() { 40 } else { 700 };
        let mut bytes = Vec::new();
        for _ in 0..shape.iter().product() {
            let is_rare = rng.u32(..rarity) == 0;
            bytes.extend(&self.bits(rng, dtype, is_rare).to_le_bytes()[..dtype.size()]);
        }
        Tensor::new(dtype, shape, Blob::new(bytes)).unwrap()
    }

    fn bits(self, rng: &mut Rng, dtype: DType, is_rare: bool) -> u64 {
        let is_special = is_rare && self.oddity == Oddity::Specials;
        let float = match (self.oddity, is_rare) {
            (Oddity::Specials, true) => SPECIAL_FLOATS[rng.usize(..SPECIAL_FLOATS.len())],
            (Oddity::Outliers, true) => OUTLIERS[rng.usize(..OUTLIERS.len())] * self.scale,
            (Oddity::Sparse, false) => 0.0,
            (Oddity::Dense, _) => (f64::from(rng.i32(-16..16)) + 0.5) / 16.0 * self.scale,
            // Few distinct values, so that there are ties.
            _ => f64::from(rng.i32(-16..=16)) / 16.0 * self.scale,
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
    if !tensor.dtype().is_float() {
        return None;
    }
    Some(tensor.numbers().map(|number| number.value()).collect())
}
