//! Whether two tensors agree. `--expect`, `--verify-semantics` and the tests all ask this here, and
//! differ only in how much they allow.

use std::fmt;

use crate::{DType, Number, Tensor};

/// How the elements of a tensor compare with those that were expected.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// How many there are.
    pub count: usize,
    /// How many are further off than is allowed.
    pub wrong: usize,
    /// The largest [distance](Number::distance), whether allowed or not.
    pub largest_distance: f64,
    /// The wrong element that is furthest beyond what is allowed.
    pub worst: Option<Mismatch>,
}

/// An element that is wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mismatch {
    /// Its index along each axis.
    pub index: Vec<usize>,
    /// What it is.
    pub found: Number,
    /// What it should be.
    pub expected: Number,
    /// The element type that was expected.
    pub dtype: DType,
}

impl Comparison {
    /// Compares `found`, in row-major order, with `expected`. `allowance` gives how far off the
    /// element at a position may be. It cannot excuse a NaN or an infinity.
    pub fn new(
        found: impl IntoIterator<Item = Number>,
        expected: &Tensor,
        allowance: impl Fn(usize, Number) -> f64,
    ) -> Comparison {
        let count = expected.element_count();
        let mut comparison = Comparison { count, wrong: 0, largest_distance: 0.0, worst: None };
        let mut worst_excess = 0.0;
        for (position, (found, wanted)) in found.into_iter().zip(expected.numbers()).enumerate() {
            let distance = found.distance(wanted);
            if distance == 0.0 {
                continue;
            }
            comparison.largest_distance = comparison.largest_distance.max(distance);
            let excess = if distance.is_finite() {
                distance - allowance(position, wanted)
            } else {
                distance
            };
            if excess > 0.0 {
                comparison.wrong += 1;
            }
            if excess > worst_excess {
                worst_excess = excess;
                let index = expected.index_of(position);
                comparison.worst =
                    Some(Mismatch { index, found, expected: wanted, dtype: expected.dtype() });
            }
        }
        comparison
    }
}

/// The rest of a sentence about the tensor.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Mismatch { index, found, expected, dtype }) = &self.worst else {
            return f.write_str("is as expected");
        };
        write!(
            f,
            "differs in {} of {} elements; the worst, at {index:?}, is {} but should be {}",
            self.wrong,
            self.count,
            found.exact_text(*dtype),
            expected.exact_text(*dtype),
        )
    }
}
