//! Copying a nest's body with its indices substituted. Fusion and every change of loops is this.

use rt_dialects::tloop::{
    self, Bound, For, ForAll, Guard, Index, Read, ReadBack, Reduce, Scratch, Where, Write, Yield,
};
use rt_ir::expr::Atom;
use rt_ir::{Block, Builder, Expr, Module, Name, Op, Value};
use rustc_hash::FxHashMap;

use super::{Body, NestView, Output, nest};

/// Tiling substitutes into an index once more, so this leaves room below the limit of an [`Expr`].
const MAX_INDEX_ATOMS: usize = 256;

/// What stands for each of the original's values in the copy. Schedules are not copied.
#[derive(Default)]
pub struct Copier {
    values: FxHashMap<Value, Value>,
    indices: FxHashMap<Value, Expr>,
    symbol: Option<(Name, Expr)>,
}

/// Decides what the reads of tensors and the writes of outputs become. By default they stay what they are.
pub trait Hooks {
    /// Builds what stands for the element of `tensor` at `indices`.
    fn read(&mut self, body: &mut Body, tensor: Value, indices: &[Expr]) -> Value {
        body.read(tensor, indices)
    }

    /// Builds what stands for writing `value` to `output` at `indices`.
    fn write(&mut self, body: &mut Body, value: Value, output: Value, indices: &[Expr]) {
        body.write(value, output, indices);
    }
}

/// The hooks that change nothing.
pub struct Verbatim;

impl Hooks for Verbatim {}

/// Replaces `view` with a nest over `extents` that has the same outputs, and whose body `fill`
/// builds from the new indices and a copier that knows the new outputs.
pub fn rebuild(
    module: &mut Module,
    view: &NestView,
    extents: &[Expr],
    fill: impl FnOnce(&mut Body, &[Expr], Copier),
) -> Op {
    let outputs = view.outputs(module);
    let op =
        nest(&mut Builder::before(module, view.op), extents, &outputs, |body, indices, new| {
            let mut copier = Copier::default();
            copier.map_values(&view.output_arguments, new);
            fill(body, indices, copier);
        });
    module.replace(view.op, &module.results(op).collect::<Vec<_>>());
    op
}

impl NestView {
    /// The results of this nest, as another nest would declare them.
    pub fn outputs(&self, module: &Module) -> Vec<Output> {
        let inits =
            module.operands(self.op).iter().copied().map(Some).chain(std::iter::repeat(None));
        let types = module.results(self.op).map(|result| module.ty(result));
        types.zip(inits).map(|(ty, init)| Output { ty, init }).collect()
    }
}

impl Copier {
    /// Has each of `copies` stand for its original.
    pub fn map_values(&mut self, originals: &[Value], copies: &[Value]) {
        self.values.extend(originals.iter().copied().zip(copies.iter().copied()));
    }

    /// Has each of `indices` stand for the index of a loop.
    pub fn map_indices(&mut self, variables: impl IntoIterator<Item = Value>, indices: &[Expr]) {
        self.indices.extend(variables.into_iter().zip(indices.iter().copied()));
    }

    /// Has `index` stand for `symbol` in indices and conditions.
    pub fn map_symbol(&mut self, symbol: Name, index: Expr) {
        self.symbol = Some((symbol, index));
    }

    /// Copies the ops of `block` to `body`, and gives what the copy yields.
    pub fn copy(&mut self, body: &mut Body, block: Block, hooks: &mut dyn Hooks) -> Vec<Value> {
        for op in body.module.ops(block).collect::<Vec<_>>() {
            if let Some(Yield { values }) = body.module.view(op) {
                return self.values(body, &values);
            }
            self.copy_op(body, op, hooks);
        }
        Vec::new()
    }

    /// Copies one op to `body`.
    pub fn copy_op(&mut self, body: &mut Body, op: Op, hooks: &mut dyn Hooks) {
        let location = body.module.location(op);
        let outer_location = std::mem::replace(&mut body.location, location);
        let results = self.build_copy(body, op, hooks);
        self.values.extend(body.module.results(op).zip(results));
        body.location = outer_location;
    }

