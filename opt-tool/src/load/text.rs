//! Reading a file as MLIR text, or saying what it is instead.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rt_ir::{Diagnostic, Result, Source};

/// How much of a file is looked at to tell what it is.
const SNIFF_BYTES: usize = 1024;

/// The files to suggest when a folder is named.
const MODEL_EXTENSIONS: &[&str] = &["onnx", "tflite", "pb", "keras", "h5", "params", "mlir"];

/// The text at `path`, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Arc<Source>> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
    if !is_stdin && path.is_dir() {
        return Err(is_a_folder(path));
    }
    let bytes = if is_stdin { read_stdin() } else { std::fs::read(path) };
    let bytes = bytes.map_err(|error| {
        Diagnostic::error("file::read", format!("cannot read `{name}`: {error}"))
    })?;
    let mut text = decode(bytes, &name)?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(Arc::new(Source { name, text }))
}

fn is_a_folder(path: &Path) -> Diagnostic {
    let error = Diagnostic::error("file::read", format!("`{}` is a folder", path.display()));
    let files = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_model = |file: &PathBuf| {
        let extension = file.extension().unwrap_or_default();
        MODEL_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    };
    match files.filter(is_model).min() {
        Some(file) => error.with_help(format!("name a file in it, such as {}", file.display())),
        None => error,
    }
}

fn read_stdin() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().lock().read_to_end(&mut bytes).map(|_| bytes)
}

fn decode(bytes: Vec<u8>, name: &str) -> Result<String> {
    let not_text = |what: &str| {
        Diagnostic::error("file::format", format!("`{name}` is {what}, not MLIR text"))
    };
    let head = &bytes[..bytes.len().min(SNIFF_BYTES)];
    let markup = head.trim_ascii_start().to_ascii_lowercase();
    match head {
        [b'M', b'L', 0xEF, b'R', ..] => Err(not_text("MLIR bytecode").with_help(format!(
            "convert it with: mlir-opt --allow-unregistered-dialect --mlir-print-op-generic {name} -o text.mlir"
        ))),
        // Windows PowerShell's `>` writes UTF-16.
        [0xFF, 0xFE, ..] => utf16(&bytes, u16::from_le_bytes).ok_or_else(|| not_text("broken UTF-16")),
        [0xFE, 0xFF, ..] => utf16(&bytes, u16::from_be_bytes).ok_or_else(|| not_text("broken UTF-16")),
        _ if head.starts_with(b"version https://git-lfs") => {
            Err(not_text("a Git LFS pointer").with_help("`git lfs pull` fetches the file that it stands for"))
        }
        _ if markup.starts_with(b"<!doctype") || markup.starts_with(b"<html") => {
            Err(not_text("a web page").with_help("download the raw file, not the page that shows it"))
        }
        _ if head.iter().any(|&byte| byte < b'\t') => Err(not_text("a binary file")
            .with_help("a model must be a file, not a pipe, and must not be called .mlir")),
        _ => String::from_utf8(bytes).or_else(|error| without_bad_comments(error.as_bytes(), name)),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

/// Another encoding does no harm in a comment. Anywhere else its meaning would be a guess.
fn without_bad_comments(bytes: &[u8], name: &str) -> Result<String> {
    for (index, line) in bytes.split(|&byte| byte == b'\n').enumerate() {
        let Some(chunk) = line.utf8_chunks().next().filter(|chunk| !chunk.invalid().is_empty())
        else {
            continue;
        };
        let mut outside_strings = chunk.valid().split('"').step_by(2);
        if !outside_strings.any(|part| part.contains("//")) {
            let message = format!("line {} of `{name}` is not UTF-8", index + 1);
            return Err(Diagnostic::error("file::format", message)
                .with_help("save the file as UTF-8, or write such a byte in a string as \\E9"));
        }
    }
    Ok(String::from_utf8_lossy(bytes).into_owned())
}
