//! The arrays that the tools read and write.

mod npy;
mod npz;

use std::fs;
use std::path::{Path, PathBuf};

use rt_import::Content;
use rt_import::ONLY_INPUT;
use rt_ir::{Diagnostic, Result};
use rt_runtime::{Port, Tensor};

use rt_compiler::files::{Output, cannot_write};

/// `NAME=FILE.npy`, `NAME=FILE.npz`, a whole `FILE.npz`, or `FILE.npy` for the only input or output.
#[derive(Clone, Debug)]
pub struct ArrayFile {
    name: Option<String>,
    path: PathBuf,
}

impl ArrayFile {
    /// Either side may itself contain `=`, so the reading that names a real file wins.
    pub fn parse(text: &str) -> Result<ArrayFile, &'static str> {
        let splits = text.match_indices('=').map(|(at, _)| (Some(&text[..at]), &text[at + 1..]));
        let may_be_file = names_archive(text)
            || text.to_ascii_lowercase().ends_with(".npy")
            || Path::new(text).exists();
        let mut readings = splits.chain(may_be_file.then_some((None, text)));
        let reading = readings.clone().find(|(_, path)| Path::new(path).exists());
        let (name, path) = reading
            .or_else(|| readings.next())
            .ok_or("write it as NAME=FILE.npy, FILE.npy or FILE.npz")?;
        Ok(ArrayFile { name: name.map(str::to_owned), path: path.into() })
    }

    fn read(&self) -> Result<Vec<(String, Tensor)>, String> {
        let file = fs::read(&self.path).map_err(|error| error.to_string())?;
        match &self.name {
            None if npz::is_archive(&file) => npz::read_all(&file),
            None => Ok(vec![(ONLY_INPUT.to_owned(), read_npy(&file)?)]),
            Some(name) if npz::is_archive(&file) => {
                Ok(vec![(name.clone(), npz::read(&file, name)?)])
            }
            Some(name) => Ok(vec![(name.clone(), read_npy(&file)?)]),
        }
    }
}

/// The array in the `.npy` file at `path`.
pub fn read_one(path: &Path) -> Result<Tensor, String> {
    read_npy(&fs::read(path).map_err(|error| error.to_string())?)
}

fn read_npy(file: &[u8]) -> Result<Tensor, String> {
    match Content::of(file) {
        Content::Image => Err("it is an image, not an array; convert it first: \
            np.save(\"image.npy\", np.asarray(PIL.Image.open(FILE)))"
            .to_owned()),
        _ => npy::read(file),
    }
}

/// The arrays in `files`, by name. Each is an `input` or an `output`, as `role` says.
pub fn read(files: &[ArrayFile], role: &str) -> Result<Vec<(String, Tensor)>> {
    let mut arrays: Vec<(String, Tensor)> = Vec::new();
    for file in files {
        let read = file.read().map_err(|why| {
            Diagnostic::error("file::read", format!("cannot read `{}`: {why}", file.path.display()))
        })?;
        for (name, tensor) in read {
            if arrays.iter().any(|(earlier, _)| *earlier == name) {
                let message = if name == ONLY_INPUT {
                    format!("several arrays need the names of their {role}s, as in NAME=FILE.npy")
                } else {
                    format!("the {role} `{name}` is given twice")
                };
                return Err(Diagnostic::error("run::usage", message));
            }
            arrays.push((name, tensor));
        }
    }
    Ok(arrays)
}

/// The name that an output has by its position.
pub fn numbered(position: usize) -> String {
    format!("output_{position}")
}

/// Writes to a `folder`, an `archive`, or both. No file takes its place until all have been written.
pub fn write_outputs(
    folder: Option<&Path>,
    archive: Option<&Path>,
    ports: &[Port],
    outputs: &[Tensor],
) -> Result<()> {
    let mut staged = Vec::new();
    if let Some(folder) = folder {
        fs::create_dir_all(folder)
            .map_err(|error| cannot_write(&format!("to `{}`", folder.display()), &error))?;
        for (position, tensor) in outputs.iter().enumerate() {
            let mut file = Output::create(Some(&folder.join(numbered(position) + ".npy")))?;
            file.write(|out| npy::write(out, tensor))?;
            staged.push(file);
        }
    }
    if archive.is_some() {
        let mut file = Output::create(archive)?;
        file.write(|out| npz::write(out, keys(ports).into_iter().zip(outputs)))?;
        staged.push(file);
    }
    staged.into_iter().try_for_each(Output::finish)
}

/// The outputs' own names. A key is a path to whoever unpacks the archive, so if any name could
/// choose a folder, or is used twice, all are numbered instead.
pub fn keys(ports: &[Port]) -> Vec<String> {
    let is_plain = |(position, Port { name, .. }): (usize, &Port)| {
        (1..=200).contains(&name.len())
            && !name.contains(|c: char| c.is_control() || "/\\".contains(c))
            && ports[..position].iter().all(|earlier| earlier.name != *name)
    };
    if ports.iter().enumerate().all(is_plain) {
        ports.iter().map(|port| port.name.clone()).collect()
    } else {
        (0..ports.len()).map(numbered).collect()
    }
}

/// The value of `-o`.
pub fn archive_path(text: &str) -> Result<PathBuf, &'static str> {
    let refusal = "it must end in .npz; --output-dir writes .npy files";
    if names_archive(text) { Ok(text.into()) } else { Err(refusal) }
}

fn names_archive(text: &str) -> bool {
    text.to_ascii_lowercase().ends_with(".npz")
}
