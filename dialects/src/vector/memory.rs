//! Whole vectors to and from memory.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::interfaces::{Effect, MemoryEffects};
use rt_ir::{Definition, Module, Op, Result, Type, Value, define_op};

use super::result_lanes;
use crate::support::access::{Access, verify_access};
use crate::support::rules::Rules;

define_op! {
    /// Reads consecutive elements, which must all lie within the memref's last axis.
    ///
    /// ```mlir
    /// func.func @copy(%from: memref<?xf32>, %to: memref<?xf32>, %i: index) {
    ///   %x = vector.load %from[%i] : memref<?xf32>, vector<16xf32>
    ///   vector.store %x, %to[%i] : memref<?xf32>, vector<16xf32>
    ///   return
    /// }
    /// ```
    pub struct Load = "vector.load" [REMOVABLE] {
        operands {
            /// The memref.
            base: Value,
            /// The position of the first lane.
            indices: Vec<Value> where INDEX,
        }
        results {
            /// The vector.
            result: Value,
        }
        format "$base `[` $indices `]` attr-dict `:` type($base) `,` type($result)";
        interfaces { MemoryEffects }
    }
}

impl Definition for Load {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_transfer(rules, self.base, &self.indices, rules.result()?).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (access, count) = (Access::new(frame, self.base, &self.indices)?, result_lanes(frame));
        let lanes = access.read(access.run(0, count)?, count)?;
        frame.finish(Datum::Lanes(lanes))
    }
}

impl MemoryEffects for Load {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Read(self.base)]
    }
}

define_op! {
    /// Writes consecutive elements, which must all lie within the memref's last axis.
    pub struct Store = "vector.store" [] {
        operands {
            /// What to write.
            value: Value,
            /// The memref.
            base: Value,
            /// The position of the first lane.
            indices: Vec<Value> where INDEX,
        }
        results {}
        format "$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)";
        interfaces { MemoryEffects }
    }
}

impl Definition for Store {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_transfer(rules, self.base, &self.indices, rules.ty(self.value)).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (access, lanes) =
            (Access::new(frame, self.base, &self.indices)?, frame.lanes(self.value)?);
        access.write(access.run(0, lanes.len())?, lanes)?;
        Ok(Flow::Next)
    }
}

impl MemoryEffects for Store {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Write(self.base)]
    }
}

/// Checks that `vector` can move to or from `base[indices]`, and gives its lane count.
pub(super) fn verify_transfer(
    rules: Rules,
    base: Value,
    indices: &[Value],
    vector: Type,
) -> Result<i64> {
    let (element, lanes) = (verify_access(rules, base, indices)?, rules.vector(vector)?);
    if element.shape().is_some() {
        return Err(rules.unsupported("on a memref of vectors"));
    }
    rules.require(vector.element() == element, || {
        format!("needs a vector of {element}, but has {vector}")
    })?;
    Ok(lanes)
}
