//! What the rule of an op with regions works with.

use super::fault::Reported;
use super::{Dim, Facts, Inference, Scope, Shapes};
use crate::expr::Atom;
use crate::{Region, Type, Value};

impl Inference<'_> {
    /// Infers the types inside `region`, whose arguments have the types `arguments`. An op calls
    /// this before it reads the types that a region yields. If it enters none of its regions, all
    /// are inferred after it, with the argument types that they were written with.
    pub fn infer_region(&mut self, region: Region, arguments: &[Type]) {
        self.current.has_entered_regions = true;
        let Scope::Module(analysis) = &mut self.scope else { return };
        analysis.depth += 1;
        analysis.excused.remove(&region);
        let module = self.module;
        for (position, &block) in module.blocks(region).iter().enumerate() {
            for (index, &argument) in module.arguments(block).iter().enumerate() {
                // What is written about an argument's elements is for the op's rule to judge.
                let fits =
                    |ty: &&Type| position == 0 && ty.element() == module.ty(argument).element();
                let ty = arguments.get(index).filter(fits).copied().unwrap_or(module.ty(argument));
                let facts = self.inherited(argument, ty, index, arguments.len());
                self.define(argument, facts);
            }
            for op in module.ops(block) {
                if self.analysis().has_stopped {
                    break;
                }
                self.visit(op);
            }
        }
        self.analysis().depth -= 1;
    }

    /// The facts of argument number `index` of a region that has `count`. If its op has as many
    /// operands, an extent that the two share has the operand's origin.
    fn inherited(&self, argument: Value, ty: Type, index: usize, count: usize) -> Facts {
        let mut facts = Facts::original(argument, ty);
        let operands = self.current.op.map_or(&[][..], |op| self.module.operands(op));
        if operands.len() != count || index >= count {
            return facts;
        }
        let outside = self.dims(operands[index]).unwrap_or_default();
        for (dim, outer) in facts.dims.iter_mut().flatten().zip(outside) {
            if dim.expr.is_known() && dim.expr == outer.expr {
                *dim = outer;
            }
        }
        facts
    }

    /// Like [`Inference::infer_region`], for a region that may never run: its faults are not
    /// reported, but kept for [`Shapes::fault_in`]. Gives whether it had none.
    pub fn try_region(&mut self, region: Region, arguments: &[Type]) -> bool {
        let Scope::Module(analysis) = &mut self.scope else { return true };
        let tolerated = analysis.settings.tolerated.take();
        let was_trying = std::mem::replace(&mut analysis.is_trying, true);
        let (faults, steps) = (self.faults.len(), self.steps.as_ref().map_or(0, Vec::len));
        self.infer_region(region, arguments);
        for step in self.steps.iter_mut().flat_map(|all| &mut all[steps..]) {
            step.cause = step.cause.filter(|&cause| cause < faults);
        }
        let (found, analysis) = (self.faults.split_off(faults), self.analysis());
        (analysis.settings.tolerated, analysis.is_trying) = (tolerated, was_trying);
        let is_sound = found.is_empty();
        analysis.excused.insert(region, found);
        is_sound
    }

    /// Reports after all the faults that [`Inference::try_region`] has just found in `region`.
    pub fn report_region(&mut self, region: Region, arguments: &[Type]) {
        let Scope::Module(analysis) = &mut self.scope else { return };
        // Only the outermost try needs their causes. A second visit at each level would double the
        // time at each level.
        match analysis.excused.remove(&region).filter(|_| analysis.is_trying) {
            Some(found) => {
                self.faults.extend(found.into_iter().map(|it| Reported { cause: None, ..it }));
            }
            None => self.infer_region(region, arguments),
        }
    }

    /// Infers `region` only to see what it would yield, leaving no fault and no check behind.
    pub fn probe_region(&mut self, region: Region, arguments: &[Type]) {
        let (checks, hints) = (self.checks.len(), self.hints.len());
        self.try_region(region, arguments);
        self.checks.truncate(checks);
        self.hints.truncate(hints);
    }

    /// The extents of `value`, which is inside one of the op's regions. Those that only have a
    /// meaning in there are unknown.
    pub fn dims_outside(&self, value: Value) -> Option<Vec<Dim>> {
        let is_inner = |leaf: Atom| match (leaf, &self.scope) {
            (Atom::Symbol(name), Scope::Module(analysis)) => {
                analysis.defined.get(&name).is_some_and(|&depth| depth > analysis.depth)
            }
            _ => false,
        };
        let outside =
            |dim: Dim| if dim.expr.leaves().into_iter().any(is_inner) { Dim::UNKNOWN } else { dim };
        Some(self.dims(value)?.into_iter().map(outside).collect())
    }
}

impl Shapes<'_> {
    /// The first fault in a branch that was let off because it may never run.
    pub fn fault_in(&self, region: Region) -> Option<String> {
        Some(self.analysis().excused.get(&region)?.first()?.message(self.cx.module))
    }
}
