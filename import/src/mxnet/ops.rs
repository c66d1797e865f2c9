//! The table of MXNet operators. Each file lists a family and translates it.

mod detection;
mod elementwise;
mod layers;
mod layout;
mod recurrent;
mod reduce;
mod resize;
mod window;

use rt_ir::Value;

use super::node::Node;
use crate::builder::Builder;
use crate::operator::{self, OperatorSet, ToMany, ToOne, Translation};
use crate::refusal::Result;

const FAMILIES: &[&[Operator]] = &[
    detection::OPERATORS,
    elementwise::OPERATORS,
    layers::OPERATORS,
    layout::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    window::OPERATORS,
];

/// How attributes end that guide training and placement, before MXNet put such in underscores.
const NOTES: &[&str] = &["lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage"];

/// Its `name` is followed by the others that it has had.
pub type Operator = operator::Operator<Mxnet>;

#[derive(Clone, Copy)]
pub struct Mxnet {
    /// Only its first input is read. The next is a label for training.
    pub is_loss: bool,
}

impl OperatorSet for Mxnet {
    type Node<'a> = Node<'a>;
}

/// An operator with one output.
const fn op(names: &'static str, translate: ToOne<Mxnet>) -> Operator {
    Operator::new(names, Mxnet { is_loss: false }, Translation::<Mxnet>::One(translate))
}

/// An operator with several outputs.
const fn multi(names: &'static str, translate: ToMany<Mxnet>) -> Operator {
    Operator::new(names, Mxnet { is_loss: false }, Translation::<Mxnet>::Many(translate))
}

pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

pub fn find(name: &str) -> Option<&'static Operator> {
    all().find(|operator| operator.names().any(|known| known == name))
}

impl Operator {
    const fn loss(mut self) -> Self {
        self.particulars.is_loss = true;
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.name.split_whitespace()
    }

    pub fn translate(&self, b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
        let matters =
            |name: &&str| !name.starts_with("__") && !NOTES.iter().any(|note| name.ends_with(note));
        let names = node.attributes.keys().map(String::as_str);
        self.check_attributes(&node.operator, names.filter(matters))?;
        self.apply(b, node)
    }
}
