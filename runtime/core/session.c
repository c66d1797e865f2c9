/* The states of a standalone library's session. src/state.rs describes the ports of a step. */
#include "library.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct rt_slot {
    /* The shape of the storage. An axis that grows has its capacity here. */
    int64_t *shape;
    rt_block *block;
    /* How many rows of that axis are in use. */
    size_t length;
    /* Whether a step has given it a value. */
    bool is_set;
    rt_revision revision;
} rt_slot;

struct rt_session {
    const rt_description *description;
    rt_slot *slots;
    rt_tensor *arguments, *results;
    /* Those of the slots, as the last step had them. */
    rt_revision *revisions;
    /* Three extents for each group. */
    int64_t *groups;
};

static uint64_t new_stamp(void) {
    static _Atomic uint64_t last;
    return ++last;
}

/* Records that `runs` of a state have changed. */
static void note_change(rt_slot *slot, rt_runs runs) {
    bool is_first_change = slot->revision.stamp == slot->revision.previous;
    slot->revision.stamp = new_stamp();
    slot->revision.changed = is_first_change ? runs : (rt_runs){0};
}

static void note_any_change(rt_slot *slot) { note_change(slot, (rt_runs){0}); }

static const rt_port *state_port(const rt_session *session, size_t number) {
    return &session->description->step.inputs[session->description->model.input_count + number];
}

static size_t group_count(const rt_description *description) {
    return description->step.input_count - description->model.input_count -
           description->state_count - 1;
}

/* The bytes of the axes from `first` on, or SIZE_MAX if that overflows. */
static size_t bytes_from(const rt_port *port, const int64_t *shape, size_t first) {
    size_t bytes = rt_dtype_size(port->dtype);
    for (size_t axis = first; axis < port->rank; axis++) {
        if (__builtin_mul_overflow(bytes, (size_t)shape[axis], &bytes)) return SIZE_MAX;
    }
    return bytes;
}

/* Copies `length` bytes from the start of each stride of the `bytes` at `source`. */
static void copy_runs(const unsigned char *source, size_t bytes, size_t source_stride,
                      unsigned char *target, size_t target_stride, size_t length) {
    for (size_t run = 0; length > 0 && run * source_stride < bytes; run++) {
        memcpy(target + run * target_stride, source + run * source_stride, length);
    }
}

/* Makes room for `bytes`, and keeps the first `kept`. */
static bool reserve_bytes(rt_slot *slot, size_t bytes, size_t kept) {
    if (slot->block && slot->block->length >= bytes) return true;
    rt_block *block = bytes == SIZE_MAX ? NULL : rt_block_new(bytes);
    if (!block) return false;
    if (kept > 0) memcpy(block->start, slot->block->start, kept);
    if (slot->block) rt_block_free(slot->block);
    slot->block = block;
    return true;
}

/* Moves the rows of a growing state to storage with room for `capacity`. */
static bool reserve_rows(rt_slot *slot, const rt_port *port, size_t axis, size_t capacity) {
    size_t old = (size_t)slot->shape[axis], old_bytes = bytes_from(port, slot->shape, 0);
    if (old == capacity) return true;
    slot->shape[axis] = (int64_t)capacity;
    size_t bytes = bytes_from(port, slot->shape, 0), row = bytes_from(port, slot->shape, axis + 1);
    rt_block *block = bytes == SIZE_MAX ? NULL : rt_block_new(bytes);
    if (!block) {
        slot->shape[axis] = (int64_t)old;
        return false;
    }
    copy_runs(slot->block->start, old_bytes, old * row, block->start, capacity * row,
              slot->length * row);
    rt_block_free(slot->block);
    slot->block = block;
    note_any_change(slot);
    return true;
}

/* The size of the axis called `name` among the first `count` arguments, or 0. */
static int64_t size_of_name(const rt_session *session, size_t count, const char *name) {
    for (size_t i = 0; name && i < count; i++) {
        const rt_port *port = &session->description->step.inputs[i];
        for (size_t axis = 0; axis < port->rank; axis++) {
            const char *other = port->axis_names[axis];
            if (other && strcmp(other, name) == 0) return session->arguments[i].shape[axis];
        }
    }
    return 0;
}

