/* A persistent pool of threads that runs one parallel loop at a time.
 *
 * A small model dispatches a loop every 50 µs, so a dispatch must cost little more than moving a
 * cache line. Each thread owns one line, its share, which holds a contiguous range of tasks and the
 * loop they belong to. A thread takes tasks from the front of its own share, then from the back of
 * the others. The caller waits for tasks, never for threads: if a worker is asleep, descheduled or
 * lost in a fork, the caller does that worker's share itself. */

#include "core.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long a waiting thread keeps its core to itself. Gaps between kernels are shorter. */
#define SPIN_NS 50000
/* How long an idle worker stays awake. Waking it costs some tens of microseconds, which is little
 * beside a serial stretch of this length. */
#define STAY_AWAKE_NS 2000000

/* One thread's part of the current loop. */
typedef struct rt_share {
    /* The tasks not yet taken: the first in the low half, one past the last in the high half. */
    _Alignas(RT_APART) _Atomic uint64_t tasks;
    /* These two are written while no task is unfinished, and read by a thread that holds one. */
    const rt_loop *loop;
    uint64_t float_mode;
    atomic_bool is_asleep;
    sem_t alarm;
    pthread_t worker;
    rt_pool *pool;
} rt_share;

struct rt_pool {
    size_t threads;
    /* How many of them exist, the caller included. */
    size_t started;
    pid_t process;
    atomic_bool is_closing;
    _Alignas(RT_APART) _Atomic uint64_t unfinished;
    _Atomic uint32_t failure;
    rt_share shares[];
};

static uint64_t pack_tasks(uint64_t first, uint64_t limit) { return first | limit << 32; }

/* The thread's rounding mode, and whether it flushes subnormal numbers to zero. A worker takes on
 * the caller's, or a result would depend on which thread ran its task. */
static uint64_t float_mode(void) {
#if defined(__x86_64__)
    const unsigned exception_flags = 0x3f;
    return __builtin_ia32_stmxcsr() & ~exception_flags;
#elif defined(__aarch64__)
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
#else
    return 0;
#endif
}

static void set_float_mode(uint64_t mode) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#else
    (void)mode;
#endif
}

static bool take_task(rt_share *share, bool from_front, uint64_t *task) {
    uint64_t tasks = atomic_load_explicit(&share->tasks, memory_order_relaxed);
    for (;;) {
        uint64_t first = (uint32_t)tasks, limit = tasks >> 32;
        if (first >= limit) return false;
        *task = from_front ? first : limit - 1;
        uint64_t rest = from_front ? pack_tasks(first + 1, limit) : pack_tasks(first, limit - 1);
        if (atomic_compare_exchange_weak_explicit(&share->tasks, &tasks, rest, memory_order_acq_rel,
                                                  memory_order_relaxed)) {
            return true;
        }
    }
}

static void do_tasks(rt_pool *pool, size_t thread) {
    uint64_t finished = 0, task;
    for (size_t distance = 0; distance < pool->threads; distance++) {
        size_t owner = thread + distance;
        rt_share *share = &pool->shares[owner < pool->threads ? owner : owner - pool->threads];
        while (take_task(share, distance == 0, &task)) {
            if (finished++ == 0 && share->float_mode != float_mode()) {
                set_float_mode(share->float_mode);
            }
            if (atomic_load_explicit(&pool->failure, memory_order_relaxed)) continue;
            uint32_t code = share->loop->body(share->loop, thread, task);
            if (code) atomic_store_explicit(&pool->failure, code, memory_order_relaxed);
        }
    }
    if (finished) atomic_fetch_sub_explicit(&pool->unfinished, finished, memory_order_release);
}

