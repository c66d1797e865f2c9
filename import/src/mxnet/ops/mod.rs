//! The table of MXNet operators. Each file lists a family and translates it.

mod detection;
mod elementwise;
mod layers;
mod layout;
mod reduce;
mod resize;
mod window;

use rt_ir::Value;

use super::node::Node;
use crate::builder::Builder;
use crate::refusal::{Reason, Refusal, Result, list};

const FAMILIES: &[&[Operator]] = &[
    detection::OPERATORS,
    elementwise::OPERATORS,
    layers::OPERATORS,
    layout::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    window::OPERATORS,
];

/// How attributes end that guide training and placement, before MXNet put such in underscores.
const NOTES: &[&str] = &["lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage"];

/// How one operator becomes graph ops.
pub struct Operator {
    /// Its name, and then the others that it has had.
    names: &'static str,
    /// Only its first input is read. The next is a label for training.
    pub is_loss: bool,
    /// What is refused, for the support page.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the page"))]
    pub limits: &'static str,
    /// Every attribute that the translation honours, or that cannot change its result.
    /// A node with any other is refused.
    attributes: &'static str,
    translation: Translation,
}

enum Translation {
    One(fn(&mut Builder, &Node) -> Result<Value>),
    Many(fn(&mut Builder, &Node) -> Result<Vec<Value>>),
}

/// An operator with one output.
const fn op(names: &'static str, translate: fn(&mut Builder, &Node) -> Result<Value>) -> Operator {
    Operator::new(names, Translation::One(translate))
}

/// An operator with several outputs.
const fn multi(
    names: &'static str,
    translate: fn(&mut Builder, &Node) -> Result<Vec<Value>>,
) -> Operator {
    Operator::new(names, Translation::Many(translate))
}

pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Operator> {
    all().find(|operator| operator.names().any(|known| known == name))
}

impl Operator {
    const fn new(names: &'static str, translation: Translation) -> Self {
        Self { names, is_loss: false, limits: "", attributes: "", translation }
    }

    /// Names the attributes, with spaces between them.
    const fn with(self, attributes: &'static str) -> Self {
        Self { attributes, ..self }
    }

    const fn loss(self) -> Self {
        Self { is_loss: true, ..self }
    }

    const fn limits(self, limits: &'static str) -> Self {
        Self { limits, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.names.split_whitespace()
    }

    pub fn attributes(&self) -> impl Iterator<Item = &'static str> {
        self.attributes.split_whitespace()
    }

    pub fn translate(&self, b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
        let is_known = |name: &str| {
            name.starts_with("__")
                || NOTES.iter().any(|note| name.ends_with(note))
                || self.attributes().any(|known| known == name)
        };
        if let Some(name) = node.attributes.keys().find(|name| !is_known(name)) {
            let message = format!("it has the unknown attribute `{name}`");
            return Err(Refusal::new(Reason::Unsupported, message)
                .help(format!(
                    "the attributes of {} are {}",
                    node.operator,
                    list(self.attributes())
                ))
                .suggest(name, self.attributes()));
        }
        match self.translation {
            Translation::One(translate) => Ok(vec![translate(b, node)?]),
            Translation::Many(translate) => translate(b, node),
        }
    }
}
