//! Writing results, so that a file is either whole or untouched.

mod staged;

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use rt_ir::{Diagnostic, Result};

pub(crate) use self::staged::Staged;
pub use self::staged::folder_of;

/// Where a tool's result goes. A file appears only on [`Output::finish`].
pub struct Output {
    name: String,
    sink: BufWriter<Sink>,
}

enum Sink {
    Standard(io::Stdout),
    /// A device or a pipe, which cannot be replaced.
    Direct(File),
    Staged(Staged),
}

impl Output {
    /// Standard output if `path` is absent or `-`.
    pub fn create(path: Option<&Path>) -> Result<Output> {
        Output::with_mode(path, 0o666)
    }

    /// A file that is marked as a linker marks its own.
    pub fn create_executable(path: &Path) -> Result<Output> {
        Output::with_mode(Some(path), 0o777)
    }

    /// A new file has this `mode`, less the umask.
    fn with_mode(path: Option<&Path>, mode: u32) -> Result<Output> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Output {
                name: "standard output".into(),
                sink: BufWriter::new(Sink::Standard(io::stdout())),
            });
        };
        let name = format!("`{}`", path.display());
        let sink = open(path, mode).map_err(|error| cannot_write(&name, &error))?;
        Ok(Output { name, sink: BufWriter::new(sink) })
    }

    /// Whether a person reads it as it is written.
    pub fn is_terminal(&self) -> bool {
        match self.sink.get_ref() {
            Sink::Standard(out) => out.is_terminal(),
            Sink::Direct(file) => file.is_terminal(),
            Sink::Staged(..) => false,
        }
    }

    /// Lets `contents` write. A reader that has gone away, as `head` does, is no error.
    pub fn write(&mut self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match contents(&mut self.sink).and_then(|()| self.sink.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(cannot_write(&self.name, &error))
            }
            _ => Ok(()),
        }
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<()> {
        match self.sink.into_parts().0 {
            Sink::Staged(file) => file.publish().map_err(|error| cannot_write(&self.name, &error)),
            _ => Ok(()),
        }
    }
}

/// Writes the whole of a file, or of standard output if `path` is absent or `-`.
pub fn write_whole(
    path: Option<&Path>,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut output = Output::create(path)?;
    output.write(contents)?;
    output.finish()
}

/// Whether both paths lead to one plain file, or would once it is made.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let resolved = |path: &Path| match fs::canonicalize(path) {
        Ok(path) => {
            if path.is_file() {
                Some(path)
            } else {
                None
            }
        }
        Err(_) if path == "-" => None,
        Err(_) => Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?)),
    };
    resolved(a).is_some_and(|a| Some(a) == resolved(b))
}

/// The diagnostic for an `error` in writing to what is called `name`.
pub fn cannot_write(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error("file::write", format!("cannot write {name}: {error}"))
}

fn open(path: &Path, mode: u32) -> io::Result<Sink> {
    let existing = fs::metadata(path).ok();
    // `/dev/stdout` may lead to a plain file, but the shell holds that open.
    let is_stream = path.starts_with("/dev/fd")
        || path.starts_with("/proc")
        || folder_of(path) == Path::new("/dev");
    if is_stream || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return File::options().append(true).open(path).map(Sink::Direct);
    }
    // A link is followed, not replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut staged = Staged::create(path, mode)?;
    if let Some(metadata) = existing {
        staged.file().set_permissions(metadata.permissions())?;
    }
    Ok(Sink::Staged(staged))
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Sink::Standard(out) => out,
            Sink::Direct(file) => file,
            Sink::Staged(staged) => staged.file(),
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
