//! The weights of a convolution, in whatever layout its nest reads them.

use rt_dialects::tloop::Constant;
use rt_ir::{Expr, Module, Result};
use rt_runtime::Blob;

use super::Convolution;
use crate::nests::Loop;

/// A 3x3 filter for each pair of an input and an output channel.
pub struct Weights {
    pub input_count: usize,
    pub output_count: usize,
    /// Aligned `f32` values.
    data: Blob,
    origin: i64,
    input_step: i64,
    output_step: i64,
    /// Where each tap lies from the start of its filter, by row and column.
    tap_offsets: [[i64; 3]; 3],
}

impl Weights {
    pub fn of(module: &Module, convolution: &Convolution) -> Result<Weights> {
        let Convolution { weights, inputs, outputs, axes, .. } = *convolution;
        let constant = module.producer::<Constant>(weights.tensor).expect("it is constant");
        let stride =
            |each: Loop| weights.stride(&each).and_then(Expr::as_constant).expect("it is regular");
        let [row_step, column_step] = axes.map(|axis| stride(axis.tap));
        let row_offsets = |row| [0, 1, 2].map(|column| row * row_step + column * column_step);
        Ok(Weights {
            input_count: inputs.size() as usize,
            output_count: outputs.size() as usize,
            data: module.tensor(constant.value)?.data().aligned(size_of::<f32>()),
            origin: weights.offset().constant_term(),
            input_step: stride(inputs),
            output_step: stride(outputs),
            tap_offsets: [0, 1, 2].map(row_offsets),
        })
    }

    /// A function from an input and an output channel to their filter, by row and column.
    pub fn filters(&self) -> impl Fn(usize, usize) -> [[f32; 3]; 3] {
        let values: &[f32] = bytemuck::cast_slice(&self.data);
        move |input, output| {
            let start =
                self.origin + input as i64 * self.input_step + output as i64 * self.output_step;
            self.tap_offsets.map(|row| row.map(|offset| values[(start + offset) as usize]))
        }
    }
}
