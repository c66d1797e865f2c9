/* A standalone library: one model, described by constants, behind the C API. */
#ifndef RT_LIBRARY_H
#define RT_LIBRARY_H

#include "core.h"

typedef struct rt_span {
    size_t offset;
    size_t length;
} rt_span;

/* What a step returns for one state, as src/state.rs describes. */
typedef struct rt_update {
    enum { RT_REPLACE, RT_KEEP, RT_APPEND, RT_OVERWRITE } kind;
    size_t axis;
    size_t group;
} rt_update;

/* src/library/load.rs reads this from a shared library, if it knows the version. */
typedef struct rt_description {
    uint32_t version;
    rt_model model;
    rt_entry *entry;
    /* The extensions of the instruction set that the code uses. */
    size_t feature_count;
    const char *const *features;
    /* What each status from 1 up means. */
    size_t failure_count;
    const char *const *failures;
    /* Where each weight lies in `weight_data`. */
    size_t weight_count;
    const rt_span *weights;
    const unsigned char *weight_data;
    size_t weight_bytes;
    size_t state_count;
    const rt_update *states;
    /* All the ports of the entry. Those of `model` are the first. */
    rt_model step;
    /* The kernels of a model for a GPU, as device.h describes them, or null. */
    const char *device_program;
} rt_description;

/* check.c. Each function that takes an `rt_error` accepts null. */

/* Writes the message, and returns `status`. */
RT_INTERNAL rt_status rt_fail(rt_error *, rt_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
RT_INTERNAL rt_status rt_check_cpu(const rt_description *, rt_error *);
RT_INTERNAL rt_status rt_check_counts(const rt_model *, size_t inputs, size_t outputs, rt_error *);
RT_INTERNAL rt_status rt_check_inputs(const rt_model *, const rt_tensor *inputs, rt_error *);

/* library.c. An instance is what the API calls a context. */

typedef struct rt_instance rt_instance;

RT_INTERNAL rt_status rt_instance_new(const rt_description *, size_t threads, rt_instance **,
                                      rt_error *);
RT_INTERNAL rt_status rt_instance_run(rt_instance *, const rt_tensor *inputs, size_t input_count,
                                      rt_tensor *outputs, size_t output_count, rt_error *);
/* Says which inputs of the next run are states, for a device to keep. */
RT_INTERNAL void rt_instance_lend(rt_instance *, const rt_revision *, size_t count);
RT_INTERNAL const char *rt_instance_device(const rt_instance *);
RT_INTERNAL void rt_instance_trim(rt_instance *);
RT_INTERNAL void rt_instance_free(rt_instance *);

/* session.c */
typedef struct rt_session rt_session;
RT_INTERNAL rt_status rt_session_new(const rt_description *, const rt_session *original,
                                     rt_session **, rt_error *);
RT_INTERNAL rt_status rt_session_step(rt_instance *, rt_session *, const rt_tensor *inputs,
                                      size_t input_count, rt_tensor *outputs, size_t output_count,
                                      bool wants_outputs, rt_error *);
RT_INTERNAL void rt_session_reset(rt_session *);
RT_INTERNAL size_t rt_session_length(const rt_session *);
RT_INTERNAL rt_status rt_session_roll_back(rt_session *, size_t length, rt_error *);
RT_INTERNAL rt_status rt_session_get(rt_session *, const char *name, rt_tensor *value, rt_error *);
RT_INTERNAL rt_status rt_session_set(rt_session *, const char *name, const rt_tensor *value,
                                     rt_error *);
RT_INTERNAL void rt_session_free(rt_session *);

#endif
