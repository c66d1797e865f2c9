//! NumPy's `.npz` files: zip archives of `.npy` files.

use std::io::{self, Cursor, Read, Write};

use rt_runtime::Tensor;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub fn is_archive(file: &[u8]) -> bool {
    file.starts_with(b"PK")
}

/// Every array, by its key.
pub fn read_all(file: &[u8]) -> Result<Vec<(String, Tensor)>, String> {
    let (mut archive, keys) = open(file)?;
    let each = keys.into_iter().enumerate();
    each.map(|(position, key)| Ok((key.clone(), array(&mut archive, position, &key)?))).collect()
}

/// The array called `key`, or else the only one.
pub fn read(file: &[u8], key: &str) -> Result<Tensor, String> {
    let (mut archive, keys) = open(file)?;
    let position = keys.iter().position(|known| known == key).or((keys.len() == 1).then_some(0));
    let position =
        position.ok_or_else(|| format!("it has no `{key}`, only `{}`", keys.join("`, `")))?;
    array(&mut archive, position, &keys[position])
}

fn open(file: &[u8]) -> Result<(Archive<'_>, Vec<String>), String> {
    let not_npz = |error| format!("it is not an .npz file ({error})");
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(not_npz)?;
    let count = archive.len();
    let key = |position| {
        let member = archive.by_index_raw(position).map_err(not_npz)?;
        let name = String::from_utf8_lossy(member.name_raw());
        Ok(name.strip_suffix(".npy").unwrap_or(&name).to_owned())
    };
    let keys = (0..count).map(key).collect::<Result<Vec<_>, String>>()?;
    if keys.is_empty() { Err("it holds no arrays".into()) } else { Ok((archive, keys)) }
}

fn array(archive: &mut Archive, position: usize, key: &str) -> Result<Tensor, String> {
    let mut read = || {
        let mut member = archive.by_index(position).map_err(|error| error.to_string())?;
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).map_err(|error| error.to_string())?;
        npy::read(&bytes)
    };
    read().map_err(|why| format!("in `{key}`, {why}"))
}

/// Uncompressed, as `np.savez` writes it.
pub fn write<'a>(
    out: &mut dyn Write,
    arrays: impl Iterator<Item = (String, &'a Tensor)>,
) -> io::Result<()> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    for (key, tensor) in arrays {
        archive.start_file(key + ".npy", options.large_file(true))?;
        npy::write(&mut archive, tensor)?;
    }
    out.write_all(archive.finish()?.get_ref())
}
