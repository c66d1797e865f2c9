//! What the tests of several importers share.

use proptest::test_runner::{Config, RngSeed};
use rt_ir::{Diagnostic, Module};

use crate::Options;

/// The bytes of a file in `import/tests/data`.
pub fn data(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Imports `bytes` from a file called `name`. Messages name it without its folder.
pub fn import_bytes(
    name: &str,
    bytes: &[u8],
    options: &Options,
) -> Result<Module, Vec<Diagnostic>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let prefix = format!("{}/", folder.path().display());
    let shorten = |error: Diagnostic| {
        let short = Diagnostic::error(error.code(), error.message().replace(&prefix, ""));
        error.help().iter().cloned().fold(short, Diagnostic::with_help)
    };
    crate::import(&path, options).map_err(|errors| errors.into_iter().map(shorten).collect())
}

/// The text of a refusal.
#[track_caller]
pub fn describe(result: Result<Module, Vec<Diagnostic>>) -> String {
    let Err(errors) = result else { panic!("it was imported") };
    let text = |error: &Diagnostic| {
        let help: String = error.help().iter().map(|help| format!("  help: {help}\n")).collect();
        format!("{}: {}\n{help}", error.code(), error.message())
    };
    errors.iter().map(text).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

/// Checks that `page` in `docs` ends with `generated`. With `RT_BLESS=1`, makes it so.
pub fn check_generated(page: &str, generated: &str) {
    const MARKER: &str =
        "<!-- The rest is generated: RT_BLESS=1 cargo test -p rt-import support_page -->\n";
    let path = format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let (written, rest) = text.split_once(MARKER).expect("the page has its marker");
    if std::env::var_os("RT_BLESS").is_some() {
        return std::fs::write(&path, format!("{written}{MARKER}{generated}")).unwrap();
    }
    assert!(rest == generated, "docs/{page} is out of date; run this test with RT_BLESS=1");
}
