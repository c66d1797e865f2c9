/* The requests of compiled code. */
#include "device.h"

#include <stdlib.h>

enum {
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283
};

struct rt_device {
    rt_device_info info;
    void *context, *queue;
    rt_kernels kernels;
    rt_buffers buffers;
    /* The states of the present run, and how many inputs and outputs it has moved. */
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
        device->buffers = (rt_buffers){.info = info, .context = device->context, .error = &device->error};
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
    for (size_t i = 0; i < device->buffers.count; i++) {
        rt_buffer *buffer = &device->buffers.each[i];
        if (buffer->state == RT_KEPT && buffer->contents == number) return buffer;
    }
    rt_buffer *buffer = rt_buffer_new(&device->buffers, bytes ? bytes : 1);
    if (!upload(device, buffer, address, bytes)) return NULL;
    buffer->state = RT_KEPT;
    buffer->contents = number;
    return buffer;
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
    rt_buffer *buffer = rt_buffer_of_state(&device->buffers, revision->stamp);
    rt_buffer *old = rt_buffer_of_state(&device->buffers, revision->previous);
    if (old && old != buffer) old->state = RT_SPARE;
    if (!buffer && old && old->bytes >= bytes && are_runs_of(revision->changed, bytes)) {
        buffer = old;
        if (!upload_runs(device, buffer, address, bytes, revision->changed)) return NULL;
    } else if (!buffer || buffer->bytes < bytes) {
        buffer = rt_buffer_take(&device->buffers, bytes);
        if (!upload(device, buffer, address, bytes)) return NULL;
    }
    rt_buffer_keep_state(&device->buffers, buffer, revision->stamp);
    return buffer;
}

static rt_buffer *upload_input(rt_device *device, uint64_t address, size_t bytes) {
    size_t number = device->uploads++;
    for (size_t i = 0; i < device->revision_count; i++) {
        const rt_revision *revision = &device->revisions[i];
        if (revision->input == number) return upload_state(device, revision, address, bytes);
    }
    rt_buffer *buffer = rt_buffer_take(&device->buffers, bytes);
    return upload(device, buffer, address, bytes) ? buffer : NULL;
}

/* Waits for all that has been queued. The driver checks the range. */
static bool download(rt_device *device, uint64_t name, size_t offset, size_t bytes, void *data) {
    rt_buffer *buffer = rt_buffer_named(&device->buffers, name);
    if (!buffer || bytes == 0) return buffer != NULL;
    int32_t status = device->info.cl->EnqueueReadBuffer(device->queue, buffer->memory, true, offset,
                                                        bytes, data, 0, NULL, event_slot(device));
    return succeeded(device, status, "finish its work");
}

/* An output that is to replace a state stays for the next step. */
static bool download_output(rt_device *device, uint64_t name, size_t bytes, void *data) {
    if (!download(device, name, 0, bytes, data)) return false;
    rt_buffer *buffer = rt_buffer_named(&device->buffers, name);
    size_t number = device->downloads++;
    for (size_t i = 0; i < device->revision_count; i++) {
        const rt_revision *revision = &device->revisions[i];
        if (revision->output != number || buffer->state != RT_LIVE) continue;
        rt_buffer_keep_state(&device->buffers, buffer, revision->next);
    }
    return true;
}

static bool copy_buffer(rt_device *device, uint64_t from, uint64_t to, size_t bytes) {
    rt_buffer *source = rt_buffer_named(&device->buffers, from);
    rt_buffer *target = rt_buffer_named(&device->buffers, to);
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
            rt_buffer *buffer = rt_buffer_named(&device->buffers, words[i]);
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

static bool carry_out(rt_device *device, uint64_t *request, const uint64_t *end) {
    const uint64_t *words = request + 2;
    rt_buffer *buffer = NULL;
    switch ((rt_request)request[0]) {
    case RT_BEGIN:
        device->error.fault = RT_DEVICE_FINE;
        device->uploads = device->downloads = 0;
        rt_buffers_begin_run(&device->buffers);
        return true;
    case RT_RELEASE:
        buffer = rt_buffer_named(&device->buffers, words[0]);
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
        buffer = rt_buffer_take(&device->buffers, product_of(words, end));
        break;
    case RT_UPLOAD:
        buffer = upload_input(device, words[0], product_of(words + 1, end));
        break;
    case RT_WEIGHT:
        buffer = weight_buffer(device, words[0], words[1], product_of(words + 2, end));
        break;
    }
    if (buffer) request[0] = (uint64_t)(buffer - device->buffers.each) + 1;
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

void rt_device_trim(rt_device *device) { rt_buffers_trim(&device->buffers); }

void rt_device_free(rt_device *device) {
    const rt_opencl *cl = device->info.cl;
    if (device->queue) cl->Finish(device->queue);
    rt_buffers_free(&device->buffers);
    rt_kernels_free(&device->info, &device->kernels);
    if (device->queue) cl->ReleaseCommandQueue(device->queue);
    if (device->context) cl->ReleaseContext(device->context);
    free(device);
}
