//! Branches between blocks, and checks at run time.

mod canonicalize;

use std::ops::Range;

use rt_ir::definition::Fields;
use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces::{Branch, Canonicalize, KnownConstants};
use rt_ir::{Block, Definition, Dialect, Module, Name, Op, Result, Value, define_op};

use crate::support::rules::{Rules, types_of};

/// The `cf` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "cf",
    doc: "Branches between blocks, and checks at run time: a subset of upstream MLIR's dialect.",
    ops: &[Assert::INFO, Br::INFO, CondBr::INFO],
};

define_op! {
    /// Ends the run with an error unless a condition holds. The process goes on.
    ///
    /// Calls of `func.func private @rt_report_value(i64)` before it give a value for each `{}` in
    /// its message.
    ///
    /// ```mlir
    /// func.func @example(%in_range: i1) {
    ///   cf.assert %in_range, "the index is out of range"
    ///   return
    /// }
    /// ```
    pub struct Assert = "cf.assert" [] {
        operands {
            /// An `i1`.
            condition: Value where BOOL,
        }
        attributes {
            /// What the error says.
            message as "msg": Name,
        }
        results {}
        format "$condition `,` $message attr-dict";
        interfaces { Canonicalize }
    }
}

impl Definition for Assert {
    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        if frame.lanes(self.condition)?.contains(&0) {
            let message = rt_runtime::fill_message(&self.message, frame.reported_values());
            return Err(frame.error(message));
        }
        Ok(Flow::Next)
    }
}

define_op! {
    /// Continues in another block.
    pub struct Br = "cf.br" [PURE, TERMINATOR] {
        operands {
            /// The arguments of that block.
            arguments: Vec<Value>,
        }
        successors {
            /// The block.
            destination,
        }
        results {}
        format "$destination (`(` $arguments^ `:` type($arguments) `)`)? attr-dict";
        interfaces { Branch, Canonicalize }
    }
}

impl Definition for Br {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_edge(Rules::of(module, op), self.destination, &self.arguments)
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Branch(self.destination, self.arguments.clone()))
    }
}

define_op! {
    /// Continues in one of two blocks.
    ///
    /// ```mlir
    /// func.func @example(%first: i1, %a: f32, %b: f32) -> f32 {
    ///   cf.cond_br %first, ^done(%a : f32), ^second
    /// ^second:
    ///   cf.br ^done(%b : f32)
    /// ^done(%chosen: f32):
    ///   return %chosen : f32
    /// }
    /// ```
    pub struct CondBr = "cf.cond_br" [PURE, TERMINATOR] {
        operands {
            /// An `i1`.
            condition: Value where BOOL,
            /// The arguments of the first block.
            true_arguments: Vec<Value>,
            /// The arguments of the second block.
            false_arguments: Vec<Value>,
        }
        successors {
            /// Where to go if the condition holds.
            on_true,
            /// Where to go if it does not.
            on_false,
        }
        results {}
        format "$condition `,` $on_true (`(` $true_arguments^ `:` type($true_arguments) `)`)? `,` \
                $on_false (`(` $false_arguments^ `:` type($false_arguments) `)`)? attr-dict";
        interfaces { Branch, Canonicalize }
    }
}

impl Definition for CondBr {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_edge(rules, self.on_true, &self.true_arguments)?;
        verify_edge(rules, self.on_false, &self.false_arguments)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        Ok(match frame.scalar(self.condition)? {
            0 => Flow::Branch(self.on_false, self.false_arguments.clone()),
            _ => Flow::Branch(self.on_true, self.true_arguments.clone()),
        })
    }
}

impl Branch for Br {
    fn forwarded_operands(&self, _: usize) -> Range<usize> {
        0..self.arguments.len()
    }
}

impl Branch for CondBr {
    fn forwarded_operands(&self, successor: usize) -> Range<usize> {
        let middle = 1 + self.true_arguments.len();
        if successor == 0 { 1..middle } else { middle..middle + self.false_arguments.len() }
    }

    fn taken_successor(&self, constants: KnownConstants) -> Option<usize> {
        Some(if constants(self.condition)?.as_integer()? == 0 { 1 } else { 0 })
    }
}

fn verify_edge(rules: Rules, destination: Block, arguments: &[Value]) -> Result<()> {
    rules.have_types(
        "block arguments",
        arguments,
        &types_of(rules.module, rules.module.arguments(destination)),
    )
}
