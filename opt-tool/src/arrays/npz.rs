//! NumPy's `.npz` files: zip archives of `.npy` files.

use std::io::{self, Cursor, Read, Write};

use rt_runtime::Tensor;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy;

/// The arrays may expand to this many bytes, plus `MAX_EXPANSION` times the archive. A mask or an
/// empty cache shrinks a thousandfold, so the allowance is what counts.
const MAX_FREE_BYTES: u64 = 1 << 31;
const MAX_EXPANSION: u64 = 16;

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
    let mut room = MAX_FREE_BYTES + MAX_EXPANSION * file.len() as u64;
    let too_large =
        format!("its arrays expand to over {} MiB; save them with np.savez", room >> 20);
    let key = |position| {
        let member = archive.by_index_raw(position).map_err(not_npz)?;
        room = room.checked_sub(member.size()).ok_or(&too_large)?;
        let name = String::from_utf8_lossy(member.name_raw());
        Ok(name.strip_suffix(".npy").unwrap_or(&name).to_owned())
    };
    let keys = (0..count).map(key).collect::<Result<Vec<_>, String>>()?;
    if keys.is_empty() { Err("it holds no arrays".into()) } else { Ok((archive, keys)) }
}

fn array(archive: &mut Archive, position: usize, key: &str) -> Result<Tensor, String> {
    let mut read = || {
        let member = archive.by_index(position).map_err(|error| error.to_string())?;
        // One byte more than it declares reaches the end, where the checksum is compared.
        let (mut bytes, most) = (Vec::new(), member.size() + 1);
        member.take(most).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_that_would_fill_the_memory_is_refused() {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("x.npy", SimpleFileOptions::DEFAULT).unwrap();
        let mut file = archive.finish().unwrap().into_inner();
        let entry = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        let declared_size = &mut file[entry + 24..][..4];
        declared_size.copy_from_slice(&(3u32 << 30).to_le_bytes());
        let why = "its arrays expand to over 2048 MiB; save them with np.savez";
        assert_eq!(read(&file, "x"), Err(why.into()));
    }
}
