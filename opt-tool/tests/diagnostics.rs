//! How `rt-opt` shows diagnostics: colour, JSON, remarks, and spans for binary models.

use std::process::Command;

use insta::assert_snapshot;
use serde_json::Value;

const BROKEN: [&str; 3] =
    ["channels_last.mlir", "--infer-types", "--input-shape=image=1x3x224x224"];

/// The exit status, standard output and standard error of a run in examples/.
fn rt_opt(arguments: &[&str], environment: &[(&str, &str)]) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rt-opt"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples")).args(arguments);
    command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(environment.iter().copied());
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn json(arguments: &[&str]) -> Vec<Value> {
    let (_, _, said) = rt_opt(&[arguments, &["--diagnostics-format=json"]].concat(), &[]);
    said.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn colour_needs_a_terminal_and_yields_to_no_color() {
    let said = |environment| rt_opt(&BROKEN, environment).2;
    let (plain, coloured) = (said(&[]), said(&[("CLICOLOR_FORCE", "1")]));
    assert!(!plain.contains('\x1b') && coloured.contains('\x1b'));
    assert_eq!(said(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), plain);
    assert_eq!(
        regex_lite::Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(&coloured, ""),
        plain
    );
}

#[test]
fn json_spans_are_the_exact_operands() {
    let (diagnostics, text) = (json(&BROKEN), include_str!("../../examples/channels_last.mlir"));
    let [diagnostic] = &diagnostics[..] else { panic!("{diagnostics:?}") };
    let quoted = |label: &Value| {
        let [start, end] =
            ["start", "end"].map(|key| label["span"][key].as_u64().unwrap() as usize);
        &text[start..end]
    };
    let labels: Vec<_> = diagnostic["labels"].as_array().unwrap().iter().map(quoted).collect();
    assert_eq!(labels[..3], ["%nchw", "%w", "%image"]);
    assert_eq!(diagnostic["code"], "shape::channels");
}

#[test]
fn json_escapes_every_control_character() {
    let name = "a\u{1b}\u{9b}\u{202e}";
    let arguments = ["channels_last.mlir", "--explain-shape", name, "--diagnostics-format=json"];
    let said = rt_opt(&arguments, &[]).2;
    assert!(said.is_ascii() && !said.contains('\x1b'), "{said}");
    assert!(json(&arguments[..3])[0]["message"].as_str().unwrap().contains(name));
}

#[test]
fn a_binary_model_s_spans_point_into_what_rt_opt_prints() {
    let model = ["small_cnn.onnx", "--input-shape=image=1x16x16x3"];
    let (status, printed, _) = rt_opt(&model, &[]);
    assert_eq!(status, 0, "a broken model still prints");
    let broken = [&model[..], &["--infer-types"]].concat();
    let span = &json(&broken)[0]["labels"][0]["span"];
    let [line, column] = ["line", "column"].map(|key| span[key].as_u64().unwrap() as usize - 1);
    let line = printed.lines().nth(line).unwrap();
    assert!(line.contains("graph.conv") && line[column..].starts_with("%image"), "{line}");
    assert_snapshot!(rt_opt(&broken, &[]).2);
}

#[test]
fn remarks_keep_their_nodes_through_folding_and_fusion() {
    let lowering = ["small_cnn.onnx", "--lower-to=tloop", "--target=x86-64-v3"];
    assert_eq!(rt_opt(&lowering, &[]).2, "");
    let (status, _, said) =
        rt_opt(&[&lowering[..], &["--remarks-filter-missed=^fuse"]].concat(), &[]);
    assert_eq!(status, 0);
    assert_snapshot!(said.split_inclusive("╰────\n").next().unwrap());
}
