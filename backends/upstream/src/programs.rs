//! What a program has that our own back ends do not run.

use rt_dialects::{func, memref};
use rt_ir::{Module, Op};

/// Whether `module`, at the vector stage, needs upstream's engine and this build has it: it has
/// opaque ops, recursion, calls of external functions, or globals that change.
pub fn is_needed_for(module: &Module) -> bool {
    let is_beyond = |op: Op| {
        let is_variable =
            module.view::<memref::Global>(op).is_some_and(|global| global.elements().is_none());
        is_variable || external_callee(module, op).is_some() || is_recursive(module, op)
    };
    crate::is_available()
        && (module.walk(module.root()).into_iter().any(is_beyond) || crate::has_opaque_ops(module))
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

/// Whether `op` is a function that calls itself, perhaps through others.
pub fn is_recursive(module: &Module, op: Op) -> bool {
    if !module.is::<func::Func>(op) {
        return false;
    }
    let (mut pending, mut reached) = (vec![op], std::collections::HashSet::new());
    while let Some(function) = pending.pop() {
        for inner in module.walk(function) {
            if let Some((callee, _)) =
                module.view::<func::Call>(inner).and_then(|call| call.function(module, inner).ok())
                && reached.insert(callee)
            {
                pending.push(callee);
            }
        }
    }
    reached.contains(&op)
}
