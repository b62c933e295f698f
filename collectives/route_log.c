#include "collectives/route_log.h"

#include "sim/base/hash.h"

enum { MOST_ROUTES = 1 << 20 };

static uint64_t pair(int32_t high, int32_t low)
{
    return (uint64_t)(uint32_t)high << 32 | (uint32_t)low;
}

void route_log_add(RouteLog *log, const Leg *leg, const Route *route)
{
    log->is_incomplete = log->is_incomplete || !route || log->routes.count == MOST_ROUTES;
    if (log->is_incomplete || !route)
        return;
    uint64_t hash = hash_mix(0, pair(leg->member, leg->peer));
    hash = hash_mix(hash_mix(hash, pair(leg->port, leg->peer_port)),
                    pair((int32_t)leg->kind, leg->lane));
    if (hash_index_number(&log->seen, hash) < log->routes.count)
        return;
    array_push(log->seen.pool, &log->routes,
               (LoggedRoute){*leg, route->kind, (uint32_t)route->hops.count, route->latency_ns});
    for (size_t i = 0; i < route->hops.count; i++)
        array_push(log->seen.pool, &log->hops, route->hops.items[i]);
}

static bool map_link(LinkMap *map, uint32_t logged, uint32_t link)
{
    if (map->links[logged].mapped_in == map->attempt)
        return map->links[logged].image == link;
    if (map->links[link].taken_in == map->attempt)
        return false;
    map->links[logged].image = link;
    map->links[logged].mapped_in = map->links[link].taken_in = map->attempt;
    return true;
}

bool route_log_matches(const RouteLog *log, const Group *group, LinkMap *map)
{
    Route *route = &map->route;
    const RouteHop *expected = log->hops.items;
    LinkTable links = topology_links(group->topology);
    Error unused;
    map->attempt++;
    for (size_t i = 0; i < log->routes.count; i++) {
        const LoggedRoute *logged = &log->routes.items[i];
        if (!leg_route(group, group->topology, &logged->leg, route, &unused) ||
            route->kind != logged->kind || route->hops.count != logged->hop_count ||
            route->latency_ns != logged->latency_ns)
            return false;
        for (const RouteHop *hop = route->hops.items; hop < route->hops.items + route->hops.count;
             hop++, expected++)
            if (hop->share != expected->share ||
                links.kind[hop->link] != links.kind[expected->link] ||
                links.bytes_per_ns[hop->link] != links.bytes_per_ns[expected->link] ||
                !map_link(map, expected->link, hop->link))
                return false;
    }
    return !log->is_incomplete;
}
