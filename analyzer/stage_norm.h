/* What is usual for the ranks of a pipeline stage, by measures that a few slow ones cannot move. */
#pragma once

#include "analyzer/profile.h"

/* Healthy GPUs differ by a percent or two. */
#define LEAST_COMPUTE_EXCESS 0.05
enum { SLOW_RANKS_TOLERATED = 3 };

typedef struct {
    int32_t rank_count;             /* those that are present and computed at all */
    double usual_us[TIME_IN_GROUP]; /* per step */
} StageNorm;

/* One for each stage. */
StageNorm *measure_stages(Pool *pool, const Profile *profile);

/* The median, or a lower value where a few slow ranks would be the majority. Reorders. */
double healthy_middle(double *values, size_t count);

static inline bool has_computed(const RankTimes *rank)
{
    return rank->step_count > 0 && rank->us[TIME_COMPUTING] > 0;
}

static inline double per_step_us(const RankTimes *rank, TimeKind time)
{
    return rank->us[time] / rank->step_count;
}
