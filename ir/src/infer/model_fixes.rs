//! Fixes to the model itself: the slips that people make when they write or export one.

use std::collections::VecDeque;

use rt_tensor::DType;
use rustc_hash::FxHashSet;

use super::analysis::Assumption;
use super::fault::Reported;
use super::fixes::suspects;
use super::provenance::{describe, is_constant};
use super::trial::{Change, Demand, Remedy, Trials};
use super::{layouts, naming, shape_text};
use crate::definition::AttributeField;
use crate::{Advice, Attribute, Expr, Fix, Module, Op, Type, Value};

/// How many of the nearest ops that have an axis are given others.
const MAX_AXIS_SUSPECTS: usize = 32;

/// The changes to the model that clear the fault `target`.
pub(super) fn search(trials: &mut Trials, target: usize) -> Vec<Remedy> {
    let shapes = trials.shapes;
    let mut search = Search { fault: &shapes.cx.faults[target], target, trials, found: Vec::new() };
    if search.fault.fault.mistyped.is_empty() {
        search.transpose_operands();
        search.change_axes();
    } else {
        search.cast_operands();
    }
    search.found
}

struct Search<'s, 'a, 'm> {
    trials: &'s mut Trials<'a, 'm>,
    target: usize,
    fault: &'a Reported,
    found: Vec<Remedy>,
}

