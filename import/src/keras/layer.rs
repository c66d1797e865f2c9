//! The tree of layers that a configuration describes, and the weights of each.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::config::Config;
use super::files::{Container, Saved};
use super::layers::{self, Kind};
use super::store::{Store, join};
use crate::refusal::{Result, invalid, unsupported};

/// The parts of a layer that keep its weights in an archive, in the order of its weights.
const PARTS: [&str; 6] = ["", "cell", "query_dense", "key_dense", "value_dense", "output_dense"];

pub struct Layer<'a> {
    /// Its class, its configuration and, in a functional model, its calls.
    pub entry: &'a Json,
    pub class: &'a str,
    pub name: &'a str,
    pub config: Config<'a>,
    /// `None` if it has no translation.
    pub kind: Option<&'static Kind>,
    /// A model's layers, or those that a wrapper wraps, each with its place in an archive.
    pub children: Vec<(String, Layer<'a>)>,
    /// Where in the file its own weights are, in the order of its kind's slots.
    pub weights: Result<Vec<String>>,
}

/// Whose code a class is.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Layers,
    /// `keras.ops`, whose functions a model records like layers.
    Ops,
    Custom,
    /// An HDF5 file names no modules.
    Unknown,
}

impl<'a> Layer<'a> {
    /// The model in `saved`, with its weights found.
    pub fn of_model(saved: &'a Saved) -> Self {
        let mut model = Self::new(&saved.model);
        match saved.container {
            Container::Archive => model.find_in_archive(&saved.store, "", &mut HashMap::new()),
            Container::Hdf5 => {
                model.children.iter_mut().for_each(|(_, layer)| layer.find_in_hdf5(saved));
            }
        }
        model
    }

    pub fn new(entry: &'a Json) -> Self {
        let (class, config) = (entry["class_name"].as_str().unwrap_or("?"), &entry["config"]);
        // Keras 2 registers one of its own applications' layers as if it were a user's.
        let class = if class == "Custom>CustomScaleLayer" { "CustomScaleLayer" } else { class };
        let name = entry["name"].as_str().or(config["name"].as_str()).unwrap_or(class);
        let kind = match origin(entry) {
            // It builds its layer twice, so each level of these would double the work.
            _ if class == "Bidirectional" && mentions(config, class) => None,
            Origin::Ops => layers::find("keras.ops"),
            Origin::Layers => layers::find(class),
            Origin::Unknown if layers::is_impostor(class, Config(config)) => None,
            Origin::Unknown => layers::find(class),
            Origin::Custom => None,
        };
        let wrapped = |place: &str, key: &str| (place.to_owned(), Self::new(&config[key]));
        let children = match class {
            _ if kind.is_none() => Vec::new(),
            // The oldest sequential models are configured by their list of layers alone.
            "Sequential" if config.is_array() => Self::listed("layers", config),
            "Functional" | "Model" | "Sequential" => Self::listed("layers", &config["layers"]),
            "StackedRNNCells" => Self::listed("cells", &config["cells"]),
            "RNN" => vec![wrapped("cell", "cell")],
            "TimeDistributed" => vec![wrapped("layer", "layer")],
            "Bidirectional" => {
                let key =
                    if config["backward_layer"].is_null() { "layer" } else { "backward_layer" };
                vec![wrapped("forward_layer", "layer"), wrapped("backward_layer", key)]
            }
            _ => Vec::new(),
        };
        Self { entry, class, name, config: Config(config), kind, children, weights: Ok(Vec::new()) }
    }

    /// An archive names the layers of a list by their class, and counts repeats.
    fn listed(container: &str, entries: &'a Json) -> Vec<(String, Self)> {
        let mut counts: HashMap<String, usize> = HashMap::new();
        let placed = |entry| {
            let layer = Self::new(entry);
            let class = match layer.class {
                _ if origin(entry) == Origin::Ops => "",
                "GroupQueryAttention" => "GroupedQueryAttention",
                class => class,
            };
            let class = snake_case(class);
            let place = match *counts.entry(class.clone()).and_modify(|n| *n += 1).or_default() {
                0 => format!("{container}/{class}"),
                repeat => format!("{container}/{class}_{repeat}"),
            };
            (place, layer)
        };
        entries.as_array().into_iter().flatten().map(placed).collect()
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().map(|(_, child)| child)
    }

