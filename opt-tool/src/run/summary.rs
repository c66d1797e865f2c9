//! A tensor in two or three lines.

use rt_runtime::Number;
use rt_runtime::{DType, Tensor};

/// Up to this many elements are all shown.
const SHOWN: usize = 8;
/// A classifier is usually judged by this many of its best scores.
const LARGEST: usize = 5;

pub fn describe(name: &str, tensor: &Tensor) -> String {
    let heading = format!("{name}: {}{:?}\n", tensor.dtype(), tensor.shape());
    let count = tensor.element_count();
    let numbers = || tensor.numbers();
    let shown: Vec<_> = numbers().take(SHOWN).map(Number::text).collect();
    if count <= SHOWN {
        return format!("{heading}  [{}]\n", shown.join(", "));
    }
    let mut text = format!("{heading}  [{}, ...]\n  {}\n", shown.join(", "), statistics(tensor));
    if tensor.shape().last() == Some(&count) && tensor.dtype() != DType::Bool {
        let mut ranked = Vec::with_capacity(LARGEST + 1);
        for (at, number) in numbers().enumerate().filter(|(_, number)| !number.value().is_nan()) {
            ranked.insert(ranked.partition_point(|&(_, other)| other >= number), (at, number));
            ranked.truncate(LARGEST);
        }
        let best: Vec<_> =
            ranked.iter().map(|(at, number)| format!("[{at}] {}", number.text())).collect();
        if !best.is_empty() {
            text += &format!("  largest: {}\n", best.join(", "));
        }
    }
    text
}

/// The range and mean of the finite elements, and how many others there are.
fn statistics(tensor: &Tensor) -> String {
    let (mut range, mut sum, mut finite, mut nans) = (None, 0.0, 0usize, 0usize);
    for number in tensor.numbers() {
        nans += usize::from(number.value().is_nan());
        if number.value().is_finite() {
            let (low, high) = range.unwrap_or((number, number));
            range = Some((
                if number < low { number } else { low },
                if number > high { number } else { high },
            ));
            (sum, finite) = (sum + number.value(), finite + 1);
        }
    }
    if tensor.dtype() == DType::Bool {
        return format!("{sum} of {finite} are true");
    }
    let mean = Number::Float(sum / finite as f64).text();
    let range =
        range.map(|(low, high)| format!("min {}, max {}, mean {mean}", low.text(), high.text()));
    let others = [(nans, "NaN"), (tensor.element_count() - finite - nans, "infinite")];
    let others = others
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, what)| format!("{count} {what}"));
    range.into_iter().chain(others).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_tensor_is_shown_whole_and_exactly() {
        let tensor = Tensor::from_elements(&[2], &[i64::MAX, -3]);
        assert_eq!(describe("ids", &tensor), "ids: i64[2]\n  [9223372036854775807, -3]\n");
    }

    #[test]
    fn every_element_type_is_read() {
        for &dtype in DType::ALL {
            let zero = Tensor::new(dtype, vec![1], rt_runtime::Blob::new(vec![0; dtype.size()]));
            let shown = if dtype == DType::Bool { "false" } else { "0" };
            assert_eq!(describe("x", &zero.unwrap()), format!("x: {dtype}[1]\n  [{shown}]\n"));
        }
    }

    #[test]
    fn scores_are_ranked_and_odd_values_are_counted() {
        let scores =
            [0.1f32, f32::NAN, 3.0, -2.0, f32::NEG_INFINITY, 1e-7, 1.0 / 3.0, 123456.0, 0.0];
        assert_eq!(
            describe("y", &Tensor::from_elements(&[1, 9], &scores)),
            "y: f32[1, 9]\n  [0.1, NaN, 3, -2, -inf, 1e-7, 0.33333, 123460, ...]\n  \
             min -2, max 123460, mean 17637, 1 NaN, 1 infinite\n  \
             largest: [7] 123460, [2] 3, [6] 0.33333, [0] 0.1, [5] 1e-7\n"
        );
    }
}
