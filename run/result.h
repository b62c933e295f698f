#pragma once

#include "collsim/run.h"
#include "run/summary.h"

typedef struct SharedRun SharedRun;

struct cs_result {
    Pool *pool;
    const BuiltWorkload *workload; /* NULL for a jobs file, which has `shared` */
    const SharedRun *shared;
    Simulation simulation;
    Summary summary;
    const char *summary_json; /* NULL until a caller that shows it has written it */
};

const BuiltWorkload *build_for_cluster(Pool *pool, const Workload *workload, const Cluster *cluster,
                                       const cs_options *options, Error *error);

/* Builds the workload's job and simulates it. The result points into all three inputs. */
cs_result *run_workload(Pool *pool, const Workload *workload, const Cluster *cluster,
                        const cs_options *options, Error *error);

/* Its two halves. The first leaves the simulation with only its request and its topology. */
cs_result *run_prepare(Pool *pool, const Workload *workload, const Cluster *cluster,
                       const cs_options *options, Error *error);
bool run_finish(cs_result *result, Error *error);
