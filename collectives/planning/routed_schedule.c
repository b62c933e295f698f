#include "collectives/planning/routed_schedule.h"

#include "base/hash.h"
#include "collectives/library.h"
#include "collectives/planning/routed_graph.h"

#include <string.h>

PatternWorkspace pattern_workspace(Pool *pool, uint32_t link_count)
{
    return (PatternWorkspace){
        .schedule = {.pool = pool},
        .route = {.pool = pool},
        .numbers = {pool, .place_of_link = pool_array(pool, uint32_t, link_count)}};
}

typedef struct {
    Pool *pool;
    PatternWorkspace *workspace;
    const PatternRequest *request;
    LinkTable links;
    Pattern pattern;
    KnownLegs *legs;         /* or NULL */
    uint32_t last_links[16]; /* of the edge before, by hop */
    Error error;
} Builder;

static bool is_switch(Vertex vertex)
{
    return vertex.kind == VERTEX_NVSWITCH || vertex.kind == VERTEX_FABRIC_SWITCH;
}

static Connection connection_of(const Builder *builder, const Edge *edge, int32_t lane)
{
    const Group *group = builder->request->group;
    const Cluster *cluster = group->cluster;
    Vertex from = schedule_vertex(&builder->workspace->schedule, group, edge->from);
    Vertex to = schedule_vertex(&builder->workspace->schedule, group, edge->to);
    if (is_switch(to))
        return (Connection){CONNECTION_TO_SWITCH, from.member,
                            .port = to.kind == VERTEX_NVSWITCH ? NO_PORT : edge->from_port};
    if (is_switch(from))
        return (Connection){CONNECTION_FROM_SWITCH, to.member,
                            .port = from.kind == VERTEX_NVSWITCH ? NO_PORT : edge->to_port};
    lane = cluster->fabric.routing == ROUTING_ECMP ? lane : 0;
    if (group->island_of[from.member] == group->island_of[to.member])
        return (Connection){CONNECTION_TO_PEER, from.member, to.member, NO_PORT, NO_PORT, lane};
    bool by_rail =
        builder->pattern.shape == SHAPE_DIRECT && group->library->uses_pxn && cluster->nccl.pxn;
    return (Connection){by_rail ? CONNECTION_TO_PEER_ON_ITS_RAIL : CONNECTION_TO_PEER,
                        from.member,
                        to.member,
                        edge->from_port,
                        edge->to_port,
                        lane};
}

/* A file that lists its switches has real ones. */
static bool switches_are_cpus(const PatternRequest *request)
{
    const Cluster *cluster = request->group->cluster;
    return cluster->nccl.host.has_switches_as_ports && !cluster->wiring;
}

/* Ends are found by their edge's number, so an edge that stays on its GPU has them too. */
static void keep_ends(Builder *builder, const Connection *connection)
{
    if (builder->request->keep_every_edge)
        array_push(builder->pool, &builder->pattern.ends,
                   (EdgeEnds){*connection, builder->workspace->schedule.channels});
}

static bool route_edge(Builder *builder, const Connection *connection, int32_t lane,
                       PatternEdge *routed)
{
    const PatternRequest *request = builder->request;
    Route *route = &builder->workspace->route;
    bool found =
        connection_route(request->group, request->routing, connection, route, &builder->error);
    if (request->log)
        route_log_add(request->log, connection, found ? route : NULL);
    routed->touches_switch =
        connection->kind == CONNECTION_TO_SWITCH || connection->kind == CONNECTION_FROM_SWITCH;
    routed->crosses_network = route->kind == PATH_NETWORK;
    for (size_t i = 0; found && route->kind == PATH_PCIE && i < route->hops.count; i++)
        routed->crosses_cpu |= switches_are_cpus(request) ||
                               topology_link_cpus(request->routing, route->hops.items[i].link) > 0;
    routed->latency_ns = route->latency_ns;
    if (found && request->on_edge)
        request->on_edge(
            request->context,
            &(EdgeRouting){lane, builder->workspace->schedule.channels, routed, connection, route});
    return found;
}

static bool enters_cpu(const PatternRequest *request, const Route *route, uint32_t link)
{
    if (switches_are_cpus(request))
        return link == route->hops.items[0].link ||
               link == route->hops.items[route->hops.count - 1].link;
    return topology_link_cpus(request->routing, link) == 1;
}

