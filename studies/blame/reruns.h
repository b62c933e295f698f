/* Variants of a run, which are listed first and then simulated side by side, each only once. */
#pragma once

#include "run/simulation.h"
#include "studies/parallel.h"

/* What is taken out of the run. */
typedef struct {
    TextList faults;      /* those of the run's that stay */
    unsigned free_groups; /* as in a SimulationRequest */
    bool no_bubble, no_idle_time, no_jitter;
    bool no_compute; /* and so no slow or stopped GPU */
} Variant;

typedef struct {
    Variant variant;
    int64_t total_ns;
    const int64_t *step_ns; /* NULL until it has been simulated */
    bool is_wanted;
} Rerun;

/* Start one with the fields up to `placed`, which are the run's. */
typedef struct {
    Pool *pool;
    SimulationRequest request;
    PlacedTopology placed;
    ARRAY(Rerun *) known;
    ARRAY(Rerun *) wanted; /* and not yet simulated */
} Reruns;

const Rerun *reruns_ask_for(Reruns *reruns, Variant variant);

/* All that were asked for since the last time. */
bool reruns_simulate(Reruns *reruns, Error *error);

/* Likewise, while the calling thread does `task`, and fails only with that. A variant that fails is
 * left as it was, since it may turn out not to be needed. */
bool reruns_simulate_beside(Reruns *reruns, OwnTask task, Error *error);
