//! Chosen lanes to and from memory. The elements of the other lanes need not exist.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::interfaces::{Effect, MemoryEffects};
use rt_ir::{Definition, Module, Op, Result, Type, Value, define_op};

use super::memory::verify_transfer;
use crate::support::access::Access;
use crate::support::lanewise::scalar;
use crate::support::rules::{Class, Rules};

define_op! {
    /// Reads consecutive elements into the lanes that a mask selects.
    ///
    /// ```mlir
    /// func.func @tail(%data: memref<?xf32>, %i: index, %left: index, %zeros: vector<8xf32>) {
    ///   %mask = vector.create_mask %left : vector<8xi1>
    ///   %x = vector.maskedload %data[%i], %mask, %zeros
    ///       : memref<?xf32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
    ///   vector.maskedstore %data[%i], %mask, %x : memref<?xf32>, vector<8xi1>, vector<8xf32>
    ///   return
    /// }
    /// ```
    pub struct MaskedLoad = "vector.maskedload" [REMOVABLE] {
        operands {
            /// The memref.
            base: Value,
            /// The position of the first lane.
            indices: Vec<Value> where INDEX,
            /// Which lanes to read.
            mask: Value,
            /// The other lanes of the result.
            pass_thru: Value,
        }
        results {
            /// The vector.
            result: Value where same_as("pass_thru"),
        }
        format "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` type($base) `,` \
                type($mask) `,` type($pass_thru) `into` type($result)";
        interfaces { MemoryEffects }
    }
}

impl Definition for MaskedLoad {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_masked(rules, self.base, &self.indices, self.mask, self.pass_thru).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let access = Access::new(frame, self.base, &self.indices)?;
        let lanes = access.read_masked(self.mask, self.pass_thru, |lane| access.run(lane, 1))?;
        frame.finish(Datum::Lanes(lanes))
    }
}

impl MemoryEffects for MaskedLoad {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Read(self.base)]
    }
}

define_op! {
    /// Writes the lanes that a mask selects to consecutive elements.
    pub struct MaskedStore = "vector.maskedstore" [] {
        operands {
            /// The memref.
            base: Value,
            /// The position of the first lane.
            indices: Vec<Value> where INDEX,
            /// Which lanes to write.
            mask: Value,
            /// What to write.
            value: Value,
        }
        results {}
        format "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` \
                type($mask) `,` type($value)";
        interfaces { MemoryEffects }
    }
}

impl Definition for MaskedStore {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_masked(rules, self.base, &self.indices, self.mask, self.value).map(drop)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let access = Access::new(frame, self.base, &self.indices)?;
        access.write_masked(self.mask, self.value, |lane| access.run(lane, 1))?;
        Ok(Flow::Next)
    }
}

impl MemoryEffects for MaskedStore {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Write(self.base)]
    }
}

define_op! {
    /// Reads each lane that a mask selects from an element of its own.
    ///
    /// ```mlir
    /// func.func @look_up(%table: memref<?xf32>, %i: index, %offsets: vector<8xi32>,
    ///                    %mask: vector<8xi1>, %zeros: vector<8xf32>) -> vector<8xf32> {
    ///   %x = vector.gather %table[%i] [%offsets], %mask, %zeros
    ///       : memref<?xf32>, vector<8xi32>, vector<8xi1>, vector<8xf32> into vector<8xf32>
    ///   return %x : vector<8xf32>
    /// }
    /// ```
    pub struct Gather = "vector.gather" [REMOVABLE] {
        operands {
            /// The memref.
            base: Value,
            /// The position that the offsets count from.
            indices: Vec<Value> where INDEX,
            /// Each lane's signed distance from there, in elements.
            offsets: Value,
            /// Which lanes to read.
            mask: Value,
            /// The other lanes of the result.
            pass_thru: Value,
        }
        results {
            /// The vector.
            result: Value where same_as("pass_thru"),
        }
        format "$base `[` $indices `]` `[` $offsets `]` `,` $mask `,` $pass_thru attr-dict `:` \
                type($base) `,` type($offsets) `,` type($mask) `,` type($pass_thru) `into` \
                type($result)";
        interfaces { MemoryEffects }
    }
}

impl Definition for Gather {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        if rules.ty(self.base).is_tensor() {
            return Err(rules.unsupported("on a tensor"));
        }
        verify_offsets(
            rules,
            self.offsets,
            verify_masked(rules, self.base, &self.indices, self.mask, self.pass_thru)?,
        )
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (access, offsets) =
            (Access::new(frame, self.base, &self.indices)?, signed_lanes(frame, self.offsets)?);
        let lanes =
            access.read_masked(self.mask, self.pass_thru, |lane| access.element(offsets[lane]))?;
        frame.finish(Datum::Lanes(lanes))
    }
}

impl MemoryEffects for Gather {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Read(self.base)]
    }
}

define_op! {
    /// Writes each lane that a mask selects to an element of its own. Of two lanes with one
    /// offset, the later wins.
    pub struct Scatter = "vector.scatter" [] {
        operands {
            /// The memref.
            base: Value,
            /// The position that the offsets count from.
            indices: Vec<Value> where INDEX,
            /// Each lane's signed distance from there, in elements.
            offsets: Value,
            /// Which lanes to write.
            mask: Value,
            /// What to write.
            value: Value,
        }
        results {}
        format "$base `[` $indices `]` `[` $offsets `]` `,` $mask `,` $value attr-dict `:` \
                type($base) `,` type($offsets) `,` type($mask) `,` type($value)";
        interfaces { MemoryEffects }
    }
}

impl Definition for Scatter {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        if rules.ty(self.base).is_tensor() {
            return Err(rules.unsupported("on a tensor"));
        }
        verify_offsets(
            rules,
            self.offsets,
            verify_masked(rules, self.base, &self.indices, self.mask, self.value)?,
        )
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (access, offsets) =
            (Access::new(frame, self.base, &self.indices)?, signed_lanes(frame, self.offsets)?);
        access.write_masked(self.mask, self.value, |lane| access.element(offsets[lane]))?;
        Ok(Flow::Next)
    }
}

impl MemoryEffects for Scatter {
    fn effects(&self, _: &Module, _: Op) -> Vec<Effect> {
        vec![Effect::Write(self.base)]
    }
}

fn signed_lanes(frame: &Frame, value: Value) -> Result<Vec<i64>> {
    let element = scalar(frame, value)?;
    Ok(frame.lanes(value)?.iter().map(|&bits| element.signed(bits)).collect())
}

/// Gives the lane count.
fn verify_masked(
    rules: Rules,
    base: Value,
    indices: &[Value],
    mask: Value,
    vector: Value,
) -> Result<i64> {
    let lanes = verify_transfer(rules, base, indices, rules.ty(vector))?;
    rules.has_type("a mask", mask, Type::vector(lanes, Type::int(1)))?;
    Ok(lanes)
}

fn verify_offsets(rules: Rules, offsets: Value, lanes: i64) -> Result<()> {
    let ty = rules.ty(offsets);
    rules.elements(ty, Class::Integer)?;
    rules.has_type("offsets", offsets, Type::vector(lanes, ty.element()))
}
