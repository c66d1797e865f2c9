//! A nest as passes reason about it: its loops, and how it touches memory.

use rt_dialects::tloop::{self, Bound, Index, Nest, Read, Reduce, Write};
use rt_ir::expr::{Atom, Ranges};
use rt_ir::{Block, Expr, Module, Op, Value};

/// A snapshot of one nest. Changing the nest makes it stale.
pub struct NestView {
    /// The nest.
    pub op: Op,
    /// Its body.
    pub block: Block,
    /// Its own loops, from outermost to innermost.
    pub loops: Vec<Loop>,
    /// What the body calls each result.
    pub output_arguments: Vec<Value>,
    /// Every reduction, outer ones first.
    pub reductions: Vec<Reduction>,
    /// Every read, also inside reductions and guards.
    pub reads: Vec<Access>,
    /// Every write.
    pub writes: Vec<Access>,
    /// The conditions of every `tloop.where`.
    pub bounds: Vec<Bound>,
    /// Whether a reduction runs only where data ask for it. Cost models take that to be rare.
    pub has_skipped_reduction: bool,
    /// The indices of the loops along which data may decide to skip a reduction.
    skipping: Vec<Value>,
    /// The indices that are used as data.
    pub index_data: Vec<Expr>,
    /// How many ops compute on scalars.
    pub arithmetic: usize,
    /// The range of every loop's index.
    pub ranges: Ranges,
}

/// One loop of a nest or a reduction. It counts from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loop {
    /// The block argument that holds its index.
    pub variable: Value,
    /// How many times it runs.
    pub extent: Expr,
}

/// A `tloop.reduce`.
#[non_exhaustive]
pub struct Reduction {
    /// The op.
    pub op: Op,
    /// Its own loops.
    pub loops: Vec<Loop>,
}

/// A read or a write.
#[derive(Clone)]
pub struct Access {
    /// The `tloop.read` or `tloop.write`.
    pub op: Op,
    /// The tensor read, or the output written.
    pub tensor: Value,
    /// The index along each axis, over the loops' indices.
    pub indices: Vec<Expr>,
    /// The position in row-major order.
    pub offset: Expr,
    /// The loops of the reductions around it, outermost first.
    pub inner_loops: Vec<Loop>,
    /// The indices of the loops on which it depends through data, as a gather does.
    through_data: Vec<Value>,
}

/// Every nest inside `root`, in order.
pub fn nests_in(module: &Module, root: Op) -> Vec<Op> {
    module.walk(root).into_iter().filter(|&op| module.is::<Nest>(op)).collect()
}

/// The row-major position of `indices` in a tensor of `shape`.
pub fn flat_offset(shape: &[Expr], indices: &[Expr]) -> Expr {
    shape.iter().zip(indices).fold(Expr::ZERO, |outer, (&extent, &index)| outer * extent + index)
}

/// The indices of the loops from which any data in `indices` are computed.
fn loops_behind_data(module: &Module, indices: &[Expr]) -> Vec<Value> {
    let leaves = indices.iter().flat_map(|index| index.leaves()).filter_map(tloop::value_of);
    let mut pending: Vec<_> = leaves.filter_map(|value| module.defining_op(value)).collect();
    let mut seen = Vec::new();
    while let Some(op) = pending.pop() {
        for &operand in module.walk(op).into_iter().flat_map(|inner| module.operands(inner)) {
            if !module.ty(operand).is_tensor() && !seen.contains(&operand) {
                seen.push(operand);
                pending.extend(module.defining_op(operand));
            }
        }
    }
    seen.retain(|&value| module.defining_op(value).is_none());
    seen
}

impl NestView {
    /// `op`, if it is a nest.
    pub fn of(module: &Module, op: Op) -> Option<NestView> {
        let nest = module.view::<Nest>(op).filter(|_| !module.is_erased(op))?;
        let mut view = NestView {
            op,
            block: module.entry_block(nest.body),
            loops: Vec::new(),
            output_arguments: nest.outputs(module).to_vec(),
            reductions: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            bounds: Vec::new(),
            has_skipped_reduction: false,
            skipping: Vec::new(),
            index_data: Vec::new(),
            arithmetic: 0,
            ranges: Ranges::default(),
        };
        view.loops = view.declare(nest.variables(module), &nest.extents);
        view.scan(module, view.block, &[]);
        Some(view)
    }

