//! `scf.parallel`: its body becomes a [`Task`](rt_runtime::abi::Task) for the thread pool.

use inkwell::IntPredicate::SGT;
use inkwell::module::Linkage;
use inkwell::types::{BasicType, StructType};
use inkwell::values::InstructionOpcode::{Add, Mul, Sub, UDiv, URem};
use inkwell::values::{BasicValue, FunctionValue, PointerValue};
use rt_dialects::scf;
use rt_ir::{Module, Op, Region, Result, Value};
use rustc_hash::FxHashSet;

use super::emitter::{Val, built};
use super::function::Lowering;

/// For each axis a task needs the first position, the step and the number of positions.
const PER_AXIS: usize = 3;

impl<'c> Lowering<'_, 'c> {
    pub(super) fn parallel(&mut self, op: Op) -> Result<()> {
        let parallel: scf::Parallel = self.view(op);
        let (mut needed, mut tasks) = (Vec::new(), self.index(1));
        for axis in 0..parallel.lower.len() {
            let [lower, upper, step] = [&parallel.lower, &parallel.upper, &parallel.step]
                .map(|bounds| self.get(bounds[axis]));
            self.check_step(op, step);
            let count = self.trip_count(lower, upper, step);
            needed.extend([lower, step, count]);
            tasks = self.binary(Mul, tasks, count);
        }
        let outer = used_from_outside(self.ir, op, parallel.body);
        needed.extend(self.get_all(&outer));

        let passed: Vec<_> = needed.iter().copied().filter(|value| !value.is_const()).collect();
        let layout =
            self.context.struct_type(&passed.iter().map(Val::get_type).collect::<Vec<_>>(), false);
        let captures = self.stack_slot(layout.into());
        for (position, &value) in (0..).zip(&passed) {
            built(self.builder.build_store(self.capture(layout, captures, position), value));
        }

        let here = self.current_block();
        let task = self.outline(&parallel, layout, &needed, &outer)?;
        self.builder.position_at_end(here);
        self.propagate(self.run_tasks(task, captures, tasks));
        Ok(())
    }

    fn trip_count(&self, lower: Val<'c>, upper: Val<'c>, step: Val<'c>) -> Val<'c> {
        let last = self.binary(Sub, self.binary(Sub, upper, lower), self.index(1));
        let count = self.binary(Add, self.binary(UDiv, last, step), self.index(1));
        self.select(self.compare_ints(SGT, upper, lower), count, self.index(0))
    }

    /// `needed` describes the axes, then has one entry for each of `outer`. Constants are used as
    /// they are, and the rest are read from captures of the given `layout`.
    fn outline(
        &self,
        parallel: &scf::Parallel,
        layout: StructType<'c>,
        needed: &[Val<'c>],
        outer: &[Value],
    ) -> Result<FunctionValue<'c>> {
        let name = format!("task.{}", self.function.get_name().to_string_lossy());
        let ty =
            self.i32().fn_type(&[self.ptr().into(), self.ptr().into(), self.i64().into()], false);
        let function = self.module.add_function(&name, ty, Some(Linkage::Internal));
        let [_, captures, mut number] = function.get_params()[..] else {
            unreachable!("it has three parameters")
        };
        captures.set_name("captures");
        number.set_name("task");

        let mut task = Lowering::start(self.emitter, self.plan, function);
        let mut position = 0;
        let receive = |&value: &Val<'c>| {
            if value.is_const() {
                return value;
            }
            position += 1;
            built(self.builder.build_load(
                value.get_type(),
                self.capture(layout, captures.into_pointer_value(), position - 1),
                "",
            ))
        };
        let received: Vec<_> = needed.iter().map(receive).collect();
        let (axes, values) = received.split_at(PER_AXIS * parallel.lower.len());
        task.bind(outer.iter().copied(), values.iter().copied());

        let positions = self.ir.arguments(self.ir.entry_block(parallel.body));
        for (axis, &[lower, step, count]) in axes.as_chunks::<PER_AXIS>().0.iter().enumerate().rev()
        {
            let mut steps = number;
            if axis > 0 {
                (steps, number) =
                    (self.binary(URem, number, count), self.binary(UDiv, number, count));
            }
            task.bind(
                [positions[axis]],
                [self.binary_nsw(Add, lower, self.binary_nsw(Mul, steps, step))],
            );
        }
        task.region(parallel.body)?;
        task.succeed(&[]);
        Ok(function)
    }

    fn capture(
        &self,
        layout: StructType<'c>,
        captures: PointerValue<'c>,
        position: u32,
    ) -> PointerValue<'c> {
        built(self.builder.build_struct_gep(layout, captures, position, ""))
    }
}

/// The values that `body`, the region of `op`, uses but does not define, in order of first use.
fn used_from_outside(module: &Module, op: Op, body: Region) -> Vec<Value> {
    let mut seen: FxHashSet<_> =
        module.arguments(module.entry_block(body)).iter().copied().collect();
    let mut outer = Vec::new();
    for inner in module.walk(op).into_iter().skip(1) {
        outer.extend(module.operands(inner).iter().filter(|&&value| seen.insert(value)));
        let blocks = module.regions(inner).iter().flat_map(|&region| module.blocks(region));
        seen.extend(
            blocks.flat_map(|&block| module.arguments(block)).copied().chain(module.results(inner)),
        );
    }
    outer
}
