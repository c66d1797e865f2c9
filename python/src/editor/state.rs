//! The module behind an editor, and the checks of its handles.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rt_compiler::ir::definition::OpInfo;
use rt_compiler::ir::{Block, Diagnostic, Module, Op, Value, ValueDef};

use crate::errors::raised;

pub struct State {
    pub module: Module,
    pub remarks: Vec<Diagnostic>,
    /// The values from this number on were made by the pass.
    pub first_new_value: usize,
    pass: Option<&'static str>,
}

impl State {
    pub fn new(module: Module, pass: Option<&'static str>) -> State {
        State { first_new_value: module.value_count(), module, remarks: Vec::new(), pass }
    }

    /// The name of the pass, without which nothing may change.
    pub fn pass(&self) -> PyResult<&'static str> {
        let message = "a Module never changes; make this change in a pass, with run_passes";
        self.pass.ok_or_else(|| PyValueError::new_err(message))
    }

    pub fn definition(&self, name: &str) -> PyResult<&'static OpInfo> {
        let registry = self.module.registry();
        registry.op(name).ok_or_else(|| {
            let names = registry.dialects().iter().flat_map(|it| it.ops).map(|it| it.name);
            let error = Diagnostic::error("parse::unknown_op", format!("there is no op `{name}`"));
            raised(error.with_suggestion(name, names))
        })
    }

    pub fn op(&self, number: usize) -> PyResult<Op> {
        if number < self.module.op_count() && !self.module.is_erased(Op::from_index(number)) {
            return Ok(Op::from_index(number));
        }
        Err(PyValueError::new_err("this op has been erased"))
    }

    pub fn block(&self, number: usize) -> PyResult<Block> {
        if number < self.module.block_count() && self.is_live(Block::from_index(number)) {
            return Ok(Block::from_index(number));
        }
        Err(PyValueError::new_err("the op that held this block has been erased"))
    }

    pub fn value(&self, number: usize) -> PyResult<Value> {
        let is_live = number < self.module.value_count()
            && match self.module.def(Value::from_index(number)) {
                ValueDef::Result(op, _) => !self.module.is_erased(op),
                ValueDef::Argument(block, _) => self.is_live(block),
            };
        if !is_live {
            return Err(PyValueError::new_err("the op that defined this value has been erased"));
        }
        Ok(Value::from_index(number))
    }

    pub fn values(&self, numbers: &[usize]) -> PyResult<Vec<Value>> {
        numbers.iter().map(|&number| self.value(number)).collect()
    }

    fn is_live(&self, block: Block) -> bool {
        self.module.block_owner(block).is_some_and(|owner| !self.module.is_erased(owner))
    }
}
