/* Predicts one series, and keeps what it has worked out for the next prediction. */
#pragma once

#include "studies/calibrate/series.h"

Predictor *predictor_create(Pool *pool);

/* A root pool of its own, so that any thread may work in it. */
Pool *predictor_pool(const Predictor *predictor);

/* After a change to the series' cluster. Only NCCL's costs keep the routes. May be given NULL. */
void predictor_note_change(Predictor *predictor, bool keeps_routes);

/* Whether the samples hold an exact prediction for the cluster as it is. */
bool predictor_is_exact(const Predictor *predictor);

/* Fills in predicted_ns, on the calling thread. */
bool predictor_predict(Pool *pool, Series *series, Effort effort, Error *error);
