//! Finding the tiles on which Winograd's method would be less accurate than the direct sum.
//!
//! The direct sum of a result rounds in proportion to the elements of its own 3x3 window. The
//! method mixes the whole patch of a tile into each result, and relies on cancellation to take the
//! other elements out again, so it rounds in proportion to the patch. That is as good while all
//! windows are about as large as their patch. It is not when the patch has an infinity or an
//! outlier, or when a window is zero and its result must be exactly zero.
//!
//! Each window holds one of the 2x2 blocks in the middle of its patch, so those bound it from below.
//! The rim is cut into groups of four too, and the size of a group is the sum of its magnitudes.
//! The transforms amplify the rounding of the middle far more than that of the rim, so there each
//! element counts by itself: in a sum, a lone large one would pass for four moderate ones.
//!
//! ```text
//! . . . . . .
//! . a a b b .       least  = the smallest size among the blocks a, b, c and d
//! . a a b b .       energy = the sum of the squared elements of those blocks
//! . c c d d .                + RIM_WEIGHT * the sum of the squared sizes of the rim's groups
//! . c c d d .       margin = credit * least² - debit * energy / MAX_PATCH_TO_BLOCK²
//! . . . . . .       A channel is a witness if credit * least² is above 0.
//! ```
//!
//! `credit` and `debit` say how much an input channel matters, and come from its weights. A tile is
//! accurate if it is all zeros, or if the margins of its channels sum to more than 0 and several of
//! them are witnesses. A NaN or an overflow makes the comparison false.

use rt_dialects::arith::{self, FastMath, FloatPredicate};
use rt_dialects::math;
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Builder, Expr, FloatKind, Type, Value};
use rt_runtime::Tensor;

use super::weights::Weights;
use crate::nests::{Body, compute};

/// How many times larger than its smallest block the root of a patch's energy may be. On even data
/// it is under 2 times, and in trained ResNets one tile in a thousand exceeds this. At this ratio,
/// an outlier in the worst place costs a result about 60 roundings of its terms' magnitudes.
const MAX_PATCH_TO_BLOCK: f64 = 8.0;

/// An element of the rim is amplified a quarter as much as the worst one of the middle.
const RIM_WEIGHT: f64 = 1.0 / 16.0;

/// A sum of one or two terms is small whenever their weights happen to be, so this many channels
/// must be witnesses...
const MAX_WITNESSES: usize = 8;
/// ...or one in this many of a narrow layer. After a ReLU, a quarter of them or more usually are.
const CHANNELS_PER_WITNESS: usize = 6;

/// The margin that a patch which is not all zeros must have. Without it, data whose squares
/// underflow would pass for zeros.
const MIN_MARGIN: f64 = 1e-30;

/// With larger weights, the transforms could overflow on data whose squares do not.
const MAX_WEIGHT: f32 = 1e12;

/// A tap this many times smaller than the largest of its filter is negligible.
const NEGLIGIBLE_TAP: f32 = 1024.0;

/// A block vouches for a window only if the result depends on it. This share of an output's taps
/// may be negligible: less than one place of the nine, so that no place is ignored in all its filters.
const MAX_NEGLIGIBLE_SHARE: f64 = 0.1;

/// For each input channel, what its smallest block and its whole patch count for.
pub struct ChannelFactors {
    /// As `debits`, but 0 for a channel with a weight of zero: an output may ignore its block.
    credits: Vec<f64>,
    /// The channel's share of the squared weights of an output, on average over the outputs.
    debits: Vec<f64>,
}

/// What matters about one 3x3 filter.
#[derive(Clone, Copy)]
struct FilterSize {
    largest: f32,
    has_zero: bool,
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
                is_ignored[input] |= filter.has_zero;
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
            return Err("too many of its weights are zero, or nearly so");
        }
        Ok(ChannelFactors { credits, debits })
    }

    /// A row of credits and a row of debits, as [`PatchSizes::evidence`] reads them.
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
            let has_zero = taps.contains(&0.0);
            sizes.push(FilterSize { largest, has_zero, negligible_taps: negligible.count() as u8 });
        }
        outputs.push(sizes);
    }
    Ok(outputs)
}

