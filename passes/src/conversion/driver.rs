//! The walk that applies a conversion's patterns.

use std::ops::{Deref, DerefMut};

use rt_ir::{Block, Builder, Module, Op, Result, Type, Value};

use super::types::ValueMap;
use super::{Conversion, cannot_convert};

/// How often what a pattern builds may be converted again. Beyond this, patterns go in a circle.
const MAX_GENERATIONS: u8 = 16;

/// What a pattern works with. It is a [`Builder`] just before the op, with the op's location.
pub struct Converter<'a, S = ()> {
    builder: Builder<'a>,
    /// What the patterns share.
    pub state: &'a mut S,
    op: Op,
    conversion: &'a Conversion<S>,
    progress: &'a mut Progress,
}

#[derive(Default)]
struct Progress {
    values: ValueMap,
    /// Converted ops that stay until the end, for the sake of their results' types.
    retired: Vec<Op>,
    /// By [`Op::index`].
    marks: Vec<Mark>,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    is_visited: bool,
    /// How many patterns lie between the original IR and this op.
    generation: u8,
}

pub(super) fn run<S>(
    conversion: &Conversion<S>,
    module: &mut Module,
    root: Op,
    state: &mut S,
) -> Result<()> {
    let mut progress = Progress::default();
    let (body, location) = (module.body(), module.location(root));
    let builder = Builder::at_end(module, body, location);
    Converter { builder, state, op: root, conversion, progress: &mut progress }
        .visit_legal(root)?;
    for op in progress.retired {
        if !module.is_erased(op) {
            module.erase(op);
        }
    }
    if conversion.types.is_identity() {
        return Ok(());
    }
    progress.values.finish(module, &conversion.types, root)
}

impl<S> Converter<'_, S> {
    /// The op that is being converted.
    pub fn op(&self) -> Op {
        self.op
    }

    /// A converter that builds just before `op`, with its location, and takes that for its op.
    pub fn before(&mut self, op: Op) -> Converter<'_, S> {
        let builder = Builder::before(self.builder.module, op);
        Converter {
            builder,
            state: self.state,
            op,
            conversion: self.conversion,
            progress: self.progress,
        }
    }

    /// The value of the converted type that stands for `value`. If its type stays, that is itself.
    pub fn converted(&mut self, value: Value) -> Value {
        self.progress.values.get(self.builder.module, &self.conversion.types, value)
    }

    /// What the type of `value` becomes.
    pub fn converted_type(&self, value: Value) -> Type {
        self.conversion.types.convert(self.module.ty(value))
    }

    /// Lets `new`, of the converted type, stand for `old`. A pattern that moves the ops of a block
    /// elsewhere calls this for each argument of that block.
    pub fn replace_value(&mut self, old: Value, new: Value) {
        if self.conversion.types.changes(self.module.ty(old)) {
            self.progress.values.insert(old, new);
        } else {
            self.module.replace_uses(old, new);
        }
    }

    /// Converts the ops of `block` now. Otherwise that happens when the pattern has ended.
    pub fn convert_block(&mut self, block: Block) -> Result<()> {
        let mut next = self.module.ops(block).next();
        while let Some(op) = next {
            if std::mem::replace(&mut self.mark(op).is_visited, true) {
                next = self.module.next_op(op);
            } else if self.conversion.target.is_legal(self.module, op) {
                self.visit_legal(op)?;
                next = self.module.next_op(op);
            } else {
                let previous = self.module.previous_op(op);
                self.convert_op(op)?;
                // What the pattern has built comes next.
                next = match previous {
                    Some(previous) if self.module.parent_block(previous) == Some(block) => {
                        self.module.next_op(previous)
                    }
                    _ => self.module.ops(block).next(),
                };
            }
        }
        Ok(())
    }

    fn visit_legal(&mut self, op: Op) -> Result<()> {
        if let Some(visit) = self.conversion.on_legal_op {
            visit(self.state, self.builder.module, op);
        }
        for block in self.module.inner_blocks(op).collect::<Vec<_>>() {
            self.convert_block(block)?;
        }
        Ok(())
    }

    fn convert_op(&mut self, op: Op) -> Result<()> {
        let generation = self.mark(op).generation;
        if generation == MAX_GENERATIONS {
            return Err(cannot_convert(self.module, op, "its patterns go in a circle"));
        }
        let first_new = self.module.op_count();
        let values = self.apply_patterns(op)?;
        for new in (first_new..self.module.op_count()).map(Op::from_index) {
            self.mark(new).generation = generation + 1;
        }

        let results: Vec<Value> = self.module.results(op).collect();
        if values.len() != results.len() {
            let why =
                format!("its pattern gives {} values for {} results", values.len(), results.len());
            return Err(cannot_convert(self.module, op, &why));
        }
        if !results.iter().any(|&it| self.conversion.types.changes(self.module.ty(it))) {
            self.module.replace(op, &values);
            return Ok(());
        }
        for (old, new) in results.into_iter().zip(values) {
            self.replace_value(old, new);
            if self.module.name_hint(new).is_none() {
                let name = self.module.value_name(old);
                self.module.set_value_name(new, name);
            }
        }
        self.progress.retired.push(op);
        Ok(())
    }

    fn apply_patterns(&mut self, op: Op) -> Result<Vec<Value>> {
        let conversion = self.conversion;
        let mut cx = self.before(op);
        for pattern in conversion.patterns.candidates(cx.module, op) {
            if (pattern.matches)(cx.module, op)
                && let Some(values) = (pattern.rewrite)(&mut cx)?
            {
                return Ok(values);
            }
        }
        Err(cannot_convert(cx.module, op, "it has no lowering"))
    }

    fn mark(&mut self, op: Op) -> &mut Mark {
        let marks = &mut self.progress.marks;
        if op.index() >= marks.len() {
            marks.resize(self.builder.module.op_count(), Mark::default());
        }
        &mut marks[op.index()]
    }
}

impl<'a, S> Deref for Converter<'a, S> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.builder
    }
}

impl<'a, S> DerefMut for Converter<'a, S> {
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.builder
    }
}
