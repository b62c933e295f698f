/*
 * All the lanes of a call, routed over a topology. Its figures are per byte of the call, so one
 * pattern serves every size that makes the same choice.
 */
#pragma once

#include "collectives/choice.h"
#include "collectives/planning/legs.h"
#include "collectives/planning/route_log.h"
#include "sim/plan_table.h"

/* fmax is a call into libm, which is too slow for a loop over edges. */
static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

/* Sums that differ only by the order of their terms come out equal, so links stay alike. */
static inline double drop_last_bits(double value)
{
    double split = value * (0x1p16 + 1);
    return split - (split - value);
}

typedef struct {
    int32_t from; /* vertices are numbered across the lanes */
    int32_t to;
    int32_t stage;
    bool crosses_network;
    bool crosses_cpu; /* on its way to a GPU of the same node */
    bool touches_switch;
    double share; /* of the call's bytes that one of its channels carries */
    double latency_ns;
    double own_ns_per_byte; /* the time of its slowest link, were it alone */
    double ns_per_byte;     /* the same with all the call's traffic on the links */
    /* In units of one of its channels. Only a pipeline that need not keep every edge has any but
     * the first. */
    Leg legs[LEG_COUNT];
} PatternEdge;

static inline bool pattern_edges_take_as_long(const PatternEdge *a, const PatternEdge *b)
{
    return a->latency_ns == b->latency_ns && a->ns_per_byte == b->ns_per_byte &&
           a->own_ns_per_byte == b->own_ns_per_byte && a->share == b->share &&
           a->crosses_network == b->crosses_network && a->crosses_cpu == b->crosses_cpu &&
           a->touches_switch == b->touches_switch;
}

typedef struct {
    Connection connection;
    int32_t channels;
} EdgeEnds;

/* A schedule's graph, over all lanes. Its edges' shares and times are those of one step. */
typedef struct {
    ARRAY(EdgeOrder) orders;
    ARRAY(uint32_t) inputs;
    double latency_factor;
    bool is_in_stages;
    int64_t slice_count;        /* the steps of all edges */
    double connection_share;    /* the most that one channel of one connection carries */
    double busiest_ns_per_byte; /* of any link, with all the call's traffic */
} PatternGraph;

typedef struct {
    Shape shape;
    int32_t steps;
    int32_t vertex_count;
    const char *obstacle; /* why some edge has no route; then nothing else here is set */

    /* Lane by lane, each in its schedule's order. Unless asked to keep them, a direct pattern,
     * which may have N^2 edges, keeps one for each link, as slow as the slowest there. */
    ARRAY(PatternEdge) edges;
    ARRAY(EdgeEnds) ends; /* by edge, if asked to keep them all */
    ARRAY(size_t) lane_ends;
    ARRAY(LinkLoad) edge_loads;      /* here a link is a place in `loads` */
    const double *link_bytes_per_ns; /* likewise */
    bool
        has_own_ends; /* all edges have three legs, and no two vertices share an outer leg's link */
    PatternGraph graph;
    uint64_t form; /* a hash of the above: equal for groups that are laid out alike */

    double largest_share;
    const LinkLoad *loads; /* of the whole call, in units of largest_share */
    uint32_t load_count;
} Pattern;

typedef struct {
    double amount;        /* of all the edges so far */
    double hop_load;      /* of the latest hop over it */
    uint32_t latest_load; /* in edge_loads, plus one */
} LinkSum;

/* Reused from one pattern to the next. */
typedef struct {
    Schedule schedule;
    Route route;
    LinkNumbers numbers; /* of the pattern's links */
    ARRAY(LinkSum) sums; /* by those numbers */
} PatternWorkspace;

PatternWorkspace pattern_workspace(Pool *pool, uint32_t link_count);

/*
 * A link factor is how many bytes' worth of a link's time one byte of data takes. There is one for
 * each LinkKind, and one for a link into a CPU where GPUs of one node talk through it.
 */
enum { FACTOR_INTO_CPU = LINK_KIND_COUNT, FACTOR_BETWEEN_CPUS, LINK_FACTOR_COUNT };

/* An edge as it is routed, before its links are weighed. */
typedef struct {
    int32_t lane, channels;
    const PatternEdge *edge;
    const Connection *connection;
    const Route *route;
} EdgeRouting;

typedef struct {
    const Topology *routing; /* the group's topology, in some epoch */
    const Group *group;
    const Call *call;
    const Choice *choice;
    const double *link_factors; /* from the library */
    RouteLog *log;              /* or NULL */
    bool keep_every_edge;
    void (*on_edge)(void *context, const EdgeRouting *routing); /* or NULL */
    void *context;
} PatternRequest;

/* Which of the link factors applies to a link of this route. */
int pattern_link_factor(const PatternRequest *request, const Route *route, uint32_t link);

/* `loads` and `obstacle` go in `lasting`, and the rest in `pool`. */
Pattern pattern_build(Pool *pool, Pool *lasting, PatternWorkspace *workspace,
                      const PatternRequest *request);