impl<'m> Search<'_, '_, 'm> {
    fn module(&self) -> &'m Module {
        self.trials.shapes.cx.module
    }

    /// Keeps `change` if it works. `advice` makes the sentence, given the verdict that ends it.
    fn attempt(&mut self, change: Change, advice: impl FnOnce(String) -> Advice) -> bool {
        let is_cast = !self.fault.fault.mistyped.is_empty();
        let demand = if is_cast { Demand::Fit } else { Demand::KeepOutputs };
        let Some(cleared) = self.trials.run(self.target, change, demand) else { return false };
        let help = advice(self.trials.verdict(&cleared, if is_cast { "type" } else { "shape" }));
        self.found.push(Remedy::new(cleared, help));
        true
    }

    /// A weight that was stored in another order, or a factor that lacks a transpose.
    fn transpose_operands(&mut self) {
        let (module, op) = (self.module(), self.fault.op);
        // A table of positions, or a row, would only come to broadcast by accident.
        let is_weight = |&value: &Value| {
            let ty = module.ty(value);
            let is_line =
                ty.shape().is_some_and(|shape| shape.len() == 2 && shape.contains(&Expr::ONE));
            is_constant(module, value) && ty.dtype() != Some(DType::I64) && !is_line
        };
        let weights = suspects(self.trials.shapes, self.fault).into_iter().filter(is_weight);
        let is_product = self.fault.fault.code == "shape::contraction";
        let factors = module.operands(op).iter().rev().filter(|_| is_product);
        let candidates =
            weights.map(|weight| (weight, None)).chain(factors.map(|&it| (it, Some(op))));
        for (value, user) in candidates {
            let Some(shape) = self.trials.shapes.ty(value).shape() else { continue };
            for order in
                layouts::of(module).flat_map(|it| it.weight_orders(shape.len(), user.is_none()))
            {
                let new: Vec<Expr> = order.iter().map(|&axis| shape[axis]).collect();
                let advice = |verdict| {
                    let fix = Fix::Transpose { tensor: describe(module, value), order };
                    Advice::new("", fix, format!(": as {}, {verdict}", shape_text(&new)))
                };
                if new != shape && self.attempt(reshaped(module, value, &new, user), advice) {
                    return;
                }
            }
        }
    }

    /// Another axis for the faulty op, or for one that leads to it.
    fn change_axes(&mut self) {
        let module = self.module();
        let mut suspects: Vec<_> = upstream(module, self.fault.op)
            .filter_map(|op| Some((op, axis_attribute(module, op)?, *module.operands(op).first()?)))
            .take(MAX_AXIS_SUSPECTS)
            .collect();
        // The earliest slip comes first: a later op could only make up for it.
        suspects.reverse();
        for (op, (name, old), operand) in suspects {
            let rank_of = |value| self.trials.shapes.ty(value).shape().map_or(0, <[_]>::len) as i64;
            let rank = module.results(op).map(rank_of).fold(rank_of(operand), i64::max);
            let position = if old < 0 { old.saturating_add(rank) } else { old };
            let mut others: Vec<i64> = (0..rank).filter(|&axis| axis != position).collect();
            others.sort_by_key(|axis| axis.abs_diff(position));
            for axis in others {
                let value =
                    if name == "axis" { axis.to_attribute() } else { vec![axis].to_attribute() };
                let value = value.expect("integers are always stored");
                let subject = naming::subject(module, op);
                let fix = Fix::SetAttribute { op, name, value };
                let advice =
                    |verdict| Advice::new("with ", fix, format!(" on {subject}, {verdict}"));
                if self.attempt(Change::Attribute(op, name, value), advice) {
                    let place = naming::Part::Attribute(name.into()).locate(module, op);
                    let label = (place, format!("{subject} works on axis {old}"));
                    if op != self.fault.op {
                        self.found.last_mut().expect("it was just found").label = Some(label);
                    }
                    break;
                }
            }
        }
    }

    /// A cast of the operands that have the odd element type.
    fn cast_operands(&mut self) {
        let (module, shapes, op) = (self.module(), self.trials.shapes, self.fault.op);
        let dtype = |value| shapes.ty(value).dtype();
        let mut casts: Vec<(Value, Option<DType>)> = match self.fault.fault.mistyped[..] {
            [a, b] => vec![(a, dtype(b)), (b, dtype(a))],
            [only] => [DType::F32, DType::I64, DType::Bool].map(|to| (only, Some(to))).to_vec(),
            _ => return,
        };
        // Losing fractions is worst, and a cast at run time is worse than fixing a constant.
        casts.sort_by_key(|&(value, to)| {
            let (from, to) = dtype(value).zip(to)?;
            let loses_fractions = from.is_float() && !to.is_float();
            Some((loses_fractions, !is_constant(module, value), to.size() < from.size()))
        });
        for (value, to) in casts.into_iter().filter_map(|(value, to)| Some((value, to?))) {
            let alike = module.operands(op).iter().copied().filter(|&it| dtype(it) == dtype(value));
            let source = shapes.source_of(value, Type::element);
            let options =
                [(vec![source], None), (vec![value], Some(op)), (alike.collect(), Some(op))];
            let first = usize::from(!is_constant(module, source));
            for (values, user) in options.into_iter().skip(first) {
                let cast = |&value: &Value| {
                    let ty = match shapes.ty(value).shape() {
                        Some(shape) => Type::tensor(shape, to.into()),
                        None => Type::unranked_tensor(to.into()),
                    };
                    Assumption { value, ty, user }
                };
                let advice = |verdict| {
                    let tensors = naming::list(values.iter().map(|&value| describe(module, value)));
                    Advice::new(
                        "",
                        Fix::Cast { tensors, to: to.into() },
                        format!(", and {verdict}"),
                    )
                };
                let change = Change::Types(values.iter().map(cast).collect());
                if self.attempt(change, advice) {
                    return;
                }
            }
        }
    }
}

fn reshaped(module: &Module, value: Value, shape: &[Expr], user: Option<Op>) -> Change {
    let ty = Type::tensor(shape, module.ty(value).element());
    Change::Types(vec![Assumption { value, ty, user }])
}

/// The attribute that gives `op` its one axis, and that axis.
fn axis_attribute(module: &Module, op: Op) -> Option<(&'static str, i64)> {
    let properties = module.properties(op);
    let single = |list: Attribute| match Vec::<i64>::from_attribute(list)?[..] {
        [axis] => Some(("axes", axis)),
        _ => None,
    };
    let axis = properties.get("axis").and_then(Attribute::as_integer);
    axis.map(|axis| ("axis", axis)).or_else(|| single(properties.get("axes")?))
}

/// `op` and the ops that it depends on, the nearest first.
fn upstream(module: &Module, op: Op) -> impl Iterator<Item = Op> {
    let (mut pending, mut seen) = (VecDeque::from([op]), FxHashSet::from_iter([op]));
    std::iter::from_fn(move || {
        let op = pending.pop_front()?;
        let producers = module.operands(op).iter().filter_map(|&it| module.defining_op(it));
        pending.extend(producers.filter(|&producer| seen.insert(producer)));
        Some(op)
    })
}
