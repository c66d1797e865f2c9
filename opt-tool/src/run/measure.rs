//! Running a model once, or again and again with a clock.

use std::time::{Duration, Instant};

use rt_compiler::{Bound, CompiledModel, Result};
use rt_runtime::Tensor;

use super::flags::RunFlags;

/// How long `--profile` measures for, unless `--bench` says.
const PROFILE_TIME: Duration = Duration::from_millis(500);
/// The fewest timed runs that have a median worth the name.
const MIN_RUNS: usize = 3;
/// Caches, page tables and clock speed settle first, for this fraction of the measuring time.
const WARM_UP_DIVISOR: u32 = 10;

pub struct Measured {
    /// From the last run.
    pub outputs: Vec<Tensor>,
    /// The time of each run after the warm-up, shortest first.
    pub runs: Vec<Duration>,
    /// The median time of each profiled kernel.
    pub kernels: Vec<Duration>,
}

pub fn run(model: &CompiledModel, inputs: &[Tensor], flags: &RunFlags) -> Result<Measured> {
    if let Some(steps) = flags.steps {
        let mut session = model.start();
        (1..steps.get()).try_for_each(|_| session.advance(inputs))?;
        let start = Instant::now();
        let outputs = session.step(inputs)?.to_vec();
        return Ok(Measured { outputs, runs: vec![start.elapsed()], kernels: Vec::new() });
    }
    let bound = model.bind(inputs)?;
    let duration = match flags.bench {
        Some(duration) => duration,
        None if flags.profile => PROFILE_TIME,
        None => return repeat(&bound, 1, Duration::ZERO),
    };
    repeat(&bound, 1, duration / WARM_UP_DIVISOR)?;
    repeat(&bound, MIN_RUNS, duration)
}

fn repeat(model: &Bound, min_runs: usize, duration: Duration) -> Result<Measured> {
    let mut runs = Vec::new();
    let mut kernels: Vec<Vec<Duration>> = Vec::new();
    let first = Instant::now();
    loop {
        let start = Instant::now();
        let run = model.run()?;
        runs.push(start.elapsed());
        kernels.resize_with(run.kernel_times.len(), Vec::new);
        for (times, time) in kernels.iter_mut().zip(run.kernel_times) {
            times.push(time);
        }
        if runs.len() >= min_runs && first.elapsed() >= duration {
            kernels.iter_mut().chain([&mut runs]).for_each(|times| times.sort_unstable());
            let kernels = kernels.iter().map(|times| median(times)).collect();
            return Ok(Measured { outputs: run.outputs, runs, kernels });
        }
    }
}

/// The median of at least one time, given in order.
pub fn median(sorted: &[Duration]) -> Duration {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2
}
