//! A recursive-descent parser for MLIR text.
//!
//! It recurses only where the text nests, up to [`MAX_NESTING`]. After an error it skips to the
//! next op, so that one run reports several.

mod aliases;
mod attributes;
mod custom;
mod elements;
mod expressions;
mod file;
mod locations;
mod numbers;
mod opaque;
mod ops;
mod parametric;
mod partial;
mod postfix;
mod recovery;
mod regions;
mod resources;
mod subset;
mod tokens;
mod types;
mod values;

use std::ops::Range;
use std::sync::Arc;

use rt_ir::{Attribute, Diagnostic, MAX_NESTING, Module, Op, OpKind, Registry, Result, Source};

use self::aliases::Aliases;
use self::partial::Notes;
pub use self::partial::{Mention, OpText, Partial, parse_partial};
use self::recovery::Errors;
use self::regions::BlockScope;
use self::values::Values;
use crate::lexer::{Kind, Token, token_at};
use crate::read::{MAX_TEXT_BYTES, too_large};

/// A module keeps its source for diagnostics, but not a resource section longer than this.
const MAX_KEPT_RESOURCE_BYTES: usize = 1 << 20;

/// How to read a text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ParseOptions {
    /// Keep ops, types and attributes that the registry does not define, as opaque ones.
    pub allow_unregistered: bool,
    /// Upstream MLIR has accepted the text, so any of its ops that fails our rules is kept opaque.
    pub is_verified_upstream: bool,
    /// Read only these bytes of the source.
    pub range: Option<Range<usize>>,
}

/// Reads and verifies `text`.
pub fn parse_str(text: &str, registry: &Registry) -> Result<Module, Vec<Diagnostic>> {
    let source = Arc::new(Source::new("<text>", text));
    let module = parse(&source, registry, &ParseOptions::default())?;
    rt_ir::verify(&module).map(|()| module)
}

/// Reads the whole of `text` as one attribute, which may be a type or a location.
pub fn parse_attribute(text: &str, registry: &Registry) -> Result<Attribute> {
    let source = Source::new("<text>", text);
    let mut parser = Parser::new(&source, 0..text.len(), registry, &ParseOptions::default());
    let attribute = parser.attribute(None)?;
    parser.take(Kind::End, "the end of the attribute").map(|_| attribute)
}

/// Reads `source` without verifying it. Ops that are not inside one `builtin.module` are put in one.
pub fn parse(
    source: &Arc<Source>,
    registry: &Registry,
    options: &ParseOptions,
) -> Result<Module, Vec<Diagnostic>> {
    if source.text.len() as u64 > MAX_TEXT_BYTES {
        return Err(vec![too_large(&source.name, MAX_TEXT_BYTES)]);
    }
    let range = options.range.clone().unwrap_or(0..source.text.len());
    let mut parser = Parser::new(source, range.clone(), registry, options);
    let code_end = parser.file();
    let Parser { mut module, errors, generic_ops, .. } = parser;
    errors.finish()?;
    module.pin_unseen_weights();
    if options.allow_unregistered {
        subset::keep_unsupported_opaque(&mut module, generic_ops, options.is_verified_upstream);
    }
    module.set_source(if range.end - code_end > MAX_KEPT_RESOURCE_BYTES {
        Arc::new(Source::new(source.name.clone(), &source.text[..code_end]))
    } else {
        source.clone()
    });
    Ok(module)
}

struct Parser<'a> {
    text: &'a str,
    file_name: &'a str,
    registry: &'a Registry,
    allow_unregistered: bool,
    module: Module,
    /// The next token.
    token: Token,
    /// Where the last token that was taken ends.
    previous_end: usize,
    /// How many regions, types, attributes and locations are open.
    depth: usize,
    /// The dialect whose ops may be written without their prefix.
    default_dialect: &'static str,
    aliases: Aliases<'a>,
    values: Values<'a>,
    /// The block names of each open region, innermost last.
    blocks: Vec<BlockScope<'a>>,
    /// The ops of upstream's dialects that were written in generic form, inner ones first.
    generic_ops: Vec<Op>,
    errors: Errors,
    /// Where things are written, if an editor has asked.
    notes: Option<Box<Notes<'a>>>,
}

impl<'a> Parser<'a> {
    fn new(
        source: &'a Source,
        Range { start, end }: Range<usize>,
        registry: &'a Registry,
        options: &ParseOptions,
    ) -> Self {
        let unregistered = || OpKind::Unregistered("builtin.module".into());
        let root = registry.op("builtin.module").map_or_else(unregistered, OpKind::Registered);
        let mut module = Module::new(root, registry);
        let text = &source.text[..end];
        Parser {
            text,
            file_name: &source.name,
            registry,
            allow_unregistered: options.allow_unregistered,
            token: token_at(text, start),
            previous_end: start,
            depth: 0,
            default_dialect: "builtin",
            aliases: Aliases::default(),
            values: Values::new(&mut module, &text[start..]),
            blocks: Vec::new(),
            generic_ops: Vec::new(),
            errors: Errors::default(),
            notes: None,
            module,
        }
    }

    /// Runs `inner` one level deeper.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(self.depth + 1)?;
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// Notes that the text nests `depth` deep here.
    #[inline]
    fn reach(&mut self, depth: usize) -> Result<()> {
        self.aliases.deepest = self.aliases.deepest.max(depth);
        if depth > MAX_NESTING { Err(self.too_deep()) } else { Ok(()) }
    }

    #[cold]
    fn too_deep(&self) -> Diagnostic {
        Diagnostic::error("parse::limit", format!("the text nests over {MAX_NESTING} levels deep"))
            .with_label(self.token.location(), "the limit is reached here")
    }

    fn is_registered_dialect(&self, name: &str) -> bool {
        self.registry.dialects().iter().any(|dialect| dialect.name == name)
    }
}