/// The sizes of the groups of one patch, as its elements are read.
pub struct PatchSizes {
    blocks_per_side: i64,
    /// The blocks in row-major order, and then the groups of the rim.
    groups: Vec<Option<Value>>,
    /// How many elements of the rim have been read.
    rim_count: usize,
    /// The sum of the squared elements of the blocks.
    middle_energy: Option<Value>,
    /// The largest magnitude in the block, if there is only one block.
    largest: Option<Value>,
}

impl PatchSizes {
    /// For the patch of a tile with `side` results along each axis.
    pub fn new(side: i64) -> PatchSizes {
        let groups = vec![None; (side + 2).pow(2) as usize / 4];
        PatchSizes {
            blocks_per_side: side / 2,
            groups,
            rim_count: 0,
            middle_energy: None,
            largest: None,
        }
    }

    fn block_count(&self) -> usize {
        self.blocks_per_side.pow(2) as usize
    }

    /// Counts the `element` at `offset` in the patch.
    pub fn add(&mut self, body: &mut Body, offset: [i64; 2], element: Value) {
        let [row, column] = offset.map(|along| (along - 1).div_euclid(2));
        let blocks = 0..self.blocks_per_side;
        let group = if blocks.contains(&row) && blocks.contains(&column) {
            self.middle_energy = Some(add_square(body, self.middle_energy, element));
            (row * self.blocks_per_side + column) as usize
        } else {
            self.rim_count += 1;
            self.block_count() + (self.rim_count - 1) / 4
        };
        let magnitude = body.value(math::AbsF::new(element));
        if group == 0 && self.block_count() == 1 {
            self.largest = Some(self.largest.map_or(magnitude, |it| larger(body, it, magnitude)));
        }
        self.groups[group] = Some(match self.groups[group] {
            Some(size) => body.value(arith::AddF::new(size, magnitude)),
            None => magnitude,
        });
    }

    /// The margin of the patch, which is of the input `channel`, and 1 or 0 for whether it is a
    /// witness. `exists` gives the conditions under which the tile has a result at an offset: a tile
    /// may hang over the image's edge.
    pub fn evidence(
        &self,
        body: &mut Body,
        factors: Value,
        channel: Expr,
        mut exists: impl FnMut([i64; 2]) -> Vec<Bound>,
    ) -> [Value; 2] {
        let sizes: Vec<Value> = self.groups.iter().flatten().copied().collect();
        let mut least = sizes[0];
        for (number, &block) in (0..).zip(&sizes[..self.block_count()]).skip(1) {
            let first_result = [number / self.blocks_per_side, number % self.blocks_per_side];
            let bounds = exists(first_result.map(|along| 2 * along));
            least = body.guard(&bounds, &[least], |body| vec![smaller(body, least, block)])[0];
        }
        let mut total = sizes[0];
        for &size in &sizes[1..] {
            total = body.value(arith::AddF::new(total, size));
        }
        // An outlier would make a lone block large, though its weight in some result may be tiny. So
        // the block counts for no more than what is left without its own and the rim's largest.
        if let Some(largest) = self.largest {
            let rim = sizes[2..].iter().fold(sizes[1], |most, &size| larger(body, most, size));
            let outliers = body.value(arith::AddF::new(largest, rim));
            let rest = body.value(arith::SubF::new(total, outliers));
            least = smaller(body, least, rest);
        }
        let energy = self.energy(body, &sizes[self.block_count()..]);

        let [credit, debit] = [0, 1].map(|row| body.read(factors, &[row.into(), channel]));
        let least_square = multiply(body, least, least);
        let (credit, debit) = (multiply(body, least_square, credit), multiply(body, energy, debit));
        let floor = float(body, MIN_MARGIN);
        let floor = smaller(body, total, floor);
        let debit = body.value(arith::AddF::new(debit, floor));
        let margin = body.value(arith::SubF::new(credit, debit));

        let (zero, one) = (float(body, 0.0), float(body, 1.0));
        let is_witness = body.value(arith::CmpF::new(FloatPredicate::Ogt, credit, zero));
        [margin, body.value(arith::Select::new(is_witness, one, zero))]
    }

