//! Timing models against each other on a machine whose speed drifts.

use std::time::{Duration, Instant};

use rt_runtime::Tensor;

use crate::{CompiledModel, Result};

/// How long the models of one trial are run for, together.
pub const TRIAL: Duration = Duration::from_millis(500);

/// Each model has this many turns, however long they take.
const MIN_TURNS: usize = 3;

/// The timed runs of one turn. One more comes first, to fill the caches and wake the threads.
const RUNS_IN_A_TURN: usize = 3;

/// The time of something with its old schedules and with new ones, measured in turns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Timing {
    /// With the old ones.
    pub before: Duration,
    /// With the new ones.
    pub after: Duration,
}

impl Timing {
    /// The new time over the old.
    pub fn ratio(self) -> f64 {
        // A kernel in a branch may not have run at all.
        if self.before.is_zero() { 1.0 } else { self.after.div_duration_f64(self.before) }
    }
}

pub struct Profile {
    pub whole: Duration,
    /// The nodes of each call, and its time.
    pub calls: Vec<(String, Duration)>,
}

pub fn profile_in_turns<const N: usize>(
    models: [&CompiledModel; N],
    inputs: &[Tensor],
    duration: Duration,
) -> Result<[Profile; N]> {
    let bound = models.iter().map(|model| model.bind(inputs)).collect::<Result<Vec<_>>>()?;
    let mut samples = [const { Vec::<(Duration, Vec<Duration>)>::new() }; N];
    let start = Instant::now();
    while samples[0].len() < MIN_TURNS * RUNS_IN_A_TURN || start.elapsed() < duration {
        for (model, samples) in bound.iter().zip(&mut samples) {
            model.run()?;
            for _ in 0..RUNS_IN_A_TURN {
                let start = Instant::now();
                let run = model.run()?;
                samples.push((start.elapsed(), run.kernel_times));
            }
        }
    }
    Ok(std::array::from_fn(|index| {
        let (kernels, samples) = (models[index].kernels(), &samples[index]);
        let calls = kernels.iter().enumerate().map(|(call, kernel)| {
            (kernel.nodes.clone(), typical(samples.iter().map(|(_, calls)| calls[call])))
        });
        Profile { whole: typical(samples.iter().map(|&(whole, _)| whole)), calls: calls.collect() }
    }))
}

/// The lower quartile. Noise only adds time, and the least of all is too much a matter of luck.
fn typical(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort_unstable();
    times[times.len() / 4]
}
