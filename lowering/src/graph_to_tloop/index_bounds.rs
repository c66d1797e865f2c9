//! Which tensors of indices are in range by the way that they are made.
//!
//! Importers flatten coordinates that they have already checked, and sorts give positions. A second
//! check of those would cost as much as the gather that uses them.

use rt_dialects::graph::{
    ArgSort, Binary, BinaryKind, Broadcast, Constant, Flatten, Gather, NonZero, Range, Reshape,
    Slice, Squeeze, Tile, TopK, Transpose, Unsqueeze,
};
use rt_ir::infer::Shapes;
use rt_ir::{Expr, Module, Op, Value};
use rt_runtime::DType;
use rustc_hash::FxHashMap;

/// What is known of a tensor of `i64`, none of whose elements is negative.
#[derive(Clone, Copy)]
pub struct IndexBound {
    /// No element is greater.
    pub greatest: Expr,
    /// Whether it is a list in which each element is its own position.
    pub is_identity: bool,
}

#[derive(Default)]
pub struct IndexBounds(FxHashMap<Value, IndexBound>);

impl IndexBounds {
    pub fn of(&self, tensor: Value) -> Option<IndexBound> {
        self.0.get(&tensor).copied()
    }

    /// Records that `new` has the elements of `old`.
    pub fn inherit(&mut self, old: Value, new: Value) {
        if let Some(bound) = self.0.remove(&old) {
            self.0.insert(new, bound);
        }
    }

    /// Takes in `op`, which comes after the ops that make its operands.
    pub fn add(&mut self, module: &Module, shapes: &Shapes, op: Op) {
        let Some(result) = module.results(op).next() else { return };
        if module.ty(result).dtype() != Some(DType::I64) {
            return;
        }
        let greatest = self.greatest(module, shapes, op).filter(|it| it.is_known());
        let bound = counted(module, shapes, op)
            .or(greatest.map(|greatest| IndexBound { greatest, is_identity: false }));
        self.0.extend(bound.map(|bound| (result, bound)));
    }

    fn greatest(&self, module: &Module, shapes: &Shapes, op: Op) -> Option<Expr> {
        let of = |tensor| Some(self.of(tensor)?.greatest);
        let last_along = |tensor, axis: i64| {
            let shape = module.ty(tensor).shape()?;
            Some(shape[axis.checked_rem_euclid(shape.len() as i64)? as usize] - 1)
        };
        if let Some(&[only]) = shapes.ints(module.result(op)).as_deref()
            && only.is_never_negative()
        {
            Some(only)
        } else if let Some(Binary { kind, lhs, rhs }) = module.view(op) {
            match kind {
                BinaryKind::Add => Some(of(lhs)? + of(rhs)?),
                BinaryKind::Mul => Some(of(lhs)? * of(rhs)?),
                _ => None,
            }
        } else if let Some(NonZero { input }) = module.view(op) {
            last_along(input, 0)
        } else if let Some(ArgSort { input, axis, .. }) = module.view(op) {
            last_along(input, axis)
        } else if let Some(TopK { input, axis, .. }) = module.view(op) {
            last_along(input, axis)
        } else if only_moves_elements(module, op) {
            of(module.operands(op)[0])
        } else {
            None
        }
    }
}

/// The bound of a constant, or of a range that counts from 0.
fn counted(module: &Module, shapes: &Shapes, op: Op) -> Option<IndexBound> {
    let shape = module.ty(module.result(op)).shape()?;
    if let Some(Range { start, step, .. }) = module.view(op) {
        let counts = shapes.ints(start)? == [Expr::ZERO] && shapes.ints(step)? == [Expr::ONE];
        return Some(IndexBound { greatest: shape[0] - 1, is_identity: true }).filter(|_| counts);
    }
    let Constant { value } = module.view(op)?;
    let tensor = module.tensor(value).ok()?;
    let elements = tensor.elements::<i64>();
    if elements.iter().any(|&element| element < 0) {
        return None;
    }
    Some(IndexBound {
        greatest: (*elements.iter().max()?).into(),
        is_identity: shape.len() == 1 && elements.iter().copied().eq(0..elements.len() as i64),
    })
}

/// Whether each element of the result is one of the first operand.
fn only_moves_elements(module: &Module, op: Op) -> bool {
    module.is::<Broadcast>(op)
        || module.is::<Flatten>(op)
        || module.is::<Gather>(op)
        || module.is::<Reshape>(op)
        || module.is::<Slice>(op)
        || module.is::<Squeeze>(op)
        || module.is::<Tile>(op)
        || module.is::<Transpose>(op)
        || module.is::<Unsqueeze>(op)
}
