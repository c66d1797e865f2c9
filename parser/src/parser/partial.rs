//! Reading for an editor: all that can be made of a text that may be broken, and where it stands.

use std::collections::BTreeMap;
use std::sync::Arc;

use rt_ir::{Diagnostic, Module, Op, Registry, Source, Span, Value};
use rustc_hash::FxHashMap;

use super::{ParseOptions, Parser};
use crate::lexer::{Kind, Token, token_at};

/// What [`parse_partial`] could read.
#[non_exhaustive]
pub struct Partial {
    /// The ops that had no error. It has not been verified.
    pub module: Module,
    /// What is wrong with the rest.
    pub errors: Vec<Diagnostic>,
    /// Each `%value`, `^block`, `@symbol` and alias that has a definition, in the order of the text.
    pub mentions: Vec<Mention>,
    /// Each op that was read, inner ones first.
    pub ops: Vec<OpText>,
}

/// A name in the text.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Mention {
    /// The name with its sigil, and without any `#1`.
    pub span: Span,
    /// The mention that defines it, which may be itself.
    pub definition: Span,
    /// The value that it stands for, if it is one and its op was read.
    pub value: Option<Value>,
    /// For the definition of a value, where the name goes out of scope.
    pub scope_end: Option<u32>,
}

/// Where an op is written.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OpText {
    /// The op.
    pub op: Op,
    /// Its name.
    pub name: Span,
    /// All of it, from its results on, without any `loc(...)`.
    pub whole: Span,
    /// The `{` of its first region.
    pub first_brace: Option<u32>,
}

/// Reads as much of `source` as can be read. The source must be shorter than 4 GiB.
pub fn parse_partial(source: &Arc<Source>, registry: &Registry, options: &ParseOptions) -> Partial {
    let range = options.range.clone().unwrap_or(0..source.text.len());
    let mut parser = Parser::new(source, range.clone(), registry, options);
    parser.notes = Some(Box::default());
    parser.file();
    let Parser { mut module, errors, notes, text, generic_ops, .. } = parser;
    let (mut notes, errors) =
        (notes.unwrap_or_default(), errors.finish().err().unwrap_or_default());
    if options.allow_unregistered && errors.is_empty() {
        super::subset::keep_unsupported_opaque(
            &mut module,
            generic_ops,
            options.is_verified_upstream,
        );
    }
    module.set_source(source.clone());
    notes.add_symbols_and_aliases(&module, text, range.start);
    Partial { module, errors, mentions: notes.mentions.into_values().collect(), ops: notes.ops }
}

/// What the parser notes as it goes.
#[derive(Default)]
pub(super) struct Notes<'a> {
    /// By where they start.
    mentions: BTreeMap<u32, Mention>,
    /// The definitions that are in scope, of values and blocks. The innermost is last.
    visible: FxHashMap<&'a str, Vec<Span>>,
    /// The uses of names that have not been defined yet, each with its result number.
    awaited: FxHashMap<&'a str, Vec<(Span, u32)>>,
    /// For each open region, where it starts and the names that it defines.
    scopes: Vec<(u32, Vec<&'a str>)>,
    /// The `{` of each region, in order.
    braces: Vec<u32>,
    ops: Vec<OpText>,
}

impl<'a> Notes<'a> {
    pub fn open_scope(&mut self, start: usize) {
        self.braces.push(start as u32);
        self.scopes.push((start as u32, Vec::new()));
    }

    pub fn close_scope(&mut self, end: usize) {
        for name in self.scopes.pop().into_iter().flat_map(|(_, names)| names) {
            let definition = self.visible.get_mut(name).and_then(Vec::pop);
            if let Some(mention) = definition.and_then(|it| self.mentions.get_mut(&it.start)) {
                mention.scope_end = name.starts_with('%').then_some(end as u32);
            }
        }
    }

