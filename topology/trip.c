#include "topology/trip.h"

#include "sim/base/hash.h"

#include <math.h>

/* A switch that part of the bytes has reached. */
typedef struct {
    int32_t device;
    double part;
    double latency_ns;
} Arrival;

struct RouteScratch {
    Search *search;
    ARRAY(Arrival) arrivals;
    ARRAY(uint32_t) onward;
};

static RouteScratch *scratch_of(Route *route)
{
    if (!route->scratch) {
        route->scratch = pool_new(route->pool, RouteScratch);
        route->scratch->search = search_create(route->pool);
    }
    return route->scratch;
}

/* Lists the live links that lead nearer to the goal, and returns their total capacity. */
static double find_onward(const Trip *trip, int32_t device, Distance *distance, const void *goal)
{
    RouteScratch *scratch = trip->route->scratch;
    Network network = {trip->graph, *trip->fabric_links, trip->bytes_per_ns};
    double remaining = distance(goal, device);
    double total_bytes_per_ns = 0;
    scratch->onward.count = 0;
    for (uint32_t i = network.adjacency.first[device]; i < network.adjacency.first[device + 1];
         i++) {
        uint32_t link = network.adjacency.links[i];
        double beyond = distance(goal, link_to(trip->graph, link));
        if (beyond < remaining && trip->bytes_per_ns[link] > 0 &&
            beyond + search_step_cost(&network, link) == remaining) {
            array_push(trip->route->pool, &scratch->onward, link);
            total_bytes_per_ns += trip->bytes_per_ns[link];
        }
    }
    return total_bytes_per_ns;
}

/* Paths that meet go on together. Arrivals from `first_pending` on have not been passed on. */
static void arrive(Route *route, size_t first_pending, Arrival arrival)
{
    RouteScratch *scratch = route->scratch;
    for (size_t i = scratch->arrivals.count; i-- > first_pending;) {
        Arrival *earlier = &scratch->arrivals.items[i];
        if (earlier->device == arrival.device) {
            earlier->part += arrival.part;
            earlier->latency_ns = fmax(earlier->latency_ns, arrival.latency_ns);
            return;
        }
    }
    array_push(route->pool, &scratch->arrivals, arrival);
}

void trip_descend(Trip *trip, int32_t from, int32_t to, Distance *distance, const void *goal)
{
    RouteScratch *scratch = scratch_of(trip->route);
    scratch->arrivals.count = 0;
    arrive(trip->route, 0, (Arrival){from, 1, trip->latency_ns});
    for (size_t next = 0; next < scratch->arrivals.count; next++) {
        Arrival at = scratch->arrivals.items[next];
        if (at.device == to) {
            trip->latency_ns = fmax(trip->latency_ns, at.latency_ns);
            continue;
        }
        double total_bytes_per_ns = find_onward(trip, at.device, distance, goal);
        const uint32_t *links = scratch->onward.items;
        size_t count = scratch->onward.count;
        if (count == 0) {
            trip->is_blocked = true;
            return;
        }
        if (trip->is_hashed) {
            links += hash_mix(trip->hash, (uint64_t)at.device) % count;
            count = 1;
            total_bytes_per_ns = trip->bytes_per_ns[*links];
        }
        for (size_t i = 0; i < count; i++) {
            double part = at.part * (trip->bytes_per_ns[links[i]] / total_bytes_per_ns);
            double latency_ns = at.latency_ns + trip_load(trip, links[i], part);
            arrive(trip->route, next + 1,
                   (Arrival){link_to(trip->graph, links[i]), part, latency_ns});
        }
    }
}

static double searched_distance(const void *search, int32_t device)
{
    return search_cost(search, device);
}

/* Searches from the far end, so that the ways back lead there. NULL if there is no way. */
static const Search *search_toward(Trip *trip, const Adjacency *links, int32_t from, int32_t to)
{
    Search *search = scratch_of(trip->route)->search;
    search_run(search, &(Network){trip->graph, *links, trip->bytes_per_ns}, to, from);
    if (isfinite(search_cost(search, from)))
        return search;
    trip->is_blocked = true;
    return NULL;
}

void trip_search_fabric(Trip *trip, int32_t from, int32_t to)
{
    const Search *search = search_toward(trip, trip->fabric_links, from, to);
    if (search)
        trip_descend(trip, from, to, searched_distance, search);
}

void trip_search_path(Trip *trip, const Adjacency *links, int32_t from, int32_t to)
{
    const Search *search = search_toward(trip, links, from, to);
    while (search && from != to) {
        uint32_t link = search_way_back(search, from);
        trip_cross(trip, link);
        from = link_to(trip->graph, link);
    }
}
