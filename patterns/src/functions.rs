//! The functions that a pattern may call. Each takes one plain datum.

use std::cmp::Ordering;

use rt_ir::{Module, Type, Value};

use super::constants::stored;
use super::datum::{Computed, Datum, MAX_LIST, Trouble};

type Function = fn(&Module, Datum) -> Computed;

pub const FUNCTIONS: &[(&str, Function)] = &[
    ("type", |module, x| type_of(module, &x).map(Datum::Type)),
    ("element", |module, x| Ok(Datum::Type(type_of(module, &x)?.element()))),
    ("is_float", |module, x| Ok(Datum::Bool(type_of(module, &x)?.element().is_float()))),
    ("shape", |module, x| Datum::list(shape(module, &x)?)),
    ("rank", |module, x| Ok(Datum::Int(shape(module, &x)?.len() as i64))),
    ("uses", |module, x| Ok(Datum::Int(module.uses(value(&x)?).count() as i64))),
    ("is_constant", |module, x| Ok(Datum::Bool(module.constant(value(&x)?).is_some()))),
    ("value", only_value),
    ("elements", elements),
    ("min", |module, x| extreme(module, x, Ordering::Less)),
    ("max", |module, x| extreme(module, x, Ordering::Greater)),
    ("len", |_, x| match x {
        Datum::List(items) => Ok(Datum::Int(items.len() as i64)),
        _ => Err(x.is_not("a list")),
    }),
];

fn value(x: &Datum) -> Computed<Value> {
    if let Datum::Value(value) = *x { Ok(value) } else { Err(x.is_not("a %value")) }
}

fn type_of(module: &Module, x: &Datum) -> Computed<Type> {
    if let Datum::Type(ty) = *x { Ok(ty) } else { value(x).map(|value| module.ty(value)) }
}

fn shape(module: &Module, x: &Datum) -> Computed<Vec<Datum>> {
    let ty = type_of(module, x)?;
    let shape = if ty == ty.element() { Some(&[][..]) } else { ty.shape() };
    let unknown =
        || Trouble::Miss(format!("the rank of a {ty} is unknown; run `--infer-types` first"));
    Ok(shape.ok_or_else(unknown)?.iter().copied().map(Datum::extent).collect())
}

fn only_value(module: &Module, x: Datum) -> Computed {
    let mut all = stored(module, value(&x)?)?;
    let only = all.next().filter(|first| all.all(|other| other == *first));
    only.ok_or_else(|| Trouble::Miss("that constant does not hold just one number".into()))
}

fn elements(module: &Module, x: Datum) -> Computed {
    let value = value(&x)?;
    let extents = module.ty(value).static_shape().unwrap_or_default();
    let count = extents.into_iter().fold(1, usize::saturating_mul).min(MAX_LIST + 1);
    let all: Vec<_> = stored(module, value)?.take(count).collect();
    Datum::list(all.into_iter().cycle().take(count).collect())
}

/// The item of a list, or element of a constant, that is `side` of all others.
fn extreme(module: &Module, x: Datum, side: Ordering) -> Computed {
    let mut all = match x {
        Datum::List(items) => Box::new(items.into_iter()),
        _ => stored(module, value(&x)?)?,
    };
    let first = all.next().ok_or_else(|| Trouble::Miss("that is empty".into()))?;
    all.try_fold(first, |best, next| match next.order(&best)? {
        Some(order) => Ok(if order == side { next } else { best }),
        None => Err(Trouble::Miss("that holds a NaN".into())),
    })
}
