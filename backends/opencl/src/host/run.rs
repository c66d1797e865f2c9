//! One run of a plan.

use std::time::Duration;

use rt_ir::eval::{Datum, Frame, Lanes};
use rt_ir::{Diagnostic, Result, Value};
use rt_runtime::{Blob, Port, Tensor};

use super::{Action, Block, Extent, HostOp, Plan};
use crate::driver::{self, Argument, Driver, Event};
use crate::grid::Grid;
use crate::memory::{Memory, Slot};

/// A kernel that has been built.
pub struct Launcher {
    pub kernel: driver::Kernel,
    pub grid: Grid,
    /// The size of its groups on this device.
    pub local: Vec<usize>,
}

pub struct Run<'a> {
    plan: &'a Plan,
    driver: &'a Driver,
    memory: &'a mut Memory,
    launchers: &'a [Launcher],
    weights: &'a [Slot],
    scalars: Frame<'a>,
    memrefs: Vec<Option<Memref>>,
    /// The time of each of the plan's rows; empty unless the run is profiled.
    times: &'a mut [Duration],
    /// What has been queued since the device was last waited for, each with its row.
    untimed: Vec<(usize, Event)>,
}

#[derive(Clone)]
struct Memref {
    slot: Slot,
    shape: Vec<usize>,
}

