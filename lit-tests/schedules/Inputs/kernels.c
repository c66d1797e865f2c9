#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

typedef struct { int32_t dtype; size_t rank; const int64_t *shape; void *data; } rt_tensor;

/* Each row's length, plus its position. It refuses more than 100 rows. */
int32_t rt_kernel_measure(const rt_tensor *inputs, const rt_tensor *outputs) {
    if (inputs[0].shape[0] > 100) return 7;
    for (int64_t row = 0; row < outputs[0].shape[0]; row++) {
        ((float *)outputs[0].data)[row] = (float)(inputs[0].shape[1] + row);
    }
    return 0;
}

int32_t rt_kernel_log(const rt_tensor *inputs, const rt_tensor *outputs) {
    (void)outputs;
    printf("logged %g\n", ((const float *)inputs[0].data)[1]);
    fflush(stdout);
    return 0;
}
