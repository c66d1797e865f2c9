//! Choosing a name for every value and block.
//!
//! The numbering is upstream's: a region's own values come first, and each region inside it goes on
//! from there, so siblings reuse numbers. A value with a name keeps it, with a suffix if that is
//! taken. Reading the text back and printing it again gives the same names.

use std::borrow::Cow;
use std::fmt::Write;

use rt_ir::{AttributeKind, Block, Module, Op, Region, Traits, TypeKind, Value};

use super::PrintOptions;
use crate::name_hash::{NameSet, is_worth_clearing};

pub(super) struct Names {
    /// All the names, end to end.
    text: String,
    values: Vec<Entry>,
    blocks: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    start: u32,
    end: u32,
    /// Whether the definition is yet to be printed.
    is_pending: bool,
}

/// The next number for a value, an entry block's argument and a name that is taken.
#[derive(Clone, Copy, Default)]
struct Counters {
    value: u32,
    argument: u32,
    suffix: u32,
}

struct Namer<'m> {
    module: &'m Module,
    options: &'m PrintOptions,
    names: Names,
    next: Counters,
    /// The names in scope.
    taken: NameSet<Cow<'m, str>>,
}

impl Names {
    /// Names everything that `op` defines or can use.
    pub fn new(module: &Module, op: Op, options: &PrintOptions) -> Names {
        let is_isolated = |&outer: &Op| module.has_traits(outer, Traits::ISOLATED);
        let (printed, op) = (op, module.ancestors(op).find(is_isolated).unwrap_or(op));
        let values = vec![Entry::default(); module.value_count()];
        let names = Names { text: String::new(), values, blocks: vec![0; module.block_count()] };
        let mut namer =
            Namer { module, options, names, next: Counters::default(), taken: NameSet::default() };
        if op == module.root() {
            namer.taken.reserve(module.value_count());
        }
        namer.results(op);
        module.regions(op).iter().for_each(|&region| namer.region(region));
        if printed != op {
            namer.names.define_outer_values(module, printed);
        }
        namer.names
    }

    /// What follows the `%` where `value` is used.
    #[inline]
    pub fn of(&self, value: Value) -> &str {
        match self.values[value.index()] {
            Entry { end: 0, .. } => "<<unknown value>>",
            Entry { start, end, .. } => &self.text[start as usize..end as usize],
        }
    }

    /// Rises in the order in which the values were named.
    pub fn rank(&self, value: Value) -> u32 {
        self.values[value.index()].start
    }

    #[inline]
    pub fn is_pending(&self, value: Value) -> bool {
        self.values[value.index()].is_pending
    }

    /// Notes that the definition of `value` has been printed.
    #[inline]
    pub fn define(&mut self, value: Value) {
        self.values[value.index()].is_pending = false;
    }

    /// What `op` takes from around it counts as defined, though that is not printed.
    fn define_outer_values(&mut self, module: &Module, op: Op) {
        for &value in module.walk(op).into_iter().flat_map(|inner| module.operands(inner)) {
            if !module.is_defined_inside(value, op) {
                self.define(value);
            }
        }
    }

    pub fn block_number(&self, block: Block) -> u32 {
        self.blocks[block.index()]
    }
}

impl<'m> Namer<'m> {
    fn region(&mut self, region: Region) {
        let module = self.module;
        let (outer, was_empty) = (self.next, self.taken.is_empty());
        let mut nested = Vec::new();
        for (position, &block) in module.blocks(region).iter().enumerate() {
            self.names.blocks[block.index()] = position as u32;
            for &argument in module.arguments(block) {
                let hint =
                    self.hint(argument).or_else(|| (position == 0).then(|| self.argument_name()));
                self.group(argument, 1, hint);
            }
            for op in module.ops(block) {
                self.results(op);
                nested.extend_from_slice(module.regions(op));
            }
        }
        nested.into_iter().for_each(|inner| self.region(inner));
        self.next = outer;
        if was_empty && is_worth_clearing(self.taken.len(), self.taken.capacity()) {
            self.taken.clear()
        } else {
            self.release(region)
        }
    }

