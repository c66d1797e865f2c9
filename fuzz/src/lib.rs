//! What each fuzz target does with its bytes. Any diagnostic is fine; a panic is a finding.

use std::fs;
use std::io::{Cursor, Write};
use std::sync::Arc;

use rt_compiler::schedules::Schedules;
use rt_compiler::{Input, LoadOptions, Model, Stage, Toolkit};
use rt_ir::{Diagnostic, Module, Source};
use rt_parser::ParseOptions;
use rt_passes::{INFER_TYPES, Pipeline};
use rt_patterns::APPLY_PATTERNS;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// What the patterns are applied to.
const SUBJECT: &str = include_str!("../../lit-tests/patterns/version-1.mlir");

/// What the schedules are applied to.
const LAYER: &str = include_str!("../../lit-tests/schedules/Inputs/layer.mlir");

/// What parts the files of a model that has several.
pub const SEPARATOR: &[u8] = b"<next file>";

/// MLIR text, through inference. What is valid must print as text that reads back the same.
pub fn text(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let source = Arc::new(Source::new("fuzz", text));
    let registry = rt_dialects::registry();
    let module = match rt_parser::parse(&source, &registry, &ParseOptions::default()) {
        Ok(module) => module,
        Err(errors) => return render(&errors, Some(&source)),
    };
    if rt_ir::verify(&module).is_ok() {
        let printed = rt_parser::print(&module);
        assert_eq!(rt_parser::print(&rt_parser::parse_str(&printed, &registry).unwrap()), printed);
    }
    infer(module);
}

/// MLIR text of any stage, or in linalg or StableHLO, down to the vector stage.
pub fn lowering(bytes: &[u8]) {
    if let Ok(text) = str::from_utf8(bytes) {
        lower(text, &LoadOptions::default());
    }
}

/// A schedule file, applied to a small layer.
pub fn schedules(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let mut options = LoadOptions::default();
    options.target =
        Some(rt_compiler::Target::named("x86-64-v3", &rt_dialects::registry()).unwrap());
    match Schedules::read(&file) {
        Ok(schedules) => options.schedules = Some(schedules),
        Err(error) => return assert!(!error.to_string().is_empty()),
    }
    lower(LAYER, &options);
}

fn lower(text: &str, options: &LoadOptions) {
    let loaded = Model::load(&Toolkit::default(), &Input::from_text(text), options);
    if let Err(error) = loaded.and_then(|mut model| model.lower(Stage::Vector)) {
        assert!(!error.to_string().is_empty(), "a refusal gives its reason");
    }
}

/// A pattern file, applied to a small graph.
pub fn patterns(bytes: &[u8]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let module = rt_parser::parse_str(SUBJECT, &rt_dialects::registry()).unwrap();
    run(&Pipeline::of(&APPLY_PATTERNS, file.path().to_str().unwrap()).unwrap(), module);
}

/// An ONNX model, through inference.
pub fn onnx(bytes: &[u8]) {
    import(&[("model.onnx", bytes)]);
}

/// A TFLite model, through inference.
pub fn tflite(bytes: &[u8]) {
    import(&[("model.tflite", bytes)]);
}

/// A frozen TensorFlow graph, through inference.
pub fn graphdef(bytes: &[u8]) {
    import(&[("model.pb", bytes)]);
}

/// A Keras model in either container, through inference.
pub fn keras(bytes: &[u8]) {
    import(&[("model.keras", bytes)]);
}

/// An MXNet graph, a zero byte and its weights, through inference.
pub fn mxnet(bytes: &[u8]) {
    let files = ["model-symbol.json", "model-0000.params"];
    import(&Vec::from_iter(files.into_iter().zip(bytes.splitn(2, |&byte| byte == 0))));
}

/// A SavedModel's graph, index and data, with [`SEPARATOR`] between them, through inference.
pub fn saved_model(bytes: &[u8]) {
    let files =
        ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"];
    import(&Vec::from_iter(files.into_iter().zip(parts(bytes))));
}

/// The members of a `.pt2` file, with [`SEPARATOR`] between them, through inference. They are zipped
/// here, since hardly any change to an archive would pass its checksums.
pub fn pytorch(bytes: &[u8]) {
    let members = [
        "models/model.json",
        "data/weights/model_weights_config.json",
        "data/constants/model_constants_config.json",
        "data/weights/weight_0",
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (member, part) in members.into_iter().zip(parts(bytes)) {
        archive.start_file(format!("model/{member}"), stored).unwrap();
        archive.write_all(part).unwrap();
    }
    import(&[("model.pt2", &archive.finish().unwrap().into_inner())]);
}

fn parts(bytes: &[u8]) -> Vec<&[u8]> {
    match bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR) {
        Some(end) => [vec![&bytes[..end]], parts(&bytes[end + SEPARATOR.len()..])].concat(),
        None => vec![bytes],
    }
}

/// Imports the first of `files`.
fn import(files: &[(&str, &[u8])]) {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    match rt_import::import(&folder.path().join(files[0].0), &rt_import::Options::default()) {
        Ok(mut module) => {
            rt_parser::attach_source(&mut module, "fuzz");
            infer(module);
        }
        Err(errors) => render(&errors, None),
    }
}

fn infer(module: Module) {
    match rt_ir::verify(&module) {
        Ok(()) => run(&Pipeline::of(&INFER_TYPES, "").unwrap(), module),
        Err(errors) => render(&errors, module.source().map(Arc::as_ref)),
    }
}

fn run(pipeline: &Pipeline, mut module: Module) {
    if let Err(errors) = pipeline.run(&mut module, &mut ()) {
        render(&errors, module.source().map(Arc::as_ref));
    }
}

fn render(errors: &[Diagnostic], source: Option<&Source>) {
    assert!(!errors.is_empty(), "a refusal gives its reason");
    errors.iter().for_each(|error| _ = error.render(source, false));
}
