//! Making large weights while compiling. Most of the time goes to the first touch of each page, so
//! it is spread over all cores, and over the time in which passes leave all but one of them idle.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;

use super::Blob;

/// Less than this does not repay a thread.
const MIN_BYTES_PER_THREAD: usize = 256 << 10;

impl Blob {
    /// `count` aligned rows of `row_bytes` zeros. `fill` gets runs of them on several threads, with
    /// the number of each run's first.
    #[doc(hidden)]
    pub fn of_rows(count: usize, row_bytes: usize, fill: impl Fn(usize, &mut [u8]) + Sync) -> Blob {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
        Blob::filled(count * row_bytes, |bytes| {
            let threads = match bytes.len() / MIN_BYTES_PER_THREAD {
                0 | 1 => return fill(0, bytes),
                most => most.min(*CORES),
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

    /// Like [`Blob::of_rows`], but returns at once. The first to read the bytes waits for them.
    #[doc(hidden)]
    pub fn of_rows_later(
        count: usize,
        row_bytes: usize,
        fill: impl Fn(usize, &mut [u8]) + Send + Sync + 'static,
    ) -> Blob {
        let (len, make) = (count * row_bytes, move || Blob::of_rows(count, row_bytes, fill));
        if len < MIN_BYTES_PER_THREAD {
            return make();
        }
        let promised = Arc::new(Promised(LazyLock::new(Box::new(make))));
        Queue::push(Arc::downgrade(&promised));
        Blob::shared(promised, len)
    }
}

/// Bytes that are made by the queue's thread, or by a reader that gets to them first.
struct Promised(LazyLock<Blob, Box<dyn FnOnce() -> Blob + Send>>);

impl AsRef<[u8]> for Promised {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// One thread works through this in order, so that each source is freed before the next is copied.
struct Queue {
    waiting: VecDeque<Weak<Promised>>,
    has_thread: bool,
}

impl Queue {
    fn lock() -> MutexGuard<'static, Queue> {
        static QUEUE: Mutex<Queue> =
            Mutex::new(Queue { waiting: VecDeque::new(), has_thread: false });
        QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(promised: Weak<Promised>) {
        let mut queue = Queue::lock();
        queue.waiting.push_back(promised);
        queue.has_thread = queue.has_thread || thread::Builder::new().spawn(Queue::serve).is_ok();
    }

    fn serve() {
        let pop = || {
            let mut queue = Queue::lock();
            queue.has_thread = !queue.waiting.is_empty();
            queue.waiting.pop_front()
        };
        for promised in std::iter::from_fn(pop).filter_map(|weak| weak.upgrade()) {
            LazyLock::force(&promised.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROW: usize = MIN_BYTES_PER_THREAD / 2;

    fn number_rows(first: usize, run: &mut [u8]) {
        (first..).zip(run.chunks_mut(ROW)).for_each(|(number, row)| row.fill(number as u8));
    }

    #[test]
    fn each_row_is_filled_once() {
        for count in [0, 1, 7] {
            let expected = Vec::from_iter((0..count * ROW).map(|at| (at / ROW) as u8));
            assert!(*Blob::of_rows(count, ROW, number_rows) == expected);
        }
    }

    #[test]
    fn later_bytes_have_a_length_at_once_and_may_feed_others() {
        let gate = Arc::new(Mutex::new(()));
        let (closed, inner) = (gate.lock().unwrap(), gate.clone());
        let source = Blob::of_rows_later(7, ROW, move |first, run| {
            drop(inner.lock());
            number_rows(first, run);
        });
        let copy = Blob::of_rows_later(7, ROW, move |first, run| {
            run.copy_from_slice(&source[first * ROW..][..run.len()]);
        });
        assert_eq!(copy.len(), 7 * ROW);
        drop(closed);
        assert_eq!(copy, Blob::of_rows(7, ROW, number_rows));
    }
}