static void relax_core(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Waits, awake, until `is_ready` holds or `patience_ns` runs out, and says whether it holds. */
static inline bool poll_until(bool is_ready(rt_share *), rt_share *share, uint64_t patience_ns) {
    for (uint64_t start = 0;;) {
        for (int spin = 0; spin < 64; spin++) {
            if (is_ready(share)) return true;
            relax_core();
        }
        uint64_t now = rt_nanoseconds();
        if (start == 0) start = now;
        if (now - start > patience_ns) return false;
        /* With more threads than cores, the one we wait for may need this core. */
        if (now - start > SPIN_NS) sched_yield();
    }
}

static bool is_wanted(rt_share *share) {
    uint64_t tasks = atomic_load_explicit(&share->tasks, memory_order_relaxed);
    return (uint32_t)tasks < tasks >> 32 ||
           atomic_load_explicit(&share->pool->is_closing, memory_order_relaxed);
}

static bool is_loop_finished(rt_share *share) {
    return atomic_load_explicit(&share->pool->unfinished, memory_order_acquire) == 0;
}

static void *serve_pool(void *argument) {
    rt_share *share = argument;
    rt_pool *pool = share->pool;
    for (;;) {
        while (!poll_until(is_wanted, share, STAY_AWAKE_NS)) {
            atomic_store_explicit(&share->is_asleep, true, memory_order_relaxed);
            atomic_thread_fence(memory_order_seq_cst);
            if (!is_wanted(share)) sem_wait(&share->alarm);
            atomic_store_explicit(&share->is_asleep, false, memory_order_relaxed);
        }
        if (atomic_load_explicit(&pool->is_closing, memory_order_relaxed)) return NULL;
        do_tasks(pool, (size_t)(share - pool->shares));
    }
}

static void wake_workers(rt_pool *pool) {
    /* Pairs with the fence in `serve_pool`: the worker sees that it is wanted, or we see it sleep. */
    atomic_thread_fence(memory_order_seq_cst);
    for (size_t thread = 1; thread < pool->started; thread++) {
        rt_share *share = &pool->shares[thread];
        if (atomic_load_explicit(&share->is_asleep, memory_order_relaxed) &&
            atomic_exchange_explicit(&share->is_asleep, false, memory_order_relaxed)) {
            sem_post(&share->alarm);
        }
    }
}

uint32_t rt_pool_run(rt_pool *pool, const rt_loop *loop) {
    uint64_t count = loop->count, threads = pool->threads;
    if (threads == 1 || count < 2 || count > UINT32_MAX) {
        uint32_t code = 0;
        for (uint64_t task = 0; task < count && !code; task++) code = loop->body(loop, 0, task);
        return code;
    }
    atomic_store_explicit(&pool->failure, 0, memory_order_relaxed);
    atomic_store_explicit(&pool->unfinished, count, memory_order_relaxed);
    uint64_t mode = float_mode();
    for (uint64_t thread = threads, limit = count; thread-- > 0;) {
        uint64_t first = (count * thread + threads - 1) / threads;
        rt_share *share = &pool->shares[thread];
        share->loop = loop;
        share->float_mode = mode;
        atomic_store_explicit(&share->tasks, pack_tasks(first, limit), memory_order_release);
        limit = first;
    }
    wake_workers(pool);
    do_tasks(pool, 0);
    poll_until(is_loop_finished, &pool->shares[0], UINT64_MAX);
    return atomic_load_explicit(&pool->failure, memory_order_relaxed);
}

static int start_workers(rt_pool *pool) {
    /* Workers inherit this mask, so that the program's signals go to the program's threads. Its
     * handlers of faults must still run. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = 0;
    for (; pool->started < pool->threads; pool->started++) {
        rt_share *share = &pool->shares[pool->started];
        if ((error = pthread_create(&share->worker, NULL, serve_pool, share))) break;
        pthread_setname_np(share->worker, "rt-worker");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

int rt_pool_new(size_t threads, rt_pool **made) {
    if (threads > UINT32_MAX) return EAGAIN;
    size_t bytes = sizeof(rt_pool) + threads * sizeof(rt_share);
    rt_pool *pool = aligned_alloc(RT_APART, bytes);
    if (!pool) return ENOMEM;
    memset(pool, 0, bytes);
    pool->threads = threads;
    pool->started = 1;
    pool->process = getpid();
    for (size_t thread = 0; thread < threads; thread++) {
        pool->shares[thread].pool = pool;
        sem_init(&pool->shares[thread].alarm, 0, 0);
    }
    int error = start_workers(pool);
    if (error) {
        rt_pool_free(pool);
    } else {
        *made = pool;
    }
    return error;
}

void rt_pool_free(rt_pool *pool) {
    /* The child of a fork has no workers to wait for. */
    if (pool->process == getpid()) {
        atomic_store(&pool->is_closing, true);
        wake_workers(pool);
        for (size_t thread = 1; thread < pool->started; thread++) {
            pthread_join(pool->shares[thread].worker, NULL);
        }
    }
    for (size_t thread = 0; thread < pool->threads; thread++) {
        sem_destroy(&pool->shares[thread].alarm);
    }
    free(pool);
}
