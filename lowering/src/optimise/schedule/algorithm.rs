//! Whether a convolution should use Winograd's method.
//!
//! It trades multiplications for two passes over memory and larger weights. Wide layers on large
//! images gain; on small images, fetching the weights is all that takes time.

use rt_dialects::tloop::Schedule;

use super::Planner;
use super::registers::UPDATES_PER_CYCLE;
use crate::nests::Loop;
use crate::optimise::winograd::Convolution;
use crate::schedules::NodeSettings;

/// A model's weights seldom stay in cache; one core fetches about this much from memory.
const WEIGHT_BYTES_PER_CYCLE: f64 = 8.0;
/// What one vector of a patch costs to transform, store and load again.
const TRANSFORM_CYCLES: f64 = 6.0;
/// The transforms run across channels. A tensor in another layout costs this for each vector.
const TRANSPOSE_CYCLES: f64 = 12.0;
/// The estimate is rough and the method rounds worse, so it must promise this much of a gain.
const MIN_SPEEDUP: f64 = 1.15;

/// A shorter strip would fetch the filters faster than the last-level cache gives them...
const MIN_STRIP: i64 = 12;
/// ...and a longer one gains nothing.
const MAX_STRIP: i64 = 64;
/// Two whole register tiles of rows. An image of symbolic size may have few tiles.
const SYMBOLIC_STRIP: i64 = 24;
/// Fewer strips could not be shared evenly among threads.
const MIN_STRIPS: i64 = 12;
/// What a strip costs beyond its tiles, in tiles.
const STRIP_OVERHEAD: f64 = 0.5;

/// Fills in the `winograd` and `strip` of `schedule`, unless the direct sum is better.
pub fn choose(planner: &Planner, schedule: &mut Schedule) {
    let Some(convolution) = Convolution::recognise(planner.module, planner.view) else { return };
    schedule.winograd = choose_tile(planner, &convolution, 1.0);
    schedule.strip = schedule.winograd.and_then(|tile| choose_strip(planner, &convolution, tile));
}

/// About how many tiles cover the results.
fn tile_count(convolution: &Convolution, tile: i64) -> f64 {
    let along = convolution.axes.map(|axis| (axis.position.size() as f64 / tile as f64).ceil());
    let images = convolution.images.iter().filter_map(|each| each.extent.as_constant());
    along[0] * along[1] * images.map(|count| count as f64).product::<f64>()
}

/// The tiles in a strip whose patches and products take at most half of the cache.
pub fn choose_strip(planner: &Planner, convolution: &Convolution, tile: i64) -> Option<i64> {
    let channels = convolution.inputs.size() + convolution.outputs.size();
    let tile_bytes = (tile + 2).pow(2) * channels * size_of::<f32>() as i64;
    let has_one_result = planner.view.output_arguments.len() == 1;
    let tiles = tile_count(convolution, tile);
    let fitting = planner.target.l2_bytes / 2 / tile_bytes;
    if convolution.axes.iter().any(|axis| axis.position.extent.as_constant().is_none()) {
        let strip = fitting.min(SYMBOLIC_STRIP);
        return Some(strip).filter(|_| strip >= MIN_STRIP && has_one_result);
    }
    let most = fitting.min(tiles as i64 / MIN_STRIPS);
    let cost = |strip: i64| (tiles / strip as f64).ceil() * (strip as f64 + STRIP_OVERHEAD);
    let best = (MIN_STRIP..=most.min(MAX_STRIP)).min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
    best.filter(|_| has_one_result)
}

/// Whether Winograd's method would beat a direct sum that was `speedup` times as fast.
pub fn beats_faster_sum(planner: &Planner, speedup: f64) -> bool {
    let convolution = Convolution::recognise(planner.module, planner.view);
    convolution.is_some_and(|it| choose_tile(planner, &it, speedup).is_some())
}

/// The side of the best tile of results, if it beats a direct sum that is `speedup` times as fast.
fn choose_tile(planner: &Planner, convolution: &Convolution, speedup: f64) -> Option<i64> {
    if let Some(tile) = NodeSettings::of(planner.module, planner.view.op).winograd {
        return Some(tile).filter(|&tile| tile != 0);
    }
    let cycles = |tile| cycles(planner, convolution, tile);
    let best = accurate_tiles(planner, convolution)
        .iter()
        .copied()
        .min_by(|&a, &b| cycles(Some(a)).total_cmp(&cycles(Some(b))));
    best.filter(|_| cycles(best) * MIN_SPEEDUP * speedup < cycles(None))
}

/// The sides of the tiles that round little enough. The larger amplifies the rounding of the element
/// in the inner corner of a window sixteenfold, and with wide padding that is the window's only term.
pub fn accurate_tiles(planner: &Planner, convolution: &Convolution) -> &'static [i64] {
    if convolution.has_wide_padding(planner.module, planner.view) { &[2] } else { &[2, 4] }
}

/// The estimated cycles of Winograd's method with this `tile`, or else of the direct sum.
pub fn cycles(planner: &Planner, convolution: &Convolution, tile: Option<i64>) -> f64 {
    let Convolution { inputs, outputs, .. } = *convolution;
    let vectors = |channels: Loop| (channels.size() as f64 / planner.lanes as f64).ceil();
    let tiles = |tile| tile_count(convolution, tile);
    let product_cycles = |places: i64, tiles: f64| {
        let per_output = (places * inputs.size()) as f64;
        let arithmetic = per_output * vectors(outputs) * tiles / UPDATES_PER_CYCLE;
        arithmetic.max(
            per_output * outputs.size() as f64 * size_of::<f32>() as f64 / WEIGHT_BYTES_PER_CYCLE,
        )
    };
    let sides = [
        (convolution.has_contiguous_input(), inputs),
        (convolution.has_contiguous_output(planner.view), outputs),
    ];
    let transposed = sides.into_iter().filter(|side| !side.0).map(|side| vectors(side.1));
    let transposes = transposed.sum::<f64>() * tiles(1) * TRANSPOSE_CYCLES;
    let Some(tile) = tile else { return product_cycles(9, tiles(1)) };
    let places = (tile + 2).pow(2);
    let transforms =
        places as f64 * tiles(tile) * (vectors(inputs) + vectors(outputs)) * TRANSFORM_CYCLES;
    product_cycles(places, tiles(tile)) + transforms + transposes
}
