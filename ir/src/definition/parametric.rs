//! A dialect's own types and attributes: a name, and parameters that are attributes.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use super::{AttributeField, FieldInfo};
use crate::syntax::OpParser;
use crate::{Attribute, AttributeKind, Dictionary, Result, Type, TypeKind};

/// The rules and the text of a type or attribute that [`define_type!`](crate::define_type) or
/// [`define_attribute!`](crate::define_attribute) declares.
///
/// The text is what stands between the `<` and `>` after the name. Its brackets must balance, so
/// that a tool which lacks the dialect can skip it. By default it is `name = value, ...`.
pub trait Syntax: Parameters {
    /// Says what is wrong with the parameters, if anything.
    fn verify(&self) -> Result<(), String> {
        Ok(())
    }

    /// Reads the parameters.
    fn parse(parser: &mut dyn OpParser) -> Result<Self> {
        let entries = parser.separated(|parser| {
            let name = parser.keyword()?;
            if !Self::INFO.parameters.iter().any(|field| field.name == name.as_str()) {
                let known = Self::INFO.parameters.iter().map(|field| field.name);
                let message = format!("`{}` has no parameter `{name}`", Self::INFO.name);
                return Err(parser.error(&message).with_suggestion(&name, known));
            }
            parser.expect("=")?;
            Ok((name, parser.attribute(None)?))
        })?;
        Self::from_parameters(entries.into_iter().collect()).map_err(|why| parser.error(&why))
    }

    /// Writes the parameters.
    fn print(&self, out: &mut String) {
        for (position, (name, value)) in self.parameters().entries().iter().enumerate() {
            _ = write!(out, "{}{name} = {value}", if position > 0 { ", " } else { "" });
        }
    }
}

/// Converts between a type or attribute and a struct of its parameters. The macros implement it.
pub trait Parameters: Sized {
    /// Its description, for [`Registry::register_parametric`](crate::Registry::register_parametric).
    const INFO: &'static ParametricInfo;

    /// Takes `parameters` apart, or says what is wrong with their form.
    fn from_parameters(parameters: Dictionary) -> Result<Self, String>;

    /// The fields, as attributes.
    fn parameters(&self) -> Dictionary;
}

/// The definition of a type or attribute, with its Rust type erased.
#[derive(Debug)]
pub struct ParametricInfo {
    /// The full name, such as `!fixed.q` for a type or `#fixed.rounding` for an attribute.
    pub name: &'static str,
    /// The documentation, in Markdown.
    pub doc: &'static str,
    /// The parameters, in order. With none, the name stands without `<` and `>`.
    pub parameters: &'static [FieldInfo],
    parse: ParseParameters,
    print: fn(Dictionary, &mut String),
}

/// Reads what follows a name. The inner error is a rule that the parameters break.
type ParseParameters = fn(&mut dyn OpParser, &ParametricInfo) -> Result<Result<Dictionary, String>>;

impl ParametricInfo {
    #[doc(hidden)]
    pub const fn new<T: Syntax>(
        name: &'static str,
        doc: &'static str,
        parameters: &'static [FieldInfo],
    ) -> ParametricInfo {
        ParametricInfo { name, doc, parameters, parse: parse::<T>, print: print::<T> }
    }

    /// For one that is defined elsewhere, such as in a plugin.
    #[doc(hidden)]
    pub fn with_syntax(
        name: &'static str,
        doc: &'static str,
        parameters: &'static [FieldInfo],
        parse: ParseParameters,
        print: fn(Dictionary, &mut String),
    ) -> ParametricInfo {
        ParametricInfo { name, doc, parameters, parse, print }
    }

    /// Reads what follows the name. The inner error is a rule that the parameters break.
    pub fn parse(&'static self, parser: &mut dyn OpParser) -> Result<Result<Parametric, String>> {
        let parameters = (self.parse)(parser, self)?;
        Ok(parameters.map(|parameters| Parametric { info: self, parameters }))
    }
}

fn parse<T: Syntax>(
    parser: &mut dyn OpParser,
    _: &ParametricInfo,
) -> Result<Result<Dictionary, String>> {
    let fields = if T::INFO.parameters.is_empty() {
        T::from_parameters(Dictionary::default())
    } else {
        parser.expect("<")?;
        let fields = T::parse(parser)?;
        parser.expect(">").map(|()| Ok(fields))?
    };
    Ok(fields.and_then(|fields| fields.verify().map(|()| fields.parameters())))
}

fn print<T: Syntax>(parameters: Dictionary, out: &mut String) {
    T::from_parameters(parameters).expect("they were made from the fields").print(out);
}

/// One type or attribute of a dialect's own. [`Type::view`] and [`Attribute::view`] take it apart.
#[derive(Clone, Copy, Debug)]
pub struct Parametric {
    info: &'static ParametricInfo,
    parameters: Dictionary,
}

impl Parametric {
    /// The one that has these `fields`.
    pub fn new<T: Parameters>(fields: &T) -> Parametric {
        Parametric { info: T::INFO, parameters: fields.parameters() }
    }

