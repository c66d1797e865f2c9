//! Pooling, over any number of spatial axes.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Inference};
use rt_ir::{Definition, Expr, Result, Type, Value, define_op};
use rt_runtime::Tensor;

use super::numbers::{Number, Output, count, run};
use super::rules::{self, Elements, bad_attribute, bad_rank, fail};
use super::window::{Padding, Settings, Window, exprs, list_fault};
use super::{BinaryKind, ReduceKind};

define_op! {
    /// The largest element in each window. Padding never wins, and NaN always does.
    pub struct MaxPool = "graph.max_pool" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Batch, channels, then the spatial axes.
            input: Value,
        }
        attributes {
            /// The number of taps along each spatial axis.
            kernel: Vec<i64>,
            /// How far the window moves along each; 1 by default.
            strides: Vec<i64> = Vec::new(),
            /// How far apart its taps are along each; 1 by default.
            dilations: Vec<i64> = Vec::new(),
            /// The padding before each spatial axis, then that after each; none by default.
            pads: Vec<i64> = Vec::new(),
            /// `same_upper` or `same_lower` to work the padding out instead.
            padding: Padding = Padding::Explicit,
            /// Adds a last window that overhangs, unless it would start in the padding.
            ceil_mode: bool = false,
        }
        constructor new(input: Value, kernel: Vec<i64>);
    }
}

impl MaxPool {
    /// The window on each spatial axis, given the whole shape of the input.
    pub fn windows(&self, input: &[Expr]) -> Option<Vec<Window>> {
        self.pooling().windows(input)
    }

    fn pooling(&self) -> Pooling<'_> {
        let MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode } = self;
        let settings = Settings { strides, dilations, pads, padding: *padding };
        Pooling { input: *input, kernel, settings, ceil_mode: *ceil_mode }
    }
}

impl Definition for MaxPool {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        self.pooling().infer(cx, Elements::Numbers)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (input, pooling, max) =
                (frame.tensor(self.input)?, self.pooling(), BinaryKind::Max);
            Ok(if output.dtype.is_float() {
                output.floats(
                    pooling.fold(input, output, f64::NEG_INFINITY, |a, b| max.on_floats(a, b)),
                )
            } else {
                let least = ReduceKind::Max.int_identity(output.dtype);
                output.ints(pooling.fold(input, output, least, |a, b| max.on_ints(a, b)))
            })
        })
    }
}

define_op! {
    /// The mean of each window.
    pub struct AvgPool = "graph.avg_pool" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Batch, channels, then the spatial axes.
            input: Value,
        }
        attributes {
            /// The number of taps along each spatial axis.
            kernel: Vec<i64>,
            /// How far the window moves along each; 1 by default.
            strides: Vec<i64> = Vec::new(),
            /// How far apart its taps are along each; 1 by default.
            dilations: Vec<i64> = Vec::new(),
            /// The padding before each spatial axis, then that after each; none by default.
            pads: Vec<i64> = Vec::new(),
            /// `same_upper` or `same_lower` to work the padding out instead.
            padding: Padding = Padding::Explicit,
            /// Adds a last window that overhangs, unless it would start in the padding.
            ceil_mode: bool = false,
            /// Counts the padding as zeros. What overhangs it is never counted.
            count_padding: bool = false,
        }
        constructor new(input: Value, kernel: Vec<i64>);
    }
}

impl AvgPool {
    /// The window on each spatial axis, given the whole shape of the input.
    pub fn windows(&self, input: &[Expr]) -> Option<Vec<Window>> {
        self.pooling().windows(input)
    }

    fn pooling(&self) -> Pooling<'_> {
        let AvgPool { input, kernel, strides, dilations, pads, padding, ceil_mode, .. } = self;
        let settings = Settings { strides, dilations, pads, padding: *padding };
        Pooling { input: *input, kernel, settings, ceil_mode: *ceil_mode }
    }

    /// What the sum of each window in a plane is divided by.
    fn divisors(&self, input: &[usize], output: &[usize]) -> Vec<f64> {
        let windows = self.windows(&exprs(input)).expect("the rule checked");
        windows.iter().enumerate().fold(vec![1.0], |outer, (axis, window)| {
            let (extent, margin) = (input[2 + axis] as i64, i64::from(self.count_padding));
            let [before, after] = [window.pad_begin, window.pad_end].map(Expr::constant_term);
            let counted = -before * margin..extent + after * margin;
            let taps = |index| window.taps_at(index, counted.clone()).len() as f64;
            let along: Vec<f64> = (0..output[2 + axis]).map(taps).collect();
            outer.iter().flat_map(|so_far| along.iter().map(move |taps| so_far * taps)).collect()
        })
    }
}

impl Definition for AvgPool {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        self.pooling().infer(cx, Elements::Floats)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            let sums = self.pooling().fold(input, output, 0.0, |a, b| a + b);
            let divisors = self.divisors(input.shape(), &output.shape);
            Ok(output.floats(sums.iter().zip(divisors.iter().cycle()).map(|(sum, n)| sum / n)))
        })
    }
}

/// What the two poolings have in common.
struct Pooling<'a> {
    input: Value,
    kernel: &'a [i64],
    settings: Settings<'a>,
    ceil_mode: bool,
}

impl Pooling<'_> {
    fn kernel(&self) -> Vec<Expr> {
        self.kernel.iter().map(|&taps| taps.into()).collect()
    }

    fn windows(&self, input: &[Expr]) -> Option<Vec<Window>> {
        self.settings.windows(input.get(2..)?, &self.kernel())
    }

    fn infer(&self, cx: &mut Inference, allowed: Elements) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], allowed)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let rank = self.kernel.len();
        let is_empty =
            if rank == 0 { Some(bad_attribute("kernel", "have at least one item")) } else { None };
        if let Some(fault) = is_empty.or_else(|| list_fault("kernel", self.kernel, rank, 1)) {
            return fail(cx, fault);
        }
        let input = cx.dims(self.input).unwrap_or(vec![Dim::UNKNOWN; rank + 2]);
        if input.len() != rank + 2 {
            let label = format!("this has {rank} axes, which follow the batch and the channels");
            let fault = bad_rank(self.input, &input, "input", rank + 2);
            return fail(cx, fault.at_attribute("kernel", label));
        }
        let extents = self.settings.extents(cx, &input[2..], &self.kernel(), self.ceil_mode);
        Some(input[..2].iter().copied().chain(extents).collect())
    }

    /// Combines the elements of each window that lie inside `input`, one axis at a time.
    fn fold<T: Number>(
        &self,
        input: &Tensor,
        output: &Output,
        start: T,
        combine: impl Fn(T, T) -> T,
    ) -> Vec<T> {
        let windows = self.windows(&exprs(input.shape())).expect("the rule checked");
        let (mut shape, mut results) = (input.shape().to_vec(), T::read(input));
        for (window, axis) in windows.iter().zip(2..) {
            let (outer, inner) = (count(&shape[..axis]), count(&shape[axis + 1..]));
            let extent = std::mem::replace(&mut shape[axis], output.shape[axis]);
            let elements = std::mem::replace(&mut results, Vec::with_capacity(count(&shape)));
            for (row, index) in (0..outer).flat_map(|row| (0..shape[axis]).map(move |it| (row, it)))
            {
                let taps = window.taps_at(index, 0..extent as i64);
                let starts =
                    taps.map(|tap| (row * extent + window.position(index, tap) as usize) * inner);
                results.extend((0..inner).map(|column| {
                    starts.clone().map(|first| elements[first + column]).fold(start, &combine)
                }));
            }
        }
        results
    }
}
