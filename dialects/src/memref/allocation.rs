//! Getting and freeing memory.

use rt_ir::definition::Fields;
use rt_ir::eval::{Buffer, Datum, Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Module, Op, OpState, Result, Value, define_op};

use super::{extents, verify_sizes};
use crate::support::lanewise::scalar;
use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

macro_rules! allocations {
    ($($(#[doc = $doc:expr])* $name:ident = $op_name:literal;)*) => {$(
        define_op! {
            $(#[doc = $doc])*
            pub struct $name = $op_name [REMOVABLE] {
                operands {
                    /// One `index` for each `?` of the result.
                    sizes: Vec<Value>,
                    /// Empty: upstream's layout maps are outside our subset.
                    symbols: Vec<Value>,
                }
                attributes {
                    /// A power of two that the address is a multiple of.
                    alignment: Option<i64>,
                }
            }
        }

        impl $name {
            /// Memory that starts on a cache line. Build it with `Builder::value_typed`.
            pub fn new(sizes: Vec<Value>) -> $name {
                $name { sizes, symbols: Vec::new(), alignment: Some(super::CACHE_LINE) }
            }
        }

        impl Definition for $name {
            fn verify(&self, module: &Module, op: Op) -> Result<()> {
                let rules = Rules::of(module, op);
                verify_sizes(rules, &self.sizes)?;
                rules.indices("symbols", &self.symbols, 0)?;
                super::verify_alignment(rules, self.alignment)
            }

            fn eval(&self, frame: &mut Frame) -> Result<Flow> {
                allocate(frame, &self.sizes)
            }

            fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
                parse(parser, |sizes| $name { alignment: None, ..$name::new(sizes) })
            }

            fn print(&self, printer: &mut dyn OpPrinter<'_>) {
                printer.enclosed("(", &self.sizes, ")");
                printer.dictionary(&[]);
                printer.result_after(" : ");
            }
        }
    )*};
}

allocations! {
    /// Uninitialised memory that lasts until `memref.dealloc`, or is returned.
    ///
    /// ```mlir
    /// func.func @example(%rows: index) {
    ///   %scratch = memref.alloc(%rows) {alignment = 64 : i64} : memref<?x16xf32>
    ///   memref.dealloc %scratch : memref<?x16xf32>
    ///   return
    /// }
    /// ```
    Alloc = "memref.alloc";
    /// Uninitialised memory that lasts until the end of the nearest function or loop iteration.
    Alloca = "memref.alloca";
}

fn allocate(frame: &mut Frame, sizes: &[Value]) -> Result<Flow> {
    let result = frame.module().result(frame.op());
    let shape = extents(frame, frame.module().ty(result), sizes)?;
    let buffer = Buffer::allocate(&shape, scalar(frame, result)?.size());
    let buffer = buffer
        .ok_or_else(|| frame.error(format!("out of memory for a memref of shape {shape:?}")))?;
    frame.finish(Datum::Buffer(buffer))
}

fn parse<T: Fields>(
    parser: &mut dyn OpParser,
    make: impl FnOnce(Vec<Value>) -> T,
) -> Result<OpState> {
    let sizes = parser.indices("(", ")")?;
    let written = parser.optional_dictionary()?;
    state(make(sizes), &[parser.type_after(":")?], written)
}

define_op! {
    /// Frees what `memref.alloc` gave.
    pub struct Dealloc = "memref.dealloc" [] {
        operands {
            /// The memory.
            memref: Value,
        }
    }
}

impl Definition for Dealloc {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.memref(rules.ty(self.memref))?;
        rules.no_results()
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.buffer(self.memref)?.free().map_err(|why| frame.error(why))?;
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let token = parser.value_token()?;
        let written = parser.optional_dictionary()?;
        let ty = parser.type_after(":")?;
        state(Dealloc { memref: parser.typed(token, ty)? }, &[], written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.enclosed(" ", &[self.memref], "");
        printer.dictionary(&[]);
        printer.type_after(" : ", self.memref);
    }
}
