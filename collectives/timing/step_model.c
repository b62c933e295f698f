#include "collectives/timing/step_model.h"

#include "collectives/timing/graph_model.h"

#include <math.h>

/* The edges at each vertex: those of vertex v are edges[first[v]] up to edges[first[v + 1]]. */
typedef struct {
    uint32_t *first;
    uint32_t *edges;
} Adjacency;

static Adjacency index_edges(Pool *pool, const Pattern *pattern, bool by_source)
{
    const PatternEdge *edges = pattern->edges.items;
    Adjacency index = {pool_array(pool, uint32_t, pattern->vertex_count + 1),
                       pool_array(pool, uint32_t, pattern->edges.count)};
    for (size_t i = 0; i < pattern->edges.count; i++)
        index.first[by_source ? edges[i].from : edges[i].to]++;
    for (int32_t vertex = 0; vertex < pattern->vertex_count; vertex++)
        index.first[vertex + 1] += index.first[vertex];
    for (size_t i = pattern->edges.count; i-- > 0;)
        index.edges[--index.first[by_source ? edges[i].from : edges[i].to]] = (uint32_t)i;
    return index;
}

/* A vertex's edges are in stage order, so a flow's inputs and outputs are runs of them. */
static void link_flows(Pool *lasting, const Pattern *pattern, Flow *flows)
{
    const PatternEdge *edges = pattern->edges.items;
    Adjacency into = index_edges(lasting, pattern, false);
    Adjacency out_of = index_edges(lasting, pattern, true);
    bool is_staged = pattern->shape == SHAPE_PIPELINE;
    for (size_t i = 0; i < pattern->edges.count; i++) {
        uint32_t end = into.first[edges[i].from + 1];
        while (is_staged && end > into.first[edges[i].from] &&
               edges[into.edges[end - 1]].stage >= edges[i].stage)
            end--;
        flows[i].inputs = into.edges + into.first[edges[i].from];
        flows[i].input_count = end - into.first[edges[i].from];

        uint32_t first = out_of.first[edges[i].to];
        while (is_staged && first < out_of.first[edges[i].to + 1] &&
               edges[out_of.edges[first]].stage <= edges[i].stage)
            first++;
        flows[i].outputs = out_of.edges + first;
        flows[i].output_count = out_of.first[edges[i].to + 1] - first;
    }
}

Flow step_flow(const PatternEdge *edge, const Pacing *pacing, int64_t call_bytes)
{
    double bytes_per_slice = (double)call_bytes / (double)pacing->slice_count;
    double work_ns = fmax(pacing_least_slice_ns(pacing, edge, call_bytes),
                          edge->own_ns_per_byte * bytes_per_slice);
    return (Flow){.slice = {.connection_bytes = edge->share * bytes_per_slice, .work_ns = work_ns},
                  .latency_ns = ticks_round(pacing_latency_ns(pacing, edge)),
                  .head_start = pacing->head_start};
}

static void give_loads(Pool *pool, const PatternEdge *edge, const LinkLoad *edge_loads,
                       Traffic *traffic)
{
    traffic->loads = edge_loads + edge->legs->first_load;
    for (int i = 0; i < LEG_COUNT; i++)
        traffic->load_count += edge->legs[i].load_count;
    if (traffic->load_count == edge->legs->load_count)
        return;
    LinkLoad *joined = pool_array(pool, LinkLoad, traffic->load_count);
    traffic->loads = joined;
    for (const Leg *leg = edge->legs; leg < edge->legs + LEG_COUNT; leg++)
        for (uint32_t i = 0; i < leg->load_count; i++)
            *joined++ = edge_loads[leg->first_load + i];
}

const Flow *step_flows(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                       int64_t slice_count, const LinkLoad *edge_loads)
{
    Flow *flows = pool_array(pool, Flow, pattern->edges.count);
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const PatternEdge *edge = &pattern->edges.items[i];
        flows[i] = step_flow(edge, pacing, call_bytes);
        give_loads(pool, edge, edge_loads, &flows[i].slice);
        flows[i].slice_count = slice_count;
    }
    if (pattern->shape == SHAPE_GRAPH)
        graph_link_flows(pool, pattern, flows);
    else if (pattern->shape != SHAPE_DIRECT)
        link_flows(pool, pattern, flows);
    return flows;
}

Plan step_plan(Pool *lasting, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes)
{
    LinkLoad *loads =
        pool_copy(lasting, pattern->edge_loads.items, pattern->edge_loads.count, sizeof *loads);
    for (size_t i = 0; i < pattern->edge_loads.count; i++)
        loads[i].link = pattern->loads[loads[i].link].link;
    return (Plan){.flows =
                      step_flows(lasting, pattern, pacing, call_bytes, pacing->slice_count, loads),
                  .flow_count = (uint32_t)pattern->edges.count,
                  .startup_ns = ticks_round(pacing->startup_ns),
                  .finish_ns = ticks_round(pacing->finish_ns)};
}
