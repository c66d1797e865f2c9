//! The parser as an op's custom syntax sees it.

use rt_ir::syntax::{OpParser, ValueToken};
use rt_ir::{
    Attribute, Block, Diagnostic, Dictionary, Expr, Module, Name, Region, Result, Type, Value,
};

use super::Parser;
use super::tokens::syntax_error;
use crate::lexer::{Kind, token_at};

impl OpParser for Parser<'_> {
    fn module(&mut self) -> &mut Module {
        &mut self.module
    }

    fn at(&self, token: &str) -> bool {
        Parser::at(self, token)
    }

    /// The results of the next op are no operands of this one, as in `scf.yield` before `%a = ...`.
    fn at_value(&self) -> bool {
        let starts_line = || self.text[self.previous_end..self.token.start].contains('\n');
        let follows_name =
            || self.text[..self.previous_end].ends_with(|c: char| c.is_ascii_alphanumeric());
        let is_result = || token_at(self.text, self.token.end).kind == Kind::Equal;
        self.token.kind == Kind::ValueName && !(starts_line() && follows_name() && is_result())
    }

    fn eat(&mut self, token: &str) -> bool {
        Parser::eat(self, token)
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        Parser::expect(self, token)
    }

    fn error(&self, message: &str) -> Diagnostic {
        match message.strip_prefix("expected ") {
            Some(what) => self.expected(what),
            None if self.text[self.previous_end..self.token.start].contains('\n') => syntax_error(
                message,
                self.since(self.text.floor_char_boundary(self.previous_end - 1)),
            ),
            None => syntax_error(message, self.token.location()),
        }
    }

    fn keyword(&mut self) -> Result<Name> {
        let token = self.take(Kind::Identifier, "a keyword")?;
        Ok(self.text_of(token).into())
    }

    fn integer(&mut self) -> Result<i64> {
        Parser::integer(self)
    }

    fn string(&mut self) -> Result<Name> {
        Parser::string(self)
    }

    fn optional_symbol(&mut self) -> Result<Option<Name>> {
        if self.token.kind == Kind::SymbolName { self.symbol().map(Some) } else { Ok(None) }
    }

    fn ty(&mut self) -> Result<Type> {
        Parser::ty(self)
    }

    fn attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        Parser::attribute(self, ty)
    }

    fn optional_dictionary(&mut self) -> Result<Dictionary> {
        Parser::optional_dictionary(self)
    }

    fn value_token(&mut self) -> Result<ValueToken> {
        Parser::value_token(self)
    }

    fn resolve(&mut self, token: ValueToken, ty: Option<Type>) -> Result<Value> {
        Parser::resolve(self, token, ty)
    }

    fn expr(&mut self) -> Result<Expr> {
        self.expression(true)
    }

    fn skip_location(&mut self) -> Result<()> {
        self.trailing_location().map(|_| ())
    }

    fn argument_location(&mut self, token: ValueToken) -> Result<()> {
        Parser::argument_location(self, token)
    }

    fn successor(&mut self) -> Result<Block> {
        Parser::successor(self)
    }

    fn region(&mut self, arguments: &[(ValueToken, Type)]) -> Result<Region> {
        Parser::region(self, arguments)
    }
}
