//! Ops that combine the elements along some axes.

use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::{Definition, Expr, Result, Type, Value, define_enum, define_op};
use rt_runtime::{DType, Tensor};

use super::BinaryKind;
use super::elementwise::held_by;
use super::numbers::{self, Number, run};
use super::rules::{self, Elements};

define_enum! {
    /// How [`Reduce`] combines elements.
    pub enum ReduceKind {
        /// Their sum.
        Sum = "sum",
        /// Their mean. Integers are summed in 64 bits, and round towards zero.
        Mean = "mean",
        /// Their product.
        Prod = "prod",
        /// The least; NaN if any is.
        Min = "min",
        /// The greatest; NaN if any is.
        Max = "max",
    }
}

impl ReduceKind {
    fn step(self) -> BinaryKind {
        match self {
            ReduceKind::Sum | ReduceKind::Mean => BinaryKind::Add,
            ReduceKind::Prod => BinaryKind::Mul,
            ReduceKind::Min => BinaryKind::Min,
            ReduceKind::Max => BinaryKind::Max,
        }
    }

    fn float_identity(self) -> f64 {
        match self {
            ReduceKind::Sum | ReduceKind::Mean => 0.0,
            ReduceKind::Prod => 1.0,
            ReduceKind::Min => f64::INFINITY,
            ReduceKind::Max => f64::NEG_INFINITY,
        }
    }

    pub(super) fn int_identity(self, dtype: DType) -> i128 {
        let width = if dtype == DType::Bool { 1 } else { 8 * dtype.size() };
        let limit = 1 << (width - usize::from(dtype.is_signed()));
        match self {
            ReduceKind::Min => limit - 1,
            ReduceKind::Max if dtype.is_signed() => -limit,
            ReduceKind::Prod => 1,
            _ => 0,
        }
    }
}

define_op! {
    /// Combines the elements along some axes. Over no elements, `min` gives the type's greatest
    /// value and `max` its least.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<1x8x7x7xf32>) -> tensor<1x8xf32> {
    ///   %y = graph.reduce mean %x {axes = [2, 3]} : tensor<1x8xf32>
    ///   return %y : tensor<1x8xf32>
    /// }
    /// ```
    pub struct Reduce = "graph.reduce" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to reduce.
            input: Value,
        }
        attributes {
            /// How: `sum`, `mean`, `prod`, `min` or `max`.
            kind: ReduceKind,
            /// The axes to reduce.
            axes: Vec<i64> = Vec::new(),
            /// Reduces all the other axes instead, which needs no knowledge of the rank.
            except: bool = false,
            /// Keeps each reduced axis, with extent 1.
            keep_dims: bool = false,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $input attr-dict `:` type($result)";
        constructor new(kind: ReduceKind, input: Value);
    }
}

impl Reduce {
    /// The axes that are reduced in an input of rank `rank`, in rising order.
    pub fn reduced_axes(&self, rank: usize) -> Option<Vec<usize>> {
        let named = rules::positions(&self.axes, rank)?;
        Some((0..rank).filter(|axis| named.contains(axis) != self.except).collect())
    }

    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let is_total = self.except && self.axes.is_empty() && !self.keep_dims;
        let dims = cx.dims(self.input).or(is_total.then(Vec::new))?;
        rules::axes(cx, "axes", &self.axes, dims.len())?;
        Some(without(&dims, &self.reduced_axes(dims.len())?, self.keep_dims))
    }

    /// The elements of a tensor of shape `shape`, in the groups that are combined.
    fn grouped<T: Copy>(&self, shape: &[usize], elements: &[T]) -> Vec<Vec<T>> {
        let reduced = self.reduced_axes(shape.len()).expect("the rule checked");
        grouped(shape, &reduced, elements)
    }

    fn combine_symbolic(&self, cx: &mut Inference, group: &[Dim], dtype: DType) -> Dim {
        let extreme = |a: Dim, b: Dim| self.kind.step().on_symbolic(a, b, dtype).into();
        let total = match self.kind {
            ReduceKind::Sum => rules::sum(cx, group),
            ReduceKind::Prod => rules::product(cx, group),
            ReduceKind::Mean => Dim::UNKNOWN,
            _ => group.iter().copied().reduce(extreme).unwrap_or(Dim::UNKNOWN),
        };
        if held_by(dtype, total.expr()).is_known() { total } else { Dim::UNKNOWN }
    }
}

