/* Classifies an image with a compiled model:
 *
 *     rt-compile examples/small_cnn.onnx -o small_cnn.so
 *     cc -I. examples/classify.c small_cnn.so -Wl,-rpath,'$ORIGIN' -o classify
 *     ./classify examples/small_cnn.image.npy
 */

#include <stdio.h>
#include <stdlib.h>

#include "small_cnn.h"

/* The elements of an .npy file are its last bytes. */
static void *read_elements(const char *path, size_t bytes) {
    FILE *file = fopen(path, "rb");
    void *data = malloc(bytes);
    if (!file || !data || fseek(file, -(long)bytes, SEEK_END) || fread(data, bytes, 1, file) != 1) {
        fprintf(stderr, "cannot read %zu bytes from %s\n", bytes, path);
        exit(1);
    }
    fclose(file);
    return data;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: classify IMAGE.npy\n");
        return 2;
    }
    const rt_port *port = &small_cnn_describe()->inputs[0];
    rt_tensor image = {port->dtype, port->rank, port->shape, NULL}, scores;
    void *pixels = read_elements(argv[1], rt_element_count(&image) * rt_dtype_size(image.dtype));
    image.data = pixels;

    small_cnn_context *context;
    rt_error error;
    rt_status status = small_cnn_create(0, &context, &error);
    if (status == RT_OK) status = small_cnn_run(context, &image, 1, &scores, 1, &error);
    if (status == RT_OK) {
        const float *score = scores.data;
        size_t best = 0;
        for (size_t i = 1; i < rt_element_count(&scores); i++) {
            if (score[i] > score[best]) best = i;
        }
        printf("class %zu, with score %.3f\n", best, score[best]);
    } else {
        fprintf(stderr, "%s\n", error.message);
    }
    small_cnn_destroy(context);
    free(pixels);
    return status != RT_OK;
}
