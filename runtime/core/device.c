/* The requests of compiled code. The queue runs in order, so a buffer can be used again as soon as
 * its last use has been queued, and repeated runs allocate nothing. */
#include "device.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    CL_MEM_READ_WRITE = 1,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283
};

/* A spare buffer serves a tensor that fills at least this fraction of it. */
#define RT_MIN_FILL_DIVISOR 4

/* Sessions do not say when they end, so a state is given up once this many runs have not used it. */
#define RT_MAX_IDLE_RUNS 16

/* Compiled code knows a buffer by its position in the device's list, counted from 1. */
typedef struct rt_buffer {
    enum { RT_VACANT, RT_SPARE, RT_LIVE, RT_KEPT, RT_STATE } state;
    void *memory;
    size_t bytes;
    /* The number of the weight that it keeps, or the stamp of the state. */
    uint64_t contents;
    /* The last run that used that state. */
    uint64_t run;
} rt_buffer;

struct rt_device {
    rt_device_info info;
    void *context, *queue;
    rt_kernels kernels;
    rt_buffer *buffers;
    size_t buffer_count;
    /* The number of the present run, its states, and how many inputs and outputs it has moved. */
    uint64_t run;
    const rt_revision *revisions;
    size_t revision_count, uploads, downloads;
    bool has_clock;
    /* That of the present request, if it is timed. */
    void *event;
    rt_device_error error;
};

rt_device *rt_device_open(const char *program, const char *wanted, bool has_clock,
                          bool keeps_binary, rt_device_error *error) {
    rt_device *device = calloc(1, sizeof *device);
    if (!device) {
        rt_device_fail(error, RT_DEVICE_NO_MEMORY, "out of memory for a device");
        return NULL;
    }
    const rt_device_info *info = &device->info;
    device->has_clock = has_clock;
    if (rt_device_find(wanted, &device->info, error)) {
        int32_t status;
        device->context = info->cl->CreateContext(NULL, 1, &info->id, NULL, NULL, &status);
        if (status == 0) {
            uint64_t properties = has_clock ? CL_QUEUE_PROFILING_ENABLE : 0;
            device->queue = info->cl->CreateCommandQueue(device->context, info->id, properties, &status);
        }
        if (rt_opencl_check(info, status, "start", error) &&
            rt_kernels_build(info, device->context, program, keeps_binary, &device->kernels, error)) {
            return device;
        }
    }
    rt_device_free(device);
    return NULL;
}

static bool succeeded(rt_device *device, int32_t status, const char *action) {
    return rt_opencl_check(&device->info, status, action, &device->error);
}

static void drop_spares(rt_device *device, size_t least_bytes, size_t most_bytes) {
    for (size_t i = 0; i < device->buffer_count; i++) {
        rt_buffer *buffer = &device->buffers[i];
        if (buffer->state == RT_SPARE && least_bytes <= buffer->bytes && buffer->bytes <= most_bytes) {
            device->info.cl->ReleaseMemObject(buffer->memory);
            *buffer = (rt_buffer){0};
        }
    }
}

/* Makes spares of the states that the last `runs` have not used. */
static void release_idle_states(rt_device *device, uint64_t runs) {
    for (size_t i = 0; i < device->buffer_count; i++) {
        rt_buffer *buffer = &device->buffers[i];
        if (buffer->state == RT_STATE && device->run - buffer->run >= runs) buffer->state = RT_SPARE;
    }
}

static uint64_t bytes_held(const rt_device *device) {
    uint64_t total = 0;
    for (size_t i = 0; i < device->buffer_count; i++) total += device->buffers[i].bytes;
    return total;
}

static bool exceeds(rt_device *device, const char *what, uint64_t needed, uint64_t limit) {
    if (needed <= limit) return false;
    rt_device_fail(&device->error, RT_DEVICE_NO_MEMORY,
                   "%s %" PRIu64 " MiB, but the device `%s` allows %" PRIu64 " MiB", what,
                   ((needed - 1) >> 20) + 1, device->info.name, limit >> 20);
    return true;
}

static rt_buffer *vacant_buffer(rt_device *device) {
    size_t count = device->buffer_count, grown = 2 * count + 16;
    for (size_t i = 0; i < count; i++) {
        if (device->buffers[i].state == RT_VACANT) return &device->buffers[i];
    }
    rt_buffer *buffers = realloc(device->buffers, grown * sizeof *buffers);
    if (!buffers) {
        rt_device_fail(&device->error, RT_DEVICE_NO_MEMORY, "out of memory for a list of buffers");
        return NULL;
    }
    for (size_t i = count; i < grown; i++) buffers[i] = (rt_buffer){0};
    device->buffers = buffers;
    device->buffer_count = grown;
    return &buffers[count];
}

