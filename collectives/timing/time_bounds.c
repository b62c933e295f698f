#include "collectives/timing/time_bounds.h"

#include "collectives/timing/graph_model.h"

static double hop_ns(const EdgeTime *edge)
{
    return edge->latency_ns + edge->slice_ns;
}

typedef struct {
    const EdgeTime *edges;
    int64_t size;
    int64_t hops;       /* that one piece of data makes */
    int64_t head_start; /* the pieces that are under way on each edge */
} Ring;

/* The longest walk that moves on at every step. */
static double circling_ns(Ring ring)
{
    int64_t laps = ring.hops / ring.size;
    int64_t rest = ring.hops % ring.size;
    double lap_ns = 0;
    double rest_ns = 0;
    for (int64_t i = 0; i < ring.size; i++) {
        lap_ns += hop_ns(&ring.edges[i]);
        rest_ns += i < rest ? hop_ns(&ring.edges[i]) : 0;
    }
    double longest_rest_ns = rest_ns;
    for (int64_t first = 0, end = rest; first < ring.size; first++) {
        rest_ns += hop_ns(&ring.edges[end]) - hop_ns(&ring.edges[first]);
        longest_rest_ns = larger(longest_rest_ns, rest_ns);
        end = end + 1 < ring.size ? end + 1 : 0;
    }
    return (double)laps * lap_ns + longest_rest_ns;
}

/* The longest walk that queues at edge `slowest`, and moves on wherever a hop takes longer. */
static double queueing_ns(Pool *pool, Ring ring, int64_t slowest)
{
    double step_ns = (double)ring.head_start * ring.edges[slowest].slice_ns;
    double *gain_before_ns = pool_array(pool, double, ring.size + 1); /* best within so many hops */
    double sum_ns = 0;
    for (int64_t i = 1; i <= ring.size; i++) {
        sum_ns += hop_ns(&ring.edges[slowest - i + (slowest < i ? ring.size : 0)]) - step_ns;
        gain_before_ns[i] = larger(gain_before_ns[i - 1], sum_ns);
    }
    int64_t laps = sum_ns > 0 && ring.size > 0 ? max_i64(0, (ring.hops - 1) / ring.size - 1) : 0;
    int64_t hops_left = ring.hops - 1 - laps * ring.size;
    double gain_after_ns = (double)laps * sum_ns;
    double gain_ns = 0;
    for (int64_t i = 0, at = slowest; i <= min_i64(hops_left, ring.size); i++) {
        gain_ns =
            larger(gain_ns, gain_after_ns + gain_before_ns[min_i64(hops_left - i, ring.size)]);
        at = at + 1 < ring.size ? at + 1 : 0;
        gain_after_ns += hop_ns(&ring.edges[at]) - step_ns;
    }
    return (double)ring.hops * step_ns + ring.edges[slowest].latency_ns + gain_ns;
}

/* A slice waits either for the edge before it, or for its own edge to send the slice before. So the
 * last one's history is a walk that at each step moves on round the ring, or stays. */
static double walk_ns(Pool *pool, Ring ring)
{
    int64_t slowest = 0;
    for (int64_t i = 1; i < ring.size; i++)
        slowest = ring.edges[i].slice_ns > ring.edges[slowest].slice_ns ? i : slowest;
    return larger(circling_ns(ring), queueing_ns(pool, ring, slowest));
}

double ring_walk_ns(Pool *pool, const EdgeTime *edges, int64_t size, int64_t steps)
{
    return walk_ns(pool, (Ring){edges, size, steps, 1});
}

static double rings_ns(Pool *pool, const Pattern *pattern, const EdgeTime *times,
                       int64_t slice_count, int64_t head_start)
{
    double longest_ns = 0;
    for (size_t lane = 0, first = 0; lane < pattern->lane_ends.count; lane++) {
        size_t end = pattern->lane_ends.items[lane];
        Ring ring = {times + first, (int64_t)(end - first), slice_count / head_start, head_start};
        longest_ns = larger(longest_ns, walk_ns(pool, ring));
        first = end;
    }
    return longest_ns;
}

