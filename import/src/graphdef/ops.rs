//! The table of TensorFlow's ops. Each file lists a family and translates it.

mod control;
mod elementwise;
mod generate;
mod image;
mod indexing;
mod layout;
mod linear;
mod lists;
mod normalize;
mod reduce;
mod resample;
mod segments;
mod signal;
mod state;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use rt_ir::Value;

pub use self::lists::Writes;
use super::node::Node;
use crate::builder::Builder;
use crate::operator::{self, ANY, OperatorSet, ToMany, ToOne, Translation, check_input_count};
use crate::refusal::{Result, unsupported};

const FAMILIES: &[&[Operator]] = &[
    control::OPERATORS,
    elementwise::OPERATORS,
    generate::OPERATORS,
    image::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    linear::OPERATORS,
    lists::OPERATORS,
    normalize::OPERATORS,
    reduce::OPERATORS,
    resample::OPERATORS,
    segments::OPERATORS,
    signal::OPERATORS,
    state::OPERATORS,
    window::OPERATORS,
];

/// Attributes that only repeat the number or the types of a node's inputs.
const REDUNDANT: &str = "Index N SrcT T T_threshold Ta Targs TArgs Taxis Tb Tblock_shape Tcond \
                         Tcrops Tdim Tidx Tin Tindices TI Tk Tlen Tmultiples Tnumsegments \
                         Tpaddings Tparams Tperm Tshape Tsegmentids Tshift U index_type";

pub type Operator = operator::Operator<GraphDef>;

#[derive(Clone, Copy)]
pub struct GraphDef {
    max_inputs: usize,
    /// The names of its outputs, if it has several that are not one list.
    outputs: &'static str,
}

impl OperatorSet for GraphDef {
    type Node<'a> = Node<'a>;
}

/// An op with one output.
const fn op(name: &'static str, max_inputs: usize, translate: ToOne<GraphDef>) -> Operator {
    Operator::new(
        name,
        GraphDef { max_inputs, outputs: "" },
        Translation::<GraphDef>::One(translate),
    )
}

/// An op with several outputs.
const fn multi(name: &'static str, max_inputs: usize, translate: ToMany<GraphDef>) -> Operator {
    Operator::new(
        name,
        GraphDef { max_inputs, outputs: "" },
        Translation::<GraphDef>::Many(translate),
    )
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
    /// Names the outputs, with spaces between them.
    const fn gives(mut self, outputs: &'static str) -> Self {
        self.particulars.outputs = outputs;
        self
    }

    /// Where the output that a function's body calls `name` begins.
    pub fn output_position(&self, name: &str) -> Option<usize> {
        match self.particulars.outputs {
            "" => Some(0),
            outputs => outputs.split(' ').position(|output| output == name),
        }
    }

    pub fn translate(&self, b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
        check_input_count(node.inputs.len(), self.particulars.max_inputs)?;
        // Names with an underscore in front are notes for TensorFlow's own runtime.
        let matters = |name: &&str| {
            !name.starts_with('_') && REDUNDANT.split_whitespace().all(|known| known != *name)
        };
        let names = node.proto.attributes.iter().map(|entry| entry.name.as_str());
        self.check_attributes(self.name, names.filter(matters))?;

        let model = node.scope.model;
        if node.inputs.iter().any(|&input| model.containers.get(input).is_some())
            && !takes_lists(self.name)
        {
            return Err(unsupported(
                "it is given a list that grows, or a tensor whose rank depends on a branch",
            ));
        }
        if node.inputs.iter().any(|input| model.complex.borrow().contains(input))
            && !passes_on(self.name)
        {
            return signal::on_complex(b, node, self);
        }
        self.apply(b, node)
    }
}

/// Whether the op `name` gives its inputs to a function or to its outputs, whatever they are.
fn passes_on(name: &str) -> bool {
    name.starts_with("Identity") || name.ends_with("PartitionedCall") || name.ends_with("If")
}

fn takes_lists(name: &str) -> bool {
    passes_on(name)
        || name.ends_with("While")
        || lists::GROWING.split(' ').any(|listed| listed == name)
}
