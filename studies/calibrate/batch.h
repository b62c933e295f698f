/* Works on several series side by side. */
#pragma once

#include "studies/calibrate/series.h"

/* Runs on any thread, with the series' predictor ready. It may write only to its own series and to
 * places that the context keeps for it. */
typedef bool SeriesTask(Pool *pool, Series *series, const void *context, Error *error);

/* For all, or for those that are wanted. The first one's options give the number of threads and the
 * progress callback. */
bool batch_run(Pool *pool, Series *series, size_t count, const bool *is_wanted, SeriesTask *task,
               const void *context, Error *error);
