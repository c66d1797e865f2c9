//! `scf.for`.

use std::iter;

use super::region::passed;
use crate::support::scalar::Scalar;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::infer::Inference;
use rt_ir::interfaces::{
    Canonicalize, Counter, KnownConstants, LoopLike, RegionBranch, RegionEdge,
};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Module, Op, OpState, Region, Result, Type, Value, define_op};

use super::Yield;
use super::region::{
    parse_assignments, parse_body, print_assignments, print_body, print_results, verify_region,
};
use crate::support::lanewise::scalar;
use crate::support::rules::{Class, Rules, types_of};
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// Runs its body for `lower`, `lower + step` and so on, while that is below `upper`.
    ///
    /// ```mlir
    /// func.func @sum(%data: memref<?xf32>, %count: index, %zero: f32) -> f32 {
    ///   %c0 = arith.constant 0 : index
    ///   %c1 = arith.constant 1 : index
    ///   %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (f32) {
    ///     %x = memref.load %data[%i] : memref<?xf32>
    ///     %next = arith.addf %sum, %x : f32
    ///     scf.yield %next : f32
    ///   }
    ///   return %total : f32
    /// }
    /// ```
    pub struct For = "scf.for" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// The first position: an `index` or a signed integer.
            lower: Value,
            /// The position at which to stop.
            upper: Value,
            /// The distance between positions, which is positive.
            step: Value,
            /// The first values of what one iteration passes to the next. The results are the last.
            initial: Vec<Value>,
        }
        regions {
            /// Takes the position and the passed values, and yields the next ones.
            body,
        }
        results {
            /// What the last iteration yields.
            results: Vec<Value>,
        }
        interfaces { Canonicalize, LoopLike, RegionBranch }
    }
}

impl Definition for For {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(types_of(cx.module(), &self.initial))
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        if module.attribute(op, "unsignedCmp").is_some() {
            return Err(rules.unsupported("with unsigned bounds"));
        }
        let counter = rules.ty(self.lower);
        if !Class::Integer.holds(counter) {
            return Err(rules.wrong_type("integer bounds", counter));
        }
        rules.have_types("bounds", &[self.upper, self.step], &[counter, counter])?;
        let carried = rules.result_types();
        rules.have_types("initial values", &self.initial, &carried)?;
        let arguments: Vec<_> = iter::once(counter).chain(carried.iter().copied()).collect();
        verify_region::<Yield>(rules, self.body, &arguments, &carried)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let arguments = module.arguments(module.entry_block(self.body));
        let counter = scalar(frame, self.lower)?;
        let mut carried = &self.initial[..];
        for position in positions(frame, self.lower, self.upper, self.step)? {
            // The previous iteration may have yielded its position, so that is set second.
            frame.assign(arguments[1..].iter().copied(), carried);
            frame.set(
                arguments[0],
                Datum::Lanes(Lanes::from_elem(counter.wrap(position as u64), 1)),
            );
            carried = frame.run_region(self.body)?;
        }
        frame.assign(module.results(op), carried);
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let position = parser.value_token()?;
        let mut bounds = Vec::new();
        for keyword in ["=", "to", "step"] {
            parser.expect(keyword)?;
            bounds.push(parser.value_token()?);
        }
        let (carried, initial) =
            if parser.eat("iter_args") { parse_assignments(parser)? } else { Default::default() };
        let results = parser.optional_results()?;
        let counter = if parser.eat(":") { parser.ty()? } else { Type::index() };
        let bounds = parser.all_typed(&bounds, &[counter; 3])?;
        let initial = parser.all_typed(&initial, &results)?;
        let carried = carried.into_iter().zip(results.iter().copied());
        let arguments: Vec<_> = iter::once((position, counter)).chain(carried).collect();
        let body: Region = parse_body(parser, &arguments, Yield { values: Vec::new() })?;
        let op = For { lower: bounds[0], upper: bounds[1], step: bounds[2], initial, body };
        state(op, &results, parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        let arguments = module.arguments(module.entry_block(self.body));
        let header =
            [(" ", arguments[0]), (" = ", self.lower), (" to ", self.upper), (" step ", self.step)];
        for (before, value) in header {
            printer.enclosed(before, &[value], "");
        }
        if !self.initial.is_empty() {
            printer.text(" iter_args");
            print_assignments(printer, &arguments[1..], &self.initial);
            print_results(printer);
        }
        if module.ty(self.lower) != Type::index() {
            printer.type_after("  : ", self.lower);
        }
        print_body(printer, self.body);
        printer.dictionary(&[]);
    }
}

impl RegionBranch for For {
    fn successors(
        &self,
        module: &Module,
        _: Op,
        from: Option<Region>,
        constants: KnownConstants,
    ) -> Vec<RegionEdge> {
        let values = from.map_or(&self.initial[..], |body| passed(module, body));
        let (enter, leave) = (RegionEdge::enter(self.body, values), RegionEdge::leave(values));
        match (from, trip_count(self.lower, self.upper, self.step, constants)) {
            (None, Some(0)) | (Some(_), Some(1)) => vec![leave],
            (None, Some(_)) => vec![enter],
            _ => vec![enter, leave],
        }
    }
}

impl LoopLike for For {
    fn counters(&self, module: &Module) -> Vec<Counter> {
        let variable = module.arguments(module.entry_block(self.body))[0];
        vec![Counter { variable, lower: self.lower, upper: self.upper, step: self.step }]
    }
}

/// How often a loop with these bounds runs, if `constants` decide that.
pub(super) fn trip_count(
    lower: Value,
    upper: Value,
    step: Value,
    constants: KnownConstants,
) -> Option<u64> {
    if lower == upper {
        return Some(0);
    }
    let signed = |value| {
        let constant = constants(value)?;
        Some(Scalar::of(constant.ty()?)?.signed(constant.as_integer()? as u64))
    };
    let (lower, upper) = (signed(lower)?, signed(upper)?);
    if lower >= upper {
        return Some(0);
    }
    let step = signed(step)?;
    if step > 0 { Some(upper.abs_diff(lower).div_ceil(step as u64)) } else { None }
}

/// The positions that a loop with these bounds visits.
pub(crate) fn positions(
    frame: &Frame,
    lower: Value,
    upper: Value,
    step: Value,
) -> Result<impl Iterator<Item = i64> + use<>> {
    let counter = scalar(frame, lower)?;
    let signed = |value| frame.scalar(value).map(|bits| counter.signed(bits));
    match signed(step)? {
        step @ 1.. => Ok((signed(lower)?..signed(upper)?).step_by(step as usize)),
        _ => Err(frame.error("the step of a loop must be positive")),
    }
}
