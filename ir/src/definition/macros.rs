//! The macros that declare ops and their enumerations.

/// Declares an op: its documentation, name, [`Traits`](crate::Traits) and fields.
///
/// Each section is optional, but they come in this order:
///
/// - `operands`: each a `Value`, `Option<Value>` or `Vec<Value>`;
/// - `attributes`: each an [`AttributeField`](crate::definition::AttributeField), written
///   `name: Type`, perhaps with `as "nameInText"` after the name and `= default` after the type.
///   An attribute that has its default value is not stored;
/// - `regions` and `successors`: names alone.
///
/// See the [`definition`](crate::definition) module for an example.
#[macro_export]
macro_rules! define_op {
    (
        $(#[doc = $doc:expr])*
        $vis:vis struct $name:ident = $op_name:literal [$($op_trait:ident),*] {
            $(operands {
                $($(#[doc = $operand_doc:expr])* $operand:ident: $operand_ty:ty),* $(,)?
            })?
            $(attributes {
                $(
                    $(#[doc = $attribute_doc:expr])*
                    $attribute:ident $(as $key:literal)?: $attribute_ty:ty $(= $default:expr)?
                ),* $(,)?
            })?
            $(regions { $($(#[doc = $region_doc:expr])* $region:ident),* $(,)? })?
            $(successors { $($(#[doc = $successor_doc:expr])* $successor:ident),* $(,)? })?
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug)]
        $vis struct $name {
            $($($(#[doc = $operand_doc])* pub $operand: $operand_ty,)*)?
            $($($(#[doc = $attribute_doc])* pub $attribute: $attribute_ty,)*)?
            $($($(#[doc = $region_doc])* pub $region: $crate::Region,)*)?
            $($($(#[doc = $successor_doc])* pub $successor: $crate::Block,)*)?
        }

        #[allow(unused_mut, reason = "an op may have no fields")]
        impl $crate::definition::Fields for $name {
            const INFO: &'static $crate::definition::OpInfo = &$crate::definition::OpInfo {
                name: $op_name,
                doc: concat!($($doc, "\n"),*),
                traits: $crate::Traits::empty()$(.union($crate::Traits::$op_trait))*,
                operands: &[$($((
                    $crate::define_op!(@field stringify!($operand), $($operand_doc)*),
                    <$operand_ty as $crate::definition::OperandField>::ARITY,
                )),*)?],
                attributes: &[$($($crate::define_op!(
                    @field $crate::define_op!(@key $attribute $($key)?), $($attribute_doc)*
                )),*)?],
                regions: &[$($($crate::define_op!(@field stringify!($region), $($region_doc)*)),*)?],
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
                attribute_problem: |_name, _value| {
                    $($(if _name == $crate::define_op!(@key $attribute $($key)?) {
                        return $crate::definition::attribute_problem::<$attribute_ty>(_value);
                    })*)?
                    None
                },
                parse: <$name as $crate::Definition>::parse,
            };

            fn decode(module: &$crate::Module, op: $crate::Op) -> $crate::Result<Self> {
                let mut decoder = $crate::definition::Decoder::new(module, op, Self::INFO)?;
                let fields = Self {
                    $($($operand: decoder.operands(),)*)?
                    $($($attribute: $crate::definition::decode_attribute(
                        module,
                        op,
                        $crate::define_op!(@key $attribute $($key)?),
                        || $crate::define_op!(@default $($default)?),
                    )?,)*)?
                    $($($region: decoder.region(),)*)?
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
                    $crate::define_op!(@default $($default)?),
                );)*)?
                $($(encoder.state.regions.push(self.$region);)*)?
                $($(encoder.state.successors.push(self.$successor);)*)?
                encoder.finish()
            }
        }
    };
    (@field $name:expr, $($doc:expr)*) => {
        $crate::definition::FieldInfo { name: $name, doc: concat!($($doc, "\n"),*) }
    };
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    (@default) => { None };
    (@default $default:expr) => { Some($default) };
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
        }
    };
}
