//! A solver for sparse forward dataflow problems.
//!
//! A [`ForwardAnalysis`] says how facts pass through an ordinary op. The solver carries them along
//! branches, into and out of regions, and through calls, by asking the ops' interfaces.
//!
//! It is optimistic, as in Wegman and Zadeck's conditional constant propagation. A block is taken
//! to be dead until an edge into it is shown to be possible, and a value has no fact until something
//! gives it one. So here it finds that `%x` is 1, which no local fold can:
//!
//! ```mlir
//!   cf.br ^loop(%one : i32)
//! ^loop(%x: i32):
//!   %square = arith.muli %x, %x : i32
//!   cf.cond_br %again, ^loop(%square : i32), ^done
//! ```
//!
//! A fact only ever grows, by [`ForwardAnalysis::join`]. One that keeps growing, as the range of a
//! running sum does, is given up after a few steps. So the time is linear in the program.

mod call_graph;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use self::call_graph::CallGraph;
use super::dominance::is_graph_region;
use crate::interfaces::{Branch, Call, Callable, LoopLike, RegionBranch};
use crate::{Attribute, Block, Module, Op, Region, Traits, Value};

/// How often one value's fact may grow before it becomes unknown.
const MAX_GROWTH: u32 = 16;

/// A problem in which the facts about an op's results follow from those about its operands.
pub trait ForwardAnalysis {
    /// What is known of one value.
    type Fact: Clone + PartialEq;

    /// The fact that holds whatever `value` is.
    fn unknown(&self, module: &Module, value: Value) -> Self::Fact;

    /// The most that is known of a value which satisfies either fact.
    fn join(&self, first: &Self::Fact, second: &Self::Fact) -> Self::Fact;

    /// A fact for each result of `op`, which has no regions. `None` leaves them all unknown.
    fn transfer(
        &mut self,
        module: &Module,
        op: Op,
        operands: &[Self::Fact],
    ) -> Option<Vec<Self::Fact>>;

    /// The constant that `fact` makes `value`. It lets the solver rule branches out.
    fn constant(&self, _module: &Module, _value: Value, _fact: &Self::Fact) -> Option<Attribute> {
        None
    }

    /// What is known of a loop's counter, which starts at `lower` and stays below `upper`.
    fn counter(&self, _lower: &Self::Fact, _upper: &Self::Fact) -> Option<Self::Fact> {
        None
    }
}

/// The facts that hold in every run.
pub struct Solution<F> {
    /// Each with the number of times that it has grown.
    facts: FxHashMap<Value, (F, u32)>,
    live_blocks: FxHashSet<Block>,
}

impl<F> Solution<F> {
    /// What is known of `value`, unless no run computes it.
    pub fn fact(&self, value: Value) -> Option<&F> {
        self.facts.get(&value).map(|(fact, _)| fact)
    }

    /// Whether some run may enter `block`.
    pub fn is_live(&self, block: Block) -> bool {
        self.live_blocks.contains(&block)
    }
}

/// Solves `analysis` for the values inside `root`.
pub fn solve<A: ForwardAnalysis>(module: &Module, root: Op, analysis: &mut A) -> Solution<A::Fact> {
    let mut solver = Solver {
        module,
        analysis,
        calls: CallGraph::new(module, root),
        solution: Solution { facts: FxHashMap::default(), live_blocks: FxHashSet::default() },
        pending: VecDeque::new(),
        is_pending: FxHashSet::default(),
    };
    for value in module.captured_values(&[root]) {
        solver.give_up(value);
    }
    solver.enter_unknown(root);
    while let Some(op) = solver.pending.pop_front() {
        solver.is_pending.remove(&op);
        solver.visit(root, op);
    }
    solver.solution
}

struct Solver<'a, A: ForwardAnalysis> {
    module: &'a Module,
    analysis: &'a mut A,
    calls: CallGraph,
    solution: Solution<A::Fact>,
    pending: VecDeque<Op>,
    is_pending: FxHashSet<Op>,
}

