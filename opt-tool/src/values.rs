//! The values that flags take.

use std::num::NonZeroUsize;
use std::time::Duration;

use rt_ir::Expr;
use rt_runtime::{DType, Tensor};

/// Far more than any machine has cores; a larger number is a slip of the finger.
const MAX_THREADS: usize = 4096;

pub fn threads(text: &str) -> Result<NonZeroUsize, String> {
    match text.parse::<NonZeroUsize>() {
        Ok(count) if count.get() <= MAX_THREADS => Ok(count),
        _ => Err(format!("it must be from 1 to {MAX_THREADS}")),
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("it must be a number of seconds, such as 0.5")
}

pub fn tolerance(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
        _ => Err("it must be a number, and not negative"),
    }
}

/// `NAME=1x3xHxW`. The name may itself contain `=`, and a scalar has no sizes.
pub fn input_shape(text: &str) -> Result<(String, Vec<Expr>), String> {
    let (name, sizes) = text.rsplit_once('=').ok_or("write it as NAME=1x3x224x224")?;
    let has_brackets = sizes.trim().starts_with(['[', '(']);
    let sizes = sizes.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).trim();
    // `[max_len]` is one name, and `[Nx3]` and `[HxW]` are two sizes.
    let is_short = |size: &str| size.len() == 1 || size == "None" || size.parse::<i64>().is_ok();
    let is_name = has_brackets && !sizes.split(['x', '×']).map(str::trim).any(is_short);
    let each: Vec<_> = if sizes.contains(',') {
        sizes.split_terminator(',').collect()
    } else if sizes.contains(['x', '×']) && !is_name {
        sizes.split(['x', '×']).collect()
    } else {
        sizes.split_whitespace().collect()
    };
    let shape = each.into_iter().map(|size| extent(size.trim()));
    Ok((name.to_owned(), shape.collect::<Result<_, _>>()?))
}

/// `NAME=true`, `NAME=0.5`, `NAME=1,2,3`, `NAME=[1]` or `NAME=FILE.npy`.
pub fn fixed_input(text: &str) -> Result<(String, Tensor), String> {
    let (name, value) = text.rsplit_once('=').ok_or("write it as NAME=VALUE")?;
    let value = value.trim();
    if value.to_ascii_lowercase().ends_with(".npy") {
        return Ok((name.to_owned(), crate::arrays::read_one(value.as_ref())?));
    }
    let items: Vec<&str> =
        value.split([',', ' ', '[', ']', '(', ')']).filter(|it| !it.is_empty()).collect();
    let is_list = items.len() != 1 || value.contains([',', '[', '(']);
    let shape = if is_list { vec![items.len()] } else { Vec::new() };
    let integer = |item: &&str| match item.to_ascii_lowercase().as_str() {
        "true" => Some(1),
        "false" => Some(0),
        digits => digits.parse::<i64>().ok(),
    };
    if value.is_empty() {
        return Err("a value must follow the `=`".to_owned());
    }
    if let Some(integers) = items.iter().map(integer).collect::<Option<Vec<i64>>>() {
        return Ok((name.to_owned(), Tensor::from_elements(&shape, &integers)));
    }
    let float = |item: &&str| {
        item.parse::<f64>().map_err(|_| format!("`{item}` is not a number, true or false"))
    };
    let floats = items.iter().map(float).collect::<Result<Vec<f64>, _>>()?;
    Ok((name.to_owned(), Tensor::from_elements(&shape, &floats)))
}

/// The value of `--precision`.
pub fn precision(name: &str) -> Result<rt_compiler::Precision, String> {
    rt_compiler::Precision::named(name).ok_or_else(|| "the precisions are full and bf16".into())
}

/// The input and the element type of `--input-type`.
pub fn input_type(text: &str) -> Result<(String, DType), String> {
    let (name, dtype) = text.rsplit_once('=').ok_or("write it as NAME=i32")?;
    let unknown = || format!("`{dtype}` is no element type; those are like f32, i64, u8 and bool");
    Ok((name.into(), DType::from_name(dtype).ok_or_else(unknown)?))
}

/// The two names of `--state`.
pub fn state(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((output, input)) if !output.is_empty() && !input.is_empty() => {
            Ok((output.into(), input.into()))
        }
        _ => Err("write an output and an input, as in 'present.*=past_key_values.*'".into()),
    }
}

fn extent(size: &str) -> Result<Expr, String> {
    let is_name = size.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && size.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match size.parse::<i64>() {
        Ok(number @ 0..) => Ok(number.into()),
        Ok(-1) => Ok(Expr::UNKNOWN),
        // Keras prints `None` for each open size, and they need not be equal.
        Err(_) if matches!(size, "?" | "None") => Ok(Expr::UNKNOWN),
        Err(_) if is_name => Ok(Expr::symbol(size)),
        _ => Err(format!(
            "`{size}` is not a size, a name or `?`. If a name has an `x` in it, separate with commas"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_shape_has_numbers_names_and_unknowns() {
        let read = |text| input_shape(text).map(|(name, shape)| format!("{name} {shape:?}"));
        assert_eq!(read("a/b:0=Nx3x?x-1").unwrap(), "a/b:0 [N, 3, ?, ?]");
        assert_eq!(read("a=b=[1, max_len]").unwrap(), "a=b [1, max_len]");
        assert_eq!(read("a=[max_len]").unwrap(), "a [max_len]");
        assert_eq!(read("a=[Nx3]").unwrap(), "a [N, 3]");
        assert_eq!(read("a=(Hx?)").unwrap(), "a [H, ?]");
        assert_eq!(read("scalar=").unwrap(), "scalar []");
        for typed in ["a=1,3", "a=[1, 3]", "a=(1, 3,)", "a=[ 1 3]", "a=1 x 3", "a=1×3"] {
            assert_eq!(read(typed).unwrap(), "a [1, 3]");
        }
        assert_eq!(read("a=(None, None, 3)").unwrap(), "a [?, ?, 3]");
        assert_eq!(read("a=(5,)").unwrap(), "a [5]");
        for bad in ["1x3", "a=1xx3", "a=1,,3", "a=-2", "a=1.5", "a=99999999999999999999"] {
            assert!(read(bad).is_err(), "{bad}");
        }
    }
}
