//! The `%names` that are in scope, and those that have been used before their definition.

use std::collections::hash_map::Entry;

use rt_ir::syntax::ValueToken;
use rt_ir::{Block, Diagnostic, Location, Module, Result, Span, Type, Value};
use rustc_hash::FxHashMap;

use super::Parser;
use super::locations::TrailingLocation;
use super::recovery::already_reported;
use super::tokens::{counted, syntax_error};
use crate::lexer::{Kind, token_at};
use crate::name_hash::{NameMap, is_worth_clearing};

/// Hardly any op with a result is written in less.
const MIN_LINE_BYTES: usize = 24;

pub(super) struct Values<'a> {
    /// By name, with its `%`. `None` if the op that defines it had an error.
    defined: NameMap<&'a str, Option<Group>>,
    /// The keys of `defined`, oldest first, so that a region can take its own out again.
    order: Vec<&'a str>,
    awaited: FxHashMap<&'a str, Vec<Placeholder>>,
    /// A block in no region, whose arguments are the placeholders.
    placeholders: Block,
    /// The locations of arguments whose region has not been read yet.
    pub argument_locations: FxHashMap<Span, TrailingLocation>,
}

/// The consecutive values that `%name:count` defines.
#[derive(Clone, Copy)]
struct Group {
    first: Value,
    count: u32,
    /// Where the name is defined.
    start: u32,
}

/// What stands in for `%name#index` until that is defined.
#[derive(Clone, Copy)]
struct Placeholder {
    index: u32,
    value: Value,
    first_use: Span,
}

impl Values<'_> {
    /// Room is made for a name on each line of `text`, since growing would read every name again.
    pub fn new(module: &mut Module, text: &str) -> Self {
        let lines =
            memchr::memchr_iter(b'\n', text.as_bytes()).count().min(text.len() / MIN_LINE_BYTES);
        Values {
            defined: NameMap::with_capacity_and_hasher(lines, Default::default()),
            order: Vec::new(),
            awaited: FxHashMap::default(),
            placeholders: module.create_block(),
            argument_locations: FxHashMap::default(),
        }
    }

    /// A mark for [`Values::forget_since`].
    pub fn mark(&self) -> usize {
        self.order.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        if mark == 0 && is_worth_clearing(self.order.len(), self.defined.capacity()) {
            self.defined.clear();
            self.order.clear();
        }
        for name in self.order.drain(mark..) {
            self.defined.remove(name);
        }
    }
}

impl<'a> Parser<'a> {
    /// A `%name` or `%name#1`.
    #[inline]
    pub(super) fn value_token(&mut self) -> Result<ValueToken> {
        let start = self.take(Kind::ValueName, "a value such as `%name`")?.start;
        let is_index = |text: &str| text.as_bytes()[1].is_ascii_digit();
        if self.token.kind == Kind::HashName && is_index(self.text_of(self.token)) {
            self.bump();
        }
        Ok(ValueToken((start..self.previous_end).into()))
    }

    /// The name and the index in `%name#index`.
    #[inline]
    fn split(&self, token: ValueToken) -> (&'a str, u32) {
        let text = &self.text[token.0.range()];
        match text.bytes().rposition(|byte| byte == b'#') {
            None => (text, 0),
            Some(hash) => (text[..hash].trim_end(), text[hash + 1..].parse().unwrap_or(u32::MAX)),
        }
    }

    /// The value that `token` names. With `ty` it must have that type, and may be defined later.
    #[inline]
    pub(super) fn resolve(&mut self, token: ValueToken, ty: Option<Type>) -> Result<Value> {
        let (name, index) = self.split(token);
        if let Some(notes) = &mut self.notes {
            let is_missing = |group: &Group| index >= group.count;
            if !self.values.defined.get(name).copied().flatten().as_ref().is_some_and(is_missing) {
                notes.note_use(name, token.0.start, index);
            }
        }
        let value = match (self.values.defined.get(name), ty) {
            (Some(Some(group)), _) if index < group.count => {
                Value::from_index(group.first.index() + index as usize)
            }
            (Some(Some(group)), _) => return Err(no_such_result(name, *group, token.0)),
            (Some(None), Some(ty)) => self.placeholder(ty, token.0),
            (Some(None), None) => return Err(already_reported()),
            (None, Some(ty)) => self.await_value(name, index, ty, token.0),
            (None, None) => return Err(self.undefined(name, token.0)),
        };
        match ty {
            Some(ty) if ty != self.module.ty(value) => Err(self.mismatch(token.0, ty, value)),
            _ => Ok(value),
        }
    }

    /// Like [`Parser::resolve`], for a use that cannot be patched later.
    pub(super) fn defined_value(&mut self, token: ValueToken, ty: Option<Type>) -> Result<Value> {
        self.resolve(token, None)?;
        self.resolve(token, ty)
    }