int pattern_link_factor(const PatternRequest *request, const Route *route, uint32_t link)
{
    if (route->kind == PATH_PCIE && topology_link_cpus(request->routing, link) == 2)
        return FACTOR_BETWEEN_CPUS;
    if (route->kind == PATH_PCIE && enters_cpu(request, route, link))
        return FACTOR_INTO_CPU;
    return topology_links(request->routing).kind[link];
}

static inline double hop_load(const Builder *builder, RouteHop hop)
{
    const Route *route = &builder->workspace->route;
    int factor = route->kind == PATH_PCIE ? pattern_link_factor(builder->request, route, hop.link)
                                          : builder->links.kind[hop.link];
    return hop.share * builder->request->link_factors[factor];
}

/* One edge after another mostly moves on by a node, and so does each of its hops. In a large
 * cluster every such link is a cache miss, at strides too many for the processor to follow. */
static inline void prefetch_later_hop(Builder *builder, size_t hop, uint32_t link)
{
    enum { EDGES_AHEAD = 3 };
    uint32_t *last = &builder->last_links[hop % COUNT_OF(builder->last_links)];
    uint32_t later = link + EDGES_AHEAD * (link - *last);
    *last = link;
    if (later >= builder->links.count)
        return;
    __builtin_prefetch(&builder->links.bytes_per_ns[later]);
    __builtin_prefetch(&builder->links.kind[later]);
    __builtin_prefetch(&builder->workspace->numbers.place_of_link[later]);
}

/* Returns the link's place among the pattern's. Inlined, as an all-to-all has millions of hops. */
__attribute__((always_inline)) static inline uint32_t add_hop(Builder *builder, RouteHop hop,
                                                              double share)
{
    PatternWorkspace *workspace = builder->workspace;
    uint32_t place = link_number(&workspace->numbers, hop.link);
    if (place == workspace->sums.count)
        array_push(workspace->numbers.pool, &workspace->sums, (LinkSum){0});
    LinkSum *sum = &workspace->sums.items[place];
    sum->hop_load = hop_load(builder, hop);
    sum->amount += share * sum->hop_load;
    return place;
}

/* A link that the route crosses more than once gets one load. */
static Leg add_loads(Builder *builder, double share)
{
    Pattern *pattern = &builder->pattern;
    PatternWorkspace *workspace = builder->workspace;
    uint32_t first = (uint32_t)pattern->edge_loads.count;
    for (size_t i = 0; i < workspace->route.hops.count; i++) {
        prefetch_later_hop(builder, i, workspace->route.hops.items[i].link);
        uint32_t place = add_hop(builder, workspace->route.hops.items[i], share);
        LinkSum *sum = &workspace->sums.items[place];
        if (sum->latest_load <= first) {
            array_push(builder->pool, &pattern->edge_loads, (LinkLoad){place, 1, 0});
            sum->latest_load = (uint32_t)pattern->edge_loads.count;
        }
        pattern->edge_loads.items[sum->latest_load - 1].connections +=
            workspace->schedule.channels * sum->hop_load;
    }
    return (Leg){first, (uint32_t)pattern->edge_loads.count - first};
}

static void add_known_legs(Builder *builder, const Leg *legs, double share)
{
    LinkSum *sums = builder->workspace->sums.items;
    for (const Leg *leg = legs; leg < legs + LEG_COUNT; leg++) {
        const LinkLoad *loads = builder->pattern.edge_loads.items + leg->first_load;
        for (uint32_t i = 0; i < leg->load_count; i++)
            sums[loads[i].link].amount += share * sums[loads[i].link].hop_load;
    }
}

/* Keeps one edge for each link, with the largest latency and share of those that cross it. */
static void keep_if_slowest(Builder *builder, const PatternEdge *routed, double share)
{
    PatternWorkspace *workspace = builder->workspace;
    Pattern *pattern = &builder->pattern;
    for (size_t i = 0; i < workspace->route.hops.count; i++) {
        uint32_t place = add_hop(builder, workspace->route.hops.items[i], share);
        if (place == pattern->edges.count)
            array_push(builder->pool, &pattern->edges, (PatternEdge){0});
        PatternEdge *slowest = &pattern->edges.items[place];
        slowest->latency_ns = larger(slowest->latency_ns, routed->latency_ns);
        slowest->share = larger(slowest->share, routed->share);
        /* With |=, the compiler reads both flags as one word, and stalls on their fresh stores. */
        if (routed->crosses_network)
            slowest->crosses_network = true;
        if (routed->crosses_cpu)
            slowest->crosses_cpu = true;
    }
}

static bool summarises(const Builder *builder)
{
    return builder->pattern.shape == SHAPE_DIRECT && !builder->request->keep_every_edge;
}

