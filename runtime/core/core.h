/* What compiled code needs while it runs: memory, threads, and a check of the CPU.
 *
 * This is C because every library that rt-compile writes carries it, for a target whose C compiler
 * is at hand but whose Rust may not be. The crate is built on the same files, so there is one pool
 * and one heap. src/abi.rs and src/core.rs declare the same types in Rust. */
#ifndef RT_CORE_H
#define RT_CORE_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <stdbool.h>

#include "api.h"

/* A library makes this `static`, so that any number of them link into one program. */
#ifndef RT_INTERNAL
#define RT_INTERNAL
#endif

/* A cache line, and the widest vector. */
#define RT_ALIGNMENT 64
/* Data of different threads lies two cache lines apart, because x86 prefetches lines in pairs. */
#define RT_APART 128
/* The size of a transparent huge page on x86-64, and on AArch64 with 4 KiB pages. */
#define RT_HUGE_PAGE ((size_t)2 << 20)

/* The calling convention of compiled code. */

typedef struct rt_host rt_host;
typedef uint32_t rt_entry(rt_host *, const rt_tensor *inputs, rt_tensor *outputs);
typedef uint32_t rt_task(rt_host *, const void *captures, uint64_t index);

struct rt_host {
    const void *const *weights;
    uint32_t (*parallel)(rt_host *, rt_task *, const void *captures, uint64_t count);
    void *(*allocate)(rt_host *, uint64_t bytes);
    void (*release)(rt_host *, void *);
    void (*enter_kernel)(rt_host *, uint64_t kernel);
    void (*leave_kernel)(rt_host *, uint64_t kernel);
    void (*report_value)(rt_host *, int64_t value);
    uint32_t (*request)(rt_host *, uint64_t *words, uint64_t count);
};

/* `length` bytes, from `offset` on in each `stride`. */
typedef struct rt_runs {
    size_t offset, length, stride;
} rt_runs;

/* What lets a device keep its copy of a state from one step to the next. A stamp names the contents
 * of a state, and is never used for others. */
typedef struct rt_revision {
    /* The input of the step that holds the state. */
    size_t input;
    /* The stamp of its contents, and that of the last step's. */
    uint64_t stamp, previous;
    /* Where those two differ. With a stride of 0 they may differ anywhere. */
    rt_runs changed;
    /* The output that is to replace the state, or SIZE_MAX, and the stamp that it will then have. */
    size_t output;
    uint64_t next;
} rt_revision;

/* Only a model for a GPU has a device, which device.h describes. */
typedef struct rt_device rt_device;
typedef bool rt_device_server(rt_device *, uint64_t *words, uint64_t count, uint64_t *clocks);

/* system.c */

/* Whether this CPU and its kernel have the extension that LLVM calls `feature`. */
RT_INTERNAL bool rt_cpu_has(const char *feature);
RT_INTERNAL uint64_t rt_nanoseconds(void);

/* cores.c */

/* The cores that this process may run on, or its control group's quota if that is less. */
RT_INTERNAL size_t rt_usable_cores(void);
/* That quota, or SIZE_MAX, from the file that lists the process's `groups` and their `mounts`. */
RT_INTERNAL size_t rt_cpu_quota(const char *groups, const char *mounts);

/* block.c: aligned memory. The header lies just before the bytes. */

typedef struct rt_block {
    unsigned char *start;
    size_t length;
    /* Null if the block came from the allocator. */
    void *mapping;
    /* The rest is for the heap that holds the block. */
    struct rt_block *next;
    uint32_t idle_runs;
    bool is_output;
} rt_block;

/* `length` zeros, or null if the system has no memory to give. */
RT_INTERNAL rt_block *rt_block_new(size_t length);
RT_INTERNAL void rt_block_free(rt_block *);

/* heap.c: one thread's memory. It starts as all zeros. */

typedef struct rt_heap {
    rt_block *live;
    rt_block *spare;
} rt_heap;

RT_INTERNAL rt_block *rt_heap_allocate(rt_heap *, size_t bytes);
/* The live block at `start`, or null. */
RT_INTERNAL rt_block *rt_heap_find(rt_heap *, const void *start);
/* The same, but the block leaves the heap. */
RT_INTERNAL rt_block *rt_heap_take(rt_heap *, const void *start);
/* Makes spare a block that no heap holds. */
RT_INTERNAL void rt_heap_give(rt_heap *, rt_block *);
/* Makes every block spare for the next run, but those that hold its `inputs`. */
RT_INTERNAL void rt_heap_reclaim(rt_heap *, const rt_tensor *inputs, size_t count);
/* Frees every block but the last outputs. */
RT_INTERNAL void rt_heap_trim(rt_heap *);
RT_INTERNAL void rt_heap_free(rt_heap *);

/* pool.c: the calling thread, which is number 0, and the workers that help it. */

typedef struct rt_pool rt_pool;

/* A parallel loop. `body` returns 0 or a failure code. */
typedef struct rt_loop {
    uint32_t (*body)(const struct rt_loop *, size_t thread, uint64_t task);
    uint64_t count;
} rt_loop;

/* Returns 0 or an `errno`. */
RT_INTERNAL int rt_pool_new(size_t threads, rt_pool **);
/* Returns 0, or the code of a task that failed; then the tasks that had not started are skipped. */
RT_INTERNAL uint32_t rt_pool_run(rt_pool *, const rt_loop *);
RT_INTERNAL void rt_pool_free(rt_pool *);

/* context.c: threads and memory for one run at a time. */

typedef struct rt_context rt_context;

typedef struct rt_call {
    rt_entry *entry;
    const void *const *weights;
    /* They fit the entry. One that is misaligned is pointed at a copy. */
    rt_tensor *inputs;
    size_t input_count;
    /* Each has its type, its rank, and room for its shape. */
    rt_tensor *outputs;
    size_t output_count;
    /* The nanoseconds of each profiled kernel are added here. */
    uint64_t *clocks;
} rt_call;

/* The status of a run that had no memory for a copy of an input or output. */
#define RT_NO_MEMORY_FOR_COPY UINT32_MAX

/* Returns 0 or an `errno`. */
RT_INTERNAL int rt_context_new(size_t threads, rt_context **);
/* Has `server` answer the requests of later runs. */
RT_INTERNAL void rt_context_attach(rt_context *, rt_device *, rt_device_server *server);
/* Returns the entry's status. On success, each output starts a block of its own. */
RT_INTERNAL uint32_t rt_context_run(rt_context *, const rt_call *);
/* The heap that holds the outputs. */
RT_INTERNAL rt_heap *rt_context_heap(rt_context *);
/* The values that the last run reported for the message of its failure, and their `count`. */
RT_INTERNAL const int64_t *rt_context_values(const rt_context *, size_t *count);
/* Writes `message` with each `{}` replaced by the next of `values`, and each `{{` by one brace. With
 * no values it is written as it is. Like `snprintf`, this gives the length that the text needs. */
RT_INTERNAL size_t rt_fill_message(char *text, size_t size, const char *message,
                                   const int64_t *values, size_t count);
/* Whether the last run was refused any memory. */
RT_INTERNAL bool rt_context_lacked_memory(const rt_context *);
/* Trims the heap of each thread. */
RT_INTERNAL void rt_context_trim(rt_context *);
RT_INTERNAL void rt_context_free(rt_context *);

#endif
