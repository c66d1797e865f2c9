//! Attributes as Python's own values.

use std::collections::BTreeMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rt_compiler::ir::definition::AttributeField;
use rt_compiler::ir::{
    Attribute, AttributeKind, Diagnostic, Dictionary, FloatKind, Module, Op, OpKind, Type,
};
use rt_compiler::parser::parse_attribute;

use crate::arrays::{self, Input, Output};
use crate::errors::raised;

/// An attribute on its way to Python.
#[derive(IntoPyObject)]
pub enum Held {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'static str),
    Array(Output),
    List(Vec<Held>),
    Dictionary(BTreeMap<&'static str, Held>),
    /// Any other, as a tuple of its text alone.
    Written((String,)),
}

impl Held {
    pub fn of(module: &Module, attribute: Attribute) -> PyResult<Held> {
        let held = |&attribute: &Attribute| Held::of(module, attribute);
        Ok(match attribute.kind() {
            &AttributeKind::Integer { value, ty } if ty == Type::int(1) => Held::Bool(value != 0),
            &AttributeKind::Integer { value, .. } => Held::Int(value),
            &AttributeKind::Float { bits, .. } => Held::Float(f64::from_bits(bits)),
            AttributeKind::String(text) => Held::Text(text.as_str()),
            AttributeKind::Array(items) => {
                Held::List(items.iter().map(held).collect::<PyResult<_>>()?)
            }
            AttributeKind::IntegerArray { values, .. } => {
                Held::List(values.iter().copied().map(Held::Int).collect())
            }
            AttributeKind::Dictionary(dictionary) => {
                let entries = dictionary.entries().iter();
                let entries = entries.map(|(name, value)| Ok((name.as_str(), held(value)?)));
                Held::Dictionary(entries.collect::<PyResult<_>>()?)
            }
            AttributeKind::Dense { ty, .. } | AttributeKind::DenseResource { ty, .. }
                if ty.is_tensor() && ty.dtype().is_some() =>
            {
                Held::Array(Output::shared(module.tensor(attribute).map_err(raised)?))
            }
            _ => Held::Written((attribute.to_string(),)),
        })
    }
}

/// An attribute on its way from Python, which has limited its depth.
#[derive(FromPyObject)]
pub enum Given {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Written { text: String },
    Array { array: Input },
    Dictionary(BTreeMap<String, Given>),
    List(Vec<Given>),
}

impl Given {
    /// The attribute `name` of an op of this `kind`, in the form that its definition wants.
    pub fn for_op(self, module: &mut Module, kind: OpKind, name: &str) -> PyResult<Attribute> {
        let plain = self.plain(module)?;
        let Some(info) = kind.info() else { return Ok(plain) };
        let Some(declared) = info.attributes.iter().find(|it| it.name == name) else {
            // A name without a dialect's prefix is far more often a typo than the user's own.
            if name.contains('.') || info.has_property(name) {
                return Ok(plain);
            }
            let message = format!("`{}` has no attribute `{name}`", info.name);
            return Err(raised(
                Diagnostic::error("verify::attribute", message)
                    .with_suggestion(name, info.attributes.iter().map(|it| it.name))
                    .with_help("an attribute of your own has a dot in its name"),
            ));
        };
        let Some(expected) = (declared.problem)(plain) else { return Ok(plain) };
        other_form(plain).filter(|&other| (declared.problem)(other).is_none()).ok_or_else(|| {
            let message = format!("`{name}` of `{}` must be {expected}, not {plain}", info.name);
            raised(Diagnostic::error("verify::attribute", message))
        })
    }

    fn plain(self, module: &mut Module) -> PyResult<Attribute> {
        Ok(match self {
            Given::Bool(value) => Attribute::integer(value.into(), Type::int(1)),
            Given::Int(value) => Attribute::integer(value, Type::int(64)),
            Given::Float(value) => Attribute::float(value, Type::float(FloatKind::F64)),
            Given::Text(text) => Attribute::string(&text),
            Given::Written { text } => parse(module, &text)?,
            Given::Array { array } => tensor(module, array)?,
            Given::List(items) => {
                let items = items.into_iter().map(|item| item.plain(module));
                Attribute::new(AttributeKind::Array(items.collect::<PyResult<_>>()?))
            }
            Given::Dictionary(entries) => {
                let entries = entries
                    .into_iter()
                    .map(|(name, it)| Ok((name.as_str().into(), it.plain(module)?)));
                Attribute::new(AttributeKind::Dictionary(entries.collect::<PyResult<_>>()?))
            }
        })
    }
}

/// An integer as a float, or a list of integers as an `array<i64>`.
fn other_form(attribute: Attribute) -> Option<Attribute> {
    if let Some(integer) = attribute.as_integer() {
        return Some(Attribute::float(integer as f64, Type::float(FloatKind::F64)));
    }
    let items = Vec::<Attribute>::from_attribute(attribute)?;
    let values = items.into_iter().map(Attribute::as_integer).collect::<Option<_>>()?;
    Some(Attribute::new(AttributeKind::IntegerArray { element: Type::int(64), values }))
}

/// The attributes of `op`, with the defaults of those that it leaves out.
pub fn all(module: &Module, op: Op) -> Dictionary {
    let with_defaults = module.kind(op).info().and_then(|it| (it.all_properties)(module, op).ok());
    let parts = [module.properties(op), with_defaults.unwrap_or_default(), module.attributes(op)];
    parts.into_iter().flat_map(Dictionary::entries).copied().collect()
}

/// A copy of `array`, which Python may go on to change.
pub fn tensor(module: &mut Module, array: Input) -> PyResult<Attribute> {
    let (name, tensor) = arrays::borrowed(vec![array])?.swap_remove(0);
    Ok(module.tensor_attribute(&name, &arrays::copy(&tensor)?))
}

pub fn parse_type(module: &Module, text: &str) -> PyResult<Type> {
    let not_a_type = || PyValueError::new_err(format!("`{text}` is not a type"));
    Type::from_attribute(parse(module, text)?).ok_or_else(not_a_type)
}

fn parse(module: &Module, text: &str) -> PyResult<Attribute> {
    parse_attribute(text, module.registry()).map_err(|error| {
        let source = rt_compiler::ir::Source::new("<text>", text);
        raised(rt_compiler::Error::new(vec![error], Some(&source.into())))
    })
}
