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

/* A slice's times, as of its start. */
typedef struct {
    int64_t stop_ns, arrival_ns;
    double top_rate;
} SliceTimes;

typedef struct {
    int64_t ready_ns;                 /* the earlier stages have delivered */
    int64_t sending_ns, receiving_ns; /* until when */
} VertexTimes;

typedef struct {
    int32_t vertex;
    int64_t time_ns;
} Delivery;

typedef struct {
    Pool *pool;
    ARRAY(Change) changes;
    size_t latest_start, latest_stop; /* among those, plus one */
    bool takes_turns;                 /* no vertex sends two slices at once, or receives two */
    int64_t last_arrival_ns;
} Timetable;

static inline void add_change(Timetable *table, size_t *latest, Change change)
{
    Change *last = *latest ? &table->changes.items[*latest - 1] : NULL;
    if (last && last->order == change.order && last->top_rate == change.top_rate) {
        last->end_edge = change.end_edge;
        return;
    }
    array_push(table->pool, &table->changes, change);
    *latest = table->changes.count;
}

static SliceTimes slice_times(const PatternEdge *edge, const Pacing *pacing, int64_t call_bytes)
{
    Flow flow = step_flow(edge, pacing, call_bytes);
    int64_t stop_ns = work_ticks(flow.slice.work_ns);
    return (SliceTimes){stop_ns, stop_ns + flow.latency_ns, rate_alone(&flow.slice)};
}

/* Ends early with a time past the limit. */
static Timetable make_timetable(Pool *pool, const Pattern *pattern, const Pacing *pacing,
                                int64_t call_bytes)
{
    const PatternEdge *edges = pattern->edges.items;
    VertexTimes *vertices = pool_array(pool, VertexTimes, pattern->vertex_count);
    ARRAY(Delivery) of_stage = {0};
    Timetable table = {pool, .takes_turns = true};
    SliceTimes slice = {0};
    for (uint32_t i = 0; i < pattern->edges.count && table.last_arrival_ns <= TICKS_MAX_NS; i++) {
        bool is_new_stage = i > 0 && edges[i].stage != edges[i - 1].stage;
        while (is_new_stage && of_stage.count > 0) {
            Delivery made = of_stage.items[--of_stage.count];
            vertices[made.vertex].ready_ns = max_i64(vertices[made.vertex].ready_ns, made.time_ns);
        }
        if (i == 0 || !pattern_edges_take_as_long(&edges[i], &edges[i - 1]))
            slice = slice_times(&edges[i], pacing, call_bytes);
        VertexTimes *from = &vertices[edges[i].from];
        VertexTimes *to = &vertices[edges[i].to];
        int64_t start_ns = from->ready_ns;
        int64_t stop_ns = start_ns + slice.stop_ns;
        table.takes_turns &= start_ns >= max_i64(from->sending_ns, to->receiving_ns);
        from->sending_ns = to->receiving_ns = stop_ns;
        array_push(pool, &of_stage, (Delivery){edges[i].to, start_ns + slice.arrival_ns});
        table.last_arrival_ns = max_i64(table.last_arrival_ns, start_ns + slice.arrival_ns);
        add_change(&table, &table.latest_start,
                   (Change){2 * start_ns + 1, i, i + 1, slice.top_rate});
        add_change(&table, &table.latest_stop, (Change){2 * stop_ns, i, i + 1, slice.top_rate});
    }
    return table;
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

/* One slice alone never asks too much of a link, so outer legs that are used in turn need no
 * counting. Edges that share the leg between are counted together. */
static bool apply_change(const Pattern *pattern, LinkRoom *links, const Change *change,
                         bool counts_ends)
{
    const PatternEdge *edges = pattern->edges.items;
    int64_t sign = change->order % 2 ? 1 : -1;
    int64_t copies = 0;
    bool fits = true;
    for (uint32_t i = change->first_edge; i < change->end_edge; i++) {
        const Leg *legs = edges[i].legs;
        if (counts_ends)
            fits = fits && add_demand(pattern, links, legs[LEG_OUT], change->top_rate, sign) &&
                   add_demand(pattern, links, legs[LEG_IN], change->top_rate, sign);
        copies += sign;
        if (i + 1 < change->end_edge &&
            edges[i + 1].legs[LEG_ACROSS].first_load == legs[LEG_ACROSS].first_load)
            continue;
        fits = fits && add_demand(pattern, links, legs[LEG_ACROSS], change->top_rate, copies);
        copies = 0;
    }
    return fits;
}

static bool links_have_room(const Pattern *pattern, Timetable *table)
{
    LinkRoom *links = pool_array(table->pool, LinkRoom, pattern->load_count);
    for (uint32_t i = 0; i < pattern->load_count; i++)
        links[i].capacity = rate_of_link(pattern->link_bytes_per_ns[i]);
    if (table->changes.count > 0)
        qsort(table->changes.items, table->changes.count, sizeof(Change), compare_changes);
    bool counts_ends = !pattern->has_own_ends || !table->takes_turns;
    for (size_t i = 0; i < table->changes.count; i++)
        if (!apply_change(pattern, links, &table->changes.items[i], counts_ends))
            return false;
    return true;
}

bool unhindered_run(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t call_bytes,
                    int64_t *time_ns)
{
    if (pattern->shape != SHAPE_PIPELINE || pacing->head_start > 0)
        return false;
    Timetable table = make_timetable(pool_create(pool), pattern, pacing, call_bytes);
    *time_ns = table.last_arrival_ns;
    bool holds = *time_ns <= TICKS_MAX_NS && links_have_room(pattern, &table);
    pool_destroy(table.pool);
    return holds;
}
