/* Builds topologies from a line of words, and checks routes against the graph. */
#pragma once

#include "base/io/text_file.h"
#include "tests/support/random_cluster.h"
#include "topology/internal.h"
#include "topology/placed.h"

#include <math.h>
#include <string.h>

/* `words` is a cluster, then any of key=value, a fault, or +PLACEMENT. NULL if it is refused. */
static inline const PlacedTopology *try_place(Pool *pool, int32_t gpus, uint64_t seed,
                                              const char *words, Error *error)
{
    char *fields[64];
    size_t count = split_fields(text_copy(pool, words), fields, COUNT_OF(fields));
    require(count > 0 && count <= COUNT_OF(fields), "bad words: %s", words);
    Cluster cluster;
    TopologyOptions options = {0};
    if (!cluster_load(pool, fields[0], &cluster, error))
        return NULL;
    for (size_t i = 1; i < count; i++) {
        char *mark = strpbrk(fields[i], ":=");
        if (fields[i][0] == '+') {
            options.placement = fields[i] + 1;
        } else if (mark && *mark == '=') {
            *mark = '\0';
            if (!cluster_set(pool, &cluster, fields[i], mark + 1, error))
                return NULL;
        } else {
            array_push(pool, &options.faults, fields[i]);
        }
    }
    PlacedTopology *placed = pool_new(pool, PlacedTopology);
    return topology_place(pool, &cluster, &options, gpus, seed, placed, error) ? placed : NULL;
}

static inline const Topology *try_build(Pool *pool, int32_t gpus, uint64_t seed, const char *words,
                                        Error *error)
{
    const PlacedTopology *placed = try_place(pool, gpus, seed, words, error);
    return placed ? placed->topology : NULL;
}

static inline const PlacedTopology *place_in(Pool *pool, int32_t gpus, uint64_t seed,
                                             const char *words)
{
    Error error;
    const PlacedTopology *placed = try_place(pool, gpus, seed, words, &error);
    require(placed, "%d GPUs of %s: %s", gpus, words, error.message);
    return placed;
}

static inline const Topology *build_in(Pool *pool, int32_t gpus, uint64_t seed, const char *words)
{
    return place_in(pool, gpus, seed, words)->topology;
}

#define place(gpus, ...) place_in(test_pool(), gpus, 0, text_format(test_pool(), __VA_ARGS__))
#define build(gpus, ...) build_in(test_pool(), gpus, 0, text_format(test_pool(), __VA_ARGS__))

static inline const char *refusal_of(int32_t gpus, const char *words)
{
    Error error;
    require(!try_build(test_pool(), gpus, 0, words, &error), "%s was accepted", words);
    assert_int_equal(error.kind, ERROR_BAD_INPUT);
    return text_copy(test_pool(), error.message);
}

static inline Route route_through(const Topology *topology, RouteRequest request)
{
    Route route = {.pool = test_pool()};
    Error error;
    require(topology_route(topology, &request, &route, &error), "%s", error.message);
    return route;
}

static inline Route route_of(const Topology *topology, int32_t from, int32_t to)
{
    return route_through(topology, (RouteRequest){from, to, ANY_NIC, ANY_NIC, 0});
}

static inline const char *names_of(const Topology *topology, Route route)
{
    Text text = {.pool = test_pool()};
    for (size_t i = 0; i < route.hops.count; i++)
        text_append(&text, "%s%s", i ? " " : "",
                    topology_link_name(text.pool, topology, route.hops.items[i].link));
    return text_string(&text);
}

#define assert_route(topology, from, to, names)                                                    \
    assert_string_equal(names_of(topology, route_of(topology, from, to)), names)

static inline double rate_of_link(const Topology *topology, const char *name)
{
    LinkTable links = topology_links(topology);
    for (uint32_t link = 0; link < links.count; link++)
        if (strcmp(topology_link_name(test_pool(), topology, link), name) == 0)
            return links.bytes_per_ns[link];
    fail_at(__FILE__, __LINE__, "no link %s", name);
}

