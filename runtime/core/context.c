/* The threads and memory that compiled code runs with. */

#include "core.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* More than any message of ours has. Further ones are dropped. */
#define RT_MAX_VALUES 16

/* What one thread of the pool owns. Compiled code knows it by its first field. */
typedef struct rt_thread {
    _Alignas(RT_APART) rt_host host;
    rt_heap heap;
    /* Null inside a parallel loop, since inner loops run serially. */
    rt_pool *pool;
    /* Null but on the calling thread. */
    uint64_t *clocks;
    rt_device *device;
    rt_device_server *server;
    bool lacked_memory;
    size_t value_count;
    int64_t values[RT_MAX_VALUES];
} rt_thread;

struct rt_context {
    rt_pool *pool;
    size_t thread_count;
    rt_thread threads[];
};

typedef struct rt_compiled_loop {
    rt_loop loop;
    rt_thread *threads;
    rt_task *task;
    const void *captures;
} rt_compiled_loop;

static uint32_t run_compiled_task(const rt_loop *loop, size_t thread, uint64_t index) {
    const rt_compiled_loop *compiled = (const rt_compiled_loop *)loop;
    return compiled->task(&compiled->threads[thread].host, compiled->captures, index);
}

static uint32_t host_parallel(rt_host *host, rt_task *task, const void *captures, uint64_t count) {
    rt_thread *thread = (rt_thread *)host;
    rt_pool *pool = thread->pool;
    uint32_t status = 0;
    if (!pool) {
        for (uint64_t index = 0; index < count && !status; index++) {
            status = task(host, captures, index);
        }
        return status;
    }
    /* Only the first thread ever has the pool. */
    rt_compiled_loop compiled = {{run_compiled_task, count}, thread, task, captures};
    thread->pool = NULL;
    status = rt_pool_run(pool, &compiled.loop);
    thread->pool = pool;
    return status;
}

static rt_block *allocate_for(rt_thread *thread, size_t bytes) {
    rt_block *block = rt_heap_allocate(&thread->heap, bytes);
    if (!block) thread->lacked_memory = true;
    return block;
}

static void *host_allocate(rt_host *host, uint64_t bytes) {
    rt_block *block = allocate_for((rt_thread *)host, bytes);
    return block ? block->start : NULL;
}

/* Ignores an address that is not live: the next run reclaims everything anyway. */
static void host_release(rt_host *host, void *start) {
    rt_heap *heap = &((rt_thread *)host)->heap;
    rt_block *block = rt_heap_take(heap, start);
    if (block) rt_heap_give(heap, block);
}

static void host_enter_kernel(rt_host *host, uint64_t kernel) {
    uint64_t *clocks = ((rt_thread *)host)->clocks;
    if (clocks) clocks[kernel] -= rt_nanoseconds();
}

static void host_leave_kernel(rt_host *host, uint64_t kernel) {
    uint64_t *clocks = ((rt_thread *)host)->clocks;
    if (clocks) clocks[kernel] += rt_nanoseconds();
}

static void host_report_value(rt_host *host, int64_t value) {
    rt_thread *thread = (rt_thread *)host;
    if (thread->value_count < RT_MAX_VALUES) thread->values[thread->value_count++] = value;
}

static uint32_t host_request(rt_host *host, uint64_t *words, uint64_t count) {
    rt_thread *thread = (rt_thread *)host;
    return !(thread->device && thread->server(thread->device, words, count, thread->clocks));
}

void rt_context_attach(rt_context *context, rt_device *device, rt_device_server *server) {
    context->threads[0].device = device;
    context->threads[0].server = server;
}

