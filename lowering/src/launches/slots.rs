//! A memref that holds one scalar or vector for each work-item.

use rt_dialects::arith::{ExtUI, IndexCast, TruncI};
use rt_dialects::{memref, vector};
use rt_ir::{Builder, Type, Value};

use super::indices::Indices;

/// How a memref holds the elements of `ty`. No back end has one of bools or indices.
pub fn stored_element(ty: Type) -> Type {
    if ty.element() == Type::int(1) {
        Type::int(8)
    } else if ty.element() == Type::index() {
        Type::int(64)
    } else {
        ty.element()
    }
}

/// How many elements one `ty` takes.
pub fn width(ty: Type) -> i64 {
    ty.shape().unwrap_or_default().iter().map(|extent| extent.constant_term()).product()
}

/// Stores `value` in the slot `number` of `base`.
pub fn store(builder: &mut Builder, mut value: Value, base: Value, number: Value) {
    let ty = builder.module.ty(value);
    if ty.element() == Type::int(1) {
        value = builder.value_typed(ExtUI::new(value), stored_type(ty));
    } else if ty.element() == Type::index() {
        value = builder.value_typed(IndexCast::new(value), stored_type(ty));
    }
    let indices = start(builder, number, ty);
    if ty.shape().is_some() {
        builder.build_typed(vector::Store { value, base, indices }, &[]);
    } else {
        builder.build_typed(memref::Store { value, base, indices }, &[]);
    }
}

/// Loads a `ty` from the slot `number` of `base`.
pub fn load(builder: &mut Builder, base: Value, number: Value, ty: Type) -> Value {
    let indices = start(builder, number, ty);
    let stored = if ty.shape().is_some() {
        builder.value_typed(vector::Load { base, indices }, stored_type(ty))
    } else {
        builder.value_typed(memref::Load { base, indices }, stored_type(ty))
    };
    if ty.element() == Type::int(1) {
        builder.value_typed(TruncI::new(stored), ty)
    } else if ty.element() == Type::index() {
        builder.value_typed(IndexCast::new(stored), ty)
    } else {
        stored
    }
}

fn stored_type(ty: Type) -> Type {
    if ty.shape().is_some() {
        Type::vector(width(ty), stored_element(ty))
    } else {
        stored_element(ty)
    }
}

fn start(builder: &mut Builder, number: Value, ty: Type) -> Vec<Value> {
    let width = builder.index(width(ty));
    vec![builder.multiply(number, width)]
}
