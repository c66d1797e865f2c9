//! What a translation is given: one node's inputs, and its attributes parsed from their text.

use std::ops::Deref;

use rt_ir::Value;
use rt_runtime::DType;

use super::symbol;
use crate::refusal::{Result, invalid, list, unsupported};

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

impl Node<'_> {
    pub fn input(&self, index: usize) -> Result<Value> {
        self.inputs.get(index).copied().ok_or_else(|| invalid(format!("it lacks input {index}")))
    }

    pub fn first<const N: usize>(&self) -> Result<[Value; N]> {
        self.input(N - 1)?;
        Ok(std::array::from_fn(|index| self.inputs[index]))
    }

    /// Every input. There is at least one.
    pub fn all(&self) -> Result<&[Value]> {
        self.input(0).map(|_| &self.inputs[..])
    }
}

impl symbol::Node {
    /// `None` if the attribute is absent, or is Python's `None`.
    pub fn get<T: Parse>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.attributes.get(name) else { return Ok(None) };
        Option::<T>::parse(text.trim())
            .ok_or_else(|| invalid(format!("its `{name}` is `{text}`, which is not {}", T::KIND)))
    }

    pub fn get_or<T: Parse>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.get(name)?.unwrap_or(default))
    }

    pub fn require<T: Parse>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| invalid(format!("it lacks the attribute `{name}`")))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.get_or(name, false)
    }

    /// It is empty if it is absent.
    pub fn ints(&self, name: &str) -> Result<Vec<i64>> {
        self.get_or(name, Vec::new())
    }

    /// The meaning of the word that the attribute holds. The first is the default.
    pub fn choice<T: Copy>(&self, name: &str, meanings: &[(&str, T)]) -> Result<T> {
        let word = self.get_or(name, meanings[0].0.to_owned())?;
        let found = meanings.iter().find(|(known, _)| *known == word);
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let known = list(meanings.iter().map(|&(known, _)| known));
            unsupported(format!("its `{name}` is `{word}`"))
                .help(format!("the supported values are {known}"))
        })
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
