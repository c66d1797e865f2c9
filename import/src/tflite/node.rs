//! What a translation is given: one operation's inputs, options and declared outputs.

use bytemuck::Pod;
use rt_ir::Value;
use rt_runtime::DType;

use super::model::{Operation, Quantization};
use super::ops::Operator;
use super::scope::Scope;
use crate::builder::Builder;
use crate::node::Inputs;
use crate::refusal::{Result, invalid};

#[derive(Clone)]
pub struct Node<'a> {
    pub operator: &'static Operator,
    pub operation: &'a Operation<'a>,
    pub inputs: Vec<Option<Argument>>,
    /// There is at least one, unless the operator is run for its effects.
    pub outputs: Vec<Outcome>,
    pub scope: &'a Scope<'a>,
}

#[derive(Clone)]
pub struct Argument {
    pub value: Value,
    pub quantization: Option<Quantization>,
}

/// An output as the model declares it. Its shape is left to inference.
#[derive(Clone)]
pub struct Outcome {
    pub dtype: DType,
    pub quantization: Option<Quantization>,
}

impl Inputs for Node<'_> {
    fn optional(&self, index: usize) -> Option<Value> {
        Some(self.optional_argument(index)?.value)
    }

    fn places(&self) -> usize {
        self.inputs.len()
    }
}

impl Node<'_> {
    /// Sizes and other plain integers sometimes carry parameters, which the kernels ignore.
    pub fn has_codes(&self) -> bool {
        self.output().quantization.is_some() && self.output().dtype.size() <= 2
    }

    pub fn output(&self) -> &Outcome {
        &self.outputs[0]
    }

    pub fn optional_argument(&self, index: usize) -> Option<&Argument> {
        self.inputs.get(index)?.as_ref()
    }

    pub fn argument(&self, index: usize) -> Result<&Argument> {
        self.optional_argument(index).ok_or_else(|| invalid(format!("it lacks input {index}")))
    }

    /// The extent of the first input's last axis, as the model has it. Where that decides what the
    /// operator is, a wrong `--input-shape` must be a fault and not another operator.
    pub fn channels(&self, b: &Builder) -> Result<Option<i64>> {
        let Some(&Some(tensor)) = self.operation.inputs.first() else { return Ok(None) };
        Ok(match self.scope.declaration(tensor).signature()?.last() {
            Some(&declared @ 1..) => Some(declared.into()),
            _ => b.known_extent(self.input(0)?, -1).filter(|&extent| extent > 0),
        })
    }

    /// The integers in an input that must be known when compiling.
    pub fn known(&self, b: &mut Builder, index: usize, name: &str) -> Result<Vec<i64>> {
        b.known_ints(self.input(index)?, name)
    }

    /// The one integer in such an input.
    pub fn axis(&self, b: &mut Builder, index: usize) -> Result<i64> {
        match self.known(b, index, "axis")?[..] {
            [axis] => Ok(axis),
            _ => Err(invalid("its axis is not one number")),
        }
    }

    pub fn int(&self, name: &str) -> Result<i64> {
        self.int_or(name, 0)
    }

    pub fn int_or(&self, name: &str, default: i32) -> Result<i64> {
        Ok(self.option(name)?.unwrap_or(default).into())
    }

    pub fn float(&self, name: &str) -> Result<f64> {
        Ok(self.option(name)?.unwrap_or(0_f32).into())
    }

    /// The value of an enumeration.
    pub fn choice(&self, name: &str) -> Result<u8> {
        Ok(self.option(name)?.unwrap_or(0))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.choice(name)? != 0)
    }

    pub fn list<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        self.operation.options.map_or(Ok(Vec::new()), |table| table.scalars(self.field(name)))
    }

    pub fn ints(&self, name: &str) -> Result<Vec<i64>> {
        Ok(self.list::<i32>(name)?.into_iter().map(i64::from).collect())
    }

    pub fn option<T: Pod>(&self, name: &str) -> Result<Option<T>> {
        self.operation.options.map_or(Ok(None), |table| table.scalar(self.field(name)))
    }

    fn field(&self, name: &str) -> usize {
        let field = self.operator.attributes().position(|option| option == name);
        field.expect("a translation reads only the options that its operator lists")
    }
}