impl Definition for Reduce {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], self.kind.step().takes())?;
        let shape = self.shape(cx);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, _| {
            let (elements, dtype) = (cx.ints(self.input)?, ty.dtype()?);
            let groups = self.grouped(&cx.ty(self.input).static_shape()?, &elements);
            Some(groups.iter().map(|group| self.combine_symbolic(cx, group, dtype)).collect())
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (input, step) = (frame.tensor(self.input)?, self.kind.step());
            let divisor = |length: usize| if self.kind == ReduceKind::Mean { length } else { 1 };
            Ok(if output.dtype.is_float() {
                let start = self.kind.float_identity();
                output.floats(self.grouped(input.shape(), &f64::read(input)).iter().map(|group| {
                    let total = group.iter().fold(start, |a, &b| step.on_floats(a, b));
                    total / divisor(group.len()) as f64
                }))
            } else {
                let start = self.kind.int_identity(output.dtype);
                output.ints(self.grouped(input.shape(), &i128::read(input)).iter().map(|group| {
                    let total = group.iter().fold(start, |a, &b| step.on_ints(a, b));
                    let total = match output.dtype {
                        DType::U64 => i128::from(total as u64),
                        _ => i128::from(total as i64),
                    };
                    total.checked_div(divisor(group.len()) as i128).unwrap_or(0)
                }))
            })
        })
    }
}

define_enum! {
    /// Which element [`ArgReduce`] looks for.
    pub enum ArgKind {
        /// The least.
        Min = "min",
        /// The greatest.
        Max = "max",
    }
}

define_op! {
    /// The position, as `i64`, of the least or greatest element along one axis. Each element is
    /// compared with the best so far, so a NaN only wins if it comes first.
    pub struct ArgReduce = "graph.arg_reduce" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// What to search.
            input: Value,
        }
        attributes {
            /// What to look for: `min` or `max`.
            kind: ArgKind,
            /// The axis to search along, which must not be empty.
            axis: i64,
            /// Keeps that axis, with extent 1.
            keep_dims: bool = false,
            /// Of equal elements, takes the last and not the first.
            last: bool = false,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $input attr-dict `:` type($result)";
        constructor new(kind: ArgKind, input: Value, axis: i64);
    }
}

impl ArgReduce {
    fn shape(&self, cx: &mut Inference) -> Option<Vec<Dim>> {
        let dims = cx.dims(self.input)?;
        let axis = rules::axis(cx, self.axis, dims.len())?;
        if !cx.require(dims[axis].expr(), Relation::AtLeast, Expr::ONE) {
            let fault = Fault::new("shape::index", "searches an axis that has no elements")
                .at_attribute("axis", format!("this axis has extent {}", dims[axis]));
            cx.report(fault.because([dims[axis]]));
        }
        Some(without(&dims, &[axis], self.keep_dims))
    }

    fn search<T: Number>(&self, input: &Tensor) -> Vec<i128> {
        let axis = rules::position(self.axis, input.shape().len()).expect("the rule checked");
        let beats = |new: T, best: T| match self.kind {
            _ if new == best => self.last,
            ArgKind::Min => new < best,
            ArgKind::Max => new > best,
        };
        let best_of = |group: &Vec<T>| {
            let better = |best: usize, at| if beats(group[at], group[best]) { at } else { best };
            (1..group.len()).fold(0, better) as i128
        };
        grouped(input.shape(), &[axis], &T::read(input)).iter().map(best_of).collect()
    }
}

impl Definition for ArgReduce {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.input], Elements::Any)?;
        let shape = self.shape(cx);
        Ok(vec![cx.tensor(shape, DType::I64.into())])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            Ok(output.ints(if input.dtype().is_float() {
                self.search::<f64>(input)
            } else {
                self.search::<i128>(input)
            }))
        })
    }
}

fn without(dims: &[Dim], reduced: &[usize], keep_dims: bool) -> Vec<Dim> {
    let remains = |(axis, &dim)| {
        if reduced.contains(&axis) {
            if keep_dims { Some(Dim::ONE) } else { None }
        } else {
            Some(dim)
        }
    };
    dims.iter().enumerate().filter_map(remains).collect()
}

fn grouped<T: Copy>(shape: &[usize], reduced: &[usize], elements: &[T]) -> Vec<Vec<T>> {
    let (starts, members) = numbers::groups(shape, reduced);
    let group = |start: usize| members.iter().map(|member| elements[start + member]).collect();
    starts.into_iter().map(group).collect()
}
