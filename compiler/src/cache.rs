//! The compile cache: generated code and packed weights, kept between processes.
//!
//! An entry is found by a hash of the module as it stands after the last pass that is not rt's own.
//! So whatever went into that module counts: the model's file and its side files, the options that
//! it was loaded with, and all that plugins, patterns and Python passes did, since those always run.
//! From there on the code follows from the remaining passes, the target and rt's build, which are
//! hashed too.
//!
//! No failure here is an error. An entry that cannot be read, checked or written is only a miss.

#[expect(unsafe_code, reason = "reads the program's own ELF notes")]
mod build_id;
mod entry;
mod header;
mod key;

use std::env;
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rt_ir::Diagnostic;
use rt_lowering::backend::ObjectCode;
use rustix::process::{Resource, geteuid, getrlimit};

use self::entry::Draft;
pub(crate) use self::entry::Entry;
pub(crate) use self::key::Key;
use crate::error::Result;
use crate::files::Staged;

const SIZE_VARIABLE: &str = "RT_COMPILE_CACHE_MB";
const DEFAULT_MEGABYTES: u64 = 4096;

/// Each store lists the folder, so many small entries would make it slow.
const MAX_ENTRIES: usize = 1000;

/// A folder of compiled models. Any number of processes may use one at once.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

/// What the cache did for one compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheUse {
    /// There was none, or the back end cannot use one.
    Off,
    /// The model was compiled.
    Miss,
    /// The code came from the cache.
    Hit,
}

impl CacheUse {
    /// `off`, `miss` or `hit`.
    pub fn name(self) -> &'static str {
        match self {
            CacheUse::Off => "off",
            CacheUse::Miss => "miss",
            CacheUse::Hit => "hit",
        }
    }
}

impl Cache {
    /// The cache in `folder`, which is made if need be. Past `max_bytes`, the entries that were
    /// used longest ago are removed. A folder that others can enter is not used.
    pub fn at(folder: impl Into<PathBuf>, max_bytes: u64) -> Cache {
        Cache { folder: folder.into(), max_bytes }
    }

    /// The user's own: `rt/compiled` under `$XDG_CACHE_HOME` or `~/.cache`, of at most
    /// `$RT_COMPILE_CACHE_MB`. There is none if that is 0, or if the user has no home.
    pub fn for_user() -> Result<Option<Cache>> {
        let megabytes = match env::var_os(SIZE_VARIABLE).filter(|text| !text.is_empty()) {
            None => DEFAULT_MEGABYTES,
            Some(text) => text.to_string_lossy().trim().parse().map_err(|_| {
                let message = format!("{SIZE_VARIABLE} is {text:?}, not a number of megabytes");
                Diagnostic::error("run::usage", message).with_help("0 turns the cache off")
            })?,
        };
        // The XDG specification has a relative path ignored.
        let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        let base = xdg.or_else(|| Some(env::home_dir()?.join(".cache")));
        match base {
            Some(base) if base.is_absolute() && megabytes > 0 => {
                Ok(Some(Cache::at(base.join("rt/compiled"), megabytes.saturating_mul(1 << 20))))
            }
            _ => Ok(None),
        }
    }

    /// The entry for `key`, if there is one and it is whole.
    pub(crate) fn find(&self, key: &Key) -> Option<Entry> {
        require_private(&fs::metadata(&self.folder).ok()?).ok()?;
        let file = File::open(self.path(key)).ok()?;
        require_private(&file.metadata().ok()?).ok()?;
        // Eviction goes by this time. On a read-only disk there is no eviction either.
        _ = file.set_modified(SystemTime::now());
        Entry::check(file, key).ok()
    }

    /// Keeps `code`, and the `notices` that its passes gave.
    pub(crate) fn store(&self, key: &Key, code: &ObjectCode, notices: &[Diagnostic]) {
        if let Some(draft) = Draft::new(code, notices) {
            _ = self.write(key, &draft);
        }
    }

    fn write(&self, key: &Key, draft: &Draft) -> io::Result<()> {
        // To write past the process's limit would end it with a signal.
        let file_limit = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        if draft.size() > self.max_bytes.min(file_limit) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        require_private(&fs::metadata(&self.folder)?)?;
        evict(&self.folder, self.max_bytes - draft.size(), MAX_ENTRIES - 1)?;

        let mut staged = Staged::create(self.path(key), 0o600)?;
        let mut out = BufWriter::new(staged.file());
        draft.write(key, &mut out)?;
        out.flush()?;
        drop(out);
        staged.publish()?;
        // Another process may have filled the same room meanwhile.
        evict(&self.folder, self.max_bytes, MAX_ENTRIES)
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{key}.{EXTENSION}"))
    }
}

const EXTENSION: &str = "rtcode";

/// An entry is machine code that will be run, and holds the model's weights.
fn require_private(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() == geteuid().as_raw() && metadata.mode() & 0o077 == 0 {
        Ok(())
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

/// Keeps the most recently used entries that fit in both limits, and removes the rest.
fn evict(folder: &Path, max_bytes: u64, max_entries: usize) -> io::Result<()> {
    let mut entries = Vec::new();
    for item in fs::read_dir(folder)?.flatten() {
        let path = item.path();
        // Another process may remove it at any moment.
        if let Ok(metadata) = item.metadata()
            && path.extension().is_some_and(|it| it == EXTENSION)
        {
            entries.push((metadata.modified()?, metadata.len(), path));
        }
    }
    entries.sort();
    let mut total = 0;
    for (newer, (_, size, path)) in entries.into_iter().rev().enumerate() {
        total += size;
        if total > max_bytes || newer >= max_entries {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}
