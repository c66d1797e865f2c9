//! What a file is, by its first bytes and its name. Nothing else in rt guesses that.

use std::path::Path;

/// How much of a file's start is searched for telltale bytes.
pub const HEAD: usize = 1024;

pub const ZIP: &[u8] = b"PK\x03\x04";

/// The keys of the fields that an ONNX model and a GraphDef open with.
const IR_VERSION: u8 = 0x08;
const NODE: u8 = 0x0A;

/// Names of files that are no models, but that are often taken for one.
const WEIGHTS_ONLY: &[&str] = &["pt", "pth", "ckpt", "bin", "safetensors", "gguf", "ort", "xml"];

/// What a file's first bytes show it to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`Content::name` says what each is")]
pub enum Content {
    Onnx,
    Tflite,
    GraphDef,
    SavedModel,
    Hdf5,
    KerasArchive,
    ExportedProgram,
    Empty,
    LfsPointer,
    WebPage,
    Json,
    Checkpoint,
    Safetensors,
    Gguf,
    OrtFormat,
    OpenVino,
    Image,
    Archive,
    Npy,
    MlirBytecode,
    OtherBinary,
    OtherText,
}

impl Content {
    /// What a file that starts with `bytes` is.
    pub fn of(bytes: &[u8]) -> Content {
        let head = &bytes[..bytes.len().min(HEAD)];
        let contains = |text: &[u8]| head.windows(text.len()).any(|window| window == text);
        let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
        let is_text =
            text.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
        match head {
            [] => Content::Empty,
            // TFLite's identifier follows an offset, which could look like anything.
            [_, _, _, _, b'T', b'F', b'L', b'3', ..] => Content::Tflite,
            [_, _, _, _, b'O', b'R', b'T', b'M', ..] => Content::OrtFormat,
            [0x89, b'H', b'D', b'F', ..] => Content::Hdf5,
            _ if is_image(head) => Content::Image,
            _ if is_text && text.starts_with(b"<") && contains(b"<net ") => Content::OpenVino,
            _ if head.starts_with(b"version https://git-lfs") => Content::LfsPointer,
            _ if is_text && text.starts_with(b"<") => Content::WebPage,
            _ if is_text && text.starts_with(b"{") => Content::Json,
            _ if head.starts_with(ZIP)
                && (contains(b"/data/weights/") || contains(b"/archive_format")) =>
            {
                Content::ExportedProgram
            }
            _ if head.starts_with(ZIP)
                && (contains(b"metadata.json") || contains(b"config.json")) =>
            {
                Content::KerasArchive
            }
            _ if head.starts_with(ZIP) && contains(b".pkl") => Content::Checkpoint,
            // A pickle opens with its protocol number.
            [0x80, 2..=5, ..] => Content::Checkpoint,
            [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => Content::Archive,
            [b'G', b'G', b'U', b'F', ..] => Content::Gguf,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Content::Npy,
            [b'M', b'L', 0xEF, b'R', ..] => Content::MlirBytecode,
            [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..] => Content::Safetensors,
            // A SavedModel opens with its schema version, 1, and the key of its first graph.
            [0x08, 1, 0x12, ..] => Content::SavedModel,
            [IR_VERSION, ..] => Content::Onnx,
            // Text may open with a newline, but has no other control characters.
            [NODE, ..] if !is_text => Content::GraphDef,
            // The byte order marks of UTF-16, which is full of zeros.
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Content::OtherText,
            _ if head.iter().any(|&byte| byte < b'\t') => Content::OtherBinary,
            _ => Content::OtherText,
        }
    }

    /// What to call it after "is".
    pub fn name(self) -> &'static str {
        match self {
            Content::Onnx => "an ONNX model",
            Content::Tflite => "a TFLite model",
            Content::GraphDef => "a TensorFlow graph",
            Content::SavedModel => "a TensorFlow SavedModel",
            Content::Hdf5 => "an HDF5 file",
            Content::KerasArchive => "a Keras model",
            Content::ExportedProgram => "an exported PyTorch program",
            Content::Empty => "empty",
            Content::LfsPointer => "a Git LFS pointer",
            Content::WebPage => "a web page",
            Content::Json => "JSON text",
            Content::Checkpoint => "a PyTorch checkpoint or another Python pickle",
            Content::Safetensors => "a safetensors file",
            Content::Gguf => "a GGUF file",
            Content::OrtFormat => "a model in ONNX Runtime's own .ort format",
            Content::OpenVino => "an OpenVINO model",
            Content::Image => "an image",
            Content::Archive => "a compressed archive",
            Content::Npy => "a NumPy array",
            Content::MlirBytecode => "MLIR bytecode",
            Content::OtherBinary => "a binary file",
            Content::OtherText => "text",
        }
    }

    /// What to do about it, if it is something that is often found under a model's name.
    pub fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Content::Empty => "download or export it again",
            Content::LfsPointer => "run `git lfs pull` in its repository",
            Content::WebPage => {
                "the download saved the page about the file; use the link to the raw file"
            }
            Content::Json => {
                "it may be a server's error message or the model's configuration; read it to see"
            }
            Content::Checkpoint => {
                "load it in Python, and save its program: torch.export.save(torch.export.export(module.eval(), example), 'model.pt2')"
            }
            Content::Safetensors => {
                "export the model to ONNX; for a Hugging Face one: optimum-cli export onnx --model NAME FOLDER"
            }
            Content::Gguf => {
                "it is for llama.cpp; use an ONNX export of the model that it was converted from"
            }
            Content::OrtFormat => "use the .onnx file that it was converted from",
            Content::OpenVino => {
                "use the ONNX, TensorFlow or TFLite model that it was converted from"
            }
            Content::Image => {
                "an image is an input, once it is an array: np.save(\"image.npy\", np.asarray(PIL.Image.open(FILE)))"
            }
            Content::Archive => "unpack it, and name the model inside",
            Content::Npy => "an array is an input: give it when the model is run",
            Content::MlirBytecode => {
                "convert it to text with: mlir-opt --allow-unregistered-dialect --mlir-print-op-generic"
            }
            _ => return None,
        })
    }

    fn format(self) -> Option<Format> {
        match self {
            Content::Onnx => Some(Format::Onnx),
            Content::Tflite => Some(Format::Tflite),
            Content::ExportedProgram => Some(Format::Pytorch),
            Content::GraphDef | Content::SavedModel => Some(Format::GraphDef),
            Content::Hdf5 | Content::KerasArchive => Some(Format::Keras),
            _ => None,
        }
    }
}

