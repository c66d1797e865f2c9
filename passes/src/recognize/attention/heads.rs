//! Keys and values whose heads are repeated, so that a group of queries shares each.

use rt_dialects::graph::Broadcast;
use rt_dialects::graph::known::reshaped;
use rt_ir::{Expr, Module, Value};

/// A tensor in which each head of `source` stands so many `times` in a row.
pub struct Repeated {
    pub source: Value,
    pub times: i64,
}

/// Exporters add an axis after the heads, broadcast along it, and merge the two.
pub fn repeated(module: &Module, value: Value) -> Option<Repeated> {
    let spread = reshaped(module, module.defining_op(value)?)?;
    let unsqueezed = module.producer::<Broadcast>(spread)?.input;
    let source = reshaped(module, module.defining_op(unsqueezed)?)?;
    let (batch, &[heads, rows, columns]) = module.ty(source).shape()?.split_last_chunk()?;
    let times = module.ty(spread).shape()?.get(batch.len() + 1)?.as_constant()?;

    let has_shape = |value: Value, head_axes: &[Expr]| {
        let shape = [batch, head_axes, &[rows, columns]].concat();
        shape.iter().all(|extent| extent.is_known()) && module.ty(value).shape() == Some(&shape)
    };
    let is_repeat = times > 1
        && has_shape(unsqueezed, &[heads, Expr::ONE])
        && has_shape(spread, &[heads, times.into()])
        && has_shape(value, &[heads * times]);
    if is_repeat { Some(Repeated { source, times }) } else { None }
}
