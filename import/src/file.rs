//! Opening a model's file.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use rt_runtime::Blob;

use crate::identify::{self, Content, HEAD};
use crate::refusal::{Reason, Refusal, Result};

/// Lets a decoder own a blob without copying it.
pub struct Shared(pub Blob);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// What messages call a model that has no file.
pub(crate) const IN_MEMORY: &str = "<bytes>";

/// A model that is to be imported: a file, or bytes in memory.
#[derive(Clone, Debug)]
pub struct ModelFile {
    path: PathBuf,
    head: Option<Vec<u8>>,
    bytes: Option<Blob>,
}

impl ModelFile {
    /// The file at `path`, of which only the start is read now.
    pub fn at(path: &Path) -> ModelFile {
        ModelFile { path: path.into(), head: head(path), bytes: None }
    }

    /// A model in memory. It cannot refer to other files.
    pub fn in_memory(bytes: Blob) -> ModelFile {
        let head = Some(bytes[..bytes.len().min(HEAD)].to_vec());
        ModelFile { path: IN_MEMORY.into(), head, bytes: Some(bytes) }
    }

    /// Where it is, or else a name for messages.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The extension of its name in lower case, which is empty if there is none.
    pub fn extension(&self) -> String {
        identify::extension(&self.path)
    }

    /// Up to a kilobyte from its start. A pipe is left alone, since what is read from it would be gone.
    pub fn head(&self) -> Option<&[u8]> {
        self.head.as_deref()
    }

    /// All its bytes.
    pub fn read(&self) -> Result<Blob> {
        self.bytes.clone().map_or_else(|| read(&self.path), Ok)
    }
}

fn head(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut head = Vec::new();
    File::open(path).ok()?.take(HEAD as u64).read_to_end(&mut head).ok()?;
    Some(head)
}

/// Reads the file at `path`, whatever it holds.
pub fn read(path: &Path) -> Result<Blob> {
    let name = path.display();
    if path.is_dir() {
        return Err(Refusal::new(Reason::Unreadable, format!("{name} is a folder, not a file")));
    }
    Blob::read(path).map_err(|error| {
        let message = match error.kind() {
            ErrorKind::NotFound => format!("{name} does not exist"),
            _ => format!("cannot read {name}: {error}"),
        };
        Refusal::new(Reason::Unreadable, message)
    })
}

/// Refuses the file at `path` if its `content` is no model, but is often taken for one.
pub fn check_content(path: &Path, content: Content) -> Result<()> {
    // OpenVINO's weights have no signature of their own.
    if identify::extension(path) == "bin"
        && head(&path.with_extension("xml"))
            .is_some_and(|head| Content::of(&head) == Content::OpenVino)
    {
        return Err(not_a_model(path, Content::OpenVino));
    }
    match content.remedy() {
        Some(_) => Err(not_a_model(path, content)),
        None => Ok(()),
    }
}

/// The refusal for the file at `path`, which has this `content`.
pub fn not_a_model(path: &Path, content: Content) -> Refusal {
    let rest = match content {
        Content::Empty | Content::Checkpoint | Content::Archive => "",
        Content::LfsPointer => ", not the file that it points to",
        Content::OrtFormat | Content::OpenVino => ", which rt does not read",
        Content::Safetensors | Content::Gguf => ": weights without a graph",
        _ => ", not a model",
    };
    let message = format!("{} is {}{rest}", path.display(), content.name());
    let refusal = Refusal::new(Reason::NotAModel, message);
    match content.remedy() {
        Some(remedy) => refusal.help(remedy),
        None => refusal,
    }
}
