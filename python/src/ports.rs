//! Shapes and signatures, as Python writes them.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rt_compiler::ir::Expr;
use rt_compiler::{Extent, Signature};

/// One axis of a shape. `None` stands for one of any size.
#[derive(FromPyObject, IntoPyObject)]
pub enum Size {
    Number(i64),
    Name(String),
}

/// A name, an element type, and a shape if the rank is known.
pub type Port = (String, &'static str, Option<Vec<Option<Size>>>);

pub fn size(extent: &Extent) -> Option<Size> {
    match extent {
        Extent::Fixed(size) => Some(Size::Number(*size as i64)),
        Extent::Named(name) => Some(Size::Name(name.clone())),
        Extent::Unknown => None,
    }
}

/// The inputs, and the outputs.
pub fn ports(signature: &Signature) -> [Vec<Port>; 2] {
    let port = |port: &rt_compiler::Port| {
        let shape = port.shape.as_ref().map(|shape| shape.iter().map(size).collect());
        (port.name.clone(), port.dtype.name(), shape)
    };
    [&signature.inputs, &signature.outputs].map(|ports| ports.iter().map(port).collect())
}

pub fn extent(size: Option<Size>) -> PyResult<Expr> {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match size {
        None | Some(Size::Number(-1)) => Ok(Expr::UNKNOWN),
        Some(Size::Number(number @ 0..)) => Ok(number.into()),
        Some(Size::Name(name)) if is_name(&name) => Ok(Expr::symbol(name.as_str())),
        _ => Err(PyValueError::new_err("a size is a number from 0 up, an identifier, or None")),
    }
}