/* Fills in what the edge takes from its route, and adds its loads. */
static bool load_edge(Builder *builder, const Edge *edge, int32_t lane, PatternEdge *routed,
                      double share)
{
    const Schedule *schedule = &builder->workspace->schedule;
    if (schedule->shape == SHAPE_GRAPH && edge->from == edge->to) {
        keep_ends(builder,
                  &(Connection){CONNECTION_TO_PEER, edge->from, edge->to, NO_PORT, NO_PORT, lane});
        return true;
    }
    if (schedule->shape == SHAPE_GRAPH)
        lane += schedule->orders.items[edge - schedule->edges.items].channel;
    Connection connection = connection_of(builder, edge, lane);
    keep_ends(builder, &connection);
    if (builder->legs &&
        legs_recall(builder->legs, &connection, routed->legs, &routed->latency_ns)) {
        routed->crosses_network = true;
        add_known_legs(builder, routed->legs, share);
        return true;
    }
    if (!route_edge(builder, &connection, lane, routed))
        return false;
    if (summarises(builder))
        keep_if_slowest(builder, routed, share);
    else
        routed->legs[0] = add_loads(builder, share);
    if (builder->legs &&
        !legs_learn(builder->legs, &connection, &builder->workspace->route, routed->legs))
        builder->pattern.has_own_ends = false;
    return true;
}

/* A log or a watcher must see every route. */
static bool gains_from_legs(const Builder *builder)
{
    enum { LEAST_EDGES_PER_MEMBER = 5 };
    const PatternRequest *request = builder->request;
    const Schedule *schedule = &builder->workspace->schedule;
    return schedule->shape == SHAPE_PIPELINE &&
           schedule->edges.count >= LEAST_EDGES_PER_MEMBER * (size_t)request->group->size &&
           !request->keep_every_edge && !request->log && !request->on_edge;
}

static bool add_lane(Builder *builder, int32_t lane)
{
    const PatternRequest *request = builder->request;
    const Schedule *schedule = &builder->workspace->schedule;
    Pattern *pattern = &builder->pattern;
    pattern->shape = schedule->shape;
    pattern->steps = schedule->steps;
    builder->legs = gains_from_legs(builder)
                        ? legs_create(builder->pool, request->group, request->routing)
                        : NULL;
    pattern->has_own_ends = builder->legs && lane == 0 && request->group->largest_island == 1 &&
                            schedule->extra_vertices.count == 0;
    if (!summarises(builder))
        array_reserve(builder->pool, &pattern->edges, schedule->edges.count);
    for (size_t i = 0; i < schedule->edges.count; i++) {
        const Edge *edge = &schedule->edges.items[i];
        double share = schedule_edge_share(schedule, edge);
        PatternEdge summarised;
        PatternEdge *routed =
            summarises(builder) ? &summarised : &pattern->edges.items[pattern->edges.count++];
        *routed = (PatternEdge){.from = pattern->vertex_count + edge->from,
                                .to = pattern->vertex_count + edge->to,
                                .stage = edge->stage,
                                .share = share / schedule->channels};
        if (!load_edge(builder, edge, lane, routed, share))
            return false;
        pattern->largest_share = larger(pattern->largest_share, routed->share);
    }
    if (pattern->shape == SHAPE_GRAPH)
        routed_graph_add_lane(builder->pool, pattern, schedule);
    if (pattern->shape != SHAPE_DIRECT)
        pattern->vertex_count +=
            builder->request->group->size + (int32_t)schedule->extra_vertices.count;
    array_push(builder->pool, &pattern->lane_ends, pattern->edges.count);
    return true;
}

typedef struct {
    double together, alone;
} NsPerByte;

static inline NsPerByte weigh_leg(const Pattern *pattern, const double *ns_per_byte, Leg leg,
                                  double share, NsPerByte slowest)
{
    for (uint32_t i = leg.first_load; i < leg.first_load + leg.load_count; i++) {
        LinkLoad load = pattern->edge_loads.items[i];
        slowest.together = larger(slowest.together, ns_per_byte[load.link]);
        slowest.alone =
            larger(slowest.alone, share * load.connections / pattern->link_bytes_per_ns[load.link]);
    }
    return slowest;
}

