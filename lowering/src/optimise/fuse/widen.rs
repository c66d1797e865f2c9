//! Widening the bytes of a quantised product where they are multiplied.
//!
//! That repeats arithmetic, but the tensors stay a quarter of the size, and the product shows what
//! it is made of to the passes that can use a dot-product instruction.

use rt_dialects::arith;
use rt_dialects::tloop::{Read, Write};
use rt_ir::{Module, Op, Value};

use super::inline;
use crate::nests::{NestView, multiplicands, widened};

/// More nests than any importer puts between the bytes and their product.
const MAX_STEPS: usize = 8;

/// Inlines all that lies between tensors of bytes and the sums of products in the nest `op`.
pub fn widen_in_place(module: &mut Module, op: Op) {
    while let Some(view) = NestView::of(module, op) {
        let factors = view.reductions.iter().filter_map(|it| multiplicands(module, it.op));
        let codes = factors.flatten().map(|factor| without_zero_point(module, factor));
        let reads = codes.filter(|&code| comes_from_bytes(module, code, MAX_STEPS));
        let reads: Vec<_> = reads.filter_map(|code| view.read_behind(module, code)).collect();
        if !reads.into_iter().any(|read| inline::inline_regardless(module, &view, read)) {
            return;
        }
    }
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
