//! Attributes: the constant data that ops carry.

use internment::Intern;

use crate::{Expr, Name, Type};

/// An interned attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute(Intern<AttributeKind>);

/// What an [`Attribute`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are MLIR's builtin attributes")]
pub enum AttributeKind {
    Unit,
    /// `value` is sign-extended from the width of `ty`. A bool is an `i1` that is 0 or 1.
    Integer {
        value: i64,
        ty: Type,
    },
    /// `bits` are those of the value as an `f64`.
    Float {
        bits: u64,
        ty: Type,
    },
    String(Name),
    Type(Type),
    Array(Vec<Attribute>),
    Dictionary(Dictionary),
    SymbolRef(Name),
    /// `array<i64: 1, 2>`.
    IntegerArray {
        element: Type,
        values: Vec<i64>,
    },
    /// `dense<...>`: little-endian elements, a byte for each bool. One element is a splat.
    Dense {
        ty: Type,
        data: Vec<u8>,
    },
    /// `dense_resource<name>`: the elements are a weight of the module.
    DenseResource {
        ty: Type,
        name: Name,
    },
    /// `#graph.dims<2*N + 1, $0 floordiv 2>`.
    Exprs(Vec<Expr>),
    /// An attribute that no registered dialect defines, as it was written.
    Opaque(Name),
}

impl Attribute {
    /// Interns `kind`.
    pub fn new(kind: AttributeKind) -> Attribute {
        Attribute(Intern::new(kind))
    }

    /// An integer of type `ty`.
    pub fn integer(value: i64, ty: Type) -> Attribute {
        Attribute::new(AttributeKind::Integer { value, ty })
    }

    /// A float of type `ty`.
    pub fn float(value: f64, ty: Type) -> Attribute {
        Attribute::new(AttributeKind::Float { bits: value.to_bits(), ty })
    }

    /// A string.
    pub fn string(text: &str) -> Attribute {
        Attribute::new(AttributeKind::String(text.into()))
    }

    /// What this attribute is.
    pub fn kind(self) -> &'static AttributeKind {
        self.0.as_ref()
    }

    /// The value of an integer or a bool.
    pub fn as_integer(self) -> Option<i64> {
        match self.kind() {
            AttributeKind::Integer { value, .. } => Some(*value),
            _ => None,
        }
    }

    /// The value of a float.
    pub fn as_float(self) -> Option<f64> {
        match self.kind() {
            AttributeKind::Float { bits, .. } => Some(f64::from_bits(*bits)),
            _ => None,
        }
    }

    /// The text of a string.
    pub fn as_string(self) -> Option<Name> {
        match self.kind() {
            AttributeKind::String(text) => Some(*text),
            _ => None,
        }
    }

    /// The type of a number or of dense elements.
    pub fn ty(self) -> Option<Type> {
        match self.kind() {
            AttributeKind::Integer { ty, .. }
            | AttributeKind::Float { ty, .. }
            | AttributeKind::Dense { ty, .. }
            | AttributeKind::DenseResource { ty, .. } => Some(*ty),
            _ => None,
        }
    }
}

/// An interned set of named attributes, sorted by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dictionary(Option<Intern<Vec<(Name, Attribute)>>>);

impl Dictionary {
    /// The entries, sorted by name.
    pub fn entries(self) -> &'static [(Name, Attribute)] {
        self.0.map_or(&[], |entries| entries.as_ref())
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    /// The attribute called `name`.
    pub fn get(self, name: &str) -> Option<Attribute> {
        self.entries().iter().find(|(key, _)| key.as_str() == name).map(|&(_, value)| value)
    }

    /// This dictionary with `name` set to `value`.
    pub fn with(self, name: &str, value: Attribute) -> Dictionary {
        [(name.into(), value)].into_iter().chain(self.entries().iter().copied()).collect()
    }

    /// This dictionary without `name`.
    pub fn without(self, name: &str) -> Dictionary {
        self.entries().iter().copied().filter(|(key, _)| key.as_str() != name).collect()
    }
}

/// Of entries with the same name, the first is kept.
impl FromIterator<(Name, Attribute)> for Dictionary {
    fn from_iter<I: IntoIterator<Item = (Name, Attribute)>>(entries: I) -> Dictionary {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|&(name, _)| name);
        entries.dedup_by_key(|&mut (name, _)| name);
        Dictionary((!entries.is_empty()).then(|| Intern::new(entries)))
    }
}
