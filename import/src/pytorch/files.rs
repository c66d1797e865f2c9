//! The archive, and the weights in it.

use std::collections::HashMap;

use rt_runtime::{Blob, DType, Tensor};
use serde_json::Value as Json;

use super::schema::{self, items, text};
use crate::archive::{Archive, damaged};
use crate::refusal::{Reason, Refusal, Result, invalid, unsupported};

/// The major version of the schema, which changes with each break.
const SCHEMA_VERSION: i64 = 8;

/// The most that a weight may take if that is more than its storage, as when a stride is 0.
const MAX_EXPANDED_BYTES: usize = 1 << 31;

/// The layout of an ordinary tensor.
const STRIDED: i64 = 7;

const HOW_TO_SAVE: &str = "with PyTorch 2.9 or later: torch.export.save(torch.export.export(module, example), 'model.pt2')";

pub struct Package<'a> {
    name: &'a str,
    archive: Archive<'a>,
    /// Each weight's member, and what the archive says of it.
    weights: HashMap<String, (String, Json)>,
    /// The members that have been read. Tied weights share one.
    storages: HashMap<String, Blob>,
}

impl<'a> Package<'a> {
    /// The package, and its program.
    pub fn open(name: &'a str, file: Blob) -> Result<(Self, Json)> {
        let archive = Archive::open(name, file)?;
        let members: Vec<String> = archive.names().map(String::from).collect();
        let programs = members
            .iter()
            .filter_map(|member| member.strip_suffix(".json")?.split_once("/models/"));
        // One that is just called `model` comes first.
        let Some((root, model)) = programs.min_by_key(|&(_, model)| (model != "model", model))
        else {
            let message = format!(
                "{name} is an archive without an exported program that can be read without Python"
            );
            return Err(
                Refusal::new(Reason::NotAModel, message).help(format!("write one {HOW_TO_SAVE}"))
            );
        };
        let (root, model) = (root.to_owned(), model.to_owned());
        let mut package =
            Package { name, archive, weights: HashMap::new(), storages: HashMap::new() };
        let program = package.json(&format!("{root}/models/{model}.json"))?;
        let version = program["schema_version"]["major"].as_i64();
        if version != Some(SCHEMA_VERSION) {
            let message = format!(
                "{name} has version {} of PyTorch's schema, but only {SCHEMA_VERSION} is supported",
                version.unwrap_or(0)
            );
            return Err(Refusal::new(Reason::UnsupportedOpset, message));
        }
        if package
            .archive
            .member(&format!("{root}/byteorder"))?
            .is_some_and(|order| *order != *b"little")
        {
            return Err(unsupported(format!("{name} is big-endian")));
        }
        for kind in ["weights", "constants"] {
            let mut config =
                package.json(&format!("{root}/data/{kind}/{model}_{kind}_config.json"))?;
            let Some(Json::Object(entries)) = config.get_mut("config").map(Json::take) else {
                continue;
            };
            for (weight, entry) in entries {
                package.weights.insert(
                    weight,
                    (format!("{root}/data/{kind}/{}", text(&entry["path_name"])), entry),
                );
            }
        }
        Ok((package, program))
    }

    fn json(&mut self, member: &str) -> Result<Json> {
        let Some(bytes) = self.archive.member(member)? else {
            let message = format!(
                "{} lacks {member}, and so may keep its weights in a pickle, which rt never runs",
                self.name
            );
            return Err(Refusal::new(Reason::NotAModel, message)
                .help(format!("save it again {HOW_TO_SAVE}")));
        };
        serde_json::from_slice(&bytes)
            .map_err(|error| damaged(self.name, format!("{member} has {error}")))
    }

    pub fn weight(&mut self, name: &str) -> Result<Tensor> {
        let (member, entry) =
            self.weights.get(name).ok_or_else(|| invalid("the archive does not list it"))?;
        let meta = &entry["tensor_meta"];
        if entry["use_pickle"] == true || meta["layout"] != STRIDED {
            return Err(unsupported("it is a pickle or is sparse, and not a plain tensor"));
        }
        if !self.storages.contains_key(member) {
            let bytes = self
                .archive
                .member(member)?
                .ok_or_else(|| invalid(format!("the archive lacks {member}")))?;
            self.storages.insert(member.clone(), bytes);
        }
        let number = |size: &Json| usize::try_from(size["as_int"].as_u64()?).ok();
        let numbers = |key: &str| items(&meta[key]).iter().map(number).collect::<Option<Vec<_>>>();
        let (Some(shape), Some(strides), Some(offset)) =
            (numbers("sizes"), numbers("strides"), number(&meta["storage_offset"]))
        else {
            return Err(invalid("its sizes and strides must be numbers"));
        };
        let view = View { dtype: schema::dtype(&meta["dtype"])?, shape, strides, offset };
        view.of(&self.storages[member]).ok_or_else(|| {
            invalid("its sizes and strides reach beyond its data, or repeat it to over 2 GiB")
        })
    }
}

/// A tensor's place in its storage, in elements.
struct View {
    dtype: DType,
    shape: Vec<usize>,
    strides: Vec<usize>,
    offset: usize,
}

impl View {
    fn of(self, storage: &Blob) -> Option<Tensor> {
        let size = self.dtype.size();
        let bytes = self.shape.iter().try_fold(size, |bytes, &extent| bytes.checked_mul(extent))?;
        if bytes == 0 {
            return Tensor::new(self.dtype, self.shape, Blob::new([]));
        }
        let axes = || self.shape.iter().copied().zip(self.strides.iter().copied());
        let last = axes().try_fold(self.offset, |last, (extent, stride)| {
            last.checked_add((extent - 1).checked_mul(stride)?)
        })?;
        if self.strides.len() != self.shape.len()
            || last >= storage.len() / size
            || bytes > storage.len().max(MAX_EXPANDED_BYTES)
        {
            return None;
        }
        let data = if schema::is_row_major(
            axes().map(|(extent, stride)| (extent as i64, stride as i64)),
        ) {
            storage.slice(self.offset * size..self.offset * size + bytes)?
        } else {
            Blob::filled(bytes, |data| {
                for (mut position, element) in data.chunks_exact_mut(size).enumerate() {
                    let mut source = self.offset;
                    for (extent, stride) in axes().rev() {
                        source += position % extent * stride;
                        position /= extent;
                    }
                    element.copy_from_slice(&storage[source * size..][..size]);
                }
            })
        };
        let is_loose = self.dtype == DType::Bool && data.iter().any(|&byte| byte > 1);
        let data = if is_loose {
            Blob::new(Vec::from_iter(data.iter().map(|&byte| byte.min(1))))
        } else {
            data
        };
        Tensor::new(self.dtype, self.shape, data)
    }
}
