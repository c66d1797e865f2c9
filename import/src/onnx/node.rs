//! One node as its translation sees it: inputs already built, attributes typed on request.

use rt_ir::Value;
use rt_runtime::{DType, Number};

use super::proto::{self, AttributeKind};
use super::scope::Scope;
use super::tensor;
use crate::builder::Builder;
use crate::compose::codes::Codes;
use crate::node::{AttributeOf, Attributes, Inputs};
use crate::refusal::{Result, invalid, list};

#[derive(Clone)]
pub struct Node<'a> {
    /// The model's version of the operator's domain.
    pub opset: i64,
    /// `None` where an optional input is left out.
    pub inputs: Vec<Option<Value>>,
    pub input_names: &'a [String],
    /// Whether each output is read.
    pub outputs: Vec<bool>,
    pub attributes: Vec<(&'a str, &'a proto::Attribute)>,
    pub scope: &'a Scope<'a>,
}

impl Inputs for Node<'_> {
    fn optional(&self, index: usize) -> Option<Value> {
        self.inputs.get(index).copied().flatten()
    }

    fn places(&self) -> usize {
        self.inputs.len()
    }
}

impl Attributes for Node<'_> {}

impl<'a, T: FromAttribute<'a>> AttributeOf<Node<'a>> for T {
    fn of(node: &Node<'a>, name: &str) -> Result<Option<T>> {
        let Some(&(_, attribute)) = node.attributes.iter().find(|(key, _)| *key == name) else {
            return Ok(None);
        };
        let value = T::read(attribute).filter(|_| attribute.kind() == T::KIND);
        let wrong = || invalid(format!("its attribute `{name}` must be {}", T::DESCRIPTION));
        value.map(Some).ok_or_else(wrong)
    }
}

impl Node<'_> {
    /// Up to the last that is not left out.
    pub fn input_count(&self) -> usize {
        self.inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1)
    }

    /// The codes of input `index`, if it is a weight of a narrow type. It then has no value.
    pub fn narrow_codes(&self, index: usize) -> Result<Option<Codes>> {
        self.input_names.get(index).map_or(Ok(None), |name| self.scope.narrow_codes(name))
    }

    pub fn wants_output(&self, index: usize) -> bool {
        self.outputs.get(index) == Some(&true)
    }

    /// The numbers in the list `name`, or in the tensor that stands in for it.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        let stand_in = format!("{name}_as_tensor");
        let given = self.attributes.iter().find(|(key, _)| *key == name || *key == stand_in);
        let Some(tensor) = given.and_then(|(_, attribute)| attribute.tensor.as_deref()) else {
            return self.get_or(name, Vec::new());
        };
        Ok(tensor::dense(tensor, self.scope.files())?.numbers().map(Number::value).collect())
    }

    /// A required count, such as a number of groups.
    pub fn positive(&self, name: &str) -> Result<i64> {
        match self.require(name)? {
            count @ 1..=0x7fff_ffff => Ok(count),
            count => {
                Err(invalid(format!("its attribute `{name}` must be a count, but is {count}")))
            }
        }
    }

    pub fn dtype(&self, name: &str) -> Result<Option<DType>> {
        let code = self.get::<i64>(name)?.filter(|&code| code != 0);
        code.map(tensor::dtype).transpose()
    }

    /// A string attribute that names one of `options`, of which the first is the default.
    pub fn choice<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> Result<T> {
        choose(name, self.get_or(name, options[0].0)?, options)
    }

    /// Constant integers that early opsets give as the attribute `name`, and later ones as an input.
    pub fn ints_or_input(
        &self,
        b: &mut Builder,
        name: &str,
        index: usize,
    ) -> Result<Option<Vec<i64>>> {
        match self.optional(index) {
            Some(value) => b.known_ints(value, name).map(Some),
            None => self.get(name),
        }
    }

    /// Like [`Self::ints_or_input`], for integers that may be computed at run time.
    pub fn operand(&self, b: &mut Builder, name: &str, index: usize) -> Result<Value> {
        match self.get::<Vec<i64>>(name)? {
            Some(values) => Ok(b.ints(&values)),
            None => Ok(b.resolve(self.input(index)?)),
        }
    }
}

/// The value that `options` gives to `word`, which came from the attribute `name`.
pub fn choose<T: Copy>(name: &str, word: &str, options: &[(&str, T)]) -> Result<T> {
    let found = options.iter().find(|(option, _)| *option == word);
    found.map(|&(_, value)| value).ok_or_else(|| {
        let words = || options.iter().map(|&(word, _)| word);
        invalid(format!("its attribute `{name}` has the unknown value `{word}`"))
            .help(format!("the values are {}", list(words())))
            .suggest(word, words())
    })
}

/// A Rust type that one kind of attribute can be read as.
pub trait FromAttribute<'a>: Sized {
    const KIND: AttributeKind;
    const DESCRIPTION: &'static str;
    fn read(attribute: &'a proto::Attribute) -> Option<Self>;
}

macro_rules! from_attribute {
    ($($type:ty, $kind:ident, $description:literal, |$attribute:ident| $read:expr;)*) => {$(
        impl<'a> FromAttribute<'a> for $type {
            const KIND: AttributeKind = AttributeKind::$kind;
            const DESCRIPTION: &'static str = $description;
            fn read($attribute: &'a proto::Attribute) -> Option<Self> {
                $read
            }
        }
    )*};
}

from_attribute! {
    i64, Int, "an integer", |a| Some(a.int);
    bool, Int, "0 or 1", |a| Some(a.int != 0);
    f64, Float, "a float", |a| Some(a.float.into());
    &'a str, String, "a string", |a| str::from_utf8(&a.string).ok();
    Vec<i64>, Ints, "a list of integers", |a| Some(a.ints.clone());
    Vec<f64>, Floats, "a list of floats", |a| Some(a.floats.iter().map(|&f| f.into()).collect());
    Vec<&'a str>, Strings, "a list of strings",
        |a| a.strings.iter().map(|s| str::from_utf8(s).ok()).collect();
    &'a proto::Tensor, Tensor, "a tensor", |a| a.tensor.as_deref();
    &'a proto::SparseTensor, SparseTensor, "a sparse tensor", |a| a.sparse_tensor.as_deref();
    &'a proto::Graph, Graph, "a graph", |a| a.graph.as_deref();
}
