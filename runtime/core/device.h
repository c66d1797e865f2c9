/* An OpenCL device, which compiled code drives by requests. The driver is loaded at run time, and
 * never linked. src/device.rs declares the same in Rust. */
#ifndef RT_DEVICE_H
#define RT_DEVICE_H

#include "core.h"

typedef enum rt_device_fault {
    RT_DEVICE_FINE,
    RT_DEVICE_NO_DRIVER,
    RT_DEVICE_UNKNOWN,
    RT_DEVICE_LACKS,
    RT_DEVICE_CANNOT_BUILD,
    RT_DEVICE_NO_MEMORY,
    RT_DEVICE_CALL_FAILED
} rt_device_fault;

typedef struct rt_device_error {
    rt_device_fault fault;
    /* After its first line may come the log of the driver's compiler. */
    char message[2048];
} rt_device_error;

/* A request is its kind, the row of the profile that it counts for, and then the words below. The
 * product of the `factors` is a size in bytes. A result takes the place of the first word. */
typedef enum rt_request {
    RT_BEGIN,    /* Releases the buffers of the last run. */
    RT_ALLOCATE, /* factors -> buffer */
    RT_RELEASE,  /* buffer */
    RT_UPLOAD,   /* address, factors -> buffer; once for each input, in order */
    RT_WEIGHT,   /* number, address, factors -> buffer, which is uploaded once and stays */
    RT_DOWNLOAD, /* buffer, address, factors; once for each output, in order */
    RT_COPY,     /* source, target, factors */
    RT_READ,     /* buffer, index, size of an element -> element */
    RT_LAUNCH    /* kernel, the number of groups along each dimension, arguments */
} rt_request;

/* opencl.c: the driver and its devices. Handles are opaque pointers. */

typedef struct rt_opencl {
    int32_t (*GetPlatformIDs)(uint32_t, void **, uint32_t *);
    int32_t (*GetPlatformInfo)(void *, uint32_t, size_t, void *, size_t *);
    int32_t (*GetDeviceIDs)(void *, uint64_t, uint32_t, void **, uint32_t *);
    int32_t (*GetDeviceInfo)(void *, uint32_t, size_t, void *, size_t *);
    void *(*CreateContext)(const intptr_t *, uint32_t, void *const *, void *, void *, int32_t *);
    void *(*CreateCommandQueue)(void *, void *, uint64_t, int32_t *);
    void *(*CreateProgramWithSource)(void *, uint32_t, const char **, const size_t *, int32_t *);
    void *(*CreateProgramWithBinary)(void *, uint32_t, void *const *, const size_t *,
                                     const unsigned char **, int32_t *, int32_t *);
    int32_t (*BuildProgram)(void *, uint32_t, void *const *, const char *, void *, void *);
    int32_t (*GetProgramInfo)(void *, uint32_t, size_t, void *, size_t *);
    int32_t (*GetProgramBuildInfo)(void *, void *, uint32_t, size_t, void *, size_t *);
    void *(*CreateKernel)(void *, const char *, int32_t *);
    int32_t (*GetKernelWorkGroupInfo)(void *, void *, uint32_t, size_t, void *, size_t *);
    int32_t (*SetKernelArg)(void *, uint32_t, size_t, const void *);
    void *(*CreateBuffer)(void *, uint64_t, size_t, void *, int32_t *);
    int32_t (*EnqueueWriteBuffer)(void *, void *, uint32_t, size_t, size_t, const void *, uint32_t,
                                  void *const *, void **);
    int32_t (*EnqueueWriteBufferRect)(void *, void *, uint32_t, const size_t *, const size_t *,
                                      const size_t *, size_t, size_t, size_t, size_t, const void *,
                                      uint32_t, void *const *, void **);
    int32_t (*EnqueueReadBuffer)(void *, void *, uint32_t, size_t, size_t, void *, uint32_t,
                                 void *const *, void **);
    int32_t (*EnqueueCopyBuffer)(void *, void *, void *, size_t, size_t, size_t, uint32_t,
                                 void *const *, void **);
    int32_t (*EnqueueNDRangeKernel)(void *, void *, uint32_t, const size_t *, const size_t *,
                                    const size_t *, uint32_t, void *const *, void **);
    int32_t (*GetEventProfilingInfo)(void *, uint32_t, size_t, void *, size_t *);
    int32_t (*Finish)(void *);
    int32_t (*ReleaseEvent)(void *);
    int32_t (*ReleaseMemObject)(void *);
    int32_t (*ReleaseKernel)(void *);
    int32_t (*ReleaseProgram)(void *);
    int32_t (*ReleaseCommandQueue)(void *);
    int32_t (*ReleaseContext)(void *);
} rt_opencl;

