/* What a rank did in one step. docs/outputs.md defines each figure. */
#pragma once

#include "sim/strategy.h"

#include <stdint.h>

typedef struct {
    int64_t start_ns; /* the end of the rank's step before, or 0 */
    int64_t end_ns;
    int64_t computing_ns;
    int64_t communication_ns;
    int64_t overlapped_ns;
    int64_t bubble_ns;
    int64_t group_ns[GROUP_KIND_COUNT];   /* time in the group's calls, waiting included */
    int64_t exposed_ns[GROUP_KIND_COUNT]; /* adds up to not overlapped less the bubble */
} RankStatistics;

static inline int64_t statistics_not_overlapped_ns(const RankStatistics *rank)
{
    return rank->communication_ns - rank->overlapped_ns;
}

static inline int64_t statistics_free_ns(const RankStatistics *rank)
{
    return rank->end_ns - rank->start_ns - rank->computing_ns - statistics_not_overlapped_ns(rank);
}

static inline int64_t statistics_stage_ns(const RankStatistics *rank)
{
    return rank->end_ns - rank->start_ns - rank->bubble_ns;
}
