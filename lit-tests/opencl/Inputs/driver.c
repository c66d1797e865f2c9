/* A driver with one GPU, which has no f64, reports $LANGUAGE, and cannot make a context. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int answer(const void *value, size_t length, size_t size, void *out, size_t *needed) {
    if (needed) *needed = length;
    if (out) memcpy(out, value, length < size ? length : size);
    return 0;
}

int clGetPlatformIDs(uint32_t most, void **ids, uint32_t *count) { return *ids = ids, *count = 1, 0; }

int clGetDeviceIDs(void *platform, uint64_t type, uint32_t most, void **ids, uint32_t *count) {
    return clGetPlatformIDs(most, ids, count);
}

int clGetDeviceInfo(void *id, uint32_t name, size_t size, void *out, size_t *needed) {
    const char *text = NULL;
    if (name == 0x102B || name == 0x0902) text = "Phone";
    if (name == 0x102E) text = "FULL_PROFILE";
    if (name == 0x1030) text = "cl_khr_fp16 cl_khr_fp64_not";
    if (name == 0x103D) text = getenv("LANGUAGE");
    if (text) return answer(text, strlen(text) + 1, size, out, needed);
    const uint64_t numbers[] = {name == 0x1000 ? 4 : 256, 256, 256};
    return answer(numbers, sizeof numbers, size, out, needed);
}

int clGetPlatformInfo(void *id, uint32_t name, size_t size, void *out, size_t *needed) {
    return clGetDeviceInfo(id, name, size, out, needed);
}

void *clCreateContext(void *a, uint32_t b, void *c, void *d, void *e, int *status) {
    *status = atoi(getenv("STATUS"));
    return NULL;
}

void *clCreateCommandQueue(void *a, void *b, uint64_t c, int *status) { return NULL; }

#define UNUSED(name) \
    void cl##name(void) { abort(); }
UNUSED(CreateProgramWithSource) UNUSED(CreateProgramWithBinary) UNUSED(BuildProgram)
UNUSED(GetProgramInfo) UNUSED(GetProgramBuildInfo) UNUSED(CreateKernel) UNUSED(GetKernelWorkGroupInfo)
UNUSED(SetKernelArg) UNUSED(CreateBuffer) UNUSED(EnqueueWriteBuffer) UNUSED(EnqueueReadBuffer)
UNUSED(EnqueueCopyBuffer) UNUSED(EnqueueNDRangeKernel) UNUSED(GetEventProfilingInfo) UNUSED(Finish)
UNUSED(ReleaseEvent) UNUSED(ReleaseMemObject) UNUSED(ReleaseKernel) UNUSED(ReleaseProgram)
UNUSED(ReleaseCommandQueue) UNUSED(ReleaseContext) UNUSED(EnqueueWriteBufferRect)
