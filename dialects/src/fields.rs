//! Kinds of attribute that several of upstream's ops carry.

use crate::support::syntax::Parse;
use rt_ir::definition::AttributeField;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Attribute, AttributeKind, Name, Result, Type};

/// A unit attribute, which is either there or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flag(pub bool);

impl AttributeField for Flag {
    fn expected() -> String {
        "written without a value".into()
    }

    fn from_attribute(attribute: Attribute) -> Option<Flag> {
        if *attribute.kind() == AttributeKind::Unit { Some(Flag(true)) } else { None }
    }

    fn absent() -> Option<Flag> {
        Some(Flag(false))
    }

    fn to_attribute(&self) -> Option<Attribute> {
        if self.0 { Some(Attribute::new(AttributeKind::Unit)) } else { None }
    }

    /// A flag has no text of its own. The optional group around it has.
    fn parse_inline(_: &mut dyn OpParser) -> Result<Attribute> {
        Ok(Attribute::new(AttributeKind::Unit))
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

    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        Ok(Attribute::new(AttributeKind::SymbolRef(parser.symbol()?)))
    }
}

/// An `array<i64: 1, 2>`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IntArray(pub Vec<i64>);

impl IntArray {
    /// The entry that stands for the next of the op's operands.
    pub const DYNAMIC: i64 = rt_ir::definition::format::DYNAMIC;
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

    /// `[1, 2]`.
    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        let values = parser.delimited("[", "]", |parser| parser.integer())?;
        Ok(Attribute::new(AttributeKind::IntegerArray { element: Type::int(64), values }))
    }

    fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
        printer.text(&format!("{:?}", IntArray::from_attribute(attribute).unwrap_or_default().0));
    }
}

/// What is between the angle brackets of a dialect attribute such as `#vector.kind<add>`.
pub fn payload(attribute: Attribute, name: &str) -> Option<&'static str> {
    let AttributeKind::Opaque(text) = attribute.kind() else { return None };
    text.as_str().strip_prefix(name)?.strip_prefix('<')?.strip_suffix('>')
}

/// The inverse of [`payload`].
pub fn with_payload(name: &str, payload: &str) -> Attribute {
    Attribute::new(AttributeKind::Opaque(Name::new(&format!("{name}<{payload}>"))))
}
