//! Calls of a user's C kernels: `int32_t kernel(const rt_tensor *inputs, const rt_tensor *outputs)`.

use std::mem::offset_of;
use std::path::PathBuf;

use inkwell::types::BasicType;
use inkwell::values::PointerValue;
use libloading::Library;
use rt_dialects::func::ExternalKernel;
use rt_ir::{Advice, Diagnostic, Fix, Module, Result};
use rt_runtime::abi::Buffer;

use super::emitter::{Emitter, Val, int, result_of};
use super::host::WORD;

impl<'c> Emitter<'c> {
    /// Gives the kernel's status. `arguments` are those of its declaration.
    pub(super) fn call_external(&self, kernel: &ExternalKernel, arguments: &[Val<'c>]) -> Val<'c> {
        let tensors = self.stack_words(kernel.tensors.len() * size_of::<Buffer>() / WORD as usize);
        let tensor_at = |position: usize| self.at_byte(tensors, position * size_of::<Buffer>());
        let mut rest = arguments;
        for (position, &(dtype, rank)) in kernel.tensors.iter().enumerate() {
            let (own, later) = rest.split_at(1 + rank);
            rest = later;
            let shape = self.stack_words(rank);
            for (axis, &size) in own[1..].iter().enumerate() {
                self.store(size, self.at_byte(shape, axis * WORD as usize), WORD);
            }
            let fields = [
                (offset_of!(Buffer, dtype), int(self.i32(), dtype.code().into())),
                (offset_of!(Buffer, rank), self.index(rank as i64)),
                (offset_of!(Buffer, shape), shape.into()),
                (offset_of!(Buffer, data), self.data(own[0]).into()),
            ];
            for (offset, value) in fields {
                self.store(value, self.at_byte(tensor_at(position), offset), WORD);
            }
        }
        let function = self.module.get_function(&kernel.symbol()).unwrap_or_else(|| {
            let ty = self.i32().fn_type(&[self.ptr().into(); 2], false);
            self.module.add_function(&kernel.symbol(), ty, None)
        });
        result_of(self.call(function, &[tensors.into(), tensor_at(kernel.input_count).into()]))
    }

    pub(super) fn stack_words(&self, count: usize) -> PointerValue<'c> {
        self.stack_slot(self.i64().array_type(count as u32).into())
    }
}

/// Refuses a call in `module` of a kernel that none of the libraries at `paths` has.
pub(super) fn check_defined(module: &Module, paths: &[PathBuf]) -> Result<()> {
    let libraries = paths.iter().map(|path| {
        let refuse = |why: &dyn std::fmt::Display| {
            Diagnostic::error("file::read", format!("cannot load `{}`: {why}", path.display()))
        };
        // A path without a `/` would be looked for among the system's libraries.
        let absolute = std::path::absolute(path).map_err(|error| refuse(&error))?;
        // SAFETY: the user asked for this code to be run.
        unsafe { Library::new(absolute) }.map_err(|error| refuse(&error))
    });
    let libraries = libraries.collect::<Result<Vec<_>>>()?;
    for op in module.walk(module.root()) {
        let Some(symbol) = ExternalKernel::called_by(module, op).map(|it| it.symbol()) else {
            continue;
        };
        // SAFETY: the address is not used.
        let defines =
            |library: &Library| unsafe { library.get::<*const ()>(symbol.as_bytes()) }.is_ok();
        if !libraries.iter().any(defines) {
            return Err(Diagnostic::error(
                "run::external",
                format!("no library defines `{symbol}`"),
            )
            .with_label(module.location(op), "it is called here")
            .with_help(Advice::new(
                "name the library that does, with ",
                Fix::GiveLibraries,
                "",
            )));
        }
    }
    Ok(())
}
