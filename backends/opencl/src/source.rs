//! Kernels as OpenCL C 1.2.
//!
//! The translation is one to one, as that to LLVM is. Divisions and shifts have been guarded by
//! [expansion](rt_lowering::expand). C also leaves a signed overflow undefined, so the code here
//! computes in unsigned types.

mod code;
mod control;
mod convert;
mod float;
mod group;
mod helpers;
mod indices;
mod integer;
mod kernel;
mod lanes;
mod memory;
mod soft_f64;

use rt_dialects::func::{self, Call};
use rt_dialects::gpu::Launch;
use rt_ir::{Attribute, Location, Module, Name, Op, Result};
use rustc_hash::FxHashMap;

use self::helpers::Helpers;
use self::kernel::Writer;
use crate::launch;

/// Drivers name files after kernels, so a name must stay short.
const MAX_NAME_LENGTH: usize = 48;

/// One program.
pub struct Source {
    pub text: String,
    pub kernels: Vec<Kernel>,
    /// The first place that needs `cl_khr_fp64`.
    pub f64_use: Option<Location>,
}

pub struct Kernel {
    /// The function that it was translated from.
    pub function: Op,
    /// Its name in the program.
    pub name: String,
    /// Its launch.
    pub op: Op,
    pub launch: Launch,
    /// Whether its groups must have the size that the launch says.
    pub has_fixed_groups: bool,
}

impl Source {
    pub fn new(module: &Module) -> Result<Source> {
        let (mut helpers, mut kernels, mut bodies) =
            (Helpers::default(), Vec::new(), String::new());
        let emulates_f64 = rt_lowering::expand::emulates_f64(module);
        for (function, calls) in called_functions(module)? {
            let (op, launch) = launch::find(module, function)?;
            let has_fixed_groups = launch::depends_on_groups(module, op, &launch);
            let name = name(module, function, kernels.len());
            let kernel = Kernel { function, name, op, launch, has_fixed_groups };
            bodies += "\n";
            bodies.extend(calls.iter().filter_map(|&call| comment(module, call)));
            bodies += &Writer::kernel(module, &kernel, emulates_f64, &mut helpers)?;
            kernels.push(kernel);
        }
        let f64_use = if emulates_f64 {
            helpers.f64_use
        } else {
            kernels.iter().find_map(|kernel| first_f64(module, kernel.function))
        };
        // Only a reduction's multiply-add may skip a rounding.
        let mut text = "#pragma OPENCL FP_CONTRACT OFF\n".to_owned();
        if f64_use.is_some() {
            text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
        }
        Ok(Source { text: text + helpers.text() + &bodies, kernels, f64_use })
    }
}

/// Each function that `@main` calls, with those calls, in the order of the first.
fn called_functions(module: &Module) -> Result<Vec<(Op, Vec<Op>)>> {
    let (mut functions, mut positions) = (Vec::new(), FxHashMap::<Name, usize>::default());
    for op in module.walk(func::main(module)?.0) {
        let Some(call) = module.view::<Call>(op) else { continue };
        if call.reported_value(module, op).is_some() {
            continue;
        }
        let position = *positions.entry(call.callee.0).or_insert(functions.len());
        if position == functions.len() {
            functions.push((call.function(module, op)?.0, Vec::new()));
        }
        functions[position].1.push(op);
    }
    Ok(functions)
}

/// The number in front keeps a name apart from every other, and from OpenCL's own.
fn name(module: &Module, function: Op, number: usize) -> String {
    let symbol = module.symbol_name(function).map_or("", Name::as_str);
    let has_suffix = |(_, suffix): &(&str, &str)| suffix.parse::<u64>().is_ok();
    let stem = symbol.rsplit_once('_').filter(has_suffix).map_or(symbol, |(stem, _)| stem);
    let stem: String =
        stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    // The names of a model's nodes differ at their ends.
    format!("k{number}_{}", &stem[stem.len().saturating_sub(MAX_NAME_LENGTH)..])
}

/// The model's nodes that `call` computes. Quoted and escaped, they cannot end or extend the line.
fn comment(module: &Module, call: Op) -> Option<String> {
    let nodes = module.attribute(call, "rt.node").and_then(Attribute::as_string)?;
    Some(format!("// \"{}\"\n", nodes.escape_default()))
}

fn first_f64(module: &Module, function: Op) -> Option<Location> {
    let is_f64 = |value| module.ty(value).dtype() == Some(rt_runtime::DType::F64);
    let mut ops = module.walk(function).into_iter();
    let found =
        ops.find(|&op| module.results(op).chain(module.operands(op).iter().copied()).any(is_f64));
    found.map(|op| module.location(op))
}
