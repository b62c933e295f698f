#pragma once

#include "collsim/workload.h"
#include "workloads/workload.h"

struct cs_workload {
    Pool *pool;
    Workload *workload;
};
