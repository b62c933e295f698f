/*
 * The step model, the reference: every edge is a flow of its own, which sends slice after slice as
 * the slices that it depends on arrive. Flow i is the pattern's edge i.
 */
#pragma once

#include "collectives/timing/pacing.h"

/* The pattern has kept every edge. The plan goes in `lasting`. */
Plan step_plan(Pool *lasting, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes);

/* An edge's flow, without its loads, its slice count or its ties to the others. */
Flow step_flow(const PatternEdge *edge, const Pacing *pacing, int64_t call_bytes);

/* Flows for the first `slice_count` slices, over the pattern's edge_loads or a renumbered copy. */
const Flow *step_flows(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                       int64_t slice_count, const LinkLoad *edge_loads);
