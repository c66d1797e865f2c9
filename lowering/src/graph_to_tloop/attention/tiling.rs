//! How many queries and keys attention takes at once.

use rt_dialects::tloop::Bound;
use rt_ir::{Expr, Module};

use super::operands::Operands;
use crate::Gpu;
use crate::nests::Body;

/// The rows of a tile are a multiple of the widest vector of `f32`...
pub const VECTOR_ROWS: i64 = 16;
/// ...and at most four of those, which make a register tile of a product.
const MAX_ROWS: i64 = 64;
/// With fewer rows, the features make better vectors.
const MIN_VECTOR_ROWS: i64 = 8;
/// A block's scores stay in the first-level cache, beside the queries or the results.
const BLOCK_SCORES: i64 = 6144;
const MAX_BLOCK_KEYS: i64 = 512;
/// A GPU needs many work-items, each with little memory.
const GPU_BLOCK_KEYS: i64 = 16;

/// What the rows of a tile are.
#[derive(Clone, Copy)]
pub enum Axis {
    /// One query of each head in a group.
    Heads = 0,
    /// Neighbouring queries of one head.
    Queries = 1,
}

#[derive(Clone, Copy)]
pub struct Tiling {
    pub axis: Axis,
    pub rows: i64,
    /// The keys in a block.
    pub keys: Expr,
}

impl Tiling {
    /// Tiles along `axis`, which has `count` rows.
    fn covering(axis: Axis, count: i64, keys: Expr) -> Tiling {
        let rows = if count < MIN_VECTOR_ROWS {
            count.max(1)
        } else {
            (count.min(MAX_ROWS) + VECTOR_ROWS - 1) / VECTOR_ROWS * VECTOR_ROWS
        };
        Tiling::with_rows(axis, rows, keys)
    }

    fn with_rows(axis: Axis, rows: i64, keys: Expr) -> Tiling {
        let usual = (BLOCK_SCORES / rows).min(MAX_BLOCK_KEYS);
        let Some(keys @ 1..) = keys.as_constant() else {
            return Tiling { axis, rows, keys: usual.into() };
        };
        // Equal blocks need no code for a partial one.
        let divisor = (usual / 2..=usual * 3 / 2).rev().find(|size| keys % size == 0);
        let size = if keys <= usual * 3 / 2 { keys } else { divisor.unwrap_or(usual) };
        Tiling { axis, rows, keys: size.into() }
    }

    /// Whether the rows should run across the lanes of a vector.
    pub fn fills_vectors(self) -> bool {
        self.rows >= MIN_VECTOR_ROWS
    }

    /// The number of tiles among the heads of a group, and among the queries.
    fn extents(self, operands: &Operands) -> [Expr; 2] {
        let mut extents = [operands.group.into(), operands.queries];
        extents[self.axis as usize] = extents[self.axis as usize].ceil_div(self.rows);
        extents
    }
}

/// The tilings of one kernel. A symbolic number of queries may be one or thousands, so it has a
/// version for each, of which a run takes one.
pub struct Versions(Vec<Version>);

struct Version {
    tiling: Tiling,
    extents: [Expr; 2],
    /// 1 in the runs that take it, and else 0.
    is_taken: Expr,
}

impl Versions {
    pub fn choose(module: &Module, operands: &Operands) -> Versions {
        let Operands { group, queries, keys, .. } = *operands;
        let version = |tiling: Tiling, is_taken| Version {
            tiling,
            extents: tiling.extents(operands),
            is_taken,
        };
        let only = |tiling| Versions(vec![version(tiling, Expr::ONE)]);
        if Gpu::of(module).is_some() {
            return only(Tiling { axis: Axis::Queries, rows: 1, keys: GPU_BLOCK_KEYS.into() });
        }
        let by_heads = Tiling::covering(Axis::Heads, group, keys);
        match queries.as_constant() {
            Some(count) if count < group => only(by_heads),
            Some(count) => only(Tiling::covering(Axis::Queries, count, keys)),
            None => {
                let has_many = queries.floor_div(MIN_VECTOR_ROWS).minimum(1);
                let by_queries = Tiling::with_rows(Axis::Queries, MAX_ROWS, keys);
                Versions(vec![
                    version(by_heads, Expr::ONE - has_many),
                    version(by_queries, has_many),
                ])
            }
        }
    }

    /// The two loops over the tiles.
    pub fn extents(&self) -> [Expr; 2] {
        [0, 1].map(|axis| self.0.iter().map(|it| it.extents[axis] * it.is_taken).sum())
    }

    /// Has `tile` build each version, for the tile at `place`.
    pub fn build(&self, body: &mut Body, place: [Expr; 2], tile: impl Fn(&mut Body, Tiling)) {
        for Version { tiling, extents, is_taken } in &self.0 {
            // The loops ensure the other two bounds, but no proof would see that.
            let bounds = [
                Bound { index: Expr::ZERO, extent: *is_taken },
                Bound { index: place[0], extent: extents[0] },
                Bound { index: place[1], extent: extents[1] },
            ];
            body.when(&bounds, |body| tile(body, *tiling));
        }
    }
}
