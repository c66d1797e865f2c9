//! Runs a small graph after each pass, and compiled for each target that this CPU can run, and
//! compares that with the graph itself.

use rt_compiler::{Extensions, Listener, Model, Stage, Target, Toolkit};
use rt_dialects::tloop::{Nest, Schedule};
use rt_dialects::{func, graph};
use rt_ir::definition::AttributeField;
use rt_ir::expr::Atom;
use rt_ir::{Builder, Expr, Module, Type};
use rt_passes::{Observer, PassReport, PassRun};
use rt_runtime::{Blob, DType, Tensor};
use rt_test_support::{assert_close, assert_within, compile, interpret, toolkit};

/// Lanes of 16, 8 and 4, with and without fused multiply-add.
const TARGETS: [&str; 3] = ["x86-64-v4", "x86-64-v3", "x86-64"];

/// The sizes that symbols take, in the order of their letters. Each program runs with each list.
const SYMBOL_SIZES: [[usize; 3]; 2] = [[2, 19, 7], [1, 5, 33]];

/// Changes a schedule, given its nest's extents.
type Edit<'a> = &'a dyn Fn(&mut Schedule, &[Expr]);

struct Run {
    inputs: Vec<Tensor>,
    /// What the graph makes of them.
    expected: Vec<Tensor>,
}

/// Checks the graph whose ops are the lines of `body`, and whose results are the values `%y...`.
///
/// `inputs` is like `%x: 1x3xBxC, %i: 4xi64`. Sizes may be the symbols A, B and C, and elements are
/// `f32` by default, as are results. An input called `%w...` becomes a weight.
#[track_caller]
pub fn check(inputs: &str, body: &str) {
    check_rescheduled(inputs, body, &|_, _| {});
}

/// Like [`check`], where `edit` may change each schedule of a nest as a researcher would. It also
/// gets the nest's extents.
#[track_caller]
pub fn check_rescheduled(inputs: &str, body: &str, edit: Edit) {
    check_on(&TARGETS, inputs, body, edit);
}

/// Like [`check_rescheduled`], for other `targets`.
#[track_caller]
pub fn check_on(targets: &[&str], inputs: &str, body: &str, edit: Edit) {
    check_module(targets, parse(&source(inputs, body)), edit);
}

/// Like [`check`], where `change` may do anything to the plainest nests that keeps their meaning.
#[track_caller]
pub fn check_changed_nests(inputs: &str, body: &str, change: &dyn Fn(&mut Module)) {
    let mut model = with_weights(parse(&source(inputs, body)));
    let runs = runs(&model);
    model.lower(Stage::Graph).unwrap();
    model.run_passes("lower-graph-to-tloop,dce").unwrap();
    change(model.module_mut());
    // As a text, it gets checks that each element is written once, and no access is out of range.
    let model = rt_test_support::reread(&model);
    let context = format!("in\n{}", rt_parser::print(model.module()));
    let compiled = compile(model.clone(), 2).unwrap();
    for run in &runs {
        assert_close(&interpret(&model, &run.inputs).unwrap(), &run.expected, &context);
        assert_close(&compiled.run(&run.inputs).unwrap(), &run.expected, &context);
    }
}

/// Like [`check`], where `passes` then run on the vector stage.
#[track_caller]
pub fn check_vector_passes(target: &str, inputs: &str, body: &str, passes: &str) {
    let mut model = with_weights(parse(&source(inputs, body)));
    let runs = runs(&model);
    Target::named(target, &model.toolkit().dialects).unwrap().record(model.module_mut());
    model.lower(Stage::Vector).unwrap();
    let toolkit = model.toolkit().clone();
    let mut checker = PassChecker { toolkit: &toolkit, target, runs: &runs, text: String::new() };
    model.run_passes_with(&toolkit.parse_pipeline(passes).unwrap(), &mut checker).unwrap();
    if passes.contains("launches-to-loops") {
        Target::Cpu(rt_lowering::Cpu::host()).record(model.module_mut());
    }
    let Some(compiled) = compile(model, 2) else { return };
    for run in &runs {
        assert_close(&compiled.run(&run.inputs).unwrap(), &run.expected, &checker.text);
    }
}

/// Like [`check`], for a whole `@main`.
#[track_caller]
pub fn check_text(text: &str) {
    check_module(&TARGETS, parse(text), &|_, _| {});
}

