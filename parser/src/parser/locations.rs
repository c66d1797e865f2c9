//! `loc(...)`.

use rt_ir::{AttributeKind, Location, LocationKind, Op, Result, Span, Value};

use super::Parser;
use super::aliases::Printed;
use super::tokens::invalid;
use crate::lexer::{Kind, Token};

/// The location after an op or argument. Upstream prints the aliases for these at the end of the
/// file, after their uses.
#[derive(Clone, Copy)]
pub(super) enum TrailingLocation {
    Known(Location),
    Later(Token),
}

/// What a location belongs to.
#[derive(Clone, Copy)]
pub(super) enum Located {
    Op(Op),
    Argument(Value),
}

pub(super) struct DeferredLocation {
    owner: Located,
    span: Span,
    alias: Token,
}

impl Parser<'_> {
    /// A `loc(...)`, if one is next.
    #[inline]
    pub(super) fn trailing_location(&mut self) -> Result<Option<TrailingLocation>> {
        if !self.eat("loc") {
            return Ok(None);
        }
        let alias = self.peek();
        if alias.kind == Kind::HashName && self.is_alias(alias) && !self.is_defined_alias(alias) {
            self.expect("(")?;
            self.bump();
            return self.expect(")").map(|()| Some(TrailingLocation::Later(alias)));
        }
        self.parenthesised_location().map(|location| Some(TrailingLocation::Known(location)))
    }

    /// Gives `owner`, which is at `span`, the location that was written after it.
    pub(super) fn locate(&mut self, owner: Located, span: Span, written: TrailingLocation) {
        match (written, owner) {
            (TrailingLocation::Later(alias), _) => {
                self.aliases.deferred_locations.push(DeferredLocation { owner, span, alias });
            }
            (TrailingLocation::Known(location), Located::Op(op)) => {
                self.module.set_location(op, location.with_span(span));
            }
            (TrailingLocation::Known(location), Located::Argument(value)) => {
                self.module.set_value_location(value, location.with_span(span));
            }
        }
    }

    pub(super) fn resolve_deferred_locations(&mut self) {
        for deferred in std::mem::take(&mut self.aliases.deferred_locations) {
            if self.errors.is_fatal {
                return;
            }
            match self.location_alias(deferred.alias) {
                Ok(found) => {
                    self.locate(deferred.owner, deferred.span, TrailingLocation::Known(found))
                }
                Err(error) => self.errors.report(error),
            }
        }
    }

    pub(super) fn parenthesised_location(&mut self) -> Result<Location> {
        self.expect("(")?;
        let location = self.location()?;
        self.expect(")").map(|()| location)
    }

    fn location(&mut self) -> Result<Location> {
        if self.token.kind == Kind::HashName {
            let location = self.location_alias(self.token)?;
            self.bump();
            return Ok(location);
        }
        let kind = self.nested(|parser| {
            if parser.token.kind == Kind::String {
                parser.named_location()
            } else if parser.eat("unknown") {
                Ok(LocationKind::Unknown)
            } else if parser.eat("callsite") {
                parser.call_site()
            } else if parser.eat("fused") {
                parser.fused_location()
            } else {
                Err(parser.expected("a location"))
            }
        });
        kind.map(Location::new)
    }

    fn location_alias(&mut self, token: Token) -> Result<Location> {
        match self.attribute_alias(token, Printed::AsAlias)?.kind() {
            AttributeKind::Location(location) => Ok(*location),
            _ => Err(invalid(
                format!("`{}` is not a location", self.text_of(token)),
                token.location(),
            )),
        }
    }

    fn named_location(&mut self) -> Result<LocationKind> {
        let name = self.string()?;
        if self.at("(") {
            let inner = self.parenthesised_location()?;
            return Ok(match inner.kind() {
                Some(LocationKind::Unknown) => LocationKind::Named(name),
                _ => LocationKind::NamedAt(name, inner),
            });
        }
        if !self.eat(":") {
            return Ok(LocationKind::Named(name));
        }
        let line = self.count("a line number")?;
        let start = (line, if self.eat(":") { self.count("a column number")? } else { 0 });
        let mut end = start;
        if self.eat("to") {
            let line = if self.at(":") { line } else { self.count("a line number")? };
            self.expect(":")?;
            end = (line, self.count("a column number")?);
        }
        Ok(LocationKind::File { file: name, start, end })
    }

    fn call_site(&mut self) -> Result<LocationKind> {
        self.expect("(")?;
        let callee = self.location()?;
        self.expect("at")?;
        let caller = self.location()?;
        self.expect(")").map(|()| LocationKind::CallSite { callee, caller })
    }

    fn fused_location(&mut self) -> Result<LocationKind> {
        if !self.eat("<") {
            return self.delimited("[", "]", Self::location).map(LocationKind::Fused);
        }
        let metadata = self.attribute(None)?;
        self.expect(">")?;
        Ok(LocationKind::FusedWith(metadata, self.delimited("[", "]", Self::location)?))
    }
}
