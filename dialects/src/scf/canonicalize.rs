//! The simplifications of loops and conditionals, as upstream has them.

use rt_ir::interfaces::Canonicalize;
use rt_ir::{Module, Op, Place, Region, Rewriter, Type, Value};

use super::for_loop::trip_count;
use super::region::{passed, terminator};
use super::{For, If, Parallel, While};
use crate::arith::{self, AndI, Constant, Select};
use crate::support::scalar::lane_count;

impl Canonicalize for If {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        self.take_known_branch(rewriter, op)
            || self.drop_empty_else(rewriter)
            || self.hoist_results(rewriter, op)
            || self.drop_unused_results(rewriter, op)
            || self.propagate_condition(rewriter, op)
            || self.join_previous(rewriter, op)
            || self.join_nested(rewriter, op)
    }
}

impl If {
    fn take_known_branch(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let Some(condition) = Constant::integer_of(module, self.condition) else { return false };
        let taken = if condition == 0 { self.else_region } else { self.then_region };
        if module.blocks(taken).is_empty() {
            rewriter.erase(op);
        } else {
            let results = inline_before(rewriter, op, taken, &[]);
            rewriter.replace(op, &results);
        }
        true
    }

    fn drop_empty_else(&self, rewriter: &mut Rewriter) -> bool {
        let module = rewriter.module_mut();
        let &[block] = module.blocks(self.else_region) else { return false };
        if !is_empty(module, self.else_region) || !passed(module, self.else_region).is_empty() {
            return false;
        }
        module.erase_blocks(self.else_region, &[block]);
        true
    }

    /// A result that neither region computes is a `select`, or less.
    fn hoist_results(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let mut has_changed = false;
        for (position, result) in rewriter.module().results(op).enumerate() {
            let module = rewriter.module();
            if !module.is_used(result) {
                continue;
            }
            let on_true = passed(module, self.then_region)[position];
            let on_false = passed(module, self.else_region)[position];
            let flag = |value| Constant::integer_of(module, value).map(|bit| bit != 0);
            let is_flag = module.ty(result) == Type::int(1);
            let is_outside = |value| !module.is_defined_inside(value, op);
            let value = match (flag(on_true), flag(on_false)) {
                _ if on_true == on_false => on_true,
                (Some(true), Some(false)) if is_flag => self.condition,
                (Some(false), Some(true)) if is_flag => {
                    arith::not(&mut rewriter.before(op), self.condition)
                }
                _ if is_outside(on_true)
                    && is_outside(on_false)
                    && lane_count(module.ty(result)).is_some() =>
                {
                    rewriter.before(op).value(Select::new(self.condition, on_true, on_false))
                }
                _ => continue,
            };
            rewriter.replace_uses(result, value);
            has_changed = true;
        }
        has_changed
    }

    fn drop_unused_results(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module_mut();
        let unused: Vec<bool> = module.results(op).map(|result| !module.is_used(result)).collect();
        if !unused.contains(&true) {
            return false;
        }
        for region in [self.then_region, self.else_region] {
            module.remove_operands(terminator(module, region), |position| unused[position]);
        }
        module.remove_results(op, |position| unused[position]);
        true
    }

    /// Inside a region, the condition is known.
    fn propagate_condition(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        if rewriter.module().single_use(self.condition).is_some() {
            return false;
        }
        let mut has_changed = false;
        for (region, truth) in [(self.then_region, 1), (self.else_region, 0)] {
            let uses = uses_inside(rewriter.module(), region, self.condition);
            if uses.is_empty() {
                continue;
            }
            let constant = rewriter.before(op).value(Constant::integer(truth, Type::int(1)));
            for (user, index) in uses {
                rewriter.set_operand(user, index, constant);
            }
            has_changed = true;
        }
        has_changed
    }