#[track_caller]
fn check_module(targets: &[&str], original: Model, edit: Edit) {
    let mut original = with_weights(original);
    // This decides where 16-bit floats are rounded, so it is part of what the graph means.
    original.run_passes("compute-in-f32").unwrap();
    let runs = runs(&original);
    for &target in targets {
        let mut model = original.clone();
        Target::named(target, &original.toolkit().dialects).unwrap().record(model.module_mut());
        let text = rt_parser::print(model.module());
        let mut checker = PassChecker { toolkit: original.toolkit(), target, runs: &runs, text };
        lower(&mut model, edit, &mut checker);
        let Some(compiled) = compile(model, 2) else { continue };
        let context = format!("when compiled from\n{}", checker.text);
        for run in &runs {
            assert_close(&compiled.run(&run.inputs).unwrap(), &run.expected, &context);
        }
    }
}

/// Reads the IR back after each pass, and interprets it.
struct PassChecker<'a> {
    toolkit: &'a Toolkit,
    target: &'a str,
    runs: &'a [Run],
    /// The IR as it was last checked.
    text: String,
}

impl Listener for PassChecker<'_> {}

impl Observer for PassChecker<'_> {
    fn after(&mut self, run: &PassRun, module: &Module, report: &PassReport) {
        let text = rt_parser::print(module);
        if text == self.text || report.has_failed {
            return;
        }
        let context = format!("after {} for {} in\n{text}", run.info.name, self.target);
        let reread = rt_test_support::parse(self.toolkit, &text);
        assert_eq!(
            rt_parser::print(reread.module()),
            text,
            "the dump changes when it is read {context}"
        );
        for run in self.runs {
            let found =
                interpret(&reread, &run.inputs).unwrap_or_else(|error| panic!("{error} {context}"));
            assert_close(&found, &run.expected, &context);
        }
        self.text = text;
    }
}

#[track_caller]
fn lower(model: &mut Model, edit: Edit, listener: &mut dyn Listener) {
    let mut extensions = Extensions::new(model.toolkit()).unwrap();
    model.lower_with(Stage::Tloop, &mut extensions, listener).unwrap();
    edit_schedules(model.module_mut(), edit);
    model.lower_with(Stage::Vector, &mut extensions, listener).unwrap();
}

/// Like [`check_rescheduled`], where `spoil` may change the elements of the first input, which are
/// `f32`. Each result is held to its own size, so an exact zero must stay one.
#[track_caller]
pub fn check_with_data(inputs: &str, body: &str, spoil: &dyn Fn(&mut [f32]), edit: Edit) {
    let mut model = with_weights(parse(&source(inputs, body)));
    let mut inputs = runs(&model).swap_remove(0).inputs;
    let mut elements = inputs[0].elements::<f32>().into_owned();
    spoil(&mut elements);
    inputs[0] = Tensor::from_elements(inputs[0].shape(), &elements);
    let expected = interpret(&model, &inputs).unwrap();
    let sizes: Vec<Vec<_>> =
        expected.iter().map(|it| it.numbers().map(|it| it.value().abs()).collect()).collect();
    let allowance = |result: usize, position: usize| 1e-4 * sizes[result][position];

    lower(&mut model, edit, &mut ());
    assert_within(
        &interpret(&model, &inputs).unwrap(),
        &expected,
        allowance,
        "at the vector stage",
    );
    assert_within(
        &compile(model, 2).unwrap().run(&inputs).unwrap(),
        &expected,
        allowance,
        "when compiled",
    );
}

fn edit_schedules(module: &mut Module, edit: Edit) {
    for op in module.walk(module.root()) {
        if let Some(Nest { schedule: Some(mut schedule), extents, .. }) = module.view(op) {
            edit(&mut schedule, &extents);
            module.set_attribute(op, "schedule", schedule.to_attribute().unwrap());
        }
    }
}

