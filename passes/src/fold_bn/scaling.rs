//! Scaling a weight by a factor for each output channel.

use std::sync::atomic::{AtomicBool, Ordering};

use rt_runtime::{Blob, DType, Tensor};

use crate::floats::Float;

/// Which output channel each element of a weight belongs to.
///
/// A weight is a sequence of runs, each within one channel. It has one or more groups, and in a
/// group the runs go round that group's channels.
pub struct Channels {
    pub count: usize,
    run_length: usize,
    runs_per_group: usize,
    channels_per_group: usize,
}

impl Channels {
    pub fn on_axis(shape: &[usize], axis: usize) -> Channels {
        let (count, run_length) = (shape[axis], shape[axis + 1..].iter().product());
        Channels { count, run_length, runs_per_group: usize::MAX, channels_per_group: count }
    }

    /// `shape` is input channels by the output channels of one group by the kernel.
    pub fn of_transposed_conv(shape: &[usize], groups: i64) -> Option<Channels> {
        let groups = usize::try_from(groups)
            .ok()
            .filter(|&groups| groups > 0 && shape[0].is_multiple_of(groups))?;
        let runs_per_group = shape[0] / groups * shape[1];
        Some(Channels { count: shape[1] * groups, runs_per_group, ..Channels::on_axis(shape, 1) })
    }

    /// `weight` times the factors, unless a product is not finite.
    pub fn scale(&self, weight: &Tensor, factors: &[f64]) -> Option<Tensor> {
        let run_bytes = self.run_length * weight.dtype().size();
        let overflows = AtomicBool::new(false);
        let data = Blob::of_rows(weight.data().len() / run_bytes, run_bytes, |first, scaled| {
            let sources = weight.data().chunks_exact(run_bytes).enumerate().skip(first);
            let mut is_finite = true;
            for (to, (index, from)) in scaled.chunks_exact_mut(run_bytes).zip(sources) {
                let (group, within) =
                    (index / self.runs_per_group, index % self.channels_per_group);
                let factor = factors[group * self.channels_per_group + within];
                is_finite &= match weight.dtype() {
                    DType::F32 => scale_run::<f32>(to, from, factor),
                    DType::F64 => scale_run::<f64>(to, from, factor),
                    _ => false,
                };
            }
            overflows.fetch_or(!is_finite, Ordering::Relaxed);
        });
        Tensor::new(weight.dtype(), weight.shape().to_vec(), data)
            .filter(|_| !overflows.into_inner())
    }
}

fn scale_run<T: Float>(to: &mut [u8], from: &[u8], factor: f64) -> bool {
    let elements = to.chunks_exact_mut(size_of::<T>()).zip(from.chunks_exact(size_of::<T>()));
    elements.fold(true, |is_finite, (to, from)| is_finite & T::write(to, T::read(from) * factor))
}
