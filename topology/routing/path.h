/* Builds a route link by link, for one share of a connection's bytes. */
#pragma once

#include "topology/routing/dijkstra.h"

/* Hashed routing tries this many other hashes before it searches. */
#define REHASHES 8

typedef struct {
    const Graph *graph;
    const double *bytes_per_ns;
    int64_t epoch_start_ns; /* with bytes_per_ns, tells one epoch's capacities from another's */
    const Adjacency *fabric_links;
    Route *route;
    double share;
    double latency_ns;
    bool is_hashed; /* one path chosen by `hash`, where otherwise all share the load */
    uint64_t hash;
    int32_t plane;
    uint32_t last_link;
    bool is_blocked; /* it met a dead link */
} Path;

/* path_load, for a caller that knows the link's pair. */
static inline double path_load_pair(Path *path, uint32_t link, const LinkPair *pair, double part)
{
    double bytes_per_ns = path->bytes_per_ns[link];
    path->last_link = link;
    path->is_blocked |= bytes_per_ns == 0;
    if (!pair->is_free || bytes_per_ns < FREE_BYTES_PER_NS)
        array_push(path->route->pool, &path->route->hops, (RouteHop){link, path->share * part});
    return pair->latency_ns;
}

/* Loads a link with part of the path's bytes, and returns the link's latency. */
static inline double path_load(Path *path, uint32_t link, double part)
{
    return path_load_pair(path, link, link_pair(path->graph, link), part);
}

static inline void path_cross(Path *path, uint32_t link)
{
    path->latency_ns += path_load(path, link, 1);
}

/* A point to go back to if what follows is blocked. */
typedef struct {
    size_t hop_count;
    double latency_ns;
} PathMark;

static inline PathMark path_mark(const Path *path)
{
    return (PathMark){path->route->hops.count, path->latency_ns};
}

static inline void path_undo(Path *path, PathMark mark)
{
    path->route->hops.count = mark.hop_count;
    path->latency_ns = mark.latency_ns;
    path->is_blocked = false;
}

/* The cost of the cheapest way from a switch to where the path is going. */
typedef double Distance(const void *goal, int32_t device);

/* Follows the shortest paths between two switches: all of them, each switch dividing its load by
 * the capacity of its links onward, or the one that the hash picks. */
void path_descend(Path *path, int32_t from, int32_t to, Distance *distance, const void *goal);

/* The same with distances from a search over live links. */
void path_search_fabric(Path *path, int32_t from, int32_t to);

/* The one cheapest live path over these links. */
void path_search_cheapest(Path *path, const Adjacency *links, int32_t from, int32_t to);
