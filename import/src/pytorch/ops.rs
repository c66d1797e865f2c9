//! The table of ATen operators. Each file lists a family and translates it.
//!
//! A row serves all the overloads of its name, and also its in-place form `name_`. A view's row also
//! serves `name_copy`. Results are converted to the types that the program records, so PyTorch's rules
//! of promotion are needed only where a result does not show them.

mod activation;
mod creation;
mod elementwise;
mod indexing;
mod layout;
mod linear;
mod normalize;
mod recurrent;
mod reduce;
mod resize;
mod window;

use std::collections::HashMap;
use std::sync::LazyLock;

use rt_ir::Value;
use serde_json::Value as Json;

use super::node::Node;
use super::schema::{self, is_contiguous, items};
use crate::builder::Builder;
use crate::operator::{self, OperatorSet, ToMany, ToOne, Translation};
use crate::refusal::Result;

const FAMILIES: &[&[Operator]] = &[
    activation::OPERATORS,
    creation::OPERATORS,
    elementwise::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    linear::OPERATORS,
    normalize::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    window::OPERATORS,
];

/// What the names of operators start with. Python's own work on symbolic sizes.
const NAMESPACES: [&str; 5] =
    ["torch.ops.aten.", "torch.ops.prims.", "_operator.", "math.", "torch."];

/// Its `name` may be several, with spaces between them.
pub type Operator = operator::Operator<Aten>;

#[derive(Clone, Copy)]
pub struct Aten {
    pub aliasing: Aliasing,
}

/// Whether the results share memory with the first argument.
#[derive(Clone, Copy)]
pub enum Aliasing {
    Fresh,
    /// The result is that tensor.
    Same,
    /// It is, unless its type or its strides must change.
    SameOrCopy,
    /// It has the same elements in the same order.
    Reshape,
    /// It has, but is a copy if no strides can say that.
    ReshapeOrCopy,
    /// It is a part, which this function replaces.
    Part(fn(&mut Builder, &Node, Value) -> Result<Value>),
    /// Any other view.
    View,
}

impl OperatorSet for Aten {
    type Node<'a> = Node<'a>;
}

/// An operator with one result.
const fn op(names: &'static str, translate: ToOne<Aten>) -> Operator {
    Operator::new(names, Aten { aliasing: Aliasing::Fresh }, Translation::<Aten>::One(translate))
}

/// An operator with any number of results. `translate` may stop after the last that is read.
const fn multi(names: &'static str, translate: ToMany<Aten>) -> Operator {
    Operator::new(names, Aten { aliasing: Aliasing::Fresh }, Translation::<Aten>::Many(translate))
}

impl Operator {
    const fn aliasing(mut self, aliasing: Aliasing) -> Self {
        self.particulars.aliasing = aliasing;
        self
    }
}

pub fn all() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.iter().copied().flatten()
}

/// One form of an operator.
pub struct Found {
    pub operator: &'static Operator,
    pub is_in_place: bool,
    is_copy: bool,
}

/// The operator for a node's `target`, such as `torch.ops.aten.add_.Tensor`.
pub fn find(target: &str) -> Option<Found> {
    static BY_NAME: LazyLock<HashMap<&str, &Operator>> = LazyLock::new(|| {
        all().flat_map(|op| op.name.split_whitespace().map(move |name| (name, op))).collect()
    });

    let name =
        NAMESPACES.iter().find_map(|prefix| target.strip_prefix(prefix))?.split('.').next()?;
    let form = |name: &str, is_in_place, is_copy| {
        Some(Found { operator: BY_NAME.get(name)?, is_in_place, is_copy })
    };
    form(name, false, false)
        .or_else(|| form(&format!("__{}", name.strip_prefix("__i")?), true, false))
        .or_else(|| form(name.strip_suffix('_')?, true, false))
        .or_else(|| form(name.strip_suffix("_copy")?, false, true))
}

impl Found {
    /// Whether the results of `node`, in `graph`, are views of its first argument.
    pub fn shares_memory(&self, node: &Json, graph: &Json) -> bool {
        let meta = |argument: &Json| {
            schema::names(argument)
                .first()
                .map_or(&Json::Null, |name| &graph["tensor_values"][*name])
        };
        let (input, output) = (meta(&node["inputs"][0]["arg"]), meta(&node["outputs"]));
        let asks_for_copy = items(&node["inputs"])
            .iter()
            .any(|input| input["name"] == "copy" && input["arg"]["as_bool"] == true);
        match self.operator.particulars.aliasing {
            _ if self.is_copy => false,
            Aliasing::Fresh => false,
            Aliasing::SameOrCopy => {
                !asks_for_copy
                    && input["dtype"] == output["dtype"]
                    && input["strides"] == output["strides"]
            }
            // A copy is contiguous, and a view is just if what it shows is.
            Aliasing::ReshapeOrCopy => is_contiguous(input) || !is_contiguous(output),
            Aliasing::Same | Aliasing::Reshape | Aliasing::Part(_) | Aliasing::View => true,
        }
    }
}
