/*
 * The plan cache. A large job has thousands of communicators but only a few shapes of them: every
 * tensor-parallel group is eight GPUs on one NVSwitch. Planning each one means choosing, routing
 * and timing all its calls again, for a result that differs only in the numbers of its links. So
 * one group of each kind, an "original", is planned. The others share its plans, and keep only
 * their own links (sim/plan_table.h). No tick changes, since planning would repeat the same
 * arithmetic. There are two ways to know that it would.
 *
 * By shape. Mostly the topology can tell from where the GPUs sit (topology/anchors.h), at a cost
 * that does not depend on how many routes there are.
 *
 * By routes. Otherwise faults, hashing or the fabric may bend the routes. The group's layout
 * (islands, ports, rings and calls) is then hashed, and picks a bucket. An original logs each route
 * that it asks for (route_log.h), and a later group asks for the same and compares them hop by hop.
 * Rates, shares and latencies must be equal, and the links must pair up one to one. A group that
 * matches no original becomes one, until the bucket is full. That limit keeps the cache cheap where
 * all groups differ, as under ECMP: a failed match stops at its first odd route.
 */
#pragma once

#include "collectives/choice.h"
#include "collectives/planning/route_log.h"
#include "sim/plan_table.h"

/* What planning gives one communicator. */
typedef struct {
    const PlanList *list;
    const uint32_t *links; /* as in a PlanSet */
    const Choice *choices; /* by plan */
} GroupPlans;

typedef struct PlanCache PlanCache;

/* For plans of the stream model. Whatever it hands out is in `lasting`. `numbers` is room to work
 * in, which others may use between its calls. */
PlanCache *plan_cache_create(Pool *pool, Pool *lasting, const Topology *topology,
                             const int32_t *gpu_of_rank, LinkNumbers *numbers);

typedef enum {
    CACHE_HIT,
    CACHE_WANTS_IT, /* plan the group, and give its plans to plan_cache_keep */
    /* Likewise, but on the model: the last group that it wanted by shape, which this one has too.
     * Stages differ in their calls' sizes, and need not route the same patterns again. */
    CACHE_WANTS_ITS_CALLS,
    CACHE_MISS,
} CacheAnswer;

/* `calls` is a hash of what the group does. A miss means that its shape says nothing. */
CacheAnswer plan_cache_find_by_shape(PlanCache *cache, const Communicator *communicator,
                                     uint64_t calls, GroupPlans *plans);

/* `layout` covers all but its routes. If the cache wants it, *log is where to record those. */
CacheAnswer plan_cache_find_by_routes(PlanCache *cache, const Group *group, uint64_t layout,
                                      GroupPlans *plans, RouteLog **log);

/* Replaces the list, whose loads name real links, with a copy that others can share. */
void plan_cache_keep(PlanCache *cache, GroupPlans *plans);
