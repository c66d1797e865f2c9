//! Every value is defined before it is used, and no use crosses into an isolated op.

use crate::analysis::Dominance;
use crate::{Diagnostic, Module, Op, Result, Traits, Value};

pub struct Checker<'m> {
    module: &'m Module,
    root: Op,
    dominance: Dominance,
}

impl<'m> Checker<'m> {
    /// A checker for `ops`, which are `root` and all inside it.
    pub fn new(module: &'m Module, root: Op, ops: &[Op]) -> Checker<'m> {
        Checker { module, root, dominance: Dominance::of_ops(module, ops) }
    }

    /// Checks the operands of `op`.
    pub fn check(&self, op: Op) -> Result<()> {
        let module = self.module;
        // As upstream, say nothing of code that cannot run.
        let is_dead = |block| !self.dominance.is_reachable(block);
        if op == self.root || module.parent_block(op).is_some_and(is_dead) {
            return Ok(());
        }
        for (index, &value) in module.operands(op).iter().enumerate() {
            let Err(fault) = self.check_use(op, value) else { continue };
            let name = module.written_name(value);
            let name =
                name.map_or_else(|| format!("operand #{index}"), |name| format!("`%{name}`"));
            let error = match fault {
                Fault::Dominance => Diagnostic::error(
                    "verify::dominance",
                    format!("{name} does not dominate this use"),
                ),
                Fault::Erased => Diagnostic::error(
                    "verify::dominance",
                    format!("the op that defined {name} is gone"),
                ),
                Fault::Isolation(wall) => Diagnostic::error(
                    "verify::isolation",
                    format!(
                        "`{}` cannot use {name}, which is defined outside it",
                        module.op_name(wall)
                    ),
                ),
            };
            return Err(error
                .with_label(module.operand_location(op, index), "used here")
                .with_label(module.value_location(value), "defined here"));
        }
        Ok(())
    }

    fn check_use(&self, user: Op, value: Value) -> Result<(), Fault> {
        let module = self.module;
        if module.defining_op(value).is_some_and(|op| module.is_erased(op)) {
            return Err(Fault::Erased);
        }
        let home = module.defining_block(value).ok_or(Fault::Erased)?;
        let region = module.parent_region(home).ok_or(Fault::Dominance)?;
        // The op that holds the use, in the region of the definition.
        let mut holder = user;
        loop {
            let block = module.parent_block(holder).ok_or(Fault::Dominance)?;
            if module.parent_region(block) == Some(region) {
                break;
            }
            holder = module.block_owner(block).ok_or(Fault::Dominance)?;
            if module.has_traits(holder, Traits::ISOLATED) {
                return Err(Fault::Isolation(holder));
            }
            if holder == self.root && module.parent_block(holder).is_some() {
                return Ok(());
            }
        }
        if self.dominance.value_dominates(module, value, holder) {
            Ok(())
        } else {
            Err(Fault::Dominance)
        }
    }
}

enum Fault {
    Dominance,
    Erased,
    Isolation(Op),
}
