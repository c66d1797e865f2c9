//! Translating one function, op by op.
//!
//! A function takes the host, then its own arguments, and if it has results a pointer to a struct
//! for them. It returns its status. LLVM takes quadratic time over a returned struct of many fields.

use std::cell::RefCell;
use std::iter;
use std::ops::Deref;

use inkwell::IntPredicate;
use inkwell::basic_block::BasicBlock;
use inkwell::types::BasicType;
use inkwell::values::{FunctionValue, PhiValue, PointerValue};
use rt_dialects::func;
use rt_ir::definition::Fields;
use rt_ir::{Block, Module, Op, Result, Traits, Value};
use rustc_hash::FxHashMap;

use super::emitter::{Emitter, Ty, Val, built, int, result_of};
use super::plan::{Plan, illegal};
use super::vector::ShortSum;
use rt_lowering::Cpu;

/// The state of one LLVM function in the making. It has all the methods of its [`Emitter`].
pub(super) struct Lowering<'a, 'c> {
    pub emitter: &'a Emitter<'c>,
    pub plan: &'a Plan<'a>,
    pub ir: &'a Module,
    pub target: Cpu,
    pub function: FunctionValue<'c>,
    values: FxHashMap<Value, Val<'c>>,
    /// The blocks that `cf` ops may branch to.
    pub labels: FxHashMap<Block, Join<'c>>,
    /// The heap memory of `memref.alloca`s whose blocks have not ended.
    pub scratch: Vec<PointerValue<'c>>,
    /// The results of `vector.contract`s to which more products can be added in 16 bits.
    pub short_sums: RefCell<FxHashMap<Value, ShortSum<'c>>>,
}

impl<'c> Deref for Lowering<'_, 'c> {
    type Target = Emitter<'c>;

    fn deref(&self) -> &Emitter<'c> {
        self.emitter
    }
}

/// An LLVM block that takes arguments, as ours do.
#[derive(Clone)]
pub(super) struct Join<'c> {
    pub block: BasicBlock<'c>,
    pub arguments: Vec<PhiValue<'c>>,
}

/// The LLVM function for `function`. The prefix keeps its name apart from those of libm.
pub(super) fn declare<'c>(emitter: &Emitter<'c>, function: &func::Func) -> FunctionValue<'c> {
    let name = format!("rt.{}", function.name.escape_default());
    emitter.module.get_function(&name).unwrap_or_else(|| {
        let inputs =
            iter::once(emitter.ptr()).chain(function.inputs().iter().map(|&ty| emitter.ty(ty)));
        let results = if function.results().is_empty() { None } else { Some(emitter.ptr()) };
        let inputs: Vec<_> = inputs.chain(results).map(Into::into).collect();
        emitter.module.add_function(&name, emitter.i32().fn_type(&inputs, false), None)
    })
}

pub(super) fn define(emitter: &Emitter, plan: &Plan, op: Op) -> Result<()> {
    let function: func::Func = plan.module.view(op).expect("the plan lists functions");
    let mut lowering = Lowering::start(emitter, plan, declare(emitter, &function));
    lowering.mark_line(op);
    let arguments = plan.module.arguments(plan.module.entry_block(function.body));
    lowering.bind(arguments.iter().copied(), lowering.function.get_param_iter().skip(1));
    lowering.function_body(function.body)
}

impl<'c> Emitter<'c> {
    /// Calls `function` with the host and its `arguments`. Gives the status, and the struct that
    /// holds its results unless it has failed.
    pub(super) fn call_function(
        &self,
        function: &func::Func,
        mut arguments: Vec<Val<'c>>,
    ) -> (Val<'c>, Option<PointerValue<'c>>) {
        let mut results = None;
        if !function.results().is_empty() {
            let types: Vec<_> = function.results().iter().map(|&ty| self.ty(ty)).collect();
            results = Some(self.stack_slot(self.context.struct_type(&types, false).into()));
        }
        arguments.extend(results.map(Val::from));
        (result_of(self.call(declare(self, function), &arguments)), results)
    }

    /// The results of `function`, from the struct that a call has filled.
    pub(super) fn load_results(
        &self,
        function: &func::Func,
        results: Option<PointerValue<'c>>,
    ) -> Vec<Val<'c>> {
        let Some(results) = results else { return Vec::new() };
        let types: Vec<_> = function.results().iter().map(|&ty| self.ty(ty)).collect();
        let fields = self.field_addresses(&types, results);
        fields
            .into_iter()
            .zip(types)
            .map(|(at, ty)| built(self.builder.build_load(ty, at, "")))
            .collect()
    }

    fn field_addresses(&self, types: &[Ty<'c>], start: PointerValue<'c>) -> Vec<PointerValue<'c>> {
        let layout = self.context.struct_type(types, false);
        let address = |position| built(self.builder.build_struct_gep(layout, start, position, ""));
        (0..types.len() as u32).map(address).collect()
    }

    /// Memory in the function's frame, made once however often the current block runs.
    pub fn stack_slot(&self, ty: Ty<'c>) -> PointerValue<'c> {
        let function = self.current_block().get_parent().expect("blocks belong to functions");
        let entry = function.get_first_basic_block().expect("the function has been started");
        let builder = self.context.create_builder();
        match entry.get_first_instruction() {
            Some(first) => builder.position_before(&first),
            None => builder.position_at_end(entry),
        }
        built(builder.build_alloca(ty, ""))
    }
}

