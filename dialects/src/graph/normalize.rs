//! Ops that rescale a tensor and keep its shape.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::{Definition, Result, Type, Value, define_op};

use super::numbers::{self, Number, run};
use super::rules::{self, Elements};

define_op! {
    /// `(input - mean) / sqrt(variance + epsilon) * scale + bias`, with one of each statistic for
    /// each channel.
    pub struct BatchNorm = "graph.batch_norm" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to normalise.
            input: Value,
            /// What each channel is multiplied by.
            scale: Value,
            /// What is added to each.
            bias: Value,
            /// The mean of each.
            mean: Value,
            /// The variance of each.
            variance: Value,
        }
        attributes {
            /// What keeps the divisor from zero.
            epsilon: f64,
            /// The axis of the channels.
            axis: i64,
        }
        constructor new(input: Value, scale: Value, bias: Value, mean: Value, variance: Value, epsilon: f64, axis: i64);
    }
}

impl BatchNorm {
    fn check_channels(&self, cx: &mut Inference) -> Option<()> {
        let dims = cx.dims(self.input)?;
        let channels = dims[rules::axis(cx, self.axis, dims.len())?];
        let statistics = [self.scale, self.bias, self.mean, self.variance];
        let mut roles = statistics.into_iter().zip(["scale", "bias", "mean", "variance"]);
        if roles.all(|(operand, role)| rules::per_channel(cx, operand, role, channels)) {
            Some(())
        } else {
            None
        }
    }
}

impl Definition for BatchNorm {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let operands = [self.input, self.scale, self.bias, self.mean, self.variance];
        let element = rules::element(cx, &operands, Elements::Floats)?;
        self.check_channels(cx);
        Ok(vec![cx.tensor(cx.dims(self.input), element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (scale, bias) = (f64::of(frame, self.scale)?, f64::of(frame, self.bias)?);
            let (mean, variance) = (f64::of(frame, self.mean)?, f64::of(frame, self.variance)?);
            let axis = rules::position(self.axis, output.shape.len()).expect("the rule checked");
            let stride = numbers::strides(&output.shape)[axis];
            Ok(output.floats(f64::of(frame, self.input)?.into_iter().enumerate().map(|(at, x)| {
                let c = at / stride % output.shape[axis];
                (x - mean[c]) / (variance[c] + self.epsilon).sqrt() * scale[c] + bias[c]
            })))
        })
    }
}

define_op! {
    /// `x / sqrt(mean(x * x) + epsilon)` over some axes, where `x` is the input less its mean.
    ///
    /// This is the core of layer, instance and group norm, and without `center` of RMS norm. Their
    /// scale and bias are a `mul` and an `add` that follow.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
    ///   %y = graph.normalize %x {axes = [1], epsilon = 1.0e-5} : tensor<2x8xf32>
    ///   return %y : tensor<2x8xf32>
    /// }
    /// ```
    pub struct Normalize = "graph.normalize" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to normalise.
            input: Value,
        }
        attributes {
            /// The axes that the means are taken over.
            axes: Vec<i64>,
            /// What keeps the divisor from zero.
            epsilon: f64,
            /// Subtracts the input's mean first; true by default.
            center: bool = true,
        }
        constructor new(input: Value, axes: Vec<i64>, epsilon: f64);
    }
}

impl Definition for Normalize {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Floats)?;
        let dims = cx.dims(self.input);
        if let Some(dims) = &dims {
            rules::axes(cx, "axes", &self.axes, dims.len());
        }
        Ok(vec![cx.tensor(dims, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let axes = rules::positions(&self.axes, output.shape.len()).expect("the rule checked");
            let (starts, members) = numbers::groups(&output.shape, &axes);
            let (mut values, count) = (f64::of(frame, self.input)?, members.len() as f64);
            for start in starts {
                let group = || members.iter().map(|member| start + member);
                let sum: f64 = group().map(|at| values[at]).sum();
                let mean = if self.center { sum / count } else { 0.0 };
                let squares: f64 = group().map(|at| (values[at] - mean).powi(2)).sum();
                let deviation = (squares / count + self.epsilon).sqrt();
                group().for_each(|at| values[at] = (values[at] - mean) / deviation);
            }
            Ok(output.floats(values))
        })
    }
}

define_op! {
    /// `exp(x) / sum(exp(x))` along one axis, computed without overflow.
    pub struct Softmax = "graph.softmax" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The scores.
            input: Value,
        }
        attributes {
            /// The axis to sum along.
            axis: i64,
            /// Gives the logarithm instead.
            log: bool = false,
        }
        constructor new(input: Value, axis: i64);
    }
}

impl Definition for Softmax {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Floats)?;
        let dims = cx.dims(self.input);
        if let Some(dims) = &dims {
            rules::axis(cx, self.axis, dims.len());
        }
        Ok(vec![cx.tensor(dims, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let axis = rules::position(self.axis, output.shape.len()).expect("the rule checked");
            let (starts, members) = numbers::groups(&output.shape, &[axis]);
            let mut values = f64::of(frame, self.input)?;
            for start in starts {
                let group = || members.iter().map(|member| start + member);
                let largest = group().map(|at| values[at]).fold(f64::NEG_INFINITY, f64::max);
                let sum: f64 = group().map(|at| (values[at] - largest).exp()).sum();
                // The largest element adds 1 to the sum, which would round tiny others away.
                let (ties, others): (Vec<_>, Vec<_>) =
                    group().partition(|&at| values[at] - largest == 0.0);
                let excess: f64 = others.iter().map(|&at| (values[at] - largest).exp()).sum();
                let log_sum = (excess + (ties.len() as f64 - 1.0)).ln_1p();
                for at in group() {
                    let shifted = values[at] - largest;
                    values[at] = if self.log { shifted - log_sum } else { shifted.exp() / sum };
                }
            }
            Ok(output.floats(values))
        })
    }
}
