//! Attributes: the constant data that ops carry.

mod affine;

use std::fmt;

use internment::Intern;

pub use self::affine::{AffineConstraint, AffineExpr, AffineMap, AffineOperator, IntegerSet};
use crate::definition::Parametric;
use crate::syntax::spelling::{self, Plain, TypeSuffix};
use crate::{Expr, Location, Name, Signedness, Type, TypeKind};

/// An interned attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attribute(Intern<AttributeKind>);

/// What an [`Attribute`] is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "these are MLIR's builtin attributes")]
pub enum AttributeKind {
    Unit,
    /// `value` is sign-extended from the width of `ty`, unless that is unsigned. A bool is an `i1`
    /// that is 0 or 1.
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
    /// An attribute that [`define_attribute!`](crate::define_attribute) declares.
    Parametric(Parametric),
    /// An attribute that no registered dialect defines, as it was written.
    Opaque(Name),
    /// An opaque attribute whose text refers to aliases.
    OpaqueWithAliases(Vec<Fragment>),
    /// An integer or float that `i64` or `f64` cannot hold, stored as in [`AttributeKind::Dense`].
    WideNumber {
        data: Vec<u8>,
        ty: Type,
    },
    /// A string that has a type or is not UTF-8.
    Bytes {
        bytes: Vec<u8>,
        ty: Option<Type>,
    },
    /// `@outer::@inner`.
    NestedSymbolRef(Vec<Name>),
    /// An `array<f32: 1.0>` of floats or wide integers, stored as in [`AttributeKind::Dense`].
    NumberArray {
        element: Type,
        data: Vec<u8>,
    },
    /// `dense<["a", "b"]>`. One element is a splat.
    DenseStrings {
        ty: Type,
        strings: Vec<Vec<u8>>,
    },
    /// `sparse<indices, values>`, both of which are dense attributes.
    Sparse {
        ty: Type,
        indices: Attribute,
        values: Attribute,
    },
    AffineMap(AffineMap),
    IntegerSet(IntegerSet),
    /// `strided<[?, 1], offset: 4>`, where `None` is `?`.
    Strided {
        strides: Vec<Option<i64>>,
        offset: Option<i64>,
    },
    /// `distinct[id]<inner>`.
    Distinct {
        id: u64,
        inner: Attribute,
    },
    Location(Location),
}

/// A piece of an opaque type or attribute. What an alias stood for is kept whole, since a file
/// that shares much through aliases would grow exponentially if they were written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fragment {
    /// Text as it was written.
    Text(Name),
    /// What a `#alias` stood for.
    Attribute(Attribute),
    /// What an `!alias` stood for.
    Type(Type),
}

impl Attribute {
    /// Interns `kind` in its one spelling: an integer wraps to its width, a float is rounded to its
    /// type, and elements that are all equal become a splat.
    pub fn new(mut kind: AttributeKind) -> Attribute {
        match &mut kind {
            AttributeKind::Integer { value, ty } => *value = wrap(*value, *ty),
            AttributeKind::Float { bits, ty } => {
                if let TypeKind::Float(format) = ty.kind()
                    && let Some(rounded) = format.decode(format.encode(f64::from_bits(*bits)))
                {
                    *bits = rounded.to_bits();
                }
            }
            AttributeKind::Dense { ty, data } => {
                if let Some(size) = ty.ranked_parts().and_then(|(_, each)| each.storage_bytes())
                    && data.len() > size
                    && data[size..] == data[..data.len() - size]
                {
                    *data = data[..size].to_vec();
                }
            }
            AttributeKind::DenseStrings { strings, .. }
                if strings.windows(2).all(|pair| pair[0] == pair[1]) =>
            {
                strings.truncate(1);
            }
            _ => {}
        }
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
            | AttributeKind::WideNumber { ty, .. }
            | AttributeKind::Dense { ty, .. }
            | AttributeKind::DenseStrings { ty, .. }
            | AttributeKind::Sparse { ty, .. }
            | AttributeKind::DenseResource { ty, .. } => Some(*ty),
            _ => None,
        }
    }

    /// Calls `visit` on this attribute and on each inside its arrays and dictionaries.
    pub fn walk(self, visit: &mut dyn FnMut(Attribute)) {
        visit(self);
        match self.kind() {
            AttributeKind::Array(items) => items.iter().for_each(|item| item.walk(visit)),
            AttributeKind::Dictionary(dictionary) => {
                dictionary.entries().iter().for_each(|(_, value)| value.walk(visit));
            }
            AttributeKind::Distinct { inner, .. } => inner.walk(visit),
            _ => {}
        }
    }
}

fn wrap(value: i64, ty: Type) -> i64 {
    match *ty.kind() {
        TypeKind::Integer { width: 0, .. } => 0,
        TypeKind::Integer { width: width @ 1..64, signedness } => {
            let is_bool = width == 1 && signedness == Signedness::Signless;
            if is_bool || signedness == Signedness::Unsigned {
                value & (i64::MAX >> (63 - width))
            } else {
                value << (64 - width) >> (64 - width)
            }
        }
        _ => value,
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        spelling::write_attribute(&mut Plain, &mut text, *self, TypeSuffix::Always);
        f.pad(&text)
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
