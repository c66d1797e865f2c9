/* Aligned memory, on huge pages where that pays. */

#include "core.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A smaller block is not worth a system call. This is more than any page. */
#define MIN_GIVEN_BACK (128 << 10)

_Static_assert(sizeof(rt_block) <= RT_ALIGNMENT, "a header fits before aligned bytes");

static rt_block *place_header(unsigned char *start, size_t length, void *mapping) {
    rt_block *block = (rt_block *)(start - RT_ALIGNMENT);
    *block = (rt_block){.start = start, .length = length, .mapping = mapping};
    return block;
}

/* There is room to align the start, and to fill the last huge page. */
static size_t mapped_length(size_t length) { return length + 2 * RT_HUGE_PAGE; }

/* With small pages, a kernel that streams megabytes misses the TLB every 4 KiB, and the hardware
 * prefetcher stops at each page's end. */
static rt_block *map_block(size_t length) {
    if (length > PTRDIFF_MAX) return NULL;
    unsigned char *mapping = mmap(NULL, mapped_length(length), PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return NULL;
    unsigned char *start = mapping + (RT_HUGE_PAGE - (uintptr_t)mapping % RT_HUGE_PAGE);
    /* A last page that would be less than half used is not worth its memory. */
    size_t huge = (length + RT_HUGE_PAGE / 2) / RT_HUGE_PAGE * RT_HUGE_PAGE;
    /* This is advice: small pages still work where the system refuses it. */
    (void)madvise(start, huge, MADV_HUGEPAGE);
    return place_header(start, length, mapping);
}

rt_block *rt_block_new(size_t length) {
    if (length >= RT_HUGE_PAGE / 2) return map_block(length);
    void *memory;
    if (posix_memalign(&memory, RT_ALIGNMENT, RT_ALIGNMENT + length) != 0) return NULL;
    return place_header(memset((char *)memory + RT_ALIGNMENT, 0, length), length, NULL);
}

/* The allocator keeps what is freed between blocks in use, and a long prompt leaves many such. */
static void give_back_pages(const rt_block *block) {
    if (block->length < MIN_GIVEN_BACK) return;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)block->start % page;
    (void)madvise(block->start + before, (block->length - before) / page * page, MADV_DONTNEED);
}

void rt_block_free(rt_block *block) {
    if (block->mapping) {
        munmap(block->mapping, mapped_length(block->length));
    } else {
        give_back_pages(block);
        free(block);
    }
}
