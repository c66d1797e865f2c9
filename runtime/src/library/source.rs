//! The C text of a library.

use std::cmp::Reverse;
use std::fmt::Write as _;
use std::io::{self, Write};

use super::DESCRIPTION_SYMBOL;
use super::weights::WeightLayout;
use crate::state::Update;
use crate::{Extent, Manifest, Port, Signature, abi};

macro_rules! core_files {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../core/", $name)))),*] };
}

const API: &str = include_str!("../../core/api.h");
const CORE: &[(&str, &str)] = core_files!(
    "core.h",
    "library.h",
    "block.c",
    "check.c",
    "context.c",
    "cores.c",
    "heap.c",
    "library.c",
    "pool.c",
    "session.c",
    "system.c"
);

/// What a library for a GPU has too. It comes first, so that the rest can tell.
const DEVICE: &[(&str, &str)] =
    core_files!("device.h", "binaries.c", "buffers.c", "device.c", "kernels.c", "opencl.c");

/// All that a library holds besides its kernels. This is for `rt-compile`.
pub struct Source<'a> {
    /// What the names in the C API start with. It is an identifier.
    name: &'a str,
    /// The architecture, as Rust calls it.
    architecture: &'a str,
    /// In the order in which they are tried.
    variants: Vec<Variant<'a>>,
    weights: WeightLayout<'a>,
}

/// The model as it was compiled for one target.
pub struct Variant<'a> {
    /// The symbol of the kernels' [`Entry`](abi::Entry).
    pub entry: &'a str,
    /// The name of the target.
    pub target: &'a str,
    /// What [`cpu_has`](crate::cpu_has) must find before the kernels may run.
    pub features: Vec<&'a str>,
    /// The model.
    pub manifest: &'a Manifest,
}

impl<'a> Source<'a> {
    /// For one or more `variants` of a model. The names in the C API start with the identifier `name`.
    pub fn new(name: &'a str, architecture: &'a str, mut variants: Vec<Variant<'a>>) -> Source<'a> {
        variants.sort_by_key(|variant| Reverse(variant.features.len()));
        let weights = WeightLayout::of(variants.iter().map(|it| it.manifest.weights.as_slice()));
        Source { name, architecture, variants, weights }
    }

    /// The one file to compile, in the folder that holds the others. A shared library needs
    /// `-DRT_SHARED`.
    pub const MAIN: &'static str = "model.c";
    /// The file that [`Source::write_weights`] is to fill.
    pub const WEIGHTS: &'static str = "weights.bin";

    /// The name and text of each C file.
    pub fn files(&self) -> Vec<(&'static str, String)> {
        let own = [("api.h", API.into()), ("model.h", self.header()), (Self::MAIN, self.main())];
        self.core_files().map(|&(name, text)| (name, text.into())).chain(own).collect()
    }

    /// The header that a user includes.
    pub fn header(&self) -> String {
        let (inputs, outputs) = (self.signature().own_inputs(), self.signature().own_outputs());
        let targets: Vec<_> = self.variants.iter().map(|variant| variant.target).collect();
        let mut ports = String::new();
        for (kind, list) in [("input", inputs), ("output", outputs)] {
            for (position, port) in list.iter().enumerate() {
                let line = escaped(&format!("{kind} {position}, {}: {port}", port.name), "?");
                _ = writeln!(ports, " * {}", line.replace("*/", "*\\/").replace("/*", "/\\*"));
            }
        }
        let values = [
            ("name", self.name),
            ("NAME", &self.name.to_uppercase()),
            ("target", &targets.join(",")),
            ("ports", &ports),
            ("sessions", &self.for_sessions(include_str!("../../core/session.h.in"))),
            ("api", API),
            ("input_count", &inputs.len().to_string()),
            ("output_count", &outputs.len().to_string()),
        ];
        filled(include_str!("../../core/model.h.in"), &values)
    }

    /// Writes the weights end to end, each aligned.
    pub fn write_weights(&self, out: &mut dyn Write) -> io::Result<()> {
        self.weights.write(out)
    }

    /// Whether the library drives a device, and so loads a driver.
    pub fn has_device(&self) -> bool {
        self.variants[0].manifest.device_program.is_some()
    }

    fn core_files(&self) -> impl Iterator<Item = &'static (&'static str, &'static str)> {
        let device = if self.has_device() { DEVICE } else { &[] };
        device.iter().chain(CORE)
    }

    /// All variants have the same ports.
    fn signature(&self) -> &Signature {
        &self.variants[0].manifest.signature
    }

    /// `template` filled in, if the model has states.
    fn for_sessions(&self, template: &str) -> String {
        if self.signature().states.is_empty() {
            return String::new();
        }
        filled(template, &[("name", self.name)])
    }