    /// The nest that defines `tensor`, if one does.
    pub fn defining(module: &Module, tensor: Value) -> Option<NestView> {
        NestView::of(module, module.defining_op(tensor)?)
    }

    /// The index of each of its own loops.
    pub fn variables(&self) -> impl Iterator<Item = Value> {
        self.loops.iter().map(|each| each.variable)
    }

    /// The extent of each of its own loops.
    pub fn extents(&self) -> Vec<Expr> {
        self.loops.iter().map(|each| each.extent).collect()
    }

    /// The reads, and then the writes.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.reads.iter().chain(&self.writes)
    }

    /// About how many times `access` happens.
    pub fn trips(&self, access: &Access) -> f64 {
        Loop::points(&self.loops) * Loop::points(&access.inner_loops)
    }

    /// About how many times `access` visits each element that it visits at all, through loops on
    /// which it does not depend.
    pub fn repeats(&self, access: &Access) -> f64 {
        let all = self.loops.iter().chain(&access.inner_loops);
        all.filter(|each| !access.depends_on(each)).map(|each| each.size() as f64).product()
    }

    /// Whether `0 <= index < extent` at every point, even those that a condition excludes.
    pub fn is_always_within(&self, index: Expr, extent: Expr) -> bool {
        self.ranges.is_never_negative(index) && self.ranges.is_never_negative(extent - 1 - index)
    }

    /// Whether `access` would be inside its tensor even where a condition excludes it.
    pub fn is_always_in_range(&self, module: &Module, access: &Access) -> bool {
        let shape = module.ty(access.tensor).shape().unwrap_or_default();
        access.indices.iter().zip(shape).all(|(&index, &n)| self.is_always_within(index, n))
    }

    /// Whether `access` has an index that is computed from data.
    pub fn is_indirect(&self, access: &Access) -> bool {
        let is_loop =
            |value| self.loops.iter().chain(&access.inner_loops).any(|it| it.variable == value);
        let leaves = access.indices.iter().flat_map(|index| index.leaves());
        !leaves.filter_map(tloop::value_of).all(is_loop)
    }

    /// Whether data decide, for each iteration of `each`, to skip a reduction. Only a tile that
    /// lies within one iteration can branch over it.
    pub fn skips_along(&self, each: &Loop) -> bool {
        self.skipping.contains(&each.variable)
    }

    fn declare(&mut self, variables: &[Value], extents: &[Expr]) -> Vec<Loop> {
        let declare = |(&variable, &extent): (&Value, &Expr)| {
            self.ranges.insert(variable.index() as u32, Expr::ZERO, extent - 1);
            Loop { variable, extent }
        };
        variables.iter().zip(extents).map(declare).collect()
    }

    fn scan(&mut self, module: &Module, block: Block, inner_loops: &[Loop]) {
        self.bounds.extend(tloop::bounds_of(module, block));
        for op in module.ops(block) {
            let access = |tensor, indices: Vec<Expr>| {
                let offset = flat_offset(module.ty(tensor).shape().unwrap_or_default(), &indices);
                let through_data = loops_behind_data(module, &indices);
                Access {
                    op,
                    tensor,
                    indices,
                    offset,
                    inner_loops: inner_loops.to_vec(),
                    through_data,
                }
            };
            if let Some(read) = module.view::<Read>(op) {
                self.reads.push(access(read.tensor, read.indices()));
            } else if let Some(write) = module.view::<Write>(op) {
                self.writes.push(access(write.output, write.indices()));
            } else if let Some(index) = module.view::<Index>(op) {
                self.index_data.push(index.expr());
            } else if let Some(reduce) = module.view::<Reduce>(op) {
                let loops = self.declare(reduce.variables(module), &reduce.extents);
                let all = [inner_loops, &loops].concat();
                self.reductions.push(Reduction { op, loops });
                self.scan(module, module.entry_block(reduce.body), &all);
            } else if let Some(&region) = module.regions(op).first() {
                let (guarded, reductions) = (module.entry_block(region), self.reductions.len());
                self.scan(module, guarded, inner_loops);
                if self.reductions.len() > reductions {
                    let bounds = tloop::bounds_of(module, guarded);
                    let tested: Vec<_> = bounds.iter().map(|bound| bound.index).collect();
                    let leaves = tested.iter().flat_map(|index| index.leaves());
                    let mut values = leaves.filter_map(tloop::value_of);
                    self.has_skipped_reduction |= values.any(|it| module.defining_op(it).is_some());
                    self.skipping.extend(loops_behind_data(module, &tested));
                }
            } else if !module.operands(op).is_empty() && module.results(op).len() > 0 {
                self.arithmetic += 1;
            }
        }
    }
}

