//! A file that takes its path only once it is whole.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::NamedTempFile;

/// Where Linux gives every open file a path.
const OPEN_FILES: &str = "/proc/self/fd";

pub struct Staged {
    draft: Draft,
    path: PathBuf,
}

enum Draft {
    /// It vanishes with the process, however that ends.
    Nameless(File),
    /// For file systems without `O_TMPFILE`, such as NFS. A signal leaves it behind.
    Hidden(NamedTempFile),
}

impl Staged {
    /// The file has this `mode`, less the umask.
    pub fn create(path: PathBuf, mode: u32) -> io::Result<Staged> {
        let mut options = File::options();
        options.write(true).mode(mode);
        let draft = match options.clone().custom_flags(libc::O_TMPFILE).open(folder_of(&path)) {
            Ok(file) if Path::new(OPEN_FILES).is_dir() => Draft::Nameless(file),
            _ => Draft::Hidden(hidden(&path, |name| options.create_new(true).open(name))?),
        };
        Ok(Staged { draft, path })
    }

    pub fn file(&mut self) -> &mut File {
        match &mut self.draft {
            Draft::Nameless(file) => file,
            Draft::Hidden(file) => file.as_file_mut(),
        }
    }

    /// Replaces whatever is at the path, in one step.
    pub fn publish(self) -> io::Result<()> {
        let named = match self.draft {
            Draft::Hidden(file) => file.into_temp_path(),
            // A link cannot replace a file, as a rename can.
            Draft::Nameless(file) => {
                let open = format!("{OPEN_FILES}/{}", file.as_raw_fd());
                let link =
                    |name: &Path| Ok(linkat(CWD, &open, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
                hidden(&self.path, link)?.into_temp_path()
            }
        };
        named.persist(&self.path).map_err(|fault| fault.error)
    }
}

/// Has `make` make a file under a fresh name beside `path`.
fn hidden<F>(
    path: &Path,
    make: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(".rt-").make_in(folder_of(path), make)
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}
