//! Help whose fix is data, so that each client can put it in its own terms.

use std::fmt;

use super::InputChange;
use crate::{Attribute, Op, Type};

/// One line of help: a sentence, in which a [`Fix`] may stand.
#[derive(Clone, Debug)]
pub struct Advice {
    pub(super) before: String,
    pub(super) fix: Option<Fix>,
    /// What stands for the fix in the sentence.
    pub(super) wording: String,
    pub(super) after: String,
    /// A word that was written, and the one that was probably meant.
    respelling: Option<(String, String)>,
}

/// Something that the user can do. A tool words it as a flag, and Python as a keyword argument.
/// Its `Display` names no client.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fix {
    /// Change what these inputs are given.
    Inputs(Vec<InputChange>),
    /// Give these inputs shapes of the user's choice. With no names, any inputs.
    ChooseInputShapes(Vec<String>),
    /// Choose other outputs, which cuts the model short.
    ChooseOutputs,
    /// Name a C compiler.
    ChooseCCompiler,
    /// Name the libraries that have a model's C kernels.
    GiveLibraries,
    /// Let ops through that no dialect defines.
    AllowUnregistered,
    /// Write the IR again, with its weights.
    KeepWeights,
    /// Compile for the target of this name.
    Target(&'static str),
    /// Give data for the input of this name.
    GiveInput(String),
    /// Give the inputs that passes are checked on.
    GiveSample,
    /// Allow a pass to change the results by more.
    SetTolerance,
    /// Fix the input of this name to a value, when the model is loaded.
    SetInput {
        /// The input.
        name: String,
        /// A value that has been seen to work, if the input is a flag.
        value: Option<bool>,
    },
    /// Make the model's batch symbolic, when it is loaded.
    MakeBatchSymbolic,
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

impl Advice {
    /// The sentence `before`, `fix`, `after`.
    pub fn new(before: impl Into<String>, fix: Fix, after: impl Into<String>) -> Advice {
        let wording = fix.to_string();
        Advice {
            before: before.into(),
            fix: Some(fix),
            wording,
            after: after.into(),
            respelling: None,
        }
    }

    pub(super) fn did_you_mean(written: &str, meant: &str) -> Advice {
        let respelling = Some((written.into(), meant.into()));
        Advice { respelling, ..format!("did you mean `{meant}`?").into() }
    }

    /// The word that was written and the one that was probably meant, if that is the advice.
    pub fn respelling(&self) -> Option<(&str, &str)> {
        self.respelling.as_ref().map(|(written, meant)| (written.as_str(), meant.as_str()))
    }

    /// The fix, unless this is only words.
    pub fn fix(&self) -> Option<&Fix> {
        self.fix.as_ref()
    }

    /// Why the fix is needed: what the sentence says before ": with".
    pub fn reason(&self) -> Option<&str> {
        self.before.strip_suffix(": with ")
    }

    /// Makes this an alternative to an earlier one.
    pub fn make_alternative(&mut self) {
        self.before.insert_str(0, "or ");
    }
}

impl<T: Into<String>> From<T> for Advice {
    fn from(text: T) -> Advice {
        let (wording, after) = (String::new(), String::new());
        Advice { before: text.into(), fix: None, wording, after, respelling: None }
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.before, self.wording, self.after)
    }
}

impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::infer::{element_text, list_text};
        match self {
            Fix::Inputs(changes) => {
                f.write_str(&list_text(changes.iter().map(ToString::to_string)))
            }
            Fix::ChooseInputShapes(_) => f.write_str("the option for input shapes"),
            Fix::ChooseOutputs => f.write_str("the option for outputs"),
            Fix::ChooseCCompiler => f.write_str("the option for the C compiler"),
            Fix::GiveLibraries => f.write_str("the option for shared libraries"),
            Fix::AllowUnregistered => f.write_str("the option for unregistered ops"),
            Fix::Target(name) => write!(f, "the target `{name}`"),
            Fix::GiveInput(name) => write!(f, "give an array for `{name}`"),
            Fix::SetInput { name, value: Some(value) } => write!(f, "`{name}` fixed to {value}"),
            Fix::SetInput { name, value: None } => write!(f, "a fixed value for `{name}`"),
            Fix::MakeBatchSymbolic => f.write_str("the option that makes the batch symbolic"),
            Fix::GiveSample => f.write_str("the option for inputs"),
            Fix::SetTolerance => f.write_str("the options `rtol` and `atol`"),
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
