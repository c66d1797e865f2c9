//! Making new weights on all cores. Most of the time goes to the first touch of each page.

use std::num::NonZeroUsize;
use std::thread;

use rt_runtime::Blob;

/// Less than this for each thread does not repay starting it.
const MIN_BYTES_PER_THREAD: usize = 1 << 20;

/// `count` rows of `row_bytes` zeros. `fill` gets runs of them, with the number of each run's first.
pub fn rows(count: usize, row_bytes: usize, fill: impl Fn(usize, &mut [u8]) + Sync) -> Blob {
    Blob::filled(count * row_bytes, |bytes| {
        let threads = match bytes.len() / MIN_BYTES_PER_THREAD {
            0 | 1 => return fill(0, bytes),
            most => thread::available_parallelism().map_or(1, NonZeroUsize::get).min(most),
        };
        let (share, fill) = (count.div_ceil(threads), &fill);
        let (own, others) = bytes.split_at_mut(share * row_bytes);
        thread::scope(|scope| {
            for (number, run) in (1..).zip(others.chunks_mut(share * row_bytes)) {
                scope.spawn(move || fill(number * share, run));
            }
            fill(0, own);
        });
    })
}
