//! The register tile: how many rows and vectors of the result are computed together.
//!
//! ```text
//!              vectors
//!           +----+----+----+       Each step of the reduction loads what one row
//!    rows   | v0 | v1 | v2 |       needs (a broadcast) and what one column needs
//!           | v3 | v4 | v5 |       (a vector), and updates rows x vectors
//!           +----+----+----+       accumulators.
//! ```
//!
//! The accumulators, the operands that all rows share and one operand for the current row must fit
//! in the target's registers. Among the tiles that fit, the cheapest covers the real extents in the
//! fewest estimated cycles, counting the smaller tiles at the edges.

use rt_ir::Expr;

use super::Planner;
use crate::nests::{Access, Loop};

/// Recent x86 and Arm cores start two vector multiply-adds in a cycle...
pub const UPDATES_PER_CYCLE: f64 = 2.0;
/// ...and each takes four cycles, so a step with fewer than eight accumulators waits.
const UPDATE_LATENCY: f64 = 4.0;
// Loads mostly overlap with arithmetic. These shares of a cycle are what remains; a vector often
// comes from the second-level cache, a broadcast from a line that is already there.
const VECTOR_LOAD: f64 = 0.45;
const BROADCAST: f64 = 0.12;
/// A pool is bound by its loads, and cache lines come quicker in neighbouring pairs than alone.
const LONE_VECTOR_LOAD: f64 = 0.5;
const LOOP_OVERHEAD: f64 = 0.5;
/// Enough to outweigh a slightly better fit of the tiles to the extent.
const FAR_ROWS: f64 = 1.04;

const MAX_ROWS: i64 = 14;
/// Rows that are left over go slowly, and a symbolic extent may be small.
const MAX_SYMBOLIC_ROWS: i64 = 8;
const MAX_VECTORS: i64 = 6;
/// Rows whose distance is a multiple of this fall in one set of the first-level cache...
const CACHE_WAY_BYTES: i64 = 4096;
/// ...which has at least this many ways.
const CACHE_WAYS: i64 = 8;
/// How many ops a tile may unroll into outside its reductions. More only costs compile time.
const MAX_UNROLLED_OPS: usize = 400;
/// A nest without a reduction is bound by memory; a few vectors hide its loop's overhead.
const STREAMING_OPS: usize = 12;

#[derive(Clone, Copy, Debug)]
pub struct RegisterTile {
    /// The position of the loop that is unrolled into rows.
    pub row_loop: Option<usize>,
    pub rows: i64,
    pub vectors: i64,
}

impl RegisterTile {
    pub const SINGLE: RegisterTile = RegisterTile { row_loop: None, rows: 1, vectors: 1 };
}

pub fn choose(planner: &Planner) -> RegisterTile {
    let view = planner.view;
    let (body_ops, vector_count) = (body_ops(planner), vector_count(planner));
    if view.reductions.is_empty() {
        if let Some(tile) = transposing(planner, body_ops) {
            return tile;
        }
        if has_symbolic_border(planner) {
            return RegisterTile::SINGLE;
        }
        let vectors = (STREAMING_OPS / body_ops.max(1)).max(1) as i64;
        let vectors = (1..=vectors).rfind(|count| vector_count % count == 0).unwrap_or(1);
        return RegisterTile { row_loop: None, rows: 1, vectors };
    }

    ranked(planner).first().copied().unwrap_or(RegisterTile::SINGLE)
}

fn body_ops(planner: &Planner) -> usize {
    planner.view.arithmetic + planner.view.accesses().count()
}

/// Whether a window slides along a column loop of symbolic extent. Only whole tiles make the
/// interior of such a row, and it may hold few wide ones.
fn has_symbolic_border(planner: &Planner) -> bool {
    let Some(columns) = planner.column_loop() else { return false };
    columns.extent.as_constant().is_none()
        && planner.view.bounds.iter().any(|bound| bound.index.mentions(columns.atom()))
}

/// How many vectors cover the column loop. If the lanes run along the sum, each column has its own.
fn vector_count(planner: &Planner) -> i64 {
    let columns = planner.column_loop().map_or(1, Loop::size);
    let per_vector = if planner.parallel_vector().is_some() { planner.lanes } else { 1 };
    (columns + per_vector - 1) / per_vector
}

