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
    EdgeTime alone, together;
} EdgeTimes;

/* Times one edge after another. Start one with the fields up to `slice_count`. */
typedef struct {
    const Pacing *pacing;
    int64_t call_bytes;
    int64_t slice_count;
    const PatternEdge *last_timed;
    EdgeTimes times; /* of that edge */
    double work_ns;
    bool has_contention;
} EdgeTimer;

static void time_anew(EdgeTimer *timer, const PatternEdge *edge)
{
    const Pacing *pacing = timer->pacing;
    double bytes_per_slice = (double)timer->call_bytes / (double)pacing->slice_count;
    double latency_ns = pacing_latency_ns(pacing, edge);
    double least_ns = pacing_least_slice_ns(pacing, edge, timer->call_bytes);
    EdgeTimes times = {{latency_ns, larger(least_ns, edge->own_ns_per_byte * bytes_per_slice)},
                       {latency_ns, larger(least_ns, edge->ns_per_byte * bytes_per_slice)}};
    timer->last_timed = edge;
    timer->times = times;
    timer->work_ns = larger(timer->work_ns, (double)timer->slice_count * times.together.slice_ns);
    timer->has_contention |= times.alone.slice_ns != times.together.slice_ns;
}

static inline const EdgeTimes *time_edge(EdgeTimer *timer, const PatternEdge *edge)
{
    if (!timer->last_timed || !pattern_edges_take_as_long(edge, timer->last_timed))
        time_anew(timer, edge);
    return &timer->times;
}

/* The longest, with each edge alone on its links and with all together. */
typedef struct {
    double alone_ns, together_ns;
    double first_slice_ns; /* of a pipeline, together */
} Walks;

static Walks ring_walks(Pool *pool, const Pattern *pattern, EdgeTimer *timer)
{
    EdgeTime *alone = pool_array(pool, EdgeTime, 2 * pattern->edges.count);
    EdgeTime *together = alone + pattern->edges.count;
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const EdgeTimes *times = time_edge(timer, &pattern->edges.items[i]);
        alone[i] = times->alone;
        together[i] = times->together;
    }
    int64_t head_start = timer->pacing->head_start;
    double together_ns = rings_ns(pool, pattern, together, timer->slice_count, head_start);
    return (Walks){timer->has_contention
                       ? rings_ns(pool, pattern, alone, timer->slice_count, head_start)
                       : together_ns,
                   together_ns, 0};
}

typedef struct {
    double first_ns;
    double last_ns;
} Arrivals;

/* The last slice follows the first along some path, and queues behind the rest at one edge of it.
 */
static Arrivals pass_on(Arrivals in, const EdgeTime *time, int64_t slice_count)
{
    double queued_ns = in.first_ns + (double)(slice_count - 1) * time->slice_ns;
    return (Arrivals){in.first_ns + hop_ns(time), larger(in.last_ns, queued_ns) + hop_ns(time)};
}

static Arrivals later(Arrivals a, Arrivals b)
{
    return (Arrivals){larger(a.first_ns, b.first_ns), larger(a.last_ns, b.last_ns)};
}

typedef struct {
    int32_t vertex;
    Arrivals alone, together;
} Delivery;

static Walks pipeline_walks(Pool *pool, const Pattern *pattern, EdgeTimer *timer)
{
    const PatternEdge *edges = pattern->edges.items;
    Arrivals *alone = pool_array(pool, Arrivals, 2 * (size_t)pattern->vertex_count);
    Arrivals *together = alone + pattern->vertex_count;
    ARRAY(Delivery) of_stage = {0};
    Walks longest = {0};
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const EdgeTimes *times = time_edge(timer, &edges[i]);
        array_push(
            pool, &of_stage,
            (Delivery){edges[i].to,
                       pass_on(alone[edges[i].from], &times->alone, timer->slice_count),
                       pass_on(together[edges[i].from], &times->together, timer->slice_count)});
        bool ends_stage = i + 1 == pattern->edges.count || edges[i + 1].stage != edges[i].stage;
        while (ends_stage && of_stage.count > 0) {
            const Delivery *made = &of_stage.items[--of_stage.count];
            alone[made->vertex] = later(alone[made->vertex], made->alone);
            together[made->vertex] = later(together[made->vertex], made->together);
            longest = (Walks){larger(longest.alone_ns, made->alone.last_ns),
                              larger(longest.together_ns, made->together.last_ns),
                              larger(longest.first_slice_ns, made->together.first_ns)};
        }
    }
    return longest;
}

static Walks direct_walks(const Pattern *pattern, EdgeTimer *timer)
{
    Walks longest = {0};
    for (size_t i = 0; i < pattern->edges.count; i++) {
        const EdgeTimes *times = time_edge(timer, &pattern->edges.items[i]);
        longest = (Walks){larger(longest.alone_ns, hop_ns(&times->alone)),
                          larger(longest.together_ns, hop_ns(&times->together)), 0};
    }
    return longest;
}

TimeBounds time_bounds(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                       int64_t slice_count)
{
    if (pattern->shape == SHAPE_GRAPH)
        return graph_time_bounds(pool, pattern, pacing, call_bytes);
    Pool *scratch = pool_create(pool);
    EdgeTimer timer = {pacing, call_bytes, .slice_count = slice_count};
    Walks walks = pattern->shape == SHAPE_RING       ? ring_walks(scratch, pattern, &timer)
                  : pattern->shape == SHAPE_PIPELINE ? pipeline_walks(scratch, pattern, &timer)
                                                     : direct_walks(pattern, &timer);
    pool_destroy(scratch);
    return (TimeBounds){timer.work_ns, larger(timer.work_ns, walks.alone_ns), walks.together_ns,
                        walks.first_slice_ns};
}
