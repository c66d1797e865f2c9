//! Convolutions, over any number of spatial axes.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation, shape_text};
use rt_ir::interfaces::Cost;
use rt_ir::interfaces::Sizes;
use rt_ir::{Definition, Expr, Result, Type, Value, define_op};
use rt_runtime::Tensor;

use super::numbers::{Number, Output, accumulate, count, run};
use super::rules::{self, Elements, bad_attribute, bad_rank, fail, grouped};
use super::window::{Padding, Settings, Window, axis_name, exprs, list_fault, tap_offsets};

define_op! {
    /// Slides a filter over an image and sums the products, without flipping the filter.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<1x3x8x8xf32>, %w: tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32> {
    ///   %y = graph.conv %x, %w {pads = [1, 1, 1, 1], strides = [2, 2]} : tensor<1x16x4x4xf32>
    ///   return %y : tensor<1x16x4x4xf32>
    /// }
    /// ```
    pub struct Conv = "graph.conv" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Batch, channels, then the spatial axes.
            input: Value,
            /// Output channels, input channels per group, then the spatial axes.
            weight: Value,
            /// One number to add for each output channel.
            bias: Option<Value>,
        }
        attributes {
            /// How far the filter moves along each spatial axis; 1 by default.
            strides: Vec<i64> = Vec::new(),
            /// How far apart its taps are along each; 1 by default.
            dilations: Vec<i64> = Vec::new(),
            /// The zeros before each spatial axis, then those after each; none by default.
            pads: Vec<i64> = Vec::new(),
            /// `same_upper` or `same_lower` to work the padding out instead.
            padding: Padding = Padding::Explicit,
            /// The number of groups of channels that do not mix.
            groups: i64 = 1,
        }
        constructor new(input: Value, weight: Value);
        interfaces { Cost }
    }
}

impl Conv {
    /// The window on each spatial axis, given the whole shapes of the input and the weight.
    pub fn windows(&self, input: &[Expr], weight: &[Expr]) -> Option<Vec<Window>> {
        self.settings().windows(input.get(2..)?, weight.get(2..)?)
    }

    fn settings(&self) -> Settings<'_> {
        let Conv { strides, dilations, pads, padding, .. } = self;
        Settings { strides, dilations, pads, padding: *padding }
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let filter = Filter::of(self.input, self.weight, self.bias, self.groups);
        let (input, weight) = filter.operands(cx)?;
        let expected = filter.across_groups(cx, weight[1]);
        filter.check_channels(cx, &input, &weight, expected, weight[0]);
        let extents = self.settings().extents(cx, &input[2..], &kernel(&weight), false);
        Some([input[0], weight[0]].into_iter().chain(extents).collect())
    }
}

impl Definition for Conv {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = Filter::of(self.input, self.weight, self.bias, self.groups).element(cx)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (input, weight) = (frame.tensor(self.input)?, frame.tensor(self.weight)?);
            let (input, weight) = (input.shape(), weight.shape());
            let windows = self.windows(&exprs(input), &exprs(weight)).expect("the rule checked");
            let position = |window: &Window, index, tap| Some(window.position(index, tap));
            let taps = tap_offsets(&windows, &input[2..], &output.shape[2..], position);
            let filter_of = |from: usize, to: usize| to * weight[1] + from % weight[1];
            let filter = Filter::of(self.input, self.weight, self.bias, self.groups);
            filter.apply(frame, output, taps, &filter_of)
        })
    }
}

impl Cost for Conv {
    fn flops(&self, sizes: &Sizes) -> rt_ir::Expr {
        let filter = sizes.elements_of_axes(self.weight, |axis, _| axis > 0);
        sizes.elements(sizes.result()) * filter * 2
    }
}

define_op! {
    /// The transpose of a convolution: each element of the input adds a scaled copy of the filter
    /// to the result. Padding is cut from the result.
    pub struct ConvTranspose = "graph.conv_transpose" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Batch, channels, then the spatial axes.
            input: Value,
            /// Input channels, output channels per group, then the spatial axes.
            weight: Value,
            /// One number to add for each output channel.
            bias: Option<Value>,
        }
        attributes {
            /// How far apart the copies are along each spatial axis; 1 by default.
            strides: Vec<i64> = Vec::new(),
            /// How far apart the filter's taps are along each; 1 by default.
            dilations: Vec<i64> = Vec::new(),
            /// What to cut before each spatial axis, then after each; nothing by default.
            pads: Vec<i64> = Vec::new(),
            /// `same_upper` or `same_lower` to cut each extent to the input's times the stride.
            padding: Padding = Padding::Explicit,
            /// The number of groups of channels that do not mix.
            groups: i64 = 1,
            /// What to add at the end of each spatial axis; nothing by default.
            output_padding: Vec<i64> = Vec::new(),
            /// The result's spatial extents. If given, they decide what is cut.
            output_shape: Vec<i64> = Vec::new(),
        }
        constructor new(input: Value, weight: Value);
        interfaces { Cost }
    }
}