/// The estimated cycles of the whole nest's reductions, with `tile`.
pub fn cycles(planner: &Planner, tile: &RegisterTile) -> f64 {
    let (view, step) = (planner.view, Iteration::new(planner, tile.row_loop));
    let others = view.loops.iter().filter(|&each| Some(each) != planner.column_loop());
    let terms =
        planner.inner_reads().map(|read| Loop::points(&read.inner_loops)).fold(1.0, f64::max);
    let points: f64 = others.map(|each| each.size() as f64).product();
    step.total_cycles(tile, vector_count(planner)) * points * terms
}

/// The tiles that fit in the registers, for a nest with reductions. The cheapest is first.
pub fn ranked(planner: &Planner) -> Vec<RegisterTile> {
    let (view, vector) = (planner.view, planner.column_loop());
    let (body_ops, vector_count) = (body_ops(planner), vector_count(planner));
    let most_vectors = if has_symbolic_border(planner) { 1 } else { vector_count.min(MAX_VECTORS) };
    // A symbolic extent may be shorter than the tile, and then only the vectors are left. That
    // risk is for nothing if the rows share no load and the vectors fill a tile without them.
    // Reads at computed places are different: one row runs while another waits for its address.
    let is_needless = |each: &Loop| {
        each.extent.as_constant().is_none()
            && most_vectors == MAX_VECTORS
            && planner.inner_reads().all(|read| read.depends_on(each) && !view.is_indirect(read))
            && planner.shared_taps(each).is_none()
    };
    let can_be_rows =
        |each: &Loop| Some(each) != vector && !view.skips_along(each) && !is_needless(each);
    let row_loops = (0..view.loops.len()).rev().filter(|&it| can_be_rows(&view.loops[it]));
    let shapes = row_loops.map(Some).chain([None]).flat_map(|row_loop| {
        let most_rows = row_loop.map_or(1, |position| {
            view.loops[position]
                .extent
                .as_constant()
                .map_or(MAX_SYMBOLIC_ROWS, |rows| rows.min(MAX_ROWS))
        });
        let with_rows = move |rows| {
            (1..=most_vectors).map(move |vectors| RegisterTile { row_loop, rows, vectors })
        };
        (1..=most_rows).flat_map(with_rows)
    });
    let is_small =
        |tile: &RegisterTile| (tile.rows * tile.vectors) as usize * body_ops <= MAX_UNROLLED_OPS;
    let costed = shapes.filter(is_small).filter_map(|tile| {
        let step = Iteration::new(planner, tile.row_loop);
        if step.fits(&tile) { Some((tile, step.total_cycles(&tile, vector_count))) } else { None }
    });
    let mut costed: Vec<_> = costed.collect();
    costed.sort_by(|a, b| a.1.total_cmp(&b.1));
    costed.into_iter().map(|(tile, _)| tile).collect()
}

/// The tile that makes blocks of an access that is strided across lanes, but contiguous in rows.
fn transposing(planner: &Planner, body_ops: usize) -> Option<RegisterTile> {
    let (view, vector) = (planner.view, planner.parallel_vector()?);
    let is_strided = |access: &&Access| {
        access
            .lane_stride(vector, planner.lanes)
            .is_some_and(|stride| stride != Expr::ZERO && stride != Expr::ONE)
    };
    let row_loop = view.accesses().filter(is_strided).find_map(|access| {
        view.loops
            .iter()
            .position(|each| access.lane_stride(each, planner.lanes) == Some(Expr::ONE))
    })?;
    let most = planner.lanes.min((MAX_UNROLLED_OPS / body_ops.max(1)) as i64);
    let rows = view.loops[row_loop].size().min(most).checked_ilog2()?;
    Some(RegisterTile { row_loop: Some(row_loop), rows: 1 << rows, vectors: 1 })
}

/// One step of the reductions, for a given row loop.
struct Iteration<'a> {
    planner: &'a Planner<'a>,
    rows: Option<&'a Loop>,
    /// The window loop that is unrolled into the step.
    taps: Option<Loop>,
    /// How many reductions are open, and the reads of the innermost.
    depth: usize,
    reads: Vec<&'a Access>,
}

