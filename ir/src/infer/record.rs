//! All that one type rule did, so that it can be done again for a copy of its op. This is how the
//! rule of an op in a plugin joins the analysis of the host.

use super::dim::Origin;
use super::naming::Part;
use super::{Check, Dim, Fault, Inference};
use crate::{Module, Name, Op, Result, Type, Value};

/// One run of a type rule.
pub struct RuleRecord<'m> {
    cx: Inference<'m>,
    /// What the rule returned.
    pub types: Vec<Type>,
}

/// What a [`Fault`] was built from.
#[expect(missing_docs, reason = "each is an argument of one of the fault's methods")]
pub struct FaultParts<'a> {
    pub code: &'static str,
    pub predicate: &'a str,
    pub at_operands: Vec<(Value, &'a str)>,
    pub at_attributes: Vec<(Name, &'a str)>,
    pub dims: &'a [Dim],
    pub mistyped: &'a [Value],
    pub misranked: Option<Value>,
    pub help: Option<&'a str>,
}

impl<'m> RuleRecord<'m> {
    /// Runs the rule of the registered `op`.
    pub fn new(module: &'m Module, op: Op) -> Result<RuleRecord<'m>> {
        let info = module.kind(op).info().expect("the op is registered");
        let mut cx = Inference::of(module, op);
        cx.steps = Some(Vec::new());
        let types = (info.decode)(module, op)?.infer(&mut cx)?;
        Ok(RuleRecord { cx, types })
    }

    /// Whether the rule asked for [`Inference::declared`].
    pub fn keeps_declared(&self) -> bool {
        self.cx.current.keeps_declared.get()
    }

    /// What each call of [`Inference::tensor`] made.
    pub fn tensors(&self) -> impl Iterator<Item = (Type, Option<&[Dim]>)> {
        self.cx.current.results.iter().map(|facts| (facts.ty, facts.dims.as_deref()))
    }

    /// What the rule reported.
    pub fn faults(&self) -> impl Iterator<Item = FaultParts<'_>> {
        self.cx.faults.iter().map(|reported| parts(&reported.fault))
    }

    /// What the rule required, and only a run can tell.
    pub fn checks(&self) -> &[Check] {
        &self.cx.checks
    }

    /// The axes that `dim` came from, and the last step of the arithmetic on them.
    pub fn account(&self, dim: Dim) -> (Vec<(Value, usize)>, &str) {
        let steps = self.cx.steps.as_deref().unwrap_or_default();
        let (mut axes, mut pending) = (Vec::new(), vec![dim]);
        while let Some(source) = pending.pop() {
            match source.origin {
                Origin::Axis(value, axis) => axes.push((value, axis as usize)),
                Origin::Derivation(step) => {
                    pending.extend(steps[step as usize].sources.iter().rev())
                }
                Origin::None | Origin::Element(..) | Origin::Attribute(..) => {}
            }
        }
        match dim.origin {
            Origin::Derivation(step) => (axes, &steps[step as usize].text),
            _ => (axes, ""),
        }
    }
}

fn parts(fault: &Fault) -> FaultParts<'_> {
    let (mut at_operands, mut at_attributes) = (Vec::new(), Vec::new());
    for (part, text) in &fault.labels {
        match *part {
            Part::Operand(value) => at_operands.push((value, text.as_str())),
            Part::Attribute(name) => at_attributes.push((name, text.as_str())),
        }
    }
    FaultParts {
        code: fault.code,
        predicate: &fault.predicate,
        at_operands,
        at_attributes,
        dims: &fault.dims,
        mistyped: &fault.mistyped,
        misranked: fault.misranked,
        help: fault.help.as_deref(),
    }
}
