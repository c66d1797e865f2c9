//! Loops and branches.

use rt_dialects::scf;
use rt_ir::{Op, Region, Result, Value, ValueDef};

use super::code::Code;
use super::kernel::Writer;

impl Writer<'_> {
    /// Writes `op` if it has regions, and says whether it did.
    pub fn control(&mut self, op: Op) -> Result<bool> {
        if let Some(repeat) = self.module.view(op) {
            self.for_loop(op, &repeat)?;
        } else if let Some(repeat) = self.module.view(op) {
            self.while_loop(op, &repeat)?;
        } else if let Some(branch) = self.module.view(op) {
            self.branch(op, &branch)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn for_loop(&mut self, op: Op, repeat: &scf::For) -> Result<()> {
        let block = self.module.entry_block(repeat.body);
        let (&counter, carried) = self.module.arguments(block).split_first().expect("it counts");
        let mut variables = Vec::new();
        for &initial in &repeat.initial {
            let mut variable = self.get(initial);
            if !self.can_take_over(op, initial) {
                variable = self.fresh("acc", self.ty(op, initial)?);
                self.line(format!("{} {variable} = {};", variable.ty, self.get(initial)));
            }
            variables.push(variable);
        }
        self.values.extend(carried.iter().copied().zip(variables.iter().cloned()));
        self.values.extend(self.module.results(op).zip(variables.iter().cloned()));

        let ty = self.ty(op, counter)?;
        let name = self.fresh("k", ty);
        let [lower, upper, step] = [repeat.lower, repeat.upper, repeat.step].map(|it| self.get(it));
        let [count, upper] = [&name, &upper].map(|it| it.reinterpret(ty.signed()));
        let test = count.infix("<", &upper);
        self.line(format!("for ({ty} {name} = {lower}; {test}; {name} += {step}) {{"));
        self.values.insert(counter, name);
        self.region(repeat.body, &variables)?;
        self.line("}");
        Ok(())
    }

    fn while_loop(&mut self, op: Op, repeat: &scf::While) -> Result<()> {
        let module = self.module;
        let [before, after] = [repeat.before, repeat.after].map(|it| module.entry_block(it));
        let mut tested = Vec::new();
        for (&argument, &initial) in module.arguments(before).iter().zip(&repeat.initial) {
            let variable = self.fresh("acc", self.ty(op, initial)?);
            self.line(format!("{} {variable} = {};", variable.ty, self.get(initial)));
            self.values.insert(argument, variable.clone());
            tested.push(variable);
        }
        let passed = self.declare_results(op)?;
        self.values.extend(module.arguments(after).iter().copied().zip(passed.iter().cloned()));

        self.line("while (true) {");
        self.block(before)?;
        let exit = module.last_op(before).expect("it ends in a condition");
        let scf::Condition { condition, values } = module.view(exit).expect("it was verified");
        for (variable, value) in passed.iter().zip(values) {
            self.line(format!("{variable} = {};", self.get(value)));
        }
        self.line(format!("if (!({})) break;", self.get(condition)));
        self.region(repeat.after, &tested)?;
        self.line("}");
        Ok(())
    }

    /// Whether the loop `op` may update `initial` in place: it is the variable of another loop, in
    /// the same block, and nothing else reads it. Nested loops thus share their accumulators.
    fn can_take_over(&self, op: Op, initial: Value) -> bool {
        let module = self.module;
        let (owner, block) = match module.def(initial) {
            ValueDef::Result(owner, _) => (Some(owner), module.parent_block(owner)),
            ValueDef::Argument(_, 0) => return false,
            ValueDef::Argument(block, _) => (module.block_owner(block), Some(block)),
        };
        owner.is_some_and(|owner| module.is::<scf::For>(owner))
            && block == module.parent_block(op)
            && module.single_use(initial).is_some()
    }

    /// Declares a variable for each result of `op`.
    fn declare_results(&mut self, op: Op) -> Result<Vec<Code>> {
        let mut variables = Vec::new();
        for result in self.module.results(op) {
            let variable = self.fresh("t", self.ty(op, result)?);
            self.line(format!("{} {variable};", variable.ty));
            self.values.insert(result, variable.clone());
            variables.push(variable);
        }
        Ok(variables)
    }

    fn branch(&mut self, op: Op, branch: &scf::If) -> Result<()> {
        let variables = self.declare_results(op)?;
        self.line(format!("if ({}) {{", self.get(branch.condition)));
        self.region(branch.then_region, &variables)?;
        let others = self.module.blocks(branch.else_region).first();
        if others.is_some_and(|&block| !variables.is_empty() || self.module.ops(block).count() > 1)
        {
            self.line("} else {");
            self.region(branch.else_region, &variables)?;
        }
        self.line("}");
        Ok(())
    }

    /// Writes `region`, and assigns what it yields to `variables`, as if all at once.
    fn region(&mut self, region: Region, variables: &[Code]) -> Result<()> {
        let block = self.module.entry_block(region);
        self.block(block)?;
        let yielded = self.module.last_op(block).map_or(&[][..], |exit| self.module.operands(exit));
        let mut values: Vec<_> = yielded.iter().map(|&value| self.get(value)).collect();
        for (position, value) in values.iter_mut().enumerate() {
            if variables[..position].iter().any(|earlier| value.mentions(&earlier.text)) {
                *value = self.name(value.clone());
            }
        }
        for (variable, value) in variables.iter().zip(values).filter(|(a, b)| a.text != b.text) {
            self.line(format!("{variable} = {value};"));
        }
        Ok(())
    }
}
