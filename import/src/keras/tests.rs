//! What is refused, and the support page. Each layer's arithmetic is tested against Keras by
//! `opt-tool/tests/recorded.rs`.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write as _;
use std::io::{Cursor, Read, Write};

use proptest::prelude::*;
use rt_ir::{Diagnostic, Module};
use rt_runtime::Blob;
use serde_json::{Value as Json, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::layer::{Layer, snake_case};
use super::{files, layers};
use crate::Options;
use crate::testing::{check_generated, data, describe, import_bytes, seeded};

/// Imports `file`, an archive, after `edit` has changed its configuration.
fn import_edited(file: &str, edit: impl FnOnce(&mut Json)) -> Result<Module, Vec<Diagnostic>> {
    import_as_saved_by("3.16.0", file, edit)
}

/// Like [`import_edited`], as if another `version` of Keras had written it.
fn import_as_saved_by(
    version: &str,
    file: &str,
    edit: impl FnOnce(&mut Json),
) -> Result<Module, Vec<Diagnostic>> {
    let mut archive = ZipArchive::new(Cursor::new(data(file))).unwrap();
    let mut member = |name| {
        let mut bytes = Vec::new();
        archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        (name, bytes)
    };
    let mut members = ["config.json", "metadata.json", "model.weights.h5"].map(&mut member);
    let mut config = serde_json::from_slice(&members[0].1).unwrap();
    edit(&mut config);
    members[0].1 = config.to_string().replace("\"BARE_INFINITY\"", "Infinity").into_bytes();
    members[1].1 = json!({"keras_version": version}).to_string().into_bytes();

    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, bytes) in members {
        writer.start_file(name, stored).unwrap();
        writer.write_all(&bytes).unwrap();
    }
    import_bytes("model.keras", &writer.finish().unwrap().into_inner(), &Options::default())
}

/// The sequential model, with `changes` at some paths in its first layer, a convolution.
fn with_layer(changes: &[(&str, Json)]) -> Result<Module, Vec<Diagnostic>> {
    import_edited("sequential.keras", |model| {
        for (path, value) in changes {
            let layer = &mut model["config"]["layers"][1];
            *path.split('/').fold(layer, |json, key| &mut json[key]) = value.clone();
        }
        model["config"]["layers"][1]["config"]["name"] = json!("first");
    })
}

/// The first layer of `class` in a functional model.
fn first_of<'j>(model: &'j mut Json, class: &str) -> Option<&'j mut Json> {
    let mut layers = model["config"]["layers"].as_array_mut().unwrap().iter_mut();
    layers.find(|layer| layer["class_name"] == class)
}

/// The model of core layers, after `edit` has changed a call of a layer of `class`.
fn with_call(class: &str, edit: impl FnOnce(&mut Json)) -> Result<Module, Vec<Diagnostic>> {
    import_edited("core.keras", |model| {
        edit(&mut first_of(model, class).unwrap()["inbound_nodes"][0])
    })
}

#[test]
fn before_keras_3_16_image_layers_are_saved_in_training_mode_unasked() {
    let train = |model: &mut Json| {
        for class in ["Resizing", "CenterCrop", "RandomFlip"] {
            first_of(model, class).unwrap()["inbound_nodes"][0]["kwargs"]["training"] = json!(true);
        }
    };
    rt_ir::verify(&import_as_saved_by("3.15.1", "vision.keras", train).unwrap()).unwrap();
    assert!(describe(import_as_saved_by("3.16.0", "vision.keras", train)).contains("training"));
}

#[test]
fn before_keras_3_16_a_recurrent_layer_passes_its_mask_on() {
    let unname_masks = |model: &mut Json| {
        for layer in model["config"]["layers"].as_array_mut().unwrap() {
            if layer["class_name"] == "SimpleRNN" {
                layer["inbound_nodes"][0]["kwargs"]["mask"] = Json::Null;
            }
        }
    };
    let [older, newer] = ["3.15.1", "3.16.0"].map(|version| {
        let module = import_as_saved_by(version, "sequence.keras", unname_masks).unwrap();
        let ops = module.walk(module.root());
        ops.into_iter().filter(|&op| module.op_name(op) == "graph.select").count()
    });
    assert!(older > newer, "masked steps are selected {older} and {newer} times");
}

#[test]
fn refusals_name_the_layer() {
    let custom_function = json!({"module": "builtins", "class_name": "function", "config": "relu"});
    let wrap = |layer, _| json!({"class_name": "Bidirectional", "config": {"layer": layer}});
    let wrappers = (0..40).fold(Json::Null, wrap);
    let refusals = [
        with_layer(&[("class_name", json!("Lambda"))]),
        with_layer(&[("module", json!("my_project.layers"))]),
        with_layer(&[("class_name", json!("ConvLSTM2D"))]),
        with_layer(&[("class_name", json!("Fft")), ("module", json!("keras.src.ops.math"))]),
        with_layer(&[("config/activation", custom_function)]),
        with_layer(&[("config/lora_rank", json!(4))]),
        with_layer(&[("config/dtype", json!("int8_from_float32"))]),
        with_layer(&[("config/padding", json!("full"))]),
        with_layer(&[("config/strides", json!([0, 1]))]),
        with_layer(&[("config/use_bias", json!(true))]),
        import_edited("sequential.keras", |model| model["class_name"] = json!("MyModel")),
        with_layer(&[(
            "config/activation",
            json!({"class_name": "PReLU", "config": {"shared_axes": null}}),
        )]),
        with_layer(&[("class_name", json!("Bidirectional")), ("config/layer", wrappers)]),
        with_call("Softmax", |call| call["args"] = json!([call["args"][0], call["args"][0]])),
        with_call("Dropout", |call| call["kwargs"]["training"] = json!(true)),
    ];
    insta::assert_snapshot!(refusals.map(describe).join("\n"));
}