impl<A: ForwardAnalysis> Solver<'_, A> {
    fn visit(&mut self, root: Op, op: Op) {
        let module = self.module;
        let facts = module.operands(op).iter().map(|&value| self.solution.fact(value).cloned());
        // The op is visited again when its last operand gets a fact.
        let Some(operands) = facts.collect::<Option<Vec<_>>>() else { return };

        if !module.regions(op).is_empty() {
            self.visit_regions(op);
        } else if !module.successors(op).is_empty() {
            self.visit_branch(op);
        } else if module.has_traits(op, Traits::TERMINATOR) {
            if module.parent_op(op) != Some(root) {
                self.visit_exit(op);
            }
        } else if let Some(callee) = self.calls.callee(op) {
            self.visit_call(op, callee);
        } else if let Some(facts) = self.analysis.transfer(module, op, &operands) {
            assert_eq!(facts.len(), module.results(op).len(), "one fact for each result");
            for (result, fact) in module.results(op).zip(facts) {
                self.add(result, fact);
            }
        } else {
            self.give_up_results(op);
        }
    }

    fn visit_regions(&mut self, op: Op) {
        if let Some(branch) = self.module.interface::<dyn RegionBranch>(op) {
            return self.follow_region_edges(op, &*branch, None);
        }
        self.give_up_results(op);
        if !self.calls.has_only_known_callers(op) {
            self.enter_unknown(op);
        }
    }

    fn visit_branch(&mut self, op: Op) {
        let module = self.module;
        self.give_up_results(op);
        let branch = module.interface::<dyn Branch>(op);
        let taken =
            branch.as_ref().and_then(|it| it.taken_successor(&|value| self.constant(value)));
        for (number, &block) in module.successors(op).iter().enumerate() {
            if taken.is_some_and(|taken| taken != number) {
                continue;
            }
            let forwarded = branch.as_ref().map_or(0..0, |it| it.forwarded_operands(number));
            self.pass(&module.operands(op)[forwarded], module.arguments(block));
            self.mark_live(block);
        }
    }

    /// `exit` ends a region, and control goes back to the op that owns it.
    fn visit_exit(&mut self, exit: Op) {
        let module = self.module;
        let region = module.parent_block(exit).and_then(|block| module.parent_region(block));
        let owner = module.parent_op(exit).expect("it is inside the root");
        if let Some(branch) = module.interface::<dyn RegionBranch>(owner) {
            self.follow_region_edges(owner, &*branch, region);
        }
        for call in self.calls.callers(owner).to_vec() {
            self.pass(module.operands(exit), &Vec::from_iter(module.results(call)));
        }
    }

    /// The results get their facts when the callee's exits are visited.
    fn visit_call(&mut self, op: Op, callee: Op) {
        let module = self.module;
        let call = module.interface::<dyn Call>(op).expect("it has a callee");
        let callable = module.interface::<dyn Callable>(callee).expect("it is a callee");
        let entry = module.entry_block(callable.body());
        self.pass(call.arguments(), module.arguments(entry));
        self.mark_live(entry);
    }

    fn follow_region_edges(&mut self, op: Op, branch: &dyn RegionBranch, from: Option<Region>) {
        let module = self.module;
        for edge in branch.successors(module, op, from, &|value| self.constant(value)) {
            let Some(region) = edge.to else {
                self.pass(&edge.values, &Vec::from_iter(module.results(op)));
                continue;
            };
            let entry = module.entry_block(region);
            let arguments = module.arguments(entry);
            let (own, passed) =
                arguments.split_at(arguments.len().saturating_sub(edge.values.len()));
            for &argument in own {
                match self.counter_fact(op, argument) {
                    Some(fact) => self.add(argument, fact),
                    None => self.give_up(argument),
                }
            }
            self.pass(&edge.values, passed);
            self.mark_live(entry);
            // Where the region leads may depend on the op's operands, which may just have grown.
            if from.is_none() {
                for &block in module.blocks(region) {
                    module.last_op(block).into_iter().for_each(|exit| self.revisit(exit));
                }
            }
        }
    }

    fn counter_fact(&self, op: Op, argument: Value) -> Option<A::Fact> {
        let counters = self.module.interface::<dyn LoopLike>(op)?.counters(self.module);
        let counter = counters.into_iter().find(|counter| counter.variable == argument)?;
        self.analysis
            .counter(self.solution.fact(counter.lower)?, self.solution.fact(counter.upper)?)
    }

    /// Enters the regions of an op that does not say how it runs them.
    fn enter_unknown(&mut self, op: Op) {
        let module = self.module;
        for &region in module.regions(op) {
            // An unregistered op may enter its regions anywhere.
            let entries = if module.kind(op).info().is_some() { 1 } else { usize::MAX };
            for &block in module.blocks(region).iter().take(entries) {
                self.pass(&[], module.arguments(block));
                self.mark_live(block);
                // Ops may use each other in a cycle here, and then none would get a first fact.
                if is_graph_region(module, region) {
                    module.ops(block).for_each(|inner| self.give_up_results(inner));
                }
            }
        }
    }

    /// Lets each of `targets` be the matching one of `sources`, or anything if they do not match.
    fn pass(&mut self, sources: &[Value], targets: &[Value]) {
        let module = self.module;
        for (position, &target) in targets.iter().enumerate() {
            if sources.len() != targets.len() || module.ty(sources[position]) != module.ty(target) {
                self.give_up(target);
            } else if let Some(fact) = self.solution.fact(sources[position]) {
                self.add(target, fact.clone());
            }
        }
    }

    fn constant(&self, value: Value) -> Option<Attribute> {
        self.analysis.constant(self.module, value, self.solution.fact(value)?)
    }

    fn give_up_results(&mut self, op: Op) {
        for result in self.module.results(op) {
            self.give_up(result);
        }
    }

    fn give_up(&mut self, value: Value) {
        self.add(value, self.analysis.unknown(self.module, value));
    }

    /// Records that `value` may also be as `fact` says.
    fn add(&mut self, value: Value, fact: A::Fact) {
        let module = self.module;
        let grown = match self.solution.facts.get(&value) {
            None => (fact, 0),
            Some((old, growth)) => {
                let joined = self.analysis.join(old, &fact);
                if joined == *old || *growth > MAX_GROWTH {
                    return;
                }
                let is_last = *growth == MAX_GROWTH;
                (if is_last { self.analysis.unknown(module, value) } else { joined }, growth + 1)
            }
        };
        self.solution.facts.insert(value, grown);
        for used in module.uses(value) {
            self.revisit(used.op);
        }
    }

    fn mark_live(&mut self, block: Block) {
        if self.solution.live_blocks.insert(block) {
            for op in self.module.ops(block) {
                self.revisit(op);
            }
        }
    }

    fn revisit(&mut self, op: Op) {
        if self.module.parent_block(op).is_some_and(|block| self.solution.is_live(block))
            && self.is_pending.insert(op)
        {
            self.pending.push_back(op);
        }
    }
}
