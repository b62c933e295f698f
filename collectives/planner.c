#include "collectives/planner.h"

#include "base/hash.h"
#include "collectives/planning/epoch_plans.h"
#include "collectives/planning/plan_cache.h"
#include "collectives/planning/selection.h"

typedef struct {
    Pool *pool;
    Pool *scratch;
    const PlanRequest *request;
    const CallList *call_lists;
    const Choice **choices_of;
    PlanCache *cache; /* or NULL */
    PatternWorkspace workspace;
    StreamTimes times;
    /* Of the cache's model group, with all the patterns that it has routed. Its pool may be NULL.
     */
    GroupPlanner model;
} Planning;

static const LinkLoad NO_LOADS[1];
static const Flow FREE_FLOW = {.slice = {.loads = NO_LOADS, .connection_bytes = 1, .work_ns = 1},
                               .slice_count = 1};

static const Algorithm AS_TRACED = {.name = "traced"};

static const Slot *slot_of(const Planning *planning, int32_t index)
{
    const Job *job = planning->request->job;
    return &job->slots[job->communicators[index].slot];
}

static bool is_free(const Planning *planning, int32_t index)
{
    return planning->request->free_groups >> slot_of(planning, index)->group & 1;
}

static const CallList *calls_of(const Planning *planning, int32_t index)
{
    return call_list_of(planning->call_lists, planning->request->job, index);
}

/* The caller destroys its pool. */
static GroupPlanner open_planner(Planning *planning, Pool *lasting, int32_t index)
{
    const PlanRequest *request = planning->request;
    const Communicator *communicator = &request->job->communicators[index];
    GroupPlanner planner = {.pool = pool_create(planning->scratch),
                            .lasting = lasting,
                            .workspace = &planning->workspace,
                            .times = &planning->times,
                            .policy = request->policy,
                            .kind = slot_of(planning, index)->group};
    if (calls_of(planning, index)->uses_network)
        group_planner_locate(&planner, request->topology, request->gpu_of_rank, communicator->ranks,
                             communicator->size);
    return planner;
}

static bool plan_call(GroupPlanner *planner, const Call *call, bool takes_no_time, Choice *choice,
                      Plan *plan, Error *error)
{
    Candidates candidates;
    if (!call->is_fixed && !selection_choose(planner, call, false, &candidates, error))
        return failed_in(error, "%s group", GROUP_KIND_NAMES[planner->kind]);
    *choice = call->is_fixed ? (Choice){.algorithm = &AS_TRACED} : candidates.winner->choice;
    *plan = call->is_fixed || takes_no_time
                ? (Plan){.flows = &FREE_FLOW, .flow_count = 1}
                : group_planner_plan(planner, planner->group.topology, call, choice,
                                     planner->policy->options->fidelity);
    if (!takes_no_time) /* a free flow takes one tick */
        plan->startup_ns += max_i64(0, call->extra_ns - call->is_fixed);
    return true;
}

static bool plan_calls(const Planning *planning, GroupPlanner *planner, int32_t index,
                       GroupPlans *planned, Error *error)
{
    const CallList *calls = calls_of(planning, index);
    Plan *plans = pool_array(planner->lasting, Plan, calls->count);
    Choice *choices = pool_array(planning->pool, Choice, calls->count);
    for (uint32_t i = 0; i < calls->count; i++)
        if (!plan_call(planner, &slot_of(planning, index)->calls[calls->calls[i]],
                       is_free(planning, index), &choices[i], &plans[i], error))
            return false;
    PlanList *list = pool_new(planner->lasting, PlanList);
    *list = (PlanList){calls, plans, 0};
    *planned = (GroupPlans){list, NULL, choices};
    return true;
}

/* Everything but the routes on which the communicator's plans depend. */
static uint64_t hash_layout(const GroupPlanner *planner, uint64_t calls)
{
    const NcclGraph *graph = &planner->graph;
    uint64_t hash = hash_mix(group_layout_hash(&planner->group), calls);
    hash = hash_mix(hash, 2 * (uint64_t)graph->ring.count + graph->is_all_nvlink);
    return hash_mix_real(hash_mix_real(hash, graph->ring.inside_gbs), graph->tree.inside_gbs);
}

static bool plan_by_routes(Planning *planning, PlanCache *cache, int32_t index, uint64_t calls,
                           GroupPlans *planned, Error *error)
{
    GroupPlanner planner = open_planner(planning, planning->pool, index);
    CacheAnswer answer =
        cache ? plan_cache_find_by_routes(cache, &planner.group, hash_layout(&planner, calls),
                                          planned, &planner.log)
              : CACHE_MISS;
    if (answer == CACHE_WANTS_IT)
        planner.lasting = planner.pool; /* the cache makes its own copy */
    bool is_planned = answer == CACHE_HIT || plan_calls(planning, &planner, index, planned, error);
    if (is_planned && answer == CACHE_WANTS_IT)
        plan_cache_keep(cache, planned);
    pool_destroy(planner.pool);
    return is_planned;
}

static bool plan_on_model(Planning *planning, int32_t index, CacheAnswer answer, Error *error)
{
    GroupPlanner *model = &planning->model;
    if (answer == CACHE_WANTS_IT) {
        pool_destroy(model->pool);
        *model = open_planner(planning, NULL, index);
        model->lasting = model->pool;
    }
    model->kind = slot_of(planning, index)->group;
    GroupPlans planned;
    if (!plan_calls(planning, model, index, &planned, error))
        return false;
    plan_cache_keep(planning->cache, &planned);
    return true;
}