/* Makes a state zeros, with the sizes of the arguments before it, and empty along any other axis. */
static bool start_state(rt_session *session, size_t number) {
    rt_slot *slot = &session->slots[number];
    const rt_port *port = state_port(session, number);
    const rt_update *update = &session->description->states[number];
    size_t known = session->description->model.input_count + number;
    for (size_t axis = 0; axis < port->rank; axis++) {
        if (update->kind == RT_APPEND && axis == update->axis) continue;
        int64_t fixed = port->shape[axis];
        slot->shape[axis] = fixed >= 0 ? fixed : size_of_name(session, known, port->axis_names[axis]);
    }
    size_t bytes = bytes_from(port, slot->shape, 0);
    if (!reserve_bytes(slot, bytes, 0)) return false;
    if (update->kind != RT_APPEND) memset(slot->block->start, 0, bytes);
    note_any_change(slot);
    return true;
}

/* Fills in the arguments that follow the caller's, but for the last. */
static bool lend_states(rt_session *session) {
    const rt_description *description = session->description;
    rt_tensor *argument = session->arguments + description->model.input_count;
    for (size_t i = 0; i < description->state_count; i++) {
        rt_slot *slot = &session->slots[i];
        const rt_update *update = &description->states[i];
        const rt_port *port = state_port(session, i);
        bool grows = update->kind == RT_APPEND;
        if ((!slot->is_set || (grows && slot->length == 0)) && !start_state(session, i)) return false;
        if (grows) {
            int64_t *group = &session->groups[3 * update->group];
            size_t capacity = (size_t)(group[0] + group[1]);
            if (!reserve_rows(slot, port, update->axis, capacity)) return false;
            group[0] = (int64_t)slot->length;
            group[1] = (int64_t)(capacity - slot->length);
        }
        slot->revision.input = description->model.input_count + i;
        slot->revision.output = update->kind == RT_REPLACE ? description->model.output_count + i : SIZE_MAX;
        slot->revision.next = new_stamp();
        session->revisions[i] = slot->revision;
        slot->revision.previous = slot->revision.stamp;
        *argument++ = (rt_tensor){port->dtype, port->rank, slot->shape, slot->block->start};
    }
    for (size_t group = 0; group < group_count(description); group++) {
        *argument++ = (rt_tensor){RT_U8, 3, &session->groups[3 * group], session->groups};
    }
    return true;
}

/* Whether `rows` have the extents of a state along every axis but its own. */
static bool rows_agree(const rt_slot *slot, size_t own_axis, const rt_tensor *rows) {
    for (size_t axis = 0; axis < rows->rank; axis++) {
        if (axis != own_axis && rows->shape[axis] != slot->shape[axis]) return false;
    }
    return true;
}

/* Whether `overwrite` would stay within a state. */
static bool has_room_at(const rt_slot *slot, size_t axis, const rt_tensor *rows,
                        const rt_tensor *starts) {
    bool has_each = axis > 0 && starts->rank == 1 && starts->shape[0] == slot->shape[0];
    if (starts->rank > 0 && !has_each) return false;
    for (size_t i = 0; i < rt_element_count(starts); i++) {
        int64_t start = ((const int64_t *)starts->data)[i];
        if (start < 0 || start > slot->shape[axis] - rows->shape[axis]) return false;
    }
    return true;
}

static void overwrite(rt_slot *slot, const rt_port *port, size_t axis, const rt_tensor *rows,
                      const rt_tensor *starts) {
    size_t count = rt_element_count(starts), row = bytes_from(port, slot->shape, axis + 1);
    size_t length = (size_t)rows->shape[axis] * row, stride = (size_t)slot->shape[axis] * row;
    size_t first = stride, end = 0;
    for (size_t i = 0; i < count; i++) {
        size_t source_bytes = bytes_from(port, rows->shape, 0) / count;
        size_t target_bytes = bytes_from(port, slot->shape, 0) / count;
        size_t start = (size_t)((const int64_t *)starts->data)[i];
        copy_runs((const unsigned char *)rows->data + i * source_bytes, source_bytes, length,
                  slot->block->start + i * target_bytes + start * row, stride, length);
        if (start * row < first) first = start * row;
        if (start * row + length > end) end = start * row + length;
    }
    if (count > 0) note_change(slot, (rt_runs){first, end - first, stride});
}

