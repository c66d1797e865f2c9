//! Weights in a safetensors file beside the text.
//!
//! The text records the file's path from its own folder, and a fingerprint that the file has too.
//! Without that, a file overwritten by a later dump would give wrong answers in silence.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::{Component, Path, PathBuf};

use rt_ir::{Attribute, Diagnostic, Module, Resource, Result, Type};
use rt_runtime::{Blob, DType};
use safetensors::{Dtype, SafeTensors, View};

use crate::files::{Output, cannot_write, folder_of};

const GROUP: &str = "rt_weights";
const FILE: &str = "file";
const FINGERPRINT: &str = "fingerprint";

/// Writes the weights of `module` to `path`, and records in it how a text in `text_folder` finds them.
/// The file is left to be finished once that text is written, so that a failure spares an older pair.
pub fn write(module: &mut Module, path: &Path, text_folder: &Path) -> Result<Output> {
    let used = module.used_weights().into_iter();
    let weights: Vec<_> = used
        .filter_map(|(name, ty)| Some((name.as_str(), Weight::new(module.weight(name)?, ty))))
        .collect();
    let mut hasher = DefaultHasher::new();
    for (name, weight) in &weights {
        hasher.write(name.as_bytes());
        hasher.write(weight.data);
    }
    let fingerprint = format!("{:016x}", hasher.finish());
    let metadata = [(FINGERPRINT.to_owned(), fingerprint.clone())].into();
    let mut file = Output::create(Some(path))?;
    file.write(|out| {
        out.write_all(&safetensors::serialize(weights, Some(metadata)).map_err(io::Error::other)?)
    })?;

    let relative = relative(path, text_folder)
        .map_err(|error| cannot_write(&format!("`{}`", path.display()), &error))?;
    let entries =
        [(FILE, &*relative.to_string_lossy()), (FINGERPRINT, &fingerprint)].map(|(key, text)| {
            Resource {
                is_external: true,
                group: GROUP.into(),
                key: key.into(),
                value: Attribute::string(text),
            }
        });
    module.resources_mut().extend(entries);
    Ok(file)
}

/// If the text at `text_path` names a weights file, gives `module` the weights from it.
pub fn read(module: &mut Module, text_path: &Path) -> Result<()> {
    let entry = |key: &str| {
        let mut entries = module.resources().iter().filter(|entry| entry.group.as_str() == GROUP);
        entries.find(|entry| entry.key.as_str() == key)?.value.as_string()
    };
    let (Some(file), fingerprint) = (entry(FILE), entry(FINGERPRINT)) else { return Ok(()) };
    // A text that went to standard output records the path from where the tool ran.
    let beside = folder_of(text_path).join(&*file);
    let name_alone = folder_of(text_path).join(Path::new(&*file).file_name().unwrap_or_default());
    let path = [&beside, &name_alone, Path::new(&*file)]
        .into_iter()
        .find(|path| path.is_file())
        .unwrap_or(&beside);
    let refuse = |problem: String| {
        Diagnostic::error(
            "file::weights",
            format!("the weights file `{}` {problem}", path.display()),
        )
        .with_help("keep it beside its text, as `rt-opt --weights-file` wrote them")
    };
    if !path.is_file() {
        return Err(refuse("is missing".into()));
    }
    let bytes = Blob::read(path).map_err(|error| refuse(format!("cannot be read: {error}")))?;
    let (header_length, metadata) = SafeTensors::read_metadata(&bytes)
        .map_err(|error| refuse(format!("is damaged: {error}")))?;
    let stored = metadata.metadata().as_ref().and_then(|entries| entries.get(FINGERPRINT));
    if fingerprint.is_some_and(|wanted| stored.map(String::as_str) != Some(&*wanted)) {
        return Err(refuse("was written for another text".into()));
    }
    let data_start = size_of::<u64>() + header_length;
    for (name, tensor) in metadata.tensors() {
        let (start, end) = tensor.data_offsets;
        let data = bytes
            .slice(data_start + start..data_start + end)
            .ok_or_else(|| refuse("is cut short".into()))?;
        module.set_weight(name.as_str().into(), data);
    }
    module.resources_mut().retain(|entry| entry.group.as_str() != GROUP);
    Ok(())
}

/// The way to the file `path` from `folder`. Both folders exist.
fn relative(path: &Path, folder: &Path) -> io::Result<PathBuf> {
    let path = folder_of(path).canonicalize()?.join(path.file_name().unwrap_or_default());
    let folder = folder.canonicalize()?;
    let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    Ok(up.chain(path.components().skip(shared)).collect())
}

struct Weight<'m> {
    dtype: Dtype,
    shape: Vec<usize>,
    data: &'m [u8],
}

impl<'m> Weight<'m> {
    /// What safetensors has no type for is stored as bytes.
    fn new(data: &'m Blob, ty: Type) -> Weight<'m> {
        let fits = |(dtype, shape): &(DType, Vec<usize>)| {
            shape.iter().try_fold(dtype.size(), |size, &dim| size.checked_mul(dim))
                == Some(data.len())
        };
        let typed = ty.dtype().zip(ty.static_shape()).filter(fits);
        let (dtype, shape) = typed.unwrap_or_else(|| (DType::U8, vec![data.len()]));
        Weight { dtype: stored_type(dtype), shape, data }
    }
}

impl View for Weight<'_> {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        self.data.into()
    }

    fn data_len(&self) -> usize {
        self.data.len()
    }
}

fn stored_type(dtype: DType) -> Dtype {
    match dtype {
        DType::Bool => Dtype::BOOL,
        DType::I8 => Dtype::I8,
        DType::I16 => Dtype::I16,
        DType::I32 => Dtype::I32,
        DType::I64 => Dtype::I64,
        DType::U8 => Dtype::U8,
        DType::U16 => Dtype::U16,
        DType::U32 => Dtype::U32,
        DType::U64 => Dtype::U64,
        DType::F16 => Dtype::F16,
        DType::BF16 => Dtype::BF16,
        DType::F32 => Dtype::F32,
        DType::F64 => Dtype::F64,
        _ => unreachable!("a test stores every element type"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_type_is_stored_at_its_own_size() {
        for &dtype in DType::ALL {
            assert_eq!(stored_type(dtype).bitsize(), 8 * dtype.size(), "{dtype}");
        }
    }
}