static bool plan_communicator(Planning *planning, int32_t index, GroupPlans *planned, Error *error)
{
    const Job *job = planning->request->job;
    const Communicator *communicator = &job->communicators[index];
    const CallList *list = calls_of(planning, index);
    PlanCache *cache = planning->cache;
    if (!cache || 2 * communicator->size > job->rank_count || !list->uses_network)
        return plan_by_routes(planning, NULL, index, 0, planned, error);
    uint64_t calls = list->hash;
    CacheAnswer answer = plan_cache_find_by_shape(cache, communicator, calls, planned);
    if (answer == CACHE_WANTS_IT || answer == CACHE_WANTS_ITS_CALLS) {
        if (!plan_on_model(planning, index, answer, error))
            return false;
        answer = plan_cache_find_by_shape(cache, communicator, calls, planned);
    }
    return answer == CACHE_HIT || plan_by_routes(planning, cache, index, calls, planned, error);
}

static void replan(void *context, Pool *pool, const Topology *epoch, int32_t index, Plan *plans)
{
    Planning *planning = context;
    const CallList *calls = calls_of(planning, index);
    GroupPlanner planner = open_planner(planning, pool, index);
    for (uint32_t i = 0; i < calls->count; i++)
        if (planning->choices_of[index][i].algorithm != &AS_TRACED && !is_free(planning, index))
            group_planner_replan(&planner, epoch, &slot_of(planning, index)->calls[calls->calls[i]],
                                 &planning->choices_of[index][i], &plans[i]);
    pool_destroy(planner.pool);
}

static bool is_chosen(const Planning *planning, const Algorithm *algorithm)
{
    for (int32_t index = 0; index < planning->request->job->communicator_count; index++)
        for (uint32_t i = 0; i < calls_of(planning, index)->count; i++)
            if (planning->choices_of[index][i].algorithm == algorithm)
                return true;
    return false;
}

/* Otherwise a time from the library's own algorithms would pass for the file's. */
static void warn_of_unused_files(const Planning *planning, const Policy *policy)
{
    for (int group = 0; group < GROUP_KIND_COUNT; group++) {
        const AlgorithmFiles *files = &policy->groups[group].files;
        for (size_t i = 0; i < files->count; i++)
            if (!is_chosen(planning, files->items[i]))
                text_list_note(policy->pool, policy->warnings,
                               "--algo: no call of this workload uses %s, so it has no effect",
                               files->items[i]->name);
    }
}

static bool plan_lasting_sets(Planning *planning, PlanSet *sets, Error *error)
{
    for (int32_t i = 0; i < planning->request->job->communicator_count; i++) {
        GroupPlans planned;
        if (!plan_communicator(planning, i, &planned, error))
            return false;
        sets[i] = (PlanSet){planned.list, planned.links, .communicator = i};
        planning->choices_of[i] = planned.choices;
        if (i % 64 == 0 && !progress_goes_on(&planning->request->progress, 0))
            return cannot_finish(error, "interrupted");
    }
    return true;
}

bool planner_plan_job(Pool *pool, const PlanRequest *request, JobPlans *plans, Error *error)
{
    const Topology *topology = request->topology;
    int32_t count = request->job->communicator_count;
    Fidelity fidelity = request->policy->options->fidelity;
    Pool *scratch = pool_create(pool);
    Planning planning = {.pool = pool,
                         .scratch = scratch,
                         .request = request,
                         .call_lists = call_lists_find(pool, request->job),
                         .choices_of = pool_array(pool, const Choice *, count),
                         .workspace = pattern_workspace(scratch, topology_links(topology).count),
                         .times = {.index = {.pool = scratch}}};
    if (!request->plans_each_anew && fidelity == FIDELITY_STREAM)
        planning.cache = plan_cache_create(scratch, pool, topology, request->gpu_of_rank,
                                           &planning.workspace.numbers);
    PlanSet *sets = pool_array(pool, PlanSet, count);
    Replanner replanner = {replan, &planning, fidelity == FIDELITY_PACKET, request->progress};
    plans->choices = planning.choices_of;
    bool planned = plan_lasting_sets(&planning, sets, error) &&
                   plan_epochs(pool, topology, sets, count, &replanner, &plans->plan_table, error);
    if (planned)
        warn_of_unused_files(&planning, request->policy);
    pool_destroy(scratch);
    return planned;
}

void planner_visit_pairs(Pool *pool, const Topology *topology, const int32_t *gpu_of_rank,
                         const Communicator *communicator, const Call *call, const Choice *choice,
                         PairVisitor *visit, void *context)
{
    if (call->is_fixed)
        return;
    Pool *scratch = pool_create(pool);
    Group group =
        group_locate(scratch, topology, gpu_of_rank, communicator->ranks, communicator->size);
    Assignment assignment = choice_assignment(choice, &group, call);
    Schedule schedule = {.pool = scratch};
    for (int32_t lane = 0; lane < choice->algorithm->lane_count(&assignment); lane++) {
        choice->algorithm->describe(&assignment, lane, &schedule);
        for (size_t i = 0; i < schedule.edges.count; i++) {
            const Edge *edge = &schedule.edges.items[i];
            int32_t from = schedule_vertex(&schedule, &group, edge->from).member;
            int32_t to = schedule_vertex(&schedule, &group, edge->to).member;
            if (from != to)
                visit(context, communicator->ranks[from], communicator->ranks[to],
                      (double)call->bytes * schedule_edge_share(&schedule, edge),
                      group.island_of[from] == group.island_of[to]);
        }
    }
    pool_destroy(scratch);
}
