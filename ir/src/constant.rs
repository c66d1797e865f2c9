//! Values that are known when compiling.

use crate::eval::{Datum, Frame};
use crate::{Attribute, Diagnostic, Module, Op, Result, Traits, Value};

impl Module {
    /// The attribute that `value` equals, if a constant op defines it.
    pub fn constant(&self, value: Value) -> Option<Attribute> {
        let op = self.defining_op(value).filter(|&op| self.has_traits(op, Traits::CONSTANT))?;
        self.properties(op).get("value")
    }

    /// Runs the pure op `op`, which has no regions, on `operands`. Gives its results.
    pub fn evaluate(&self, op: Op, operands: &[Datum]) -> Result<Vec<Datum>> {
        // How a dialect holds its own types at run time says nothing outside that dialect.
        let gives_foreign = self.results(op).any(|result| self.ty(result).is_foreign());
        if !self.has_traits(op, Traits::PURE) || !self.regions(op).is_empty() || gives_foreign {
            let message = format!("`{}` cannot be run on its own", self.op_name(op));
            return Err(Diagnostic::error("run::failed", message));
        }
        if let Some(attribute) = self.results(op).next().and_then(|result| self.constant(result))
            && attribute.ty().is_some_and(|ty| ty.is_tensor())
        {
            return Ok(vec![Datum::Tensor(self.tensor(attribute)?)]);
        }

        // A frame is as large as its module, so the op runs in a module of its own.
        let mut alone = Module::new(self.kind(self.root()), self.registry());
        let mut state = self.state(op);
        for operand in &mut state.operands {
            *operand = alone.add_argument(alone.body(), self.ty(*operand), self.location(op));
        }
        let copy = alone.create_op(state, self.location(op));
        let mut frame = Frame::new(&alone);
        for (&argument, datum) in alone.operands(copy).iter().zip(operands) {
            frame.set(argument, datum.clone());
        }
        frame.run_op(copy)?;
        Ok(alone.results(copy).map(|result| frame.get(result).clone()).collect())
    }
}
