//! Making large weights while compiling. Most of the time goes to the first touch of each page, so
//! it is spread over all cores, and over the time in which passes leave all but one of them idle.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;

use super::Blob;
use crate::OutOfMemory;

/// Less than this does not repay a thread.
const MIN_BYTES_PER_THREAD: usize = 256 << 10;

impl Blob {
    /// `count` aligned rows of `row_bytes` zeros. `fill` gets runs of them on several threads, with
    /// the number of each run's first.
    pub fn of_rows(count: usize, row_bytes: usize, fill: impl Fn(usize, &mut [u8]) + Sync) -> Blob {
        Blob::filled(count * row_bytes, |bytes| _ = in_parallel(bytes, row_bytes, fill))
    }

    /// Like [`Blob::of_rows`], but returns at once. The first to read the bytes waits for them.
    pub fn of_rows_later(
        count: usize,
        row_bytes: usize,
        fill: impl Fn(usize, &mut [u8]) + Send + Sync + 'static,
    ) -> Blob {
        let (len, make) = (count * row_bytes, move || Blob::of_rows(count, row_bytes, fill));
        if len < MIN_BYTES_PER_THREAD {
            return make();
        }
        let make = move || OutOfMemory::catch(make);
        let promised = Arc::new(Promised(LazyLock::new(Box::new(make))));
        Queue::push(Arc::downgrade(&promised));
        Blob::shared(promised, len)
    }
}

/// Gives `fill` runs of the rows in `bytes` on several threads, with the number of each run's first.
pub(super) fn in_parallel<T: Send>(
    bytes: &mut [u8],
    row_bytes: usize,
    fill: impl Fn(usize, &mut [u8]) -> T + Sync,
) -> Vec<T> {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
    let threads = (bytes.len() / MIN_BYTES_PER_THREAD).min(*CORES);
    if threads < 2 {
        return vec![fill(0, bytes)];
    }
    let share = (bytes.len() / row_bytes).div_ceil(threads);
    let runs = Mutex::new(bytes.chunks_mut(share * row_bytes).enumerate());
    let next_run = || runs.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || -> Vec<T> {
        std::iter::from_fn(next_run).map(|(number, run)| fill(number * share, run)).collect()
    };
    thread::scope(|scope| {
        // If a thread cannot be started, the others take its run.
        let start = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (1..threads).map_while(start).collect();
        let mut results = work();
        for helper in helpers {
            results.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

type Made = Result<Blob, OutOfMemory>;

/// Bytes that are made by the queue's thread, or by a reader that gets to them first. A lack of
/// memory is raised in each reader.
struct Promised(LazyLock<Made, Box<dyn FnOnce() -> Made + Send>>);

impl AsRef<[u8]> for Promised {
    fn as_ref(&self) -> &[u8] {
        match &*self.0 {
            Ok(bytes) => bytes,
            Err(error) => error.unwind(),
        }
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
    fn a_lack_of_memory_reaches_whoever_reads_the_bytes() {
        let impossible = Blob::of_rows_later(1 << 40, 1 << 20, number_rows);
        let copy = Blob::of_rows_later(7, ROW, move |_, run| run[0] = impossible[0]);
        for _ in 0..2 {
            assert_eq!(OutOfMemory::catch(|| copy[0]), Err(OutOfMemory { bytes: 1 << 60 }));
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
