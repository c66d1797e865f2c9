//! Running a model once, or again and again with a clock.

use std::time::{Duration, Instant};

use rt_ir::Result;
use rt_runtime::Tensor;

use super::RunFlags;
use super::engine::Engine;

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

pub fn run(engine: &mut Engine, inputs: &[Tensor], flags: &RunFlags) -> Result<Measured> {
    let Some(duration) = flags.bench.or(flags.profile.then_some(PROFILE_TIME)) else {
        return repeat(engine, inputs, 1, Duration::ZERO);
    };
    repeat(engine, inputs, 1, duration / WARM_UP_DIVISOR)?;
    repeat(engine, inputs, MIN_RUNS, duration)
}

fn repeat(
    engine: &mut Engine,
    inputs: &[Tensor],
    min_runs: usize,
    duration: Duration,
) -> Result<Measured> {
    let (mut runs, mut kernels) = (Vec::new(), vec![Vec::new(); engine.kernels().len()]);
    let first = Instant::now();
    loop {
        let start = Instant::now();
        let outputs = engine.run(inputs)?;
        runs.push(start.elapsed());
        kernels.iter_mut().zip(engine.kernel_times()).for_each(|(times, time)| times.push(time));
        if runs.len() >= min_runs && first.elapsed() >= duration {
            kernels.iter_mut().chain([&mut runs]).for_each(|times| times.sort_unstable());
            return Ok(Measured {
                outputs,
                runs,
                kernels: kernels.iter().map(|times| median(times)).collect(),
            });
        }
    }
}

/// The median of at least one time, given in order.
pub fn median(sorted: &[Duration]) -> Duration {
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2
}