    /// `value` is the first of those that `name` stands for.
    pub fn define(&mut self, name: &'a str, start: u32, value: Option<Value>) {
        let span = Span { start, end: start + name.len() as u32 };
        self.mentions.insert(start, Mention { span, definition: span, value, scope_end: None });
        self.visible.entry(name).or_default().push(span);
        let Some((scope_start, names)) = self.scopes.last_mut() else { return };
        names.push(name);
        let scope_start = *scope_start;
        for (used, index) in self.awaited.remove(name).unwrap_or_default() {
            if used.start < scope_start {
                self.awaited.entry(name).or_default().push((used, index));
            } else if used != span {
                self.link(used, index, span);
            }
        }
    }

    pub fn note_use(&mut self, name: &'a str, start: u32, index: u32) {
        if self.mentions.contains_key(&start) {
            return;
        }
        let span = Span { start, end: start + name.len() as u32 };
        // A block can only be named in its own region.
        let scope_start = self.scopes.last().map_or(0, |scope| scope.0);
        let reaches = |definition: &&Span| name.starts_with('%') || definition.start >= scope_start;
        match self.visible.get(name).and_then(|all| all.last()).filter(reaches) {
            Some(&definition) => self.link(span, index, definition),
            None => self.awaited.entry(name).or_default().push((span, index)),
        }
    }

    fn link(&mut self, span: Span, index: u32, definition: Span) {
        let first = self.mentions[&definition.start].value;
        let value = first.map(|first| Value::from_index(first.index() + index as usize));
        self.mentions.insert(span.start, Mention { span, definition, value, scope_end: None });
    }

    pub fn note_op(&mut self, op: Op, name: Span, whole: Span) {
        let first_brace = self.braces.get(self.braces.partition_point(|&at| at <= name.start));
        self.ops.push(OpText { op, name, whole, first_brace: first_brace.copied() });
    }

    /// These have no scope that the parser keeps, so they are found among the tokens.
    fn add_symbols_and_aliases(&mut self, module: &Module, text: &str, start: usize) {
        let tokens =
            std::iter::successors(Some(token_at(text, start)), |it| Some(token_at(text, it.end)));
        let is_name = |token: &Token| {
            matches!(token.kind, Kind::SymbolName | Kind::HashName | Kind::BangName)
        };
        let names: Vec<Token> =
            tokens.take_while(|token| token.kind != Kind::End).filter(is_name).collect();
        let spelling = |token: &Token| &text[token.start..token.end];
        let symbol = |token: &Token| spelling(token)[1..].trim_matches('"');

        let mut symbols = FxHashMap::default();
        for written in &self.ops {
            let next = names.get(names.partition_point(|it| it.start < written.name.end as usize));
            let is_own = |token: &&Token| {
                module.symbol_name(written.op).is_some_and(|name| name.as_str() == symbol(token))
            };
            symbols.extend(next.filter(is_own).map(|token| (written.op, token.span())));
        }
        let is_alias_definition = |token: &&Token| {
            token.kind != Kind::SymbolName && token_at(text, token.end).kind == Kind::Equal
        };
        let aliases: FxHashMap<_, _> =
            names.iter().filter(is_alias_definition).map(|it| (spelling(it), it.span())).collect();

        let by_start: BTreeMap<u32, Op> =
            self.ops.iter().map(|it| (it.name.start, it.op)).collect();
        for token in &names {
            let definition = if token.kind == Kind::SymbolName {
                let user = by_start.range(..token.start as u32).next_back().map(|(_, &op)| op);
                let defines = |op: &Op| symbols.get(op) == Some(&token.span());
                let owner =
                    user.filter(defines).or_else(|| module.lookup_symbol(user?, symbol(token)));
                owner.and_then(|owner| symbols.get(&owner))
            } else {
                aliases.get(spelling(token))
            };
            if let Some(&definition) = definition {
                let mention =
                    Mention { span: token.span(), definition, value: None, scope_end: None };
                self.mentions.insert(token.start as u32, mention);
            }
        }
    }
}
