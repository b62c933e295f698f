#include "api/shared_pool.h"

SharedPool *shared_pool_create(Pool *root)
{
    SharedPool *shared = pool_new(root, SharedPool);
    shared->pool = root;
    atomic_init(&shared->holder_count, 1);
    return shared;
}

void shared_pool_release(SharedPool *shared)
{
    if (atomic_fetch_sub(&shared->holder_count, 1) == 1)
        pool_destroy(shared->pool);
}

static void release(void *shared)
{
    shared_pool_release(shared);
}

void shared_pool_hold(SharedPool *shared, Pool *holder)
{
    atomic_fetch_add(&shared->holder_count, 1);
    pool_adopt(holder, shared, release);
}
