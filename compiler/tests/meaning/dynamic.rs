//! Random graphs over symbolic sizes, lowered once and run at sizes that may or may not fit.

use fastrand::Rng;
use rt_compiler::{Model, Stage};
use rt_test_support::random::Graph;
use rt_test_support::{interpret, toolkit};

use crate::harness::check_on;

const CASES: u64 = 40;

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

/// The runs that succeed are compared by `random_graphs.rs`.
#[test]
fn a_run_that_the_graph_refuses_stops_at_a_check() {
    let toolkit = toolkit();
    let mut stopped = 0;
    for seed in 0..CASES {
        let program = Graph::grow_symbolic(seed);
        let mut graph = Model::from_module(&toolkit, program.module.clone()).unwrap();
        // An op whose elements are not used may be dropped, and its faults with it.
        graph.lower(Stage::Graph).unwrap();
        let mut lowered = graph.clone();
        lowered
            .lower(Stage::Vector)
            .unwrap_or_else(|error| panic!("{error}\nin\n{}", rt_parser::print(graph.module())));
        let mut rng = Rng::with_seed(seed);
        for _ in 0..3 {
            let sizes = [rng.i64(0..7), rng.i64(1..7), rng.i64(1..5)];
            let inputs = program.inputs(sizes, &mut rng);
            let Err(fault) = interpret(&graph, &inputs) else { continue };
            // An index is only checked where an element is read by it.
            if fault.code() == "shape::index" {
                continue;
            }
            let context = format!("at {sizes:?} in\n{}", rt_parser::print(graph.module()));
            let Err(error) = interpret(&lowered, &inputs) else {
                panic!("no check found {fault} {context}")
            };
            assert!(error.diagnostics()[0].message().contains(" needs "), "{error} {context}");
            stopped += 1;
        }
    }
    assert!(stopped > CASES / 4, "only {stopped} runs had a fault");
}
