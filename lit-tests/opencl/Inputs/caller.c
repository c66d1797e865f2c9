/* Runs the library of rows.mlir twice, on ones, and prints the first result or the failure. */
#include <stdio.h>
#include <stdlib.h>

#include "sums.h"

int main(void) {
    const rt_port *port = sums_describe()->inputs;
    rt_tensor input = {port->dtype, port->rank, port->shape, NULL}, outputs[SUMS_OUTPUT_COUNT];
    size_t count = rt_element_count(&input);
    float *ones = malloc(count * sizeof *ones);
    for (size_t i = 0; i < count; i++) ones[i] = 1;
    input.data = ones;

    sums_context *context;
    rt_error error;
    rt_status status = sums_create(0, &context, &error);
    for (int run = 0; run < 2 && status == RT_OK; run++) {
        status = sums_run(context, &input, 1, outputs, SUMS_OUTPUT_COUNT, &error);
        if (status == RT_OK) printf("%s: %g\n", sums_describe()->target, *(const float *)outputs[0].data);
        sums_trim(context);
    }
    if (status == RT_NO_DEVICE) printf("no device: %s\n", error.message);
    sums_destroy(context);
    free(ones);
    return status != RT_OK;
}
