//! `arith.constant`.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Attribute, Definition, Module, Op, OpState, Result, Type, TypeKind, Value, define_op};

use crate::support::rules::{Class, Rules};
use crate::support::scalar::{Scalar, attribute_of, lanes_of};
use crate::support::syntax::{Print, state};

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
        rules.require(is_signless, || format!("needs a signless integer, but gets {ty}"))?;
        rules.gives(ty)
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

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let written = parser.optional_dictionary()?;
        let value = parser.attribute(None)?;
        let ty = value
            .ty()
            .ok_or_else(|| parser.error("expected a constant with a type before this"))?;
        state(Constant { value }, &[ty], written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.dictionary(&["value"]);
        printer.text(" ");
        printer.attribute(self.value);
    }
}
