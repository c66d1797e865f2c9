//! Building nests.

use std::ops::{Deref, DerefMut};

use rt_ir::definition::Fields;
use rt_ir::expr::Ranges;
use rt_ir::{
    Attribute, AttributeKind, Block, Builder, Expr, Op, OpKind, OpState, Place, Region, Type, Value,
};

use crate::arith;
use crate::tloop::{
    self, Bound, For, ForAll, Guard, Index, Nest, Read, ReadBack, Reduce, ReduceKind, Scratch,
    Where, Write,
};

/// Builds the inside of a nest. It knows the range of each loop's index, and uses that to simplify
/// indices and to drop conditions that always hold. A loop that runs once is never created.
pub struct Body<'m> {
    builder: Builder<'m>,
    ranges: Ranges,
    /// Whether the writes that are built may set an element more than once.
    may_repeat: bool,
}

/// One result of a nest.
#[derive(Clone, Copy)]
pub struct Output {
    /// A ranked tensor.
    pub ty: Type,
    /// What it holds where the nest does not write.
    pub init: Option<Value>,
}

impl From<Type> for Output {
    fn from(ty: Type) -> Output {
        Output { ty, init: None }
    }
}

/// A tensor of type `ty` whose element at each index is what `element` builds.
pub fn compute(
    builder: &mut Builder,
    ty: Type,
    element: impl FnOnce(&mut Body, &[Expr]) -> Value,
) -> Value {
    let shape = ty.shape().expect("tensors are ranked by now");
    let op = nest(builder, shape, &[ty.into()], |body, indices, outputs| {
        let value = element(body, indices);
        body.write(value, outputs[0], indices);
    });
    builder.module.result(op)
}

/// A nest over `extents`. `fill` gets each loop's index and each output, and builds the body.
pub fn nest(
    builder: &mut Builder,
    extents: &[Expr],
    outputs: &[Output],
    fill: impl FnOnce(&mut Body, &[Expr], &[Value]),
) -> Op {
    let (place, location) = (builder.place, builder.location);
    let mut body =
        Body::new(Builder { module: builder.module, place, location }, Ranges::default());
    let space = body.open(extents, "i");
    let mut add_output = |output: &Output| {
        let value = body.module.add_argument(space.block, output.ty, location);
        body.module.set_value_name(value, Some("out".into()));
        value
    };
    let arguments: Vec<_> = outputs.iter().map(&mut add_output).collect();
    body.within(space.block, |body| fill(body, &space.indices, &arguments));
    let inits = outputs.iter().map_while(|output| output.init).collect();
    let types: Vec<_> = outputs.iter().map(|output| output.ty).collect();
    let nest = Nest { inits, extents: space.extents, schedule: None, body: space.region };
    builder.build_typed(nest, &types)
}

/// The body of a nest or a reduction, before its op exists.
struct Space {
    region: Region,
    block: Block,
    /// The extents of the loops that were created.
    extents: Vec<Expr>,
    /// An index for each loop that was asked for.
    indices: Vec<Expr>,
}

