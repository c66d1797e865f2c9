//! How many queries and keys attention takes at once.

use rt_dialects::tloop::Bound;
use rt_ir::{Expr, Module};

use super::operands::Operands;
use crate::Gpu;
use crate::nests::Body;

/// The rows of a tile are a multiple of the widest vector of `f32`.
pub const VECTOR_ROWS: i64 = 16;
/// With fewer rows, the features make better vectors.
const MIN_VECTOR_ROWS: i64 = 8;

/// The most rows in a tile, and the usual numbers of scores and keys in a block.
struct Limits {
    rows: i64,
    scores: i64,
    keys: i64,
}

/// Four vectors of rows make a register tile of a product. A block's scores stay in the first-level
/// cache, beside the queries or the results.
const CPU: Limits = Limits { rows: 64, scores: 6144, keys: 512 };
/// A team of 64 has 16 scores for each member. With heads of up to 128 features, all scratch fits
/// in the memory of a group.
const TEAM: Limits = Limits { rows: 16, scores: 1024, keys: 256 };
/// Without teams, a GPU needs many work-items, each with little memory.
const LONE_ITEM_KEYS: i64 = 16;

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
    fn covering(axis: Axis, count: i64, keys: Expr, limits: &Limits) -> Tiling {
        let rows = if count < MIN_VECTOR_ROWS {
            count.max(1)
        } else {
            (count.min(limits.rows) + VECTOR_ROWS - 1) / VECTOR_ROWS * VECTOR_ROWS
        };
        Tiling::with_rows(axis, rows, keys, limits)
    }

    fn with_rows(axis: Axis, rows: i64, keys: Expr, limits: &Limits) -> Tiling {
        let usual = (limits.scores / rows).min(limits.keys);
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

/// The tilings of one kernel. A symbolic number of queries may be one or thousands, so on a CPU it
/// has a version for each, of which a run takes one.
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
        let limits = match Gpu::of(module) {
            None => &CPU,
            Some(gpu) if gpu.has_local_memory => &TEAM,
            Some(_) => {
                return only(Tiling { axis: Axis::Queries, rows: 1, keys: LONE_ITEM_KEYS.into() });
            }
        };
        let by_heads = Tiling::covering(Axis::Heads, group, keys, limits);
        match queries.as_constant() {
            Some(count) if count < group => only(by_heads),
            Some(count) => only(Tiling::covering(Axis::Queries, count, keys, limits)),
            // A driver may copy all that follows a branch with barriers, for each way through it. And
            // a team's idle rows take no more time.
            None if Gpu::of(module).is_some() => {
                only(Tiling::with_rows(Axis::Queries, limits.rows, keys, limits))
            }
            None => {
                let has_many = queries.floor_div(MIN_VECTOR_ROWS).minimum(1);
                let by_queries = Tiling::with_rows(Axis::Queries, limits.rows, keys, limits);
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
