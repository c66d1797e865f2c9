//! A `.mlp` file is a stack of layers. Each line has a name, a kind, and that kind's numbers:
//!
//! | Kind | Numbers |
//! |---|---|
//! | `input` | The width. This is the first line |
//! | `dense` | The new width, and then the matrix, row by row |
//! | `bias` | One for each column |
//! | `relu` | None |

use rt_dialects::graph::UnaryKind;
use rt_import::{Builder, Importer, Input, ModelFile, Reason, Refusal, invalid, unsupported};
use rt_ir::{Expr, Value};
use rt_runtime::{DType, Tensor};

pub struct Mlp;

impl Importer for Mlp {
    fn claims(&self, file: &ModelFile) -> bool {
        file.extension() == "mlp"
    }

    fn translate(&self, builder: &mut Builder, file: &ModelFile) -> Result<(), Vec<Refusal>> {
        let malformed =
            |what| Refusal::new(Reason::Malformed, format!("{} {what}", file.path().display()));
        let bytes = file.read()?;
        let text = str::from_utf8(&bytes).map_err(|_| malformed("is not UTF-8"))?;
        let mut last = None;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let words: Vec<_> = line.split_whitespace().collect();
            let [name, kind, ref numbers @ ..] = words[..] else {
                return Err(malformed("has a line without a kind").into());
            };
            let results = builder.node(name, |builder| match last {
                None => input(builder, name, kind, numbers),
                Some((_, x)) => Ok(vec![layer(builder, x, kind, numbers)?]),
            });
            last = Some((name, results.map_err(|refusal| refusal.about("layer", name))?[0]));
        }
        let (name, value) = last.ok_or_else(|| malformed("has no layers"))?;
        builder.output(name, value);
        Ok(())
    }
}

fn input(
    builder: &mut Builder,
    name: &str,
    kind: &str,
    numbers: &[&str],
) -> Result<Vec<Value>, Refusal> {
    let ("input", [width]) = (kind, numbers) else {
        return Err(invalid("it comes first, so it must be an `input` with a width"));
    };
    let shape = vec![Expr::symbol("batch"), (count(width)? as i64).into()];
    builder.inputs(&[Input { name, dtype: DType::F32, shape: Some(shape) }])
}

/// Shapes that do not fit are left to `--infer-types`, which explains them.
fn layer(builder: &mut Builder, x: Value, kind: &str, numbers: &[&str]) -> Result<Value, Refusal> {
    match (kind, numbers) {
        ("dense", [width, weights @ ..]) => {
            let width = count(width)?;
            if !weights.len().is_multiple_of(width) {
                return Err(invalid("its matrix has a short row"));
            }
            let matrix = Tensor::from_elements(&[weights.len() / width, width], &floats(weights)?);
            let matrix = builder.constant(matrix);
            Ok(builder.matmul(x, matrix))
        }
        ("bias", _) => {
            let bias = builder.constant(Tensor::from_elements(&[numbers.len()], &floats(numbers)?));
            Ok(builder.add(x, bias))
        }
        ("relu", []) => Ok(builder.unary(UnaryKind::Relu, x)),
        _ => Err(unsupported(format!("it is a `{kind}` with {} numbers", numbers.len()))),
    }
}

fn count(word: &str) -> Result<usize, Refusal> {
    match word.parse::<u32>() {
        Ok(count @ 1..) => Ok(count as usize),
        _ => Err(invalid(format!("its width is `{word}`"))),
    }
}

fn floats(words: &[&str]) -> Result<Vec<f32>, Refusal> {
    let parse =
        |word: &&str| word.parse().map_err(|_| invalid(format!("it has `{word}` for a number")));
    words.iter().map(parse).collect()
}
