/* A profiler's time per rank and communicator, which its table of steps does not hold. */
#pragma once

#include "analyzer/profile.h"

#define ALL_STEPS (-1)

/* Adds the times of one step, or ALL_STEPS, to the ranks that the profile has. */
bool group_times_read(Pool *pool, const char *groups_path, const char *times_path, int64_t step,
                      Profile *profile, Error *error);

/* A sum in which NaN is no record. */
static inline double add_recorded(double sum_us, double time_us)
{
    return isnan(sum_us) ? time_us : isnan(time_us) ? sum_us : sum_us + time_us;
}
