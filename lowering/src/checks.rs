//! Checks for IR that nobody vouches for.
//!
//! Code generation trusts its input: an access stays within its tensor or buffer, and a nest writes
//! each element once. The lowerings keep to that, but a text may have been edited. So whatever
//! cannot be proved about it is checked, before the op that would go wrong.

mod buffers;
mod nests;

use rt_dialects::tloop::Nest;
use rt_ir::{Module, Op, Result, TypeKind, Value};
use rt_passes::{Pass, PassContext, PassInfo};

pub const PASS: PassInfo = PassInfo {
    name: "check-accesses",
    doc: "Makes loops and buffers stop with a diagnostic where they would go wrong.\n\n\
          That is an access out of bounds, an element that a nest writes twice, the use of one that \
          it never wrote, and a store into an input or a constant. What can be proved or settled \
          now costs nothing at run time. The tools run this on any text that they compile.",
    options: &[],
    create: |_| Ok(Box::new(CheckAccesses)),
};

struct CheckAccesses;

impl Pass for CheckAccesses {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        check_accesses(module, root)
    }
}

/// Whether `module` has nests or memrefs. An imported model has neither.
#[doc(hidden)]
pub fn has_accesses(module: &Module) -> bool {
    let is_memref = |&value: &Value| matches!(module.ty(value).kind(), TypeKind::MemRef { .. });
    let accesses = |op: Op| module.is::<Nest>(op) || module.operands(op).iter().any(is_memref);
    module.walk(module.root()).into_iter().any(accesses)
}

/// Runs `--check-accesses` on the ops inside `root`.
#[doc(hidden)]
pub fn check_accesses(module: &mut Module, root: Op) -> Result<()> {
    nests::check(module, root)?;
    buffers::check(module, root);
    Ok(())
}
