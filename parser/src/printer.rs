//! Writing IR as MLIR text.

mod aliases;
mod custom;
mod names;
mod ops;
mod resources;

use std::io;
use std::sync::Arc;

use rt_ir::definition::OpInfo;
use rt_ir::syntax::spelling::HEX_ABOVE;
use rt_ir::{Module, Op, Source, Span, Traits, Value, ValueDef};

use self::aliases::Aliases;
use self::names::Names;

/// The key under which an op keeps properties that are not a dictionary with entries. No other
/// attribute can have it.
pub(crate) const WHOLE_PROPERTIES: &str = "";

/// How to write a text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Write every op in generic form.
    pub generic: bool,
    /// Write the `loc(...)` of ops and block arguments.
    pub debug_info: bool,
    /// Write affine maps, sets and locations where they are used, and not as aliases.
    pub local_scope: bool,
    /// Number the values as upstream does, whatever names they have.
    pub renumber: bool,
    /// Leave out the contents of constants that have more elements than this.
    pub elide_elements_above: Option<usize>,
    /// Leave out the weights whose hex string would be longer than this.
    pub elide_resources_above: Option<usize>,
    /// Write a `dense` attribute that has more elements than this in hex.
    pub hex_above: usize,
}

impl Default for PrintOptions {
    fn default() -> PrintOptions {
        PrintOptions {
            generic: false,
            debug_info: false,
            local_scope: false,
            renumber: false,
            elide_elements_above: None,
            elide_resources_above: None,
            hex_above: HEX_ABOVE,
        }
    }
}

impl PrintOptions {
    /// These options, leaving out the bytes of all weights but not their names.
    pub fn without_weights(self) -> PrintOptions {
        PrintOptions { elide_resources_above: Some(0), ..self }
    }
}

/// The text of `module`, with its weights.
pub fn print(module: &Module) -> String {
    print_op(module, module.root(), &PrintOptions::default())
}

/// The text of `op`.
pub fn print_op(module: &Module, op: Op, options: &PrintOptions) -> String {
    let mut bytes = Vec::new();
    write_op(&mut bytes, module, op, options).expect("a vector takes any write");
    String::from_utf8(bytes).expect("the printer writes UTF-8")
}

/// Writes the text of `op` to `out`. Weights are encoded as they are written.
pub fn write_op(
    out: &mut dyn io::Write,
    module: &Module,
    op: Op,
    options: &PrintOptions,
) -> io::Result<()> {
    let mut printer = Printer::new(module, op, options);
    printer.operation(op);
    let (before, after) = printer.aliases.definitions();
    for part in [&before, &printer.out, &after] {
        out.write_all(part.as_bytes())?;
    }
    resources::write(out, module, op, printer.aliases.weights(), options)
}

/// Makes the text of `module`, without its weights, the source that its diagnostics point into.
/// This is how a model that was imported from a binary file gets spans.
pub fn attach_source(module: &mut Module, name: impl Into<String>) {
    let options = PrintOptions::default();
    let mut printer = Printer::new(module, module.root(), &options);
    printer.spans = Some(Spans::default());
    printer.operation(module.root());
    let (before, after) = printer.aliases.definitions();
    let Spans { ops, arguments } = printer.spans.unwrap_or_default();
    let (names, text) = (printer.names, [before.as_str(), &printer.out, &after].concat());

    let shift = |span: Span| {
        Span::from(span.start as usize + before.len()..span.end as usize + before.len())
    };
    for (op, span) in ops {
        module.set_location(op, module.location(op).with_span(shift(span)));
        module.results(op).for_each(|result| module.set_written_name(result, names.of(result)));
    }
    for (value, span) in arguments {
        module.set_value_location(value, module.value_location(value).with_span(shift(span)));
        module.set_written_name(value, names.of(value));
    }
    module.set_source(Arc::new(Source::new(name, text)));
}

/// The dialect whose prefix may be left out directly inside an op defined by `info`, as upstream
/// has it for `return` in `func.func`.
pub(crate) fn default_dialect_inside(info: &OpInfo) -> Option<&'static str> {
    let is_scope = info.traits.contains(Traits::ISOLATED)
        && info.traits.intersects(Traits::SYMBOL | Traits::SYMBOL_TABLE);
    if is_scope { Some(info.name.split_once('.').map_or("", |(dialect, _)| dialect)) } else { None }
}

struct Printer<'m> {
    module: &'m Module,
    options: &'m PrintOptions,
    out: String,
    names: Names,
    aliases: Aliases<'m>,
    /// The op being printed.
    op: Op,
    indent: usize,
    /// The dialect whose prefix is left out in the region being printed.
    default_dialect: Option<&'static str>,
    /// What `default_dialect` becomes in the regions of `op`.
    inner_dialect: Option<&'static str>,
    spans: Option<Spans>,
}

/// Where in the output each op's name and each block argument is.
#[derive(Default)]
struct Spans {
    ops: Vec<(Op, Span)>,
    arguments: Vec<(Value, Span)>,
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module, op: Op, options: &'m PrintOptions) -> Printer<'m> {
        Printer {
            module,
            options,
            out: String::new(),
            names: Names::new(module, op, options),
            aliases: Aliases::new(module, options),
            op,
            indent: 0,
            default_dialect: Some("builtin"),
            inner_dialect: None,
            spans: None,
        }
    }

    /// Writes `%name`.
    #[inline]
    fn value(&mut self, value: Value) {
        let start = self.out.len();
        self.out.push('%');
        self.out.push_str(self.names.of(value));
        // An argument is written before its block starts only where it is defined.
        if let Some(spans) = &mut self.spans
            && matches!(self.module.def(value), ValueDef::Argument(..))
            && self.names.is_pending(value)
        {
            spans.arguments.push((value, (start..self.out.len()).into()));
        }
    }
}
