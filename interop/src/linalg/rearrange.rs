//! The structured ops that only move elements.

use rt_dialects::fields::IntArray;
use rt_dialects::syntax::{Print, state};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{AffineMap, Definition, Module, OpState, Region, Result, Value, define_op};

use super::generic::rank_of;
use super::structure::{Structure, Structured, structured_rules};
use super::syntax::{self, build_body, implied_results};

define_op! {
    /// Reorders the axes of a tensor or memref.
    pub struct Transpose = "linalg.transpose" [] {
        operands {
            /// What to transpose.
            input: Value,
            /// The tensor whose shape the result has, or the memref to write.
            output: Value,
        }
        attributes {
            /// For each axis of the output, the input's axis.
            permutation: IntArray,
        }
        regions {
            /// Yields the input's element. The custom form leaves it out.
            body,
        }
        interfaces { Structured }
    }
}

impl Structured for Transpose {
    fn structure(&self, module: &Module) -> Option<Structure> {
        let rank = rank_of(module, self.output)?;
        let source = |axis: u32| self.permutation.0.iter().position(|&it| it == i64::from(axis));
        let loops = (0..rank).map(|axis| Some(source(axis)? as u32)).collect::<Option<Vec<_>>>()?;
        if self.permutation.0.len() != loops.len() {
            return None;
        }
        Some(copying(self.input, self.output, AffineMap::selecting(rank, loops), self.body))
    }
}

impl Definition for Transpose {
    structured_rules!();

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (input, output) = syntax::parse_one_of_each(parser)?;
        let permutation = syntax::parse_list(parser, "permutation")?;
        let (written, module) = (parser.optional_dictionary()?, parser.module());
        let op =
            Transpose { input, output, permutation, body: copying_body(module, input, output) };
        state(op, &implied_results(module, &[output]), written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        syntax::print_operands(printer, &[self.input], &[self.output]);
        printer.text(&format!(" permutation = {:?}", self.permutation.0));
        printer.dictionary(&["permutation"]);
    }
}

define_op! {
    /// Repeats a tensor or memref along new axes.
    pub struct Broadcast = "linalg.broadcast" [] {
        operands {
            /// What to repeat.
            input: Value,
            /// The tensor whose shape the result has, or the memref to write.
            output: Value,
        }
        attributes {
            /// The axes of the output that the input lacks.
            dimensions: IntArray,
        }
        regions {
            /// Yields the input's element. The custom form leaves it out.
            body,
        }
        interfaces { Structured }
    }
}

impl Structured for Broadcast {
    fn structure(&self, module: &Module) -> Option<Structure> {
        let rank = rank_of(module, self.output)?;
        let kept = (0..rank).filter(|&axis| !self.dimensions.0.contains(&axis.into()));
        Some(copying(self.input, self.output, AffineMap::selecting(rank, kept), self.body))
    }
}

impl Definition for Broadcast {
    structured_rules!();

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let (input, output) = syntax::parse_one_of_each(parser)?;
        let dimensions = syntax::parse_list(parser, "dimensions")?;
        let (written, module) = (parser.optional_dictionary()?, parser.module());
        let op = Broadcast { input, output, dimensions, body: copying_body(module, input, output) };
        state(op, &implied_results(module, &[output]), written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        syntax::print_operands(printer, &[self.input], &[self.output]);
        printer.text(&format!(" dimensions = {:?}", self.dimensions.0));
        printer.dictionary(&["dimensions"]);
    }
}

/// The loops go over `output`, and `source` gives the element of `input` for each point.
fn copying(input: Value, output: Value, source: AffineMap, body: Region) -> Structure {
    let target = AffineMap::selecting(source.dimensions, 0..source.dimensions);
    Structure { inputs: vec![input], outputs: vec![output], maps: vec![source, target], body }
}

fn copying_body(module: &mut Module, input: Value, output: Value) -> Region {
    build_body(module, &[input, output], |_, elements| Some(elements[0])).expect("it has a value")
}
