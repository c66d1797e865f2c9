//! All of an entry but its bulk, in a form that serialises.

use std::collections::HashMap;

use rt_ir::{Diagnostic, Location, LocationKind, Name, Severity, Span};
use rt_lowering::backend::ObjectCode;
use rt_runtime::state::Update;
use rt_runtime::{Blob, DType, Extent, Kernel, Manifest, Port, Signature};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub file_sizes: Vec<usize>,
    pub weight_sizes: Vec<usize>,
    inputs: Vec<StoredPort>,
    outputs: Vec<StoredPort>,
    states: Vec<StoredUpdate>,
    /// The function, the nodes and the FLOPs of each.
    kernels: Vec<(String, String, Option<u64>)>,
    failures: Vec<StoredDiagnostic>,
    notices: Vec<StoredDiagnostic>,
    /// Each refers only to earlier ones.
    locations: Vec<StoredLocation>,
}

impl Header {
    pub fn new(code: &ObjectCode, notices: &[Diagnostic]) -> Option<Header> {
        let Manifest { signature, weights, kernels, .. } = &code.manifest;
        let mut locations = LocationTable::default();
        let mut store = |diagnostics: &[Diagnostic]| -> Option<Vec<_>> {
            diagnostics.iter().map(|it| StoredDiagnostic::new(it, &mut locations)).collect()
        };
        let kernel = |it: &Kernel| (it.function.clone(), it.nodes.clone(), it.flops);
        Some(Header {
            file_sizes: code.files.iter().map(Vec::len).collect(),
            weight_sizes: weights.iter().map(Blob::len).collect(),
            inputs: signature.inputs.iter().map(StoredPort::new).collect(),
            outputs: signature.outputs.iter().map(StoredPort::new).collect(),
            states: signature.states.iter().map(StoredUpdate::new).collect::<Option<_>>()?,
            kernels: kernels.iter().map(kernel).collect(),
            failures: store(&code.failures)?,
            notices: store(notices)?,
            locations: locations.stored,
        })
    }

    /// The code with these `files` and `weights`, and the notices.
    pub fn into_code(
        self,
        files: Vec<Vec<u8>>,
        weights: Vec<Blob>,
    ) -> Option<(ObjectCode, Vec<Diagnostic>)> {
        let mut locations = Vec::new();
        for stored in self.locations {
            locations.push(stored.restore(&locations));
        }
        let diagnostics = |stored: Vec<StoredDiagnostic>| -> Vec<_> {
            stored.into_iter().map(|it| it.restore(&locations)).collect()
        };
        let ports = |stored: Vec<StoredPort>| -> Option<Vec<_>> {
            stored.into_iter().map(StoredPort::restore).collect()
        };
        let kernel = |(function, nodes, flops)| Kernel { function, nodes, flops };

        let failures = diagnostics(self.failures);
        let manifest = Manifest {
            device_program: None,
            signature: Signature {
                inputs: ports(self.inputs)?,
                outputs: ports(self.outputs)?,
                states: self.states.into_iter().map(StoredUpdate::restore).collect(),
            },
            weights,
            failures: failures.iter().map(|it| it.message().to_owned()).collect(),
            kernels: self.kernels.into_iter().map(kernel).collect(),
        };
        Some((ObjectCode { files, manifest, failures }, diagnostics(self.notices)))
    }
}

#[derive(Serialize, Deserialize)]
struct StoredPort {
    name: String,
    dtype: String,
    shape: Option<Vec<StoredExtent>>,
}

#[derive(Serialize, Deserialize)]
enum StoredExtent {
    Fixed(usize),
    Named(String),
    Unknown,
}

impl StoredPort {
    fn new(port: &Port) -> StoredPort {
        let extent = |extent: &Extent| match extent {
            Extent::Fixed(size) => StoredExtent::Fixed(*size),
            Extent::Named(name) => StoredExtent::Named(name.clone()),
            Extent::Unknown => StoredExtent::Unknown,
        };
        let shape = port.shape.as_ref().map(|shape| shape.iter().map(extent).collect());
        StoredPort { name: port.name.clone(), dtype: port.dtype.name().to_owned(), shape }
    }

    fn restore(self) -> Option<Port> {
        let extent = |extent| match extent {
            StoredExtent::Fixed(size) => Extent::Fixed(size),
            StoredExtent::Named(name) => Extent::Named(name),
            StoredExtent::Unknown => Extent::Unknown,
        };
        let shape = self.shape.map(|shape| shape.into_iter().map(extent).collect());
        Some(Port { name: self.name, dtype: DType::from_name(&self.dtype)?, shape })
    }
}

#[derive(Serialize, Deserialize)]
enum StoredUpdate {
    Replace,
    Keep,
    Append { axis: usize, group: usize },
    Overwrite { axis: usize },
}

