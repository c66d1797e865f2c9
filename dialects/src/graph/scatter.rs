//! Writing slices by index.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::{Definition, Result, Type, Value, define_enum, define_op};

use rt_runtime::Tensor;

use super::BinaryKind;
use super::indices::check_range;
use super::numbers::{Number, Output, count, run};
use super::rules::{self, Elements};

define_enum! {
    /// How [`Scatter`] combines an element with its update.
    pub enum ScatterKind {
        /// The update takes its place.
        Replace = "replace",
        /// Their sum.
        Add = "add",
        /// Their product.
        Mul = "mul",
        /// The lesser; NaN if either is.
        Min = "min",
        /// The greater; NaN if either is.
        Max = "max",
    }
}

impl ScatterKind {
    /// The op that combines the two, unless the update just replaces the element.
    pub fn step(self) -> Option<BinaryKind> {
        match self {
            ScatterKind::Replace => None,
            ScatterKind::Add => Some(BinaryKind::Add),
            ScatterKind::Mul => Some(BinaryKind::Mul),
            ScatterKind::Min => Some(BinaryKind::Min),
            ScatterKind::Max => Some(BinaryKind::Max),
        }
    }
}

define_op! {
    /// A copy of a tensor in which some slices along the first axis are updated.
    ///
    /// An index may repeat. With `replace`, the last update then wins.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<9x8xf32>, %rows: tensor<2xi64>, %new: tensor<2x8xf32>) -> tensor<9x8xf32> {
    ///   %y = graph.scatter add %x, %rows, %new : tensor<9x8xf32>
    ///   return %y : tensor<9x8xf32>
    /// }
    /// ```
    pub struct Scatter = "graph.scatter" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to update.
            input: Value,
            /// A list of integers. A negative one counts from the end; one out of range is an error.
            indices: Value,
            /// One slice for each index.
            updates: Value,
        }
        attributes {
            /// How: `replace`, `add`, `mul`, `min` or `max`.
            kind: ScatterKind,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $input `,` $indices `,` $updates attr-dict `:` type($result)";
        constructor new(kind: ScatterKind, input: Value, indices: Value, updates: Value);
    }
}

impl Scatter {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let (dims, indices) = (cx.dims(self.input)?, cx.dims(self.indices)?);
        if dims.is_empty() {
            return rules::fail(cx, rules::bad_rank(self.input, &dims, "input", "1 or more"));
        }
        if indices.len() != 1 {
            return rules::fail(cx, rules::bad_rank(self.indices, &indices, "indices", 1));
        }
        let (wanted, updates) = ([&indices, &dims[1..]].concat(), cx.dims(self.updates)?);
        let mut pairs = wanted.iter().zip(&updates);
        if wanted.len() != updates.len() || !pairs.all(|(&a, &b)| rules::unify(cx, a, b).is_some())
        {
            let fault = Fault::new(
                "shape::scatter",
                format!("needs updates of shape {}", shape_text(&wanted)),
            );
            let fault = fault.at_operand(self.updates, format!("this is {}", shape_text(&updates)));
            cx.report(fault.because(wanted.into_iter().chain(updates)));
        }
        Some(dims)
    }

    fn apply<T: Number>(
        &self,
        frame: &Frame,
        output: &Output,
        combine: impl Fn(T, T) -> T,
    ) -> Result<Tensor> {
        let (mut elements, updates) = (T::of(frame, self.input)?, T::of(frame, self.updates)?);
        let length = count(&output.shape[1..]);
        for (index, update) in
            i128::of(frame, self.indices)?.into_iter().zip(updates.chunks(length))
        {
            let row = i64::try_from(index).ok().and_then(|at| rules::position(at, output.shape[0]));
            let row = row.expect("the indices are in range");
            for (element, &update) in elements[row * length..].iter_mut().zip(update) {
                *element = combine(*element, update);
            }
        }
        Ok(T::write(output, elements))
    }
}

impl Definition for Scatter {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let allowed = self.kind.step().map_or(Elements::Any, BinaryKind::takes);
        let element = rules::element(cx, &[self.input, self.updates], allowed)?;
        rules::element(cx, &[self.indices], Elements::Integers)?;
        let shape = self.shape(cx).or_else(|| cx.dims(self.input));
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        check_range(frame, self.input, 0, self.indices)?;
        let step = self.kind.step();
        run(frame, self, |frame, output| {
            if output.dtype.is_float() {
                self.apply(frame, output, |old, new| {
                    step.map_or(new, |step| step.on_floats(old, new))
                })
            } else {
                self.apply(frame, output, |old, new| {
                    step.map_or(new, |step| step.on_ints(old, new))
                })
            }
        })
    }
}
