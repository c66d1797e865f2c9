//! The ops that treat each image of a batch on its own.

use rt_dialects::graph::known;
use rt_dialects::graph::known::is_elementwise;
use rt_dialects::graph::{
    AvgPool, BatchNorm, Concat, Conv, ConvTranspose, MaxPool, Pad, Reduce, Transpose,
};
use rt_ir::{Expr, Module, Op, Value};

/// The size of the batch, if `op` has one of several images and loses nothing by taking them apart.
pub fn batch_of(module: &Module, op: Op) -> Option<usize> {
    let result = module.results(op).next().filter(|_| module.results(op).len() == 1)?;
    let shape = module.ty(result).static_shape().filter(|shape| shape.len() > 2)?;
    let (batch, rank) = (shape[0], shape.len() as i64);
    let is_inner = |axis: &i64| axis.rem_euclid(rank) != 0;
    let operands = module.operands(op);
    let is_separable = if module.is::<Conv>(op) || module.is::<ConvTranspose>(op) {
        let images = bytes(module, operands[0]).saturating_add(bytes(module, result));
        bytes(module, operands[1]).saturating_mul(batch) <= images
    } else if let Some(Concat { axis, .. }) = module.view(op) {
        is_inner(&axis)
    } else if let Some(BatchNorm { axis, .. }) = module.view(op) {
        is_inner(&axis)
    } else if let Some(Transpose { perm, .. }) = module.view(op) {
        perm.first() == Some(&0)
    } else if let Some(Reduce { axes, except, keep_dims, .. }) = module.view(op) {
        keep_dims && !except && axes.iter().all(is_inner)
    } else if let Some(Pad { pads, axes, .. }) = module.view(op) {
        let leaves_batch =
            |pads: Vec<f64>| pads.first() == Some(&0.0) && pads[pads.len() / 2] == 0.0;
        if axes.is_empty() {
            known::numbers(module, pads).is_some_and(leaves_batch)
        } else {
            axes.iter().all(is_inner)
        }
    } else {
        module.is::<MaxPool>(op) || module.is::<AvgPool>(op) || is_elementwise(module, op)
    };
    let is_fixed = operands.iter().all(|&operand| module.ty(operand).static_shape().is_some());
    // A weight that is computed may have the batch's size by chance.
    let is_shared = |position| {
        is_batched(module, op, position) || module.constant(operands[position]).is_some()
    };
    let is_separable = is_separable && (0..operands.len()).all(is_shared);
    if is_separable && is_fixed && batch > 1 && module.is_used(result) { Some(batch) } else { None }
}

/// Whether operand number `position` of the separable `op` has an entry for each image.
pub fn is_batched(module: &Module, op: Op, position: usize) -> bool {
    let shape = |value| module.ty(value).shape().unwrap_or_default();
    let (own, result) = (shape(module.operands(op)[position]), shape(module.result(op)));
    if is_elementwise(module, op) {
        own.len() == result.len() && own[0] != Expr::ONE
    } else {
        position == 0 || module.is::<Concat>(op)
    }
}

/// The size of `tensor`, or 0 if that is not fixed.
pub fn bytes(module: &Module, tensor: Value) -> usize {
    let (ty, size) = (module.ty(tensor), module.ty(tensor).dtype().map_or(0, |dtype| dtype.size()));
    ty.static_shape().map_or(0, |shape| shape.into_iter().fold(size, usize::saturating_mul))
}
