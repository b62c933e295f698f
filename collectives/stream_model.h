/*
 * The stream model: a pipelined collective moves at the pace of its slowest edge, so the whole call
 * is one flow. Its work is the time of that edge, and its latency is the rest of its time alone.
 */
#pragma once

#include "collectives/pacing.h"

/* The plan goes in `lasting`, and points to the pattern's loads. */
Plan stream_plan(Pool *scratch, Pool *lasting, const Pattern *pattern, const Pacing *pacing,
                 int64_t call_bytes);

/* From the last member's arrival to the end, on idle links. Infinite with no route. */
double stream_plan_alone_ns(const Plan *plan);
