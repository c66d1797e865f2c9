//! For tests: the models in the archives that `tests/case_files.py` writes.

use std::collections::BTreeMap;

use rt_ir::{Diagnostic, Module};
use safetensors::SafeTensors;

use crate::{Options, testing};

/// A model's files by name.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The cases in `tests/data/ARCHIVE.safetensors` by name, without their inputs and outputs.
pub fn cases(archive: &str) -> BTreeMap<String, Files> {
    let bytes = testing::data(&format!("{archive}.safetensors"));
    let mut cases = BTreeMap::<String, Files>::new();
    for (name, file) in SafeTensors::deserialize(&bytes).unwrap().tensors() {
        if let Some((case, name)) = name.split_once('/').filter(|(_, name)| name.contains("model"))
        {
            cases.entry(case.into()).or_default().insert(name.into(), file.data().into());
        }
    }
    cases
}

/// Imports the file `model` from a folder of `files`. An error is rendered without that folder.
pub fn import(files: &Files, model: &str, options: &Options) -> Result<Module, String> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    crate::import(&folder.path().join(model), options).map_err(|errors| {
        let text =
            String::from_iter(errors.iter().map(|error: &Diagnostic| error.render(None, false)));
        text.replace(&format!("{}/", folder.path().display()), "")
    })
}

/// Overwrites a few bytes of each case's `file`, several times over. No import may panic.
pub fn import_damaged(archive: &str, model: &str, file: &str, replacements: &[u8]) {
    const TRIALS: usize = 12;
    let mut random = fastrand::Rng::with_seed(0);
    let mut refused = 0;
    for files in cases(archive).into_values().filter(|files| files.contains_key(file)) {
        for _ in 0..TRIALS {
            let mut damaged = files.clone();
            let bytes = damaged.get_mut(file).unwrap();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes[at] = *random.choice(replacements).unwrap();
            }
            refused += usize::from(import(&damaged, model, &Options::default()).is_err());
        }
    }
    assert!(refused > 0, "no damage was noticed");
}
