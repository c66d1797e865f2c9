//! Strips, as a function whose every task calls the kernels of the chain.

use rt_dialects::tloop::Strips;
use rt_ir::{Op, Result};

use super::super::work::Work;
use super::{Lowering, Memory};

impl Lowering<'_, '_> {
    pub(super) fn lower_strips(&mut self, op: Op, strips: &Strips) -> Result<()> {
        let result = self.buffer_for(self.code.module.result(op));
        self.start_from(strips.init, result);
        let module = &*self.code.module;
        let block = module.entry_block(strips.body);
        let mut tensors: Vec<_> =
            module.walk(op)[1..].iter().flat_map(|&it| module.operands(it)).copied().collect();
        tensors.retain(|tensor| self.buffers.contains_key(tensor));
        tensors.sort_unstable();
        tensors.dedup();

        let mut arguments: Vec<_> = tensors.iter().map(|tensor| self.buffers[tensor]).collect();
        arguments.push(result);
        let work = Work::of(module, op);
        let (user, outliner) = (self.op, &mut *self.outliner);
        let name = outliner.define(
            &mut self.code,
            user,
            &work,
            &arguments,
            |outliner, code, parameters| {
                let buffers = tensors.iter().copied().zip(parameters.iter().copied()).collect();
                let mut inner =
                    Lowering { code, op: user, outliner, memory: Memory::default(), buffers };
                let tasks = inner.code.open_parallel(strips.count.0);
                inner.bind(strips.symbol, tasks.index);
                // The body updates the result in place, so what it gives back is that buffer again.
                let output = inner.code.module.arguments(block)[0];
                inner.lower_block(block, &[output], &[parameters[tensors.len()]])?;
                inner.code.close_parallel(tasks);
                inner.code.finish()
            },
        )?;
        work.call(&mut self.code, name, arguments);
        Ok(())
    }
}
