//! Resource variables, and random numbers. The user's seed decides those, and not the ones in a node.

use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, extents};
use crate::compose::random;
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::node::Node;

pub const OPERATORS: &[Operator] =
    &[
        multi("ASSIGN_VARIABLE", assign).limits("in a loop or a branch").exact(),
        multi("CALL_ONCE", |b, node| node.scope.initialize(b, node.int("init_subgraph_index")?))
            .with("init_subgraph_index"),
        op("READ_VARIABLE", |b, node| {
            let name = node.scope.resource(node.operation)?;
            let handle = node.scope.model.variables.borrow().get(name).copied();
            Ok(b.read_variable(handle.ok_or_else(|| {
                invalid(format!("it reads `{name}` before anything assigns that"))
            })?))
        })
        .exact(),
        // A scope notes a well-formed one itself.
        op("VAR_HANDLE", |_, _| Err(invalid("it does not name one variable")))
            .with("container shared_name"),
        op("MULTINOMIAL", |b, node| {
            let count = node.sizes(b, 1)?;
            let classes = random::categorical(b, node.input(0)?, count.into());
            Ok(b.cast(classes, node.output().dtype))
        })
        .with("seed seed2"),
        op("RANDOM_STANDARD_NORMAL", |b, node| {
            node.sizes(b, 0).map(|shape| random::normal(b, extents![shape], DType::F32))
        })
        .with("seed seed2"),
        op("RANDOM_UNIFORM", |b, node| {
            node.sizes(b, 0).map(|shape| random::uniform(b, extents![shape], DType::F32))
        })
        .with("seed seed2"),
    ];

fn assign(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (name, value) = (node.scope.resource(node.operation)?, node.input(1)?);
    let mut variables = node.scope.model.variables.borrow_mut();
    let handle = match variables.get(name) {
        Some(_) if node.scope.is_initializer => {
            return Err(unsupported(format!("it initialises `{name}` twice")));
        }
        Some(&handle) => handle,
        None => b.variable(name, value)?,
    };
    variables.insert(name.to_owned(), handle);
    if !node.scope.is_initializer {
        b.write_variable(handle, value)?;
    }
    Ok(Vec::new())
}
