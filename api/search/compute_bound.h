/* A first lower bound, from one layer's compute alone. It costs far less than generating a
 * workload. */
#pragma once

#include "workloads/generate/plan.h"

int64_t compute_bound_ns(Pool *pool, const TrainingPlan *plan);
