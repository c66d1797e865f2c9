//! The ops inside a nest, as scalar ops and `scf` loops.
//!
//! A write makes a new tensor. So each loop and branch passes on the outputs and the scratch that are
//! written inside it, after its own values.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::scf;
use rt_dialects::tloop::{self, Bound, bounds_of};
use rt_ir::{Block, Expr, Mapping, Op, Result, Type, Value};

use super::emitter::Emitter;
use crate::tensor;

/// Gives the values that the next iteration starts from.
type Step<'a, 'm> = dyn FnMut(&mut Emitter<'m>, &[Value]) -> Result<Vec<Value>> + 'a;

/// One loop.
struct Loop<'a> {
    variable: Value,
    extent: Expr,
    /// What the body calls the carried values, if it sees them.
    parameters: &'a [Value],
    /// The loop ends where one of these fails.
    conditions: &'a [Bound],
}

impl<'m> Emitter<'m> {
    /// Runs `block` for each value of the `variables`, the first of its arguments.
    pub(super) fn for_all(&mut self, op: Op, block: Block, extents: &[Expr]) -> Result<()> {
        let (variables, memories) = (self.module.arguments(block).to_vec(), self.written_in(op));
        self.nested(&variables, extents, &memories, &[], &mut |emitter, _| {
            emitter.scalar_block(block)
        })?;
        Ok(())
    }

    /// Converts the ops of `block`, and gives what it yields. Its `tloop.where` is the caller's job.
    fn scalar_block(&mut self, block: Block) -> Result<Vec<Value>> {
        for op in self.module.ops(block).collect::<Vec<_>>() {
            if let Some(tloop::Yield { values }) = self.module.view(op) {
                return Ok(self.all(values));
            }
            if !self.module.is::<tloop::Where>(op) {
                self.scalar_op(op)?;
            }
        }
        Ok(Vec::new())
    }

    pub(super) fn scalar_op(&mut self, op: Op) -> Result<()> {
        let results: Vec<Value> = self.module.results(op).collect();
        let new = if let Some(read) = self.module.view::<tloop::Read>(op) {
            vec![self.extract(read.tensor, &read.indices())?]
        } else if let Some(read) = self.module.view::<tloop::ReadBack>(op) {
            vec![self.extract(read.memory, &read.indices())?]
        } else if let Some(write) = self.module.view::<tloop::Write>(op) {
            let (scalar, destination) = (self.get(write.value), self.get(write.output));
            let indices = self.indices(&write.indices())?;
            let updated = self.builder().value(tensor::Insert { scalar, destination, indices });
            self.bind(&[write.output], &[updated]);
            Vec::new()
        } else if let Some(index) = self.module.view::<tloop::Index>(op) {
            vec![self.index(index.expr())?]
        } else if self.module.is::<tloop::Scratch>(op) {
            vec![self.empty(self.module.ty(results[0]))?]
        } else if let Some(reduce) = self.module.view::<tloop::Reduce>(op) {
            self.reduce(op, &reduce)?
        } else if let Some(guard) = self.module.view::<tloop::Guard>(op) {
            let (block, otherwise) =
                (self.module.entry_block(guard.body), self.all(guard.otherwise));
            self.guarded(op, block, &otherwise, &mut |emitter, _| emitter.scalar_block(block))?
        } else if let Some(each) = self.module.view::<tloop::For>(op) {
            let (module, block) = (&*self.module, self.module.entry_block(each.body));
            let (parameters, conditions) =
                (each.carried(module).to_vec(), bounds_of(module, block));
            let own = Loop {
                variable: each.variable(module),
                extent: each.extent(module),
                parameters: &parameters,
                conditions: &conditions,
            };
            let (initial, memories) =
                (self.all(each.initial(module).to_vec()), self.written_in(op));
            self.one_loop(&own, &memories, &initial, &mut |emitter, _| emitter.scalar_block(block))?
        } else if let Some(all) = self.module.view::<tloop::ForAll>(op) {
            self.for_all(op, self.module.entry_block(all.body), &all.extents())?;
            Vec::new()
        } else {
            let mut mapping = Mapping::default();
            for value in self.module.captured_values(&[op]) {
                mapping.insert(value, self.get(value));
            }
            let copy = self.module.clone_op(op, &mut mapping);
            let place = self.builder().place;
            self.module.insert(copy, place);
            self.module.results(copy).collect()
        };
        self.bind(&results, &new);
        Ok(())
    }

    fn extract(&mut self, tensor: Value, indices: &[Expr]) -> Result<Value> {
        let (source, indices) = (self.get(tensor), self.indices(indices)?);
        Ok(self.builder().value(tensor::Extract { source, indices }))
    }

