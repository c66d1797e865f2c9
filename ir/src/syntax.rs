//! What an op's custom syntax is written against. The parser crate implements both traits.

mod numbers;
#[doc(hidden)]
pub mod spelling;

use crate::{
    Attribute, Block, Diagnostic, Dictionary, Expr, Module, Name, Op, Region, Result, Span, Type,
    Value,
};

/// A `%name` or `%name#1` that has been read, but not yet looked up or defined.
#[derive(Clone, Copy, Debug)]
pub struct ValueToken(pub Span);

/// Reads one op, from just after its name. Only rt implements this, and it may gain methods.
pub trait OpParser {
    /// The module being read into.
    fn module(&mut self) -> &mut Module;
    /// Whether the next token is the punctuation or keyword `token`.
    fn at(&self, token: &str) -> bool;
    /// Whether the next token is a `%name`.
    fn at_value(&self) -> bool;
    /// Takes the next token if it is `token`.
    fn eat(&mut self, token: &str) -> bool;
    /// Takes the next token, which must be `token`.
    fn expect(&mut self, token: &str) -> Result<()>;
    /// An error at the next token.
    fn error(&self, message: &str) -> Diagnostic;
    /// A bare identifier.
    fn keyword(&mut self) -> Result<Name>;
    /// An integer, perhaps negative.
    fn integer(&mut self) -> Result<i64>;
    /// A string literal.
    fn string(&mut self) -> Result<Name>;
    /// An `@name`, if one is next.
    fn optional_symbol(&mut self) -> Result<Option<Name>>;
    /// A type.
    fn ty(&mut self) -> Result<Type>;
    /// An attribute. Given `ty`, one that is written without its `: type`.
    fn attribute(&mut self, ty: Option<Type>) -> Result<Attribute>;
    /// A `{name = value, ...}`, or the empty dictionary if none is next.
    fn optional_dictionary(&mut self) -> Result<Dictionary>;
    /// A `%name`.
    fn value_token(&mut self) -> Result<ValueToken>;
    /// The value that `token` names. With `ty` it must have that type, and may be defined later.
    fn resolve(&mut self, token: ValueToken, ty: Option<Type>) -> Result<Value>;
    /// An integer expression over symbols and `index` values. The value `%name` becomes the
    /// variable whose number is its [`Value::index`].
    fn expr(&mut self) -> Result<Expr>;
    /// The `loc(...)` of the region argument `token`, if one is next.
    fn argument_location(&mut self, token: ValueToken) -> Result<()>;
    /// Reads and drops a `loc(...)`, if one is next.
    fn skip_location(&mut self) -> Result<()>;
    /// A `^name`.
    fn successor(&mut self) -> Result<Block>;
    /// A `{ ... }` whose entry block has `arguments`, which the op has already read. With neither
    /// arguments nor ops, the region has no block.
    fn region(&mut self, arguments: &[(ValueToken, Type)]) -> Result<Region>;
}

