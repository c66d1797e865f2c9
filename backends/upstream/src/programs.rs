//! What a program has that our own back ends do not run.

use std::collections::{HashMap, HashSet};

use rt_dialects::{func, memref};
use rt_ir::{Module, Op, Type, TypeKind};

/// Whether `module`, at the vector stage, needs upstream's engine and this build has it: it has
/// opaque ops, recursion, calls of external functions, globals that change, or memrefs of `i1` or
/// `index`.
pub fn is_needed_for(module: &Module) -> bool {
    let is_beyond = |op: Op| {
        let is_variable =
            module.view::<memref::Global>(op).is_some_and(|global| global.elements().is_none());
        let has_other_elements = |value| match module.ty(value).kind() {
            TypeKind::MemRef { element, .. } => {
                *element == Type::int(1) || *element == Type::index()
            }
            _ => false,
        };
        is_variable
            || module.results(op).any(has_other_elements)
            || (external_callee(module, op).is_some()
                && func::ExternalKernel::called_by(module, op).is_none())
    };
    crate::is_available()
        && (module.walk(module.root()).into_iter().any(is_beyond)
            || !recursive_functions(module).is_empty()
            || crate::has_opaque_ops(module))
}

/// The function without a body that `op` calls, if it calls one that is not the runtime's own.
pub fn external_callee(module: &Module, op: Op) -> Option<func::Func> {
    let call = module.view::<func::Call>(op)?;
    let (_, callee) = call.function(module, op).ok()?;
    if module.blocks(callee.body).is_empty() && call.reported_value(module, op).is_none() {
        Some(callee)
    } else {
        None
    }
}

/// The functions from which a chain of calls can go on without end.
pub fn recursive_functions(module: &Module) -> HashSet<Op> {
    let mut callers: HashMap<Op, Vec<Op>> = HashMap::new();
    let mut open_calls: HashMap<Op, usize> = HashMap::new();
    for function in module.walk(module.root()).into_iter().filter(|&op| module.is::<func::Func>(op))
    {
        let count = open_calls.entry(function).or_default();
        for op in module.walk(function) {
            if let Some((callee, _)) =
                module.view::<func::Call>(op).and_then(|call| call.function(module, op).ok())
            {
                callers.entry(callee).or_default().push(function);
                *count += 1;
            }
        }
    }
    // A function ends once all that it calls do.
    let mut ending: Vec<Op> =
        open_calls.iter().filter(|(_, count)| **count == 0).map(|(&op, _)| op).collect();
    while let Some(function) = ending.pop() {
        open_calls.remove(&function);
        for caller in callers.remove(&function).unwrap_or_default() {
            let count = open_calls.entry(caller).or_default();
            *count -= 1;
            if *count == 0 {
                ending.push(caller);
            }
        }
    }
    open_calls.into_keys().collect()
}
