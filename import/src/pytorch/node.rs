//! One node as its translation sees it: arguments by the names in the operator's schema.

use rt_ir::Value;
use rt_runtime::DType;
use serde_json::Value as Json;

use super::schema::{is_contiguous, items};

use crate::builder::{Builder, Operand};
use crate::refusal::{Result, invalid, unsupported};

#[derive(Clone)]
pub enum Argument<'a> {
    Tensor(Value),
    /// A number or a bool. A symbolic one is a scalar value.
    Scalar(Operand),
    /// Numbers, or tensors of which some may be `None`.
    List(Vec<Option<Operand>>),
    Text(&'a str),
    /// A device, a layout or a type, which a result's type already tells.
    Other,
}

#[derive(Clone)]
pub struct Node<'a> {
    /// Those that are given and are not `None`, in the schema's order.
    pub arguments: Vec<(&'a str, Argument<'a>)>,
    /// The type of each result, and whether anything reads it.
    pub results: Vec<(DType, bool)>,
    /// What the program records of the first argument, if that is a tensor.
    pub meta: &'a Json,
}

impl<'a> Node<'a> {
    /// The same node, with `first` as its first argument.
    pub fn on(&self, first: Value) -> Node<'a> {
        let mut node = self.clone();
        node.arguments[0].1 = Argument::Tensor(first);
        node
    }

    fn get(&self, name: &str) -> Option<&Argument<'a>> {
        self.arguments.iter().find(|(own, _)| *own == name).map(|(_, argument)| argument)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The type of the first result.
    pub fn dtype(&self) -> DType {
        self.results.first().map_or(DType::F32, |&(dtype, _)| dtype)
    }

    /// Whether the first argument has the size 1 along `axis`, whatever the inputs' sizes are.
    pub fn is_unit(&self, axis: i64) -> bool {
        let sizes = items(&self.meta["sizes"]);
        let position = if axis < 0 { axis + sizes.len() as i64 } else { axis };
        sizes.get(position as usize).is_some_and(|size| size["as_int"] == 1)
    }

    /// Whether the first argument's elements lie in order, from the start of its storage.
    pub fn is_on_whole_storage(&self) -> bool {
        is_contiguous(self.meta) && self.meta["storage_offset"]["as_int"] == 0
    }

    pub fn wants(&self, result: usize) -> bool {
        self.results.get(result).is_some_and(|&(_, is_read)| is_read)
    }

    /// The tensor or number at `position`.
    pub fn at(&self, position: usize) -> Result<Operand> {
        let name = self.arguments.get(position).map(|&(name, _)| name);
        name.and_then(|name| self.operand(name))
            .ok_or_else(|| invalid(format!("it lacks argument {position}")))
    }

    /// Whether the argument at `position` is a tensor, and not a number.
    pub fn is_tensor(&self, position: usize) -> bool {
        matches!(self.arguments.get(position), Some((_, Argument::Tensor(_))))
    }

    /// The first argument, which is a tensor.
    pub fn x(&self) -> Result<Value> {
        match self.at(0)? {
            Operand::Value(value) => Ok(value),
            _ => Err(invalid("its first argument must be a tensor")),
        }
    }

    /// The argument at `position`, in the result's type.
    pub fn converted(&self, b: &mut Builder, position: usize) -> Result<Value> {
        Ok(convert(b, self.at(position)?, self.dtype()))
    }

    /// The tensor or number `name`.
    pub fn operand(&self, name: &str) -> Option<Operand> {
        match *self.get(name)? {
            Argument::Tensor(value) => Some(value.into()),
            Argument::Scalar(operand) => Some(operand),
            _ => None,
        }
    }

    pub fn required(&self, name: &str) -> Result<Operand> {
        self.operand(name).ok_or_else(|| invalid(format!("it lacks its `{name}`")))
    }

    pub fn optional(&self, name: &str) -> Option<Value> {
        match self.operand(name)? {
            Operand::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn tensor(&self, name: &str) -> Result<Value> {
        self.optional(name).ok_or_else(|| invalid(format!("it lacks the tensor `{name}`")))
    }

    /// The items of the list `name`. One number is a list of one, and `None` an empty one.
    pub fn list(&self, name: &str) -> Vec<Option<Operand>> {
        match self.get(name) {
            Some(Argument::List(items)) => items.clone(),
            _ => self.operand(name).into_iter().map(Some).collect(),
        }
    }

    pub fn sizes(&self, name: &str) -> Vec<Operand> {
        self.list(name).into_iter().flatten().collect()
    }

    pub fn tensors(&self, name: &str) -> Result<Vec<Value>> {
        let tensor = |item| match item {
            Some(Operand::Value(value)) => Ok(value),
            _ => Err(invalid(format!("its `{name}` must be tensors"))),
        };
        let tensors = self.list(name).into_iter().map(tensor).collect::<Result<Vec<_>>>()?;
        if tensors.is_empty() { Err(invalid(format!("it has no `{name}`"))) } else { Ok(tensors) }
    }

    /// The list `name`, of numbers that are written out and of a size that cannot overflow.
    pub fn ints(&self, name: &str) -> Result<Vec<i64>> {
        let number = |item| match item {
            Operand::Int(number) if i32::try_from(number).is_ok() => Ok(number),
            _ => Err(unsupported(format!("its `{name}` is symbolic or very large"))),
        };
        self.sizes(name).into_iter().map(number).collect()
    }

    /// Like [`Node::ints`], with one for each of `count` axes. A single number stands for all.
    pub fn each(&self, name: &str, count: usize, default: i64) -> Result<Vec<i64>> {
        match self.ints(name)?[..] {
            [] => Ok(vec![default; count]),
            [all] => Ok(vec![all; count]),
            ref listed if listed.len() == count => Ok(listed.to_vec()),
            _ => Err(invalid(format!("its `{name}` must have {count} numbers"))),
        }
    }

    pub fn int(&self, name: &str, default: i64) -> Result<i64> {
        Ok(self.each(name, 1, default)?[0])
    }

    /// The axis `name` of `x`, counted from the first. A scalar counts as having one.
    pub fn axis(&self, b: &Builder, x: Value, name: &str, default: i64) -> Result<i64> {
        if b.rank(x)? == 0 { Ok(0) } else { b.axis(x, self.int(name, default)?) }
    }

    pub fn float(&self, name: &str, default: f64) -> Result<f64> {
        match self.operand(name) {
            None => Ok(default),
            Some(Operand::Int(number)) => Ok(number as f64),
            Some(Operand::Float(number)) => Ok(number),
            Some(Operand::Value(_)) => Err(unsupported(format!("its `{name}` is symbolic"))),
        }
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.int(name, default.into())? != 0)
    }

    pub fn word(&self, name: &str) -> Option<&'a str> {
        match self.get(name)? {
            Argument::Text(word) => Some(word),
            _ => None,
        }
    }
}

/// `operand` as a tensor of `dtype`.
pub fn convert(b: &mut Builder, operand: Operand, dtype: DType) -> Value {
    let value = match operand {
        Operand::Float(number) if dtype == DType::Bool => b.value(i64::from(number != 0.0), dtype),
        _ => b.value(operand, dtype),
    };
    b.cast(value, dtype)
}
