//! Reading a file as MLIR text, or saying what it is instead.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rt_import::Content;
use rt_ir::{Diagnostic, Result, Source};

/// The text at `path`, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Source> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "<stdin>".to_owned() } else { path.display().to_string() };
    if !is_stdin && path.is_dir() {
        return Err(is_a_folder(path));
    }
    let bytes = if is_stdin { read_stdin() } else { std::fs::read(path) };
    let bytes = bytes.map_err(|error| {
        Diagnostic::error("file::read", format!("cannot read `{name}`: {error}"))
    })?;
    decode(&name, &bytes)
}

/// The text of `bytes`, which are called `name`.
pub fn decode(name: &str, bytes: &[u8]) -> Result<Source> {
    let content = Content::of(bytes);
    // `{-#` opens the resources of a text that has no ops.
    if matches!(content, Content::OtherText | Content::Empty | Content::Json) {
        return rt_parser::decode(name, bytes);
    }
    let message = format!("`{name}` is {}, not MLIR text", content.name());
    let help = content
        .remedy()
        .unwrap_or("a model must be a file, not a pipe, and must not be called .mlir");
    Err(Diagnostic::error("file::format", message).with_help(help))
}

fn is_a_folder(path: &Path) -> Diagnostic {
    let error = Diagnostic::error("file::read", format!("`{}` is a folder", path.display()));
    let files = std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let can_be_opened = |file: &PathBuf| {
        rt_import::has_model_name(file)
            || file.extension().is_some_and(|it| it.eq_ignore_ascii_case("mlir"))
    };
    match files.filter(can_be_opened).min() {
        Some(file) => error.with_help(format!("name a file in it, such as {}", file.display())),
        None => error,
    }
}

fn read_stdin() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().lock().read_to_end(&mut bytes).map(|_| bytes)
}