/* Takes off hops that start where none ends. If the hops hold a loop, some remain. */
static inline void check_no_loop(Pool *pool, const Graph *graph, const Route *route)
{
    int *entries = pool_array(pool, int, graph->devices.count);
    bool *is_gone = pool_array(pool, bool, route->hops.count);
    for (size_t i = 0; i < route->hops.count; i++)
        entries[link_to(graph, route->hops.items[i].link)]++;
    for (size_t left = route->hops.count; left > 0;) {
        size_t before = left;
        for (size_t i = 0; i < route->hops.count; i++) {
            uint32_t link = route->hops.items[i].link;
            if (!is_gone[i] && entries[link_from(graph, link)] == 0) {
                is_gone[i] = true;
                entries[link_to(graph, link)]--;
                left--;
            }
        }
        require(left < before, "the route has a loop");
    }
}

/* All of the bytes leave one GPU and reach the other over live links, with no loop. Free links
 * are not on routes, so the devices that they join count as one. */
static inline void check_route(const Topology *topology, int32_t from, int32_t to,
                               const Route *route)
{
    const Graph *graph = &topology->graph;
    Pool *pool = pool_create(test_pool());
    double *is_free = pool_array(pool, double, 2 * graph->pair_count);
    for (uint32_t link = 0; link < 2 * graph->pair_count; link++)
        is_free[link] = link_pair(graph, link)->is_free;
    const int32_t *place = graph_components(pool, graph, is_free, LINKS_ALL, true);
    double *gain = pool_array(pool, double, graph->devices.count);
    gain[place[topology->gpus[from].device]] += 1;
    gain[place[topology->gpus[to].device]] -= 1;
    require(route->hops.count > 0, "the route from %d to %d is empty", from, to);
    for (size_t i = 0; i < route->hops.count; i++) {
        RouteHop hop = route->hops.items[i];
        require(hop.share > 0 && topology->bytes_per_ns[hop.link] > 0, "%d to %d uses a dead link",
                from, to);
        gain[place[link_from(graph, hop.link)]] -= hop.share;
        gain[place[link_to(graph, hop.link)]] += hop.share;
    }
    for (size_t device = 0; device < graph->devices.count; device++)
        require(fabs(gain[device]) < 1e-9, "%d to %d loses bytes: %s", from, to,
                names_of(topology, *route));
    check_no_loop(pool, graph, route);
    pool_destroy(pool);
}

/* A small cluster of any shape, with odd sizes everywhere. */
static inline const char *random_cluster(Random *random, int32_t most_sites)
{
    static const char *const NODES[] = {"dgx-h100", "dgx-1v", "pcie-gen4", "ideal",
                                        "gb200-nvl72 nvlink.domain_nodes=3"};
    static const char *const SHAPES[] = {"single-switch", "fat-tree",  "rail-optimized",
                                         "rail-only",     "dragonfly", "torus"};
    Text text = {.pool = test_pool()};
    text_append(&text, "%s", random_pick(random, NODES));
    text_append(&text, " fabric.kind=%s", random_pick(random, SHAPES));
    text_append(&text, " node.gpus=%d", random_between(random, 1, 5));
    text_append(&text, " node.nics=%d", random_between(random, 1, 4));
    text_append(&text, " fabric.leaf_ports=%d", random_between(random, 1, 5));
    text_append(&text, " fabric.radix=%d", random_between(random, 4, 9));
    text_append(&text, " fabric.oversubscription=%d", random_between(random, 1, 3));
    text_append(&text, " fabric.routing=%s", random_between(random, 0, 1) ? "ecmp" : "adaptive");
    text_append(&text, " fabric.planes=%d",
                random_between(random, 0, 1) ? 1 : random_between(random, 2, 3));
    text_append(&text, " fabric.pod_leaves=%d", random_between(random, 0, 3));
    text_append(&text, " fabric.core_oversubscription=%d", random_between(random, 1, 3));
    text_append(&text, " sites.count=%d",
                random_between(random, 0, 2) ? 1 : random_between(random, 1, most_sites));
    return text_string(&text);
}