impl ConvTranspose {
    /// The window on each spatial axis, given the whole shapes of the input and the weight.
    pub fn windows(&self, input: &[Expr], weight: &[Expr]) -> Option<Vec<Window>> {
        let (input, kernel) = (input.get(2..)?, weight.get(2..)?);
        let is_valid = input.len() == kernel.len() && self.fault(kernel.len()).is_none();
        let mut windows = self.settings().explicit(kernel).filter(|_| is_valid)?;
        for (axis, (window, &extent)) in windows.iter_mut().zip(input).enumerate() {
            if let Some(wanted) = self.wanted_extent(axis, window, extent) {
                let excess = self.uncut_extent(axis, window, extent) - wanted;
                window.share_padding(excess, self.padding);
                window.pad_end = excess - window.pad_begin;
            }
        }
        Some(windows)
    }

    fn settings(&self) -> Settings<'_> {
        let ConvTranspose { strides, dilations, pads, padding, .. } = self;
        Settings { strides, dilations, pads, padding: *padding }
    }

    fn fault(&self, rank: usize) -> Option<Fault> {
        (self.settings().fault(rank))
            .or_else(|| list_fault("output_padding", &self.output_padding, rank, 0))
            .or_else(|| list_fault("output_shape", &self.output_shape, rank, 0))
    }

    fn uncut_extent(&self, axis: usize, window: &Window, input: Expr) -> Expr {
        let extra = self.output_padding.get(axis).copied().unwrap_or(0);
        (input - 1) * window.stride + window.span() + extra
    }

    /// The result's extent, where the attributes state it and leave the padding to follow.
    fn wanted_extent(&self, axis: usize, window: &Window, input: Expr) -> Option<Expr> {
        let same =
            if self.padding != Padding::Explicit { Some(input * window.stride) } else { None };
        self.output_shape.get(axis).map(|&extent| extent.into()).or(same)
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let filter = Filter::of(self.input, self.weight, self.bias, self.groups);
        let (input, weight) = filter.operands(cx)?;
        let channels = filter.across_groups(cx, weight[1]);
        filter.check_channels(cx, &input, &weight, weight[0], channels);
        let rank = input.len() - 2;
        if let Some(fault) = self.fault(rank) {
            return fail(cx, fault);
        }
        let mut shape = vec![input[0], channels];
        for (axis, window) in self.settings().explicit(&kernel(&weight))?.iter().enumerate() {
            let from = input[2 + axis];
            let cut = window.pad_begin + window.pad_end;
            let to = self.wanted_extent(axis, window, from.expr());
            let to = to.unwrap_or_else(|| self.uncut_extent(axis, window, from.expr()) - cut);
            let how = || {
                let (name, stride) = (axis_name(axis, rank), window.stride);
                let rest = match to - from.expr() * stride {
                    Expr::ZERO => String::new(),
                    rest if rest.is_never_negative() => format!(" + {rest}"),
                    rest => format!(" - {}", grouped(-rest)),
                };
                format!("{name} {from} grows to {} * {stride}{rest} = {to}", grouped(from))
            };
            shape.push(match self.output_shape.get(axis) {
                Some(&extent) => cx.attribute("output_shape", extent),
                None => cx.derive(to, &[from], how),
            });
        }
        Some(shape)
    }
}

impl Definition for ConvTranspose {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = Filter::of(self.input, self.weight, self.bias, self.groups).element(cx)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, element)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (input, weight) = (frame.tensor(self.input)?, frame.tensor(self.weight)?);
            let (input, weight) = (input.shape(), weight.shape());
            let windows = self.windows(&exprs(input), &exprs(weight)).expect("the rule checked");
            let position = |window: &Window, index: usize, tap| {
                let distance = index as i64 - window.position(0, tap);
                if distance % window.stride == 0 { Some(distance / window.stride) } else { None }
            };
            let taps = tap_offsets(&windows, &input[2..], &output.shape[2..], position);
            let filter_of = |from: usize, to: usize| from * weight[1] + to % weight[1];
            let filter = Filter::of(self.input, self.weight, self.bias, self.groups);
            filter.apply(frame, output, taps, &filter_of)
        })
    }
}

impl Cost for ConvTranspose {
    fn flops(&self, sizes: &Sizes) -> rt_ir::Expr {
        let filter = sizes.elements_of_axes(self.weight, |axis, _| axis > 0);
        sizes.elements(self.input) * filter * 2
    }
}

fn kernel(weight: &[Dim]) -> Vec<Expr> {
    weight[2..].iter().map(|dim| dim.expr()).collect()
}

/// What the two convolutions have in common.
struct Filter {
    input: Value,
    weight: Value,
    bias: Option<Value>,
    groups: i64,
}

impl Filter {
    fn of(input: Value, weight: Value, bias: Option<Value>, groups: i64) -> Filter {
        Filter { input, weight, bias, groups }
    }

