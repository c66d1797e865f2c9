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

fn nested_loops(depth: usize) -> String {
    let open = |level| format!("graph.loop %n ({{ ^bb0(%i{level}: tensor<i64>):\n");
    let (opened, closed) =
        (String::from_iter((0..depth).map(open)), "graph.yield })\n".repeat(depth));
    format!("func.func @main(%n: tensor<i64>) {{\n{opened}{closed}return\n}}")
}

fn chain_of_calls(length: usize) -> String {
    let link =
        |at| format!("func.func private @f{at}() {{ call @f{}() : () -> () return }}\n", at + 1);
    let links = String::from_iter((0..length).map(link));
    format!(
        "{links}func.func private @f{length}() {{ return }}\nfunc.func @main() {{ call @f0() : () -> () return }}"
    )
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
        refusal(OPT, &nested_loops(40), "--infer-types"),
        refusal(RUN, &chain_of_calls(20_000), "--interpret=vector"),
        refusal(OPT, &chain_of_calls(20_000), "--lower-to=llvm"),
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

#[test]
fn folding_does_no_work_that_the_result_does_not_need() {
    let folded = |body: &str| {
        let text =
            format!("func.func @main() -> tensor<*xf32> {{\n{body}\nreturn %y : tensor<*xf32>\n}}");
        let (status, printed) = capped(OPT, &text, "--infer-types --fold-constants");
        assert_eq!(status, Some(0), "{printed}");
        printed
    };
    let pool = r#"%x = graph.constant dense<[[[[1.0, 2.0], [3.0, 4.0]]]]> : tensor<1x1x2x2xf32>
        %y = graph.avg_pool %x {kernel = [1000000, 1000000], padding = "same_upper"} : tensor<*xf32>"#;
    assert!(folded(pool).contains("dense<2.500000e+00>"));
    let nothing = "%x = graph.constant dense<> : tensor<0x1000000000000xf32>
        %y = graph.reduce sum %x {axes = [0, 1]} : tensor<*xf32>";
    assert!(folded(nothing).contains("dense<0.000000e+00>"));
    let long = "%x = graph.constant dense<1.0> : tensor<1x1x512x512xf32>
        %y = graph.conv %x, %x {pads = [255, 255, 255, 255]} : tensor<*xf32>";
    assert!(folded(long).contains("graph.conv"));
}

#[test]
fn the_search_for_sizes_that_fit_is_bounded() {
    // Every axis of every input meets the others in a broadcast, so the conditions are long.
    let input = |at| format!("%x{at}: tensor<1x{}x{}x{}xf32>", at + 2, at + 3, at + 4);
    let inputs = Vec::from_iter((0..8).map(input)).join(", ");
    let ty = "tensor<*xf32>";
    let mut text = format!("func.func @main({inputs}) {{\n%v0 = graph.unary neg %x0 : {ty}\n");
    for (last, next) in (0..40).zip(1..) {
        writeln!(text, "%t{next} = graph.transpose %v{last} {{perm = [0, 2, 3, 1]}} : {ty}")
            .unwrap();
        writeln!(text, "%p{next} = graph.binary mul %t{next}, %x{} : {ty}", next % 8).unwrap();
        writeln!(text, "%v{next} = graph.binary add %p{next}, %v{last} : {ty}").unwrap();
    }
    assert!(refusal(OPT, &(text + "return }"), "--infer-types").contains("shape::broadcast"));
}

#[test]
fn nesting_does_not_double_the_time_at_each_level() {
    let fault = "%{}bad = graph.matmul %x, %x : tensor<*xf32>";
    let branches = (0..60).fold(fault.replace("{}", "inner"), |inner, level| {
        let other = fault.replace("{}", &format!("else{level}"));
        format!("graph.if %c ({{ {inner}\ngraph.yield }}, {{ {other}\ngraph.yield }})")
    });
    let text =
        format!("func.func @main(%c: tensor<i1>, %x: tensor<2x3xf32>) {{ {branches}\nreturn }}");
    assert!(refusal(OPT, &text, "--infer-types").contains("shape::"));

    let extent = "min(A*".repeat(60) + "A" + &", 9)".repeat(60);
    let text = format!("func.func private @f(tensor<?xf32, #graph.dims<{extent}>>)");
    assert_eq!(capped(OPT, &text, "").0, Some(0));

    let aliases =
        String::from_iter((0..60).map(|n| format!("#l{} = loc(fused[#l{n}, #l{n}])\n", n + 1)));
    let text = format!(
        "#l0 = loc(\"node\")\n{aliases}func.func @main(%x: tensor<2x3xf32>) {{
           %y = graph.matmul %x, %x : tensor<*xf32> loc(#l60)
           return
         }}"
    );
    assert!(refusal(OPT, &text, "--infer-types").contains("node"));
}
