//! Finding the tiles on which Winograd's method would be less accurate than the direct sum.
//!
//! The direct sum of a result rounds in proportion to the elements of its own 3x3 window. The
//! method mixes the whole patch of a tile into each result, and relies on cancellation to take the
//! other elements out again, so it rounds in proportion to the patch. That is as good while all
//! windows are about as large as their patch. It is not when the patch has an infinity or an
//! outlier, or when a window is zero and its result must be exactly zero.
//!
//! Each window holds one of the 2x2 blocks in the middle of its patch, so those bound it from below:
//!
//! ```text
//! . . . . . .
//! . a a b b .       least  = the smallest sum of magnitudes among the blocks a, b, c and d
//! . a a b b .       total  = the sum of magnitudes of the patch
//! . c c d d .       margin = credit * least² - debit * (total / MAX_PATCH_TO_BLOCK)²
//! . c c d d .
//! . . . . . .       A tile is accurate if the margins of its input channels sum to at least 0.
//! ```
//!
//! `credit` and `debit` say how much a channel matters, and come from its weights. A NaN or an
//! overflow anywhere makes the comparison false, and so also selects the direct sum.

use rt_dialects::arith::{self, FloatPredicate};
use rt_dialects::math;
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Builder, Expr, FloatKind, Type, Value};
use rt_runtime::Tensor;

use super::weights::Weights;
use crate::nests::{Body, compute};

/// How many times larger than its smallest block a patch may be. On even data it is 9 times, and
/// after a ReLU about twice that.
const MAX_PATCH_TO_BLOCK: f64 = 64.0;

/// The margin that a patch which is not all zeros must have. Without it, data whose squares
/// underflow would pass for zeros.
const MIN_MARGIN: f64 = 1e-30;

/// With larger weights, the transforms could overflow on data whose squares do not.
const MAX_WEIGHT: f32 = 1e12;

/// A tap this many times smaller than the largest of its filter counts as zero.
const NEGLIGIBLE_TAP: f32 = 1024.0;

/// A block vouches for a window only if the result depends on it. This share of an output's taps
/// may be zero: less than one place of the nine, so that no place is ignored in all its filters.
const MAX_NEGLIGIBLE_SHARE: f64 = 0.1;

/// For each input channel, what its smallest block and its whole patch count for.
pub struct ChannelFactors {
    /// As `debits`, but 0 for a channel that some output ignores: it cannot vouch for that output.
    credits: Vec<f64>,
    /// The channel's share of the squared weights of an output, on average over the outputs.
    debits: Vec<f64>,
}

/// What matters about one 3x3 filter.
#[derive(Clone, Copy)]
struct FilterSize {
    largest: f32,
    negligible_taps: u8,
}

impl ChannelFactors {
    /// The factors for `weights`, or why no test of the data could vouch for the results.
    pub fn of(weights: &Weights) -> Result<ChannelFactors, &'static str> {
        let mut outputs = filter_sizes(weights)?;
        // An output whose weights are all zero is exact by either method.
        outputs.retain(|filters| filters.iter().any(|filter| filter.largest > 0.0));

        let mut debits = vec![0.0; weights.input_count];
        let mut is_ignored = vec![false; weights.input_count];
        for filters in &outputs {
            let square = |filter: &FilterSize| f64::from(filter.largest).powi(2);
            let scale = 1.0 / (filters.iter().map(square).sum::<f64>() * outputs.len() as f64);
            for (input, filter) in filters.iter().enumerate() {
                debits[input] += square(filter) * scale;
                is_ignored[input] |= filter.largest == 0.0;
            }
        }
        let credit = |(&debit, &is_ignored)| if is_ignored { 0.0 } else { debit };
        let credits: Vec<f64> = debits.iter().zip(&is_ignored).map(credit).collect();

        let total_credit: f64 = credits.iter().sum();
        let is_sparse = |filters: &Vec<FilterSize>| {
            let lost = |(filter, credit): (&FilterSize, &f64)| {
                credit * f64::from(filter.negligible_taps) / 9.0
            };
            filters.iter().zip(&credits).map(lost).sum::<f64>()
                > MAX_NEGLIGIBLE_SHARE * total_credit
        };
        // The debits sum to 1. With less than half of that in credit, ordinary tiles would fail.
        if total_credit < 0.5 || outputs.iter().any(is_sparse) {
            return Err("many of its weights are zero");
        }
        Ok(ChannelFactors { credits, debits })
    }

    /// A row of credits and a row of debits, as [`PatchSizes::margin`] reads them.
    pub fn to_tensor(&self) -> Tensor {
        let debits = self.debits.iter().map(|debit| debit / MAX_PATCH_TO_BLOCK.powi(2));
        let factors = self.credits.iter().copied().chain(debits);
        let factors: Vec<f32> = factors.map(|factor| factor as f32).collect();
        Tensor::from_elements(&[2, self.credits.len()], &factors)
    }
}

