/* Building a program's kernels for a device. */
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CL_PROGRAM_BINARY_SIZES = 0x1165,
    CL_PROGRAM_BINARIES = 0x1166,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_WORK_GROUP_SIZE = 0x11B0,
    CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2
};

/* One line of a variant's table. */
typedef struct rt_kernel_line {
    char name[80];
    int is_fixed;
    rt_kernel kernel;
} rt_kernel_line;

typedef enum rt_attempt { RT_BUILT, RT_GROUP_TOO_LARGE, RT_REFUSED } rt_attempt;

static bool lacks(const rt_device_info *info, const char *what, rt_device_error *error) {
    return rt_device_fail(error, RT_DEVICE_LACKS, "the device `%s` lacks %s", info->name, what);
}

static bool check_features(const rt_device_info *info, bool needs_f64, rt_device_error *error) {
    bool is_old = !strncmp(info->language, "OpenCL C 1.0", 12) ||
                  !strncmp(info->language, "OpenCL C 1.1", 12);
    if (is_old) return lacks(info, "OpenCL C 1.2", error);
    if (!info->has_i64) return lacks(info, "64-bit integers", error);
    if (!info->is_little_endian) return lacks(info, "little-endian memory", error);
    if (needs_f64 && !info->has_f64) return lacks(info, "f64 (cl_khr_fp64)", error);
    return true;
}

/* Gives the start of the next line. The compiler wrote the text, so it is well formed. */
static const char *read_kernel_line(const char *text, rt_kernel_line *line) {
    /* `sscanf` would measure all the rest of the text for each line. */
    char numbers[256];
    size_t length = strcspn(text, ":");
    snprintf(numbers, sizeof numbers, "%.*s", (int)length, text);
    size_t *group = line->kernel.group;
    sscanf(numbers, "%79s %d %zu %zu %zu", line->name, &line->is_fixed, &group[0], &group[1], &group[2]);
    line->kernel.arguments = text + length + 1;
    line->kernel.argument_count = strcspn(line->kernel.arguments, "\n");
    return line->kernel.arguments + line->kernel.argument_count + 1;
}

static void *program_from_binary(const rt_device_info *info, void *context, const char *key,
                                 const char *options) {
    const rt_opencl *cl = info->cl;
    size_t length;
    unsigned char *binary = rt_binary_load(key, &length);
    if (!binary) return NULL;
    const unsigned char *binaries[] = {binary};
    void *program = cl->CreateProgramWithBinary(context, 1, &info->id, &length, binaries, NULL, NULL);
    free(binary);
    if (!program || cl->BuildProgram(program, 1, &info->id, options, NULL, NULL) == 0) return program;
    cl->ReleaseProgram(program);
    return NULL;
}

static void keep_binary(const rt_opencl *cl, void *program, const char *key) {
    size_t length = 0;
    if (cl->GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL)) return;
    unsigned char *binary = length ? malloc(length) : NULL;
    if (binary && !cl->GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL)) {
        rt_binary_store(key, binary, length);
    }
    free(binary);
}

static void append_build_log(const rt_device_info *info, void *program, rt_device_error *error) {
    const rt_opencl *cl = info->cl;
    size_t size = 0, end = strlen(error->message);
    cl->GetProgramBuildInfo(program, info->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && !cl->GetProgramBuildInfo(program, info->id, CL_PROGRAM_BUILD_LOG, size, log, NULL)) {
        snprintf(error->message + end, sizeof error->message - end, "\n%s", log);
    }
    free(log);
}

static void *program_from_source(const rt_device_info *info, void *context, const char *source,
                                 size_t length, const char *options, rt_device_error *error) {
    const rt_opencl *cl = info->cl;
    int32_t status;
    void *program = cl->CreateProgramWithSource(context, 1, &source, &length, &status);
    if (!rt_opencl_check(info, status, "take the kernels", error)) return NULL;
    status = cl->BuildProgram(program, 1, &info->id, options, NULL, NULL);
    if (rt_opencl_check(info, status, "build the kernels", error)) return program;
    append_build_log(info, program, error);
    cl->ReleaseProgram(program);
    return NULL;
}

static void *build_program(const rt_device_info *info, void *context, const char *source,
                           bool keeps_binary, rt_device_error *error) {
    size_t length = strcspn(source, "\f");
    const char *options = "-cl-std=CL1.2 -w";
    if (info->can_round_division) options = "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt";
    char *key = NULL;
    if (keeps_binary && rt_binaries_are_kept()) {
        int written = asprintf(&key, "%s\n%s\n%s\n%s\n%.*s", info->name, info->platform_version,
                               info->driver_version, options, (int)length, source);
        if (written < 0) key = NULL;
    }
    void *program = key ? program_from_binary(info, context, key, options) : NULL;
    if (!program) {
        program = program_from_source(info, context, source, length, options, error);
        if (program && key) keep_binary(info->cl, program, key);
    }
    free(key);
    return program;
}

