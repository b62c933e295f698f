#include "collectives/timing/unhindered_run.h"

#include "collectives/timing/step_model.h"
#include "sim/network/rates.h"

#include <stdlib.h>

/* Consecutive edges whose slices all start, or all stop, at one tick and one rate. */
typedef struct {
    int64_t order; /* twice the tick, plus one for a start: stops make room first */
    uint32_t first_edge, end_edge;
    double top_rate;
} Change;

typedef ARRAY(Change) Changes;

static void add_change(Pool *pool, Changes *changes, size_t *latest, Change change)
{
    Change *last = *latest ? &changes->items[*latest - 1] : NULL;
    if (last && last->order == change.order && last->top_rate == change.top_rate) {
        last->end_edge = change.end_edge;
        return;
    }
    array_push(pool, changes, change);
    *latest = changes->count;
}

/* Gives the last arrival, or a time past the limit. */
static int64_t list_changes(Pool *pool, const Pattern *pattern, const Pacing *pacing,
                            int64_t call_bytes, Changes *changes)
{
    const PatternEdge *edges = pattern->edges.items;
    int64_t *ready_ns = pool_array(pool, int64_t, pattern->vertex_count);
    int64_t *arrival_ns = pool_array(pool, int64_t, pattern->edges.count);
    int64_t last_ns = 0;
    size_t latest_start = 0;
    size_t latest_stop = 0;
    Flow flow = {0};
    for (uint32_t first = 0, end = 0; first < pattern->edges.count; first = end) {
        for (; end < pattern->edges.count && edges[end].stage == edges[first].stage; end++) {
            if (end == 0 || !pattern_edges_take_as_long(&edges[end], &edges[end - 1]))
                flow = step_flow(&edges[end], pacing, call_bytes);
            double top_rate = rate_alone(&flow.slice);
            int64_t start_ns = ready_ns[edges[end].from];
            int64_t stop_ns = start_ns + work_ticks(flow.slice.work_ns);
            arrival_ns[end] = stop_ns + flow.latency_ns;
            last_ns = max_i64(last_ns, arrival_ns[end]);
            add_change(pool, changes, &latest_start,
                       (Change){2 * start_ns + 1, end, end + 1, top_rate});
            add_change(pool, changes, &latest_stop, (Change){2 * stop_ns, end, end + 1, top_rate});
        }
        if (last_ns > TICKS_MAX_NS)
            break;
        for (uint32_t i = first; i < end; i++)
            ready_ns[edges[i].to] = max_i64(ready_ns[edges[i].to], arrival_ns[i]);
    }
    return last_ns;
}

static int compare_changes(const void *left, const void *right)
{
    int64_t a = ((const Change *)left)->order;
    int64_t b = ((const Change *)right)->order;
    return (a > b) - (a < b);
}

typedef struct {
    int64_t capacity;
    int64_t demand;
} LinkRoom;

/* False if that is too much for a link. */
static inline bool add_demand(const Pattern *pattern, LinkRoom *links, Leg leg, double top_rate,
                              int64_t copies)
{
    bool fits = true;
    for (uint32_t i = leg.first_load; i < leg.first_load + leg.load_count; i++) {
        const LinkLoad *load = &pattern->edge_loads.items[i];
        LinkRoom *link = &links[load->link];
        link->demand += copies * rate_demanded(top_rate, load, link->capacity);
        fits &= link->demand <= link->capacity;
    }
    return fits;
}

static bool links_have_room(Pool *pool, const Pattern *pattern, Changes *changes)
{
    LinkRoom *links = pool_array(pool, LinkRoom, pattern->load_count);
    for (uint32_t i = 0; i < pattern->load_count; i++)
        links[i].capacity = rate_of_link(pattern->link_bytes_per_ns[i]);
    qsort(changes->items, changes->count, sizeof(Change), compare_changes);
    for (const Change *change = changes->items; change < array_end(changes); change++)
        for (uint32_t i = change->first_edge; i < change->end_edge; i++)
            for (int leg = 0; leg < LEG_COUNT; leg++)
                if (!add_demand(pattern, links, pattern->edges.items[i].legs[leg], change->top_rate,
                                change->order % 2 ? 1 : -1))
                    return false;
    return true;
}

bool unhindered_run(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                    int64_t *time_ns)
{
    if (pattern->shape != SHAPE_PIPELINE || pacing->head_start > 0)
        return false;
    Pool *scratch = pool_create(pool);
    Changes changes = {0};
    *time_ns = list_changes(scratch, pattern, pacing, call_bytes, &changes);
    bool holds = *time_ns <= TICKS_MAX_NS && links_have_room(scratch, pattern, &changes);
    pool_destroy(scratch);
    return holds;
}
