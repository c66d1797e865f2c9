//! Ways round two faults by which LLVM 22 touches memory that an AVX-512 mask excludes.

use std::iter::successors;

use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::values::{AnyValueEnum, BasicValue, InstructionValue};

use super::emitter::{Emitter, Val, lanes};

/// The peephole pass folds a masked load into an op that has the same mask. A later pass may take
/// the load out again, without its mask. The setting is for the whole process.
pub(super) fn keep_loads_masked() {
    let arguments = [c"rt".as_ptr(), c"-disable-peephole".as_ptr()];
    // SAFETY: there are two arguments, and all the strings are static.
    unsafe { LLVMParseCommandLineOptions(2, arguments.as_ptr(), c"".as_ptr()) }
}

/// Makes each masked store of one lane a plain one. LLVM would merge a truncation into it, and then
/// store the lane at its old width. This follows LLVM's passes, which make more masks constant.
pub(super) fn unmask_stores(emitter: &Emitter) {
    let mut calls = Vec::new();
    for function in emitter.module.get_functions() {
        if function.get_name().to_bytes().starts_with(b"llvm.masked.store") {
            let uses =
                successors(function.as_global_value().get_first_use(), |it| it.get_next_use());
            calls.extend(uses.map(|it| it.get_user()));
        }
    }
    for call in calls {
        if let AnyValueEnum::InstructionValue(call) = call {
            unmask(emitter, call);
        }
    }
}

fn unmask<'c>(emitter: &Emitter<'c>, call: InstructionValue<'c>) {
    let argument = |position| call.get_operand(position).and_then(|it| it.value());
    let [elements, start, mask] = [0, 1, 2].map(|it| argument(it).expect("it has three"));
    let Some(lane) = only_lane(emitter, mask) else { return };
    emitter.builder.position_before(&call);
    let element = emitter.extract(elements, lane);
    emitter.store(element, emitter.offset(element.get_type(), start.into_pointer_value(), lane), 1);
    call.erase_from_basic_block();
}

fn only_lane<'c>(emitter: &Emitter<'c>, mask: Val<'c>) -> Option<Val<'c>> {
    let constant = Some(mask.into_vector_value()).filter(|it| it.is_const())?;
    let all = (0..lanes(mask.get_type())?).map(|lane| emitter.index(lane.into()));
    let mut set = all.filter(|lane| {
        let bit = constant.const_extract_element(lane.into_int_value());
        bit.into_int_value().get_zero_extended_constant() == Some(1)
    });
    set.next().filter(|_| set.next().is_none())
}