    fn build_copy(&mut self, body: &mut Body, op: Op, hooks: &mut dyn Hooks) -> Vec<Value> {
        let module = &*body.module;
        if let Some(read) = module.view::<Read>(op) {
            let indices = body.simplify(&self.exprs(&read.indices()));
            vec![hooks.read(body, read.tensor, &indices)]
        } else if let Some(read) = module.view::<ReadBack>(op) {
            let memory = self.value(body, read.memory);
            vec![body.read_back(memory, &self.exprs(&read.indices()))]
        } else if let Some(write) = module.view::<Write>(op) {
            let is_scratch = module.producer::<Scratch>(write.output).is_some();
            let hooks = if is_scratch { &mut Verbatim } else { hooks };
            let (value, output) = (self.value(body, write.value), self.value(body, write.output));
            let may_repeat = tloop::may_repeat(body.module, op);
            body.with_repeats(may_repeat, |body| {
                hooks.write(body, value, output, &self.exprs(&write.indices()));
            });
            Vec::new()
        } else if let Some(index) = module.view::<Index>(op) {
            vec![body.index(self.expr(index.expr()))]
        } else if let Some(reduce) = module.view::<Reduce>(op) {
            let (block, variables) =
                (module.entry_block(reduce.body), reduce.variables(module).to_vec());
            vec![body.reduce(reduce.kind, &self.exprs(&reduce.extents()), |body, indices| {
                self.map_indices(variables, indices);
                body.require(&self.bounds(body.module, block));
                self.copy(body, block, hooks)[0]
            })]
        } else if let Some(inner) = module.view::<For>(op) {
            let (block, variable) = (module.entry_block(inner.body), inner.variable(module));
            let (extent, originals) = (inner.extent(module), inner.carried(module).to_vec());
            let initial = inner.initial(module).to_vec();
            let initial = self.values(body, &initial);
            body.for_each(self.expr(extent), &initial, |body, index, carried| {
                self.map_indices([variable], &[index]);
                self.map_values(&originals, carried);
                body.require(&self.bounds(body.module, block));
                self.copy(body, block, hooks)
            })
        } else if let Some(inner) = module.view::<ForAll>(op) {
            let block = module.entry_block(inner.body);
            let variables = inner.variables(module).to_vec();
            body.for_all(&self.exprs(&inner.extents()), |body, indices| {
                self.map_indices(variables, indices);
                self.copy(body, block, hooks);
            });
            Vec::new()
        } else if let Some(guard) = module.view::<Guard>(op) {
            let block = module.entry_block(guard.body);
            let (bounds, otherwise) =
                (self.bounds(module, block), self.values(body, &guard.otherwise));
            body.guard(&bounds, &otherwise, |body| self.copy(body, block, hooks))
        } else if module.is::<Where>(op) {
            // The op around it has taken care of it.
            Vec::new()
        } else {
            let mut state = module.state(op);
            state.operands = self.values(body, &state.operands).into();
            let copy = body.create(state);
            body.module.results(copy).collect()
        }
    }

    /// The conditions that open `block`, over the copy's indices.
    pub fn bounds(&self, module: &Module, block: Block) -> Vec<Bound> {
        let copy = |it: Bound| Bound { index: self.expr(it.index), extent: self.expr(it.extent) };
        tloop::bounds_of(module, block).into_iter().map(copy).collect()
    }

    /// What stands for `original` in the copy.
    pub fn value(&self, body: &mut Body, original: Value) -> Value {
        match self.indices.get(&original) {
            Some(&index) => body.index(index),
            None => self.values.get(&original).copied().unwrap_or(original),
        }
    }

    fn values(&self, body: &mut Body, originals: &[Value]) -> Vec<Value> {
        originals.iter().map(|&original| self.value(body, original)).collect()
    }

    /// `original` over the copy's indices.
    pub fn expr(&self, original: Expr) -> Expr {
        original.substitute(&mut |atom| {
            if let Some((symbol, index)) = self.symbol
                && atom == Atom::Symbol(symbol)
            {
                return Some(index);
            }
            let value = tloop::value_of(atom)?;
            let copy = || self.values.get(&value).copied().map(tloop::variable);
            self.indices.get(&value).copied().or_else(copy)
        })
    }

    /// Whether the indices of `original` stay short in the copy. Each fusion substitutes into
    /// them, so along a chain they could outgrow an expression.
    pub fn keeps_indices_short(&self, original: &NestView) -> bool {
        let longest = self.indices.values().map(|index| index.atom_count()).max().unwrap_or(0);
        let offsets = original.accesses().map(|access| access.offset());
        let conditions = original.bounds.iter().map(|bound| bound.index);
        offsets.chain(conditions).chain(original.index_data.iter().copied()).all(|expr| {
            // The estimate spares nearly all the substitutions.
            expr.atom_count().saturating_mul(longest) <= MAX_INDEX_ATOMS
                || self.expr(expr).atom_count() <= MAX_INDEX_ATOMS
        })
    }

    fn exprs(&self, originals: &[Expr]) -> Vec<Expr> {
        originals.iter().map(|&original| self.expr(original)).collect()
    }
}
