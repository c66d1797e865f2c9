//! Random graphs mean the same in the interpreter, after each stage's text, and compiled.
//!
//! `RT_GRAPHS=0..20000 cargo test --release --test random_graphs` runs more, and
//! `RT_GRAPHS=17..18` prints the one that fails. With `RT_GRAPHS_TARGET=opencl`, all are compiled for
//! that target.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rt_test_support::random::{Graph, check, check_through_linalg};

const QUICK: Range<u64> = 0..60;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("RT_GRAPHS") else { return QUICK };
    let (first, end) = range.split_once("..").expect("RT_GRAPHS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_stage_agrees_with_the_graph() {
    let toolkit = rt_test_support::toolkit();
    let mut passed = Vec::new();
    let mut failed = Vec::new();
    for seed in seeds() {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let program = Graph::grow(seed);
            if seeds().count() == 1 {
                println!("{}", rt_parser::print(&program.module));
            }
            check(&toolkit, &program, seed)
        }));
        match outcome {
            Ok(coverage) => passed.push(coverage),
            Err(_) => {
                println!("graph {seed} fails");
                failed.push(seed);
            }
        }
    }
    passed.retain(|coverage| coverage.has_run);
    let compared = passed.len();
    let winograd = passed.iter().filter(|coverage| coverage.uses_winograd).count();
    let foreign: Vec<_> = passed.iter().filter_map(|coverage| coverage.foreign_target).collect();
    // Unlike `println!`, this is shown even if the test passes.
    let report = format!(
        "{compared} of {} graphs had inputs that they accept, and {winograd} of those use Winograd's \
         method.\n{} were not run compiled, since this CPU cannot run {:?}.\n",
        seeds().count(),
        foreign.len(),
        BTreeSet::from_iter(&foreign),
    );
    std::io::stderr().write_all(report.as_bytes()).unwrap();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(2 * compared >= seeds().count());
}

#[test]
fn winograd_rounds_little_beside_a_moderate_outlier_and_in_wide_padding() {
    let toolkit = rt_test_support::toolkit();
    for seed in [418, 3194, 6345, 7296] {
        let coverage = check(&toolkit, &Graph::grow(seed), seed);
        assert!(coverage.has_run, "the generator has changed, so graph {seed} is another");
    }
}

#[test]
fn extents_that_divide_proportional_sums_or_are_always_zero_compile() {
    let toolkit = rt_test_support::toolkit();
    for seed in [7097, 9588, 13335] {
        let program = Graph::grow(seed);
        let text = rt_parser::print(&program.module);
        assert!(text.contains("floordiv"), "the generator has changed, so graph {seed} is another");
        check(&toolkit, &program, seed);
    }
}

#[test]
fn a_graph_that_is_written_in_linalg_and_read_again_means_the_same() {
    let toolkit = rt_test_support::toolkit();
    let (mut compared, mut failed) = (0, Vec::new());
    for seed in seeds() {
        match catch_unwind(AssertUnwindSafe(|| {
            check_through_linalg(&toolkit, &Graph::grow(seed), seed)
        })) {
            Ok(has_run) => compared += usize::from(has_run),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    assert!(3 * compared >= seeds().count());
}

#[test]
fn the_generator_knows_every_op() {
    let mut missing: BTreeSet<_> =
        rt_dialects::graph::DIALECT.ops.iter().map(|op| op.name).collect();
    // No interpreter can give the right answer for a call of C.
    missing.remove("graph.external");
    for seed in 0..500 {
        let module = Graph::grow(seed).module;
        module
            .walk(module.root())
            .into_iter()
            .for_each(|op| _ = missing.remove(module.op_name(op)));
    }
    assert!(missing.is_empty(), "no graph has {missing:?}");
}
