//! The schedules that the default rule passes over, and its cost model, for a search to use.

use rt_dialects::tloop::Schedule;
use rt_ir::{Module, Op, Result};

use super::registers::{self, RegisterTile};
use super::{Planner, algorithm};
use crate::Cpu;
use crate::nests::NestView;
use crate::optimise::split::Sum;
use crate::optimise::winograd::Convolution;
use crate::schedules::{NodeSettings, scheduled_ops, schedules_of};

/// Beyond this many, the cost model is seldom wrong about a register tile.
const MAX_TILES: usize = 12;

/// The most that a schedule may have.
const MAX_BLOCKS: i64 = 16;

/// Other schedules for the scheduled `nest` of a CPU: other algorithms, and then other register
/// tiles, the most promising first. Each has the tasks and prefetches that the rule gives it.
pub fn candidates(module: &Module, nest: Op) -> Result<Vec<Vec<Schedule>>> {
    let target = Cpu::of(module, "a search for schedules")?;
    let Some(view) = NestView::of_unordered(module, nest) else { return Ok(Vec::new()) };
    let (planner, present) = (Planner::new(module, &view, &target), schedules_of(module, nest));
    let mut found = Vec::new();

    let is_open = NodeSettings::of(module, nest).winograd.is_none();
    if let Some(convolution) = Convolution::recognise(module, &view).filter(|_| is_open) {
        let tiles = algorithm::accurate_tiles(&planner, &convolution);
        for winograd in [None].into_iter().chain(tiles.iter().copied().map(Some)) {
            let strip =
                winograd.and_then(|tile| algorithm::choose_strip(&planner, &convolution, tile));
            let mut other = present.clone();
            (other[0].winograd, other[0].strip, other[0].blocks) = (winograd, strip, None);
            found.push(other);
        }
    }

    // Winograd's method replaces the nest, and its tile with it.
    if present[0].winograd.is_none() {
        let streaming =
            [1, 2, 4, 8].map(|vectors| RegisterTile { vectors, ..RegisterTile::SINGLE });
        let tiles =
            if view.reductions.is_empty() { streaming.into() } else { registers::ranked(&planner) };
        for tile in tiles.into_iter().take(MAX_TILES) {
            let plan = planner.plan_with(tile);
            let planned = |op| plan.iter().find(|(other, _)| *other == op).map(|it| it.1.clone());
            found.extend(
                scheduled_ops(module, nest).into_iter().map(planned).collect::<Option<_>>(),
            );
        }
    }
    Ok(distinct(found, &present))
}

/// What differs from the `schedules` of `nest` in one choice, other than the register tile.
pub fn neighbours(module: &Module, nest: Op, schedules: &[Schedule]) -> Vec<Vec<Schedule>> {
    let Some(view) = NestView::of(module, nest) else { return Vec::new() };
    let mut found = Vec::new();
    let mut change = |position: usize, edit: &dyn Fn(&mut Schedule)| {
        let mut other = schedules.to_vec();
        edit(&mut other[position]);
        found.push(other);
    };
    let own = &schedules[0];

    if own.winograd.is_some() {
        let strips = own
            .strip
            .map_or([Some(12), Some(24), Some(48)], |it| [None, Some(it * 2), Some(it / 2 + 1)]);
        for strip in strips.into_iter().filter(|_| view.output_arguments.len() == 1) {
            change(0, &|it| it.strip = strip);
        }
        return distinct(found, schedules);
    }

    // A nest without tasks is too small to share, or one thread's already.
    if own.task.iter().any(|&tiles| tiles > 0) {
        for (position, each) in view.loops.iter().enumerate() {
            let whole = (each.size() + own.tile[position] - 1) / own.tile[position];
            let tiles = if own.task[position] == 0 { whole } else { own.task[position] };
            for other in [tiles * 2, tiles / 2].into_iter().filter(|&it| it > 0 && it < 2 * whole) {
                change(0, &|it| it.task[position] = other);
            }
        }
    }
    if view.is_ordered || view.reductions.is_empty() {
        return distinct(found, schedules);
    }

    if let Some(vector) = own.vector {
        change(0, &|it| super::move_innermost(&mut it.order, vector as usize));
        change(0, &|it| it.prefetch = !it.prefetch);
        change(0, &|it| it.prefetch_results = !it.prefetch_results);
        for steps in own.prefetch_steps.map_or([Some(8), Some(24)], |it| [None, Some(it * 3)]) {
            change(0, &|it| it.prefetch_steps = steps);
        }
        let is_splittable = Sum::recognise(module, &view).is_some()
            && schedules.iter().all(|it| !it.dot)
            && vector as usize + 1 == view.loops.len();
        let blocks = own.blocks.unwrap_or(1);
        for count in
            [blocks * 2, blocks / 2].into_iter().filter(|&it| is_splittable && it <= MAX_BLOCKS)
        {
            change(0, &|it| it.blocks = Some(count).filter(|&count| count > 1));
        }
    }
    for unroll in [1, 2, 4] {
        change(schedules.len() - 1, &|it| it.unroll = unroll);
    }
    distinct(found, schedules)
}

/// The cycles that the default rule expects `nest` to take on one core, under `schedules`. It has
/// an opinion only of a nest with reductions, and only of its algorithm and register tile.
pub fn estimate_cycles(module: &Module, nest: Op, schedules: &[Schedule]) -> Option<f64> {
    let target = Cpu::of(module, "").ok()?;
    let view = NestView::of_unordered(module, nest).filter(|view| !view.reductions.is_empty())?;
    let own = schedules.first().filter(|own| own.tile.len() == view.loops.len())?;
    let planner = Planner::new(module, &view, &target);
    if own.winograd.is_some() {
        return Some(algorithm::cycles(
            &planner,
            &Convolution::recognise(module, &view)?,
            own.winograd,
        ));
    }
    let copies = |position: usize| (own.tile[position] / own.width(position)).max(1);
    let vector = own.vector.map(|position| position as usize).filter(|&it| it < own.tile.len());
    let row_loop = (0..own.tile.len()).find(|&it| Some(it) != vector && own.tile[it] > 1);
    let tile = RegisterTile {
        row_loop,
        rows: row_loop.map_or(1, copies),
        vectors: vector.map_or(1, copies),
    };
    Some(registers::cycles(&planner, &tile))
}

fn distinct(all: Vec<Vec<Schedule>>, known: &[Schedule]) -> Vec<Vec<Schedule>> {
    let mut kept = Vec::new();
    for schedules in all {
        if schedules != known && !kept.contains(&schedules) {
            kept.push(schedules);
        }
    }
    kept
}
