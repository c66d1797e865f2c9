//! Reads the options of a custom operator: a FlexBuffers map of numbers.

const INT: u8 = 1;
const UINT: u8 = 2;
const FLOAT: u8 = 3;
const MAP: u8 = 9;
const BOOL: u8 = 26;

/// The map's entries, with `None` for a value that is no number. `None` if it is malformed.
pub fn entries(bytes: &[u8]) -> Option<Vec<(&str, Option<f64>)>> {
    let unsigned = |at: usize, width: usize| -> Option<usize> {
        let mut wide = [0; 8];
        wide.get_mut(..width)?.copy_from_slice(bytes.get(at..at.checked_add(width)?)?);
        Some(usize::from_le_bytes(wide))
    };
    // Offsets point backwards.
    let follow = |at: usize, width: usize| at.checked_sub(unsigned(at, width)?);

    // The buffer ends with its root, the root's type and the root's width.
    let &[.., tag, root_width] = bytes else { return None };
    let (root_width, width) = (usize::from(root_width), 1_usize << (tag & 3));
    let values = follow(bytes.len().checked_sub(2 + root_width)?, root_width)?;
    // Before a map's values are the offset of its keys, their width and their number.
    let header = values.checked_sub(3 * width).filter(|_| tag >> 2 == MAP)?;
    let (keys, key_width) = (follow(header, width)?, unsigned(header + width, width)?);
    let count = unsigned(header + 2 * width, width).filter(|&count| count <= bytes.len())?;

    let entry = |index: usize| {
        let key = &bytes[follow(keys + index * key_width.min(9), key_width)?..];
        let key = std::ffi::CStr::from_bytes_until_nul(key).ok()?.to_str().ok()?;
        let (bits, unused) = (unsigned(values + index * width, width)? as u64, 64 - 8 * width);
        let number = match (bytes.get(values + count * width + index)? >> 2, width) {
            (INT, _) => Some(((bits << unused) as i64 >> unused) as f64),
            (UINT | BOOL, _) => Some(bits as f64),
            (FLOAT, 4) => Some(f32::from_bits(bits as u32).into()),
            (FLOAT, 8) => Some(f64::from_bits(bits)),
            _ => None,
        };
        Some((key, number))
    };
    (0..count).map(entry).collect()
}
