/* The system's OpenCL, which also prints how many bytes each call gives to the device. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

int clEnqueueWriteBuffer(void *queue, void *buffer, uint32_t waits, size_t offset, size_t bytes,
                         const void *data, uint32_t count, void *events, void *event) {
    dprintf(1, "%zu\n", bytes);
    return REAL(clEnqueueWriteBuffer)(queue, buffer, waits, offset, bytes, data, count, events, event);
}

int clEnqueueWriteBufferRect(void *queue, void *buffer, uint32_t waits, const size_t *to,
                             const size_t *from, const size_t *region, size_t a, size_t b, size_t c,
                             size_t d, const void *data, uint32_t count, void *events, void *event) {
    dprintf(1, "%zu\n", region[0] * region[1] * region[2]);
    return REAL(clEnqueueWriteBufferRect)(queue, buffer, waits, to, from, region, a, b, c, d, data,
                                          count, events, event);
}
