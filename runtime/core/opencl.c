/* Loading the driver, and finding a device. The numbers are those of OpenCL 1.2's `cl.h`. */
#include "device.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CL_MEM_OBJECT_ALLOCATION_FAILURE = -4,
    CL_OUT_OF_RESOURCES = -5,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_BUILD_PROGRAM_FAILURE = -11,
    CL_INVALID_BUFFER_SIZE = -61,
    CL_DEVICE_TYPE_CPU = 1 << 1,
    CL_DEVICE_TYPE_GPU = 1 << 2,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7,
    CL_PLATFORM_VERSION = 0x0901,
    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_TYPE = 0x1000,
    CL_DEVICE_MAX_WORK_GROUP_SIZE = 0x1004,
    CL_DEVICE_MAX_WORK_ITEM_SIZES = 0x1005,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_DEVICE_MAX_PARAMETER_SIZE = 0x1017,
    CL_DEVICE_SINGLE_FP_CONFIG = 0x101B,
    CL_DEVICE_GLOBAL_MEM_SIZE = 0x101F,
    CL_DEVICE_LOCAL_MEM_SIZE = 0x1023,
    CL_DEVICE_ENDIAN_LITTLE = 0x1026,
    CL_DEVICE_NAME = 0x102B,
    CL_DRIVER_VERSION = 0x102D,
    CL_DEVICE_PROFILE = 0x102E,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_OPENCL_C_VERSION = 0x103D
};
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFFu

/* The platforms, and the devices of each, that are looked at. */
#define RT_MAX_LISTED 64

bool rt_device_fail(rt_device_error *error, rt_device_fault fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->fault = fault;
    return false;
}

bool rt_opencl_check(const rt_device_info *info, int32_t status, const char *action,
                     rt_device_error *error) {
    /* Drivers allocate lazily, so any call can be the one that finds memory short. */
    static const struct {
        int32_t status;
        rt_device_fault fault;
        const char *name;
    } known[] = {
        {CL_MEM_OBJECT_ALLOCATION_FAILURE, RT_DEVICE_NO_MEMORY, "CL_MEM_OBJECT_ALLOCATION_FAILURE"},
        {CL_OUT_OF_HOST_MEMORY, RT_DEVICE_NO_MEMORY, "CL_OUT_OF_HOST_MEMORY"},
        {CL_INVALID_BUFFER_SIZE, RT_DEVICE_NO_MEMORY, "CL_INVALID_BUFFER_SIZE"},
        {CL_OUT_OF_RESOURCES, RT_DEVICE_CALL_FAILED, "CL_OUT_OF_RESOURCES"},
        {CL_BUILD_PROGRAM_FAILURE, RT_DEVICE_CANNOT_BUILD, "CL_BUILD_PROGRAM_FAILURE"},
    };
    if (status == 0) return true;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (known[i].status != status) continue;
        return rt_device_fail(error, known[i].fault, "the device `%s` cannot %s: %s", info->name,
                              action, known[i].name);
    }
    return rt_device_fail(error, RT_DEVICE_CALL_FAILED, "the device `%s` cannot %s: error %d",
                          info->name, action, (int)status);
}

static bool load_functions(void *library, const char *path, rt_opencl *cl, rt_device_error *error) {
#define FUNCTION(name) {"cl" #name, offsetof(rt_opencl, name)}
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {
        FUNCTION(GetPlatformIDs),          FUNCTION(GetPlatformInfo),
        FUNCTION(GetDeviceIDs),            FUNCTION(GetDeviceInfo),
        FUNCTION(CreateContext),           FUNCTION(CreateCommandQueue),
        FUNCTION(CreateProgramWithSource), FUNCTION(CreateProgramWithBinary),
        FUNCTION(BuildProgram),            FUNCTION(GetProgramInfo),
        FUNCTION(GetProgramBuildInfo),     FUNCTION(CreateKernel),
        FUNCTION(GetKernelWorkGroupInfo),  FUNCTION(SetKernelArg),
        FUNCTION(CreateBuffer),            FUNCTION(EnqueueWriteBuffer),
        FUNCTION(EnqueueWriteBufferRect),
        FUNCTION(EnqueueReadBuffer),       FUNCTION(EnqueueCopyBuffer),
        FUNCTION(EnqueueNDRangeKernel),    FUNCTION(GetEventProfilingInfo),
        FUNCTION(Finish),                  FUNCTION(ReleaseEvent),
        FUNCTION(ReleaseMemObject),        FUNCTION(ReleaseKernel),
        FUNCTION(ReleaseProgram),          FUNCTION(ReleaseCommandQueue),
        FUNCTION(ReleaseContext),
    };
#undef FUNCTION
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *address = dlsym(library, functions[i].name);
        if (!address) {
            return rt_device_fail(error, RT_DEVICE_NO_DRIVER,
                                  "`%s` is not an OpenCL driver: it has no %s", path,
                                  functions[i].name);
        }
        memcpy((char *)cl + functions[i].offset, &address, sizeof address);
    }
    return true;
}

