#include "studies/blame/reruns.h"

#include "studies/blame/job_variants.h"

typedef struct {
    Reruns *reruns;
    Error failure;
    bool has_failed;
} Batch;

typedef struct {
    int64_t total_ns;
    const int64_t *step_ns; /* NULL if it failed */
    size_t step_count;
    Error error;
} Timing;

static bool are_equal(const Variant *a, const Variant *b)
{
    bool equal = a->faults.count == b->faults.count && a->free_groups == b->free_groups &&
                 a->no_bubble == b->no_bubble && a->no_idle_time == b->no_idle_time &&
                 a->no_jitter == b->no_jitter && a->no_compute == b->no_compute;
    for (size_t i = 0; equal && i < a->faults.count; i++)
        equal = a->faults.items[i] == b->faults.items[i];
    return equal;
}

const Rerun *reruns_ask_for(Reruns *reruns, Variant variant)
{
    size_t i = 0;
    while (i < reruns->known.count && !are_equal(&reruns->known.items[i]->variant, &variant))
        i++;
    if (i == reruns->known.count)
        array_push(reruns->pool, &reruns->known,
                   pool_copy(reruns->pool, &(Rerun){.variant = variant}, 1, sizeof(Rerun)));
    Rerun *rerun = reruns->known.items[i];
    if (!rerun->step_ns && !rerun->is_wanted) {
        rerun->is_wanted = true;
        array_push(reruns->pool, &reruns->wanted, rerun);
    }
    return rerun;
}

static SimulationRequest request_for(Pool *pool, SimulationRequest request, const Variant *variant,
                                     Progress progress)
{
    cs_options *options = pool_copy(pool, request.options, 1, sizeof *options);
    options->progress = progress;
    options->topology.faults = variant->faults;
    options->jitter = variant->no_jitter ? 0 : options->jitter;
    request.options = options;
    request.timeline = NULL;
    request.free_groups = variant->free_groups;
    request.spares_gpus = variant->no_compute;
    if (variant->no_bubble)
        request.job = job_without_bubble(pool, request.job);
    if (variant->no_idle_time)
        request.job = job_without_idle_time(pool, request.job);
    if (variant->no_compute)
        request.job = job_without_compute(pool, request.job);
    return request;
}

static void *simulate_one(Pool *pool, const void *context, size_t task, Progress progress)
{
    const Reruns *reruns = ((const Batch *)context)->reruns;
    const Variant *variant = &reruns->wanted.items[task]->variant;
    bool has_all_faults = variant->faults.count == reruns->request.options->topology.faults.count;
    Timing *timing = pool_new(pool, Timing);
    Pool *scratch = pool_create(pool);
    SimulationRequest request = request_for(scratch, reruns->request, variant, progress);
    PlacedTopology placed = reruns->placed;
    Simulation simulation;
    if ((has_all_faults ||
         topology_set_faults(scratch, &variant->faults, &placed, &timing->error)) &&
        simulation_plan(scratch, &placed, &request, &simulation, &timing->error) &&
        simulation_run(scratch, &simulation, &timing->error)) {
        timing->total_ns = simulation.total_ns;
        timing->step_count = (size_t)simulation.step_count;
        timing->step_ns = pool_copy(pool, simulation.step_ns, timing->step_count, sizeof(int64_t));
    }
    pool_destroy(scratch);
    return timing;
}

static bool keep_timing(void *context, size_t task, void *result)
{
    Batch *batch = context;
    const Timing *timing = result;
    batch->has_failed = !timing->step_ns;
    if (batch->has_failed) {
        batch->failure = timing->error;
        return false;
    }
    Rerun *rerun = batch->reruns->wanted.items[task];
    rerun->total_ns = timing->total_ns;
    rerun->step_ns =
        pool_copy(batch->reruns->pool, timing->step_ns, timing->step_count, sizeof(int64_t));
    return true;
}

/* Messages between stages are most of a run's events, and jitter takes its symmetry away. */
static bool is_quick(const Rerun *rerun)
{
    return rerun->variant.no_bubble || rerun->variant.no_jitter;
}

/* So that the threads end together. */
static void put_quick_ones_last(Reruns *reruns)
{
    Rerun **wanted = reruns->wanted.items;
    for (size_t i = 0, slow_count = 0; i < reruns->wanted.count; i++) {
        if (is_quick(wanted[i]))
            continue;
        Rerun *slow = wanted[i];
        wanted[i] = wanted[slow_count];
        wanted[slow_count++] = slow;
    }
}

static bool simulate_batch(Batch *batch, OwnTask own_task, Error *error)
{
    Reruns *reruns = batch->reruns;
    const cs_options *options = reruns->request.options;
    put_quick_ones_last(reruns);
    ParallelWork work = {
        reruns->wanted.count,
        simulate_one,
        keep_timing,
        batch,
        parallel_threads_for_ranks(options->thread_count, reruns->request.job->rank_count),
        options->progress};
    bool has_run = parallel_run_beside(reruns->pool, &work, own_task, error);
    while (reruns->wanted.count > 0)
        reruns->wanted.items[--reruns->wanted.count]->is_wanted = false;
    return has_run;
}

bool reruns_simulate(Reruns *reruns, Error *error)
{
    Batch batch = {.reruns = reruns};
    if (!simulate_batch(&batch, (OwnTask){0}, error))
        return false;
    if (batch.has_failed)
        *error = batch.failure;
    return !batch.has_failed;
}

bool reruns_simulate_beside(Reruns *reruns, OwnTask task, Error *error)
{
    return simulate_batch(&(Batch){.reruns = reruns}, task, error);
}
