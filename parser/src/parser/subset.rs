//! Upstream's ops, where they go beyond our subset of their dialects.
//!
//! We define `memref.load`, but not on a strided memref. A file that `mlir-opt` printed must still
//! pass through, so such an op is kept opaque like one that we do not define at all. An op that is
//! simply wrong stays registered, for the verifier to report.

use rt_ir::interfaces::Subset;
use rt_ir::{Attribute, AttributeKind, Module, Op, OpKind, Traits, Type, TypeKind, verify_rules};

use super::Parser;
use super::ops::dialect_of;

/// The code with which a definition refuses what upstream accepts.
const UNSUPPORTED: &str = "verify::unsupported";

impl Parser<'_> {
    pub(super) fn is_upstream_op(&self, name: &str) -> bool {
        self.registry.dialect_interface::<dyn Subset>(dialect_of(name)).is_some()
    }
}

/// Turns into unregistered ops those of `ops` that are valid upstream, but outside our subset.
/// Unless they are known to be valid, that is a guess from why they fail our rules.
pub(super) fn keep_unsupported_opaque(module: &mut Module, mut ops: Vec<Op>, are_valid: bool) {
    // A terminator and its parent each check the other, so one change can bring on another.
    loop {
        let count = ops.len();
        ops.retain(|&op| {
            let error = verify_rules(module, op).err();
            let is_beyond = error.is_some_and(|error| {
                are_valid || error.code() == UNSUPPORTED || touches_unknown(module, op)
            });
            if is_beyond {
                module.set_kind(op, OpKind::Unregistered(module.op_name(op).into()));
            }
            !is_beyond
        });
        if ops.len() == count {
            return;
        }
    }
}

/// Whether the rules of `op` involve a type, property or op that we cannot judge.
fn touches_unknown(module: &Module, op: Op) -> bool {
    let Some(info) = module.kind(op).info() else { return true };
    let is_opaque = |op: Op| module.kind(op).info().is_none();
    let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
    let arguments = blocks.clone().flat_map(|&block| module.arguments(block));
    let mut values = module.operands(op).iter().chain(arguments).copied().chain(module.results(op));
    let is_terminator = info.traits.contains(Traits::TERMINATOR);
    let names_unknown = |attribute: Attribute| match attribute.kind() {
        AttributeKind::SymbolRef(name) => module.lookup_symbol(op, name).is_some_and(is_opaque),
        AttributeKind::Type(ty) => ty.is_foreign(),
        _ => false,
    };
    values.any(|value| is_beyond_us(module.ty(value)))
        || module
            .properties(op)
            .entries()
            .iter()
            .any(|&(name, value)| !info.has_property(&name) || names_unknown(value))
        || blocks.filter_map(|&block| module.last_op(block)).any(is_opaque)
        || (is_terminator && module.parent_op(op).is_some_and(is_opaque))
}

/// Our vector ops work on one dimension.
fn is_beyond_us(ty: Type) -> bool {
    ty.is_foreign() || matches!(ty.kind(), TypeKind::Vector { shape, .. } if shape.len() != 1)
}
