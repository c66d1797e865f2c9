/* The C API, on the three models in models/, all linked into one program. */

#define _POSIX_C_SOURCE 200809L

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "allocate.h"
#include "lookup.h"
#include "square.h"

enum { SIDE = 96 };

static void expect(rt_status found, rt_status wanted, const rt_error *error) {
    assert(found == wanted);
    puts(error->message);
}

static void describes_its_ports(void) {
    const rt_model *model = lookup_describe();
    assert(model->input_count == LOOKUP_INPUT_COUNT && model->output_count == 2);
    const rt_port *table = &model->inputs[0], *rows = &model->outputs[0];
    assert(!strcmp(table->name, "table") && table->dtype == RT_F32 && table->rank == 2);
    assert(table->shape[0] == -1 && !strcmp(table->axis_names[0], "N"));
    assert(table->shape[1] == 4 && !table->axis_names[1]);
    assert(!strcmp(model->inputs[2].name, "*/ \"%s\\?\?/ /*\303\251"));
    assert(!strcmp(rows->name, "../rows") && !strcmp(rows->axis_names[0], "M"));
    assert(!strcmp(rt_dtype_name(model->outputs[1].dtype), "i64"));
}

static void reports_errors_and_goes_on(void) {
    lookup_context *context;
    rt_error error;
    assert(lookup_create(2, &context, &error) == RT_OK);
    float table[] = {0, 0, 0, 0, 1, 2, 3, 4}, scale[] = {10, 20, 30};
    int64_t ids[] = {1, 0, 1}, table_shape[] = {2, 4}, ids_shape[] = {3}, scale_shape[] = {3, 1};
    rt_tensor out[2], in[] = {{RT_F32, 2, table_shape, table},
                              {RT_I64, 1, ids_shape, ids},
                              {RT_F32, 2, scale_shape, scale}};

#define WITH(place, value, status)                                        \
    do {                                                                  \
        __typeof__(place) before = place;                                 \
        place = value;                                                    \
        expect(lookup_run(context, in, 3, out, 2, &error), status, &error); \
        assert(lookup_run(context, in, 3, out, 2, NULL) == status);       \
        place = before;                                                   \
    } while (0)
    WITH(in[0].dtype, RT_F64, RT_BAD_INPUT);
    WITH(in[0].rank, 1, RT_BAD_INPUT);
    WITH(table_shape[1], 5, RT_BAD_INPUT);
    WITH(table_shape[0], -2, RT_BAD_INPUT);
    WITH(table_shape[0], INT64_MAX, RT_BAD_INPUT);
    WITH(scale_shape[0], 2, RT_BAD_INPUT);
    WITH(in[1].data, NULL, RT_BAD_ARGUMENT);
    WITH(in[1].shape, NULL, RT_BAD_ARGUMENT);
    WITH(ids[2], 2, RT_CHECK_FAILED);
    expect(lookup_run(context, in, 2, out, 2, &error), RT_BAD_ARGUMENT, &error);
    expect(lookup_run(context, in, 3, NULL, 2, &error), RT_BAD_ARGUMENT, &error);
    expect(lookup_run(NULL, in, 3, out, 2, &error), RT_BAD_ARGUMENT, &error);
    expect(lookup_create(1, NULL, &error), RT_BAD_ARGUMENT, &error);

    for (int64_t rows = 3; rows >= 0; rows--) {
        ids_shape[0] = scale_shape[0] = rows;
        assert(lookup_run(context, in, 3, out, 2, &error) == RT_OK);
        lookup_trim(context);
        const float wanted[] = {11, 22, 33, 44, 1, 2, 3, 4, 31, 62, 93, 124};
        assert(out[0].rank == 2 && out[0].shape[0] == rows && out[0].shape[1] == 4);
        assert(!memcmp(out[0].data, wanted, rows * 4 * sizeof *wanted));
        assert(out[1].data != ids && !memcmp(out[1].data, ids, rows * sizeof *ids));
    }
    lookup_destroy(context);
    lookup_trim(NULL);
    lookup_destroy(NULL);
}

static void reports_a_lack_of_resources(void) {
    allocate_context *context;
    rt_error error;
    expect(allocate_create(SIZE_MAX, &context, &error), RT_NO_RESOURCES, &error);
    assert(!context && allocate_create(1, &context, &error) == RT_OK);
    int64_t bytes = INT64_C(1) << 60;
    rt_tensor out, in = {RT_I64, 0, NULL, &bytes};
    expect(allocate_run(context, &in, 1, &out, 1, &error), RT_NO_RESOURCES, &error);
    bytes = 5;
    assert(allocate_run(context, &in, 1, &out, 1, &error) == RT_OK && out.shape[0] == 5);
    allocate_destroy(context);
}

/* Squares a matrix that rotates by `step`, five times over, with each output as the next input. */
static void square_repeatedly(square_context *context, int step) {
    float rotation[SIDE][SIDE] = {{0}};
    for (int row = 0; row < SIDE; row++) rotation[row][(row + step) % SIDE] = 1;
    const int64_t shape[] = {SIDE, SIDE};
    rt_tensor matrix = {RT_F32, 2, shape, rotation};
    for (int round = 0; round < 5; round++) {
        assert(square_run(context, &matrix, 1, &matrix, 1, NULL) == RT_OK);
        step = 2 * step % SIDE;
        for (int at = 0; at < SIDE * SIDE; at++) {
            assert(((const float *)matrix.data)[at] == (at % SIDE == (at / SIDE + step) % SIDE));
        }
    }
}

static void *square_in_own_context(void *step) {
    square_context *context;
    assert(square_create(2, &context, NULL) == RT_OK);
    square_repeatedly(context, *(int *)step);
    square_destroy(context);
    return NULL;
}

static void runs_on_many_threads(void) {
    pthread_t threads[4];
    int steps[] = {1, 5, 7, 11};
    for (int i = 0; i < 4; i++) {
        assert(!pthread_create(&threads[i], NULL, square_in_own_context, &steps[i]));
    }
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void survives_a_fork(void) {
    square_context *context;
    assert(square_create(3, &context, NULL) == RT_OK);
    fflush(stdout);
    pid_t child = fork();
    square_repeatedly(context, 1);
    square_destroy(context);
    if (child == 0) _exit(0);
    int status;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

int main(void) {
    describes_its_ports();
    reports_errors_and_goes_on();
    reports_a_lack_of_resources();
    runs_on_many_threads();
    survives_a_fork();
    return 0;
}