    fn main(&self) -> String {
        let includes: Vec<_> =
            self.core_files().map(|(name, _)| format!("#include \"{name}\"")).collect();
        let (mut entries, mut descriptions) = (String::new(), String::new());
        for (number, variant) in self.variants.iter().enumerate() {
            let symbol = literal(variant.entry);
            _ = writeln!(entries, "extern rt_entry rt_entry_{number} __asm__({symbol}) HIDDEN;");
            _ = writeln!(descriptions, "    {{\n{}    }},", self.description(number));
        }
        let values = [
            ("architecture", self.architecture),
            ("includes", &includes.join("\n")),
            ("weights_file", Self::WEIGHTS),
            ("entries", &entries),
            ("sessions", &self.for_sessions(include_str!("../../core/session.c.in"))),
            ("description_symbol", DESCRIPTION_SYMBOL),
            ("descriptions", &descriptions),
            ("name", self.name),
        ];
        filled(include_str!("../../core/model.c.in"), &values)
    }

    /// The fields of the `rt_description` of one variant.
    fn description(&self, number: usize) -> String {
        let Variant { target, features, manifest, .. } = &self.variants[number];
        let Manifest { signature, weights, failures, device_program, .. } = manifest;
        let spans = self.weights.offsets[number].iter().zip(weights);
        let spans = spans.map(|(offset, weight)| format!("{{{offset}, {}}}", weight.len()));
        let spans = counted("rt_span", spans);
        let model = |inputs: &[Port], outputs: &[Port]| {
            let [inputs, outputs] =
                [inputs, outputs].map(|it| counted("rt_port", it.iter().map(port)));
            format!("{{{}, {inputs}, {outputs}}}", literal(target))
        };
        let fields = [
            abi::VERSION.to_string(),
            model(signature.own_inputs(), signature.own_outputs()),
            format!("rt_entry_{number}"),
            counted("char *const", features.iter().map(|feature| literal(feature))),
            counted("char *const", failures.iter().map(|failure| literal(failure))),
            spans,
            format!("rt_weight_data, {}", self.weights.size),
            counted("rt_update", signature.states.iter().map(update)),
            model(&signature.inputs, &signature.outputs),
            device_program.as_ref().map_or("NULL".into(), |it| literal(&it.to_string_lossy())),
        ];
        fields.iter().map(|field| format!("        {field},\n")).collect()
    }
}

fn update(update: &Update) -> String {
    match update {
        Update::Replace => "{RT_REPLACE, 0, 0}".into(),
        Update::Overwrite { axis } => format!("{{RT_OVERWRITE, {axis}, 0}}"),
        Update::Keep => "{RT_KEEP, 0, 0}".into(),
        Update::Append { axis, group } => format!("{{RT_APPEND, {axis}, {group}}}"),
    }
}

fn port(port: &Port) -> String {
    let axes = port.shape.as_deref().unwrap_or_default().iter();
    let sizes = axes.clone().map(|extent| match extent {
        Extent::Fixed(size) => size.to_string(),
        _ => "-1".into(),
    });
    let names = axes.map(|extent| match extent {
        Extent::Named(name) => literal(name),
        _ => "NULL".into(),
    });
    let (name, dtype) = (literal(&port.name), port.dtype.name().to_uppercase());
    format!(
        "{{{name}, RT_{dtype}, {}, {}}}",
        counted("int64_t", sizes),
        array("char *const", names)
    )
}

/// Two fields: the number of `items`, and their address.
fn counted(ty: &str, items: impl ExactSizeIterator<Item = String>) -> String {
    format!("{}, {}", items.len(), array(ty, items))
}

fn array(ty: &str, items: impl Iterator<Item = String>) -> String {
    match items.collect::<Vec<_>>().join(", ") {
        items if items.is_empty() => "NULL".into(),
        items => format!("(const {ty}[]){{{items}}}"),
    }
}

fn literal(text: &str) -> String {
    format!("\"{}\"", escaped(text, ""))
}

/// `text` in printable ASCII, with no quote, escape or trigraph of its own. A character that is
/// `allowed` stays unless it is doubled.
fn escaped(text: &str, allowed: &str) -> String {
    let mut out = String::new();
    for byte in text.bytes() {
        let plain = char::from(byte);
        let is_safe = (plain == ' ' || plain.is_ascii_graphic()) && !"\"\\?".contains(plain);
        if is_safe || (allowed.contains(plain) && !out.ends_with(plain)) {
            out.push(plain);
        } else {
            _ = write!(out, "\\{byte:03o}");
        }
    }
    out
}

/// `template` with each `$key` replaced, the first that matches. Values are not searched for keys.
fn filled(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split('$');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let found = values.iter().find_map(|&(key, value)| Some((value, part.strip_prefix(key)?)));
        let (value, rest) = found.expect("the templates use only these keys");
        text + value + rest
    })
}
