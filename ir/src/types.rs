//! Types.

use std::fmt;

use internment::Intern;
use rt_runtime::DType;

use crate::{Expr, Name};

/// An interned type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(Intern<TypeKind>);

/// What a [`Type`] is. An extent is a constant, a symbolic expression or [`Expr::UNKNOWN`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are MLIR's builtin types")]
pub enum TypeKind {
    Integer {
        width: u32,
        signedness: Signedness,
    },
    Index,
    Float(FloatKind),
    /// `shape` is `None` when even the rank is unknown.
    Tensor {
        shape: Option<Vec<Expr>>,
        element: Type,
    },
    MemRef {
        shape: Vec<Expr>,
        element: Type,
    },
    Vector {
        shape: Vec<Expr>,
        element: Type,
    },
    Function {
        inputs: Vec<Type>,
        results: Vec<Type>,
    },
    /// A type that no registered dialect defines, as it was written.
    Opaque(Name),
}

/// How an integer type is read: `i8`, `si8` or `ui8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum FloatKind {
    F16,
    BF16,
    F32,
    F64,
}

impl Type {
    /// Interns `kind`.
    pub fn new(kind: TypeKind) -> Type {
        Type(Intern::new(kind))
    }

    /// `index`.
    pub fn index() -> Type {
        Type::new(TypeKind::Index)
    }

    /// The signless integer of `width` bits.
    pub fn int(width: u32) -> Type {
        Type::new(TypeKind::Integer { width, signedness: Signedness::Signless })
    }

    /// A floating-point type.
    pub fn float(kind: FloatKind) -> Type {
        Type::new(TypeKind::Float(kind))
    }

    /// A ranked tensor.
    pub fn tensor(shape: impl Into<Vec<Expr>>, element: Type) -> Type {
        Type::new(TypeKind::Tensor { shape: Some(shape.into()), element })
    }

    /// A tensor of unknown rank.
    pub fn unranked_tensor(element: Type) -> Type {
        Type::new(TypeKind::Tensor { shape: None, element })
    }

    /// A row-major memref. Extents that are not constant become `?`.
    pub fn memref(shape: &[Expr], element: Type) -> Type {
        let plain = |dim: &Expr| dim.as_constant().map_or(Expr::UNKNOWN, Expr::from);
        Type::new(TypeKind::MemRef { shape: shape.iter().map(plain).collect(), element })
    }

    /// A one-dimensional vector.
    pub fn vector(lanes: i64, element: Type) -> Type {
        Type::new(TypeKind::Vector { shape: vec![lanes.into()], element })
    }

    /// A function type.
    pub fn function(inputs: Vec<Type>, results: Vec<Type>) -> Type {
        Type::new(TypeKind::Function { inputs, results })
    }

    /// What this type is.
    pub fn kind(self) -> &'static TypeKind {
        self.0.as_ref()
    }

    /// Whether this is a tensor, ranked or not.
    pub fn is_tensor(self) -> bool {
        matches!(self.kind(), TypeKind::Tensor { .. })
    }

    /// Whether this is a scalar floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self.kind(), TypeKind::Float(_))
    }

    /// The element type of a tensor, memref or vector; any other type is its own element.
    pub fn element(self) -> Type {
        match self.kind() {
            TypeKind::Tensor { element, .. }
            | TypeKind::MemRef { element, .. }
            | TypeKind::Vector { element, .. } => *element,
            _ => self,
        }
    }

    /// The extents of a ranked tensor, memref or vector.
    pub fn shape(self) -> Option<&'static [Expr]> {
        match self.kind() {
            TypeKind::Tensor { shape, .. } => shape.as_deref(),
            TypeKind::MemRef { shape, .. } | TypeKind::Vector { shape, .. } => Some(shape),
            _ => None,
        }
    }

    /// The extents, if all are constant.
    pub fn static_shape(self) -> Option<Vec<usize>> {
        self.shape()?.iter().map(|dim| usize::try_from(dim.as_constant()?).ok()).collect()
    }

    /// How elements of this type are stored. `i1` is bool, and signless integers are signed.
    pub fn dtype(self) -> Option<DType> {
        let element = self.element();
        DType::ALL.iter().copied().find(|&dtype| *element.kind() == scalar_kind(dtype))
    }
}

impl From<DType> for Type {
    fn from(dtype: DType) -> Type {
        Type::new(scalar_kind(dtype))
    }
}

fn scalar_kind(dtype: DType) -> TypeKind {
    let width = 8 * dtype.size() as u32;
    match dtype {
        DType::F16 => TypeKind::Float(FloatKind::F16),
        DType::BF16 => TypeKind::Float(FloatKind::BF16),
        DType::F32 => TypeKind::Float(FloatKind::F32),
        DType::F64 => TypeKind::Float(FloatKind::F64),
        DType::Bool => TypeKind::Integer { width: 1, signedness: Signedness::Signless },
        _ if dtype.is_signed() => TypeKind::Integer { width, signedness: Signedness::Signless },
        _ => TypeKind::Integer { width, signedness: Signedness::Unsigned },
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shaped = |keyword: &str| {
            write!(f, "{keyword}<")?;
            let Some(shape) = self.shape() else { return write!(f, "*x{}>", self.element()) };
            for dim in shape {
                match dim.as_constant() {
                    Some(extent) => write!(f, "{extent}x")?,
                    None => write!(f, "?x")?,
                }
            }
            write!(f, "{}", self.element())?;
            if shape.iter().any(|dim| dim.is_known() && dim.as_constant().is_none()) {
                write!(f, ", #graph.dims<{}>", comma_separated(shape))?;
            }
            write!(f, ">")
        };
        match self.kind() {
            TypeKind::Tensor { .. } => shaped("tensor"),
            TypeKind::MemRef { .. } => shaped("memref"),
            TypeKind::Vector { .. } => shaped("vector"),
            TypeKind::Integer { width, signedness } => match signedness {
                Signedness::Signless => write!(f, "i{width}"),
                Signedness::Signed => write!(f, "si{width}"),
                Signedness::Unsigned => write!(f, "ui{width}"),
            },
            TypeKind::Index => write!(f, "index"),
            TypeKind::Float(kind) => write!(f, "{}", format!("{kind:?}").to_lowercase()),
            TypeKind::Function { inputs, results } => {
                write!(f, "({}) -> ({})", comma_separated(inputs), comma_separated(results))
            }
            TypeKind::Opaque(text) => write!(f, "{text}"),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn comma_separated(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
