#pragma once

#include "api/simulation.h"
#include "collsim/run.h"
#include "workloads/workload.h"

struct cs_result {
    Pool *pool;
    const BuiltWorkload *workload;
    Simulation simulation;
    const char *summary_json;
};
