//! The bodies that the custom forms of named ops leave out, as upstream builds them.

use std::cmp::Ordering;

use rt_dialects::arith::{
    AddF, AddI, AndI, ExtF, ExtSI, ExtUI, FPToSI, FPToUI, MaxSI, MaximumF, MinSI, MinimumF, MulF,
    MulI, OrI, SIToFP, TruncF, TruncI, UIToFP,
};
use rt_ir::definition::{Fields, OpInfo};
use rt_ir::{Builder, OpKind, OpState, Type, Value};

/// What a named op does with its elements, each first converted to the output's type.
#[derive(Clone, Copy)]
pub enum Payload {
    Copy,
    Product,
    Sum,
    Max,
    Min,
}

impl Payload {
    /// The new element of the output, which is the last of `elements`.
    pub fn build(
        self,
        builder: &mut Builder,
        elements: &[Value],
        is_signed: bool,
    ) -> Option<Value> {
        let (&old, inputs) = elements.split_last()?;
        let ty = builder.module.ty(old);
        let first = convert(builder, *inputs.first()?, ty, is_signed)?;
        let choose = |float, integer, boolean| match ty.bit_width() {
            _ if ty.is_float() => float,
            Some(1) => boolean,
            _ => integer,
        };
        let add = choose(AddF::INFO, AddI::INFO, OrI::INFO);
        let (combiner, term) = match (self, inputs) {
            (Payload::Copy, [_]) => return Some(first),
            (Payload::Product, &[_, second]) => {
                let second = convert(builder, second, ty, is_signed)?;
                let multiply = choose(MulF::INFO, MulI::INFO, AndI::INFO);
                (add, apply(builder, multiply, &[first, second], ty))
            }
            (Payload::Sum, [_, _]) => (add, first),
            (Payload::Max, [_, _]) => (choose(MaximumF::INFO, MaxSI::INFO, MaxSI::INFO), first),
            (Payload::Min, [_, _]) => (choose(MinimumF::INFO, MinSI::INFO, MinSI::INFO), first),
            _ => return None,
        };
        Some(apply(builder, combiner, &[old, term], ty))
    }
}

fn convert(builder: &mut Builder, value: Value, to: Type, is_signed: bool) -> Option<Value> {
    let from = builder.module.ty(value);
    if from == to {
        return Some(value);
    }
    let by_sign = |signed, unsigned| if is_signed { signed } else { unsigned };
    let info = match (from.is_float(), to.is_float(), from.bit_width()?.cmp(&to.bit_width()?)) {
        (true, true, Ordering::Less) => ExtF::INFO,
        (true, true, Ordering::Greater) => TruncF::INFO,
        (false, false, Ordering::Less) => by_sign(ExtSI::INFO, ExtUI::INFO),
        (false, false, Ordering::Greater) => TruncI::INFO,
        (true, false, _) => by_sign(FPToSI::INFO, FPToUI::INFO),
        (false, true, _) => by_sign(SIToFP::INFO, UIToFP::INFO),
        _ => return None,
    };
    Some(apply(builder, info, &[value], to))
}

fn apply(builder: &mut Builder, info: &'static OpInfo, operands: &[Value], ty: Type) -> Value {
    let mut state = OpState::new(OpKind::Registered(info));
    state.operands.extend_from_slice(operands);
    state.result_types.push(ty);
    let op = builder.create(state);
    builder.module.result(op)
}
