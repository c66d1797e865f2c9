//! A plugin's type rule, recorded there and replayed in the host, where its dimensions are traced.

use rt_ir::infer::{Dim, Fault, FaultParts, Inference, Relation, RuleRecord};
use rt_ir::{Expr, Module, Name, Op, Result, Type, Value};
use serde::{Deserialize, Serialize};

use super::wire::{Text, ValueNumber, numbered_values, position};

const RELATIONS: [Relation; 3] = [Relation::Equals, Relation::BroadcastsTo, Relation::AtLeast];

#[derive(Serialize, Deserialize)]
pub struct Inferred {
    types: Vec<Text>,
    keeps_declared: bool,
    /// The types that the rule made from dimensions.
    tensors: Vec<(Text, Option<Vec<Extent>>)>,
    faults: Vec<Found>,
    /// Each with its position in [`RELATIONS`].
    checks: Vec<(Text, usize, Text)>,
}

#[derive(Serialize, Deserialize)]
struct Extent {
    expr: Text,
    /// The axes that it came from.
    sources: Vec<(ValueNumber, usize)>,
    arithmetic: String,
}

#[derive(Serialize, Deserialize)]
struct Found {
    code: String,
    predicate: String,
    at_operands: Vec<(ValueNumber, String)>,
    at_attributes: Vec<(String, String)>,
    dims: Vec<Extent>,
    mistyped: Vec<ValueNumber>,
    misranked: Option<ValueNumber>,
    help: Option<String>,
}

impl Inferred {
    pub fn of(module: &Module, op: Op) -> Result<Inferred> {
        let record = RuleRecord::new(module, op)?;
        let recorder = Recorder { record: &record, values: numbered_values(module, op) };
        let tensors = record.tensors();
        let tensors =
            tensors.map(|(ty, dims)| (Text::of_type(ty), dims.map(|it| recorder.extents(it))));
        let checks = record.checks().iter();
        let checks =
            checks.map(|it| (text(it.left), position(&RELATIONS, it.relation), text(it.right)));
        Ok(Inferred {
            types: record.types.iter().copied().map(Text::of_type).collect(),
            keeps_declared: record.keeps_declared(),
            tensors: tensors.collect(),
            faults: record.faults().map(|fault| recorder.fault(fault)).collect(),
            checks: checks.collect(),
        })
    }

    pub fn replay(self, cx: &mut Inference, op: Op) -> Result<Vec<Type>> {
        let (dialects, values) = (cx.module().registry(), numbered_values(cx.module(), op));
        if self.keeps_declared {
            cx.declared();
        }
        for (left, relation, right) in self.checks {
            cx.require(left.expr(dialects, &[])?, RELATIONS[relation], right.expr(dialects, &[])?);
        }
        for found in self.faults {
            let fault = found.fault(cx, &values)?;
            cx.report(fault);
        }
        let mut types = self.types.iter().map(|ty| ty.ty(dialects)).collect::<Result<Vec<_>>>()?;
        for (index, (ty, extents)) in self.tensors.into_iter().enumerate() {
            let ty = ty.ty(dialects)?;
            let dims = extents.map(|extents| dims(cx, &values, extents)).transpose()?;
            let made = cx.tensor(dims, ty.element());
            if types.get(index) == Some(&ty) {
                types[index] = made;
            }
        }
        Ok(types)
    }
}

struct Recorder<'a> {
    record: &'a RuleRecord<'a>,
    values: Vec<Value>,
}

impl Recorder<'_> {
    fn extents(&self, dims: &[Dim]) -> Vec<Extent> {
        let extent = |&dim: &Dim| {
            let (axes, arithmetic) = self.record.account(dim);
            let number = |value| self.values.iter().position(|&other| other == value);
            let sources = axes.into_iter().filter_map(|(value, axis)| Some((number(value)?, axis)));
            Extent {
                expr: text(dim.expr()),
                sources: sources.collect(),
                arithmetic: arithmetic.into(),
            }
        };
        dims.iter().map(extent).collect()
    }

    fn fault(&self, fault: FaultParts) -> Found {
        let number = |value| position(&self.values, value);
        let at_operands = fault.at_operands.into_iter();
        let at_attributes = fault.at_attributes.into_iter();
        Found {
            code: fault.code.into(),
            predicate: fault.predicate.into(),
            at_operands: at_operands.map(|(value, text)| (number(value), text.into())).collect(),
            at_attributes: at_attributes
                .map(|(name, text)| (name.to_string(), text.into()))
                .collect(),
            dims: self.extents(fault.dims),
            mistyped: fault.mistyped.iter().copied().map(number).collect(),
            misranked: fault.misranked.map(number),
            help: fault.help.map(Into::into),
        }
    }
}

impl Found {
    fn fault(self, cx: &mut Inference, values: &[Value]) -> Result<Fault> {
        let mut fault = Fault::new(Name::new(&self.code).as_str(), self.predicate);
        for (operand, text) in self.at_operands {
            fault = fault.at_operand(values[operand], text);
        }
        for (name, text) in self.at_attributes {
            fault = fault.at_attribute(&name, text);
        }
        for operand in self.mistyped {
            fault = fault.because_of_type(values[operand]);
        }
        if let Some(operand) = self.misranked {
            fault = fault.because_of_rank(values[operand]);
        }
        if let Some(help) = self.help {
            fault = fault.with_help(help);
        }
        Ok(fault.because(dims(cx, values, self.dims)?))
    }
}

fn dims(cx: &mut Inference, values: &[Value], extents: Vec<Extent>) -> Result<Vec<Dim>> {
    let mut dims = Vec::new();
    for Extent { expr, sources, arithmetic } in extents {
        let expr = expr.expr(cx.module().registry(), &[])?;
        let source = |&(value, axis): &(usize, usize)| cx.dims(values[value])?.get(axis).copied();
        let sources: Vec<Dim> = sources.iter().filter_map(source).collect();
        dims.push(match sources[..] {
            // It was passed on. The host's may know more, such as a negative extent.
            [source] if arithmetic.is_empty() => source,
            [] if arithmetic.is_empty() => expr.into(),
            _ => cx.derive(expr, &sources, || arithmetic),
        });
    }
    Ok(dims)
}

fn text(extent: Expr) -> Text {
    Text::of_expr(extent, |variable| variable as usize)
}
