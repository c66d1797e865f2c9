//! Opening a plugin, and describing its passes as any others are.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rt_ir::{Diagnostic, Name, Result};

use super::abi::{self, Bytes, Slice};
use super::{RELEASE, host};
use crate::{ExtensionPoint, Options, Pass, PassInfo, PassOption};

/// A shared library of passes. Once loaded, it stays for the life of the process.
pub struct Plugin {
    path: PathBuf,
    passes: Vec<(&'static PassInfo, Option<ExtensionPoint>)>,
    description: &'static abi::Plugin,
}

static NO_PASSES: abi::Plugin = abi::Plugin {
    header: abi::Header { version: abi::VERSION, release: Slice::new(&[]) },
    passes: Slice::new(&[]),
};

impl Plugin {
    /// The error for the plugin at `path`, whose pass `info` has a name that is in use.
    pub fn name_is_taken(path: &Path, info: &PassInfo) -> Diagnostic {
        let (path, name) = (path.display(), info.name);
        let message = format!("cannot load the plugin `{path}`: there is already a `--{name}`");
        Diagnostic::error("plugin::name", message).with_help("give its pass another name")
    }

    /// Loads the library at `path`, unless that has been done. This runs its code, so it must be
    /// one that you trust.
    pub fn load(path: &Path) -> Result<&'static Plugin> {
        // This comes first, so that the plugin's passes know its dialects.
        let dialects = entry_point(path, abi::DIALECT_SYMBOL)?;
        let description = match (entry_point(path, abi::ENTRY_SYMBOL)?, dialects) {
            // SAFETY: this is what its version says that it is.
            (Some(header), _) => unsafe { &*header.cast::<abi::Plugin>() },
            (None, Some(_)) => &NO_PASSES,
            (None, None) => {
                let error = refusal("plugin::load", path, "it exports no passes");
                return Err(error.with_help("add `rt_passes::export_plugin!(MY_PASS);` to it"));
            }
        };
        let mut loaded = loaded();
        let is_same = |plugin: &&&Plugin| std::ptr::eq(plugin.description, description);
        if let Some(plugin) = loaded.iter().find(is_same) {
            return Ok(plugin);
        }
        let passes = description.passes.items().iter().map(|pass| describe(path, pass));
        let plugin =
            Plugin { path: path.into(), passes: passes.collect::<Result<_>>()?, description };
        Ok(loaded.push_mut(Box::leak(Box::new(plugin))))
    }

    /// The path that it was first loaded by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Each pass, with the place that it asks for in the default pipeline.
    pub fn passes(&self) -> &[(&'static PassInfo, Option<ExtensionPoint>)] {
        &self.passes
    }
}

fn loaded() -> MutexGuard<'static, Vec<&'static Plugin>> {
    static LOADED: Mutex<Vec<&'static Plugin>> = Mutex::new(Vec::new());
    LOADED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn refusal(code: &'static str, path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(code, format!("cannot load the plugin `{}`: {why}", path.display()))
}

/// What the function `symbol` of the library at `path` gives, if it has that function.
pub(super) fn entry_point(path: &Path, symbol: &[u8]) -> Result<Option<*const abi::Header>> {
    let refuse = |why: &dyn std::fmt::Display| refusal("plugin::load", path, why);
    // A path without a `/` would be looked for among the system's libraries.
    let absolute = path.canonicalize().map_err(|error| refuse(&error))?;
    check_whole(&absolute).map_err(|why| {
        refuse(&why).with_help("a plugin is the `.so` of a crate with `crate-type = [\"cdylib\"]`")
    })?;
    // SAFETY: the user asked for this code to be run.
    let library = unsafe { Library::open(Some(&absolute), RTLD_NOW | RTLD_LOCAL) };
    let library = Box::leak(Box::new(library.map_err(|error| refuse(&error))?));
    // SAFETY: in every version the symbol has this type, and gives something that starts with a
    // header and lives for ever.
    let header = unsafe {
        let entry = library.get::<unsafe extern "C" fn() -> *const abi::Header>(symbol);
        entry.ok().map(|entry| entry()).filter(|header| !header.is_null())
    };
    let Some(header) = header else { return Ok(None) };
    // SAFETY: as above.
    let abi::Header { version, release } = unsafe { &*header };
    if *version != abi::VERSION {
        let why = format!(
            "it has version {version} of the plugin interface, from rt {}; this is rt {RELEASE}, \
             with version {}",
            release.text(),
            abi::VERSION
        );
        return Err(refusal("plugin::version", path, why).with_help("build it again with this rt"));
    }
    Ok(Some(header))
}

/// The system's loader dies of a bus error on a library that was only partly copied.
fn check_whole(path: &Path) -> Result<(), &'static str> {
    let mut header = [0; 64];
    let length = path.metadata().ok().filter(|it| it.is_file()).map_or(0, |it| it.len());
    let is_read =
        length > 0 && File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    if !is_read || !header.starts_with(b"\x7fELF") {
        return Err("it is not a shared library");
    }
    // `e_shoff`: the table of sections, which linkers put after all that is loaded.
    let sections = u64::from_le_bytes(header.as_chunks().0[5]);
    if sections < length { Ok(()) } else { Err("it is cut short") }
}

fn describe(path: &Path, pass: &abi::Pass) -> Result<(&'static PassInfo, Option<ExtensionPoint>)> {
    let keep = |text: &Bytes| Name::new(&text.text()).as_str();
    let (name, point) = (keep(&pass.name), keep(&pass.point));
    let options = pass.options.items().iter().map(|option| PassOption {
        name: keep(&option.name),
        default: keep(&option.default),
        doc: keep(&option.doc),
    });
    let options = options.collect::<Vec<_>>().leak();
    let mut names = [name].into_iter().chain(options.iter().map(|option| option.name));
    if let Some(bad) = names.find(|name| !is_flag_name(name)) {
        let error = refusal("plugin::name", path, format!("`{bad}` cannot name a pass or option"));
        return Err(error.with_help("use a letter, and then letters, digits, `-` and `_`"));
    }
    if pass.run.is_none() {
        return Err(refusal("plugin::load", path, format!("`{name}` has no function to run")));
    }
    let place = ExtensionPoint::from_name(point);
    if place.is_none() && !point.is_empty() {
        let why = format!("`{name}` runs at `{point}`, which rt {RELEASE} does not have");
        return Err(refusal("plugin::version", path, why));
    }
    // The address of the name is how `create` finds the pass, so it must be this pass's alone.
    let info = PassInfo { name: name.to_owned().leak(), doc: keep(&pass.doc), options, create };
    Ok((Box::leak(Box::new(info)), place))
}

fn is_flag_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

fn create(options: &Options) -> Result<Box<dyn Pass>> {
    let find = |&plugin: &&'static Plugin| {
        let mut passes = plugin.passes.iter().zip(plugin.description.passes.items());
        let found = passes.find(|((info, _), _)| std::ptr::eq(info.name, options.pass()));
        found.map(|(_, pass)| (plugin, pass))
    };
    let (plugin, pass) = loaded().iter().find_map(find).expect("its plugin described it");
    host::create(plugin, pass, options.clone())
}