impl<'a> Iteration<'a> {
    fn new(planner: &'a Planner, row_loop: Option<usize>) -> Iteration<'a> {
        let rows = row_loop.map(|position| &planner.view.loops[position]);
        let (taps, depth) =
            (rows.and_then(|it| planner.shared_taps(it)), planner.reduction_depth());
        let is_innermost = |read: &&Access| planner.depth_of(read.op) == depth;
        Iteration {
            planner,
            rows,
            taps,
            depth,
            reads: planner.inner_reads().filter(is_innermost).collect(),
        }
    }

    fn varies_by_row(&self, read: &Access) -> bool {
        self.rows.is_some_and(|rows| read.depends_on(rows))
    }

    fn varies_by_vector(&self, read: &Access) -> bool {
        self.planner.column_loop().is_none_or(|vector| read.depends_on(vector))
    }

    fn tap_count(&self) -> i64 {
        self.taps.map_or(1, |taps| taps.size())
    }

    fn fits(&self, tile: &RegisterTile) -> bool {
        let live = |read: &Access| match (self.varies_by_row(read), self.varies_by_vector(read)) {
            (false, true) => tile.vectors,
            // What one tap loads is kept for the next.
            (true, true) if self.taps.is_some() => tile.rows * tile.vectors,
            _ => 1,
        };
        let operands: i64 = self.reads.iter().copied().map(live).sum();
        let product = i64::from(!self.planner.multiplies_and_adds_at_once());
        let collides = |read: &Access| {
            let stride = self.rows.and_then(|rows| read.stride(rows)).and_then(Expr::as_constant);
            let bytes = stride.unwrap_or(0) * read.element_bytes(self.planner.module);
            let sets = (1..).find(|count| count * bytes % CACHE_WAY_BYTES == 0).unwrap_or(1);
            bytes != 0 && tile.rows >= sets * CACHE_WAYS
        };
        let accumulators = tile.rows * tile.vectors * self.depth as i64;
        accumulators + operands + product <= self.planner.target.vector_registers
            && !self.planner.inner_reads().any(collides)
    }

    /// The cycles for each point of the other loops and of the reductions.
    fn total_cycles(&self, tile: &RegisterTile, vector_count: i64) -> f64 {
        let row_count = self.rows.map_or(1, |rows| rows.extent.as_constant().unwrap_or(tile.rows));
        let pieces = |count: i64, size: i64| [(count / size, size), (1, count % size)];
        let mut cycles = 0.0;
        for (row_tiles, rows) in pieces(row_count, tile.rows) {
            for (vector_tiles, vectors) in pieces(vector_count, tile.vectors) {
                if rows * vectors > 0 {
                    cycles += (row_tiles * vector_tiles) as f64 * self.cycles(rows, vectors);
                }
            }
        }
        // A symbolic batch is often 1, so a fixed or later loop makes the better rows.
        let doubt = match self.rows {
            Some(rows) if rows.extent.as_constant().is_none() => {
                if Some(rows) == self.planner.view.loops.first() { 1.2 } else { 1.02 }
            }
            _ => 1.0,
        };
        cycles * doubt * self.scatter() / (row_count * self.tap_count()) as f64
    }

    /// Rows that lie far apart in the result use more pages and cache sets than neighbours do.
    fn scatter(&self) -> f64 {
        let (view, vector) = (self.planner.view, self.planner.column_loop());
        let distance = |each: &Loop| view.writes.first()?.stride(each).map(Loop::typical);
        let is_nearer = |each: &Loop| {
            Some(each) != vector
                && each.size() > MAX_ROWS
                && distance(each) < self.rows.and_then(distance)
        };
        if view.loops.iter().any(is_nearer) { FAR_ROWS } else { 1.0 }
    }

    fn cycles(&self, rows: i64, vectors: i64) -> f64 {
        let taps = self.tap_count();
        let loads = |read: &Access| {
            let count =
                if self.varies_by_row(read) { self.distinct_rows(read, rows) } else { taps };
            if vectors == 1 && self.reads.len() == 1 && self.taps.is_some() {
                count as f64 * LONE_VECTOR_LOAD
            } else if self.varies_by_vector(read) {
                (count * vectors) as f64 * VECTOR_LOAD
            } else if self.planner.parallel_vector().is_none() {
                count as f64 * VECTOR_LOAD
            } else {
                count as f64 * BROADCAST
            }
        };
        let updates = ((rows * vectors) as f64 / UPDATES_PER_CYCLE).max(UPDATE_LATENCY);
        updates * taps as f64 + self.reads.iter().copied().map(loads).sum::<f64>() + LOOP_OVERHEAD
    }

    /// How many different places `rows` rows read, over all taps.
    fn distinct_rows(&self, read: &Access, rows: i64) -> i64 {
        let stride = |each: Option<&Loop>| read.stride(each?);
        let ratio =
            stride(self.rows).zip(stride(self.taps.as_ref())).and_then(|(a, b)| a.exact_div(b));
        let apart = rows * self.tap_count();
        match ratio.and_then(Expr::as_constant) {
            Some(ratio) => apart.min((rows - 1) * ratio.abs() + self.tap_count()),
            None => apart,
        }
    }
}