    /// An `if` without results joins one just before it that has the same condition.
    fn join_previous(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module_mut();
        let Some(previous_op) = module.previous_op(op) else { return false };
        let Some(previous) = module.view::<If>(previous_op) else { return false };
        if previous.condition != self.condition || module.results(op).len() > 0 {
            return false;
        }
        for (from, to) in
            [(self.then_region, previous.then_region), (self.else_region, previous.else_region)]
        {
            let Some(&block) = module.blocks(from).first() else { continue };
            if module.blocks(to).is_empty() {
                module.append_block(to, block);
                continue;
            }
            for (result, yielded) in module.results(previous_op).zip(passed(module, to).to_vec()) {
                for (user, index) in uses_inside(module, from, result) {
                    module.set_operand(user, index, yielded);
                }
            }
            module.inline_block(block, Place::Before(terminator(module, to)), &[]);
        }
        rewriter.erase(op);
        rewriter.revisit(previous_op);
        true
    }

    /// `if a { if b { .. } }` is `if a & b { .. }`.
    fn join_nested(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let exit = terminator(module, self.then_region);
        let Some(inner_op) = module.previous_op(exit) else { return false };
        let Some(inner) = module.view::<If>(inner_op) else { return false };
        let has_else = |it: &If| !module.blocks(it.else_region).is_empty();
        if module.previous_op(inner_op).is_some() || has_else(self) || has_else(&inner) {
            return false;
        }
        let both = rewriter.before(op).value(AndI::new(self.condition, inner.condition));
        rewriter.set_operand(inner_op, 0, both);
        inline_before(rewriter, op, self.then_region, &[]);
        rewriter.erase(op);
        true
    }
}

impl Canonicalize for For {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        self.remove_trivial(rewriter, op) || self.drop_idle_states(rewriter, op)
    }
}

impl For {
    /// The operands that come before the initial values.
    const BOUNDS: usize = 3;

    /// A loop that never runs, runs once, or only yields values from outside.
    fn remove_trivial(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let yielded = passed(module, self.body);
        let results = match trip_count(self.lower, self.upper, self.step, &|it| module.constant(it))
        {
            Some(0) => self.initial.clone(),
            Some(1) => {
                inline_before(rewriter, op, self.body, &[&[self.lower], &self.initial[..]].concat())
            }
            Some(_)
                if is_empty(module, self.body)
                    && !yielded.iter().any(|&it| module.is_defined_inside(it, op)) =>
            {
                yielded.to_vec()
            }
            _ => return false,
        };
        rewriter.replace(op, &results);
        true
    }

    /// Drops the carried values that never change, and those that nothing reads.
    fn drop_idle_states(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let block = module.entry_block(self.body);
        let states = module.arguments(block)[1..].to_vec();
        let yielded = passed(module, self.body).to_vec();
        let mut is_idle = Vec::new();
        for (position, result) in module.results(op).enumerate() {
            let (state, initial) = (states[position], self.initial[position]);
            if yielded[position] == state || yielded[position] == initial {
                rewriter.replace_uses(state, initial);
                rewriter.replace_uses(result, initial);
            }
            is_idle.push(!rewriter.module().is_used(state) && !rewriter.module().is_used(result));
        }
        if !is_idle.contains(&true) {
            return false;
        }
        let module = rewriter.module_mut();
        module.remove_operands(terminator(module, self.body), |position| is_idle[position]);
        module.remove_operands(op, |index| index >= For::BOUNDS && is_idle[index - For::BOUNDS]);
        module.remove_arguments(block, |index| index > 0 && is_idle[index - 1]);
        module.remove_results(op, |position| is_idle[position]);
        true
    }
}

impl Canonicalize for While {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        if Constant::integer_of(module, passed(module, self.before)[0]) == Some(0) {
            let passed = inline_before(rewriter, op, self.before, &self.initial);
            rewriter.replace(op, &passed[1..]);
            return true;
        }
        self.forward_invariants(rewriter, op) || self.drop_unused_states(rewriter, op)
    }
}

