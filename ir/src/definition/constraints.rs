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

use super::group_sizes::GroupSizes;
use super::operand_field::{miscounted, signature};
use super::{Arity, OpInfo, ValueGroup};
use crate::{Diagnostic, Dictionary, Module, Op, OpState, Result, Type, TypeKind, Value};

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

const INLINE_TYPES: usize = 4;

pub(super) type Types = SmallVec<[Type; INLINE_TYPES]>;

/// The groups of operands, and then those of results. A group's number is its position here.
pub(super) fn groups(info: &OpInfo) -> impl Iterator<Item = &'static ValueGroup> + Clone + use<> {
    info.operands.iter().chain(info.results.unwrap_or_default())
}

/// The field that a type is derived from.
enum Source {
    /// Operands or results, with the number of their group.
    Group(usize, &'static ValueGroup),
    /// An attribute, with its name in the text.
    Attribute(&'static str),
}

#[inline]
fn source_of(info: &OpInfo, field: &'static str) -> Source {
    for (number, group) in groups(info).enumerate() {
        if group.name == field {
            return Source::Group(number, group);
        }
    }
    let attribute = info.attributes.iter().find(|it| it.field == field);
    Source::Attribute(attribute.expect("the registry has validated the op").name)
}

/// The types that the constraint of `group` demands of its `count` values, if it decides them.
/// `known` gives the types of a group, by its number, unless they too must be derived.
#[inline]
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
    let (number, source) = match source_of(info, name) {
        Source::Group(number, source) => (number, source),
        Source::Attribute(name) => {
            return Some(Types::from_elem(map(properties.get(name)?.ty()?), count));
        }
    };
    let types = known(number).or_else(|| derive(info, source, 1, properties, known))?;
    if source.arity == Arity::One {
        return Some(repeated(map(*types.first()?), count));
    }
    Some(types.into_iter().map(map).collect())
}

/// `Types::from_elem` is several times slower for the usual count, which is 1.
#[inline]
fn repeated(ty: Type, count: usize) -> Types {
    if count <= INLINE_TYPES {
        return Types::from_buf_and_len([ty; INLINE_TYPES], count);
    }
    Types::from_elem(ty, count)
}

/// The result types of an op with these parts, if its constraints decide them all.
pub(crate) fn derive_results(module: &Module, state: &OpState) -> Option<Types> {
    let info = state.kind.info()?;
    let sizes = GroupSizes::of_operands(info, state.operands.len(), state.properties)?;
    let known = |number: usize| {
        if number >= info.operands.len() {
            return None;
        }
        Some(state.operands[sizes.range(number)].iter().map(|&it| module.ty(it)).collect())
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
    let operand_sizes =
        GroupSizes::of_operands(info, operands.len(), properties).expect("the op was decoded");
    let mut result_sizes = GroupSizes::Ones;
    if let Some(results) = info.results {
        let count = module.results(op).len();
        result_sizes = GroupSizes::of(results, count)
            .ok_or_else(|| miscounted(module, op, "results", count, &signature(results)))?;
    }
    let values = Values { module, op, operands };
    let positions = |number: usize| match number.checked_sub(info.operands.len()) {
        None => operand_sizes.range(number),
        Some(number) => {
            let range = result_sizes.range(number);
            operands.len() + range.start..operands.len() + range.end
        }
    };

    for (number, group) in groups(info).enumerate() {
        let mut range = positions(number);
        let refuse = |position, wanted: String| Err(values.refusal(position, group, &wanted));
        let expected = match group.constraint {
            Constraint::Any => continue,
            Constraint::Satisfies(description, holds) => {
                match range.find(|&it| !holds(values.ty(it))) {
                    Some(position) => return refuse(position, description.to_owned()),
                    None => continue,
                }
            }
            Constraint::Exactly(ty) => ty(),
            Constraint::Derived(name, map) => match source_of(info, name) {
                Source::Attribute(name) => match properties.get(name).and_then(|it| it.ty()) {
                    Some(ty) => map(ty),
                    None => continue,
                },
                Source::Group(number, source) if source.arity == Arity::One => {
                    map(values.ty(positions(number).start))
                }
                Source::Group(number, _) => {
                    if positions(number).len() != range.len() {
                        let what = format!("`{}`", group.name);
                        return Err(miscounted(
                            module,
                            op,
                            &what,
                            range.len(),
                            &positions(number).len().to_string(),
                        ));
                    }
                    for (position, counterpart) in range.zip(positions(number)) {
                        let expected = map(values.ty(counterpart));
                        if values.ty(position) != expected {
                            return refuse(position, expected.to_string());
                        }
                    }
                    continue;
                }
            },
        };
        if let Some(position) = range.find(|&it| values.ty(it) != expected) {
            return refuse(position, expected.to_string());
        }
    }
    Ok(())
}

/// The operands of an op and then its results, as one list.
struct Values<'m> {
    module: &'m Module,
    op: Op,
    operands: &'m [Value],
}

impl Values<'_> {
    fn ty(&self, position: usize) -> Type {
        self.module.ty(match self.operands.get(position) {
            Some(&operand) => operand,
            None => self
                .module
                .results(self.op)
                .nth(position - self.operands.len())
                .expect("they were counted"),
        })
    }

    /// The error for the value at `position`, which belongs to `group` and is not what is `wanted`.
    fn refusal(&self, position: usize, group: &ValueGroup, wanted: &str) -> Diagnostic {
        let (module, found) = (self.module, self.ty(position));
        let message = format!(
            "`{}` needs `{}` to be {wanted}, not {found}",
            module.op_name(self.op),
            group.name
        );
        let error =
            Diagnostic::error("verify::op", message).with_label(module.location(self.op), "here");
        match self.operands.get(position) {
            Some(&operand) => {
                error.with_label(module.value_location(operand), format!("this is {found}"))
            }
            None => error,
        }
    }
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
