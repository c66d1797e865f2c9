//! The messages between the host and a plugin. Types and attributes cross as their text.

use rt_ir::definition::{Arity, FieldInfo, OpInfo, ValueGroup};
use rt_ir::eval::Datum;
use rt_ir::expr::Atom;
use rt_ir::{
    Attribute, AttributeKind, Diagnostic, Dictionary, Expr, Module, Name, Op, Registry, Result,
    Type, Value,
};
use rt_runtime::{Blob, DType, Tensor};
use serde::{Deserialize, Serialize};

use crate::plugin::crossing;

/// Each reply is a `Result<T, Problem>`, with the `T` that is named here.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// A [`Catalogue`].
    Catalogue,
    /// A `ParsedOp`, for the op of this name.
    ParseOp(String),
    /// The text of the type or attribute of this name, or the rule that it breaks.
    ParseParameters(String),
    About(Subject, Question),
}

/// An op in the text of an excerpt.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    pub excerpt: String,
    /// Its place in a walk of the excerpt.
    pub position: usize,
    /// The text that spans point into, or nothing.
    pub source: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Question {
    /// The op's needed properties and all of them, if it is well formed.
    Properties,
    /// Nothing, if it is valid.
    Verify,
    /// An `Inferred`.
    Infer,
    /// A [`Simpler`], if there is one.
    Fold,
    /// A list of `Printed`.
    Print,
    /// An [`Evaluated`].
    Eval { captured: Vec<Data>, weights: Vec<(String, Vec<u8>)> },
}

/// A value, as its position in [`numbered_values`].
pub type ValueNumber = usize;

#[derive(Serialize, Deserialize)]
pub enum Simpler {
    Value(ValueNumber),
    Constant(Text),
}

#[derive(Serialize, Deserialize)]
pub enum Evaluated {
    Results(Vec<Data>),
    Yield,
    /// The successor, and the values that it is passed.
    Branch(usize, Vec<ValueNumber>),
}

/// The values that `op` takes from outside, and then all that it defines. An op and its excerpt
/// have them in the same order.
pub fn numbered_values(module: &Module, op: Op) -> Vec<Value> {
    let mut values = module.captured_values(&[op]);
    for inner in module.walk(op) {
        values.extend(module.results(inner));
        values.extend(module.inner_blocks(inner).flat_map(|block| module.arguments(block)));
    }
    values
}

/// The position of `item`, which a definition must have taken from `items`.
pub fn position<T: PartialEq>(items: &[T], item: T) -> usize {
    items.iter().position(|other| *other == item).expect("it is no part of this op")
}

/// An attribute, or something that is held in one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Text(String);

/// In an expression's text, a variable is the symbol of this name and its number.
const VARIABLE: &str = "rt_variable_";

impl Text {
    pub fn of(attribute: Attribute) -> Text {
        Text(attribute.to_string())
    }

    pub fn of_type(ty: Type) -> Text {
        Text(ty.to_string())
    }

    pub fn of_dictionary(dictionary: Dictionary) -> Text {
        Text::of(Attribute::new(AttributeKind::Dictionary(dictionary)))
    }

    /// `number_of` renumbers the variables.
    pub fn of_expr(expr: Expr, mut number_of: impl FnMut(u32) -> usize) -> Text {
        let expr = expr.substitute(&mut |atom| match atom {
            Atom::Variable(variable) => {
                Some(Expr::symbol(format!("{VARIABLE}{}", number_of(variable)).as_str()))
            }
            _ => None,
        });
        Text::of(Attribute::new(AttributeKind::Exprs(vec![expr])))
    }

    pub fn attribute(&self, dialects: &Registry) -> Result<Attribute> {
        rt_parser::parse_attribute(&self.0, dialects).map_err(Diagnostic::without_labels)
    }

    pub fn ty(&self, dialects: &Registry) -> Result<Type> {
        match self.attribute(dialects)?.kind() {
            AttributeKind::Type(ty) => Ok(*ty),
            _ => unreachable!("it was made from a type"),
        }
    }

    pub fn dictionary(&self, dialects: &Registry) -> Result<Dictionary> {
        match self.attribute(dialects)?.kind() {
            AttributeKind::Dictionary(dictionary) => Ok(*dictionary),
            _ => unreachable!("it was made from a dictionary"),
        }
    }

    /// The variable that was given the number `n` becomes that of `values[n]`.
    pub fn expr(&self, dialects: &Registry, values: &[Value]) -> Result<Expr> {
        let AttributeKind::Exprs(exprs) = self.attribute(dialects)?.kind() else {
            unreachable!("it was made from an expression");
        };
        Ok(exprs[0].substitute(&mut |atom| {
            let Atom::Symbol(name) = atom else { return None };
            let number: usize = name.strip_prefix(VARIABLE)?.parse().ok()?;
            Some(Expr::variable(values.get(number)?.index() as u32))
        }))
    }
}

