//! The elements of a tensor of any type, for showing and comparing them.

use half::{bf16, f16};

use crate::{DType, Element, Tensor};

/// One element, exactly: an `f64` cannot hold every 64-bit integer.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Number {
    Bool(bool),
    Integer(i128),
    Float(f64),
}

impl Tensor {
    /// The elements in row-major order.
    pub fn numbers(&self) -> Box<dyn Iterator<Item = Number> + '_> {
        fn each<T: Element>(
            tensor: &Tensor,
            number: fn(T) -> Number,
        ) -> Box<dyn Iterator<Item = Number> + '_> {
            let elements = tensor.elements::<T>();
            Box::new((0..elements.len()).map(move |position| number(elements[position])))
        }
        fn integer<T: Into<i128>>(value: T) -> Number {
            Number::Integer(value.into())
        }
        fn float<T: Into<f64>>(value: T) -> Number {
            Number::Float(value.into())
        }
        match self.dtype() {
            DType::Bool => each(self, |byte: u8| Number::Bool(byte != 0)),
            DType::I8 => each(self, integer::<i8>),
            DType::I16 => each(self, integer::<i16>),
            DType::I32 => each(self, integer::<i32>),
            DType::I64 => each(self, integer::<i64>),
            DType::U8 => each(self, integer::<u8>),
            DType::U16 => each(self, integer::<u16>),
            DType::U32 => each(self, integer::<u32>),
            DType::U64 => each(self, integer::<u64>),
            DType::F16 => each(self, float::<f16>),
            DType::BF16 => each(self, float::<bf16>),
            DType::F32 => each(self, float::<f32>),
            DType::F64 => each(self, float::<f64>),
        }
    }

    /// The index along each axis of the element at `position` in row-major order.
    pub fn index_of(&self, mut position: usize) -> Vec<usize> {
        let mut index = vec![0; self.shape().len()];
        for (coordinate, extent) in index.iter_mut().zip(self.shape()).rev() {
            (*coordinate, position) = (position % extent, position / extent);
        }
        index
    }
}

impl Number {
    /// The nearest `f64`.
    pub fn value(self) -> f64 {
        match self {
            Number::Bool(value) => value.into(),
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        }
    }

    /// A float gets five significant digits.
    pub fn text(self) -> String {
        match self {
            Number::Bool(value) => value.to_string(),
            Number::Integer(value) => value.to_string(),
            Number::Float(value) => match format!("{value:.4e}").parse().unwrap_or(value) {
                rounded if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) => {
                    rounded.to_string()
                }
                rounded => format!("{rounded:e}"),
            },
        }
    }

    /// The number with all the digits that tell it from its neighbours in `dtype`.
    pub fn exact_text(self, dtype: DType) -> String {
        match self {
            Number::Float(value) if dtype.size() < 8 => format!("{:?}", value as f32),
            Number::Float(value) => format!("{value:?}"),
            _ => self.text(),
        }
    }

    /// How far apart two numbers are. NaN equals NaN, and is infinitely far from all else, as is an
    /// infinity.
    pub fn distance(self, other: Number) -> f64 {
        if let (Number::Integer(a), Number::Integer(b)) = (self, other) {
            return a.abs_diff(b) as f64;
        }
        let (a, b) = (self.value(), other.value());
        if a == b || (a.is_nan() && b.is_nan()) {
            0.0
        } else if a.is_finite() && b.is_finite() {
            (a - b).abs()
        } else {
            f64::INFINITY
        }
    }
}
