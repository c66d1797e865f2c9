//! Stopping a run where the model's own runtime would.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Definition, Name, Result, Type, Value, define_op};

use super::rules::{self, Elements};

define_op! {
    /// Stops the run with a message unless every element of a tensor is true.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
    ///   %is_divisor = graph.cast %y {to = i1} : tensor<4xi1>
    ///   graph.assert %is_divisor {message = "a divisor is zero"}
    ///   %quotient = graph.binary div %x, %y : tensor<4xi32>
    ///   return %quotient : tensor<4xi32>
    /// }
    /// ```
    pub struct Assert = "graph.assert" [SHAPE_POLYMORPHIC] {
        operands {
            /// Bools, of any shape.
            condition: Value,
        }
        attributes {
            /// What to tell the user.
            message: Name,
        }
        constructor new(condition: Value, message: Name);
        interfaces { Canonicalize }
    }
}

impl Definition for Assert {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.condition], Elements::Bools)?;
        Ok(Vec::new())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        if frame.tensor(self.condition)?.data().contains(&0) {
            return Err(frame.error(self.message.as_str()));
        }
        Ok(Flow::Next)
    }
}
