//! Converting the ops of a region, and keeping what stands for each value.

use std::cell::{Cell, RefCell};

use rt_dialects::{cf, func, graph};
use rt_import::{Builder, Refusal, invalid, unsupported};
use rt_ir::{Diagnostic, Expr, Location, Module, Op, Region, Traits, Type, TypeKind, Value};
use rt_tensor::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lazy::{Extent, Lazy, operands};
use super::rules::{self, Converted, RULES};
use crate::stablehlo::CustomCall;

pub type Result<T> = std::result::Result<T, Refusal>;

/// How deep regions and calls may nest. Each level takes several frames of the stack.
const MAX_DEPTH: usize = 200;

/// What all the scopes of one module share.
pub struct Conversion<'s> {
    pub source: &'s Module,
    /// The ops that cannot be converted, with the first reason for each.
    refused: RefCell<Vec<(Op, Refusal)>>,
    bad_input: Cell<Option<Diagnostic>>,
}

/// The points at which a scalar region is being converted, all at once.
///
/// A scalar that differs between the points stands for a tensor with an axis for each of `extents`.
/// Along an axis on which it does not depend, it has the extent 1.
#[derive(Clone)]
pub struct Lanes {
    pub extents: Vec<Extent>,
    /// What `linalg.index` gives for each loop, and the axis of that loop.
    pub indices: Vec<(Value, usize)>,
    /// The lanes that have taken the branches around the op, if not all.
    pub active: Option<Value>,
}

/// One run of a region.
pub struct Scope<'a> {
    conversion: &'a Conversion<'a>,
    parent: Option<&'a Scope<'a>>,
    region: Option<Region>,
    values: FxHashMap<Value, Lazy>,
    lanes: Option<&'a Lanes>,
    depth: usize,
}

/// The op that a rule is converting.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub scope: &'a Scope<'a>,
    pub op: Op,
}

impl<'s> Conversion<'s> {
    pub fn new(source: &'s Module) -> Self {
        Conversion { source, refused: RefCell::default(), bad_input: Cell::new(None) }
    }

    /// `input`, after noting why it cannot be the input `name`, if it cannot.
    pub fn check_input(&self, input: Result<Lazy>, name: &str, location: Location) -> Result<Lazy> {
        input.inspect_err(|refusal| {
            let error = Diagnostic::error(
                "lower::unsupported",
                format!("input `{name}` cannot be compiled"),
            );
            self.bad_input.set(Some(error.with_label(location, &refusal.message)));
        })
    }

    pub fn first_refusal(&self) -> Option<Refusal> {
        self.refused.borrow().first().map(|(_, refusal)| refusal.clone())
    }

    /// The module that was `built`, or a diagnostic for each kind of op and reason that was refused.
    pub fn finish(self, built: Result<Module>) -> std::result::Result<Module, Vec<Diagnostic>> {
        let (source, mut refused) = (self.source, self.refused.into_inner());
        if refused.is_empty()
            && let Ok(module) = built
        {
            return Ok(module);
        }
        // The conversion has not reached what follows from a value that it could not make up.
        for op in source.walk(source.root()) {
            if let Some(refusal) = rules::why_unknown(source, op) {
                refused.push((op, refusal));
            }
        }
        let mut errors = Vec::from_iter(self.bad_input.take());
        let mut groups: Vec<(Op, Refusal, FxHashSet<Op>)> = Vec::new();
        for (op, refusal) in refused {
            let is_alike = |(first, reason, _): &&mut (Op, Refusal, _)| {
                source.op_name(*first) == source.op_name(op) && reason.message == refusal.message
            };
            match groups.iter_mut().find(is_alike) {
                Some((.., all)) => _ = all.insert(op),
                None => groups.push((op, refusal, FxHashSet::from_iter([op]))),
            }
        }
        for (op, refusal, all) in groups {
            let mut error = rt_passes::conversion::cannot_convert(source, op, &refusal.message);
            match all.len() - 1 {
                0 => {}
                1 => error = error.with_help("the same goes for one more op"),
                others => error = error.with_help(format!("the same goes for {others} more ops")),
            }
            errors.push(error);
        }
        if let Some(refusal) = built.err().filter(|_| errors.is_empty()) {
            errors.push(Diagnostic::error("lower::unsupported", refusal.message));
        }
        Err(errors)
    }
}

