//! Adding a border to a tensor.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Definition, Expr, Result, Type, Value, define_enum, define_op};

use super::numbers::{Number, OUTSIDE, bytes_at, offsets, run, strides};
use super::rules::{self, Elements, bad_rank, fail};

define_enum! {
    /// What the border that [`Pad`] adds holds. The examples pad `a b c` by two at the end.
    pub enum PadMode {
        /// One value: `a b c 0 0`.
        Constant = "constant",
        /// A mirror image without the edge: `a b c b a`.
        Reflect = "reflect",
        /// A mirror image with it: `a b c c b`.
        Symmetric = "symmetric",
        /// The edge: `a b c c c`.
        Edge = "edge",
        /// The other end: `a b c a b`.
        Wrap = "wrap",
    }
}

impl PadMode {
    /// The position in an axis of `extent` that stands for `position`, which may lie outside it.
    fn source(self, position: i128, extent: i128) -> Option<i128> {
        let mirrored = |period: i128, last: i128| {
            let position = position.rem_euclid(period.max(1));
            if position < extent { position } else { last - position }
        };
        match self {
            PadMode::Constant => Some(position).filter(|position| (0..extent).contains(position)),
            PadMode::Reflect => Some(mirrored(2 * extent - 2, 2 * extent - 2)),
            PadMode::Symmetric => Some(mirrored(2 * extent, 2 * extent - 1)),
            PadMode::Edge => Some(position.clamp(0, extent - 1)),
            PadMode::Wrap => Some(position.rem_euclid(extent)),
        }
    }
}

define_op! {
    /// Adds a border to a tensor. A negative amount cuts instead: result `i` stands for position
    /// `i - before` of the whole input.
    pub struct Pad = "graph.pad" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to pad.
            input: Value,
            /// The amounts before each of `axes`, then those after each; a list of integers.
            pads: Value,
            /// The scalar for the mode `constant`; 0 by default.
            value: Option<Value>,
        }
        attributes {
            /// The axes to pad; all by default.
            axes: Vec<i64> = Vec::new(),
            /// What the border holds: `constant`, `reflect`, `symmetric`, `edge` or `wrap`.
            mode: PadMode = PadMode::Constant,
        }
        constructor new(input: Value, pads: Value);
        interfaces { Canonicalize }
    }
}

impl Pad {
    /// The axes that `pads` speaks of, in its order, for an input of rank `rank`.
    pub fn padded_axes(&self, rank: usize) -> Option<Vec<usize>> {
        if self.axes.is_empty() {
            Some((0..rank).collect())
        } else {
            rules::positions(&self.axes, rank)
        }
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        if let Some((value, dims)) = self.value.and_then(|value| Some((value, cx.dims(value)?)))
            && !dims.iter().all(|&dim| rules::unify(cx, dim, Dim::ONE).is_some())
        {
            cx.report(bad_rank(value, &dims, "value", 0));
        }
        let mut dims = cx.dims(self.input)?;
        rules::axes(cx, "axes", &self.axes, dims.len())?;
        let axes = self.padded_axes(dims.len())?;
        let count = axes.len();
        let pads = rules::list(cx, self.pads, "pads").unwrap_or(vec![Dim::UNKNOWN; 2 * count]);
        if pads.len() != 2 * count {
            let predicate = format!("has {} pads for {count} axes", pads.len());
            let label = format!("this must have {} elements", 2 * count);
            return fail(cx, Fault::new("shape::argument", predicate).at_operand(self.pads, label));
        }
        for (index, axis) in axes.into_iter().enumerate() {
            let extent = dims[axis];
            dims[axis] = rules::sum(cx, &[extent, pads[index], pads[count + index]]);
            let copies = self.mode != PadMode::Constant && dims[axis].expr() != extent.expr();
            let needed = if copies { dims[axis].expr().minimum(1) } else { Expr::ZERO };
            if copies && !cx.require(extent.expr(), Relation::AtLeast, needed) {
                let fault =
                    Fault::new("shape::index", format!("has nothing to copy on axis {axis}"))
                        .at_attribute("mode", "this mode needs an element to repeat");
                cx.report(fault.because([extent]));
            }
        }
        Some(dims)
    }
}

impl Definition for Pad {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let data: Vec<Value> = [self.input].into_iter().chain(self.value).collect();
        let element = rules::element(cx, &data, Elements::Any)?;
        rules::element(cx, &[self.pads], Elements::Integers)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (input, pads) = (frame.tensor(self.input)?, i128::of(frame, self.pads)?);
            let (shape, strides) = (input.shape(), strides(input.shape()));
            let axes = self.padded_axes(shape.len()).expect("the rule checked");
            let along = |axis: usize| {
                let before = axes.iter().position(|&it| it == axis).map_or(0, |index| pads[index]);
                let offset = |index: usize| {
                    let source = self.mode.source(index as i128 - before, shape[axis] as i128);
                    source.map_or(OUTSIDE, |source| source as usize * strides[axis])
                };
                (0..output.shape[axis]).map(offset).collect()
            };
            let border = match self.value {
                Some(value) => bytes_at(frame.tensor(value)?, 0),
                None => &[0; 8][..output.dtype.size()],
            };
            let read = |offset| if offset == OUTSIDE { border } else { bytes_at(input, offset) };
            Ok(output.bytes(offsets((0..shape.len()).map(along)).into_iter().map(read)))
        })
    }
}