    fn element(&self, cx: &mut Inference) -> Result<Type> {
        let operands: Vec<Value> = [self.input, self.weight].into_iter().chain(self.bias).collect();
        rules::element(cx, &operands, Elements::Numbers)
    }

    /// The shapes of the input and the weight. Either one tells the rank of both.
    fn operands(&self, cx: &mut Inference) -> Option<(Vec<Dim>, Vec<Dim>)> {
        let (input, weight) = (cx.dims(self.input), cx.dims(self.weight));
        let rank = weight.as_ref().or(input.as_ref())?.len();
        let [input, weight] = [input, weight].map(|dims| dims.unwrap_or(vec![Dim::UNKNOWN; rank]));
        let fault = if rank < 3 {
            bad_rank(self.weight, &weight, "weight", "3 or more")
        } else if input.len() != rank {
            bad_rank(self.input, &input, "input", rank)
                .at_operand(self.weight, format!("this weight is {}", shape_text(&weight)))
        } else if self.groups < 1 {
            bad_attribute("groups", "be at least 1")
        } else if !kernel(&weight).iter().all(|&k| cx.require(k, Relation::AtLeast, Expr::ONE)) {
            Fault::new("shape::window", "has a filter with no taps")
                .at_operand(self.weight, format!("this weight is {}", shape_text(&weight)))
        } else {
            return Some((input, weight));
        };
        fail(cx, fault)
    }

    fn across_groups(&self, cx: &mut Inference, each: Dim) -> Dim {
        let (groups, all) = (self.groups, each.expr() * self.groups);
        cx.derive(all, &[each], || format!("{groups} groups of {each} make {all} channels"))
    }

    fn check_channels(
        &self,
        cx: &mut Inference,
        input: &[Dim],
        weight: &[Dim],
        from: Dim,
        to: Dim,
    ) {
        let (given, groups) = (input[1], self.groups);
        if rules::unify(cx, given, from).is_none() {
            let predicate = format!("expects {from} input channels, but gets {given}");
            let fault = Fault::new("shape::channels", predicate)
                .at_operand(self.input, format!("this is {}: {given} channels", shape_text(input)))
                .at_operand(self.weight, format!("this weight takes {from}"));
            cx.report(fault.because([given, from]));
        } else if !cx.require(weight[0].expr().modulo(groups), Relation::Equals, Expr::ZERO) {
            let predicate = format!("cannot split {} channels into {groups} groups", weight[0]);
            let fault = Fault::new("shape::channels", predicate)
                .at_attribute("groups", format!("{groups} does not divide {}", weight[0]));
            cx.report(fault.because([weight[0]]));
        } else if let Some(bias) = self.bias {
            rules::per_channel(cx, bias, "bias", to);
        }
    }

    /// `taps` says where each result reads each tap, and `filter_of` which of the weight's
    /// filters leads from an input channel to an output channel.
    fn apply(
        &self,
        frame: &Frame,
        output: &Output,
        taps: impl Iterator<Item = Vec<usize>>,
        filter_of: &dyn Fn(usize, usize) -> usize,
    ) -> Result<Tensor> {
        if output.dtype.is_float() {
            self.apply_in::<f64>(frame, output, taps, filter_of)
        } else {
            self.apply_in::<i128>(frame, output, taps, filter_of)
        }
    }

    fn apply_in<T: Number>(
        &self,
        frame: &Frame,
        output: &Output,
        taps: impl Iterator<Item = Vec<usize>>,
        filter_of: &dyn Fn(usize, usize) -> usize,
    ) -> Result<Tensor> {
        let (input, weight) = (T::of(frame, self.input)?, T::of(frame, self.weight)?);
        let shape = frame.tensor(self.input)?.shape();
        let tap_count = count(&frame.tensor(self.weight)?.shape()[2..]);
        let (batch, inputs, outputs) = (shape[0], shape[1], output.shape[1]);
        let (input_area, area) = (count(&shape[2..]), count(&output.shape[2..]));
        let groups = self.groups as usize;

        let bias = self.bias.map(|bias| T::of(frame, bias)).transpose()?;
        let start = |plane: usize| bias.as_ref().map_or(T::default(), |bias| bias[plane % outputs]);
        let mut sums: Vec<T> = (0..batch * outputs * area).map(|at| start(at / area)).collect();
        for (tap, offsets) in taps.take(weight.len()).enumerate() {
            for (image, from) in (0..batch * inputs).map(|plane| (plane / inputs, plane % inputs)) {
                let plane = &input[(image * inputs + from) * input_area..][..input_area];
                let read = |&offset: &usize| plane.get(offset).copied().unwrap_or_default();
                let seen: Vec<T> = offsets.iter().map(read).collect();
                let first = from / (inputs / groups) * (outputs / groups);
                for to in first..first + outputs / groups {
                    let sums = &mut sums[(image * outputs + to) * area..][..area];
                    accumulate(sums, weight[filter_of(from, to) * tap_count + tap], &seen);
                }
            }
        }
        Ok(T::write(output, sums))
    }
}
