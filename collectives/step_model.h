/*
 * The step model, the reference: every edge is a flow of its own, which sends slice after slice as
 * the slices that it depends on arrive. Flow i is the pattern's edge i.
 */
#pragma once

#include "collectives/pacing.h"

/* The pattern has kept every edge. The plan goes in `lasting`. */
Plan step_plan(Pool *lasting, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes);
