/* The types that all of rt's libraries share. They change only with this number. */
#ifndef RT_API_1
#define RT_API_1

#include <stddef.h>
#include <stdint.h>

/* The type of a tensor's elements. An RT_BOOL is one byte, which must be 0 or 1. */
typedef enum rt_dtype {
    RT_BOOL = 1,
    RT_I8,
    RT_I16,
    RT_I32,
    RT_I64,
    RT_U8,
    RT_U16,
    RT_U32,
    RT_U64,
    RT_F16,
    RT_BF16,
    RT_F32,
    RT_F64
} rt_dtype;

/* A dense, row-major tensor. It owns nothing. */
typedef struct rt_tensor {
    rt_dtype dtype;
    size_t rank;
    const int64_t *shape;
    const void *data;
} rt_tensor;

/* One input or output of a model. */
typedef struct rt_port {
    const char *name;
    rt_dtype dtype;
    size_t rank;
    /* -1 for an axis whose size is known only at run time. */
    const int64_t *shape;
    /* The name of each such axis that has one, or NULL. Axes with one name have one size. */
    const char *const *axis_names;
} rt_port;

/* What a model takes and gives, in order. */
typedef struct rt_model {
    /* The --target whose code is used on this CPU. */
    const char *target;
    size_t input_count;
    const rt_port *inputs;
    size_t output_count;
    const rt_port *outputs;
} rt_model;

typedef enum rt_status {
    RT_OK = 0,
    /* A null pointer, or a wrong number of inputs or outputs. */
    RT_BAD_ARGUMENT,
    /* An input has the wrong type or shape. */
    RT_BAD_INPUT,
    /* A check in the model failed, such as that of an index. */
    RT_CHECK_FAILED,
    /* The system had not enough memory or threads. */
    RT_NO_RESOURCES,
    /* This CPU lacks instructions that the code uses. */
    RT_UNSUPPORTED_CPU,
    /* There is no OpenCL driver or no such device, or the device lacks something. */
    RT_NO_DEVICE,
    /* The driver could not build the kernels, or reported another failure. */
    RT_DEVICE_FAILED
} rt_status;

/* Why a call failed, in UTF-8. A message that does not fit is cut short. */
typedef struct rt_error {
    char message[512];
} rt_error;

static inline size_t rt_dtype_size(rt_dtype dtype) {
    static const unsigned char sizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
    return (size_t)dtype < sizeof sizes ? sizes[dtype] : 0;
}

static inline const char *rt_dtype_name(rt_dtype dtype) {
    static const char names[][5] = {"?",   "bool", "i8",  "i16", "i32",  "i64", "u8",
                                    "u16", "u32",  "u64", "f16", "bf16", "f32", "f64"};
    return names[(size_t)dtype < sizeof names / sizeof *names ? dtype : 0];
}

static inline size_t rt_element_count(const rt_tensor *tensor) {
    size_t count = 1;
    for (size_t axis = 0; axis < tensor->rank; axis++) count *= (size_t)tensor->shape[axis];
    return count;
}

#endif
