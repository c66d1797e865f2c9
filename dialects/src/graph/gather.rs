//! Picking elements by index.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::{Definition, Result, Type, Value, define_op};

use super::indices::{check_range, end_of_range};
use super::numbers::{Number, count, offsets, pick, run, steps};
use super::rules::{self, Elements};

define_op! {
    /// Picks slices along one axis, whose place in the result the axes of `indices` take.
    ///
    /// ```mlir
    /// func.func @main(%table: tensor<100x8xf32>, %ids: tensor<2x5xi64>) -> tensor<2x5x8xf32> {
    ///   %rows = graph.gather %table, %ids {axis = 0} : tensor<2x5x8xf32>
    ///   return %rows : tensor<2x5x8xf32>
    /// }
    /// ```
    pub struct Gather = "graph.gather" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to pick from.
            input: Value,
            /// Integers. A negative one counts from the end; one out of range is an error.
            indices: Value,
        }
        attributes {
            /// The axis to pick along.
            axis: i64,
        }
        constructor new(input: Value, indices: Value, axis: i64);
    }
}

impl Gather {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let mut dims = cx.dims(self.input)?;
        let axis = rules::axis(cx, self.axis, dims.len())?;
        let extent = dims[axis];
        let is_outside = |index: &Dim| {
            let holds = |a, b| Relation::AtLeast.holds(a, b) == Some(true);
            holds(index.expr(), extent.expr()) || holds(-extent.expr() - 1, index.expr())
        };
        if let Some(index) = cx.ints(self.indices).into_iter().flatten().find(is_outside) {
            let predicate =
                format!("asks for index {index} of axis {axis}, whose extent is {extent}");
            let fault = Fault::new("shape::index", predicate)
                .at_operand(self.indices, format!("this holds {index}"));
            cx.report(fault.because([extent, index]));
        } else if cx.sees_whole_module()
            && let Some(end) = end_of_range(cx, self.indices)
            && !cx.require(extent.expr(), Relation::AtLeast, end.expr())
        {
            let predicate =
                format!("needs {end} entries on axis {axis}, but there are only {extent}");
            let fault = Fault::new("shape::index", predicate)
                .at_operand(self.indices, format!("this counts up to {}", end.expr() - 1));
            cx.report(fault.because([extent, end]));
        }
        dims.splice(axis..=axis, cx.dims(self.indices)?);
        Some(dims)
    }

    /// Where each element of the result is in the input, unless an index is out of range.
    fn offsets(&self, input: &[usize], indices: &[i128]) -> Option<Vec<usize>> {
        let axis = rules::position(self.axis, input.len()).expect("the rule checked");
        let (extent, inner) = (input[axis], count(&input[axis + 1..]));
        let locate = |&index: &i128| {
            let position = i64::try_from(index).ok().and_then(|at| rules::position(at, extent));
            position.map(|position| position * inner)
        };
        let picked = indices.iter().map(locate).collect::<Option<_>>()?;
        Some(offsets([steps(count(&input[..axis]), extent * inner), picked, steps(inner, 1)]))
    }
}

impl Definition for Gather {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Any)?;
        rules::element(cx, &[self.indices], Elements::Integers)?;
        let shape = self.shape(cx);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, _| {
            let (elements, indices) = (cx.ints(self.input)?, cx.ints(self.indices)?);
            let indices = indices.iter().map(|index| index.as_constant().map(i128::from));
            let indices = indices.collect::<Option<Vec<_>>>()?;
            Some(pick(&elements, &self.offsets(&cx.ty(self.input).static_shape()?, &indices)?))
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        check_range(frame, self.input, self.axis, self.indices)?;
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            let offsets = self.offsets(input.shape(), &i128::of(frame, self.indices)?);
            Ok(output.take(input, &offsets.expect("the indices are in range")))
        })
    }
}