impl<'m> Body<'m> {
    /// Builds inside an existing nest, whose indices have `ranges`.
    pub fn new(builder: Builder<'m>, ranges: Ranges) -> Body<'m> {
        Body { builder, ranges, may_repeat: false }
    }

    /// `indices`, as simple as the ranges of the loops allow.
    pub fn simplify(&self, indices: &[Expr]) -> Vec<Expr> {
        indices.iter().map(|&index| self.ranges.simplify(index)).collect()
    }

    /// The element of `tensor` at `indices`.
    pub fn read(&mut self, tensor: Value, indices: &[Expr]) -> Value {
        let (read, ty) = (Read::new(tensor, &self.simplify(indices)), self.module.ty(tensor));
        self.value_typed(read, tloop::scalar_type(ty))
    }

    /// Sets the element of the nest's `output` at `indices`.
    pub fn write(&mut self, value: Value, output: Value, indices: &[Expr]) {
        let write = Write::new(value, output, &self.simplify(indices));
        let op = self.build_typed(write, &[]);
        if self.may_repeat {
            self.module.set_attribute(op, Write::MAY_REPEAT, Attribute::new(AttributeKind::Unit));
        }
    }

    /// Like [`Body::write`], for an element that other points may set too. It gets one of the values.
    pub fn write_any_of(&mut self, value: Value, output: Value, indices: &[Expr]) {
        self.with_repeats(true, |body| body.write(value, output, indices));
    }

    /// Runs `build`, whose writes are those of [`Body::write_any_of`] if `may_repeat` is true.
    pub fn with_repeats(&mut self, may_repeat: bool, build: impl FnOnce(&mut Body)) {
        let outer = self.may_repeat;
        self.may_repeat |= may_repeat;
        build(self);
        self.may_repeat = outer;
    }

    /// The condition that the `i1` scalar `flag` is false.
    pub fn is_false(&mut self, flag: Value) -> Bound {
        let number = self.value_typed(arith::ExtUI::new(flag), Type::int(32));
        let index = self.value_typed(arith::IndexCast::new(number), Type::index());
        Bound { index: tloop::variable(index), extent: Expr::ONE }
    }

    /// The condition that the `i1` scalar `flag` is true.
    pub fn is_true(&mut self, flag: Value) -> Bound {
        let Bound { index, extent } = self.is_false(flag);
        Bound { index: index - 1, extent }
    }

    /// The scalar op `T` on `operands`, whose result has type `ty`.
    pub fn apply<T: Fields>(&mut self, operands: &[Value], ty: Type) -> Value {
        let mut state = OpState::new(OpKind::Registered(T::INFO));
        state.operands = operands.into();
        state.result_types.push(ty);
        let op = self.create(state);
        self.module.result(op)
    }

    /// `expr` as a value of type `index`.
    pub fn index(&mut self, expr: Expr) -> Value {
        let index = Index::new(self.ranges.simplify(expr));
        self.value_typed(index, Type::index())
    }

    /// Combines what `term` builds at each point of `extents`. It may start with [`Body::require`].
    pub fn reduce(
        &mut self,
        kind: ReduceKind,
        extents: &[Expr],
        term: impl FnOnce(&mut Body, &[Expr]) -> Value,
    ) -> Value {
        let space = self.open(extents, "k");
        let value = self.within(space.block, |body| {
            let value = term(body, &space.indices);
            body.build_typed(tloop::Yield { values: vec![value] }, &[]);
            value
        });
        let reduce = Reduce::new(kind, &space.extents, space.region);
        let ty = self.module.ty(value);
        self.value_typed(reduce, ty)
    }

    /// Runs what `step` builds for each index below `extent` in turn, and gives the last of the
    /// values that it carries from `initial` on. It may start with [`Body::require`].
    pub fn for_each(
        &mut self,
        extent: Expr,
        initial: &[Value],
        step: impl FnOnce(&mut Body, Expr, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let extent = self.ranges.simplify(extent);
        let (region, block) = self.module.create_body(&[]);
        let index = self.add_loop(block, extent, "s");
        let types: Vec<_> = initial.iter().map(|&value| self.module.ty(value)).collect();
        let location = self.location;
        let carried: Vec<_> =
            types.iter().map(|&ty| self.module.add_argument(block, ty, location)).collect();
        self.within(block, |body| {
            let values = step(body, index, &carried);
            body.build_typed(tloop::Yield { values }, &[]);
        });
        let op = self.build_typed(For::new(extent, initial, region), &types);
        self.module.results(op).collect()
    }

    /// Runs what `fill` builds at each point of `extents`, in any order.
    pub fn for_all(&mut self, extents: &[Expr], fill: impl FnOnce(&mut Body, &[Expr])) {
        if extents.iter().all(|&extent| extent == Expr::ONE) {
            return fill(self, &vec![Expr::ZERO; extents.len()]);
        }
        let space = self.open(extents, "j");
        self.within(space.block, |body| fill(body, &space.indices));
        self.build_typed(ForAll::new(&space.extents, space.region), &[]);
    }

    /// Memory of type `ty` for this point alone.
    pub fn scratch(&mut self, ty: Type) -> Value {
        self.value_typed(Scratch {}, ty)
    }

    /// The element at `indices` of an output or of scratch, as this point has left it.
    pub fn read_back(&mut self, memory: Value, indices: &[Expr]) -> Value {
        let (read, ty) = (ReadBack::new(memory, &self.simplify(indices)), self.module.ty(memory));
        self.value_typed(read, tloop::scalar_type(ty))
    }

    /// Runs what `inside` builds where `bounds` hold. Nothing is built if they never do.
    pub fn when(&mut self, bounds: &[Bound], inside: impl FnOnce(&mut Body)) {
        let never_holds = |bound: &Bound| {
            self.ranges.is_always_negative(bound.index)
                || self.ranges.is_never_negative(bound.index - bound.extent)
        };
        if !bounds.iter().any(never_holds) {
            self.guard(bounds, &[], |body| {
                inside(body);
                Vec::new()
            });
        }
    }

    /// Opens the body that is being built with `bounds`. A reduction skips the points that fail
    /// them, and [`Body::for_each`] stops at the first.
    pub fn require(&mut self, bounds: &[Bound]) {
        let bounds = self.undecided(bounds);
        if !bounds.is_empty() {
            self.build_typed(Where::new(&bounds), &[]);
        }
    }

    /// What `inside` builds where `bounds` hold, and `otherwise` elsewhere.
    pub fn guard(
        &mut self,
        bounds: &[Bound],
        otherwise: &[Value],
        inside: impl FnOnce(&mut Body) -> Vec<Value>,
    ) -> Vec<Value> {
        if self.undecided(bounds).is_empty() {
            return inside(self);
        }
        let (region, block) = self.module.create_body(&[]);
        self.within(block, |body| {
            body.require(bounds);
            let values = inside(body);
            body.build_typed(tloop::Yield { values }, &[]);
        });
        let types: Vec<_> = otherwise.iter().map(|&value| self.module.ty(value)).collect();
        let op = self.build_typed(Guard { otherwise: otherwise.to_vec(), body: region }, &types);
        self.module.results(op).collect()
    }

    fn undecided(&self, bounds: &[Bound]) -> Vec<Bound> {
        let may_fail = |bound: &Bound| {
            !self.ranges.is_never_negative(bound.index)
                || !self.ranges.is_never_negative(bound.extent - 1 - bound.index)
        };
        let simplify = |bound: &Bound| Bound { index: self.ranges.simplify(bound.index), ..*bound };
        bounds.iter().map(simplify).filter(may_fail).collect()
    }

    fn open(&mut self, extents: &[Expr], prefix: &str) -> Space {
        let (region, block) = self.module.create_body(&[]);
        let mut space = Space { region, block, extents: Vec::new(), indices: Vec::new() };
        for &extent in extents {
            if extent == Expr::ONE {
                space.indices.push(Expr::ZERO);
                continue;
            }
            let index = self.add_loop(block, extent, &format!("{prefix}{}", space.extents.len()));
            space.extents.push(extent);
            space.indices.push(index);
        }
        space
    }

    /// Gives `block` the index of a loop of `extent` iterations.
    fn add_loop(&mut self, block: Block, extent: Expr, name: &str) -> Expr {
        let location = self.location;
        let variable = self.module.add_argument(block, Type::index(), location);
        self.module.set_value_name(variable, Some(name.into()));
        self.ranges.insert(variable.index() as u32, Expr::ZERO, extent - 1);
        tloop::variable(variable)
    }

    fn within<T>(&mut self, block: Block, build: impl FnOnce(&mut Body) -> T) -> T {
        let outer = std::mem::replace(&mut self.place, Place::End(block));
        let result = build(self);
        self.place = outer;
        result
    }
}

impl<'m> Deref for Body<'m> {
    type Target = Builder<'m>;

    fn deref(&self) -> &Builder<'m> {
        &self.builder
    }
}

impl<'m> DerefMut for Body<'m> {
    fn deref_mut(&mut self) -> &mut Builder<'m> {
        &mut self.builder
    }
}
