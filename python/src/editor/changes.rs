//! The changes that Python may make. One that is refused leaves the module as it was.

use std::collections::HashSet;

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use rt_compiler::Error;
use rt_compiler::dialects::graph;
use rt_compiler::ir::{Builder, MAX_NESTING, Mapping, Op, OpKind, OpState, Place, Type, Value};

use super::attributes::{self, Given};
use super::state::State;
use crate::arrays::Input;
use crate::errors::raised;

/// Where an op goes: an object with one of these attributes.
#[derive(FromPyObject)]
pub enum Position {
    Before { before: usize },
    End { end_of: usize },
}

#[derive(FromPyObject)]
pub struct NewOp {
    name: String,
    operands: Vec<usize>,
    attributes: Vec<(String, Given)>,
    /// If there are none, they are inferred.
    result_types: Vec<String>,
    /// For each region, the types of its block's arguments.
    regions: Vec<Vec<String>>,
}

impl State {
    pub fn create(&mut self, position: Position, new: NewOp) -> PyResult<Op> {
        let mut state = OpState::new(OpKind::Registered(self.definition(&new.name)?));
        state.operands = self.values(&new.operands)?.into();
        state.result_types = self.types(&new.result_types)?.into();
        let mut written = Vec::new();
        for (name, value) in new.attributes {
            written
                .push((name.as_str().into(), value.for_op(&mut self.module, state.kind, &name)?));
        }
        state.add_attributes(written.into_iter().collect());
        for arguments in &new.regions {
            let arguments = self.types(arguments)?;
            state.regions.push(self.module.create_body(&arguments).0);
        }

        let mut builder = self.builder(position, usize::from(!new.regions.is_empty()))?;
        // An op cannot be checked before its regions have been filled.
        if !new.regions.is_empty() {
            return Ok(builder.create(state));
        }
        let created = builder.try_create(state);
        created.map_err(|error| raised(Error::new(vec![error], self.module.source())))
    }

    pub fn create_constant(&mut self, position: Position, array: Input) -> PyResult<Op> {
        let value = attributes::tensor(&mut self.module, array)?;
        Ok(self.builder(position, 0)?.build(graph::Constant::new(value)))
    }

    pub fn clone_op(&mut self, position: Position, op: Op) -> PyResult<Op> {
        let place = self.builder(position, self.height(op))?.place;
        let copy = self.module.clone_op(op, &mut Mapping::default());
        self.module.insert(copy, place);
        Ok(copy)
    }

    pub fn move_op(&mut self, position: Position, op: Op) -> PyResult<()> {
        let place = self.builder(position, self.height(op))?.place;
        if place == Place::Before(op) {
            return Ok(());
        }
        if self.module.ancestors(self.holder(place)).any(|outer| outer == op) {
            return Err(PyValueError::new_err("an op cannot be moved into itself"));
        }
        self.module.insert(op, place);
        Ok(())
    }

    pub fn replace(&mut self, op: Op, values: &[Value]) -> PyResult<()> {
        let (name, results) = (self.module.op_name(op), self.module.results(op));
        if results.len() != values.len() {
            let (count, given) = (results.len(), values.len());
            let message = format!("`{name}` has {count} results, but was given {given} for them");
            return Err(PyValueError::new_err(message));
        }
        self.require_removable(op)?;
        for (old, &new) in results.clone().zip(values) {
            if self.module.defining_op(new) == Some(op) || self.module.is_defined_inside(new, op) {
                return Err(PyValueError::new_err(
                    "an op cannot be replaced by a value of its own",
                ));
            }
            if self.is_computed_from(new, old) {
                let message =
                    "the replacement uses the result that it replaces; see Value.replace_uses";
                return Err(PyValueError::new_err(message));
            }
            self.require_fit(old, new)?;
        }
        for (old, &new) in results.zip(values) {
            self.keep_type(old, new);
        }
        self.module.replace(op, values);
        Ok(())
    }

    /// The op that computes `new` keeps `old`, so that an op can be put after a value.
    pub fn replace_uses(&mut self, old: Value, new: Value) -> PyResult<()> {
        self.require_fit(old, new)?;
        self.keep_type(old, new);
        let makers = self.new_makers(new);
        for used in Vec::from_iter(self.module.uses(old)) {
            if !makers.contains(&used.op) {
                self.module.set_operand(used.op, used.index, new);
            }
        }
        Ok(())
    }

    pub fn set_operand(&mut self, op: Op, index: usize, value: Value) -> PyResult<()> {
        if index >= self.module.operands(op).len() {
            let name = self.module.op_name(op);
            return Err(PyIndexError::new_err(format!("`{name}` has no operand {index}")));
        }
        self.module.set_operand(op, index, value);
        Ok(())
    }

