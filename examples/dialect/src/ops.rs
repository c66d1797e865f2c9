//! The dialect's ops: for each its type rule and its reference semantics.

use rt_ir::definition::{Fields, Syntax};
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::{Fault, Inference};
use rt_ir::{Definition, Dialect, Result, Type, Value, define_op};
use rt_runtime::{DType, Element, Tensor};

use crate::types::{Direction, Format, Rounding};

pub const DIALECT: Dialect = Dialect {
    name: "fixed",
    doc: "Tensors of fixed-point numbers.",
    ops: &[Encode::INFO, Mul::INFO, Decode::INFO],
};

define_op! {
    /// Rounds floats to fixed point, and clamps them: `fixed.encode %x as !fixed.q<3, 4>`.
    pub struct Encode = "fixed.encode" [PURE] {
        operands {
            /// A tensor of `f32`, with no NaN.
            input: Value,
        }
        attributes {
            /// The result's element type.
            format: Type,
            /// How to round.
            rounding: Rounding = Rounding { direction: Direction::Nearest },
        }
        results {
            /// The codes. Their type is inferred, so the text leaves it out.
            codes: Value,
        }
        format "$input `as` $format attr-dict";
    }
}

impl Definition for Encode {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let input = cx.ty(self.input);
        if !input.is_tensor() || input.dtype() != Some(DType::F32) {
            return Err(cx.error("fixed::type", format!("only tensors of f32 encode, not {input}")));
        }
        format_of(cx, self.format)?;
        Ok(vec![cx.tensor(cx.dims(self.input), self.format)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let format = checked_format(self.format);
        let round = match self.rounding.direction {
            Direction::Nearest => f32::round_ties_even,
            Direction::Down => f32::floor,
        };
        let encode = |x: f32| round(x * format.one()).clamp(-format.largest(), format.largest());
        frame.finish(map(frame.tensor(self.input)?, |_, x| encode(x) as i32))
    }
}

define_op! {
    /// Multiplies two tensors of one shape exactly, so the result has the bits of both.
    pub struct Mul = "fixed.mul" [PURE, COMMUTATIVE] {
        operands {
            /// The first factor.
            lhs: Value,
            /// The second factor.
            rhs: Value,
        }
    }
}

impl Definition for Mul {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let (lhs, rhs) = (cx.ty(self.lhs), cx.ty(self.rhs));
        let (a, b) = (format_of(cx, lhs.element())?, format_of(cx, rhs.element())?);
        let format = Format { whole: a.whole + b.whole, fraction: a.fraction + b.fraction };
        format.verify().map_err(|why| cx.error("fixed::type", why))?;
        if lhs.shape().zip(rhs.shape()).is_some_and(|(lhs, rhs)| lhs != rhs) {
            // With its dimensions, a fault is traced back to where they came from.
            let dims = [self.lhs, self.rhs].into_iter().flat_map(|it| cx.dims(it)).flatten();
            cx.report(Fault::new("fixed::shape", "needs factors of one shape").because(dims));
        }
        Ok(vec![cx.tensor(cx.dims(self.lhs), format.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (lhs, rhs) = (frame.tensor(self.lhs)?, frame.tensor(self.rhs)?);
        if lhs.shape() != rhs.shape() {
            return Err(frame.error("the factors have different shapes"));
        }
        let factors = rhs.elements::<i32>();
        frame.finish(map(lhs, |position, code: i32| code * factors[position]))
    }
}

define_op! {
    /// The `f32` that each fixed-point number equals.
    pub struct Decode = "fixed.decode" [PURE] {
        operands {
            /// A tensor of `!fixed.q`.
            input: Value,
        }
    }
}

impl Definition for Decode {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        format_of(cx, cx.ty(self.input).element())?;
        Ok(vec![cx.tensor(cx.dims(self.input), DType::F32.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let one = checked_format(frame.module().ty(self.input)).one();
        frame.finish(map(frame.tensor(self.input)?, |_, code: i32| code as f32 / one))
    }
}

fn format_of(cx: &Inference, ty: Type) -> Result<Format> {
    ty.view().ok_or_else(|| cx.error("fixed::type", format!("expected a !fixed.q, found {ty}")))
}

/// The format of `ty` or of its elements, in IR that has been verified.
pub fn checked_format(ty: Type) -> Format {
    ty.element().view().expect("the type rules require it")
}

fn map<A: Element, B: Element>(tensor: &Tensor, each: impl Fn(usize, A) -> B) -> Datum {
    let elements = tensor.elements::<A>();
    let mapped: Vec<B> = elements.iter().enumerate().map(|(at, &it)| each(at, it)).collect();
    Datum::Tensor(Tensor::from_elements(tensor.shape(), &mapped))
}
