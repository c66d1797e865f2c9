//! Ops that choose positions by the data that are there.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::{Definition, Expr, Result, Type, Value, define_op};
use rt_runtime::{DType, Tensor};

use super::numbers::{Number, Output, run};
use super::rules::{self, Elements};
use super::sequence::sorted_positions;
use crate::support::scalar::{maximum, minimum};

define_op! {
    /// The positions, as `i64` and in order, at which a list of bools is true.
    ///
    /// ```mlir
    /// func.func @main(%flags: tensor<8xi1>) -> tensor<?xi64> {
    ///   %positions = graph.nonzero %flags : tensor<?xi64>
    ///   return %positions : tensor<?xi64>
    /// }
    /// ```
    pub struct NonZero = "graph.nonzero" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The bools.
            input: Value,
        }
        constructor new(input: Value);
    }
}

impl Definition for NonZero {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.input], Elements::Bools)?;
        if let Some(dims) = cx.dims(self.input).filter(|dims| dims.len() != 1) {
            cx.report(rules::bad_rank(self.input, &dims, "input", 1));
        }
        let count = |flags: Tensor| Expr::from(true_positions(&flags).count() as i64).into();
        let length = cx.known(self.input).map_or(Dim::UNKNOWN, count);
        Ok(vec![cx.tensor(Some(vec![length]), DType::I64.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| Ok(output.ints(true_positions(frame.tensor(self.input)?))))
    }
}

fn true_positions(flags: &Tensor) -> impl Iterator<Item = i128> {
    (0..).zip(flags.data().iter()).filter(|&(_, &flag)| flag != 0).map(|(position, _)| position)
}

define_op! {
    /// Greedy non-maximum suppression, for each image and class.
    ///
    /// The eligible boxes are taken by descending score, as `graph.arg_sort` orders them. One is
    /// kept unless it overlaps a kept one too much. The result is image by class by `count`: the
    /// numbers of the kept boxes, and then -1.
    ///
    /// ```mlir
    /// func.func @main(%low: tensor<1x9x2xf32>, %high: tensor<1x9x2xf32>,
    ///                 %scores: tensor<1x3x9xf32>, %eligible: tensor<1x3x9xi1>) -> tensor<1x3x4xi64> {
    ///   %four = graph.constant dense<4> : tensor<i64>
    ///   %half = graph.constant dense<0.5> : tensor<f32>
    ///   %kept = graph.suppress %low, %high, %scores, %eligible, %four, %half : tensor<1x3x4xi64>
    ///   return %kept : tensor<1x3x4xi64>
    /// }
    /// ```
    pub struct Suppress = "graph.suppress" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The least corner of each box: image by box by 2.
            low: Value,
            /// The greatest corner of each box.
            high: Value,
            /// Image by class by box.
            scores: Value,
            /// Which scores may be chosen at all.
            eligible: Value,
            /// An integer scalar: the most boxes to keep for one class.
            count: Value,
            /// A scalar: the greatest intersection over union that two kept boxes may have.
            max_overlap: Value,
        }
    }
}

impl Suppress {
    /// The images and the classes.
    fn batch(&self, cx: &mut Inference) -> Option<[Dim; 2]> {
        let scores = cx.dims(self.scores)?;
        let &[images, classes, boxes] = &scores[..] else {
            return rules::fail(cx, rules::bad_rank(self.scores, &scores, "scores", 3));
        };
        // Both corners usually come from one tensor, whose fault is to be told once.
        if self.has_boxes_for_scores(cx, self.low, [images, boxes]) {
            self.has_boxes_for_scores(cx, self.high, [images, boxes]);
        }
        expect_shape(cx, self.eligible, "flags", &scores);
        expect_shape(cx, self.max_overlap, "an overlap", &[]);
        Some([images, classes])
    }

