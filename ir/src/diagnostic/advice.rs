//! Help whose fix is data, so that each client can put it in its own terms.

use std::fmt;

use rt_tensor::DType;

use crate::{Attribute, Expr, Op, Type};

/// One line of help: a sentence, in which a [`Fix`] may stand.
#[derive(Clone, Debug)]
pub struct Advice {
    pub(super) before: String,
    pub(super) fix: Option<Fix>,
    /// What stands for the fix in the sentence.
    pub(super) wording: String,
    pub(super) after: String,
}

/// Something that the user can do. A tool words it as a flag, and Python as a keyword argument.
/// Its `Display` names no client.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fix {
    /// Give these inputs, by name, these shapes.
    InputShapes(Vec<(String, Vec<Expr>)>),
    /// Give these inputs shapes of the user's choice. With no names, any inputs.
    ChooseInputShapes(Vec<String>),
    /// Choose other outputs, which cuts the model short.
    ChooseOutputs,
    /// Let ops through that no dialect defines.
    AllowUnregistered,
    /// Write the IR again, with its weights.
    KeepWeights,
    /// Compile for the target of this name.
    Target(&'static str),
    /// Give data for the input of this name.
    GiveInput(String),
    /// Change the array that was given for an input.
    ChangeArray(ArrayChange),
    /// Transpose a tensor in the model.
    Transpose {
        /// The tensor, in words.
        tensor: String,
        /// The old axis that each new one is.
        order: Vec<usize>,
    },
    /// Cast tensors in the model.
    Cast {
        /// The tensors, in words.
        tensors: String,
        /// The new element type.
        to: Type,
    },
    /// Change an attribute in the model.
    SetAttribute {
        /// The op that has it.
        op: Op,
        /// Its name.
        name: &'static str,
        /// Its new value.
        value: Attribute,
    },
}

/// What makes an array fit an input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ArrayChange {
    /// Convert its elements to this type.
    Convert(DType),
    /// Put an axis of size 1 in front.
    AddBatchAxis,
    /// Reorder its axes. Each entry is the old axis that a new one is.
    Transpose(Vec<usize>),
}

impl Advice {
    /// The sentence `before`, `fix`, `after`.
    pub fn new(before: impl Into<String>, fix: Fix, after: impl Into<String>) -> Advice {
        let wording = fix.to_string();
        Advice { before: before.into(), fix: Some(fix), wording, after: after.into() }
    }

    /// The fix, unless this is only words.
    pub fn fix(&self) -> Option<&Fix> {
        self.fix.as_ref()
    }

    /// Makes this an alternative to an earlier one.
    pub(crate) fn make_alternative(&mut self) {
        self.before.insert_str(0, "or ");
    }
}

impl<T: Into<String>> From<T> for Advice {
    fn from(text: T) -> Advice {
        Advice { before: text.into(), fix: None, wording: String::new(), after: String::new() }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.before, self.wording, self.after)
    }
}

impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::infer::{element_text, list_text, shape_text};
        match self {
            Fix::InputShapes(shapes) => {
                let each =
                    shapes.iter().map(|(name, shape)| format!("`{name}` as {}", shape_text(shape)));
                f.write_str(&list_text(each))
            }
            Fix::ChooseInputShapes(_) => f.write_str("the option for input shapes"),
            Fix::ChooseOutputs => f.write_str("the option for outputs"),
            Fix::AllowUnregistered => f.write_str("the option for unregistered ops"),
            Fix::Target(name) => write!(f, "the target `{name}`"),
            Fix::GiveInput(name) => write!(f, "give an array for `{name}`"),
            Fix::ChangeArray(ArrayChange::Convert(dtype)) => {
                write!(f, "convert the array to {dtype}")
            }
            Fix::ChangeArray(ArrayChange::AddBatchAxis) => {
                f.write_str("put an axis of size 1 in front")
            }
            Fix::ChangeArray(ArrayChange::Transpose(order)) => {
                write!(f, "transpose it by {order:?}")
            }
            Fix::KeepWeights => f.write_str("its weights"),
            Fix::Transpose { tensor, order } => write!(f, "transpose {tensor} by {order:?}"),
            Fix::Cast { tensors, to } => write!(f, "cast {tensors} to {}", element_text(*to)),
            Fix::SetAttribute { name, value, .. } => match value.as_integer() {
                Some(integer) => write!(f, "{name} = {integer}"),
                None => write!(f, "{name} = {value}"),
            },
        }
    }
}
