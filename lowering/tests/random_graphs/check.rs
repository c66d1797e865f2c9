//! Running one program in every way, and comparing.

use std::num::NonZeroUsize;

use fastrand::Rng;
use rt_dialects::func;
use rt_ir::expr::Atom;
use rt_ir::{Module, Result, Severity};
use rt_lowering::{OPTIMISATIONS, Stage, Target, llvm};
use rt_passes::{Options, PassContext};
use rt_runtime::{Context, Tensor};

use crate::bounds::Bounds;
use crate::data::{Elements, floats};
use crate::graph::{MAX_SYMBOL_SIZE, Program, SYMBOLS};
use crate::guarded::{self, Edge};

/// Those that this CPU cannot run are still interpreted.
const TARGETS: [&str; 8] =
    ["host", "host", "x86-64-v4", "x86-64-v3", "x86-64-v3", "x86-64", "cortex-a76", "cortex-a53"];
/// The later stages' interpreters are left out beyond this many elements.
const MAX_INTERPRETED: usize = 3000;

/// Inputs, and what the graph makes of them.
struct Run {
    inputs: Vec<Tensor>,
    expected: Vec<Tensor>,
    /// How far each float of each output may be from the expected one.
    bounds: Vec<Vec<f64>>,
    /// The elements of the largest tensor on the way.
    largest: usize,
    has_empty_tensor: bool,
}

/// What one program was put through.
#[derive(Default)]
pub struct Coverage {
    /// Whether it accepted any inputs.
    pub has_run: bool,
    pub uses_winograd: bool,
    /// Its target, if this CPU cannot run code for that.
    pub foreign_target: Option<&'static str>,
}

/// Panics at any difference.
pub fn program(program: &Program, seed: u64) -> Coverage {
    let mut rng = Rng::with_seed(!seed);
    let runs: Vec<_> = (0..2).filter_map(|_| reference(program, &mut rng)).collect();
    let (mut module, target) = (program.module.clone(), TARGETS[rng.usize(..TARGETS.len())]);
    Target::named(target).unwrap().record(&mut module);
    let mut skipped = Vec::from_iter(OPTIMISATIONS.iter().copied().filter(|_| rng.u8(..24) == 0));
    skipped.retain(|&pass| pass != "winograd");
    // The checks of an edited text must find nothing in our own, wherever it is dumped.
    let checked_before = ["winograd", "lower-tloop-to-vector", "llvm", "", "", ""][rng.usize(..6)];
    let mut coverage = Coverage { has_run: !runs.is_empty(), ..Coverage::default() };
    for stage in [Stage::Graph, Stage::Tloop, Stage::Vector] {
        for pass in rt_lowering::pipeline(&module, stage).split(',').filter(|it| !it.is_empty()) {
            if pass == checked_before && coverage.has_run {
                run_pass(&mut module, "check-accesses");
            }
            if !skipped.contains(&pass) {
                run_pass(&mut module, pass);
            }
        }
        let text = rt_parser::print(&module);
        coverage.uses_winograd |= text.contains("dense_resource<winograd");
        module = rt_parser::parse_str(&text, &rt_dialects::registry()).unwrap();
        assert!(rt_parser::print(&module) == text, "the {stage:?} text changes when it is read");
        for run in runs.iter().filter(|run| run.largest <= MAX_INTERPRETED) {
            compare(
                func::interpret(&module, &run.inputs),
                run,
                &format!("at {stage:?} for {target}"),
            );
        }
    }
    if checked_before == "llvm" {
        run_pass(&mut module, "check-accesses");
    }
    let executable = match llvm::compile(&module, llvm::Options::default()) {
        Err(errors) if errors[0].code() == "run::target" => {
            return Coverage { foreign_target: Some(target), ..coverage };
        }
        compiled => compiled.unwrap(),
    };
    for run in &runs {
        let threads = NonZeroUsize::new(rng.usize(1..4)).unwrap();
        let found = executable.run(&mut Context::new(threads).unwrap(), &run.inputs);
        compare(found, run, &format!("compiled for {target}, on {threads} threads"));
        for edge in [Edge::Start, Edge::End] {
            let found = guarded::run(&executable, &run.inputs, edge);
            compare(found, run, &format!("compiled for {target}, guarded at the {edge:?}"));
        }
    }
    coverage
}