/* Finds the memory for the `changes` of a step. The states keep their values. */
static rt_status make_room(rt_session *session, const rt_tensor *changes, rt_error *error) {
    const rt_description *description = session->description;
    const rt_tensor *starts = changes + description->state_count;
    for (size_t i = 0; i < description->state_count; i++) {
        rt_slot *slot = &session->slots[i];
        const rt_update *update = &description->states[i];
        const rt_port *port = state_port(session, i);
        bool fits = true;
        if (update->kind == RT_APPEND || update->kind == RT_OVERWRITE) {
            fits = rows_agree(slot, update->axis, &changes[i]);
        }
        if (fits && update->kind == RT_OVERWRITE) {
            fits = has_room_at(slot, update->axis, &changes[i], starts++);
        }
        if (!fits) return rt_fail(error, RT_CHECK_FAILED, "the new rows do not fit `%s`", port->name);

        bool has_room = true;
        if (update->kind == RT_REPLACE) {
            size_t bytes = bytes_from(port, changes[i].shape, 0);
            has_room = reserve_bytes(slot, bytes, bytes_from(port, slot->shape, 0));
        } else if (update->kind == RT_APPEND) {
            size_t needed = slot->length + (size_t)changes[i].shape[update->axis];
            size_t capacity = (size_t)slot->shape[update->axis];
            while (capacity < needed) capacity = capacity ? 2 * capacity : 1;
            has_room = reserve_rows(slot, port, update->axis, capacity);
        }
        if (!has_room) return rt_fail(error, RT_NO_RESOURCES, "out of memory for `%s`", port->name);
    }
    return RT_OK;
}

/* Gives a group room for at least `capacity` rows. */
static void widen_group(rt_session *session, size_t number, int64_t capacity) {
    int64_t *group = &session->groups[3 * number];
    if (capacity > group[0] + group[1]) group[1] = capacity - group[0];
}

static void commit(rt_session *session, const rt_tensor *changes) {
    const rt_tensor *starts = changes + session->description->state_count;
    for (size_t i = 0; i < session->description->state_count; i++) {
        rt_slot *slot = &session->slots[i];
        const rt_update *update = &session->description->states[i];
        const rt_port *port = state_port(session, i);
        slot->is_set = true;
        if (update->kind == RT_KEEP) continue;
        if (update->kind == RT_OVERWRITE) {
            overwrite(slot, port, update->axis, &changes[i], starts++);
            continue;
        }
        size_t bytes = bytes_from(port, changes[i].shape, 0);
        if (update->kind == RT_REPLACE) {
            for (size_t axis = 0; axis < port->rank; axis++) slot->shape[axis] = changes[i].shape[axis];
            memcpy(slot->block->start, changes[i].data, bytes);
            slot->revision.stamp = slot->revision.next;
            slot->revision.changed = (rt_runs){0};
            continue;
        }
        size_t row = bytes_from(port, slot->shape, update->axis + 1);
        size_t count = (size_t)changes[i].shape[update->axis];
        rt_runs runs = {slot->length * row, count * row, (size_t)slot->shape[update->axis] * row};
        copy_runs(changes[i].data, bytes, runs.length, slot->block->start + runs.offset, runs.stride,
                  runs.length);
        note_change(slot, runs);
        slot->length += count;
        widen_group(session, update->group, slot->shape[update->axis]);
    }
}

static bool copy_states(rt_session *session, const rt_session *original) {
    const rt_description *description = session->description;
    memcpy(session->groups, original->groups, 3 * group_count(description) * sizeof(int64_t));
    for (size_t i = 0; i < description->state_count; i++) {
        rt_slot *slot = &session->slots[i];
        const rt_slot *source = &original->slots[i];
        if (!source->is_set) continue;
        const rt_port *port = state_port(session, i);
        size_t bytes = bytes_from(port, source->shape, 0);
        if (!reserve_bytes(slot, bytes, 0)) return false;
        memcpy(slot->shape, source->shape, port->rank * sizeof(int64_t));
        memcpy(slot->block->start, source->block->start, bytes);
        slot->length = source->length;
        note_any_change(slot);
        slot->is_set = true;
    }
    return true;
}

