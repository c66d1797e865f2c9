//! Runs small models, and compares with what their own runtimes computed. Where those stopped with
//! an error, so must rt.
//!
//! The scripts in `import/tests` wrote the archives. `RT_CASE=PREFIX` runs only some cases.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use npyz::{Deserialize, NpyFile};
use safetensors::SafeTensors;
use serde_json::Value;

/// For floats, on top of each case's absolute tolerance.
const RELATIVE_TOLERANCE: f64 = 1e-4;

const INTERPRETED: &[&str] = &["--interpret=graph"];

#[test]
fn tflite_interpreted() {
    run_all("tflite", INTERPRETED);
}

#[test]
fn tflite_compiled() {
    run_all("tflite", &[]);
}

#[test]
fn mxnet_interpreted() {
    run_all("mxnet", INTERPRETED);
}

#[test]
fn mxnet_compiled() {
    run_all("mxnet", &[]);
}

#[test]
fn tensorflow_and_keras_interpreted() {
    run_all("tensorflow_edges", INTERPRETED);
}

#[test]
fn tensorflow_and_keras_compiled() {
    run_all("tensorflow_edges", &[]);
}

fn run_all(format: &str, flags: &[&str]) {
    let path = format!("{}/../import/tests/data/{format}.safetensors", env!("CARGO_MANIFEST_DIR"));
    let bytes = std::fs::read(path).unwrap();
    let mut cases: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (name, file) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        let (case, name) = name.split_once('/').unwrap();
        cases.entry(case.into()).or_default().push((name.to_owned(), file.data()));
    }
    let prefix = std::env::var("RT_CASE").unwrap_or_default();
    let mut failures = Vec::new();
    for (case, files) in cases.iter().filter(|(case, _)| case.starts_with(&prefix)) {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, data)| std::fs::write(folder.path().join(name), data).unwrap());
        failures.extend(run(folder.path(), flags).err().map(|why| format!("{case}: {why}")));
    }
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}

fn run(folder: &Path, flags: &[&str]) -> Result<(), String> {
    let spec: Value =
        serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rt-run"));
    command.current_dir(folder).arg(spec["model"].as_str().unwrap()).args(flags);
    for (index, name) in spec["inputs"].as_array().unwrap().iter().enumerate() {
        command.arg(format!("--input={}=input_{index}.npy", name.as_str().unwrap()));
    }
    let ran = command.arg("--output-dir=actual").output().unwrap();
    if spec["stops"] == true {
        let is_refused = ran.status.code() == Some(1) && ran.stderr.starts_with(b"error[");
        return if is_refused { Ok(()) } else { Err(format!("ends with {}", ran.status)) };
    }
    if !ran.status.success() {
        return Err(String::from_utf8_lossy(&ran.stderr).into());
    }
    for name in (0..).map(|index| format!("output_{index}.npy")) {
        let [expected, actual] = [folder, &folder.join("actual")].map(|at| load(&at.join(&name)));
        match (expected, actual) {
            (None, None) => break,
            (Some(expected), Some(actual)) => {
                compare(&expected, &actual, spec["atol"].as_f64().unwrap())
                    .map_err(|why| format!("{name} {why}"))?
            }
            _ => return Err(format!("only one side has {name}")),
        }
    }
    Ok(())
}

struct Array {
    /// Such as `f4`.
    kind: String,
    shape: Vec<u64>,
    elements: Vec<f64>,
}

fn load(path: &Path) -> Option<Array> {
    fn read<T: Deserialize>(file: NpyFile<&[u8]>, widen: fn(T) -> f64) -> Vec<f64> {
        file.into_vec().unwrap().into_iter().map(widen).collect()
    }
    let bytes = std::fs::read(path).ok()?;
    let file = NpyFile::new(&bytes[..]).unwrap();
    let kind = file.dtype().descr().replace(['\'', '<', '|'], "");
    let shape = file.shape().to_vec();
    let elements = match kind.as_str() {
        "b1" => read::<bool>(file, f64::from),
        "i1" => read::<i8>(file, f64::from),
        "u1" => read::<u8>(file, f64::from),
        "i2" => read::<i16>(file, f64::from),
        "i4" => read::<i32>(file, f64::from),
        "u4" => read::<u32>(file, f64::from),
        "i8" => read::<i64>(file, |element| element as f64),
        "u2" => read::<u16>(file, f64::from),
        "f8" => read::<f64>(file, f64::from),
        _ => read::<f32>(file, f64::from),
    };
    Some(Array { kind, shape, elements })
}

fn compare(expected: &Array, actual: &Array, atol: f64) -> Result<(), String> {
    if (&expected.kind, &expected.shape) != (&actual.kind, &actual.shape) {
        let [expected, actual] = [expected, actual].map(|x| format!("{} {:?}", x.kind, x.shape));
        return Err(format!("is {actual}, not {expected}"));
    }
    let rtol = if expected.kind.starts_with('f') { RELATIVE_TOLERANCE } else { 0.0 };
    for (index, (expected, actual)) in expected.elements.iter().zip(&actual.elements).enumerate() {
        let is_near = if expected.is_finite() {
            (actual - expected).abs() <= atol + rtol * expected.abs()
        } else {
            actual == expected || (actual.is_nan() && expected.is_nan())
        };
        if !is_near {
            return Err(format!("has {actual} at {index}, not {expected}"));
        }
    }
    Ok(())
}
