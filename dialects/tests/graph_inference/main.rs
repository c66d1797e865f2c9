//! Symbolic inference agrees with the interpreter, on random graphs at random sizes.

mod random_graph;

use std::collections::{BTreeSet, HashMap};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rt_ir::eval::{Datum, Frame};
use rt_ir::expr::Atom;
use rt_ir::infer::Shapes;
use rt_ir::{Expr, Module, Name};
use rt_runtime::{DType, Tensor};

use self::random_graph::{SYMBOLS, grow_random_graph};

const MAX_ELEMENTS: i64 = 20_000;

type Sizes = [i64; SYMBOLS.len()];

#[test]
fn symbolic_shapes_are_those_that_the_interpreter_produces() {
    let config = Config {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let choices = prop::collection::vec(0..720_720usize, 400);
    let runs = prop::collection::vec([0..9i64, 1..9i64, 1..5i64], 4);
    let compared = std::cell::RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(&(choices, runs), |(choices, runs)| {
        let mut module = rt_dialects::builtin::empty_module();
        let body = module.body();
        grow_random_graph(&mut module, body, choices);
        let shapes = Shapes::of(&module);
        for sizes in runs {
            compare(&module, &shapes, sizes, &mut compared.borrow_mut());
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(compared.borrow().len() >= 28, "only {compared:?} were compared");
}

fn evaluate_with(symbols: &HashMap<Name, i64>, expr: Expr) -> Option<i64> {
    expr.evaluate(&mut |atom| match atom {
        Atom::Symbol(name) => symbols.get(&name).copied(),
        _ => None,
    })
}

/// Runs every op whose operands could be computed, and holds it to what was inferred.
fn compare(module: &Module, shapes: &Shapes, sizes: Sizes, compared: &mut BTreeSet<&str>) {
    let mut symbols: HashMap<Name, i64> = SYMBOLS.into_iter().map(Name::new).zip(sizes).collect();
    for named in shapes.named_extents() {
        if let Some(size) = evaluate_with(&symbols, named.definition) {
            symbols.insert(named.symbol, size);
        }
    }
    let evaluate = |expr: Expr| evaluate_with(&symbols, expr);
    let extents = |value| {
        shapes.ty(value).shape()?.iter().map(|&it| evaluate(it)).collect::<Option<Vec<_>>>()
    };

    let mut frame = Frame::new(module);
    for &input in module.arguments(module.body()) {
        let shape: Vec<usize> = extents(input).unwrap().into_iter().map(|it| it as usize).collect();
        let elements = vec![1f32; shape.iter().product()];
        frame.set(input, Datum::Tensor(Tensor::from_elements(&shape, &elements)));
    }
    for op in module.ops(module.body()) {
        let (result, name) = (module.result(op), module.op_name(op));
        let expected = extents(result);
        let is_large =
            expected.as_ref().is_some_and(|it| it.iter().product::<i64>() > MAX_ELEMENTS);
        if is_large || module.operands(op).iter().any(|&operand| frame.tensor(operand).is_err()) {
            continue;
        }
        let context =
            || format!("{name} {:?} to {} at {sizes:?}", module.state(op), shapes.ty(result));
        let mut checks = shapes.checks().iter().filter(|check| check.op == op);
        let passes_checks = checks.all(|check| {
            let sides = evaluate(check.left).zip(evaluate(check.right));
            sides.is_some_and(|(a, b)| check.relation.holds(a.into(), b.into()) == Some(true))
        });
        if !passes_checks {
            continue;
        }
        if let Err(error) = frame.run_op(op) {
            // Compiled code tests these itself: indices, and that no extent is negative.
            let is_foreseen =
                name == "graph.gather" || expected.is_none_or(|it| it.iter().any(|&n| n < 0));
            assert!(is_foreseen, "no check foresaw `{}` in {}", error.message(), context());
            continue;
        }
        let actual = frame.tensor(result).unwrap();
        let shape: Vec<i64> = actual.shape().iter().map(|&extent| extent as i64).collect();
        assert_eq!(expected, Some(shape), "{}", context());
        if let Some(followed) = shapes.ints(result).filter(|_| actual.dtype() == DType::I64) {
            for (&followed, &actual) in followed.iter().zip(actual.elements::<i64>().iter()) {
                assert_eq!(
                    evaluate(followed).unwrap_or(actual),
                    actual,
                    "{followed} in {}",
                    context()
                );
            }
        }
        compared.insert(name);
    }
}