impl<'a, 'c> Lowering<'a, 'c> {
    /// Moves the emitter to the start of the empty `function`.
    pub fn start(
        emitter: &'a Emitter<'c>,
        plan: &'a Plan<'a>,
        function: FunctionValue<'c>,
    ) -> Self {
        emitter.builder.position_at_end(emitter.context.append_basic_block(function, "entry"));
        let (values, labels) = (FxHashMap::default(), FxHashMap::default());
        let lowering = Lowering {
            emitter,
            plan,
            ir: plan.module,
            target: Cpu::of(plan.module, crate::USER).expect("a machine was made for it"),
            function,
            values,
            labels,
            scratch: Vec::new(),
            short_sums: RefCell::default(),
        };
        lowering.host().set_name("host");
        lowering
    }

    pub fn host(&self) -> Val<'c> {
        self.function.get_first_param().expect("every function takes the host")
    }

    pub fn get(&self, value: Value) -> Val<'c> {
        self.values[&value]
    }

    pub fn has(&self, value: Value) -> bool {
        self.values.contains_key(&value)
    }

    pub fn get_all(&self, values: &[Value]) -> Vec<Val<'c>> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    pub fn bind(
        &mut self,
        values: impl IntoIterator<Item = Value>,
        lowered: impl IntoIterator<Item = Val<'c>>,
    ) {
        self.values.extend(values.into_iter().zip(lowered));
    }

    /// The fields of `op`, which is known to be a `T`.
    pub fn view<T: Fields>(&self, op: Op) -> T {
        self.ir.view(op).expect("the op was verified, and its name was matched")
    }

    /// The LLVM type of the only result of `op`.
    pub fn result_ty(&self, op: Op) -> Ty<'c> {
        self.ty(self.ir.ty(self.ir.result(op)))
    }

    /// Translates all of `block` but its terminator, which it gives.
    pub fn block(&mut self, block: Block) -> Result<Op> {
        let outer_scratch = self.scratch.len();
        for op in self.ir.ops(block).filter(|&op| !self.ir.has_traits(op, Traits::TERMINATOR)) {
            self.mark_line(op);
            self.op(op)?;
        }
        // What ends a region, such as a loop's next step, belongs to the op that has it.
        self.mark_line(self.ir.block_owner(block).expect("it is in a function"));
        for data in self.scratch.split_off(outer_scratch).into_iter().rev() {
            self.release(data);
        }
        Ok(self.ir.last_op(block).expect("a verified block has a terminator"))
    }

    /// Has the instructions that follow say that they are from `op`, if lines are being recorded.
    fn mark_line(&self, op: Op) {
        if let Some((table, lines)) = self.line_table.as_ref().zip(self.plan.lines.as_ref()) {
            table.mark(self, lines.number(self.ir.location(op)));
        }
    }

    fn op(&mut self, op: Op) -> Result<()> {
        let (dialect, name) = self.ir.op_name(op).split_once('.').unwrap_or_default();
        let result = match dialect {
            "arith" => Some(self.arith(op, name)?),
            "math" => Some(self.math(op, name)?),
            "x86" => Some(self.scale(op)),
            "memref" => self.memory(op, name)?,
            "vector" => self.vector(op, name)?,
            _ => return self.control(op),
        };
        self.bind(self.ir.results(op), result);
        Ok(())
    }

    pub fn no_rule(&self, op: Op) -> rt_ir::Diagnostic {
        illegal(self.ir, op, "this op has no translation")
    }

    pub fn func_call(&mut self, op: Op) -> Result<()> {
        let call: func::Call = self.view(op);
        if let Some(value) = call.reported_value(self.ir, op) {
            self.report_value(self.get(value));
            return Ok(());
        }
        if self.plan.is_request(op) {
            self.request(op, &call.arguments);
            return Ok(());
        }
        if let Some(kernel) = func::ExternalKernel::called_by(self.ir, op) {
            let arguments = self.get_all(&call.arguments);
            let status =
                self.timed(self.plan.kernel(op), || self.call_external(&kernel, &arguments));
            self.bind(self.ir.results(op), [status]);
            return Ok(());
        }
        let callee = call.function(self.ir, op)?.1;
        let arguments = [vec![self.host()], self.get_all(&call.arguments)].concat();
        let mut results = None;
        let status = self.timed(self.plan.kernel(op), || {
            let status;
            (status, results) = self.call_function(&callee, arguments);
            status
        });
        self.propagate(status);
        self.bind(self.ir.results(op), self.load_results(&callee, results));
        Ok(())
    }

    /// Returns from the function with success.
    pub fn succeed(&self, results: &[Val<'c>]) {
        if !results.is_empty() {
            let start = self.function.get_last_param().expect("it takes a struct for its results");
            let types: Vec<_> = results.iter().map(Val::get_type).collect();
            let fields = self.field_addresses(&types, start.into_pointer_value());
            for (address, &result) in fields.into_iter().zip(results) {
                built(self.builder.build_store(address, result));
            }
        }
        built(self.builder.build_return(Some(&int(self.i32(), 0))));
    }

    /// Goes on if `condition` holds, and otherwise returns the failure that the plan has for `op`.
    pub fn require(&self, op: Op, condition: Val<'c>) {
        let status = self.plan.status(op).expect("the plan numbers every op that can fail");
        self.return_unless(condition, int(self.i32(), status as i64));
    }

    /// Returns `status`, unless that is success.
    pub fn propagate(&self, status: Val<'c>) {
        self.return_unless(self.compare_ints(IntPredicate::EQ, status, int(self.i32(), 0)), status);
    }

    fn return_unless(&self, condition: Val<'c>, status: Val<'c>) {
        let (next, failed) = (self.new_block("ok"), self.new_block("failed"));
        next.move_after(self.current_block()).expect("blocks belong to functions");
        self.branch(condition, next, failed);
        self.builder.position_at_end(failed);
        built(self.builder.build_return(Some(&status)));
        self.builder.position_at_end(next);
    }
}
