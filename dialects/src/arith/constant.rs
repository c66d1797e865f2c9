//! `arith.constant`.

use rt_ir::Builder;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::interfaces::{InferRange, MaterializeConstant};
use rt_ir::{Attribute, Definition, Module, Op, Result, Type, TypeKind, Value, define_op};

use crate::support::rules::{Class, Rules};
use crate::support::scalar::{Scalar, attribute_of, lanes_of};

define_op! {
    /// A scalar, vector or tensor that is known.
    ///
    /// ```mlir
    /// %one = arith.constant 1 : index
    /// %zeros = arith.constant dense<0.0> : vector<8xf32>
    /// ```
    pub struct Constant = "arith.constant" [PURE, CONSTANT] {
        attributes {
            /// The result, with its type.
            value: Attribute,
        }
        results {
            /// The value.
            result: Value where same_as("value"),
        }
        format "attr-dict $value";
        interfaces { InferRange }
    }
}

impl Constant {
    /// An `index`.
    pub fn index(value: i64) -> Constant {
        Constant::integer(value, Type::index())
    }

    /// An integer in every lane of `ty`.
    ///
    /// # Panics
    /// If `ty` is not a scalar or a vector.
    pub fn integer(value: i64, ty: Type) -> Constant {
        Constant::splat(ty, |scalar| scalar.wrap(value as u64))
    }

    /// The float nearest to `value` in every lane of `ty`.
    ///
    /// # Panics
    /// If `ty` is not a scalar or a vector.
    pub fn float(value: f64, ty: Type) -> Constant {
        Constant::splat(ty, |scalar| scalar.round(value))
    }

    /// The scalar or vector of type `ty` with the given bits in its lanes.
    pub fn from_lanes(ty: Type, lanes: &[u64]) -> Option<Constant> {
        attribute_of(ty, lanes).map(|value| Constant { value })
    }

    fn splat(ty: Type, bits: impl FnOnce(Scalar) -> u64) -> Constant {
        let value = Scalar::of(ty).and_then(|scalar| attribute_of(ty, &[bits(scalar)]));
        Constant { value: value.unwrap_or_else(|| panic!("{ty} is not a scalar or a vector")) }
    }

    /// The bits of each lane, zero-extended, unless this is a tensor.
    pub fn lanes(&self) -> Option<Vec<u64>> {
        lanes_of(self.value).map(|lanes| lanes.to_vec())
    }

    /// The scalar integer that `value` is, if it is a constant.
    pub fn integer_of(module: &Module, value: Value) -> Option<i64> {
        module.producer::<Constant>(value)?.value.as_integer()
    }
}

impl Definition for Constant {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(self.value.ty().map_or_else(|| cx.declared(), |ty| vec![ty]))
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let ty = self.value.ty().ok_or_else(|| rules.unsupported("of this kind of value"))?;
        let is_signless =
            !matches!(ty.kind(), TypeKind::Integer { .. }) || Class::Integer.holds(ty);
        rules.require(is_signless, || format!("needs a signless integer, but gets {ty}"))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let datum = match lanes_of(self.value) {
            Some(lanes) => Datum::Lanes(lanes),
            None if self.value.ty().is_some_and(Type::is_tensor) => {
                Datum::Tensor(frame.module().tensor(self.value)?)
            }
            None => return Err(frame.error("the interpreter cannot compute with this constant")),
        };
        frame.finish(datum)
    }
}

/// Makes an `arith.constant` of anything that has a type.
pub(crate) struct Materializer;

impl MaterializeConstant for Materializer {
    fn materialize(&self, builder: &mut Builder, value: Attribute) -> Option<Value> {
        Some(builder.value_typed(Constant { value }, value.ty()?))
    }
}
