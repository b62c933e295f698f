#include "run/simulation.h"

#include "run/domains.h"
#include "run/jobs/join.h"
#include "run/packets.h"

static void time_steps(Pool *pool, Simulation *simulation)
{
    int64_t *step_ns = pool_array(pool, int64_t, simulation->step_count);
    simulation->total_ns = 0;
    for (int32_t step = 0; step < simulation->step_count; step++) {
        int64_t end_ns = simulation->total_ns;
        for (int32_t rank = 0; rank < simulation->request.job->rank_count; rank++)
            end_ns = max_i64(end_ns, simulation_rank(simulation, step, rank)->end_ns -
                                         simulation->request.start_ns);
        step_ns[step] = end_ns - simulation->total_ns;
        simulation->total_ns = end_ns;
    }
    simulation->step_ns = step_ns;
}

static RankStatistics mean_of_steps(const Simulation *simulation, int32_t number, int32_t first)
{
    int32_t count = simulation->step_count - first;
    RankStatistics sum = {0};
    for (int32_t step = first; step < simulation->step_count; step++) {
        const RankStatistics *own = simulation_step_classes(simulation, step) + number;
        sum.end_ns += own->end_ns - own->start_ns;
        sum.computing_ns += own->computing_ns / count;
        sum.communication_ns += own->communication_ns / count;
        sum.overlapped_ns += own->overlapped_ns / count;
        sum.bubble_ns += own->bubble_ns / count;
        for (int group = 0; group < GROUP_KIND_COUNT; group++) {
            sum.group_ns[group] += own->group_ns[group] / count;
            sum.exposed_ns[group] += own->exposed_ns[group] / count;
        }
    }
    sum.end_ns /= count;
    return sum;
}

/* Recorded steps differ from one another, and the first has no step before it to start from. */
static void choose_iteration(Pool *pool, Simulation *simulation)
{
    const Job *job = simulation->request.job;
    int32_t last = simulation->step_count - 1;
    simulation->iteration_ns = simulation->step_ns[last];
    simulation->iteration_classes = simulation_step_classes(simulation, last);
    if (job->recorded_steps <= 2 || last == 0)
        return;
    simulation->iteration_ns = (simulation->total_ns - simulation->step_ns[0]) / last;
    int32_t class_count = simulation->outcome.simulated_ranks;
    RankStatistics *classes = pool_array(pool, RankStatistics, class_count);
    for (int32_t number = 0; number < class_count; number++)
        classes[number] = mean_of_steps(simulation, number, 1);
    simulation->iteration_classes = classes;
}

bool simulation_topology(Pool *pool, const Cluster *cluster, const cs_options *options,
                         int32_t rank_count, PlacedTopology *placed, Error *error)
{
    return topology_place(pool, cluster, &options->topology, rank_count, (uint64_t)options->seed,
                          placed, error);
}

bool simulation_plan(Pool *pool, const PlacedTopology *placed, const SimulationRequest *request,
                     Simulation *simulation, Error *error)
{
    const cs_options *options = request->options;
    const Job *job = request->job;
    *simulation =
        (Simulation){.request = *request,
                     .placed = *placed,
                     .step_count = job->recorded_steps ? job->recorded_steps
                                                       : (int32_t)max_i64(1, options->iterations)};
    if ((int64_t)simulation->step_count * job->rank_count > MOST_RANK_STEPS)
        return bad_input(
            error, "--iterations: %d steps of %d ranks are too many to keep; give at most %d",
            simulation->step_count, job->rank_count, MOST_RANK_STEPS / job->rank_count);
    if (!packets_check_options(&options->collective, job->rank_count, error) ||
        !policy_from_options(pool, &options->collective, &simulation->policy, error))
        return false;
    PlanRequest wanted = {job,
                          placed->topology,
                          placed->placement.gpu_of_rank,
                          &simulation->policy,
                          request->free_groups,
                          request->takes_no_shortcuts,
                          options->progress};
    PlanTable *table = &simulation->plans.plan_table;
    if (!planner_plan_job(pool, &wanted, &simulation->plans, error) ||
        !packets_attach(pool, placed->topology, &options->collective, table, error))
        return false;
    if (!table->wires)
        return true;
    PacketEffort effort = packet_effort_of_job(pool, job, table, simulation->step_count);
    return packet_effort_check(&effort, &options->collective, error);
}

static bool run_engine(Pool *pool, Simulation *simulation, Error *error)
{
    const SimulationRequest *request = &simulation->request;
    const cs_options *options = request->options;
    EngineSetup setup = {.job = request->job,
                         .plan_table = &simulation->plans.plan_table,
                         .step_count = simulation->step_count,
                         .jitter = jitter_with_deviation(options->jitter, (uint64_t)options->seed),
                         .timeline = request->timeline,
                         .watch = request->watch,
                         .progress = options->progress,
                         .no_symmetry = options->no_symmetry,
                         .takes_no_shortcuts = request->takes_no_shortcuts};
    setup.jitter.first_rank = request->first_rank;
    setup.switch_of_rank =
        placement_switch_of_rank(pool, simulation->placed.topology, &simulation->placed.placement);
    if (!request->spares_gpus)
        setup.slowdown_windows =
            placement_slowdown_windows(pool, simulation->placed.topology,
                                       &simulation->placed.placement, &setup.slowdown_window_count);
    const char *lost_node = topology_lost_node(simulation->placed.topology);
    if (!engine_run(pool, &setup, &simulation->outcome, error))
        return lost_node ? failed_in(error, "%s is down", lost_node) : false;
    return true;
}

void simulation_time_steps(Pool *pool, Simulation *simulation)
{
    time_steps(pool, simulation);
    choose_iteration(pool, simulation);
}

bool simulation_run(Pool *pool, Simulation *simulation, Error *error)
{
    if (!(simulation->request.neighbours ? run_among_neighbours : run_engine)(pool, simulation,
                                                                              error))
        return false;
    simulation_time_steps(pool, simulation);
    return true;
}

bool simulation_place(Pool *pool, const SimulationRequest *request, PlacedTopology *placed,
                      Error *error)
{
    cs_options options = *request->options;
    options.topology.block_ranks = domains_block_ranks(request->job, request->cluster);
    options.topology.is_for_routes = options.collective.fidelity != FIDELITY_PACKET;
    return simulation_topology(pool, request->cluster, &options, request->job->rank_count, placed,
                               error);
}

bool simulate(Pool *pool, const SimulationRequest *request, Simulation *simulation, Error *error)
{
    PlacedTopology placed;
    return simulation_place(pool, request, &placed, error) &&
           simulation_plan(pool, &placed, request, simulation, error) &&
           simulation_run(pool, simulation, error);
}

const RankStatistics *simulation_statistics(Pool *pool, const Simulation *simulation)
{
    int32_t rank_count = simulation->request.job->rank_count;
    RankStatistics *all =
        pool_array(pool, RankStatistics, (size_t)simulation->step_count * (size_t)rank_count);
    RankStatistics *next = all;
    for (int32_t step = 0; step < simulation->step_count; step++)
        for (int32_t rank = 0; rank < rank_count; rank++)
            *next++ = *simulation_rank(simulation, step, rank);
    return all;
}

Profile simulation_profile(Pool *pool, const Simulation *simulation)
{
    Pool *scratch = pool_create(pool);
    Profile profile = profile_of_statistics(pool, simulation->request.job,
                                            simulation_statistics(scratch, simulation),
                                            simulation->step_ns, simulation->step_count);
    pool_destroy(scratch);
    return profile;
}
