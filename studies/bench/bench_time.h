/* The time that nccl-tests prints: the mean of several calls that a host thread queues at once. */
#pragma once

#include "collectives/choice.h"
#include "sim/job.h"
#include "sim/plan.h"

enum { DEFAULT_BENCH_ITERATIONS = 20 };

typedef struct {
    int64_t gpus_per_thread;
    int64_t iterations;
} Launching;

typedef struct {
    const Algorithm *algorithm;
    int32_t lane_count;
    int32_t routes;
    double share;
} KnownOverlap;

/* For one group, collective and launching. Start one with `Overlaps overlaps = {.pool = pool};`. */
typedef struct {
    Pool *pool;
    ARRAY(KnownOverlap) known;
} Overlaps;

/* A call's fill is the time that its data takes to reach the last rank. This share of it is
 * missing from the printed mean, as its first ranks start the next call while others are busy. */
double bench_hidden_fill_share(Overlaps *overlaps, const Group *group, const Call *call,
                               const Choice *choice, Launching launching);

/* `running_ns` is a call's time on the GPUs, without its hidden fill. */
double bench_mean_ns(const Cluster *cluster, Launching launching, int32_t channels,
                     double running_ns);

/* nccl-tests' bus bandwidth over its algorithm bandwidth. */
double bench_bus_factor(Collective collective, int64_t ranks);

/* Whether the size is that of all the ranks' shares together. */
bool bench_splits_size(Collective collective);