/* A driver that is named is the only one tried. */
static bool open_driver(rt_opencl *cl, rt_device_error *error) {
    const char *named = secure_getenv("OPENCL_DYLIB_PATH");
    bool is_named = named && *named;
    const char *path = is_named ? named : "libOpenCL.so.1";
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library && is_named) {
        return rt_device_fail(error, RT_DEVICE_NO_DRIVER,
                              "cannot load the driver that OPENCL_DYLIB_PATH names: %s", dlerror());
    }
    /* Some vendors install no numbered name. */
    if (!library) library = dlopen("libOpenCL.so", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        return rt_device_fail(error, RT_DEVICE_NO_DRIVER,
                              "OpenCL is not installed: there is no libOpenCL.so.1, and "
                              "OPENCL_DYLIB_PATH names no other driver");
    }
    return load_functions(library, path, cl, error);
}

/* Drivers keep threads of their own, so one is never unloaded. */
static const rt_opencl *the_driver(rt_device_error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static rt_opencl cl;
    static bool is_open;
    pthread_mutex_lock(&lock);
    if (!is_open) is_open = open_driver(&cl, error);
    const rt_opencl *found = is_open ? &cl : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

typedef int32_t rt_info_getter(void *, uint32_t, size_t, void *, size_t *);

/* A text of any length, to be freed, or null. */
static char *info_text(rt_info_getter *get, void *object, uint32_t name) {
    size_t size = 0;
    char *text = get(object, name, 0, NULL, &size) ? NULL : calloc(size + 1, 1);
    if (text && get(object, name, size, text, NULL)) *text = '\0';
    return text;
}

/* The same without spaces at its ends, cut short to fit `target`. */
static void copy_info(rt_info_getter *get, void *object, uint32_t name, char target[static 256]) {
    char *text = info_text(get, object, name);
    snprintf(target, 256, "%s", text ? text + strspn(text, " ") : "");
    free(text);
    for (size_t end = strlen(target); end > 0 && target[end - 1] == ' '; end--) {
        target[end - 1] = '\0';
    }
}

static bool has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; at && (at = strstr(at, word)); at += length) {
        if ((at == text || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
    }
    return false;
}

static bool query_device(const rt_opencl *cl, void *platform, void *id, rt_device_info *info) {
    *info = (rt_device_info){.cl = cl, .id = id};
    size_t sides[RT_MAX_LISTED];
    uint64_t rounding;
    uint32_t is_little_endian;
#define QUERY(name, field) (cl->GetDeviceInfo(id, name, sizeof field, &field, NULL) == 0)
    bool is_known = QUERY(CL_DEVICE_TYPE, info->type) &&
                    QUERY(CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes) &&
                    QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_buffer_bytes) &&
                    QUERY(CL_DEVICE_LOCAL_MEM_SIZE, info->local_bytes) &&
                    QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, info->max_group) &&
                    QUERY(CL_DEVICE_MAX_WORK_ITEM_SIZES, sides) &&
                    QUERY(CL_DEVICE_MAX_PARAMETER_SIZE, info->max_argument_bytes) &&
                    QUERY(CL_DEVICE_SINGLE_FP_CONFIG, rounding) &&
                    QUERY(CL_DEVICE_ENDIAN_LITTLE, is_little_endian);
