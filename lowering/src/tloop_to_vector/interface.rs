//! A function's arguments and results as memrefs, which say less than tensors do.

use rt_dialects::func::Func;
use rt_ir::{Attribute, AttributeKind, Dictionary, Expr, Region, Type};

use super::code::stored_type;

/// The memref of the same shape as `tensor`.
pub fn ranked_memref(tensor: Type) -> Type {
    Type::memref(tensor.shape().unwrap_or_default(), stored_type(tensor))
}

/// `function` over memrefs, with `body`. Attributes keep the signedness and the symbols.
pub fn over_memrefs(function: &Func, body: Region) -> Func {
    let memrefs = |tensors: &[Type]| tensors.iter().copied().map(ranked_memref).collect();
    Func {
        ty: Type::function(memrefs(function.inputs()), memrefs(function.results())),
        arg_attrs: describe_all(function.inputs(), &function.arg_attrs),
        res_attrs: describe_all(function.results(), &function.res_attrs),
        body,
        ..function.clone()
    }
}

fn describe_all(tensors: &[Type], attributes: &[Dictionary]) -> Vec<Dictionary> {
    let attributes = attributes.iter().copied().chain(std::iter::repeat(Dictionary::default()));
    tensors
        .iter()
        .zip(attributes)
        .map(|(&tensor, attributes)| describe(tensor, attributes))
        .collect()
}

fn describe(tensor: Type, attributes: Dictionary) -> Dictionary {
    let dtype = tensor.dtype().expect("legality was checked");
    // These types only serve `--input-shape`, and upstream cannot read their symbols.
    let attributes = attributes.without("rt.declared").without("rt.assumed");
    let attributes = attributes.with("rt.dtype", Attribute::string(dtype.name()));
    if tensor.static_shape().is_some() {
        return attributes;
    }
    let spell = |extent: &Expr| Attribute::string(&extent.to_string());
    let dims = tensor.shape().unwrap_or_default().iter().map(spell).collect();
    attributes.with("rt.dims", Attribute::new(AttributeKind::Array(dims)))
}
