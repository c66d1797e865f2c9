//! Turns TensorFlow's tensors into ours, without copying raw contents.

use rt_runtime::{Blob, DType, Tensor};

use super::proto;
use crate::refusal::{Result, invalid, unsupported};

/// The most that a tensor may take, which is also all that a protobuf file can hold.
const MAX_BYTES: usize = 1 << 31;

/// The `DataType` of two `f32`.
pub const COMPLEX64: i32 = 8;

/// The `DataType` of a handle to a variable.
pub const RESOURCE: i32 = 20;

/// The element type that `DataType` gives the number `code`.
pub fn dtype(code: i32) -> Result<DType> {
    // A reference to a type has its number plus 100.
    let other = match if code > 100 { code - 100 } else { code } {
        1 => return Ok(DType::F32),
        2 => return Ok(DType::F64),
        3 => return Ok(DType::I32),
        4 => return Ok(DType::U8),
        5 => return Ok(DType::I16),
        6 => return Ok(DType::I8),
        9 => return Ok(DType::I64),
        10 => return Ok(DType::Bool),
        14 => return Ok(DType::BF16),
        17 => return Ok(DType::U16),
        19 => return Ok(DType::F16),
        22 => return Ok(DType::U32),
        23 => return Ok(DType::U64),
        7 => "strings",
        COMPLEX64 | 18 => "complex numbers",
        11..=13 | 15 | 16 => "quantised types",
        RESOURCE => "resource handles",
        21 => "variants",
        24..=33 => "types of 8 bits or fewer",
        _ => return Err(invalid(format!("it has the unknown element type {code}"))),
    };
    Err(unsupported(format!("it uses {other}")))
}

/// `tensor`, which was decoded from `file`.
pub fn read(tensor: &proto::Tensor, file: &Blob) -> Result<Tensor> {
    let dtype = dtype(tensor.dtype)?;
    let dims = Vec::from_iter(tensor.shape.iter().flat_map(|s| &s.dims).map(|dim| dim.size));
    let impossible = || invalid(format!("its tensor has the impossible shape {dims:?}"));
    let shape: Option<Vec<usize>> = dims.iter().map(|&dim| dim.try_into().ok()).collect();
    let shape = shape.ok_or_else(impossible)?;
    let bound = shape.iter().try_fold(dtype.size(), |all, &extent| all.checked_mul(extent.max(1)));
    let bound = bound.filter(|&bound| bound <= MAX_BYTES).ok_or_else(impossible)?;
    let size = if shape.contains(&0) { 0 } else { bound };

    let content = &tensor.content;
    let data = if content.is_empty() {
        listed(tensor, dtype, size)?
    } else if dtype == DType::Bool {
        Blob::new(Vec::from_iter(content.iter().map(|&byte| byte.min(1))))
    } else {
        let start = content.as_ptr().addr().wrapping_sub(file.as_ptr().addr());
        let part = file.slice(start..start.saturating_add(content.len()));
        part.unwrap_or_else(|| Blob::new(content.clone()))
    };
    let actual = data.len();
    Tensor::new(dtype, shape, data).ok_or_else(|| {
        invalid(format!("it has {actual} bytes, but {dtype} of shape {dims:?} needs {size}"))
    })
}

/// The elements that are stored as a list. The last one repeats to the end, and none means zeros.
fn listed(tensor: &proto::Tensor, dtype: DType, size: usize) -> Result<Blob> {
    let bits: Vec<u64> = match dtype {
        DType::F32 => tensor.floats.iter().map(|number| number.to_bits().into()).collect(),
        DType::F64 => tensor.doubles.iter().map(|number| number.to_bits()).collect(),
        DType::F16 | DType::BF16 => tensor.halves.iter().map(|&bits| bits as u64).collect(),
        DType::Bool => tensor.bools.iter().map(|&flag| flag.into()).collect(),
        DType::I64 => tensor.int64s.iter().map(|&number| number as u64).collect(),
        DType::U32 => tensor.uint32s.iter().map(|&number| number.into()).collect(),
        DType::U64 => tensor.uint64s.clone(),
        _ => tensor.ints.iter().map(|&number| number as u64).collect(),
    };
    let (width, last) = (dtype.size(), bits.last().copied().unwrap_or(0));
    let fill = |data: &mut [u8]| {
        let numbers = bits.iter().copied().chain(std::iter::repeat(last));
        for (element, number) in data.chunks_exact_mut(width).zip(numbers) {
            element.copy_from_slice(&number.to_le_bytes()[..width]);
        }
    };
    Blob::try_filled(size, fill).ok_or_else(|| unsupported("its tensor is larger than memory"))
}
