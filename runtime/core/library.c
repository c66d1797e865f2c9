/* The C API of a standalone library. */

#include "library.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct rt_instance {
    const rt_description *description;
    rt_context *context;
    rt_call call;
    /* The outputs' shapes, end to end. */
    int64_t *extents;
    const void **weights;
    rt_device *device;
};

#ifdef RT_DEVICE_H
static rt_status device_status(const rt_device_error *cause, rt_error *error) {
    rt_status status = RT_NO_DEVICE;
    if (cause->fault == RT_DEVICE_NO_MEMORY) status = RT_NO_RESOURCES;
    if (cause->fault == RT_DEVICE_CANNOT_BUILD || cause->fault == RT_DEVICE_CALL_FAILED) {
        status = RT_DEVICE_FAILED;
    }
    return rt_fail(error, status, "%s", cause->message);
}

static rt_status open_device(rt_instance *instance, rt_error *error) {
    const char *wanted = secure_getenv("RT_DEVICE");
    rt_device_error cause;
    instance->device = rt_device_open(instance->description->device_program,
                                      wanted && *wanted ? wanted : NULL, false, true, &cause);
    if (!instance->device) return device_status(&cause, error);
    rt_context_attach(instance->context, instance->device, rt_device_serve);
    return RT_OK;
}

/* After a failed run: RT_OK if the device was not the cause. */
static rt_status settle_device(rt_instance *instance, rt_error *error) {
    const rt_device_error *cause = rt_device_settle(instance->device);
    return cause->fault == RT_DEVICE_FINE ? RT_OK : device_status(cause, error);
}
#else
/* A library for a CPU carries no code for devices. */
#define open_device(instance, error) RT_OK
#define settle_device(instance, error) RT_OK
#define rt_device_lend(device, revisions, count) ((void)(revisions), (void)(count))
#define rt_device_name(device) NULL
#define rt_device_trim(device) (void)0
#define rt_device_free(device) (void)0
#endif

/* A file is mapped in small pages, so the weights are copied to huge ones. All instances share the
 * copy, and the last frees it. A library has one model, and so one of these. */
static struct {
    pthread_mutex_t lock;
    size_t users;
    rt_block *block;
} shared_weights = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool has_huge_pages(void) {
    int file = open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    char setting[64] = "";
    bool is_read = read(file, setting, sizeof setting - 1) > 0;
    close(file);
    return is_read && !strstr(setting, "[never]");
}

static size_t padded(size_t length) {
    return (length + RT_ALIGNMENT - 1) / RT_ALIGNMENT * RT_ALIGNMENT;
}

/* A copy of the weights, end to end, or null. The data may also hold those for other CPUs. */
static rt_block *copy_weights(const rt_description *description) {
    /* A device has a copy of its own. */
    if (description->device_program) return NULL;
    size_t bytes = 0;
    for (size_t i = 0; i < description->weight_count; i++) {
        bytes += padded(description->weights[i].length);
    }
    rt_block *block = bytes >= RT_HUGE_PAGE / 2 && has_huge_pages() ? rt_block_new(bytes) : NULL;
    for (size_t i = 0, end = 0; block && i < description->weight_count; i++) {
        rt_span span = description->weights[i];
        memcpy(block->start + end, description->weight_data + span.offset, span.length);
        end += padded(span.length);
    }
    return block;
}

/* Fills in the address of each weight. Without a copy, they are read where they are. */
static void acquire_weights(const rt_description *description, const void **addresses) {
    pthread_mutex_lock(&shared_weights.lock);
    if (shared_weights.users++ == 0) shared_weights.block = copy_weights(description);
    const rt_block *block = shared_weights.block;
    pthread_mutex_unlock(&shared_weights.lock);
    for (size_t i = 0, end = 0; i < description->weight_count; i++) {
        rt_span span = description->weights[i];
        addresses[i] = block ? block->start + end : description->weight_data + span.offset;
        end += padded(span.length);
    }
}

static void release_weights(void) {
    pthread_mutex_lock(&shared_weights.lock);
    if (--shared_weights.users == 0 && shared_weights.block) {
        rt_block_free(shared_weights.block);
        shared_weights.block = NULL;
    }
    pthread_mutex_unlock(&shared_weights.lock);
}

