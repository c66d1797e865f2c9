//! What a type rule can find: a fault now, or a check for later.

use super::naming::{self, Part};
use super::{Dim, Inference};
use crate::{Definition, Diagnostic, Expr, Location, Module, Op, Result, Type, Value};

/// Something about an op's operands or attributes that cannot work in any run.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(super) code: &'static str,
    pub(super) predicate: String,
    pub(super) labels: Vec<(Part, String)>,
    pub(super) dims: Vec<Dim>,
    /// The operands whose element types are at fault.
    pub(super) mistyped: Vec<Value>,
    /// The operand whose rank is at fault.
    pub(super) misranked: Option<Value>,
    pub(super) help: Option<String>,
}

impl Fault {
    /// `predicate` completes a sentence whose subject is the op: "expects 3 channels, but gets 4".
    pub fn new(code: &'static str, predicate: impl Into<String>) -> Fault {
        let (labels, dims, mistyped) = (Vec::new(), Vec::new(), Vec::new());
        Fault {
            code,
            predicate: predicate.into(),
            labels,
            dims,
            mistyped,
            misranked: None,
            help: None,
        }
    }

    /// Labels the place where the op uses `operand`.
    pub fn at_operand(mut self, operand: Value, text: impl Into<String>) -> Fault {
        self.labels.push((Part::Operand(operand), text.into()));
        self
    }

    /// Labels the op's attribute `name`.
    pub fn at_attribute(mut self, name: &str, text: impl Into<String>) -> Fault {
        self.labels.push((Part::Attribute(name.into()), text.into()));
        self
    }

    /// Names the dimensions at fault, each of which is then traced to its origin.
    pub fn because(mut self, dims: impl IntoIterator<Item = Dim>) -> Fault {
        self.dims.extend(dims);
        self
    }

    /// Says that the element type of `operand` is at fault; it is then traced to its origin.
    pub fn because_of_type(mut self, operand: Value) -> Fault {
        self.mistyped.push(operand);
        self
    }

    /// Says that the rank of `operand` is at fault; it is then traced to its origin.
    pub fn because_of_rank(self, operand: Value) -> Fault {
        Fault { misranked: Some(operand), ..self }
    }

    /// Adds advice that holds whatever the rest of the model is.
    pub fn with_help(mut self, help: impl Into<String>) -> Fault {
        self.help = Some(help.into());
        self
    }
}

/// A fault with the op that has it.
pub(super) struct Reported {
    pub op: Op,
    pub fault: Fault,
    /// The earlier fault that made one of its dimensions wrong.
    pub cause: Option<usize>,
}

impl Reported {
    pub fn message(&self, module: &Module) -> String {
        format!("{} {}", naming::subject(module, self.op), self.fault.predicate)
    }

    /// The rule's own labels.
    pub fn labels(&self, module: &Module) -> Vec<(Location, String)> {
        let place = |(part, text): &(Part, String)| (part.locate(module, self.op), text.clone());
        self.fault.labels.iter().map(place).collect()
    }

    /// The fault as the op alone can tell it.
    pub fn diagnostic(&self, module: &Module) -> Diagnostic {
        let mut labels = self.labels(module);
        if labels.is_empty() {
            labels.push((module.location(self.op), "here".to_owned()));
        }
        let diagnostic = Diagnostic::error(self.fault.code, self.message(module));
        let diagnostic =
            labels.into_iter().fold(diagnostic, |d, (at, text)| d.with_label(at, text));
        self.fault.help.iter().fold(diagnostic, Diagnostic::with_help)
    }
}

/// A condition on sizes that inference could neither prove nor refute, so a run must test it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Check {
    /// The op that needs it.
    pub op: Op,
    /// The left side.
    pub left: Expr,
    /// How the sides must compare.
    pub relation: Relation,
    /// The right side.
    pub right: Expr,
    /// Why it is needed, if the op itself allows other sizes, and only its inferred type does not.
    pub reason: Option<&'static str>,
}

/// How two sizes must compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// They are the same.
    Equals,
    /// The left is 1, or equals the right.
    BroadcastsTo,
    /// The left is no less than the right.
    AtLeast,
}

impl Relation {
    /// Whether the relation holds, if that is the same for every size of the symbols.
    pub fn holds(self, left: Expr, right: Expr) -> Option<bool> {
        if let (Some(left), Some(right)) = (left.as_constant(), right.as_constant()) {
            return Some(match self {
                Relation::Equals => left == right,
                Relation::BroadcastsTo => left == right || left == 1,
                Relation::AtLeast => left >= right,
            });
        }
        let exceeds = |a: Expr, b: Expr| (a - b - 1).is_never_negative();
        match self {
            Relation::AtLeast if (left - right).is_never_negative() => Some(true),
            Relation::AtLeast => {
                if exceeds(right, left) {
                    Some(false)
                } else {
                    None
                }
            }
            _ if left == right && left.is_known() => Some(true),
            Relation::Equals => {
                if exceeds(left, right) || exceeds(right, left) {
                    Some(false)
                } else {
                    None
                }
            }
            Relation::BroadcastsTo => {
                let options = [Expr::ONE, right].map(|option| Relation::Equals.holds(left, option));
                match options {
                    [Some(true), _] => Some(true),
                    [Some(false), Some(false)] => Some(false),
                    _ => None,
                }
            }
        }
    }
}

/// Checks the result types that `op` was written with against its rule.
///
/// An op whose results state no extent claims nothing, so its faults are left to whole-module
/// inference. That is how a broken model can be imported and printed.
pub(crate) fn verify_types(module: &Module, op: Op, rule: &dyn Definition) -> Result<()> {
    let mut cx = Inference::of(module, op);
    let inferred = rule.infer(&mut cx)?;
    let declared = cx.declared();
    let states_extent = |ty: &Type| ty.shape().into_iter().flatten().any(|dim| dim.is_known());
    if let Some(fault) = cx.faults.first().filter(|_| declared.iter().any(states_extent)) {
        return Err(fault.diagnostic(module));
    }
    let agree = |(&declared, &inferred)| are_compatible(declared, inferred);
    if declared.len() == inferred.len() && declared.iter().zip(&inferred).all(agree) {
        return Ok(());
    }
    let list = |types: &[Type]| match types {
        [] => "nothing".to_owned(),
        _ => types.iter().map(Type::to_string).collect::<Vec<_>>().join(", "),
    };
    let message = format!("`{}` gives {}", module.op_name(op), list(&inferred));
    let label = format!("but it is written to give {}", list(&declared));
    let result = module.results(op).next();
    let place = result.map_or(module.location(op), |result| module.type_location(result));
    Err(Diagnostic::error("type::result", message).with_label(place, label))
}

/// Whether some value could have both types.
fn are_compatible(a: Type, b: Type) -> bool {
    if a == b || !a.is_tensor() || !b.is_tensor() {
        return a == b;
    }
    let may_equal = |(&a, &b)| Relation::Equals.holds(a, b) != Some(false);
    let shapes = a.shape().zip(b.shape());
    a.element() == b.element()
        && shapes.is_none_or(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(may_equal))
}
