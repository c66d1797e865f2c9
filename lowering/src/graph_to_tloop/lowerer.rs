//! What a lowering rule works with.

use std::ops::{Deref, DerefMut};

use rt_ir::Block;
use rt_ir::{Builder, Diagnostic, Expr, Op, Result, Type, Value};
use rt_passes::conversion::Converter;
use rt_runtime::DType;

use super::scalars::{Number, Scalars};
use super::sizes::Sizes;
use crate::nests::{self, Body, Output};

/// Builds just before the op being lowered, with its location.
pub struct Lowerer<'a> {
    cx: Converter<'a, Sizes>,
    pub op: Op,
}

impl<'a> Lowerer<'a> {
    pub fn new(cx: &'a mut Converter<Sizes>, op: Op) -> Lowerer<'a> {
        Lowerer { cx: cx.before(op), op }
    }

    pub fn sizes(&self) -> &Sizes {
        self.cx.state
    }

    pub fn sizes_mut(&mut self) -> &mut Sizes {
        self.cx.state
    }

    /// Lowers the ops of `block`, and gives a lowerer for its terminator.
    pub fn lower_block(&mut self, block: Block) -> Result<Lowerer<'_>> {
        self.cx.convert_block(block)?;
        let exit = self.module.last_op(block).expect("a region ends in a yield");
        Ok(Lowerer::new(&mut self.cx, exit))
    }

    pub fn shape(&self, tensor: Value) -> &'static [Expr] {
        self.module.ty(tensor).shape().expect("every tensor is ranked")
    }

    pub fn dtype(&self, tensor: Value) -> DType {
        self.module.ty(tensor).dtype().expect("graph tensors hold numbers")
    }

    /// The type of the op's first result.
    pub fn result_type(&self) -> Type {
        self.module.ty(self.module.result(self.op))
    }

    pub fn result_shape(&self) -> &'static [Expr] {
        self.shape(self.module.result(self.op))
    }

    /// The position of `axis`, which may count from the end, among the axes of `tensor`.
    pub fn axis(&self, tensor: Value, axis: i64) -> usize {
        axis.rem_euclid(self.shape(tensor).len().max(1) as i64) as usize
    }

    /// The op's result, whose element at each index is what `element` builds.
    pub fn result(&mut self, element: impl FnOnce(&mut Body, &[Expr]) -> Number) -> Result<Value> {
        let (shape, dtype) = (self.result_shape(), self.dtype(self.module.result(self.op)));
        self.require_sizes(shape)?;
        Ok(self.tensor(shape, dtype, element))
    }

    /// Like [`Lowerer::result`], where each element is that of `source` at the index `from` gives.
    pub fn rearranged(
        &mut self,
        source: Value,
        from: impl FnOnce(&[Expr]) -> Vec<Expr>,
    ) -> Result<Value> {
        let ty = self.result_type();
        self.require_sizes(self.result_shape())?;
        Ok(nests::compute(self, ty, |body, index| body.read(source, &from(index))))
    }

    /// The op's result, written by a nest over `extents`.
    pub fn result_over(
        &mut self,
        extents: &[Expr],
        fill: impl FnOnce(&mut Body, &[Expr], Value),
    ) -> Result<Value> {
        self.require_sizes(self.result_shape())?;
        Ok(self.written(self.result_type().into(), extents, fill))
    }

    /// A tensor of `dtype` whose element at each index is what `element` builds.
    pub fn tensor(
        &mut self,
        shape: &[Expr],
        dtype: DType,
        element: impl FnOnce(&mut Body, &[Expr]) -> Number,
    ) -> Value {
        nests::compute(self, Type::tensor(shape, dtype.into()), |body, index| {
            let element = element(body, index);
            body.convert(element, dtype).value
        })
    }

    /// The one `output` of a nest over `extents`.
    pub fn written(
        &mut self,
        output: Output,
        extents: &[Expr],
        fill: impl FnOnce(&mut Body, &[Expr], Value),
    ) -> Value {
        let op = nests::nest(self, extents, &[output], |body, index, outputs| {
            fill(body, index, outputs[0])
        });
        self.module.result(op)
    }

    /// The error for a form of the op that cannot be compiled.
    pub fn unsupported(&self, why: &str) -> Diagnostic {
        crate::unsupported(self.module, self.op, why)
    }

    /// The error for attributes that `--infer-types` would have refused.
    pub fn malformed(&self) -> Diagnostic {
        self.unsupported("its attributes do not fit its operands")
            .with_help("`--infer-types` says why")
    }
}

/// The index into a tensor of `shape` that broadcasts to `index` of one of shape `target`.
pub fn broadcast_index(shape: &[Expr], target: &[Expr], index: &[Expr]) -> Vec<Expr> {
    let skipped = target.len() - shape.len();
    let along = |((&own, &target), &index): ((&Expr, &Expr), &Expr)| match own.as_constant() {
        Some(1) => Expr::ZERO,
        Some(_) => index,
        None if own == target => index,
        // Only a run can tell whether this extent is 1.
        None => index * (own - 1).minimum(1),
    };
    shape.iter().zip(&target[skipped..]).zip(&index[skipped..]).map(along).collect()
}

/// `items` with the one at `position` replaced.
pub fn replaced(items: &[Expr], position: usize, item: Expr) -> Vec<Expr> {
    [&items[..position], &[item], &items[position + 1..]].concat()
}

impl<'a> Deref for Lowerer<'a> {
    type Target = Builder<'a>;

    fn deref(&self) -> &Builder<'a> {
        &self.cx
    }
}

impl<'a> DerefMut for Lowerer<'a> {
    fn deref_mut(&mut self) -> &mut Builder<'a> {
        &mut self.cx
    }
}
