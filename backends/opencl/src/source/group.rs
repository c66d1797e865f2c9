//! A work-item's place in its launch, its memory and its group's, and barriers.

use rt_dialects::gpu::{Barrier, Id, IdKind};
use rt_dialects::memref;
use rt_ir::{Op, Result, Value};

use super::kernel::Writer;
use crate::illegal;

impl Writer<'_> {
    /// Declares what the body of the launch takes and uses.
    pub fn launch_arguments(&mut self) -> Result<()> {
        let (module, launch) = (self.module, &self.kernel.launch);
        for &memory in launch.memory(module) {
            self.declare_array(self.kernel.op, memory, "__local ", "shared")?;
        }
        for id in Id::arguments() {
            let argument = launch.argument(module, id);
            if module.uses(argument).next().is_some() {
                self.define_id(id, argument);
            }
        }
        Ok(())
    }

    /// Writes `op` if it is of this kind, and says whether it did.
    pub fn group_op(&mut self, op: Op) -> Result<bool> {
        let module = self.module;
        if let Some(id) = Id::of(module, op) {
            self.define_id(id, module.result(op));
        } else if module.is::<memref::Alloca>(op) {
            self.declare_array(op, module.result(op), "", "own")?;
        } else if module.is::<Barrier>(op) {
            self.line(self.barrier);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn define_id(&mut self, id: Id, value: Value) {
        let function = match id.kind {
            IdKind::Block => "get_group_id",
            IdKind::Thread => "get_local_id",
            IdKind::GridSize => "get_num_groups",
            IdKind::BlockSize => "get_local_size",
            IdKind::Global => "get_global_id",
        };
        let name = self.fresh("i", self.index_type());
        self.line(format!("const {} {name} = {function}({});", name.ty, id.dimension as usize));
        self.values.insert(value, name);
    }

    fn declare_array(&mut self, op: Op, memref: Value, space: &str, stem: &str) -> Result<()> {
        let ty = self.module.ty(memref);
        let (Some(element), Some(&[count])) = (self.stored(ty), ty.static_shape().as_deref())
        else {
            return Err(illegal(self.module, op, format!("a kernel cannot hold a {ty}")));
        };
        let name = self.fresh(stem, element);
        // C has no empty arrays.
        self.line(format!("{space}{element} {name}[{}];", count.max(1)));
        self.values.insert(memref, name);
        Ok(())
    }
}
