//! Reading text and bytecode with upstream's parser, which knows the syntax of all its dialects.

use std::ops::Range;
use std::sync::Arc;

use melior::Context;
use melior::ir::Module as TheirModule;
use melior::ir::operation::{OperationLike, OperationPrintingFlags};
use rt_ir::{
    Diagnostic, Location, LocationKind, Module, Name, Registry, Result, Source, Span, Value,
};

use super::crossing::{self, Holder, Listener, Message, holders};

/// Upstream's parser recurses without a limit, so text that nests deeper is kept from it.
const MAX_NESTING: usize = 400;

/// The module in `range` of `source`, with spans that point into it. Ops that `registry` lacks, or
/// that go beyond our subsets, are opaque.
pub fn read(
    source: &Arc<Source>,
    range: Range<usize>,
    registry: &Registry,
) -> Result<Module, Vec<Diagnostic>> {
    let text = &source.text[range.clone()];
    if nesting(text) > MAX_NESTING {
        return Err(Vec::new());
    }
    let lines = Lines::new(source, range);
    let context = crossing::context();
    let listener = Listener::attach(&context);
    let Some(theirs) = parse(&context, text.as_bytes()) else {
        return Err(listener.diagnostics(|message| lines.of_message(message)));
    };
    let mut module = crossing::translate(&theirs, registry).map_err(|error| vec![error])?;
    for holder in holders(&module) {
        lines.restore(&mut module, holder);
    }
    // What follows the code is the weights, in hexadecimal.
    let code = source.text.rfind("{-#").map_or(source.clone(), |end| {
        Arc::new(Source::new(source.name.clone(), &source.text[..end]))
    });
    module.set_source(if code.text.len() >= lines.end_of_ops(&module) {
        code
    } else {
        source.clone()
    });
    Ok(module)
}

/// The text of the bytecode `bytes`.
pub fn decode_bytecode(bytes: &[u8]) -> Result<String> {
    let context = crossing::context();
    let listener = Listener::attach(&context);
    let Some(theirs) = parse(&context, bytes) else {
        let said = listener.diagnostics(|_| None);
        let reason = said.first().map_or("it is damaged", Diagnostic::message);
        return Err(Diagnostic::error(
            "upstream::said",
            format!("upstream cannot read this bytecode: {reason}"),
        ));
    };
    let flags = OperationPrintingFlags::new().enable_debug_info(true, false);
    theirs.as_operation().to_string_with_flags(flags).map_err(crossing::unreadable)
}

/// melior's own takes only text.
#[expect(unsafe_code, reason = "calls MLIR's C interface")]
fn parse<'c>(context: &'c Context, bytes: &[u8]) -> Option<TheirModule<'c>> {
    // The lexer relies on a zero after the last byte.
    let ended = [bytes, &[0]].concat();
    let text = mlir_sys::MlirStringRef { data: ended.as_ptr().cast(), length: bytes.len() };
    // SAFETY: the context is alive, and the parser copies what it keeps of `text`.
    unsafe { TheirModule::from_option_raw(mlir_sys::mlirModuleCreateParse(context.to_raw(), text)) }
}

fn nesting(text: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
        let mut previous = 0;
        for byte in line.bytes() {
            match byte {
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b'>' if previous == b'-' => {}
                b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
                _ => {}
            }
            (deepest, previous) = (deepest.max(depth), byte);
        }
    }
    deepest
}

/// Turns the lines and columns that upstream gives into spans.
struct Lines<'s> {
    text: &'s str,
    starts: Vec<usize>,
}

impl<'s> Lines<'s> {
    fn new(source: &'s Source, range: Range<usize>) -> Self {
        let breaks =
            source.text[range.clone()].match_indices('\n').map(|(at, _)| range.start + at + 1);
        Lines { text: &source.text, starts: std::iter::once(range.start).chain(breaks).collect() }
    }

    /// The word at a `line` and `column`, which count from 1.
    fn word(&self, (line, column): (u32, u32)) -> Option<Span> {
        let start =
            self.starts.get((line as usize).checked_sub(1)?)? + (column as usize).checked_sub(1)?;
        let rest = self.text.get(start..)?;
        let length = rest
            .find(|c: char| !c.is_alphanumeric() && !"%@^#!\"_.$".contains(c))
            .unwrap_or(rest.len());
        let length = length.max(rest.chars().next().map_or(0, char::len_utf8));
        Some(Span { start: start as u32, end: (start + length) as u32 })
    }

    fn of_message(&self, message: &Message) -> Option<Location> {
        let (file, position) = message.position.as_ref()?;
        if !is_our_text(file) {
            return None;
        }
        Some(Location::default().with_span(self.word(*position)?))
    }

    /// Gives `holder` its span and the names that the text has, in place of upstream's numbering.
    fn restore(&self, module: &mut Module, holder: Holder) {
        let (written, values): (Location, Vec<Value>) = match holder {
            Holder::Op(op) => (module.location(op), module.results(op).collect()),
            Holder::Argument(value) => (module.value_location(value), vec![value]),
        };
        let span = match written.kind() {
            Some(LocationKind::File { file, start, .. }) if is_our_text(file) => self.word(*start),
            _ => None,
        };
        let location =
            span.map_or(written.without_span(), |span| Location::default().with_span(span));
        let name = match holder {
            Holder::Op(op) => {
                module.set_location(op, location);
                span.and_then(|span| self.name_before(span)).filter(|_| values.len() == 1)
            }
            Holder::Argument(value) => {
                module.set_value_location(value, location);
                span.and_then(|span| self.text[span.range()].strip_prefix('%'))
            }
        };
        for value in values {
            module.set_value_name(
                value,
                name.filter(|it| !it.starts_with(|c: char| c.is_ascii_digit())).map(Name::from),
            );
        }
    }

    /// The `x` of `%x = ` before the name of an op.
    fn name_before(&self, span: Span) -> Option<&'s str> {
        let before = self.text[..span.start as usize].trim_end().strip_suffix('=')?.trim_end();
        let (_, name) = before.rsplit_once('%')?;
        if name.chars().all(|c| c.is_alphanumeric() || "_.$".contains(c)) {
            Some(name)
        } else {
            None
        }
    }

    fn end_of_ops(&self, module: &Module) -> usize {
        let spans =
            module.walk(module.root()).into_iter().filter_map(|op| module.location(op).span());
        spans.map(|span| span.end as usize).max().unwrap_or(0)
    }
}

/// Upstream gives text in memory no name, and prints that as a dash.
fn is_our_text(file: &str) -> bool {
    file.is_empty() || file == "-"
}
