//! The simplifying passes keep what a program computes.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rt_dialects::func::Func;
use rt_ir::eval::{Datum, Frame};
use rt_ir::{AttributeKind, Dictionary, Module, Type};
use rt_passes::{CANONICALIZE, CSE, DCE, FOLD_BN, FOLD_CONSTANTS, Options, PassContext, PassInfo};
use rt_runtime::{DType, Tensor};

const PASSES: [&PassInfo; 5] = [&CANONICALIZE, &CSE, &DCE, &FOLD_BN, &FOLD_CONSTANTS];

const LIT_TESTS: [&str; 6] = [
    include_str!("../../lit-tests/passes/canonicalize.mlir"),
    include_str!("../../lit-tests/passes/cse.mlir"),
    include_str!("../../lit-tests/passes/dce.mlir"),
    include_str!("../../lit-tests/passes/fold-bn.mlir"),
    include_str!("../../lit-tests/passes/fold-bn-missed.mlir"),
    include_str!("../../lit-tests/passes/fold-constants.mlir"),
];

#[test]
fn every_function_of_the_lit_tests_keeps_its_results() {
    LIT_TESTS.into_iter().for_each(check);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn random_programs_keep_their_results(choices in prop::collection::vec(any::<[u8; 3]>(), 1..80)) {
        check(&random_program(&choices));
    }
}

/// Runs each pass alone and then all in turn, and compares every function's results.
fn check(text: &str) {
    let original = rt_parser::parse_str(text, &rt_dialects::registry()).unwrap();
    for pipeline in PASSES.chunks(1).chain([&PASSES[..]]) {
        let mut module = original.clone();
        for info in pipeline {
            let (pass, root) = ((info.create)(&Options::defaults(info)).unwrap(), module.root());
            pass.run(&mut PassContext::default(), &mut module, root).unwrap();
            rt_ir::verify(&module).unwrap();
        }
        for seed in 0..2 {
            let (before, after) = (results(&original, seed), results(&module, seed));
            let agree =
                before.len() == after.len() && before.iter().zip(&after).all(|(a, b)| agree(a, b));
            assert!(agree, "{before:?} became {after:?} in\n{}", rt_parser::print(&module));
        }
    }
}

/// What all functions return, on arguments made from `seed`.
fn results(module: &Module, seed: u64) -> Vec<Datum> {
    let mut results = Vec::new();
    for function in module.ops(module.body()).filter_map(|op| module.view::<Func>(op)) {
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
        return Datum::Lanes([if ty == Type::int(1) { seed % 2 } else { seed + 3 }][..].into());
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
    let floats = |tensor: &Tensor| match tensor.dtype() {
        DType::F32 => tensor.elements::<f32>().iter().map(|&value| value.into()).collect(),
        _ => tensor.elements::<f64>().into_owned(),
    };
    match (a, b) {
        (Datum::Lanes(a), Datum::Lanes(b)) => a == b,
        (Datum::Tensor(a), Datum::Tensor(b)) if a == b => true,
        (Datum::Tensor(a), Datum::Tensor(b)) if a.dtype().is_float() && a.shape() == b.shape() => {
            floats(a).iter().zip(floats(b)).all(|(a, b)| (a - b).abs() <= 1e-5 * (1.0 + a.abs()))
        }
        _ => false,
    }
}

/// Integer arithmetic with many duplicates, in nested branches and loops.
fn random_program(choices: &[[u8; 3]]) -> String {
    let mut text = "func.func @main(%a: i64, %b: i64, %flag: i1) -> i64 {\n\
                    %zero = arith.constant 0 : index\n\
                    %one = arith.constant 1 : index\n\
                    %two = arith.constant 2 : index\n"
        .to_owned();
    let result =
        random_block(&mut text, &mut choices.iter().enumerate(), vec!["%a".into(), "%b".into()], 0);
    text + &format!("return {result} : i64\n}}")
}

fn random_block<'a>(
    text: &mut String,
    choices: &mut impl Iterator<Item = (usize, &'a [u8; 3])>,
    mut visible: Vec<String>,
    depth: usize,
) -> String {
    while let Some((number, &[kind, left, right])) = choices.next() {
        let recent = |choice: u8| {
            visible[visible.len() - 1 - usize::from(choice) % visible.len().min(4)].clone()
        };
        let (name, lhs, rhs) = (format!("%v{number}"), recent(left), recent(right));
        match kind % 12 {
            0 | 1 if depth > 0 => break,
            2 if depth < 3 => {
                writeln!(text, "{name} = scf.if %flag -> i64 {{").unwrap();
                for end in ["} else {", "}"] {
                    let result = random_block(text, choices, visible.clone(), depth + 1);
                    writeln!(text, "scf.yield {result} : i64\n{end}").unwrap();
                }
            }
            3 if depth < 3 => {
                let header =
                    format!("%i{number} = %zero to %two step %one iter_args(%s{number} = {lhs})");
                writeln!(text, "{name} = scf.for {header} -> i64 {{").unwrap();
                let result = random_block(
                    text,
                    choices,
                    [&visible[..], &[format!("%s{number}")]].concat(),
                    depth + 1,
                );
                writeln!(text, "scf.yield {result} : i64\n}}").unwrap();
            }
            4 | 5 => writeln!(text, "{name} = arith.constant {} : i64", left % 3).unwrap(),
            _ => {
                let op = ["addi", "subi", "muli", "xori"][usize::from(kind % 4)];
                writeln!(text, "{name} = arith.{op} {lhs}, {rhs} : i64").unwrap();
            }
        }
        visible.push(name);
    }
    visible.pop().unwrap()
}
