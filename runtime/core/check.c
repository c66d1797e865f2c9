/* What a library checks before its code runs, in the words of src/signature.rs. */

#include "library.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append_list(rt_error *error, const char *format,
                                                              va_list arguments) {
    if (!error) return;
    size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
}

__attribute__((format(printf, 2, 3))) static void append(rt_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
}

rt_status rt_fail(rt_error *error, rt_status status, const char *format, ...) {
    if (error) error->message[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
    return status;
}

rt_status rt_check_cpu(const rt_description *description, rt_error *error) {
    rt_status status = RT_OK;
    for (size_t i = 0; i < description->feature_count; i++) {
        const char *feature = description->features[i];
        if (rt_cpu_has(feature)) continue;
        if (status == RT_OK) {
            status = rt_fail(error, RT_UNSUPPORTED_CPU,
                             "code for `%s` cannot run here: this CPU lacks %s",
                             description->model.target, feature);
        } else {
            append(error, ", %s", feature);
        }
    }
    return status;
}

/* As in `f32[N, 3, ?]`. Only a port has `names`. */
static void append_type(rt_error *error, rt_dtype dtype, size_t rank, const int64_t *shape,
                        const char *const *names) {
    append(error, "%s[", rt_dtype_name(dtype));
    for (size_t axis = 0; axis < rank; axis++) {
        const char *comma = axis ? ", " : "";
        if (names && shape[axis] < 0) {
            append(error, "%s%s", comma, names[axis] ? names[axis] : "?");
        } else {
            append(error, "%s%" PRId64, comma, shape[axis]);
        }
    }
    append(error, "]");
}

static rt_status refuse_input(const rt_port *port, const rt_tensor *input, rt_error *error) {
    rt_fail(error, RT_BAD_INPUT, "the input `%s` is ", port->name);
    append_type(error, port->dtype, port->rank, port->shape, port->axis_names);
    append(error, ", but was given ");
    append_type(error, input->dtype, input->rank, input->shape, NULL);
    return RT_BAD_INPUT;
}

static bool fits_port(const rt_port *port, const rt_tensor *input) {
    if (input->dtype != port->dtype || input->rank != port->rank) return false;
    int64_t bytes = (int64_t)rt_dtype_size(port->dtype);
    for (size_t axis = 0; axis < port->rank; axis++) {
        int64_t size = input->shape[axis], fixed = port->shape[axis];
        if (size < 0 || (fixed >= 0 && size != fixed)) return false;
        if (__builtin_mul_overflow(bytes, size, &bytes)) return false;
    }
    return true;
}

/* Compares one named axis with the others of its name, in the inputs that are known to fit. */
static rt_status check_named_axis(const rt_model *model, const rt_tensor *inputs, size_t position,
                                  size_t axis, rt_error *error) {
    const char *name = model->inputs[position].axis_names[axis];
    for (size_t other = 0; name && other <= position; other++) {
        const rt_port *port = &model->inputs[other];
        for (size_t its_axis = 0; its_axis < port->rank; its_axis++) {
            const char *its_name = port->axis_names[its_axis];
            int64_t size = inputs[other].shape[its_axis];
            if (size == inputs[position].shape[axis] || !its_name || strcmp(its_name, name)) continue;
            refuse_input(&model->inputs[position], &inputs[position], error);
            append(error, ", and axis %zu of `%s` has %s = %" PRId64, its_axis, port->name, name, size);
            return RT_BAD_INPUT;
        }
    }
    return RT_OK;
}

rt_status rt_check_counts(const rt_model *model, size_t inputs, size_t outputs, rt_error *error) {
    if (inputs != model->input_count) {
        return rt_fail(error, RT_BAD_ARGUMENT,
                       "wrong number of inputs: the model takes %zu, but was given %zu",
                       model->input_count, inputs);
    }
    if (outputs != model->output_count) {
        return rt_fail(error, RT_BAD_ARGUMENT,
                       "wrong number of outputs: the model gives %zu, but there is room for %zu",
                       model->output_count, outputs);
    }
    return RT_OK;
}

rt_status rt_check_inputs(const rt_model *model, const rt_tensor *inputs, rt_error *error) {
    for (size_t position = 0; position < model->input_count; position++) {
        const rt_port *port = &model->inputs[position];
        const rt_tensor *input = &inputs[position];
        if (input->rank && !input->shape) {
            return rt_fail(error, RT_BAD_ARGUMENT, "the input `%s` has no shape", port->name);
        }
        if (!fits_port(port, input)) return refuse_input(port, input, error);
        if (!input->data && rt_element_count(input)) {
            return rt_fail(error, RT_BAD_ARGUMENT, "the input `%s` has no data", port->name);
        }
        for (size_t axis = 0; axis < port->rank; axis++) {
            rt_status status = check_named_axis(model, inputs, position, axis, error);
            if (status != RT_OK) return status;
        }
    }
    return RT_OK;
}
