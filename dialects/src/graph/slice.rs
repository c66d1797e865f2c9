//! Cutting a part out of a tensor.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Definition, Expr, Result, Type, Value, define_op};

use super::numbers::{Number, offsets, pick, run, strides};
use super::rules::{self, Elements, bad_attribute, fail};
use super::window::exprs;

/// Exporters write "to the end" as a huge number. A bound or a step from this one up is taken to
/// reach past a symbolic extent, which a run checks.
const ENDLESS: i64 = i32::MAX as i64;

/// Bounds and steps are clamped to this, which changes no result and keeps sums from overflowing.
const FARTHEST: i64 = 1 << 60;

define_op! {
    /// Takes every `step`th element from `start` up to but not including `end`, along some axes.
    /// A negative bound counts from the end, and any bound is then clamped to the axis.
    pub struct Slice = "graph.slice" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to cut from.
            input: Value,
            /// The first position on each of `axes`, a list of integers.
            starts: Value,
            /// Where to stop on each, a list of integers.
            ends: Value,
        }
        attributes {
            /// The axes to cut; by default the first ones.
            axes: Vec<i64> = Vec::new(),
            /// The step on each, which is negative to walk backwards; 1 by default.
            steps: Vec<i64> = Vec::new(),
        }
        constructor new(input: Value, starts: Value, ends: Value);
        interfaces { Canonicalize }
    }
}

/// What a [`Slice`] takes along one axis: result `i` is position `start + i*step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceAxis {
    /// The first position. It means nothing if `extent` is 0.
    pub start: Expr,
    /// The distance between positions.
    pub step: i64,
    /// The number of positions.
    pub extent: Expr,
}

impl Slice {
    /// What is taken along every axis of an input of shape `input`, given the elements of `starts`
    /// and `ends`. They may be any expressions, of either sign.
    pub fn resolve(
        &self,
        input: &[Expr],
        starts: &[Expr],
        ends: &[Expr],
    ) -> Option<Vec<SliceAxis>> {
        let whole = |&extent: &Expr| SliceAxis { start: Expr::ZERO, step: 1, extent };
        let mut taken: Vec<SliceAxis> = input.iter().map(whole).collect();
        let axes = rules::positions(&self.cut_axes(starts.len()), input.len())?;
        for (index, axis) in axes.into_iter().enumerate() {
            let (start, end) = (*starts.get(index)?, *ends.get(index)?);
            taken[axis] = SliceAxis::new(input[axis], start.into(), end.into(), self.step(index));
        }
        Some(taken)
    }

    fn cut_axes(&self, count: usize) -> Vec<i64> {
        if self.axes.is_empty() { (0..count as i64).collect() } else { self.axes.clone() }
    }

    fn step(&self, index: usize) -> i64 {
        self.steps.get(index).map_or(1, |&step| step.clamp(-FARTHEST, FARTHEST))
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let mut dims = cx.dims(self.input)?;
        let bounds = (rules::list(cx, self.starts, "starts"), rules::list(cx, self.ends, "ends"));
        let (Some(starts), Some(ends)) = bounds else {
            return Some(vec![Dim::UNKNOWN; dims.len()]);
        };
        let axes = self.cut_axes(starts.len());
        let count = axes.len();
        if starts.len() != count || ends.len() != count {
            let (starts, ends) = (starts.len(), ends.len());
            let predicate = format!("has {starts} starts and {ends} ends for {count} axes");
            let stray = if starts == count { self.ends } else { self.starts };
            let label = format!("this must have {count} elements");
            return fail(cx, Fault::new("shape::argument", predicate).at_operand(stray, label));
        }
        if self.steps.contains(&0) || ![0, count].contains(&self.steps.len()) {
            return fail(cx, bad_attribute("steps", format!("be {count} numbers other than 0")));
        }
        for (index, axis) in rules::axes(cx, "axes", &axes, dims.len())?.into_iter().enumerate() {
            let (whole, start, end, step) =
                (dims[axis], starts[index], ends[index], self.step(index));
            let extent = SliceAxis::new(whole.expr(), start, end, step).extent;
            if whole.as_constant().is_none() {
                let numbers = [start.as_constant(), end.as_constant(), Some(step)];
                let distances = numbers.into_iter().flatten().map(i64::saturating_abs);
                for distance in distances.filter(|it| (ENDLESS..FARTHEST).contains(it)) {
                    cx.require((distance - 1).into(), Relation::AtLeast, whole.expr());
                }
            }
            let how = || {
                let is_endless =
                    end.as_constant().is_some_and(|end| end.unsigned_abs() >= ENDLESS as u64);
                let end = if is_endless { String::new() } else { end.to_string() };
                let step = if step == 1 { String::new() } else { format!(":{step}") };
                format!("[{start}:{end}{step}] of {whole} leaves {extent}")
            };
            dims[axis] = cx.derive(extent, &[whole, start, end], how);
        }
        Some(dims)
    }

