//! The nests that only copy, for which the `tensor` dialect has an op.

use rt_dialects::arith;
use rt_dialects::fields::{Flag, IntArray};
use rt_dialects::tloop::{self, Bound, bounds_of};
use rt_ir::{Expr, Result, Type, Value};

use super::emitter::{Emitter, plain_type};
use super::placement::groups;
use crate::tensor;

impl Emitter<'_> {
    /// The result of a nest whose `write` puts a whole tensor of fixed size into another shape.
    pub(super) fn reshape(&mut self, write: &tloop::Write) -> Option<Value> {
        let read = self.module.producer::<tloop::Read>(write.value)?;
        let (from, to) = (self.module.ty(read.tensor), plain_type(self.module.ty(write.output)));
        let (old, new) = (from.static_shape()?, to.static_shape()?);
        let count: usize = old.iter().product();
        if count != new.iter().product::<usize>()
            || count < 2
            || offset(&old, read.indices()) != offset(&new, write.indices())
        {
            return None;
        }
        let mut source = self.get(read.tensor);
        if old == new {
            return Some(source);
        }
        if old.len() > 1 {
            let flat = Type::tensor([Expr::from(count as i64)], to.element());
            source = self.builder().value_typed(
                tensor::CollapseShape { source, reassociation: groups([old.len()]) },
                flat,
            );
        }
        if new.len() > 1 {
            let static_output_shape = IntArray(new.iter().map(|&extent| extent as i64).collect());
            let expand = tensor::ExpandShape {
                source,
                sizes: Vec::new(),
                reassociation: groups([new.len()]),
                static_output_shape,
            };
            source = self.builder().value_typed(expand, to);
        }
        Some(source)
    }

    /// The result of a nest whose `write` puts a constant border of fixed width around a whole tensor.
    pub(super) fn pad(&mut self, write: &tloop::Write) -> Result<Option<Value>> {
        let Some((source, borders, fill)) = self.as_padding(write) else { return Ok(None) };
        let body = self.region(&vec![Type::index(); borders.len()], |emitter, _| {
            Ok(tensor::Yield { value: emitter.builder().value(fill) })
        })?;
        let [static_low, static_high] =
            [0, 1].map(|side| IntArray(borders.iter().map(|border| border[side]).collect()));
        let pad = tensor::Pad {
            source,
            low: Vec::new(),
            high: Vec::new(),
            static_low,
            static_high,
            nofold: Flag(false),
            body,
        };
        let ty = plain_type(self.module.ty(write.output));
        Ok(Some(self.builder().value_typed(pad, ty)))
    }

    fn as_padding(&self, write: &tloop::Write) -> Option<(Value, Vec<[i64; 2]>, arith::Constant)> {
        let module = &*self.module;
        let guard = module.producer::<tloop::Guard>(write.value)?;
        let (block, &[fill]) = (module.entry_block(guard.body), &guard.otherwise[..]) else {
            return None;
        };
        let read = module.producer::<tloop::Read>(module.operands(module.last_op(block)?)[0])?;
        let (inner, outer) = (module.ty(read.tensor).shape()?, module.ty(write.output).shape()?);
        let (mut borders, mut needed) = (Vec::new(), Vec::new());
        for (axis, (index, place)) in read.indices().into_iter().zip(write.indices()).enumerate() {
            let low = (place - index).as_constant()?;
            let high = (outer[axis] - inner[axis] - low).as_constant()?;
            borders.push([low, high]);
            if [low, high] != [0, 0] {
                needed.push(Bound { index, extent: inner[axis] });
            }
        }
        let only_grows =
            inner.len() == outer.len() && borders.iter().flatten().all(|&amount| amount >= 0);
        if only_grows && bounds_of(module, block) == needed {
            Some((self.get(read.tensor), borders, module.producer(fill)?))
        } else {
            None
        }
    }
}

/// The row-major position of `indices`.
fn offset(shape: &[usize], indices: Vec<Expr>) -> Expr {
    shape
        .iter()
        .zip(indices)
        .fold(Expr::ZERO, |outer, (&extent, index)| outer * extent as i64 + index)
}
