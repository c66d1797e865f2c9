//! Opens the two containers that Keras writes: a zip archive, and one HDF5 file.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use rt_ir::Value;
use rt_runtime::Blob;
use serde_json::Value as Json;

use super::config::simplify;
use super::store::Store;
use crate::archive::{Archive, damaged};
use crate::identify::Content;
use crate::refusal::{Reason, Refusal, Result};

const HOW_TO_SAVE: &str = "build the model in Python, load these weights into it, and write it \
                           whole with model.save('model.keras')";

pub struct Saved {
    /// The model's class and its configuration.
    pub model: Json,
    pub store: Store,
    pub container: Container,
    /// The major version of the Keras that wrote it. A few layers changed their meaning in 3.
    pub version: u32,
    pub minor_version: u32,
    /// The tensors whose masks a layer has taken off so far, for their later readers too.
    pub unmasked: RefCell<HashSet<Value>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Archive,
    Hdf5,
}

pub fn open(path: &Path, file: Blob) -> Result<Saved> {
    let name = path.display().to_string();
    let (model, store, container, version) = if Content::of(&file) == Content::Hdf5 {
        let store = Store::open(&name, file)?;
        let Some(model) = store.strings("", "model_config")?.pop() else {
            let message = format!("{name} holds only weights, not the layers that they belong to");
            return Err(Refusal::new(Reason::NotAModel, message).help(HOW_TO_SAVE));
        };
        let version = store.strings("", "keras_version")?.pop();
        (json(&name, model.as_bytes())?, store, Container::Hdf5, version)
    } else {
        let mut archive = Archive::open(&name, file)?;
        let model = json(&name, &member(&name, &mut archive, "config.json")?)?;
        let metadata = json(&name, &member(&name, &mut archive, "metadata.json")?)?;
        let store = Store::open(&name, member(&name, &mut archive, "model.weights.h5")?)?;
        (model, store, Container::Archive, metadata["keras_version"].as_str().map(Into::into))
    };
    let number = |place| version.as_ref()?.split('.').nth(place)?.parse().ok();
    let (version, minor_version) = (number(0).unwrap_or(2), number(1).unwrap_or(0));
    if version < 2 {
        let message = format!("{name} was written by Keras {version}, which is not supported");
        return Err(Refusal::new(Reason::NotAModel, message).help("save it again with a newer one"));
    }
    Ok(Saved {
        model: simplify(model),
        store,
        container,
        version,
        minor_version,
        unmasked: RefCell::default(),
    })
}

/// Python writes `Infinity` and `NaN`, which JSON lacks. They become strings.
fn json(file: &str, text: &[u8]) -> Result<Json> {
    let (mut strict, mut rest, mut is_quoted) = (Vec::with_capacity(text.len()), text, false);
    while let [first, ..] = rest {
        let words: [&[u8]; 3] = [b"-Infinity", b"Infinity", b"NaN"];
        let word = words.into_iter().find(|word| !is_quoted && rest.starts_with(word));
        let length = word.map_or(if *first == b'\\' { 2 } else { 1 }, <[u8]>::len);
        let (token, after) = rest.split_at(length.min(rest.len()));
        let quote: &[u8] = if word.is_some() { b"\"" } else { b"" };
        [quote, token, quote].into_iter().for_each(|part| strict.extend_from_slice(part));
        (rest, is_quoted) = (after, is_quoted != (*first == b'"'));
    }
    serde_json::from_slice(&strict).map_err(|error| damaged(file, format!("its JSON has {error}")))
}

fn member(name: &str, archive: &mut Archive, member: &str) -> Result<Blob> {
    archive.member(member)?.ok_or_else(|| {
        let message = format!("{name} is an archive without {member}, so no Keras model");
        Refusal::new(Reason::NotAModel, message)
            .help("model.save('model.keras') writes one, unless it is told to shard it")
    })
}
