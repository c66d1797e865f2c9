//! Symbolic inference agrees with the interpreter, on random graphs at random sizes.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use rt_dialects::func;
use rt_dialects::graph::{Gather, NonZero};
use rt_ir::eval::{Datum, Frame};
use rt_ir::expr::Atom;
use rt_ir::infer::Shapes;
use rt_ir::{Expr, Name, Traits};
use rt_runtime::DType;
use rt_test_support::random::{Graph, Program, SYMBOLS};

const MAX_ELEMENTS: i64 = 20_000;

type Sizes = [i64; SYMBOLS.len()];

#[test]
fn symbolic_shapes_are_those_that_the_interpreter_produces() {
    let mut compared = BTreeSet::new();
    for seed in 0..600 {
        let program = Graph::grow_symbolic(seed);
        let shapes = Shapes::of(&program.module);
        let mut rng = Rng::with_seed(seed);
        for _ in 0..4 {
            let sizes = [rng.i64(0..9), rng.i64(1..9), rng.i64(1..5)];
            compare(&program, &shapes, sizes, &mut compared);
        }
    }
    assert!(compared.len() >= 28, "only {compared:?} were compared");
}

fn evaluate_with(symbols: &HashMap<Name, i64>, expr: Expr) -> Option<i64> {
    expr.evaluate(&mut |atom| match atom {
        Atom::Symbol(name) => symbols.get(&name).copied(),
        _ => None,
    })
}

/// Runs every op whose operands could be computed, and holds it to what was inferred.
fn compare(program: &Program, shapes: &Shapes, sizes: Sizes, compared: &mut BTreeSet<&str>) {
    let module = &program.module;
    let body = module.entry_block(func::main(module).unwrap().1.body);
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
    for (&name, &size) in &symbols {
        frame.bind_symbol(name, size);
    }
    for (&input, tensor) in
        module.arguments(body).iter().zip(program.inputs(sizes, &mut Rng::with_seed(0)))
    {
        frame.set(input, Datum::Tensor(tensor));
    }
    for op in module.ops(body).filter(|&op| !module.has_traits(op, Traits::TERMINATOR)) {
        let Some(result) = module.results(op).last() else { continue };
        let name = module.op_name(op);
        let expected = extents(result);
        let is_large =
            expected.as_ref().is_some_and(|it| it.iter().product::<i64>() > MAX_ELEMENTS);
        let mut used = module.operands(op).iter().copied().chain(module.captured_values(&[op]));
        // No expression gives a length that depends on data.
        if is_large
            || module.is::<NonZero>(op)
            || used.any(|operand| frame.tensor(operand).is_err())
        {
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
                module.is::<Gather>(op) || expected.is_none_or(|it| it.iter().any(|&n| n < 0));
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