int rt_context_new(size_t threads, rt_context **made) {
    rt_pool *pool;
    int error = rt_pool_new(threads, &pool);
    if (error) return error;
    rt_context *context = aligned_alloc(RT_APART, sizeof *context + threads * sizeof(rt_thread));
    if (!context) {
        rt_pool_free(pool);
        return ENOMEM;
    }
    context->pool = pool;
    context->thread_count = threads;
    const rt_host host = {NULL,              host_parallel,     host_allocate,    host_release,
                          host_enter_kernel, host_leave_kernel, host_report_value, host_request};
    for (size_t thread = 0; thread < threads; thread++) {
        context->threads[thread] = (rt_thread){.host = host, .pool = thread == 0 ? pool : NULL};
    }
    *made = context;
    return 0;
}

/* Points `tensor` at a copy of its elements in a new block, or returns null. */
static rt_block *move_to_heap(rt_thread *thread, rt_tensor *tensor) {
    size_t bytes = rt_element_count(tensor) * rt_dtype_size(tensor->dtype);
    rt_block *block = allocate_for(thread, bytes);
    if (!block) return NULL;
    if (bytes) memcpy(block->start, tensor->data, bytes);
    tensor->data = block->start;
    return block;
}

uint32_t rt_context_run(rt_context *context, const rt_call *call) {
    for (size_t number = 0; number < context->thread_count; number++) {
        rt_thread *thread = &context->threads[number];
        thread->host.weights = call->weights;
        thread->lacked_memory = false;
        thread->value_count = 0;
        rt_heap_reclaim(&thread->heap, call->inputs, call->input_count);
    }
    rt_thread *caller = &context->threads[0];
    caller->clocks = call->clocks;
    for (size_t i = 0; i < call->input_count; i++) {
        rt_tensor *input = &call->inputs[i];
        bool is_aligned = (uintptr_t)input->data % rt_dtype_size(input->dtype) == 0;
        if (!is_aligned && !move_to_heap(caller, input)) return RT_NO_MEMORY_FOR_COPY;
    }
    uint32_t status = call->entry(&caller->host, call->inputs, call->outputs);
    for (size_t i = 0; i < call->output_count && !status; i++) {
        /* An output may also be an input, a weight, part of a block, or an earlier output. */
        rt_block *block = rt_heap_find(&caller->heap, call->outputs[i].data);
        if (!block || block->is_output) block = move_to_heap(caller, &call->outputs[i]);
        if (!block) return RT_NO_MEMORY_FOR_COPY;
        block->is_output = true;
    }
    return status;
}

rt_heap *rt_context_heap(rt_context *context) { return &context->threads[0].heap; }

const int64_t *rt_context_values(const rt_context *context, size_t *count) {
    const rt_thread *thread = context->threads;
    while (!thread->value_count && thread + 1 < context->threads + context->thread_count) thread++;
    *count = thread->value_count;
    return thread->values;
}

size_t rt_fill_message(char *text, size_t size, const char *message, const int64_t *values,
                       size_t count) {
    size_t length = 0, used = 0;
    for (const char *at = message; *at; at++) {
        char piece[24] = {*at};
        if (count > 0 && at[0] == '{' && at[1] == '{') {
            at++;
        } else if (used < count && at[0] == '{' && at[1] == '}') {
            snprintf(piece, sizeof piece, "%" PRId64, values[used++]);
            at++;
        }
        for (const char *next = piece; *next; next++, length++) {
            if (length + 1 < size) text[length] = *next;
        }
    }
    if (size > 0) text[length < size ? length : size - 1] = '\0';
    return length;
}

bool rt_context_lacked_memory(const rt_context *context) {
    for (size_t thread = 0; thread < context->thread_count; thread++) {
        if (context->threads[thread].lacked_memory) return true;
    }
    return false;
}

void rt_context_trim(rt_context *context) {
    for (size_t thread = 0; thread < context->thread_count; thread++) {
        rt_heap_trim(&context->threads[thread].heap);
    }
}

void rt_context_free(rt_context *context) {
    rt_pool_free(context->pool);
    for (size_t thread = 0; thread < context->thread_count; thread++) {
        rt_heap_free(&context->threads[thread].heap);
    }
    free(context);
}
