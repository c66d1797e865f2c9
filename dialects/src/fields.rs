//! Kinds of attribute that several of upstream's ops carry.

use rt_ir::definition::AttributeField;
use rt_ir::{Attribute, AttributeKind, Name, Type};

/// A unit attribute, which is either there or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flag(pub bool);

impl AttributeField for Flag {
    fn expected() -> String {
        "written without a value".into()
    }

    fn from_attribute(attribute: Attribute) -> Option<Flag> {
        (*attribute.kind() == AttributeKind::Unit).then_some(Flag(true))
    }

    fn absent() -> Option<Flag> {
        Some(Flag(false))
    }

    fn to_attribute(&self) -> Option<Attribute> {
        self.0.then(|| Attribute::new(AttributeKind::Unit))
    }
}

/// A reference to a symbol: `@name`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol(pub Name);

impl AttributeField for Symbol {
    fn expected() -> String {
        "a symbol, as in @name".into()
    }

    fn from_attribute(attribute: Attribute) -> Option<Symbol> {
        match attribute.kind() {
            AttributeKind::SymbolRef(name) => Some(Symbol(*name)),
            _ => None,
        }
    }

    fn to_attribute(&self) -> Option<Attribute> {
        Some(Attribute::new(AttributeKind::SymbolRef(self.0)))
    }
}

/// An `array<i64: 1, 2>`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IntArray(pub Vec<i64>);

impl IntArray {
    /// The entry that stands for the next of the op's operands.
    pub const DYNAMIC: i64 = i64::MIN;
}

impl AttributeField for IntArray {
    fn expected() -> String {
        "an array<i64: ...>".into()
    }

    fn from_attribute(attribute: Attribute) -> Option<IntArray> {
        match attribute.kind() {
            AttributeKind::IntegerArray { element, values } if *element == Type::int(64) => {
                Some(IntArray(values.clone()))
            }
            _ => None,
        }
    }

    fn to_attribute(&self) -> Option<Attribute> {
        let array = AttributeKind::IntegerArray { element: Type::int(64), values: self.0.clone() };
        Some(Attribute::new(array))
    }
}

/// What is between the angle brackets of a dialect attribute such as `#vector.kind<add>`.
pub(crate) fn payload(attribute: Attribute, name: &str) -> Option<&'static str> {
    let AttributeKind::Opaque(text) = attribute.kind() else { return None };
    text.as_str().strip_prefix(name)?.strip_prefix('<')?.strip_suffix('>')
}

/// The inverse of [`payload`].
pub(crate) fn with_payload(name: &str, payload: &str) -> Attribute {
    Attribute::new(AttributeKind::Opaque(Name::new(&format!("{name}<{payload}>"))))
}
