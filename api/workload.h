#pragma once

#include "api/shared_pool.h"
#include "collsim/workload.h"
#include "workloads/workload.h"

struct cs_workload {
    SharedPool *memory;
    Workload *workload;
};

/* Takes over the pool that holds the workload. NULL for NULL. */
cs_workload *workload_handle(Pool *pool, Workload *workload);
