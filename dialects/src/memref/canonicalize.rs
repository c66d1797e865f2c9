//! The simplifications of `memref` ops, as upstream has them.

use rt_ir::definition::Fields;
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Expr, Module, Op, Rewriter, Type, Use, Value};

use super::{Alloc, Alloca, Cast, Copy, Dealloc, Dim, Load, Store, View};
use crate::arith::Constant;

impl Canonicalize for Alloc {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        erase_if_never_read(rewriter, op)
            || fix_constant_sizes(rewriter, op, &self.sizes, |sizes| Alloc {
                sizes,
                ..self.clone()
            })
    }
}

impl Canonicalize for Alloca {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        erase_if_never_read(rewriter, op)
            || fix_constant_sizes(rewriter, op, &self.sizes, |sizes| Alloca {
                sizes,
                ..self.clone()
            })
    }
}

impl Canonicalize for View {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        skip_cast(rewriter, op, 0)
            || fix_constant_sizes(rewriter, op, &self.sizes, |sizes| View { sizes, ..*self })
    }
}

impl Canonicalize for Load {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        skip_cast(rewriter, op, 0)
    }
}

impl Canonicalize for Store {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        skip_cast(rewriter, op, 1)
    }
}

impl Canonicalize for Dealloc {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        skip_cast(rewriter, op, 0)
    }
}

impl Canonicalize for Dim {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        skip_cast(rewriter, op, 0)
    }
}

impl Canonicalize for Copy {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        if self.source == self.target {
            rewriter.erase(op);
            return true;
        }
        // Two shapes that are fixed must agree for the op to be valid.
        let module = rewriter.module();
        let shape =
            |value| module.ty(uncast(module, value).unwrap_or(value)).shape().unwrap_or_default();
        let mut axes = shape(self.source).iter().zip(shape(self.target));
        axes.all(|(a, b)| a == b || !a.is_known() || !b.is_known())
            && (skip_cast(rewriter, op, 0) || skip_cast(rewriter, op, 1))
    }
}

/// Erases the allocation `op` with its users, if they only store into it and free it.
fn erase_if_never_read(rewriter: &mut Rewriter, op: Op) -> bool {
    let module = rewriter.module();
    let is_blind =
        |Use { op, index }| module.is::<Dealloc>(op) || (module.is::<Store>(op) && index == 1);
    if !module.uses(module.result(op)).all(is_blind) {
        return false;
    }
    for used in module.uses(module.result(op)).collect::<Vec<_>>() {
        rewriter.erase(used.op);
    }
    rewriter.erase(op);
    true
}

/// Moves those of `sizes` that are constant into the type of `op`. `remake` gives the op for the
/// other sizes.
fn fix_constant_sizes<T: Fields>(
    rewriter: &mut Rewriter,
    op: Op,
    sizes: &[Value],
    remake: impl FnOnce(Vec<Value>) -> T,
) -> bool {
    let module = rewriter.module();
    let ty = module.ty(module.result(op));
    let mut shape: Vec<Expr> = ty.shape().unwrap_or_default().to_vec();
    let mut remaining = Vec::new();
    for (extent, &size) in shape.iter_mut().filter(|it| it.as_constant().is_none()).zip(sizes) {
        match Constant::integer_of(module, size) {
            Some(constant @ 0..) => *extent = constant.into(),
            _ => remaining.push(size),
        }
    }
    if remaining.len() == sizes.len() {
        return false;
    }
    let mut builder = rewriter.before(op);
    let source = builder.value_typed(remake(remaining), Type::memref(&shape, ty.element()));
    let cast = builder.value_typed(Cast { source }, ty);
    rewriter.replace(op, &[cast]);
    true
}

/// Makes operand `index` of `op` the memref from before a cast that only forgets extents.
fn skip_cast(rewriter: &mut Rewriter, op: Op, index: usize) -> bool {
    let module = rewriter.module();
    let Some(source) = uncast(module, module.operands(op)[index]) else { return false };
    rewriter.set_operand(op, index, source);
    true
}

fn uncast(module: &Module, value: Value) -> Option<Value> {
    let Cast { source } = module.producer(value)?;
    let mut axes = module.ty(source).shape()?.iter().zip(module.ty(value).shape()?);
    if axes.all(|(from, to)| from == to || !to.is_known()) { Some(source) } else { None }
}