    /// Lets the `%name` at `span` stand for the `count` values from `first`.
    pub(super) fn define(&mut self, span: Span, first: Value, count: u32) -> Result<()> {
        let name = &self.text[span.range()];
        if name.contains('#') {
            return Err(syntax_error("a definition cannot have a result number", span.into()));
        }
        let group = Group { first, count, start: span.start };
        let slot = self.values.defined.entry(name).or_default();
        if let Some(earlier) = slot {
            return Err(Diagnostic::error(
                "parse::redefinition",
                format!("redefinition of `{name}`"),
            )
            .with_label(span.into(), "defined again here")
            .with_label(earlier.location(name), "first defined here"));
        }
        *slot = Some(group);
        if let Some(notes) = &mut self.notes {
            notes.define(name, span.start, Some(first));
        }
        self.values.order.push(name);
        match count {
            1 => self.module.set_written_name(first, &name[1..]),
            _ => (0..count as usize).for_each(|index| {
                let value = Value::from_index(first.index() + index);
                self.module.set_written_name(value, &format!("{}#{index}", &name[1..]));
            }),
        }
        if !self.values.awaited.is_empty() {
            self.replace_placeholders(name, group);
        }
        Ok(())
    }

    /// Keeps uses of `name` from being errors too, after the text that might define it had one.
    pub(super) fn excuse_value(&mut self, name: &'a str) {
        if let Entry::Vacant(entry) = self.values.defined.entry(name) {
            entry.insert(None);
            self.values.order.push(name);
            self.values.awaited.remove(name);
        }
    }

    /// Reports the names that have been used since the offset `start` and are still not defined.
    pub(super) fn report_undefined_values(&mut self, start: usize) {
        if self.values.awaited.is_empty() {
            return;
        }
        let is_inside =
            |_: &&str, uses: &mut Vec<Placeholder>| uses[0].first_use.start as usize >= start;
        let mut missing: Vec<_> = self
            .values
            .awaited
            .extract_if(is_inside)
            .map(|(name, uses)| (name, uses[0].first_use))
            .collect();
        missing.sort_by_key(|(_, span)| span.start);
        for (name, span) in missing {
            if !self.errors.is_fatal {
                let error = self.undefined(name, span);
                self.errors.report(error);
            }
        }
    }

    fn placeholder(&mut self, ty: Type, span: Span) -> Value {
        self.module.add_argument(self.values.placeholders, ty, span.into())
    }

    fn await_value(&mut self, name: &'a str, index: u32, ty: Type, first_use: Span) -> Value {
        let known =
            self.values.awaited.get(name).into_iter().flatten().find(|each| each.index == index);
        if let Some(placeholder) = known {
            return placeholder.value;
        }
        let value = self.placeholder(ty, first_use);
        self.values.awaited.entry(name).or_default().push(Placeholder { index, value, first_use });
        value
    }

    fn replace_placeholders(&mut self, name: &str, group: Group) {
        for Placeholder { index, value, first_use } in
            self.values.awaited.remove(name).unwrap_or_default()
        {
            if index >= group.count {
                self.errors.report(no_such_result(name, group, first_use));
                continue;
            }
            let real = Value::from_index(group.first.index() + index as usize);
            if self.module.ty(real) != self.module.ty(value) {
                let error = self.mismatch(first_use, self.module.ty(value), real);
                self.errors.report(error);
            }
            self.module.replace_uses(value, real);
        }
    }

    #[cold]
    fn undefined(&self, name: &str, span: Span) -> Diagnostic {
        let error =
            Diagnostic::error("parse::undefined", format!("use of undefined value `{name}`"))
                .with_label(span.into(), "used here");
        // Its scope may be closed by now, so the candidates are the names written shortly before.
        const WINDOW: usize = 1 << 14;
        let start = self.text.floor_char_boundary((span.start as usize).saturating_sub(WINDOW));
        let before = &self.text[start..span.start as usize];
        let names =
            before.match_indices('%').map(|(at, _)| self.text_of(token_at(self.text, start + at)));
        let is_named = name.as_bytes()[1].is_ascii_alphabetic();
        error.with_suggestion(name, names.filter(|&other| is_named && other != name))
    }

    #[cold]
    fn mismatch(&self, span: Span, wanted: Type, value: Value) -> Diagnostic {
        let (name, actual) = (&self.text[span.range()], self.module.ty(value));
        Diagnostic::error(
            "parse::type",
            format!("`{name}` is used as {wanted}, but has type {actual}"),
        )
        .with_label(span.into(), format!("used as {wanted}"))
        .with_label(self.module.value_location(value), format!("it gets the type {actual} here"))
    }
}

impl Group {
    fn location(self, name: &str) -> Location {
        Span { start: self.start, end: self.start + name.len() as u32 }.into()
    }
}

#[cold]
fn no_such_result(name: &str, group: Group, span: Span) -> Diagnostic {
    Diagnostic::error("parse::undefined", format!("`{name}` has no result with this number"))
        .with_label(span.into(), "used here")
        .with_label(
            group.location(name),
            format!("it stands for {}", counted(group.count as usize, "value")),
        )
}