impl Loop {
    /// What cost models take a symbolic extent to be.
    pub const TYPICAL_EXTENT: i64 = 60;

    /// Its index, as an expression.
    pub fn index(&self) -> Expr {
        tloop::variable(self.variable)
    }

    /// Its index, as it stands in an expression.
    pub fn atom(&self) -> Atom {
        Atom::Variable(self.variable.index() as u32)
    }

    /// The extent, or a typical one if it is symbolic. For estimates only.
    pub fn size(&self) -> i64 {
        self.extent.as_constant().unwrap_or(Loop::TYPICAL_EXTENT).max(1)
    }

    /// About how many points `loops` have together.
    pub fn points(loops: &[Loop]) -> f64 {
        loops.iter().map(|each| each.size() as f64).product()
    }

    /// How much `expr` grows in one iteration, if that is always the same.
    pub fn step_in(&self, expr: Expr) -> Option<Expr> {
        let (step, _) = expr.linear_in(self.atom())?;
        if step.leaves().into_iter().all(|leaf| tloop::value_of(leaf).is_none()) {
            Some(step)
        } else {
            None
        }
    }
}

impl Access {
    /// Whether it touches another element in another iteration of `each`.
    pub fn depends_on(&self, each: &Loop) -> bool {
        self.offset.mentions(each.atom()) || self.through_data.contains(&each.variable)
    }

    /// Whether where it reads or writes also depends on a size that only a run can tell.
    pub fn mentions_symbols(&self) -> bool {
        self.offset.leaves().into_iter().any(|leaf| tloop::value_of(leaf).is_none())
    }

    /// How many elements apart two neighbouring iterations of `each` are, if always the same.
    pub fn stride(&self, each: &Loop) -> Option<Expr> {
        each.step_in(self.offset).filter(|_| !self.through_data.contains(&each.variable))
    }

    /// Like [`Access::stride`], but only within one vector of `lanes`. So a panel, which is a whole
    /// number of vectors, counts as contiguous.
    pub fn lane_stride(&self, each: &Loop, lanes: i64) -> Option<Expr> {
        self.stride(each).or_else(|| {
            let (lane, mut ranges) = (u32::MAX, Ranges::default());
            ranges.insert(lane, Expr::ZERO, Expr::from(lanes - 1));
            let index = each.index() * lanes + Expr::variable(lane);
            let offset = self.offset.substitute(&mut |atom| (atom == each.atom()).then_some(index));
            let (step, _) = ranges.simplify(offset).linear_in(Atom::Variable(lane))?;
            Some(step).filter(|_| !self.through_data.contains(&each.variable))
        })
    }

    /// Whether it reads a tensor that is known when compiling.
    pub fn is_constant(&self, module: &Module) -> bool {
        module.producer::<tloop::Constant>(self.tensor).is_some()
    }

    /// The size of one element.
    pub fn element_bytes(&self, module: &Module) -> i64 {
        module.ty(self.tensor).dtype().map_or(1, |dtype| dtype.size() as i64)
    }
}
