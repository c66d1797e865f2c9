//! Branches between blocks, and checks at run time.

use rt_ir::definition::Fields;
use rt_ir::eval::{Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    Attribute, Block, Definition, Dialect, Module, Name, Op, OpState, Result, Type, Value,
    define_op,
};

use crate::support::rules::{Rules, types_of};
use crate::support::syntax::{Parse, Print, state};

/// The `cf` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "cf",
    doc: "Branches between blocks, and checks at run time: a subset of upstream MLIR's dialect.",
    ops: &[Assert::INFO, Br::INFO, CondBr::INFO],
};

define_op! {
    /// Ends the run with an error unless a condition holds. The process goes on.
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
            condition: Value,
        }
        attributes {
            /// What the error says.
            message as "msg": Name,
        }
    }
}

impl Definition for Assert {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.no_results()?;
        rules.has_type("a condition", self.condition, Type::int(1))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        if frame.lanes(self.condition)?.contains(&0) {
            return Err(frame.error(self.message.as_str()));
        }
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let condition = parser.operand_of(Type::int(1))?;
        parser.expect(",")?;
        let message = parser.string()?;
        state(Assert { condition, message }, &[], parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.enclosed(" ", &[self.condition], ", ");
        printer.attribute(Attribute::string(&self.message));
        printer.dictionary(&["msg"]);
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
    }
}

impl Definition for Br {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_edge(Rules::of(module, op), self.destination, &self.arguments)
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Branch(self.destination, self.arguments.clone()))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (destination, arguments) = parse_edge(parser)?;
        state(Br { arguments, destination }, &[], parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.text(" ");
        print_edge(printer, self.destination, &self.arguments);
        printer.dictionary(&[]);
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
            condition: Value,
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
    }
}

impl Definition for CondBr {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.has_type("a condition", self.condition, Type::int(1))?;
        verify_edge(rules, self.on_true, &self.true_arguments)?;
        verify_edge(rules, self.on_false, &self.false_arguments)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        Ok(match frame.scalar(self.condition)? {
            0 => Flow::Branch(self.on_false, self.false_arguments.clone()),
            _ => Flow::Branch(self.on_true, self.true_arguments.clone()),
        })
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let condition = parser.operand_of(Type::int(1))?;
        parser.expect(",")?;
        let (on_true, true_arguments) = parse_edge(parser)?;
        parser.expect(",")?;
        let (on_false, false_arguments) = parse_edge(parser)?;
        let branch = CondBr { condition, true_arguments, false_arguments, on_true, on_false };
        state(branch, &[], parser.optional_dictionary()?)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.enclosed(" ", &[self.condition], ", ");
        print_edge(printer, self.on_true, &self.true_arguments);
        printer.text(", ");
        print_edge(printer, self.on_false, &self.false_arguments);
        printer.dictionary(&[]);
    }
}

fn verify_edge(rules: Rules, destination: Block, arguments: &[Value]) -> Result<()> {
    rules.no_results()?;
    rules.have_types(
        "block arguments",
        arguments,
        &types_of(rules.module, rules.module.arguments(destination)),
    )
}

fn parse_edge(parser: &mut dyn OpParser) -> Result<(Block, Vec<Value>)> {
    let destination = parser.successor()?;
    if !parser.eat("(") {
        return Ok((destination, Vec::new()));
    }
    let arguments = parser.typed_values()?;
    parser.expect(")")?;
    Ok((destination, arguments))
}

fn print_edge(printer: &mut dyn OpPrinter<'_>, destination: Block, arguments: &[Value]) {
    printer.successor(destination);
    if !arguments.is_empty() {
        printer.text("(");
        printer.typed_values(arguments);
        printer.text(")");
    }
}
