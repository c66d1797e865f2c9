//! Reads a `.params` file: a list of arrays, and then a list of their names.

use std::collections::HashMap;
use std::path::Path;

use crate::identify::Content;
use bytemuck::Pod;
use rt_runtime::{Blob, DType, Tensor};

use crate::file;
use crate::refusal::{Reason, Refusal, Result, unsupported};

const LIST_MAGIC: u64 = 0x112;

/// The oldest arrays open with their rank instead of one of these.
const WIDE_EXTENTS: u32 = 0xF993_FAC8;
const WITH_STORAGE_TYPE: u32 = 0xF993_FAC9;
/// Rank 0 is a scalar here. In the others it is an array that holds nothing.
const NUMPY_SHAPES: u32 = 0xF993_FACA;

/// The arrays in `bytes`, which were read from `path`, by the names that the graph has for them.
pub fn decode(path: &Path, bytes: &Blob) -> Result<HashMap<String, Tensor>> {
    if !bytes.starts_with(&LIST_MAGIC.to_le_bytes()) {
        file::check_content(path, Content::of(bytes))?;
        let message = format!("{} is not a file of MXNet weights", path.display());
        return Err(Refusal::new(Reason::NotAModel, message));
    }
    let mut reader = Reader { path, bytes, at: 0 };
    let [_magic, _reserved, count] = reader.read::<[u64; 3]>()?;
    let arrays = (0..count).map(|_| reader.array()).collect::<Result<Vec<_>>>()?;
    if reader.read::<u64>()? != count {
        return Err(reader.damaged("it does not have a name for each array"));
    }
    let mut weights = HashMap::new();
    for array in arrays {
        let length = reader.read::<u64>()?;
        let name = reader.take(length as usize)?;
        let name = String::from_utf8_lossy(&name);
        let name = name.strip_prefix("arg:").or(name.strip_prefix("aux:")).unwrap_or(&name);
        weights.extend(array.map(|array| (name.to_owned(), array)));
    }
    Ok(weights)
}

pub fn dtype(flag: i64) -> Result<DType> {
    use DType::*;
    const BY_FLAG: [DType; 13] = [F32, F64, F16, U8, I32, I8, I64, Bool, I16, U16, U32, U64, BF16];
    let known = usize::try_from(flag).ok().and_then(|flag| BY_FLAG.get(flag));
    known.copied().ok_or_else(|| unsupported(format!("it has element type {flag}")))
}

struct Reader<'a> {
    path: &'a Path,
    bytes: &'a Blob,
    at: usize,
}

impl Reader<'_> {
    fn array(&mut self) -> Result<Option<Tensor>> {
        let (magic, name) = (self.read::<u32>()?, self.path.display().to_string());
        if matches!(magic, WITH_STORAGE_TYPE | NUMPY_SHAPES) && self.read::<i32>()? != 0 {
            return Err(unsupported("it holds a sparse array").about("the weights in", &name));
        }
        let shape: Result<Vec<usize>> = match magic {
            WIDE_EXTENTS | WITH_STORAGE_TYPE | NUMPY_SHAPES => match self.read::<i32>()? {
                ..0 => return Ok(None),
                rank => (0..rank).map(|_| Ok(self.read::<u64>()? as usize)).collect(),
            },
            rank => (0..rank).map(|_| Ok(self.read::<u32>()? as usize)).collect(),
        };
        let shape = shape?;
        if shape.is_empty() && magic != NUMPY_SHAPES {
            return Ok(None);
        }
        let [_device_type, _device_number, flag] = self.read::<[i32; 3]>()?;
        let dtype = dtype(flag.into()).map_err(|refusal| refusal.about("the weights in", &name))?;
        let size = shape.iter().try_fold(dtype.size(), |size, &extent| {
            size.checked_mul(extent).filter(|_| i32::try_from(extent).is_ok())
        });
        let data = self.take(size.ok_or_else(|| self.damaged("an array is too large"))?)?;
        Ok(Tensor::new(dtype, shape, data))
    }

    fn read<T: Pod>(&mut self) -> Result<T> {
        Ok(bytemuck::pod_read_unaligned(&self.take(size_of::<T>())?))
    }

    fn take(&mut self, length: usize) -> Result<Blob> {
        let start = self.at;
        self.at = start.saturating_add(length);
        self.bytes.slice(start..self.at).ok_or_else(|| {
            let message = format!(
                "{} is cut short: it has {} bytes, but its contents need at least {}",
                self.path.display(),
                self.bytes.len(),
                self.at
            );
            Refusal::new(Reason::CutShort, message)
                .help("a download or a copy stopped early; get the file again")
        })
    }

    fn damaged(&self, evidence: &str) -> Refusal {
        Refusal::new(Reason::Malformed, format!("{} is damaged: {evidence}", self.path.display()))
    }
}
