//! The discrete Fourier transform.

use std::f64::consts::TAU;

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference};
use rt_ir::{Definition, Expr, Result, Type, Value, define_op};

use super::numbers::{Number, run};
use super::rules::{self, Elements};

define_op! {
    /// The spectrum of each signal: bin `k` is the sum of `x[j] * exp(-2 pi i j k / n)`.
    ///
    /// The signals lie along the last axis but one. The last has a real part and perhaps an
    /// imaginary one, and in the result it has both.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<3x8x1xf32>) -> tensor<3x5x2xf32> {
    ///   %y = graph.fourier %x {one_sided = true} : tensor<3x5x2xf32>
    ///   return %y : tensor<3x5x2xf32>
    /// }
    /// ```
    pub struct Fourier = "graph.fourier" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// A batch of samples by 1 or 2 parts.
            input: Value,
        }
        attributes {
            /// Gives only the first `n / 2 + 1` bins, which for a real signal determine the rest.
            one_sided: bool = false,
        }
        constructor new(input: Value);
    }
}

impl Fourier {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let dims = cx.dims(self.input)?;
        let [batch @ .., length, parts] = &dims[..] else {
            return rules::fail(cx, rules::bad_rank(self.input, &dims, "input", "2 or more"));
        };
        if !matches!(parts.as_constant(), Some(1 | 2)) {
            let predicate = format!("needs a last axis of 1 or 2 parts, but gets {parts}");
            let fault = Fault::new("shape::argument", predicate);
            cx.report(fault.at_operand(self.input, "this is its input").because([*parts]));
        }
        let mut bins = *length;
        if self.one_sided {
            let half = length.expr().floor_div(2) + 1;
            bins = cx.derive(half, &[*length], || format!("{length} samples give {half} bins"));
        }
        Some([batch, &[bins, Expr::from(2).into()]].concat())
    }
}

impl Definition for Fourier {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Floats)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            let &[length, parts] = input.shape().last_chunk().expect("the rule checked");
            let bins = output.shape[output.shape.len() - 2];
            if length == 0 {
                return Ok(output.floats(vec![0.0; output.shape.iter().product()]));
            }
            let root = |step: usize| (-TAU * step as f64 / length as f64).sin_cos();
            let roots: Vec<(f64, f64)> = (0..length).map(root).collect();
            let mut results = Vec::new();
            for signal in f64::read(input).chunks(length * parts) {
                let sample = |it: &[f64]| [it[0], it.get(1).copied().unwrap_or(0.0)];
                let samples: Vec<Complex> = signal.chunks(parts).map(sample).collect();
                results.extend(transform(&samples, &roots)[..bins].as_flattened());
            }
            Ok(output.floats(results))
        })
    }
}

type Complex = [f64; 2];

/// The spectrum of `samples`, from those of every so many of them. `roots` has the sine and cosine
/// of each step of one turn, and a multiple of their length.
fn transform(samples: &[Complex], roots: &[(f64, f64)]) -> Vec<Complex> {
    let length = samples.len();
    let Some(factor) = (2..=length).find(|&factor| length.is_multiple_of(factor)) else {
        return samples.to_vec();
    };
    let mut spectrum = vec![[0.0; 2]; length];
    for first in 0..factor {
        let some: Vec<Complex> = samples[first..].iter().step_by(factor).copied().collect();
        let partial = transform(&some, roots);
        for (bin, total) in spectrum.iter_mut().enumerate() {
            let [real, imaginary] = partial[bin % partial.len()];
            let (sin, cos) = roots[first * bin % length * (roots.len() / length)];
            total[0] += real * cos - imaginary * sin;
            total[1] += real * sin + imaginary * cos;
        }
    }
    spectrum
}
