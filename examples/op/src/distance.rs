//! One op, and the interfaces through which it joins rt's own passes.

use rt_dialects::arith::{MulF, SubF};
use rt_dialects::graph::{Unary, UnaryKind};
use rt_dialects::tloop::{self, LowerToLoops, ReduceKind};
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::{Fault, Inference, Relation};
use rt_ir::interfaces::{Canonicalize, Cost, Sizes};
use rt_ir::{Builder, Definition, Expr, Op, Result, Rewriter, Type, Value, define_op};
use rt_runtime::{DType, Tensor};

define_op! {
    /// The squared distance from each row of one matrix to each row of another.
    pub struct Distance = "metric.distance" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// M points of K coordinates.
            from: Value where TENSOR,
            /// N points of K coordinates.
            to: Value where TENSOR,
        }
        results {
            /// M by N distances.
            distances: Value where TENSOR,
        }
        format "$from `to` $to attr-dict `:` type($distances)";
        interfaces { Canonicalize, Cost, LowerToLoops }
    }
}

impl Definition for Distance {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let f32 = Type::from(DType::F32);
        if cx.ty(self.from).element() != f32 || cx.ty(self.to).element() != f32 {
            return Err(cx.error("metric::type", "the points must be of f32"));
        }
        let (Some(from), Some(to)) = (cx.dims(self.from), cx.dims(self.to)) else {
            return Ok(vec![cx.tensor(None, f32)]);
        };
        let (&[m, from_k], &[n, to_k]) = (&from[..], &to[..]) else {
            return Err(cx.error("metric::rank", "the points must be the rows of matrices"));
        };
        if !cx.require(from_k.expr(), Relation::Equals, to_k.expr()) {
            let predicate = format!("compares points of {from_k} and {to_k} coordinates");
            cx.report(Fault::new("metric::shape", predicate).because([from_k, to_k]));
        }
        Ok(vec![cx.tensor(Some(vec![m, n]), f32)])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        // This checks the sizes that were symbols.
        Inference::running(frame, self)?;
        let (from, to) = (frame.tensor(self.from)?, frame.tensor(self.to)?);
        let [m, n, k] = [from.shape()[0], to.shape()[0], from.shape()[1]];
        let (from, to) = (from.elements::<f32>(), to.elements::<f32>());
        let mut distances = Vec::new();
        for i in 0..m {
            for j in 0..n {
                distances
                    .push((0..k).map(|c| (from[i * k + c] - to[j * k + c]).powi(2)).sum::<f32>());
            }
        }
        frame.finish(Datum::Tensor(Tensor::from_elements(&[m, n], &distances)))
    }
}

/// Mirroring both sets of points changes no distance.
impl Canonicalize for Distance {
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        let negated = |value| match rewriter.module().producer(value) {
            Some(Unary { kind: UnaryKind::Neg, input, .. }) => Some(input),
            _ => None,
        };
        let (Some(from), Some(to)) = (negated(self.from), negated(self.to)) else { return false };
        rewriter.set_operands(op, &[from, to]);
        true
    }
}

/// A subtraction and a multiply-add for each coordinate of each pair.
impl Cost for Distance {
    fn flops(&self, sizes: &Sizes) -> Expr {
        sizes.elements(sizes.result()) * sizes.extent(self.from, 1) * 3
    }
}

impl LowerToLoops for Distance {
    fn lower(&self, builder: &mut Builder, op: Op) -> Result<Vec<Value>> {
        let ty = builder.module.ty(builder.module.result(op));
        let coordinates = builder.module.ty(self.from).shape().expect("the types are exact")[1];
        let distances = tloop::compute(builder, ty, |body, pair| {
            body.reduce(ReduceKind::Add, &[coordinates], |body, coordinate| {
                let from = body.read(self.from, &[pair[0], coordinate[0]]);
                let to = body.read(self.to, &[pair[1], coordinate[0]]);
                let difference = body.value(SubF::new(from, to));
                body.value(MulF::new(difference, difference))
            })
        });
        Ok(vec![distances])
    }
}
