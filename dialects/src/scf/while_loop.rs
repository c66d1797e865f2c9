//! `scf.while` and `scf.condition`.

use std::iter;

use super::region::passed;
use rt_ir::Region;
use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces::{Canonicalize, KnownConstants, LoopLike, RegionBranch, RegionEdge};
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle};
use rt_ir::{Definition, Module, Op, OpState, Result, Type, Value, define_op};

use super::Yield;
use super::region::{parse_assignments, print_assignments, print_body, verify_region};
use crate::support::rules::{Rules, types_of};
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// Runs its two regions in turn, until the first one's condition is false.
    ///
    /// ```mlir
    /// func.func @example(%start: i32, %limit: i32) -> i32 {
    ///   %end = scf.while (%n = %start) : (i32) -> i32 {
    ///     %small = arith.cmpi slt, %n, %limit : i32
    ///     scf.condition(%small) %n : i32
    ///   } do {
    ///   ^bb0(%n: i32):
    ///     %twice = arith.addi %n, %n : i32
    ///     scf.yield %twice : i32
    ///   }
    ///   return %end : i32
    /// }
    /// ```
    pub struct While = "scf.while" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// The first arguments of `before`.
            initial: Vec<Value>,
        }
        regions {
            /// Ends in `scf.condition`, whose values go to `after` or become the results.
            before,
            /// Yields the next arguments of `before`.
            after,
        }
        results {
            /// What the last `scf.condition` passes.
            results: Vec<Value>,
        }
        interfaces { Canonicalize, LoopLike, RegionBranch }
    }
}

impl Definition for While {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (carried, results) = (types_of(module, &self.initial), rules.result_types());
        let passed: Vec<_> = iter::once(Type::int(1)).chain(results.iter().copied()).collect();
        verify_region::<Condition>(rules, self.before, &carried, &passed)?;
        verify_region::<Yield>(rules, self.after, &results, &carried)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let arguments = |region| module.arguments(module.entry_block(region)).iter().copied();
        let mut carried = &self.initial[..];
        loop {
            frame.assign(arguments(self.before), carried);
            let passed = frame.run_region(self.before)?;
            if frame.scalar(passed[0])? == 0 {
                frame.assign(module.results(op), &passed[1..]);
                return Ok(Flow::Next);
            }
            frame.assign(arguments(self.after), &passed[1..]);
            carried = frame.run_region(self.after)?;
        }
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (carried, initial) =
            if parser.at("(") { parse_assignments(parser)? } else { Default::default() };
        parser.expect(":")?;
        let (inputs, results) = parser.function_type()?;
        let initial = parser.all_typed(&initial, inputs)?;
        let arguments: Vec<_> = carried.into_iter().zip(inputs.iter().copied()).collect();
        let before = parser.region(&arguments)?;
        parser.expect("do")?;
        let after = parser.region(&[])?;
        state(While { initial, before, after }, results, parser.keyword_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        if !self.initial.is_empty() {
            printer.text(" ");
            print_assignments(
                printer,
                module.arguments(module.entry_block(self.before)),
                &self.initial,
            );
        }
        printer.text(" : ");
        let results = Rules::of(module, printer.op()).result_types();
        printer.ty(Type::function(types_of(module, &self.initial), results));
        print_body(printer, self.before);
        printer.text(" do ");
        printer.region(self.after, RegionStyle::default());
        printer.keyword_dictionary(&[]);
    }
}

impl RegionBranch for While {
    fn successors(
        &self,
        module: &Module,
        _: Op,
        from: Option<Region>,
        constants: KnownConstants,
    ) -> Vec<RegionEdge> {
        if from != Some(self.before) {
            let values = from.map_or(&self.initial[..], |after| passed(module, after));
            return vec![RegionEdge::enter(self.before, values)];
        }
        let (&condition, values) =
            passed(module, self.before).split_first().expect("it was verified");
        match constants(condition).and_then(|condition| condition.as_integer()) {
            Some(0) => vec![RegionEdge::leave(values)],
            Some(_) => vec![RegionEdge::enter(self.after, values)],
            None => vec![RegionEdge::enter(self.after, values), RegionEdge::leave(values)],
        }
    }
}

impl LoopLike for While {}

define_op! {
    /// Ends the first region of `scf.while`, and decides whether the loop goes on.
    pub struct Condition = "scf.condition" [PURE, TERMINATOR] {
        operands {
            /// An `i1`.
            condition: Value where BOOL,
            /// The arguments of the second region, or the loop's results.
            values: Vec<Value>,
        }
        results {}
        format "`(` $condition `)` attr-dict ($values^ `:` type($values))?";
    }
}

impl Definition for Condition {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let in_while = module.parent_op(op).is_some_and(|parent| module.is::<While>(parent));
        rules.require(in_while, || "must be directly inside an `scf.while`".into())
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}
