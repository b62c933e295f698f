/* NOLINTNEXTLINE(bugprone-reserved-identifier): for madvise */
#define _DEFAULT_SOURCE

#include "base/pool.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Small blocks are cut from slabs, except for the sanitizers, which see only a malloc's edges. */
#ifdef COLLSIM_SANITIZE
enum { SMALL_BLOCK_BYTES = 0 };
#else
enum { SMALL_BLOCK_BYTES = 512 };
#endif
enum { FIRST_SLAB_BYTES = 960, LARGEST_SLAB_BYTES = 15 << 20, HUGE_BLOCK_BYTES = 3 << 20 };

typedef struct Block {
    alignas(max_align_t) struct Block *previous;
    struct Block *next;
} Block;

typedef struct Adopted {
    void *resource;
    void (*release)(void *);
    struct Adopted *next;
} Adopted;

struct Pool {
    Block blocks; /* the head of a circular list */
    char *slab_rest;
    size_t slab_rest_bytes;
    size_t next_slab_bytes;
    Adopted *adopted;
    Pool *parent;
    Pool *first_child;
    Pool *next_sibling;
    jmp_buf escape;
};

jmp_buf *pool_escape(Pool *pool)
{
    while (pool->parent)
        pool = pool->parent;
    return &pool->escape;
}

void pool_give_up(Pool *pool)
{
    longjmp(*pool_escape(pool), 1);
}

Pool *pool_create(Pool *parent)
{
    Pool *pool = malloc(sizeof *pool);
    if (!pool) {
        if (parent)
            pool_give_up(parent);
        return NULL;
    }
    pool->blocks.previous = pool->blocks.next = &pool->blocks;
    pool->slab_rest_bytes = 0;
    pool->next_slab_bytes = FIRST_SLAB_BYTES;
    pool->adopted = NULL;
    pool->parent = parent;
    pool->first_child = pool->next_sibling = NULL;
    if (parent) {
        pool->next_sibling = parent->first_child;
        parent->first_child = pool;
    }
    return pool;
}

static void free_tree(Pool *pool) /* NOLINT(misc-no-recursion): pools nest a few deep */
{
    for (Pool *child = pool->first_child, *next; child; child = next) {
        next = child->next_sibling;
        free_tree(child);
    }
    for (Adopted *adopted = pool->adopted, *next; adopted; adopted = next) {
        next = adopted->next;
        adopted->release(adopted->resource);
        free(adopted);
    }
    for (Block *block = pool->blocks.next, *next; block != &pool->blocks; block = next) {
        next = block->next;
        free(block);
    }
    free(pool);
}

void pool_destroy(Pool *pool)
{
    if (!pool)
        return;
    if (pool->parent) {
        Pool **link = &pool->parent->first_child;
        while (*link != pool)
            link = &(*link)->next_sibling;
        *link = pool->next_sibling;
    }
    free_tree(pool);
}

void pool_adopt(Pool *pool, void *resource, void (*release)(void *))
{
    Adopted *adopted = malloc(sizeof *adopted);
    if (!adopted) {
        release(resource);
        pool_give_up(pool);
    }
    *adopted = (Adopted){resource, release, pool->adopted};
    pool->adopted = adopted;
}

static size_t block_bytes(Pool *pool, size_t count, size_t item_bytes)
{
    if (item_bytes && count > (PTRDIFF_MAX - sizeof(Block)) / item_bytes)
        pool_give_up(pool);
    return sizeof(Block) + count * item_bytes;
}

/* In small pages, a large job spends a third of its time on faults. The advice covers the block's
 * whole mapping, since one that is split can no longer grow without being copied. */
static void ask_for_huge_pages(Block *block, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    if (bytes < HUGE_BLOCK_BYTES)
        return;
    size_t before = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - before, before + bytes, MADV_HUGEPAGE);
#else
    (void)block, (void)bytes;
#endif
}

static void *add_block(Pool *pool, size_t bytes, bool is_zeroed)
{
    Block *block = is_zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!block)
        pool_give_up(pool);
    ask_for_huge_pages(block, bytes);
    block->previous = &pool->blocks;
    block->next = pool->blocks.next;
    block->previous->next = block->next->previous = block;
    return block + 1;
}

static bool is_small(size_t count, size_t item_bytes)
{
    return (count | item_bytes) <= UINT16_MAX && count * item_bytes + 1 <= SMALL_BLOCK_BYTES;
}

/* Even an empty block gets an address of its own. */
static void *cut_from_slab(Pool *pool, size_t bytes)
{
    bytes = bytes ? (bytes + alignof(Block) - 1) / alignof(Block) * alignof(Block) : alignof(Block);
    if (bytes > pool->slab_rest_bytes) {
        pool->slab_rest = add_block(pool, sizeof(Block) + pool->next_slab_bytes, false);
        pool->slab_rest_bytes = pool->next_slab_bytes;
        if (pool->next_slab_bytes < LARGEST_SLAB_BYTES)
            pool->next_slab_bytes *= 2;
    }
    pool->slab_rest_bytes -= bytes;
    pool->slab_rest += bytes;
    return pool->slab_rest - bytes;
}

void *pool_allocate(Pool *pool, size_t count, size_t item_bytes)
{
    if (is_small(count, item_bytes))
        return memset(cut_from_slab(pool, count * item_bytes), 0, count * item_bytes);
    return add_block(pool, block_bytes(pool, count, item_bytes), true);
}

void *pool_copy(Pool *pool, const void *items, size_t count, size_t item_bytes)
{
    void *copy = is_small(count, item_bytes)
                     ? cut_from_slab(pool, count * item_bytes)
                     : add_block(pool, block_bytes(pool, count, item_bytes), false);
    return count ? memcpy(copy, items, count * item_bytes) : copy;
}

void *pool_reserve(Pool *pool, void *items, size_t *capacity, size_t count, size_t item_bytes)
{
    if (items && count <= *capacity)
        return items;
    size_t least = items ? 2 * *capacity : 4;
    count = count > least ? count : least;
    size_t bytes = block_bytes(pool, count, item_bytes);
    if (!items) {
        *capacity = count;
        return add_block(pool, bytes, false);
    }
    Block *block = realloc((Block *)items - 1, bytes);
    if (!block)
        pool_give_up(pool);
    ask_for_huge_pages(block, bytes);
    block->previous->next = block->next->previous = block;
    *capacity = count;
    return block + 1;
}

void *pool_grow(Pool *pool, void *items, size_t *capacity, size_t item_bytes)
{
    if (items)
        return pool_reserve(pool, items, capacity, *capacity + 1, item_bytes);
    *capacity = 4;
    return add_block(pool, block_bytes(pool, *capacity, item_bytes), true);
}
