//! The text that most of StableHLO's ops share: `%a, %b, key = value {attributes} : types`.

use rt_dialects::fields::{IntArray, with_payload};
use rt_dialects::syntax::{Parse, Print};
use rt_ir::definition::{AttributeField, Fields};
use rt_ir::syntax::{OpParser, OpPrinter, ValueToken};
use rt_ir::{Attribute, AttributeKind, OpKind, OpState, Result, Type};

/// An attribute that is written after the operands.
pub struct Keyword {
    word: &'static str,
    attribute: &'static str,
    form: Form,
}

enum Form {
    Any,
    Integer,
    List,
    /// A bare word, of the enumeration with this name.
    Choice(&'static str),
}

impl Keyword {
    pub const fn any(word: &'static str, attribute: &'static str) -> Keyword {
        Keyword { word, attribute, form: Form::Any }
    }

    pub const fn integer(word: &'static str, attribute: &'static str) -> Keyword {
        Keyword { word, attribute, form: Form::Integer }
    }

    pub const fn list(word: &'static str, attribute: &'static str) -> Keyword {
        Keyword { word, attribute, form: Form::List }
    }

    pub const fn choice(word: &'static str, attribute: &'static str, of: &'static str) -> Keyword {
        Keyword { word, attribute, form: Form::Choice(of) }
    }
}

/// Gives each op its `Definition`, with these keywords in its text.
macro_rules! keyword_syntax {
    ($($name:ident $(: $($keyword:expr),+)?;)*) => {$(
        impl rt_ir::Definition for $name {
            fn parse(parser: &mut dyn rt_ir::syntax::OpParser) -> rt_ir::Result<rt_ir::OpState> {
                $crate::stablehlo::syntax::parse::<$name>(parser, &[$($($keyword),+)?])
            }

            fn print(&self, printer: &mut dyn rt_ir::syntax::OpPrinter<'_>) {
                $crate::stablehlo::syntax::print(printer, &[$($($keyword),+)?]);
            }
        }
    )*};
}
pub(crate) use keyword_syntax;

/// Declares ops that have these operands and no attributes, and that `$print` writes.
macro_rules! elementwise_ops {
    ($print:ident $operands:tt; $($name:ident = $text:literal: $doc:literal;)*) => {
        $(elementwise_ops!(@one $print $operands $name $text $doc);)*
    };
    (@one $print:ident ($($operand:ident),*) $name:ident $text:literal $doc:literal) => {
        rt_ir::define_op! {
            #[doc = $doc]
            pub struct $name = $text [PURE] {
                operands {
                    $(
                        /// A tensor.
                        $operand: rt_ir::Value,
                    )*
                }
                results {
                    /// A tensor.
                    result: rt_ir::Value,
                }
            }
        }

        impl rt_ir::Definition for $name {
            fn parse(parser: &mut dyn rt_ir::syntax::OpParser) -> rt_ir::Result<rt_ir::OpState> {
                $crate::stablehlo::syntax::parse::<$name>(parser, &[])
            }

            fn print(&self, printer: &mut dyn rt_ir::syntax::OpPrinter<'_>) {
                $crate::stablehlo::syntax::$print(printer);
            }
        }
    };
}
pub(crate) use elementwise_ops;

pub fn parse<T: Fields>(parser: &mut dyn OpParser, keywords: &[Keyword]) -> Result<OpState> {
    let (tokens, mut attributes) = (operands(parser)?, Vec::new());
    for keyword in keywords {
        if !eat_key(parser, keyword.word)? {
            continue;
        }
        let value = match keyword.form {
            Form::Any => parser.attribute(None)?,
            Form::Integer => Attribute::integer(parser.integer()?, Type::int(64)),
            Form::List => list(integers(parser)?),
            Form::Choice(enumeration) => choice(parser, enumeration)?,
        };
        attributes.push((keyword.attribute, value));
        parser.eat(",");
    }
    finish::<T>(parser, &tokens, attributes)
}

pub fn print(printer: &mut dyn OpPrinter<'_>, keywords: &[Keyword]) {
    let (module, op) = (printer.module(), printer.op());
    printer.enclosed(" ", module.operands(op), "");
    for keyword in keywords {
        let Some(value) = module.attribute(op, keyword.attribute) else { continue };
        printer.text(&format!(", {} = ", keyword.word));
        match (&keyword.form, super::chosen(value)) {
            (Form::List, _) => IntArray::print_inline(printer, value),
            (Form::Choice(_), Some(word)) => printer.text(word),
            _ => printer.untyped_attribute(value),
        }
    }
    printer.dictionary(&keywords.iter().map(|keyword| keyword.attribute).collect::<Vec<_>>());
    printer.text(" : ");
    let types = |values: Vec<_>| values.into_iter().map(|value| module.ty(value)).collect();
    printer
        .ty(Type::function(types(module.operands(op).into()), types(module.results(op).collect())));
}

/// Gives only one type, if the operands all have the result's.
pub fn print_plain(printer: &mut dyn OpPrinter<'_>) {
    let (module, op) = (printer.module(), printer.op());
    let ty = module.ty(module.result(op));
    // These two have no form with one type.
    let is_exempt = module.is::<super::Select>(op) || module.is::<super::BitcastConvert>(op);
    if is_exempt || module.operands(op).iter().any(|&operand| module.ty(operand) != ty) {
        return print(printer, &[]);
    }
    printer.enclosed(" ", module.operands(op), "");
    printer.dictionary(&[]);
    printer.result_after(" : ");
}

/// `%a, %b : A, B -> C`.
pub fn print_with_arrow(printer: &mut dyn OpPrinter<'_>) {
    let operands = printer.module().operands(printer.op());
    printer.enclosed(" ", operands, "");
    printer.dictionary(&[]);
    printer.text(" : ");
    printer.types_of(operands.iter().copied());
    printer.result_after(" -> ");
}

/// `%a, %b`, and the comma after them if there is one.
pub fn operands(parser: &mut dyn OpParser) -> Result<Vec<ValueToken>> {
    let mut tokens = Vec::new();
    while parser.at_value() {
        tokens.push(parser.value_token()?);
        if !parser.eat(",") {
            break;
        }
    }
    Ok(tokens)
}

/// Takes `word =`, if that is next.
pub fn eat_key(parser: &mut dyn OpParser, word: &str) -> Result<bool> {
    if parser.eat(word) { parser.expect("=").map(|()| true) } else { Ok(false) }
}

/// `[1, 2]`.
pub fn integers(parser: &mut dyn OpParser) -> Result<Vec<i64>> {
    parser.delimited("[", "]", |parser| parser.integer())
}

pub fn list(values: Vec<i64>) -> Attribute {
    Attribute::new(AttributeKind::IntegerArray { element: Type::int(64), values })
}

/// A bare word, as a value of `enumeration`.
pub fn choice(parser: &mut dyn OpParser, enumeration: &str) -> Result<Attribute> {
    Ok(with_payload("#stablehlo", &format!("{enumeration} {}", parser.keyword()?)))
}

/// Reads the dictionary and the types of an op that has the operands `tokens` and `attributes`.
pub fn finish<T: Fields>(
    parser: &mut dyn OpParser,
    tokens: &[ValueToken],
    attributes: Vec<(&str, Attribute)>,
) -> Result<OpState> {
    let mut state = OpState::new(OpKind::Registered(T::INFO));
    state
        .add_attributes(attributes.into_iter().map(|(name, value)| (name.into(), value)).collect());
    state.add_attributes(parser.optional_dictionary()?);
    parser.expect(":")?;
    let (inputs, results) = if parser.at("(") {
        let (inputs, results) = parser.function_type()?;
        (inputs.to_vec(), results.to_vec())
    } else {
        let mut inputs = parser.separated(|parser| parser.ty())?;
        let (last, mut results) = (inputs[inputs.len() - 1], parser.optional_results()?);
        // Without an arrow, the last type stands for the other operands and for the result.
        if results.is_empty() {
            inputs.resize(tokens.len(), last);
            results.push(last);
        }
        (inputs, results)
    };
    state.operands = parser.all_typed(tokens, &inputs)?.into();
    state.result_types = results.into();
    Ok(state)
}
