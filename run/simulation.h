/*
 * One run, in three stages: build the topology, plan every call on it, and run the engine. A stage
 * only reads what the one before made, so a trace runs the same plans again, and blame plans again
 * on the same topology.
 */
#pragma once

#include "analyzer/profile.h"
#include "collectives/planner.h"
#include "run/options.h"
#include "sim/engine.h"
#include "topology/placed.h"

#define MOST_RANK_STEPS (1 << 25)

typedef struct Simulation Simulation;

/* The jobs that share a cluster, all planned. */
typedef struct {
    const Simulation *jobs;
    size_t count;
    size_t own; /* the place of the job that asks */
} Neighbours;

typedef struct {
    const Job *job;
    const Cluster *cluster;
    const cs_options *options;
    unsigned free_groups;             /* a bit per GroupKind whose calls take no time */
    const TimelineObserver *timeline; /* or NULL; it changes no result */
    NetworkWatch watch;
    bool takes_no_shortcuts; /* for tests, which check that shortcuts change no tick */
    bool spares_gpus;        /* from the faults that slow or stop them */
    /* For a job of a jobs file; otherwise zero. */
    const Neighbours *neighbours;
    int64_t start_ns;
    int32_t first_rank; /* among all the jobs' ranks, so that each has its own jitter */
} SimulationRequest;

struct Simulation {
    SimulationRequest request;
    PlacedTopology placed;
    Policy policy;
    JobPlans plans;
    Outcome outcome;
    int32_t step_count;
    const int64_t *step_ns; /* from the end of the step before, on the rank that ends last */
    int64_t total_ns;
    /* The last step; or, of recorded steps, the mean of those after the first. */
    int64_t iteration_ns;
    const RankStatistics *iteration_classes;
};

/* All three stages. */
bool simulate(Pool *pool, const SimulationRequest *request, Simulation *simulation, Error *error);

/* The first stage, with the placement that the request's job needs. */
bool simulation_place(Pool *pool, const SimulationRequest *request, PlacedTopology *placed,
                      Error *error);
bool simulation_topology(Pool *pool, const Cluster *cluster, const cs_options *options,
                         int32_t rank_count, PlacedTopology *placed, Error *error);
/* The placement and the faults are those of `placed`, whatever the request's options say. */
bool simulation_plan(Pool *pool, const PlacedTopology *placed, const SimulationRequest *request,
                     Simulation *simulation, Error *error);
/* May be repeated on a copy whose request has another timeline or jitter. */
bool simulation_run(Pool *pool, Simulation *simulation, Error *error);

/* Its last part: the times of the steps, from the outcome. */
void simulation_time_steps(Pool *pool, Simulation *simulation);

static inline int64_t simulation_iteration_ns(const Simulation *simulation)
{
    return simulation->iteration_ns;
}

/* By class of rank. */
static inline const RankStatistics *simulation_step_classes(const Simulation *simulation,
                                                            int32_t step)
{
    return simulation->outcome.statistics +
           (size_t)step * (size_t)simulation->outcome.simulated_ranks;
}

static inline const RankStatistics *simulation_rank(const Simulation *simulation, int32_t step,
                                                    int32_t rank)
{
    return &simulation_step_classes(simulation, step)[simulation->outcome.class_of_rank[rank]];
}

/* A copy for every rank: [step * rank_count + rank]. */
const RankStatistics *simulation_statistics(Pool *pool, const Simulation *simulation);

/* Every step, for the analyzer. */
Profile simulation_profile(Pool *pool, const Simulation *simulation);

/* How much a communicator used the plans at one place of its sets, over all steps. */
static inline PlanUse simulation_plan_use(const Simulation *simulation, int32_t communicator,
                                          uint32_t place)
{
    PlanUse total = {0};
    uint32_t set = (uint32_t)communicator;
    do {
        total.calls += simulation->outcome.plan_use[set][place].calls;
        total.elapsed_ns += simulation->outcome.plan_use[set][place].elapsed_ns;
        set = simulation->plans.plan_table.sets[set].next;
    } while (set);
    return total;
}
