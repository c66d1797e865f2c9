//! Regions and blocks.

use rt_ir::syntax::ValueToken;
use rt_ir::{Block, Diagnostic, Region, Result, Span, Type};
use rustc_hash::FxHashMap;

use super::Parser;
use super::locations::Located;
use super::recovery::already_reported;
use super::tokens::syntax_error;
use crate::lexer::{Kind, Token};

/// The `^names` of one region.
pub(super) type BlockScope<'a> = FxHashMap<&'a str, NamedBlock>;

#[derive(Clone, Copy)]
pub(super) struct NamedBlock {
    block: Block,
    /// Its label, or until that is read, its first use.
    token: Token,
}

impl Parser<'_> {
    /// A `{ ... }` whose entry block has `arguments`, which its op has already read.
    pub(super) fn region(&mut self, arguments: &[(ValueToken, Type)]) -> Result<Region> {
        let open = self.token;
        self.expect("{")?;
        self.nested(|parser| {
            let region = parser.module.create_region();
            let scope = parser.open_scope();
            let result = parser.blocks_of(region, arguments, open);
            parser.close_scope(scope);
            result.map(|()| region)
        })
    }

    /// Starts a scope for the names of values and blocks.
    pub(super) fn open_scope(&mut self) -> usize {
        self.blocks.push(BlockScope::default());
        if let Some(notes) = &mut self.notes {
            notes.open_scope(self.previous_end.saturating_sub(1));
        }
        self.values.mark()
    }

    pub(super) fn close_scope(&mut self, mark: usize) {
        self.values.forget_since(mark);
        if let Some(notes) = &mut self.notes {
            // A region that is still being typed reaches to the end of the text.
            notes.close_scope(if self.errors.is_fatal {
                self.text.len()
            } else {
                self.token.start
            });
        }
        let named = self.blocks.pop().expect("a scope is open").into_values();
        let mut missing: Vec<_> =
            named.filter(|each| self.module.parent_region(each.block).is_none()).collect();
        missing.sort_by_key(|each| each.token.start);
        for NamedBlock { token, .. } in missing {
            let message = format!("this region has no block `{}`", self.text_of(token));
            self.errors.report(
                Diagnostic::error("parse::undefined", message)
                    .with_label(token.location(), "used here"),
            );
        }
    }

    /// A `^name`.
    pub(super) fn successor(&mut self) -> Result<Block> {
        let token = self.take(Kind::BlockName, "a block such as `^name`")?;
        if let Some(notes) = &mut self.notes {
            notes.note_use(&self.text[token.start..token.end], token.start as u32, 0);
        }
        Ok(self.named_block(token).block)
    }

    fn named_block(&mut self, token: Token) -> &mut NamedBlock {
        let name = self.text_of(token);
        let scope = self.blocks.last_mut().expect("a scope is open");
        scope.entry(name).or_insert_with(|| NamedBlock { block: self.module.create_block(), token })
    }

    fn blocks_of(
        &mut self,
        region: Region,
        arguments: &[(ValueToken, Type)],
        open: Token,
    ) -> Result<()> {
        if !arguments.is_empty() || !matches!(self.token.kind, Kind::BlockName | Kind::RightBrace) {
            self.unlabelled_entry(region, arguments)?;
        }
        while !self.eat("}") {
            let first = self.token;
            if self.errors.is_fatal {
                return Err(already_reported());
            }
            let result = match (first.kind, self.module.blocks(region).last()) {
                (Kind::End, _) => {
                    return Err(syntax_error("this `{` is never closed", open.location()));
                }
                (Kind::BlockName, _) | (_, None) => self.block_label(region),
                (_, Some(&block)) => self.operation(block),
            };
            if let Err(error) = result {
                self.recover(error, first);
            }
        }
        Ok(())
    }

    fn unlabelled_entry(&mut self, region: Region, arguments: &[(ValueToken, Type)]) -> Result<()> {
        if self.token.kind == Kind::BlockName {
            let message = "the entry block cannot have a label when its op names its arguments";
            return Err(syntax_error(message, self.token.location()));
        }
        let block = self.module.create_block();
        self.module.append_block(region, block);
        arguments.iter().try_for_each(|&(ValueToken(span), ty)| self.add_argument(block, span, ty))
    }

    /// `^name(%argument: type, ...):`.
    fn block_label(&mut self, region: Region) -> Result<()> {
        let token = self.take(Kind::BlockName, "a block such as `^name`")?;
        let named = self.named_block(token);
        let (block, earlier) = (named.block, std::mem::replace(&mut named.token, token));
        if self.module.parent_region(block).is_some() {
            let message = format!("redefinition of `{}`", self.text_of(token));
            return Err(Diagnostic::error("parse::redefinition", message)
                .with_label(token.location(), "defined again here")
                .with_label(earlier.location(), "first defined here"));
        }
        self.module.append_block(region, block);
        if let Some(notes) = &mut self.notes {
            notes.define(&self.text[token.start..token.end], token.start as u32, None);
        }
        if self.at("(") {
            self.delimited("(", ")", |parser| {
                let token = parser.value_token()?;
                parser.expect(":")?;
                let ty = parser.ty()?;
                parser.argument_location(token)?;
                parser.add_argument(block, token.0, ty)
            })?;
        }
        self.expect(":")
    }

    /// Reads the `loc(...)` of the argument `token`, if one is next, for when it is added.
    pub(super) fn argument_location(&mut self, token: ValueToken) -> Result<()> {
        let written = self.trailing_location()?;
        self.values.argument_locations.extend(written.map(|written| (token.0, written)));
        Ok(())
    }

    fn add_argument(&mut self, block: Block, span: Span, ty: Type) -> Result<()> {
        let value = self.module.add_argument(block, ty, span.into());
        if let Some(written) = self.values.argument_locations.remove(&span) {
            self.locate(Located::Argument(value), span, written);
        }
        self.define(span, value, 1)
    }
}
