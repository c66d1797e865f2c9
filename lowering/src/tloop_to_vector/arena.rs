//! Placing buffers of known size in one allocation.

use std::ops::RangeInclusive;

/// Buffers start on a cache line, which is also the widest vector.
const ALIGNMENT: i64 = 64;

/// A buffer that needs a place.
pub struct Request {
    pub bytes: i64,
    /// The first and last step at which it is in use.
    pub live: RangeInclusive<usize>,
}

pub struct Arena {
    pub bytes: i64,
    /// The offset of each request.
    pub offsets: Vec<i64>,
}

/// Places the largest buffers first, each as low as it fits. Low addresses are thus used again and
/// again, which keeps them in cache. `None` if the total overflows.
pub fn plan(requests: &[Request]) -> Option<Arena> {
    let mut by_size: Vec<_> = (0..requests.len()).collect();
    by_size.sort_by_key(|&number| std::cmp::Reverse(requests[number].bytes));
    let steps = requests.iter().map(|request| request.live.end() + 1).max().unwrap_or(0);
    // What is taken at each step, so that a request meets only those that are live with it.
    let mut taken: Vec<Vec<(i64, i64)>> = vec![Vec::new(); steps];
    let mut arena = Arena { bytes: 0, offsets: vec![0; requests.len()] };
    for number in by_size {
        let Request { bytes, live } = &requests[number];
        let bytes = bytes.checked_add(ALIGNMENT - 1)? / ALIGNMENT * ALIGNMENT;
        let mut neighbours = taken[live.clone()].concat();
        neighbours.sort_unstable();
        let mut offset = 0i64;
        for (start, end) in neighbours {
            if offset.checked_add(bytes)? <= start {
                break;
            }
            offset = offset.max(end);
        }
        let end = offset.checked_add(bytes)?;
        taken[live.clone()].iter_mut().for_each(|step| step.push((offset, end)));
        arena.offsets[number] = offset;
        arena.bytes = arena.bytes.max(end);
    }
    Some(arena)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_alternates_between_two_places() {
        let requests: Vec<_> =
            (0..6).map(|step| Request { bytes: 100, live: step..=step + 1 }).collect();
        let arena = plan(&requests).unwrap();
        assert_eq!((arena.bytes, arena.offsets), (256, vec![0, 128, 0, 128, 0, 128]));
    }

    #[test]
    fn a_small_buffer_fills_a_gap() {
        let sizes_and_lives = [(256, 0..=1), (256, 1..=2), (64, 2..=3)];
        let requests = sizes_and_lives.map(|(bytes, live)| Request { bytes, live });
        assert_eq!(plan(&requests).unwrap().offsets, [0, 256, 0]);
    }

    #[test]
    fn an_overflowing_total_is_refused() {
        let requests = [0, 1].map(|_| Request { bytes: i64::MAX / 2 + 1, live: 0..=0 });
        assert!(plan(&requests).is_none());
    }
}
