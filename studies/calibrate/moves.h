/* Which of a fit's moves the logs really demand. */
#pragma once

#include "studies/calibrate/fit.h"

bool parameter_has_moved(const Parameter *parameter);

/* One thread that launches for several GPUs adds delays of its own, which pass for the GPUs'. If
 * that is so in every series, the GPUs' latencies stay. */
bool moves_hide_behind_host(const Series *series, size_t count);

/* Takes back the others, and fits the rest again. Those that stay have their uncertainty set. */
bool moves_keep_determined(Pool *pool, const Fit *costs, Error *error);
