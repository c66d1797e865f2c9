//! The rules of docs/architecture.md on what may depend on what.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn each_crate_builds_without_what_it_must_not_know() {
    for (package, banned) in [
        ("rt-ir", &["cc", "rt-runtime", "rt-dialects"][..]),
        // A plugin is built from this.
        ("rt-passes", &["lalrpop", "miette", "serde"]),
        ("rt-lowering", &["inkwell"]),
        ("rt-compiler", &["clap"]),
    ] {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(ROOT).args([
            "tree",
            "--offline",
            "--edges=no-dev",
            "--prefix=none",
            "--package",
            package,
        ]);
        let tree = String::from_utf8(cargo.output().unwrap().stdout).unwrap();
        let names: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(names.first(), Some(&package));
        for name in banned {
            assert!(!names.contains(name), "{package} depends on {name}");
        }
    }
}

#[test]
fn no_module_is_in_a_cycle_with_a_sibling() {
    for name in ["compiler", "opt-tool"] {
        check_siblings(&Path::new(ROOT).join(name).join("src"), "crate");
    }
}

/// Checks the modules in `folder`, which name each other after `prefix`, and then those inside them.
fn check_siblings(folder: &Path, prefix: &str) {
    let mut imports = BTreeMap::new();
    for file in rust_files(folder) {
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let children = file.with_extension("");
        if children.is_dir() {
            check_siblings(&children, "super");
        }
        let mut named = modules_after(prefix, &file);
        // `super` in a child is this module, but `crate` means the same everywhere.
        if prefix == "crate" {
            named.extend(
                descendants(&children).iter().flat_map(|child| modules_after(prefix, child)),
            );
        }
        named.remove(&name);
        imports.insert(name, named);
    }
    // Whatever is left once each module with no sibling to import has been taken away is a cycle.
    while let Some(leaf) =
        imports.iter().find(|(_, named)| !named.iter().any(|it| imports.contains_key(it)))
    {
        let leaf = leaf.0.clone();
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "in {}, there is a cycle among {imports:#?}", folder.display());
}

fn modules_after(prefix: &str, file: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(file).unwrap();
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let paths = Regex::new(&format!(r"\b{prefix}::(\w+|\{{[^}}]*\}})")).unwrap();
    let mut names = BTreeSet::new();
    for path in paths.captures_iter(&code) {
        names.extend(path[1].split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned));
    }
    names
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).collect()
}

fn descendants(folder: &Path) -> Vec<PathBuf> {
    let files = rust_files(folder);
    files
        .iter()
        .flat_map(|file| descendants(&file.with_extension("")))
        .chain(files.clone())
        .collect()
}
