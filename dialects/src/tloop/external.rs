//! `tloop.external`.

use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces::{Effect, MemoryEffects};
use rt_ir::{Definition, Module, Name, Op, Result, Value, define_op};

use super::indexing::invalid;
use crate::fields::Flag;
use crate::func::ExternalKernel;

define_op! {
    /// Calls a C function in place of a nest, as `graph.external` does. Its results have the types
    /// that they are written with.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<8x3xf32>) -> tensor<8xf32> {
    ///   %y = tloop.external %x {name = "row_sums"} : tensor<8xf32>
    ///   return %y : tensor<8xf32>
    /// }
    /// ```
    pub struct External = "tloop.external" [] {
        operands {
            /// The function's inputs, which it must not change.
            inputs: Vec<Value>,
        }
        attributes {
            /// What follows `rt_kernel_` in the function's name.
            name: Name,
            /// Whether it does more than compute its results.
            has_effects: Flag,
        }
        interfaces { MemoryEffects }
    }
}

impl Definition for External {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let is_sized = |value: Value| {
            let ty = module.ty(value);
            let has_extents = ty.shape().is_some_and(|shape| shape.iter().all(|it| it.is_known()));
            ty.is_tensor() && ty.dtype().is_some() && has_extents
        };
        if !self.inputs.iter().copied().chain(module.results(op)).all(is_sized) {
            let why = "it takes and gives tensors whose extents are numbers or symbols";
            return Err(invalid(module, op, why));
        }
        ExternalKernel::check_name(module, op, self.name)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        Err(ExternalKernel::cannot_interpret(frame, self.name))
    }
}

impl MemoryEffects for External {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        if self.has_effects.0 { vec![Effect::Unknown] } else { Vec::new() }
    }
}
