//! Ops that work on each element alone, broadcasting their operands as NumPy does.

use rt_ir::definition::Folded;
use rt_ir::eval::{Flow, Frame};
use rt_ir::infer::{Dim, Inference, Relation};
use rt_ir::interfaces::{Canonicalize, Commutative};
use rt_ir::{Definition, Expr, Module, Op, Result, Type, Value, define_op};
use rt_runtime::DType;

use super::numbers::{self, Number, broadcast_offsets, bytes_at, pick, run, spread};
use super::rules::{self, Elements, grouped};
use super::{BinaryKind, CompareKind, UnaryKind};

define_op! {
    /// Applies a function to each element. `is_nan` and `is_inf` give bools.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
    ///   %y = graph.unary relu %x : tensor<2x3xf32>
    ///   return %y : tensor<2x3xf32>
    /// }
    /// ```
    pub struct Unary = "graph.unary" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The argument.
            input: Value,
        }
        attributes {
            /// The function: `neg`, `abs`, `sign`, `relu`, `floor`, `ceil` or `round` on numbers;
            /// `not` on integers and bools; and on floats `exp`, `expm1`, `log`, `log1p`, `sqrt`,
            /// `sigmoid`, `erf`, `erfc`, `gelu`, `gelu_tanh`, `softplus`, `is_nan`, `is_inf`, or a
            /// trigonometric or hyperbolic function or its inverse.
            kind: UnaryKind,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $input attr-dict `:` type($result)";
        constructor new(kind: UnaryKind, input: Value);
    }
}

impl Definition for Unary {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.input], self.kind.takes())?;
        let is_test = matches!(self.kind, UnaryKind::IsNan | UnaryKind::IsInf);
        let ty = cx.tensor(cx.dims(self.input), if is_test { DType::Bool.into() } else { element });
        cx.follow(|cx, _| {
            let (elements, dtype) = (cx.ints(self.input)?, ty.dtype()?);
            let apply = |x: Dim| {
                let y = held_by(dtype, self.kind.on_symbolic(x, dtype));
                cx.derive(y, &[x], || format!("{}({x}) = {y}", self.kind.name()))
            };
            Some(elements.into_iter().map(apply).collect())
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            let dtype = input.dtype();
            Ok(if dtype.is_float() {
                output.floats(numbers::floats(input).into_iter().map(|x| self.kind.on_float(x)))
            } else {
                output.ints(numbers::ints(input).into_iter().map(|x| self.kind.on_int(x, dtype)))
            })
        })
    }
}

define_op! {
    /// Applies a function to each pair of elements. Integers wrap, and dividing one by zero gives
    /// 0. `min` and `max` give NaN if either element is. On floats, `floor_div` floors the rounded
    /// quotient.
    ///
    /// ```mlir
    /// func.func @main(%x: tensor<2x3xf32>, %bias: tensor<3xf32>) -> tensor<2x3xf32> {
    ///   %y = graph.binary add %x, %bias : tensor<2x3xf32>
    ///   return %y : tensor<2x3xf32>
    /// }
    /// ```
    pub struct Binary = "graph.binary" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The first argument.
            lhs: Value,
            /// The second argument.
            rhs: Value,
        }
        attributes {
            /// The function: `add`, `sub`, `mul`, `div` (integers round towards zero), `floor_div`,
            /// `rem` (with the sign of `lhs`), `mod` (with that of `rhs`), `pow`, `min`, `max`,
            /// `and`, `or`, `xor`, `shl` or `shr`.
            kind: BinaryKind,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $lhs `,` $rhs attr-dict `:` type($result)";
        constructor new(kind: BinaryKind, lhs: Value, rhs: Value);
        interfaces { Canonicalize, Commutative }
    }
}

impl Commutative for Binary {
    fn is_commutative(&self) -> bool {
        use BinaryKind::*;
        matches!(self.kind, Add | Mul | Min | Max | And | Or | Xor)
    }
}

