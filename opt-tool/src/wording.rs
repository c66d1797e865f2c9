//! Fixes as the user of a tool would type them.

use rt_compiler::inputs::in_numpy;
use rt_ir::{Expr, Fix};

/// `fix` in terms of flags and files, unless its own words do as well.
pub fn as_flags(fix: &Fix) -> Option<String> {
    let joined = |flags: Vec<String>| Some(flags.join(" "));
    match fix {
        Fix::InputShapes(shapes) => joined(
            shapes
                .iter()
                .map(|(name, shape)| format!("--input-shape {name}={}", sizes(shape)))
                .collect(),
        ),
        Fix::ChooseInputShapes(names) if names.is_empty() => Some("--input-shape".to_owned()),
        Fix::ChooseInputShapes(names) => {
            joined(names.iter().map(|name| format!("--input-shape {name}=SHAPE")).collect())
        }
        Fix::ChooseOutputs => Some("--output".to_owned()),
        Fix::AllowUnregistered => Some("--allow-unregistered-dialect".to_owned()),
        Fix::KeepWeights => {
            Some("`-o FILE`, and with `--weights-file FILE` to keep it small".to_owned())
        }
        Fix::Target(name) => Some(format!("--target {name}")),
        Fix::GiveInput(name) => Some(format!("add --input {name}=FILE.npy")),
        Fix::ChangeArray(change) => Some(format!("save {}", in_numpy(change)?)),
        _ => None,
    }
}

/// `1x3xHxW`. An extent that this spelling would garble is left open.
fn sizes(shape: &[Expr]) -> String {
    let size = |extent: &Expr| {
        let text = extent.to_string();
        let is_plain = text.chars().all(|c| c != 'x' && (c.is_ascii_alphanumeric() || c == '_'));
        if is_plain { text } else { "?".to_owned() }
    };
    shape.iter().map(size).collect::<Vec<_>>().join("x")
}
