/* Runs a job's programs on a network, and gives every rank's statistics. */
#pragma once

#include "base/error.h"
#include "sim/jitter.h"
#include "sim/network/transfers.h"
#include "sim/progress.h"
#include "sim/slowdown.h"
#include "sim/statistics.h"
#include "sim/timeline.h"

typedef struct {
    const Job *job;
    const PlanTable *plan_table;
    int32_t step_count;
    const SlowdownWindow *slowdown_windows; /* sorted by rank */
    size_t slowdown_window_count;
    /* Or NULL. The switch that each rank's node hangs on, which only helps to find the classes. */
    const int32_t *switch_of_rank;
    Jitter jitter;
    const TimelineObserver *timeline; /* or NULL */
    const SliceObserver *slices;      /* or NULL */
    NetworkWatch watch;
    Progress progress;
    bool no_symmetry;
    bool takes_no_shortcuts; /* for tests: every call by events, every solve in full */
} EngineSetup;

typedef struct {
    RankStatistics *statistics;     /* [step * simulated_ranks + class] */
    const PlanUse *const *plan_use; /* by set, and then by plan */
    uint64_t event_count;
    int32_t simulated_ranks; /* one per class */
    const uint32_t *class_of_rank;
    NetworkReport network;
} Outcome;

/* Fails on a job that job_check refuses, and on a hang, saying who waits for whom. */
bool engine_run(Pool *pool, const EngineSetup *setup, Outcome *outcome, Error *error);
