//! Reading bits as another type.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Fault, Inference};
use rt_ir::{Definition, Result, Type, Value, define_op};
use rt_runtime::DType;

use super::numbers::run;
use super::rules::{self, Elements};

define_op! {
    /// Reads the bits of each number as a number of another type of the same width.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<4xf32>) -> tensor<4xi32> {
    ///   %bits = graph.bitcast %x {to = i32} : tensor<4xi32>
    ///   return %bits : tensor<4xi32>
    /// }
    /// ```
    pub struct Bitcast = "graph.bitcast" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The numbers.
            input: Value,
        }
        attributes {
            /// The result's element type.
            to: Type,
        }
        constructor new(input: Value, to: Type);
    }
}

impl Definition for Bitcast {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let from = rules::element(cx, &[self.input], Elements::Numbers)?;
        let Some(to) =
            self.to.dtype().filter(|&to| self.to == self.to.element() && to != DType::Bool)
        else {
            return Err(cx.error("type::operand", format!("{} is not a type of number", self.to)));
        };
        if from.dtype().is_some_and(|from| from.size() != to.size()) {
            let fault = Fault::new("type::element", format!("cannot read {from} as {to}"));
            cx.report(
                fault.at_attribute("to", "this has another width").because_of_type(self.input),
            );
        }
        Ok(vec![cx.tensor(cx.dims(self.input), self.to)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| Ok(output.blob(frame.tensor(self.input)?.data().clone())))
    }
}
