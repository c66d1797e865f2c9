//! The edits that make tensors smaller. Only a graph has them: its other shapes follow by inference,
//! while a later stage has them written into its loops.

use std::cmp::Reverse;

use rt_ir::infer::infer_afresh;
use rt_ir::{Attribute, Expr, Module, Result, Traits, Type, Value};
use rt_lowering::Stage;
use rt_runtime::{Blob, DType, Tensor};

use super::function::Entry;
use super::search::Search;
use super::weights::{constants, set_constant, tensor_of};

/// Up to this size, every smaller one is tried.
const SMALL: i64 = 8;

/// The largest size that a symbol is tried as.
const MAX_FOR_SYMBOL: i64 = 256;

/// Which of the axes that have one extent change together.
#[derive(Clone, Copy)]
enum Reach {
    /// Those of the inputs and constants, and that number in shapes and attributes: one count of
    /// channels, through the whole graph.
    Everything,
    /// The same, without the numbers.
    Tensors,
    /// Those of the inputs, such as both sides of an image.
    Inputs,
    One(Value, usize),
}

pub fn shrink(search: &mut Search) -> Result<()> {
    if Stage::of(&search.best) != Stage::Graph {
        return Ok(());
    }
    for entry in Entry::all(&search.best) {
        let axes = axes(&search.best, entry);
        let mut extents: Vec<Expr> = axes.iter().map(|&(.., extent)| extent).collect();
        extents.sort_by_key(|extent| {
            (Reverse(extent.as_constant().unwrap_or(i64::MAX)), extent.to_string())
        });
        extents.dedup();
        let together = extents.into_iter().flat_map(|extent| {
            [Reach::Everything, Reach::Tensors, Reach::Inputs].map(|reach| (extent, reach))
        });
        let alone = axes.into_iter().map(|(value, axis, extent)| (extent, Reach::One(value, axis)));
        let tries: Vec<_> = together.chain(alone).collect();
        for (done, &(extent, reach)) in tries.iter().enumerate() {
            search.show("shapes", done, tries.len());
            for size in smaller_sizes(extent) {
                if search.attempt(|module| resize(module, entry, reach, extent, size))? {
                    break;
                }
            }
        }
    }
    Ok(())
}

/// Each axis of an input or a constant that could be smaller.
fn axes(module: &Module, entry: Entry) -> Vec<(Value, usize, Expr)> {
    let each = |value: Value| {
        let shape = module.ty(value).shape().filter(|_| module.ty(value).is_tensor());
        shape.into_iter().flatten().enumerate().map(move |(axis, &extent)| (value, axis, extent))
    };
    let tensors = module.arguments(entry.block).iter().copied().chain(constants(module, entry.op));
    tensors
        .flat_map(each)
        .filter(|&(.., extent)| extent.as_constant().is_none_or(|it| it > 1))
        .collect()
}

/// In rising order, so that the first that works is the best.
fn smaller_sizes(extent: Expr) -> Vec<i64> {
    let limit = extent.as_constant().unwrap_or(MAX_FOR_SYMBOL + 1);
    let powers = std::iter::successors(Some(2 * SMALL), |size| size.checked_mul(2));
    // One more than a power of two leaves a remainder for any tile, and a half keeps the parity.
    let larger = powers.take_while(|&size| size < limit).flat_map(|size| [size, size + 1]);
    let mut sizes: Vec<_> =
        (1..=SMALL).chain(larger).chain([limit / 2]).filter(|it| (1..limit).contains(it)).collect();
    sizes.sort_unstable();
    sizes.dedup();
    sizes
}

fn resize(module: &mut Module, entry: Entry, reach: Reach, old: Expr, new: i64) -> Option<()> {
    let is_chosen = |&(value, axis, extent): &(Value, usize, Expr)| {
        extent == old
            && match reach {
                Reach::Everything | Reach::Tensors => !is_list_of_sizes(module.ty(value)),
                Reach::Inputs => module.defining_op(value).is_none(),
                Reach::One(only, only_axis) => (value, axis) == (only, only_axis),
            }
    };
    let chosen: Vec<_> = axes(module, entry).into_iter().filter(is_chosen).collect();
    chosen.first()?;
    for (value, axis, _) in chosen {
        let ty = module.ty(value);
        let mut shape = ty.shape()?.to_vec();
        shape[axis] = new.into();
        match module.defining_op(value) {
            Some(_) => set_constant(
                module,
                value,
                &cropped(&tensor_of(module, value)?, axis, new as usize)?,
            ),
            None => module.set_type(value, Type::tensor(shape, ty.element())),
        }
    }
    if let (Reach::Everything, Some(old)) = (reach, old.as_constant()) {
        replace_number(module, entry, old, new);
    }
    infer_afresh(module, entry.op);
    entry.update(module, |function| {
        // It holds the model's own shape, which would only confuse a diagnostic now.
        function.arg_attrs.iter_mut().for_each(|it| *it = it.without("rt.declared"));
    });
    Some(())
}

fn is_list_of_sizes(ty: Type) -> bool {
    let is_short = |shape: Vec<usize>| matches!(shape[..], [] | [..=8]);
    ty.dtype() == Some(DType::I64) && ty.static_shape().is_some_and(is_short)
}

/// Replaces `old` where it is a size: in a count of groups, or in a list such as a reshape takes.
fn replace_number(module: &mut Module, entry: Entry, old: i64, new: i64) {
    for op in module.walk(entry.op) {
        if module.properties(op).get("groups").and_then(Attribute::as_integer) == Some(old) {
            module.set_attribute(op, "groups", Attribute::integer(new, Type::int(64)));
        }
        if module.has_traits(op, Traits::CONSTANT)
            && is_list_of_sizes(module.ty(module.result(op)))
            && let Some(list) = tensor_of(module, module.result(op))
        {
            let sizes: Vec<_> =
                list.elements().iter().map(|&it| if it == old { new } else { it }).collect();
            set_constant(module, module.result(op), &Tensor::from_elements(list.shape(), &sizes));
        }
    }
}

/// The first `extent` slices of `tensor` along `axis`.
fn cropped(tensor: &Tensor, axis: usize, extent: usize) -> Option<Tensor> {
    let mut shape = tensor.shape().to_vec();
    let slice = shape[axis + 1..].iter().product::<usize>() * tensor.dtype().size();
    let whole = std::mem::replace(&mut shape[axis], extent) * slice;
    let kept = tensor.data().chunks_exact(whole.max(1)).flat_map(|it| &it[..extent * slice]);
    Tensor::new(tensor.dtype(), shape, Blob::new(kept.copied().collect::<Vec<_>>()))
}