impl Definition for Binary {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let element = rules::element(cx, &[self.lhs, self.rhs], self.kind.takes())?;
        let shape = rules::broadcast(cx, &[self.lhs, self.rhs]);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, shape| {
            let (kind, dtype) = (self.kind, ty.dtype()?);
            let pairs =
                followed(cx, self.lhs, shape)?.into_iter().zip(followed(cx, self.rhs, shape)?);
            let apply = |(a, b): (Dim, Dim)| {
                let exact = kind.on_symbolic(a, b, dtype);
                let y = held_by(dtype, exact);
                if kind.divides() && may_be_zero(b.expr()) {
                    cx.mark_provisional();
                }
                require_no_wrap(cx, dtype, y);
                let are_sizes = [a, b].iter().all(|it| it.is_never_negative());
                let may_wrap = !y.is_known()
                    && (exact.is_known() || ![a, b].iter().all(|it| is_modest(dtype, it.expr())));
                let how = || format!("{} = {y}", kind.spell(&grouped(a), &grouped(b)));
                let y = cx.derive(y, &[a, b], how);
                let is_size = kind.keeps_sizes() && are_sizes && !may_wrap;
                if is_size { y.non_negative() } else { y }
            };
            Some(pairs.map(apply).collect())
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (operands, shape) = ([self.lhs, self.rhs], &output.shape);
            Ok(if output.dtype.is_float() {
                let apply = |(a, b): (f64, f64)| match self.kind {
                    BinaryKind::FloorDiv => output.intermediate(a / b).floor(),
                    kind => kind.on_floats(a, b),
                };
                output.floats(pairs(frame, operands, shape)?.map(apply))
            } else {
                output.ints(pairs(frame, operands, shape)?.map(|(a, b)| self.kind.on_ints(a, b)))
            })
        })
    }
}

define_op! {
    /// Compares each pair of elements, giving bools. NaN is unequal to everything.
    pub struct Compare = "graph.compare" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// The left side.
            lhs: Value,
            /// The right side.
            rhs: Value,
        }
        attributes {
            /// The comparison: `eq`, `ne`, `lt`, `le`, `gt` or `ge`.
            kind: CompareKind,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "$kind $lhs `,` $rhs attr-dict `:` type($result)";
        constructor new(kind: CompareKind, lhs: Value, rhs: Value);
        interfaces { Commutative }
    }
}

impl Commutative for Compare {
    fn is_commutative(&self) -> bool {
        matches!(self.kind, CompareKind::Eq | CompareKind::Ne)
    }
}

impl Definition for Compare {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.lhs, self.rhs], Elements::Any)?;
        let shape = rules::broadcast(cx, &[self.lhs, self.rhs]);
        let ty = cx.tensor(shape, DType::Bool.into());
        cx.follow(|cx, shape| {
            let pairs =
                followed(cx, self.lhs, shape)?.into_iter().zip(followed(cx, self.rhs, shape)?);
            Some(pairs.map(|(a, b)| self.kind.on_symbolic(a, b).into()).collect())
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let (kind, operands, shape) = (self.kind, [self.lhs, self.rhs], &output.shape);
            Ok(if frame.tensor(self.lhs)?.dtype().is_float() {
                output
                    .ints(pairs::<f64>(frame, operands, shape)?.map(|(a, b)| kind.on(a, b).into()))
            } else {
                output
                    .ints(pairs::<i128>(frame, operands, shape)?.map(|(a, b)| kind.on(a, b).into()))
            })
        })
    }
}

define_op! {
    /// Chooses each element from one of two tensors.
    pub struct Select = "graph.select" [PURE, SHAPE_POLYMORPHIC] {
        operands {
            /// Bools.
            condition: Value,
            /// The elements for where `condition` is true.
            on_true: Value,
            /// The elements for where it is false.
            on_false: Value,
        }
        constructor new(condition: Value, on_true: Value, on_false: Value);
        interfaces { Canonicalize }
    }
}

impl Definition for Select {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.condition], Elements::Bools)?;
        let element = rules::element(cx, &[self.on_true, self.on_false], Elements::Any)?;
        let shape = rules::broadcast(cx, &[self.condition, self.on_true, self.on_false]);
        let ty = cx.tensor(shape, element);
        cx.follow(|cx, shape| {
            let conditions = followed(cx, self.condition, shape)?;
            let options = followed(cx, self.on_true, shape)?;
            let options = options.into_iter().zip(followed(cx, self.on_false, shape)?);
            let choose = |(condition, (a, b)): (Dim, (Dim, Dim))| match condition.as_constant() {
                Some(0) => b,
                Some(_) => a,
                None => {
                    let either = (a.expr() - b) * condition + b;
                    cx.derive(either, &[a, b], || format!("chooses between {a} and {b}"))
                }
            };
            Some(conditions.into_iter().zip(options).map(choose).collect())
        });
        Ok(vec![ty])
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let conditions = spread::<i128>(frame, self.condition, &output.shape)?;
            let options = [frame.tensor(self.on_false)?, frame.tensor(self.on_true)?];
            let offsets = options.map(|option| broadcast_offsets(option.shape(), &output.shape));
            Ok(output.bytes(conditions.iter().enumerate().map(|(index, &condition)| {
                let side = usize::from(condition != 0);
                bytes_at(options[side], offsets[side][index])
            })))
        })
    }
}

