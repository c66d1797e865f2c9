//! Pieces of custom syntax that many of upstream's ops have.

use rt_ir::definition::Fields;
use rt_ir::syntax::{OpParser, OpPrinter, ValueToken};
use rt_ir::{Dictionary, Name, OpState, Result, Type, TypeKind, Value};

/// The parts of the parsed `op`, with the attributes that were written in its dictionary.
pub fn state<T: Fields>(op: T, results: &[Type], written: Dictionary) -> Result<OpState> {
    let mut state = op.into_state(results);
    state.add_attributes(written);
    Ok(state)
}

/// Methods of any [`OpParser`].
pub trait Parse {
    /// `separator type`.
    fn type_after(&mut self, separator: &str) -> Result<Type>;
    /// `%a, %b`, perhaps none.
    fn tokens(&mut self) -> Result<Vec<ValueToken>>;
    /// The value that `token` names, which has the type `ty`.
    fn typed(&mut self, token: ValueToken, ty: Type) -> Result<Value>;
    /// The values that `tokens` name, one for each of `types`.
    fn all_typed(&mut self, tokens: &[ValueToken], types: &[Type]) -> Result<Vec<Value>>;
    /// A `%value` of type `ty`.
    fn operand_of(&mut self, ty: Type) -> Result<Value>;
    /// `open %i, %j close`, all of type `index`.
    fn indices(&mut self, open: &str, close: &str) -> Result<Vec<Value>>;
    /// An `@name`.
    fn symbol(&mut self) -> Result<Name>;
    /// The inputs and results of a function type.
    fn function_type(&mut self) -> Result<(&'static [Type], &'static [Type])>;
    /// `-> f32` or `-> (f32, i1)`, if an arrow is next.
    fn optional_results(&mut self) -> Result<Vec<Type>>;
    /// `attributes {...}`, if it is next.
    fn keyword_dictionary(&mut self) -> Result<Dictionary>;
}

impl Parse for dyn OpParser + '_ {
    fn type_after(&mut self, separator: &str) -> Result<Type> {
        self.expect(separator)?;
        self.ty()
    }

    fn tokens(&mut self) -> Result<Vec<ValueToken>> {
        if self.at_value() { self.separated(|p| p.value_token()) } else { Ok(Vec::new()) }
    }

    fn typed(&mut self, token: ValueToken, ty: Type) -> Result<Value> {
        self.resolve(token, Some(ty))
    }

    fn all_typed(&mut self, tokens: &[ValueToken], types: &[Type]) -> Result<Vec<Value>> {
        if tokens.len() != types.len() {
            let (values, types) = (tokens.len(), types.len());
            return Err(
                self.error(&format!("expected one type for each value: {values}, not {types}"))
            );
        }
        tokens.iter().zip(types).map(|(&token, &ty)| self.typed(token, ty)).collect()
    }

    fn operand_of(&mut self, ty: Type) -> Result<Value> {
        let token = self.value_token()?;
        self.typed(token, ty)
    }

    fn indices(&mut self, open: &str, close: &str) -> Result<Vec<Value>> {
        self.delimited(open, close, |p| p.operand_of(Type::index()))
    }

    fn symbol(&mut self) -> Result<Name> {
        self.optional_symbol()?.ok_or_else(|| self.error("expected a symbol, as in `@name`"))
    }

    fn function_type(&mut self) -> Result<(&'static [Type], &'static [Type])> {
        if self.at("(")
            && let TypeKind::Function { inputs, results } = self.ty()?.kind()
        {
            return Ok((inputs, results));
        }
        Err(self.error("expected a function type, as in `(f32) -> f32`"))
    }

    fn optional_results(&mut self) -> Result<Vec<Type>> {
        match self.eat("->") {
            true if self.at("(") => self.delimited("(", ")", |p| p.ty()),
            true => Ok(vec![self.ty()?]),
            false => Ok(Vec::new()),
        }
    }

    fn keyword_dictionary(&mut self) -> Result<Dictionary> {
        match self.eat("attributes") {
            true if self.at("{") => self.optional_dictionary(),
            true => Err(self.error("expected `{`")),
            false => Ok(Dictionary::default()),
        }
    }
}

/// Methods of any [`OpPrinter`], most of them counterparts of those in [`Parse`].
pub trait Print {
    /// `separator` and the type of `value`.
    fn type_after(&mut self, separator: &str, value: Value);
    /// `separator` and the type of the op's only result.
    fn result_after(&mut self, separator: &str);
    /// `open %a, %b close`.
    fn enclosed(&mut self, open: &str, values: &[Value], close: &str);
    /// The op's dictionary, without the attributes that its syntax has `shown` elsewhere.
    fn dictionary(&mut self, shown: &[&str]);
    /// The same, after the keyword `attributes`.
    fn keyword_dictionary(&mut self, shown: &[&str]);
}

impl Print for dyn OpPrinter<'_> + '_ {
    fn type_after(&mut self, separator: &str, value: Value) {
        self.text(separator);
        self.ty(self.module().ty(value));
    }

    fn result_after(&mut self, separator: &str) {
        self.type_after(separator, self.module().result(self.op()));
    }

    fn enclosed(&mut self, open: &str, values: &[Value], close: &str) {
        self.text(open);
        self.values(values);
        self.text(close);
    }

    fn dictionary(&mut self, shown: &[&str]) {
        self.optional_dictionary(remaining(self, shown));
    }

    fn keyword_dictionary(&mut self, shown: &[&str]) {
        let dictionary = remaining(self, shown);
        if !dictionary.is_empty() {
            self.text(" attributes");
            self.optional_dictionary(dictionary);
        }
    }
}

fn remaining(printer: &dyn OpPrinter<'_>, shown: &[&str]) -> Dictionary {
    let (module, op) = (printer.module(), printer.op());
    let is_hidden = |name: &str| name != "operandSegmentSizes" && !shown.contains(&name);
    let mut properties =
        module.properties(op).entries().iter().filter(|(name, _)| is_hidden(name)).peekable();
    match properties.peek() {
        None => module.attributes(op),
        Some(_) => properties.chain(module.attributes(op).entries()).copied().collect(),
    }
}