rt_status rt_session_new(const rt_description *description, const rt_session *original,
                         rt_session **made, rt_error *error) {
    if (!made) return rt_fail(error, RT_BAD_ARGUMENT, "there is nowhere to put the session");
    *made = NULL;
    const rt_model *step = &description->step;
    size_t extents = 3 * group_count(description), tensors = step->input_count + step->output_count;
    for (size_t i = 0; i < step->input_count; i++) extents += step->inputs[i].rank;

    /* One allocation holds the session and its arrays, whose elements are all aligned alike. */
    size_t state_bytes = description->state_count * (sizeof(rt_slot) + sizeof(rt_revision));
    rt_session *session = calloc(1, sizeof *session + state_bytes +
                                        tensors * sizeof(rt_tensor) + extents * sizeof(int64_t));
    if (!session) return rt_fail(error, RT_NO_RESOURCES, "out of memory for a session");
    session->description = description;
    session->slots = (rt_slot *)(session + 1);
    session->revisions = (rt_revision *)(session->slots + description->state_count);
    session->arguments = (rt_tensor *)(session->revisions + description->state_count);
    session->results = session->arguments + step->input_count;
    session->groups = (int64_t *)(session->results + step->output_count);
    int64_t *shape = session->groups + 3 * group_count(description);
    for (size_t i = 0; i < description->state_count; i++) {
        session->slots[i].shape = shape;
        shape += state_port(session, i)->rank;
    }
    if (original && !copy_states(session, original)) {
        rt_session_free(session);
        return rt_fail(error, RT_NO_RESOURCES, "out of memory for a copy of a session");
    }
    *made = session;
    return RT_OK;
}

/* Refuses states of one group whose lengths differ, as the caller may have made them. */
static rt_status check_lengths(const rt_session *session, rt_error *error) {
    const rt_description *description = session->description;
    for (size_t group = 0; group < group_count(description); group++) {
        const rt_slot *first = NULL;
        for (size_t i = 0; i < description->state_count; i++) {
            const rt_update *update = &description->states[i];
            if (update->kind != RT_APPEND || update->group != group) continue;
            if (!first) first = &session->slots[i];
            if (session->slots[i].length == first->length) continue;
            return rt_fail(error, RT_BAD_INPUT,
                           "the states `%s` and `%s` must have one length, but have %zu and %zu",
                           state_port(session, (size_t)(first - session->slots))->name,
                           state_port(session, i)->name, first->length, session->slots[i].length);
        }
    }
    return RT_OK;
}

rt_status rt_session_step(rt_instance *instance, rt_session *session, const rt_tensor *inputs,
                          size_t input_count, rt_tensor *outputs, size_t output_count,
                          bool wants_outputs, rt_error *error) {
    if (!session) return rt_fail(error, RT_BAD_ARGUMENT, "the session is null");
    const rt_model *model = &session->description->model, *step = &session->description->step;
    if (!inputs) input_count = 0;
    if (!outputs) output_count = 0;
    if (!wants_outputs) output_count = model->output_count;
    rt_status status = rt_check_counts(model, input_count, output_count, error);
    if (status == RT_OK) status = rt_check_inputs(model, inputs, error);
    if (status == RT_OK) status = check_lengths(session, error);
    if (status != RT_OK) return status;

    for (size_t i = 0; i < model->input_count; i++) session->arguments[i] = inputs[i];
    if (!lend_states(session)) return rt_fail(error, RT_NO_RESOURCES, "out of memory for a state");
    session->arguments[step->input_count - 1] = (rt_tensor){RT_BOOL, 0, NULL, &wants_outputs};
    rt_instance_lend(instance, session->revisions, session->description->state_count);
    status = rt_instance_run(instance, session->arguments, step->input_count, session->results,
                             step->output_count, error);
    rt_instance_lend(instance, NULL, 0);
    const rt_tensor *changes = session->results + model->output_count;
    if (status == RT_OK) status = make_room(session, changes, error);
    if (status != RT_OK) return status;
    commit(session, changes);
    for (size_t i = 0; wants_outputs && i < model->output_count; i++) outputs[i] = session->results[i];
    return RT_OK;
}

void rt_session_reset(rt_session *session) {
    for (size_t i = 0; session && i < session->description->state_count; i++) {
        session->slots[i].length = 0;
        session->slots[i].is_set = false;
    }
}

