//! `scf.if`.

use super::region::passed;
use rt_ir::Region;
use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::interfaces::{Canonicalize, KnownConstants, RegionBranch, RegionEdge};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Module, Op, OpState, Result, Type, Value, define_op};

use super::Yield;
use super::region::{parse_body, print_body, print_results, verify_region};
use crate::support::rules::{Rules, types_of};
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// Runs one of two regions, and gives what that one yields.
    ///
    /// ```mlir
    /// func.func @example(%inside: i1, %data: memref<?xf32>, %i: index, %padding: f32) -> f32 {
    ///   %x = scf.if %inside -> (f32) {
    ///     %element = memref.load %data[%i] : memref<?xf32>
    ///     scf.yield %element : f32
    ///   } else {
    ///     scf.yield %padding : f32
    ///   }
    ///   return %x : f32
    /// }
    /// ```
    pub struct If = "scf.if" [RECURSIVELY_PURE, SPECULATABLE] {
        operands {
            /// An `i1`.
            condition: Value where BOOL,
        }
        regions {
            /// Runs if the condition holds.
            then_region,
            /// Runs if it does not. Without results, it may have no block.
            else_region,
        }
        results {
            /// What the region yields.
            results: Vec<Value>,
        }
        interfaces { Canonicalize, RegionBranch }
    }
}

impl Definition for If {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let module = cx.module();
        let last = module.blocks(self.then_region).first().and_then(|&block| module.last_op(block));
        let yielded = last.and_then(|last| module.view::<Yield>(last));
        Ok(yielded.map_or_else(|| cx.declared(), |yielded| types_of(module, &yielded.values)))
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let results = rules.result_types();
        verify_region::<Yield>(rules, self.then_region, &[], &results)?;
        if module.blocks(self.else_region).is_empty() {
            return rules
                .require(results.is_empty(), || "with results needs an `else` region".into());
        }
        verify_region::<Yield>(rules, self.else_region, &[], &results)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let taken =
            if frame.scalar(self.condition)? == 0 { self.else_region } else { self.then_region };
        if !module.blocks(taken).is_empty() {
            let yielded = frame.run_region(taken)?;
            frame.assign(module.results(op), yielded);
        }
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let condition = parser.operand_of(Type::int(1))?;
        let results = parser.optional_results()?;
        let then_region = parse_body(parser, &[], Yield { values: Vec::new() })?;
        let else_region = if parser.eat("else") {
            parse_body(parser, &[], Yield { values: Vec::new() })?
        } else {
            parser.module().create_region()
        };
        state(If { condition, then_region, else_region }, &results, parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.enclosed(" ", &[self.condition], "");
        print_results(printer);
        print_body(printer, self.then_region);
        if !printer.module().blocks(self.else_region).is_empty() {
            printer.text(" else");
            print_body(printer, self.else_region);
        }
        printer.dictionary(&[]);
    }
}

impl RegionBranch for If {
    fn successors(
        &self,
        module: &Module,
        _: Op,
        from: Option<Region>,
        constants: KnownConstants,
    ) -> Vec<RegionEdge> {
        if let Some(region) = from {
            return vec![RegionEdge::leave(passed(module, region))];
        }
        let edge = |region| {
            if module.blocks(region).is_empty() {
                RegionEdge::leave(&[])
            } else {
                RegionEdge::enter(region, &[])
            }
        };
        match constants(self.condition).and_then(|condition| condition.as_integer()) {
            Some(0) => vec![edge(self.else_region)],
            Some(_) => vec![edge(self.then_region)],
            None => vec![edge(self.then_region), edge(self.else_region)],
        }
    }
}
