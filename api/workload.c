#include "api/workload.h"

#include "api/guard.h"
#include "api/options.h"

typedef struct {
    const char *path;
    const cs_options *options;
} Loading;

static void *load(Pool *pool, const void *request, Error *error)
{
    const Loading *loading = request;
    cs_workload *handle = pool_new(pool, cs_workload);
    *handle =
        (cs_workload){pool, workload_read(pool, loading->path, &loading->options->workload, error)};
    return handle->workload ? handle : NULL;
}

cs_workload *cs_workload_load(const char *path, const cs_options *options, cs_error *error)
{
    return guard_new_handle(load, &(Loading){path, options}, error);
}

void cs_workload_free(cs_workload *workload)
{
    if (workload)
        pool_destroy(workload->pool);
}
