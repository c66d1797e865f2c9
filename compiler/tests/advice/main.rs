//! Advice can be followed blindly. Healthy models get the wrong inputs, the first fix that is
//! offered is applied, and the outputs must then be those of the healthy model.

mod mistakes;
mod models;
mod symbolic_batch;

use std::collections::BTreeMap;

use fastrand::Rng;
use rt_compiler::inputs::shape_of;
use rt_compiler::ir::{Fix, InputChange};
use rt_compiler::{
    CompileOptions, Engine, Input, LoadOptions, Model, Result, Stage, Tensor, Toolkit,
};
use rt_runtime::Blob;

use self::mistakes::Mistake;
use self::models::Healthy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    /// The model takes the wrong inputs without an error, as it would in any runtime.
    Accepted,
    Fixed,
    NoFix,
    Misled,
}

/// When the sizes become known.
#[derive(Clone, Copy, Debug)]
enum Sizes {
    WhenCompiling,
    WhenRunning,
}

#[test]
fn the_first_fix_gives_the_healthy_model_s_outputs() {
    let seeds = std::env::var("RT_MISTAKES").map_or(400, |count| count.parse().unwrap());
    let mut counts: BTreeMap<(Mistake, Outcome), usize> = BTreeMap::new();
    let mut misled = Vec::new();
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let healthy = Healthy::random(&mut rng);
        let (mistake, wrong) = mistakes::make(&healthy, &mut rng);
        let sizes = if rng.bool() { Sizes::WhenCompiling } else { Sizes::WhenRunning };
        let (outcome, said) = follow(&healthy, mistake, &wrong, sizes);
        *counts.entry((mistake, outcome)).or_default() += 1;
        if outcome == Outcome::Misled {
            let shapes = |all: &[Tensor]| Vec::from_iter(all.iter().map(|it| it.shape().to_vec()));
            misled.push(format!(
                "seed {seed}, {:?} for {:?}:\n{said}",
                shapes(&wrong),
                shapes(&healthy.inputs)
            ));
        }
    }
    counts
        .iter()
        .for_each(|((mistake, outcome), count)| println!("{mistake:?}, {outcome:?}: {count}"));
    assert!(misled.is_empty(), "{} were misled:\n{}", misled.len(), misled.join("\n\n"));
    // Offering nothing would mislead nobody.
    for mistake in Mistake::ALL {
        let count = |outcome| counts.get(&(mistake, outcome)).copied().unwrap_or(0);
        assert!(count(Outcome::Fixed) > 2 * count(Outcome::NoFix), "{mistake:?} in {counts:#?}");
    }
}

/// What comes of following the advice on the `wrong` inputs, and the message.
fn follow(
    healthy: &Healthy,
    mistake: Mistake,
    wrong: &[Tensor],
    sizes: Sizes,
) -> (Outcome, String) {
    let plain = LoadOptions::default();
    let Err(error) = run(&healthy.text, &plain, wrong, sizes) else {
        return (Outcome::Accepted, String::new());
    };
    let mut help = error.diagnostics().iter().flat_map(|it| it.help());
    let is_right = match help.find_map(|advice| advice.fix()) {
        None => return (Outcome::NoFix, error.to_string()),
        Some(Fix::MakeBatchSymbolic) => {
            let mut options = LoadOptions::default();
            options.make_batch_symbolic = true;
            let each = (0..wrong[0].shape()[0]).map(|sample| {
                let inputs: Vec<Tensor> = wrong.iter().map(|it| sample_of(it, sample)).collect();
                run(&healthy.text, &plain, &inputs, sizes)
            });
            match (run(&healthy.text, &options, wrong, sizes), each.collect::<Result<Vec<_>>>()) {
                (Ok(all), Ok(each)) => {
                    each.iter().enumerate().all(|(sample, it)| sample_of(&all, sample) == *it)
                }
                _ => false,
            }
        }
        Some(Fix::Inputs(changes)) => {
            let apply = |(name, array): (&&str, &Tensor)| match changes
                .iter()
                .find(|it| it.name == *name)
            {
                Some(change) => applied(change, array),
                None => array.clone(),
            };
            let mended: Vec<Tensor> = healthy.names.iter().zip(wrong).map(apply).collect();
            run(&healthy.text, &plain, &mended, sizes)
                .is_ok_and(|output| has_healthy_meaning(healthy, mistake, wrong, &mended, &output))
        }
        Some(_) => false,
    };
    (if is_right { Outcome::Fixed } else { Outcome::Misled }, error.to_string())
}

fn has_healthy_meaning(
    healthy: &Healthy,
    mistake: Mistake,
    wrong: &[Tensor],
    mended: &[Tensor],
    output: &Tensor,
) -> bool {
    if mistake == Mistake::Size && !healthy.has_one_size {
        // Any size that works is right, if nothing has been cut off.
        let mut axes = mended[0].shape().iter().zip(wrong[0].shape());
        return axes.all(|(new, old)| new >= old) && output.shape()[0] == wrong[0].shape()[0];
    }
    let expected =
        run(&healthy.text, &LoadOptions::default(), &healthy.inputs, Sizes::WhenRunning).unwrap();
    match mistake {
        Mistake::Size => {
            mended[0].shape() == healthy.inputs[0].shape() && output.shape() == expected.shape()
        }
        _ => *output == expected,
    }
}

/// The one output of the model in `text`.
fn run(text: &str, options: &LoadOptions, inputs: &[Tensor], sizes: Sizes) -> Result<Tensor> {
    let mut model = Model::load(&Toolkit::default(), &Input::from_text(text), options)?;
    if let Sizes::WhenCompiling = sizes {
        model.check_inputs(inputs, &[])?;
        for (port, input) in model.signature()?.inputs.iter().zip(inputs) {
            model.set_input_shape(&port.name, &shape_of(input))?;
        }
    }
    let mut options = CompileOptions::default();
    options.engine = Engine::Interpreter(Stage::Graph);
    let compiled = model.compile_as(&options)?;
    Ok(compiled.run(inputs)?.swap_remove(0))
}

/// `array` with `change` made. An axis is cut short, or is filled by repeating it.
fn applied(change: &InputChange, array: &Tensor) -> Tensor {
    let shape: Vec<usize> =
        change.shape.iter().map(|it| it.as_constant().unwrap() as usize).collect();
    gathered(array, shape, |index| {
        let mut source = vec![0; array.shape().len()];
        for (axis, &position) in change.axes.iter().zip(index) {
            if let Some(axis) = *axis {
                source[axis] = position % array.shape()[axis];
            }
        }
        source
    })
}

fn sample_of(array: &Tensor, sample: usize) -> Tensor {
    gathered(array, [&[1], &array.shape()[1..]].concat(), |index| [&[sample], &index[1..]].concat())
}

/// The tensor of `shape` whose element at each index is that of `array` at `source` of it.
fn gathered(array: &Tensor, shape: Vec<usize>, source: impl Fn(&[usize]) -> Vec<usize>) -> Tensor {
    let (count, size) = (shape.iter().product::<usize>(), array.dtype().size());
    let blank =
        Tensor::new(array.dtype(), shape.clone(), Blob::new(vec![0; count * size])).unwrap();
    let mut bytes = Vec::new();
    for position in 0..count {
        let index = source(&blank.index_of(position));
        let offset =
            index.iter().zip(array.shape()).fold(0, |offset, (at, extent)| offset * extent + at);
        bytes.extend(&array.data()[offset * size..][..size]);
    }
    Tensor::new(array.dtype(), shape, Blob::new(bytes)).unwrap()
}