static rt_buffer *new_buffer(rt_device *device, size_t bytes) {
    const rt_device_info *info = &device->info;
    if (exceeds(device, "one tensor needs", bytes, info->max_buffer_bytes)) return NULL;
    /* The new buffer can stand in for slightly smaller ones. Dropping them bounds the memory of a
     * loop whose tensor grows with each iteration. */
    drop_spares(device, bytes / 2, bytes - 1);
    if (bytes_held(device) + bytes > info->memory_bytes) {
        release_idle_states(device, 1);
        drop_spares(device, 0, SIZE_MAX);
    }
    uint64_t total = bytes_held(device) + bytes;
    if (exceeds(device, "the weights and tensors need", total, info->memory_bytes)) return NULL;

    rt_buffer *buffer = vacant_buffer(device);
    if (!buffer) return NULL;
    int32_t status;
    void *memory = info->cl->CreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    if (!succeeded(device, status, "allocate a tensor")) return NULL;
    *buffer = (rt_buffer){RT_LIVE, memory, bytes, 0, 0};
    return buffer;
}

static rt_buffer *take_buffer(rt_device *device, size_t bytes) {
    /* OpenCL has no empty buffers. */
    if (bytes == 0) bytes = 1;
    rt_buffer *best = NULL;
    for (size_t i = 0; i < device->buffer_count; i++) {
        rt_buffer *buffer = &device->buffers[i];
        bool fits = buffer->bytes >= bytes && buffer->bytes / RT_MIN_FILL_DIVISOR <= bytes;
        if (buffer->state == RT_SPARE && fits && (!best || buffer->bytes < best->bytes)) best = buffer;
    }
    if (!best) return new_buffer(device, bytes);
    best->state = RT_LIVE;
    return best;
}

static rt_buffer *named_buffer(rt_device *device, uint64_t name) {
    rt_buffer *buffer = name - 1 < device->buffer_count ? &device->buffers[name - 1] : NULL;
    if (buffer && buffer->state != RT_VACANT && buffer->state != RT_SPARE) return buffer;
    rt_device_fail(&device->error, RT_DEVICE_CALL_FAILED, "this memory has been freed");
    return NULL;
}

/* A product that overflows fits no device. */
static size_t product_of(const uint64_t *factors, const uint64_t *end) {
    size_t product = 1;
    for (; factors < end; factors++) {
        if (__builtin_mul_overflow(product, *factors, &product)) product = SIZE_MAX;
    }
    return product;
}

static void **event_slot(rt_device *device) { return device->has_clock ? &device->event : NULL; }

static bool upload(rt_device *device, rt_buffer *buffer, uint64_t address, size_t bytes) {
    if (!buffer || bytes == 0) return buffer != NULL;
    int32_t status = device->info.cl->EnqueueWriteBuffer(
        device->queue, buffer->memory, true, 0, bytes, (const void *)address, 0, NULL, event_slot(device));
    return succeeded(device, status, "take a tensor");
}

static rt_buffer *weight_buffer(rt_device *device, uint64_t number, uint64_t address, size_t bytes) {
    for (size_t i = 0; i < device->buffer_count; i++) {
        rt_buffer *buffer = &device->buffers[i];
        if (buffer->state == RT_KEPT && buffer->contents == number) return buffer;
    }
    rt_buffer *buffer = new_buffer(device, bytes ? bytes : 1);
    if (!upload(device, buffer, address, bytes)) return NULL;
    buffer->state = RT_KEPT;
    buffer->contents = number;
    return buffer;
}

static rt_buffer *state_buffer(rt_device *device, uint64_t stamp) {
    for (size_t i = 0; i < device->buffer_count; i++) {
        rt_buffer *buffer = &device->buffers[i];
        if (buffer->state == RT_STATE && buffer->contents == stamp) return buffer;
    }
    return NULL;
}

static void keep_state(rt_device *device, rt_buffer *buffer, uint64_t stamp) {
    *buffer = (rt_buffer){RT_STATE, buffer->memory, buffer->bytes, stamp, device->run};
}

