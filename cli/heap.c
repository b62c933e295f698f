/* NOLINTNEXTLINE(bugprone-reserved-identifier): for madvise */
#define _DEFAULT_SOURCE

#include "cli/heap.h"

#include <stdint.h>
#include <stdlib.h>

#if defined(__GLIBC__) && !defined(COLLSIM_SANITIZE)
#include <malloc.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    FIRST_HEAP_BYTES = 128 << 20,
    USUAL_TOP_PAD_BYTES = 128 << 10,
    LARGEST_HEAP_BLOCK_BYTES = 32 << 20, /* the most that glibc allows */
    MOST_SPARE_BYTES = 256 << 20,
};

/* Fresh pages cost a fault and a clearing each, which is a third of a run. So freed memory is kept
 * for the next pool, and the heap starts in huge pages. The block that is returned uses up the
 * small pages before the first huge one, so that later allocations land in huge pages. */
void *heap_prepare(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, MOST_SPARE_BYTES);
    /* A block of that size would get a mapping of its own, so the heap is padded to it. */
    mallopt(M_TOP_PAD, FIRST_HEAP_BYTES);
    char *heap = malloc(HUGE_PAGE_BYTES);
    mallopt(M_TOP_PAD, USUAL_TOP_PAD_BYTES);
    if (!heap)
        return NULL;
    size_t gap_bytes = HUGE_PAGE_BYTES - (uintptr_t)heap % HUGE_PAGE_BYTES;
    madvise(heap + gap_bytes, FIRST_HEAP_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    free(heap);
    return malloc(gap_bytes);
}
#else
void *heap_prepare(void)
{
    return NULL;
}
#endif
