//! Compiled code, with all that is needed to call it.

use std::any::Any;
use std::ffi::CStr;
use std::sync::Arc;

use crate::abi::Entry;
use crate::{Blob, Signature};

/// A compiled model. Any number of threads may run it, each with its own
/// [`Context`](crate::Context).
pub struct Program {
    pub(crate) entry: Entry,
    pub(crate) weight_addresses: Vec<*const u8>,
    manifest: Manifest,
    _code: Box<dyn Any + Send + Sync>,
}

// SAFETY: the addresses point into the manifest's blobs, which are immutable.
unsafe impl Send for Program {}
// SAFETY: as above.
unsafe impl Sync for Program {}

/// What the numbers in compiled code stand for.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Manifest {
    /// The buffers that the entry takes. Every rank is known.
    pub signature: Signature,
    /// The weights, in the order of [`Host::weights`](crate::abi::Host::weights).
    pub weights: Vec<Blob>,
    /// What each status from 1 up means.
    pub failures: Vec<String>,
    /// The calls that the code times; none unless it was compiled for profiling.
    pub kernels: Vec<Kernel>,
    /// The kernels of a model for a GPU, as `core/device.h` describes them.
    pub device_program: Option<Arc<CStr>>,
}

/// One timed call.
#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub struct Kernel {
    /// The function that is called.
    pub function: String,
    /// The model's nodes that it computes.
    pub nodes: String,
    /// Its floating-point operations, where they do not depend on the inputs.
    pub flops: Option<u64>,
}

impl Program {
    /// A program whose machine code is kept alive by `code`.
    ///
    /// # Safety
    /// `entry` must follow [`abi`](crate::abi) and agree with `manifest`, for as long as `code`
    /// lives. Given inputs that fit the signature, it must only read them and the weights, and
    /// stay within them and the memory it allocates.
    #[doc(hidden)]
    pub unsafe fn new(
        entry: Entry,
        mut manifest: Manifest,
        code: Box<dyn Any + Send + Sync>,
    ) -> Program {
        // The host only hands a device's weights over.
        if manifest.device_program.is_none() {
            gather(&mut manifest.weights);
        }
        let weight_addresses = manifest.weights.iter().map(|weight| weight.as_ptr()).collect();
        Program { entry, weight_addresses, manifest, _code: code }
    }

    /// The inputs and outputs.
    pub fn signature(&self) -> &Signature {
        &self.manifest.signature
    }

    /// The code, for a caller with its own [`Host`](crate::abi::Host). It lives as long as `self`.
    #[doc(hidden)]
    pub fn entry(&self) -> Entry {
        self.entry
    }

    /// What [`Host::weights`](crate::abi::Host::weights) must point to.
    #[doc(hidden)]
    pub fn weights(&self) -> &[Blob] {
        &self.manifest.weights
    }

    /// Whether it computes on an OpenCL device.
    pub fn has_device(&self) -> bool {
        self.manifest.device_program.is_some()
    }

    pub(crate) fn device_program(&self) -> Option<&Arc<CStr>> {
        self.manifest.device_program.as_ref()
    }

    /// Every way in which a run can fail.
    pub fn failures(&self) -> &[String] {
        &self.manifest.failures
    }

    /// The calls that [`Context::kernel_times`](crate::Context::kernel_times) measures.
    #[doc(hidden)]
    pub fn kernels(&self) -> &[Kernel] {
        &self.manifest.kernels
    }
}

/// Aligns every weight, and moves those too small for huge pages of their own into one block.
fn gather(weights: &mut [Blob]) {
    let padded = |len: usize| len.next_multiple_of(Blob::ALIGNMENT);
    let small: Vec<(usize, usize)> = weights
        .iter()
        .map(Blob::len)
        .enumerate()
        .filter(|&(_, len)| len < rt_tensor::Block::HUGE_PAGE)
        .collect();
    let total = small.iter().map(|&(_, len)| padded(len)).sum();
    let together = Blob::filled(total, |bytes| {
        let mut start = 0;
        for &(number, len) in &small {
            // Each is freed as soon as it has been copied.
            let weight = std::mem::replace(&mut weights[number], Blob::new([]));
            bytes[start..][..len].copy_from_slice(&weight);
            start += padded(len);
        }
    });
    let mut start = 0;
    for (number, len) in small {
        weights[number] = together.slice(start..start + len).expect("it was copied there");
        start += padded(len);
    }
    for weight in weights {
        if !weight.as_ptr().addr().is_multiple_of(Blob::ALIGNMENT) {
            *weight = std::mem::replace(weight, Blob::new([])).moved();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathered_weights_are_aligned_and_unchanged() {
        let misaligned = |len: usize| {
            let bytes: Vec<_> = (0..=len).map(|position| (position + len) as u8).collect();
            Blob::new(bytes).slice(1..len + 1).unwrap()
        };
        let original = [3, 0, rt_tensor::Block::HUGE_PAGE + 1, 64, 70].map(misaligned);
        let mut weights = original.clone();
        gather(&mut weights);
        assert_eq!(weights, original);
        assert!(weights.iter().all(|weight| weight.as_ptr().addr() % Blob::ALIGNMENT == 0));
    }
}
