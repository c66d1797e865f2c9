//! Convolution and pooling as TensorFlow and Keras lay them out: a kernel has its spatial axes
//! first, and an image may have its channels last.

use rt_dialects::graph::{AvgPool, Conv, ConvTranspose, MaxPool, Padding};
use rt_ir::Value;

use crate::builder::{Builder, Operand};
use crate::refusal::{Result, invalid};

/// How a window moves over an image.
#[derive(Clone, Debug)]
pub struct Filter {
    pub channels_last: bool,
    /// One for each spatial axis.
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    /// Those before each spatial axis, then those after each; or empty.
    pub pads: Vec<i64>,
    pub padding: Padding,
}

impl Filter {
    /// `kernel` is space by input channels per group by output channels.
    pub fn conv(
        &self,
        b: &mut Builder,
        x: Value,
        kernel: Value,
        bias: Option<Value>,
        groups: i64,
    ) -> Value {
        let (input, weight) = (self.channels_first(b, x), self.weight(b, kernel));
        let Self { strides, dilations, pads, padding, .. } = self.without_defaults();
        let y = b.emit(Conv { input, weight, bias, strides, dilations, pads, padding, groups });
        self.restore_layout(b, y)
    }

    /// `kernel` is space by input channels by outputs for each.
    pub fn depthwise(
        &self,
        b: &mut Builder,
        x: Value,
        kernel: Value,
        bias: Option<Value>,
    ) -> Result<Value> {
        let mut shape = self.kernel_shape(b, kernel)?;
        let rank = self.strides.len();
        let groups = shape[rank];
        (shape[rank], shape[rank + 1]) = (1, groups.saturating_mul(shape[rank + 1]));
        let kernel = b.reshape(kernel, &Vec::from_iter(shape.into_iter().map(Operand::Int)));
        Ok(self.conv(b, x, kernel, bias, groups))
    }

    /// `kernel` is space by output channels by input channels. `pads` are cut from the result,
    /// and a negative one at the end of an axis extends it.
    pub fn conv_transpose(
        &self,
        b: &mut Builder,
        x: Value,
        kernel: Value,
        bias: Option<Value>,
    ) -> Value {
        let (input, weight) = (self.channels_first(b, x), self.weight(b, kernel));
        let Self { strides, dilations, pads, padding, .. } = self.without_defaults();
        let ends = &pads[pads.len() / 2..];
        let output_padding = unless_all(&Vec::from_iter(ends.iter().map(|&end| 0.max(-end))), 0);
        let y = b.emit(ConvTranspose {
            input,
            weight,
            bias,
            strides,
            dilations,
            pads: unless_all(&Vec::from_iter(pads.iter().map(|&pad| pad.max(0))), 0),
            padding,
            groups: 1,
            output_padding,
            output_shape: Vec::new(),
        });
        self.restore_layout(b, y)
    }

    pub fn max_pool(&self, b: &mut Builder, x: Value, kernel: Vec<i64>) -> Value {
        let (input, ceil_mode) = (self.channels_first(b, x), false);
        let Self { strides, dilations, pads, padding, .. } = self.without_defaults();
        let y = b.emit(MaxPool { input, kernel, strides, dilations, pads, padding, ceil_mode });
        self.restore_layout(b, y)
    }

    /// The padding does not count towards a mean.
    pub fn avg_pool(&self, b: &mut Builder, x: Value, kernel: Vec<i64>) -> Value {
        let input = self.channels_first(b, x);
        let Self { strides, dilations, pads, padding, .. } = self.without_defaults();
        let y = b.emit(AvgPool {
            input,
            kernel,
            strides,
            dilations,
            pads,
            padding,
            ceil_mode: false,
            count_padding: false,
        });
        self.restore_layout(b, y)
    }

    /// The axis of an image that is spatial axis `index`.
    pub fn spatial_axis(&self, index: usize) -> i64 {
        index as i64 + if self.channels_last { 1 } else { 2 }
    }

    pub fn channel_axis(&self) -> i64 {
        if self.channels_last { self.strides.len() as i64 + 1 } else { 1 }
    }

    pub fn kernel_shape(&self, b: &Builder, kernel: Value) -> Result<Vec<i64>> {
        let (rank, expected) = (b.rank(kernel)?, self.strides.len() as i64 + 2);
        if rank != expected {
            return Err(invalid(format!("its kernel has rank {rank}, but must have {expected}")));
        }
        (0..rank).map(|axis| b.static_extent(kernel, axis, "the shape of its kernel")).collect()
    }

    /// How much of each spatial axis `kernel` covers, with the gaps between its taps.
    pub fn spans(&self, b: &Builder, kernel: Value) -> Result<Vec<i64>> {
        let span = |(taps, dilation): (i64, &i64)| {
            let span = (taps - 1).checked_mul(*dilation).filter(|span| (0..1 << 31).contains(span));
            span.map(|span| span + 1).ok_or_else(|| invalid("its kernel is empty or too wide"))
        };
        self.kernel_shape(b, kernel)?.into_iter().zip(&self.dilations).map(span).collect()
    }

    fn weight(&self, b: &mut Builder, kernel: Value) -> Value {
        let rank = self.strides.len() as i64;
        b.transpose(kernel, &Vec::from_iter([rank + 1, rank].into_iter().chain(0..rank)))
    }

    fn channels_first(&self, b: &mut Builder, x: Value) -> Value {
        let last = self.strides.len() as i64 + 1;
        let perm = Vec::from_iter([0, last].into_iter().chain(1..last));
        if self.channels_last { b.transpose(x, &perm) } else { x }
    }

    fn restore_layout(&self, b: &mut Builder, y: Value) -> Value {
        let last = self.strides.len() as i64 + 1;
        let perm = Vec::from_iter([0].into_iter().chain(2..=last).chain([1]));
        if self.channels_last { b.transpose(y, &perm) } else { y }
    }

    /// With empty lists where those say the same, so that the op prints shorter.
    fn without_defaults(&self) -> Self {
        Self {
            strides: unless_all(&self.strides, 1),
            dilations: unless_all(&self.dilations, 1),
            pads: unless_all(&self.pads, 0),
            ..*self
        }
    }
}

fn unless_all(values: &[i64], default: i64) -> Vec<i64> {
    if values.iter().all(|&value| value == default) { Vec::new() } else { values.to_vec() }
}
