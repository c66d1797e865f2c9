//! The accuracy of the inline functions, over all magnitudes.
//!
//! The interpreter computes with the C library in `f64`. So its `f32` results are correctly
//! rounded, and its `f64` ones nearly so.

use rt_runtime::{DType, Tensor};
use rt_test_support::interpret;

use crate::{compile, elementwise, for_target};

/// Each op on `%a` and `%b`, and its greatest error in `f32` and in `f64`, in units in the last
/// place. `docs/code-generation.md` has the same table.
const FUNCTIONS: [(&str, [u64; 2]); 19] = [
    ("math.exp %a", [2, 2]),
    ("math.expm1 %a", [2, 2]),
    ("math.log %a", [2, 2]),
    ("math.log1p %a", [2, 2]),
    ("math.erf %a", [4, 1]),
    ("math.sinh %a", [5, 5]),
    ("math.cosh %a", [5, 5]),
    ("math.tanh %a", [8, 4]),
    ("math.asinh %a", [3, 3]),
    ("math.acosh %a", [3, 3]),
    ("math.atanh %a", [3, 3]),
    ("math.sin %a", [2, 2]),
    ("math.cos %a", [2, 2]),
    ("math.tan %a", [4, 4]),
    ("math.asin %a", [4, 4]),
    ("math.acos %a", [4, 4]),
    ("math.atan %a", [3, 3]),
    ("math.powf %a, %b", [1, 0]),
    ("arith.remf %a, %b", [0, 0]),
];

/// Each of these meets each other one as the second argument.
const SPECIAL: [f64; 12] = {
    let infinity = f64::INFINITY;
    [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, infinity, -infinity, f64::NAN]
};

/// Pairs of arguments that `dtype` holds exactly.
fn arguments(dtype: DType) -> Vec<[f64; 2]> {
    let count = 1 << 14;
    let any = |step: u32| match dtype {
        DType::F32 => f64::from(f32::from_bits(step.wrapping_mul(0x9e37_79b9))),
        _ => f64::from_bits(u64::from(step).wrapping_mul(0x9e37_79b9_7f4a_7c15)),
    };
    let between = |low: f64, high: f64| {
        (0..count).map(move |step| low + (high - low) * f64::from(step) / f64::from(count - 1))
    };
    let (underflow, overflow) = if dtype == DType::F32 { (-87.0, 88.0) } else { (-708.0, 709.0) };
    let quarter_turns = (0..count).map(|step| f64::from(step * 41) * std::f64::consts::FRAC_PI_2);
    let first = (0..2 * count)
        .map(any)
        .chain(between(-10.0, 10.0))
        .chain(between(-1.1, 1.1))
        .chain(between(underflow - 40.0, underflow + 1.0))
        .chain(between(overflow - 1.0, overflow + 2.0))
        .chain(quarter_turns);

    let second = |step: u32| match step % 3 {
        0 => any(7 * step + 1),
        1 => f64::from(step % 17) - 8.0,
        _ => f64::from(step % 1001) / 50.0 - 10.0,
    };
    let mut pairs: Vec<_> = (0..).zip(first).map(|(step, a)| [a, second(step)]).collect();
    pairs.extend(SPECIAL.iter().flat_map(|&a| SPECIAL.map(|b| [a, b])));
    pairs
}

fn tensor(dtype: DType, elements: impl Iterator<Item = f64>) -> Tensor {
    let wide: Vec<f64> = elements.collect();
    if dtype == DType::F64 {
        return Tensor::from_elements(&[wide.len()], &wide);
    }
    let narrow: Vec<f32> = wide.iter().map(|&it| it as f32).collect();
    Tensor::from_elements(&[narrow.len()], &narrow)
}

/// How many floats of `dtype` lie between the two. Zeros of opposite signs are far apart.
fn distance(dtype: DType, a: f64, b: f64) -> u64 {
    if a.is_nan() || b.is_nan() {
        return if a.is_nan() == b.is_nan() { 0 } else { u64::MAX };
    }
    match dtype {
        DType::F32 => (a as f32).to_bits().abs_diff((b as f32).to_bits()).into(),
        _ => a.to_bits().abs_diff(b.to_bits()),
    }
}

fn check_errors(dtype: DType, element: &str, lanes: usize) {
    let pairs = arguments(dtype);
    let inputs = [0, 1].map(|side| tensor(dtype, pairs.iter().map(|pair| pair[side])));
    let cases = FUNCTIONS.map(|(op, _)| (element.to_owned(), format!("%r = {op} : <{element}>")));
    let model = elementwise(element, lanes, &cases);
    let exact = interpret(&model, &inputs).unwrap();

    let mut faults = Vec::new();
    // Baseline x86-64 has no fused multiply-add, so it rounds differently.
    for target in if cfg!(target_arch = "x86_64") { &["host", "x86-64"][..] } else { &["host"] } {
        let computed = compile(for_target(model.clone(), target), 1).run(&inputs).unwrap();
        for (((op, limits), exact), computed) in FUNCTIONS.iter().zip(&exact).zip(&computed) {
            let results = exact.numbers().zip(computed.numbers());
            let errors = results.map(|(a, b)| distance(dtype, a.value(), b.value()));
            let (error, worst) = errors.zip(&pairs).max_by_key(|(error, _)| *error).unwrap();
            if error > limits[usize::from(dtype == DType::F64)] {
                faults.push(format!("{op} is off by {error} at {worst:?} on {target}"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn single_errors_stay_within_the_documented_units_in_the_last_place() {
    check_errors(DType::F32, "f32", 16);
}

#[test]
fn double_errors_stay_within_the_documented_units_in_the_last_place() {
    check_errors(DType::F64, "f64", 8);
}

/// Gelu's `1 + erf` keeps nothing but the distance from -1.
#[test]
fn the_tails_of_erf_are_off_by_at_most_one_unit() {
    let tails = (0..1 << 12).flat_map(|step| [-1.0, 1.0].map(|it| it * (2.0 + step as f64 / 1e3)));
    let input = tensor(DType::F32, tails);
    let inputs = [input.clone(), input];
    let model = elementwise("f32", 16, &[("f32".into(), "%r = math.erf %a : <f32>".into())]);
    let exact = interpret(&model, &inputs).unwrap();
    let computed = compile(model, 1).run(&inputs).unwrap();
    for (exact, computed) in exact[0].numbers().zip(computed[0].numbers()) {
        assert!(distance(DType::F32, exact.value(), computed.value()) <= 1);
    }
}

#[test]
fn tanh_and_erf_reach_exactly_one() {
    let cases =
        ["tanh", "erf"].map(|name| ("f32".to_owned(), format!("%r = math.{name} %a : <f32>")));
    let input = Tensor::from_elements(&[4], &[9.5f32, -30.0, 1e30, f32::NEG_INFINITY]);
    let outputs = compile(elementwise("f32", 4, &cases), 1).run(&[input.clone(), input]);
    for output in outputs.unwrap() {
        assert_eq!(*output.elements::<f32>(), [1.0, -1.0, 1.0, -1.0]);
    }
}