impl<'a> Scope<'a> {
    pub fn root(conversion: &'a Conversion<'a>) -> Self {
        Scope {
            conversion,
            parent: None,
            region: None,
            values: FxHashMap::default(),
            lanes: None,
            depth: 0,
        }
    }

    /// What `region` yields for `arguments`. Without `lanes` of its own, it has those of this scope.
    pub fn run(
        &self,
        b: &mut Builder,
        region: Region,
        arguments: &[Lazy],
        lanes: Option<&Lanes>,
    ) -> Result<Vec<Lazy>> {
        let source = self.conversion.source;
        let parameters = source.arguments(only_block(source, region)?);
        if parameters.len() != arguments.len() {
            return Err(invalid(format!("its region must take {} arguments", arguments.len())));
        }
        let bound: Vec<_> = parameters.iter().copied().zip(arguments.iter().cloned()).collect();
        self.evaluate(b, region, &bound, lanes, source.operands(terminator(source, region)))
    }

    /// The values `wanted` of `region`, given those that are `bound`. Of its ops, only those that
    /// lead to them or that have effects are converted.
    pub fn evaluate(
        &self,
        b: &mut Builder,
        region: Region,
        bound: &[(Value, Lazy)],
        lanes: Option<&Lanes>,
        wanted: &[Value],
    ) -> Result<Vec<Lazy>> {
        if self.depth == MAX_DEPTH {
            return Err(unsupported(format!("its calls and regions nest over {MAX_DEPTH} deep")));
        }
        let mut inner = Scope {
            conversion: self.conversion,
            parent: Some(self),
            region: Some(region),
            values: bound.iter().cloned().collect(),
            lanes: lanes.or(self.lanes),
            depth: self.depth + 1,
        };
        let source = self.conversion.source;
        for op in needed_ops(source, region, wanted)? {
            let results = inner.convert_or_note(b, op)?;
            inner.values.extend(source.results(op).zip(results));
        }
        wanted.iter().map(|&value| inner.lookup(value).cloned()).collect()
    }

    /// The results of `op`. If it is refused, they are made up, so that later ops are still tried.
    fn convert_or_note(&self, b: &mut Builder, op: Op) -> Result<Vec<Lazy>> {
        let source = self.conversion.source;
        let name = source.results(op).next().and_then(|result| source.value_name(result));
        let name = name.as_deref().unwrap_or(source.op_name(op));
        let node = Node { scope: self, op };
        b.at(name, source.location(op), |b| {
            let refusal = match node.convert(b) {
                Ok(results) => return Ok(results),
                Err(refusal) => refusal,
            };
            if !refusal.message.is_empty() {
                self.conversion.refused.borrow_mut().push((op, refusal));
            }
            Ok(node.made_up_results(b).unwrap_or_default())
        })
    }

    /// Whether `region` is being converted already.
    pub fn is_inside(&self, region: Region) -> bool {
        self.outwards().any(|scope| scope.region == Some(region))
    }

    fn outwards(&self) -> impl Iterator<Item = &Scope<'a>> {
        std::iter::successors(Some(self), |scope| scope.parent)
    }

    fn lookup(&self, value: Value) -> Result<&Lazy> {
        // The op that should have given it has been refused, and that says enough.
        self.outwards().find_map(|scope| scope.values.get(&value)).ok_or_else(|| invalid(""))
    }
}

