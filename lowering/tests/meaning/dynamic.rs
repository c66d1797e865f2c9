//! Random graphs over symbolic sizes, lowered once and run at sizes that may or may not fit.

#[path = "../../../dialects/tests/graph_inference/random_graph.rs"]
mod random_graph;

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rt_dialects::builtin;
use rt_dialects::func::{self, Func, Return};
use rt_ir::eval::{Datum, Frame};
use rt_ir::{Builder, Location, Module, Type, Value};
use rt_lowering::Stage;
use rt_runtime::Tensor;

use self::random_graph::grow_random_graph;
use crate::harness::{assert_close, check_on, run_pass, seeded};

const CASES: u32 = 16;

/// The interpreters of the later stages take too long on more.
const MAX_ELEMENTS: usize = 2000;

/// Each stage uses its input's extent twice, so the last expression would be 2^24 times as long.
#[test]
fn a_long_chain_of_symbolic_extents() {
    let mut body = "%zero = graph.constant dense<0> : tensor<1xi64>
                    %last = graph.constant dense<2> : tensor<1xi64>
                    %s0 = graph.unary neg %x\n"
        .to_owned();
    for stage in 0..24 {
        let next = stage + 1;
        body += &format!(
            "%pool{stage} = graph.max_pool %s{stage} {{kernel = [2], strides = [2], ceil_mode = true}}
             %twice{stage} = graph.concat %pool{stage}, %pool{stage} {{axis = 2}}
             %shape{stage} = graph.shape %s{stage} : i64
             %end{stage} = graph.gather %shape{stage}, %last {{axis = 0}} : i64
             %s{next} = graph.slice %twice{stage}, %zero, %end{stage} {{axes = [2]}}\n"
        );
    }
    check_on(&["x86-64"], "%x: 1x1xB", &(body + "%y = graph.softmax %s24 {axis = 2}"), &|_, _| {});
}

#[test]
fn a_run_gives_the_graph_s_result_or_stops_at_a_check() {
    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let choices = prop::collection::vec(0..720_720usize, 400);
    let runs = prop::collection::vec([0..7usize, 1..7usize, 1..5usize], 3);
    let compared = Cell::new(0);
    let outcome = TestRunner::new(config).run(&(choices, runs), |(choices, runs)| {
        let graph = model(choices, &runs[0]);
        let mut lowered = graph.clone();
        for pass in rt_lowering::pipeline(&graph, Stage::Vector).split(',') {
            run_pass(&mut lowered, pass);
        }
        for sizes in &runs {
            let inputs = inputs(func::main(&graph).unwrap().1.inputs(), sizes);
            let context = format!("at {sizes:?} in\n{}", rt_parser::print(&graph));
            match (func::interpret(&graph, &inputs), func::interpret(&lowered, &inputs)) {
                (Ok(expected), Ok(found)) => {
                    assert_close(&found, &expected, &context);
                    compared.set(compared.get() + 1);
                }
                (_, Err(error)) => {
                    assert!(error.message().contains(" needs "), "{error:?} {context}")
                }
                (Err(error), Ok(_)) => panic!("no check found {error:?} {context}"),
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(compared.get() > CASES, "only {} runs had a result", compared.get());
}

fn inputs(types: &[Type], sizes: &[usize; 3]) -> Vec<Tensor> {
    (0..).zip(types).map(|(seed, &ty)| seeded(ty, sizes, seed)).collect()
}

/// A random `@main` that returns every tensor which it can compute at `sizes`.
fn model(choices: Vec<usize>, sizes: &[usize; 3]) -> Module {
    let mut module = builtin::empty_module();
    let (region, body) = module.create_body(&[]);
    let mut values = grow_random_graph(&mut module, body, choices);
    let types = |module: &Module, values: &[Value]| {
        values.iter().map(|&it| module.ty(it)).collect::<Vec<_>>()
    };
    let arguments = types(&module, module.arguments(body));

    let mut frame = Frame::new(&module);
    for (&argument, input) in module.arguments(body).iter().zip(inputs(&arguments, sizes)) {
        frame.set(argument, Datum::Tensor(input));
    }
    let mut failed = Vec::new();
    for op in module.ops(body) {
        let is_ready = module.operands(op).iter().all(|&operand| frame.tensor(operand).is_ok());
        let has_run = is_ready && frame.run_op(op).is_ok();
        if !has_run || frame.tensor(module.result(op)).unwrap().element_count() > MAX_ELEMENTS {
            frame.set(module.result(op), Datum::Unset);
            failed.push(op);
        }
    }
    values.retain(|&value| frame.tensor(value).is_ok());
    failed.into_iter().rev().for_each(|op| module.erase(op));

    let (ty, top) = (Type::function(arguments, types(&module, &values)), module.body());
    let mut builder = Builder::at_end(&mut module, body, Location::default());
    builder.build_typed(Return { values }, &[]);
    builder.inside(top).build_typed(Func::new("main", ty, region), &[]);
    run_pass(&mut module, "dce");
    module
}
