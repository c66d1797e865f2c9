//! Tells which importer a file is for, by its name and its first bytes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// How much of a file's start is searched for telltale bytes.
pub const HEAD: usize = 1024;

pub const HDF5: &[u8] = b"\x89HDF";

/// A SavedModel opens with its schema version, 1, and the key of its first graph.
pub const SAVED_MODEL: &[u8] = &[0x08, 1, 0x12];

const ZIP: &[u8] = b"PK\x03\x04";

/// The keys of the fields that an ONNX model and a GraphDef open with.
const IR_VERSION: u8 = 0x08;
const NODE: u8 = 0x0A;

/// Names of files that are no models, but that are often taken for one.
const WEIGHTS_ONLY: &[&str] = &["pt", "pth", "ckpt", "bin", "safetensors", "gguf"];

/// The formats that are one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Onnx,
    Tflite,
    GraphDef,
    Keras,
}

impl Format {
    /// The importer that can read the file, or best say what is wrong with it.
    pub fn of(path: &Path, bytes: &[u8]) -> Format {
        match (Format::by_name(path), Format::by_content(bytes)) {
            // These two have real signatures. A protobuf only has a likely first byte.
            (_, Some(signed @ (Format::Tflite | Format::Keras))) => signed,
            (Some(Format::GraphDef), Some(Format::Onnx)) => Format::Onnx,
            (Some(Format::Keras), _) if !bytes.starts_with(ZIP) => Format::Onnx,
            (named, found) => named.or(found).unwrap_or(Format::Onnx),
        }
    }

    fn by_name(path: &Path) -> Option<Format> {
        match extension(path).as_str() {
            "onnx" => Some(Format::Onnx),
            "tflite" => Some(Format::Tflite),
            "pb" | "pbtxt" => Some(Format::GraphDef),
            "keras" | "h5" | "hdf5" => Some(Format::Keras),
            _ => None,
        }
    }

    fn by_content(bytes: &[u8]) -> Option<Format> {
        let head = &bytes[..bytes.len().min(HEAD)];
        // Text may open with a newline, but has no other control characters.
        let is_binary = || head.iter().any(|it| it.is_ascii_control() && !it.is_ascii_whitespace());
        let has_member = |name: &[u8]| head.windows(name.len()).any(|window| window == name);
        match head {
            _ if is_tflite(head) => Some(Format::Tflite),
            _ if head.starts_with(HDF5) => Some(Format::Keras),
            _ if head.starts_with(ZIP) => (has_member(b"metadata.json")
                || has_member(b"config.json"))
            .then_some(Format::Keras),
            _ if head.starts_with(SAVED_MODEL) => Some(Format::GraphDef),
            [IR_VERSION, ..] => Some(Format::Onnx),
            [NODE, ..] if is_binary() => Some(Format::GraphDef),
            _ => None,
        }
    }
}

/// Whether the file at `path` is named as a model, or opens as one does.
pub fn is_claimed(path: &Path) -> bool {
    let extension = extension(path);
    Format::by_name(path).is_some()
        || WEIGHTS_ONLY.contains(&extension.as_str())
        || (extension != "mlir" && head(path).is_some_and(|it| Format::by_content(&it).is_some()))
}

pub fn is_tflite(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"TFL3")
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The first bytes of a file. A pipe is left alone, since what is read from it would be gone.
pub fn head(path: &Path) -> Option<Vec<u8>> {
    let (file, mut head) = (path.is_file().then(|| File::open(path))?.ok()?, Vec::new());
    file.take(HEAD as u64).read_to_end(&mut head).ok().map(|_| head)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case_files::cases;
    use crate::testing::data;

    #[test]
    fn a_model_is_known_under_any_name() {
        let tflite = cases("tflite").into_values().next().unwrap().remove("model.tflite").unwrap();
        let folder = tempfile::tempdir().unwrap();
        for (bytes, format, own_name) in [
            (include_bytes!("../../examples/small_cnn.onnx").to_vec(), Format::Onnx, "M.ONNX"),
            (tflite, Format::Tflite, "M.TFLite"),
            (data("graphdef.pb"), Format::GraphDef, "M.PB"),
            (data("sequential.keras"), Format::Keras, "M.KERAS"),
            (data("sequential.h5"), Format::Keras, "M.H5"),
        ] {
            for name in [own_name, "modèle final", "net.v1.2", "53aa51172d14"] {
                let path = folder.path().join(name);
                std::fs::write(&path, &bytes).unwrap();
                assert!(crate::is_model(&path), "{name}");
                assert_eq!(Format::of(&path, &bytes), format, "{name}");
            }
        }
    }

    #[test]
    fn text_and_libraries_are_not_claimed() {
        let folder = tempfile::tempdir().unwrap();
        for bytes in
            [&b"\n\tmodule {}\r\n"[..], b"", b"\xff\xfe\n\0m\0", b"\x7fELF\x02", b"ML\xefR\x01"]
        {
            let path = folder.path().join("input");
            std::fs::write(&path, bytes).unwrap();
            assert!(!crate::is_model(&path), "{bytes:?}");
        }
    }
}
