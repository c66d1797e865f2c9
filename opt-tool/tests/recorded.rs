//! Replays, through `rt-run`, what TensorFlow and Keras computed for small models.
//!
//! The scripts in `import/tests` record the cases. `RT_CASES=NAME,NAME` runs only some.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../import/tests/data");

/// An element may be off by this much, times one more than its magnitude.
const TOLERANCE: f64 = 1e-5;

#[test]
fn graphdef_interpreted() {
    replay("graphdef", |_| "graphdef.pb".into(), Mode::Interpreted);
}

#[test]
fn graphdef_compiled() {
    replay("graphdef", |_| "graphdef.pb".into(), Mode::Compiled);
}

#[test]
fn graphdef_with_a_symbolic_batch() {
    replay("graphdef", |_| "graphdef.pb".into(), Mode::SymbolicBatch);
}

#[test]
fn keras_interpreted() {
    replay("keras", |case| case.into(), Mode::Interpreted);
}

#[test]
fn keras_compiled() {
    replay("keras", |case| case.into(), Mode::Compiled);
}

#[test]
fn keras_with_a_symbolic_batch() {
    replay("keras", |case| case.into(), Mode::SymbolicBatch);
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Interpreted,
    Compiled,
    /// Compiled with the first extent of each input that has several as a symbol.
    SymbolicBatch,
}

#[derive(Default)]
struct Case<'a> {
    inputs: BTreeMap<String, TensorView<'a>>,
    outputs: BTreeMap<String, TensorView<'a>>,
}

/// Runs every case of `recording`, whose model `model_of` names.
fn replay(recording: &str, model_of: fn(&str) -> PathBuf, mode: Mode) {
    let bytes = fs::read(format!("{DATA}/{recording}.safetensors")).unwrap();
    let mut cases: BTreeMap<String, Case> = BTreeMap::new();
    for (key, tensor) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        let [case, role, name] = Vec::from_iter(key.splitn(3, '/')).try_into().unwrap();
        let Case { inputs, outputs } = cases.entry(case.into()).or_default();
        (if role == "input" { inputs } else { outputs }).insert(name.into(), tensor);
    }
    assert!(!cases.is_empty());
    if let Ok(chosen) = std::env::var("RT_CASES") {
        cases.retain(|name, _| chosen.split(',').any(|chosen| chosen == name));
    }
    let failure = |(name, case): (&String, &Case)| {
        let why = case.run(&Path::new(DATA).join(model_of(name)), mode).err()?;
        Some(format!("{name}: {why}"))
    };
    let failures = Vec::from_iter(cases.iter().filter_map(failure));
    assert!(failures.is_empty(), "{} cases fail:\n{}", failures.len(), failures.join("\n"));
}

impl Case<'_> {
    fn run(&self, model: &Path, mode: Mode) -> Result<(), String> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_rt-run"));
        command.arg(model).args(["--threads", "1", "--output-dir"]).arg(folder.path());
        let mut has_symbols = false;
        for (index, (name, tensor)) in self.inputs.iter().enumerate() {
            let path = folder.path().join(format!("input_{index}.npy"));
            fs::write(&path, npy(tensor)).unwrap();
            command.arg("--input").arg(format!("{name}={}", path.display()));
            if let (Mode::SymbolicBatch, [batch, rest @ ..]) = (mode, tensor.shape())
                && !rest.is_empty()
            {
                let rest: String = rest.iter().map(|extent| format!("x{extent}")).collect();
                command.arg("--input-shape").arg(format!("{name}=N{batch}{rest}"));
                has_symbols = true;
            }
        }
        for name in self.outputs.keys() {
            command.args(["--output", name]);
        }
        match mode {
            Mode::Interpreted => _ = command.arg("--interpret=graph"),
            Mode::Compiled => {}
            Mode::SymbolicBatch if has_symbols => _ = command.arg("--keep-dynamic"),
            Mode::SymbolicBatch => return Ok(()),
        }
        let ran = command.output().unwrap();
        if !ran.status.success() {
            return Err(String::from_utf8_lossy(&ran.stderr).into_owned());
        }
        self.outputs.iter().enumerate().try_for_each(|(index, (name, expected))| {
            let found = fs::read(folder.path().join(format!("output_{index}.npy"))).unwrap();
            compare(&found, expected).map_err(|why| format!("`{name}` {why}"))
        })
    }
}

fn compare(mut file: &[u8], expected: &TensorView) -> Result<(), String> {
    let header = npyz::NpyHeader::from_reader(&mut file).unwrap();
    let shape = Vec::from_iter(header.shape().iter().map(|&extent| extent as usize));
    let element = header.dtype().descr();
    if shape != expected.shape() || !element.contains(&type_code(expected.dtype())) {
        return Err(format!(
            "is {element} {shape:?}, not {} {:?}",
            expected.dtype(),
            expected.shape()
        ));
    }
    if expected.dtype() != Dtype::F32 {
        let difference = || format!("has the bytes {file:?}, not {:?}", expected.data());
        return (file == expected.data()).then_some(()).ok_or_else(difference);
    }
    let floats = |bytes: &[u8]| {
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&bits| f64::from(f32::from_le_bytes(bits))))
    };
    for (at, (found, wanted)) in floats(file).into_iter().zip(floats(expected.data())).enumerate() {
        let is_close =
            wanted.is_finite() && (found - wanted).abs() <= TOLERANCE * (1.0 + wanted.abs());
        if !(is_close || found == wanted || (found.is_nan() && wanted.is_nan())) {
            return Err(format!("has {found} at {at}, not {wanted}"));
        }
    }
    Ok(())
}

fn npy(tensor: &TensorView) -> Vec<u8> {
    let shape: String = tensor.shape().iter().map(|extent| format!("{extent},")).collect();
    let code = type_code(tensor.dtype());
    let header = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({shape})}}\n");
    let length = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), tensor.data()].concat()
}

/// NumPy's name for `dtype`, such as `f4`.
fn type_code(dtype: Dtype) -> String {
    format!("{}{}", dtype.to_string()[..1].to_lowercase(), dtype.bitsize() / 8)
}
