#include "collectives/planning/packet_plan.h"

#include "base/hash.h"
#include "base/hash_index.h"
#include "collectives/library.h"
#include "collectives/timing/step_model.h"
#include "topology/wires.h"

#include <math.h>

static FlowPath *find_ends(Pool *lasting, const Pattern *pattern, const Plan *plan)
{
    FlowPath *paths = pool_array(lasting, FlowPath, plan->flow_count);
    for (size_t i = 0; i < pattern->ends.count; i++) {
        const Connection *connection = &pattern->ends.items[i].connection;
        const Traffic *slice = &plan->flows[i].slice;
        paths[i].from = connection->kind == CONNECTION_FROM_SWITCH ? NO_MEMBER : connection->member;
        paths[i].to = connection->kind == CONNECTION_TO_SWITCH     ? NO_MEMBER
                      : connection->kind == CONNECTION_FROM_SWITCH ? connection->member
                                                                   : connection->peer;
        paths[i].slice_bytes =
            slice->load_count ? slice->connection_bytes * pattern->ends.items[i].channels : 0;
    }
    return paths;
}

Plan step_plan_with_ends(Pool *lasting, const Pattern *pattern, const Pacing *pacing,
                         int64_t call_bytes)
{
    Plan plan = step_plan(lasting, pattern, pacing, call_bytes);
    plan.paths = find_ends(lasting, pattern, &plan);
    return plan;
}

static bool sends_packets(const PatternEdge *edge)
{
    return edge->crosses_network && !edge->touches_switch && edge->legs->load_count > 0;
}

/* The fluid models slow an edge to its busiest link. A real sender knows nothing beyond its own
 * NIC, and what it sends too much of is just what makes the queues. */
static double sending_ns(const Topology *routing, const Pattern *pattern, PatternEdge edge,
                         const Pacing *pacing, int64_t call_bytes)
{
    double own_ns_per_byte = 0;
    double ns_per_byte = 0;
    for (uint32_t i = 0; i < edge.legs->load_count; i++) {
        LinkLoad load = pattern->edge_loads.items[edge.legs->first_load + i];
        LinkLoad total = pattern->loads[load.link];
        double bytes_per_ns = pattern->link_bytes_per_ns[load.link];
        if (topology_link_leaves_switch(routing, total.link))
            continue;
        own_ns_per_byte = larger(own_ns_per_byte, edge.share * load.connections / bytes_per_ns);
        ns_per_byte =
            larger(ns_per_byte, pattern->largest_share * total.connections / bytes_per_ns);
    }
    edge.ns_per_byte = fmin(ns_per_byte, edge.ns_per_byte);
    return larger(pacing_least_slice_ns(pacing, &edge, call_bytes),
                  own_ns_per_byte * (double)call_bytes / (double)pacing->slice_count);
}

static Traffic local_part(Pool *lasting, const Topology *routing, Traffic slice)
{
    LinkLoad *loads = pool_array(lasting, LinkLoad, slice.load_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < slice.load_count; i++)
        if (!link_kind_has_packets(topology_links(routing).kind[slice.loads[i].link]))
            loads[count++] = slice.loads[i];
    return (Traffic){loads, count, slice.connection_bytes, slice.work_ns};
}

typedef struct {
    Pool *pool;
    HashIndex numbers;
    ARRAY(uint32_t) use_counts; /* by number */
    uint64_t *key_of_flow;
} PairKeys;

/* A connection is the same in every call. Flows that take turns share it; others get one each. */
static uint64_t connection_key(PairKeys *keys, const Pattern *pattern, const Flow *flow,
                               size_t index)
{
    const Connection *connection = &pattern->ends.items[index].connection;
    uint32_t ahead = flow->queued_behind;
    if (ahead && keys->key_of_flow[ahead - 1] &&
        pattern->ends.items[ahead - 1].connection.peer == connection->peer)
        return keys->key_of_flow[index] = keys->key_of_flow[ahead - 1];
    uint64_t key = hash_mix(hash_mix((uint64_t)connection->member, (uint64_t)connection->peer),
                            (uint64_t)connection->lane);
    uint32_t number = hash_index_number(&keys->numbers, key);
    if (number == keys->use_counts.count)
        array_push(keys->pool, &keys->use_counts, 0);
    return keys->key_of_flow[index] = hash_mix(key, keys->use_counts.items[number]++);
}

Plan packet_plan(GroupPlanner *planner, const Topology *routing, const Pattern *pattern,
                 const Pacing *pacing, const Call *call, const Choice *choice)
{
    Pool *scratch = pool_create(planner->pool);
    Plan plan = step_plan(planner->lasting, pattern, pacing, call->bytes);
    FlowPath *paths = find_ends(planner->lasting, pattern, &plan);
    double factors[LINK_FACTOR_COUNT];
    planner->group.library->link_factors(&planner->group, choice, factors);
    PairKeys keys = {
        scratch, {.pool = scratch}, .key_of_flow = pool_array(scratch, uint64_t, plan.flow_count)};
    Route *route = &planner->workspace->route;
    Route again = {.pool = scratch};
    Group rehashed = planner->group;
    rehashed.key = hash_mix(rehashed.key, 1);
    Error error;
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const Connection *connection = &pattern->ends.items[i].connection;
        if (!sends_packets(&pattern->edges.items[i]) ||
            !connection_route(&planner->group, routing, connection, route, &error) ||
            !connection_route(&rehashed, routing, connection, &again, &error))
            continue;
        paths[i].sending_ns =
            sending_ns(routing, pattern, pattern->edges.items[i], pacing, call->bytes);
        paths[i].wire_factor = factors[LINK_FABRIC];
        paths[i].nic_factor = larger(1, factors[LINK_NIC] / factors[LINK_FABRIC]);
        paths[i].local = local_part(planner->lasting, routing, plan.flows[i].slice);
        paths[i].pairs = topology_pair_paths(planner->lasting, routing, route, &again,
                                             connection_key(&keys, pattern, &plan.flows[i], i),
                                             &paths[i].pair_count);
    }
    pool_destroy(scratch);
    plan.paths = paths;
    return plan;
}
