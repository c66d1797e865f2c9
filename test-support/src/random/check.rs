//! Running one program in every way, and comparing.

use fastrand::Rng;
use rt_compiler::{Extensions, Model, Result, Stage, Target, Tensor, Toolkit};
use rt_dialects::func;
use rt_passes::ExtensionPoint;

use super::bounds::Bounds;
use super::graph::{MAX_SYMBOL_SIZE, Program, SYMBOLS};
use crate::compare::assert_within;
use crate::compile::{compile, interpret, parse, reread};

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
#[non_exhaustive]
pub struct Coverage {
    /// Whether it accepted any inputs.
    pub has_run: bool,
    /// Whether a convolution in it uses Winograd's method.
    pub uses_winograd: bool,
    /// Its target, if this CPU cannot run code for that.
    pub foreign_target: Option<&'static str>,
}

/// Where the checks of an edited text are added. They must find nothing in our own.
#[derive(Clone, Copy, PartialEq)]
enum Checks {
    Nowhere,
    InDump(Stage),
    BeforeVectors,
}

/// Checks that `program` gives the same results in the interpreter, from each stage's text, and
/// compiled. The `seed` chooses its inputs, its target, and optimisations to skip.
pub fn check(toolkit: &Toolkit, program: &Program, seed: u64) -> Coverage {
    let mut rng = Rng::with_seed(!seed);
    let mut model = Model::from_module(toolkit, program.module.clone()).unwrap();
    let runs: Vec<_> = (0..2).filter_map(|_| reference(&model, program, &mut rng)).collect();
    let mut coverage = Coverage { has_run: !runs.is_empty(), ..Coverage::default() };
    let target = TARGETS[rng.usize(..TARGETS.len())];
    let chosen = std::env::var("RT_GRAPHS_TARGET").map(|name| &*name.leak());
    let target = chosen.unwrap_or(target);
    Target::named(target, &toolkit.dialects).unwrap().record(model.module_mut());

    let mut extensions = Extensions::new(toolkit).unwrap();
    for pass in toolkit.pipeline.optimisations() {
        if rng.u8(..24) == 0 && pass != "winograd" {
            extensions.skip(pass).unwrap();
        }
    }
    let checks = match rng.u8(..6) {
        0 if coverage.has_run => Checks::InDump(Stage::Tloop),
        1 if coverage.has_run => Checks::BeforeVectors,
        2 => Checks::InDump(Stage::Vector),
        _ => Checks::Nowhere,
    };
    if checks == Checks::BeforeVectors {
        extensions.place(
            ExtensionPoint::TloopLowering,
            toolkit.parse_pipeline("check-accesses").unwrap(),
        );
    }

    for &stage in Stage::ALL {
        model.lower_with(stage, &mut extensions, &mut ()).unwrap();
        coverage.uses_winograd |=
            model.module().weights().any(|(name, _)| name.starts_with("winograd"));
        model = reread(&model);
        if checks != Checks::InDump(stage) {
            model.trust_accesses();
        }
        for run in runs.iter().filter(|run| run.largest <= MAX_INTERPRETED) {
            compare(interpret(&model, &run.inputs), run, &format!("at {stage:?} for {target}"));
        }
    }
    let threads = rng.usize(1..4);
    let Some(compiled) = compile(model, threads) else {
        return Coverage { foreign_target: Some(target), ..coverage };
    };
    for run in &runs {
        compare(
            compiled.run(&run.inputs),
            run,
            &format!("compiled for {target}, on {threads} threads"),
        );
    }
    coverage
}

/// Checks that `program` gives the same results once it has been written in linalg and read again.
/// Says whether it accepted the inputs that `seed` chooses.
pub fn check_through_linalg(toolkit: &Toolkit, program: &Program, seed: u64) -> bool {
    let mut model = Model::from_module(toolkit, program.module.clone()).unwrap();
    let run = reference(&model, program, &mut Rng::with_seed(!seed));
    model.lower_to_linalg(&mut Extensions::new(toolkit).unwrap(), &mut ()).unwrap();
    let again = parse(toolkit, &rt_parser::print(model.module()));
    let Some(run) = run.filter(|run| run.largest <= MAX_INTERPRETED) else { return false };

    // Upstream's integers have no sign.
    let retyped = |tensor: &Tensor, dtype| {
        Tensor::new(dtype, tensor.shape().to_vec(), tensor.data().clone()).unwrap()
    };
    let ports = again.signature().unwrap().inputs;
    let inputs: Vec<Tensor> =
        run.inputs.iter().zip(ports).map(|(input, port)| retyped(input, port.dtype)).collect();
    let found = again.compile().and_then(|compiled| compiled.run(&inputs));
    let found = found.map(|all| {
        all.iter().zip(&run.expected).map(|(own, wanted)| retyped(own, wanted.dtype())).collect()
    });
    compare(found, &run, "through linalg");
    true
}

/// `None` if the graph refuses the sizes that its symbols get, or comes near to overflowing.
fn reference(model: &Model, program: &Program, rng: &mut Rng) -> Option<Run> {
    // This decides where 16-bit floats are rounded, so it is part of what the graph means.
    let mut widened = model.clone();
    widened.run_passes("compute-in-f32").unwrap();
    let module = widened.module();
    let sizes = SYMBOLS
        .map(|_| if rng.u8(..4) == 0 { rng.i64(0..3) } else { rng.i64(3..=MAX_SYMBOL_SIZE) });
    let inputs = program.inputs(sizes, rng);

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
        Err(error)
            if run.has_empty_tensor
                && error.diagnostics()[0].message().contains("needs a size of at least 1,") =>
        {
            return;
        }
        // Code for any size refuses a reshape whose computed 0 would copy another extent.
        Err(error) if error.diagnostics()[0].message().contains("a computed 0 would copy") => {
            return;
        }
        found => found.expect(how),
    };
    assert_within(&found, &run.expected, |result, position| run.bounds[result][position], how);
}
