//! Calls into the runtime, through the [`Host`] that every function is given.

use std::mem::offset_of;

use inkwell::IntPredicate;
use inkwell::types::BasicType;
use inkwell::values::{CallSiteValue, FunctionValue, PointerValue};
use rt_ir::{Op, TypeKind, Value};
use rt_runtime::abi::Host;

use super::emitter::{Ty, Val, int, result_of};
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

    /// The request `op`, whose `arguments` are indices and memrefs. A memref that it gives takes its
    /// open extents from the last of them.
    pub(super) fn request(&mut self, op: Op, arguments: &[Value]) {
        let is_memref = |value| matches!(self.ir.ty(value).kind(), TypeKind::MemRef { .. });
        let words = self.stack_words(arguments.len());
        for (position, &argument) in arguments.iter().enumerate() {
            let value = self.get(argument);
            let word = if is_memref(argument) { self.data(value).into() } else { value };
            self.store(word, self.at_byte(words, position * WORD as usize), WORD);
        }
        let given = [words.into(), self.index(arguments.len() as i64)];
        let status = result_of(self.call_host(offset_of!(Host, request), Some(self.i32()), &given));
        self.require(op, self.compare_ints(IntPredicate::EQ, status, int(self.i32(), 0)));

        let Some(result) = self.ir.results(op).next() else { return };
        let ty = self.ir.ty(result);
        let value = if is_memref(result) {
            let open = ty.shape().unwrap_or_default().iter().filter(|it| !it.is_known()).count();
            let name = self.load(self.ptr(), words, WORD).into_pointer_value();
            self.memref(ty, name, &self.get_all(&arguments[arguments.len() - open..]))
        } else {
            self.load(self.ty(ty), words, WORD)
        };
        self.bind([result], [value]);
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
