//! Arithmetic, comparisons and reductions.

use rt_dialects::graph::{
    ArgKind, ArgReduce, ArgSort, Binary, BinaryKind, Cast, Compare, CompareKind, Cumulative,
    CumulativeKind, MatMul, Reduce, ReduceKind, Select, Softmax, TopK, Unary, UnaryKind,
};
use rt_ir::{Attribute, AttributeKind, Type, Value};
use rt_runtime::DType;

use super::Builder;

/// A value, or a number that takes the element type of the value that it is combined with.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// A tensor.
    Value(Value),
    /// An integer.
    Int(i64),
    /// A float.
    Float(f64),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Operand {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

/// The axes that a reduction removes.
#[derive(Clone, Copy, Debug)]
pub enum Over<'a> {
    /// These.
    Axes(&'a [i64]),
    /// All the others.
    AllBut(&'a [i64]),
}

impl Over<'_> {
    /// Every axis.
    pub const ALL: Self = Self::AllBut(&[]);
    /// The axes after batch and channel.
    pub const SPATIAL: Self = Self::AllBut(&[0, 1]);
}

macro_rules! shorthands {
    ($general:ident, $kind:ident: $($name:ident = $variant:ident),*) => {$(
        #[doc = concat!("The `", stringify!($variant), "` of `lhs` and `rhs`, element by element.")]
        pub fn $name(&mut self, lhs: impl Into<Operand>, rhs: impl Into<Operand>) -> Value {
            self.$general($kind::$variant, lhs, rhs)
        }
    )*};
}

impl Builder<'_> {
    shorthands!(binary, BinaryKind: add = Add, sub = Sub, mul = Mul, div = Div, pow = Pow);
    shorthands!(binary, BinaryKind: floor_div = FloorDiv, modulo = Mod, min = Min, max = Max);
    shorthands!(binary, BinaryKind: and = And, or = Or);
    shorthands!(compare, CompareKind: equal = Eq, less = Lt, at_most = Le);

    /// A `graph.unary`.
    pub fn unary(&mut self, kind: UnaryKind, input: Value) -> Value {
        self.emit(Unary { kind, input })
    }

    /// A `graph.binary`.
    pub fn binary(
        &mut self,
        kind: BinaryKind,
        lhs: impl Into<Operand>,
        rhs: impl Into<Operand>,
    ) -> Value {
        let (lhs, rhs) = self.pair(lhs.into(), rhs.into());
        self.emit(Binary { kind, lhs, rhs })
    }

    /// A `graph.compare`.
    pub fn compare(
        &mut self,
        kind: CompareKind,
        lhs: impl Into<Operand>,
        rhs: impl Into<Operand>,
    ) -> Value {
        let (lhs, rhs) = self.pair(lhs.into(), rhs.into());
        self.emit(Compare { kind, lhs, rhs })
    }

    /// A `graph.select`.
    pub fn select(
        &mut self,
        condition: Value,
        on_true: impl Into<Operand>,
        on_false: impl Into<Operand>,
    ) -> Value {
        let (on_true, on_false) = self.pair(on_true.into(), on_false.into());
        self.emit(Select { condition, on_true, on_false })
    }

    /// Where `low` exceeds `high`, the result is `high`.
    pub fn clamp(&mut self, x: Value, low: impl Into<Operand>, high: impl Into<Operand>) -> Value {
        let raised = self.max(x, low);
        self.min(raised, high)
    }

    /// `x * scale + shift`, without the steps that do nothing.
    pub fn affine(&mut self, x: Value, scale: f64, shift: f64) -> Value {
        let scaled = if scale == 1.0 { x } else { self.mul(x, scale) };
        if shift == 0.0 { scaled } else { self.add(scaled, shift) }
    }

    /// `x` plus `addend`, if there is one.
    pub fn add_optional(&mut self, x: Value, addend: Option<Value>) -> Value {
        addend.map_or(x, |addend| self.add(x, addend))
    }

    /// A cast that the translation needs. To a 16-bit float, it need not round.
    pub fn cast(&mut self, input: Value, to: DType) -> Value {
        let result = self.explicit_cast(input, to);
        if result != input && matches!(to, DType::F16 | DType::BF16) {
            let op = self.module.defining_op(result).expect("it was just built");
            self.module.set_attribute(op, Cast::IMPLICIT, Attribute::new(AttributeKind::Unit));
        }
        result
    }

    /// A cast that the model asks for, and which therefore rounds.
    pub fn explicit_cast(&mut self, input: Value, to: DType) -> Value {
        if self.dtype(input) == to {
            return input;
        }
        self.emit(Cast { input, to: Type::from(to) })
    }

    /// `input` with the element type of `like`.
    pub fn cast_like(&mut self, input: Value, like: Value) -> Value {
        self.cast(input, self.dtype(like))
    }

    /// `x` as f32 if it is a 16-bit float.
    pub fn widen(&mut self, x: Value) -> Value {
        match self.dtype(x) {
            DType::F16 | DType::BF16 => self.cast(x, DType::F32),
            _ => x,
        }
    }

    /// A `graph.matmul`.
    pub fn matmul(&mut self, lhs: Value, rhs: Value) -> Value {
        self.emit(MatMul { lhs, rhs })
    }

    /// A `graph.softmax`.
    pub fn softmax(&mut self, input: Value, axis: i64, log: bool) -> Value {
        self.emit(Softmax { input, axis, log })
    }

    /// A `graph.reduce`.
    pub fn reduce(&mut self, kind: ReduceKind, input: Value, over: Over, keep_dims: bool) -> Value {
        let (axes, except) = match over {
            Over::Axes([]) => return input,
            Over::Axes(axes) => (axes.to_vec(), false),
            Over::AllBut(axes) => (axes.to_vec(), true),
        };
        self.emit(Reduce { kind, input, axes, except, keep_dims })
    }

    /// The sum `over` some axes.
    pub fn sum(&mut self, input: Value, over: Over, keep_dims: bool) -> Value {
        self.reduce(ReduceKind::Sum, input, over, keep_dims)
    }

    /// A `graph.arg_reduce`.
    pub fn arg_reduce(
        &mut self,
        kind: ArgKind,
        input: Value,
        axis: i64,
        keep_dims: bool,
        last: bool,
    ) -> Value {
        self.emit(ArgReduce { kind, input, axis, keep_dims, last })
    }

    /// A `graph.cumulative`.
    pub fn cumulative(&mut self, kind: CumulativeKind, input: Value, axis: i64) -> Value {
        self.emit(Cumulative { kind, input, axis })
    }

    /// A `graph.top_k`. `count` has one element.
    pub fn top_k(&mut self, input: Value, count: Value, axis: i64, descending: bool) -> Value {
        let count = self.only_element(count);
        let count = self.resolve(count);
        self.emit(TopK { input, count, axis, descending })
    }

    /// A `graph.arg_sort`.
    pub fn arg_sort(&mut self, input: Value, axis: i64, descending: bool) -> Value {
        self.emit(ArgSort { input, axis, descending })
    }

    /// `operand` as a value. A number becomes a scalar of `dtype`.
    pub fn value(&mut self, operand: impl Into<Operand>, dtype: DType) -> Value {
        match operand.into() {
            Operand::Value(value) => value,
            Operand::Int(number) => self.int_scalar(number, dtype),
            Operand::Float(number) => self.float_scalar(number, dtype),
        }
    }

    fn pair(&mut self, lhs: Operand, rhs: Operand) -> (Value, Value) {
        let dtype = match (lhs, rhs) {
            (Operand::Value(value), _) | (_, Operand::Value(value)) => self.dtype(value),
            (Operand::Int(_), Operand::Int(_)) => DType::I64,
            _ => DType::F32,
        };
        (self.value(lhs, dtype), self.value(rhs, dtype))
    }
}
