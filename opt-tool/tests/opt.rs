//! What lit cannot test of `rt-opt`: exit statuses, files, pipes, and tools built on the library.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Output, Stdio};

use rt_ir::definition::Fields;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Dialect, Module, Op, OpState, Result, define_op};
use rt_passes::{Pass, PassContext, PassInfo, Pipeline};
use rt_tools::{Toolkit, opt_main};

const VALID: &str =
    "func.func @f(%x: f32) -> f32 {\n  %y = arith.negf %x : f32\n  return %y : f32\n}\n";

fn rt_opt(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_rt-opt")).current_dir(folder).args(arguments).output().unwrap()
}

#[test]
fn the_exit_status_tells_refusal_from_bad_usage() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("good.mlir"), VALID).unwrap();
    fs::write(folder.path().join("bad.mlir"), "func.func @f(").unwrap();
    for (arguments, status) in [
        (&["good.mlir", "--cse"][..], 0),
        (&["bad.mlir"], 1),
        (&["missing.mlir"], 1),
        (&["."], 1),
        (&["good.mlir", "-o", "no/such/folder"], 1),
        (&["good.mlir", "--cze"], 2),
        (&["good.mlir", "--canonicalize=max-iterations=many"], 2),
        (&["good.mlir", "--pass-pipeline=builtin.module(cse"], 2),
        (&["good.mlir", "--mlir-print-ir-after=cze"], 2),
        (&["good.mlir", "--lower-to=assembly"], 2),
        (&["good.mlir", "--target=abacus"], 2),
        (&["good.mlir", "--input-shape=1x3"], 2),
    ] {
        let output = rt_opt(folder.path(), arguments);
        assert_eq!(output.status.code(), Some(status), "{arguments:?}");
        assert_eq!(output.stderr.is_empty(), status == 0, "{arguments:?}");
    }
}

