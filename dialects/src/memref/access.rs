//! Reading and writing elements.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::interfaces::{Canonicalize, Effect, MemoryEffects};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Module, Op, OpState, Result, Value, define_op};

use super::verify_compatible;
use crate::support::access::{Access, verify_access};
use crate::support::lanewise::scalar;
use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

define_op! {
    /// Reads one element.
    ///
    /// ```mlir
    /// func.func @transpose(%from: memref<4x4xf32>, %to: memref<4x4xf32>, %i: index, %j: index) {
    ///   %x = memref.load %from[%i, %j] : memref<4x4xf32>
    ///   memref.store %x, %to[%j, %i] : memref<4x4xf32>
    ///   return
    /// }
    /// ```
    pub struct Load = "memref.load" [REMOVABLE] {
        operands {
            /// The memref.
            base: Value,
            /// One `index` for each axis.
            indices: Vec<Value> where INDEX,
        }
        results {
            /// The element.
            result: Value where element_of("base"),
        }
        format "$base `[` $indices `]` attr-dict `:` type($base)";
        interfaces { Canonicalize, MemoryEffects }
    }
}

impl Definition for Load {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_access(Rules::of(module, op), self.base, &self.indices).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let access = Access::new(frame, self.base, &self.indices)?;
        let lanes = access.read(access.run(0, 1)?, 1)?;
        frame.finish(Datum::Lanes(lanes))
    }
}

impl MemoryEffects for Load {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Read(self.base)]
    }
}

define_op! {
    /// Writes one element.
    pub struct Store = "memref.store" [] {
        operands {
            /// What to write.
            value: Value where element_of("base"),
            /// The memref.
            base: Value,
            /// One `index` for each axis.
            indices: Vec<Value> where INDEX,
        }
        results {}
        format "$value `,` $base `[` $indices `]` attr-dict `:` type($base)";
        interfaces { Canonicalize, MemoryEffects }
    }
}

impl Definition for Store {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_access(Rules::of(module, op), self.base, &self.indices).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let access = Access::new(frame, self.base, &self.indices)?;
        access.write(access.run(0, 1)?, &[frame.scalar(self.value)?])?;
        Ok(Flow::Next)
    }
}

impl MemoryEffects for Store {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Write(self.base)]
    }
}

define_op! {
    /// Copies every element of one memref to another of the same shape.
    pub struct Copy = "memref.copy" [] {
        operands {
            /// What to read.
            source: Value,
            /// What to write.
            target: Value,
        }
        results {}
        format "$source `,` $target attr-dict `:` type($source) `to` type($target)";
        interfaces { Canonicalize, MemoryEffects }
    }
}

impl Definition for Copy {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_compatible(rules, rules.ty(self.source), rules.ty(self.target))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (source, target) = (frame.buffer(self.source)?, frame.buffer(self.target)?);
        if source.shape() != target.shape() {
            return Err(frame.error(format!(
                "cannot copy the shape {:?} to {:?}",
                source.shape(),
                target.shape()
            )));
        }
        let count: usize = source.shape().iter().product();
        let size = scalar(frame, self.source)?.size();
        frame.note_access(source, 0..count, size, false)?;
        frame.note_access(target, 0..count, size, true)?;
        let len = count * size;
        // The two may be views of one allocation, which cannot be borrowed twice.
        let bytes = source.read(0..len, <[u8]>::to_vec);
        let copied =
            bytes.and_then(|bytes| target.write(0..len, |target| target.copy_from_slice(&bytes)));
        copied.map(|()| Flow::Next).map_err(|why| frame.error(why))
    }
}

impl MemoryEffects for Copy {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Read(self.source), Effect::Write(self.target)]
    }
}

define_op! {
    /// Asks for an element to be brought into the cache. The element need not exist.
    ///
    /// ```mlir
    /// func.func @example(%weights: memref<?xf32>, %ahead: index) {
    ///   memref.prefetch %weights[%ahead], read, locality<3>, data : memref<?xf32>
    ///   return
    /// }
    /// ```
    pub struct Prefetch = "memref.prefetch" [] {
        operands {
            /// The memref.
            base: Value,
            /// One `index` for each axis.
            indices: Vec<Value>,
        }
        attributes {
            /// The element is about to be written, not read.
            is_write as "isWrite": bool,
            /// From 0, for one use, to 3, for the nearest cache.
            locality as "localityHint": i32,
            /// The data cache, not the instruction cache.
            is_data as "isDataCache": bool,
        }
    }
}

impl Definition for Prefetch {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_access(rules, self.base, &self.indices)?;
        rules
            .require((0..=3).contains(&self.locality), || "needs a locality from 0 to 3".into())?;
        rules.no_results()
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Next)
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let either = |parser: &mut dyn OpParser, yes, no| {
            parser.expect(",")?;
            if parser.eat(yes) { Ok(true) } else { parser.expect(no).map(|()| false) }
        };
        let (base, indices) = (parser.value_token()?, parser.indices("[", "]")?);
        let is_write = either(parser, "write", "read")?;
        [",", "locality", "<"].into_iter().try_for_each(|token| parser.expect(token))?;
        let locality = parser.integer()?.try_into().unwrap_or(i32::MAX);
        parser.expect(">")?;
        let is_data = !either(parser, "instr", "data")?;
        let written = parser.optional_dictionary()?;
        let ty = parser.type_after(":")?;
        state(
            Prefetch { base: parser.typed(base, ty)?, indices, is_write, locality, is_data },
            &[],
            written,
        )
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.enclosed(" ", &[self.base], "");
        printer.enclosed("[", &self.indices, "]");
        let purpose = if self.is_write { "write" } else { "read" };
        let cache = if self.is_data { "data" } else { "instr" };
        printer.text(&format!(", {purpose}, locality<{}>, {cache}", self.locality));
        printer.dictionary(&["isWrite", "localityHint", "isDataCache"]);
        printer.type_after(" : ", self.base);
    }
}
