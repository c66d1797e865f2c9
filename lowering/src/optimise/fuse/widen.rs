//! Widening the bytes of a quantised product, and 16-bit weights, where they are multiplied.
//!
//! That repeats arithmetic, but the tensors stay a quarter of the size, and the product shows what
//! it is made of to the passes that can use a dot-product instruction.

use rt_dialects::arith;
use rt_dialects::tloop::{Constant, Read, Write};
use rt_ir::{Module, Op, Value};

use crate::nests::fuse::inline;
use crate::nests::{NestView, multiplicands, widened};

/// More nests than any importer puts between the bytes and their product.
const MAX_STEPS: usize = 8;

/// Inlines all that lies between tensors of bytes and the sums of products in the nest `op`.
pub fn widen_in_place(module: &mut Module, op: Op) {
    while let Some(view) = NestView::of_unordered(module, op) {
        let factors = view.reductions.iter().filter_map(|it| multiplicands(module, it.op));
        let codes = factors.flatten().map(|factor| without_zero_point(module, factor));
        let reads = codes.filter(|&code| comes_from_bytes(module, code, MAX_STEPS));
        let mut reads: Vec<_> = reads.filter_map(|code| view.read_behind(module, code)).collect();
        let inner_reads = view.reads.iter().filter(|read| !read.inner_loops.is_empty());
        reads.extend(inner_reads.filter(|read| is_widened_weight(module, read.tensor)));
        if !reads.into_iter().any(|read| inline::inline_regardless(module, &view, read)) {
            return;
        }
    }
}

/// Whether a nest makes `tensor` by no more than widening the floats of a constant.
fn is_widened_weight(module: &Module, tensor: Value) -> bool {
    let Some(producer) = NestView::defining(module, tensor) else { return false };
    let ([read], [write]) = (&producer.reads[..], &producer.writes[..]) else { return false };
    let written = module.operands(write.op)[0];
    producer.arithmetic == 1
        && module.producer::<arith::ExtF>(written).is_some()
        && is_weight(module, read.tensor, MAX_STEPS)
}

/// Whether `tensor` is a constant, or a rearrangement of one.
fn is_weight(module: &Module, tensor: Value, steps: usize) -> bool {
    let Some(producer) = NestView::defining(module, tensor) else {
        return module.producer::<Constant>(tensor).is_some();
    };
    let [read] = &producer.reads[..] else { return false };
    steps > 0 && producer.arithmetic == 0 && is_weight(module, read.tensor, steps - 1)
}

fn without_zero_point(module: &Module, value: Value) -> Value {
    module.producer::<arith::SubI>(value).map_or(value, |difference| difference.lhs)
}

fn comes_from_bytes(module: &Module, code: Value, steps: usize) -> bool {
    if let Some((narrow, _)) = widened(module, code) {
        return module.ty(narrow).bit_width() == Some(8);
    }
    let producer =
        module.producer::<Read>(code).and_then(|it| NestView::defining(module, it.tensor));
    let written = producer.and_then(|it| module.view::<Write>(it.writes.first()?.op));
    written.filter(|_| steps > 0).is_some_and(|write| {
        comes_from_bytes(module, without_zero_point(module, write.value), steps - 1)
    })
}
