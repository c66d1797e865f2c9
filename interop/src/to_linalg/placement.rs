//! Where a nest puts the elements that its points compute.
//!
//! A `linalg.generic` has an axis of its result for each loop. A nest may write several loops into one
//! axis, or only a part of an axis. The result is then collapsed, and inserted as a slice.

use rt_dialects::fields::IntArray;
use rt_dialects::tloop::{self, variable};
use rt_ir::{AffineExpr, AffineMap, Attribute, AttributeKind, Expr, Module, Result, Type, Value};

use super::emitter::{Emitter, plain_type};
use crate::tensor;

/// A write of one element at each point, none of them twice.
pub struct Placement {
    pub write: tloop::Write,
    axes: Vec<Axis>,
    extents: Vec<Expr>,
}

/// The positions `start + step * n` of an axis, where the digits of `n` are `loops`.
struct Axis {
    start: Expr,
    step: Expr,
    count: Expr,
    /// The outermost first.
    loops: Vec<usize>,
}

impl Placement {
    /// How the loops `variables`, of `extents`, write `output`, if just one op of theirs does.
    pub fn of(
        module: &Module,
        output: Value,
        variables: &[Value],
        extents: &[Expr],
    ) -> Option<Placement> {
        let op = module.single_use(output)?.op;
        let write = module.view::<tloop::Write>(op)?;
        let axes = write
            .indices()
            .into_iter()
            .map(|index| Axis::of(index, variables, extents))
            .collect::<Option<Vec<_>>>()?;
        let mut used: Vec<usize> = axes.iter().flat_map(|axis| axis.loops.clone()).collect();
        used.sort_unstable();
        if used.into_iter().eq(0..variables.len())
            && module.parent_block(op) == module.defining_block(output)
        {
            Some(Placement { write, axes, extents: extents.to_vec() })
        } else {
            None
        }
    }

    /// The loop of each axis of the generic's result. An axis without one has the extent 1.
    fn loops(&self) -> impl Iterator<Item = Option<usize>> {
        self.axes.iter().flat_map(|axis| {
            (0..axis.loops.len().max(1)).map(|digit| axis.loops.get(digit).copied())
        })
    }

    /// The type of the generic's result, in the old types.
    pub fn ty(&self, module: &Module) -> Type {
        let shape = self
            .loops()
            .map(|position| position.map_or(Expr::ONE, |position| self.extents[position]));
        Type::tensor(Vec::from_iter(shape), module.ty(self.write.output).element())
    }

    pub fn map(&self) -> AffineMap {
        let result = |position: Option<usize>| {
            position.map_or(AffineExpr::Constant(0), |it| AffineExpr::Dimension(it as u32))
        };
        AffineMap {
            dimensions: self.extents.len() as u32,
            symbols: 0,
            results: self.loops().map(result).collect(),
        }
    }

    pub fn is_whole(&self, module: &Module) -> bool {
        let shape = module.ty(self.write.output).shape().unwrap_or_default();
        self.axes.iter().zip(shape).all(|(axis, &extent)| {
            (axis.start, axis.step, axis.count) == (Expr::ZERO, Expr::ONE, extent)
        })
    }

    /// The nest's result, from the generic's `computed` and the output's `init`.
    pub fn place(
        &self,
        emitter: &mut Emitter,
        computed: Value,
        init: Option<Value>,
    ) -> Result<Value> {
        let (old, mut source) = (emitter.module.ty(self.write.output), computed);
        if self.axes.iter().any(|axis| axis.loops.len() > 1) {
            let ty = Type::tensor(
                Vec::from_iter(self.axes.iter().map(|axis| axis.count)),
                old.element(),
            );
            let reassociation = groups(self.axes.iter().map(|axis| axis.loops.len().max(1)));
            source = emitter
                .builder()
                .value_typed(tensor::CollapseShape { source, reassociation }, plain_type(ty));
        }
        if self.is_whole(emitter.module) {
            return Ok(source);
        }
        let destination = match init {
            Some(init) => emitter.cast_all(&[emitter.get(init)], &[plain_type(old)])[0],
            None => emitter.empty(old)?,
        };
        let (static_offsets, offsets) = emitter.mixed(self.axes.iter().map(|axis| axis.start))?;
        let (static_sizes, sizes) = emitter.mixed(self.axes.iter().map(|axis| axis.count))?;
        let (static_strides, strides) = emitter.mixed(self.axes.iter().map(|axis| axis.step))?;
        let insert = tensor::InsertSlice {
            source,
            destination,
            offsets,
            sizes,
            strides,
            static_offsets,
            static_sizes,
            static_strides,
        };
        Ok(emitter.builder().value_typed(insert, plain_type(old)))
    }
}

impl Axis {
    fn of(index: Expr, variables: &[Value], extents: &[Expr]) -> Option<Axis> {
        let (mut start, mut factors) = (index, Vec::new());
        for (position, &own) in variables.iter().enumerate() {
            let atom = variable(own).as_atom()?;
            if start.mentions(atom) {
                let (factor, rest) = start.linear_in(atom)?;
                start = rest;
                factors.push((position, factor));
            }
        }
        if start.leaves().into_iter().any(|atom| tloop::value_of(atom).is_some()) {
            return None;
        }
        let least = factors.iter().filter_map(|(_, factor)| factor.as_constant()).min();
        let step = Expr::from(least.unwrap_or(1));
        let mut axis = Axis { start, step, count: Expr::ONE, loops: Vec::new() };
        while !factors.is_empty() {
            let next = factors.iter().position(|&(_, factor)| factor == step * axis.count)?;
            let (position, _) = factors.swap_remove(next);
            axis.loops.insert(0, position);
            axis.count = axis.count * extents[position];
        }
        if least.is_none_or(|least| least > 0) { Some(axis) } else { None }
    }
}

impl Emitter<'_> {
    /// `exprs` as upstream's lists of numbers, with a value for each gap.
    pub(super) fn mixed(
        &mut self,
        exprs: impl Iterator<Item = Expr>,
    ) -> Result<(IntArray, Vec<Value>)> {
        let (mut numbers, mut values) = (Vec::new(), Vec::new());
        for expr in exprs {
            numbers.push(expr.as_constant().unwrap_or(IntArray::DYNAMIC));
            if expr.as_constant().is_none() {
                values.push(self.index(expr)?);
            }
        }
        Ok((IntArray(numbers), values))
    }
}

/// A reassociation of neighbouring axes, into groups of these `lengths`.
pub fn groups(lengths: impl IntoIterator<Item = usize>) -> Vec<Attribute> {
    let mut axes = (0..).map(|axis| Attribute::integer(axis, Type::int(64)));
    lengths
        .into_iter()
        .map(|length| Attribute::new(AttributeKind::Array(axes.by_ref().take(length).collect())))
        .collect()
}
