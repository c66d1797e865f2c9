//! Turns ONNX's tensors into ours, without copying raw or external data.

use rt_dialects::graph::Encoding;
use rt_runtime::{Blob, DType, Tensor};

use super::files::Files;
use super::proto;
use crate::compose::codes::Codes;
use crate::refusal::{Result, invalid, unsupported};

/// The most that a sparse tensor may take once its zeros are written out.
const MAX_DENSE_BYTES: usize = 1 << 31;

/// The element type that `TensorProto.DataType` gives the number `code`.
pub fn dtype(code: i64) -> Result<DType> {
    let other = match code {
        1 => return Ok(DType::F32),
        2 => return Ok(DType::U8),
        3 => return Ok(DType::I8),
        4 => return Ok(DType::U16),
        5 => return Ok(DType::I16),
        6 => return Ok(DType::I32),
        7 => return Ok(DType::I64),
        9 => return Ok(DType::Bool),
        10 => return Ok(DType::F16),
        11 => return Ok(DType::F64),
        12 => return Ok(DType::U32),
        13 => return Ok(DType::U64),
        16 => return Ok(DType::BF16),
        8 => "strings",
        14 | 15 => "complex numbers",
        17..=20 | 24 => "8-bit floats",
        21 | 22 => "4-bit integers",
        23 => "4-bit floats",
        25 | 26 => "2-bit integers",
        27 | 28 => "6-bit floats",
        _ => return Err(invalid(format!("it has the unknown element type {code}"))),
    };
    Err(unsupported(format!("it uses {other}")))
}

/// The encoding of the element type `code`, if it is one that only dequantisation reads.
pub fn narrow_encoding(code: i32) -> Option<Encoding> {
    Some(match code {
        17 => Encoding::E4M3Fn,
        18 => Encoding::E4M3Fnuz,
        19 => Encoding::E5M2,
        20 => Encoding::E5M2Fnuz,
        21 => Encoding::U4,
        22 => Encoding::I4,
        23 => Encoding::E2M1,
        25 => Encoding::U2,
        26 => Encoding::I2,
        _ => return None,
    })
}

/// The codes of `tensor`, whose elements have this `encoding`.
pub fn codes(tensor: &proto::Tensor, encoding: Encoding, files: &Files) -> Result<Codes> {
    let (shape, count) = shape_and_size(&tensor.dims, DType::U8)?;
    let bytes = proto::Tensor {
        dims: vec![count.div_ceil(encoding.per_byte() as usize) as i64],
        data_type: 2,
        ..tensor.clone()
    };
    Ok(Codes { encoding, shape, data: dense(&bytes, files)?.data().clone() })
}

pub fn dense(tensor: &proto::Tensor, files: &Files) -> Result<Tensor> {
    let dtype = dtype(tensor.data_type.into())?;
    let (shape, size) = shape_and_size(&tensor.dims, dtype)?;
    let data = if tensor.is_external {
        files.external(tensor, size)?
    } else if tensor.raw_data.is_empty() {
        listed(tensor, dtype)
    } else {
        files.embedded(&tensor.raw_data)
    };
    // Any byte but 0 is true in a file, and only 1 is in a tensor.
    let is_loose = dtype == DType::Bool && data.iter().any(|&byte| byte > 1);
    let data = if is_loose {
        Blob::new(Vec::from_iter(data.iter().map(|&byte| byte.min(1))))
    } else {
        data
    };
    let actual = data.len();
    Tensor::new(dtype, shape, data).ok_or_else(|| {
        invalid(format!(
            "it has {actual} bytes, but {dtype} of shape {:?} needs {size}",
            tensor.dims
        ))
    })
}

/// The elements that are stored as a list of numbers, each of which may be wider than `dtype`.
fn listed(tensor: &proto::Tensor, dtype: DType) -> Blob {
    fn pack<T, const N: usize>(numbers: &[T], size: usize, bytes_of: fn(T) -> [u8; N]) -> Blob
    where
        T: Copy,
    {
        Blob::filled(numbers.len() * size, |data| {
            for (element, &number) in data.chunks_exact_mut(size).zip(numbers) {
                element.copy_from_slice(&bytes_of(number)[..size]);
            }
        })
    }
    match dtype {
        DType::F32 => pack(&tensor.float_data, 4, f32::to_le_bytes),
        DType::F64 => pack(&tensor.double_data, 8, f64::to_le_bytes),
        DType::I64 => pack(&tensor.int64_data, 8, i64::to_le_bytes),
        DType::U32 | DType::U64 => pack(&tensor.uint64_data, dtype.size(), u64::to_le_bytes),
        _ => pack(&tensor.int32_data, dtype.size(), i32::to_le_bytes),
    }
}

pub fn sparse(tensor: &proto::SparseTensor, files: &Files) -> Result<Tensor> {
    let malformed = || invalid("its sparse indices do not fit its values and its shape");
    let values = dense(tensor.values.as_ref().ok_or_else(malformed)?, files)?;
    let indices = dense(tensor.indices.as_ref().ok_or_else(malformed)?, files)?;
    let (shape, size) = shape_and_size(&tensor.dims, values.dtype())?;
    if size > MAX_DENSE_BYTES {
        return Err(unsupported(format!("it is sparse, and would take {size} bytes when dense")));
    }
    let element_size = values.dtype().size();
    // Each value has either one index into the flattened tensor, or one for each axis.
    let extents = match (indices.dtype(), indices.shape()) {
        (DType::I64, &[count]) if count == values.element_count() => vec![size / element_size],
        (DType::I64, &[count, rank @ (1..)])
            if (count, rank) == (values.element_count(), shape.len()) =>
        {
            shape.clone()
        }
        _ => return Err(malformed()),
    };
    let mut data = vec![0; size];
    for (index, value) in
        indices.elements::<i64>().chunks(extents.len()).zip(values.data().chunks(element_size))
    {
        let step = |offset: usize, (&index, &extent): (&i64, &usize)| {
            usize::try_from(index)
                .ok()
                .filter(|&index| index < extent)
                .map(|index| offset * extent + index)
        };
        let offset = index.iter().zip(&extents).try_fold(0, step).ok_or_else(malformed)?;
        data[offset * element_size..][..element_size].copy_from_slice(value);
    }
    Tensor::new(values.dtype(), shape, Blob::new(data)).ok_or_else(malformed)
}

fn shape_and_size(dims: &[i64], dtype: DType) -> Result<(Vec<usize>, usize)> {
    let shape: Option<Vec<usize>> = dims.iter().map(|&dim| dim.try_into().ok()).collect();
    let size =
        |shape: &[usize]| shape.iter().try_fold(dtype.size(), |size, &dim| size.checked_mul(dim));
    let sized = shape.and_then(|shape| size(&shape).map(|size| (shape, size)));
    sized.ok_or_else(|| invalid(format!("it has the impossible shape {dims:?}")))
}
