//! Building a nest that visits the points at which one access of another nest happens.

use rt_dialects::tloop::{self, Read, Strips};
use rt_ir::expr::Atom;
use rt_ir::{Block, Builder, Expr, Module, Op, Result, Value};
use rustc_hash::FxHashSet;

use crate::nests::{Access, Body, Copier, Hooks, Loop, NestView, Output, flat_offset, nest};

/// A nest, and the strips that it may be in. Checks go before those, and loop over all the strips.
pub struct Site<'v> {
    pub view: &'v NestView,
    pub strips: Option<(Op, Strips)>,
    anchor: Op,
}

/// One time that an access happens.
pub struct Point {
    pub indices: Vec<Expr>,
    /// No other point of the access has the same.
    pub number: Expr,
    strip: Expr,
}

impl<'v> Site<'v> {
    pub fn of(module: &Module, view: &'v NestView) -> Site<'v> {
        let parent = module.parent_op(view.op);
        let strips = parent.and_then(|op| Some((op, module.view::<Strips>(op)?)));
        let anchor = strips.as_ref().map_or(view.op, |(op, _)| *op);
        Site { view, strips, anchor }
    }

    /// A nest outside strips, whose checks go after it.
    pub fn after(module: &Module, view: &'v NestView) -> Site<'v> {
        Site { view, strips: None, anchor: module.next_op(view.op).expect("a nest ends no block") }
    }

    /// The op that checks go before.
    pub fn anchor(&self) -> Op {
        self.anchor
    }

    /// Whether each strip has a `tensor` of its own.
    pub fn is_local(&self, module: &Module, tensor: Value) -> bool {
        let Some((strips, _)) = self.strips else { return false };
        let maker = module.defining_op(tensor).and_then(|op| module.parent_op(op));
        maker == Some(strips) && !module.uses(tensor).any(|it| module.is::<tloop::Yield>(it.op))
    }

    /// The tensor that the nest's `result` is known as to the ops after it, and what it starts from.
    pub fn outside_strips(
        &self,
        module: &Module,
        result: Value,
        init: Option<Value>,
    ) -> (Value, Option<Value>) {
        match &self.strips {
            Some((op, strips)) if !self.is_local(module, result) => {
                (module.result(*op), strips.init)
            }
            _ => (result, init),
        }
    }

    /// The shape with one element for each of `tensor`, in each strip if it is local.
    pub fn shadow_shape(&self, module: &Module, tensor: Value) -> Vec<Expr> {
        let mut shape = module.ty(tensor).shape().unwrap_or_default().to_vec();
        if self.is_local(module, tensor) {
            shape.insert(0, self.strip_count());
        }
        shape
    }

    /// The element of that shape which `point` touches.
    pub fn shadow_index(&self, module: &Module, tensor: Value, point: &Point) -> Vec<Expr> {
        let mut index = point.indices.clone();
        if self.is_local(module, tensor) {
            index.insert(0, point.strip);
        }
        index
    }

    pub fn strip_count(&self) -> Expr {
        self.strips.as_ref().map_or(Expr::ONE, |(_, strips)| strips.count.0)
    }

    /// The blocks around `op`, from the nest's own inwards.
    pub fn blocks_around(&self, module: &Module, op: Op) -> Vec<Block> {
        let inside = module.ancestors(op).take_while(|&outer| outer != self.view.op);
        let mut blocks: Vec<_> = inside.filter_map(|it| module.parent_block(it)).collect();
        blocks.reverse();
        blocks
    }
}

/// What it takes to compute where and whether one access happens.
pub struct Points<'a> {
    pub site: &'a Site<'a>,
    access: &'a Access,
    /// The blocks around the access, each with whether its conditions are heeded.
    blocks: Vec<(Block, bool)>,
    /// The values that its indices and those conditions are computed from.
    needed: FxHashSet<Value>,
}

impl<'a> Points<'a> {
    pub fn of(module: &Module, site: &'a Site, access: &'a Access) -> Result<Points<'a>> {
        let refuse = |why| Err(crate::unsupported(module, access.op, why));
        let Some(mut needed) = sources(module, site, &access.indices) else {
            return refuse("an index that is read from a strip's own tensor cannot be checked");
        };
        if let Some((_, strips)) = &site.strips {
            let loops = site.view.loops.iter().chain(&access.inner_loops).map(|it| &it.extent);
            let mut extents = loops.chain(module.ty(access.tensor).shape().unwrap_or_default());
            if extents.any(|extent| extent.mentions(Atom::Symbol(strips.symbol))) {
                return refuse("an extent that differs from strip to strip cannot be checked");
            }
        }
        let mut blocks = Vec::new();
        for block in site.blocks_around(module, access.op) {
            let bounds = tloop::bounds_of(module, block);
            let tested: Vec<_> = bounds.iter().flat_map(|it| [it.index, it.extent]).collect();
            let sources = sources(module, site, &tested);
            blocks.push((block, sources.is_some()));
            needed.extend(sources.into_iter().flatten());
        }
        Ok(Points { site, access, blocks, needed })
    }

