#include "collectives/timing/graph_model.h"

#include <math.h>

static void find_outputs(Pool *pool, const PatternGraph *graph, Flow *flows)
{
    uint32_t *outputs = pool_array(pool, uint32_t, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++)
        flows[graph->inputs.items[i]].output_count++;
    for (size_t i = 0, used = 0; i < graph->orders.count; i++) {
        flows[i].outputs = outputs + used;
        used += flows[i].output_count;
        flows[i].output_count = 0;
    }
    for (size_t i = 0; i < graph->orders.count; i++) {
        for (uint32_t j = 0; j < flows[i].input_count; j++) {
            Flow *input = &flows[flows[i].inputs[j]];
            outputs[input->outputs - outputs + input->output_count++] = (uint32_t)i;
        }
    }
}

void graph_link_flows(Pool *pool, const Pattern *pattern, Flow *flows)
{
    const PatternGraph *graph = &pattern->graph;
    const uint32_t *inputs =
        pool_copy(pool, graph->inputs.items, graph->inputs.count, sizeof *inputs);
    for (size_t i = 0; i < graph->orders.count; i++) {
        const EdgeOrder *order = &graph->orders.items[i];
        Flow *flow = &flows[i];
        flow->slice_count = order->steps;
        flow->inputs = inputs + order->first_input;
        flow->input_count = order->input_count;
        /* A ring's edge is one step ahead of its input; any other waits for its inputs' last. */
        flow->head_start = order->steps > 1 || order->input_count == 0
                               ? 1
                               : 1 - graph->orders.items[*flow->inputs].steps;
        flow->latency_ns = ticks_round((double)flow->latency_ns * graph->latency_factor);
        if (order->queued_behind != NO_EDGE) {
            flow->queued_behind = (uint32_t)order->queued_behind + 1;
            flows[order->queued_behind].next_in_queue = (uint32_t)i + 1;
        }
        if (pattern->edges.items[i].from == pattern->edges.items[i].to) {
            flow->latency_ns = 0;
            flow->slice.connection_bytes = 1;
            flow->slice.work_ns = larger(1, flow->slice.work_ns);
        }
    }
    find_outputs(pool, graph, flows);
}

typedef struct {
    Pool *pool;
    const Pattern *pattern;
    const Pacing *pacing;
    int64_t call_bytes;
    double *link_ns; /* for one step of a stage */
    EdgeTime *ring;
} StageTiming;

static bool is_message_of(const PatternEdge *edge, int32_t stage)
{
    return edge->stage == stage && edge->from != edge->to;
}

static void load_links(const StageTiming *timing, int32_t stage)
{
    const Pattern *pattern = timing->pattern;
    for (uint32_t link = 0; link < pattern->load_count; link++)
        timing->link_ns[link] = 0;
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const PatternEdge *edge = &pattern->edges.items[i];
        for (uint32_t j = 0; is_message_of(edge, stage) && j < edge->legs->load_count; j++) {
            LinkLoad load = pattern->edge_loads.items[edge->legs->first_load + j];
            timing->link_ns[load.link] += (double)timing->call_bytes * edge->share *
                                          load.connections / pattern->link_bytes_per_ns[load.link];
        }
    }
}

static EdgeTime time_in_step(const StageTiming *timing, const PatternEdge *edge)
{
    double slice_ns = pacing_least_slice_ns(timing->pacing, edge, timing->call_bytes);
    for (uint32_t j = 0; j < edge->legs->load_count; j++)
        slice_ns = larger(
            slice_ns,
            timing->link_ns[timing->pattern->edge_loads.items[edge->legs->first_load + j].link]);
    return (EdgeTime){pacing_latency_ns(timing->pacing, edge), slice_ns};
}

static double stage_ns(const StageTiming *timing, int32_t stage)
{
    const Pattern *pattern = timing->pattern;
    load_links(timing, stage);
    double longest_ns = 0;
    for (size_t i = 0; i < pattern->edges.count;) {
        int32_t steps = pattern->graph.orders.items[i].steps;
        size_t size = steps > 1 ? (size_t)steps + 1 : 1;
        if (is_message_of(&pattern->edges.items[i], stage)) {
            for (size_t j = 0; j < size; j++)
                timing->ring[j] = time_in_step(timing, &pattern->edges.items[i + j]);
            longest_ns = larger(
                longest_ns, steps > 1 ? ring_walk_ns(timing->pool, timing->ring, steps + 1, steps)
                                      : timing->ring->latency_ns + timing->ring->slice_ns);
        }
        i += size;
    }
    return longest_ns;
}

/* The longest that one connection is busy, were it alone on its links. */
static double busiest_connection_ns(const StageTiming *timing)
{
    const Pattern *pattern = timing->pattern;
    double *busy_ns = pool_array(timing->pool, double, pattern->edges.count);
    double longest_ns = 0;
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const EdgeOrder *order = &pattern->graph.orders.items[i];
        const PatternEdge *edge = &pattern->edges.items[i];
        busy_ns[i] =
            order->steps * pacing_least_slice_ns(timing->pacing, edge, timing->call_bytes) +
            (order->queued_behind == NO_EDGE ? 0 : busy_ns[order->queued_behind]);
        longest_ns = larger(longest_ns, busy_ns[i]);
    }
    return longest_ns;
}

TimeBounds graph_time_bounds(Pool *pool, const Pattern *pattern, const Pacing *pacing,
                             int64_t call_bytes)
{
    Pool *scratch = pool_create(pool);
    StageTiming timing = {scratch,
                          pattern,
                          pacing,
                          call_bytes,
                          pool_array(scratch, double, pattern->load_count),
                          pool_array(scratch, EdgeTime, pattern->vertex_count)};
    double work_ns = larger(busiest_connection_ns(&timing),
                            pattern->graph.busiest_ns_per_byte * (double)call_bytes);
    TimeBounds bounds = {work_ns, work_ns, pattern->graph.is_in_stages ? 0 : INFINITY, 0};
    int32_t last_stage = pattern->edges.items[pattern->edges.count - 1].stage;
    for (int32_t stage = 0; pattern->graph.is_in_stages && stage <= last_stage; stage++)
        bounds.most_ns += stage_ns(&timing, stage);
    pool_destroy(scratch);
    return bounds;
}
