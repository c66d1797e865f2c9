//! The edits that make constants plainer.

use rt_ir::{Attribute, AttributeKind, Module, Name, Op, Result, Traits, Type, TypeKind, Value};
use rt_runtime::{Blob, Tensor};

use super::function::{Entry, drop_unused_constants};
use super::search::Search;

/// In a constant of at most this many elements, single ones are tried as zero.
const MAX_SIFTED_ELEMENTS: usize = 256;

/// What each element is tried as a multiple of.
const ROUNDINGS: [f64; 2] = [1.0, 0.0625];

pub fn shrink(search: &mut Search) -> Result<()> {
    for number in [1, 0] {
        search.in_chunks("weights", varied, |module, values| {
            values.iter().try_for_each(|&value| make_splat(module, value, number))
        })?;
    }
    // Random data serves most faults that need varied weights, and takes no room.
    search.in_chunks("weights to inputs", stored, |module, values| {
        for &value in values {
            let entry = Entry::of(module, module.parent_op(module.defining_op(value)?)?)?;
            entry.take_as_argument(module, value);
        }
        drop_unused_constants(module, values);
        Some(())
    })?;
    for step in ROUNDINGS {
        search.in_chunks("rounding", varied, |module, values| {
            values.iter().for_each(|&value| _ = round(module, value, step));
            Some(())
        })?;
    }
    for value in varied(&search.best) {
        search.in_chunks(
            "elements",
            |module| non_zero(module, value),
            |module, positions| {
                edit_elements(module, value, |at, bytes| {
                    if positions.contains(&at) {
                        bytes.fill(0);
                    }
                })
            },
        )?;
    }
    Ok(())
}

/// The constant tensors inside `root`.
pub fn constants(module: &Module, root: Op) -> Vec<Value> {
    let ops = module.walk(root).into_iter().filter(|&op| module.has_traits(op, Traits::CONSTANT));
    ops.flat_map(|op| module.results(op)).filter(|&value| module.ty(value).is_tensor()).collect()
}

pub fn tensor_of(module: &Module, constant: Value) -> Option<Tensor> {
    module.tensor(module.constant(constant)?).ok()
}

/// Makes `constant` hold `tensor`, inline if that is small or a splat.
pub fn set_constant(module: &mut Module, constant: Value, tensor: &Tensor) {
    let (data, size) = (tensor.data(), tensor.dtype().size());
    let name = module.value_name(constant).map_or("weight", Name::as_str);
    let mut attribute = module.tensor_attribute(name, tensor);
    let ty = attribute.ty().expect("a tensor has a type");
    if data.len() > size && data[size..] == data[..data.len() - size] {
        attribute = Attribute::new(AttributeKind::Dense { ty, data: data[..size].to_vec() });
    }
    module.set_attribute(
        module.defining_op(constant).expect("a constant is an op"),
        "value",
        attribute,
    );
    module.set_type(constant, ty);
}

/// The constants that hold more than one number.
fn varied(module: &Module) -> Vec<Value> {
    let is_varied = |&value: &Value| match module.constant(value).map(Attribute::kind) {
        Some(AttributeKind::Dense { ty, data }) => Some(data.len()) > ty.element().storage_bytes(),
        _ => true,
    };
    constants(module, module.root()).into_iter().filter(is_varied).collect()
}

/// The constants whose elements are weights of the module.
fn stored(module: &Module) -> Vec<Value> {
    let is_stored = |&value: &Value| {
        matches!(
            module.constant(value).map(Attribute::kind),
            Some(AttributeKind::DenseResource { .. })
        )
    };
    constants(module, module.root()).into_iter().filter(is_stored).collect()
}

fn make_splat(module: &mut Module, constant: Value, number: u8) -> Option<()> {
    let ty = module.ty(constant);
    let bits = match ty.element().kind() {
        TypeKind::Float(kind) => kind.encode(number.into()),
        _ => number.into(),
    };
    let data = bits.to_le_bytes()[..ty.dtype()?.size()].to_vec();
    let splat = Attribute::new(AttributeKind::Dense { ty, data });
    module.set_attribute(module.defining_op(constant)?, "value", splat);
    Some(())
}

fn round(module: &mut Module, constant: Value, step: f64) -> Option<()> {
    let &TypeKind::Float(kind) = Type::from(module.ty(constant).dtype()?).kind() else {
        return None;
    };
    edit_elements(module, constant, |_, bytes| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        if let Some(number) = kind.decode(bits).filter(|number| (number / step).is_finite()) {
            let rounded = kind.encode((number / step).round() * step + 0.0);
            bytes.copy_from_slice(&rounded.to_le_bytes()[..bytes.len()]);
        }
    })
}

fn non_zero(module: &Module, constant: Value) -> Vec<usize> {
    let small = tensor_of(module, constant).filter(|it| it.element_count() <= MAX_SIFTED_ELEMENTS);
    let Some(tensor) = small else { return Vec::new() };
    let elements = tensor.data().chunks_exact(tensor.dtype().size()).enumerate();
    elements.filter(|(_, bytes)| bytes.iter().any(|&byte| byte != 0)).map(|(at, _)| at).collect()
}

/// Lets `edit` change each element of `constant`. `None` if it changes none, since the weight would
/// get a new name, and so look like a gain.
fn edit_elements(
    module: &mut Module,
    constant: Value,
    edit: impl Fn(usize, &mut [u8]),
) -> Option<()> {
    let old = tensor_of(module, constant)?;
    let mut data = old.data().to_vec();
    data.chunks_exact_mut(old.dtype().size()).enumerate().for_each(|(at, bytes)| edit(at, bytes));
    let new = Tensor::new(old.dtype(), old.shape().to_vec(), Blob::new(data))?;
    if new != old {
        set_constant(module, constant, &new);
        Some(())
    } else {
        None
    }
}
