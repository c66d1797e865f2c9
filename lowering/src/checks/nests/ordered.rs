//! Checking an ordered nest, from within.
//!
//! Each access that cannot be proved to be in bounds gets a guard. Each output gets a second one
//! that holds the number of the point that has touched each element. A fault clears a verdict, and
//! the run stops after the nest. Scratch starts as zeros, so that nothing can leak from it.
//!
//! Two iterations of a `tloop.forall` that touch one element are not looked for. The guards keep
//! such a nest inside its memory.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::tloop::{self, Bound};
use rt_ir::{Attribute, Builder, Expr, Module, Result, Type, Value};

use super::points::Site;
use super::{Checker, boolean, clear_unless, describe, proofs};
use crate::nests::memory::add_outputs;
use crate::nests::{Access, Body, Loop, NestView, Output, compute, flat_offset};

/// The owner of an element that no point has touched.
const NOBODY: i64 = -1;

/// A fault that one access may have.
#[derive(Clone, Copy)]
enum Fault {
    OutOfBounds,
    /// It reads an element that this mask lacks.
    Unwritten(Value),
    /// It reads back an element that it has not written, of the output at this position. The mask
    /// has the elements of its initial tensor, if there is one.
    NotYetWritten(usize, Option<Value>),
    /// It touches another point's element of the output at this position.
    Shared(usize),
}

impl Checker<'_> {
    pub(super) fn check_ordered(&mut self, view: NestView) -> Result<()> {
        let site = Site::of(self.module, &view);
        if site.strips.is_some() {
            let why = "an ordered nest inside strips cannot be checked";
            return Err(crate::unsupported(self.module, view.op, why));
        }
        let faults: Vec<Vec<Fault>> = view.accesses().map(|it| self.faults(&site, it)).collect();
        let inits = self.module.operands(view.op).to_vec();
        let results: Vec<Value> = self.module.results(view.op).collect();
        let names: Vec<String> = results.iter().map(|&it| describe(self.module, it)).collect();

        let mut added = Vec::new();
        for &result in &results {
            let shape = self.module.ty(result).shape().unwrap_or_default();
            let ty = Type::tensor(shape, Type::int(64));
            let mut builder = Builder::before(self.module, view.op);
            let init = compute(&mut builder, ty, |body, _| number(body, NOBODY.into()));
            added.push(Output { ty, init: Some(init) });
        }
        for _ in faults.iter().flatten() {
            added.push(self.verdict(&site));
        }
        let output_positions = self.positions_after_adding(&view, added.len());
        let extended = add_outputs(self.module, &view, &added);
        let view = NestView::of(self.module, extended.op).expect("it is a nest");
        let site = Site::after(self.module, &view);
        let (owners, verdicts) = extended.outputs.split_at(results.len());
        let (owner_results, verdict_results) = extended.results.split_at(results.len());

        let (mut verdicts, mut verdict_results) = (verdicts.iter(), verdict_results.iter());
        for (access, faults) in view.accesses().zip(faults) {
            for fault in faults {
                let mut blamed = self.module.location(access.op);
                let message = match fault {
                    Fault::OutOfBounds => {
                        format!("an index is outside a {}", self.module.ty(access.tensor))
                    }
                    Fault::Unwritten(_) | Fault::NotYetWritten(..) => {
                        "this reads an element that has not been written".to_owned()
                    }
                    Fault::Shared(position) => {
                        blamed = self.module.location(view.op);
                        format!("two points of this nest touch an element of {}", names[position])
                    }
                };
                let verdict = *verdicts.next().expect("each fault has one");
                detect(self.module, &view, access, fault, owners, verdict);
                let holds = *verdict_results.next().expect("each fault has one");
                self.require(&site, holds, blamed, &message)?;
            }
        }
        view.scratch.iter().for_each(|&scratch| clear(self.module, &view, scratch));

        for (position, &owner) in owner_results.iter().enumerate() {
            let start =
                inits.get(position).map(|init| self.masks.get(init).map(|it| it.is_written));
            if let Some(None) = start {
                continue;
            }
            let result = self.module.results(view.op).nth(output_positions[position]);
            let is_written = self.mask_of(&site, owner, start.flatten());
            self.record_mask(&site, result.expect("it has that output"), is_written)?;
        }
        Ok(())
    }

    /// Where each output of `view` will be once `count` with initial tensors are added.
    fn positions_after_adding(&self, view: &NestView, count: usize) -> Vec<usize> {
        let inits = self.module.operands(view.op).len();
        let moved = |position| if position < inits { position } else { position + count };
        (0..view.output_arguments.len()).map(moved).collect()
    }

    /// What `access` must be checked for, in order.
    fn faults(&self, site: &Site, access: &Access) -> Vec<Fault> {
        let mut faults = Vec::new();
        if !proofs::is_in_bounds(self.module, site, access) {
            faults.push(Fault::OutOfBounds);
        }
        if let Some(mask) = self.masks.get(&access.tensor) {
            faults.push(Fault::Unwritten(mask.is_written));
        }
        let outputs = &site.view.output_arguments;
        if let Some(position) = outputs.iter().position(|&output| output == access.tensor) {
            if self.module.is::<tloop::ReadBack>(access.op) {
                let init = self.module.operands(site.view.op).get(position);
                let mask = init.and_then(|init| self.masks.get(init)).map(|it| it.is_written);
                if init.is_none() || mask.is_some() {
                    faults.push(Fault::NotYetWritten(position, mask));
                }
            }
            if !tloop::may_repeat(self.module, access.op) {
                faults.push(Fault::Shared(position));
            }
        }
        faults
    }

    /// The elements that have an `owner`, or that the mask `start` has.
    fn mask_of(&mut self, site: &Site, owner: Value, start: Option<Value>) -> Value {
        let ty = Type::tensor(self.module.ty(owner).shape().unwrap_or_default(), Type::int(1));
        let mask = compute(&mut Builder::before(self.module, site.anchor()), ty, |body, index| {
            let (owner, nobody) = (body.read(owner, index), number(body, NOBODY.into()));
            let is_touched = body.value(arith::CmpI::new(IntPredicate::Ne, owner, nobody));
            let Some(start) = start else { return is_touched };
            let was_written = body.read(start, index);
            body.value(arith::OrI::new(is_touched, was_written))
        });
        self.add(self.module.defining_op(mask).expect("a nest makes it"))
    }
}

