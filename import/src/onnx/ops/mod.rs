//! The table of ONNX operators. Each file lists a family and translates it.

mod activation;
mod attention;
mod control;
mod elementwise;
mod generate;
mod indexing;
mod layout;
mod linear;
mod loss;
mod microsoft;
mod microsoft_attention;
mod microsoft_quantized;
mod normalize;
mod packing;
mod quantize;
mod recurrent;
mod reduce;
mod resize;
mod select;
mod signal;
mod vision;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use rt_ir::Value;
use rt_runtime::DType;

use super::node::Node;
use crate::builder::Builder;
use crate::refusal::Result;

const FAMILIES: &[&[Operator]] = &[
    activation::OPERATORS,
    attention::OPERATORS,
    control::OPERATORS,
    elementwise::OPERATORS,
    generate::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    linear::OPERATORS,
    loss::OPERATORS,
    microsoft::OPERATORS,
    microsoft_attention::OPERATORS,
    microsoft_quantized::OPERATORS,
    normalize::OPERATORS,
    packing::OPERATORS,
    quantize::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    select::OPERATORS,
    signal::OPERATORS,
    vision::OPERATORS,
    window::OPERATORS,
];

/// The oldest version of the standard domain that every operator is translated for.
pub const OLDEST_OPSET: i64 = 7;
/// The newest version of the standard domain whose changes the translations know.
pub const NEWEST_OPSET: i64 = 29;

/// How one operator, in all its versions, becomes graph ops.
pub struct Operator {
    pub name: &'static str,
    /// Empty for the standard domain.
    pub domain: &'static str,
    pub oldest_opset: i64,
    pub max_inputs: usize,
    /// What is refused, for the support page.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the page"))]
    pub limits: &'static str,
    /// Every attribute that the translation honours, or that cannot change its result.
    /// A node with any other is refused.
    attributes: &'static str,
    in_f32: bool,
    translation: Translation,
}

enum Translation {
    One(fn(&mut Builder, &Node) -> Result<Value>),
    /// May stop after the last output that the node wants.
    Many(fn(&mut Builder, &Node) -> Result<Vec<Value>>),
}

const ANY: usize = usize::MAX;

/// An operator with one output.
const fn op(
    name: &'static str,
    max_inputs: usize,
    translate: fn(&mut Builder, &Node) -> Result<Value>,
) -> Operator {
    Operator::new(name, max_inputs, Translation::One(translate))
}

/// An operator with several outputs.
const fn multi(
    name: &'static str,
    max_inputs: usize,
    translate: fn(&mut Builder, &Node) -> Result<Vec<Value>>,
) -> Operator {
    Operator::new(name, max_inputs, Translation::Many(translate))
}

pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

pub fn find(domain: &str, name: &str) -> Option<&'static Operator> {
    static BY_NAME: LazyLock<HashMap<(&str, &str), &Operator>> =
        LazyLock::new(|| all().map(|op| ((op.domain, op.name), op)).collect());
    BY_NAME.get(&(domain, name)).copied()
}

impl Operator {
    const fn new(name: &'static str, max_inputs: usize, translation: Translation) -> Self {
        let (domain, oldest_opset, limits, attributes) = ("", OLDEST_OPSET, "", "");
        Self {
            name,
            domain,
            oldest_opset,
            max_inputs,
            limits,
            attributes,
            in_f32: false,
            translation,
        }
    }

    /// Names the attributes, with spaces between them.
    const fn with(self, attributes: &'static str) -> Self {
        Self { attributes, ..self }
    }

    const fn in_domain(self, domain: &'static str) -> Self {
        Self { domain, oldest_opset: 1, ..self }
    }

    /// Says that the operator meant the same in the opsets before [`OLDEST_OPSET`].
    const fn always(self) -> Self {
        Self { oldest_opset: 1, ..self }
    }

    const fn limits(self, limits: &'static str) -> Self {
        Self { limits, ..self }
    }

    /// Computes in f32 when the first input is a 16-bit float, and rounds once at the end.
    const fn in_f32(self) -> Self {
        Self { in_f32: true, ..self }
    }

    pub fn attributes(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.attributes.split_whitespace()
    }

    pub fn translate(&self, b: &mut Builder, mut node: Node) -> Result<Vec<Value>> {
        let dtype = node.optional(0).map(|x| b.dtype(x));
        let narrow = dtype.filter(|dtype| self.in_f32 && matches!(dtype, DType::F16 | DType::BF16));
        if narrow.is_some() {
            node.inputs.iter_mut().flatten().for_each(|input| *input = b.widen(*input));
        }
        let mut outputs = match self.translation {
            Translation::One(translate) => vec![translate(b, &node)?],
            Translation::Many(translate) => translate(b, &node)?,
        };
        for output in &mut outputs {
            if let (Some(narrow), DType::F32) = (narrow, b.dtype(*output)) {
                *output = b.cast(*output, narrow);
            }
        }
        Ok(outputs)
    }
}
