//! Recognising a 3x3 convolution from how a nest indexes its operands.

use rt_dialects::arith::MulF;
use rt_dialects::tloop::{self, Reduce, ReduceKind};
use rt_ir::{Block, Expr, Module, Op};
use rt_runtime::DType;

use crate::nests::{Access, Loop, NestView};

/// A nest that sums `input * weights` over input channels and a 3x3 window of stride 1.
pub struct Convolution<'v> {
    pub reduction: Op,
    /// The reduction's body.
    pub block: Block,
    pub input: &'v Access,
    pub weights: &'v Access,
    /// The nest's loops that select an image.
    pub images: Vec<Loop>,
    pub axes: [Axis; 2],
    /// The loops over input and output channels.
    pub inputs: Loop,
    pub outputs: Loop,
}

/// A loop over results, and the loop over taps that slides with it.
#[derive(Clone, Copy)]
pub struct Axis {
    pub position: Loop,
    pub tap: Loop,
}

impl<'v> Convolution<'v> {
    pub fn recognise(module: &Module, view: &'v NestView) -> Option<Convolution<'v>> {
        let [reduction] = &view.reductions[..] else { return None };
        let reduce = module.view::<Reduce>(reduction.op).filter(|it| it.kind == ReduceKind::Add)?;
        let block = module.entry_block(reduce.body);
        let product = module.producer::<MulF>(module.operands(module.last_op(block)?)[0])?;
        let read = |value| view.reads.iter().find(|read| module.result(read.op) == value);
        let (input, weights) = match (read(product.lhs)?, read(product.rhs)?) {
            (weights, input) if weights.is_constant(module) => (input, weights),
            pair => pair,
        };
        let is_plain = !view.is_ordered
            && module.parent_block(reduction.op) == Some(view.block)
            && module.ty(weights.tensor).dtype() == Some(DType::F32)
            && weights.is_constant(module)
            && !view.is_indirect(input)
            && !view.is_indirect(weights);

        // The input and the padding must see a position and its tap only as their sum.
        let bounds = tloop::bounds_of(module, block);
        let conditions: Vec<_> =
            bounds.iter().flat_map(|bound| [bound.index, bound.extent]).collect();
        let slides_with = |position: &Loop, tap: &Loop| {
            let moves_alike = |&expr: &Expr| {
                position.step_in(expr).is_some_and(|step| tap.step_in(expr) == Some(step))
            };
            tap.extent == Expr::from(3)
                && input.depends_on(tap)
                && input.indices.iter().chain(&conditions).all(moves_alike)
        };
        let axis = |&position: &Loop| {
            Some(Axis {
                position,
                tap: *reduction.loops.iter().find(|tap| slides_with(&position, tap))?,
            })
        };
        let axes: [Axis; 2] =
            view.loops.iter().filter_map(axis).collect::<Vec<_>>().try_into().ok()?;
        let inputs =
            only(reduction.loops.iter().filter(|&&each| axes.iter().all(|axis| axis.tap != each)))?;
        let outputs = only(view.loops.iter().filter(|each| weights.depends_on(each)))?;

        let is_regular = [inputs, outputs, axes[0].tap, axes[1].tap].iter().all(|each| {
            each.extent.as_constant().is_some_and(|extent| extent > 0)
                && weights.stride(each).is_some_and(|stride| stride.as_constant().is_some())
        }) && !weights.mentions_symbols();
        let is_separate = reduction.loops.len() == 3
            && !input.depends_on(&outputs)
            && !conditions
                .iter()
                .any(|it| it.mentions(outputs.atom()) || it.mentions(inputs.atom()));
        let shape = module.ty(weights.tensor).shape()?;
        let is_whole = weights
            .indices
            .iter()
            .zip(shape)
            .all(|(&index, &extent)| view.is_always_within(index, extent));
        let is_image =
            |each: &Loop| *each != outputs && axes.iter().all(|axis| axis.position != *each);
        let images = view.loops.iter().copied().filter(is_image).collect();
        let found = Convolution {
            reduction: reduction.op,
            block,
            input,
            weights,
            images,
            axes,
            inputs,
            outputs,
        };
        if is_plain && is_regular && is_separate && is_whole { Some(found) } else { None }
    }

    /// Whether the centre of some window may be padding, which takes a padding of 2 or more.
    pub fn has_wide_padding(&self, module: &Module, view: &NestView) -> bool {
        let taps = self.axes.map(|axis| axis.tap.atom());
        let mut centre = |atom| if taps.contains(&atom) { Some(Expr::ONE) } else { None };
        tloop::bounds_of(module, self.block)
            .iter()
            .filter(|bound| taps.iter().any(|&tap| bound.index.mentions(tap)))
            .any(|bound| !view.is_always_within(bound.index.substitute(&mut centre), bound.extent))
    }

    /// Whether the channels of one input pixel are neighbours.
    pub fn has_contiguous_input(&self) -> bool {
        self.input.stride(&self.inputs) == Some(Expr::ONE)
    }

    /// Whether those of one result are, in all that its nest `view` writes.
    pub fn has_contiguous_output(&self, view: &NestView) -> bool {
        view.writes.iter().all(|write| write.stride(&self.outputs) == Some(Expr::ONE))
    }
}

fn only<'a>(mut loops: impl Iterator<Item = &'a Loop>) -> Option<Loop> {
    loops.next().copied().filter(|_| loops.next().is_none())
}
