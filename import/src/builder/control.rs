//! Branches and loops.
//!
//! One that can be decided while importing is expanded in place, since shapes inside it often
//! depend on the decision.

use rt_dialects::graph::{If, Loop, UnaryKind, Yield};
use rt_ir::definition::Fields;
use rt_ir::{Definition, Expr, Region, Type, Value};
use rt_runtime::DType;

use super::{Builder, Operand};
use crate::refusal::{Result, invalid};

/// The most iterations that a loop is unrolled for. Compile time grows with each.
const MAX_UNROLLED: i64 = 8;

/// What one iteration of a loop computes, or, with `outputs` stacked on a new first axis, all do.
pub struct Iteration {
    /// Whether to run another iteration: a scalar bool, given just when the loop began with one.
    pub proceed: Option<Value>,
    /// What the next iteration starts from.
    pub states: Vec<Value>,
    /// What this iteration adds to the stacked outputs.
    pub outputs: Vec<Value>,
}

/// Builds one iteration from its i64 index and the states that the one before it left.
pub type LoopBody<'a> = dyn FnMut(&mut Builder, Value, &[Value]) -> Result<Iteration> + 'a;

/// Builds the branch for a condition that is true or false.
pub type Branches<'a> = dyn FnMut(&mut Builder, bool) -> Result<Vec<Value>> + 'a;