    /// Whether these are just the access's points. If not, they also have those that a condition on
    /// a strip's own tensor excludes, since that tensor does not exist yet.
    pub fn is_exact(&self) -> bool {
        self.blocks.iter().all(|&(_, is_heeded)| is_heeded)
    }

    /// A nest in which `fill` builds what happens at each point. A loop on which neither the indices
    /// nor the conditions depend runs at most `repeats` times.
    pub fn nest(
        &self,
        module: &mut Module,
        repeats: i64,
        output: Output,
        fill: impl FnOnce(&mut Body, &Point, Value),
    ) -> Op {
        let loops: Vec<_> = self.site.view.loops.iter().chain(&self.access.inner_loops).collect();
        let extent = |each: &&Loop| {
            if self.needed.contains(&each.variable) {
                each.extent
            } else {
                each.extent.minimum(repeats)
            }
        };
        let mut extents = vec![self.site.strip_count()];
        extents.extend(loops.iter().map(extent));

        let mut builder = Builder::before(module, self.site.anchor());
        nest(&mut builder, &extents, &[output], |body, index, outputs| {
            let mut copier = Copier::default();
            copier.map_indices(loops.iter().map(|each| each.variable), &index[1..]);
            if let Some((_, strips)) = &self.site.strips {
                copier.map_symbol(strips.symbol, index[0]);
            }
            let at_point = |body: &mut Body, copier: &Copier| {
                let indices = self.access.indices.iter().map(|&it| copier.expr(it)).collect();
                let point =
                    Point { indices, number: flat_offset(&extents, index), strip: index[0] };
                fill(body, &point, outputs[0]);
            };
            self.enter(body, &mut copier, &self.blocks, at_point);
        })
    }

    /// Copies the conditions and the needed ops of `blocks`, and then calls `innermost`.
    fn enter(
        &self,
        body: &mut Body,
        copier: &mut Copier,
        blocks: &[(Block, bool)],
        innermost: impl FnOnce(&mut Body, &Copier),
    ) {
        let Some((&(block, is_heeded), inner)) = blocks.split_first() else {
            return innermost(body, copier);
        };
        let bounds = if is_heeded { copier.bounds(body.module, block) } else { Vec::new() };
        body.guard(&bounds, &[], |body| {
            for op in body.module.ops(block).collect::<Vec<_>>() {
                if body.module.results(op).any(|result| self.needed.contains(&result)) {
                    copier.copy_op(body, op, &mut WithoutWrites);
                }
            }
            self.enter(body, copier, inner, innermost);
            Vec::new()
        });
    }
}

/// A guard or a reduction that gives an index may also write, to an output that is not ours.
struct WithoutWrites;

impl Hooks for WithoutWrites {
    fn write(&mut self, _: &mut Body, _: Value, _: Value, _: &[Expr]) {}
}

/// The scalars that `exprs` are computed from, unless one is read from a strip's own tensor.
fn sources(module: &Module, site: &Site, exprs: &[Expr]) -> Option<FxHashSet<Value>> {
    let leaves = exprs.iter().flat_map(|expr| expr.leaves());
    let mut pending: Vec<Value> = leaves.filter_map(tloop::value_of).collect();
    let mut sources = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if module.ty(value).is_tensor() || !sources.insert(value) {
            continue;
        }
        for op in module.defining_op(value).into_iter().flat_map(|op| module.walk(op)) {
            if module.view::<Read>(op).is_some_and(|read| site.is_local(module, read.tensor)) {
                return None;
            }
            pending.extend(module.operands(op));
        }
    }
    Some(sources)
}
