//! Matrix products.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::interfaces::Cost;
use rt_ir::interfaces::Sizes;
use rt_ir::{Definition, Result, Type, Value, define_op};
use rt_runtime::Tensor;

use super::numbers::{Number, Output, accumulate, broadcast_offsets, count, run};
use super::rules::{self, Elements, bad_rank, fail};

define_op! {
    /// Multiplies matrices as NumPy's `matmul` does. Axes before the last two are a batch, and
    /// broadcast. A vector is a row on the left or a column on the right, and loses that axis.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<8x2x3xf32>, %w: tensor<3x5xf32>) -> tensor<8x2x5xf32> {
    ///   %y = graph.matmul %x, %w : tensor<8x2x5xf32>
    ///   return %y : tensor<8x2x5xf32>
    /// }
    /// ```
    pub struct MatMul = "graph.matmul" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The left factor.
            lhs: Value,
            /// The right factor.
            rhs: Value,
        }
        constructor new(lhs: Value, rhs: Value);
        interfaces { Cost }
    }
}

/// A factor's shape in parts.
struct Factor<'a, T> {
    batch: &'a [T],
    /// The axis that the result keeps, which a vector lacks.
    kept: Option<T>,
    summed: T,
}

impl<'a, T: Copy> Factor<'a, T> {
    fn left(shape: &'a [T]) -> Option<Self> {
        match *shape {
            [ref batch @ .., kept, summed] => Some(Factor { batch, kept: Some(kept), summed }),
            [summed] => Some(Factor { batch: &[], kept: None, summed }),
            [] => None,
        }
    }

    fn right(shape: &'a [T]) -> Option<Self> {
        match *shape {
            [ref batch @ .., summed, kept] => Some(Factor { batch, kept: Some(kept), summed }),
            _ => Factor::left(shape),
        }
    }
}

impl MatMul {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let (lhs, rhs) = (cx.dims(self.lhs)?, cx.dims(self.rhs)?);
        let Some((left, right)) = Factor::left(&lhs).zip(Factor::right(&rhs)) else {
            let scalar = if lhs.is_empty() { self.lhs } else { self.rhs };
            return fail(cx, bad_rank(scalar, &[], "factor", "1 or more"));
        };
        let (columns, rows) = (left.summed, right.summed);
        if rules::unify(cx, columns, rows).is_none() {
            let (lhs, rhs) = (shape_text(&lhs), shape_text(&rhs));
            let predicate = format!("cannot multiply {lhs} by {rhs}: {columns} vs {rows}");
            let fault = Fault::new("shape::contraction", predicate)
                .at_operand(self.lhs, format!("this has {columns} columns"))
                .at_operand(self.rhs, format!("this has {rows} rows"));
            cx.report(fault.because([columns, rows]));
        }
        let batches = [(self.lhs, left.batch.to_vec()), (self.rhs, right.batch.to_vec())];
        let batch = rules::broadcast_shapes(cx, "batch", &batches);
        Some(batch.into_iter().chain(left.kept).chain(right.kept).collect())
    }

    fn multiply<T: Number>(&self, frame: &Frame, output: &Output) -> Result<Tensor> {
        let (lhs, rhs) = (frame.tensor(self.lhs)?, frame.tensor(self.rhs)?);
        let factors = Factor::left(lhs.shape()).zip(Factor::right(rhs.shape()));
        let (left, right) = factors.expect("the rule refuses scalars");
        let (rows, depth, columns) = (left.kept.unwrap_or(1), left.summed, right.kept.unwrap_or(1));
        let batch = &output.shape[..left.batch.len().max(right.batch.len())];
        let [left, right] = [left, right].map(|factor| broadcast_offsets(factor.batch, batch));

        let (lhs, rhs) = (T::read(lhs), T::read(rhs));
        let mut sums = vec![T::default(); count(&output.shape)];
        for (index, sums) in sums.chunks_mut(columns).enumerate() {
            let (matrix, row) = (index / rows, index % rows);
            let scales = &lhs[(left[matrix] * rows + row) * depth..][..depth];
            let others = rhs[right[matrix] * depth * columns..].chunks(columns);
            scales.iter().zip(others).for_each(|(&scale, other)| accumulate(sums, scale, other));
        }
        Ok(T::write(output, sums))
    }
}

impl Definition for MatMul {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.lhs, self.rhs], Elements::Numbers)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            if output.dtype.is_float() {
                self.multiply::<f64>(frame, output)
            } else {
                self.multiply::<i128>(frame, output)
            }
        })
    }
}

impl Cost for MatMul {
    fn flops(&self, sizes: &Sizes) -> rt_ir::Expr {
        sizes.elements(sizes.result()) * sizes.extent(self.lhs, -1) * 2
    }
}
