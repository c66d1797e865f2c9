//! A nest as passes reason about it: its loops, and how it touches memory.

use std::cell::OnceCell;

use rt_dialects::tloop::{
    self, Bound, For, ForAll, Index, Nest, Read, ReadBack, Reduce, Scratch, Write,
};
use rt_ir::expr::{Atom, Ranges};
use rt_ir::{Block, Expr, Module, Op, Value};

/// A snapshot of one nest, or of one of its [parts](NestView::parts). Changing the nest makes it
/// stale.
pub struct NestView {
    /// The nest.
    pub op: Op,
    /// Its body.
    pub block: Block,
    /// Its own loops, from outermost to innermost.
    pub loops: Vec<Loop>,
    /// What the body calls each result.
    pub output_arguments: Vec<Value>,
    /// Whether it is an ordered nest, or a part of one.
    pub is_ordered: bool,
    /// The result of every `tloop.scratch`.
    pub scratch: Vec<Value>,
    /// Every reduction, outer ones first.
    pub reductions: Vec<Reduction>,
    /// Every read, also inside loops and guards, and also of outputs and scratch.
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

/// One loop of a nest, or inside it. It counts from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loop {
    /// The block argument that holds its index.
    pub variable: Value,
    /// How many times it runs. In an ordered nest this may depend on values.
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
    /// The `tloop.read`, `tloop.read_back` or `tloop.write`.
    pub op: Op,
    /// The tensor, output or scratch that it touches.
    pub tensor: Value,
    /// The index along each axis, over the loops' indices.
    pub indices: Vec<Expr>,
    /// The loops around it other than the view's own, outermost first.
    pub inner_loops: Vec<Loop>,
    /// The indices of the loops on which it depends through data, as a gather does.
    through_data: Vec<Value>,
    is_indirect: bool,
    shape: &'static [Expr],
    /// Most views are only asked about their loops, and an offset is costly to make.
    offset: OnceCell<Expr>,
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
        let mut view = NestView::empty(op, module.entry_block(nest.body), Ranges::default());
        view.output_arguments = nest.outputs(module).to_vec();
        view.loops = view.declare(nest.variables(module), &nest.extents);
        view.scan(module, view.block, &[]);
        Some(view)
    }

    /// `op`, if it is a nest without order. Ordered nests are large, so this spares a pass that leaves
    /// them alone most of its time.
    pub fn of_unordered(module: &Module, op: Op) -> Option<NestView> {
        if module.is_erased(op) || module.view::<Nest>(op)?.is_ordered(module) {
            return None;
        }
        NestView::of(module, op)
    }

    /// The parts of an ordered nest that have no order, each seen as if it were a nest: every
    /// `tloop.forall`, and every reduction that is inside neither such a loop nor another reduction.
    /// The values around a part are the same at all its points, as symbols are.
    pub fn parts(&self, module: &Module) -> Vec<NestView> {
        let is_part = |op| module.is::<ForAll>(op) || module.is::<Reduce>(op);
        let mut parts = Vec::new();
        for op in module.walk(self.op) {
            if !is_part(op) || module.ancestors(op).skip(1).any(is_part) {
                continue;
            }
            let block = module.entry_block(module.regions(op)[0]);
            let mut part = NestView::empty(op, block, self.ranges.clone());
            part.is_ordered = true;
            if let Some(inner) = module.view::<ForAll>(op) {
                part.loops = part.declare(inner.variables(module), &inner.extents());
                part.scan(module, block, &[]);
            } else {
                part.scan_op(module, op, &[]);
            }
            parts.push(part);
        }
        parts
    }

    /// For a `read` in a part: another tensor of the same type that a later part of the same block
    /// reads, as attention reads its values after its keys.
    pub fn later_twin(&self, module: &Module, read: &Access) -> Option<Value> {
        let later = std::iter::successors(module.next_op(self.op), |&op| module.next_op(op));
        let reads = later.flat_map(|op| module.walk(op)).filter_map(|op| module.view::<Read>(op));
        let is_twin =
            |&tensor: &Value| tensor != read.tensor && module.ty(tensor) == module.ty(read.tensor);
        reads.map(|later| later.tensor).find(is_twin)
    }

    fn empty(op: Op, block: Block, ranges: Ranges) -> NestView {
        NestView {
            op,
            block,
            loops: Vec::new(),
            output_arguments: Vec::new(),
            is_ordered: false,
            scratch: Vec::new(),
            reductions: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            bounds: Vec::new(),
            has_skipped_reduction: false,
            skipping: Vec::new(),
            index_data: Vec::new(),
            arithmetic: 0,
            ranges,
        }
    }

    /// Whether a point runs no loop of its own.
    pub fn is_pointwise(&self) -> bool {
        self.reductions.is_empty() && !self.is_ordered
    }

    /// Whether `tensor` is an output or scratch, and so changes while the nest runs.
    pub fn is_memory(&self, tensor: Value) -> bool {
        self.output_arguments.contains(&tensor) || self.scratch.contains(&tensor)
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
        access.is_indirect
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
            self.scan_op(module, op, inner_loops);
        }
    }

    fn scan_op(&mut self, module: &Module, op: Op, inner_loops: &[Loop]) {
        self.is_ordered |= tloop::needs_order(module, op);
        let scan_body = |view: &mut NestView, loops: &[Loop]| {
            let block = module.entry_block(module.regions(op)[0]);
            view.scan(module, block, &[inner_loops, loops].concat());
        };
        if let Some(read) = module.view::<Read>(op) {
            self.reads.push(self.access(module, op, read.tensor, read.indices(), inner_loops));
        } else if let Some(read) = module.view::<ReadBack>(op) {
            self.reads.push(self.access(module, op, read.memory, read.indices(), inner_loops));
        } else if let Some(write) = module.view::<Write>(op) {
            self.writes.push(self.access(module, op, write.output, write.indices(), inner_loops));
        } else if let Some(index) = module.view::<Index>(op) {
            self.index_data.push(index.expr());
        } else if module.is::<Scratch>(op) {
            self.scratch.push(module.result(op));
        } else if let Some(reduce) = module.view::<Reduce>(op) {
            let loops = self.declare(reduce.variables(module), &reduce.extents());
            self.reductions.push(Reduction { op, loops: loops.clone() });
            scan_body(self, &loops);
        } else if let Some(inner) = module.view::<ForAll>(op) {
            let loops = self.declare(inner.variables(module), &inner.extents());
            scan_body(self, &loops);
        } else if let Some(inner) = module.view::<For>(op) {
            let loops = self.declare(&[inner.variable(module)], &[inner.extent(module)]);
            scan_body(self, &loops);
        } else if let Some(&region) = module.regions(op).first() {
            let reductions = self.reductions.len();
            scan_body(self, &[]);
            if self.reductions.len() > reductions {
                let bounds = tloop::bounds_of(module, module.entry_block(region));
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

    fn access(
        &self,
        module: &Module,
        op: Op,
        tensor: Value,
        indices: Vec<Expr>,
        inner_loops: &[Loop],
    ) -> Access {
        let is_data = |value| {
            !self.loops.iter().chain(inner_loops).any(|each| each.variable == value)
                && (module.is::<Nest>(self.op) || tloop::is_defined_in(module, value, self.op))
        };
        let leaves = indices.iter().flat_map(|index| index.leaves());
        Access {
            op,
            tensor,
            shape: module.ty(tensor).shape().unwrap_or_default(),
            offset: OnceCell::new(),
            inner_loops: inner_loops.to_vec(),
            through_data: loops_behind_data(module, &indices),
            is_indirect: leaves.filter_map(tloop::value_of).any(is_data),
            indices,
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
        // A loop over a block is only shorter in the last block.
        let limit = if self.has_varying_extent() {
            Ranges::default().greatest(self.extent).as_constant()
        } else {
            self.extent.as_constant()
        };
        limit.unwrap_or(Loop::TYPICAL_EXTENT).max(1)
    }

    /// What cost models take `expr`, which is over symbols, to be.
    pub fn typical(expr: Expr) -> i64 {
        expr.evaluate(&mut |_| Some(Loop::TYPICAL_EXTENT)).unwrap_or(i64::MAX)
    }

    /// Whether the extent depends on other indices, or on data.
    pub fn has_varying_extent(&self) -> bool {
        self.extent.leaves().into_iter().any(|leaf| tloop::value_of(leaf).is_some())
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
    /// The position in row-major order.
    pub fn offset(&self) -> Expr {
        *self.offset.get_or_init(|| flat_offset(self.shape, &self.indices))
    }

    /// Whether it touches another element in another iteration of `each`.
    pub fn depends_on(&self, each: &Loop) -> bool {
        self.offset().mentions(each.atom()) || self.through_data.contains(&each.variable)
    }

    /// Whether where it reads or writes also depends on a size that only a run can tell.
    pub fn mentions_symbols(&self) -> bool {
        self.offset().leaves().into_iter().any(|leaf| tloop::value_of(leaf).is_none())
    }

    /// How many elements apart two neighbouring iterations of `each` are, if always the same.
    pub fn stride(&self, each: &Loop) -> Option<Expr> {
        each.step_in(self.offset()).filter(|_| !self.through_data.contains(&each.variable))
    }

    /// Like [`Access::stride`], but only within one vector of `lanes`. So a panel, which is a whole
    /// number of vectors, counts as contiguous.
    pub fn lane_stride(&self, each: &Loop, lanes: i64) -> Option<Expr> {
        self.stride(each).or_else(|| {
            let (lane, mut ranges) = (u32::MAX, Ranges::default());
            ranges.insert(lane, Expr::ZERO, Expr::from(lanes - 1));
            let index = each.index() * lanes + Expr::variable(lane);
            let offset =
                self.offset().substitute(&mut |atom| (atom == each.atom()).then_some(index));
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