static size_t largest_divisor(size_t number, size_t most) {
    size_t divisor = most < number ? most : number;
    while (divisor > 1 && number % divisor != 0) divisor--;
    return divisor ? divisor : 1;
}

/* Finds the groups for a device that runs `most` work-items in one. Gives false if they are not
 * those that the kernel needs. */
static bool fit_groups(const rt_device_info *info, size_t most, rt_kernel_line *line) {
    size_t *wanted = line->kernel.group, *group = line->kernel.device_group;
    for (size_t d = 0; d < RT_DIMENSIONS; d++) {
        group[d] = largest_divisor(wanted[d], info->max_group_sides[d]);
    }
    while (group[0] * group[1] * group[2] > (most ? most : 1)) {
        size_t longest = 0;
        for (size_t d = 1; d < RT_DIMENSIONS; d++) {
            if (group[d] >= group[longest]) longest = d;
        }
        group[longest] = largest_divisor(wanted[longest], group[longest] - 1);
    }
    return !line->is_fixed || memcmp(wanted, group, sizeof line->kernel.group) == 0;
}

/* Only building a kernel tells how large its groups can be. */
static rt_attempt load_kernel(const rt_device_info *info, void *program, rt_kernel_line *line,
                              rt_device_error *error) {
    const rt_opencl *cl = info->cl;
    int32_t status;
    uint64_t local_bytes = 0;
    size_t max_group = 0;
    void *handle = line->kernel.handle = cl->CreateKernel(program, line->name, &status);
    if (status == 0) {
        status = cl->GetKernelWorkGroupInfo(handle, info->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                            sizeof local_bytes, &local_bytes, NULL);
    }
    if (status == 0) {
        status = cl->GetKernelWorkGroupInfo(handle, info->id, CL_KERNEL_WORK_GROUP_SIZE,
                                            sizeof max_group, &max_group, NULL);
    }
    if (!rt_opencl_check(info, status, "load a kernel", error)) return RT_REFUSED;
    if (local_bytes > info->local_bytes) {
        lacks(info, "the local memory that a kernel needs", error);
        return RT_REFUSED;
    }
    if (max_group > info->max_group) max_group = info->max_group;
    return fit_groups(info, max_group, line) ? RT_BUILT : RT_GROUP_TOO_LARGE;
}

static rt_attempt build_variant(const rt_device_info *info, void *context, const char *variant,
                                bool keeps_binary, rt_kernels *kernels, rt_device_error *error) {
    char *rest;
    size_t count = strtoul(variant, &rest, 10);
    if (!check_features(info, strtoul(rest, &rest, 10), error)) return RT_REFUSED;
    if (count == 0) return RT_BUILT;

    const char *table = rest + 1, *source = table;
    rt_kernel_line line = {0};
    for (size_t i = 0; i < count; i++) {
        source = read_kernel_line(source, &line);
        if (!fit_groups(info, info->max_group, &line)) return RT_GROUP_TOO_LARGE;
        if (line.kernel.argument_count * sizeof(uint64_t) > info->max_argument_bytes) {
            rt_device_fail(error, RT_DEVICE_LACKS, "the device `%s` lacks room for the %zu arguments of %s",
                           info->name, line.kernel.argument_count, line.name);
            return RT_REFUSED;
        }
    }
    kernels->each = calloc(count, sizeof *kernels->each);
    if (!kernels->each) {
        rt_device_fail(error, RT_DEVICE_NO_MEMORY, "out of memory for the kernels");
        return RT_REFUSED;
    }
    kernels->program = build_program(info, context, source, keeps_binary, error);
    rt_attempt attempt = kernels->program ? RT_BUILT : RT_REFUSED;
    while (attempt == RT_BUILT && kernels->count < count) {
        table = read_kernel_line(table, &line);
        attempt = load_kernel(info, kernels->program, &line, error);
        kernels->each[kernels->count++] = line.kernel;
    }
    return attempt;
}

bool rt_kernels_build(const rt_device_info *info, void *context, const char *program,
                      bool keeps_binary, rt_kernels *kernels, rt_device_error *error) {
    for (const char *variant = program;; variant++) {
        rt_attempt attempt = build_variant(info, context, variant, keeps_binary, kernels, error);
        if (attempt == RT_BUILT) return true;
        rt_kernels_free(info, kernels);
        if (attempt == RT_REFUSED) return false;
        variant = strchr(variant, '\f');
        if (!variant) return lacks(info, "work-groups as large as a kernel needs", error);
    }
}

void rt_kernels_free(const rt_device_info *info, rt_kernels *kernels) {
    for (size_t i = 0; i < kernels->count; i++) {
        if (kernels->each[i].handle) info->cl->ReleaseKernel(kernels->each[i].handle);
    }
    if (kernels->program) info->cl->ReleaseProgram(kernels->program);
    free(kernels->each);
    *kernels = (rt_kernels){0};
}
