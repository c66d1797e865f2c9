//! Results are compared with LiteRT's in `opt-tool/tests/model_cases.rs`.

use std::collections::BTreeMap;

use rt_dialects::func::signature;

use super::builtins;
use super::ops::{self, Quantized};
use crate::Options;
use crate::case_files::{Files, cases, import, import_damaged};
use crate::testing::check_generated;

const MODEL: &str = "model.tflite";

#[test]
fn every_operator_has_a_recorded_case() {
    let cases = cases("tflite");
    for operator in ops::all() {
        let has_case = cases.keys().any(|case| case.split('.').any(|part| part == operator.name));
        assert!(has_case, "{} has no case", operator.name);
    }
}

#[test]
fn what_cannot_be_imported_is_named() {
    let refusal = |files: &Files| import(files, MODEL, &Options::default()).err().unwrap();
    insta::assert_snapshot!(String::from_iter(cases("tflite_refused").values().map(refusal)));
}

#[test]
fn an_output_cuts_off_what_is_not_supported() {
    let files = &cases("tflite_refused")["operators"];
    let cut = |name: &str| {
        import(files, MODEL, &Options { outputs: vec![name.into()], ..Options::default() })
    };
    assert_eq!(signature(&cut("t1").unwrap()).unwrap().outputs.len(), 1);
    assert!(cut("nothing").err().unwrap().contains("import::unknown_name"));
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let whole = &cases("tflite")["CONV_2D.int8_channels"][MODEL];
    // Up to three bytes of padding and a name's terminator may end a file.
    for length in 0..whole.len() - 4 {
        let files = Files::from([(MODEL.into(), whole[..length].into())]);
        let error = import(&files, MODEL, &Options::default()).err().unwrap();
        let code = if length < 8 { "import::not_a_model" } else { "import::cut_short" };
        assert!(error.contains(code), "{length} bytes: {error}");
    }
}

#[test]
fn damage_never_panics() {
    import_damaged("tflite", MODEL, MODEL, &[0, 1, 2, 3, 4, 8, 9, 0x40, 0x7f, 0x80, 0xff]);
}

#[test]
fn the_support_page_lists_every_operator() {
    let operators = BTreeMap::from_iter(ops::all().map(|operator| (operator.name, operator)));
    let mut text = format!("\n{} operators are supported.\n\n", operators.len());
    text += "| Operator | Options | On codes | Refused |\n|---|---|---|---|\n";
    for (name, operator) in operators {
        let options = Vec::from_iter(operator.attributes()).join(", ");
        let codes = if operator.particulars.quantized == Quantized::Exact {
            "direct"
        } else {
            "through f32"
        };
        text += &format!("| {name} | {options} | {codes} | {} |\n", operator.limits);
    }
    let is_missing = |name: &&str| {
        ops::find(name).is_none()
            && !["STABLEHLO", "PLACEHOLDER", "CUSTOM"].iter().any(|start| name.starts_with(start))
    };
    let missing = Vec::from_iter(builtins::names().filter(is_missing)).join(", ");
    text += &format!("\nNot supported: other custom and `STABLEHLO_` operators, {missing}.\n");
    check_generated("tflite.md", &text);
}
