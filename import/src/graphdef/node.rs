//! One node as its translation sees it: inputs already built, attributes typed on request.

use rt_ir::Value;
use rt_runtime::DType;

use super::proto::{self, Attribute};
use super::scope::Scope;
use super::tensor;
use crate::builder::Builder;
use crate::node::{AttributeOf, Attributes, Inputs, supported};
use crate::refusal::{Result, invalid};

pub struct Node<'a> {
    /// With the names of the nodes that call its function.
    pub name: &'a str,
    pub proto: &'a proto::Node,
    pub inputs: Vec<Value>,
    pub scope: &'a Scope<'a>,
}

impl Inputs for Node<'_> {
    fn optional(&self, index: usize) -> Option<Value> {
        self.inputs.get(index).copied()
    }

    fn places(&self) -> usize {
        self.inputs.len()
    }
}

impl Attributes for Node<'_> {}

impl<'a, T: FromAttribute<'a>> AttributeOf<Node<'a>> for T {
    fn of(node: &Node<'a>, name: &str) -> Result<Option<T>> {
        let wrong = || invalid(format!("its attribute `{name}` must be {}", T::DESCRIPTION));
        node.proto.attribute(name).map(|value| T::read(value).ok_or_else(wrong)).transpose()
    }
}

impl Node<'_> {
    /// Input `index`, a number that the node needs as its `name` when compiling.
    pub fn known(&self, b: &mut Builder, index: usize, name: &str) -> Result<i64> {
        match b.known_ints(self.input(index)?, name)?[..] {
            [only] if i32::try_from(only).is_ok() => Ok(only),
            _ => Err(invalid(format!("its {name} must be one 32-bit number"))),
        }
    }

    /// A required count, such as a number of outputs.
    pub fn count(&self, name: &str) -> Result<i64> {
        match self.require(name)? {
            count @ 1..=0xf_ffff => Ok(count),
            other => {
                Err(invalid(format!("its attribute `{name}` must be a count, but is {other}")))
            }
        }
    }

    pub fn dtype(&self, name: &str) -> Result<Option<DType>> {
        self.get(name)?.map(|TypeCode(code)| tensor::dtype(code)).transpose()
    }

    /// `x` in the element type that the attribute `name` gives, or else in `default`.
    pub fn cast(&self, b: &mut Builder, x: Value, name: &str, default: DType) -> Result<Value> {
        Ok(b.cast(x, self.dtype(name)?.unwrap_or(default)))
    }

    /// A string attribute that names one of `options`, of which the first is the default.
    pub fn choice<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> Result<T> {
        supported(name, self.get_or(name, options[0].0)?, options)
    }

    pub fn has_channels_last(&self) -> Result<bool> {
        let formats = [("NHWC", true), ("NDHWC", true), ("NCHW", false), ("NCDHW", false)];
        self.choice("data_format", &formats)
    }

    pub fn call(
        &self,
        b: &mut Builder,
        function: &proto::Named,
        arguments: &[Value],
    ) -> Result<Vec<Value>> {
        self.scope.call(b, self.name, &function.name, arguments)
    }
}

/// A Rust type that one kind of attribute can be read as.
pub trait FromAttribute<'a>: Sized {
    const DESCRIPTION: &'static str;
    fn read(attribute: &'a Attribute) -> Option<Self>;
}

struct TypeCode(i32);

macro_rules! from_attribute {
    ($($type:ty, $description:literal, $variant:ident($inner:ident) => $read:expr;)*) => {$(
        impl<'a> FromAttribute<'a> for $type {
            const DESCRIPTION: &'static str = $description;
            fn read(attribute: &'a Attribute) -> Option<Self> {
                let Attribute::$variant($inner) = attribute else { return None };
                $read
            }
        }
    )*};
}

// No integer attribute has a use for more than 32 bits, and sums of such cannot overflow.
from_attribute! {
    i64, "a 32-bit integer", Int(int) => narrow(int);
    bool, "a bool", Bool(flag) => Some(*flag);
    f64, "a float", Float(float) => Some((*float).into());
    TypeCode, "a type", Type(code) => Some(TypeCode(*code));
    &'a str, "a string", String(bytes) => str::from_utf8(bytes).ok();
    &'a proto::Shape, "a shape", Shape(shape) => Some(shape);
    &'a proto::Tensor, "a tensor", Tensor(tensor) => Some(tensor);
    &'a proto::Named, "a function", Function(function) => Some(function);
    &'a [proto::Named], "a list of functions", List(list) => Some(&list.functions);
    Vec<i64>, "a list of 32-bit integers", List(list) => list.ints.iter().map(narrow).collect();
    Vec<&'a str>, "a list of strings",
        List(list) => list.strings.iter().map(|bytes| str::from_utf8(bytes).ok()).collect();
}

fn narrow(int: &i64) -> Option<i64> {
    i32::try_from(*int).ok().map(i64::from)
}
