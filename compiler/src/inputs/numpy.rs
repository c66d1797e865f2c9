//! A change to an array, as NumPy code.

use rt_ir::infer::shape_text;
use rt_ir::{Conversion, Expr, InputChange};
use rt_runtime::DType;

/// `change` as a noun phrase, in which the user's array is called `array`.
pub fn in_numpy(change: &InputChange) -> String {
    let (name, shape) = (&change.name, shape_text(&change.shape));
    let code = converted(rearranged(change), change.conversion);
    match change.resized() {
        _ if code == "array" => format!("`{name}` as an array of {shape}"),
        Some(resized) => {
            format!("`{name}` resized to {} and given as `{code}` ({shape})", shape_text(&resized))
        }
        None if change.shape == change.given => format!("`{name}` as `{code}`"),
        None => format!("`{name}` as `{code}` ({shape})"),
    }
}

fn rearranged(change: &InputChange) -> String {
    let mut code = "array".to_owned();
    if let Some(order) = change.transposition() {
        code += &format!(".transpose({})", joined(&order));
    }
    let kept = change.axes.iter().flatten().count();
    let (added, removed) = (change.axes.len() - kept, change.given.len() - kept);
    let is_empty = change.shape.contains(&Expr::ZERO);
    if removed > 0 || (added > 0 && is_empty) {
        code += &match &change.shape[..] {
            [] => ".reshape(())".to_owned(),
            shape => format!(".reshape({})", joined(shape)),
        };
    } else if let Some(last) = change.axes.iter().rposition(Option::is_none) {
        let index =
            change.axes[..=last].iter().map(|axis| if axis.is_some() { ":" } else { "None" });
        code += &format!("[{}]", joined(&Vec::from_iter(index)));
    }
    code
}

fn converted(code: String, conversion: Option<Conversion>) -> String {
    let Some(conversion) = conversion else { return code };
    let plus = |number: i64| match number {
        0 => String::new(),
        ..0 => format!(" - {}", -number),
        _ => format!(" + {number}"),
    };
    let numbers = match conversion {
        Conversion::Quantize { to, scale, zero_point } => {
            let range = to.integer_range().expect("it gives integers");
            let (least, most) = (range.start(), range.end());
            format!("np.clip(np.round({code} / {scale}){}, {least}, {most})", plus(zero_point))
        }
        Conversion::Shift { by, .. } => format!("({code}.astype(np.int16){})", plus(by)),
        _ => code,
    };
    format!("{numbers}.astype({})", numpy_name(conversion.dtype()))
}

fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// What NumPy calls `dtype`.
fn numpy_name(dtype: DType) -> String {
    match dtype.name().split_at(1) {
        ("f", bits) => format!("np.float{bits}"),
        ("i", bits) => format!("np.int{bits}"),
        ("u", bits) => format!("np.uint{bits}"),
        _ if dtype == DType::Bool => "bool".into(),
        _ => "ml_dtypes.bfloat16".into(),
    }
}
