//! Calls into the runtime, through the [`Host`] that every function is given.

use std::mem::offset_of;

use inkwell::types::BasicType;
use inkwell::values::{CallSiteValue, FunctionValue, PointerValue};
use rt_runtime::abi::Host;

use super::emitter::{Ty, Val, result_of};
use super::function::Lowering;

/// The size and alignment of an address, on every target.
pub(super) const WORD: u32 = 8;

impl<'c> Lowering<'_, 'c> {
    pub(super) fn weight_address(&self, number: usize) -> PointerValue<'c> {
        let table = self.host_field(offset_of!(Host, weights)).into_pointer_value();
        let slot = self.offset_in_bounds(self.ptr(), table, self.index(number as i64));
        self.load(self.ptr(), slot, WORD).into_pointer_value()
    }

    /// Gives the status.
    pub(super) fn run_tasks(
        &self,
        task: FunctionValue<'c>,
        captures: PointerValue<'c>,
        count: Val<'c>,
    ) -> Val<'c> {
        let arguments = [task.as_global_value().as_pointer_value().into(), captures.into(), count];
        result_of(self.call_host(offset_of!(Host, parallel), Some(self.i32()), &arguments))
    }

    /// Gives null if there is no memory.
    pub(super) fn allocate(&self, bytes: Val<'c>) -> PointerValue<'c> {
        result_of(self.call_host(offset_of!(Host, allocate), Some(self.ptr()), &[bytes]))
            .into_pointer_value()
    }

    pub(super) fn release(&self, data: PointerValue<'c>) {
        self.call_host(offset_of!(Host, release), None, &[data.into()]);
    }

    pub(super) fn report_value(&self, value: Val<'c>) {
        self.call_host(offset_of!(Host, report_value), None, &[value]);
    }

    /// Emits `code`, on the clock of `kernel` if there is one.
    pub(super) fn timed<T>(&self, kernel: Option<usize>, code: impl FnOnce() -> T) -> T {
        let Some(kernel) = kernel else { return code() };
        self.call_host(offset_of!(Host, enter_kernel), None, &[self.index(kernel as i64)]);
        let result = code();
        self.call_host(offset_of!(Host, leave_kernel), None, &[self.index(kernel as i64)]);
        result
    }

    fn call_host(
        &self,
        field: usize,
        result: Option<Ty<'c>>,
        arguments: &[Val<'c>],
    ) -> CallSiteValue<'c> {
        let arguments = [&[self.host()], arguments].concat();
        let parameters: Vec<_> =
            arguments.iter().map(|argument| argument.get_type().into()).collect();
        let ty = match result {
            Some(result) => result.fn_type(&parameters, false),
            None => self.context.void_type().fn_type(&parameters, false),
        };
        self.call_pointer(ty, self.host_field(field), &arguments)
    }

    fn host_field(&self, offset: usize) -> Val<'c> {
        self.load(self.ptr(), self.at_byte(self.host().into_pointer_value(), offset), WORD)
    }
}
