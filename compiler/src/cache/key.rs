//! What an entry is found by.

use std::fmt;

use blake3::{Hash, Hasher};
use rt_ir::Module;
use rt_parser::{PrintOptions, print_op};
use rt_passes::plugin::dialect::is_from_plugin;

use super::build_id::build_id;

/// A hash of all that some code follows from.
pub struct Key(Hash);

impl Key {
    /// For compiling `module` under `settings`. There is none if rt's build cannot be told, or
    /// if a plugin says what an op means.
    pub fn new(module: &Module, settings: &[String]) -> Option<Key> {
        if module.walk(module.root()).into_iter().any(|op| is_from_plugin(module, op)) {
            return None;
        }
        let mut hasher = Hasher::new();
        // With their lengths, no two lists of parts give the same bytes.
        let mut add = |part: &[u8]| {
            hasher.update(&part.len().to_le_bytes());
            hasher.update(part);
        };
        add(&build_id()?);
        for setting in settings {
            add(setting.as_bytes());
        }

        let mut options = PrintOptions::default().without_weights();
        options.generic = true;
        options.debug_info = true;
        add(print_op(module, module.root(), &options).as_bytes());
        for (name, weight) in module.weights() {
            add(name.as_bytes());
            add(weight);
        }
        // The stored failures point into this text.
        add(module.source().map_or(&[], |source| source.text.as_bytes()));
        Some(Key(hasher.finalize()))
    }

    /// What starts the checksum of the entry, so that no entry passes for another's.
    pub fn checksum(&self) -> Hasher {
        Hasher::new_keyed(self.0.as_bytes())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