/* What a device reports of itself. */
typedef struct rt_device_info {
    const rt_opencl *cl;
    void *id;
    char name[256], platform[256], platform_version[256], driver_version[256], language[256];
    uint64_t type, memory_bytes, max_buffer_bytes, local_bytes;
    size_t max_group, max_group_sides[3], max_argument_bytes;
    bool can_round_division, has_f64, has_i64, is_little_endian;
} rt_device_info;

/* Each function that takes an error gives false, or null, if it has filled that in. */
RT_INTERNAL bool rt_device_fail(rt_device_error *, rt_device_fault, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Whether the `status` of a call of the driver, which was to `action`, is success. */
RT_INTERNAL bool rt_opencl_check(const rt_device_info *, int32_t status, const char *action,
                                 rt_device_error *);
/* The device that `wanted` names by its number, or by a part of its name or its platform's. For
 * null it is the first GPU, or else the first of any kind. */
RT_INTERNAL bool rt_device_find(const char *wanted, rt_device_info *, rt_device_error *);
/* The same device's name, and on a second line its limits. */
RT_INTERNAL bool rt_device_describe(const char *wanted, char *text, size_t size, rt_device_error *);

/* binaries.c: built kernels on disk. Any failure only loses the time that they would save. */

/* The binary that was stored under `key`, to be freed, or null. */
RT_INTERNAL unsigned char *rt_binary_load(const char *key, size_t *length);
RT_INTERNAL void rt_binary_store(const char *key, const unsigned char *binary, size_t length);
RT_INTERNAL bool rt_binaries_are_kept(void);

/* kernels.c */

#define RT_DIMENSIONS 3

typedef struct rt_kernel {
    void *handle;
    /* The size of a group in the program, and on this device. The second divides the first. */
    size_t group[RT_DIMENSIONS], device_group[RT_DIMENSIONS];
    /* For each argument, `b` if it is a buffer and `i` if it is an index. */
    const char *arguments;
    size_t argument_count;
} rt_kernel;

typedef struct rt_kernels {
    void *program;
    size_t count;
    rt_kernel *each;
} rt_kernels;

/* Builds the first variant of `program` that suits the device. The text must outlast the kernels.
 * Variants are separated by a form feed. Each is:
 *
 *     KERNELS NEEDS_F64
 *     NAME IS_FIXED GROUP GROUP GROUP :ARGUMENTS     (for each kernel)
 *     the source
 *
 * A group is cut down to fit the device, unless it IS_FIXED. */
RT_INTERNAL bool rt_kernels_build(const rt_device_info *, void *context, const char *program,
                                  bool keeps_binary, rt_kernels *, rt_device_error *);
RT_INTERNAL void rt_kernels_free(const rt_device_info *, rt_kernels *);

/* buffers.c */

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

typedef struct rt_buffers {
    const rt_device_info *info;
    void *context;
    /* Is filled in by any function that gives null. */
    rt_device_error *error;
    rt_buffer *each;
    size_t count;
    /* The number of the present run. */
    uint64_t run;
} rt_buffers;

/* A live buffer of at least `bytes`: a new one, or a spare one if that suits. Both move the list. */
RT_INTERNAL rt_buffer *rt_buffer_new(rt_buffers *, size_t bytes);
RT_INTERNAL rt_buffer *rt_buffer_take(rt_buffers *, size_t bytes);
RT_INTERNAL rt_buffer *rt_buffer_named(rt_buffers *, uint64_t name);
/* The buffer that holds the state with `stamp`. Null is no error here. */
RT_INTERNAL rt_buffer *rt_buffer_of_state(rt_buffers *, uint64_t stamp);
RT_INTERNAL void rt_buffer_keep_state(rt_buffers *, rt_buffer *, uint64_t stamp);
/* Makes spares of the last run's buffers. */
RT_INTERNAL void rt_buffers_begin_run(rt_buffers *);
RT_INTERNAL void rt_buffers_trim(rt_buffers *);
RT_INTERNAL void rt_buffers_free(rt_buffers *);

/* device.c: one queue, which runs everything in order. */

/* With `has_clock`, each request adds the device's nanoseconds to its row of the run's clocks. */
RT_INTERNAL rt_device *rt_device_open(const char *program, const char *wanted, bool has_clock,
                                      bool keeps_binary, rt_device_error *);
RT_INTERNAL rt_device_server rt_device_serve;
/* Says which inputs of the next run are states. The array must last until that ends. */
RT_INTERNAL void rt_device_lend(rt_device *, const rt_revision *, size_t count);
RT_INTERNAL const char *rt_device_name(const rt_device *);
/* Waits for what a failed run has left in the queue, and gives the error of its last request. */
RT_INTERNAL const rt_device_error *rt_device_settle(rt_device *);
/* Frees all buffers but the weights. */
RT_INTERNAL void rt_device_trim(rt_device *);
RT_INTERNAL void rt_device_free(rt_device *);

#endif
