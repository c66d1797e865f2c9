//! The macros that declare ops and their enumerations.

/// Declares an op: its documentation, name, [`Traits`](crate::Traits), fields and syntax.
///
/// Each section is optional, but they come in this order:
///
/// | Section | Holds |
/// |---|---|
/// | `operands { .. }` | `name: Type`, where the type is `Value`, `Option<Value>` or `Vec<Value>`. A [constraint](crate::definition::constraints) may follow, after `where`. |
/// | `attributes { .. }` | `name: Type`, where the type is an [`AttributeField`](crate::definition::AttributeField). `as "nameInText"` may follow the name, and `= default` the type. An attribute that has its default value is not stored. |
/// | `regions { .. }`, `successors { .. }` | Names alone. |
/// | `region_list { .. }` | After `regions`, one name for any number of further ones. |
/// | `results { .. }` | Written like operands. They are checked, but are not fields of the struct. Without this section, any results are allowed. |
/// | `format "..";` | The [syntax](crate::definition::format). |
/// | `constructor new(name: Type, ..);` | A function that takes these fields, and gives the others their defaults. |
/// | `interfaces { .. }` | The [interfaces](crate::interfaces) that the struct implements. |
///
/// An op can gain a field that has a default without breaking code which uses its constructor, and
/// which ends patterns with `..`. `#[non_exhaustive]` after the documentation makes other crates do so.
///
/// See the [`definition`](crate::definition) module for an example.
#[macro_export]
macro_rules! define_op {
    (
        $(#[$($meta:tt)*])*
        $vis:vis struct $name:ident = $op_name:literal [$($op_trait:ident),*] {
            $(operands {
                $(
                    $(#[doc = $operand_doc:expr])*
                    $operand:ident: $operand_ty:ty $(where $operand_constraint:expr)?
                ),* $(,)?
            })?
            $(attributes {
                $(
                    $(#[doc = $attribute_doc:expr])*
                    $attribute:ident $(as $key:literal)?: $attribute_ty:ty $(= $default:expr)?
                ),* $(,)?
            })?
            $(regions { $($(#[doc = $region_doc:expr])* $region:ident),* $(,)? })?
            $(region_list { $(#[doc = $list_doc:expr])* $list:ident $(,)? })?
            $(successors { $($(#[doc = $successor_doc:expr])* $successor:ident),* $(,)? })?
            $(results {
                $(
                    $(#[doc = $result_doc:expr])*
                    $result:ident: $result_ty:ty $(where $result_constraint:expr)?
                ),* $(,)?
            })?
            $(format $format:expr;)?
            $(constructor $constructor:ident $parameters:tt;)?
            $(interfaces { $($interface:path),* $(,)? })?
        }
    ) => {
        $(#[$($meta)*])*
        #[derive(Clone, Debug)]
        $vis struct $name {
            $($($(#[doc = $operand_doc])* pub $operand: $operand_ty,)*)?
            $($($(#[doc = $attribute_doc])* pub $attribute: $attribute_ty,)*)?
            $($($(#[doc = $region_doc])* pub $region: $crate::Region,)*)?
            $($(#[doc = $list_doc])* pub $list: Vec<$crate::Region>,)?
            $($($(#[doc = $successor_doc])* pub $successor: $crate::Block,)*)?
        }

        $crate::define_op! {
            @constructor $name [$($constructor $parameters)?]
            [$($($operand)*)? $($($attribute)*)? $($($region)*)? $($list)? $($($successor)*)?]
            [
                $($($operand: _ = <$operand_ty as $crate::definition::OperandField>::OMITTED,)*)?
                $($($($attribute: $attribute_ty = $default,)?)*)?
            ]
        }

        #[allow(unused_mut, reason = "an op may have no fields")]
        impl $crate::definition::Fields for $name {
            const INFO: &'static $crate::definition::OpInfo = &$crate::definition::OpInfo {
                name: $op_name,
                doc: concat!($($crate::define_op!(@doc $($meta)*)),*),
                traits: $crate::Traits::empty()$(.union($crate::Traits::$op_trait))*,
                operands: &[$($($crate::define_op!(
                    @group $operand: $operand_ty, [$($operand_constraint)?] $($operand_doc)*
                )),*)?],
                results: $crate::define_op!(@option $(&[$($crate::define_op!(
                    @group $result: $result_ty, [$($result_constraint)?] $($result_doc)*
                )),*])?),
                attributes: &[$($($crate::definition::AttributeInfo {
                    name: $crate::define_op!(@key $attribute $($key)?),
                    field: stringify!($attribute),
                    doc: concat!($($attribute_doc, "\n"),*),
                    problem: $crate::definition::attribute_problem::<$attribute_ty>,
                    default: || {
                        let default: Option<$attribute_ty> = $crate::define_op!(@option $($default)?);
                        $crate::definition::AttributeField::to_attribute(&default?)
                    },
                    parse: <$attribute_ty as $crate::definition::AttributeField>::parse_inline,
                    print: <$attribute_ty as $crate::definition::AttributeField>::print_inline,
                }),*)?],
                regions: &[$($($crate::define_op!(@field stringify!($region), $($region_doc)*)),*)?],
                region_list: $crate::define_op!(@option $(
                    $crate::define_op!(@field stringify!($list), $($list_doc)*)
                )?),
                successors: &[$($(
                    $crate::define_op!(@field stringify!($successor), $($successor_doc)*)
                ),*)?],
                interfaces: &[$($(stringify!($interface)),*)?],
                format: || $crate::define_op!(@option $({
                    use $crate::definition::format::Format;
                    static FORMAT: ::std::sync::OnceLock<Format> = ::std::sync::OnceLock::new();
                    let info = <$name as $crate::definition::Fields>::INFO;
                    FORMAT.get_or_init(|| Format::new(info, $format))
                })?),
                provide: |_module, _op, _slot| {
                    $($(if let Some(slot) = _slot.downcast_mut::<Option<Box<dyn $interface>>>() {
                        if let Ok(op) = <$name as $crate::definition::Fields>::decode(_module, _op) {
                            *slot = Some(Box::new(op));
                        }
                        return;
                    })*)?
                },
                decode: |module, op| {
                    Ok(Box::new(<$name as $crate::definition::Fields>::decode(module, op)?))
                },
                needed_properties: |module, op| {
                    let fields = <$name as $crate::definition::Fields>::decode(module, op)?;
                    Ok($crate::definition::Fields::into_state(fields, &[]).properties)
                },
                all_properties: |module, op| {
                    let _fields = <$name as $crate::definition::Fields>::decode(module, op)?;
                    let all: &[(&str, Option<$crate::Attribute>)] = &[$($((
                        $crate::define_op!(@key $attribute $($key)?),
                        $crate::definition::AttributeField::to_attribute(&_fields.$attribute),
                    )),*)?];
                    Ok(all.iter().filter_map(|&(name, value)| Some((name.into(), value?))).collect())
                },
                parse: |parser, _| <$name as $crate::Definition>::parse(parser),
            };

            fn decode(module: &$crate::Module, op: $crate::Op) -> $crate::Result<Self> {
                let mut decoder = $crate::definition::Decoder::new(module, op, Self::INFO)?;
                let fields = Self {
                    $($($operand: decoder.operands(),)*)?
                    $($($attribute: $crate::definition::decode_attribute(
                        module,
                        op,
                        $crate::define_op!(@key $attribute $($key)?),
                        || $crate::define_op!(@option $($default)?),
                    )?,)*)?
                    $($($region: decoder.region(),)*)?
                    $($list: decoder.other_regions(),)?
                    $($($successor: decoder.successor()?,)*)?
                };
                decoder.finish().map(|()| fields)
            }

            fn into_state(self, result_types: &[$crate::Type]) -> $crate::OpState {
                let mut encoder = $crate::definition::Encoder::new(Self::INFO, result_types);
                $($(encoder.operands(&self.$operand);)*)?
                $($(encoder.attribute(
                    $crate::define_op!(@key $attribute $($key)?),
                    &self.$attribute,
                    $crate::define_op!(@option $($default)?),
                );)*)?
                $($(encoder.state.regions.push(self.$region);)*)?
                $(encoder.state.regions.extend(self.$list);)?
                $($(encoder.state.successors.push(self.$successor);)*)?
                encoder.finish()
            }
        }
    };

    (@constructor $name:ident [] $fields:tt $defaults:tt) => {};
    (
        @constructor $name:ident [$new:ident ($($parameter:ident: $parameter_ty:ty),* $(,)?)]
        [$($field:ident)*] [$($defaulted:ident: $defaulted_ty:ty = $default:expr,)*]
    ) => {
        impl $name {
            /// The op with these fields, and the default of each other one.
            #[allow(unused_variables, reason = "a parameter shadows its field's default")]
            pub fn $new($($parameter: $parameter_ty),*) -> $name {
                let given = ($($parameter,)*);
                $(let $defaulted: $defaulted_ty = $default;)*
                let ($($parameter,)*) = given;
                $name { $($field),* }
            }
        }
    };
    (@group $name:ident: $ty:ty, [$($constraint:expr)?] $($doc:expr)*) => {
        $crate::definition::ValueGroup {
            name: stringify!($name),
            doc: concat!($($doc, "\n"),*),
            arity: <$ty as $crate::definition::OperandField>::ARITY,
            constraint: {
                use $crate::definition::constraints::*;
                let _constraint = ANY;
                $(let _constraint = $constraint;)?
                _constraint
            },
        }
    };
    (@field $name:expr, $($doc:expr)*) => {
        $crate::definition::FieldInfo { name: $name, doc: concat!($($doc, "\n"),*) }
    };
    (@doc doc = $doc:expr) => { concat!($doc, "\n") };
    (@doc $($other:tt)*) => { "" };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}

/// Declares an enumeration that an op stores as a string attribute.
///
/// ```
/// rt_ir::define_enum! {
///     /// How to round.
///     pub enum Rounding {
///         /// Towards negative infinity.
///         Floor = "floor",
///         /// To the nearest integer.
///         Nearest = "nearest",
///     }
/// }
///
/// assert_eq!(Rounding::from_name("floor"), Some(Rounding::Floor));
/// ```
#[macro_export]
macro_rules! define_enum {
    (
        $(#[$meta:meta])*
        $vis:vis enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $text:literal),* $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis enum $name {
            $($(#[$variant_meta])* $variant),*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// The spelling in the text.
            pub fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text),*
                }
            }

            /// The variant that is spelt `name`.
            pub fn from_name(name: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|variant| variant.name() == name)
            }
        }

        impl $crate::definition::AttributeField for $name {
            fn expected() -> String {
                format!("one of {:?}", [$($text),*])
            }

            fn from_attribute(attribute: $crate::Attribute) -> Option<$name> {
                $name::from_name(&attribute.as_string()?)
            }

            fn to_attribute(&self) -> Option<$crate::Attribute> {
                Some($crate::Attribute::string(self.name()))
            }

            fn parse_inline(
                parser: &mut dyn $crate::syntax::OpParser,
            ) -> $crate::Result<$crate::Attribute> {
                let names = [$($text),*];
                Ok($crate::Attribute::string(names[parser.one_of(&names)?]))
            }

            fn print_inline(
                printer: &mut dyn $crate::syntax::OpPrinter<'_>,
                attribute: $crate::Attribute,
            ) {
                printer.word(&attribute.as_string().expect("the op was decoded"));
            }
        }
    };
}
