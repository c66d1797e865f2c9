//! Keys and values that are made of a cache and its new rows.
//!
//! Attention takes its keys block by block anyway, so it reads each part where it lies, and at the
//! width that it is stored in. The op that put them together is then dead, and a step never copies
//! the cache.

use rt_dialects::graph::{Attention, Cast, Concat, Shape, UpdateSlice};
use rt_ir::{Expr, Module, Value};

use super::super::lowerer::{Lowerer, broadcast_index};
use super::super::scalars::Scalars;
use super::super::scatter::load_start;
use crate::nests::Body;

/// What a tensor was made from.
#[derive(Clone)]
pub enum Source {
    /// The same numbers, in 16 bits.
    Widened(Value),
    /// The rows of one tensor, and then those of another.
    Joined([Value; 2]),
    /// A tensor, some of whose rows were replaced.
    Updated(UpdateSlice),
}

/// Neighbouring keys and their values.
#[derive(Clone, Copy)]
pub struct Part {
    pub key: Value,
    pub value: Value,
    /// The row of those two tensors at which it starts.
    pub offset: Expr,
    /// How many keys come before it.
    pub first: Expr,
    pub length: Expr,
}

/// Where all the keys and values lie.
pub enum Parts {
    /// In these parts. Each is a copy of the kernel's code.
    Fixed(Vec<Part>),
    /// In `cache`, but for those in `new`, whose place only a run can tell.
    Updated { cache: Part, new: Part, update: UpdateSlice },
}

impl Source {
    /// The source of `concat`, which is being lowered, if attention should read that.
    pub fn of_concat(lowerer: &Lowerer, concat: &Concat) -> Option<Source> {
        let result = lowerer.module.result(lowerer.op);
        let (shape, axis) = (lowerer.shape(result), lowerer.axis(result, concat.axis));
        let agrees = |part: Value| {
            let own = lowerer.shape(part);
            own[..axis] == shape[..axis] && own[axis + 1..] == shape[axis + 1..]
        };
        let &[old, new] = &concat.inputs[..] else { return None };
        if agrees(old) && agrees(new) && only_attention_reads(lowerer, axis) {
            return Some(Source::Joined([old, new]));
        }
        None
    }
}

impl Parts {
    pub fn find(lowerer: &Lowerer, op: &Attention) -> Parts {
        let source = |tensor| lowerer.sizes().sources.get(&tensor);
        let stored = |tensor| match source(tensor) {
            Some(&Source::Widened(narrow)) => narrow,
            _ => tensor,
        };
        let rows = |tensor| {
            let shape = lowerer.shape(tensor);
            shape[shape.len() - 2]
        };
        let whole = |key, value| Part {
            key,
            value,
            offset: Expr::ZERO,
            first: Expr::ZERO,
            length: rows(key),
        };
        match (source(stored(op.key)), source(stored(op.value))) {
            (Some(Source::Joined(keys)), Some(Source::Joined(values)))
                if keys.map(rows) == values.map(rows) =>
            {
                let cache = whole(stored(keys[0]), stored(values[0]));
                Parts::Fixed(vec![cache, Part { first: cache.length, ..whole(keys[1], values[1]) }])
            }
            (Some(Source::Updated(key)), Some(Source::Updated(value)))
                if key.start == value.start && rows(key.update) == rows(value.update) =>
            {
                Parts::Updated {
                    cache: whole(stored(key.input), stored(value.input)),
                    new: whole(key.update, value.update),
                    update: key.clone(),
                }
            }
            _ => Parts::Fixed(vec![whole(op.key, op.value)]),
        }
    }

    /// The parts in order, for the matrices at `index` of `batch`.
    pub fn at(&self, body: &mut Body, batch: &[Expr], index: &[Expr]) -> Vec<Part> {
        let (cache, new, update) = match self {
            Parts::Fixed(parts) => return parts.clone(),
            Parts::Updated { cache, new, update } => (*cache, *new, update),
        };
        let own = body.module.ty(cache.key).shape().expect("every tensor is ranked");
        let start = load_start(body, update, &broadcast_index(&own[..own.len() - 2], batch, index));
        // A run has checked the start already. These limits let the range of each read be proved.
        let start = body.as_index(start).minimum(cache.length - new.length).maximum(0);
        let end = start + new.length;
        vec![
            Part { length: start, ..cache },
            Part { first: start, ..new },
            Part { offset: end, first: end, length: cache.length - end, ..cache },
        ]
    }
}

/// Whether `axis` holds the rows of the op's result, and only attention needs its elements.
pub fn only_attention_reads(lowerer: &Lowerer, axis: usize) -> bool {
    let result = lowerer.module.result(lowerer.op);
    axis + 2 == lowerer.shape(result).len() && feeds_only_attention(lowerer.module, result)
}

fn feeds_only_attention(module: &Module, tensor: Value) -> bool {
    module.uses(tensor).all(|user| {
        if module.is::<Cast>(user.op) {
            return feeds_only_attention(module, module.result(user.op));
        }
        module.is::<Attention>(user.op) || module.is::<Shape>(user.op)
    })
}