    pub fn set_attribute(&mut self, op: Op, name: &str, value: Option<Given>) -> PyResult<()> {
        let module = &mut self.module;
        match value {
            Some(value) => {
                let value = value.for_op(module, module.kind(op), name)?;
                module.set_attribute(op, name, value);
            }
            None => {
                module.set_properties(op, module.properties(op).without(name));
                module.set_attributes(op, module.attributes(op).without(name));
            }
        }
        Ok(())
    }

    pub fn erase(&mut self, op: Op) -> PyResult<()> {
        self.require_removable(op)?;
        if let Some(used) = self.module.results(op).flat_map(|it| self.module.uses(it)).next() {
            let (name, user) = (self.module.op_name(op), self.module.op_name(used.op));
            let message = format!("`{name}` cannot be erased while a `{user}` uses its result");
            return Err(PyValueError::new_err(message));
        }
        self.module.erase(op);
        Ok(())
    }

    /// Refuses the root, and an op with a value inside that is used outside.
    fn require_removable(&self, op: Op) -> PyResult<()> {
        let module = &self.module;
        if op == module.root() {
            return Err(PyValueError::new_err("the root cannot be removed"));
        }
        let blocks = module.walk(op).into_iter().flat_map(|inner| module.inner_blocks(inner));
        let mut values = blocks.flat_map(|block| {
            let results = module.ops(block).flat_map(|inner| module.results(inner));
            module.arguments(block).iter().copied().chain(results)
        });
        let is_outside = |user| module.ancestors(user).all(|outer| outer != op);
        if values.any(|value| module.uses(value).any(|used| is_outside(used.op))) {
            return Err(PyValueError::new_err("a value inside this op is used outside it"));
        }
        Ok(())
    }

    fn require_fit(&self, old: Value, new: Value) -> PyResult<()> {
        if self.module.can_replace(old, self.module.ty(new)) || self.can_take_type(old, new) {
            return Ok(());
        }
        let (old, new) = (self.module.ty(old), self.module.ty(new));
        Err(PyValueError::new_err(format!("a {old} cannot be replaced by a {new}")))
    }

    /// Inference on one new op may know less about it than was known of the old one.
    fn can_take_type(&self, old: Value, new: Value) -> bool {
        new.index() >= self.first_new_value
            && self.module.ty(new).says_less_than(self.module.ty(old))
    }

    fn keep_type(&mut self, old: Value, new: Value) {
        if self.can_take_type(old, new) {
            self.module.set_type(new, self.module.ty(old));
        }
    }

    fn is_computed_from(&self, new: Value, old: Value) -> bool {
        let mut users = self.module.uses(old).map(|used| used.op);
        let makers = self.new_makers(new);
        users.any(|user| makers.contains(&user))
    }

    /// The op that defines `value`, and those of this pass's own that lead to it.
    fn new_makers(&self, value: Value) -> HashSet<Op> {
        let (mut makers, mut pending) = (HashSet::new(), vec![value]);
        while let Some(value) = pending.pop() {
            if let Some(op) = self.module.defining_op(value)
                && makers.insert(op)
            {
                let operands = self.module.operands(op).iter();
                pending.extend(operands.filter(|it| it.index() >= self.first_new_value));
            }
        }
        makers
    }

    /// A builder for ops whose regions nest `height` deep.
    fn builder(&mut self, position: Position, height: usize) -> PyResult<Builder<'_>> {
        let (place, neighbour) = match position {
            Position::Before { before } if self.op(before)? == self.module.root() => {
                return Err(PyValueError::new_err("nothing can stand beside the root"));
            }
            Position::Before { before } => (Place::Before(self.op(before)?), self.op(before)?),
            Position::End { end_of } => {
                let place = Place::End(self.block(end_of)?);
                (place, self.holder(place))
            }
        };
        // The printer recurses.
        if self.module.ancestors(self.holder(place)).count() + height > MAX_NESTING {
            let message = format!("regions cannot nest more than {MAX_NESTING} deep");
            return Err(PyValueError::new_err(message));
        }
        let location = self.module.location(neighbour);
        Ok(Builder { module: &mut self.module, place, location })
    }

    /// The op in whose region `place` is.
    fn holder(&self, place: Place) -> Op {
        let holder = match place {
            Place::Before(op) => self.module.parent_op(op),
            Place::End(block) => self.module.block_owner(block),
        };
        holder.expect("every live op but the root is in a block, and every live block in an op")
    }

    /// How deep the regions of `op` nest.
    fn height(&self, op: Op) -> usize {
        let depth = |inner| self.module.ancestors(inner).take_while(|&outer| outer != op).count();
        self.module.walk(op).into_iter().map(depth).max().unwrap_or(0)
    }

    fn types(&self, texts: &[String]) -> PyResult<Vec<Type>> {
        texts.iter().map(|text| attributes::parse_type(&self.module, text)).collect()
    }
}
