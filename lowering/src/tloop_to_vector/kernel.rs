//! One nest as one function, obeying its schedule.
//!
//! ```text
//! scf.parallel over tasks                   schedule.task
//!   scf.for over the tiles of each loop     schedule.order, cut into interior and borders
//!     the body, once for each point         schedule.tile, schedule.vector
//!       scf.for over a reduction's loops    one accumulator for each point
//! ```
//!
//! The generator knows no operator. Each point of a tile is emitted as if it were alone, and equal
//! ops are emitted once; so in a matrix product, a row's element is loaded once for all its
//! vectors, and a column's vector once for all rows.
//!
//! An ordered nest has one point at a time, on scalars. Each `tloop.forall` in it gets tiles and
//! vectors in the same way as a nest.

mod blocks;
mod body;
mod dot;
mod facts;
mod grid;
mod group;
mod loops;
mod memory;
mod ordered;
mod point;
mod prefetch;
mod reduction;
mod results;
mod segments;
mod stage;

use rt_dialects::tloop::{Bound, Nest, Schedule};
use rt_ir::{Expr, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::facts::{Condition, Facts};
use self::group::Group;
use self::ordered::Part;
use self::stage::Redirect;
use super::code::{Cache, Code, LANE};
use crate::nests::{Access, NestView};

/// Emits the loops of `view` into `code`. `buffers` holds the flat memref for each tensor that it
/// reads and each output that it writes.
pub fn emit(mut code: Code, view: &NestView, buffers: FxHashMap<Value, Value>) -> Result<()> {
    let schedule = code.module.view::<Nest>(view.op).and_then(|nest| nest.schedule);
    let schedule = &schedule.unwrap_or_else(|| Schedule::serial(view.loops.len()));
    let ahead = |read: &Access| (read.op, prefetch::offsets(code.module, view, schedule, read));
    let prefetches = view.reads.iter().map(ahead).collect();
    let facts = Facts { ranges: view.ranges.clone(), ensured: Vec::new() };
    let mut parts = Vec::new();
    if view.is_ordered {
        parts = Part::list(code.module, view);
        code.mutable.extend(view.output_arguments.iter().map(|output| buffers[output]));
    }
    let twins = parts.iter().flat_map(|part| part.twins(code.module)).collect();
    let mut kernel = Kernel {
        code,
        view,
        schedule,
        parts: &parts,
        buffers,
        facts,
        absorbed: Vec::new(),
        prefetches,
        twins,
        fetched: FxHashSet::default(),
        group: None,
        redirects: Vec::new(),
    };
    if kernel.is_on_gpu() {
        kernel.emit_grid(schedule)
    } else {
        kernel.emit_nest(schedule)
    }
    kernel.code.finish()
}

struct Kernel<'m, 'v> {
    code: Code<'m>,
    /// The nest, or the part of an ordered nest that is being emitted.
    view: &'v NestView,
    schedule: &'v Schedule,
    parts: &'v [Part],
    buffers: FxHashMap<Value, Value>,
    facts: Facts,
    /// Multiplications that are emitted as part of a reduction's multiply-add.
    absorbed: Vec<Op>,
    /// The offsets to fetch ahead with each read.
    prefetches: FxHashMap<Op, Vec<(Expr, Cache)>>,
    /// The tensor whose same elements are fetched with each read.
    twins: FxHashMap<Op, Value>,
    /// The reads, each with its offset, whose prefetches have been emitted.
    fetched: FxHashSet<(Op, Expr)>,
    /// On a GPU, the group, if its work-items share memory.
    group: Option<Group>,
    /// The reads that go to the group's memory at this place.
    redirects: Vec<Redirect>,
}

impl Kernel<'_, '_> {
    fn use_lanes(&mut self, lanes: i64) {
        self.code.lanes = lanes;
        self.facts.ranges.insert(LANE, Expr::ZERO, Expr::from(lanes - 1));
    }
}

fn conditions(bounds: &[Bound]) -> Vec<Condition> {
    bounds.iter().flat_map(|bound| [bound.index, bound.extent - 1 - bound.index]).collect()
}