/* One allocation holds the instance and its arrays, whose elements are all aligned alike. */
static rt_instance *allocate_instance(const rt_description *description) {
    const rt_model *model = &description->step;
    size_t tensors = model->input_count + model->output_count, extents = 0;
    for (size_t i = 0; i < model->output_count; i++) extents += model->outputs[i].rank;
    rt_instance *instance =
        calloc(1, sizeof *instance + tensors * sizeof(rt_tensor) + extents * sizeof(int64_t) +
                      description->weight_count * sizeof(void *));
    if (!instance) return NULL;
    rt_tensor *inputs = (rt_tensor *)(instance + 1), *outputs = inputs + model->input_count;
    instance->description = description;
    instance->extents = (int64_t *)(inputs + tensors);
    instance->weights = (const void **)(instance->extents + extents);
    instance->call = (rt_call){description->entry, instance->weights,   inputs, model->input_count,
                               outputs,            model->output_count, NULL};
    const int64_t *shape = instance->extents;
    for (size_t i = 0; i < model->output_count; i++) {
        outputs[i] = (rt_tensor){model->outputs[i].dtype, model->outputs[i].rank, shape, NULL};
        shape += outputs[i].rank;
    }
    return instance;
}

rt_status rt_instance_new(const rt_description *description, size_t threads, rt_instance **made,
                          rt_error *error) {
    if (!made) return rt_fail(error, RT_BAD_ARGUMENT, "there is nowhere to put the context");
    *made = NULL;
    rt_status status = rt_check_cpu(description, error);
    if (status != RT_OK) return status;
    rt_instance *instance = allocate_instance(description);
    if (!instance) return rt_fail(error, RT_NO_RESOURCES, "out of memory for a context");
    if (description->device_program) threads = 1;
    if (threads == 0) threads = rt_usable_cores();
    int cause = rt_context_new(threads, &instance->context);
    if (cause) {
        free(instance);
        return rt_fail(error, RT_NO_RESOURCES, "cannot start %zu threads: %s", threads,
                       strerror(cause));
    }
    acquire_weights(description, instance->weights);
    status = open_device(instance, error);
    if (status == RT_OK) {
        *made = instance;
    } else {
        rt_instance_free(instance);
    }
    return status;
}

rt_status rt_instance_run(rt_instance *instance, const rt_tensor *inputs, size_t input_count,
                          rt_tensor *outputs, size_t output_count, rt_error *error) {
    if (!instance) return rt_fail(error, RT_BAD_ARGUMENT, "the context is null");
    const rt_call *call = &instance->call;
    if (!inputs) input_count = 0;
    if (!outputs) output_count = 0;
    rt_status status = rt_check_counts(&instance->description->step, input_count, output_count, error);
    if (status == RT_OK) status = rt_check_inputs(&instance->description->step, inputs, error);
    if (status != RT_OK) return status;

    for (size_t i = 0; i < input_count; i++) call->inputs[i] = inputs[i];
    uint32_t failure = rt_context_run(instance->context, call);
    if (failure) {
        status = settle_device(instance, error);
        if (status != RT_OK) return status;
        status = rt_context_lacked_memory(instance->context) ? RT_NO_RESOURCES : RT_CHECK_FAILED;
        if (failure == RT_NO_MEMORY_FOR_COPY) {
            return rt_fail(error, status, "out of memory for a copy of an input or output");
        }
        size_t count;
        const int64_t *values = rt_context_values(instance->context, &count);
        const char *message = instance->description->failures[failure - 1];
        if (error) rt_fill_message(error->message, sizeof error->message, message, values, count);
        return status;
    }
    for (size_t i = 0; i < output_count; i++) outputs[i] = call->outputs[i];
    return RT_OK;
}

void rt_instance_lend(rt_instance *instance, const rt_revision *revisions, size_t count) {
    if (instance && instance->device) rt_device_lend(instance->device, revisions, count);
}

const char *rt_instance_device(const rt_instance *instance) {
    return instance && instance->device ? rt_device_name(instance->device) : NULL;
}

void rt_instance_trim(rt_instance *instance) {
    if (!instance) return;
    rt_context_trim(instance->context);
    if (instance->device) rt_device_trim(instance->device);
}

void rt_instance_free(rt_instance *instance) {
    if (!instance) return;
    if (instance->device) rt_device_free(instance->device);
    rt_context_free(instance->context);
    release_weights();
    free(instance);
}
