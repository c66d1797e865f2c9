//! How exactly a module's products are to be computed.

use rt_ir::{Attribute, Module};

const ATTRIBUTE: &str = "rt.precision";

/// What the user permits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// No less than the model asks for.
    #[default]
    Full,
    /// Products of `f32` may round their operands to `bf16`. They still sum in `f32`.
    Bf16,
}

impl Precision {
    /// The one that `--precision` calls `name`.
    pub fn named(name: &str) -> Option<Precision> {
        match name {
            "full" => Some(Precision::Full),
            "bf16" => Some(Precision::Bf16),
            _ => None,
        }
    }

    /// The one that `module` records.
    pub fn of(module: &Module) -> Precision {
        let name = module.attribute(module.root(), ATTRIBUTE).and_then(Attribute::as_string);
        name.and_then(|name| Precision::named(&name)).unwrap_or_default()
    }

    /// Records it in `module`, for the passes that follow.
    pub fn record(self, module: &mut Module) {
        let others = module.attributes(module.root()).without(ATTRIBUTE);
        let attributes = match self {
            Precision::Full => others,
            Precision::Bf16 => others.with(ATTRIBUTE, Attribute::string("bf16")),
        };
        module.set_attributes(module.root(), attributes);
    }
}
