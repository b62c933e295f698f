#include "collectives/timing/stream_model.h"

#include "base/hash.h"
#include "collectives/timing/step_model.h"
#include "collectives/timing/time_bounds.h"
#include "collectives/timing/unhindered_run.h"
#include "sim/network/solo_run.h"

#include <math.h>

/* Bounds this close need no solo run. */
static const double CLOSE_ENOUGH = 1.025;

/* What a solo run may cost, whatever the size of the message and whatever was planned before. */
enum { SOLO_RUN_SLICES = 1 << 15, MOST_SOLO_RUN_EDGES = 1 << 17 };

/* Edges that carry less finish early and leave the larger ones a backlog, which no bound sees. */
static bool is_uneven(const Pattern *pattern)
{
    for (size_t i = 0; i < pattern->edges.count; i++)
        if (pattern->edges.items[i].share * CLOSE_ENOUGH < pattern->largest_share)
            return true;
    return false;
}

typedef struct {
    Pool *pool;
    const Pattern *pattern;
    const Pacing *pacing;
    int64_t call_bytes;
} Timed;

static double play_ns(Timed call, int64_t slice_count)
{
    const Pattern *pattern = call.pattern;
    int64_t time_ns;
    if (slice_count == 1 &&
        unhindered_run(call.pool, pattern, call.pacing, call.call_bytes, &time_ns))
        return (double)time_ns;
    const Flow *flows = step_flows(call.pool, pattern, call.pacing, call.call_bytes, slice_count,
                                   pattern->edge_loads.items);
    return (double)solo_run_ns(call.pool, flows, (uint32_t)pattern->edges.count,
                               pattern->link_bytes_per_ns, pattern->load_count);
}

/* Plays the call's first slices through, and carries what they show over to the rest. */
static double solo_ns(Timed call, TimeBounds whole)
{
    const Pacing *pacing = call.pacing;
    int64_t unit = max_i64(1, pacing->head_start);
    int64_t units = max_i64(1, SOLO_RUN_SLICES / (int64_t)call.pattern->edges.count / unit);
    int64_t played = min_i64(pacing->slice_count, units * unit);
    double part_ns = play_ns(call, played);
    if (played == pacing->slice_count)
        return part_ns;
    double part_most_ns =
        played == 1 && call.pattern->shape == SHAPE_PIPELINE
            ? whole.first_slice_ns
            : time_bounds(call.pool, call.pattern, pacing, call.call_bytes, played).most_ns;
    /* A ring gains something at every step, and a pipeline while it fills and drains. */
    if (call.pattern->shape == SHAPE_RING)
        return fmax(whole.least_ns, whole.most_ns * part_ns / part_most_ns);
    double time_ns = fmax(whole.least_ns, whole.most_ns + part_ns - part_most_ns);
    if (!is_uneven(call.pattern) || played < 4)
        return time_ns;
    int64_t fewer = played / 2;
    double ns_per_slice = (part_ns - play_ns(call, fewer)) / (double)(played - fewer);
    return fmax(time_ns, part_ns + ns_per_slice * (double)(pacing->slice_count - played));
}

/* Where a call's own edges share links, the closed forms can be a factor of two apart. */
bool stream_is_in_doubt(const Pattern *pattern, const Pacing *pacing, TimeBounds bounds)
{
    return pattern->shape != SHAPE_DIRECT && (bounds.most_ns > CLOSE_ENOUGH * bounds.least_ns ||
                                              (is_uneven(pattern) && pacing->slice_count > 1));
}

static StreamTime find_time(Pool *pool, const Pattern *pattern, const Pacing *pacing,
                            int64_t call_bytes)
{
    TimeBounds bounds = time_bounds(pool, pattern, pacing, call_bytes, pacing->slice_count);
    double alone_ns = bounds.most_ns;
    if (pattern->shape == SHAPE_GRAPH) {
        Timed call = {pool_create(pool), pattern, pacing, call_bytes};
        if (!pattern->graph.is_in_stages || pattern->graph.slice_count <= SOLO_RUN_SLICES)
            alone_ns = play_ns(call, 1);
        pool_destroy(call.pool);
    } else if (stream_is_in_doubt(pattern, pacing, bounds)) {
        Timed call = {pool_create(pool), pattern, pacing, call_bytes};
        alone_ns = pattern->edges.count <= MOST_SOLO_RUN_EDGES
                       ? solo_ns(call, bounds)
                       : (bounds.least_ns + bounds.most_ns) / 2;
        pool_destroy(call.pool);
    }
    return (StreamTime){bounds.work_ns,
                        max_i64(0, ticks_round(alone_ns) - work_ticks(bounds.work_ns))};
}

Plan stream_plan(StreamTimes *times, Pool *lasting, const Pattern *pattern, const Pacing *pacing,
                 int64_t call_bytes)
{
    Pool *pool = times->index.pool;
    uint32_t number = hash_index_number(
        &times->index, pacing_hash(hash_mix(pattern->form, (uint64_t)call_bytes), pacing));
    if (number == times->known.count)
        array_push(pool, &times->known, find_time(pool, pattern, pacing, call_bytes));
    StreamTime time = times->known.items[number];
    Flow *flow = pool_new(lasting, Flow);
    *flow = (Flow){.slice = {pattern->loads, pattern->load_count,
                             pattern->largest_share * (double)call_bytes, time.work_ns},
                   .slice_count = 1,
                   .latency_ns = time.latency_ns};
    return (Plan){.flows = flow,
                  .flow_count = 1,
                  .startup_ns = ticks_round(pacing->startup_ns),
                  .finish_ns = ticks_round(pacing->finish_ns),
                  .spreads_latency = pattern->shape != SHAPE_DIRECT};
}

double stream_plan_alone_ns(const Plan *plan)
{
    return plan->obstacle ? INFINITY : (double)plan_alone_ns(plan);
}
