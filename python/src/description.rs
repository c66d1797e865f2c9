//! What a model's file says about itself.

use pyo3::prelude::*;
use rt_compiler::Toolkit;
use rt_compiler::import::{DeclaredPort, MapKey};

use crate::errors::unlocked;
use crate::ir::Origin;
use crate::ports::{Size, size};

/// A name, an element type, a shape, and the keys of a list of maps.
type Port = (String, Option<&'static str>, Option<Vec<Option<Size>>>, Vec<Key>);

#[derive(IntoPyObject)]
enum Key {
    Number(i64),
    Text(String),
}

/// It becomes a `dict`.
#[derive(IntoPyObject)]
pub struct Description {
    producer: String,
    domain: String,
    version: i64,
    doc: String,
    graph_name: String,
    graph_doc: String,
    metadata: Vec<(String, String)>,
    inputs: Vec<Port>,
    optional_inputs: Vec<Port>,
    outputs: Vec<Port>,
}

#[pyfunction]
pub fn describe(py: Python, origin: Origin) -> PyResult<Option<Description>> {
    let described = unlocked(py, || Ok(origin.open(&Toolkit::default())?.describe()))?;
    Ok(described.map(|it| Description {
        producer: it.producer,
        domain: it.domain,
        version: it.version,
        doc: it.doc,
        graph_name: it.graph_name,
        graph_doc: it.graph_doc,
        metadata: it.metadata,
        inputs: it.inputs.into_iter().map(port).collect(),
        optional_inputs: it.optional_inputs.into_iter().map(port).collect(),
        outputs: it.outputs.into_iter().map(port).collect(),
    }))
}

fn port(port: DeclaredPort) -> Port {
    let key = |key| match key {
        MapKey::Number(number) => Key::Number(number),
        MapKey::Text(text) => Key::Text(text),
    };
    let shape = port.shape.map(|shape| shape.iter().map(size).collect());
    (port.name, port.dtype.map(|it| it.name()), shape, port.keys.into_iter().map(key).collect())
}
