//! The discrete Fourier transform as a matrix product. Complex numbers are pairs on a last axis.

use std::f64::consts::TAU;

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, extents};
use crate::refusal::{Result, invalid};

#[derive(Clone, Copy, Debug)]
pub struct Fourier {
    pub inverse: bool,
    /// The signal is real, so its spectrum is given only up to the middle.
    pub one_sided: bool,
}

impl Fourier {
    /// Transforms axis -2 of `x`, cut or padded to suit `length` samples. The last axis of `x`
    /// has a real part and perhaps an imaginary one.
    pub fn apply(self, b: &mut Builder, x: Value, length: Value) -> Result<Value> {
        let parts = b.static_extent(x, -1, "whether its input is real or complex")?;
        if !(1..=2).contains(&parts) {
            return Err(invalid(format!("its input's last axis must be 1 or 2, but is {parts}")));
        }
        let half = b.floor_div(length, 2);
        let half = b.add(half, 1);
        let (inputs, outputs) = match (self.one_sided, self.inverse) {
            (false, _) => (length, length),
            (true, false) => (length, half),
            (true, true) => (half, length),
        };
        // The sums are long and mostly cancel, so they are made in f64.
        let (wide, extent) = (b.cast(x, DType::F64), b.extent(x, -2));
        let missing = b.sub(inputs, extent);
        let wide = b.pad(wide, -2, extents![0, missing], 0);
        let [cos, sin] = self.twiddles(b, inputs, outputs, length);

        let real = b.pick(wide, -1, 0);
        let mut result = vec![b.matmul(real, cos), b.matmul(real, sin)];
        if parts == 2 {
            let imaginary = b.pick(wide, -1, 1);
            let (by_sin, by_cos) = (b.matmul(imaginary, sin), b.matmul(imaginary, cos));
            result = vec![b.sub(result[0], by_sin), b.add(result[1], by_cos)];
        }
        if self.inverse && self.one_sided {
            result.pop();
        }
        let result = b.stack(&result, -1);
        Ok(b.cast_like(result, x))
    }

    /// The real and imaginary parts of the transform's matrix, inputs by outputs.
    fn twiddles(self, b: &mut Builder, inputs: Value, outputs: Value, length: Value) -> [Value; 2] {
        let (rows, columns) = (b.iota(inputs), b.iota(outputs));
        let rows = b.trailing_ones(rows, 1);
        let turns = b.mul(rows, columns);
        let turns = b.modulo(turns, length);
        let (turns, count) = (b.cast(turns, DType::F64), b.cast(length, DType::F64));
        let step = b.div(if self.inverse { TAU } else { -TAU }, count);
        let angle = b.mul(turns, step);
        let parts = [UnaryKind::Cos, UnaryKind::Sin].map(|kind| b.unary(kind, angle));
        if !self.inverse {
            return parts;
        }
        let mut weight = b.div(1, count);
        if self.one_sided {
            // Each bin also stands for its mirror image, unless it is its own.
            let mirrored = b.mul(rows, 2);
            let mirrored = b.modulo(mirrored, length);
            let (is_own, doubled) = (b.equal(mirrored, 0), b.mul(weight, 2));
            weight = b.select(is_own, weight, doubled);
        }
        parts.map(|part| b.mul(part, weight))
    }
}
