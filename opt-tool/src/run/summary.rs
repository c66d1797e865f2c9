//! A tensor in two or three lines.

use half::{bf16, f16};
use rt_runtime::{DType, Element, Tensor};

/// Up to this many elements are all shown.
const SHOWN: usize = 8;
/// A classifier is usually judged by this many of its best scores.
const LARGEST: usize = 5;

/// One element, exactly: an `f64` cannot hold every 64-bit integer.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    Float(f64),
}

pub fn describe(name: &str, tensor: &Tensor) -> String {
    let heading = format!("{name}: {}{:?}\n", tensor.dtype(), tensor.shape());
    let count = tensor.element_count();
    let numbers = || numbers(tensor);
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
    for number in numbers(tensor) {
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

pub fn numbers(tensor: &Tensor) -> Box<dyn Iterator<Item = Number> + '_> {
    fn each<T: Element>(
        tensor: &Tensor,
        number: fn(T) -> Number,
    ) -> Box<dyn Iterator<Item = Number> + '_> {
        let elements = tensor.elements::<T>();
        Box::new((0..elements.len()).map(move |position| number(elements[position])))
    }
    fn integer<T: Into<i128>>(value: T) -> Number {
        Number::Integer(value.into())
    }
    fn float<T: Into<f64>>(value: T) -> Number {
        Number::Float(value.into())
    }
    match tensor.dtype() {
        DType::Bool => each(tensor, |byte: u8| Number::Bool(byte != 0)),
        DType::I8 => each(tensor, integer::<i8>),
        DType::I16 => each(tensor, integer::<i16>),
        DType::I32 => each(tensor, integer::<i32>),
        DType::I64 => each(tensor, integer::<i64>),
        DType::U8 => each(tensor, integer::<u8>),
        DType::U16 => each(tensor, integer::<u16>),
        DType::U32 => each(tensor, integer::<u32>),
        DType::U64 => each(tensor, integer::<u64>),
        DType::F16 => each(tensor, float::<f16>),
        DType::BF16 => each(tensor, float::<bf16>),
        DType::F32 => each(tensor, float::<f32>),
        DType::F64 => each(tensor, float::<f64>),
        _ => unreachable!("a test reads every element type"),
    }
}

impl Number {
    pub fn value(self) -> f64 {
        match self {
            Number::Bool(value) => value.into(),
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// A float gets five significant digits.
    pub fn text(self) -> String {
        match self {
            Number::Bool(value) => value.to_string(),
            Number::Integer(value) => value.to_string(),
            Number::Float(value) => match format!("{value:.4e}").parse().unwrap_or(value) {
                rounded if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) => {
                    rounded.to_string()
                }
                rounded => format!("{rounded:e}"),
            },
        }
    }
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
