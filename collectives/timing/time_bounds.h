/* Closed forms for the time of a call on idle links, from its first slice to its last. */
#pragma once

#include "collectives/timing/pacing.h"

/*
 * A call's edges may share links with each other, and how much they do depends on their timing.
 * The least time has each edge alone on its links; the most has them all sending in step.
 */
typedef struct {
    double work_ns; /* of the busiest link or channel */
    double least_ns;
    double most_ns;
    double first_slice_ns; /* of a pipeline: the most, if it had only one; otherwise 0 */
} TimeBounds;

/* For the first `slice_count` of the pacing's slices. */
TimeBounds time_bounds(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                       int64_t slice_count);

typedef struct {
    double latency_ns;
    double slice_ns;
} EdgeTime;

/* The time of a ring of `size` edges that sends one slice at each step. */
double ring_walk_ns(Pool *pool, const EdgeTime *edges, int64_t size, int64_t steps);
