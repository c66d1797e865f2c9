//! Fixes as the user of a tool would type them.

use rt_compiler::inputs::in_numpy;
use rt_ir::{Expr, Fix};

/// `fix` in terms of flags and files, unless its own words do as well.
pub fn as_flags(fix: &Fix) -> Option<String> {
    let joined = |flags: Vec<String>| Some(flags.join(" "));
    match fix {
        Fix::Inputs(changes) => {
            let each = changes.iter().map(|change| {
                if change.is_array {
                    return in_numpy(change);
                }
                format!("--input-shape {}", argument(&change.name, &sizes(&change.shape)))
            });
            let separator = if changes.iter().any(|it| it.is_array) { " and " } else { " " };
            Some(each.collect::<Vec<_>>().join(separator))
        }
        Fix::ChooseInputShapes(names) if names.is_empty() => Some("--input-shape".to_owned()),
        Fix::ChooseInputShapes(names) => joined(
            names.iter().map(|name| format!("--input-shape {}", argument(name, "SHAPE"))).collect(),
        ),
        Fix::ChooseOutputs => Some("--output".to_owned()),
        Fix::AllowUnregistered => Some("--allow-unregistered-dialect".to_owned()),
        Fix::KeepWeights => {
            Some("`-o FILE`, and with `--weights-file FILE` to keep it small".to_owned())
        }
        Fix::Target(name) => Some(format!("--target {name}")),
        Fix::GiveInput(name) => Some(format!("add --input {}", argument(name, "FILE.npy"))),
        Fix::SetInput { name, value } => {
            let value = value.map_or("VALUE".to_owned(), |value| value.to_string());
            Some(format!("--set {}", argument(name, &value)))
        }
        Fix::MakeBatchSymbolic => Some("--make-batch-symbolic".to_owned()),
        Fix::GiveSample => Some("--input".to_owned()),
        Fix::SetTolerance => Some("--semantics-rtol and --semantics-atol".to_owned()),
        Fix::GiveLibraries => Some("--shared-libs".to_owned()),
        Fix::ChooseCCompiler => Some("--cc".to_owned()),
        _ => None,
    }
}

/// `NAME=VALUE` as one word for a shell, whatever the model has called its input.
fn argument(name: &str, value: &str) -> String {
    let text = format!("{name}={value}");
    if text.chars().all(|c| c.is_alphanumeric() || "=_-./:,+@%".contains(c)) {
        return text;
    }
    format!("'{}'", text.replace('\'', r"'\''"))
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
