//! `--infer-types`.

use rt_ir::{Module, Op, Result};

use crate::{Pass, PassContext, PassInfo};

/// Gives every tensor the most exact type that the inputs allow.
pub const INFER_TYPES: PassInfo = PassInfo {
    name: "infer-types",
    doc: "Gives every tensor the most exact type that the inputs allow.\n\n\
          Extents become expressions over the inputs' symbols, also through shape computations. \
          An extent that nothing determines gets a symbol of its own. Each fault is traced to its \
          cause, and a fix is offered if inference accepts it. Takes time linear in the module.",
    options: &[],
    create: |_| Ok(Box::new(InferTypes)),
};

struct InferTypes;

impl Pass for InferTypes {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let faults = rt_ir::infer::infer_types(module, root).err().unwrap_or_default();
        faults.into_iter().for_each(|fault| cx.emit(fault));
        Ok(())
    }
}