/// Has the nest clear `verdict` where `access` has `fault`.
fn detect(
    module: &mut Module,
    view: &NestView,
    access: &Access,
    fault: Fault,
    owners: &[Value],
    verdict: Value,
) {
    let mut body = Body::new(Builder::before(module, access.op), view.ranges.clone());
    let holds = match fault {
        Fault::OutOfBounds => return guard_access(&mut body, access, verdict),
        Fault::Unwritten(mask) => body.read(mask, &access.indices),
        Fault::NotYetWritten(position, mask) => {
            let owner = body.read_back(owners[position], &access.indices);
            let nobody = number(&mut body, NOBODY.into());
            let mut is_written = body.value(arith::CmpI::new(IntPredicate::Ne, owner, nobody));
            if let Some(mask) = mask {
                let was_given = body.read(mask, &access.indices);
                is_written = body.value(arith::OrI::new(is_written, was_given));
            }
            is_written
        }
        Fault::Shared(position) => {
            let point: Vec<Expr> = view.loops.iter().map(Loop::index).collect();
            let own = number(&mut body, flat_offset(&view.extents(), &point));
            let nobody = number(&mut body, NOBODY.into());
            let owner = body.read_back(owners[position], &access.indices);
            body.write_any_of(own, owners[position], &access.indices);
            let is_own = body.value(arith::CmpI::new(IntPredicate::Eq, owner, own));
            let is_free = body.value(arith::CmpI::new(IntPredicate::Eq, owner, nobody));
            body.value(arith::OrI::new(is_own, is_free))
        }
    };
    clear_unless(&mut body, holds, verdict);
}

/// Moves `access` into a guard. Out of bounds it clears `verdict`, and a read gives zero.
fn guard_access(body: &mut Body, access: &Access, verdict: Value) {
    let shape = body.module.ty(access.tensor).shape().unwrap_or_default();
    let axes = access.indices.iter().zip(shape);
    let bounds: Vec<Bound> = axes.map(|(&index, &extent)| Bound { index, extent }).collect();
    let element = body.module.results(access.op).next();
    let users: Vec<_> = element.into_iter().flat_map(|it| body.module.uses(it)).collect();
    let (yes, no) = (boolean(body, true), boolean(body, false));
    let mut otherwise = vec![no];
    otherwise.extend(element.map(|it| zero(body, body.module.ty(it))));

    body.place = body.module.place_after(access.op);
    let results = body.guard(&bounds, &otherwise, |body| {
        let place = body.place;
        body.module.insert(access.op, place);
        [yes].into_iter().chain(element).collect()
    });
    for user in users {
        body.module.set_operand(user.op, user.index, results[1]);
    }
    clear_unless(body, results[0], verdict);
}

/// Fills `scratch` with zeros as soon as it exists.
fn clear(module: &mut Module, view: &NestView, scratch: Value) {
    let (op, ty) = (module.defining_op(scratch).expect("an op makes it"), module.ty(scratch));
    let place = module.place_after(op);
    let mut body = Body::new(Builder { place, ..Builder::before(module, op) }, view.ranges.clone());
    body.for_all(ty.shape().unwrap_or_default(), |body, index| {
        let zero = zero(body, tloop::scalar_type(ty));
        body.write(zero, scratch, index);
    });
}

fn zero(body: &mut Body, ty: Type) -> Value {
    let value = if ty.is_float() { Attribute::float(0.0, ty) } else { Attribute::integer(0, ty) };
    body.value(arith::Constant { value })
}

fn number(body: &mut Body, index: Expr) -> Value {
    let index = body.index(index);
    body.value_typed(arith::IndexCast::new(index), Type::int(64))
}
