//! Types.

mod float;

use std::fmt;
use std::sync::OnceLock;

use internment::Intern;
use rt_tensor::DType;

pub use self::float::FloatKind;
use crate::definition::Parametric;
use crate::syntax::spelling::{self, Plain};
use crate::{Attribute, Expr, Fragment, Name};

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
    /// A type that [`define_type!`](crate::define_type) declares.
    Parametric(Parametric),
    /// A type that no registered dialect defines, as it was written.
    Opaque(Name),
    /// An opaque type whose text refers to aliases.
    OpaqueWithAliases(Vec<Fragment>),
    None,
    Complex(Type),
    Tuple(Vec<Type>),
    /// A tensor whose encoding is not `#graph.dims`.
    EncodedTensor {
        shape: Vec<Expr>,
        element: Type,
        encoding: Attribute,
    },
    /// A memref that has a layout, a memory space or no rank.
    GeneralMemRef {
        shape: Option<Vec<Expr>>,
        element: Type,
        layout: Option<Attribute>,
        memory_space: Option<Attribute>,
    },
    /// A vector with at least one `[4]`; `scalable` has an entry for each extent.
    ScalableVector {
        shape: Vec<Expr>,
        scalable: Vec<bool>,
        element: Type,
    },
}

/// How an integer type is read: `i8`, `si8` or `ui8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Signedness {
    Signless,
    Signed,
    Unsigned,
}

impl Type {
    /// Interns `kind`.
    pub fn new(kind: TypeKind) -> Type {
        // The interner takes a lock and a hash, which is too slow for the commonest types.
        static INDEX: OnceLock<Type> = OnceLock::new();
        static SIGNLESS: [OnceLock<Type>; 65] = [const { OnceLock::new() }; 65];
        static SINGLE: OnceLock<Type> = OnceLock::new();
        let cached = match kind {
            TypeKind::Float(FloatKind::F32) => &SINGLE,
            TypeKind::Index => &INDEX,
            TypeKind::Integer { width: width @ 0..=64, signedness: Signedness::Signless } => {
                &SIGNLESS[width as usize]
            }
            _ => return Type(Intern::new(kind)),
        };
        *cached.get_or_init(|| Type(Intern::new(kind)))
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
            | TypeKind::GeneralMemRef { shape: Some(_), element, layout: None, .. }
            | TypeKind::Vector { element, .. } => *element,
            _ => self,
        }
    }

    /// The extents of a ranked tensor, memref or vector.
    pub fn shape(self) -> Option<&'static [Expr]> {
        match self.kind() {
            TypeKind::Tensor { shape, .. } => shape.as_deref(),
            TypeKind::MemRef { shape, .. } | TypeKind::Vector { shape, .. } => Some(shape),
            TypeKind::GeneralMemRef { shape, layout: None, .. } => shape.as_deref(),
            _ => None,
        }
    }

    /// The extents, if all are constant.
    pub fn static_shape(self) -> Option<Vec<usize>> {
        self.shape()?.iter().map(|dim| usize::try_from(dim.as_constant()?).ok()).collect()
    }

    /// The extents and element of any ranked type, including the foreign ones that
    /// [`Type::shape`] leaves out.
    pub fn ranked_parts(self) -> Option<(&'static [Expr], Type)> {
        match self.kind() {
            TypeKind::EncodedTensor { shape, element, .. }
            | TypeKind::ScalableVector { shape, element, .. }
            | TypeKind::GeneralMemRef { shape: Some(shape), element, .. } => {
                Some((shape, *element))
            }
            _ => Some((self.shape()?, self.element())),
        }
    }

    /// Whether this is the tensor type `other`, perhaps with some extents or the rank left open.
    pub fn says_less_than(self, other: Type) -> bool {
        let is_open = |(own, other): (&Expr, &Expr)| own == other || !own.is_known();
        let shapes_agree = match (self.shape(), other.shape()) {
            (Some(own), Some(other)) => {
                own.len() == other.len() && own.iter().zip(other).all(is_open)
            }
            (own, _) => own.is_none(),
        };
        self.is_tensor() && other.is_tensor() && self.element() == other.element() && shapes_agree
    }

    /// The number of bits of an integer, index or float.
    pub fn bit_width(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Integer { width, .. } => Some(*width),
            TypeKind::Index => Some(64),
            TypeKind::Float(kind) => Some(kind.width()),
            _ => None,
        }
    }

    /// The bytes that one element of this type takes in a `dense` attribute, if it is a number.
    pub fn storage_bytes(self) -> Option<usize> {
        match self.kind() {
            TypeKind::Complex(part) => Some(2 * part.storage_bytes()?),
            _ => Some(self.bit_width()?.div_ceil(8).max(1) as usize),
        }
    }

    /// Whether this is a type that we read and print, but that our ops do not compute with: an
    /// opaque, complex or tuple type, a strided memref, a memref of vectors, and the like.
    pub fn is_foreign(self) -> bool {
        match self.kind() {
            TypeKind::Function { inputs, results } => {
                inputs.iter().chain(results).any(|ty| ty.is_foreign())
            }
            TypeKind::GeneralMemRef { .. } => true,
            _ => *self.element().kind() != TypeKind::Index && self.dtype().is_none(),
        }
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
        let mut text = String::new();
        spelling::write_type(&mut Plain, &mut text, *self);
        f.pad(&text)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
