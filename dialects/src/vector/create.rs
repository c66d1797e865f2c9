//! Vectors made from nothing, or from one scalar. Build one with `Builder::value_typed`.

use rt_ir::analysis::IntRange;
use rt_ir::definition::Folded;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::interfaces::InferRange;
use rt_ir::{Definition, Module, Op, Result, Type, Value, define_op};

use super::result_lanes;
use crate::arith::Constant;
use crate::fields::IntArray;
use crate::support::rules::Rules;
use crate::support::scalar::{attribute_of, constant_splat, lane_count};

define_op! {
    /// A vector with one value in every lane.
    ///
    /// ```mlir
    /// func.func @example(%x: f32) -> vector<16xf32> {
    ///   %all = vector.broadcast %x : f32 to vector<16xf32>
    ///   return %all : vector<16xf32>
    /// }
    /// ```
    pub struct Broadcast = "vector.broadcast" [PURE, SPECULATABLE] {
        operands {
            /// A scalar, a vector of one lane, or a vector of the result's type.
            source: Value,
        }
        results {
            /// The vector.
            result: Value,
        }
        format "$source attr-dict `:` type($source) `to` type($result)";
        interfaces { InferRange }
    }
}

impl Definition for Broadcast {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (source, ty) = (rules.ty(self.source), rules.result()?);
        rules.vector(ty)?;
        let holds = source == ty.element()
            || source == ty
            || (rules.vector(source)? == 1 && source.element() == ty.element());
        rules.require(holds, || format!("cannot make a {ty} of {source}"))
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let ty = module.ty(module.result(op));
        if module.ty(self.source) == ty {
            return Some(Folded::Value(self.source));
        }
        attribute_of(ty, &[constant_splat(module, self.source)?]).map(Folded::Constant)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let lanes = match frame.lanes(self.source)?[..] {
            [bits] => Lanes::from_elem(bits, result_lanes(frame)),
            ref lanes => lanes.into(),
        };
        frame.finish(Datum::Lanes(lanes))
    }
}

define_op! {
    /// The vector of `index` that holds 0, 1, 2 and so on.
    pub struct Step = "vector.step" [PURE, SPECULATABLE] {
        interfaces { InferRange }
    }
}

impl Definition for Step {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.gives(Type::vector(rules.vector(rules.result()?)?, Type::index()))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.finish(Datum::Lanes((0..result_lanes(frame) as u64).collect()))
    }
}

define_op! {
    /// A mask that selects the lanes below a bound.
    pub struct CreateMask = "vector.create_mask" [PURE, SPECULATABLE] {
        operands {
            /// One `index`, which may be negative or beyond the last lane.
            bounds: Vec<Value>,
        }
    }
}

impl CreateMask {
    /// The mask of the first `bound` lanes.
    pub fn new(bound: Value) -> CreateMask {
        CreateMask { bounds: vec![bound] }
    }
}

impl Definition for CreateMask {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_mask(rules)?;
        rules.indices("bounds", &self.bounds, 1)
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let (ty, bound) =
            (module.ty(module.result(op)), Constant::integer_of(module, self.bounds[0])?);
        attribute_of(ty, &prefix(lane_count(ty)?, bound)).map(Folded::Constant)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let lanes = prefix(result_lanes(frame), frame.scalar(self.bounds[0])? as i64);
        frame.finish(Datum::Lanes(lanes))
    }
}

define_op! {
    /// A mask that selects a fixed number of leading lanes.
    pub struct ConstantMask = "vector.constant_mask" [PURE, SPECULATABLE] {
        attributes {
            /// One entry: how many lanes.
            sizes as "mask_dim_sizes": IntArray,
        }
        results {
            /// The mask.
            result: Value,
        }
        format "$sizes attr-dict `:` type($result)";
    }
}

impl Definition for ConstantMask {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let lanes = verify_mask(rules)?;
        let holds = matches!(self.sizes.0[..], [size] if (0..=lanes).contains(&size));
        rules.require(holds, || format!("needs one size from 0 to {lanes}"))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.finish(Datum::Lanes(prefix(result_lanes(frame), self.sizes.0[0])))
    }
}

/// Checks that the result is a mask, and gives its lane count.
fn verify_mask(rules: Rules) -> Result<i64> {
    let lanes = rules.vector(rules.result()?)?;
    rules.gives(Type::vector(lanes, Type::int(1)))?;
    Ok(lanes)
}

fn prefix(lanes: usize, bound: i64) -> Lanes {
    (0..lanes as i64).map(|lane| u64::from(lane < bound)).collect()
}

impl InferRange for Broadcast {
    fn range(&self, _: &Module, _: Op, operands: &[IntRange]) -> Option<IntRange> {
        Some(operands[0])
    }
}

impl InferRange for Step {
    fn range(&self, module: &Module, op: Op, _: &[IntRange]) -> Option<IntRange> {
        Some(IntRange { min: 0, max: lane_count(module.ty(module.result(op)))? as i64 - 1 })
    }
}