/// `None` if the graph refuses the sizes that its symbols get, or comes near to overflowing.
fn reference(program: &Program, rng: &mut Rng) -> Option<Run> {
    let mut widened = program.module.clone();
    run_pass(&mut widened, "compute-in-f32");
    let module = &widened;
    let sizes = SYMBOLS
        .map(|_| if rng.u8(..4) == 0 { rng.i64(0..3) } else { rng.i64(3..=MAX_SYMBOL_SIZE) });
    let mut size_of = |atom| match atom {
        Atom::Symbol(name) => Some(sizes[SYMBOLS.iter().position(|it| **it == *name)?]),
        _ => None,
    };
    let elements = Elements { scale: 2.0, oddity: program.oddity };
    let mut inputs = Vec::new();
    for ty in func::main(module).unwrap().1.inputs() {
        let shape =
            ty.shape().unwrap().iter().map(|it| it.evaluate(&mut size_of).unwrap() as usize);
        inputs.push(elements.tensor(rng, ty.dtype().unwrap(), shape.collect()));
    }

    let (mut analysis, mut largest, mut has_empty_tensor) = (Bounds::default(), 0, false);
    let expected = func::interpret_with(module, &inputs, &mut |frame, op| {
        let flow = frame.run_op(op)?;
        analysis.add(frame, op);
        let values = module.operands(op).iter().copied().chain(module.results(op));
        for tensor in values.filter_map(|value| frame.tensor(value).ok()) {
            largest = largest.max(tensor.element_count());
            has_empty_tensor |= tensor.element_count() == 0;
        }
        Ok(flow)
    });
    let expected = expected.ok().filter(|_| !analysis.nearly_overflows)?;
    let exit = module.last_op(module.entry_block(func::main(module).unwrap().1.body)).unwrap();
    let outputs = module.operands(exit).iter().zip(&expected);
    let bounds = outputs.map(|(&value, it)| analysis.of(value, it.element_count())).collect();
    Some(Run { inputs, expected, bounds, largest, has_empty_tensor })
}

fn compare(found: Result<Vec<Tensor>>, run: &Run, how: &str) {
    let found = match found {
        // Inference takes a symbolic axis under a window to be non-empty, and checks that it is.
        Err(error) if run.has_empty_tensor && error.message().ends_with("to be at least 1") => {
            return;
        }
        found => found.expect(how),
    };
    assert_eq!(found.len(), run.expected.len());
    for (number, (found, expected)) in found.iter().zip(&run.expected).enumerate() {
        assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()), "{how}");
        let Some((got, wanted)) = floats(found).zip(floats(expected)) else {
            assert!(found.data()[..] == expected.data()[..], "result {number} differs {how}");
            continue;
        };
        for (at, (got, want)) in got.into_iter().zip(wanted).enumerate() {
            let bound = run.bounds[number][at];
            let is_close =
                got == want || (got.is_nan() && want.is_nan()) || (got - want).abs() <= bound;
            assert!(is_close, "result {number} has {got} for {want} ± {bound:e} at {at} {how}");
        }
    }
}

fn run_pass(module: &mut Module, name: &str) {
    let mut all = rt_passes::PASSES.iter().chain(rt_lowering::PASSES);
    let info = all.find(|info| info.name == name).unwrap();
    let (mut cx, root) = (PassContext::default(), module.root());
    (info.create)(&Options::defaults(info)).unwrap().run(&mut cx, module, root).unwrap();
    let mut errors = cx.take_diagnostics();
    errors.retain(|diagnostic| diagnostic.severity() == Severity::Error);
    assert!(errors.is_empty(), "{name} gives {errors:?}");
}
