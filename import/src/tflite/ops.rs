//! The table of TFLite operators. Each file lists a family and translates it.

mod activation;
mod arithmetic;
mod control;
mod detection;
mod elementwise;
mod indexing;
mod layout;
mod linear;
mod mediapipe;
mod recurrent;
mod reduce;
mod resize;
mod signal;
mod stablehlo;
mod state;
mod window;

use rt_ir::Value;

use super::node::{Argument, Node};
use crate::builder::Builder;
use crate::operator::{self, OperatorSet, ToMany, ToOne, Translation};
use crate::refusal::{Result, invalid, unsupported};

const FAMILIES: &[&[Operator]] = &[
    activation::OPERATORS,
    arithmetic::OPERATORS,
    control::OPERATORS,
    detection::OPERATORS,
    elementwise::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    linear::OPERATORS,
    mediapipe::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    signal::OPERATORS,
    stablehlo::OPERATORS,
    state::OPERATORS,
    window::OPERATORS,
];

/// Its name is a builtin's in the schema, or a custom operator's code. Its attributes are the fields
/// of its options, in the schema's order.
pub type Operator = operator::Operator<Tflite>;

#[derive(Clone, Copy)]
pub struct Tflite {
    pub quantized: Quantized,
    pub takes_complex: bool,
}

impl OperatorSet for Tflite {
    type Node<'a> = Node<'a>;
}

/// What a translation does about quantised tensors.
#[derive(Clone, Copy, PartialEq)]
pub enum Quantized {
    /// Nothing: it is given the reals that they stand for, and its results are quantised.
    ThroughFloats,
    /// It is given their codes, and does as TFLite's reference kernel does.
    Exact,
}

const ON_REALS: Tflite = Tflite { quantized: Quantized::ThroughFloats, takes_complex: false };

/// An operator with one output.
const fn op(name: &'static str, translate: ToOne<Tflite>) -> Operator {
    Operator::new(name, ON_REALS, Translation::<Tflite>::One(translate))
}

/// An operator with several outputs.
const fn multi(name: &'static str, translate: ToMany<Tflite>) -> Operator {
    Operator::new(name, ON_REALS, Translation::<Tflite>::Many(translate))
}

pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Operator> {
    all().find(|operator| operator.name == name)
}

/// Why the operator `name` has no translation, if there is more to say than that.
pub fn why_missing(name: &str) -> Option<String> {
    let reason = match name {
        _ if name.starts_with("Flex") => "a TensorFlow op; convert without SELECT_TF_OPS",
        "edgetpu-custom-op" => {
            "the model is compiled for an Edge TPU; use the one from before that"
        }
        _ if name.starts_with("HASHTABLE") => "it looks up strings",
        _ => return None,
    };
    Some(reason.to_owned())
}

impl Operator {
    const fn exact(mut self) -> Self {
        self.particulars.quantized = Quantized::Exact;
        self
    }

    /// Says that it only moves elements, so they may be codes or complex numbers.
    const fn moves(self) -> Self {
        self.exact().complex()
    }

    const fn complex(mut self) -> Self {
        self.particulars.takes_complex = true;
        self
    }

    pub fn translate(&self, b: &mut Builder, mut node: Node) -> Result<Vec<Value>> {
        let last = node.operation.options.and_then(|options| options.last_field());
        if let Some(field) = last.filter(|&field| field >= self.attributes().count()) {
            return Err(unsupported(format!("it has option {field} of a newer schema")));
        }
        if node.outputs.is_empty() && !matches!(self.name, "ASSIGN_VARIABLE" | "CALL_ONCE" | "IF") {
            return Err(invalid("it has no outputs"));
        }
        let through_floats = self.particulars.quantized == Quantized::ThroughFloats;
        if through_floats {
            for input in node.inputs.iter_mut().flatten() {
                // Sizes and indices sometimes carry parameters, which the kernels ignore.
                let is_code = b.dtype(input.value).size() <= 2;
                *input = Argument::plain(if is_code { input.reals(b)? } else { input.value });
            }
        }
        let mut values = self.apply(b, &node)?;
        if values.len() != node.outputs.len() {
            let (declared, computed) = (node.outputs.len(), values.len());
            return Err(invalid(format!("it has {declared} outputs, but computes {computed}")));
        }
        for (value, output) in values.iter_mut().zip(&node.outputs) {
            if through_floats && b.dtype(*value).is_float() {
                *value = output.encode(b, *value)?;
            }
            if b.dtype(*value) != output.dtype {
                let (computed, declared) = (b.dtype(*value), output.dtype);
                return Err(unsupported(format!("it gives {declared} where {computed} is usual")));
            }
        }
        Ok(values)
    }
}
