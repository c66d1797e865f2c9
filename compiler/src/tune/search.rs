//! The search of `rt-tune`: for each kernel the rule's other candidates, and then a walk from the
//! best of those to whichever neighbour is faster.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use rt_dialects::tloop::Schedule;
use rt_lowering::schedules::{KernelEntry, candidates, neighbours, set_schedules};

use super::{Timing, Trial, Tuner};
use crate::Result;

/// A kernel that takes less of the model's time is left alone.
const MIN_SHARE: f64 = 0.003;

/// A candidate must take at most this share of the best one's time...
const REQUIRED_RATIO: f64 = 0.975;
/// ...in each of this many compilations, since each places code and data differently.
const MEASUREMENTS: usize = 3;

/// The share of the budget for which the tuned model is timed at the end.
const FINAL_SHARE: f64 = 0.05;
/// The compilations after the search, counted in trials.
const FINAL_TRIALS: u32 = 3;

/// What a search has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// The kernels that became faster, each with its time. There are none unless the model did too.
    pub gains: Vec<(KernelEntry, Timing)>,
    /// The whole model's time with the best schedules, if there were any to try.
    pub model: Option<Timing>,
    /// How many candidates were measured.
    pub tried: usize,
}

/// The search for one kernel.
struct Walk {
    kernel: usize,
    waiting: VecDeque<Vec<Schedule>>,
    seen: Vec<Vec<Schedule>>,
    /// The ratios so far of the first that is waiting.
    ratios: Vec<f64>,
    best: Vec<Schedule>,
    best_ratio: f64,
}

/// Searches until the `budget` is nearly spent, or nothing is left to try. After each compilation,
/// `progress` is told how many candidates have been measured.
pub fn search(
    tuner: &Tuner,
    budget: Duration,
    progress: &mut dyn FnMut(usize),
) -> Result<Findings> {
    let (start, mut walks) = (Instant::now(), start_walks(tuner)?);
    let (mut tried, mut trial_time) = (0, Duration::ZERO);
    while start.elapsed() + trial_time * (FINAL_TRIALS + 1) < budget.mul_f64(1.0 - FINAL_SHARE) {
        let (trial_start, chosen) = (Instant::now(), choose(tuner, &mut walks));
        if chosen.is_empty() {
            break;
        }
        let trials: Vec<Trial> =
            chosen.iter().map(|&it| (walks[it].kernel, &walks[it].waiting[0][..])).collect();
        let timings = tuner.time_each(&trials)?;
        for (walk, timing) in chosen.into_iter().zip(timings) {
            tried += usize::from(walks[walk].ratios.is_empty());
            walks[walk].judge(timing);
        }
        trial_time = trial_start.elapsed();
        progress(tried);
    }
    walks.retain(|walk| walk.best_ratio < 1.0);
    confirm(tuner, &walks, budget.mul_f64(FINAL_SHARE))
        .map(|findings| Findings { tried, ..findings })
}

fn start_walks(tuner: &Tuner) -> Result<Vec<Walk>> {
    let mut groups = HashSet::new();
    let leaders = tuner.kernels().iter().filter(|kernel| groups.insert(kernel.group));
    let least = leaders.map(|kernel| kernel.time).sum::<Duration>().mul_f64(MIN_SHARE);
    let mut walks = Vec::new();
    for (position, kernel) in tuner.kernels().iter().enumerate().filter(|(_, it)| it.time > least) {
        let best = kernel.entry.schedules.clone();
        let (waiting, seen) = (VecDeque::new(), vec![best.clone()]);
        let mut walk =
            Walk { kernel: position, waiting, seen, ratios: Vec::new(), best, best_ratio: 1.0 };
        walk.add(tuner, candidates(tuner.module(), kernel.nests[0])?);
        walks.push(walk);
    }
    Ok(walks)
}

/// The positions of the walks that take part in the next trial: of each group, the one that has
/// had the fewest turns.
fn choose(tuner: &Tuner, walks: &mut [Walk]) -> Vec<usize> {
    for walk in walks.iter_mut().filter(|walk| walk.waiting.is_empty()) {
        let nest = tuner.kernels()[walk.kernel].nests[0];
        walk.add(tuner, neighbours(tuner.module(), nest, &walk.best));
    }
    let mut order: Vec<usize> =
        (0..walks.len()).filter(|&it| !walks[it].waiting.is_empty()).collect();
    order.sort_by_key(|&it| walks[it].seen.len() - walks[it].waiting.len());
    let mut groups = HashSet::new();
    order.retain(|&it| groups.insert(tuner.kernels()[walks[it].kernel].group));
    order
}

impl Walk {
    fn add(&mut self, tuner: &Tuner, found: Vec<Vec<Schedule>>) {
        let (mut module, nest) = (tuner.module().clone(), tuner.kernels()[self.kernel].nests[0]);
        for schedules in found {
            if !self.seen.contains(&schedules)
                && set_schedules(&mut module, nest, &schedules).is_ok()
            {
                self.seen.push(schedules.clone());
                self.waiting.push_back(schedules);
            }
        }
    }

    /// Takes in the `timing` of the first candidate that is waiting.
    fn judge(&mut self, timing: Option<Timing>) {
        let gain =
            timing.map(Timing::ratio).filter(|&ratio| ratio <= self.best_ratio * REQUIRED_RATIO);
        self.ratios.extend(gain);
        if gain.is_some() && self.ratios.len() < MEASUREMENTS {
            return;
        }
        let (schedules, mut ratios) = (self.waiting.pop_front(), std::mem::take(&mut self.ratios));
        if let Some(schedules) = schedules.filter(|_| gain.is_some()) {
            ratios.sort_by(f64::total_cmp);
            (self.best, self.best_ratio) = (schedules, ratios[MEASUREMENTS / 2]);
        }
    }
}

/// Keeps those of the `winners` that still gain beside the others, if the whole model does.
fn confirm(tuner: &Tuner, winners: &[Walk], duration: Duration) -> Result<Findings> {
    let mut findings = Findings { gains: Vec::new(), model: None, tried: 0 };
    let all: Vec<Trial> = winners.iter().map(|walk| (walk.kernel, &walk.best[..])).collect();
    if all.is_empty() {
        return Ok(findings);
    }
    let mut kept = Vec::new();
    for (&(kernel, schedules), (_, timing)) in all.iter().zip(tuner.time_groups(&all)?) {
        if timing.ratio() < 1.0 {
            let mut entry = tuner.kernels()[kernel].entry.clone();
            entry.schedules = schedules.into();
            findings.gains.push((entry, timing));
            kept.push((kernel, schedules));
        }
    }
    if !kept.is_empty() {
        findings.model = Some(tuner.time_model(&kept, duration)?);
    }
    if findings.model.is_some_and(|timing| timing.ratio() >= 1.0) {
        findings.gains.clear();
    }
    Ok(findings)
}