    /// Itself and all that is inside it.
    pub fn descendants(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children().flat_map(Self::descendants)).collect()
    }

    /// The names of its weights, and whether training changes each.
    pub fn slots(&self) -> Vec<(&'static str, bool)> {
        self.kind.map_or(Vec::new(), |kind| kind.slots(self.config))
    }

    /// What tells that two entries are one layer, which several models share.
    fn identity(&self) -> (&'a str, &'a str) {
        (self.class, self.name)
    }

    /// A shared layer's weights are only where it is met first, as `found` remembers.
    fn find_in_archive(
        &mut self,
        store: &Store,
        place: &str,
        found: &mut HashMap<(&'a str, &'a str), Vec<String>>,
    ) {
        let wanted = self.slots().len();
        if wanted > 0 {
            let variables = |part| {
                let folder = join(place, part);
                let paths = (0..).map(move |index| format!("{folder}/vars/{index}"));
                paths.take_while(|path| store.has_array(path))
            };
            let mut paths = Vec::from_iter(PARTS.into_iter().flat_map(variables));
            let first = found.entry(self.identity()).or_insert_with(|| paths.clone());
            if paths.is_empty() {
                paths.clone_from(first);
            }
            self.weights = check_count(wanted, paths.len()).map(|()| paths);
        }
        for (inner, child) in &mut self.children {
            child.find_in_archive(store, &join(place, inner), found);
        }
    }

    /// An HDF5 file has one list for each of the top model's layers, whatever is inside it.
    fn find_in_hdf5(&mut self, saved: &Saved) {
        let slots = Slots::of(self, "", saved.version);
        let mut seen = HashSet::new();
        let mut order = [slots.trained, slots.fixed].concat();
        order.retain(|slot| seen.insert(slot.clone()));
        let group = join("model_weights", self.name);
        let paths = saved.store.strings(&group, "weight_names").and_then(|names| {
            check_count(order.len(), names.len())?;
            Ok(HashMap::from_iter(order.into_iter().zip(names.iter().map(|n| join(&group, n)))))
        });
        self.assign("", &paths);
    }

    fn assign(&mut self, role: &str, paths: &Result<HashMap<Slot, String>>) {
        let slots = self.own_slots(role);
        if !slots.is_empty() {
            let own = |paths: &HashMap<_, String>| {
                slots.iter().map(|(slot, _)| paths[slot].clone()).collect()
            };
            self.weights = paths.as_ref().map(own).map_err(Clone::clone);
        }
        for index in 0..self.children.len() {
            let role = self.role_of(role, index);
            self.children[index].1.assign(&role, paths);
        }
    }

    fn own_slots(&self, role: &str) -> Vec<(Slot, bool)> {
        let slot = |(name, is_trained)| ((format!("{role}/{}", self.name), name), is_trained);
        self.slots().into_iter().map(slot).collect()
    }

    /// A model's layers are told apart by name alone, so that shared ones count once. What a
    /// wrapper wraps may have any name, and goes by its place.
    fn role_of(&self, own: &str, child: usize) -> String {
        match &self.children[child].0 {
            place if place.starts_with("layers/") => own.to_owned(),
            place => format!("{own}/{}/{place}", self.name),
        }
    }
}

/// One weight: whose it is, and its name.
type Slot = (String, &'static str);

/// The weights inside a layer, as Keras lists them.
#[derive(Default)]
struct Slots {
    all: Vec<Slot>,
    trained: Vec<Slot>,
    fixed: Vec<Slot>,
}

impl Slots {
    fn of(layer: &Layer, role: &str, version: u32) -> Self {
        let mut slots = Self::default();
        for (slot, is_trained) in layer.own_slots(role) {
            slots.all.push(slot.clone());
            (if is_trained { &mut slots.trained } else { &mut slots.fixed }).push(slot);
        }
        for (index, child) in layer.children().enumerate() {
            let inner = Self::of(child, &layer.role_of(role, index), version);
            slots.all.extend(inner.all);
            slots.trained.extend(inner.trained);
            slots.fixed.extend(inner.fixed);
        }
        if layer.config.0["trainable"] == false {
            let in_turn = [std::mem::take(&mut slots.trained), slots.fixed].concat();
            slots.fixed = if version < 3 { in_turn } else { slots.all.clone() };
        }
        slots
    }
}

/// Whether a layer of `class` is anywhere in `json`.
fn mentions(json: &Json, class: &str) -> bool {
    match json {
        Json::Array(items) => items.iter().any(|item| mentions(item, class)),
        Json::Object(fields) => {
            json["class_name"] == class || fields.values().any(|field| mentions(field, class))
        }
        _ => false,
    }
}

fn check_count(wanted: usize, found: usize) -> Result<()> {
    match found.cmp(&wanted) {
        std::cmp::Ordering::Equal => Ok(()),
        std::cmp::Ordering::Less => {
            Err(invalid(format!("the file has {found} of its {wanted} weights"))
                .help("a model must be built, for example by calling it, before it is saved"))
        }
        std::cmp::Ordering::Greater => {
            Err(unsupported(format!("it has {found} weights, not {wanted}")))
        }
    }
}

pub fn origin(entry: &Json) -> Origin {
    let Some(module) = entry.get("module") else { return Origin::Unknown };
    let module = module.as_str().unwrap_or_default();
    match module.split('.').next() {
        _ if module.starts_with("keras.src.ops") || module.starts_with("keras.ops") => Origin::Ops,
        Some("keras" | "tf_keras") => Origin::Layers,
        _ => Origin::Custom,
    }
}

/// `Conv2DTranspose` is `conv2d_transpose`, and `PReLU` is `p_re_lu`.
pub fn snake_case(class: &str) -> String {
    let letters = Vec::from_iter(class.chars());
    let is_lower = |index: usize| letters.get(index).is_some_and(char::is_ascii_lowercase);
    let mut name = String::new();
    for (index, letter) in letters.iter().enumerate() {
        if index > 0 && letter.is_ascii_uppercase() && (is_lower(index - 1) || is_lower(index + 1))
        {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