define_op! {
    /// Converts each element to another type. Floats round to the nearest float, or towards zero
    /// to an integer. Integers wrap. Anything but zero is true.
    ///
    /// A float that is too large for `i32` or `i64` saturates, and NaN gives 0. It reaches a
    /// narrower integer by way of `i32`, and `u32` by way of `i64`. So does a negative one `u64`.
    ///
    /// With the attribute `rt.implicit`, a cast to a 16-bit float only gives a value its type, and
    /// need not round. Importers mark the casts so that the model itself does not ask for.
    pub struct Cast = "graph.cast" [PURE, SHAPE_POLYMORPHIC, FOLDS_AT_ANY_SHAPE] {
        operands {
            /// What to convert.
            input: Value,
        }
        attributes {
            /// The result's element type.
            to: Type,
        }
        constructor new(input: Value, to: Type);
        interfaces { Canonicalize }
    }
}

impl Cast {
    /// The unit attribute which says that a cast to a 16-bit float need not round.
    pub const IMPLICIT: &str = "rt.implicit";
}

impl Definition for Cast {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        rules::element(cx, &[self.input], Elements::Any)?;
        let Some(dtype) = self.to.dtype().filter(|_| self.to == self.to.element()) else {
            return Err(cx.error("type::operand", format!("{} is not an element type", self.to)));
        };
        let ty = cx.tensor(cx.dims(self.input), self.to);
        cx.follow(|cx, _| {
            let convert = |x: Dim| match dtype {
                DType::Bool => CompareKind::Ne.on_symbolic(x, Expr::ZERO.into()).into(),
                _ if held_by(dtype, x.expr()).is_known() => x,
                _ => Dim::UNKNOWN,
            };
            let elements: Vec<Dim> = cx.ints(self.input)?.into_iter().map(convert).collect();
            for element in &elements {
                require_no_wrap(cx, dtype, element.expr());
            }
            Some(elements)
        });
        Ok(vec![ty])
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        let is_same = module.ty(self.input) == module.ty(module.result(op));
        if is_same { Some(Folded::Value(self.input)) } else { None }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        run(frame, self, |frame, output| {
            let input = frame.tensor(self.input)?;
            Ok(if input.dtype().is_float() {
                output.floats(numbers::floats(input))
            } else {
                output.ints(numbers::ints(input))
            })
        })
    }
}

fn pairs<T: Number>(
    frame: &Frame,
    [lhs, rhs]: [Value; 2],
    shape: &[usize],
) -> Result<impl Iterator<Item = (T, T)> + use<T>> {
    Ok(spread(frame, lhs, shape)?.into_iter().zip(spread(frame, rhs, shape)?))
}

/// The followed elements of `value`, broadcast to `shape`.
pub(super) fn followed(cx: &mut Inference, value: Value, shape: &[usize]) -> Option<Vec<Dim>> {
    let elements = cx.ints(value)?;
    Some(pick(&elements, &broadcast_offsets(&cx.ty(value).static_shape()?, shape)))
}

/// Whether the symbolic `divisor` is 0 for some sizes, where a simplified quotient is then wrong.
fn may_be_zero(divisor: Expr) -> bool {
    !divisor.terms().is_empty() && !(divisor - 1).is_never_negative()
}

/// Has a run check that the symbolic `value` fits an element of type `dtype`, if that has 32 bits.
fn require_no_wrap(cx: &mut Inference, dtype: DType, value: Expr) {
    if dtype.size() == 4 && !value.terms().is_empty() {
        let greatest = if dtype.is_signed() { i32::MAX.into() } else { i64::from(u32::MAX) };
        cx.require(greatest.into(), Relation::AtLeast, value);
    }
}

/// Whether `value` is like the arithmetic of shapes, which is followed in 32 bits or more, and
/// unlike that of a hash. An unknown value may be either, and has the benefit of the doubt.
fn is_modest(dtype: DType, value: Expr) -> bool {
    const MAX_FACTOR: u64 = 1 << 24;
    let numbers = value.terms().iter().map(|term| term.coefficient).chain([value.constant_term()]);
    dtype.size() >= 4 && numbers.map(i64::unsigned_abs).all(|number| number < MAX_FACTOR)
}

/// `value`, unless an element of type `dtype` might wrap it.
pub(super) fn held_by(dtype: DType, value: Expr) -> Expr {
    let bits = 8 * dtype.size() as u32 - u32::from(dtype.is_signed());
    let least = if dtype.is_signed() { -(1i128 << bits) } else { 0 };
    let fits = match value.as_constant() {
        Some(value) => (least..1 << bits).contains(&value.into()),
        None if dtype == DType::Bool => true,
        None => {
            is_modest(dtype, value - value.constant_term())
                && (dtype.is_signed() || value.is_never_negative())
        }
    };
    if fits { value } else { Expr::UNKNOWN }
}
