//! A persistent pool of threads that runs one parallel loop at a time.
//!
//! A small model dispatches a loop every 50 µs, so a dispatch must cost little more than moving a
//! cache line. Each thread owns one line, its [`Share`], which holds a contiguous range of tasks
//! and the loop they belong to. A thread takes tasks from the front of its own share, then from
//! the back of the others. The caller waits for *tasks*, never for threads: if a worker is asleep
//! or descheduled, the caller does that worker's share itself.

use std::cell::UnsafeCell;
use std::hint::spin_loop;
use std::io;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, fence};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long a waiting thread keeps its core to itself. Gaps between kernels are shorter.
const SPIN: Duration = Duration::from_micros(50);
/// How long an idle worker stays awake. Waking it costs some tens of microseconds, which is
/// little beside a serial stretch of this length.
const STAY_AWAKE: Duration = Duration::from_millis(2);

/// The body of a loop: takes the thread's number and the task's, and returns 0 or a failure code.
/// It must not unwind.
pub(crate) type Body<'a> = dyn Fn(usize, u64) -> u32 + Sync + 'a;

/// The calling thread, which is number 0, and the workers that help it.
pub(crate) struct Pool {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub(crate) fn new(threads: NonZeroUsize) -> io::Result<Pool> {
        let shared = Arc::new(Shared {
            shares: (0..threads.get()).map(|_| Share::default()).collect(),
            progress: Progress::default(),
            closing: AtomicBool::new(false),
        });
        let mut pool = Pool { shared, workers: Vec::new() };
        for number in 1..threads.get() {
            let shared = Arc::clone(&pool.shared);
            let builder = thread::Builder::new().name(format!("rt-worker-{number}"));
            pool.workers.push(builder.spawn(move || shared.serve(number))?);
        }
        Ok(pool)
    }

    /// Runs tasks `0..count`. Returns 0, or the code of a task that failed, in which case the
    /// tasks that had not started are skipped.
    pub(crate) fn run(&mut self, count: u64, body: &Body<'_>) -> u32 {
        if self.workers.is_empty() || count < 2 || count > u64::from(u32::MAX) {
            return (0..count).map(|task| body(0, task)).find(|&code| code != 0).unwrap_or(0);
        }
        let Shared { shares, progress, .. } = &*self.shared;
        progress.failure.store(0, Relaxed);
        progress.unfinished.store(count, Relaxed);

        // SAFETY: this only erases the lifetime. The pointer is used by threads that hold an
        // unfinished task, and this function does not return while there is one.
        let erased: NonNull<Body<'static>> = unsafe { std::mem::transmute(NonNull::from(body)) };
        let boundary = |number: usize| (count * number as u64).div_ceil(shares.len() as u64);
        for (number, share) in shares.iter().enumerate().rev() {
            // SAFETY: no task is unfinished, so no thread reads this cell.
            unsafe { *share.body.get() = Some(erased) };
            share.tasks.store(pack(boundary(number), boundary(number + 1)), Release);
        }
        // Pairs with the fence in `wait_for_tasks`: the worker sees its tasks, or we see it sleep.
        fence(SeqCst);
        for (share, worker) in shares[1..].iter().zip(&self.workers) {
            if share.asleep.load(Relaxed) {
                worker.thread().unpark();
            }
        }

        self.shared.work(0);
        poll(Duration::MAX, || progress.unfinished.load(Acquire) == 0);
        progress.failure.load(Relaxed)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closing.store(true, SeqCst);
        for worker in self.workers.drain(..) {
            worker.thread().unpark();
            // A worker can only have panicked in a body, which has reported it already.
            let _ = worker.join();
        }
    }
}

struct Shared {
    shares: Box<[Share]>,
    progress: Progress,
    closing: AtomicBool,
}

impl Shared {
    fn serve(&self, number: usize) {
        while self.wait_for_tasks(&self.shares[number]) {
            self.work(number);
        }
    }

    /// Returns false when the pool closes.
    fn wait_for_tasks(&self, share: &Share) -> bool {
        let wanted = || share.has_tasks() || self.closing.load(Relaxed);
        while !poll(STAY_AWAKE, wanted) {
            share.asleep.store(true, Relaxed);
            fence(SeqCst);
            if !wanted() {
                thread::park();
            }
            share.asleep.store(false, Relaxed);
        }
        !self.closing.load(Relaxed)
    }