impl<'a> Node<'a> {
    pub fn source(self) -> &'a Module {
        self.scope.conversion.source
    }

    pub fn lanes(self) -> Option<&'a Lanes> {
        self.scope.lanes
    }

    /// What stands for `value`, which the op can see.
    pub fn get(self, value: Value) -> Result<&'a Lazy> {
        self.scope.lookup(value)
    }

    pub fn all(self, values: &[Value]) -> Result<Vec<Lazy>> {
        values.iter().map(|&value| self.get(value).cloned()).collect()
    }

    /// `value`, but for its broadcasts.
    pub fn raw(self, value: Value) -> Result<Value> {
        Ok(self.get(value)?.value)
    }

    pub fn dense(self, b: &mut Builder, value: Value) -> Result<Value> {
        Ok(self.get(value)?.dense(b))
    }

    /// The integer scalar `value`, as a size or a position.
    pub fn extent(self, b: &mut Builder, value: Value) -> Result<Extent> {
        Ok(Extent::from_scalar(b, self.raw(value)?))
    }

    fn result_type(self) -> Result<Type> {
        let result = self.source().results(self.op).next();
        Ok(self.source().ty(result.ok_or_else(|| invalid("it has no result"))?))
    }

    /// The element type of the first result.
    pub fn dtype(self) -> Result<DType> {
        element_of(self.result_type()?)
    }

    /// The declared shape of the first result.
    pub fn declared(self) -> Result<&'static [Expr]> {
        declared_shape(self.result_type()?)
    }

    /// That shape, with each `?` in turn taken from `sizes`.
    pub fn shape_with(self, b: &mut Builder, sizes: &[Value]) -> Result<Vec<Extent>> {
        let mut sizes = sizes.iter();
        let mut extent = |declared: &Expr| match declared.as_constant() {
            Some(number) => Ok(Extent::Fixed(number)),
            None => self.extent(
                b,
                *sizes.next().ok_or_else(|| invalid("its result needs a static shape"))?,
            ),
        };
        self.declared()?.iter().map(&mut extent).collect()
    }

    pub fn run(self, b: &mut Builder, region: Region, arguments: &[Lazy]) -> Result<Vec<Lazy>> {
        self.scope.run(b, region, arguments, None)
    }

    /// What the scalar `region` yields for each element of `arguments`, which have one rank.
    pub fn map(self, b: &mut Builder, region: Region, arguments: &[Value]) -> Result<Vec<Value>> {
        let source = self.source();
        let lanes = Lanes::like(b, arguments)?;
        let mut scalars = Vec::new();
        for (&argument, &parameter) in
            arguments.iter().zip(source.arguments(only_block(source, region)?))
        {
            // A region may work in a wider type than its op's operands have.
            scalars.push(Lazy::scalar(b.cast(argument, element_of(source.ty(parameter))?)));
        }
        if scalars.len() != arguments.len() {
            return Err(invalid(format!("its region must take {} arguments", arguments.len())));
        }
        let results = self.scope.run(b, region, &scalars, Some(&lanes))?;
        Ok(results.iter().map(|result| lanes.spread(result).dense(b)).collect())
    }

    /// `lazy` as a value that a branch or a loop can pass on.
    pub fn pack(self, b: &mut Builder, lazy: &Lazy) -> Value {
        match self.lanes() {
            Some(lanes) if lazy.rank() == 0 => lanes.spread(lazy).dense(b),
            _ => lazy.dense(b),
        }
    }

    /// The inverse of [`Node::pack`], for what the source has as `original`.
    pub fn unpack(self, b: &mut Builder, value: Value, original: Value) -> Result<Lazy> {
        let ty = self.source().ty(original);
        let declared = declared_shape(ty)?;
        if declared.is_empty() && self.lanes().is_some() {
            return Ok(Lazy::scalar(value));
        }
        let lazy = match b.known_rank(value) {
            Some(_) => Lazy::of(b, value)?,
            // An op before this has a fault in its shapes, which inference will explain.
            None => {
                let shape =
                    declared.iter().enumerate().map(|(axis, extent)| match extent.as_constant() {
                        Some(number) => Extent::Fixed(number),
                        None => Extent::Dynamic(b.extent(value, axis as i64)),
                    });
                let shape: Vec<Extent> = shape.collect();
                Lazy { value: b.reshape(value, &operands(&shape)), shape }
            }
        };
        as_declared(b, lazy, ty)
    }

    fn convert(self, b: &mut Builder) -> Result<Vec<Lazy>> {
        let source = self.source();
        let results: Vec<Value> = source.results(self.op).collect();
        if let Some(refusal) = rules::why_unknown(source, self.op) {
            return Err(refusal);
        }
        let converted = RULES.apply(b, self)?;
        if converted.len() != results.len() {
            return Err(invalid(format!("it must have {} results", converted.len())));
        }
        let mut checked = Vec::new();
        for (converted, result) in converted.into_iter().zip(results) {
            let lazy = match converted {
                Converted::Value(value) => self.unpack(b, value, result)?,
                Converted::Lazy(lazy) if b.known_rank(lazy.value).is_none() => {
                    self.unpack(b, lazy.value, result)?
                }
                Converted::Lazy(lazy) => as_declared(b, lazy, source.ty(result))?,
            };
            if let Some(name) = source.value_name(result) {
                b.name(lazy.value, &name);
            }
            checked.push(lazy);
        }
        Ok(checked)
    }

    fn made_up_results(self, b: &mut Builder) -> Option<Vec<Lazy>> {
        let zeros = |result| {
            let ty = self.source().ty(result);
            let shape =
                declared_shape(ty).ok()?.iter().map(|it| it.as_constant().map(Extent::Fixed));
            Some(Lazy {
                value: b.value(0, element_of(ty).ok()?),
                shape: shape.collect::<Option<_>>()?,
            })
        };
        self.source().results(self.op).map(zeros).collect()
    }
}