impl dyn OpParser + '_ {
    /// A `%name` that is already defined.
    pub fn operand(&mut self) -> Result<Value> {
        let token = self.value_token()?;
        self.resolve(token, None)
    }

    /// The position in `words` of the next token. A word that is no identifier is written as a string.
    pub fn one_of(&mut self, words: &[&str]) -> Result<usize> {
        if let Some(position) = words.iter().position(|word| self.eat(word)) {
            return Ok(position);
        }
        let error = self.error(&format!("expected one of {}", words.join(", ")));
        let (written, error) = match self.keyword() {
            Ok(word) => (word, error.with_suggestion(&word, words.iter().copied())),
            Err(_) => (self.string().map_err(|_| error.clone())?, error),
        };
        words.iter().position(|&word| word == written.as_str()).ok_or(error)
    }

    /// `open item, item, ... close`, perhaps with no items.
    pub fn delimited<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl FnMut(&mut dyn OpParser) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let items = if self.at(close) { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// `item, item, ...`, at least one.
    pub fn separated<T>(
        &mut self,
        mut item: impl FnMut(&mut dyn OpParser) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// Writes one op, from just after its name. Only rt implements this, and it may gain methods.
pub trait OpPrinter<'m> {
    /// The module being printed.
    fn module(&self) -> &'m Module;
    /// The op being printed.
    fn op(&self) -> Op;
    /// Plain text.
    fn text(&mut self, text: &str);
    /// A `%name`.
    fn value(&mut self, value: Value);
    /// A type.
    fn ty(&mut self, ty: Type);
    /// An attribute.
    fn attribute(&mut self, attribute: Attribute);
    /// An attribute without its `: type`.
    fn untyped_attribute(&mut self, attribute: Attribute);
    /// An `@name`.
    fn symbol(&mut self, name: Name);
    /// A space and `{name = value, ...}`, or nothing if `dictionary` is empty.
    fn optional_dictionary(&mut self, dictionary: Dictionary);
    /// The counterpart of [`OpParser::expr`].
    fn expr(&mut self, expr: Expr);
    /// A space and the `loc(...)` of the block argument `value`, if locations are being printed.
    fn argument_location(&mut self, value: Value);
    /// A `^name`.
    fn successor(&mut self, block: Block);
    /// A `{ ... }`.
    fn region(&mut self, region: Region, style: RegionStyle);
}

/// Which parts of a region an op's syntax leaves out.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegionStyle {
    /// The op prints the entry block's arguments itself.
    pub hide_arguments: bool,
    /// The terminator is implied.
    pub hide_terminator: bool,
}

impl dyn OpPrinter<'_> + '_ {
    /// `item, item, ...`.
    pub fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T),
    ) {
        for (position, each) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            item(self, each);
        }
    }

    /// The counterpart of `one_of` on an [`OpParser`].
    pub fn word(&mut self, word: &str) {
        let is_identifier = word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_identifier { self.text(word) } else { self.attribute(Attribute::string(word)) }
    }

    /// `%a, %b, ...`.
    pub fn values(&mut self, values: &[Value]) {
        self.separated(values, |p, &value| p.value(value));
    }

    /// The types of `values`, separated by commas.
    pub fn types_of(&mut self, values: impl IntoIterator<Item = Value>) {
        self.separated(values, |p, value| p.ty(p.module().ty(value)));
    }
}

/// The syntax of an op that defines none: `%a, %b {name = value} (regions) : result types`.
pub(crate) mod default {
    use super::{OpParser, OpPrinter, RegionStyle};
    use crate::definition::OpInfo;
    use crate::{OpKind, OpState, Result};

    pub fn parse(parser: &mut dyn OpParser, info: &'static OpInfo) -> Result<OpState> {
        let mut state = OpState::new(OpKind::Registered(info));
        if !info.operands.is_empty() && parser.at_value() {
            state.operands = parser.separated(|p| p.operand())?.into();
        }
        state.add_attributes(parser.optional_dictionary()?);
        if parser.at("(") {
            state.regions = parser.delimited("(", ")", |p| p.region(&[]))?;
        }
        if parser.eat(":") {
            state.result_types = parser.separated(|p| p.ty())?.into();
        }
        Ok(state)
    }

    pub fn print(printer: &mut dyn OpPrinter<'_>) {
        let (module, op) = (printer.module(), printer.op());
        if !module.operands(op).is_empty() {
            printer.text(" ");
            printer.values(module.operands(op));
        }
        let entries = module.properties(op).entries().iter().chain(module.attributes(op).entries());
        printer.optional_dictionary(entries.copied().collect());
        if !module.regions(op).is_empty() {
            printer.text(" (");
            printer.separated(module.regions(op), |p, &r| p.region(r, RegionStyle::default()));
            printer.text(")");
        }
        if module.results(op).len() > 0 {
            printer.text(" : ");
            printer.types_of(module.results(op));
        }
    }
}
