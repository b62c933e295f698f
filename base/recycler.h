/*
 * Blocks of a pool that can be given back. The last one given back is the next to be taken, so it
 * is likely to be in the processor's cache still.
 */
#pragma once

#include "base/prefetch.h"

#include <string.h>

/* Start one with `Recycler recycler = {.pool = pool};`. */
typedef struct {
    Pool *pool;
    void *free[64]; /* by the base-2 logarithm of their size; each begins with the next */
} Recycler;

static inline int recycler_size_log2(size_t bytes)
{
    return 64 - __builtin_clzll((bytes - 1) | (CACHE_LINE_BYTES - 1));
}

/* For one byte or more. The block begins a cache line, and is not cleared. */
static inline void *recycler_take(Recycler *recycler, size_t bytes)
{
    int size_log2 = recycler_size_log2(bytes);
    void *block = recycler->free[size_log2];
    if (!block)
        return pool_array_in_lines(recycler->pool, char, (size_t)1 << size_log2);
    memcpy(&recycler->free[size_log2], block, sizeof block);
    return block;
}

/* The block that would be taken next, or NULL; for fetching it ahead. */
static inline const void *recycler_next(const Recycler *recycler, size_t bytes)
{
    return recycler->free[recycler_size_log2(bytes)];
}

/* With the size for which it was taken. */
static inline void recycler_give_back(Recycler *recycler, void *block, size_t bytes)
{
    void **first = &recycler->free[recycler_size_log2(bytes)];
    memcpy(block, first, sizeof *first);
    *first = block;
}
