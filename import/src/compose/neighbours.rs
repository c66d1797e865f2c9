//! Local response normalisation: each channel is damped by the energy of its neighbours.

use rt_ir::Value;

use crate::builder::{Builder, Over, extents};
use crate::refusal::{Result, invalid};

/// `x / (bias + alpha * energy)^beta`, where the energy is a sum of squares.
pub struct ResponseNorm {
    /// How many channels before and after its own count.
    pub reach: [i64; 2],
    pub bias: f64,
    pub alpha: f64,
    pub beta: f64,
}

impl ResponseNorm {
    /// The channels are on `axis`, which is not negative.
    pub fn apply(&self, b: &mut Builder, x: Value, axis: i64) -> Result<Value> {
        if let Some(radius) = self.reach.iter().find(|radius| !(0..1 << 31).contains(*radius)) {
            return Err(invalid(format!("it has the radius {radius}")));
        }
        let [before, after] = self.reach;
        let (squares, channels) = (b.mul(x, x), b.extent(x, axis));
        let padded = b.pad(squares, axis, extents![before, after], 0);
        let (offsets, channels) = (b.iota(before + 1 + after), b.iota(channels));
        let offsets = b.trailing_ones(offsets, 1);
        let positions = b.add(offsets, channels);
        let neighbours = b.gather(padded, axis, positions);
        let energy = b.sum(neighbours, Over::Axes(&[axis]), false);
        let base = b.affine(energy, self.alpha, self.bias);
        let divisor = b.pow(base, self.beta);
        Ok(b.div(x, divisor))
    }
}
