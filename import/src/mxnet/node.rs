//! What a translation is given: one node's inputs, and its attributes parsed from their text.

use std::ops::Deref;

use rt_ir::Value;
use rt_runtime::DType;

use super::symbol;
use crate::node::{AttributeOf, Attributes, Inputs, supported};
use crate::refusal::{Result, invalid, unsupported};

pub struct Node<'a> {
    pub written: &'a symbol::Node,
    pub inputs: Vec<Value>,
}

impl Deref for Node<'_> {
    type Target = symbol::Node;

    fn deref(&self) -> &symbol::Node {
        self.written
    }
}

impl Inputs for Node<'_> {
    fn optional(&self, index: usize) -> Option<Value> {
        self.inputs.get(index).copied()
    }

    fn places(&self) -> usize {
        self.inputs.len()
    }
}

impl Attributes for symbol::Node {}

/// Python's `None` counts as absent.
impl<T: Parse> AttributeOf<symbol::Node> for T {
    fn of(node: &symbol::Node, name: &str) -> Result<Option<T>> {
        let Some(text) = node.attributes.get(name) else { return Ok(None) };
        Option::<T>::parse(text.trim())
            .ok_or_else(|| invalid(format!("its `{name}` is `{text}`, which is not {}", T::KIND)))
    }
}

impl symbol::Node {
    /// The meaning of the word that the attribute holds. The first is the default.
    pub fn choice<T: Copy>(&self, name: &str, meanings: &[(&str, T)]) -> Result<T> {
        supported(name, &self.get_or(name, meanings[0].0.to_owned())?, meanings)
    }

    /// Refuses the node unless the attribute is absent or is `usual`.
    pub fn only<T: Parse + PartialEq>(&self, name: &str, usual: T) -> Result<()> {
        match self.get::<T>(name)? {
            Some(given) if given != usual => {
                Err(unsupported(format!("its `{name}` is `{}`", self.attributes[name])))
            }
            _ => Ok(()),
        }
    }
}

/// A type that an attribute's text can stand for.
pub trait Parse: Sized {
    const KIND: &str;

    fn parse(text: &str) -> Option<Self>;
}

/// MXNet's integer attributes have 32 bits, so arithmetic on these cannot overflow.
impl Parse for i64 {
    const KIND: &str = "a 32-bit integer";

    fn parse(text: &str) -> Option<Self> {
        // Python 2 marks its long integers.
        text.trim_end_matches('L').parse::<i32>().ok().map(i64::from)
    }
}

impl Parse for f64 {
    const KIND: &str = "a number";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl Parse for bool {
    const KIND: &str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        match text {
            "True" | "true" | "1" => Some(true),
            "False" | "false" | "0" => Some(false),
            _ => None,
        }
    }
}

impl Parse for String {
    const KIND: &str = "text";

    fn parse(text: &str) -> Option<Self> {
        Some(text.into())
    }
}

impl Parse for DType {
    const KIND: &str = "an element type";

    fn parse(text: &str) -> Option<Self> {
        DType::from_name(&text.replace("float", "f").replace("uint", "u").replace("int", "i"))
    }
}

impl<T: Parse> Parse for Option<T> {
    const KIND: &str = T::KIND;

    fn parse(text: &str) -> Option<Self> {
        if text == "None" { Some(None) } else { T::parse(text).map(Some) }
    }
}

/// `(1, 2)`, `[1, 2]`, `(1,)`, `()` or just `1`.
impl<T: Parse> Parse for Vec<T> {
    const KIND: &str = "a list of numbers";

    fn parse(text: &str) -> Option<Self> {
        let items = text.trim_start_matches(['(', '[']).trim_end_matches([')', ']']);
        items.trim().split_terminator(',').map(|item| T::parse(item.trim())).collect()
    }
}
