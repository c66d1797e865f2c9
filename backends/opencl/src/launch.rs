//! The `gpu.launch` that a kernel consists of.

use rt_dialects::func::{Func, Return};
use rt_dialects::gpu::{Barrier, Id, IdKind, Launch};
use rt_ir::{Advice, Fix, Module, Op, Result, Traits, Value};
use rustc_hash::FxHashSet;

use crate::illegal;

/// The launch of `function`, which must be pure ops and then that.
pub fn find(module: &Module, function: Op) -> Result<(Op, Launch)> {
    let malformed = || {
        let advice = "lower it from the graph or tloop stage, with ";
        illegal(module, function, "a kernel must be one `gpu.launch`, after pure ops")
            .with_help(Advice::new(advice, Fix::Target("opencl"), ""))
    };
    let body = module.view::<Func>(function).ok_or_else(malformed)?.body;
    let &[block] = module.blocks(body) else { return Err(malformed()) };
    let ops: Vec<_> = module.ops(block).collect();
    let [ref prelude @ .., op, exit] = ops[..] else { return Err(malformed()) };
    let launch = module.view::<Launch>(op).ok_or_else(malformed)?;
    let is_kernel = prelude.iter().all(|&op| module.has_traits(op, Traits::PURE))
        && module.view::<Return>(exit).is_some_and(|it| it.values.is_empty());
    if is_kernel { Ok((op, launch)) } else { Err(malformed()) }
}

/// The ops before the launch `op` that `values` are computed by, in order.
pub fn ops_behind(module: &Module, op: Op, values: impl IntoIterator<Item = Value>) -> Vec<Op> {
    let (mut needed, mut ops) = (FxHashSet::from_iter(values), Vec::new());
    for earlier in std::iter::successors(module.previous_op(op), |&it| module.previous_op(it)) {
        if module.results(earlier).any(|result| needed.contains(&result)) {
            needed.extend(module.operands(earlier));
            ops.push(earlier);
        }
    }
    ops.reverse();
    ops
}

/// Whether the work-items of the launch `op` could tell how they are grouped. If not, the runtime may
/// choose smaller groups.
pub fn depends_on_groups(module: &Module, op: Op, launch: &Launch) -> bool {
    let arguments = module.arguments(module.entry_block(launch.body));
    let tells = |inner| {
        module.is::<Barrier>(inner)
            || Id::of(module, inner).is_some_and(|id| id.kind != IdKind::Global)
    };
    arguments.iter().any(|&argument| module.uses(argument).next().is_some())
        || module.walk(op).into_iter().any(tells)
}
