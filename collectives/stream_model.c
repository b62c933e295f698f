#include "collectives/stream_model.h"

#include "collectives/pipeline_time.h"

#include <math.h>

/*
 * The last slice's history is a walk through the ring: it waits either for the edge before, or for
 * its own edge to send the slice before. The longest walk goes round and round, or stays on one
 * edge, or travels to the slowest edge of its stretch and queues there behind the other pieces.
 */
static double ring_ns(const EdgeTime *edges, int64_t size, const Pacing *pacing)
{
    int64_t hops = pacing->slice_count / pacing->head_start;
    double lap_ns = 0;
    double slowest_ns = 0;
    double staying_ns = 0;
    for (int64_t i = 0; i < size; i++) {
        lap_ns += edges[i].latency_ns + edges[i].slice_ns;
        slowest_ns = fmax(slowest_ns, edges[i].slice_ns);
        staying_ns =
            fmax(staying_ns, (double)pacing->slice_count * edges[i].slice_ns + edges[i].latency_ns);
    }
    int64_t part = hops % size;
    int64_t laps = hops / size;
    double part_ns = 0;
    for (int64_t i = 0; i < part; i++)
        part_ns += edges[i].latency_ns + edges[i].slice_ns;
    double longest_part_ns = part_ns;
    for (int64_t first = 0; part > 0 && first < size; first++) {
        const EdgeTime *added = &edges[(first + part) % size];
        part_ns +=
            added->latency_ns + added->slice_ns - edges[first].latency_ns - edges[first].slice_ns;
        longest_part_ns = fmax(longest_part_ns, part_ns);
    }
    double circling_ns =
        (double)laps * lap_ns + longest_part_ns + (double)(pacing->head_start - 1) * slowest_ns;
    return fmax(circling_ns, staying_ns);
}

static double time_alone_ns(Pool *scratch, const Pattern *pattern, const Pacing *pacing,
                            const EdgeTime *edges, int64_t call_bytes)
{
    double longest_ns = 0;
    switch (pattern->shape) {
    case SHAPE_RING:
        for (size_t lane = 0, first = 0; lane < pattern->lane_ends.count; lane++) {
            size_t end = pattern->lane_ends.items[lane];
            longest_ns = fmax(longest_ns, ring_ns(edges + first, (int64_t)(end - first), pacing));
            first = end;
        }
        break;
    case SHAPE_PIPELINE:
        longest_ns = pipeline_ns(scratch, pattern, edges, pacing->slice_count, call_bytes);
        break;
    case SHAPE_DIRECT:
        for (size_t i = 0; i < pattern->edges.count; i++)
            longest_ns = fmax(longest_ns, edges[i].latency_ns + edges[i].slice_ns);
        break;
    }
    return longest_ns;
}

Plan stream_plan(Pool *scratch, Pool *lasting, const Pattern *pattern, const Pacing *pacing,
                 int64_t call_bytes)
{
    Pool *pool = pool_create(scratch);
    double slices = (double)pacing->slice_count;
    double work_ns = 0;
    EdgeTime *edges = pool_array(pool, EdgeTime, pattern->edges.count);
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const PatternEdge *edge = &pattern->edges.items[i];
        double least_ns = pacing_least_slice_ns(pacing, edge, call_bytes);
        edges[i] = (EdgeTime){pacing_latency_ns(pacing, edge), least_ns,
                              fmax(least_ns, edge->ns_per_byte * (double)call_bytes / slices)};
        work_ns = fmax(work_ns, slices * edges[i].slice_ns);
    }
    double alone_ns = time_alone_ns(pool, pattern, pacing, edges, call_bytes);
    pool_destroy(pool);

    Flow *flow = pool_new(lasting, Flow);
    *flow = (Flow){.slice = {pattern->loads, pattern->load_count,
                             pattern->largest_share * (double)call_bytes, work_ns},
                   .slice_count = 1,
                   .latency_ns = max_i64(0, ticks_round(alone_ns) - work_ticks(work_ns))};
    return (Plan){flow, 1, ticks_round(pacing->startup_ns), ticks_round(pacing->finish_ns), NULL};
}

double stream_plan_alone_ns(const Plan *plan)
{
    if (plan->obstacle)
        return INFINITY;
    return (double)(plan->startup_ns + work_ticks(plan->flows->slice.work_ns) +
                    plan->flows->latency_ns + plan->finish_ns);
}
