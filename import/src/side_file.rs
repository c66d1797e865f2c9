//! Finds the files beside a model that hold its weights.
//!
//! A model is untrusted: it must not be able to read other files into its results.

use std::io::ErrorKind;
use std::path::{Component, Path};

use rt_runtime::Blob;

use crate::file::{self, IN_MEMORY};
use crate::identify::Content;
use crate::refusal::{Reason, Refusal, Result};

/// Maps the file that the model at `model` calls `location`.
pub fn open(model: &Path, location: &str) -> Result<Blob> {
    let name = model.display();
    if model == Path::new(IN_MEMORY) {
        let message = format!("the model keeps weights in `{location}`, but was given as bytes");
        return Err(Refusal::new(Reason::SideFileMissing, message).help("load it by its path"));
    }
    let outside = |how: &str| {
        let message =
            format!("{name} keeps weights in `{location}`, which {how} outside the model's folder");
        Refusal::new(Reason::SideFileOutside, message)
            .help("save the model again with its weights beside it; no other folder is read")
    };
    if !stays_inside(Path::new(location)) {
        return Err(outside("is"));
    }

    let folder = model.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let stated = folder.join(location);
    let unreadable = |error: std::io::Error| {
        let message = match error.kind() {
            ErrorKind::NotFound => {
                format!("{name} keeps weights in `{location}`, which is missing")
            }
            _ => format!("{name} keeps weights in `{location}`, which cannot be read: {error}"),
        };
        Refusal::new(Reason::SideFileMissing, message)
            .help(format!("put the file that came with the model at {}", stated.display()))
    };
    let resolved = stated.canonicalize().map_err(unreadable)?;

    // In a Hugging Face cache the model and its side file both link into one other folder.
    let resolved_model = model.canonicalize().map_err(unreadable)?;
    let own_folder = folder.canonicalize().map_err(unreadable)?;
    let mut allowed = [Some(own_folder.as_path()), resolved_model.parent()].into_iter().flatten();
    if !allowed.any(|folder| resolved.starts_with(folder)) {
        return Err(outside("links to a file"));
    }
    if !resolved.is_file() {
        return Err(unreadable(std::io::Error::other("it is not a plain file")));
    }

    let blob = Blob::read(&resolved).map_err(unreadable)?;
    // Weights are arbitrary bytes, so only the longest signature is trusted here.
    match Content::of(&blob) {
        Content::LfsPointer => Err(file::not_a_model(&stated, Content::LfsPointer)),
        _ => Ok(blob),
    }
}

fn stays_inside(location: &Path) -> bool {
    let step = |depth: usize, component| match component {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    location.components().try_fold(0, step).is_some()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    /// A folder with `model/m.onnx`, `model/w.bin` and `blobs/w.bin`.
    fn layout() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in ["model/m.onnx", "model/w.bin", "blobs/w.bin"] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, file).unwrap();
        }
        root
    }

    fn reason(model: &Path, location: &str) -> Option<Reason> {
        open(model, location).err().map(|refusal| refusal.reason)
    }

    #[test]
    fn a_stated_location_may_not_be_absolute_or_climb_out() {
        let root = layout();
        let model = root.path().join("model/m.onnx");
        let absolute = root.path().join("model/w.bin");
        assert_eq!(reason(&model, "./w.bin"), None);
        assert_eq!(reason(&model, "other.bin"), Some(Reason::SideFileMissing));
        for location in ["../blobs/w.bin", "../model/w.bin", absolute.to_str().unwrap()] {
            assert_eq!(reason(&model, location), Some(Reason::SideFileOutside));
        }
    }

    #[test]
    fn a_link_may_lead_only_to_where_the_model_is() {
        let root = layout();
        let at = |file| root.path().join(file);
        symlink("w.bin", at("model/near.bin")).unwrap();
        symlink("../blobs/w.bin", at("model/far.bin")).unwrap();
        assert_eq!(reason(&at("model/m.onnx"), "near.bin"), None);
        assert_eq!(reason(&at("model/m.onnx"), "far.bin"), Some(Reason::SideFileOutside));

        fs::write(at("blobs/m"), "model").unwrap();
        symlink("../blobs/m", at("model/cached.onnx")).unwrap();
        assert_eq!(&*open(&at("model/cached.onnx"), "far.bin").unwrap(), b"blobs/w.bin");
    }
}
