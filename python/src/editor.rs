//! A module that Python reads and changes through handles, which cross as their numbers.
//!
//! Rust's own passes are trusted to keep the module's structure sound. Here every call is checked
//! first: no handle is stale, no use is left without its value, and no op comes to hold itself. All
//! else that can be wrong is for the verifier to find after the pass.

mod attributes;
mod changes;
mod state;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rt_compiler::ir::{Diagnostic, Module, Type};
use rt_compiler::parser::{PrintOptions, print_op};

use self::attributes::{Given, Held};
use self::changes::{NewOp, Position};
use self::state::State;
use crate::arrays::{Input, Output};
use crate::errors::raised;
use crate::ports::Size;

/// The text, the element type if an array can have it, and the extents if it has a rank.
type TypeParts = (String, Option<&'static str>, Option<Vec<Option<Size>>>);

/// It holds nothing once its pass has ended.
#[pyclass(frozen, module = "rtir._native")]
pub struct Editor(Mutex<Option<State>>);

impl Editor {
    /// For the `pass` of this name. With none, the module can only be read.
    pub fn new(module: Module, pass: Option<&'static str>) -> Editor {
        Editor(Mutex::new(Some(State::new(module, pass))))
    }

    /// Ends the pass, and gives the module and the remarks.
    pub fn close(&self) -> (Module, Vec<Diagnostic>) {
        let state = self.lock().take().expect("a pass ends once");
        (state.module, state.remarks)
    }

    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `work` must not call Python, where another thread could come to wait for this lock.
    fn with<T>(&self, work: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        match &mut *self.lock() {
            Some(state) => work(state),
            None => Err(PyValueError::new_err("this belongs to a pass that has ended")),
        }
    }

    fn change<T>(&self, work: impl FnOnce(&mut State) -> PyResult<T>) -> PyResult<T> {
        self.with(|state| state.pass().and_then(|_| work(state)))
    }
}

#[pymethods]
impl Editor {
    fn root(&self) -> PyResult<usize> {
        self.with(|it| Ok(it.module.root().index()))
    }

    /// Refuses a `name` that no op can have.
    fn require_op(&self, name: &str) -> PyResult<()> {
        self.with(|it| it.definition(name).map(drop))
    }

    fn is_erased(&self, op: usize) -> PyResult<bool> {
        self.with(|it| Ok(it.op(op).is_err()))
    }

    fn walk(&self, op: usize) -> PyResult<Vec<usize>> {
        self.with(|it| Ok(it.module.walk(it.op(op)?).iter().map(|op| op.index()).collect()))
    }

    fn op_name(&self, op: usize) -> PyResult<&'static str> {
        self.with(|it| Ok(it.module.op_name(it.op(op)?)))
    }

    fn op_text(&self, op: usize) -> PyResult<String> {
        let options = PrintOptions::default().without_weights();
        self.with(|it| Ok(print_op(&it.module, it.op(op)?, &options)))
    }

    fn nodes(&self, op: usize) -> PyResult<Vec<&'static str>> {
        let names = self.with(|it| Ok(it.module.location(it.op(op)?).node_names()))?;
        Ok(names.iter().map(|name| name.as_str()).collect())
    }

    fn operands(&self, op: usize) -> PyResult<Vec<usize>> {
        self.with(|it| Ok(it.module.operands(it.op(op)?).iter().map(|it| it.index()).collect()))
    }

    fn results(&self, op: usize) -> PyResult<Vec<usize>> {
        self.with(|it| Ok(it.module.results(it.op(op)?).map(|it| it.index()).collect()))
    }

    /// The blocks of each region.
    fn regions(&self, op: usize) -> PyResult<Vec<Vec<usize>>> {
        self.with(|it| {
            let blocks = |&region| it.module.blocks(region).iter().map(|it| it.index()).collect();
            Ok(it.module.regions(it.op(op)?).iter().map(blocks).collect())
        })
    }

    fn parent_block(&self, op: usize) -> PyResult<Option<usize>> {
        self.with(|it| Ok(it.module.parent_block(it.op(op)?).map(|block| block.index())))
    }

    fn attribute_names(&self, op: usize) -> PyResult<Vec<&'static str>> {
        let all = self.with(|it| Ok(attributes::all(&it.module, it.op(op)?)))?;
        Ok(all.entries().iter().map(|(name, _)| name.as_str()).collect())
    }

    fn attribute(&self, op: usize, name: &str) -> PyResult<Option<Held>> {
        self.with(|it| {
            let attribute = attributes::all(&it.module, it.op(op)?).get(name);
            attribute.map(|attribute| Held::of(&it.module, attribute)).transpose()
        })
    }

    fn block_ops(&self, block: usize) -> PyResult<Vec<usize>> {
        self.with(|it| Ok(it.module.ops(it.block(block)?).map(|op| op.index()).collect()))
    }

    fn block_arguments(&self, block: usize) -> PyResult<Vec<usize>> {
        self.with(|it| {
            Ok(it.module.arguments(it.block(block)?).iter().map(|it| it.index()).collect())
        })
    }

    fn block_owner(&self, block: usize) -> PyResult<Option<usize>> {
        self.with(|it| Ok(it.module.block_owner(it.block(block)?).map(|op| op.index())))
    }

    fn value_name(&self, value: usize) -> PyResult<Option<String>> {
        self.with(|it| Ok(it.module.name_hint(it.value(value)?).map(str::to_owned)))
    }

    fn value_type(&self, value: usize) -> PyResult<TypeParts> {
        self.with(|it| Ok(type_parts(it.module.ty(it.value(value)?))))
    }

    fn defining_op(&self, value: usize) -> PyResult<Option<usize>> {
        self.with(|it| Ok(it.module.defining_op(it.value(value)?).map(|op| op.index())))
    }

    /// Each user, and the operand's position.
    fn uses(&self, value: usize) -> PyResult<Vec<(usize, usize)>> {
        self.with(|it| {
            Ok(it.module.uses(it.value(value)?).map(|it| (it.op.index(), it.index)).collect())
        })
    }

    fn array(&self, value: usize) -> PyResult<Option<Output>> {
        self.with(|it| {
            let value = it.value(value)?;
            match it.module.constant(value) {
                Some(constant) if it.module.ty(value).is_tensor() => {
                    Ok(Some(Output::shared(it.module.tensor(constant).map_err(raised)?)))
                }
                _ => Ok(None),
            }
        })
    }

    fn create(&self, position: Position, op: NewOp) -> PyResult<usize> {
        self.change(|it| it.create(position, op)).map(|op| op.index())
    }

    fn create_constant(&self, position: Position, array: Input) -> PyResult<usize> {
        self.change(|it| it.create_constant(position, array)).map(|op| op.index())
    }

    fn clone_op(&self, position: Position, op: usize) -> PyResult<usize> {
        self.change(|it| it.clone_op(position, it.op(op)?)).map(|op| op.index())
    }

    fn move_op(&self, position: Position, op: usize) -> PyResult<()> {
        self.change(|it| it.move_op(position, it.op(op)?))
    }

    fn replace(&self, op: usize, values: Vec<usize>) -> PyResult<()> {
        self.change(|it| it.replace(it.op(op)?, &it.values(&values)?))
    }

    fn replace_uses(&self, old: usize, new: usize) -> PyResult<()> {
        self.change(|it| it.replace_uses(it.value(old)?, it.value(new)?))
    }

    fn set_operand(&self, op: usize, index: usize, value: usize) -> PyResult<()> {
        self.change(|it| it.set_operand(it.op(op)?, index, it.value(value)?))
    }

    /// Without a `value`, the attribute is removed.
    fn set_attribute(&self, op: usize, name: &str, value: Option<Given>) -> PyResult<()> {
        self.change(|it| it.set_attribute(it.op(op)?, name, value))
    }

    fn set_value_name(&self, value: usize, name: Option<&str>) -> PyResult<()> {
        self.change(|it| {
            it.module.set_value_name(it.value(value)?, name.map(Into::into));
            Ok(())
        })
    }

    fn erase(&self, op: usize) -> PyResult<()> {
        self.change(|it| it.erase(it.op(op)?))
    }

    fn erase_dead_ops(&self) -> PyResult<()> {
        self.change(|it| {
            for op in it.module.walk(it.module.root()).into_iter().skip(1).rev() {
                if !it.module.is_erased(op) && it.module.is_dead(op) {
                    it.module.erase(op);
                }
            }
            Ok(())
        })
    }

    fn remark(&self, op: usize, has_passed: bool, message: String) -> PyResult<()> {
        self.with(|it| {
            let remark = if has_passed { Diagnostic::passed } else { Diagnostic::missed };
            let location = it.module.location(it.op(op)?);
            it.remarks.push(remark(it.pass()?, message).with_label(location, "this op"));
            Ok(())
        })
    }
}

fn type_parts(ty: Type) -> TypeParts {
    let size = |extent: &rt_compiler::ir::Expr| match extent.as_constant() {
        Some(size) => Some(Size::Number(size)),
        None if extent.is_known() => Some(Size::Name(extent.to_string())),
        None => None,
    };
    let shape = ty.shape().map(|shape| shape.iter().map(size).collect());
    (ty.to_string(), ty.element().dtype().map(|dtype| dtype.name()), shape)
}
