/* Fits a GPU's constants to the published runs, inside the simulator. */
#pragma once

#include "tests/scorecard/training/runs.h"

/*
 * Starts from the preset's values, and returns the fitted ones as cluster keys. Runs whose id holds
 * `left_out` (or NULL) take no part, which shows how a model that was never seen would fare.
 */
bool fit_gpu(Pool *pool, const char *cluster, const TrainingRuns *runs, const char *left_out,
             TextList *keys, Error *error);