    fn offsets(&self, input: &[usize], starts: &[Expr], ends: &[Expr]) -> Option<Vec<usize>> {
        let along = |(axis, stride): (SliceAxis, usize)| {
            let start = axis.start.as_constant()?;
            let offset = |index| (start + index * axis.step) as usize * stride;
            Some((0..axis.extent.as_constant()?).map(offset).collect())
        };
        let axes = self.resolve(&exprs(input), starts, ends)?.into_iter().zip(strides(input));
        Some(offsets(axes.map(along).collect::<Option<Vec<_>>>()?))
    }
}

impl SliceAxis {
    fn new(whole: Expr, start: Dim, end: Dim, step: i64) -> SliceAxis {
        // A step past the whole axis takes the first position alone, and could overflow an offset.
        if step.abs() >= ENDLESS.max(whole.as_constant().unwrap_or(0)) {
            let unit = SliceAxis::new(whole, start, end, step.signum());
            return SliceAxis { extent: unit.extent.minimum(1), ..unit };
        }
        let (first, stop) = (from_start(start, whole), from_start(end, whole));
        let first = if start.is_never_negative() { first } else { first.maximum(0) };
        if step < 0 {
            let start = first.minimum(whole - 1);
            let extent = (start - stop.maximum(-1)).ceil_div(-step).maximum(0);
            return SliceAxis { start, step, extent };
        }
        let is_from_end = end.as_constant().is_some_and(|end| end < 0);
        let stop = if is_from_end { stop } else { stop.minimum(whole) };
        let length = match start.as_constant() {
            Some(back @ ..0) if stop == whole => whole.minimum(-back.max(-FARTHEST)),
            Some(0) if end.is_never_negative() => stop,
            _ => (stop - first).maximum(0),
        };
        SliceAxis { start: first, step, extent: length.ceil_div(step) }
    }
}

/// `bound` as a distance from the start of an axis of extent `whole`; not yet clamped.
fn from_start(bound: Dim, whole: Expr) -> Expr {
    let is_symbolic = whole.as_constant().is_none();
    match bound.as_constant().map(|bound| bound.clamp(-FARTHEST, FARTHEST)) {
        Some(bound) if is_symbolic && bound >= ENDLESS => whole,
        Some(bound) if is_symbolic && bound <= -ENDLESS => Expr::from(-1),
        Some(bound @ ..0) => whole + bound,
        Some(bound) => bound.into(),
        None if bound.is_never_negative() => bound.expr(),
        None => (-bound.expr()).maximum(0).minimum(1) * whole + bound,
    }
}

impl Definition for Slice {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Any)?;
        rules::element(cx, &[self.starts], Elements::Integers)?;
        rules::element(cx, &[self.ends], Elements::Integers)?;
        let shape = self.shape(cx);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, _| {
            let (elements, input) = (cx.ints(self.input)?, cx.ty(self.input).static_shape()?);
            let mut bounds = |list| Some(cx.ints(list)?.into_iter().map(Dim::expr).collect());
            let (starts, ends): (Vec<_>, Vec<_>) = (bounds(self.starts)?, bounds(self.ends)?);
            Some(pick(&elements, &self.offsets(&input, &starts, &ends)?))
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let bounds = |list| -> Result<Vec<Expr>> {
                Ok(i128::of(frame, list)?.into_iter().map(|bound| (bound as i64).into()).collect())
            };
            let input = frame.tensor(self.input)?;
            let offsets = self.offsets(input.shape(), &bounds(self.starts)?, &bounds(self.ends)?);
            Ok(output.take(input, &offsets.expect("the rule checked")))
        })
    }
}