    /// Checks that `corners` has a point for each of the images and boxes that are `scored`.
    fn has_boxes_for_scores(&self, cx: &mut Inference, corners: Value, scored: [Dim; 2]) -> bool {
        let Some(dims) = cx.dims(corners) else { return true };
        let &[images, boxes, _] = &dims[..] else {
            cx.report(rules::bad_rank(corners, &dims, "boxes", 3));
            return false;
        };
        for (given, scored, noun) in [(images, scored[0], "images"), (boxes, scored[1], "boxes")] {
            if rules::unify(cx, given, scored).is_none() {
                let predicate =
                    format!("needs scores for as many {noun} as it is given: {scored} vs {given}");
                let fault = Fault::new("shape::argument", predicate)
                    .at_operand(corners, format!("the number of {noun} is {given} here"))
                    .at_operand(self.scores, format!("and {scored} here"));
                cx.report(fault.because([given, scored]));
                return false;
            }
        }
        expect_shape(cx, corners, "corners", &[images, boxes, Expr::from(2).into()]);
        true
    }

    fn choose(&self, frame: &Frame, output: &Output) -> Result<Tensor> {
        let (scores, eligible) = (frame.tensor(self.scores)?, frame.tensor(self.eligible)?.data());
        let (&[_, classes, count], boxes) = (&output.shape[..], scores.shape()[2]) else {
            unreachable!("the rule gives three axes")
        };
        let corners = [f64::of(frame, self.low)?, f64::of(frame, self.high)?];
        let is_double = frame.tensor(self.low)?.dtype() == DType::F64;
        let max_overlap = f64::of(frame, self.max_overlap)?[0];
        let order = sorted_positions(scores, 2, true);

        let mut results = Vec::new();
        for line in 0..output.shape[0] * classes {
            let first = line / classes * boxes;
            let overlap = |a: i128, b: i128| {
                let corners_of = |number: i128| {
                    corners.each_ref().map(|it| &it[2 * (first + number as usize)..][..2])
                };
                intersection_over_union(corners_of(a), corners_of(b), is_double)
            };
            let mut kept = Vec::new();
            for &number in &order[line * boxes..][..boxes] {
                if kept.len() < count
                    && eligible[line * boxes + number as usize] != 0
                    && !kept.iter().any(|&other| overlap(number, other) > max_overlap)
                {
                    kept.push(number);
                }
            }
            kept.resize(count, -1);
            results.extend(kept);
        }
        Ok(output.ints(results))
    }
}

/// Each step is rounded as compiled code rounds it, since the ratio is compared with a limit.
fn intersection_over_union(a: [&[f64]; 2], b: [&[f64]; 2], is_double: bool) -> f64 {
    let round = |x: f64| if is_double { x } else { f64::from(x as f32) };
    let area = |low: &[f64], high: &[f64]| {
        let side = |axis: usize| maximum(round(high[axis] - low[axis]), 0.0);
        round(side(0) * side(1))
    };
    let low = [0, 1].map(|axis| maximum(a[0][axis], b[0][axis]));
    let high = [0, 1].map(|axis| minimum(a[1][axis], b[1][axis]));
    let (shared, both) = (area(&low, &high), round(area(a[0], a[1]) + area(b[0], b[1])));
    round(shared / round(both - shared))
}

/// Checks that `operand`, which a message calls `role`, has the shape `wanted`.
fn expect_shape(cx: &mut Inference, operand: Value, role: &str, wanted: &[Dim]) {
    let Some(dims) = cx.dims(operand) else { return };
    let mut pairs = wanted.iter().zip(&dims);
    if wanted.len() != dims.len() || !pairs.all(|(&a, &b)| rules::unify(cx, a, b).is_some()) {
        let (wanted_text, found) = (shape_text(wanted), shape_text(&dims));
        let predicate = format!("needs {role} of shape {wanted_text}, not {found}");
        let fault = Fault::new("shape::argument", predicate);
        let fault = fault.at_operand(operand, format!("this is {found}"));
        cx.report(fault.because(wanted.iter().copied().chain(dims)));
    }
}

impl Definition for Suppress {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.low, self.high, self.max_overlap], Elements::Floats)?;
        rules::element(cx, &[self.scores], Elements::Numbers)?;
        rules::element(cx, &[self.eligible], Elements::Bools)?;
        rules::element(cx, &[self.count], Elements::Integers)?;
        let count = rules::count(cx, self.count);
        let [images, classes] = self.batch(cx).unwrap_or([Dim::UNKNOWN; 2]);
        Ok(vec![cx.tensor(Some(vec![images, classes, count]), DType::I64.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| self.choose(frame, output))
    }
}