#[test]
fn an_option_that_is_off_or_for_training_is_accepted() {
    let options =
        [("config/novelty", json!(false)), ("config/bias_constraint", json!("BARE_INFINITY"))];
    rt_ir::verify(&with_layer(&options).unwrap()).unwrap();
}

#[test]
fn files_that_are_no_whole_models_are_called_what_they_are() {
    let refuse = |name, bytes: &[u8]| describe(import_bytes(name, bytes, &Options::default()));
    let mut flipped = data("sequential.keras");
    flipped[5000] ^= 1;
    let refusals = [
        refuse("model.weights.h5", &data("only.weights.h5")),
        refuse("model.h5", &data("sequential.h5")[..9000]),
        refuse("model.keras", &data("sequential.keras")[..9000]),
        refuse("model.keras", &flipped),
    ];
    insta::assert_snapshot!(refusals.join("\n"));
}

#[test]
fn an_archive_may_not_expand_without_bound() {
    const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
    const SIZE_FIELD: usize = 24;
    let claiming = |size: u32| {
        let mut bytes = data("sequential.keras");
        let entries: Vec<_> =
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(DIRECTORY_ENTRY)).collect();
        for at in entries {
            bytes[at + SIZE_FIELD..][..4].copy_from_slice(&size.to_le_bytes());
        }
        describe(import_bytes("model.keras", &bytes, &Options::default()))
    };
    insta::assert_snapshot!([claiming(4_000_000_000), claiming(10)].join("\n"));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_hdf5_file_never_panics(damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..8)) {
        let mut bytes = data("sequential.h5");
        damage.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        _ = import_bytes("model.h5", &bytes, &Options::default());
    }
}

/// Every number, string and flag in `json`.
fn leaves(json: &mut Json) -> Vec<&mut Json> {
    match json {
        Json::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Json::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

#[test]
fn a_damaged_configuration_never_panics() {
    let files = prop::sample::select(vec!["core", "sequence", "structure", "vision"]);
    let values =
        [json!(0), json!(-1), json!(7), json!(i32::MAX), json!(null), json!([]), json!(true)];
    let change = (any::<prop::sample::Index>(), prop::sample::select(values.to_vec()));
    proptest!(seeded(40), |(file in files, changes in prop::collection::vec(change, 1..30))| {
        _ = import_edited(&format!("{file}.keras"), |model| {
            let mut leaves = leaves(model);
            leaves.retain(|leaf| !leaf.is_string());
            changes.into_iter().for_each(|(place, value)| **place.get_mut(&mut leaves) = value);
        });
    });
}

#[test]
fn classes_are_spelt_as_in_an_archive() {
    let names = ["Conv2DTranspose", "DepthwiseConv2D", "PReLU", "LSTMCell", "SimpleRNN"];
    let expected = ["conv2d_transpose", "depthwise_conv2d", "p_re_lu", "lstm_cell", "simple_rnn"];
    assert_eq!(names.map(snake_case), expected);
}

#[test]
fn every_kind_of_layer_has_a_recorded_case() {
    let mut used = HashSet::new();
    for name in ["core.keras", "core.h5", "sequence.keras", "vision.keras"] {
        let saved = files::open(name.as_ref(), Blob::new(data(name))).unwrap();
        let model = Layer::of_model(&saved);
        used.extend(model.descendants().iter().filter_map(|layer| Some(layer.kind?.classes)));
    }
    let untested = layers::all().map(|kind| kind.classes).filter(|classes| !used.contains(classes));
    assert_eq!(Vec::from_iter(untested), [""; 0]);
}

#[test]
fn the_support_page_lists_every_layer() {
    let commas = |names: &str| names.replace(' ', ", ");
    let mut text = String::from("\n| Layers | Options | Refused |\n|---|---|---|\n");
    for (classes, kind) in BTreeMap::from_iter(layers::all().map(|kind| (kind.classes, kind))) {
        let options = commas(kind.options).replace('*', "any");
        writeln!(text, "| {} | {options} | {} |", commas(classes), kind.limits).unwrap();
    }
    let activations = Vec::from_iter(layers::ACTIVATIONS.iter().map(|&(name, _)| name));
    writeln!(text, "\n## Activations\n\n{}.", activations.join(", ")).unwrap();
    let mut functions = Vec::from_iter(layers::FUNCTIONS.iter().flat_map(|f| f.names.split(' ')));
    functions.sort_unstable();
    writeln!(text, "\n## Functions\n\n{}.", functions.join(", ")).unwrap();
    check_generated("keras.md", &text);
}