/* Whether `runs` lie within `bytes`, which are a whole number of strides. */
static bool are_runs_of(rt_runs runs, size_t bytes) {
    return runs.stride > 0 && bytes % runs.stride == 0 && runs.offset + runs.length <= runs.stride;
}

static bool upload_runs(rt_device *device, rt_buffer *buffer, uint64_t address, size_t bytes,
                        rt_runs runs) {
    if (runs.length == 0 || bytes == 0) return true;
    size_t origin[] = {runs.offset, 0, 0}, region[] = {runs.length, bytes / runs.stride, 1};
    int32_t status = device->info.cl->EnqueueWriteBufferRect(
        device->queue, buffer->memory, true, origin, origin, region, runs.stride, 0, runs.stride, 0,
        (const void *)address, 0, NULL, event_slot(device));
    return succeeded(device, status, "take the new rows of a state");
}

/* The device's copy of a state, which gets only what it lacks. */
static rt_buffer *upload_state(rt_device *device, const rt_revision *revision, uint64_t address,
                               size_t bytes) {
    rt_buffer *buffer = state_buffer(device, revision->stamp);
    rt_buffer *old = state_buffer(device, revision->previous);
    if (old && old != buffer) old->state = RT_SPARE;
    if (!buffer && old && old->bytes >= bytes && are_runs_of(revision->changed, bytes)) {
        buffer = old;
        if (!upload_runs(device, buffer, address, bytes, revision->changed)) return NULL;
    } else if (!buffer || buffer->bytes < bytes) {
        buffer = take_buffer(device, bytes);
        if (!upload(device, buffer, address, bytes)) return NULL;
    }
    keep_state(device, buffer, revision->stamp);
    return buffer;
}

static rt_buffer *upload_input(rt_device *device, uint64_t address, size_t bytes) {
    size_t number = device->uploads++;
    for (size_t i = 0; i < device->revision_count; i++) {
        const rt_revision *revision = &device->revisions[i];
        if (revision->input == number) return upload_state(device, revision, address, bytes);
    }
    rt_buffer *buffer = take_buffer(device, bytes);
    return upload(device, buffer, address, bytes) ? buffer : NULL;
}

/* Waits for all that has been queued. The driver checks the range. */
static bool download(rt_device *device, uint64_t name, size_t offset, size_t bytes, void *data) {
    rt_buffer *buffer = named_buffer(device, name);
    if (!buffer || bytes == 0) return buffer != NULL;
    int32_t status = device->info.cl->EnqueueReadBuffer(device->queue, buffer->memory, true, offset,
                                                        bytes, data, 0, NULL, event_slot(device));
    return succeeded(device, status, "finish its work");
}

/* An output that is to replace a state stays for the next step. */
static bool download_output(rt_device *device, uint64_t name, size_t bytes, void *data) {
    if (!download(device, name, 0, bytes, data)) return false;
    rt_buffer *buffer = named_buffer(device, name);
    size_t number = device->downloads++;
    for (size_t i = 0; i < device->revision_count; i++) {
        const rt_revision *revision = &device->revisions[i];
        if (revision->output != number || buffer->state != RT_LIVE) continue;
        keep_state(device, buffer, revision->next);
    }
    return true;
}

static bool copy_buffer(rt_device *device, uint64_t from, uint64_t to, size_t bytes) {
    rt_buffer *source = named_buffer(device, from), *target = named_buffer(device, to);
    if (!source || !target) return false;
    if (bytes == 0 || source == target) return true;
    int32_t status = device->info.cl->EnqueueCopyBuffer(
        device->queue, source->memory, target->memory, 0, 0, bytes, 0, NULL, event_slot(device));
    return succeeded(device, status, "copy a tensor");
}

static bool launch(rt_device *device, const rt_kernel *kernel, const uint64_t *words) {
    const rt_opencl *cl = device->info.cl;
    size_t global[RT_DIMENSIONS];
    for (size_t d = 0; d < RT_DIMENSIONS; d++) {
        /* OpenCL 1.2 has no empty launches. */
        if ((int64_t)words[d] <= 0) return true;
    }
    for (size_t d = 0; d < RT_DIMENSIONS; d++) {
        if (__builtin_mul_overflow(*words++, kernel->group[d], &global[d])) {
            return rt_device_fail(&device->error, RT_DEVICE_CALL_FAILED,
                                  "this has too many elements to count");
        }
    }
    int32_t status = 0;
    for (uint32_t i = 0; i < kernel->argument_count && status == 0; i++) {
        const void *value = &words[i];
        if (kernel->arguments[i] == 'b') {
            rt_buffer *buffer = named_buffer(device, words[i]);
            if (!buffer) return false;
            value = &buffer->memory;
        }
        status = cl->SetKernelArg(kernel->handle, i, sizeof(uint64_t), value);
    }
    if (status == 0) {
        status = cl->EnqueueNDRangeKernel(device->queue, kernel->handle, RT_DIMENSIONS, NULL, global,
                                          kernel->device_group, 0, NULL, event_slot(device));
    }
    return succeeded(device, status, "start a kernel");
}