    fn energy(&self, body: &mut Body, rim_sizes: &[Value]) -> Value {
        let rim = rim_sizes.iter().fold(None, |sum, &size| Some(add_square(body, sum, size)));
        let (middle, rim) = self.middle_energy.zip(rim).expect("the whole patch has been read");
        let weight = float(body, RIM_WEIGHT);
        let rim = multiply(body, rim, weight);
        body.value(arith::AddF { lhs: middle, rhs: rim, fastmath: FastMath::CONTRACT })
    }
}

fn float(body: &mut Body, value: f64) -> Value {
    body.value(arith::Constant::float(value, Type::float(FloatKind::F32)))
}

fn multiply(body: &mut Body, lhs: Value, rhs: Value) -> Value {
    body.value(arith::MulF { lhs, rhs, fastmath: FastMath::CONTRACT })
}

fn add_square(body: &mut Body, sum: Option<Value>, value: Value) -> Value {
    let square = multiply(body, value, value);
    match sum {
        Some(lhs) => body.value(arith::AddF { lhs, rhs: square, fastmath: FastMath::CONTRACT }),
        None => square,
    }
}

/// One instruction, unlike `arith.minimumf`. A NaN reaches the margin through the energy anyway.
fn smaller(body: &mut Body, a: Value, b: Value) -> Value {
    let is_less = body.value(arith::CmpF::new(FloatPredicate::Olt, a, b));
    body.value(arith::Select::new(is_less, a, b))
}

fn larger(body: &mut Body, a: Value, b: Value) -> Value {
    let is_greater = body.value(arith::CmpF::new(FloatPredicate::Ogt, a, b));
    body.value(arith::Select::new(is_greater, a, b))
}

/// For each tile, the sum of its channels' margins and the number of its witnesses.
#[derive(Clone, Copy)]
pub struct Verdicts {
    pub sums: Value,
    channels: usize,
}

impl Verdicts {
    /// From what [`PatchSizes::evidence`] gave, by tile, kind and input channel.
    pub fn new(builder: &mut Builder, evidence: Value) -> Verdicts {
        let ty = builder.module.ty(evidence);
        let &[tiles, kinds, channels] = ty.shape().unwrap_or_default() else {
            unreachable!("the evidence has three axes")
        };
        let sums = compute(builder, Type::tensor([tiles, kinds], ty.element()), |body, index| {
            body.reduce(ReduceKind::Add, &[channels], |body, channel| {
                body.read(evidence, &[index[0], index[1], channel[0]])
            })
        });
        Verdicts { sums, channels: channels.as_constant().expect("it is regular") as usize }
    }

    pub fn is_accurate(&self, body: &mut Body, tile: Expr) -> Value {
        let [margin, witnesses] = [0, 1].map(|kind| body.read(self.sums, &[tile, kind.into()]));
        let needed = self.channels.div_ceil(CHANNELS_PER_WITNESS).min(MAX_WITNESSES);
        let (zero, needed) = (float(body, 0.0), float(body, needed as f64));
        let is_all_zeros = body.value(arith::CmpF::new(FloatPredicate::Oeq, margin, zero));
        let is_even = body.value(arith::CmpF::new(FloatPredicate::Ogt, margin, zero));
        let is_dense = body.value(arith::CmpF::new(FloatPredicate::Oge, witnesses, needed));
        let is_ordinary = body.value(arith::AndI::new(is_even, is_dense));
        body.value(arith::OrI::new(is_all_zeros, is_ordinary))
    }
}