/// The size of each filter, by output and input channel.
fn filter_sizes(weights: &Weights) -> Result<Vec<Vec<FilterSize>>, &'static str> {
    let filter = weights.filters();
    let mut outputs = Vec::with_capacity(weights.output_count);
    for output in 0..weights.output_count {
        let mut sizes = Vec::with_capacity(weights.input_count);
        for input in 0..weights.input_count {
            let taps = filter(input, output).map(|row| row.map(f32::abs));
            let taps = taps.as_flattened();
            // Magnitudes are ordered as their bits are, with NaN above all.
            let largest = f32::from_bits(taps.iter().map(|tap| tap.to_bits()).fold(0, u32::max));
            if largest.is_nan() || largest > MAX_WEIGHT {
                return Err("one of its weights is huge, infinite or NaN");
            }
            let negligible = taps.iter().filter(|&&tap| tap * NEGLIGIBLE_TAP < largest);
            sizes.push(FilterSize { largest, negligible_taps: negligible.count() as u8 });
        }
        outputs.push(sizes);
    }
    Ok(outputs)
}

/// The sums of magnitudes over the blocks of one patch, as its elements are read.
pub struct PatchSizes {
    blocks_per_side: i64,
    /// Each block in row-major order, and then the rim around them.
    sums: Vec<Option<Value>>,
}

impl PatchSizes {
    /// For the patch of a tile with `side` results along each axis.
    pub fn new(side: i64) -> PatchSizes {
        let blocks_per_side = side / 2;
        PatchSizes { blocks_per_side, sums: vec![None; blocks_per_side.pow(2) as usize + 1] }
    }

    /// Counts the `element` at `offset` in the patch.
    pub fn add(&mut self, body: &mut Body, offset: [i64; 2], element: Value) {
        let [row, column] = offset.map(|along| (along - 1).div_euclid(2));
        let blocks = 0..self.blocks_per_side;
        let position = if blocks.contains(&row) && blocks.contains(&column) {
            (row * self.blocks_per_side + column) as usize
        } else {
            self.sums.len() - 1
        };
        let magnitude = body.value(math::AbsF::new(element));
        self.sums[position] = Some(match self.sums[position] {
            Some(sum) => body.value(arith::AddF::new(sum, magnitude)),
            None => magnitude,
        });
    }

    /// The margin of the patch, which is of the input `channel`. `exists` gives the conditions
    /// under which the tile has a result at an offset: a tile may hang over the image's edge.
    pub fn margin(
        &self,
        body: &mut Body,
        factors: Value,
        channel: Expr,
        mut exists: impl FnMut([i64; 2]) -> Vec<Bound>,
    ) -> Value {
        let sums: Vec<Value> = self.sums.iter().flatten().copied().collect();
        let (&rim, blocks) = sums.split_last().expect("all elements have been added");
        let mut total = rim;
        for &block in blocks {
            total = body.value(arith::AddF::new(total, block));
        }
        let mut least = blocks[0];
        for (number, &block) in (0..).zip(blocks).skip(1) {
            let first_result = [number / self.blocks_per_side, number % self.blocks_per_side];
            let bounds = exists(first_result.map(|along| 2 * along));
            least = body.guard(&bounds, &[least], |body| vec![smaller(body, least, block)])[0];
        }

        let mut weighted_square = |size: Value, row: i64| {
            let factor = body.read(factors, &[row.into(), channel]);
            let square = body.value(arith::MulF::new(size, size));
            body.value(arith::MulF::new(square, factor))
        };
        let credit = weighted_square(least, 0);
        let debit = weighted_square(total, 1);
        let floor = body.value(arith::Constant::float(MIN_MARGIN, Type::float(FloatKind::F32)));
        let floor = smaller(body, total, floor);
        let debit = body.value(arith::AddF::new(debit, floor));
        body.value(arith::SubF::new(credit, debit))
    }
}

/// One instruction, unlike `arith.minimumf`. A NaN reaches the margin through the total anyway.
fn smaller(body: &mut Body, a: Value, b: Value) -> Value {
    let is_less = body.value(arith::CmpF::new(FloatPredicate::Olt, a, b));
    body.value(arith::Select::new(is_less, a, b))
}

/// Whether each tile is accurate, from its `margins` by tile and input channel.
pub fn judge_tiles(builder: &mut Builder, margins: Value) -> Value {
    let &[tiles, channels] = builder.module.ty(margins).shape().unwrap_or_default() else {
        unreachable!("the margins are a matrix")
    };
    compute(builder, Type::tensor([tiles], Type::int(1)), |body, tile| {
        let margin = |body: &mut Body, channel: &[Expr]| body.read(margins, &[tile[0], channel[0]]);
        let sum = body.reduce(ReduceKind::Add, &[channels], margin);
        let zero = body.value(arith::Constant::float(0.0, Type::float(FloatKind::F32)));
        body.value(arith::CmpF::new(FloatPredicate::Oge, sum, zero))
    })
}
