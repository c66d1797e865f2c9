/* The buffers of a device. Its queue runs in order, so a buffer can be used again as soon as its last
 * use has been queued, and repeated runs allocate nothing. */
#include "device.h"

#include <inttypes.h>
#include <stdlib.h>

enum { CL_MEM_READ_WRITE = 1 };

/* A spare buffer serves a tensor that fills at least this fraction of it. */
#define RT_MIN_FILL_DIVISOR 4

/* Sessions do not say when they end, so a state is given up once this many runs have not used it. */
#define RT_MAX_IDLE_RUNS 16

static void drop_spares(rt_buffers *all, size_t least_bytes, size_t most_bytes) {
    for (size_t i = 0; i < all->count; i++) {
        rt_buffer *buffer = &all->each[i];
        if (buffer->state == RT_SPARE && least_bytes <= buffer->bytes && buffer->bytes <= most_bytes) {
            all->info->cl->ReleaseMemObject(buffer->memory);
            *buffer = (rt_buffer){0};
        }
    }
}

/* Makes spares of the states that the last `runs` have not used. */
static void release_idle_states(rt_buffers *all, uint64_t runs) {
    for (size_t i = 0; i < all->count; i++) {
        rt_buffer *buffer = &all->each[i];
        if (buffer->state == RT_STATE && all->run - buffer->run >= runs) buffer->state = RT_SPARE;
    }
}

static uint64_t bytes_held(const rt_buffers *all) {
    uint64_t total = 0;
    for (size_t i = 0; i < all->count; i++) total += all->each[i].bytes;
    return total;
}

static bool exceeds(rt_buffers *all, const char *what, uint64_t needed, uint64_t limit) {
    if (needed <= limit) return false;
    rt_device_fail(all->error, RT_DEVICE_NO_MEMORY,
                   "%s %" PRIu64 " MiB, but the device `%s` allows %" PRIu64 " MiB", what,
                   ((needed - 1) >> 20) + 1, all->info->name, limit >> 20);
    return true;
}

static rt_buffer *vacant_buffer(rt_buffers *all) {
    size_t count = all->count, grown = 2 * count + 16;
    for (size_t i = 0; i < count; i++) {
        if (all->each[i].state == RT_VACANT) return &all->each[i];
    }
    rt_buffer *buffers = realloc(all->each, grown * sizeof *buffers);
    if (!buffers) {
        rt_device_fail(all->error, RT_DEVICE_NO_MEMORY, "out of memory for a list of buffers");
        return NULL;
    }
    for (size_t i = count; i < grown; i++) buffers[i] = (rt_buffer){0};
    all->each = buffers;
    all->count = grown;
    return &buffers[count];
}

rt_buffer *rt_buffer_new(rt_buffers *all, size_t bytes) {
    const rt_device_info *info = all->info;
    if (exceeds(all, "one tensor needs", bytes, info->max_buffer_bytes)) return NULL;
    /* The new buffer can stand in for slightly smaller ones. Dropping them bounds the memory of a
     * loop whose tensor grows with each iteration. */
    drop_spares(all, bytes / 2, bytes - 1);
    if (bytes_held(all) + bytes > info->memory_bytes) {
        release_idle_states(all, 1);
        drop_spares(all, 0, SIZE_MAX);
    }
    uint64_t total = bytes_held(all) + bytes;
    if (exceeds(all, "the weights and tensors need", total, info->memory_bytes)) return NULL;

    rt_buffer *buffer = vacant_buffer(all);
    if (!buffer) return NULL;
    int32_t status;
    void *memory = info->cl->CreateBuffer(all->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (!rt_opencl_check(info, status, "allocate a tensor", all->error)) return NULL;
    *buffer = (rt_buffer){RT_LIVE, memory, bytes, 0, 0};
    return buffer;
}

rt_buffer *rt_buffer_take(rt_buffers *all, size_t bytes) {
    /* OpenCL has no empty buffers. */
    if (bytes == 0) bytes = 1;
    rt_buffer *best = NULL;
    for (size_t i = 0; i < all->count; i++) {
        rt_buffer *buffer = &all->each[i];
        bool fits = buffer->bytes >= bytes && buffer->bytes / RT_MIN_FILL_DIVISOR <= bytes;
        if (buffer->state == RT_SPARE && fits && (!best || buffer->bytes < best->bytes)) best = buffer;
    }
    if (!best) return rt_buffer_new(all, bytes);
    best->state = RT_LIVE;
    return best;
}

rt_buffer *rt_buffer_named(rt_buffers *all, uint64_t name) {
    rt_buffer *buffer = name - 1 < all->count ? &all->each[name - 1] : NULL;
    if (buffer && buffer->state != RT_VACANT && buffer->state != RT_SPARE) return buffer;
    rt_device_fail(all->error, RT_DEVICE_CALL_FAILED, "this memory has been freed");
    return NULL;
}

rt_buffer *rt_buffer_of_state(rt_buffers *all, uint64_t stamp) {
    for (size_t i = 0; i < all->count; i++) {
        rt_buffer *buffer = &all->each[i];
        if (buffer->state == RT_STATE && buffer->contents == stamp) return buffer;
    }
    return NULL;
}

void rt_buffer_keep_state(rt_buffers *all, rt_buffer *buffer, uint64_t stamp) {
    *buffer = (rt_buffer){RT_STATE, buffer->memory, buffer->bytes, stamp, all->run};
}

static void release_live_buffers(rt_buffers *all) {
    for (size_t i = 0; i < all->count; i++) {
        if (all->each[i].state == RT_LIVE) all->each[i].state = RT_SPARE;
    }
}

void rt_buffers_begin_run(rt_buffers *all) {
    all->run++;
    release_live_buffers(all);
    release_idle_states(all, RT_MAX_IDLE_RUNS + 1);
}

void rt_buffers_trim(rt_buffers *all) {
    release_live_buffers(all);
    release_idle_states(all, 0);
    drop_spares(all, 0, SIZE_MAX);
}

void rt_buffers_free(rt_buffers *all) {
    for (size_t i = 0; i < all->count; i++) {
        if (all->each[i].memory) all->info->cl->ReleaseMemObject(all->each[i].memory);
    }
    free(all->each);
}
