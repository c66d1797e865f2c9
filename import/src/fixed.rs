//! The values that a user fixes inputs to.

use rt_ir::infer::shape_text;
use rt_ir::{Expr, Type, TypeKind};
use rt_runtime::{Blob, DType, Number, Tensor};

/// One number fills an input of at most this many elements.
const MAX_FILLED_ELEMENTS: usize = 1 << 20;

/// `value` as the input `name`, which has `dtype` and perhaps a `shape`; or why it cannot be.
///
/// A user types numbers without a width and lists without a shape. So floats may round, a list
/// takes the input's shape if it has as many elements, and one number fills a fixed shape.
pub fn fixed_value(
    name: &str,
    value: &Tensor,
    dtype: DType,
    shape: Option<&[Expr]>,
) -> Result<Tensor, String> {
    let mut bytes = Vec::new();
    for number in value.numbers() {
        let bits = encode(number, dtype).ok_or_else(|| {
            format!("input `{name}` holds {dtype}, so it cannot be {}", number.text())
        })?;
        bytes.extend(&bits.to_le_bytes()[..dtype.size()]);
    }
    if value.shape().is_empty()
        && shape.is_some_and(|shape| count(&least_sizes(shape)) > MAX_FILLED_ELEMENTS)
    {
        return Err(format!(
            "input `{name}` has over {MAX_FILLED_ELEMENTS} elements, which is more than one number \
             can fill; give an array"
        ));
    }
    let sizes = match shape {
        None => value.shape().to_vec(),
        Some(shape) => sizes_for(value, shape).ok_or_else(|| {
            let given: Vec<Expr> =
                value.shape().iter().map(|&size| Expr::from(size as i64)).collect();
            format!(
                "input `{name}` is {}, but its value is {}",
                shape_text(shape),
                shape_text(&given)
            )
        })?,
    };
    if value.shape().is_empty() {
        bytes = bytes.repeat(sizes.iter().product());
    }
    Ok(Tensor::new(dtype, sizes, Blob::new(bytes)).expect("the sizes were chosen to fit"))
}

/// The bits of `number` as a `dtype`, unless that changes it by more than a rounding.
fn encode(number: Number, dtype: DType) -> Option<u64> {
    if let TypeKind::Float(kind) = Type::from(dtype).kind() {
        return Some(kind.encode(number.value()) as u64);
    }
    let integer = match number {
        Number::Bool(flag) => i128::from(flag),
        Number::Integer(integer) => integer,
        Number::Float(float) if float.fract() == 0.0 => float as i128,
        Number::Float(_) => return None,
    };
    if dtype.integer_range()?.contains(&integer) { Some(integer as u64) } else { None }
}

fn sizes_for(value: &Tensor, shape: &[Expr]) -> Option<Vec<usize>> {
    let fixed: Vec<Option<usize>> =
        shape.iter().map(|it| it.as_constant().map(|size| size as usize)).collect();
    let agrees = |(own, given): (&Option<usize>, &usize)| own.is_none_or(|own| own == *given);
    if fixed.len() == value.shape().len() && fixed.iter().zip(value.shape()).all(agrees) {
        return Some(value.shape().to_vec());
    }
    let mut sizes = least_sizes(shape);
    match value.shape() {
        [] => Some(sizes),
        &[length] => {
            if let Some(open) = fixed.iter().rposition(Option::is_none) {
                sizes[open] = length.checked_div(count(&sizes))?;
            }
            if count(&sizes) == length { Some(sizes) } else { None }
        }
        _ => None,
    }
}

/// The sizes of `shape`, with 1 for each that is open.
fn least_sizes(shape: &[Expr]) -> Vec<usize> {
    shape.iter().map(|size| size.as_constant().unwrap_or(1) as usize).collect()
}

fn count(sizes: &[usize]) -> usize {
    sizes.iter().copied().fold(1, usize::saturating_mul)
}
