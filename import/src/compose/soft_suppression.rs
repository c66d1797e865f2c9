//! Soft non-maximum suppression, after Bodla and others (2017): a kept box lowers the scores of those
//! that overlap it.

use rt_dialects::graph::{ArgKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::boxes::halves;
use super::select::true_positions;
use crate::builder::{Builder, Iteration, Over, extents};
use crate::refusal::Result;

/// The limits are scalars.
pub struct SoftSuppression {
    /// Box by the four coordinates of two corners.
    pub boxes: Value,
    pub scores: Value,
    /// The most boxes to keep.
    pub limit: Value,
    /// A box whose score falls to this is dropped.
    pub least_score: Value,
    /// A box that overlaps a kept one by more than this is dropped too.
    pub max_overlap: Value,
    /// An overlap lowers a score by the factor `exp(-overlap^2 / (2 sigma))`, unless this is 0.
    pub sigma: Value,
}

impl SoftSuppression {
    /// The numbers of the kept boxes, best first, and their scores by then.
    pub fn apply(&self, b: &mut Builder) -> Result<[Value; 2]> {
        let [first, second] = halves(b, self.boxes);
        let corners = [b.min(first, second), b.max(first, second)];
        let (count, numbers) = (b.extent(self.scores, 0), b.positions(self.scores, 0)?);
        let (rounds, is_soft) = (b.clamp(self.limit, 0, count), b.less(0, self.sigma));
        let rate = b.div(-0.5, self.sigma);
        let rate = b.select(is_soft, rate, 0);
        let ran = b.repeat(Some(rounds), None, &[self.scores], &mut |b, _, before| {
            let is_eligible = b.less(self.least_score, before[0]);
            let scores = b.select(is_eligible, before[0], f64::NEG_INFINITY);
            let best = b.arg_reduce(ArgKind::Max, scores, 0, false, false);
            let overlaps = overlaps(b, corners, best);
            let squares = b.mul(overlaps, overlaps);
            let exponents = b.mul(squares, rate);
            let factors = b.unary(UnaryKind::Exp, exponents);
            let (is_best, is_covered) =
                (b.equal(numbers, best), b.less(self.max_overlap, overlaps));
            let (is_gone, lowered) = (b.or(is_best, is_covered), b.mul(scores, factors));
            let states = vec![b.select(is_gone, f64::NEG_INFINITY, lowered)];
            Ok(Iteration { proceed: None, states, outputs: vec![best, b.pick(scores, 0, best)] })
        })?;
        let [numbers, scores] =
            [0, 1].map(|output| b.reshape(ran.outputs[output], extents![rounds]));
        let is_found = b.less(f64::NEG_INFINITY, scores);
        let (found, numbers) = (true_positions(b, is_found), b.cast(numbers, DType::I32));
        Ok([numbers, scores].map(|all| b.gather(all, 0, found)))
    }
}

/// The intersection over the union of each box and the `chosen` one.
fn overlaps(b: &mut Builder, [low, high]: [Value; 2], chosen: Value) -> Value {
    let area = |b: &mut Builder, low, high| {
        let sides = b.sub(high, low);
        let sides = b.max(sides, 0);
        b.reduce(ReduceKind::Prod, sides, Over::Axes(&[-1]), false)
    };
    let [own_low, own_high] = [low, high].map(|corners| b.pick(corners, 0, chosen));
    let (inner_low, inner_high) = (b.max(low, own_low), b.min(high, own_high));
    let (shared, areas, own) =
        (area(b, inner_low, inner_high), area(b, low, high), area(b, own_low, own_high));
    let both = b.add(areas, own);
    let union = b.sub(both, shared);
    let (touches, ratio) = (b.less(0, shared), b.div(shared, union));
    b.select(touches, ratio, 0)
}