    /// Frees the names of the values of `region`.
    fn release(&mut self, region: Region) {
        let module = self.module;
        for &block in module.blocks(region) {
            let results = module.ops(block).flat_map(|op| module.results(op));
            for value in module.arguments(block).iter().copied().chain(results) {
                self.taken.remove(without_index(self.names.of(value)));
            }
        }
    }

    /// A result with no name of its own joins the one before, as in `%pair:2`.
    fn results(&mut self, op: Op) {
        let mut results = self.module.results(op).peekable();
        while let Some(first) = results.next() {
            let joins = |&next: &Value| {
                let hint = self.module.name_hint(next).filter(|_| !self.options.renumber);
                hint.is_none_or(|hint| without_index(hint) != hint && !hint.ends_with("#0"))
            };
            let count = 1 + std::iter::from_fn(|| results.next_if(joins)).count();
            let hint = self.hint(first).or_else(|| self.constant_name(op));
            self.group(first, count, hint);
        }
    }

    /// Names the `count` values from `first`.
    fn group(&mut self, first: Value, count: usize, hint: Option<Cow<'m, str>>) {
        let start = self.names.text.len();
        match hint {
            Some(hint) => self.claim(hint),
            None => {
                _ = write!(self.names.text, "{}", self.next.value);
                self.next.value += 1;
            }
        }
        let Names { text, values, .. } = &mut self.names;
        let base = start..text.len();
        for index in 0..count {
            let start = if index == 0 { base.start } else { text.len() };
            if index > 0 {
                text.extend_from_within(base.clone());
            }
            if count > 1 {
                _ = write!(text, "#{index}");
            }
            values[first.index() + index] =
                Entry { start: start as u32, end: text.len() as u32, is_pending: true };
        }
    }

    /// Appends `hint` to the text, with a suffix if it is taken.
    fn claim(&mut self, hint: Cow<'m, str>) {
        self.names.text.push_str(&hint);
        if self.taken.insert(hint.clone()) {
            return;
        }
        loop {
            let suffix = self.next.suffix;
            self.next.suffix += 1;
            if self.taken.insert(format!("{hint}_{suffix}").into()) {
                _ = write!(self.names.text, "_{suffix}");
                return;
            }
        }
    }

    /// The name that `value` asks for, in the characters that a name may have.
    fn hint(&self, value: Value) -> Option<Cow<'m, str>> {
        let hint = without_index(self.module.name_hint(value).filter(|_| !self.options.renumber)?);
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.' | '-');
        Some(if hint.chars().all(is_allowed) {
            hint.into()
        } else {
            hint.replace(|c| !is_allowed(c), "_").into()
        })
    }

    fn argument_name(&mut self) -> Cow<'m, str> {
        self.next.argument += 1;
        format!("arg{}", self.next.argument - 1).into()
    }

    /// `%c4`, `%c4_i32`, `%true` or `%cst`, as upstream calls constants.
    fn constant_name(&self, op: Op) -> Option<Cow<'m, str>> {
        if self.options.generic || !self.module.has_traits(op, Traits::CONSTANT) {
            return None;
        }
        Some(match *self.module.attribute(op, "value")?.kind() {
            AttributeKind::Integer { value, ty } => match ty.kind() {
                TypeKind::Index => format!("c{value}").into(),
                TypeKind::Integer { width: 1, .. } => {
                    (if value == 0 { "false" } else { "true" }).into()
                }
                _ => format!("c{value}_{ty}").into(),
            },
            _ => "cst".into(),
        })
    }
}

/// `name` without the `#1` that marks one result of several.
fn without_index(name: &str) -> &str {
    let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
    base.strip_suffix('#')
        .filter(|rest| !rest.is_empty() && base.len() < name.len())
        .unwrap_or(name)
}
