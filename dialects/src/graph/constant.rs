//! Ops that make a tensor without reading the elements of a large one.

use rt_ir::Builder;
use rt_ir::definition::Folded;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::interfaces::MaterializeConstant;
use rt_ir::{
    Attribute, AttributeKind, Definition, Expr, Module, Op, Result, Type, Value, define_op,
};
use rt_runtime::DType;

use super::numbers::{self, Number, run};
use super::rules::{self, Elements, grouped};

define_op! {
    /// A tensor that is known at compile time.
    ///
    /// ```mlir
    /// %shape = graph.constant dense<[1, -1]> : tensor<2xi64>
    /// ```
    pub struct Constant = "graph.constant" [PURE, CONSTANT, SHAPE_POLYMORPHIC] {
        attributes {
            /// The elements, as `dense` or `dense_resource`.
            value: Attribute,
        }
        results {
            /// The tensor.
            result: Value,
        }
        format "attr-dict $value";
        constructor new(value: Attribute);
    }
}

impl Definition for Constant {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let is_usable = |ty: &Type| ty.is_tensor() && ty.dtype().and(ty.static_shape()).is_some();
        let message = "a constant must be a dense tensor of numbers or bools, of a fixed shape";
        let ty = self.value.ty().filter(is_usable);
        Ok(vec![ty.ok_or_else(|| cx.error("type::operand", message))?])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let location = frame.module().location(frame.op());
        let tensor = frame.module().tensor(self.value);
        frame.finish(Datum::Tensor(tensor.map_err(|error| error.with_label(location, "here"))?))
    }
}

/// Makes a `graph.constant` of any tensor.
pub(super) struct Materializer;

impl MaterializeConstant for Materializer {
    fn materialize(&self, builder: &mut Builder, value: Attribute) -> Option<Value> {
        let op = builder.try_build(Constant { value }).ok()?;
        Some(builder.module.result(op))
    }
}

define_op! {
    /// The extents of a tensor, as a list of `i64`. Inference follows them symbolically.
    pub struct Shape = "graph.shape" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The tensor to measure.
            input: Value,
        }
        constructor new(input: Value);
    }
}

impl Definition for Shape {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.input], Elements::Any)?;
        let dims = cx.dims(self.input);
        let rank = dims.as_ref().map_or(Expr::UNKNOWN, |dims| (dims.len() as i64).into());
        let ty = cx.tensor(Some(vec![rank.into()]), DType::I64.into());
        cx.follow(|_, _| dims);
        Ok(vec![ty])
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let shape = module.ty(self.input).static_shape()?;
        let data = shape.iter().flat_map(|&extent| (extent as i64).to_le_bytes()).collect();
        let ty = module.ty(module.result(op));
        let is_exact = ty.static_shape()? == [shape.len()];
        if is_exact {
            Some(Folded::Constant(Attribute::new(AttributeKind::Dense { ty, data })))
        } else {
            None
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            Ok(output.ints(frame.tensor(self.input)?.shape().iter().map(|&extent| extent as i128)))
        })
    }
}

define_op! {
    /// The numbers `start + i*step` that come before `limit`. Floats are counted in `f64`.
    pub struct Range = "graph.range" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The first number, a scalar.
            start: Value,
            /// Where to stop, a scalar.
            limit: Value,
            /// The difference between neighbours, a scalar other than zero.
            step: Value,
        }
        constructor new(start: Value, limit: Value, step: Value);
    }
}

impl Range {
    fn length(&self, cx: &mut Inference, element: Type) -> Option<Dim> {
        let roles = [(self.start, "start"), (self.limit, "limit"), (self.step, "step")];
        for (operand, role) in roles {
            let dims = cx.dims(operand)?;
            if dims.iter().any(|dim| dim.expr() != Expr::ONE) {
                return rules::fail(cx, rules::bad_rank(operand, &dims, role, 0));
            }
        }
        let zero_step = Fault::new("shape::argument", "has a step of zero")
            .at_operand(self.step, "this is 0, so the range never ends");
        if element.is_float() {
            let known = |(operand, _)| Some(numbers::floats(&cx.known(operand)?)[0]);
            let [start, limit, step] = roles.map(known);
            if step? == 0.0 {
                return rules::fail(cx, zero_step);
            }
            let length = ((limit? - start?) / step?).ceil().max(0.0);
            return Some(Expr::from(length as i64).into());
        }
        let [start, limit, step] = roles.map(|(operand, _)| Some(cx.ints(operand)?[0]));
        let (start, limit, step) = (start?, limit?, step?);
        let length = match step.as_constant() {
            Some(0) => return rules::fail(cx, zero_step),
            Some(1) if start.expr() == Expr::ZERO && limit.is_never_negative() => limit.expr(),
            Some(..0) => (start.expr() - limit).ceil_div(-step.expr()).maximum(0),
            _ if !step.is_never_negative() => return None,
            _ => {
                cx.require(step.expr(), Relation::AtLeast, Expr::ONE);
                (limit.expr() - start).ceil_div(step).maximum(0)
            }
        };
        let how = || {
            let (start, limit, step) = (grouped(start), grouped(limit), grouped(step));
            format!("from {start} to {limit} in steps of {step} gives {length}")
        };
        Some(cx.derive(length, &[limit, start, step], how))
    }

    fn numbers<T: Number>(
        &self,
        frame: &Frame,
        indices: impl Iterator<Item = T>,
    ) -> Result<Vec<T>> {
        let (start, step) = (T::of(frame, self.start)?[0], T::of(frame, self.step)?[0]);
        Ok(indices.map(|index| start.plus_product(index, step)).collect())
    }
}

impl Definition for Range {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.start, self.limit, self.step], Elements::Numbers)?;
        let length = self.length(cx, element).unwrap_or(Dim::UNKNOWN);
        let ty = cx.tensor(Some(vec![length]), element);
        cx.follow(|cx, shape| {
            let (start, step) = (cx.ints(self.start)?[0], cx.ints(self.step)?[0]);
            Some((0..shape[0] as i64).map(|index| (step.expr() * index + start).into()).collect())
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let indices = 0..output.shape[0];
            Ok(if output.dtype.is_float() {
                output.floats(self.numbers(frame, indices.map(|index| index as f64))?)
            } else {
                output.ints(self.numbers(frame, indices.map(|index| index as i128))?)
            })
        })
    }
}
