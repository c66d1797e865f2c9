//! Branches, loops and calls.

use inkwell::IntPredicate::{NE, SGT, SLT};
use inkwell::values::InstructionOpcode::Add;
use rt_dialects::{cf, scf};
use rt_ir::{Block, Module, Op, Region, Result, Value};
use rustc_hash::FxHashSet;

use super::emitter::{Val, built, int};
use super::function::{Join, Lowering};

impl<'c> Lowering<'_, 'c> {
    pub(super) fn control(&mut self, op: Op) -> Result<()> {
        match self.ir.op_name(op) {
            "func.call" => self.func_call(op),
            "scf.for" => self.for_loop(op),
            "scf.while" => self.while_loop(op),
            "scf.if" => self.conditional(op),
            "scf.parallel" => self.parallel(op),
            "cf.assert" => {
                self.require(op, self.get(self.view::<cf::Assert>(op).condition));
                Ok(())
            }
            _ => Err(self.no_rule(op)),
        }
    }

    /// Translates the blocks of a function, whose arguments are bound.
    pub(super) fn function_body(&mut self, body: Region) -> Result<()> {
        let blocks = definitions_first(self.ir, self.ir.entry_block(body));
        for &block in &blocks[1..] {
            let label = self.join("block", self.ir.arguments(block).iter().copied());
            self.labels.insert(block, label);
        }
        for block in blocks {
            if let Some(label) = self.labels.get(&block).cloned() {
                self.arrive(&label, self.ir.arguments(block).iter().copied());
            }
            let terminator = self.block(block)?;
            self.terminator(terminator)?;
        }
        Ok(())
    }

    fn terminator(&mut self, op: Op) -> Result<()> {
        let operands = self.get_all(self.ir.operands(op));
        match self.ir.op_name(op) {
            "func.return" => self.succeed(&operands),
            "cf.br" => self.go(&self.labels[&self.view::<cf::Br>(op).destination], &operands),
            "cf.cond_br" => {
                let branch: cf::CondBr = self.view(op);
                // Each edge gets a block of its own, since both may lead to one block.
                let (first, second) = (self.new_block("edge"), self.new_block("edge"));
                self.branch(self.get(branch.condition), first, second);
                for (edge, to, arguments) in [
                    (first, branch.on_true, branch.true_arguments),
                    (second, branch.on_false, branch.false_arguments),
                ] {
                    self.enter(edge);
                    self.go(&self.labels[&to], &self.get_all(&arguments));
                }
            }
            _ => return Err(self.no_rule(op)),
        }
        Ok(())
    }

    /// The test is at the bottom, so that an iteration takes one branch.
    fn for_loop(&mut self, op: Op) -> Result<()> {
        let for_loop: scf::For = self.view(op);
        let [lower, upper, step] =
            [for_loop.lower, for_loop.upper, for_loop.step].map(|bound| self.get(bound));
        self.check_step(op, step);
        let arguments = self.ir.arguments(self.ir.entry_block(for_loop.body));
        let (body, done) =
            (self.join("loop", arguments.iter().copied()), self.join("done", self.ir.results(op)));
        let iterate = |this: &Self, test, position, carried: &[Val<'c>]| {
            this.pass(&body, &[&[position], carried].concat());
            this.pass(&done, carried);
            this.branch(this.compare_ints(test, position, upper), body.block, done.block);
        };

        iterate(self, SLT, lower, &self.get_all(&for_loop.initial));
        self.arrive(&body, arguments.iter().copied());
        let carried = self.region(for_loop.body)?;
        // LLVM can move a test for equality onto an address, and so drop the counter.
        let is_exact = step == int(step.get_type(), 1);
        iterate(
            self,
            if is_exact { NE } else { SLT },
            self.binary_nsw(Add, self.get(arguments[0]), step),
            &carried,
        );
        self.arrive(&done, self.ir.results(op));
        Ok(())
    }

    /// A loop that does not advance would never end.
    pub(super) fn check_step(&self, op: Op, step: Val<'c>) {
        if self.plan.status(op).is_some() {
            self.require(op, self.compare_ints(SGT, step, int(step.get_type(), 0)));
        }
    }

    fn while_loop(&mut self, op: Op) -> Result<()> {
        let while_loop: scf::While = self.view(op);
        let ir = self.ir;
        let arguments = |region| ir.arguments(ir.entry_block(region)).iter().copied();
        let test = self.join("while", arguments(while_loop.before));
        let (body, done) = (self.new_block("do"), self.new_block("done"));

        self.go(&test, &self.get_all(&while_loop.initial));
        self.arrive(&test, arguments(while_loop.before));
        let passed = self.region(while_loop.before)?;
        self.branch(passed[0], body, done);

        self.enter(body);
        self.bind(arguments(while_loop.after), passed[1..].iter().copied());
        let carried = self.region(while_loop.after)?;
        self.go(&test, &carried);

        self.enter(done);
        self.bind(ir.results(op), passed[1..].iter().copied());
        Ok(())
    }

    fn conditional(&mut self, op: Op) -> Result<()> {
        let conditional: scf::If = self.view(op);
        let (then, otherwise) = (self.new_block("then"), self.new_block("else"));
        let done = self.join("done", self.ir.results(op));
        self.branch(self.get(conditional.condition), then, otherwise);
        for (block, region) in
            [(then, conditional.then_region), (otherwise, conditional.else_region)]
        {
            self.enter(block);
            let results =
                if self.ir.blocks(region).is_empty() { Vec::new() } else { self.region(region)? };
            self.go(&done, &results);
        }
        self.arrive(&done, self.ir.results(op));
        Ok(())
    }

    /// Translates a region of one block, and gives what its terminator passes on.
    pub(super) fn region(&mut self, region: Region) -> Result<Vec<Val<'c>>> {
        let terminator = self.block(self.ir.entry_block(region))?;
        Ok(self.get_all(self.ir.operands(terminator)))
    }

    /// A new block with an argument for each of `values`.
    fn join(&self, name: &str, values: impl Iterator<Item = Value>) -> Join<'c> {
        let (here, block) = (self.current_block(), self.new_block(name));
        self.builder.position_at_end(block);
        let arguments = values
            .map(|value| built(self.builder.build_phi(self.ty(self.ir.ty(value)), "")))
            .collect();
        self.builder.position_at_end(here);
        Join { block, arguments }
    }

    /// Gives `join` these `arguments` when it is reached from the current block.
    fn pass(&self, join: &Join<'c>, arguments: &[Val<'c>]) {
        for (phi, argument) in join.arguments.iter().zip(arguments) {
            phi.add_incoming(&[(argument, self.current_block())]);
        }
    }

    fn go(&self, join: &Join<'c>, arguments: &[Val<'c>]) {
        self.pass(join, arguments);
        self.jump(join.block);
    }

    /// Continues in `join`, whose arguments stand for `values`.
    fn arrive(&mut self, join: &Join<'c>, values: impl Iterator<Item = Value>) {
        self.enter(join.block);
        self.bind(values, join.arguments.iter().map(|phi| phi.as_basic_value()));
    }
}

/// The blocks that `entry` reaches. Each comes after one that leads to it, and so after all that
/// dominate it.
fn definitions_first(module: &Module, entry: Block) -> Vec<Block> {
    let (mut blocks, mut seen) = (vec![entry], FxHashSet::default());
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        let successors = module.last_op(block).map_or(&[][..], |last| module.successors(last));
        blocks.extend(successors.iter().filter(|&&successor| seen.insert(successor)));
        next += 1;
    }
    blocks
}