impl Lanes {
    /// A lane for each element of `tensors`, which broadcast against each other.
    pub fn like(b: &mut Builder, tensors: &[Value]) -> Result<Lanes> {
        let mut extents: Vec<Extent> = Vec::new();
        for &tensor in tensors {
            let shape = Lazy::of(b, tensor)?.shape;
            extents.resize(extents.len().max(shape.len()), Extent::ONE);
            for (extent, own) in extents.iter_mut().zip(shape) {
                if *extent == Extent::ONE {
                    *extent = own;
                }
            }
        }
        Ok(Lanes { extents, indices: Vec::new(), active: None })
    }

    /// Lanes for loops of `extents`. Axis `n` is the loop `order[n]`.
    pub fn over(b: &mut Builder, extents: &[Extent], order: &[usize]) -> Lanes {
        let mut indices = Vec::new();
        for (position, &extent) in extents.iter().enumerate() {
            let axis = order.iter().position(|&it| it == position).expect("each loop has an axis");
            let others: Vec<i64> =
                (0..order.len() as i64).filter(|&it| it != axis as i64).collect();
            let positions = b.iota(extent);
            indices.push((b.unsqueeze(positions, &others), axis));
        }
        Lanes {
            extents: order.iter().map(|&position| extents[position]).collect(),
            indices,
            active: None,
        }
    }

    /// The tensor of what `scalar` is in each lane.
    pub fn spread(&self, scalar: &Lazy) -> Lazy {
        Lazy { value: scalar.value, shape: self.extents.clone() }
    }
}

