//! Runs a small graph after each pass, and compiled for each target that this CPU can run, and
//! compares that with the graph itself.

use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::Once;

use rt_dialects::tloop::{Nest, Schedule};
use rt_dialects::{func, graph};
use rt_ir::definition::AttributeField;
use rt_ir::expr::Atom;
use rt_ir::{Builder, Expr, Module, Type};
use rt_lowering::{Stage, Target, llvm};
use rt_passes::{Options, PassContext};
use rt_runtime::{Blob, Context, DType, Tensor};

use crate::guarded::{self, Edge};

/// Lanes of 16, 8 and 4, with and without fused multiply-add.
const TARGETS: [&str; 3] = ["x86-64-v4", "x86-64-v3", "x86-64"];

/// The sizes that symbols take, in the order of their letters. Each program runs with each list.
const SYMBOL_SIZES: [[usize; 3]; 2] = [[2, 19, 7], [1, 5, 33]];

static REPORTED: Once = Once::new();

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
pub fn check_rescheduled(inputs: &str, body: &str, edit: &dyn Fn(&mut Schedule, &[Expr])) {
    check_on(&TARGETS, inputs, body, edit);
}

/// Like [`check_rescheduled`], for other `targets`.
#[track_caller]
pub fn check_on(targets: &[&str], inputs: &str, body: &str, edit: &dyn Fn(&mut Schedule, &[Expr])) {
    check_module(targets, parse(&source(inputs, body)), edit);
}

/// Like [`check`], for a whole `@main`.
#[track_caller]
pub fn check_text(text: &str) {
    check_module(&TARGETS, parse(text), &|_, _| {});
}

#[track_caller]
fn check_module(targets: &[&str], original: Module, edit: &dyn Fn(&mut Schedule, &[Expr])) {
    let mut original = with_weights(original);
    // This decides where 16-bit floats are rounded, so it is part of what the graph means.
    run_pass(&mut original, "compute-in-f32");
    let runs = runs(&original);
    check_runs(targets, &original, &runs, edit);
}

/// Like [`check_rescheduled`], where `spoil` may change the elements of the first input, which are
/// `f32`. Each result is held to its own size, so an exact zero must stay one.
#[track_caller]
pub fn check_with_data(
    inputs: &str,
    body: &str,
    spoil: &dyn Fn(&mut [f32]),
    edit: &dyn Fn(&mut Schedule, &[Expr]),
) {
    let graph = with_weights(parse(&source(inputs, body)));
    let (mut inputs, _) = runs(&graph).swap_remove(0);
    let mut elements = inputs[0].elements::<f32>().into_owned();
    spoil(&mut elements);
    inputs[0] = Tensor::from_elements(inputs[0].shape(), &elements);
    let expected = func::interpret(&graph, &inputs).unwrap();

    let mut module = graph.clone();
    for stage in [Stage::Tloop, Stage::Vector] {
        for pass in rt_lowering::pipeline(&module, stage).split(',') {
            run_pass(&mut module, pass);
        }
        edit_schedules(&mut module, edit);
    }
    let executable = llvm::compile(&module, llvm::Options::default()).unwrap();
    let mut context = Context::new(NonZeroUsize::new(2).unwrap()).unwrap();
    for found in [func::interpret(&module, &inputs), executable.run(&mut context, &inputs)] {
        for (found, expected) in found.unwrap().iter().zip(&expected) {
            let pairs = floats(found).unwrap().0.into_iter().zip(floats(expected).unwrap().0);
            for (at, (got, want)) in pairs.enumerate() {
                let is_close = got == want
                    || (got.is_nan() && want.is_nan())
                    || (got - want).abs() <= 1e-4 * want.abs();
                assert!(is_close, "element {at} is {got} instead of {want}");
            }
        }
    }
}

#[track_caller]
fn check_runs(
    targets: &[&str],
    original: &Module,
    runs: &[(Vec<Tensor>, Vec<Tensor>)],
    edit: &dyn Fn(&mut Schedule, &[Expr]),
) {
    for &target in targets {
        let mut module = original.clone();
        Target::named(target).unwrap().record(&mut module);
        let tloop_passes = rt_lowering::pipeline(&module, Stage::Tloop).split(',').count();
        for (done, pass) in rt_lowering::pipeline(&module, Stage::Vector).split(',').enumerate() {
            if done == tloop_passes {
                edit_schedules(&mut module, edit);
            }
            let before = rt_parser::print(&module);
            run_pass(&mut module, pass);
            let text = rt_parser::print(&module);
            if text == before {
                continue;
            }
            let reread = parse(&text);
            assert_eq!(rt_parser::print(&reread), text, "the dump after {pass} changes when read");
            for (inputs, expected) in runs {
                let found = func::interpret(&reread, inputs);
                let found =
                    found.unwrap_or_else(|error| panic!("{error:?} after {pass} in\n{text}"));
                assert_close(&found, expected, &format!("after {pass} for {target} in\n{text}"));
            }
        }
        check_compiled(&module, runs);
    }
}

