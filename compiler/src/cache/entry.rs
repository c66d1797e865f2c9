//! The file of one entry.
//!
//! It holds the length of the header, the header as JSON, the object files, the weights, and a
//! checksum of all those. Only the build that wrote it ever reads it, so it has no version.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, Write};

use rt_ir::Diagnostic;
use rt_lowering::backend::ObjectCode;
use rt_runtime::Blob;

use super::header::Header;
use super::key::Key;

/// An entry that is about to be written.
pub struct Draft<'a> {
    header: Vec<u8>,
    code: &'a ObjectCode,
}

impl<'a> Draft<'a> {
    /// There is none if something could not be read back as it is.
    pub fn new(code: &'a ObjectCode, notices: &[Diagnostic]) -> Option<Draft<'a>> {
        let json = serde_json::to_vec(&Header::new(code, notices)?).ok()?;
        Some(Draft { header: [&json.len().to_le_bytes()[..], &json].concat(), code })
    }

    pub fn size(&self) -> u64 {
        (self.parts().map(<[u8]>::len).sum::<usize>() + blake3::OUT_LEN) as u64
    }

    pub fn write(&self, key: &Key, out: &mut dyn Write) -> io::Result<()> {
        let mut checksum = key.checksum();
        for part in self.parts() {
            checksum.update(part);
            out.write_all(part)?;
        }
        out.write_all(checksum.finalize().as_bytes())
    }

    fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let files = self.code.files.iter().map(Vec::as_slice);
        let weights = self.code.manifest.weights.iter().map(|weight| &**weight);
        [self.header.as_slice()].into_iter().chain(files).chain(weights)
    }
}

/// An open entry whose checksum is right. It is read in a second step, so that the module can be
/// freed in between, and there are never two sets of weights.
pub struct Entry(File);

impl Entry {
    pub(super) fn check(mut file: File, key: &Key) -> io::Result<Entry> {
        let length = file.metadata()?.len().saturating_sub(blake3::OUT_LEN as u64);
        let found = key.checksum().update_reader((&mut file).take(length))?.finalize();
        let mut stored = [0; blake3::OUT_LEN];
        file.read_exact(&mut stored)?;
        if found != stored {
            return Err(ErrorKind::InvalidData.into());
        }
        file.rewind()?;
        Ok(Entry(file))
    }

    /// The code, and the notices that its passes gave.
    pub fn read(self) -> io::Result<(ObjectCode, Vec<Diagnostic>)> {
        let mut reader = BufReader::new(self.0);
        let mut length = [0; size_of::<usize>()];
        reader.read_exact(&mut length)?;
        let json = read_blob(&mut reader, usize::from_le_bytes(length))?;
        let header: Header = serde_json::from_slice(&json)?;

        let mut read_all = |sizes: &[usize]| -> io::Result<Vec<Blob>> {
            sizes.iter().map(|&size| read_blob(&mut reader, size)).collect()
        };
        let files = read_all(&header.file_sizes)?.iter().map(|file| file.to_vec()).collect();
        let weights = read_all(&header.weight_sizes)?;
        header.into_code(files, weights).ok_or_else(|| ErrorKind::InvalidData.into())
    }
}

fn read_blob(reader: &mut dyn Read, size: usize) -> io::Result<Blob> {
    let mut outcome = Ok(());
    let blob = Blob::filled(size, |bytes| outcome = reader.read_exact(bytes));
    outcome.map(|()| blob)
}
