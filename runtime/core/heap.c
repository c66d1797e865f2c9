/* One thread's memory for compiled code, recycled so that repeated runs allocate nothing. */

#include "core.h"

/* A spare block is given back to the system after this many runs without a use, so that one large
 * input does not hold its memory for ever. */
#define IDLE_RUNS 16

static void push_block(rt_block **list, rt_block *block) {
    block->next = *list;
    *list = block;
}

static rt_block *pop_block(rt_block **link) {
    rt_block *block = *link;
    if (block) *link = block->next;
    return block;
}

/* The smallest spare block that holds `bytes` and is at least half used by them. */
static rt_block *take_best_spare(rt_heap *heap, size_t bytes) {
    rt_block **best = NULL;
    for (rt_block **link = &heap->spare; *link; link = &(*link)->next) {
        size_t length = (*link)->length;
        /* Repeated runs ask for the same sizes, and a long list is slow to walk. */
        if (length == bytes) return pop_block(link);
        bool fits = length >= bytes && length / 2 <= bytes;
        if (fits && (!best || length < (*best)->length)) best = link;
    }
    return best ? pop_block(best) : NULL;
}

/* A new block can stand in for slightly smaller ones. Freeing them bounds the memory of a loop
 * whose tensor grows with each iteration. */
static void free_outgrown(rt_heap *heap, size_t bytes) {
    for (rt_block **link = &heap->spare; *link;) {
        if ((*link)->length >= bytes / 2 && (*link)->length < bytes) {
            rt_block_free(pop_block(link));
        } else {
            link = &(*link)->next;
        }
    }
}

rt_block *rt_heap_allocate(rt_heap *heap, size_t bytes) {
    rt_block *block = take_best_spare(heap, bytes);
    if (!block) {
        free_outgrown(heap, bytes);
        block = rt_block_new(bytes);
    }
    if (block) push_block(&heap->live, block);
    return block;
}

static rt_block **link_to_live(rt_heap *heap, const void *start) {
    rt_block **link = &heap->live;
    while (*link && (*link)->start != start) link = &(*link)->next;
    return link;
}

rt_block *rt_heap_find(rt_heap *heap, const void *start) { return *link_to_live(heap, start); }

rt_block *rt_heap_take(rt_heap *heap, const void *start) {
    return pop_block(link_to_live(heap, start));
}

void rt_heap_give(rt_heap *heap, rt_block *block) {
    block->idle_runs = 0;
    block->is_output = false;
    push_block(&heap->spare, block);
}

static bool holds_any(const rt_block *block, const rt_tensor *tensors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if ((uintptr_t)tensors[i].data - (uintptr_t)block->start < block->length) return true;
    }
    return false;
}

void rt_heap_reclaim(rt_heap *heap, const rt_tensor *inputs, size_t count) {
    for (rt_block **link = &heap->spare; *link;) {
        if (++(*link)->idle_runs > IDLE_RUNS) {
            rt_block_free(pop_block(link));
        } else {
            link = &(*link)->next;
        }
    }
    for (rt_block **link = &heap->live; *link;) {
        if (holds_any(*link, inputs, count)) {
            link = &(*link)->next;
        } else {
            rt_heap_give(heap, pop_block(link));
        }
    }
}

void rt_heap_trim(rt_heap *heap) {
    while (heap->spare) rt_block_free(pop_block(&heap->spare));
    for (rt_block **link = &heap->live; *link;) {
        if ((*link)->is_output) {
            link = &(*link)->next;
        } else {
            rt_block_free(pop_block(link));
        }
    }
}

void rt_heap_free(rt_heap *heap) {
    while (heap->live) rt_block_free(pop_block(&heap->live));
    while (heap->spare) rt_block_free(pop_block(&heap->spare));
}
