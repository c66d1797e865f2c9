//! Constants of the IR as the numbers of a pattern, and back.

use rt_dialects::{arith, graph};
use rt_ir::{
    Attribute, AttributeKind, Builder, FloatKind, Module, Signedness, Type, TypeKind, Value,
};

use super::datum::{Computed, Datum, Trouble};

/// The elements of the constant `value`. A splat has only one.
pub fn stored(module: &Module, value: Value) -> Computed<Box<dyn Iterator<Item = Datum> + '_>> {
    let missing = || Trouble::Miss("that is not a constant of numbers".into());
    let (attribute, element) =
        (module.constant(value).ok_or_else(missing)?, module.ty(value).element());
    let bytes: &[u8] = match attribute.kind() {
        AttributeKind::Integer { .. } | AttributeKind::Float { .. } => {
            return Ok(Box::new([Datum::Attribute(attribute).plain()].into_iter()));
        }
        AttributeKind::Dense { data, .. } => data,
        AttributeKind::DenseResource { name, .. } => module.weight(*name).ok_or_else(missing)?,
        _ => return Err(missing()),
    };
    let size = size_of_number(element).ok_or_else(missing)?;
    Ok(Box::new(bytes.chunks_exact(size).map(move |bytes| decode(element, bytes))))
}

/// Whether the constant `value` holds `wanted` in every element, or is the list `wanted`.
pub fn holds(module: &Module, value: Value, wanted: &Datum) -> Computed<bool> {
    let (ty, mut found) = (module.ty(value), stored(module, value)?.peekable());
    // 0.1 matches the `f32` that is nearest to it.
    let rounded = |number| encode(ty.element(), number).ok().map(|it| decode(ty.element(), &it));
    let first = found.peek().cloned();
    Ok(match wanted {
        Datum::List(items) => {
            let found = found.chain(std::iter::repeat_n(first, items.len()).flatten());
            ty.static_shape() == Some(vec![items.len()])
                && items.iter().zip(found).all(|(item, found)| rounded(item) == Some(found))
        }
        Datum::Bool(_) | Datum::Int(_) | Datum::Float(_) => {
            rounded(wanted).is_some_and(|wanted| first.is_some() && found.all(|it| it == wanted))
        }
        _ => return Err(wanted.is_not("a number or a list")),
    })
}

/// A constant of type `ty` that holds the number `datum` in every element, or the list `datum`.
pub fn build(builder: &mut Builder, datum: &Datum, ty: Type) -> Computed<Value> {
    let items = if let Datum::List(items) = datum { items } else { std::slice::from_ref(datum) };
    let each = items.iter().map(|item| encode(ty.element(), item));
    let data = each.collect::<Computed<Vec<_>>>()?.concat();
    if ty == ty.element() {
        let value = match decode(ty, &data) {
            Datum::Float(number) => Attribute::float(number, ty),
            Datum::Int(number) => Attribute::integer(number, ty),
            other => other.into_attribute()?,
        };
        return Ok(builder.value_typed(arith::Constant { value }, ty));
    }
    let is_vector = matches!(ty.kind(), TypeKind::Vector { .. });
    if ty.static_shape().is_none() || ty.dtype().is_none() || !(ty.is_tensor() || is_vector) {
        return Err(Trouble::Miss(format!("a constant cannot be a {ty}")));
    }
    let value = Attribute::new(AttributeKind::Dense { ty, data });
    Ok(if is_vector {
        builder.value_typed(arith::Constant { value }, ty)
    } else {
        builder.value_typed(graph::Constant { value }, ty)
    })
}

fn size_of_number(element: Type) -> Option<usize> {
    element.storage_bytes().filter(|_| element == element.element() && !element.is_foreign())
}

fn is_unsigned(element: Type) -> bool {
    matches!(element.kind(), TypeKind::Integer { signedness: Signedness::Unsigned, .. })
}

fn decode(element: Type, bytes: &[u8]) -> Datum {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unused = 64 - 8 * bytes.len() as u32;
    match *element.kind() {
        // Its shortest spelling is the same `f32`, and is what a pattern's author writes.
        TypeKind::Float(FloatKind::F32) => {
            Datum::Float(f32::from_bits(bits as u32).to_string().parse().unwrap_or(f64::NAN))
        }
        TypeKind::Float(kind) => Datum::Float(kind.decode(bits.into()).unwrap_or(f64::NAN)),
        _ if element == Type::int(1) => Datum::Bool(bits != 0),
        _ if is_unsigned(element) => {
            i64::try_from(bits).map_or(Datum::Float(bits as f64), Datum::Int)
        }
        _ => Datum::Int((bits << unused) as i64 >> unused),
    }
}

fn encode(element: Type, number: &Datum) -> Computed<Vec<u8>> {
    let unfit = || Trouble::Miss(format!("{element} cannot hold {number}"));
    let size = size_of_number(element).ok_or_else(unfit)?;
    let whole = match (element.kind(), number) {
        (TypeKind::Float(kind), _) if !matches!(number, Datum::Bool(_)) => {
            let wanted = number.as_number()?;
            let bits = kind.encode(wanted);
            let held = kind.decode(bits).unwrap_or(wanted);
            let is_in_range =
                held.is_finite() == wanted.is_finite() && (held == 0.0) == (wanted == 0.0);
            return if is_in_range {
                Ok(bits.to_le_bytes()[..size].to_vec())
            } else {
                Err(unfit())
            };
        }
        (_, &Datum::Bool(value)) if element == Type::int(1) => return Ok(vec![value.into()]),
        (_, Datum::Bool(_)) => return Err(unfit()),
        (_, &Datum::Int(value)) => value,
        _ => number.as_number()? as i64,
    };
    let bytes = whole.to_le_bytes()[..size].to_vec();
    let is_exact = matches!(decode(element, &bytes).equals(number), Ok(true));
    if is_exact { Ok(bytes) } else { Err(unfit()) }
}