impl Builder<'_> {
    /// The results of the branch that `condition` chooses.
    pub fn branch(&mut self, condition: Value, branches: &mut Branches) -> Result<Vec<Value>> {
        let condition = self.only_element(condition);
        if let Some(known) = self.known_int(condition) {
            return branches(self, known != 0);
        }
        let (then_region, _) = self.region(&[], |b, _| branches(b, true))?;
        let (else_region, _) = self
            .region(&[], |b, _| branches(b, false))
            .inspect_err(|_| self.discard(then_region))?;
        self.emit_with_regions(If { condition, then_region, else_region })
    }

    /// What `build` gives, in a run in which `condition` is `wanted`. In any other run it is not
    /// computed, and the results have the same types and mean nothing.
    pub fn when(
        &mut self,
        condition: Value,
        wanted: bool,
        build: &mut dyn FnMut(&mut Builder) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let condition = if wanted { condition } else { self.unary(UnaryKind::Not, condition) };
        let (then_region, results) = self.region(&[], |b, _| build(b))?;
        let blank = |b: &mut Builder, &result: &Value| {
            let shape = b.module.ty(result).shape().unwrap_or_default();
            let extents =
                shape.iter().map(|extent| Operand::Int(extent.as_constant().unwrap_or(0)));
            b.zeros(&Vec::from_iter(extents), b.dtype(result))
        };
        let (else_region, _) =
            self.region(&[], |b, _| Ok(results.iter().map(|result| blank(b, result)).collect()))?;
        self.emit_with_regions(If { condition, then_region, else_region })
    }

    /// A value that is in no function. An importer lets it stand for something that is no tensor.
    pub fn placeholder(&mut self) -> Value {
        let (_, block) = self.module.create_body(&[]);
        self.module.add_argument(
            block,
            Type::unranked_tensor(DType::F32.into()),
            self.node.location,
        )
    }

    /// Runs `body` up to `limit` times, for as long as `proceed` and then its own verdict hold.
    pub fn repeat(
        &mut self,
        limit: Option<Value>,
        proceed: Option<Value>,
        states: &[Value],
        body: &mut LoopBody,
    ) -> Result<Iteration> {
        // A loop that cannot stop early knows how many outputs to make room for.
        let starts = limit.and(proceed).is_some_and(|it| self.known_int(it) == Some(1));
        let limit = limit.unwrap_or_else(|| self.value(i64::MAX, DType::I64));
        let limit = self.resolve(limit);
        if let Some(unrolled) = self.unroll(limit, proceed, states, body)? {
            return Ok(unrolled);
        }

        let initial = Vec::from_iter(proceed.iter().chain(states).copied());
        let first_state = initial.len() - states.len();
        let carried = initial.iter().map(|&value| self.module.ty(value));
        let mut types =
            Vec::from_iter([Type::tensor([], DType::I64.into())].into_iter().chain(carried));
        // The body may rely on a state's extents only if every iteration keeps them.
        let mut always_proceeds = false;
        let region = loop {
            let (region, yielded) = self.region(&types, |b, arguments| {
                b.loop_indices.push(arguments[0]);
                let iteration = body(b, arguments[0], &arguments[1 + first_state..]);
                b.loop_indices.pop();
                let Iteration { proceed, states, outputs } = iteration?;
                always_proceeds = starts && proceed.is_some_and(|it| b.known_int(it) == Some(1));
                Ok(proceed.into_iter().chain(states).chain(outputs).collect())
            })?;
            let assumed = types.clone();
            for (ty, &next) in types[1..].iter_mut().zip(&yielded) {
                *ty = in_common(*ty, self.module.ty(next));
            }
            if types == assumed {
                break region;
            }
            self.discard(region);
        };
        if always_proceeds {
            self.discard(region);
            return self.repeat(Some(limit), None, states, &mut |b, index, states| {
                Ok(Iteration { proceed: None, ..body(b, index, states)? })
            });
        }
        let mut states = self.emit_with_regions(Loop {
            limit,
            initial: initial.clone(),
            stops_early: proceed.is_some(),
            body: region,
        })?;
        let outputs = states.split_off(initial.len());
        Ok(Iteration { proceed: None, states: states.split_off(first_state), outputs })
    }

    /// The loop as straight code, if it is known to run a few times. What a failed attempt built
    /// is unused, and so is dropped in the end.
    fn unroll(
        &mut self,
        limit: Value,
        mut proceed: Option<Value>,
        states: &[Value],
        body: &mut LoopBody,
    ) -> Result<Option<Iteration>> {
        let may_be_short = |&limit: &i64| limit <= MAX_UNROLLED || proceed.is_some();
        let Some(limit) = self.known_int(limit).filter(may_be_short) else { return Ok(None) };
        let mut states = states.to_vec();
        let mut history = Vec::new();
        for index in 0..limit {
            match proceed.map_or(Some(1), |proceed| self.known_int(proceed)) {
                Some(0) => break,
                Some(_) if index < MAX_UNROLLED => {}
                _ => return Ok(None),
            }
            let index = self.value(index, DType::I64);
            let iteration = body(self, index, &states)?;
            (proceed, states) = (iteration.proceed, iteration.states);
            history.push(iteration.outputs);
        }
        // With no iteration, only a loop can tell the shapes of the empty outputs.
        let Some(first) = history.first() else { return Ok(None) };
        let stack = |output| self.stack(&Vec::from_iter(history.iter().map(|all| all[output])), 0);
        Ok(Some(Iteration {
            proceed: None,
            outputs: (0..first.len()).map(stack).collect(),
            states,
        }))
    }

    /// A region that takes `arguments` and yields what `build` gives, which is also returned.
    fn region(
        &mut self,
        arguments: &[Type],
        build: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<(Region, Vec<Value>)> {
        let (region, block) = self.module.create_body(&[]);
        let location = self.node.location;
        let arguments = Vec::from_iter(
            arguments.iter().map(|&ty| self.module.add_argument(block, ty, location)),
        );
        // What is built in here is not visible afterwards.
        let outside = (std::mem::replace(&mut self.block, block), self.node.clone());
        let yielded = build(self, &arguments);
        (self.block, self.node) = outside;

        let values = yielded.inspect_err(|_| self.discard(region))?;
        rt_ir::Builder::at_end(&mut self.module, block, location)
            .build(Yield { values: values.clone() });
        Ok((region, values))
    }

    fn discard(&mut self, region: Region) {
        while let Some(op) = self.module.last_op(self.module.entry_block(region)) {
            self.module.erase(op);
        }
    }

    fn emit_with_regions<T: Definition + Fields>(&mut self, op: T) -> Result<Vec<Value>> {
        let built =
            rt_ir::Builder::at_end(&mut self.module, self.block, self.node.location).try_build(op);
        let op = built.map_err(|error| {
            invalid(error.labels().first().map_or(error.message(), |label| &label.text))
        })?;
        Ok(self.module.results(op).collect())
    }
}

/// The type with the elements of `assumed`, and those of its extents that `actual` has too.
fn in_common(assumed: Type, actual: Type) -> Type {
    match assumed.shape().zip(actual.shape()).filter(|(a, b)| a.len() == b.len()) {
        Some((first, second)) => {
            let shared =
                first.iter().zip(second).map(|(&a, &b)| if a == b { a } else { Expr::UNKNOWN });
            Type::tensor(Vec::from_iter(shared), assumed.element())
        }
        None => Type::unranked_tensor(assumed.element()),
    }
}
