//! Whether a convolution should use Winograd's method.
//!
//! It trades multiplications for two passes over memory and larger weights. Wide layers on large
//! images gain; on small images, fetching the weights is all that takes time.

use super::Planner;
use super::registers::UPDATES_PER_CYCLE;
use crate::nests::Loop;
use crate::optimise::winograd::Convolution;

/// A model's weights seldom stay in cache; one core fetches about this much from memory.
const WEIGHT_BYTES_PER_CYCLE: f64 = 8.0;
/// What one vector of a patch costs to transform, store and load again.
const TRANSFORM_CYCLES: f64 = 6.0;
/// The estimate is rough and the method rounds worse, so it must promise this much of a gain.
const MIN_SPEEDUP: f64 = 1.15;

/// The side of the best tile of results, unless the direct sum is better.
pub fn choose(planner: &Planner) -> Option<i64> {
    let convolution = Convolution::recognise(planner.module, planner.view)?;
    let Convolution { inputs, outputs, axes, .. } = convolution;
    let vectors = |channels: Loop| (channels.size() as f64 / planner.lanes as f64).ceil();
    let tiles = |tile: i64| {
        let along = axes.map(|axis| (axis.position.size() as f64 / tile as f64).ceil());
        let images = convolution.images.iter().filter_map(|each| each.extent.as_constant());
        along[0] * along[1] * images.product::<i64>() as f64
    };
    let product_cycles = |places: i64, tiles: f64| {
        let per_output = (places * inputs.size()) as f64;
        let arithmetic = per_output * vectors(outputs) * tiles / UPDATES_PER_CYCLE;
        arithmetic.max(
            per_output * outputs.size() as f64 * size_of::<f32>() as f64 / WEIGHT_BYTES_PER_CYCLE,
        )
    };
    let cycles = |tile: i64| {
        let places = (tile + 2).pow(2);
        let transforms =
            places as f64 * tiles(tile) * (vectors(inputs) + vectors(outputs)) * TRANSFORM_CYCLES;
        product_cycles(places, tiles(tile)) + transforms
    };
    // The transforms run across channels, which must be contiguous.
    let is_channels_last = convolution.input.stride(&inputs) == Some(1.into())
        && planner.view.writes.iter().all(|write| write.stride(&outputs) == Some(1.into()));
    let best = [2, 4].into_iter().min_by(|&a, &b| cycles(a).total_cmp(&cycles(b)))?;
    (is_channels_last && cycles(best) * MIN_SPEEDUP < product_cycles(9, tiles(1))).then_some(best)
}
