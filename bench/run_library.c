/* Runs any library that was compiled with `--name model`, and prints its median time in ms.
 *
 *     run_library THREADS SECONDS FOLDER
 *
 * FOLDER/input_N and FOLDER/output_N hold a tensor each: its rank and extents as int64_t, then its
 * elements. It warms up and times as `rt-run --bench` does. The exit status is an rt_status. */

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "model.h"

enum { MAX_RUNS = 1 << 20, FILE_ERROR = 99 };

static void require(int holds, const char *path) {
    if (holds) return;
    perror(path);
    exit(FILE_ERROR);
}

static void check(rt_status status, const rt_error *error) {
    if (status == RT_OK) return;
    fprintf(stderr, "%s\n", error->message);
    exit(status);
}

static FILE *open_tensor(const char *folder, const char *kind, size_t position, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s_%zu", folder, kind, position);
    FILE *file = fopen(path, mode);
    require(file != NULL, path);
    return file;
}

static rt_tensor read_tensor(FILE *file, rt_dtype dtype) {
    int64_t rank;
    require(fread(&rank, sizeof rank, 1, file) == 1, "rank");
    int64_t *shape = malloc(rank * sizeof *shape + 1);
    require(shape && fread(shape, sizeof *shape, rank, file) == (size_t)rank, "shape");
    rt_tensor tensor = {dtype, rank, shape, NULL};
    size_t bytes = rt_element_count(&tensor) * rt_dtype_size(dtype);
    void *data = malloc(bytes + !bytes);
    require(data && fread(data, 1, bytes, file) == bytes, "elements");
    tensor.data = data;
    fclose(file);
    return tensor;
}

static void write_tensor(FILE *file, const rt_tensor *tensor) {
    int64_t rank = tensor->rank;
    fwrite(&rank, sizeof rank, 1, file);
    fwrite(tensor->shape, sizeof *tensor->shape, rank, file);
    fwrite(tensor->data, rt_dtype_size(tensor->dtype), rt_element_count(tensor), file);
    require(fclose(file) == 0, "output");
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_time(model_context *context, const rt_tensor *inputs, rt_tensor *outputs,
                          double seconds) {
    static double times[MAX_RUNS];
    size_t runs = 0;
    double first = seconds_now();
    do {
        rt_error error;
        double start = seconds_now();
        check(model_run(context, inputs, MODEL_INPUT_COUNT, outputs, MODEL_OUTPUT_COUNT, &error),
              &error);
        times[runs++] = seconds_now() - start;
    } while (runs < MAX_RUNS && seconds_now() - first < seconds);
    qsort(times, runs, sizeof *times, compare_times);
    return (times[(runs - 1) / 2] + times[runs / 2]) / 2;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: run_library THREADS SECONDS FOLDER\n");
        return FILE_ERROR;
    }
    const rt_model *model = model_describe();
    rt_tensor inputs[MODEL_INPUT_COUNT + 1], outputs[MODEL_OUTPUT_COUNT + 1];
    for (size_t i = 0; i < model->input_count; i++) {
        inputs[i] = read_tensor(open_tensor(argv[3], "input", i, "rb"), model->inputs[i].dtype);
    }
    model_context *context;
    rt_error error;
    check(model_create(strtoul(argv[1], NULL, 10), &context, &error), &error);
    double seconds = atof(argv[2]);
    if (seconds > 0) median_time(context, inputs, outputs, seconds / 10);
    printf("%.6f\n", 1e3 * median_time(context, inputs, outputs, seconds));
    for (size_t i = 0; i < model->output_count; i++) {
        write_tensor(open_tensor(argv[3], "output", i, "wb"), &outputs[i]);
    }
    model_destroy(context);
    for (size_t i = 0; i < model->input_count; i++) {
        free((void *)inputs[i].shape);
        free((void *)inputs[i].data);
    }
    return 0;
}