static void weigh_edges(Pattern *pattern, const double *ns_per_byte)
{
    NsPerByte across = {0};
    for (PatternEdge *edge = pattern->edges.items; edge < array_end(&pattern->edges); edge++) {
        if (edge == pattern->edges.items || edge->share != edge[-1].share ||
            edge->legs[LEG_ACROSS].first_load != edge[-1].legs[LEG_ACROSS].first_load)
            across = weigh_leg(pattern, ns_per_byte, edge->legs[LEG_ACROSS], edge->share,
                               (NsPerByte){0});
        NsPerByte slowest =
            weigh_leg(pattern, ns_per_byte, edge->legs[LEG_OUT], edge->share, across);
        slowest = weigh_leg(pattern, ns_per_byte, edge->legs[LEG_IN], edge->share, slowest);
        edge->ns_per_byte = slowest.together;
        edge->own_ns_per_byte = slowest.alone;
    }
}

static void weigh_links(Builder *builder, Pool *lasting)
{
    Pattern *pattern = &builder->pattern;
    uint32_t count = (uint32_t)builder->workspace->numbers.links.count;
    LinkLoad *loads = pool_array(lasting, LinkLoad, count);
    double *capacities = pool_array(builder->pool, double, 2 * (size_t)count);
    double *ns_per_byte = capacities + count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t link = builder->workspace->numbers.links.items[i];
        double amount = drop_last_bits(builder->workspace->sums.items[i].amount);
        loads[i] = (LinkLoad){link, 1, amount / pattern->largest_share};
        capacities[i] = builder->links.bytes_per_ns[link];
        ns_per_byte[i] = amount / capacities[i];
    }
    pattern->link_bytes_per_ns = capacities;
    if (summarises(builder))
        for (size_t i = 0; i < pattern->edges.count; i++)
            pattern->edges.items[i].ns_per_byte = ns_per_byte[i];
    else
        weigh_edges(pattern, ns_per_byte);
    pattern->loads = loads;
    pattern->load_count = count;
}

static uint64_t hash_edge(const PatternEdge *edge)
{
    uint64_t hash = hash_fold(1, (uint64_t)edge->from << 32 | (uint64_t)edge->to);
    hash = hash_fold(hash, (uint64_t)edge->stage << 3 | (uint64_t)edge->crosses_cpu << 2 |
                               (uint64_t)edge->crosses_network << 1 | edge->touches_switch);
    hash = hash_fold(hash, bits_of_real(edge->latency_ns));
    hash = hash_fold(hash, bits_of_real(edge->ns_per_byte));
    hash = hash_fold(hash, bits_of_real(edge->share));
    for (const Leg *leg = edge->legs; leg < edge->legs + LEG_COUNT; leg++)
        hash = hash_fold(hash, (uint64_t)leg->first_load << 32 | leg->load_count);
    return hash;
}

static uint64_t hash_form(const Pattern *pattern)
{
    uint64_t form = hash_mix(pattern->shape, pattern->lane_ends.count);
    for (size_t i = 0; i < pattern->edges.count; i++)
        form = hash_fold(form, hash_edge(&pattern->edges.items[i]));
    for (const LinkLoad *load = pattern->edge_loads.items; load < array_end(&pattern->edge_loads);
         load++)
        form = hash_fold(form, hash_mix_real(load->link, load->connections));
    for (uint32_t i = 0; i < pattern->load_count; i++)
        form = hash_mix_real(form, pattern->link_bytes_per_ns[i]);
    return form;
}

Pattern pattern_build(Pool *pool, Pool *lasting, PatternWorkspace *workspace,
                      const PatternRequest *request)
{
    Builder builder;
    builder.pool = pool;
    builder.workspace = workspace;
    builder.request = request;
    builder.links = topology_links(request->routing);
    builder.pattern = (Pattern){0};
    memset(builder.last_links, 0, sizeof builder.last_links);
    workspace->numbers.links.count = workspace->sums.count = 0;
    const Algorithm *algorithm = request->choice->algorithm;
    Assignment assignment = choice_assignment(request->choice, request->group, request->call);
    int32_t lane_count = algorithm->lane_count(&assignment);
    bool routed = true;
    for (int32_t lane = 0; routed && lane < lane_count; lane++) {
        algorithm->describe(&assignment, lane, &workspace->schedule);
        routed = add_lane(&builder, lane);
    }
    if (routed) {
        weigh_links(&builder, lasting);
        builder.pattern.form = hash_form(&builder.pattern);
        if (builder.pattern.shape == SHAPE_GRAPH)
            routed_graph_finish(&builder.pattern);
    } else {
        builder.pattern.obstacle = text_copy(lasting, builder.error.message);
    }
    return builder.pattern;
}
