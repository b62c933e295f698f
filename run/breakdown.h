/* Where a step's time went, as means over the ranks that add up to the step. */
#pragma once

#include "base/pool.h"
#include "collsim/summary.h"
#include "sim/statistics.h"

cs_step break_down_step(Pool *pool, const RankStatistics *classes, const uint32_t *class_of_rank,
                        int32_t rank_count, int64_t step_ns);
