#include "run/result.h"

#include "run/traced_cluster.h"

const BuiltWorkload *build_for_cluster(Pool *pool, const Workload *workload, const Cluster *cluster,
                                       const cs_options *options, Error *error)
{
    BuildContext context = {.gpu = &cluster->gpu,
                            .gpus_per_node = (int32_t)cluster->node.gpus,
                            .seed = (uint64_t)options->seed};
    if (!traced_cluster_attach(pool, options->workload.traced_cluster, &context, error))
        return NULL;
    return workload_build(pool, workload, &options->workload, &context, error);
}

cs_result *run_prepare(Pool *pool, const Workload *workload, const Cluster *cluster,
                       const cs_options *options, Error *error)
{
    cs_result *result = pool_new(pool, cs_result);
    result->pool = pool;
    result->workload = build_for_cluster(pool, workload, cluster, options, error);
    if (!result->workload)
        return NULL;
    Simulation *simulation = &result->simulation;
    simulation->request = (SimulationRequest){
        .job = workload_job(result->workload), .cluster = cluster, .options = options};
    return simulation_place(pool, &simulation->request, &simulation->placed, error) ? result : NULL;
}

bool run_finish(cs_result *result, Error *error)
{
    Simulation prepared = result->simulation;
    if (!simulation_plan(result->pool, &prepared.placed, &prepared.request, &result->simulation,
                         error) ||
        !simulation_run(result->pool, &result->simulation, error))
        return false;
    result->summary = summary_make(result->pool, result->workload, &result->simulation);
    return true;
}

cs_result *run_workload(Pool *pool, const Workload *workload, const Cluster *cluster,
                        const cs_options *options, Error *error)
{
    cs_result *result = run_prepare(pool, workload, cluster, options, error);
    return result && run_finish(result, error) ? result : NULL;
}
