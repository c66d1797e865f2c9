//! The kinds of Fourier transform, from the forward one. Complex numbers are pairs on a last axis.

use rt_dialects::graph;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, extents};
use crate::refusal::{Result, invalid};

/// One kind of transform.
#[derive(Clone, Copy, Debug)]
pub struct Fourier {
    /// It goes from a spectrum to a signal.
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
        // The sums mostly cancel, so they are made in f64.
        let (wide, extent) = (b.cast(x, DType::F64), b.extent(x, -2));
        let missing = b.sub(length, extent);
        let signal = if b.provably_equal(length, extent) {
            wide
        } else {
            b.pad(wide, -2, extents![0, missing], 0)
        };
        let result = if self.inverse {
            self.invert(b, signal, length, parts)
        } else {
            b.emit(graph::Fourier { input: signal, one_sided: self.one_sided })
        };
        Ok(b.cast_like(result, x))
    }

    /// The inverse transform is the conjugate of the forward transform of the conjugate.
    fn invert(self, b: &mut Builder, spectrum: Value, length: Value, parts: i64) -> Value {
        let signs = b.ints(&[1, -1]);
        let signs = b.cast(signs, DType::F64);
        let mut input = if parts == 2 { b.mul(spectrum, signs) } else { spectrum };
        if self.one_sided {
            input = with_mirror_images(b, input, length);
        }
        let sums = b.emit(graph::Fourier::new(input));
        let sums = if self.one_sided { b.slice(sums, -1, 0, 1) } else { b.mul(sums, signs) };
        let count = b.cast(length, DType::F64);
        b.div(sums, count)
    }
}

/// The bins of a real signal's `spectrum` up to the middle, each doubled to stand for its mirror
/// image too, unless it is its own. The other bins are zero.
fn with_mirror_images(b: &mut Builder, spectrum: Value, length: Value) -> Value {
    let bins = b.iota(length);
    let bins = b.trailing_ones(bins, 1);
    let twice = b.mul(bins, 2);
    let distance = b.modulo(twice, length);
    let (is_own, doubled) = (b.equal(distance, 0), b.mul(spectrum, 2));
    let (weighted, is_given) = (b.select(is_own, spectrum, doubled), b.at_most(twice, length));
    b.select(is_given, weighted, 0)
}
