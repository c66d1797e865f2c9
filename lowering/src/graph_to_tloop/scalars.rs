//! The graph's arithmetic on one element, spelt in `arith` and `math`.

mod convert;
mod float;
mod integer;

use rt_dialects::arith;
use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_dialects::tloop::{self, ReduceKind};
use rt_ir::definition::Fields;
use rt_ir::{Expr, Type, Value};
use rt_runtime::DType;

use crate::nests::Body;

/// A scalar, with the signedness that its type in the IR lacks.
#[derive(Clone, Copy)]
pub struct Number {
    pub value: Value,
    pub dtype: DType,
}

impl Number {
    /// The type in which elements of `dtype` are computed with: halves are widened.
    pub fn working_type(dtype: DType) -> DType {
        if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
    }
}

/// Arithmetic in a nest's body. The operands of one operation have one type.
pub trait Scalars {
    /// An element of `tensor`, in its working type.
    fn load(&mut self, tensor: Value, index: &[Expr]) -> Number;
    /// An element of an output or of scratch, in its working type.
    fn load_back(&mut self, memory: Value, index: &[Expr]) -> Number;

    /// Scratch of this `shape` and `dtype`.
    fn array(&mut self, shape: &[Expr], dtype: DType) -> Value;

    /// The bool `flag` as an index, which is 0 or 1.
    fn count_if(&mut self, flag: Number) -> Expr;

    /// Writes `x` to `output`, converted to its type.
    fn store(&mut self, x: Number, output: Value, index: &[Expr]);
    /// The constant `value` in any `dtype`.
    fn integer(&mut self, value: i64, dtype: DType) -> Number;
    fn float(&mut self, value: f64, dtype: DType) -> Number;
    /// An index as an `i64`.
    fn position(&mut self, index: Expr) -> Number;
    /// An `i64` as an index.
    fn as_index(&mut self, position: Number) -> Expr;
    fn convert(&mut self, x: Number, dtype: DType) -> Number;
    fn unary(&mut self, kind: UnaryKind, x: Number) -> Number;
    fn binary(&mut self, kind: BinaryKind, a: Number, b: Number) -> Number;
    fn compare(&mut self, kind: CompareKind, a: Number, b: Number) -> Number;
    fn select(&mut self, condition: Number, on_true: Number, on_false: Number) -> Number;
    /// Like [`Body::reduce`], for a term of any working type.
    fn fold(
        &mut self,
        kind: ReduceKind,
        extents: &[Expr],
        term: impl FnOnce(&mut Body, &[Expr]) -> Number,
    ) -> Number;
}

impl Scalars for Body<'_> {
    fn load(&mut self, tensor: Value, index: &[Expr]) -> Number {
        let dtype = self.module.ty(tensor).dtype().expect("graph tensors hold numbers");
        let element = convert::only_element(self, tensor)
            .unwrap_or_else(|| Number { value: self.read(tensor, index), dtype });
        self.convert(element, Number::working_type(dtype))
    }

    fn load_back(&mut self, memory: Value, index: &[Expr]) -> Number {
        let dtype = self.module.ty(memory).dtype().expect("memory holds numbers");
        let element = Number { value: self.read_back(memory, index), dtype };
        self.convert(element, Number::working_type(dtype))
    }

    fn array(&mut self, shape: &[Expr], dtype: DType) -> Value {
        self.scratch(Type::tensor(shape, dtype.into()))
    }

    fn count_if(&mut self, flag: Number) -> Expr {
        self.is_false(flag.value).index
    }

    fn store(&mut self, x: Number, output: Value, index: &[Expr]) {
        let dtype = self.module.ty(output).dtype().expect("graph tensors hold numbers");
        let element = self.convert(x, dtype);
        self.write(element.value, output, index);
    }

    fn integer(&mut self, value: i64, dtype: DType) -> Number {
        if dtype.is_float() {
            return self.float(value as f64, dtype);
        }
        Number { value: self.value(arith::Constant::integer(value, scalar_type(dtype))), dtype }
    }

    fn float(&mut self, value: f64, dtype: DType) -> Number {
        Number { value: self.value(arith::Constant::float(value, scalar_type(dtype))), dtype }
    }

    fn position(&mut self, index: Expr) -> Number {
        match self.simplify(&[index])[0].as_constant() {
            Some(position) => self.integer(position, DType::I64),
            None => {
                let index = self.index(index);
                Number {
                    value: self.value_typed(arith::IndexCast::new(index), Type::int(64)),
                    dtype: DType::I64,
                }
            }
        }
    }

    fn as_index(&mut self, position: Number) -> Expr {
        tloop::variable(self.value_typed(arith::IndexCast::new(position.value), Type::index()))
    }

    fn convert(&mut self, x: Number, dtype: DType) -> Number {
        convert::convert(self, x, dtype)
    }

    fn unary(&mut self, kind: UnaryKind, x: Number) -> Number {
        if x.dtype.is_float() { float::unary(self, kind, x) } else { integer::unary(self, kind, x) }
    }

    fn binary(&mut self, kind: BinaryKind, a: Number, b: Number) -> Number {
        if a.dtype.is_float() {
            float::binary(self, kind, a, b)
        } else {
            integer::binary(self, kind, a, b)
        }
    }

    fn compare(&mut self, kind: CompareKind, a: Number, b: Number) -> Number {
        let value = if a.dtype.is_float() {
            self.value(arith::CmpF::new(float::predicate(kind), a.value, b.value))
        } else {
            self.value(arith::CmpI::new(integer::predicate(kind, a.dtype), a.value, b.value))
        };
        Number { value, dtype: DType::Bool }
    }

    fn select(&mut self, condition: Number, on_true: Number, on_false: Number) -> Number {
        apply_as::<arith::Select>(self, &[condition, on_true, on_false], on_true.dtype)
    }

    fn fold(
        &mut self,
        kind: ReduceKind,
        extents: &[Expr],
        term: impl FnOnce(&mut Body, &[Expr]) -> Number,
    ) -> Number {
        let mut dtype = DType::F32;
        let value = self.reduce(kind, extents, |body, index| {
            let term = term(body, index);
            dtype = term.dtype;
            if dtype.is_float() {
                term.value
            } else {
                integer::to_accumulator(body, kind, term).value
            }
        });
        if dtype.is_float() {
            Number { value, dtype }
        } else {
            integer::from_accumulator(self, kind, value, dtype)
        }
    }
}

fn scalar_type(dtype: DType) -> Type {
    tloop::scalar_type(dtype.into())
}

/// The op `T` on `operands`, giving their own type.
fn apply<T: Fields>(body: &mut Body, operands: &[Number]) -> Number {
    apply_as::<T>(body, operands, operands[0].dtype)
}

fn apply_as<T: Fields>(body: &mut Body, operands: &[Number], dtype: DType) -> Number {
    let operands: Vec<_> = operands.iter().map(|operand| operand.value).collect();
    Number { value: body.apply::<T>(&operands, scalar_type(dtype)), dtype }
}