    fn view<T: Parameters>(self) -> Option<T> {
        if self.info.name == T::INFO.name { T::from_parameters(self.parameters).ok() } else { None }
    }
}

/// A constant may be copied, so its address says less than its name.
impl PartialEq for Parametric {
    fn eq(&self, other: &Parametric) -> bool {
        (self.info.name, self.parameters) == (other.info.name, other.parameters)
    }
}

impl Eq for Parametric {}

impl Hash for Parametric {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.info.name, self.parameters).hash(state);
    }
}

impl fmt::Display for Parametric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.info.parameters.is_empty() {
            return f.write_str(self.info.name);
        }
        let mut parameters = String::new();
        (self.info.print)(self.parameters, &mut parameters);
        write!(f, "{}<{parameters}>", self.info.name)
    }
}

impl Type {
    /// This type as a `T`, if it is one.
    pub fn view<T: Parameters>(self) -> Option<T> {
        if let TypeKind::Parametric(own) = self.kind() { own.view() } else { None }
    }
}

impl Attribute {
    /// This attribute as a `T`, if it is one.
    pub fn view<T: Parameters>(self) -> Option<T> {
        if let AttributeKind::Parametric(own) = self.kind() { own.view() } else { None }
    }
}

/// Reads the parameter `name`, for the macros.
pub fn decode_parameter<T: AttributeField>(all: Dictionary, name: &str) -> Result<T, String> {
    let decoded = all.get(name).map_or_else(T::absent, T::from_attribute);
    decoded.ok_or_else(|| format!("the parameter `{name}` must be {}", T::expected()))
}

/// Declares a type of a dialect's own. Each field is an
/// [`AttributeField`](crate::definition::AttributeField), and
/// [`Syntax`](crate::definition::Syntax) gives its text.
///
/// ```
/// use rt_ir::{Type, definition::Syntax};
///
/// rt_ir::define_type! {
///     /// A posit number.
///     pub struct Posit = "demo.posit" {
///         /// Its width.
///         bits: i32,
///     }
/// }
///
/// impl Syntax for Posit {}
///
/// let ty = Type::from(Posit { bits: 16 });
/// assert_eq!(ty.to_string(), "!demo.posit<bits = 16 : i32>");
/// assert_eq!(ty.view::<Posit>().unwrap().bits, 16);
/// ```
#[macro_export]
macro_rules! define_type {
    ($(#[doc = $doc:expr])* $vis:vis struct $name:ident = $text:literal $fields:tt) => {
        $crate::define_parameters!($(#[doc = $doc])* $vis $name, concat!("!", $text), $fields);

        impl From<$name> for $crate::Type {
            fn from(fields: $name) -> $crate::Type {
                let own = $crate::definition::Parametric::new(&fields);
                $crate::Type::new($crate::TypeKind::Parametric(own))
            }
        }
    };
}

/// Declares an attribute of a dialect's own, as [`define_type!`](crate::define_type) does a type.
/// An op can then have it as a field.
#[macro_export]
macro_rules! define_attribute {
    ($(#[doc = $doc:expr])* $vis:vis struct $name:ident = $text:literal $fields:tt) => {
        $crate::define_parameters!($(#[doc = $doc])* $vis $name, concat!("#", $text), $fields);

        impl $crate::definition::AttributeField for $name {
            fn expected() -> String {
                concat!("a #", $text).to_owned()
            }

            fn from_attribute(attribute: $crate::Attribute) -> Option<$name> {
                attribute.view()
            }

            fn to_attribute(&self) -> Option<$crate::Attribute> {
                let own = $crate::definition::Parametric::new(self);
                Some($crate::Attribute::new($crate::AttributeKind::Parametric(own)))
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! define_parameters {
    (
        $(#[doc = $doc:expr])* $vis:vis $name:ident, $text:expr,
        { $($(#[doc = $field_doc:expr])* $field:ident: $ty:ty),* $(,)? }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        $vis struct $name {
            $($(#[doc = $field_doc])* pub $field: $ty,)*
        }

        #[allow(unused_variables, reason = "there may be no parameters")]
        impl $crate::definition::Parameters for $name {
            const INFO: &'static $crate::definition::ParametricInfo =
                &$crate::definition::ParametricInfo::new::<$name>(
                    $text,
                    concat!($($doc, "\n"),*),
                    &[$($crate::define_op!(@field stringify!($field), $($field_doc)*)),*],
                );

            fn from_parameters(all: $crate::Dictionary) -> $crate::Result<Self, String> {
                Ok(Self {
                    $($field: $crate::definition::decode_parameter(all, stringify!($field))?,)*
                })
            }

            fn parameters(&self) -> $crate::Dictionary {
                let fields: &[(&str, Option<$crate::Attribute>)] = &[$((
                    stringify!($field),
                    $crate::definition::AttributeField::to_attribute(&self.$field),
                )),*];
                fields.iter().filter_map(|&(name, value)| Some((name.into(), value?))).collect()
            }
        }
    };
}
