//! Comparing results, by [`Comparison`].

use rt_runtime::{Comparison, DType, Tensor};

/// Asserts that `found` has the types and shapes of `expected`, and equal integers. A float may be
/// off by the `allowance` for its result and its position in that.
#[track_caller]
pub fn assert_within(
    found: &[Tensor],
    expected: &[Tensor],
    allowance: impl Fn(usize, usize) -> f64,
    context: &str,
) {
    assert_eq!(found.len(), expected.len(), "the number of results differs {context}");
    for (result, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(
            (found.dtype(), found.shape()),
            (expected.dtype(), expected.shape()),
            "{context}"
        );
        let is_float = expected.dtype().is_float();
        let comparison = Comparison::new(found.numbers(), expected, |position, _| {
            if is_float { allowance(result, position) } else { 0.0 }
        });
        assert!(comparison.wrong == 0, "result {result} {comparison} {context}");
    }
}

/// Like [`assert_within`], with room for the rounding of a sum in another order. That scales with
/// the terms, which the largest element of each result stands for.
#[track_caller]
pub fn assert_close(found: &[Tensor], expected: &[Tensor], context: &str) {
    let allowance = |tensor: &Tensor| {
        let sizes = tensor.numbers().map(|number| number.value().abs());
        let largest = sizes.filter(|size| size.is_finite()).fold(1.0, f64::max);
        largest * relative_error(tensor.dtype())
    };
    let allowances: Vec<_> = expected.iter().map(allowance).collect();
    assert_within(found, expected, |result, _| allowances[result], context);
}

fn relative_error(dtype: DType) -> f64 {
    match dtype {
        DType::BF16 => 2e-2,
        DType::F16 => 2e-3,
        DType::F32 => 1e-5,
        _ => 1e-12,
    }
}
