//! The tools when memory runs out, and when they are interrupted.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

const RUN: &str = env!("CARGO_BIN_EXE_rt-run");
const COMPILE: &str = env!("CARGO_BIN_EXE_rt-compile");
const CNN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/small_cnn.onnx");
const HEAVY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../python/tests/models/heavy.mlir");

/// Runs `rt-run` with at most this much writable memory. Also counts what it leaves in `TMPDIR`.
fn run_within(kibibytes: usize, arguments: &[&str]) -> (Output, usize) {
    let scratch = tempfile::tempdir().unwrap();
    let script = format!("ulimit -d {kibibytes}; exec timeout 120 \"$0\" \"$@\"");
    let mut command = Command::new("sh");
    command.args(["-c", &script, RUN]).args(arguments).env("TMPDIR", scratch.path());
    (command.output().unwrap(), fs::read_dir(&scratch).unwrap().count())
}

#[test]
fn weights_that_do_not_fit_are_a_diagnostic() {
    let (ran, files_left) = run_within(500_000, &[HEAVY]);
    assert_eq!((ran.status.code(), files_left), (Some(1), 0));
    insta::assert_snapshot!(String::from_utf8_lossy(&ran.stderr));
}

/// Each step of the limit moves the failure to another place: the importer, a pass, LLVM, a thread.
#[test]
fn memory_may_run_out_anywhere() {
    const STEP: usize = 700;
    let mut limits = (1..).map(|step| step * STEP);
    // Below this, the system cannot even load the program.
    limits.find(|&limit| run_within(limit, &["--version"]).0.status.success());
    let mut refusals = 0;
    for limit in limits {
        let (ran, files_left) = run_within(limit, &[CNN, "--threads=2"]);
        if ran.status.success() {
            break;
        }
        let said = String::from_utf8_lossy(&ran.stderr);
        let is_explained = said.contains("memory") || said.contains("cannot start");
        assert!(ran.status.code() == Some(1) && is_explained, "{} at {limit}: {said}", ran.status);
        assert_eq!(files_left, 0);
        refusals += 1;
    }
    assert!(refusals > 0);
}

#[test]
fn an_interrupted_compilation_leaves_nothing() {
    for (name, signal) in [("INT", libc::SIGINT), ("TERM", libc::SIGTERM)] {
        let [folder, scratch] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        // As from a terminal, the signal reaches the tool and its C compiler alike.
        let compiler = folder.path().join("cc");
        let script = format!(
            "[ \"$1\" = --version ] && exit\n: > \"$TMPDIR/own.o\"\nkill -{name} $PPID $$\n"
        );
        fs::write(&compiler, script).unwrap();

        // A shell that starts the tests in the background has them ignore Ctrl-C.
        let mut command = Command::new("env");
        command.args(["--default-signal", COMPILE, CNN, "-o", "model.so", "--cc"]);
        command.arg(format!("sh {}", compiler.display()));
        let ran = command.current_dir(&folder).env("TMPDIR", scratch.path()).output().unwrap();
        assert_eq!((ran.status.signal(), &ran.stderr[..]), (Some(signal), &b""[..]));
        assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
