//! `--lower-tloop-to-vector`: bufferizing and vectorizing, in one step.
//!
//! ```text
//! %y = nest (%i < 16) {schedule = {vector = 0, lanes = 8}} { %y[%i] = -%x[%i] }
//!
//! func.func private @y(%x: memref<16xf32>, %y: memref<16xf32>) {
//!   scf.for %i = 0 to 16 step 8 {
//!     %v = vector.load %x[%i]
//!     vector.store (arith.negf %v), %y[%i]
//!   }
//! }
//! func.func @main(%x) { %y = memref.alloc(); call @y(%x, %y); return %y }
//! ```
//!
//! It makes no choices. [`legality`] first refuses what the rest cannot handle. [`storage`] finds
//! which tensors can share a buffer, from their lifetimes, and those of known size are placed in one
//! arena. [`kernel`] turns each nest into a function, as its schedule says, and [`function`] writes
//! the caller.
//!
//! It relies on each access being in range wherever its conditions hold, and keeps that true for
//! every lane: the lanes of a partial tile or a border are masked.

mod arena;
mod code;
mod function;
mod interface;
mod kernel;
mod legality;
mod outline;
mod storage;
mod work;

use rt_dialects::func::Func;
use rt_dialects::tloop::Nest;
use rt_ir::{Expr, Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo};

use self::outline::Outliner;
use self::storage::element_count;
use crate::nests::memory::scratch_to_outputs;
use crate::nests::{NestView, nests_in};
use crate::{Gpu, Target};

pub const PASS: PassInfo = PassInfo {
    name: "lower-tloop-to-vector",
    doc: "Rewrites tensors as buffers, and each nest as a function of loops and vectors.\n\n\
          It obeys the schedules and chooses nothing. Buffers of known size share one arena, and \
          nests that differ only in their data share one function.",
    options: &[],
    create: |_| Ok(Box::new(TloopToVector)),
};

struct TloopToVector;

impl Pass for TloopToVector {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let uses_tensors = |&op: &Op| {
            module
                .view::<Func>(op)
                .is_some_and(|it| it.inputs().iter().chain(it.results()).any(|ty| ty.is_tensor()))
        };
        let functions: Vec<_> = module.walk(root).into_iter().filter(uses_tensors).collect();
        let problems: Vec<_> =
            functions.iter().flat_map(|&op| legality::check(module, op)).collect();
        if !problems.is_empty() {
            problems.into_iter().for_each(|problem| cx.emit(problem));
            return Ok(());
        }
        Target::of(module)?.record(module);
        // A work-item cannot allocate, and its registers are too few for scratch.
        if Gpu::of(module).is_some() {
            for op in functions.iter().flat_map(|&op| nests_in(module, op)).collect::<Vec<_>>() {
                let view = NestView::of(module, op).expect("it is a nest");
                if !view.scratch.is_empty() && !has_scratch_in_group(module, &view) {
                    scratch_to_outputs(module, &view);
                }
            }
        }
        let mut outliner = Outliner::new(module);
        functions.into_iter().try_for_each(|op| function::lower(module, op, &mut outliner))
    }
}

/// Whether a team shares each point of `view`, and the memory of a group can hold its scratch.
fn has_scratch_in_group(module: &Module, view: &NestView) -> bool {
    let schedule = module.view::<Nest>(view.op).and_then(|nest| nest.schedule);
    let types = view.scratch.iter().map(|&scratch| module.ty(scratch));
    let bytes =
        types.map(|ty| element_count(ty) * ty.dtype().map_or(1, |dtype| dtype.size() as i64));
    schedule.is_some_and(|it| it.team.is_some())
        && bytes.sum::<Expr>().as_constant().is_some_and(|bytes| bytes <= Gpu::LOCAL_BYTES)
}
