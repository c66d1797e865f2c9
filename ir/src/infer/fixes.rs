//! The fixes that are worth a trial: the slips that people make when they export or feed a model.

use std::collections::VecDeque;
use std::ops::RangeBounds;

use rt_tensor::DType;
use rustc_hash::FxHashSet;

use super::analysis::Assumption;
use super::dim::Origin;
use super::fault::Reported;
use super::layouts::{Layout, Layouts, Likelihood};
use super::provenance::{describe, is_constant};
use super::trial::{Change, Remedy, Trials};
use super::{inputs, naming, resize, shape_text};
use crate::definition::AttributeField;
use crate::{Advice, Attribute, Expr, Fix, Module, Op, Type, Value};

/// More suggestions than this stop being advice.
const MAX_REMEDIES: usize = 3;

/// How many of the nearest ops that have an axis are given others.
const MAX_AXIS_SUSPECTS: usize = 32;

/// The fixes that clear the fault `target`, and with it as many others as any fix does.
pub(super) fn search(trials: &mut Trials, target: usize) -> Vec<Remedy> {
    trials.renew_effort();
    let shapes = trials.shapes;
    let mut search = Search { fault: &shapes.cx.faults[target], target, trials, found: Vec::new() };
    if search.fault.fault.mistyped.is_empty() {
        let likelihood =
            search.add_batch_axes().or_else(|| search.relayout_inputs(..Likelihood::Remote));
        let relaid = search.found.len();
        // A wrong input that explains everything leaves no reason to doubt the model.
        let is_settled = search.found.iter().any(|it| it.cleared.len() == shapes.cx.faults.len());
        if !is_settled {
            search.transpose_operands();
            search.change_axes();
        }
        if !is_settled || likelihood == Some(Likelihood::Own) {
            // A shape that the user chose is a likelier slip than the model.
            let is_chosen =
                |&input: &Value| inputs::declared_type(shapes.cx.module, input).is_some();
            let place =
                if search.suspects().iter().any(is_chosen) { relaid } else { search.found.len() };
            search.found.splice(place..place, resize::nearest_inputs(search.trials, target));
        }
        if search.found.is_empty() {
            search.relayout_inputs(Likelihood::Remote..);
        }
    } else {
        search.cast_operands();
    }
    let mut found = search.found;
    found.sort_by_key(|remedy| std::cmp::Reverse(remedy.cleared.len()));
    let best = found.first().map(|remedy| remedy.cleared.clone());
    found.retain(|remedy| Some(&remedy.cleared) == best.as_ref());
    // The nearest size may be the declared one.
    found.dedup_by(|later, earlier| later.help.fix() == earlier.help.fix());
    found.truncate(MAX_REMEDIES);
    for remedy in found.iter_mut().skip(1) {
        remedy.help.make_alternative();
    }
    found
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
        let Some(cleared) = self.trials.run(self.target, change) else { return false };
        let noun = if self.fault.fault.mistyped.is_empty() { "shape" } else { "type" };
        let help = advice(self.trials.verdict(&cleared, noun));
        self.found.push(Remedy { cleared, help, label: None });
        true
    }

    /// What the dialects know of the orders in which axes are stored.
    fn layouts(&self) -> impl Iterator<Item = &'m dyn Layouts> + use<'m> {
        self.module()
            .registry()
            .dialect_interfaces::<dyn Layouts>()
            .map(|(_, layouts)| layouts as _)
    }

    /// The values whose axes or rank the fault was traced to.
    fn suspects(&self) -> Vec<Value> {
        let (shapes, fault) = (self.trials.shapes, &self.fault.fault);
        let owner = |origin| if let Origin::Axis(value, _) = origin { Some(value) } else { None };
        let owners =
            shapes.trail(&fault.dims).origins.into_iter().filter_map(|dim| owner(dim.origin));
        let rank_of = |ty: Type| ty.shape().map(<[_]>::len);
        let ranked = fault.misranked.map(|operand| shapes.source_of(operand, rank_of));
        let mut seen = FxHashSet::default();
        owners.chain(ranked).filter(|&value| seen.insert(value)).collect()
    }

    /// A batch axis for every input that was given one axis fewer than it declares. Ops that
    /// broadcast let such inputs pass, so the fault may be far away and blame none of them.
    fn add_batch_axes(&mut self) -> Option<Likelihood> {
        let module = self.module();
        let function =
            module.ancestors(self.fault.op).find(|&op| naming::is_function(module, op))?;
        let batched = |value: Value| {
            let (given, declared) = (module.ty(value), inputs::declared_type(module, value)?);
            let shape = [&[Expr::ONE], given.shape()?].concat();
            let ty = Type::tensor(shape, given.element());
            if ty.shape()?.len() == declared.shape()?.len() {
                Some(Assumption { value, ty, user: None })
            } else {
                None
            }
        };
        let changes: Vec<_> =
            inputs::inputs(module, function).into_iter().filter_map(batched).collect();
        let first = changes.first()?.value;
        let fix = Assumption::as_input_shapes(module, &changes);
        let advice =
            |verdict| Advice::new("the batch axis is missing: with ", fix, format!(" {verdict}"));
        if !self.attempt(Change::Types(changes), advice) {
            return None;
        }
        if self.fault.fault.misranked.is_none() {
            let text = format!(
                "{} was given an axis fewer than the model declares",
                describe(module, first)
            );
            self.found.last_mut()?.label = Some((module.value_location(first), text));
        }
        Some(Likelihood::Declared)
    }

    /// An input with its axes in another order, with or without a batch, or as it was declared.
    /// Tries the layouts whose likelihood is `among` some, and gives that of the best that works.
    fn relayout_inputs(&mut self, among: impl RangeBounds<Likelihood>) -> Option<Likelihood> {
        let (module, fault) = (self.module(), &self.fault.fault);
        let is_misranked = fault.misranked.is_some();
        let mut inputs = self.suspects();
        inputs.retain(|&value| naming::as_input(module, value).is_some());
        let relayout = |input| {
            let declared = inputs::declared_type(module, input).and_then(Type::shape);
            let given = module.ty(input).shape()?;
            let mut layouts: Vec<Layout> = self
                .layouts()
                .flat_map(|it| it.input_layouts(given, declared, is_misranked))
                .collect();
            layouts.retain(|layout| among.contains(&layout.likelihood));
            let name = naming::model_name(module, input);
            let working = layouts.iter().find(|Layout { shape, reason, .. }| {
                let fix = Fix::InputShapes(vec![(name.clone(), shape.clone())]);
                let advice =
                    |verdict| Advice::new(format!("{reason}with "), fix, format!(" {verdict}"));
                self.attempt(reshaped(module, input, shape, None), advice)
            });
            Some(working?.likelihood)
        };
        inputs.into_iter().filter_map(relayout).min()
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
        let weights = self.suspects().into_iter().filter(is_weight);
        let is_product = self.fault.fault.code == "shape::contraction";
        let factors = module.operands(op).iter().rev().filter(|_| is_product);
        let suspects =
            weights.map(|weight| (weight, None)).chain(factors.map(|&it| (it, Some(op))));
        for (value, user) in suspects {
            let Some(shape) = self.trials.shapes.ty(value).shape() else { continue };
            for order in self.layouts().flat_map(|it| it.weight_orders(shape.len(), user.is_none()))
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

impl Assumption {
    /// The fix that gives the inputs in `assumptions` their shapes.
    pub(super) fn as_input_shapes(module: &Module, assumptions: &[Assumption]) -> Fix {
        let each = assumptions.iter().map(|it| {
            (naming::model_name(module, it.value), it.ty.shape().unwrap_or_default().to_vec())
        });
        Fix::InputShapes(each.collect())
    }
}
