//! A loop, a choice, and the terminator of their regions. Every value is an `i64`.

use rt_ir::definition::Fields;
use rt_ir::definition::constraints::Constraint;
use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces::LoopLike;
use rt_ir::{Definition, Diagnostic, Dialect, Module, Op, Region, Result, Type, Value, define_op};

pub const DIALECT: Dialect = Dialect {
    name: "calc",
    doc: "Loops and choices over integers.",
    ops: &[Repeat::INFO, Choose::INFO, Give::INFO],
};

const I64: Constraint = Constraint::Exactly(|| Type::int(64));

define_op! {
    /// Applies its body to a number again and again.
    pub struct Repeat = "calc.repeat" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// How many times.
            count: Value where I64,
            /// The first number.
            initial: Value where I64,
        }
        regions {
            /// Takes a number, and gives the next.
            body,
        }
        results {
            /// The last number.
            last: Value where I64,
        }
        format "$count `from` $initial $body attr-dict";
        interfaces { LoopLike }
    }
}

impl Definition for Repeat {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_region(module, op, self.body, 1)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let number = module.arguments(module.entry_block(self.body))[0];
        let mut last = self.initial;
        for _ in 0..frame.scalar(self.count)? as i64 {
            frame.assign([number], &[last]);
            last = frame.run_region(self.body)?[0];
        }
        frame.assign(module.results(op), &[last]);
        Ok(Flow::Next)
    }
}

/// This is all that `--loop-invariant-code-motion` needs to know.
impl LoopLike for Repeat {}

define_op! {
    /// Runs one of two regions.
    pub struct Choose = "calc.choose" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// Any number.
            selector: Value where I64,
        }
        regions {
            /// Gives the result if the selector is 0.
            zero,
            /// Gives it otherwise.
            other,
        }
        results {
            /// What that region gave.
            chosen: Value where I64,
        }
        format "$selector `zero` $zero `else` $other attr-dict";
    }
}

impl Definition for Choose {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_region(module, op, self.zero, 0)?;
        verify_region(module, op, self.other, 0)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let results = frame.module().results(frame.op());
        let region = if frame.scalar(self.selector)? == 0 { self.zero } else { self.other };
        let given = frame.run_region(region)?;
        frame.assign(results, given);
        Ok(Flow::Next)
    }
}

define_op! {
    /// Ends a region.
    pub struct Give = "calc.give" [PURE, TERMINATOR] {
        operands {
            /// The region's result.
            number: Value where I64,
        }
        results {}
        format "$number attr-dict";
    }
}

impl Definition for Give {
    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}

fn verify_region(module: &Module, op: Op, region: Region, argument_count: usize) -> Result<()> {
    let block = module.entry_block(region);
    let types: Vec<_> =
        module.arguments(block).iter().map(|&argument| module.ty(argument)).collect();
    let ends_well = module.last_op(block).is_some_and(|last| module.is::<Give>(last));
    if ends_well && types == vec![Type::int(64); argument_count] {
        return Ok(());
    }
    let message = format!("a region here takes {argument_count} of i64, and ends with `calc.give`");
    Err(Diagnostic::error("calc::region", message).with_label(module.location(op), "in this op"))
}
