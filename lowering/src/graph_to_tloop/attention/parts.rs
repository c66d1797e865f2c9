//! Keys and values that are a concatenation, as a cache and its new rows are.
//!
//! Attention takes its keys block by block anyway, so it reads each part where it lies. The
//! concatenation is then dead, and a step never copies the cache.

use rt_dialects::graph::{Attention, Concat, Shape};
use rt_ir::{Expr, Value};

use super::super::lowerer::Lowerer;

/// Each part is a copy of the kernel's code.
const MAX_PARTS: usize = 2;

/// Neighbouring keys and their values, in tensors of their own.
#[derive(Clone, Copy)]
pub struct Part {
    pub key: Value,
    pub value: Value,
    /// How many keys come before it.
    pub first: Expr,
    pub length: Expr,
}

impl Part {
    pub fn list(lowerer: &Lowerer, op: &Attention) -> Vec<Part> {
        let rows = |tensor: &Value| {
            let shape = lowerer.shape(*tensor);
            shape[shape.len() - 2]
        };
        let joined = &lowerer.sizes().joined_rows;
        let (keys, values) = match joined.get(&op.key).zip(joined.get(&op.value)) {
            Some((keys, values)) if keys.iter().map(rows).eq(values.iter().map(rows)) => {
                (keys.clone(), values.clone())
            }
            _ => (vec![op.key], vec![op.value]),
        };
        let (mut parts, mut first) = (Vec::new(), Expr::ZERO);
        for (key, value) in keys.into_iter().zip(values) {
            parts.push(Part { key, value, first, length: rows(&key) });
            first = first + rows(&key);
        }
        parts
    }
}

/// Whether `concat`, which is being lowered, joins rows that only attention needs.
pub fn can_read_parts(lowerer: &Lowerer, concat: &Concat) -> bool {
    let (module, result) = (&*lowerer.module, lowerer.module.result(lowerer.op));
    let (shape, axis) = (lowerer.shape(result), lowerer.axis(result, concat.axis));
    let agrees = |&part: &Value| {
        let own = lowerer.shape(part);
        own[..axis] == shape[..axis] && own[axis + 1..] == shape[axis + 1..]
    };
    axis + 2 == shape.len()
        && concat.inputs.len() <= MAX_PARTS
        && concat.inputs.iter().all(agrees)
        && module.uses(result).all(|it| module.is::<Attention>(it.op) || module.is::<Shape>(it.op))
}
