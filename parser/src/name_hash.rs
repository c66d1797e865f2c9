//! A hash for the names of values, which puts neighbours together.
//!
//! A large function calls its values `%v10`, `%v11` and so on, and uses the recent ones. Under an
//! ordinary hash each is a cache miss in a table of millions, which took two fifths of the time of
//! reading and printing. Here, names that differ only in their last byte land side by side.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

use rustc_hash::FxHasher;

pub(crate) type NameMap<K, V> = HashMap<K, V, BuildHasherDefault<NameHasher>>;
pub(crate) type NameSet<K> = HashSet<K, BuildHasherDefault<NameHasher>>;

/// The standard table takes a bucket from the low bits, and a tag from the top seven.
const TAG_SHIFT: u32 = 57;

/// Hashes one string.
#[derive(Default)]
pub(crate) struct NameHasher(u64);

impl Hasher for NameHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let Some((&last, stem)) = bytes.split_last() else { return };
        let mut hasher = FxHasher::default();
        hasher.write(stem);
        let step = u64::from(last);
        self.0 = hasher.finish().wrapping_add(step << TAG_SHIFT | step);
    }

    /// Only the mark that ends every string comes this way.
    #[inline]
    fn write_u8(&mut self, _: u8) {}

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

/// Whether emptying a table of `capacity` at once beats taking its `count` names out one by one.
pub(crate) fn is_worth_clearing(count: usize, capacity: usize) -> bool {
    count >= capacity / 64
}
