#include "api/guard.h"

static bool out_of_memory(Error *error)
{
    return cannot_finish(error, "out of memory; simulate fewer GPUs or use a larger machine");
}

bool guard_in_pool(Pool *pool, Task *work, const void *request, Error *error)
{
    if (POOL_EXHAUSTED(pool))
        return out_of_memory(error);
    return work(pool, request, error);
}

bool guard_task(Task *work, const void *request, Error *error)
{
    Pool *pool = pool_create(NULL);
    bool done = pool ? guard_in_pool(pool, work, request, error) : out_of_memory(error);
    pool_destroy(pool);
    return done;
}

typedef struct {
    HandleMaker *work;
    const void *request;
    void **handle;
} Making;

static bool make_handle(Pool *pool, const void *request, Error *error)
{
    const Making *making = request;
    *making->handle = making->work(pool, making->request, error);
    return *making->handle != NULL;
}

void *guard_new_handle(HandleMaker *work, const void *request, Error *error)
{
    void *handle = NULL;
    Pool *pool = pool_create(NULL);
    if (!pool)
        out_of_memory(error);
    else if (!guard_in_pool(pool, make_handle, &(Making){work, request, &handle}, error))
        pool_destroy(pool);
    return handle;
}
