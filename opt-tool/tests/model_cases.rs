//! Runs small models, and compares with what their own runtimes computed. Where those stopped with
//! an error, so must rt.
//!
//! The scripts in `import/tests` wrote the archives, and `case_files.py` there has their format.
//! `RT_CASE=PREFIX` runs only some cases.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use npyz::NpyHeader;
use safetensors::SafeTensors;
use serde_json::Value;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../import/tests/data");

/// For floats, on top of each case's absolute tolerance, unless the case has its own.
const RELATIVE_TOLERANCE: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Interpreted,
    Compiled,
    /// Compiled with the first extent of each input that has several as a symbol.
    SymbolicBatch,
}

macro_rules! replay {
    ($($test:ident: $archive:literal, $mode:ident;)*) => {$(
        #[test]
        fn $test() {
            run_all($archive, Mode::$mode);
        }
    )*};
}

replay! {
    graphdef_interpreted: "graphdef", Interpreted;
    graphdef_compiled: "graphdef", Compiled;
    graphdef_with_a_symbolic_batch: "graphdef", SymbolicBatch;
    keras_interpreted: "keras", Interpreted;
    keras_compiled: "keras", Compiled;
    keras_with_a_symbolic_batch: "keras", SymbolicBatch;
    mxnet_interpreted: "mxnet", Interpreted;
    mxnet_compiled: "mxnet", Compiled;
    pytorch_interpreted: "pytorch", Interpreted;
    pytorch_compiled: "pytorch", Compiled;
    saved_model_interpreted: "saved_model", Interpreted;
    saved_model_compiled: "saved_model", Compiled;
    tensorflow_edges_interpreted: "tensorflow_edges", Interpreted;
    tensorflow_edges_compiled: "tensorflow_edges", Compiled;
    tflite_interpreted: "tflite", Interpreted;
    tflite_compiled: "tflite", Compiled;
}

fn run_all(archive: &str, mode: Mode) {
    let bytes = fs::read(format!("{DATA}/{archive}.safetensors")).unwrap();
    let mut cases: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (name, file) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        let (case, name) = name.split_once('/').unwrap();
        cases.entry(case.into()).or_default().push((name.to_owned(), file.data()));
    }
    assert!(!cases.is_empty());
    let prefix = std::env::var("RT_CASE").unwrap_or_default();
    let mut failures = Vec::new();
    for (case, files) in cases.iter().filter(|(case, _)| case.starts_with(&prefix)) {
        let folder = tempfile::tempdir().unwrap();
        for (name, data) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, data).unwrap();
        }
        if let Err(why) = run(folder.path(), mode) {
            failures.push(format!("{case}: {why}"));
        }
    }
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}

fn run(folder: &Path, mode: Mode) -> Result<(), String> {
    let spec: Value = serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
    let Some(mut command) = command(folder, &spec, mode) else { return Ok(()) };
    if spec["stops"] == true {
        let ran = command.output().unwrap();
        let is_refused = ran.status.code() == Some(1) && ran.stderr.starts_with(b"error[");
        return if is_refused { Ok(()) } else { Err(format!("ends with {}", ran.status)) };
    }

    let names = (0..).map(|index| format!("output_{index}"));
    let outputs: Vec<_> =
        names.take_while(|name| folder.join(format!("{name}.npy")).exists()).collect();
    command.args(outputs.iter().map(|name| format!("--expect={name}={name}.npy")));
    command.arg(format!("--atol={}", spec["atol"]));
    command.arg(format!("--rtol={}", spec["rtol"].as_f64().unwrap_or(RELATIVE_TOLERANCE)));
    let ran = command.arg("--output-dir=actual").output().unwrap();
    if !ran.status.success() {
        return Err(String::from_utf8_lossy(&ran.stderr).into());
    }

    // `--expect` lets the widths of elements differ, and further outputs exist.
    let actual = folder.join("actual");
    if fs::read_dir(&actual).unwrap().count() != outputs.len() {
        return Err("has too many outputs".into());
    }
    for name in outputs {
        let [expected, found] =
            [folder, &actual].map(|it| header(&it.join(format!("{name}.npy"))).dtype().descr());
        if expected != found {
            return Err(format!("{name} holds {found}, not {expected}"));
        }
    }
    Ok(())
}

/// The command that runs the case, unless `mode` does not apply to it.
fn command(folder: &Path, spec: &Value, mode: Mode) -> Option<Command> {
    let names =
        |key: &str| spec[key].as_array().into_iter().flatten().map(|name| name.as_str().unwrap());
    let model = spec["model"].as_str().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rt-run"));
    command.current_dir(folder);
    command.arg(if folder.join(model).exists() { folder } else { Path::new(DATA) }.join(model));
    command.args(names("outputs").map(|name| format!("--output={name}")));
    command.args(names("flags"));
    let mut has_symbols = false;
    for (index, name) in names("inputs").enumerate() {
        let file = format!("input_{index}.npy");
        command.arg(format!("--input={name}={file}"));
        if mode == Mode::SymbolicBatch
            && let [batch, rest @ ..] = header(&folder.join(file)).shape()
            && !rest.is_empty()
        {
            let rest: String = rest.iter().map(|extent| format!("x{extent}")).collect();
            command.arg(format!("--input-shape={name}=N{batch}{rest}"));
            has_symbols = true;
        }
    }
    match mode {
        Mode::Interpreted => _ = command.arg("--interpret=graph"),
        Mode::Compiled => {}
        Mode::SymbolicBatch if has_symbols => _ = command.arg("--keep-dynamic"),
        Mode::SymbolicBatch => return None,
    }
    Some(command)
}

fn header(path: &Path) -> NpyHeader {
    NpyHeader::from_reader(File::open(path).unwrap()).unwrap()
}
