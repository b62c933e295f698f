/* Asks the processor for memory that will be needed soon. Any address will do, even NULL. */
#pragma once

#include "base/pool.h"

#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE_BYTES = 64 };

/* For memory that begins a cache line. */
static inline void prefetch_lines(const void *start, size_t bytes)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr): pointers may not be moved outside an object */
    for (size_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)start + offset));
    /* NOLINTEND(performance-no-int-to-ptr) */
    /* GCC would drop a loop or a function that does nothing but prefetch. */
    __asm__ volatile("");
}

static inline void prefetch_bytes(const void *start, size_t bytes)
{
    prefetch_lines(start, bytes);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): as above */
    __builtin_prefetch((const void *)((uintptr_t)start + bytes - 1));
}

#define prefetch(item) prefetch_bytes(item, sizeof *(item))

/* Like pool_array, but it begins a cache line, so that no item spans more lines than it must. */
static inline void *pool_allocate_in_lines(Pool *pool, size_t count, size_t item_bytes)
{
    char *bytes = pool_allocate(pool, count + CACHE_LINE_BYTES / item_bytes + 1, item_bytes);
    return bytes + -(uintptr_t)bytes % CACHE_LINE_BYTES;
}

#define pool_array_in_lines(pool, Type, count)                                                     \
    ((Type *)pool_allocate_in_lines(pool, (size_t)(count), sizeof(Type)))