static void release_live_buffers(rt_device *device) {
    for (size_t i = 0; i < device->buffer_count; i++) {
        if (device->buffers[i].state == RT_LIVE) device->buffers[i].state = RT_SPARE;
    }
}

static bool carry_out(rt_device *device, uint64_t *request, const uint64_t *end) {
    const uint64_t *words = request + 2;
    rt_buffer *buffer = NULL;
    switch ((rt_request)request[0]) {
    case RT_BEGIN:
        device->error.fault = RT_DEVICE_FINE;
        device->run++;
        device->uploads = device->downloads = 0;
        release_live_buffers(device);
        release_idle_states(device, RT_MAX_IDLE_RUNS + 1);
        return true;
    case RT_RELEASE:
        buffer = named_buffer(device, words[0]);
        if (buffer && buffer->state == RT_LIVE) buffer->state = RT_SPARE;
        return buffer != NULL;
    case RT_DOWNLOAD:
        return download_output(device, words[0], product_of(words + 2, end), (void *)words[1]);
    case RT_COPY:
        return copy_buffer(device, words[0], words[1], product_of(words + 2, end));
    case RT_READ:
        return download(device, words[0], product_of(words + 1, end), words[2], request);
    case RT_LAUNCH:
        return launch(device, &device->kernels.each[words[0]], words + 1);
    case RT_ALLOCATE:
        buffer = take_buffer(device, product_of(words, end));
        break;
    case RT_UPLOAD:
        buffer = upload_input(device, words[0], product_of(words + 1, end));
        break;
    case RT_WEIGHT:
        buffer = weight_buffer(device, words[0], words[1], product_of(words + 2, end));
        break;
    }
    if (buffer) request[0] = (uint64_t)(buffer - device->buffers) + 1;
    return buffer != NULL;
}

/* Waits for the present request, and adds its time to `clock`. */
static bool read_clock(rt_device *device, uint64_t *clock) {
    const rt_opencl *cl = device->info.cl;
    uint64_t start = 0, end = 0;
    int32_t status = cl->Finish(device->queue);
    if (status == 0) {
        status = cl->GetEventProfilingInfo(device->event, CL_PROFILING_COMMAND_START, sizeof start,
                                           &start, NULL);
    }
    if (status == 0) {
        status = cl->GetEventProfilingInfo(device->event, CL_PROFILING_COMMAND_END, sizeof end, &end,
                                           NULL);
    }
    cl->ReleaseEvent(device->event);
    device->event = NULL;
    if (end > start) *clock += end - start;
    return succeeded(device, status, "tell the time");
}

bool rt_device_serve(rt_device *device, uint64_t *request, uint64_t count, uint64_t *clocks) {
    uint64_t row = request[1];
    if (!carry_out(device, request, request + count)) return false;
    return !device->event || read_clock(device, &clocks[row]);
}

void rt_device_lend(rt_device *device, const rt_revision *revisions, size_t count) {
    device->revisions = revisions;
    device->revision_count = count;
}

const char *rt_device_name(const rt_device *device) { return device->info.name; }

const rt_device_error *rt_device_settle(rt_device *device) {
    device->info.cl->Finish(device->queue);
    return &device->error;
}

void rt_device_trim(rt_device *device) {
    release_live_buffers(device);
    release_idle_states(device, 0);
    drop_spares(device, 0, SIZE_MAX);
}

void rt_device_free(rt_device *device) {
    const rt_opencl *cl = device->info.cl;
    if (device->queue) cl->Finish(device->queue);
    for (size_t i = 0; i < device->buffer_count; i++) {
        if (device->buffers[i].memory) cl->ReleaseMemObject(device->buffers[i].memory);
    }
    rt_kernels_free(&device->info, &device->kernels);
    if (device->queue) cl->ReleaseCommandQueue(device->queue);
    if (device->context) cl->ReleaseContext(device->context);
    free(device->buffers);
    free(device);
}