typedef struct {
    double first_ns;
    double last_ns;
} Arrivals;

/* The last slice follows the first along some path, and queues behind the rest at one edge of it.
 */
static double pipeline_ns(Pool *pool, const Pattern *pattern, const EdgeTime *times,
                          int64_t slice_count)
{
    const PatternEdge *edges = pattern->edges.items;
    Arrivals *at_vertex = pool_array(pool, Arrivals, pattern->vertex_count);
    ARRAY(Arrivals) of_stage = {0};
    double longest_ns = 0;
    for (size_t first = 0, end = 0; first < pattern->edges.count; first = end) {
        of_stage.count = 0;
        for (; end < pattern->edges.count && edges[end].stage == edges[first].stage; end++) {
            Arrivals in = at_vertex[edges[end].from];
            double queued_ns = in.first_ns + (double)(slice_count - 1) * times[end].slice_ns;
            array_push(pool, &of_stage,
                       (Arrivals){in.first_ns + hop_ns(&times[end]),
                                  larger(in.last_ns, queued_ns) + hop_ns(&times[end])});
        }
        for (size_t i = first; i < end; i++) {
            Arrivals *out = &at_vertex[edges[i].to];
            *out = (Arrivals){larger(out->first_ns, of_stage.items[i - first].first_ns),
                              larger(out->last_ns, of_stage.items[i - first].last_ns)};
            longest_ns = larger(longest_ns, out->last_ns);
        }
    }
    return longest_ns;
}

static double longest_walk_ns(Pool *pool, const Pattern *pattern, const Pacing *pacing,
                              const EdgeTime *times, int64_t slice_count)
{
    if (pattern->shape == SHAPE_RING)
        return rings_ns(pool, pattern, times, slice_count, pacing->head_start);
    if (pattern->shape == SHAPE_PIPELINE)
        return pipeline_ns(pool, pattern, times, slice_count);
    double longest_ns = 0;
    for (size_t i = 0; i < pattern->edges.count; i++)
        longest_ns = larger(longest_ns, hop_ns(&times[i]));
    return longest_ns;
}

TimeBounds time_bounds(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                       int64_t slice_count)
{
    if (pattern->shape == SHAPE_GRAPH)
        return graph_time_bounds(pool, pattern, pacing, call_bytes);
    Pool *scratch = pool_create(pool);
    double bytes_per_slice = (double)call_bytes / (double)pacing->slice_count;
    EdgeTime *alone = pool_array(scratch, EdgeTime, 2 * pattern->edges.count);
    EdgeTime *together = alone + pattern->edges.count;
    TimeBounds bounds = {0};
    bool has_contention = false;
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const PatternEdge *edge = &pattern->edges.items[i];
        if (i > 0 && pattern_edges_take_as_long(edge, edge - 1)) {
            alone[i] = alone[i - 1];
            together[i] = together[i - 1];
            continue;
        }
        double latency_ns = pacing_latency_ns(pacing, edge);
        double least_ns = pacing_least_slice_ns(pacing, edge, call_bytes);
        alone[i] =
            (EdgeTime){latency_ns, larger(least_ns, edge->own_ns_per_byte * bytes_per_slice)};
        together[i] = (EdgeTime){latency_ns, larger(least_ns, edge->ns_per_byte * bytes_per_slice)};
        bounds.work_ns = larger(bounds.work_ns, (double)slice_count * together[i].slice_ns);
        has_contention |= alone[i].slice_ns != together[i].slice_ns;
    }
    bounds.most_ns = longest_walk_ns(scratch, pattern, pacing, together, slice_count);
    bounds.least_ns =
        larger(bounds.work_ns, has_contention
                                   ? longest_walk_ns(scratch, pattern, pacing, alone, slice_count)
                                   : bounds.most_ns);
    pool_destroy(scratch);
    return bounds;
}
