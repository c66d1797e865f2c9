//! Reading a file as MLIR text, or saying what it is instead.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rt_import::Content;
use rt_ir::{Diagnostic, Module, Registry, Result, Source, Span};
use rt_parser::{MAX_TEXT_BYTES, ParseOptions};

/// The built-in dialects that upstream lacks.
const OUR_DIALECTS: [&str; 5] = ["graph", "tloop", "stablehlo", "chlo", "tm_tensor"];

/// The text at `path`, or of standard input for `-`.
pub fn read(path: &Path) -> Result<Source> {
    if path == Path::new("-") {
        let name = "<stdin>";
        return decode(name, &rt_parser::read_stream(name, io::stdin().lock(), MAX_TEXT_BYTES)?);
    }
    if path.is_dir() {
        return Err(is_a_folder(path));
    }
    decode(&path.display().to_string(), &rt_parser::read_bytes(path, MAX_TEXT_BYTES)?)
}

/// The text of `bytes`, which are called `name`.
pub fn decode(name: &str, bytes: &[u8]) -> Result<Source> {
    let content = Content::of(bytes);
    // `{-#` opens the resources of a text that has no ops.
    if matches!(content, Content::OtherText | Content::Empty | Content::Json) {
        return rt_parser::decode(name, bytes);
    }
    if content == Content::MlirBytecode && rt_upstream::is_available() {
        return Ok(Source::new(format!("{name} (decoded)"), rt_upstream::decode_bytecode(bytes)?));
    }
    let message = format!("`{name}` is {}, not MLIR text", content.name());
    let help = content
        .remedy()
        .unwrap_or("a model must be a file, not a pipe, and must not be called .mlir");
    Err(Diagnostic::error("file::format", message).with_help(help))
}

/// The module in `range` of `source`. What our parser does not know goes to upstream's, if it is here.
pub fn parse(
    source: &Arc<Source>,
    range: Option<Range<usize>>,
    registry: &Registry,
    allow_unregistered: bool,
) -> Result<Module, Vec<Diagnostic>> {
    let mut options = ParseOptions::default();
    options.allow_unregistered = allow_unregistered;
    options.range = range.clone();
    let ours = match rt_parser::parse(source, registry, &options) {
        Ok(module) => return Ok(module),
        Err(errors) => errors,
    };
    if !rt_upstream::is_available() || ours.iter().any(|error| error.code() == "parse::limit") {
        return Err(ours);
    }
    parse_upstream(source, range, registry, allow_unregistered).map_err(|theirs| {
        // Where upstream has come further, what stopped our parser is not the fault.
        let mentions_ours =
            OUR_DIALECTS.iter().any(|dialect| source.text.contains(&format!(" {dialect}.")));
        let is_unknown = ours.first().is_some_and(|error| {
            ["parse::unknown_op", "parse::unregistered"].contains(&error.code())
        });
        let is_further = start(&theirs) > start(&ours)
            || (is_unknown && start(&theirs) == start(&ours) && is_about_an_op(&theirs));
        let is_ambiguous = is_unknown && are_in_an_op_without_dialect(source, &ours, &theirs);
        if is_further && !mentions_ours && !is_ambiguous { theirs } else { ours }
    })
}

/// Whether both parsers stop on the line of an op whose name has no dialect. Upstream has then only
/// guessed the op: it takes the `constant` of an old text for `func.constant`.
fn are_in_an_op_without_dialect(
    source: &Source,
    ours: &[Diagnostic],
    theirs: &[Diagnostic],
) -> bool {
    let (Some(name), Some(fault)) = (first_span(ours), first_span(theirs)) else { return false };
    let between = source.text.get(name.start as usize..fault.start as usize);
    !source.text[name.range()].contains('.') && between.is_some_and(|text| !text.contains('\n'))
}

/// Whether upstream's first error is a fault that it found in an op which it knows.
fn is_about_an_op(errors: &[Diagnostic]) -> bool {
    errors.first().is_some_and(|error| error.message().contains("' op "))
}

/// Like [`parse`], with upstream's parser alone.
pub fn parse_upstream(
    source: &Arc<Source>,
    range: Option<Range<usize>>,
    registry: &Registry,
    allow_unregistered: bool,
) -> Result<Module, Vec<Diagnostic>> {
    let module = rt_upstream::read(source, range.unwrap_or(0..source.text.len()), registry)?;
    if allow_unregistered || !rt_upstream::has_unknown_ops(&module) {
        Ok(module)
    } else {
        Err(Vec::new())
    }
}

/// Whether `module` has ops of which upstream can say nothing.
pub fn has_our_ops(module: &Module) -> bool {
    module
        .walk(module.root())
        .into_iter()
        .any(|op| OUR_DIALECTS.contains(&module.kind(op).dialect()))
}

/// Where the first of `errors` points.
fn first_span(errors: &[Diagnostic]) -> Option<Span> {
    errors.first()?.labels().first()?.location.span()
}

fn start(errors: &[Diagnostic]) -> Option<u32> {
    Some(first_span(errors)?.start)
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