/// An error.
#[derive(Serialize, Deserialize)]
pub struct Problem {
    code: String,
    message: String,
    /// Each location, with its text.
    labels: Vec<(String, String)>,
    help: Vec<String>,
}

impl From<Diagnostic> for Problem {
    fn from(error: Diagnostic) -> Problem {
        let labels = error.labels().iter().filter(|label| label.source.is_none());
        Problem {
            code: error.code().into(),
            message: error.message().into(),
            labels: labels
                .map(|it| (crossing::write_location(it.location), it.text.clone()))
                .collect(),
            help: error.help().iter().map(ToString::to_string).collect(),
        }
    }
}

impl Problem {
    pub fn diagnostic(self) -> Diagnostic {
        let mut error = Diagnostic::error(Name::new(&self.code).as_str(), self.message);
        for (location, text) in self.labels {
            error = error.with_label(crossing::read_location(&location), text);
        }
        self.help.into_iter().fold(error, Diagnostic::with_help)
    }
}

/// A value at run time.
#[derive(Clone, Serialize, Deserialize)]
pub enum Data {
    Lanes(Vec<u64>),
    Tensor { dtype: String, shape: Vec<usize>, bytes: Vec<u8> },
}

impl Data {
    /// Memory that can change cannot cross.
    pub fn of(datum: &Datum) -> Option<Data> {
        match datum {
            Datum::Lanes(lanes) => Some(Data::Lanes(lanes.to_vec())),
            Datum::Tensor(tensor) => Some(Data::Tensor {
                dtype: tensor.dtype().name().into(),
                shape: tensor.shape().into(),
                bytes: tensor.data().to_vec(),
            }),
            _ => None,
        }
    }

    pub fn datum(self) -> Datum {
        match self {
            Data::Lanes(lanes) => Datum::Lanes(lanes.into()),
            Data::Tensor { dtype, shape, bytes } => {
                let tensor = DType::from_name(&dtype)
                    .and_then(|dtype| Tensor::new(dtype, shape, aligned(&bytes)));
                Datum::Tensor(tensor.expect("it was made from a tensor"))
            }
        }
    }
}

pub fn aligned(bytes: &[u8]) -> Blob {
    Blob::filled(bytes.len(), |copy| copy.copy_from_slice(bytes))
}

/// All that a plugin defines.
#[derive(Serialize, Deserialize)]
pub struct Catalogue {
    pub dialects: Vec<(Field, Vec<OpEntry>)>,
    /// The types and attributes, each with its parameters.
    pub parametrics: Vec<(Field, Vec<Field>)>,
}

#[derive(Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub doc: String,
}

#[derive(Serialize, Deserialize)]
pub struct OpEntry {
    pub op: Field,
    pub traits: u32,
    /// Each group, with its position in [`ARITIES`].
    pub operands: Vec<(Field, usize)>,
    pub results: Option<Vec<(Field, usize)>>,
    pub attributes: Vec<Field>,
    pub regions: Vec<Field>,
    pub region_list: Option<Field>,
    pub successors: Vec<Field>,
}

pub const ARITIES: [Arity; 3] = [Arity::One, Arity::Optional, Arity::Variadic];

impl Field {
    pub fn new(name: &str, doc: &str) -> Field {
        Field { name: name.into(), doc: doc.into() }
    }

    pub fn all(fields: &[FieldInfo]) -> Vec<Field> {
        fields.iter().map(|field| Field::new(field.name, field.doc)).collect()
    }
}

impl OpEntry {
    pub fn of(info: &OpInfo) -> OpEntry {
        let groups = |groups: &[ValueGroup]| {
            let each = groups.iter();
            each.map(|it| (Field::new(it.name, it.doc), position(&ARITIES, it.arity))).collect()
        };
        // A proxy has no format of its own to show.
        let syntax = info.format_text().map(|format| format!("\nSyntax: `` {format} ``\n"));
        OpEntry {
            op: Field::new(info.name, &format!("{}{}", info.doc, syntax.unwrap_or_default())),
            traits: info.traits.bits(),
            operands: groups(info.operands),
            results: info.results.map(groups),
            attributes: info.attributes.iter().map(|it| Field::new(it.name, it.doc)).collect(),
            regions: Field::all(info.regions),
            region_list: info.region_list.as_ref().map(|it| Field::new(it.name, it.doc)),
            successors: Field::all(info.successors),
        }
    }
}
