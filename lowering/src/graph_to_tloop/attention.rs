//! Attention in one kernel, with the softmax computed online.
//!
//! Each point of the nest takes a tile of queries that share their keys, and goes through those keys
//! in blocks. It keeps each query's largest score so far, and relative to that the sum of the weights
//! and the weighted sum of the values. A block that raises the largest score scales both sums down.
//!
//! ```text
//! for each block of keys, unless the masks hide all of it
//!   scores[k, r]  = sum over d of key[k, d] * queries[d, r], and the masks
//!   peak'[r]      = max(peak[r], scores[.., r])        decay[r] = exp(peak[r] - peak'[r])
//!   scores[k, r]  = exp(scores[k, r] - peak'[r])
//!   total[r]      = total[r] * decay[r] + sum over k of scores[k, r]
//!   mixed[d, r]   = mixed[d, r] * decay[r] + sum over k of value[k, d] * scores[k, r]
//! result[r, d] = mixed[d, r] / total[r]
//! ```
//!
//! The tile's rows `r` are the last axis of all scratch. So they run across the lanes of a vector,
//! the softmax never combines lanes, and the keys and values are read as they are stored.

mod hidden;
mod operands;
mod parts;
mod tiling;

use rt_dialects::graph::{Attention, BinaryKind, CompareKind, UnaryKind};
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Expr, Result, Value};

use self::operands::{Operands, Tile};
use self::parts::Part;
pub use self::parts::{Source, only_attention_reads};
use self::tiling::Versions;
use super::columns::block_length;
use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::nests::Body;

pub fn attention(lowerer: &mut Lowerer, op: Attention) -> Result<Value> {
    let operands = Operands::new(lowerer, op);
    let versions = Versions::choose(lowerer.module, &operands);
    let extents = [&operands.shared_batch[..], &versions.extents()].concat();
    lowerer.result_over(&extents, |body, index, output| {
        let (batch, &place) = index.split_last_chunk().expect("the tiles have two loops");
        versions.build(body, place, |body, tiling| {
            let tile = Tile { operands: &operands, tiling, batch, place };
            let state = State::start(body, &tile);
            for part in operands.parts.at(body, &operands.shared_batch, batch) {
                state.add_keys(body, part);
            }
            state.finish(body, output);
        });
    })
}

/// The scratch of one tile.
struct State<'a> {
    tile: &'a Tile<'a>,
    /// The scaled queries.
    queries: Matrix,
    scores: Matrix,
    mixed: Matrix,
    peaks: Value,
    decays: Value,
    totals: Value,
}

/// Scratch with some elements for each row of the tile.
#[derive(Clone, Copy)]
struct Matrix {
    memory: Value,
    has_rows_last: bool,
}

impl Matrix {
    fn new(body: &mut Body, tile: &Tile, length: Expr) -> Matrix {
        let has_rows_last = tile.tiling.fills_vectors();
        let rows = tile.capacity();
        let shape = if has_rows_last { [length, rows] } else { [rows, length] };
        Matrix { memory: body.array(&shape, tile.operands.dtype), has_rows_last }
    }

    fn index(self, position: Expr, row: Expr) -> [Expr; 2] {
        if self.has_rows_last { [position, row] } else { [row, position] }
    }

    fn load(self, body: &mut Body, position: Expr, row: Expr) -> Number {
        body.load_back(self.memory, &self.index(position, row))
    }

    fn store(self, body: &mut Body, value: Number, position: Expr, row: Expr) {
        body.store(value, self.memory, &self.index(position, row));
    }

    /// Sets each element in `extents`, which are the positions and the rows, to what `value` builds.
    fn fill(
        self,
        body: &mut Body,
        extents: [Expr; 2],
        value: impl FnOnce(&mut Body, Expr, Expr) -> Number,
    ) {
        body.for_all(&extents, |body, at| {
            let value = value(body, at[0], at[1]);
            self.store(body, value, at[0], at[1]);
        });
    }
}

/// Neighbouring keys.
#[derive(Clone, Copy)]
struct Block {
    part: Part,
    /// Counted from the start of the part.
    first: Expr,
    length: Expr,
}

