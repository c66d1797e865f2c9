//! The Rust types that an op's attributes decode to.

use crate::syntax::{OpParser, OpPrinter};
use crate::{
    Attribute, AttributeKind, Diagnostic, Dictionary, Expr, FloatKind, Module, Name, Op, Result,
    Type,
};

/// A Rust type that can be stored as an attribute.
pub trait AttributeField: Sized {
    /// What the attribute must look like, such as "an integer".
    fn expected() -> String;

    /// The same, said so that it points at what is wrong with `attribute`.
    fn expected_instead_of(_attribute: Attribute) -> String {
        Self::expected()
    }

    /// Reads the attribute, if it looks right.
    fn from_attribute(attribute: Attribute) -> Option<Self>;

    /// The value when the attribute is left out, if it may be.
    fn absent() -> Option<Self> {
        None
    }

    /// The attribute to store, or `None` to leave it out.
    fn to_attribute(&self) -> Option<Attribute>;

    /// Reads the attribute where a [format](super::format) names it.
    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        parser.attribute(None)
    }

    /// The counterpart of [`AttributeField::parse_inline`]. `attribute` is a valid `Self`.
    fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
        printer.attribute(attribute);
    }
}

/// Reads the property `name` of `op`, for `define_op!`.
pub fn decode_attribute<T: AttributeField>(
    module: &Module,
    op: Op,
    name: &str,
    default: impl FnOnce() -> Option<T>,
) -> Result<T> {
    let written = module.properties(op).get(name);
    let decoded = written.map_or_else(|| default().or_else(T::absent), T::from_attribute);
    decoded.ok_or_else(|| {
        let expected = written.map_or_else(T::expected, T::expected_instead_of);
        let op_name = module.op_name(op);
        let message = match written {
            Some(_) => format!("the attribute `{name}` of `{op_name}` has the wrong form"),
            None => format!("`{op_name}` needs the attribute `{name}`"),
        };
        Diagnostic::error("verify::attribute", message)
            .with_label(module.location(op), format!("`{name}` must be {expected}"))
    })
}

/// What a `T` must look like, if `attribute` does not; for `define_op!`.
pub fn attribute_problem<T: AttributeField>(attribute: Attribute) -> Option<String> {
    if T::from_attribute(attribute).is_some() {
        None
    } else {
        Some(T::expected_instead_of(attribute))
    }
}

impl<T: AttributeField> AttributeField for Option<T> {
    fn expected() -> String {
        T::expected()
    }

    fn expected_instead_of(attribute: Attribute) -> String {
        T::expected_instead_of(attribute)
    }

    fn from_attribute(attribute: Attribute) -> Option<Self> {
        T::from_attribute(attribute).map(Some)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }

    fn to_attribute(&self) -> Option<Attribute> {
        self.as_ref()?.to_attribute()
    }

    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        T::parse_inline(parser)
    }

    fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
        T::print_inline(printer, attribute);
    }
}

impl AttributeField for Name {
    fn expected() -> String {
        "a string".to_owned()
    }

    fn from_attribute(attribute: Attribute) -> Option<Name> {
        attribute.as_string()
    }

    fn to_attribute(&self) -> Option<Attribute> {
        Some(Attribute::string(self))
    }

    fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
        Ok(Attribute::string(&parser.string()?))
    }

    fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
        printer.attribute(attribute.as_string().map_or(attribute, |text| Attribute::string(&text)));
    }
}

macro_rules! attribute_fields {
    ($($ty:ty: $expected:literal, |$attribute:ident| $read:expr, |$value:ident| $write:expr $(, inline as $inline:expr)?;)*) => {
        $(impl AttributeField for $ty {
            fn expected() -> String {
                $expected.to_owned()
            }

            fn from_attribute($attribute: Attribute) -> Option<Self> {
                $read
            }

            fn to_attribute(&self) -> Option<Attribute> {
                let $value = self;
                Some($write)
            }

            $(
                // Without its type, so that a `:` after it belongs to the op.
                fn parse_inline(parser: &mut dyn OpParser) -> Result<Attribute> {
                    parser.attribute(Some($inline))
                }

                fn print_inline(printer: &mut dyn OpPrinter<'_>, attribute: Attribute) {
                    let value = Self::from_attribute(attribute).and_then(|it| it.to_attribute());
                    printer.untyped_attribute(value.unwrap_or(attribute));
                }
            )?
        })*
    };
}

/// The content of `attribute`, if it is of the given kind.
macro_rules! content {
    ($attribute:ident, $kind:ident) => {
        match $attribute.kind() {
            AttributeKind::$kind(content) => Some(content.to_owned()),
            _ => None,
        }
    };
}

attribute_fields! {
    Attribute: "an attribute", |attribute| Some(attribute), |value| *value;
    i64: "an integer", |attribute| attribute.as_integer(),
        |value| Attribute::integer(*value, Type::int(64)), inline as Type::int(64);
    f64: "a float", |attribute| attribute.as_float(),
        |value| Attribute::float(*value, Type::float(FloatKind::F64)),
        inline as Type::float(FloatKind::F64);
    bool: "true or false", |attribute| boolean(attribute),
        |value| Attribute::integer(i64::from(*value), Type::int(1));
    Type: "a type", |attribute| content!(attribute, Type),
        |value| Attribute::new(AttributeKind::Type(*value));
    Dictionary: "a dictionary", |attribute| content!(attribute, Dictionary),
        |value| Attribute::new(AttributeKind::Dictionary(*value));
    Vec<Attribute>: "a list", |attribute| content!(attribute, Array),
        |value| Attribute::new(AttributeKind::Array(value.clone()));
    Vec<Dictionary>: "a list of dictionaries",
        |attribute| {
            content!(attribute, Array)?.into_iter().map(Dictionary::from_attribute).collect()
        },
        |values| {
            let items = values.iter().flat_map(Dictionary::to_attribute);
            Attribute::new(AttributeKind::Array(items.collect()))
        };
    i32: "an i32", |attribute| attribute.as_integer()?.try_into().ok(),
        |value| Attribute::integer((*value).into(), Type::int(32)), inline as Type::int(32);
    Vec<Expr>: "a list of expressions, as in #graph.dims<N, 3>",
        |attribute| content!(attribute, Exprs),
        |value| Attribute::new(AttributeKind::Exprs(value.clone()));
    Vec<i64>: "a list of integers", |attribute| integers(attribute), |values| {
        let items = values.iter().map(|&value| Attribute::integer(value, Type::int(64)));
        Attribute::new(AttributeKind::Array(items.collect()))
    };
}

fn boolean(attribute: Attribute) -> Option<bool> {
    if attribute.ty() != Some(Type::int(1)) {
        return None;
    }
    Some(attribute.as_integer()? != 0)
}

/// Reads `[1, 2]` or `array<i64: 1, 2>`.
fn integers(attribute: Attribute) -> Option<Vec<i64>> {
    match attribute.kind() {
        AttributeKind::Array(items) => items.iter().map(|item| item.as_integer()).collect(),
        AttributeKind::IntegerArray { values, .. } => Some(values.clone()),
        _ => None,
    }
}