/// Whether `head` starts a PNG, JPEG, GIF, TIFF, WebP or BMP file.
fn is_image(head: &[u8]) -> bool {
    let signatures: [&[u8]; 6] =
        [b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"];
    signatures.iter().any(|signature| head.starts_with(signature))
        || (head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WEBP"))
        || matches!(head, [b'B', b'M', _, _, _, _, 0, 0, 0, 0, ..])
}

/// The formats that rt reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Onnx,
    Pytorch,
    Tflite,
    GraphDef,
    Keras,
    MxNet,
}

impl Format {
    pub const ALL: [Format; 6] = [
        Format::Onnx,
        Format::Pytorch,
        Format::Tflite,
        Format::GraphDef,
        Format::Keras,
        Format::MxNet,
    ];

    /// The importer that can read the file, or best say what is wrong with it. `head` is `None` for a
    /// pipe or a folder. Text has no importer.
    pub fn of(path: &Path, head: Option<&[u8]>) -> Option<Format> {
        let found = head.and_then(|head| Content::of(head).format());
        match (Format::by_name(path), found) {
            (Some(Format::MxNet), _) => Some(Format::MxNet),
            _ if is_saved_model_folder(path) => Some(Format::GraphDef),
            (None, _) if extension(path) == "mlir" => None,
            // These have real signatures. A protobuf only has a likely first byte.
            (_, Some(Format::Pytorch | Format::Tflite | Format::Keras))
            | (Some(Format::GraphDef), Some(Format::Onnx)) => found,
            (Some(Format::Keras | Format::Pytorch), _)
                if head.is_some_and(|it| !it.starts_with(ZIP)) =>
            {
                Some(Format::Onnx)
            }
            (None, None) if WEIGHTS_ONLY.contains(&extension(path).as_str()) => Some(Format::Onnx),
            (named, _) => named.or(found),
        }
    }

    pub fn by_name(path: &Path) -> Option<Format> {
        match extension(path).as_str() {
            "onnx" => Some(Format::Onnx),
            "pt2" => Some(Format::Pytorch),
            "tflite" => Some(Format::Tflite),
            "pb" | "pbtxt" => Some(Format::GraphDef),
            "keras" | "h5" | "hdf5" => Some(Format::Keras),
            "json" | "params" => Some(Format::MxNet),
            _ => None,
        }
    }
}

pub fn is_saved_model_folder(path: &Path) -> bool {
    path.join("saved_model.pb").is_file()
}

/// In lower case, and empty if there is none.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case_files::cases;
    use crate::testing::data;

    #[test]
    fn a_model_is_known_under_any_name() {
        let tflite = cases("tflite").into_values().next().unwrap().remove("model.tflite").unwrap();
        for (bytes, format, own_name) in [
            (include_bytes!("../../examples/small_cnn.onnx").to_vec(), Format::Onnx, "M.ONNX"),
            (tflite, Format::Tflite, "M.TFLite"),
            (data("graphdef.pb"), Format::GraphDef, "M.PB"),
            (data("sequential.keras"), Format::Keras, "M.KERAS"),
            (data("sequential.h5"), Format::Keras, "M.H5"),
        ] {
            for name in [own_name, "modèle final", "net.v1.2", "53aa51172d14"] {
                assert_eq!(Format::of(Path::new(name), Some(&bytes)), Some(format), "{name}");
            }
        }
    }

    #[test]
    fn text_and_libraries_are_not_claimed() {
        for bytes in
            [&b"\n\tmodule {}\r\n"[..], b"", b"\xff\xfe\n\0m\0", b"\x7fELF\x02", b"ML\xefR\x01"]
        {
            assert_eq!(Format::of(Path::new("input"), Some(bytes)), None, "{bytes:?}");
        }
    }

    #[test]
    fn recognises_files_by_their_first_bytes() {
        let cases: [(&[u8], _); 10] = [
            (b"", Content::Empty),
            (b"version https://git-lfs.github.com/spec/v1\n", Content::LfsPointer),
            (b"\n  <!DOCTYPE html><html>", Content::WebPage),
            (b"{\"error\": \"not found\"}", Content::Json),
            (b"PK\x03\x04\0\0archive/data.pkl", Content::Checkpoint),
            (b"\x80\x02\x8a\x0a", Content::Checkpoint),
            (b"PK\x03\x04\0\0model.onnx", Content::Archive),
            (b"\x40\0\0\0\0\0\0\0{\"w\"", Content::Safetensors),
            // Field 1 with a length of 60 reads as a newline and `<`.
            (b"\n<\n\x05input\x12\x0bPlaceholder", Content::GraphDef),
            (b"\x08\x08\x12\x07pytorch", Content::Onnx),
        ];
        for (bytes, expected) in cases {
            assert_eq!(Content::of(bytes), expected);
        }
    }
}