/// `lazy` with the static extents of `ty`. A run checks those that are not known to be right.
pub fn as_declared(b: &mut Builder, lazy: Lazy, ty: Type) -> Result<Lazy> {
    let (dtype, found) = (element_of(ty)?, b.dtype(lazy.value));
    if found != dtype {
        return Err(invalid(format!(
            "it gives elements of {}, but its type says {}",
            Type::from(found),
            ty.element()
        )));
    }
    if ty.is_tensor() && ty.shape().is_none() {
        return Ok(lazy);
    }
    let declared = declared_shape(ty)?;
    let mut shape = lazy.shape.clone();
    let mut fits = shape.len() == declared.len();
    for (extent, declared) in shape.iter_mut().zip(declared) {
        if let Some(number) = declared.as_constant() {
            fits &= extent.fixed().is_none_or(|own| own == number);
            *extent = Extent::Fixed(number);
        }
    }
    if !fits {
        let own = lazy.shape.iter().map(|extent| extent.fixed().map_or(Expr::UNKNOWN, Expr::from));
        let own = Type::tensor(Vec::from_iter(own), ty.element());
        return Err(invalid(format!("it gives a {own}, but its type says {ty}")));
    }
    let checked = lazy.reshaped(b, shape);
    // Inference may know less of the value than its shape says.
    let is_vague = |axis: usize| {
        checked.shape[axis].fixed().is_some()
            && b.known_extent(checked.value, axis as i64).is_none()
    };
    if !checked.is_splat(b) && (0..checked.rank()).any(is_vague) {
        let dense = checked.dense(b);
        return Ok(checked.with(b.reshape(dense, &operands(&checked.shape))));
    }
    Ok(checked)
}

/// The graph's element type for a scalar or a tensor of the type `ty`.
pub fn element_of(ty: Type) -> Result<DType> {
    let element = if ty.is_tensor() { ty.element() } else { ty };
    match *element.kind() {
        TypeKind::Index => Ok(DType::I64),
        TypeKind::Integer { width, .. } if element.dtype().is_none() => {
            Type::int(width).dtype().ok_or(())
        }
        TypeKind::Integer { .. } | TypeKind::Float(_) => element.dtype().ok_or(()),
        _ => Err(()),
    }
    .map_err(|()| unsupported(format!("it computes with `{element}`")))
}

/// The shape of `ty`, which is empty for a scalar.
pub fn declared_shape(ty: Type) -> Result<&'static [Expr]> {
    if !ty.is_tensor() {
        return Ok(&[]);
    }
    ty.shape().ok_or_else(|| unsupported("it has a tensor of unknown rank"))
}

pub fn only_block(source: &Module, region: Region) -> Result<rt_ir::Block> {
    match *source.blocks(region) {
        [block] if source.last_op(block).is_some() => Ok(block),
        [] | [_] => Err(invalid("its region is empty")),
        _ => Err(unsupported("it branches between blocks, in a function on tensors")),
    }
}

/// The last op of `region`, whose [only block](only_block) has been found.
pub fn terminator(source: &Module, region: Region) -> Op {
    source.last_op(source.entry_block(region)).expect("the block has ops")
}

/// In order, the ops of `region` that lead to `wanted` or that have effects.
fn needed_ops(source: &Module, region: Region, wanted: &[Value]) -> Result<Vec<Op>> {
    let mut ops: Vec<Op> = source.ops(only_block(source, region)?).collect();
    ops.pop();
    let mut live: FxHashSet<Value> = wanted.iter().copied().collect();
    let mut needed = Vec::new();
    for op in ops.into_iter().rev() {
        let inside = source.walk(op);
        if source.results(op).any(|result| live.contains(&result))
            || inside.iter().any(|&it| has_effect(source, it))
        {
            live.extend(inside.iter().flat_map(|&it| source.operands(it)));
            needed.push(op);
        }
    }
    needed.reverse();
    Ok(needed)
}

fn has_effect(source: &Module, op: Op) -> bool {
    source.is::<cf::Assert>(op)
        || source.is::<graph::Assert>(op)
        || source.is::<func::Call>(op)
        || source.is::<CustomCall>(op)
        || (!source.has_traits(op, Traits::PURE) && rules::why_unknown(source, op).is_some())
}
