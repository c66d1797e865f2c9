//! The [`Entry`](rt_runtime::abi::Entry) of a model, which unpacks buffers for `@main`.

use std::mem::offset_of;

use inkwell::types::BasicType;
use inkwell::values::PointerValue;
use rt_dialects::func;
use rt_ir::{Module, Result};
use rt_runtime::abi::Buffer;

use super::emitter::{Emitter, Val, built, int};
use super::host::WORD;

pub(super) const SYMBOL: &str = "rt_entry";

pub(super) fn define(emitter: &Emitter, module: &Module) -> Result<()> {
    let (_, main) = func::main(module)?;
    let entry = emitter.module.add_function(
        SYMBOL,
        emitter.i32().fn_type(&[emitter.ptr().into(); 3], false),
        None,
    );
    let [host, inputs, outputs] = entry.get_params()[..] else {
        unreachable!("it has three parameters")
    };
    [(host, "host"), (inputs, "inputs"), (outputs, "outputs")]
        .iter()
        .for_each(|(value, name)| value.set_name(name));
    emitter.builder.position_at_end(emitter.context.append_basic_block(entry, "entry"));

    let mut arguments = vec![host];
    for (position, &ty) in main.inputs().iter().enumerate() {
        let (data, shape) = fields(emitter, inputs, position);
        let dims = (0..).zip(ty.shape().unwrap_or_default()).filter(|(_, dim)| !dim.is_known());
        let sizes: Vec<_> = dims
            .map(|(axis, _)| emitter.load(emitter.i64(), extent(emitter, shape, axis), WORD))
            .collect();
        arguments.push(emitter.memref(
            ty,
            emitter.load(emitter.ptr(), data, WORD).into_pointer_value(),
            &sizes,
        ));
    }
    let (status, results) = emitter.call_function(&main, arguments);

    // After a failure the results are undefined, and the runtime does not read them.
    let results = emitter.load_results(&main, results);
    for (position, (&ty, memref)) in main.results().iter().zip(results).enumerate() {
        let (data, shape) = fields(emitter, outputs, position);
        emitter.store(emitter.data(memref).into(), data, WORD);
        for (axis, size) in (0..).zip(emitter.extents(ty, memref)) {
            emitter.store(size, extent(emitter, shape, axis), WORD);
        }
    }
    built(emitter.builder.build_return(Some(&status)));
    Ok(())
}

/// Where the buffer at `position` keeps the address of its data, and where its shape is.
fn fields<'c>(
    emitter: &Emitter<'c>,
    buffers: Val<'c>,
    position: usize,
) -> (PointerValue<'c>, PointerValue<'c>) {
    let field = |offset| {
        emitter.at_byte(buffers.into_pointer_value(), position * size_of::<Buffer>() + offset)
    };
    let shape = emitter.load(emitter.ptr(), field(offset_of!(Buffer, shape)), WORD);
    (field(offset_of!(Buffer, data)), shape.into_pointer_value())
}

fn extent<'c>(emitter: &Emitter<'c>, shape: PointerValue<'c>, axis: i64) -> PointerValue<'c> {
    emitter.offset_in_bounds(emitter.i64(), shape, int(emitter.i64(), axis))
}
