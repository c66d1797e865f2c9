//! Tests on recorded programs. Each operator's arithmetic is tested against PyTorch by
//! `opt-tool/tests/model_cases.rs`.

use std::collections::HashSet;
use std::io::{Cursor, Read, Write};

use proptest::prelude::*;
use rt_runtime::Blob;
use serde_json::Value as Json;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::files::Package;
use super::{ops, schema};
use crate::Options;
use crate::case_files::cases;
use crate::testing::{check_generated, describe, import_bytes, seeded};

const MODEL: &str = "model.pt2";
const PROGRAM: &str = "models/model.json";
const WEIGHTS: &str = "model_weights_config.json";

/// `archive`, after `change` to the JSON in the member whose name ends with `member`.
fn edited(archive: &[u8], member: &str, change: impl Fn(&mut Json)) -> Vec<u8> {
    let mut old = ZipArchive::new(Cursor::new(archive)).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let (mut file, mut contents) = (old.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut contents).unwrap();
        let name = file.name().unwrap();
        if name.ends_with(member) {
            let mut json = serde_json::from_slice(&contents).unwrap();
            change(&mut json);
            contents = serde_json::to_vec(&json).unwrap();
        }
        let stored =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        new.start_file(name, stored).unwrap();
        new.write_all(&contents).unwrap();
    }
    new.finish().unwrap().into_inner()
}

fn refusal(archive: &[u8]) -> String {
    describe(import_bytes(MODEL, archive, &Options::default()))
}

#[test]
fn what_cannot_be_imported_is_named() {
    let cases = cases("pytorch_refused");
    let narrow = &cases["narrow"][MODEL];
    let with_weight = |change: fn(&mut Json)| {
        refusal(&edited(narrow, WEIGHTS, |json| change(&mut json["config"]["head.1.weight"])))
    };
    let refusals = [
        refusal(&cases["operators"][MODEL]),
        refusal(&cases["training"][MODEL]),
        refusal(&narrow[..narrow.len() / 2]),
        refusal(&edited(narrow, PROGRAM, |json| json["schema_version"]["major"] = 9.into())),
        with_weight(|weight| weight["use_pickle"] = true.into()),
        with_weight(|weight| weight["path_name"] = "absent".into()),
        with_weight(|weight| weight["tensor_meta"]["sizes"][0]["as_int"] = (1_i64 << 40).into()),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn every_operator_has_a_recorded_case() {
    let mut used = HashSet::new();
    for files in cases("pytorch").values() {
        let (_, program) = Package::open(MODEL, Blob::new(files[MODEL].clone())).unwrap();
        for node in schema::all_nodes(&program["graph_module"]["graph"]) {
            used.extend(ops::find(schema::text(&node["target"])).map(|found| found.operator.name));
        }
    }
    let untested = ops::all().map(|operator| operator.name).filter(|name| !used.contains(name));
    assert_eq!(Vec::from_iter(untested), [""; 0]);
}

#[test]
fn the_support_page_lists_every_operator() {
    let mut names =
        Vec::from_iter(ops::all().flat_map(|operator| operator.name.split_whitespace()));
    names.sort_by_key(|name| name.trim_start_matches('_'));
    let mut text = format!("\n{} names are supported:\n\n", names.len());
    for line in
        names.chunk_by(|a, b| a.trim_start_matches('_')[..1] == b.trim_start_matches('_')[..1])
    {
        text += &format!("- `{}`\n", line.join("`, `"));
    }
    text += "\n| Operator | Refused |\n|---|---|\n";
    for operator in ops::all().filter(|operator| !operator.limits.is_empty()) {
        let name = operator.name.split_whitespace().next().unwrap();
        text += &format!("| `{name}` | {} |\n", operator.limits);
    }
    check_generated("pytorch.md", &text);
}

fn numbers(json: &mut Json) -> Vec<&mut Json> {
    match json {
        Json::Number(_) => vec![json],
        Json::Array(items) => items.iter_mut().flat_map(numbers).collect(),
        Json::Object(fields) => fields.values_mut().flat_map(numbers).collect(),
        _ => Vec::new(),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_number_in_a_program_is_imported_or_refused(
        case: prop::sample::Index,
        places: [prop::sample::Index; 4],
        number in prop::sample::select(&[-9, -1, 0, 1, 5, 1 << 31, i64::MAX, i64::MIN][..]),
    ) {
        let cases = Vec::from_iter(cases("pytorch").into_values());
        let archive = edited(&case.get(&cases)[MODEL], PROGRAM, |json| {
            let mut numbers = numbers(&mut json["graph_module"]["graph"]["nodes"]);
            for place in places {
                let place = place.index(numbers.len());
                *numbers[place] = number.into();
            }
        });
        if let Err(errors) = import_bytes(MODEL, &archive, &Options::default()) {
            prop_assert!(!errors.is_empty());
        }
    }
}
