//! Operations, regions and blocks.

use std::fmt::Write;

use rt_ir::syntax::RegionStyle;
use rt_ir::syntax::spelling::{self, Style, TypeSuffix};
use rt_ir::{Block, Definition, Dictionary, Location, Op, Region, Traits, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Printer, WHOLE_PROPERTIES, default_dialect_inside};

impl Printer<'_> {
    /// Writes `op` on a line of its own.
    pub(super) fn operation(&mut self, op: Op) {
        let outer = (self.op, self.inner_dialect);
        let definition = self.custom_form(op);
        self.op = op;
        self.inner_dialect = self
            .module
            .kind(op)
            .info()
            .filter(|_| definition.is_some())
            .and_then(default_dialect_inside);
        self.write_indent();
        self.results(op);
        self.op_name(op, definition.is_some());
        match definition {
            Some(definition) => definition.print(self),
            None => self.generic_form(op),
        }
        self.module.results(op).for_each(|result| self.names.define(result));
        self.location(self.module.location(op));
        self.out.push('\n');
        (self.op, self.inner_dialect) = outer;
    }

    /// The definition of `op`, if its custom form would say all there is to say.
    fn custom_form(&self, op: Op) -> Option<Box<dyn Definition>> {
        let module = self.module;
        let info = module.kind(op).info()?;
        if self.options.generic || info.traits.contains(Traits::GENERIC_FORM) {
            return None;
        }
        let is_declared =
            module.properties(op).entries().iter().all(|(name, _)| info.has_property(name));
        // A custom form need not give its operands' types, without which they must be known.
        let looks_ahead = module.operands(op).iter().any(|&operand| self.names.is_pending(operand));
        if is_declared && !looks_ahead { module.definition(op) } else { None }
    }

    fn results(&mut self, op: Op) {
        let mut results = self.module.results(op).peekable();
        while let Some(first) = results.next() {
            let name = self.names.of(first);
            self.out.push('%');
            match name.strip_suffix("#0") {
                None => self.out.push_str(name),
                Some(base) => {
                    let continues = |next: &Value| {
                        self.names.of(*next).split_once('#').is_some_and(|(_, index)| index != "0")
                    };
                    let count = 1 + std::iter::from_fn(|| results.next_if(continues)).count();
                    _ = write!(self.out, "{base}:{count}");
                }
            }
            self.out.push_str(if results.peek().is_some() { ", " } else { " = " });
        }
    }

    fn op_name(&mut self, op: Op, is_custom: bool) {
        let (name, start) = (self.module.op_name(op), self.out.len());
        if is_custom {
            let short = self
                .default_dialect
                .and_then(|dialect| name.strip_prefix(dialect)?.strip_prefix('.'));
            self.out.push_str(short.filter(|short| !short.contains('.')).unwrap_or(name));
        } else {
            spelling::write_string(&mut self.out, name.as_bytes());
        }
        if let Some(spans) = &mut self.spans {
            spans.ops.push((op, (start..self.out.len()).into()));
        }
    }

    fn generic_form(&mut self, op: Op) {
        let module = self.module;
        self.list("(", module.operands(op), ")", |printer, &operand| printer.value(operand));
        if !module.successors(op).is_empty() {
            self.list("[", module.successors(op), "]", |printer, &block| printer.block_name(block));
        }
        self.properties(module.properties(op));
        if !module.regions(op).is_empty() {
            self.list(" (", module.regions(op), ")", |printer, &region| {
                printer.region(region, RegionStyle::default(), true);
            });
        }
        self.optional_dictionary(module.attributes(op));
        self.signature(op);
    }

    fn properties(&mut self, properties: Dictionary) {
        if properties.is_empty() {
            return;
        }
        self.out.push_str(" <");
        match properties.get(WHOLE_PROPERTIES) {
            Some(whole) => self.aliases.attribute(&mut self.out, whole, TypeSuffix::Always),
            None => self.aliases.dictionary(&mut self.out, properties),
        }
        self.out.push('>');
    }

    fn signature(&mut self, op: Op) {
        let module = self.module;
        let inputs: SmallVec<[_; 4]> =
            module.operands(op).iter().map(|&value| module.ty(value)).collect();
        let results: SmallVec<[_; 2]> = module.results(op).map(|value| module.ty(value)).collect();
        self.out.push_str(" : ");
        spelling::write_function_type(&mut self.out, &inputs, &results, |out, ty| {
            self.aliases.ty(out, ty)
        });
    }

    pub(super) fn optional_dictionary(&mut self, dictionary: Dictionary) {
        if !dictionary.is_empty() {
            self.out.push(' ');
            self.aliases.dictionary(&mut self.out, dictionary);
        }
    }

    pub(super) fn location(&mut self, location: Location) {
        if self.options.debug_info {
            self.out.push_str(" loc(");
            self.aliases.location(&mut self.out, location);
            self.out.push(')');
        }
    }

    /// Writes `{ ... }`. With `labels_empty_entry`, an empty block is told apart from no block.
    pub(super) fn region(&mut self, region: Region, style: RegionStyle, labels_empty_entry: bool) {
        let module = self.module;
        let outer_dialect = std::mem::replace(&mut self.default_dialect, self.inner_dialect);
        let blocks = module.blocks(region);
        let predecessors = self.predecessors(blocks);
        self.out.push_str("{\n");
        for (position, &block) in blocks.iter().enumerate() {
            let is_empty = module.last_op(block).is_none();
            let needs_label =
                !module.arguments(block).is_empty() || (is_empty && labels_empty_entry);
            if position > 0 {
                self.block_label(block, Some(predecessors.get(&block).map_or(&[], Vec::as_slice)));
            } else if needs_label && !style.hide_arguments {
                self.block_label(block, None);
            }
            module.arguments(block).iter().for_each(|&argument| self.names.define(argument));
            let hidden = module
                .last_op(block)
                .filter(|&last| style.hide_terminator && self.is_implied(last));
            self.indent += 2;
            for op in module.ops(block).filter(|&op| Some(op) != hidden) {
                self.operation(op);
            }
            self.indent -= 2;
            if let (Some(spans), Some(hidden)) = (&mut self.spans, hidden) {
                // It stands, as it were, at the closing brace.
                let brace = self.out.len() + self.indent;
                spans.ops.push((hidden, (brace..brace + 1).into()));
            }
        }
        self.write_indent();
        self.out.push('}');
        self.default_dialect = outer_dialect;
    }

    /// Whether the parser would put the same terminator back.
    fn is_implied(&self, terminator: Op) -> bool {
        self.module.has_traits(terminator, Traits::TERMINATOR)
            && self.module.attributes(terminator).is_empty()
    }

    fn predecessors(&self, blocks: &[Block]) -> FxHashMap<Block, Vec<Block>> {
        let mut predecessors = FxHashMap::<_, Vec<_>>::default();
        for &block in blocks {
            for &successor in
                self.module.last_op(block).iter().flat_map(|&op| self.module.successors(op))
            {
                predecessors.entry(successor).or_default().push(block);
            }
        }
        predecessors
    }

    fn block_label(&mut self, block: Block, predecessors: Option<&[Block]>) {
        let module = self.module;
        self.write_indent();
        self.block_name(block);
        if !module.arguments(block).is_empty() {
            self.list("(", module.arguments(block), ")", |printer, &argument| {
                printer.value(argument);
                printer.out.push_str(": ");
                printer.aliases.ty(&mut printer.out, module.ty(argument));
                printer.location(module.value_location(argument));
            });
        }
        self.out.push(':');
        if let Some(predecessors) = predecessors {
            let comment = match predecessors.len() {
                0 => "  // no predecessors".to_owned(),
                1 => "  // pred: ".to_owned(),
                count => format!("  // {count} preds: "),
            };
            self.list(&comment, predecessors, "", |printer, &block| printer.block_name(block));
        }
        self.out.push('\n');
    }

    pub(super) fn block_name(&mut self, block: Block) {
        _ = write!(self.out, "^bb{}", self.names.block_number(block));
    }

    fn write_indent(&mut self) {
        (0..self.indent / 2).for_each(|_| self.out.push_str("  "));
    }

    fn list<T>(
        &mut self,
        open: &str,
        items: &[T],
        close: &str,
        mut each: impl FnMut(&mut Self, &T),
    ) {
        self.out.push_str(open);
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                self.out.push_str(", ");
            }
            each(self, item);
        }
        self.out.push_str(close);
    }
}
