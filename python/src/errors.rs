//! Diagnostics as exceptions, with their fixes in Python's terms.

use pyo3::prelude::*;
use rt_compiler::inputs::in_numpy;
use rt_compiler::ir::{Expr, Fix};
use rt_compiler::runtime::OutOfMemory;

pyo3::import_exception!(rtir, Error);

pub fn raised(error: impl Into<rt_compiler::Error>) -> PyErr {
    let error = error.into().worded(in_python);
    Error::new_err((error.to_string(), error.code()))
}

/// Runs `work` while other Python threads run.
pub fn unlocked<T: Send>(
    py: Python,
    work: impl FnOnce() -> rt_compiler::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| OutOfMemory::catch(work)?).map_err(raised)
}

/// `fix` as a keyword argument, unless its own words do as well.
pub fn in_python(fix: &Fix) -> Option<String> {
    let input_shapes =
        |entries: Vec<String>| Some(format!("`input_shapes={{{}}}`", entries.join(", ")));
    match fix {
        Fix::Inputs(changes) if changes.iter().all(|it| it.is_array) => {
            Some(changes.iter().map(in_numpy).collect::<Vec<_>>().join(" and "))
        }
        Fix::Inputs(changes) => input_shapes(
            changes
                .iter()
                .map(|it| format!("{}: {}", quoted(&it.name), sizes(&it.shape)))
                .collect(),
        ),
        Fix::ChooseInputShapes(names) if names.is_empty() => Some("`input_shapes`".to_owned()),
        Fix::ChooseInputShapes(names) => {
            input_shapes(names.iter().map(|name| format!("{}: [...]", quoted(name))).collect())
        }
        Fix::ChooseOutputs => Some("`outputs=[...]`".to_owned()),
        Fix::AllowUnregistered => Some("`allow_unregistered=True`".to_owned()),
        Fix::GiveLibraries => Some("`shared_libs`".to_owned()),
        Fix::KeepWeights => Some("`module.text()`".to_owned()),
        Fix::Target(name) => Some(format!("`target={}`", quoted(name))),
        Fix::SetInput { name, value } => {
            let value = value.map_or("...", |value| if value { "True" } else { "False" });
            Some(format!("`fixed_inputs={{{}: {value}}}`", quoted(name)))
        }
        Fix::MakeBatchSymbolic => Some("`rtir.load(..., make_batch_symbolic=True)`".to_owned()),
        Fix::GiveSample => Some("`rtir.Semantics(inputs={...})`".to_owned()),
        Fix::SetTolerance => Some("`rtol` and `atol` of `rtir.Semantics`".to_owned()),
        Fix::ChooseCCompiler => Some("`cc=`".to_owned()),
        _ => None,
    }
}

/// `[1, 3, "H", None]`.
fn sizes(shape: &[Expr]) -> String {
    let size = |extent: &Expr| {
        let text = extent.to_string();
        if extent.as_constant().is_some() {
            text
        } else if text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            quoted(&text)
        } else {
            "None".to_owned()
        }
    };
    format!("[{}]", shape.iter().map(size).collect::<Vec<_>>().join(", "))
}

/// `text` as a literal that Python reads back.
fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => literal.extend(['\\', c]),
            _ if c.is_control() => literal += &format!("\\x{:02x}", u32::from(c)),
            _ => literal.push(c),
        }
    }
    literal + "\""
}
