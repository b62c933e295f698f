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
static void keep_ends(Builder *builder, Connection connection)
{
    if (builder->request->keep_every_edge)
        array_push(builder->pool, &builder->pattern.ends,
                   (EdgeEnds){connection, builder->workspace->schedule.channels});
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

static inline PlacedHop place_hop(Builder *builder, RouteHop hop)
{
    PatternWorkspace *workspace = builder->workspace;
    uint32_t place = link_number(&workspace->numbers, hop.link);
    if (place == workspace->sums.count)
        array_push(workspace->numbers.pool, &workspace->sums, (LinkSum){0});
    return (PlacedHop){place, hop_load(builder, hop)};
}

static PlacedRoute place_route(Builder *builder, const Connection *connection)
{
    PatternWorkspace *workspace = builder->workspace;
    const Route *route = &workspace->route;
    workspace->hops.count = 0;
    for (size_t i = 0; i < route->hops.count; i++) {
        prefetch_later_hop(builder, i, route->hops.items[i].link);
        PlacedHop hop = place_hop(builder, route->hops.items[i]);
        array_push(route->pool, &workspace->hops, hop);
    }
    if (builder->legs)
        legs_learn(builder->legs, connection, route, workspace->hops.items);
    return (PlacedRoute){{{workspace->hops.items, workspace->hops.count}}, route->latency_ns};
}

/* A link that the route crosses more than once gets one load. */
static void keep_edge(Builder *builder, PatternEdge routed, const PlacedRoute *route, double share)
{
    Pattern *pattern = &builder->pattern;
    LinkSum *sums = builder->workspace->sums.items;
    double channels = builder->workspace->schedule.channels;
    routed.first_load = pattern->edge_loads.count;
    for (const Leg *leg = route->legs; leg < route->legs + LEG_COUNT; leg++) {
        for (size_t i = 0; i < leg->hop_count; i++) {
            PlacedHop hop = leg->hops[i];
            LinkSum *sum = &sums[hop.place];
            sum->amount += share * hop.load;
            if (sum->latest_load > routed.first_load) {
                pattern->edge_loads.items[sum->latest_load - 1].connections += channels * hop.load;
                continue;
            }
            array_push(builder->pool, &pattern->edge_loads,
                       (LinkLoad){hop.place, 1, channels * hop.load});
            sum->latest_load = pattern->edge_loads.count;
        }
    }
    routed.load_count = (uint32_t)(pattern->edge_loads.count - routed.first_load);
    array_push(builder->pool, &pattern->edges, routed);
}

/* Keeps one edge for each link, with the largest latency and share of those that cross it. */
static void keep_if_slowest(Builder *builder, const PatternEdge *routed, double share)
{
    PatternWorkspace *workspace = builder->workspace;
    Pattern *pattern = &builder->pattern;
    for (size_t i = 0; i < workspace->route.hops.count; i++) {
        PlacedHop hop = place_hop(builder, workspace->route.hops.items[i]);
        workspace->sums.items[hop.place].amount += share * hop.load;
        if (hop.place == pattern->edges.count)
            array_push(builder->pool, &pattern->edges, (PatternEdge){0});
        PatternEdge *slowest = &pattern->edges.items[hop.place];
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

static bool add_edge(Builder *builder, const Edge *edge, int32_t lane, PatternEdge *routed,
                     double share)
{
    const Schedule *schedule = &builder->workspace->schedule;
    PlacedRoute placed;
    if (schedule->shape == SHAPE_GRAPH && edge->from == edge->to) {
        keep_ends(builder,
                  (Connection){CONNECTION_TO_PEER, edge->from, edge->to, NO_PORT, NO_PORT, lane});
        keep_edge(builder, *routed, &(PlacedRoute){0}, share);
        return true;
    }
    if (schedule->shape == SHAPE_GRAPH)
        lane += schedule->orders.items[edge - schedule->edges.items].channel;
    Connection connection = connection_of(builder, edge, lane);
    keep_ends(builder, connection);
    if (builder->legs && legs_recall(builder->legs, &connection, &placed)) {
        routed->crosses_network = true;
        routed->latency_ns = placed.latency_ns;
    } else if (!route_edge(builder, &connection, lane, routed)) {
        return false;
    } else if (summarises(builder)) {
        keep_if_slowest(builder, routed, share);
        return true;
    } else {
        placed = place_route(builder, &connection);
    }
    keep_edge(builder, *routed, &placed, share);
    return true;
}

/* A log or a watcher must see every route. */
static bool gains_from_legs(const Builder *builder)
{
    enum { LEAST_EDGES_PER_MEMBER = 5 };
    const PatternRequest *request = builder->request;
    size_t least_count = LEAST_EDGES_PER_MEMBER * (size_t)request->group->size;
    return builder->workspace->schedule.edges.count >= least_count && !summarises(builder) &&
           !request->log && !request->on_edge;
}

static bool add_lane(Builder *builder, int32_t lane)
{
    const Schedule *schedule = &builder->workspace->schedule;
    Pattern *pattern = &builder->pattern;
    pattern->shape = schedule->shape;
    pattern->steps = schedule->steps;
    if (!builder->legs && gains_from_legs(builder))
        builder->legs =
            legs_create(builder->pool, builder->request->group, builder->request->routing);
    for (size_t i = 0; i < schedule->edges.count; i++) {
        const Edge *edge = &schedule->edges.items[i];
        double share = schedule_edge_share(schedule, edge);
        PatternEdge routed = {.from = pattern->vertex_count + edge->from,
                              .to = pattern->vertex_count + edge->to,
                              .stage = edge->stage,
                              .share = share / schedule->channels};
        if (!add_edge(builder, edge, lane, &routed, share))
            return false;
        pattern->largest_share = larger(pattern->largest_share, routed.share);
    }
    if (pattern->shape == SHAPE_GRAPH)
        routed_graph_add_lane(builder->pool, pattern, schedule);
    if (pattern->shape != SHAPE_DIRECT)
        pattern->vertex_count +=
            builder->request->group->size + (int32_t)schedule->extra_vertices.count;
    array_push(builder->pool, &pattern->lane_ends, pattern->edges.count);
    return true;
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
    for (size_t i = 0; i < pattern->edges.count; i++) {
        PatternEdge *edge = &pattern->edges.items[i];
        edge->ns_per_byte = summarises(builder) ? ns_per_byte[i] : 0;
        for (uint32_t j = 0; j < edge->load_count; j++) {
            LinkLoad load = pattern->edge_loads.items[edge->first_load + j];
            edge->ns_per_byte = larger(edge->ns_per_byte, ns_per_byte[load.link]);
            edge->own_ns_per_byte = larger(edge->own_ns_per_byte,
                                           edge->share * load.connections / capacities[load.link]);
        }
    }
    pattern->link_bytes_per_ns = capacities;
    pattern->loads = loads;
    pattern->load_count = count;
}

static uint64_t hash_edge(const Pattern *pattern, const PatternEdge *edge)
{
    uint64_t hash = hash_fold(1, (uint64_t)edge->from << 32 | (uint64_t)edge->to);
    hash = hash_fold(hash, (uint64_t)edge->stage << 32 | (uint64_t)edge->load_count << 3 |
                               (uint64_t)edge->crosses_cpu << 2 |
                               (uint64_t)edge->crosses_network << 1 | edge->touches_switch);
    hash = hash_fold(hash, bits_of_real(edge->latency_ns));
    hash = hash_fold(hash, bits_of_real(edge->ns_per_byte));
    hash = hash_fold(hash, bits_of_real(edge->share));
    for (size_t i = edge->first_load; i < edge->first_load + edge->load_count; i++) {
        const LinkLoad *load = &pattern->edge_loads.items[i];
        hash = hash_fold(hash, hash_fold(0, load->link) + bits_of_real(load->connections));
    }
    return hash;
}

static uint64_t hash_form(const Pattern *pattern)
{
    uint64_t form = hash_mix(pattern->shape, pattern->lane_ends.count);
    for (size_t i = 0; i < pattern->edges.count; i++)
        form = hash_mix(form, hash_edge(pattern, &pattern->edges.items[i]));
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
    builder.legs = NULL;
    memset(builder.last_links, 0, sizeof builder.last_links);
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
    workspace->numbers.links.count = workspace->sums.count = 0;
    return builder.pattern;
}
