//! The verifier: the rules that all IR obeys, then each op's own.
//!
//! It goes through a flat list of the ops, so a long program costs no stack.

mod dominance;
mod structure;

use std::num::NonZeroUsize;
use std::thread;

use rustc_hash::FxHashSet;

use crate::definition::constraints;
use crate::infer::{diagnose, verify_types};
use crate::{Advice, Diagnostic, Fix, Module, Op, Result};

/// How deep regions, types, attributes and locations may nest, together. The parser and the
/// printer recurse, and this much fits in the 2 MiB stack of a Rust thread.
pub const MAX_NESTING: usize = 200;

/// A fault in generated code tends to repeat thousands of times.
const MAX_ERRORS: usize = 20;

/// Fewer ops are checked in about the time that it takes to start a thread.
const MIN_OPS_FOR_A_THREAD: usize = 4096;

/// Checks the whole of `module`, and reports each independent fault.
pub fn verify(module: &Module) -> Result<(), Vec<Diagnostic>> {
    verify_op(module, module.root())
}

/// Checks `root` and everything inside it.
pub fn verify_op(module: &Module, root: Op) -> Result<(), Vec<Diagnostic>> {
    let ops = module.walk(root);
    let dominance = dominance::Checker::new(module, root, &ops);
    if is_valid_on_all_cores(module, &ops, &dominance) {
        return Ok(());
    }
    let mut malformed = FxHashSet::default();
    let mut errors = Vec::new();
    for &op in &ops {
        if let Err(error) = structure::check(module, op) {
            errors.push(error);
            malformed.insert(op);
        }
        errors.extend(dominance.check(op).err());
        errors.extend(structure::duplicate_symbols(module, op));
        // An op's rules may take the shape of its own regions and of its parent's for granted.
        let is_sound =
            malformed.is_empty() || module.ancestors(op).take(2).all(|op| !malformed.contains(&op));
        if is_sound && let Err(error) = verify_definition(module, op) {
            errors.push(explain_foreign_type(module, op, error));
        }
        if errors.len() >= MAX_ERRORS {
            break;
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(trace_shape_faults(module, root, errors)) }
}

/// Whether `ops` are many, and several threads find no fault in them. Faults are left to one
/// thread, which reports them in order.
fn is_valid_on_all_cores(module: &Module, ops: &[Op], dominance: &dominance::Checker) -> bool {
    if ops.len() < 2 * MIN_OPS_FOR_A_THREAD {
        return false;
    }
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let share = ops.len().div_ceil(cores).max(MIN_OPS_FOR_A_THREAD);
    let holds_for_all = |holds: &(dyn Fn(Op) -> bool + Sync)| {
        thread::scope(|scope| {
            let check = |part: &[Op]| part.iter().all(|&op| holds(op));
            let start = |part| thread::Builder::new().spawn_scoped(scope, move || check(part));
            let helpers: Vec<_> = ops[share..].chunks(share).map(start).collect();
            let mut verdict = check(&ops[..share]);
            for helper in helpers {
                verdict &= helper.is_ok_and(|helper| helper.join().unwrap_or(false));
            }
            verdict
        })
    };
    let is_well_formed = |op| {
        structure::check(module, op).is_ok()
            && dominance.check(op).is_ok()
            && structure::duplicate_symbols(module, op).is_empty()
    };
    holds_for_all(&is_well_formed) && holds_for_all(&|op| verify_definition(module, op).is_ok())
}

/// If only shapes are at fault, inference over the whole program can say where they came from.
fn trace_shape_faults(module: &Module, root: Op, errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let is_traceable = |error: &Diagnostic| {
        error.code().starts_with("shape::")
            || matches!(error.code(), "type::mismatch" | "type::element")
    };
    let traced = if errors.iter().all(is_traceable) { Some(diagnose(module, root)) } else { None };
    traced.filter(|traced| !traced.is_empty()).unwrap_or(errors)
}

/// Checks `op` alone against what its definition demands.
pub fn verify_rules(module: &Module, op: Op) -> Result<()> {
    structure::check(module, op)?;
    verify_definition(module, op)
}

/// Like [`verify_rules`], without the rules for its place and for the form of its regions.
pub fn verify_definition(module: &Module, op: Op) -> Result<()> {
    let Some(info) = module.kind(op).info() else { return Ok(()) };
    let definition = (info.decode)(module, op)?;
    constraints::verify(module, op, info)?;
    let checked =
        verify_types(module, op, &*definition).and_then(|()| definition.verify(module, op));
    checked.map_err(|error| match error.labels() {
        [] => error.with_label(module.location(op), "in this op"),
        _ => error,
    })
}

fn explain_foreign_type(module: &Module, op: Op, error: Diagnostic) -> Diagnostic {
    let values = module.operands(op).iter().copied().chain(module.results(op));
    match values.map(|value| module.ty(value)).find(|ty| ty.is_foreign()) {
        Some(ty) if error.help().is_empty() => error.with_help(Advice::new(
            format!("rt reads and prints {ty}, but does not compute with it. With "),
            Fix::AllowUnregistered,
            ", an upstream op in generic form is kept as it is",
        )),
        _ => error,
    }
}
