//! Opens a model file, and recognises files that are not what their name claims.

use std::io::ErrorKind;
use std::path::Path;

use rt_runtime::Blob;

use crate::format::{self, Format, HEAD};
use crate::refusal::{Reason, Refusal, Result};

/// Lets a decoder own a blob without copying it.
pub struct Shared(pub Blob);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Reads the file at `path`, unless its first bytes show that it is no model.
pub fn open(path: &Path) -> Result<Blob> {
    let check = |bytes: &[u8]| match impostor(bytes) {
        Some(found) if Format::of(path, bytes) != Format::Keras => Err(found.refusal(path)),
        _ => Ok(()),
    };
    // A checkpoint may take minutes to read, or more memory than there is.
    if let Some(head) = format::head(path) {
        check(&head)?;
    }
    let blob = read(path)?;
    check(&blob)?;
    Ok(blob)
}

/// Reads the file at `path`, whatever it holds.
pub fn read(path: &Path) -> Result<Blob> {
    let name = path.display();
    if path.is_dir() {
        return Err(Refusal::new(Reason::Unreadable, format!("{name} is a folder, not a file")));
    }
    Blob::read(path).map_err(|error| {
        let message = match error.kind() {
            ErrorKind::NotFound => format!("{name} does not exist"),
            _ => format!("cannot read {name}: {error}"),
        };
        Refusal::new(Reason::Unreadable, message)
    })
}

/// Something that is often found under a model's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impostor {
    Empty,
    LfsPointer,
    WebPage,
    Json,
    Checkpoint,
    Safetensors,
    Gguf,
    Archive,
    Npy,
}

pub fn impostor(bytes: &[u8]) -> Option<Impostor> {
    let head = &bytes[..bytes.len().min(HEAD)];
    let contains = |text: &[u8]| head.windows(text.len()).any(|window| window == text);
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let is_text = text.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
    Some(match head {
        [] => Impostor::Empty,
        // TFLite's identifier follows an offset, which could look like anything.
        _ if format::is_tflite(head) => return None,
        _ if head.starts_with(b"version https://git-lfs") => Impostor::LfsPointer,
        _ if is_text && text.starts_with(b"<") => Impostor::WebPage,
        _ if is_text && text.starts_with(b"{") => Impostor::Json,
        [b'P', b'K', 3, 4, ..] if contains(b".pkl") => Impostor::Checkpoint,
        // A pickle opens with its protocol number.
        [0x80, 2..=5, ..] => Impostor::Checkpoint,
        [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => Impostor::Archive,
        [b'G', b'G', b'U', b'F', ..] => Impostor::Gguf,
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Impostor::Npy,
        [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => Impostor::Safetensors,
        _ => return None,
    })
}

impl Impostor {
    pub fn refusal(self, path: &Path) -> Refusal {
        const EXPORT: &str = "export the model to ONNX, for example with torch.onnx.export";
        let (what, help) = match self {
            Self::Empty => ("empty", "download or export it again"),
            Self::LfsPointer => (
                "a Git LFS pointer, not the file that it points to",
                "run `git lfs pull` in its repository",
            ),
            Self::WebPage => (
                "a web page, not a model",
                "the download saved the page about the file; use the link to the raw file",
            ),
            Self::Json => (
                "JSON text, not a model",
                "it may be a server's error message or the model's configuration; read it to see",
            ),
            Self::Checkpoint => ("a PyTorch checkpoint or another Python pickle", EXPORT),
            Self::Safetensors => ("a safetensors file: weights without a graph", EXPORT),
            Self::Gguf => ("a GGUF file: weights without a graph", EXPORT),
            Self::Archive => ("a compressed archive", "unpack it, and name the model inside"),
            Self::Npy => ("a NumPy array, not a model", "arrays go to --input NAME=FILE.npy"),
        };
        Refusal::new(Reason::NotAModel, format!("{} is {what}", path.display())).help(help)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognises_files_by_their_first_bytes() {
        let cases: [(&[u8], _); 8] = [
            (b"", Impostor::Empty),
            (b"version https://git-lfs.github.com/spec/v1\n", Impostor::LfsPointer),
            (b"\n  <!DOCTYPE html><html>", Impostor::WebPage),
            (b"{\"error\": \"not found\"}", Impostor::Json),
            (b"PK\x03\x04\0\0archive/data.pkl", Impostor::Checkpoint),
            (b"\x80\x02\x8a\x0a", Impostor::Checkpoint),
            (b"PK\x03\x04\0\0model.onnx", Impostor::Archive),
            (b"\x40\0\0\0\0\0\0\0{\"w\"", Impostor::Safetensors),
        ];
        for (bytes, expected) in cases {
            assert_eq!(impostor(bytes), Some(expected));
        }
    }

    #[test]
    fn protobuf_that_opens_like_text_is_no_impostor() {
        // Field 1 with a length of 60 reads as a newline and `<`.
        assert_eq!(impostor(b"\n<\n\x05input\x12\x0bPlaceholder"), None);
        assert_eq!(impostor(b"\x08\x08\x12\x07pytorch"), None);
    }
}
