/* How long a pipeline, such as a tree, takes on idle links. */
#pragma once

#include "collectives/pattern.h"

typedef struct {
    double latency_ns;
    double least_slice_ns; /* however free its links are */
    double slice_ns;       /* with all the call's edges sending */
} EdgeTime;

double pipeline_ns(Pool *pool, const Pattern *pattern, const EdgeTime *times, int64_t slice_count,
                   int64_t call_bytes);