    fn reduce(&mut self, op: Op, reduce: &tloop::Reduce) -> Result<Vec<Value>> {
        let (block, variables) =
            (self.module.entry_block(reduce.body), reduce.variables(self.module).to_vec());
        let identity = self.identity(reduce.kind, self.module.ty(self.module.result(op)));
        self.nested(&variables, &reduce.extents(), &[], &[identity], &mut |emitter, totals| {
            emitter.guarded(op, block, totals, &mut |emitter, totals| {
                let term = emitter.scalar_block(block)?[0];
                Ok(vec![emitter.combine(reduce.kind, totals[0], term)])
            })
        })
    }

    /// What `step` gives where the `tloop.where` of `block` holds, and elsewhere `otherwise`.
    fn guarded(
        &mut self,
        op: Op,
        block: Block,
        otherwise: &[Value],
        step: &mut Step<'_, 'm>,
    ) -> Result<Vec<Value>> {
        let bounds = bounds_of(self.module, block);
        if bounds.is_empty() {
            return step(self, otherwise);
        }
        let (condition, memories) = (self.all_hold(&bounds)?, self.written_in(op));
        let unchanged = [otherwise, &self.all(memories.clone())].concat();
        let then_region = self.region(&[], |emitter, _| {
            let own = step(emitter, otherwise)?;
            Ok(scf::Yield { values: [own, emitter.all(memories.clone())].concat() })
        })?;
        let else_region = self.region(&[], |_, _| Ok(scf::Yield { values: unchanged.clone() }))?;
        let results = self.results_of(
            scf::If { condition, then_region, else_region },
            &self.types_of(&unchanged),
        );
        Ok(self.take_memories(&memories, &results).to_vec())
    }

    fn nested(
        &mut self,
        variables: &[Value],
        extents: &[Expr],
        memories: &[Value],
        initial: &[Value],
        step: &mut Step<'_, 'm>,
    ) -> Result<Vec<Value>> {
        let Some((&extent, inner)) = extents.split_first() else { return step(self, initial) };
        let outer = Loop { variable: variables[0], extent, parameters: &[], conditions: &[] };
        self.one_loop(&outer, memories, initial, &mut |emitter, carried| {
            emitter.nested(&variables[1..], inner, memories, carried, step)
        })
    }

    fn one_loop(
        &mut self,
        own: &Loop,
        memories: &[Value],
        initial: &[Value],
        step: &mut Step<'_, 'm>,
    ) -> Result<Vec<Value>> {
        let (lower, upper, one) = (self.number(0), self.index(own.extent)?, self.number(1));
        let initial = [&[lower], initial, &self.all(memories.to_vec())].concat();
        let types = self.types_of(&initial);
        let enter = |emitter: &mut Self, arguments: &[Value]| {
            let carried = emitter.take_memories(memories, &arguments[1..]).to_vec();
            emitter.bind(&[own.variable], &arguments[..1]);
            emitter.bind(own.parameters, &carried);
            carried
        };
        let mut iterate = |emitter: &mut Self, arguments: &[Value]| {
            let carried = enter(emitter, arguments);
            let next = step(emitter, &carried)?;
            Ok([next, emitter.all(memories.to_vec())].concat())
        };
        let results = if own.conditions.is_empty() {
            let body = self.region(&types, |emitter, arguments| {
                Ok(scf::Yield { values: iterate(emitter, arguments)? })
            })?;
            self.results_of(
                scf::For { lower, upper, step: one, initial: initial[1..].to_vec(), body },
                &types[1..],
            )
        } else {
            let before = self.region(&types, |emitter, arguments| {
                enter(emitter, arguments);
                let (is_inside, holds) = (
                    emitter.compare(IntPredicate::Slt, arguments[0], upper),
                    emitter.all_hold(own.conditions)?,
                );
                let condition = emitter.apply::<arith::AndI>(&[is_inside, holds], Type::int(1));
                Ok(scf::Condition { condition, values: arguments.to_vec() })
            })?;
            let after = self.region(&types, |emitter, arguments| {
                let next = emitter.apply::<arith::AddI>(&[arguments[0], one], Type::index());
                Ok(scf::Yield { values: [vec![next], iterate(emitter, arguments)?].concat() })
            })?;
            self.results_of(scf::While { initial, before, after }, &types).split_off(1)
        };
        Ok(self.take_memories(memories, &results).to_vec())
    }

    /// Makes the last of `values` the `memories`, and gives the others.
    fn take_memories<'v>(&mut self, memories: &[Value], values: &'v [Value]) -> &'v [Value] {
        let (own, latest) = values.split_at(values.len() - memories.len());
        self.bind(memories, latest);
        own
    }

    /// The outputs and the scratch that are written inside `op`, and live longer than one of its points.
    fn written_in(&self, op: Op) -> Vec<Value> {
        let mut memories = Vec::new();
        for inner in self.module.walk(op) {
            if let Some(write) = self.module.view::<tloop::Write>(inner)
                && !memories.contains(&write.output)
                && (self.module.defining_op(write.output).is_none()
                    || !self.module.is_defined_inside(write.output, op))
            {
                memories.push(write.output);
            }
        }
        memories
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.module.ty(value)).collect()
    }
}
