//! The variables of a SavedModel: an index, and shards of raw bytes.
//!
//! The index is a table in LevelDB's format, which maps each variable's key to an [`Entry`].

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use prost::Message;
use prost::encoding::decode_varint;
use rt_runtime::{Blob, Tensor};

use super::{proto, tensor};
use crate::archive::{cut_short, damaged};
use crate::refusal::{Result, invalid, unsupported};
use crate::side_file;

const INDEX: &str = "variables/variables.index";
const FOOTER_BYTES: usize = 48;
const MAGIC: u64 = 0xDB47_7524_8B80_FB57;

/// The most bytes of a key. A key may repeat the one before it, at no cost to the file.
const MAX_KEY_BYTES: usize = 4096;

/// What the empty key maps to.
#[derive(Clone, PartialEq, Message)]
struct Header {
    #[prost(int32, tag = "1")]
    shards: i32,
    #[prost(bool, tag = "2")]
    is_big_endian: bool,
}

#[derive(Clone, PartialEq, Message)]
struct Entry {
    #[prost(int32, tag = "1")]
    dtype: i32,
    #[prost(message, required, tag = "2")]
    shape: proto::Shape,
    #[prost(int32, tag = "3")]
    shard: i32,
    #[prost(uint64, tag = "4")]
    offset: u64,
    #[prost(uint64, tag = "5")]
    size: u64,
    #[prost(fixed32, tag = "6")]
    checksum: u32,
    #[prost(bytes = "vec", repeated, tag = "7")]
    slices: Vec<Vec<u8>>,
}

pub struct Checkpoint {
    model: PathBuf,
    header: Header,
    entries: HashMap<Vec<u8>, Vec<u8>>,
    shards: HashMap<i32, Blob>,
}

impl Checkpoint {
    /// The checkpoint beside the `saved_model.pb` at `model`.
    pub fn open(model: &Path) -> Result<Checkpoint> {
        let index = side_file::open(model, INDEX)?;
        let entries = table(&index).ok_or_else(|| damaged(INDEX, "its table cannot be read"))?;
        let header = entries.get(&[][..]).and_then(|bytes| Header::decode(&bytes[..]).ok());
        let header = header.ok_or_else(|| damaged(INDEX, "it has no header"))?;
        Ok(Checkpoint { model: model.to_owned(), header, entries, shards: HashMap::new() })
    }

    pub fn tensor(&mut self, key: &[u8]) -> Result<Tensor> {
        let entry =
            self.entries.get(key).ok_or_else(|| invalid("the checkpoint has no value for it"))?;
        let entry = Entry::decode(&entry[..]).map_err(|error| damaged(INDEX, error))?;
        if !entry.slices.is_empty() || self.header.is_big_endian {
            return Err(unsupported("it is stored in partitions, or is big-endian"));
        }
        let name =
            format!("variables/variables.data-{:05}-of-{:05}", entry.shard, self.header.shards);
        if !self.shards.contains_key(&entry.shard) {
            self.shards.insert(entry.shard, side_file::open(&self.model, &name)?);
        }
        let (dtype, start) = (tensor::dtype(entry.dtype)?, entry.offset as usize);
        let data =
            self.shards[&entry.shard].slice(start..start.saturating_add(entry.size as usize));
        let data = data.ok_or_else(|| cut_short(&name, "it ends before a variable does"))?;
        if masked_checksum(&data) != entry.checksum {
            return Err(damaged(
                &name,
                format!("the checksum of `{}` is wrong", String::from_utf8_lossy(key)),
            ));
        }
        let shape = entry
            .shape
            .dims
            .iter()
            .map(|dim| usize::try_from(dim.size).ok())
            .collect::<Option<_>>();
        shape
            .and_then(|shape| Tensor::new(dtype, shape, data))
            .ok_or_else(|| invalid("its stored bytes do not fit its shape"))
    }
}

/// LevelDB rotates and shifts a CRC, since data may hold CRCs of its own.
fn masked_checksum(bytes: &[u8]) -> u32 {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8)
}

fn number(bytes: &mut &[u8]) -> Option<usize> {
    usize::try_from(decode_varint(bytes).ok()?).ok()
}

/// All the entries of the table in `file`. Its footer leads to a block that lists the others.
fn table(file: &[u8]) -> Option<HashMap<Vec<u8>, Vec<u8>>> {
    let mut footer =
        file.get(file.len().checked_sub(FOOTER_BYTES)?..)?.strip_suffix(&MAGIC.to_le_bytes())?;
    let _filters = [number(&mut footer)?, number(&mut footer)?];
    let (mut entries, mut end) = (HashMap::new(), 0);
    for (_, mut handle) in block(file, &mut footer, &mut 0)? {
        entries.extend(
            block(file, &mut handle, &mut end)?
                .into_iter()
                .map(|(key, value)| (key, value.to_vec())),
        );
    }
    Some(entries)
}

/// The entries of the block that `handle` points at, which must not start before `end`.
fn block<'a>(
    file: &'a [u8],
    handle: &mut &[u8],
    end: &mut usize,
) -> Option<Vec<(Vec<u8>, &'a [u8])>> {
    let (start, size) = (number(handle)?, number(handle)?);
    if start < std::mem::replace(end, start.checked_add(size)?) {
        return None;
    }
    // After the block come a byte that says how it is compressed, and a checksum of both.
    let (checked, trailer) = file.get(start..)?.split_at_checked(size.checked_add(1)?)?;
    let (&0, contents) = checked.split_last()? else { return None };
    if masked_checksum(checked) != u32::from_le_bytes(*trailer.first_chunk()?) {
        return None;
    }
    // It ends with a list of the places at which a search can start.
    let (rest, restarts) = contents.split_last_chunk()?;
    let mut rest =
        rest.get(..rest.len().checked_sub(4 * u32::from_le_bytes(*restarts) as usize)?)?;
    let mut entries: Vec<(Vec<u8>, &[u8])> = Vec::new();
    while !rest.is_empty() {
        let (shared, own, length) = (number(&mut rest)?, number(&mut rest)?, number(&mut rest)?);
        let earlier = entries.last().map_or(&[][..], |(key, _)| key);
        let key = [earlier.get(..shared)?, rest.split_off(..own)?].concat();
        if key.len() > MAX_KEY_BYTES {
            return None;
        }
        entries.push((key, rest.split_off(..length)?));
    }
    Some(entries)
}
