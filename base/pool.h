/*
 * Memory with an owner. Destroying a pool frees its blocks and its child pools, so an error path
 * has nothing to clean up.
 *
 * Allocation never returns NULL. When memory runs out it jumps to the root pool's POOL_EXHAUSTED,
 * which every public function sets up on entry.
 */
#pragma once

#include <setjmp.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct Pool Pool;

/* With no parent, a root pool, or NULL if there is no memory for one. */
Pool *pool_create(Pool *parent);
void pool_destroy(Pool *pool);

/* Calls release(resource) when the pool is destroyed: for what a library allocated. */
void pool_adopt(Pool *pool, void *resource, void (*release)(void *));

/* Zeroed. */
void *pool_allocate(Pool *pool, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull, malloc));
void *pool_copy(Pool *pool, const void *items, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull));
#define pool_array(pool, Type, count) ((Type *)pool_allocate(pool, (size_t)(count), sizeof(Type)))
#define pool_new(pool, Type) pool_array(pool, Type, 1)

/* Doubles a block of its own making, or makes one from NULL. It may move, and is not zeroed. */
void *pool_grow(Pool *pool, void *items, size_t *capacity, size_t item_bytes)
    __attribute__((returns_nonnull));

/* The same, to room for at least `count` items, so that filling it copies nothing. */
void *pool_reserve(Pool *pool, void *items, size_t *capacity, size_t count, size_t item_bytes)
    __attribute__((returns_nonnull));

/* A growing array. A zeroed one is empty. */
#define ARRAY(Type)                                                                                \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

#define array_push(pool, array, ...)                                                               \
    do {                                                                                           \
        if ((array)->count >= (array)->capacity || !(array)->items)                                \
            (array)->items =                                                                       \
                pool_grow(pool, (array)->items, &(array)->capacity, sizeof *(array)->items);       \
        (array)->items[(array)->count] = (__VA_ARGS__);                                            \
        (array)->count++;                                                                          \
    } while (0)

#define array_reserve(pool, array, more)                                                           \
    ((array)->items = pool_reserve(pool, (array)->items, &(array)->capacity,                       \
                                   (array)->count + (size_t)(more), sizeof *(array)->items))

jmp_buf *pool_escape(Pool *pool);
_Noreturn void pool_give_up(Pool *pool);

/* `if (POOL_EXHAUSTED(pool)) { ... }`: false now, and true again if memory runs out later. */
#define POOL_EXHAUSTED(pool) setjmp(*pool_escape(pool))

/* Past an ARRAY's last item. An empty one has no block, and C forbids adding even 0 to NULL. */
#define array_end(array) ((array)->count ? (array)->items + (array)->count : (array)->items)
