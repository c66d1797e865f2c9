//! The accuracy of the inline `f32` functions, over all magnitudes.

use rt_runtime::Tensor;
use rt_test_support::interpret;

use crate::{compile, elementwise, for_target};

/// The interpreter computes in `f64`, so its results are correctly rounded.
#[test]
fn errors_stay_within_the_documented_units_in_the_last_place() {
    let everywhere = (0..1u32 << 15).map(|step| f32::from_bits(step.wrapping_mul(0x0002_0003)));
    let near_zero = (0..1 << 15).map(|step| (step - (1 << 14)) as f32 / 1600.0);
    let ends_of_exp =
        (0..1 << 12).flat_map(|step| [87.0 + step as f32 / 2048.0, -86.0 - step as f32 / 200.0]);
    let arguments: Vec<_> = everywhere.chain(near_zero).chain(ends_of_exp).collect();
    let input = Tensor::from_elements(&[arguments.len()], &arguments);
    let inputs = [input.clone(), input];

    let functions = [("exp", 2), ("log", 2), ("tanh", 8), ("erf", 4)];
    let cases =
        functions.map(|(name, _)| ("f32".to_owned(), format!("%r = math.{name} %a : <f32>")));
    let model = elementwise("f32", 16, &cases);
    let exact = interpret(&model, &inputs).unwrap();
    // Baseline x86-64 has no fused multiply-add, so it rounds differently.
    for target in if cfg!(target_arch = "x86_64") { &["host", "x86-64"][..] } else { &["host"] } {
        let computed = compile(for_target(model.clone(), target), 1).run(&inputs).unwrap();
        for ((&(name, limit), exact), computed) in functions.iter().zip(&exact).zip(&computed) {
            let (exact, computed) = (exact.elements::<f32>(), computed.elements::<f32>());
            for ((x, exact), computed) in arguments.iter().zip(&*exact).zip(&*computed) {
                let limit = if name == "erf" && x.abs() > 2.0 { 1 } else { limit };
                let is_close = if exact.is_nan() {
                    computed.is_nan()
                } else {
                    exact.to_bits().abs_diff(computed.to_bits()) <= limit
                };
                assert!(is_close, "{name}({x:e}) is {exact:e}, not {computed:e}, on {target}");
            }
        }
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