impl While {
    /// Uses values from outside directly, in place of the states that always equal them.
    fn forward_invariants(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let arguments = |region| module.arguments(module.entry_block(region));
        let (before, after) = (arguments(self.before), arguments(self.after));
        let (tested, yielded) = (&passed(module, self.before)[1..], passed(module, self.after));
        let mut equal = Vec::new();
        for (position, &initial) in self.initial.iter().enumerate() {
            let source = after.iter().position(|&it| it == yielded[position]).map(|it| tested[it]);
            if yielded[position] == initial || source == Some(before[position]) {
                equal.push((before[position], initial));
            }
        }
        for (position, result) in module.results(op).enumerate() {
            if !module.is_defined_inside(tested[position], op) {
                equal.extend([(after[position], tested[position]), (result, tested[position])]);
            }
        }
        equal.retain(|&(state, _)| module.is_used(state));
        for &(state, value) in &equal {
            rewriter.replace_uses(state, value);
        }
        !equal.is_empty()
    }

    fn drop_unused_states(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module_mut();
        let (before, after) = (module.entry_block(self.before), module.entry_block(self.after));
        let unused_inputs: Vec<bool> =
            module.arguments(before).iter().map(|&it| !module.is_used(it)).collect();
        let outputs = module.arguments(after).iter().zip(module.results(op));
        let unused_outputs: Vec<bool> = outputs
            .map(|(&state, result)| !module.is_used(state) && !module.is_used(result))
            .collect();
        if !unused_inputs.contains(&true) && !unused_outputs.contains(&true) {
            return false;
        }
        module.remove_operands(op, |position| unused_inputs[position]);
        module.remove_operands(terminator(module, self.after), |position| unused_inputs[position]);
        module.remove_arguments(before, |position| unused_inputs[position]);
        module.remove_operands(terminator(module, self.before), |index| {
            index > 0 && unused_outputs[index - 1]
        });
        module.remove_arguments(after, |position| unused_outputs[position]);
        module.remove_results(op, |position| unused_outputs[position]);
        true
    }
}

impl Canonicalize for Parallel {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let module = rewriter.module();
        let count = |axis: usize| {
            trip_count(self.lower[axis], self.upper[axis], self.step[axis], &|it| {
                module.constant(it)
            })
        };
        let counts: Vec<Option<u64>> = (0..self.lower.len()).map(count).collect();
        // Attributes may say that the loop is a kernel's launch, which a single point still needs.
        let is_plain = module.attributes(op).is_empty();
        if is_plain && counts.iter().all(|&count| count == Some(1)) {
            inline_before(rewriter, op, self.body, &self.lower);
        } else if !counts.contains(&Some(0)) {
            return false;
        }
        rewriter.erase(op);
        true
    }
}

/// Moves the ops of `region` before `op`, and gives what they pass on.
fn inline_before(
    rewriter: &mut Rewriter,
    op: Op,
    region: Region,
    arguments: &[Value],
) -> Vec<Value> {
    let block = rewriter.module().entry_block(region);
    for argument in rewriter.module().arguments(block).to_vec() {
        rewriter.revisit_users(argument);
    }
    rewriter.module_mut().inline_block(block, Place::Before(op), arguments)
}

/// Whether `region` holds nothing but its terminator.
fn is_empty(module: &Module, region: Region) -> bool {
    module.previous_op(terminator(module, region)).is_none()
}

/// The ops in `region` that use `value`, with the operand's position.
fn uses_inside(module: &Module, region: Region, value: Value) -> Vec<(Op, usize)> {
    let ops = module.blocks(region).iter().flat_map(|&block| module.ops(block));
    let mut uses = Vec::new();
    for user in ops.flat_map(|op| module.walk(op)) {
        let operands = module.operands(user).iter().enumerate();
        uses.extend(operands.filter(|&(_, &it)| it == value).map(|(index, _)| (user, index)));
    }
    uses
}