impl<'a> Run<'a> {
    pub fn new(
        plan: &'a Plan,
        (driver, memory): (&'a Driver, &'a mut Memory),
        (launchers, weights): (&'a [Launcher], &'a [Slot]),
        times: &'a mut [Duration],
    ) -> Run<'a> {
        memory.reclaim();
        times.fill(Duration::ZERO);
        let (scalars, memrefs) =
            (Frame::new(&plan.scalars), vec![None; plan.scalars.value_count()]);
        Run {
            plan,
            driver,
            memory,
            launchers,
            weights,
            scalars,
            memrefs,
            times,
            untimed: Vec::new(),
        }
    }

    /// Runs `@main` on `inputs`, which fit its signature.
    pub fn main(mut self, inputs: &[Tensor], outputs: &[Port]) -> Result<Vec<Tensor>> {
        let main = &self.plan.main;
        for (&argument, input) in main.arguments.iter().zip(inputs) {
            let (slot, event) = self.memory.upload(self.driver, input.data())?;
            event.into_iter().for_each(|event| self.note(0, event));
            self.memrefs[argument.index()] = Some(Memref { slot, shape: input.shape().to_vec() });
        }
        self.block(main)?;
        let outputs =
            main.exit.iter().zip(outputs).map(|(&value, port)| self.download(value, port));
        let outputs = outputs.collect::<Result<_>>()?;
        self.driver.finish()?;
        self.read_clocks().map(|()| outputs)
    }

    fn block(&mut self, block: &Block) -> Result<()> {
        block.steps.iter().try_for_each(|step| {
            self.step(step).map_err(|error| match error.labels() {
                [] => error.with_label(step.location, "while running this"),
                _ => error,
            })
        })
    }

    fn step(&mut self, step: &HostOp) -> Result<()> {
        match step.action {
            Action::Scalar(op) => drop(self.scalars.run_op(op)?),
            Action::Report(value) => {
                let value = self.scalars.scalar(value)? as i64;
                self.scalars.reported_values().push(value);
            }
            Action::Weight(number) => {
                let shape =
                    self.plan.scalars.ty(step.results[0]).static_shape().unwrap_or_default();
                self.define(step, self.weights[number], shape);
            }
            Action::Allocate(ref extents) => {
                let shape = self.shape(extents)?;
                let slot =
                    self.memory.allocate(self.driver, self.bytes(step.results[0], &shape))?;
                self.define(step, slot, shape);
            }
            Action::Free(value) => self.memory.release(self.memref(value)?.slot),
            Action::View(source, ref extents) => {
                let Memref { slot, shape } = self.memref(source)?.clone();
                self.define(step, slot, extents.as_ref().map_or(Ok(shape), |it| self.shape(it))?);
            }
            Action::Dim { source, axis } => {
                let extent = self.memref(source)?.shape.get(self.scalars.scalar(axis)? as usize);
                let extent = *extent.ok_or_else(|| failed("this memref has no such axis"))?;
                self.set_scalar(step, extent as u64);
            }
            Action::Copy { source, target, row } => self.copy(source, target, row)?,
            Action::Load { base, index, row } => {
                let (mut bits, size) = ([0; 8], self.bytes(base, &[]));
                let offset = (self.scalars.scalar(index)? as usize).saturating_mul(size);
                self.read(base, offset, &mut bits[..size], row)?;
                self.set_scalar(step, u64::from_le_bytes(bits));
            }
            Action::Launch { kernel, ref arguments, ref counts, row } => {
                self.launch(&self.launchers[kernel], arguments, counts, row)?;
            }
            Action::If { condition, ref arms } => {
                let arm = &arms[usize::from(self.scalars.scalar(condition)? == 0)];
                self.block(arm)?;
                self.assign(&step.results, &arm.exit);
            }
            Action::While { ref initial, ref before, ref after } => {
                self.assign(&before.arguments, initial);
                self.block(before)?;
                while self.scalars.scalar(before.exit[0])? != 0 {
                    self.assign(&after.arguments, &before.exit[1..]);
                    self.block(after)?;
                    self.assign(&before.arguments, &after.exit);
                    self.block(before)?;
                }
                self.assign(&step.results, &before.exit[1..]);
            }
        }
        Ok(())
    }

    fn launch(
        &mut self,
        launcher: &Launcher,
        values: &[Value],
        counts: &[Value],
        row: usize,
    ) -> Result<()> {
        let count = |&count: &Value| Ok((self.scalars.scalar(count)? as i64).max(0) as usize);
        let counts = counts.iter().map(count).collect::<Result<Vec<_>>>()?;
        // OpenCL 1.2 has no empty launches.
        if counts.contains(&0) {
            return Ok(());
        }
        let global = launcher.grid.global_sizes(&counts, &launcher.local);
        let global = global.ok_or_else(|| failed("this has too many elements to count"))?;
        let argument = |&value: &Value| match &self.memrefs[value.index()] {
            Some(memref) => self.memory.buffer(memref.slot).map(Argument::Buffer).ok_or_else(freed),
            None => Ok(Argument::Size(self.scalars.scalar(value)? as i64)),
        };
        let arguments = values.iter().map(argument).collect::<Result<Vec<_>>>()?;
        let event = self.driver.launch(&launcher.kernel, &arguments, &global, &launcher.local)?;
        self.note(row, event);
        Ok(())
    }

    fn copy(&mut self, source: Value, target: Value, row: usize) -> Result<()> {
        let (from, to) = (self.memref(source)?, self.memref(target)?);
        let (slots, bytes) = ([from.slot, to.slot], self.bytes(source, &from.shape));
        if bytes > 0 && from.slot != to.slot {
            let [from, to] = self.memory.buffers_mut(slots).ok_or_else(freed)?;
            let event = self.driver.copy(from, to, bytes)?;
            self.note(row, event);
        }
        Ok(())
    }

    fn download(&mut self, value: Value, port: &Port) -> Result<Tensor> {
        let shape = self.memref(value)?.shape.clone();
        let (bytes, mut outcome) = (self.bytes(value, &shape), Ok(()));
        let row = self.plan.rows.len() - 1;
        let data = Blob::try_filled(bytes, |data| outcome = self.read(value, 0, data, row));
        let data =
            data.ok_or_else(|| failed(&format!("out of memory for the output `{}`", port.name)))?;
        outcome.map(|()| Tensor::new(port.dtype, shape, data).expect("the shape gave the length"))
    }

    fn read(&mut self, value: Value, offset: usize, data: &mut [u8], row: usize) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        let buffer = self.memory.buffer(self.memref(value)?.slot).ok_or_else(freed)?;
        let event = self.driver.read(buffer, offset, data)?;
        self.note(row, event);
        self.read_clocks()
    }

    fn note(&mut self, row: usize, event: Event) {
        if !self.times.is_empty() {
            self.untimed.push((row, event));
        }
    }

    /// Adds up the time of all that has been queued, which has finished.
    fn read_clocks(&mut self) -> Result<()> {
        for (row, event) in self.untimed.drain(..) {
            self.times[row] += self.driver.duration(&event)?;
        }
        Ok(())
    }

    /// Gives each of `targets` the scalar or memref of its source, all at once.
    fn assign(&mut self, targets: &[Value], sources: &[Value]) {
        self.scalars.assign(targets.iter().copied(), sources);
        let memrefs: Vec<_> = sources.iter().map(|it| self.memrefs[it.index()].clone()).collect();
        for (target, memref) in targets.iter().zip(memrefs) {
            self.memrefs[target.index()] = memref;
        }
    }

    fn define(&mut self, step: &HostOp, slot: Slot, shape: Vec<usize>) {
        self.memrefs[step.results[0].index()] = Some(Memref { slot, shape });
    }

    fn set_scalar(&mut self, step: &HostOp, bits: u64) {
        self.scalars.set(step.results[0], Datum::Lanes(Lanes::from_elem(bits, 1)));
    }

    fn memref(&self, value: Value) -> Result<&Memref> {
        self.memrefs[value.index()].as_ref().ok_or_else(|| failed("expected a buffer"))
    }

    fn shape(&self, extents: &[Extent]) -> Result<Vec<usize>> {
        let size = |&extent: &Extent| {
            let size = match extent {
                Extent::Fixed(size) => size,
                Extent::Computed(value) => self.scalars.scalar(value)? as i64,
            };
            usize::try_from(size)
                .map_err(|_| failed(&format!("a memref cannot have the extent {size}")))
        };
        extents.iter().map(size).collect()
    }

    /// The size of the memref `value` if it has `shape`. One that overflows fits no device.
    fn bytes(&self, value: Value, shape: &[usize]) -> usize {
        let element = self.plan.scalars.ty(value).dtype().map_or(size_of::<u64>(), |it| it.size());
        shape.iter().copied().fold(element, usize::saturating_mul)
    }
}

fn failed(message: &str) -> Diagnostic {
    Diagnostic::error("run::failed", message)
}

fn freed() -> Diagnostic {
    failed("this memory has been freed")
}