#[track_caller]
fn check_compiled(module: &Module, runs: &[(Vec<Tensor>, Vec<Tensor>)]) {
    if rt_lowering::Gpu::of(module).is_some() {
        let Some(mut executable) = crate::opencl::compile(module) else { return };
        let context = format!("in\n{}", rt_opencl::print(module).unwrap());
        for (inputs, expected) in runs {
            assert_close(&executable.run(inputs).unwrap(), expected, &context);
        }
        return;
    }
    let executable = match llvm::compile(module, llvm::Options::default()) {
        Err(errors) if errors[0].code() == "run::target" => {
            // Unlike `eprintln!`, this is shown even if the test passes.
            let report =
                || writeln!(std::io::stderr(), "not run compiled: {}", errors[0].message());
            return REPORTED.call_once(|| report().unwrap());
        }
        compiled => compiled.unwrap(),
    };
    let mut context = Context::new(NonZeroUsize::new(2).unwrap()).unwrap();
    let how = format!("when compiled from\n{}", rt_parser::print(module));
    for (inputs, expected) in runs {
        assert_close(&executable.run(&mut context, inputs).unwrap(), expected, &how);
        for edge in [Edge::Start, Edge::End] {
            assert_close(&guarded::run(&executable, inputs, edge).unwrap(), expected, &how);
        }
    }
}

fn edit_schedules(module: &mut Module, edit: &dyn Fn(&mut Schedule, &[Expr])) {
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
    match dims.iter().any(is_symbol) {
        true => format!("tensor<{shape}{element}, #graph.dims<{}>>", dims.join(", ")),
        false => format!("tensor<{shape}{element}>"),
    }
}

#[track_caller]
fn parse(text: &str) -> Module {
    rt_parser::parse_str(text, &rt_dialects::registry())
        .unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"))
}

fn with_weights(mut module: Module) -> Module {
    let entry = module.entry_block(func::main(&module).unwrap().1.body);
    for (seed, argument) in (100..).zip(module.arguments(entry).to_vec()) {
        if module.written_name(argument).is_some_and(|name| name.starts_with('w')) {
            let value = module.tensor_attribute("w", &seeded(module.ty(argument), &[0; 3], seed));
            let first = module.ops(entry).next().unwrap();
            let weight = Builder::before(&mut module, first).value(graph::Constant { value });
            module.replace_uses(argument, weight);
        }
    }
    module
}

/// Inputs, and what the graph makes of them.
fn runs(module: &Module) -> Vec<(Vec<Tensor>, Vec<Tensor>)> {
    let types = func::main(module).unwrap().1.inputs();
    let is_static = types.iter().all(|ty| ty.static_shape().is_some());
    let run = |sizes| {
        let inputs: Vec<_> = (0..).zip(types).map(|(seed, &ty)| seeded(ty, sizes, seed)).collect();
        let expected = func::interpret(module, &inputs).unwrap();
        (inputs, expected)
    };
    SYMBOL_SIZES.iter().take(if is_static { 1 } else { 2 }).map(run).collect()
}

/// Floats in -2..2, any bytes, and wider integers in -3..=3, which wrap if they are unsigned.
pub fn seeded(ty: Type, symbol_sizes: &[usize; 3], seed: u64) -> Tensor {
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

#[track_caller]
pub fn run_pass(module: &mut Module, name: &str) {
    let info =
        rt_passes::PASSES.iter().chain(rt_lowering::PASSES).find(|info| info.name == name).unwrap();
    let (mut cx, root) = (PassContext::default(), module.root());
    (info.create)(&Options::defaults(info)).unwrap().run(&mut cx, module, root).unwrap();
    let mut errors = cx.take_diagnostics();
    errors.retain(|diagnostic| diagnostic.severity() == rt_ir::Severity::Error);
    assert!(errors.is_empty(), "{name} gave {errors:?}");
}

#[track_caller]
pub fn assert_close(found: &[Tensor], expected: &[Tensor], context: &str) {
    assert_eq!(found.len(), expected.len());
    for (number, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(
            (found.dtype(), found.shape()),
            (expected.dtype(), expected.shape()),
            "{context}"
        );
        let Some((wanted, precision)) = floats(expected) else {
            assert!(found.data()[..] == expected.data()[..], "result {number} differs {context}");
            continue;
        };
        // Rounding in a sum scales with its terms, which the largest result stands for.
        let scale =
            wanted.iter().filter(|x| x.is_finite()).fold(1.0, |most: f64, x| most.max(x.abs()));
        for (at, (got, want)) in floats(found).unwrap().0.into_iter().zip(wanted).enumerate() {
            let is_close = got == want
                || (got.is_nan() && want.is_nan())
                || (got - want).abs() <= precision * scale;
            assert!(is_close, "result {number} has {got} instead of {want} at {at} {context}");
        }
    }
}

/// The elements of a float tensor, and the relative error that its type excuses.
fn floats(tensor: &Tensor) -> Option<(Vec<f64>, f64)> {
    fn widen<T: rt_runtime::Element + Into<f64>>(tensor: &Tensor) -> Vec<f64> {
        tensor.elements::<T>().iter().map(|&x| x.into()).collect()
    }
    Some(match tensor.dtype() {
        DType::F16 => (widen::<half::f16>(tensor), 2e-3),
        DType::BF16 => (widen::<half::bf16>(tensor), 2e-2),
        DType::F32 => (widen::<f32>(tensor), 1e-5),
        DType::F64 => (widen::<f64>(tensor), 1e-12),
        _ => return None,
    })
}
