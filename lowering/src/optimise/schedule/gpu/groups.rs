//! Which tiles make up a work-group.

use rt_dialects::tloop::Schedule;

use super::Planner;

/// A launch has three dimensions, and the loops outside the innermost two share the last.
const GROUPED_LOOPS: usize = 3;

/// Fills a group from the innermost loop outwards, so that neighbouring work-items touch
/// neighbouring memory. Where operands are shared along rows and columns, the group is about
/// square, which has the least to fetch.
pub fn choose(planner: &Planner, nest: &mut Schedule) {
    let shares_operands = planner.inner_reads().any(|read| planner.view.repeats(read) > 1.0);
    let mut room = planner.gpu.group_items;
    let mut limit = if shares_operands { 1 << room.ilog2().div_ceil(2) } else { room };
    let tiles = |position: usize| {
        (planner.view.loops[position].size() as u64).div_ceil(nest.tile[position] as u64)
    };
    let innermost_first = nest.order.iter().rev().map(|&position| position as usize);
    for position in innermost_first.filter(|&position| tiles(position) > 1).take(GROUPED_LOOPS) {
        // Groups of equal size leave the fewest work-items idle in the last.
        let groups = tiles(position).div_ceil(limit as u64);
        nest.group[position] = match planner.view.loops[position].extent.as_constant() {
            Some(_) => tiles(position).div_ceil(groups) as i64,
            None => limit,
        };
        room /= nest.group[position];
        limit = room;
    }
}
