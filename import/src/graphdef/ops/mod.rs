//! The table of TensorFlow's ops. Each file lists a family and translates it.

mod control;
mod elementwise;
mod generate;
mod image;
mod indexing;
mod layout;
mod linear;
mod normalize;
mod reduce;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use rt_ir::Value;

use super::node::Node;
use crate::builder::Builder;
use crate::refusal::{Reason, Refusal, Result, invalid, list};

const FAMILIES: &[&[Operator]] = &[
    control::OPERATORS,
    elementwise::OPERATORS,
    generate::OPERATORS,
    image::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    linear::OPERATORS,
    normalize::OPERATORS,
    reduce::OPERATORS,
    window::OPERATORS,
];

/// Attributes that only repeat the number or the types of a node's inputs.
const REDUNDANT: &str = "Index N SrcT T T_threshold Ta Targs TArgs Taxis Tb Tblock_shape Tcond \
                         Tcrops Tdim Tidx Tin Tindices TI Tk Tlen Tmultiples Tnumsegments \
                         Tpaddings Tparams Tperm Tshape Tshift U index_type";

/// How one op becomes graph ops.
pub struct Operator {
    pub name: &'static str,
    max_inputs: usize,
    /// What is refused, for the support page.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the page"))]
    pub limits: &'static str,
    /// Every attribute that the translation honours, or that cannot change its result.
    /// A node with any other is refused.
    attributes: &'static str,
    /// The names of its outputs, if it has several that are not one list.
    outputs: &'static str,
    translation: Translation,
}

enum Translation {
    One(fn(&mut Builder, &Node) -> Result<Value>),
    Many(fn(&mut Builder, &Node) -> Result<Vec<Value>>),
}

const ANY: usize = usize::MAX;

/// An op with one output.
const fn op(
    name: &'static str,
    max_inputs: usize,
    translate: fn(&mut Builder, &Node) -> Result<Value>,
) -> Operator {
    Operator::new(name, max_inputs, Translation::One(translate))
}

/// An op with several outputs.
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

pub fn find(name: &str) -> Option<&'static Operator> {
    static BY_NAME: LazyLock<HashMap<&str, &Operator>> =
        LazyLock::new(|| all().map(|op| (op.name, op)).collect());
    BY_NAME.get(name).copied()
}

impl Operator {
    const fn new(name: &'static str, max_inputs: usize, translation: Translation) -> Self {
        Self { name, max_inputs, limits: "", attributes: "", outputs: "", translation }
    }

    /// Names the attributes, with spaces between them.
    const fn with(self, attributes: &'static str) -> Self {
        Self { attributes, ..self }
    }

    /// Names the outputs, with spaces between them.
    const fn gives(self, outputs: &'static str) -> Self {
        Self { outputs, ..self }
    }

    const fn limits(self, limits: &'static str) -> Self {
        Self { limits, ..self }
    }

    pub fn attributes(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.attributes.split_whitespace()
    }

    /// Where the output that a function's body calls `name` begins.
    pub fn output_position(&self, name: &str) -> Option<usize> {
        match self.outputs {
            "" => Some(0),
            outputs => outputs.split(' ').position(|output| output == name),
        }
    }

    pub fn translate(&self, b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
        let (count, limit) = (node.inputs.len(), self.max_inputs);
        if count > limit {
            return Err(invalid(format!("it has {count} inputs, but takes at most {limit}")));
        }
        // Names with an underscore in front are notes for TensorFlow's own runtime.
        let is_unknown = |name: &&str| {
            let mut known = self.attributes().chain(REDUNDANT.split_whitespace());
            !name.starts_with('_') && known.all(|known| known != *name)
        };
        let mut names = node.proto.attributes.iter().map(|entry| entry.name.as_str());
        if let Some(name) = names.find(is_unknown) {
            let message = format!("it has the unknown attribute `{name}`");
            return Err(Refusal::new(Reason::Unsupported, message)
                .help(format!("the attributes of {} are {}", self.name, list(self.attributes())))
                .suggest(name, self.attributes()));
        }
        match self.translation {
            Translation::One(translate) => Ok(vec![translate(b, node)?]),
            Translation::Many(translate) => translate(b, node),
        }
    }
}
