#include "run/jobs/run.h"
#include "api/cluster.h"
#include "api/guard.h"
#include "api/workload.h"
#include "run/output/summary.h"
#include "studies/blame/blame.h"

typedef struct {
    const cs_workload *workload;
    const cs_cluster *cluster;
    const cs_options *options;
    bool with_blame;
} RunRequest;

static cs_result *run_with_blame(Pool *pool, const cs_workload *workload, const Cluster *cluster,
                                 const cs_options *options, Error *error)
{
    if (workload->jobs) {
        cs_result *result = run_jobs(pool, workload->jobs, cluster, options, error);
        return result && blame_result(result, error) ? result : NULL;
    }
    cs_result *result = run_prepare(pool, workload->workload, cluster, options, error);
    return result && blame_while_finishing(result, error) ? result : NULL;
}

static void *run(Pool *pool, const void *argument, Error *error)
{
    const RunRequest *request = argument;
    /* Blame and traces simulate again, by when the caller may have changed or freed its handles. */
    shared_pool_hold(request->workload->memory, pool);
    shared_pool_hold(request->cluster->memory, pool);
    const Cluster *cluster = pool_copy(pool, &request->cluster->cluster, 1, sizeof *cluster);
    const cs_options *options = options_copy(pool, request->options);
    const cs_workload *workload = request->workload;
    if (request->with_blame)
        return run_with_blame(pool, workload, cluster, options, error);
    cs_result *result = workload->jobs
                            ? run_jobs(pool, workload->jobs, cluster, options, error)
                            : run_workload(pool, workload->workload, cluster, options, error);
    for (size_t i = 0; result && result->shared && i < result->shared->count; i++)
        result->shared->jobs[i].result->summary_json =
            summary_to_json(pool, result->shared->jobs[i].result);
    if (result)
        result->summary_json = summary_to_json(pool, result);
    return result;
}

cs_result *cs_run(const cs_workload *workload, const cs_cluster *cluster, const cs_options *options,
                  cs_error *error)
{
    if (!GIVEN(workload) || !GIVEN(cluster))
        return NULL;
    return guard_new_handle(
        run, &(RunRequest){workload, cluster, options_or_defaults(options), false}, error);
}

cs_result *cs_run_with_blame(const cs_workload *workload, const cs_cluster *cluster,
                             const cs_options *options, cs_error *error)
{
    if (!GIVEN(workload) || !GIVEN(cluster))
        return NULL;
    return guard_new_handle(
        run, &(RunRequest){workload, cluster, options_or_defaults(options), true}, error);
}

void cs_result_free(cs_result *result)
{
    if (result)
        pool_destroy(result->pool);
}

int64_t cs_result_iteration_ns(const cs_result *result)
{
    return simulation_iteration_ns(&result->simulation);
}

int64_t cs_result_rank_count(const cs_result *result)
{
    return result->simulation.request.job->rank_count;
}

int64_t cs_result_step_count(const cs_result *result)
{
    return result->simulation.step_count;
}

int64_t cs_result_simulated_rank_count(const cs_result *result)
{
    return result->simulation.outcome.simulated_ranks;
}

int64_t cs_result_event_count(const cs_result *result)
{
    return (int64_t)result->simulation.outcome.event_count;
}

const cs_summary *cs_result_summary(const cs_result *result)
{
    return &result->summary;
}

const cs_result *cs_result_job(const cs_result *result, size_t index)
{
    return result->shared && index < result->shared->count ? result->shared->jobs[index].result
                                                           : NULL;
}

double cs_result_job_slowdown(const cs_result *result, size_t index)
{
    if (!cs_result_job(result, index))
        return 0;
    const SharedJob *job = &result->shared->jobs[index];
    return slowdown_of(job->result->simulation.total_ns, job->alone_total_ns);
}

const char *cs_result_json(const cs_result *result)
{
    return result->summary_json;
}
