//! The documentation tells the truth: its sessions are run, and every diagnostic code has one.
//!
//! In README.md and docs/, a `console` fence holds `$ COMMAND` lines, each followed by what it
//! prints. They run in a folder that holds examples/ and the files of earlier fences whose info
//! string is `LANGUAGE FILE`. `RT_BLESS=1` rewrites what they print. Use `sh` for an unrun fence.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex_lite::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The files under `folder` whose names end in `suffix`, in order.
fn files(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut entries: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path()).collect();
    entries.sort();
    let expand = |path: PathBuf| {
        if path.is_dir() {
            files(&path, suffix)
        } else {
            Vec::from_iter(path.to_string_lossy().ends_with(suffix).then_some(path.clone()))
        }
    };
    entries.into_iter().flat_map(expand).collect()
}

#[test]
fn sessions_print_what_the_pages_show() {
    let pages = files(&root().join("docs"), ".md").into_iter().chain([root().join("README.md")]);
    let mut stale = Vec::new();
    for page in pages.filter(|page| page.exists()) {
        let written = fs::read_to_string(&page).unwrap();
        let actual = replay(&written);
        if actual != written && std::env::var_os("RT_BLESS").is_some() {
            fs::write(&page, actual).unwrap();
        } else if actual != written {
            let mut pairs = written.lines().zip(actual.lines()).zip(1..);
            let ((shown, printed), line) = pairs.find(|((a, b), _)| a != b).unwrap_or_default();
            stale
                .push(format!("{}:{line}\n  shows:  {shown}\n  prints: {printed}", page.display()));
        }
    }
    assert!(stale.is_empty(), "if this is intended, rerun with RT_BLESS=1:\n{}", stale.join("\n"));
}

/// `page`, with what each of its sessions prints now.
fn replay(page: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(root().join("examples"), folder.path().join("examples")).unwrap();
    let (mut out, mut lines) = (String::new(), page.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        out.push_str(line);
        let Some(info) = line.strip_prefix("```") else { continue };
        let body: String = lines.by_ref().take_while(|line| !line.starts_with("```")).collect();
        match info.split_whitespace().collect::<Vec<_>>()[..] {
            ["console"] => {
                for command in body.lines().filter_map(|line| line.strip_prefix("$ ")) {
                    out.push_str(&format!("$ {command}\n{}", run(folder.path(), command)));
                }
            }
            [_, name] => {
                fs::write(folder.path().join(name), &body).unwrap();
                out.push_str(&body);
            }
            _ => out.push_str(&body),
        }
        out.push_str("```\n");
    }
    out
}

fn run(folder: &Path, command: &str) -> String {
    let tools = Path::new(env!("CARGO_BIN_EXE_rt-opt")).parent().unwrap();
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(format!("exec 2>&1\n{command}")).current_dir(folder);
    let printed = shell.env("PATH", path).env_remove("CLICOLOR_FORCE").output().unwrap().stdout;
    let printed = String::from_utf8_lossy(&printed);
    printed.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

#[test]
fn every_code_is_documented_with_an_example() {
    let mut documented = BTreeSet::new();
    for page in files(&root().join("docs/diagnostics"), ".md") {
        for section in fs::read_to_string(&page).unwrap().split("\n## ").skip(1) {
            let (code, text) = section.split_once('\n').unwrap();
            let (area, _) = code.split_once("::").expect("each heading is a code");
            assert_eq!(page.file_stem().unwrap(), area, "{code} is on the wrong page");
            assert!(has_example(code, text), "no example in {} gives {code}", page.display());
            documented.insert(code.to_owned());
        }
    }
    let used = codes_in_sources();
    let missing: Vec<_> = used.difference(&documented).collect();
    let unused: Vec<_> = documented.difference(&used).collect();
    assert!(missing.is_empty(), "docs/diagnostics/ lacks {missing:?}");
    assert!(unused.is_empty(), "nothing reports {unused:?}");
}

/// Whether `text` shows `code` being reported, or names a test that has it.
fn has_example(code: &str, text: &str) -> bool {
    let mentions = |path: PathBuf| fs::read_to_string(path).is_ok_and(|test| test.contains(code));
    let is_tested = |rest: &str| {
        let test = root().join(rest.split('`').next().unwrap());
        let snapshots = files(&test.with_file_name("snapshots"), ".snap");
        test.exists() && snapshots.into_iter().chain([test]).any(mentions)
    };
    text.contains(&format!("[{code}]")) || text.split("Tested in `").skip(1).any(is_tested)
}

fn codes_in_sources() -> BTreeSet<String> {
    let code = Regex::new(r#""([a-z]+::[a-z][a-z_-]*)""#).unwrap();
    let folders = [root().to_owned(), root().join("backends")].map(|it| fs::read_dir(it).unwrap());
    let crates = folders.into_iter().flatten().map(|entry| entry.unwrap().path().join("src"));
    let mut codes = BTreeSet::new();
    for source in crates.flat_map(|folder| files(&folder, ".rs")) {
        let text = fs::read_to_string(source).unwrap();
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '/']));
        codes.extend(lines.flat_map(|line| code.captures_iter(line)).map(|it| it[1].to_owned()));
    }
    codes
}

#[test]
fn the_readme_shows_a_real_diagnostic() {
    let readme = fs::read_to_string(root().join("README.md")).unwrap();
    let mut sessions =
        readme.split("```console\n").skip(1).map(|it| it.split("```").next().unwrap());
    assert!(sessions.any(|session| session.contains("error[shape::")));
}
