//! Replacing neighbouring rows.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation, shape_text};
use rt_ir::{Definition, Result, Type, Value, define_op};
use rt_runtime::Tensor;

use super::numbers::{Number, Output, count, run};
use super::rules::{self, Elements};

define_op! {
    /// A copy of a tensor in which some neighbouring positions of one axis are replaced.
    ///
    /// It is an error if the update does not lie within the axis.
    ///
    /// ```mlir
    /// func.func @main(%cache: tensor<2x9x8xf32>, %new: tensor<2x3x8xf32>, %start: tensor<i64>)
    ///     -> tensor<2x9x8xf32> {
    ///   %y = graph.update_slice %cache, %new, %start {axis = 1} : tensor<2x9x8xf32>
    ///   return %y : tensor<2x9x8xf32>
    /// }
    /// ```
    pub struct UpdateSlice = "graph.update_slice" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to update.
            input: Value,
            /// The new elements. Along every other axis it has the input's extent.
            update: Value,
            /// The first position to replace: an integer scalar, or a list with one for each
            /// position of the first axis.
            start: Value,
        }
        attributes {
            /// The axis along which the update is shorter.
            axis: i64,
        }
        constructor new(input: Value, update: Value, start: Value, axis: i64);
    }
}

impl UpdateSlice {
    /// What a run needs of the op, in a message.
    pub const NEED: &str = "its update to lie within the tensor that it updates";

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let (dims, update) = (cx.dims(self.input)?, cx.dims(self.update)?);
        let axis = rules::axis(cx, self.axis, dims.len())?;
        if update.len() != dims.len() {
            return rules::fail(cx, rules::bad_rank(self.update, &update, "update", dims.len()));
        }
        let mut fits = cx.require(dims[axis].expr(), Relation::AtLeast, update[axis].expr());
        for other in (0..dims.len()).filter(|&other| other != axis) {
            fits &= rules::unify(cx, dims[other], update[other]).is_some();
        }
        if !fits {
            let predicate = format!("cannot fit its update into {}", shape_text(&dims));
            let fault = Fault::new("shape::scatter", predicate)
                .at_operand(self.update, format!("this is {}", shape_text(&update)));
            cx.report(fault.because(dims.iter().copied().chain(update)));
        }

        let starts = cx.dims(self.start)?;
        let has_starts = match starts[..] {
            [] => true,
            [count] => axis != 0 && rules::unify(cx, dims[0], count).is_some(),
            _ => false,
        };
        if !has_starts {
            let predicate = "needs one start, or one for each position of the first axis";
            let fault = Fault::new("shape::scatter", predicate)
                .at_operand(self.start, format!("this is {}", shape_text(&starts)));
            cx.report(fault.because(starts));
        }
        Some(dims)
    }

    fn apply(&self, frame: &Frame, output: &Output) -> Result<Tensor> {
        let (input, update) = (frame.tensor(self.input)?, frame.tensor(self.update)?);
        let axis = rules::position(self.axis, output.shape.len()).expect("the rule checked");
        let row_bytes = count(&output.shape[axis + 1..]) * output.dtype.size();
        let (capacity, length) = (output.shape[axis], update.shape()[axis]);
        let starts = i128::of(frame, self.start)?;
        let runs = count(&output.shape[..axis]);

        let mut bytes = input.data().to_vec();
        for run in 0..runs {
            let start = usize::try_from(starts[run / (runs / starts.len())]).unwrap_or(usize::MAX);
            if start > capacity - length {
                return Err(frame.error(format!("`graph.update_slice` needs {}", Self::NEED)));
            }
            let new = &update.data()[run * length * row_bytes..][..length * row_bytes];
            bytes[(run * capacity + start) * row_bytes..][..new.len()].copy_from_slice(new);
        }
        Ok(output.bytes([&bytes[..]]))
    }
}

impl Definition for UpdateSlice {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input, self.update], Elements::Any)?;
        rules::element(cx, &[self.start], Elements::Integers)?;
        let shape = self.shape(cx).or_else(|| cx.dims(self.input));
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| self.apply(frame, output))
    }
}