size_t rt_session_length(const rt_session *session) {
    for (size_t i = 0; session && i < session->description->state_count; i++) {
        if (session->description->states[i].kind == RT_APPEND) return session->slots[i].length;
    }
    return 0;
}

rt_status rt_session_roll_back(rt_session *session, size_t length, rt_error *error) {
    if (!session) return rt_fail(error, RT_BAD_ARGUMENT, "the session is null");
    const rt_description *description = session->description;
    size_t present = rt_session_length(session);
    for (size_t i = 0; i < description->state_count; i++) {
        const char *why = NULL;
        if (description->states[i].kind == RT_REPLACE) {
            why = "is replaced in each step, so its past is gone";
        } else if (description->states[i].kind == RT_OVERWRITE) {
            why = "is overwritten in each step, so its past is gone";
        } else if (description->states[i].kind == RT_APPEND && session->slots[i].length != present) {
            why = "has another length than the first";
        }
        if (!why) continue;
        return rt_fail(error, RT_BAD_ARGUMENT, "cannot roll back: the state `%s` %s",
                       state_port(session, i)->name, why);
    }
    if (length > present) {
        return rt_fail(error, RT_BAD_ARGUMENT, "cannot roll back to %zu rows: there are %zu", length,
                       present);
    }
    for (size_t i = 0; i < description->state_count; i++) {
        if (description->states[i].kind == RT_APPEND) session->slots[i].length = length;
    }
    return RT_OK;
}

static rt_status find_state(const rt_session *session, const char *name, const rt_tensor *value,
                            size_t *number, rt_error *error) {
    if (!session || !name || !value) return rt_fail(error, RT_BAD_ARGUMENT, "an argument is null");
    for (*number = 0; *number < session->description->state_count; ++*number) {
        if (strcmp(state_port(session, *number)->name, name) == 0) return RT_OK;
    }
    return rt_fail(error, RT_BAD_ARGUMENT, "the model has no state called `%s`", name);
}

rt_status rt_session_get(rt_session *session, const char *name, rt_tensor *value, rt_error *error) {
    size_t number = 0;
    rt_status status = find_state(session, name, value, &number, error);
    if (status != RT_OK) return status;
    rt_slot *slot = &session->slots[number];
    const rt_port *port = state_port(session, number);
    const rt_update *update = &session->description->states[number];
    if (!slot->is_set) return rt_fail(error, RT_BAD_ARGUMENT, "the state `%s` has no value yet", name);
    /* The rows move together, and the next step gives them their spare room back. */
    if (update->kind == RT_APPEND && !reserve_rows(slot, port, update->axis, slot->length)) {
        return rt_fail(error, RT_NO_RESOURCES, "out of memory for `%s`", name);
    }
    *value = (rt_tensor){port->dtype, port->rank, slot->shape, slot->block->start};
    return RT_OK;
}

rt_status rt_session_set(rt_session *session, const char *name, const rt_tensor *value,
                         rt_error *error) {
    size_t number = 0;
    rt_status status = find_state(session, name, value, &number, error);
    if (status != RT_OK) return status;
    const rt_port *port = state_port(session, number);
    status = rt_check_inputs(&(rt_model){.input_count = 1, .inputs = port}, value, error);
    if (status != RT_OK) return status;

    /* `value` may point into the state's own storage, so that is freed last. */
    size_t bytes = bytes_from(port, value->shape, 0);
    rt_block *block = rt_block_new(bytes);
    if (!block) return rt_fail(error, RT_NO_RESOURCES, "out of memory for `%s`", name);
    if (bytes > 0) memcpy(block->start, value->data, bytes);
    rt_slot *slot = &session->slots[number];
    for (size_t axis = 0; axis < port->rank; axis++) slot->shape[axis] = value->shape[axis];
    if (slot->block) rt_block_free(slot->block);
    slot->block = block;
    slot->is_set = true;
    note_any_change(slot);

    const rt_update *update = &session->description->states[number];
    if (update->kind == RT_APPEND) {
        slot->length = (size_t)slot->shape[update->axis];
        widen_group(session, update->group, slot->shape[update->axis]);
    }
    return RT_OK;
}

void rt_session_free(rt_session *session) {
    for (size_t i = 0; session && i < session->description->state_count; i++) {
        if (session->slots[i].block) rt_block_free(session->slots[i].block);
    }
    free(session);
}
