//! `#name = attribute` and `!name = type`.

use std::collections::BTreeSet;

use rt_ir::{Diagnostic, Fragment, Result};
use rustc_hash::FxHashMap;

use super::Parser;
use super::locations::DeferredLocation;
use super::recovery::already_reported;
use super::tokens::syntax_error;
use crate::lexer::{Kind, Token};

/// How much longer than the whole file one alias may be when written out. Aliases that each use
/// the one before twice would otherwise take for ever to print.
const MAX_EXPANSION_BYTES: usize = 1 << 24;

#[derive(Default)]
pub(super) struct Aliases<'a> {
    /// By name, with its `#` or `!`. `None` if the definition had an error.
    defined: FxHashMap<&'a str, Option<Alias>>,
    /// The greatest depth reached in the definition being read.
    pub deepest: usize,
    /// How much that definition grows when the aliases in it are written out.
    expansion: usize,
    pub deferred_locations: Vec<DeferredLocation>,
}

#[derive(Clone, Copy)]
struct Alias {
    name: Token,
    value: Fragment,
    depth: usize,
    bytes: usize,
}

/// Whether the printer writes what an alias stood for in its place, or makes an alias again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Printed {
    InPlace,
    AsAlias,
}

impl Parser<'_> {
    pub(super) fn alias_definition(&mut self) -> Result<()> {
        let name = self.bump();
        let key = self.text_of(name);
        if key.contains('.') {
            let message = "the name of an alias cannot have a `.`, which marks a dialect's";
            return Err(syntax_error(message, name.location()));
        }
        if let Some(Some(first)) = self.aliases.defined.get(key) {
            return Err(Diagnostic::error(
                "parse::redefinition",
                format!("redefinition of `{key}`"),
            )
            .with_label(name.location(), "defined again here")
            .with_label(first.name.location(), "first defined here"));
        }
        let alias = self.alias_value(name);
        self.aliases.defined.insert(key, alias.as_ref().ok().copied());
        alias.map(drop)
    }

    fn alias_value(&mut self, name: Token) -> Result<Alias> {
        self.expect("=")?;
        (self.aliases.deepest, self.aliases.expansion) = (0, 0);
        let value = match name.kind {
            Kind::HashName => Fragment::Attribute(self.attribute(None)?),
            _ => Fragment::Type(self.ty()?),
        };
        let bytes = self.aliases.expansion + (self.previous_end - name.end);
        if bytes > self.text.len() + MAX_EXPANSION_BYTES {
            return Err(Diagnostic::error("parse::limit", "this alias is too large to write out")
                .with_label(name.location(), format!("it stands for {bytes} bytes of text")));
        }
        // The level that the value itself took is counted again where the alias is used.
        Ok(Alias { name, value, depth: self.aliases.deepest - 1, bytes })
    }

    /// Whether `token`, a `#name` or `!name`, is an alias and not a dialect's attribute or type.
    pub(super) fn is_alias(&self, token: Token) -> bool {
        !self.text_of(token).contains('.') && !self.text[token.end..].starts_with('<')
    }

    pub(super) fn is_defined_alias(&self, token: Token) -> bool {
        self.aliases.defined.contains_key(self.text_of(token))
    }

    /// What the alias `token` stands for.
    pub(super) fn alias(&mut self, token: Token, printed: Printed) -> Result<Fragment> {
        let name = self.text_of(token);
        let Some(&alias) = self.aliases.defined.get(name) else {
            let error = Diagnostic::error("parse::undefined", format!("undefined alias `{name}`"))
                .with_label(token.location(), "used here");
            // Sorted, so that a tie does not depend on the order of a hash table.
            let known: BTreeSet<_> = self.aliases.defined.keys().copied().collect();
            return Err(error.with_suggestion(name, known));
        };
        let alias = alias.ok_or_else(already_reported)?;
        self.reach(self.depth + alias.depth)?;
        if printed == Printed::InPlace {
            self.aliases.expansion = self.aliases.expansion.saturating_add(alias.bytes);
        }
        Ok(alias.value)
    }
}
