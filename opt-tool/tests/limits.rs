//! Small inputs that ask for unbounded work get their answer under a cap on memory and CPU time.

use std::fmt::Write;
use std::process::Command;

const OPT: &str = env!("CARGO_BIN_EXE_rt-opt");
const RUN: &str = env!("CARGO_BIN_EXE_rt-run");

/// Kibibytes of writable memory, and seconds. Without a limit in rt, each case takes far more.
const CAPS: &str = "ulimit -d 1000000; ulimit -t 60";

/// The exit status, and all that was printed.
fn capped(tool: &str, text: &str, flags: &str) -> (Option<i32>, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.mlir"), text).unwrap();
    let script = format!("{CAPS}; exec \"$0\" in.mlir {flags} 2>&1");
    let ran = Command::new("sh").current_dir(&folder).args(["-c", &script, tool]).output().unwrap();
    (ran.status.code(), String::from_utf8_lossy(&ran.stdout).into())
}

/// The first line of the diagnostic.
#[track_caller]
fn refusal(tool: &str, text: &str, flags: &str) -> String {
    let (status, printed) = capped(tool, text, flags);
    assert_eq!(status, Some(1), "{printed}");
    printed.lines().find(|line| line.starts_with("error")).unwrap().to_owned()
}

/// `first` defines `%v0`, and each of 80 `op`s takes the last value twice.
fn doubling(arguments: &str, first: &str, op: &str, element: &str) -> String {
    let ty = format!("tensor<*x{element}>");
    let mut text = format!("func.func @main({arguments}) -> {ty} {{\n{first}\n");
    for (last, next) in (0..80).zip(1..) {
        writeln!(text, "%v{next} = graph.{op} %v{last}, %v{last} {{axis = 0}} : {ty}").unwrap();
    }
    text + &format!("return %v80 : {ty}\n}}")
}

const BROADCAST: &str = "func.func @main(%x: tensor<1xf32>) -> tensor<*xf32> {
    %shape = graph.constant dense<1000000> : tensor<2xi64>
    %y = graph.broadcast %x, %shape : tensor<*xf32>
    return %y : tensor<*xf32>
}";

#[test]
fn what_is_past_a_limit_is_refused() {
    let aliases = (1..80).map(|n| format!("#a{n} = [#a{0}, #a{0}]\n", n - 1));
    let refusals = [
        refusal(OPT, &"module {".repeat(100_000), ""),
        refusal(OPT, &format!("#a0 = 1\n{}", String::from_iter(aliases)), ""),
        refusal(OPT, &doubling("%v0: tensor<1x1xi64>", "", "gather", "i64"), "--infer-types"),
        refusal(RUN, &doubling("%v0: tensor<1xf32>", "", "concat", "f32"), ""),
        refusal(RUN, BROADCAST, "--threads=1"),
        refusal(RUN, BROADCAST, "--interpret=graph"),
        refusal(RUN, BROADCAST, "--interpret=tloop"),
        refusal(RUN, BROADCAST, "--interpret=vector"),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn folding_stops_before_a_constant_outgrows_the_model() {
    let first = "%v0 = graph.constant dense<[1.0, 2.0]> : tensor<2xf32>";
    let flags = "--fold-constants=max-elements=1024";
    let (status, printed) = capped(OPT, &doubling("", first, "concat", "f32"), flags);
    assert_eq!(status, Some(0), "{printed}");
    assert!(printed.contains("%v10 = graph.concat") && !printed.contains("%v9 = graph.concat"));
}

#[test]
fn a_huge_splat_is_not_written_out() {
    let text = "func.func @main() -> tensor<*xf32> {
        %all = graph.constant dense<1.5> : tensor<1000000x1000000xf32>
        %twice = graph.binary add %all, %all : tensor<*xf32>
        %start = graph.constant dense<0> : tensor<2xi64>
        %end = graph.constant dense<1> : tensor<2xi64>
        %corner = graph.slice %twice, %start, %end : tensor<*xf32>
        return %corner : tensor<*xf32>
    }";
    let (status, printed) = capped(RUN, text, "--threads=1");
    assert_eq!((status, printed.as_str()), (Some(0), "output_0: f32[1, 1]\n  [3]\n"));
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut text = "func.func @main(%v0: tensor<1xf32>) -> tensor<*xf32> {\n".to_owned();
    for (last, next) in (0..20_000).zip(1..) {
        writeln!(text, "%v{next} = graph.unary abs %v{last} : tensor<*xf32>").unwrap();
    }
    text += "return %v20000 : tensor<*xf32>\n}";
    let (status, printed) = capped(OPT, &text, "--infer-types --cse --dce");
    assert_eq!(status, Some(0), "{printed}");
    assert!(printed.contains("return %v20000 : tensor<1xf32>"));
}
