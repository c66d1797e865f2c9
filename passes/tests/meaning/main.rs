//! The simplifying passes keep what a program computes.

mod program;

use rt_dialects::func::Func;
use rt_ir::eval::{Datum, Frame};
use rt_ir::{AttributeKind, Dictionary, Module, Type};
use rt_passes::Pipeline;
use rt_runtime::{Comparison, DType, Tensor};

const PASSES: [&str; 9] = [
    "inline",
    "sccp",
    "int-range-optimizations",
    "loop-invariant-code-motion",
    "canonicalize{test-convergence=true}",
    "cse",
    "dce",
    "fold-bn",
    "fold-constants",
];

macro_rules! lit_tests {
    ($($name:literal),*) => { [$(include_str!(concat!("../../../lit-tests/passes/", $name, ".mlir"))),*] };
}

#[test]
fn every_function_of_the_lit_tests_keeps_its_results() {
    let tests =
        lit_tests!["canonicalize", "cse", "dce", "fold-bn", "fold-bn-missed", "fold-constants"];
    for text in tests {
        check(text, &PASSES[1..]);
    }
}

/// `RT_PROGRAMS=5000` runs more.
#[test]
fn random_programs_keep_their_results() {
    let count = std::env::var("RT_PROGRAMS").map_or(150, |count| count.parse().unwrap());
    for seed in 0..count {
        let mut passes = PASSES[..7].to_vec();
        fastrand::Rng::with_seed(seed).shuffle(&mut passes);
        check(&program::random(seed), &passes);
    }
}

/// Runs each pass alone and then all in turn, and compares every public function's results.
fn check(text: &str, passes: &[&str]) {
    let registry = rt_dialects::registry();
    let original = rt_parser::parse_str(text, &registry)
        .unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
    let expected: Vec<_> = (0..4).map(|seed| results(&original, seed)).collect();
    for pipeline in passes.iter().copied().chain([passes.join(",").as_str()]) {
        let mut module = original.clone();
        let ran = Pipeline::parse(pipeline, rt_passes::PASSES, &registry)
            .unwrap()
            .run(&mut module, &mut ());
        ran.unwrap_or_else(|errors| panic!("{pipeline} gives {errors:?} for\n{text}"));
        for (seed, before) in (0..).zip(&expected) {
            let after = results(&module, seed);
            let agree =
                before.len() == after.len() && before.iter().zip(&after).all(|(a, b)| agree(a, b));
            assert!(
                agree,
                "by {pipeline}, {before:?} became {after:?}:\n{text}\n{}",
                rt_parser::print(&module)
            );
        }
    }
}

/// What all public functions return, on arguments made from `seed`.
fn results(module: &Module, seed: u64) -> Vec<Datum> {
    let mut results = Vec::new();
    for op in module.ops(module.body()) {
        let Some(function) = module.view::<Func>(op) else { continue };
        if module.attribute(op, "sym_visibility").is_some() {
            continue;
        }
        let mut frame = Frame::new(module);
        for (index, &value) in
            module.arguments(module.entry_block(function.body)).iter().enumerate()
        {
            let attributes = function.arg_attrs.get(index).copied().unwrap_or_default();
            frame.set(value, argument(module.ty(value), attributes, seed + 7 * index as u64));
        }
        let returned = frame.run_region(function.body).unwrap();
        results.extend(returned.iter().map(|&value| frame.get(value).clone()));
    }
    results
}

/// A tensor whose type leaves its shape open takes it from `test.shape`.
fn argument(ty: Type, attributes: Dictionary, seed: u64) -> Datum {
    if !ty.is_tensor() {
        let bits = match seed % 4 {
            _ if ty == Type::int(1) => seed % 2,
            3 if ty == Type::int(64) => u64::MAX - seed,
            _ => seed + 3,
        };
        return Datum::Lanes([bits][..].into());
    }
    let shape = match attributes.get("test.shape").map(|shape| shape.kind()) {
        Some(AttributeKind::IntegerArray { values, .. }) => {
            values.iter().map(|&v| v as usize).collect()
        }
        _ => ty.static_shape().unwrap(),
    };
    let values = (0..shape.iter().product())
        .map(|index: usize| 3.0 * (index as f64 + seed as f64 / 3.0).sin());
    Datum::Tensor(match ty.dtype().unwrap() {
        DType::F64 => Tensor::from_elements(&shape, &Vec::from_iter(values)),
        DType::F32 => {
            Tensor::from_elements(&shape, &Vec::from_iter(values.map(|value| value as f32)))
        }
        _ => Tensor::from_elements(&shape, &Vec::from_iter(values.map(|value| value as i32))),
    })
}

/// Folding rounds in another order, so floats may differ in their last digits.
fn agree(a: &Datum, b: &Datum) -> bool {
    match (a, b) {
        (Datum::Lanes(a), Datum::Lanes(b)) => a == b,
        (Datum::Tensor(a), Datum::Tensor(b))
            if (a.dtype(), a.shape()) == (b.dtype(), b.shape()) =>
        {
            let precision = if a.dtype().is_float() { 1e-5 } else { 0.0 };
            Comparison::new(b.numbers(), a, |_, number| precision * (1.0 + number.value().abs()))
                .wrong
                == 0
        }
        _ => false,
    }
}
