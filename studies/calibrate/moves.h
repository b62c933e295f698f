/* Which of a fit's moves the logs really demand. */
#pragma once

#include "studies/calibrate/fit.h"

bool parameter_has_moved(const Parameter *parameter);

/* Takes back the others, and fits the rest again. Those that stay have their uncertainty set. */
bool moves_keep_determined(Pool *pool, const Fit *costs, Error *error);