#[test]
fn a_failed_run_leaves_the_output_file_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.mlir"), format!("{VALID}// -----\nbroken")).unwrap();
    fs::write(folder.path().join("out.mlir"), "earlier").unwrap();
    let output = rt_opt(folder.path(), &["in.mlir", "--split-input-file", "-o", "out.mlir"]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(fs::read_to_string(folder.path().join("out.mlir")).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_write_that_runs_out_of_room_or_is_killed_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/small_cnn.onnx");
    fs::write(folder.path().join("out.mlir"), "earlier").unwrap();
    // Past the limit on a file's size, a write fails, or else the process is killed in the act.
    for (trap, status) in [("trap '' XFSZ", Some(1)), (":", None)] {
        let script = format!("{trap}; ulimit -c 0; ulimit -f 1; exec \"$0\" \"$1\" -o out.mlir");
        let mut shell = Command::new("sh");
        shell.current_dir(&folder).args(["-c", &script, env!("CARGO_BIN_EXE_rt-opt"), model]);
        assert_eq!(shell.output().unwrap().status.code(), status);
        assert_eq!(fs::read_to_string(folder.path().join("out.mlir")).unwrap(), "earlier");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_text_can_be_changed_in_place() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.mlir"), VALID).unwrap();
    let printed = rt_opt(folder.path(), &["in.mlir", "--mlir-print-op-generic"]).stdout;
    rt_opt(folder.path(), &["in.mlir", "--mlir-print-op-generic", "-o", "in.mlir"]);
    assert_eq!(fs::read(folder.path().join("in.mlir")).unwrap(), printed);
}

#[test]
fn no_output_replaces_a_model_under_any_of_its_paths() {
    let folder = tempfile::tempdir().unwrap();
    let model = include_bytes!("../../examples/small_cnn.onnx");
    fs::write(folder.path().join("net"), model).unwrap();
    std::os::unix::fs::symlink("net", folder.path().join("link")).unwrap();
    for flag in ["-o", "--weights-file", "--report", "--mlir-generate-reproducer"] {
        for path in ["net", "./net", "link"] {
            let output = rt_opt(folder.path(), &["net", flag, path]);
            assert_eq!(output.status.code(), Some(2), "{flag} {path}");
            assert!(fs::read(folder.path().join("net")).unwrap() == model);
        }
    }
}

#[test]
fn weights_stay_as_they_were_if_their_text_cannot_be_written() {
    let folder = tempfile::tempdir().unwrap();
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/small_cnn.onnx");
    fs::write(folder.path().join("weights"), "earlier").unwrap();
    let output = rt_opt(folder.path(), &[model, "--weights-file", "weights", "-o", "/dev/full"]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(fs::read(folder.path().join("weights")).unwrap(), b"earlier");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rt-opt"));
    let piped = Stdio::piped;
    let mut child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(VALID.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn text_is_read_as_editors_and_shells_save_it() {
    let folder = tempfile::tempdir().unwrap();
    let print = |bytes: &[u8]| {
        fs::write(folder.path().join("in.mlir"), bytes).unwrap();
        String::from_utf8(rt_opt(folder.path(), &["in.mlir"]).stdout).unwrap()
    };
    let windows = format!("\u{feff}{}", VALID.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"// caf\xE9\n", VALID.as_bytes()].concat();
    let expected = print(VALID.as_bytes());
    assert!(expected.contains("arith.negf"));
    for variant in [windows.as_bytes(), &utf16, &latin1] {
        assert_eq!(print(variant), expected);
    }
}

define_op! {
    /// An op whose printer forgets its attribute.
    struct Forgetful = "my.forgetful" [] {
        attributes {
            /// What is lost.
            level: i64 = 0,
        }
    }
}

impl Definition for Forgetful {
    fn parse(_: &mut dyn OpParser) -> Result<OpState> {
        Ok(Forgetful { level: 0 }.into_state(&[]))
    }

    fn print(&self, _: &mut dyn OpPrinter<'_>) {}
}

const MINE: Dialect = Dialect { name: "my", doc: "", ops: &[Forgetful::INFO] };

struct Function(fn(&mut Module));

impl Pass for Function {
    fn run(&self, _: &mut PassContext, module: &mut Module, _: Op) -> Result<()> {
        self.0(module);
        Ok(())
    }
}

const CRASH: PassInfo = PassInfo {
    name: "crash",
    doc: "Panics.",
    options: &[],
    create: |_| Ok(Box::new(Function(|_| panic!("on purpose")))),
};

const BREAK: PassInfo = PassInfo {
    name: "break",
    doc: "Erases an op that is still used.",
    options: &[],
    create: |_| Ok(Box::new(Function(|module| module.erase(module.walk(module.root())[2])))),
};

/// Runs a tool with the dialect and passes above on `text`, writing to `out.mlir` in `folder`.
fn my_opt(folder: &Path, text: &str, flags: &[&str]) -> ExitCode {
    let mut toolkit = Toolkit::default();
    toolkit.dialects.register(&MINE);
    toolkit.passes.extend([&CRASH, &BREAK]);
    fs::write(folder.join("in.mlir"), text).unwrap();
    let files = ["my-opt".into(), folder.join("in.mlir"), "-o".into(), folder.join("out.mlir")];
    opt_main(
        &toolkit,
        files.into_iter().map(OsString::from).chain(flags.iter().map(OsString::from)),
    )
}

#[test]
fn an_internal_error_leaves_a_reproducer_that_brings_it_about_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("crash.mlir");
    let flag = format!("--mlir-pass-pipeline-crash-reproducer={}", path.display());
    assert_eq!(my_opt(folder.path(), VALID, &["--cse", "--crash", &flag]), ExitCode::from(70));
    assert!(!folder.path().join("out.mlir").exists());
    let reproducer = fs::read_to_string(&path).unwrap();
    assert!(reproducer.contains("pipeline: \"builtin.module(cse,crash)\""), "{reproducer}");
    assert_eq!(
        my_opt(folder.path(), &reproducer, &["--run-reproducer", &flag]),
        ExitCode::from(70)
    );
}

#[test]
fn an_internal_error_does_not_write_out_large_weights_unasked() {
    const BYTES: usize = 65 << 20;
    let folder = tempfile::tempdir().unwrap();
    let header =
        format!(r#"{{"w":{{"dtype":"U8","shape":[{BYTES}],"data_offsets":[0,{BYTES}]}}}}"#);
    let weights = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![0; BYTES]];
    fs::write(folder.path().join("w.safetensors"), weights.concat()).unwrap();
    let text = format!(
        "%w = graph.constant dense_resource<w> : tensor<{BYTES}xui8>
         {{-# external_resources: {{ rt_weights: {{ file: \"w.safetensors\" }} }} #-}}"
    );
    assert_eq!(my_opt(folder.path(), &text, &["--crash"]), ExitCode::from(70));
    assert!(!std::env::temp_dir().join(format!("rt-crash-{}.mlir", std::process::id())).exists());
}

#[test]
fn a_pass_that_breaks_the_ir_is_named() {
    let registry = rt_dialects::registry();
    let mut module = rt_parser::parse_str(VALID, &registry).unwrap();
    let errors = Pipeline::of(&BREAK, "").unwrap().run(&mut module, &mut ()).unwrap_err();
    insta::assert_snapshot!(errors[0].render(module.source().map(|source| &**source), false));

    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        my_opt(folder.path(), VALID, &["--break", "--verify-each=false"]),
        ExitCode::from(1)
    );
}

#[test]
fn a_custom_form_that_loses_something_fails_the_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let flags = ["--verify-roundtrip", "--verify-diagnostics"];
    let op = |level| format!("\"my.forgetful\"() <{{level = {level}}}> : () -> ()\n");
    assert_eq!(my_opt(folder.path(), &op(0), &flags), ExitCode::SUCCESS);
    let expecting =
        format!("{}// expected-error @unknown {{{{[file::roundtrip] the custom form}}}}", op(1));
    assert_eq!(my_opt(folder.path(), &expecting, &flags), ExitCode::SUCCESS);
}
