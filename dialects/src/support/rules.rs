//! The checks that ops make of their operands and results.

use rt_ir::{Block, Diagnostic, Expr, Module, Op, Region, Result, Type, TypeKind, Value};

/// No register is near this long, and the bound keeps one line of text from taking gigabytes.
pub(crate) const MAX_LANES: i64 = 1 << 16;

/// Checks one op.
#[derive(Clone, Copy)]
pub struct Rules<'m> {
    /// The module that holds it.
    pub module: &'m Module,
    /// The op.
    pub op: Op,
}

/// A family of scalar types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Signless integers and `index`.
    Integer,
    /// Signless integers.
    SizedInteger,
    /// Floats.
    Float,
    /// Signless integers and floats.
    Sized,
}

impl Class {
    /// Whether `scalar` is in the family.
    pub fn holds(self, scalar: Type) -> bool {
        match scalar.kind() {
            TypeKind::Index => self == Class::Integer,
            TypeKind::Float(_) => matches!(self, Class::Float | Class::Sized),
            TypeKind::Integer { width, .. } => self != Class::Float && scalar == Type::int(*width),
            _ => false,
        }
    }

    fn description(self) -> &'static str {
        match self {
            Class::Integer => "signless integers or indices",
            Class::SizedInteger => "signless integers",
            Class::Float => "floats",
            Class::Sized => "signless integers or floats",
        }
    }
}

impl<'m> Rules<'m> {
    /// The checks of `op`.
    pub fn of(module: &'m Module, op: Op) -> Rules<'m> {
        Rules { module, op }
    }

    /// An error that reads "`op.name` `problem`".
    pub fn error(self, problem: impl AsRef<str>) -> Diagnostic {
        self.diagnostic("verify::op", problem.as_ref())
    }

    /// Gives the error `problem` unless the rule `holds`.
    pub fn require(self, holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
        if holds { Ok(()) } else { Err(self.error(problem())) }
    }

    /// Refuses a form that upstream allows, but that is outside our subset.
    pub fn unsupported(self, form: impl AsRef<str>) -> Diagnostic {
        self.diagnostic("verify::unsupported", &format!("{} is not supported", form.as_ref()))
    }

    fn diagnostic(self, code: &'static str, problem: &str) -> Diagnostic {
        let name = self.module.op_name(self.op);
        Diagnostic::error(code, format!("`{name}` {problem}"))
            .with_label(self.module.location(self.op), "here")
    }

    /// Refuses `found`: as unsupported if we cannot see inside it, and otherwise as wrong.
    pub fn wrong_type(self, expected: &str, found: Type) -> Diagnostic {
        use TypeKind::{Float, Function, Index, Integer};
        match found.element().kind() {
            Integer { .. } | Index | Float(_) | Function { .. } => {
                self.error(format!("needs {expected}, but gets {found}"))
            }
            _ => self.unsupported(format!("on {found}")),
        }
    }

    /// The type of `value`.
    pub fn ty(self, value: Value) -> Type {
        self.module.ty(value)
    }

    /// The type of the op's only result.
    pub fn result(self) -> Result<Type> {
        let count = self.module.results(self.op).len();
        self.require(count == 1, || format!("has one result, not {count}"))?;
        Ok(self.ty(self.module.result(self.op)))
    }

    /// Checks that the op's only result has the type `expected`.
    pub fn gives(self, expected: Type) -> Result<()> {
        let found = self.result()?;
        self.require(found == expected, || format!("gives {expected}, not {found}"))
    }

    /// The types of the op's results.
    pub fn result_types(self) -> Vec<Type> {
        self.module.results(self.op).map(|result| self.ty(result)).collect()
    }

    /// Checks that the op has no results.
    pub fn no_results(self) -> Result<()> {
        self.require(self.module.results(self.op).len() == 0, || "has no results".into())
    }

    /// Checks that `value`, which the message calls `role`, has the type `expected`.
    pub fn has_type(self, role: &str, value: Value, expected: Type) -> Result<()> {
        let found = self.ty(value);
        if found == expected {
            return Ok(());
        }
        let error = self.error(format!("needs {role} of type {expected}, but gets {found}"));
        Err(error.with_label(self.module.value_location(value), format!("this is {found}")))
    }

    /// Like [`Rules::has_type`] for a list, whose `roles` is a plural.
    pub fn have_types(self, roles: &str, values: &[Value], expected: &[Type]) -> Result<()> {
        let (found, wanted) = (values.len(), expected.len());
        self.require(found == wanted, || {
            format!("has the wrong number of {roles}: {found} instead of {wanted}")
        })?;
        values.iter().zip(expected).try_for_each(|(&value, &ty)| self.has_type(roles, value, ty))
    }

    /// Checks that there are `count` values, all of type `index`.
    pub fn indices(self, roles: &str, values: &[Value], count: usize) -> Result<()> {
        self.have_types(roles, values, &vec![Type::index(); count])
    }

    /// Checks that `ty` is a scalar, vector or tensor of `class`.
    pub fn elements(self, ty: Type, class: Class) -> Result<()> {
        match ty.kind() {
            TypeKind::MemRef { .. } | TypeKind::GeneralMemRef { .. } => {
                Err(self.unsupported("on a memref"))
            }
            _ if class.holds(ty.element()) => Ok(()),
            _ => Err(self.wrong_type(class.description(), ty)),
        }
    }

    /// The shape of the row-major memref `ty`.
    pub fn memref(self, ty: Type) -> Result<&'static [Expr]> {
        match ty.kind() {
            TypeKind::MemRef { shape, .. } => Ok(shape),
            _ => Err(self.wrong_type("a memref", ty)),
        }
    }

    /// The lane count of the one-dimensional vector `ty`.
    pub fn vector(self, ty: Type) -> Result<i64> {
        let TypeKind::Vector { shape, .. } = ty.kind() else {
            return Err(self.wrong_type("a vector", ty));
        };
        let lanes = if let [lanes] = shape[..] { lanes.as_constant() } else { None };
        lanes
            .filter(|lanes| (1..=MAX_LANES).contains(lanes))
            .ok_or_else(|| self.unsupported(format!("on {ty}")))
    }

    /// The one block of `region`.
    pub fn only_block(self, region: Region) -> Result<Block> {
        match self.module.blocks(region) {
            &[block] => Ok(block),
            blocks => {
                Err(self.error(format!("needs one block in its region, not {}", blocks.len())))
            }
        }
    }

    /// Checks a `sym_visibility`.
    pub fn visibility(self, visibility: Option<&str>) -> Result<()> {
        match visibility {
            None | Some("public" | "private" | "nested") => Ok(()),
            Some(other) => Err(self.error(format!("is public, private or nested, not `{other}`"))),
        }
    }
}

/// The type with the shape of `ty` and another element.
pub fn with_element(ty: Type, element: Type) -> Type {
    match ty.kind() {
        TypeKind::Vector { shape, .. } => {
            Type::new(TypeKind::Vector { shape: shape.clone(), element })
        }
        TypeKind::Tensor { shape, .. } => {
            Type::new(TypeKind::Tensor { shape: shape.clone(), element })
        }
        _ => element,
    }
}

/// The type of each of `values`.
pub fn types_of(module: &Module, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| module.ty(value)).collect()
}
