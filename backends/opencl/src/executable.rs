//! A model that is ready to run on a device.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rt_dialects::func;
use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::backend::{self, Placement};
use rt_runtime::{Kernel, Signature, Tensor};

use crate::Device;
use crate::driver::Driver;
use crate::host::{Launcher, Plan, Run};
use crate::memory::{Memory, Slot};
use crate::source::Source;

/// Where a step runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A kernel, or a copy within the device's memory.
    Device,
    /// The host waits for one element, to branch on it, check it or take a size from it.
    Host,
    /// The inputs go to the device, or the outputs come back.
    Transfer,
}

impl Place {
    /// `device`, `host` or `transfer`.
    pub fn name(self) -> &'static str {
        match self {
            Place::Device => "device",
            Place::Host => "host",
            Place::Transfer => "transfer",
        }
    }
}

/// Built kernels and uploaded weights. It needs nothing more from its module.
pub struct Executable {
    /// The steps that are timed; none unless it was compiled for profiling.
    steps: Vec<Kernel>,
    placement: Placement,
    /// There is one queue and one set of buffers, so runs take turns.
    state: Mutex<State>,
}

struct State {
    signature: Signature,
    plan: Plan,
    launchers: Vec<Launcher>,
    weights: Vec<Slot>,
    times: Vec<Duration>,
    memory: Memory,
    driver: Driver,
}

impl Executable {
    /// Compiles `@main` of a module that was lowered to the vector stage for a GPU, and expanded.
    pub fn new(module: &Module, device: Device, is_profiled: bool) -> Result<Executable> {
        let signature = func::signature(module)?;
        let max_team =
            device.max_group_sides.iter().take(1).copied().fold(device.max_group, usize::min);
        let source = Source::new(module, max_team)?;
        let plan = Plan::new(module, &source.kernels)?;
        device.check(source.f64_use)?;

        let (driver, mut memory) = (Driver::open(device, is_profiled)?, Memory::default());
        let mut weights = Vec::new();
        for &(elements, location) in &plan.weights {
            let uploaded = module.tensor(elements).and_then(|it| memory.upload(&driver, it.data()));
            let (slot, _) = uploaded.map_err(|error| error.with_label(location, "needed here"))?;
            memory.keep(slot);
            weights.push(slot);
        }
        let launchers = build(&driver, module, source)?;
        let timed = if is_profiled { plan.rows.len() } else { 0 };
        let placement = Placement::Device {
            name: driver.device.name().to_owned(),
            kernels: plan.places[..timed].iter().map(|place| place.name()).collect(),
        };
        let steps = plan.rows[..timed].to_vec();
        let times = vec![Duration::ZERO; timed];
        let state = State { signature, plan, launchers, weights, times, memory, driver };
        Ok(Executable { steps, placement, state: Mutex::new(state) })
    }
}

impl backend::Executable for Executable {
    /// A failed check is reported at the op that made it. Times are by the device's clock.
    fn run(&self, inputs: &[Tensor]) -> Result<backend::Run> {
        let state = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let fits = state.signature.check(inputs);
        fits.map_err(|error| Diagnostic::error("run::input", error.to_string()))?;
        let device = (&state.driver, &mut state.memory);
        let code = (&state.launchers[..], &state.weights[..]);
        let run = Run::new(&state.plan, device, code, &mut state.times);
        match run.main(inputs, &state.signature.outputs) {
            Ok(outputs) => Ok(backend::Run::new(outputs, state.times.clone())),
            Err(error) => {
                // Work may still be queued, and the caller may be about to exit.
                _ = state.driver.finish();
                Err(error)
            }
        }
    }

    fn placement(&self) -> Placement {
        self.placement.clone()
    }

    fn kernels(&self) -> &[Kernel] {
        &self.steps
    }
}

/// Only building a kernel tells how large its groups can be. If that is less than its team, the
/// program is written again for smaller teams.
fn build(driver: &Driver, module: &Module, source: Source) -> Result<Vec<Launcher>> {
    if source.kernels.is_empty() {
        return Ok(Vec::new());
    }
    for kernel in &source.kernels {
        let parameters = module.arguments(module.entry_block(module.regions(kernel.function)[0]));
        if parameters.len() * size_of::<u64>() > driver.device.max_argument_bytes {
            let error = driver.device.lacks(&format!("room for {} arguments", parameters.len()));
            return Err(
                error.with_label(module.location(kernel.function), "this kernel takes them")
            );
        }
    }
    let (program, mut launchers) = (driver.build(&source.text)?, Vec::new());
    for translated in source.kernels {
        let (kernel, max_group) = driver.kernel(&program, &translated.name)?;
        if translated.grid.team > max_group.max(1) {
            return build(driver, module, Source::new(module, max_group)?);
        }
        let local = translated.grid.local_sizes(max_group, &driver.device.max_group_sides);
        launchers.push(Launcher { kernel, grid: translated.grid, local });
    }
    Ok(launchers)
}
