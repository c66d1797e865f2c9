//! Which loop of a nest should run across the lanes of a vector.

use rt_ir::{Expr, Module};

use super::pack;
use crate::nests::{Access, Loop, NestView};

// Costs are relative to loading one contiguous vector.
/// An operand that is the same in all lanes, or is packed, is loaded once for a whole row or
/// column of a register tile.
const SHARED_LOAD: f64 = 0.5;
/// So is each operand of a product that is summed across lanes, but both are whole vectors.
const SHARED_VECTOR_LOAD: f64 = 0.75;
/// A symbolic number of rows may be very small, and packing is then most of the time.
const SYMBOLIC_USES: f64 = 0.5;
/// A short stride takes a load and a shuffle for each vector that the lanes span.
const SHUFFLED_LOAD: f64 = 1.5;
const MAX_SHORT_STRIDE: u64 = 3;
/// A result's layout is only changed for a clear gain, since a later nest may have to change it back.
const CHANGE_OF_LAYOUT: f64 = 1.1;
/// Gathers and scatters move one element at a time.
const GATHER_PER_LANE: f64 = 1.0;
/// A long stride also puts each lane in a cache line of its own.
const STRIDED_PER_LANE: f64 = 1.25;
/// Blocks of a strided access are transposed by about four shuffles for each vector.
const TRANSPOSED: f64 = 5.0;
/// Combining the lanes of a vector takes a shuffle and an addition for each halving.
const HORIZONTAL_REDUCTION: f64 = 8.0;

/// A loop to vectorise, by position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum VectorLoop {
    Parallel(usize),
    Reduction { reduction: usize, position: usize },
}

impl VectorLoop {
    pub fn of(self, view: &NestView) -> &Loop {
        match self {
            VectorLoop::Parallel(position) => &view.loops[position],
            VectorLoop::Reduction { reduction, position } => {
                &view.reductions[reduction].loops[position]
            }
        }
    }
}

/// The loop whose vectors are cheapest to load and store. `writes` are those whose layout is fixed.
pub fn choose(
    module: &Module,
    view: &NestView,
    writes: &[Access],
    lanes: i64,
) -> Option<VectorLoop> {
    let has_columns = columns_of_dots(view).is_some();
    let cost = |each: &Loop, is_parallel: bool| {
        let vectors = (each.size() + lanes - 1) / lanes;
        let share = vectors as f64 / each.size() as f64;
        let access_cost = |access: &Access| {
            let per_trip = if !is_parallel && !access.inner_loops.contains(each) {
                1.0
            } else if is_parallel && pack::is_worth_packing(module, view, access, each) {
                if access.is_constant(module) {
                    share * SHARED_LOAD
                } else {
                    let packing = vector_access_cost(view, access, each, lanes);
                    share * (1.0 + packing / uses(view, access))
                }
            } else if !is_parallel && has_columns && access.stride(each) == Some(Expr::ONE) {
                share * SHARED_VECTOR_LOAD
            } else {
                share * vector_access_cost(view, access, each, lanes)
            };
            view.trips(access) * per_trip
        };
        view.reads.iter().chain(writes).map(access_cost).sum::<f64>()
            + Loop::points(&view.loops) * if is_parallel { share } else { HORIZONTAL_REDUCTION }
    };

    let parallel = view.loops.iter().enumerate().rev().filter(|(_, each)| !view.skips_along(each));
    let parallel = parallel.map(|(position, each)| {
        let keeps_layout = view.writes.iter().all(|write| write.stride(each) == Some(Expr::ONE));
        let factor = if writes.is_empty() && !keeps_layout { CHANGE_OF_LAYOUT } else { 1.0 };
        (VectorLoop::Parallel(position), factor * cost(each, true))
    });
    let reducing = view.reductions.iter().enumerate().flat_map(|(reduction, it)| {
        let choice = move |(position, each)| {
            (VectorLoop::Reduction { reduction, position }, cost(each, false))
        };
        it.loops.iter().enumerate().rev().map(choice)
    });
    parallel.chain(reducing).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(choice, _)| choice)
}

/// The loop that makes the columns of a register tile, if the lanes run along the sum of a product.
/// It selects from one operand alone, and another loop from the other alone.
pub fn columns_of_dots(view: &NestView) -> Option<usize> {
    let reads: Vec<_> = view.reads.iter().filter(|read| !read.inner_loops.is_empty()).collect();
    let ([_], &[lhs, rhs]) = (&view.reductions[..], &reads[..]) else { return None };
    let own_loop = |own: &Access, other: &Access| {
        let is_own = |each: &Loop| own.depends_on(each) && !other.depends_on(each);
        view.loops.iter().rposition(|each| each.size() > 1 && is_own(each))
    };
    let candidates = [own_loop(lhs, rhs)?, own_loop(rhs, lhs)?];
    let write = view.writes.first()?;
    let distance = |&position: &usize| write.stride(&view.loops[position]).map(Loop::typical);
    candidates.into_iter().min_by_key(distance)
}

/// How many uses of each element of `access` can be counted on to repay its packing.
fn uses(view: &NestView, access: &Access) -> f64 {
    let is_doubtful = |each: &Loop| !access.depends_on(each) && each.extent.as_constant().is_none();
    let doubt = if view.loops.iter().any(is_doubtful) { SYMBOLIC_USES } else { 1.0 };
    view.repeats(access) * doubt
}

fn vector_access_cost(view: &NestView, access: &Access, each: &Loop, lanes: i64) -> f64 {
    let stride = access.lane_stride(each, lanes);
    let is_row = |row: &Loop| {
        let rows_touch = stride == Some(row.extent) && row.size().count_ones() == 1;
        (row.size() >= lanes / 2 || rows_touch) && access.stride(row) == Some(Expr::ONE)
    };
    let is_read = view.reads.iter().any(|read| read.op == access.op);
    let is_transposable = view.reductions.is_empty() && view.loops.iter().any(is_row);
    match stride {
        Some(Expr::ZERO) => SHARED_LOAD,
        Some(Expr::ONE) => 1.0,
        Some(stride) if is_read && is_short(stride) => {
            SHUFFLED_LOAD * stride.constant_term().unsigned_abs() as f64
        }
        Some(_) if is_transposable => TRANSPOSED.min(GATHER_PER_LANE * lanes as f64),
        Some(_) => STRIDED_PER_LANE * lanes.min(each.size()) as f64,
        None => GATHER_PER_LANE * lanes.min(each.size()) as f64,
    }
}

/// Whether a vector with lanes this far apart is made from contiguous ones.
fn is_short(stride: Expr) -> bool {
    stride.as_constant().is_some_and(|stride| stride.unsigned_abs() <= MAX_SHORT_STRIDE)
}
