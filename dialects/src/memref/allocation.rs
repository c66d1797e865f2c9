//! Getting and freeing memory.

use rt_ir::eval::{Buffer, Datum, Flow, Frame};
use rt_ir::interfaces::{Canonicalize, Effect, MemoryEffects};
use rt_ir::{Definition, Module, Op, Result, Value, define_op};

use super::{extents, verify_sizes};
use crate::support::lanewise::scalar;
use crate::support::rules::Rules;

macro_rules! allocations {
    ($($(#[doc = $doc:expr])* $name:ident = $op_name:literal;)*) => {$(
        define_op! {
            $(#[doc = $doc])*
            pub struct $name = $op_name [REMOVABLE] {
                operands {
                    /// One `index` for each `?` of the result.
                    sizes: Vec<Value> where INDEX,
                    /// Empty: upstream's layout maps are outside our subset.
                    symbols: Vec<Value> where INDEX,
                }
                attributes {
                    /// A power of two that the address is a multiple of.
                    alignment: Option<i64>,
                }
                results {
                    /// The memory.
                    result: Value,
                }
                format "`(` $sizes `)` (`[` $symbols^ `]`)? attr-dict `:` type($result)";
                interfaces { Canonicalize, MemoryEffects }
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
                let buffer = allocate(frame, frame.module().result(frame.op()), &self.sizes)?;
                frame.finish(Datum::Buffer(buffer))
            }
        }

        impl MemoryEffects for $name {
            fn effects(&self, module: &Module, op: Op) -> Vec<Effect> {
                vec![Effect::Allocate(module.result(op))]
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

/// Fresh memory for `memref`, with `sizes` in the places of its `?`s.
pub(crate) fn allocate(frame: &Frame, memref: Value, sizes: &[Value]) -> Result<Buffer> {
    let shape = extents(frame, frame.module().ty(memref), sizes)?;
    let buffer = Buffer::allocate(&shape, scalar(frame, memref)?.size());
    buffer.ok_or_else(|| frame.error(format!("out of memory for a memref of shape {shape:?}")))
}

define_op! {
    /// Frees what `memref.alloc` gave.
    pub struct Dealloc = "memref.dealloc" [] {
        operands {
            /// The memory.
            memref: Value,
        }
        results {}
        format "$memref attr-dict `:` type($memref)";
        interfaces { Canonicalize, MemoryEffects }
    }
}

impl Definition for Dealloc {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.memref(rules.ty(self.memref)).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.buffer(self.memref)?.free().map_err(|why| frame.error(why))?;
        Ok(Flow::Next)
    }
}

impl MemoryEffects for Dealloc {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Free(self.memref)]
    }
}
