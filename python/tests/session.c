/* The C API of a library with states. */
#include <assert.h>
#include <stddef.h>

#include "tally.h"

static tally_context *context;

/* Appends `number` to the first row and ten times that to the second, and gives the sum of `row`. */
static float step(tally_session *session, float number, int64_t row, rt_status expected) {
    const float x[] = {number, 10 * number};
    const int64_t shape[] = {2, 1};
    const rt_tensor inputs[] = {{RT_F32, 2, shape, x}, {RT_I64, 0, NULL, &row}};
    rt_tensor output;
    assert(tally_step(context, session, inputs, 2, &output, 1, NULL) == expected);
    return expected == RT_OK ? *(const float *)output.data : 0;
}

int main(void) {
    tally_session *session, *twin;
    assert(tally_describe()->input_count == 2 && TALLY_OUTPUT_COUNT == 1);
    assert(tally_create(1, &context, NULL) == RT_OK && tally_start(&session, NULL) == RT_OK);
    for (int number = 1; number <= 20; number++) {
        assert(step(session, (float)number, 1, RT_OK) == 5 * number * (number + 1));
    }
    step(session, 100, 2, RT_CHECK_FAILED);
    assert(tally_length(session) == 20 && tally_copy(session, &twin, NULL) == RT_OK);

    assert(tally_roll_back(session, 21, NULL) == RT_BAD_ARGUMENT);
    assert(tally_roll_back(session, 2, NULL) == RT_OK);
    assert(step(session, 4, 0, RT_OK) == 7);
    assert(step(twin, 1, 0, RT_OK) == 211);

    /* The index is never looked at, since only the output needs it. */
    const float x[] = {1, 2, 3, 4};
    const int64_t shape[] = {2, 2}, row = 9;
    const rt_tensor inputs[] = {{RT_F32, 2, shape, x}, {RT_I64, 0, NULL, &row}};
    tally_reset(session);
    assert(tally_advance(context, session, inputs, 2, NULL) == RT_OK);
    assert(step(session, 1, 1, RT_OK) == 17);

    rt_tensor state;
    assert(tally_get_state(session, "present.all", &state, NULL) == RT_BAD_ARGUMENT);
    assert(tally_get_state(session, "past.all", &state, NULL) == RT_OK);
    assert(state.shape[1] == 3 && ((const float *)state.data)[5] == 10);
    assert(tally_set_state(twin, "past.all", &inputs[1], NULL) == RT_BAD_INPUT);
    assert(tally_set_state(twin, "past.all", &state, NULL) == RT_OK);
    assert(step(session, 2, 1, RT_OK) == 37 && step(twin, 3, 1, RT_OK) == 47);

    tally_end(session);
    tally_end(twin);
    tally_destroy(context);
    return 0;
}
