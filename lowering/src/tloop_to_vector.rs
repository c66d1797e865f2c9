//! `--lower-tloop-to-vector`.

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
use rt_ir::{Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo};

use self::outline::Outliner;
use crate::Target;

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
        let mut outliner = Outliner::new(module);
        functions.into_iter().try_for_each(|op| function::lower(module, op, &mut outliner))
    }
}
