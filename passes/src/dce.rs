//! `--dce`.

use rt_ir::{Module, Op, Result};

use crate::rewrite::remove_unreachable_blocks;
use crate::{Pass, PassContext, PassInfo};

/// `--dce`.
pub const DCE: PassInfo = PassInfo {
    name: "dce",
    doc: "Removes dead code.\n\n\
          That is each op whose results are unused and which has no effect, each block that no \
          branch reaches, and each weight that no op names. An unregistered op may have effects, \
          so it stays.",
    options: &[],
    create: |_| Ok(Box::new(Dce)),
};

struct Dce;

impl Pass for Dce {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        remove_unreachable_blocks(module, root);
        for op in module.walk(root).into_iter().skip(1).rev() {
            if !module.is_erased(op) && module.is_dead(op) {
                module.erase_with_dead_producers(op);
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}
