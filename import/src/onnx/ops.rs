//! The table of ONNX operators. Each file lists a family and translates it.

mod activation;
mod attention;
mod blocks;
mod control;
mod elementwise;
mod experimental;
mod generate;
mod gguf;
mod grams;
mod indexing;
mod layout;
mod linear;
mod loss;
mod microsoft;
mod microsoft_attention;
mod microsoft_quantized;
mod ml;
mod ml_trees;
mod ml_vectors;
mod normalize;
mod packing;
mod quantize;
mod random;
mod recurrent;
mod reduce;
mod resize;
mod select;
mod sequence;
mod signal;
mod vision;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use rt_ir::Value;
use rt_runtime::DType;

use super::node::Node;
use crate::builder::Builder;
use crate::operator::{self, ANY, OperatorSet, ToMany, ToOne, Translation, check_input_count};
use crate::refusal::{Result, invalid};

const FAMILIES: &[&[Operator]] = &[
    activation::OPERATORS,
    attention::OPERATORS,
    blocks::OPERATORS,
    control::OPERATORS,
    elementwise::OPERATORS,
    experimental::OPERATORS,
    generate::OPERATORS,
    gguf::OPERATORS,
    grams::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    linear::OPERATORS,
    loss::OPERATORS,
    microsoft::OPERATORS,
    microsoft_attention::OPERATORS,
    microsoft_quantized::OPERATORS,
    ml::OPERATORS,
    ml_trees::OPERATORS,
    ml_vectors::OPERATORS,
    normalize::OPERATORS,
    packing::OPERATORS,
    quantize::OPERATORS,
    random::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    select::OPERATORS,
    sequence::OPERATORS,
    signal::OPERATORS,
    vision::OPERATORS,
    window::OPERATORS,
];

/// The newest version of the standard domain whose changes the translations know.
pub const NEWEST_OPSET: i64 = 29;

/// An operator in all its versions.
pub type Operator = operator::Operator<Onnx>;

#[derive(Clone, Copy)]
pub struct Onnx {
    /// Empty for the standard domain.
    domain: &'static str,
    takes_containers: bool,
    max_inputs: usize,
    in_f32: bool,
}

impl OperatorSet for Onnx {
    type Node<'a> = Node<'a>;
}

const STANDARD: Onnx = Onnx { domain: "", takes_containers: false, max_inputs: ANY, in_f32: false };

/// An operator with one output.
const fn op(name: &'static str, max_inputs: usize, translate: ToOne<Onnx>) -> Operator {
    Operator::new(name, Onnx { max_inputs, ..STANDARD }, Translation::<Onnx>::One(translate))
}

/// An operator with several outputs. `translate` may stop after the last that the node wants.
const fn multi(name: &'static str, max_inputs: usize, translate: ToMany<Onnx>) -> Operator {
    Operator::new(name, Onnx { max_inputs, ..STANDARD }, Translation::<Onnx>::Many(translate))
}

pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

pub fn find(domain: &str, name: &str) -> Option<&'static Operator> {
    static BY_NAME: LazyLock<HashMap<(&str, &str), &Operator>> =
        LazyLock::new(|| all().map(|op| ((op.domain(), op.name), op)).collect());
    BY_NAME.get(&(domain, name)).copied()
}

impl Operator {
    const fn in_domain(mut self, domain: &'static str) -> Self {
        self.particulars.domain = domain;
        self
    }

    /// Lets its inputs be sequences and optionals.
    const fn on_containers(mut self) -> Self {
        self.particulars.takes_containers = true;
        self
    }

    /// Gives the translation f32 in place of 16-bit floats. It is for one that mixes them with f32
    /// values of its own, or carries them round a loop, which would round them.
    const fn in_f32(mut self) -> Self {
        self.particulars.in_f32 = true;
        self
    }

    pub fn domain(&self) -> &'static str {
        self.particulars.domain
    }

    pub fn translate(&self, b: &mut Builder, mut node: Node) -> Result<Vec<Value>> {
        let Onnx { max_inputs, in_f32, takes_containers, .. } = self.particulars;
        let is_container = |&input: &Value| node.scope.containers().get(input).is_some();
        if !takes_containers && node.inputs.iter().flatten().any(is_container) {
            return Err(invalid("it takes tensors, but is given a sequence or an empty optional"));
        }
        check_input_count(node.input_count(), max_inputs)?;
        // The standard keeps names with two underscores in front for tools' own notes.
        let names = node.attributes.iter().map(|&(name, _)| name);
        self.check_attributes(self.name, names.filter(|name| !name.starts_with("__")))?;

        let dtype = node.inputs.iter().flatten().map(|&x| b.dtype(x)).find(|it| it.is_float());
        let narrow = dtype.filter(|dtype| in_f32 && matches!(dtype, DType::F16 | DType::BF16));
        if narrow.is_some() {
            node.inputs.iter_mut().flatten().for_each(|input| *input = b.widen(*input));
        }
        let mut outputs = self.apply(b, &node)?;
        for output in &mut outputs {
            if let (Some(narrow), DType::F32) = (narrow, b.dtype(*output)) {
                *output = b.cast(*output, narrow);
            }
        }
        Ok(outputs)
    }
}

/// Whether the operator `name` reads weights of under 8 bits, and 8-bit floats.
pub fn dequantizes(name: &str) -> bool {
    matches!(name, "DequantizeLinear" | "GatherBlockQuantized")
}
