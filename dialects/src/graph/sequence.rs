//! Ops that go along one axis in order: running totals, sorting and selecting.

use std::cmp::Ordering;

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Fault, Inference, Relation};
use rt_ir::{Definition, Result, Type, Value, define_enum, define_op};
use rt_runtime::{DType, Tensor};

use super::numbers::{self, Number, run};
use super::rules::{self, Elements};

define_enum! {
    /// How [`Cumulative`] combines elements.
    pub enum CumulativeKind {
        /// Their sum.
        Sum = "sum",
        /// Their product.
        Prod = "prod",
        /// The logarithm of the sum of their exponentials, without overflow.
        LogSumExp = "log_sum_exp",
    }
}

define_op! {
    /// Combines each element with all those before it along an axis.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
    ///   %y = graph.cumulative sum %x {axis = 1} : tensor<2x8xf32>
    ///   return %y : tensor<2x8xf32>
    /// }
    /// ```
    pub struct Cumulative = "graph.cumulative" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to accumulate.
            input: Value,
        }
        attributes {
            /// How: `sum`, `prod` or `log_sum_exp`.
            kind: CumulativeKind,
            /// The axis to go along.
            axis: i64,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $input attr-dict `:` type($result)";
        constructor new(kind: CumulativeKind, input: Value, axis: i64);
    }
}

impl Definition for Cumulative {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let allowed = if self.kind == CumulativeKind::LogSumExp {
            Elements::Floats
        } else {
            Elements::Numbers
        };
        let element = rules::element(cx, &[self.input], allowed)?;
        Ok(vec![same_shape(cx, self.input, self.axis, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            Ok(match (self.kind, output.dtype.is_float()) {
                (CumulativeKind::Sum, true) => {
                    output.floats(self.running(input, |a: f64, b| a + b))
                }
                (CumulativeKind::Prod, true) => {
                    output.floats(self.running(input, |a: f64, b| a * b))
                }
                (CumulativeKind::Sum, false) => {
                    output.ints(self.running(input, i128::wrapping_add))
                }
                (CumulativeKind::Prod, false) => {
                    output.ints(self.running(input, i128::wrapping_mul))
                }
                (CumulativeKind::LogSumExp, _) => output.floats(self.running(input, log_add_exp)),
            })
        })
    }
}

impl Cumulative {
    fn running<T: Number>(&self, input: &Tensor, combine: fn(T, T) -> T) -> Vec<T> {
        along_lines(input, self.axis, |line: Vec<T>| {
            let step = |total: &mut Option<T>, element| {
                *total = Some(total.map_or(element, |total| combine(total, element)));
                *total
            };
            line.into_iter().scan(None, step).collect()
        })
    }
}

fn log_add_exp(a: f64, b: f64) -> f64 {
    // Two equal infinities have no difference to take.
    let gap = if a == b { 0.0 } else { (a - b).abs() };
    a.max(b) + (-gap).exp().ln_1p()
}

define_op! {
    /// The positions along an axis, as `i64`, in the order that sorts its elements.
    ///
    /// Equal elements keep their order. NaN is greater than every number.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x8xf32>) -> tensor<2x8xi64> {
    ///   %order = graph.arg_sort %x {axis = 1, descending = true} : tensor<2x8xi64>
    ///   return %order : tensor<2x8xi64>
    /// }
    /// ```
    pub struct ArgSort = "graph.arg_sort" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to sort.
            input: Value,
        }
        attributes {
            /// The axis to sort along.
            axis: i64,
            /// Puts the greatest first.
            descending: bool = false,
        }
        constructor new(input: Value, axis: i64);
    }
}

impl Definition for ArgSort {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.input], Elements::Any)?;
        Ok(vec![same_shape(cx, self.input, self.axis, DType::I64.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            Ok(output.ints(sorted_positions(input, self.axis, self.descending)))
        })
    }
}

define_op! {
    /// The first `count` positions that `graph.arg_sort` would give.
    ///
    /// It is an error if the axis has fewer elements.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x8xf32>) -> tensor<2x3xi64> {
    ///   %three = graph.constant dense<3> : tensor<i64>
    ///   %best = graph.top_k %x, %three {axis = 1, descending = true} : tensor<2x3xi64>
    ///   return %best : tensor<2x3xi64>
    /// }
    /// ```
    pub struct TopK = "graph.top_k" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to choose from.
            input: Value,
            /// An integer scalar.
            count: Value,
        }
        attributes {
            /// The axis to choose along.
            axis: i64,
            /// Chooses the greatest.
            descending: bool = false,
        }
        constructor new(input: Value, count: Value, axis: i64);
    }
}

impl Definition for TopK {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.input], Elements::Any)?;
        rules::element(cx, &[self.count], Elements::Integers)?;
        let (count, mut dims) = (rules::count(cx, self.count), cx.dims(self.input));
        if let Some(dims) = &mut dims
            && let Some(axis) = rules::axis(cx, self.axis, dims.len())
        {
            let extent = std::mem::replace(&mut dims[axis], count);
            if !cx.require(extent.expr(), Relation::AtLeast, count.expr()) {
                let predicate = format!("asks for {count} elements of an axis that has {extent}");
                let fault = Fault::new("shape::argument", predicate)
                    .at_operand(self.input, format!("axis {axis} is {extent}"));
                cx.report(fault.because([extent, count]));
            }
        }
        Ok(vec![cx.tensor(dims, DType::I64.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            let axis = rules::position(self.axis, output.shape.len()).expect("the rule checked");
            let step = numbers::count(&output.shape[axis + 1..]);
            let positions = sorted_positions(input, self.axis, self.descending);
            let lines = positions.chunks(input.shape()[axis] * step);
            Ok(output.ints(lines.flat_map(|it| &it[..output.shape[axis] * step]).copied()))
        })
    }
}

/// The result of [`ArgSort`].
pub(super) fn sorted_positions(input: &Tensor, axis: i64, descending: bool) -> Vec<i128> {
    if input.dtype().is_float() {
        let nan_last = |a: &f64, b: &f64| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
        along_lines(input, axis, |line| order(&line, descending, nan_last))
    } else {
        along_lines(input, axis, |line| order(&line, descending, i128::cmp))
    }
}

fn order<T>(line: &[T], descending: bool, compare: fn(&T, &T) -> Ordering) -> Vec<i128> {
    let mut order = Vec::from_iter(0..line.len());
    order.sort_by(|&a, &b| {
        if descending { compare(&line[b], &line[a]) } else { compare(&line[a], &line[b]) }
    });
    order.into_iter().map(|position| position as i128).collect()
}

fn same_shape(cx: &mut Inference, input: Value, axis: i64, element: Type) -> Type {
    let dims = cx.dims(input);
    if let Some(dims) = &dims {
        rules::axis(cx, axis, dims.len());
    }
    cx.tensor(dims, element)
}

/// The elements of `input`, with each line along `axis` replaced by what `change` makes of it.
fn along_lines<T: Number, U: Number>(
    input: &Tensor,
    axis: i64,
    change: impl Fn(Vec<T>) -> Vec<U>,
) -> Vec<U> {
    let axis = rules::position(axis, input.shape().len()).expect("the rule checked");
    let (elements, (starts, members)) = (T::read(input), numbers::groups(input.shape(), &[axis]));
    let mut results = vec![U::default(); elements.len()];
    for start in starts {
        for (&member, result) in
            members.iter().zip(change(numbers::pick(&elements[start..], &members)))
        {
            results[start + member] = result;
        }
    }
    results
}
