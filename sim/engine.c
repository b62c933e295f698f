#include "sim/job_check.h"
#include "sim/network/shielded_links.h"
#include "sim/ranks/engine_state.h"
#include "sim/symmetry/reduced_job.h"

static bool has_only_single_flows(const EngineSetup *setup)
{
    const PlanTable *table = setup->plan_table;
    for (const PlanSet *set = table->sets; set < table->sets + table->set_count; set++) {
        if (set > table->sets && set->list == set[-1].list)
            continue;
        for (const Plan *plan = set->list->plans; plan < set->list->plans + plan_set_size(set);
             plan++)
            if (plan->flow_count > 0 && !plan_is_one_slice(plan))
                return false;
    }
    return true;
}

static bool run_every_rank(Pool *pool, EngineSetup setup, Outcome *outcome, Error *error)
{
    Pool *scratch = pool_create(pool);
    PlanTable plan_table = plan_table_resolve(scratch, setup.plan_table);
    setup.plan_table = &plan_table;
    bool done = event_loop_run(pool, &setup, outcome, error);
    outcome->class_of_rank =
        numbering_each_alone(pool, NULL, (size_t)setup.job->rank_count).number_of;
    pool_destroy(scratch);
    return done;
}

bool engine_run(Pool *pool, const EngineSetup *setup, Outcome *outcome, Error *error)
{
    if (!job_check(pool, setup->job, error))
        return false;
    bool needs_every_link =
        setup->plan_table->wires || setup->watch.logs_flows || setup->watch.logs_links;
    if (setup->takes_no_shortcuts || needs_every_link || !has_only_single_flows(setup))
        return run_every_rank(pool, *setup, outcome, error);
    Pool *scratch = pool_create(pool);
    Classes classes = symmetry_find(scratch, setup);
    const ReducedJob *reduced = reduced_job_build(scratch, setup, &classes);
    PlanTable plan_table = shielded_links_leave_out(scratch, &reduced->plan_table);
    EngineSetup lean = reduced->setup;
    lean.plan_table = &plan_table;
    Outcome of_classes;
    bool done = event_loop_run(scratch, &lean, &of_classes, error);
    if (done)
        *outcome = reduced_job_expand(pool, reduced, &of_classes);
    bool has_merged = reduced->job.rank_count < setup->job->rank_count;
    pool_destroy(scratch);
    if (done || !has_merged || error->kind != ERROR_CANNOT_FINISH ||
        !progress_goes_on(&setup->progress, 0))
        return done;
    /* A diagnosis has to name real ranks, so it takes a run of them all. */
    EngineSetup every_rank = *setup;
    every_rank.timeline = NULL;
    return run_every_rank(pool, every_rank, outcome, error);
}
