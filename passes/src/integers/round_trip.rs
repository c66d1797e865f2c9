//! Quantising what was only dequantised and moved.

use rt_dialects::graph::{BinaryKind, Cast, UnaryKind};
use rt_ir::{Module, Op, Value};

use super::dequantized::{Dequantized, Parameter, code_range};
use crate::subgraph::{binary, replace_subgraph, unary};
use rt_dialects::graph::known::{have_same_shape, numbers};

/// Replaces `cast(clamp(round(x / scale) + zero_point))` with the codes behind `x`, if they have
/// the same scale and zero point. Two roundings in `f32` cannot move an 8-bit code.
pub fn cancel(module: &mut Module, op: Op) -> Option<Value> {
    let Cast { input, to } = module.view(op)?;
    let (least, greatest) = code_range(to.dtype()?)?;
    let lone = |value| {
        numbers(module, value).and_then(|all| <[f64; 1]>::try_from(all).ok()).map(|[it]| it)
    };
    let step = |kind, value| binary(module, kind, value).and_then(|(x, c)| Some((x, lone(c)?)));
    let (raised, high) = step(BinaryKind::Min, input)?;
    let (shifted, low) = step(BinaryKind::Max, raised)?;
    let (rounded, zero_point) = step(BinaryKind::Add, shifted).unwrap_or((shifted, 0.0));
    let (floats, scale) = step(BinaryKind::Div, unary(module, UnaryKind::Round, rounded)?)?;

    let source = Dequantized::of(module, floats)?;
    let number = |parameter: Parameter| lone(parameter.value);
    let stays_normal =
        [scale, scale * (greatest - least)].iter().all(|&it| (it as f32).is_normal());
    if source.dtype == to.dtype()?
        && (low, high) == (least, greatest)
        && (least..=greatest).contains(&zero_point)
        && (number(source.scale)?, source.zero_point.map_or(Some(0.0), number)?)
            == (scale, zero_point)
        && stays_normal
        && source.can_move_codes(module)
        && have_same_shape(module, floats, input)
    {
        Some(replace_subgraph(module, op, |b| source.moved_codes(b)))
    } else {
        None
    }
}
