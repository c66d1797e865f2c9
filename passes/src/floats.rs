//! Tensors of any float type, read and written as `f64`.

use half::{bf16, f16};
use rt_runtime::{Blob, DType, Tensor};

/// The elements of `tensor`, if they are floats.
pub fn to_floats(tensor: &Tensor) -> Option<Vec<f64>> {
    let read = match tensor.dtype() {
        DType::F16 => f16::read,
        DType::BF16 => bf16::read,
        DType::F32 => f32::read,
        DType::F64 => f64::read,
        _ => return None,
    };
    Some(tensor.data().chunks_exact(tensor.dtype().size()).map(read).collect())
}

/// A tensor of `values`, unless one of them is not finite as a `dtype`.
pub fn from_floats(dtype: DType, shape: Vec<usize>, values: &[f64]) -> Option<Tensor> {
    let write = match dtype {
        DType::F16 => f16::write,
        DType::BF16 => bf16::write,
        DType::F32 => f32::write,
        DType::F64 => f64::write,
        _ => return None,
    };
    let mut data = vec![0; values.len() * dtype.size()];
    let is_finite =
        data.chunks_exact_mut(dtype.size()).zip(values).all(|(bytes, &value)| write(bytes, value));
    Tensor::new(dtype, shape, Blob::new(data)).filter(|_| is_finite)
}

/// A float that is stored as unaligned bytes.
pub trait Float {
    fn read(bytes: &[u8]) -> f64;
    /// Gives whether what was written is finite.
    fn write(bytes: &mut [u8], value: f64) -> bool;
}

macro_rules! float {
    ($($type:ty: $narrow:expr),*) => {$(
        impl Float for $type {
            fn read(bytes: &[u8]) -> f64 {
                bytemuck::pod_read_unaligned::<$type>(bytes).into()
            }

            fn write(bytes: &mut [u8], value: f64) -> bool {
                let narrow: $type = $narrow(value);
                bytes.copy_from_slice(&narrow.to_le_bytes());
                narrow.is_finite()
            }
        }
    )*};
}

float!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |value| value as f32, f64: |value| value);
