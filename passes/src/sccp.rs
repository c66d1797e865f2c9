//! `--sccp`: sparse conditional constant propagation, on the [dataflow solver](solve).

use rt_ir::analysis::{Analysis, ForwardAnalysis, Solution, solve};
use rt_ir::definition::Folded;
use rt_ir::{Attribute, Builder, Mapping, Module, Op, Result, Traits, Value};

use crate::canonicalize::folded;
use crate::{Pass, PassContext, PassInfo};

pub(crate) const SCCP: PassInfo = PassInfo {
    name: "sccp",
    doc: "Replaces the scalars and vectors that are the same in every run with constants.\n\n\
          It follows values through branches, loops and calls, and ignores the code that a constant \
          condition rules out. `--canonicalize` then removes that code.",
    options: &[],
    create: |_| Ok(Box::new(Sccp)),
};

struct Sccp;

impl Pass for Sccp {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let constants = cx.analysis::<Constants>(module, root);
        let count = replace_with_constants(module, root, |_, value| constants.of(value));
        cx.count("values replaced", count);
        Ok(())
    }
}

/// The scalars and vectors inside a root that are the same in every run.
pub struct Constants(Solution<Option<Attribute>>);

impl Constants {
    /// The constant that `value` always is.
    pub fn of(&self, value: Value) -> Option<Attribute> {
        *self.0.fact(value)?
    }
}

impl Analysis for Constants {
    fn compute(module: &Module, root: Op) -> Constants {
        let scratch = Module::new(module.kind(module.root()), module.registry());
        Constants(solve(module, root, &mut Propagation { scratch }))
    }
}

struct Propagation {
    /// A fold reads constants from the ops that define its operands. So each op is folded as a copy
    /// in this module, whose operands are the constants that are believed so far.
    scratch: Module,
}

impl ForwardAnalysis for Propagation {
    type Fact = Option<Attribute>;

    fn unknown(&self, _: &Module, _: Value) -> Self::Fact {
        None
    }

    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact {
        if first == second { *first } else { None }
    }

    fn constant(&self, _: &Module, _: Value, fact: &Self::Fact) -> Option<Attribute> {
        *fact
    }

    fn transfer(
        &mut self,
        module: &Module,
        op: Op,
        operands: &[Self::Fact],
    ) -> Option<Vec<Self::Fact>> {
        if module.results(op).len() != 1 || !module.has_traits(op, Traits::PURE) {
            return None;
        }
        let result = module.result(op);
        if module.ty(result).is_tensor() {
            return None;
        }
        let constant = match (module.constant(result), folded(module, op)) {
            (Some(constant), _) | (_, Some(Folded::Constant(constant))) => constant,
            _ => self.fold_with(module, op, operands)?,
        };
        if constant.ty() == Some(module.ty(result)) { Some(vec![Some(constant)]) } else { None }
    }
}

impl Propagation {
    /// The constant that `op` gives if those of `operands` that are known are its operands.
    fn fold_with(
        &mut self,
        module: &Module,
        op: Op,
        operands: &[Option<Attribute>],
    ) -> Option<Attribute> {
        if operands.iter().all(Option::is_none) {
            return None;
        }
        let (scratch, location) = (&mut self.scratch, module.location(op));
        let mut state = module.state(op);
        state.operands.clear();
        let block = scratch.create_block();
        let copy = Builder::at_end(scratch, block, location).create(state);
        let mut copies = Mapping::default();
        for (&operand, &constant) in module.operands(op).iter().zip(operands) {
            let value = match constant {
                Some(constant) => Builder::before(scratch, copy).materialize(copy, constant)?,
                None => scratch.add_argument(block, module.ty(operand), location),
            };
            copies.insert(operand, value);
        }
        let values: Vec<Value> = module.operands(op).iter().map(|&it| copies.get(it)).collect();
        scratch.set_operands(copy, &values);
        match folded(scratch, copy)? {
            Folded::Constant(constant) => Some(constant),
            Folded::Value(value) => scratch.constant(value),
        }
    }
}

/// Replaces each used value inside `root` for which `constant` gives one, and erases the ops that
/// this leaves dead. Gives how many values were replaced.
pub(crate) fn replace_with_constants(
    module: &mut Module,
    root: Op,
    constant: impl Fn(&Module, Value) -> Option<Attribute>,
) -> usize {
    let ops = module.walk(root);
    // Each value, with the op that its constant goes before.
    let mut values: Vec<(Value, Op)> = Vec::new();
    for &op in &ops {
        if op != root && !module.has_traits(op, Traits::CONSTANT) {
            values.extend(module.results(op).map(|result| (result, op)));
        }
        for block in module.inner_blocks(op) {
            let Some(first) = module.ops(block).next() else { continue };
            values.extend(module.arguments(block).iter().map(|&argument| (argument, first)));
        }
    }
    let mut count = 0;
    for (value, anchor) in values {
        if module.is_used(value)
            && let Some(attribute) = constant(module, value)
            && let Some(new) = Builder::before(module, anchor).materialize(anchor, attribute)
        {
            module.replace_uses(value, new);
            count += 1;
        }
    }
    if count > 0 {
        for &op in ops[1..].iter().rev() {
            if !module.is_erased(op) && module.is_dead(op) {
                module.erase_with_dead_producers(op);
            }
        }
    }
    count
}
