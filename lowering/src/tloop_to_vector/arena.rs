//! Placing buffers of known size in one allocation.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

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
    let mut timeline = Timeline::new(steps);
    let mut arena = Arena { bytes: 0, offsets: vec![0; requests.len()] };
    for number in by_size {
        let Request { bytes, live } = &requests[number];
        let bytes = bytes.checked_add(ALIGNMENT - 1)? / ALIGNMENT * ALIGNMENT;
        let offset = lowest_gap(&timeline.taken_during(live), bytes)?;
        let end = offset.checked_add(bytes)?;
        timeline.take(live, offset..end);
        arena.offsets[number] = offset;
        arena.bytes = arena.bytes.max(end);
    }
    Some(arena)
}

/// The lowest offset at which none of `taken` has any of the next `bytes`.
fn lowest_gap(taken: &[&Addresses], bytes: i64) -> Option<i64> {
    let mut offset = 0i64;
    loop {
        let wanted = offset..offset.checked_add(bytes)?;
        match taken.iter().filter_map(|it| it.end_of_overlap(&wanted)).max() {
            Some(end) => offset = end,
            None => return Some(offset),
        }
    }
}

/// A set of addresses, as the end of each run by its start. Runs that touch are merged.
#[derive(Clone, Default)]
struct Addresses(BTreeMap<i64, i64>);

impl Addresses {
    fn insert(&mut self, Range { mut start, mut end }: Range<i64>) {
        while let Some((&other_start, &other_end)) = self.0.range(..=end).next_back()
            && other_end >= start
        {
            self.0.remove(&other_start);
            (start, end) = (start.min(other_start), end.max(other_end));
        }
        self.0.insert(start, end);
    }

    /// Where the last run that meets `wanted` ends.
    fn end_of_overlap(&self, wanted: &Range<i64>) -> Option<i64> {
        let (_, &end) = self.0.range(..wanted.end).next_back()?;
        Some(end).filter(|&end| end > wanted.start)
    }
}

/// What is taken when, as a segment tree over the steps. So a long life costs no more than a short
/// one. Node 1 has all the steps, and nodes `2n` and `2n + 1` have the halves of node `n`.
struct Timeline {
    leaves: usize,
    /// For each node, what was taken for all its steps, and what for any of them.
    throughout: Vec<Addresses>,
    at_some_step: Vec<Addresses>,
}

impl Timeline {
    fn new(steps: usize) -> Timeline {
        let leaves = steps.next_power_of_two();
        let empty = vec![Addresses::default(); 2 * leaves];
        Timeline { leaves, throughout: empty.clone(), at_some_step: empty }
    }

    fn take(&mut self, live: &RangeInclusive<usize>, addresses: Range<i64>) {
        for (node, is_covered) in self.nodes(live) {
            self.at_some_step[node].insert(addresses.clone());
            if is_covered {
                self.throughout[node].insert(addresses.clone());
            }
        }
    }

    fn taken_during(&self, live: &RangeInclusive<usize>) -> Vec<&Addresses> {
        let taken = |(node, is_covered): (usize, bool)| {
            if is_covered { &self.at_some_step[node] } else { &self.throughout[node] }
        };
        self.nodes(live).into_iter().map(taken).collect()
    }

    /// The largest nodes that `live` covers, and those above them. The flag tells which.
    fn nodes(&self, live: &RangeInclusive<usize>) -> Vec<(usize, bool)> {
        let (mut found, mut pending) = (Vec::new(), vec![(1, 0, self.leaves - 1)]);
        while let Some((node, first, last)) = pending.pop() {
            if last < *live.start() || first > *live.end() {
                continue;
            }
            let is_covered = live.contains(&first) && live.contains(&last);
            found.push((node, is_covered));
            if !is_covered {
                let middle = first.midpoint(last);
                pending.extend([(2 * node, first, middle), (2 * node + 1, middle + 1, last)]);
            }
        }
        found
    }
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
    fn buffers_that_are_live_together_never_overlap() {
        let request = |number: usize| {
            let first = number * 37 % 101;
            Request {
                bytes: 1 + (number * 53 % 700) as i64,
                live: first..=first + number * 11 % 40,
            }
        };
        let requests: Vec<_> = (0..200).map(request).collect();
        let offsets = plan(&requests).unwrap().offsets;
        for step in 0..141 {
            let live = requests.iter().zip(&offsets).filter(|(it, _)| it.live.contains(&step));
            let mut runs: Vec<_> = live.map(|(it, &start)| (start, start + it.bytes)).collect();
            runs.sort_unstable();
            assert!(runs.windows(2).all(|pair| pair[0].1 <= pair[1].0), "at step {step}");
        }
    }

    #[test]
    fn an_overflowing_total_is_refused() {
        let requests = [0, 1].map(|_| Request { bytes: i64::MAX / 2 + 1, live: 0..=0 });
        assert!(plan(&requests).is_none());
    }
}
