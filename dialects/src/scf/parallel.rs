//! `scf.parallel` and its terminator.

use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::interfaces::{
    Canonicalize, Counter, KnownConstants, LoopLike, RegionBranch, RegionEdge,
};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Module, Op, OpState, Region, Result, Type, Value, define_op};

use super::for_loop::positions;
use super::region::{parse_body, print_body, verify_region};
use crate::arith::Constant;
use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// Runs its body once for each point of a grid, in any order and on any thread.
    ///
    /// ```mlir
    /// func.func @fill(%data: memref<?xf32>, %count: index, %x: f32) {
    ///   %c0 = arith.constant 0 : index
    ///   %c1 = arith.constant 1 : index
    ///   scf.parallel (%i) = (%c0) to (%count) step (%c1) {
    ///     memref.store %x, %data[%i] : memref<?xf32>
    ///   }
    ///   return
    /// }
    /// ```
    pub struct Parallel = "scf.parallel" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// The first position on each axis.
            lower: Vec<Value>,
            /// The position at which each axis stops.
            upper: Vec<Value>,
            /// The distance between positions on each axis, which is positive.
            step: Vec<Value>,
            /// Empty: upstream's reductions are outside our subset.
            initial: Vec<Value>,
        }
        regions {
            /// Takes one `index` for each axis, and ends with `scf.reduce`.
            body,
        }
        interfaces { Canonicalize, LoopLike, RegionBranch }
    }
}

impl Parallel {
    /// A loop with one axis.
    pub fn new(lower: Value, upper: Value, step: Value, body: Region) -> Parallel {
        Parallel {
            lower: vec![lower],
            upper: vec![upper],
            step: vec![step],
            initial: Vec::new(),
            body,
        }
    }

    fn run_from_axis(&self, frame: &mut Frame, axis: usize) -> Result<()> {
        let module = frame.module();
        let Some(&argument) = module.arguments(module.entry_block(self.body)).get(axis) else {
            return frame.run_region(self.body).map(drop);
        };
        positions(frame, self.lower[axis], self.upper[axis], self.step[axis])?.try_for_each(
            |position| {
                frame.set(argument, Datum::Lanes(Lanes::from_elem(position as u64, 1)));
                self.run_from_axis(frame, axis + 1)
            },
        )
    }
}

impl Definition for Parallel {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        if !self.initial.is_empty() {
            return Err(rules.unsupported("with a reduction"));
        }
        rules.no_results()?;
        let axes = self.lower.len();
        rules.require(axes > 0, || "needs at least one axis".into())?;
        for (role, values) in
            [("lower bounds", &self.lower), ("upper bounds", &self.upper), ("steps", &self.step)]
        {
            rules.indices(role, values, axes)?;
        }
        let is_positive =
            |&step: &Value| Constant::integer_of(module, step).is_none_or(|step| step > 0);
        rules.require(self.step.iter().all(is_positive), || "needs positive steps".into())?;
        verify_region::<Reduce>(rules, self.body, &vec![Type::index(); axes], &[])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        self.run_from_axis(frame, 0).map(|()| Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let arguments = parser.delimited("(", ")", |p| Ok((p.value_token()?, Type::index())))?;
        let mut bounds = |keyword| parser.expect(keyword).and_then(|()| parser.indices("(", ")"));
        let (lower, upper, step) = (bounds("=")?, bounds("to")?, bounds("step")?);
        if parser.at("init") {
            return Err(parser.error("`scf.parallel` with a reduction is not supported"));
        }
        let body = parse_body(parser, &arguments, Reduce {})?;
        let op = Parallel { lower, upper, step, initial: Vec::new(), body };
        state(op, &[], parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        printer.enclosed(" (", module.arguments(module.entry_block(self.body)), ")");
        printer.enclosed(" = (", &self.lower, ")");
        printer.enclosed(" to (", &self.upper, ")");
        printer.enclosed(" step (", &self.step, ")");
        print_body(printer, self.body);
        printer.dictionary(&[]);
    }
}

impl RegionBranch for Parallel {
    fn successors(
        &self,
        _: &Module,
        _: Op,
        _: Option<Region>,
        _: KnownConstants,
    ) -> Vec<RegionEdge> {
        vec![RegionEdge::enter(self.body, &[]), RegionEdge::leave(&[])]
    }
}

impl LoopLike for Parallel {
    fn counters(&self, module: &Module) -> Vec<Counter> {
        let counter = |(axis, &variable): (usize, &Value)| Counter {
            variable,
            lower: self.lower[axis],
            upper: self.upper[axis],
            step: self.step[axis],
        };
        module.arguments(module.entry_block(self.body)).iter().enumerate().map(counter).collect()
    }
}

define_op! {
    /// Ends the body of `scf.parallel`. In our subset it reduces nothing.
    pub struct Reduce = "scf.reduce" [PURE, TERMINATOR] {
        results {}
    }
}

impl Definition for Reduce {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let in_parallel = module.parent_op(op).is_some_and(|parent| module.is::<Parallel>(parent));
        rules.require(in_parallel, || "must be directly inside an `scf.parallel`".into())
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}