impl StoredUpdate {
    fn new(update: &Update) -> Option<StoredUpdate> {
        match *update {
            Update::Replace => Some(StoredUpdate::Replace),
            Update::Keep => Some(StoredUpdate::Keep),
            Update::Append { axis, group } => Some(StoredUpdate::Append { axis, group }),
            Update::Overwrite { axis } => Some(StoredUpdate::Overwrite { axis }),
            _ => None,
        }
    }

    fn restore(self) -> Update {
        match self {
            StoredUpdate::Replace => Update::Replace,
            StoredUpdate::Keep => Update::Keep,
            StoredUpdate::Append { axis, group } => Update::Append { axis, group },
            StoredUpdate::Overwrite { axis } => Update::Overwrite { axis },
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredDiagnostic {
    is_error: bool,
    code: String,
    /// The pass, if it is a remark.
    pass: Option<String>,
    message: String,
    /// The number of each one's location, and its text.
    labels: Vec<(usize, String)>,
    help: Vec<String>,
}

impl StoredDiagnostic {
    /// There is none for one that has a fix, or that points into a text of its own.
    fn new(diagnostic: &Diagnostic, locations: &mut LocationTable) -> Option<StoredDiagnostic> {
        let (labels, help) = (diagnostic.labels(), diagnostic.help());
        if labels.iter().any(|it| it.source.is_some()) || help.iter().any(|it| it.fix().is_some()) {
            return None;
        }
        Some(StoredDiagnostic {
            is_error: diagnostic.severity() == Severity::Error,
            code: diagnostic.code().to_owned(),
            pass: diagnostic.pass().map(str::to_owned),
            message: diagnostic.message().to_owned(),
            labels: labels.iter().map(|it| (locations.add(it.location), it.text.clone())).collect(),
            help: help.iter().map(ToString::to_string).collect(),
        })
    }

    fn restore(self, locations: &[Location]) -> Diagnostic {
        let code = Name::new(&self.code).as_str();
        let mut diagnostic = match self.pass {
            Some(pass) => {
                Diagnostic::passed(Name::new(&pass).as_str(), "").restated(code, self.message)
            }
            None if self.is_error => Diagnostic::error(code, self.message),
            None => Diagnostic::new(Severity::Warning, code, self.message),
        };
        for (location, text) in self.labels {
            diagnostic = diagnostic.with_label(locations[location], text);
        }
        self.help.into_iter().fold(diagnostic, Diagnostic::with_help)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredLocation {
    kind: Option<StoredKind>,
    span: Option<(u32, u32)>,
}

/// A [`LocationKind`] whose parts are numbers. No diagnostic shows the metadata of a fusion.
#[derive(Serialize, Deserialize)]
enum StoredKind {
    Unknown,
    Named(String),
    NamedAt(String, usize),
    Fused(Vec<usize>),
    File(String, (u32, u32), (u32, u32)),
    CallSite { callee: usize, caller: usize },
}

/// Stores each location once, since through aliases one can be reached a vast number of times.
#[derive(Default)]
struct LocationTable {
    stored: Vec<StoredLocation>,
    numbers: HashMap<Location, usize>,
}

impl LocationTable {
    fn add(&mut self, location: Location) -> usize {
        if let Some(&number) = self.numbers.get(&location) {
            return number;
        }
        let kind = location.kind().map(|kind| match *kind {
            LocationKind::Named(name) => StoredKind::Named(name.to_string()),
            LocationKind::NamedAt(name, at) => StoredKind::NamedAt(name.to_string(), self.add(at)),
            LocationKind::Fused(ref parts) | LocationKind::FusedWith(_, ref parts) => {
                StoredKind::Fused(parts.iter().map(|&part| self.add(part)).collect())
            }
            LocationKind::File { file, start, end } => {
                StoredKind::File(file.to_string(), start, end)
            }
            LocationKind::CallSite { callee, caller } => {
                StoredKind::CallSite { callee: self.add(callee), caller: self.add(caller) }
            }
            _ => StoredKind::Unknown,
        });
        let span = location.span().map(|span| (span.start, span.end));
        self.numbers.insert(location, self.stored.len());
        self.stored.push(StoredLocation { kind, span });
        self.stored.len() - 1
    }
}

impl StoredLocation {
    fn restore(self, earlier: &[Location]) -> Location {
        let kind = self.kind.map(|kind| match kind {
            StoredKind::Unknown => LocationKind::Unknown,
            StoredKind::Named(name) => LocationKind::Named(Name::new(&name)),
            StoredKind::NamedAt(name, at) => LocationKind::NamedAt(Name::new(&name), earlier[at]),
            StoredKind::Fused(parts) => {
                LocationKind::Fused(parts.into_iter().map(|part| earlier[part]).collect())
            }
            StoredKind::File(file, start, end) => {
                LocationKind::File { file: Name::new(&file), start, end }
            }
            StoredKind::CallSite { callee, caller } => {
                LocationKind::CallSite { callee: earlier[callee], caller: earlier[caller] }
            }
        });
        let location = kind.map_or_else(Location::default, Location::new);
        self.span.map_or(location, |(start, end)| location.with_span(Span { start, end }))
    }
}
