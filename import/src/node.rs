//! What a translation asks of a node, in any format.

use rt_dialects::graph::{BinaryKind, CompareKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::Builder;
use crate::refusal::{Result, invalid, list, unsupported};

/// A node's inputs, which are already built.
pub trait Inputs {
    /// Input `index`, unless it is left out.
    fn optional(&self, index: usize) -> Option<Value>;

    /// How many places for inputs the node has.
    fn places(&self) -> usize;

    fn input(&self, index: usize) -> Result<Value> {
        self.optional(index).ok_or_else(|| invalid(format!("it lacks input {index}")))
    }

    /// The first `N` inputs, none of which may be left out.
    fn first<const N: usize>(&self) -> Result<[Value; N]> {
        let mut values = [self.input(0)?; N];
        for (index, value) in values.iter_mut().enumerate() {
            *value = self.input(index)?;
        }
        Ok(values)
    }

    /// The inputs from `start` on, none of which may be left out.
    fn rest(&self, start: usize) -> Result<Vec<Value>> {
        (start..self.places()).map(|index| self.input(index)).collect()
    }

    /// Every input. There is at least one.
    fn all(&self) -> Result<Vec<Value>> {
        self.input(0)?;
        self.rest(0)
    }

    /// Input `index`, which holds sizes or positions, as i64 in a form that inference can follow.
    fn sizes(&self, b: &mut Builder, index: usize) -> Result<Value> {
        let input = self.input(index)?;
        let wide = b.cast(input, DType::I64);
        Ok(if b.is_constant(input) { b.fold(wide) } else { b.resolve(wide) })
    }

    fn unary(&self, b: &mut Builder, kind: UnaryKind) -> Result<Value> {
        Ok(b.unary(kind, self.input(0)?))
    }

    fn binary(&self, b: &mut Builder, kind: BinaryKind) -> Result<Value> {
        Ok(b.binary(kind, self.input(0)?, self.input(1)?))
    }

    fn compare(&self, b: &mut Builder, kind: CompareKind) -> Result<Value> {
        Ok(b.compare(kind, self.input(0)?, self.input(1)?))
    }
}

/// A type that an attribute of the node `N` can be read as.
pub trait AttributeOf<N>: Sized {
    /// `None` if `node` has no attribute called `name`.
    fn of(node: &N, name: &str) -> Result<Option<Self>>;
}

/// A node's named attributes, typed on request.
pub trait Attributes: Sized {
    fn get<T: AttributeOf<Self>>(&self, name: &str) -> Result<Option<T>> {
        T::of(self, name)
    }

    fn get_or<T: AttributeOf<Self>>(&self, name: &str, default: T) -> Result<T> {
        Ok(self.get(name)?.unwrap_or(default))
    }

    fn require<T: AttributeOf<Self>>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| invalid(format!("it lacks the attribute `{name}`")))
    }

    fn flag(&self, name: &str) -> Result<bool>
    where
        bool: AttributeOf<Self>,
    {
        self.get_or(name, false)
    }

    /// A list of integers, empty if it is left out.
    fn ints(&self, name: &str) -> Result<Vec<i64>>
    where
        Vec<i64>: AttributeOf<Self>,
    {
        self.get_or(name, Vec::new())
    }
}

/// The meaning of `word`, from the attribute `name`, in a format that has more words than these.
pub fn supported<T: Copy>(name: &str, word: &str, meanings: &[(&str, T)]) -> Result<T> {
    let found = meanings.iter().find(|(known, _)| *known == word);
    found.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let known = list(meanings.iter().map(|&(known, _)| known));
        unsupported(format!("its `{name}` is `{word}`"))
            .help(format!("the supported values are {known}"))
    })
}