impl<'a> State<'a> {
    fn start(body: &mut Body, tile: &'a Tile) -> State<'a> {
        let Operands { op, dtype, depth, features, .. } = tile.operands;
        let rows = tile.rows();
        let [peaks, decays, totals] = [(); 3].map(|()| body.array(&[tile.capacity()], *dtype));
        let [queries, scores, mixed] =
            [*depth, tile.tiling.keys, *features].map(|length| Matrix::new(body, tile, length));
        let (zero, lowest) = (body.float(0.0, *dtype), body.float(f64::NEG_INFINITY, *dtype));

        // The rows past the last query are computed too, so that no vector needs a mask.
        let is_partial = Bound { index: tile.used_rows(), extent: rows };
        body.when(&[is_partial], |body| queries.fill(body, [*depth, rows], |_, _, _| zero));
        body.for_all(&[tile.used_rows(), *depth], |body, at| {
            let (feature, scale) = (tile.query(body, at[0], at[1]), body.float(op.scale, *dtype));
            let scaled = body.binary(BinaryKind::Mul, feature, scale);
            queries.store(body, scaled, at[1], at[0]);
        });
        mixed.fill(body, [*features, rows], |_, _, _| zero);
        body.for_all(&[rows], |body, row| {
            body.store(lowest, peaks, row);
            body.store(zero, totals, row);
        });
        State { tile, queries, scores, mixed, peaks, decays, totals }
    }

    fn add_keys(&self, body: &mut Body, part: Part) {
        let (keys, size) = (part.length, self.tile.tiling.keys);
        let blocks = keys.ceil_div(size);
        if blocks == Expr::ONE {
            return self.add_block(body, Block { part, first: Expr::ZERO, length: keys });
        }
        let skipping = hidden::Test::new(body, self);
        body.for_each(blocks, &[], |body, number, _| {
            let block =
                Block { part, first: number * size, length: block_length(keys, size, number) };
            let is_needed = Vec::from_iter(skipping.map(|test| test.is_needed(body, block)));
            body.when(&is_needed, |body| self.add_block(body, block));
            Vec::new()
        });
    }

    fn add_block(&self, body: &mut Body, block: Block) {
        let (tile, rows) = (self.tile, self.tile.rows());
        self.score(body, block);
        body.for_all(&[rows], |body, row| {
            let old = body.load_back(self.peaks, row);
            let own = body.fold(ReduceKind::Max, &[block.length], |body, key| {
                self.scores.load(body, key[0], row[0])
            });
            let new = body.binary(BinaryKind::Max, old, own);
            let decay = self.weight(body, old, new);
            body.store(new, self.peaks, row);
            body.store(decay, self.decays, row);
        });
        self.scores.fill(body, [block.length, rows], |body, key, row| {
            let (score, peak) =
                (self.scores.load(body, key, row), body.load_back(self.peaks, &[row]));
            self.weight(body, score, peak)
        });
        body.for_all(&[rows], |body, row| {
            let own = body.fold(ReduceKind::Add, &[block.length], |body, key| {
                self.scores.load(body, key[0], row[0])
            });
            let old = body.load_back(self.totals, row);
            let total = self.decayed_sum(body, old, own, row[0]);
            body.store(total, self.totals, row);
        });
        self.mixed.fill(body, [tile.operands.features, rows], |body, feature, row| {
            let own = body.fold(ReduceKind::Add, &[block.length], |body, key| {
                let value = tile.value(body, block, key[0], feature);
                let weight = self.scores.load(body, key[0], row);
                body.binary(BinaryKind::Mul, value, weight)
            });
            let old = self.mixed.load(body, feature, row);
            self.decayed_sum(body, old, own, row)
        });
    }

    /// Sets the scores of `block`.
    fn score(&self, body: &mut Body, block: Block) {
        let tile = self.tile;
        self.scores.fill(body, [block.length, tile.rows()], |body, key, row| {
            body.fold(ReduceKind::Add, &[tile.operands.depth], |body, feature| {
                let key = tile.key(body, block, key, feature[0]);
                let query = self.queries.load(body, feature[0], row);
                body.binary(BinaryKind::Mul, key, query)
            })
        });
        if !tile.operands.op.masks.is_empty() {
            self.scores.fill(body, [block.length, tile.used_rows()], |body, key, row| {
                let score = self.scores.load(body, key, row);
                tile.masked(body, score, row, block.part.first + block.first + key)
            });
        }
    }

    /// `exp(score - peak)`, or 0 if that is negligible.
    fn weight(&self, body: &mut Body, score: Number, peak: Number) -> Number {
        let dtype = score.dtype;
        let (zero, lowest) = (body.float(0.0, dtype), body.float(f64::NEG_INFINITY, dtype));
        // A row whose keys have all been masked so far may yet get a score.
        let has_no_score = body.compare(CompareKind::Eq, peak, lowest);
        let shift = body.select(has_no_score, zero, peak);
        let shifted = body.binary(BinaryKind::Sub, score, shift);
        // Where softmax gives NaN the largest score is not finite, so every weight is NaN or 0.
        let least = body.float(Attention::least_score(dtype), dtype);
        let exponent = if self.tile.operands.op.zero_nan_rows {
            let counts = body.compare(CompareKind::Ge, shifted, least);
            body.select(counts, shifted, lowest)
        } else {
            let vanishes = body.compare(CompareKind::Lt, shifted, least);
            body.select(vanishes, lowest, shifted)
        };
        body.unary(UnaryKind::Exp, exponent)
    }

    /// The sum for `row`, from the `old` one and a block's `own`.
    fn decayed_sum(&self, body: &mut Body, old: Number, own: Number, row: Expr) -> Number {
        let decay = body.load_back(self.decays, &[row]);
        let kept = body.binary(BinaryKind::Mul, old, decay);
        body.binary(BinaryKind::Add, kept, own)
    }

    fn finish(&self, body: &mut Body, output: Value) {
        let (tile, Operands { op, dtype, keys, features, .. }) = (self.tile, self.tile.operands);
        // The largest score adds 1, so only a row without weights sums to less. It gives 0 / 0,
        // unless it is to give zeros, or there are no keys and so the sum is empty.
        let gives_zeros = op.zero_nan_rows || op.zero_masked_rows;
        let least_total = if gives_zeros { Expr::ONE } else { (Expr::ONE - *keys).maximum(0) };
        let least_total = body.position(least_total);
        let (least_total, one) = (body.convert(least_total, *dtype), body.float(1.0, *dtype));
        body.for_all(&[tile.rows()], |body, row| {
            let total = body.load_back(self.totals, row);
            let divisor = body.binary(BinaryKind::Max, total, least_total);
            let factor = body.binary(BinaryKind::Div, one, divisor);
            body.store(factor, self.totals, row);
        });
        body.for_all(&[tile.used_rows(), *features], |body, at| {
            let (mixed, factor) =
                (self.mixed.load(body, at[1], at[0]), body.load_back(self.totals, &at[..1]));
            let element = body.binary(BinaryKind::Mul, mixed, factor);
            body.store(element, output, &tile.index(at[0], at[1]));
        });
    }
}
