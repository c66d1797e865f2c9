//! Giving a convolution channels-last tensors of its own, where those around it are not.

use rt_ir::{Builder, Expr, Module, Op, Type};

use super::Convolution;
use crate::nests::{Body, Copier, Loop, NestView, Verbatim, compute, rebuild};

/// The nest `op`, or one that replaces it, after any copies that the transforms need around it.
pub fn channels_last(module: &mut Module, op: Op) -> Option<Op> {
    let view = NestView::of(module, op)?;
    let convolution = Convolution::recognise(module, &view)?;
    if !convolution.has_contiguous_input() {
        transpose_input(module, &view, &convolution);
    }
    let view = NestView::of(module, op)?;
    let convolution = Convolution::recognise(module, &view)?;
    Some(if convolution.has_contiguous_output(&view) {
        op
    } else {
        split_off_end(module, &view, &convolution)
    })
}

fn transpose_input(module: &mut Module, view: &NestView, convolution: &Convolution) {
    let (input, ty) = (convolution.input, module.ty(convolution.input.tensor));
    let is_channel = |&index: &Expr| convolution.inputs.step_in(index) == Some(Expr::ONE);
    let Some(axis) = input.indices.iter().position(is_channel) else { return };
    let moved = |items: &[Expr]| [&items[..axis], &items[axis + 1..], &items[axis..=axis]].concat();
    let ty = Type::tensor(moved(ty.shape().unwrap_or_default()), ty.element());
    let copy = compute(&mut Builder::before(module, view.op), ty, |body, index| {
        let mut source = index.to_vec();
        source[axis..].rotate_right(1);
        body.read(input.tensor, &source)
    });
    let mut body = Body::new(Builder::before(module, input.op), view.ranges.clone());
    let element = body.read(copy, &moved(&input.indices));
    module.replace(input.op, &[element]);
}

/// Makes a nest of the sums alone, which it gives, and leaves the rest to one that reads them.
fn split_off_end(module: &mut Module, view: &NestView, convolution: &Convolution) -> Op {
    let (reduction, sum) = (convolution.reduction, module.result(convolution.reduction));
    let mut loops = view.loops.clone();
    loops.sort_by_key(|each| *each == convolution.outputs);
    let shape: Vec<_> = loops.iter().map(|each| each.extent).collect();
    let ty = Type::tensor(shape, module.ty(sum));
    let sums = compute(&mut Builder::before(module, view.op), ty, |body, index| {
        let mut copier = Copier::default();
        copier.map_indices(loops.iter().map(|each| each.variable), index);
        copier.copy_op(body, reduction, &mut Verbatim);
        copier.value(body, sum)
    });
    let mut body = Body::new(Builder::before(module, reduction), view.ranges.clone());
    let element = body.read(sums, &loops.iter().map(Loop::index).collect::<Vec<_>>());
    module.replace(reduction, &[element]);
    // The copy has no schedule, and so gets a new one.
    rebuild(module, view, &view.extents(), |body, index, mut copier| {
        copier.map_indices(view.variables(), index);
        copier.copy(body, view.block, &mut Verbatim);
    });
    module.defining_op(sums).expect("a nest makes it")
}