    fn work(&self, number: usize) {
        let (earlier, later) = self.shares.split_at(number);
        let mut finished = 0;
        for (distance, share) in later.iter().chain(earlier).enumerate() {
            let end = if distance == 0 { End::Front } else { End::Back };
            while let Some(task) = share.take(end) {
                finished += 1;
                if self.progress.failure.load(Relaxed) != 0 {
                    continue;
                }
                // SAFETY: `run` wrote the cell before it published the task that we hold, and it
                // neither returns nor writes again until we report that task below.
                let body = unsafe { (*share.body.get()).expect("a task has a body").as_ref() };
                match body(number, task) {
                    0 => {}
                    code => self.progress.failure.store(code, Relaxed),
                }
            }
        }
        if finished > 0 {
            self.progress.unfinished.fetch_sub(finished, Release);
        }
    }
}

/// Aligned to two cache lines, because x86 prefetches lines in pairs.
#[derive(Default)]
#[repr(align(128))]
struct Progress {
    unfinished: AtomicU64,
    failure: AtomicU32,
}

/// One thread's part of the current loop.
#[derive(Default)]
#[repr(align(128))]
struct Share {
    /// The tasks not yet taken: the first in the low half, one past the last in the high half.
    tasks: AtomicU64,
    body: UnsafeCell<Option<NonNull<Body<'static>>>>,
    asleep: AtomicBool,
}

// SAFETY: the body is `Sync`, and `tasks` and `Progress::unfinished` order all access to its cell.
unsafe impl Send for Share {}
// SAFETY: as above.
unsafe impl Sync for Share {}

#[derive(Clone, Copy)]
enum End {
    Front,
    Back,
}

impl Share {
    fn has_tasks(&self) -> bool {
        let (first, limit) = unpack(self.tasks.load(Relaxed));
        first < limit
    }

    fn take(&self, end: End) -> Option<u64> {
        let shrink = |tasks| {
            let (first, limit) = unpack(tasks);
            (first < limit).then(|| match end {
                End::Front => pack(first + 1, limit),
                End::Back => pack(first, limit - 1),
            })
        };
        let (first, limit) = unpack(self.tasks.fetch_update(AcqRel, Relaxed, shrink).ok()?);
        Some(match end {
            End::Front => first,
            End::Back => limit - 1,
        })
    }
}

fn pack(first: u64, limit: u64) -> u64 {
    first | limit << 32
}

fn unpack(tasks: u64) -> (u64, u64) {
    (tasks & u64::from(u32::MAX), tasks >> 32)
}

/// Waits, awake, until `ready` holds or `patience` runs out, and says whether it holds.
fn poll(patience: Duration, ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if ready() {
                return true;
            }
            spin_loop();
        }
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        if waited > patience {
            return false;
        }
        if waited > SPIN {
            // With more threads than cores, the one we wait for may need this core.
            thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    fn pool(threads: usize) -> Pool {
        Pool::new(NonZeroUsize::new(threads).unwrap()).unwrap()
    }

    #[test]
    fn every_task_runs_exactly_once() {
        for threads in [1, 2, 5] {
            let mut pool = pool(threads);
            for round in 0..2000 {
                let runs: Vec<_> = (0..round % 37).map(|_| AtomicU32::new(0)).collect();
                let code = pool.run(runs.len() as u64, &|_, task| {
                    runs[task as usize].fetch_add(1, Relaxed);
                    0
                });
                assert_eq!(code, 0);
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
            }
        }
    }

    #[test]
    fn sleeping_workers_wake_and_start_on_their_own_share() {
        let mut pool = pool(3);
        while !pool.shared.shares[1..].iter().all(|share| share.asleep.load(Relaxed)) {
            thread::sleep(STAY_AWAKE);
        }
        let all_started = Barrier::new(3);
        let code = pool.run(3, &|thread, task| {
            all_started.wait();
            u32::from(thread as u64 != task)
        });
        assert_eq!(code, 0);
    }

    #[test]
    fn a_failure_is_reported_and_then_forgotten() {
        for threads in [1, 3] {
            let mut pool = pool(threads);
            assert_eq!(pool.run(100, &|_, task| if task == 71 { 9 } else { 0 }), 9);
            assert_eq!(pool.run(100, &|_, _| 0), 0);
        }
    }
}
