//! Ops that reorder or repeat the elements of a tensor.

use rt_ir::Expr;
use rt_ir::definition::Folded;
use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::Relation;
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::interfaces::Canonicalize;
use rt_ir::{Definition, Module, Op, Result, Type, Value, define_op};

use super::elementwise::followed;
use super::numbers::{broadcast_offsets, offsets, pick, run, steps, strides};
use super::rules::{self, Elements, bad_rank, fail};

define_op! {
    /// Reorders the axes of a tensor.
    pub struct Transpose = "graph.transpose" [PURE, SHAPE_POLYMORPHIC, FOLDS_AT_ANY_SHAPE] {
        operands {
            /// What to transpose.
            input: Value,
        }
        attributes {
            /// For each axis of the result, the input's axis; by default they are reversed.
            perm: Vec<i64> = Vec::new(),
        }
        constructor new(input: Value);
        interfaces { Canonicalize }
    }
}

impl Transpose {
    /// For each axis of the result, the axis of an input of rank `rank` that it is.
    pub fn permutation(&self, rank: usize) -> Option<Vec<usize>> {
        match self.perm.len() {
            0 => Some((0..rank).rev().collect()),
            length => rules::positions(&self.perm, rank).filter(|_| length == rank),
        }
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let rank = self.perm.len();
        let dims = cx.dims(self.input).or((rank > 0).then(|| vec![Dim::UNKNOWN; rank]))?;
        if rank > 0 && rank != dims.len() {
            let fault = bad_rank(self.input, &dims, "input", rank);
            return fail(cx, fault.at_attribute("perm", format!("this orders {rank} axes")));
        }
        rules::axes(cx, "perm", &self.perm, dims.len())?;
        Some(pick(&dims, &self.permutation(dims.len())?))
    }

    /// For each axis of the result, the offsets along it in an input of shape `input`.
    fn axes(&self, input: &[usize]) -> impl Iterator<Item = Vec<usize>> {
        let order = self.permutation(input.len()).expect("the rule checked");
        let strides = strides(input);
        order.into_iter().map(move |axis| steps(input[axis], strides[axis]))
    }
}

impl Definition for Transpose {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Any)?;
        let shape = self.shape(cx);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, _| {
            let (ints, shape) = (cx.ints(self.input)?, cx.ty(self.input).static_shape()?);
            Some(pick(&ints, &offsets(self.axes(&shape))))
        });
        Ok(vec![ty])
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let order = self.permutation(module.ty(self.input).shape()?.len())?;
        rules::fold_if_same_type(module, op, self.input).filter(|_| order.is_sorted())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            let mut axes = self.axes(input.shape());
            let rows = offsets(axes.next());
            Ok(output.take_sums(input, &rows, &offsets(axes)))
        })
    }
}

define_op! {
    /// Broadcasts a tensor as if it were combined with another of the given shape.
    pub struct Broadcast = "graph.broadcast" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to broadcast.
            input: Value,
            /// The other shape, a list of integers. Where it has a 1, the input's extent stays.
            shape: Value,
        }
        constructor new(input: Value, shape: Value);
    }
}

impl Broadcast {
    fn dims(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let shapes = [
            (self.input, cx.dims(self.input)?),
            (self.shape, rules::list(cx, self.shape, "shape")?),
        ];
        Some(rules::broadcast_shapes(cx, "shape", &shapes))
    }
}

impl Definition for Broadcast {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Any)?;
        rules::element(cx, &[self.shape], Elements::Integers)?;
        let dims = self.dims(cx);
        let ty = cx.tensor(dims, element);
        cx.follow(|cx, shape| followed(cx, self.input, shape));
        Ok(vec![ty])
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        rules::fold_if_same_type(module, op, self.input)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            Ok(output.take(input, &broadcast_offsets(input.shape(), &output.shape)))
        })
    }
}

define_op! {
    /// Repeats a whole tensor along each axis.
    pub struct Tile = "graph.tile" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to repeat.
            input: Value,
            /// How many copies go along each axis, a list of integers.
            repeats: Value,
        }
        constructor new(input: Value, repeats: Value);
    }
}

impl Tile {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let (dims, repeats) = (cx.dims(self.input), rules::list(cx, self.repeats, "repeats"));
        let rank = dims.as_ref().or(repeats.as_ref())?.len();
        let [dims, repeats] = [dims, repeats].map(|list| list.unwrap_or(vec![Dim::UNKNOWN; rank]));
        if repeats.len() != rank {
            let predicate = format!("has {} repeats for {rank} axes", repeats.len());
            let fault = Fault::new("shape::argument", predicate)
                .at_operand(self.input, format!("this is {}", shape_text(&dims)))
                .at_operand(self.repeats, format!("this must have {rank} elements"));
            return fail(cx, fault);
        }
        // An empty axis would hide a negative count in the product.
        for &times in repeats.iter().filter(|times| !times.is_never_negative()) {
            if !cx.require(times.expr(), Relation::AtLeast, Expr::ZERO) {
                let fault = Fault::new("shape::argument", format!("cannot make {times} copies"));
                return fail(
                    cx,
                    fault.at_operand(self.repeats, "this must not be negative").because([times]),
                );
            }
        }
        Some(
            dims.iter()
                .zip(repeats)
                .map(|(&dim, times)| rules::product(cx, &[dim, times]))
                .collect(),
        )
    }

    fn offsets(input: &[usize], output: &[usize]) -> Vec<usize> {
        let axes = input.iter().zip(strides(input)).zip(output);
        offsets(axes.map(|((&from, stride), &to)| (0..to).map(|at| at % from * stride).collect()))
    }
}

impl Definition for Tile {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], Elements::Any)?;
        rules::element(cx, &[self.repeats], Elements::Integers)?;
        let shape = self.shape(cx);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, shape| {
            let input = cx.ty(self.input).static_shape()?;
            Some(pick(&cx.ints(self.input)?, &Tile::offsets(&input, shape)))
        });
        Ok(vec![ty])
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        rules::fold_if_same_type(module, op, self.input)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            Ok(output.take(input, &Tile::offsets(input.shape(), &output.shape)))
        })
    }
}