fn source(inputs: &str, body: &str) -> String {
    let argument = |input: &str| {
        let (name, ty) = input.split_once(": ").unwrap();
        format!("{name}: {}", tensor_type(ty))
    };
    let arguments: Vec<_> = inputs.split(", ").map(argument).collect();
    let (mut ops, mut results, mut types) = (String::new(), Vec::new(), Vec::new());
    for line in body.lines().map(str::trim).filter(|line| !line.is_empty()) {
        // Only the line that closes an op's regions has its types.
        if line.ends_with(['{', ':']) || line.starts_with("graph.yield") {
            ops += &format!("  {line}\n");
            continue;
        }
        let (op, ty) = match line.rsplit_once(" : ") {
            Some((op, ty)) if ty.starts_with("tensor") => (op, ty.to_owned()),
            Some((op, element)) if !element.contains('}') => (op, format!("tensor<*x{element}>")),
            _ => (line, "tensor<*xf32>".to_owned()),
        };
        ops += &format!("  {op} : {ty}\n");
        if line.starts_with("%y") {
            results.push(line.split(' ').next().unwrap());
            types.push(ty);
        }
    }
    let (arguments, results, types) = (arguments.join(", "), results.join(", "), types.join(", "));
    format!("func.func @main({arguments}) -> ({types}) {{\n{ops}  return {results} : {types}\n}}")
}

fn tensor_type(written: &str) -> String {
    let mut dims: Vec<_> = written.split('x').collect();
    let element = dims.pop_if(|last| last.starts_with(char::is_lowercase)).unwrap_or("f32");
    let is_symbol = |dim: &&str| dim.starts_with(char::is_uppercase);
    let shape: String =
        dims.iter().map(|dim| format!("{}x", if is_symbol(dim) { "?" } else { dim })).collect();
    if dims.iter().any(is_symbol) {
        format!("tensor<{shape}{element}, #graph.dims<{}>>", dims.join(", "))
    } else {
        format!("tensor<{shape}{element}>")
    }
}

#[track_caller]
fn parse(text: &str) -> Model {
    rt_test_support::parse(&toolkit(), text)
}

fn with_weights(mut model: Model) -> Model {
    let module = model.module_mut();
    let entry = module.entry_block(func::main(module).unwrap().1.body);
    for (seed, argument) in (100..).zip(module.arguments(entry).to_vec()) {
        if module.written_name(argument).is_some_and(|name| name.starts_with('w')) {
            let value = module.tensor_attribute("w", &seeded(module.ty(argument), &[0; 3], seed));
            let first = module.ops(entry).next().unwrap();
            let weight = Builder::before(module, first).value(graph::Constant { value });
            module.replace_uses(argument, weight);
        }
    }
    model
}

fn runs(model: &Model) -> Vec<Run> {
    let types = func::main(model.module()).unwrap().1.inputs();
    let is_static = types.iter().all(|ty| ty.static_shape().is_some());
    let run = |sizes| {
        let inputs: Vec<_> = (0..).zip(types).map(|(seed, &ty)| seeded(ty, sizes, seed)).collect();
        let expected = interpret(model, &inputs).unwrap();
        Run { inputs, expected }
    };
    SYMBOL_SIZES.iter().take(if is_static { 1 } else { 2 }).map(run).collect()
}

/// Floats in -2..2, any bytes, and wider integers in -3..=3, which wrap if they are unsigned.
fn seeded(ty: Type, symbol_sizes: &[usize; 3], seed: u64) -> Tensor {
    let mut size_of = |atom| match atom {
        Atom::Symbol(name) => Some(symbol_sizes[usize::from(name.as_bytes()[0] - b'A')] as i64),
        _ => None,
    };
    let extents =
        ty.shape().unwrap().iter().map(|extent| extent.evaluate(&mut size_of).unwrap() as usize);
    let (shape, dtype): (Vec<_>, _) = (extents.collect(), ty.dtype().unwrap());
    let (mut state, mut bytes) = (seed, Vec::new());
    for _ in 0..shape.iter().product() {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (float, integer) =
            ((state >> 40) as f32 / (1 << 22) as f32 - 2.0, (state >> 33) as i64 % 7 - 3);
        let bits = match dtype {
            DType::Bool => state >> 63,
            DType::F16 => half::f16::from_f32(float).to_bits().into(),
            DType::BF16 => half::bf16::from_f32(float).to_bits().into(),
            DType::F32 => float.to_bits().into(),
            DType::F64 => f64::from(float).to_bits(),
            DType::I8 | DType::U8 => state >> 56,
            _ => integer as u64,
        };
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    Tensor::new(dtype, shape, Blob::new(bytes)).unwrap()
}