#undef QUERY
    if (!is_known) return false;
    memcpy(info->max_group_sides, sides, sizeof info->max_group_sides);
    info->can_round_division = rounding & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    info->is_little_endian = is_little_endian;

    char profile[256];
    copy_info(cl->GetPlatformInfo, platform, CL_PLATFORM_NAME, info->platform);
    copy_info(cl->GetPlatformInfo, platform, CL_PLATFORM_VERSION, info->platform_version);
    copy_info(cl->GetDeviceInfo, id, CL_DEVICE_NAME, info->name);
    copy_info(cl->GetDeviceInfo, id, CL_DRIVER_VERSION, info->driver_version);
    copy_info(cl->GetDeviceInfo, id, CL_DEVICE_OPENCL_C_VERSION, info->language);
    copy_info(cl->GetDeviceInfo, id, CL_DEVICE_PROFILE, profile);
    char *extensions = info_text(cl->GetDeviceInfo, id, CL_DEVICE_EXTENSIONS);
    info->has_f64 = has_word(extensions, "cl_khr_fp64");
    info->has_i64 = !strcmp(profile, "FULL_PROFILE") || has_word(extensions, "cles_khr_int64");
    free(extensions);
    return true;
}

static bool is_chosen_device(const char *wanted, const rt_device_info *info, size_t number) {
    if (!wanted) return info->type & CL_DEVICE_TYPE_GPU;
    /* A small number is a position, though it may well occur in a name. */
    char *end;
    unsigned long position = strtoul(wanted, &end, 10);
    if (end != wanted && !*end && position < 256) return position == number;
    char names[sizeof info->name + sizeof info->platform];
    snprintf(names, sizeof names, "%s %s", info->name, info->platform);
    return strcasestr(names, wanted) != NULL;
}

bool rt_device_find(const char *wanted, rt_device_info *found, rt_device_error *error) {
    const rt_opencl *cl = the_driver(error);
    if (!cl) return false;
    void *platforms[RT_MAX_LISTED], *ids[RT_MAX_LISTED];
    uint32_t platform_count, id_count;
    /* A loader that finds no driver reports that as an error. */
    if (cl->GetPlatformIDs(RT_MAX_LISTED, platforms, &platform_count)) platform_count = 0;

    size_t number = 0;
    for (uint32_t p = 0; p < platform_count && p < RT_MAX_LISTED; p++) {
        /* One broken driver must not hide the others. */
        if (cl->GetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, RT_MAX_LISTED, ids, &id_count)) continue;
        for (uint32_t d = 0; d < id_count && d < RT_MAX_LISTED; d++) {
            rt_device_info info;
            if (!query_device(cl, platforms[p], ids[d], &info)) continue;
            bool is_chosen = is_chosen_device(wanted, &info, number);
            if (is_chosen || number == 0) *found = info;
            if (is_chosen) return true;
            number++;
        }
    }
    if (number == 0) {
        return rt_device_fail(error, RT_DEVICE_NO_DRIVER, "no OpenCL driver has a device");
    }
    if (!wanted) return true;
    return rt_device_fail(error, RT_DEVICE_UNKNOWN, "there is no OpenCL device `%s`", wanted);
}

bool rt_device_describe(const char *wanted, char *text, size_t size, rt_device_error *error) {
    rt_device_info info;
    if (!rt_device_find(wanted, &info, error)) return false;
    const char *kind = "accelerator";
    if (info.type & CL_DEVICE_TYPE_CPU) kind = "CPU";
    if (info.type & CL_DEVICE_TYPE_GPU) kind = "GPU";
    snprintf(text, size,
             "%s (%s, %s)\n   %s; %" PRIu64 " MiB, in buffers of up to %" PRIu64
             " MiB; groups of up to %zu; %s",
             info.name, kind, info.platform, info.language, info.memory_bytes >> 20,
             info.max_buffer_bytes >> 20, info.max_group, info.has_f64 ? "f64" : "no f64");
    return true;
}
