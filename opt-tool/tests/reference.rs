//! The references in docs/ are what the definitions give, and their examples are valid.
//! `RT_BLESS=1 cargo test -p rt-tools --test reference` writes them anew.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use rt_ir::Source;
use rt_parser::ParseOptions;
use rt_tools::Toolkit;

fn docs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs")
}

/// The path and the present text of each page.
fn pages() -> Vec<(PathBuf, String)> {
    let dialects = Toolkit::default().dialects;
    let topics = dialects.dialects().iter().map(|dialect| dialect.name).chain(["passes"]);
    let page = |topic| {
        let output = Command::new(env!("CARGO_BIN_EXE_rt-opt"))
            .args(["--reference", topic])
            .output()
            .unwrap();
        (docs().join(format!("reference/{topic}.md")), String::from_utf8(output.stdout).unwrap())
    };
    topics.map(page).collect()
}

#[test]
fn the_references_are_current() {
    let pages = pages();
    for (path, text) in &pages {
        if std::env::var_os("RT_BLESS").is_some() {
            fs::write(path, text).unwrap();
        }
        assert!(
            fs::read_to_string(path).is_ok_and(|stored| stored == *text),
            "{} is stale; run RT_BLESS=1 cargo test -p rt-tools --test reference",
            path.display()
        );
    }
    assert_eq!(fs::read_dir(docs().join("reference")).unwrap().count(), pages.len());
}

#[test]
fn their_examples_verify_and_print_back() {
    let manual = docs().join("text-format.md");
    let mut pages = pages();
    pages.push((manual.clone(), fs::read_to_string(manual).unwrap()));
    let (mut count, mut faults) = (0, String::new());
    for (path, text) in pages {
        for block in text.split("```mlir\n").skip(1) {
            count += 1;
            let example = block.split("```").next().unwrap();
            let reprinted =
                reprint(example, &path).and_then(|once| Ok((reprint(&once, &path)?, once)));
            match reprinted {
                Ok((twice, once)) => assert_eq!(twice, once),
                Err(fault) => faults += &fault,
            }
        }
    }
    assert!(count > 0 && faults.is_empty(), "{faults}");
}

fn reprint(text: &str, page: &Path) -> Result<String, String> {
    let source = Arc::new(Source::new(format!("an example in {}", page.display()), text));
    let mut options = ParseOptions::default();
    options.allow_unregistered = true;
    let module = rt_parser::parse(&source, &rt_compiler::Toolkit::default().dialects, &options);
    let verified = module.and_then(|module| rt_ir::verify(&module).map(|()| module));
    verified
        .map(|module| rt_parser::print(&module))
        .map_err(|errors| errors[0].render(Some(&source), false))
}
