//! Reductions whose result is broadcast back over their input.

use rt_dialects::graph::{Reduce, ReduceKind};
use rt_ir::{Expr, Module, Value};

use super::algebra::{is_about, scaled};
use rt_dialects::graph::known::reshaped;

#[derive(Clone, PartialEq)]
pub struct Reduction {
    pub input: Value,
    /// In rising order.
    pub axes: Vec<usize>,
}

impl Reduction {
    /// `value` as a reduction that keeps its axes, or is reshaped to have them again.
    pub fn of(module: &Module, kind: ReduceKind, value: Value) -> Option<Reduction> {
        let source = reshaped(module, module.defining_op(value)?).unwrap_or(value);
        let reduce = module.producer::<Reduce>(source).filter(|it| it.kind == kind)?;
        let mut shape = module.ty(reduce.input).shape()?.to_vec();
        let axes = reduce.reduced_axes(shape.len())?;
        axes.iter().for_each(|&axis| shape[axis] = Expr::ONE);
        if module.ty(value).shape()? == shape {
            Some(Reduction { input: reduce.input, axes })
        } else {
            None
        }
    }

    /// `value` as a mean, or as a sum that is divided by the number of its terms.
    pub fn mean(module: &Module, value: Value) -> Option<Reduction> {
        Reduction::of(module, ReduceKind::Mean, value).or_else(|| {
            let (factor, sum) = scaled(module, value)?;
            let keeps_shape = module.ty(sum) == module.ty(value);
            let sum = Reduction::of(module, ReduceKind::Sum, sum).filter(|_| keeps_shape)?;
            let shape = module.ty(sum.input).shape()?;
            let count: Expr = sum.axes.iter().map(|&axis| shape[axis]).product();
            if is_about(module, value, factor * count.as_constant()? as f64, 1.0) {
                Some(sum)
            } else {
                None
            }
        })
    }
}
