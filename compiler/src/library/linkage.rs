//! The kinds of library, and the file names that stand for them.

use std::path::Path;

/// How a library is linked to a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linkage {
    /// When the program starts: a `.so`.
    Shared,
    /// When the program is built: a `.a`.
    Static,
}

impl Linkage {
    /// What a file's name says it is: `model.so`, `libmodel.so.1` or `model.a`.
    pub fn of(path: &Path) -> Option<Linkage> {
        split_name(path).map(|(_, linkage)| linkage)
    }
}

/// The stem of a library's file name, and its kind.
pub fn split_name(path: &Path) -> Option<(String, Linkage)> {
    let name = path.file_name()?.to_string_lossy();
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_shared = name[unversioned.len()..].chars().next().is_none_or(|c| c == '.');
    let shared = unversioned.strip_suffix(".so").filter(|_| is_shared);
    let shared = shared.map(|stem| (stem.to_owned(), Linkage::Shared));
    shared.or_else(|| Some((name.strip_suffix(".a")?.to_owned(), Linkage::Static)))
}
