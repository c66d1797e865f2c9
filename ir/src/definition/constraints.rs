//! What the types of an op's operands and results must be. Inside
//! [`define_op!`](crate::define_op) these names need no `use`:
//!
//! ```text
//! operands {
//!     value: Value where element_of("base"),
//!     base: Value where MEMREF,
//!     indices: Vec<Value> where INDEX,
//! }
//! ```
//!
//! The verifier checks them before [`Definition::verify`](crate::Definition::verify). A constraint
//! that allows only one type also lets the [format](super::format) leave that type out, and the
//! builder work it out.

use smallvec::SmallVec;

use super::operand_field::{
    GroupSizes, group_range, group_sizes, miscounted, operand_sizes, signature,
};
use super::{Arity, OpInfo, ValueGroup};
use crate::{Diagnostic, Dictionary, Module, Op, OpState, Result, Type, TypeKind};

/// A rule for the type of each value in a group.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Constraint {
    /// Any type.
    Any,
    /// The type that the function gives.
    Exactly(fn() -> Type),
    /// Any type that the function accepts. The text, such as "a tensor", is for errors.
    Satisfies(&'static str, fn(Type) -> bool),
    /// What the function makes of the type of the named operand, result or attribute. If that is a
    /// list, so is this group, and the two match one by one.
    Derived(&'static str, fn(Type) -> Type),
}

/// Any type.
pub const ANY: Constraint = Constraint::Any;
/// `index`.
pub const INDEX: Constraint = Constraint::Exactly(Type::index);
/// `i1`.
pub const BOOL: Constraint = Constraint::Exactly(|| Type::int(1));
/// A tensor, ranked or not.
pub const TENSOR: Constraint = Constraint::Satisfies("a tensor", Type::is_tensor);
/// A row-major memref.
pub const MEMREF: Constraint =
    Constraint::Satisfies("a memref", |ty| matches!(ty.kind(), TypeKind::MemRef { .. }));
/// A scalar float.
pub const FLOAT: Constraint = Constraint::Satisfies("a float", Type::is_float);

/// The type of `field`.
pub const fn same_as(field: &'static str) -> Constraint {
    Constraint::Derived(field, |ty| ty)
}

/// The element type of `field`.
pub const fn element_of(field: &'static str) -> Constraint {
    Constraint::Derived(field, |ty| ty.ranked_parts().map_or(ty.element(), |(_, element)| element))
}

pub(super) type Types = SmallVec<[Type; 4]>;

/// The groups of operands, and then those of results. A group's number is its position here.
pub(super) fn groups(info: &OpInfo) -> impl Iterator<Item = &'static ValueGroup> + Clone + use<> {
    info.operands.iter().chain(info.results.unwrap_or_default())
}

/// The types that the constraint of `group` demands of its `count` values, if it decides them.
/// `known` gives the types of a group, by its number, unless they too must be derived.
pub(super) fn derive(
    info: &OpInfo,
    group: &ValueGroup,
    count: usize,
    properties: Dictionary,
    known: &dyn Fn(usize) -> Option<Types>,
) -> Option<Types> {
    let (name, map) = match group.constraint {
        Constraint::Exactly(ty) => return Some(Types::from_elem(ty(), count)),
        Constraint::Derived(name, map) => (name, map),
        Constraint::Any | Constraint::Satisfies(..) => return None,
    };
    let Some((number, source)) = groups(info).enumerate().find(|(_, it)| it.name == name) else {
        let attribute = info.attributes.iter().find(|it| it.field == name)?;
        return Some(Types::from_elem(map(properties.get(attribute.name)?.ty()?), count));
    };
    let types = known(number).or_else(|| derive(info, source, 1, properties, known))?;
    if source.arity == Arity::One {
        return Some(Types::from_elem(map(*types.first()?), count));
    }
    Some(types.into_iter().map(map).collect())
}

/// The result types of an op with these parts, if its constraints decide them all.
pub(crate) fn derive_results(module: &Module, state: &OpState) -> Option<Types> {
    let info = state.kind.info()?;
    let sizes = operand_sizes(info, state.operands.len(), state.properties)?;
    let known = |number: usize| {
        if number >= sizes.len() {
            return None;
        }
        Some(state.operands[group_range(&sizes, number)].iter().map(|&it| module.ty(it)).collect())
    };
    let mut types = Types::new();
    for group in info.results? {
        types.extend(derive(info, group, 1, state.properties, &known)?);
    }
    Some(types)
}

/// Checks the results of `op`, which has been decoded, and the constraints on all its values.
pub(crate) fn verify(module: &Module, op: Op, info: &OpInfo) -> Result<()> {
    if info.results.is_none()
        && info.operands.iter().all(|it| matches!(it.constraint, Constraint::Any))
    {
        return Ok(());
    }
    let (operands, properties) = (module.operands(op), module.properties(op));
    let mut sizes = operand_sizes(info, operands.len(), properties).expect("the op was decoded");
    if let Some(results) = info.results {
        let count = module.results(op).len();
        let result_sizes: GroupSizes = group_sizes(results, count)
            .ok_or_else(|| miscounted(module, op, "results", count, &signature(results)))?;
        sizes.extend(result_sizes);
    }
    let values: SmallVec<[_; 4]> = operands.iter().copied().chain(module.results(op)).collect();
    let types: Types = values.iter().map(|&value| module.ty(value)).collect();
    let known = |number: usize| Some(Types::from_slice(&types[group_range(&sizes, number)]));

    for (number, group) in groups(info).enumerate() {
        let range = group_range(&sizes, number);
        let refuse = |position: usize, wanted: String| {
            let found = types[position];
            let message =
                format!("`{}` needs `{}` to be {wanted}, not {found}", info.name, group.name);
            let error =
                Diagnostic::error("verify::op", message).with_label(module.location(op), "here");
            if position >= operands.len() {
                return error;
            }
            error.with_label(module.value_location(values[position]), format!("this is {found}"))
        };
        if let Constraint::Satisfies(description, holds) = group.constraint
            && let Some(position) = range.clone().find(|&position| !holds(types[position]))
        {
            return Err(refuse(position, description.to_owned()));
        }
        let Some(expected) = derive(info, group, range.len(), properties, &known) else { continue };
        if expected.len() != range.len() {
            let what = format!("`{}`", group.name);
            return Err(miscounted(module, op, &what, range.len(), &expected.len().to_string()));
        }
        for (position, expected) in range.zip(expected) {
            if types[position] != expected {
                return Err(refuse(position, expected.to_string()));
            }
        }
    }
    Ok(())
}

/// Checks that the constraints of `info` name fields that exist, and form no cycle.
pub(super) fn validate(info: &OpInfo) -> Result<(), String> {
    let results = info.results.unwrap_or_default();
    if results.iter().filter(|group| group.arity != Arity::One).count() > 1 {
        return Err("only one group of results may vary in length".to_owned());
    }
    for first in groups(info) {
        let (mut group, mut steps) = (first, 0);
        while let Constraint::Derived(name, _) = group.constraint {
            let Some(source) = groups(info).find(|it| it.name == name) else {
                if info.attributes.iter().any(|it| it.field == name) {
                    break;
                }
                return Err(format!("the constraint of `{}` names no field", group.name));
            };
            steps += 1;
            if steps > groups(info).count() {
                return Err(format!("the type of `{}` is derived in a cycle", first.name));
            }
            group = source;
        }
    }
    Ok(())
}
