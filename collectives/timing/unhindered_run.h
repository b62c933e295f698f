/*
 * A pipeline's first slices often take turns on the links that they share. Each then goes at its
 * top speed, and their time follows without events or sharing, at a tenth of a solo run's cost.
 */
#pragma once

#include "collectives/timing/pacing.h"

/* What a solo run of one slice on each edge would give. False if some link would be contended, or
 * the pattern is no pipeline. */
bool unhindered_run(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                    int64_t *time_ns);
