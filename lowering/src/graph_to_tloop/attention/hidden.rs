//! Skipping the blocks of keys that the masks hide from a whole tile.
//!
//! It goes by what the masks hold, so it serves causal masks, windows and padding alike, however
//! they were made. A block is skipped only if that changes nothing: every weight in it would be
//! exactly 0, and no infinity or NaN would have got through such a weight.

use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::Expr;
use rt_runtime::DType;

use super::super::scalars::{Number, Scalars};
use super::{Block, State};
use crate::Gpu;
use crate::nests::Body;

/// If the magnitudes of the queries, and of a block's keys and values, add up to less than this...
const MAX_MAGNITUDE: f64 = 1e12;
/// ...then no score makes up for a mask that is this far below a row's largest score.
const MASK_DISTANCE: f64 = 1e25;

#[derive(Clone, Copy)]
pub struct Test<'a> {
    state: &'a State<'a>,
    query_magnitude: Number,
}

impl<'a> Test<'a> {
    /// `None` if there are no masks, or so few rows that the test would cost as much as the block.
    /// So it would on a GPU, where each of its sums has a team wait several times.
    pub fn new(body: &mut Body, state: &'a State) -> Option<Test<'a>> {
        let tile = state.tile;
        let is_costly = !tile.tiling.fills_vectors() || Gpu::of(body.module).is_some();
        if tile.operands.op.masks.is_empty() || is_costly {
            return None;
        }
        let query_magnitude = magnitude(body, [tile.operands.depth, tile.rows()], |body, at| {
            state.queries.load(body, at[0], at[1])
        });
        Some(Test { state, query_magnitude })
    }

    /// The condition that `block` cannot be skipped.
    pub fn is_needed(&self, body: &mut Body, block: Block) -> Bound {
        let (tile, dtype) = (self.state.tile, self.query_magnitude.dtype);
        // One score settles it for nearly all the blocks that are needed.
        let far = body.float(-MASK_DISTANCE, dtype);
        let may_be_hidden =
            self.is_below(body, tile.used_rows() - 1, block.part.first + block.first, far);
        let (may_be_hidden, no) = (body.is_true(may_be_hidden.value), body.integer(0, DType::Bool));
        let is_skipped = body.guard(&[may_be_hidden], &[no.value], |body| {
            let (is_hidden, is_tame) = (self.is_hidden(body, block), self.is_tame(body, block));
            vec![body.binary(BinaryKind::And, is_hidden, is_tame).value]
        });
        body.is_false(is_skipped[0])
    }

    /// Whether the masks put every score of `block` far below the largest of each row so far.
    fn is_hidden(&self, body: &mut Body, block: Block) -> Number {
        let (rows, dtype) = (self.state.tile.used_rows(), self.query_magnitude.dtype);
        let least_peak =
            body.fold(ReduceKind::Min, &[rows], |body, row| body.load_back(self.state.peaks, row));
        let (zero, distance) = (body.float(0.0, dtype), body.float(MASK_DISTANCE, dtype));
        let least_peak = body.binary(BinaryKind::Min, least_peak, zero);
        // A peak that is itself masked would absorb the distance, but not its own double.
        let doubled = body.binary(BinaryKind::Add, least_peak, least_peak);
        let limit = body.binary(BinaryKind::Sub, doubled, distance);
        body.fold(ReduceKind::Min, &[rows, block.length], |body, at| {
            self.is_below(body, at[0], block.part.first + block.first + at[1], limit)
        })
    }

    /// Whether the masks take a score of 0 for `row` and `key` to `limit` or less.
    fn is_below(&self, body: &mut Body, row: Expr, key: Expr, limit: Number) -> Number {
        let zero = body.float(0.0, limit.dtype);
        let masked = self.state.tile.masked(body, zero, row, key);
        body.compare(CompareKind::Le, masked, limit)
    }

    /// Whether all that `block` would multiply is finite, and not huge.
    fn is_tame(&self, body: &mut Body, block: Block) -> Number {
        let tile = self.state.tile;
        let keys = magnitude(body, [block.length, tile.operands.depth], |body, at| {
            tile.key(body, block, at[0], at[1])
        });
        let values = magnitude(body, [block.length, tile.operands.features], |body, at| {
            tile.value(body, block, at[0], at[1])
        });
        let both = body.binary(BinaryKind::Add, keys, values);
        let all = body.binary(BinaryKind::Add, both, self.query_magnitude);
        let limit = body.float(MAX_MAGNITUDE, all.dtype);
        body.compare(CompareKind::Lt, all, limit)
    }
}

/// The sum of the absolute values of `element` over `extents`.
fn magnitude(
    body: &mut Body,
    extents: [Expr; 2],
    element: impl FnOnce(&mut Body, &[Expr]) -> Number,
) -> Number {
    body.fold(ReduceKind::Add, &extents, |body, at| {
        let element = element(body, at);
        body.unary(UnaryKind::Abs, element)
    })
}
