/*
 * A route is a leg inside each island and a leg through the network. Each leg is first taken from
 * structure, which is all that a healthy cluster needs. If it meets a dead link it is searched
 * for, and if no way exists between the NICs that were asked for, others of the islands are tried.
 */
#include "topology/built.h"

#include "sim/base/hash.h"

#include <math.h>

/* Hashed routing tries this many other hashes before it searches. */
#define REHASHES 8

static Trip start_trip(const Topology *topology, Route *route, double share)
{
    return (Trip){.graph = &topology->graph,
                  .bytes_per_ns = topology->bytes_per_ns,
                  .fabric_links = &topology->fabric_links,
                  .route = route,
                  .share = share,
                  .is_hashed = topology->cluster.fabric.routing == ROUTING_ECMP};
}

/* Inside an island */

static void follow(Trip *trip, const Node *node, const LocalPath *path, bool backward)
{
    trip->is_blocked |= path->length == 0;
    const uint32_t *links = node->paths->links.items;
    for (uint32_t i = 0; i < path->length; i++)
        trip_cross(trip, backward ? link_reverse(links[path->first + path->length - 1 - i] +
                                                 node->link_offset)
                                  : links[path->first + i] + node->link_offset);
}

static void between_gpus(const Topology *topology, Trip *trip, int32_t from, int32_t to)
{
    const Gpu *sender = &topology->gpus[from];
    const Gpu *receiver = &topology->gpus[to];
    const Node *node = &topology->nodes[sender->node];
    if (sender->node == receiver->node) {
        follow(trip, node, path_to_gpu(node->paths, from - node->first_gpu, to - node->first_gpu),
               false);
    } else if (sender->nvswitch_link != NO_LINK && receiver->nvswitch_link != NO_LINK &&
               link_to(trip->graph, sender->nvswitch_link) ==
                   link_to(trip->graph, receiver->nvswitch_link)) {
        trip_cross(trip, sender->nvswitch_link);
        trip_cross(trip, link_reverse(receiver->nvswitch_link));
    } else {
        trip->is_blocked = true;
    }
}

static bool search_locally(const Topology *topology, Trip *trip, TripMark mark, int32_t from_device,
                           int32_t to_device)
{
    if (!topology->local_links.first)
        return false;
    trip_undo(trip, mark);
    trip_search_path(trip, &topology->local_links, from_device, to_device);
    return !trip->is_blocked;
}

/* From a GPU to a NIC of its island, or back. */
static bool nic_leg(const Topology *topology, Trip *trip, int32_t gpu, int32_t nic, bool outward)
{
    TripMark mark = trip_mark(trip);
    const Node *node = &topology->nodes[topology->nics[nic].node];
    int32_t local_nic = nic - node->first_nic;
    int32_t relay = topology->gpus[gpu].node == topology->nics[nic].node
                        ? gpu
                        : node->first_gpu + (int32_t)fmax(0, node->paths->gpu_of_nic[local_nic]);
    if (outward && relay != gpu)
        between_gpus(topology, trip, gpu, relay);
    follow(trip, node, path_to_nic(node->paths, relay - node->first_gpu, local_nic), !outward);
    if (!outward && relay != gpu)
        between_gpus(topology, trip, relay, gpu);
    int32_t ends[] = {topology->nics[nic].device, topology->gpus[gpu].device};
    return !trip->is_blocked || search_locally(topology, trip, mark, ends[outward], ends[!outward]);
}

static bool route_in_island(const Topology *topology, const RouteRequest *request, Route *route)
{
    Trip trip = start_trip(topology, route, 1);
    const Gpu *sender = &topology->gpus[request->from_gpu];
    between_gpus(topology, &trip, request->from_gpu, request->to_gpu);
    if (trip.is_blocked && !search_locally(topology, &trip, (TripMark){0}, sender->device,
                                           topology->gpus[request->to_gpu].device))
        return false;
    if (route->hops.count == 0) /* all of it was free, but a route is never empty */
        array_push(route->pool, &route->hops, (RouteHop){trip.last_link, 1});
    route->latency_ns = trip.latency_ns;
    route->kind = PATH_NVLINK;
    for (size_t i = 0; i < route->hops.count; i++)
        if (topology->link_kinds[route->hops.items[i].link] == LINK_PCIE)
            route->kind = PATH_PCIE;
    return true;
}

/* Through the network */

static const Site *site_of(const Topology *topology, const Nic *nic)
{
    return &topology->sites[topology->nodes[nic->node].site];
}

static bool are_joined(const Topology *topology, const Nic *from, const Nic *to)
{
    if (from->link == NO_LINK || to->link == NO_LINK || from == to)
        return false;
    if (!topology->reach)
        return true;
    const int32_t *reach =
        site_of(topology, from) == site_of(topology, to) ? topology->site_reach : topology->reach;
    return reach[from->device] == reach[to->device];
}

static void cross_by_structure(const Topology *topology, Trip *trip, const Nic *from, const Nic *to)
{
    const Site *site = site_of(topology, from);
    const Site *far = site_of(topology, to);
    if (site == far) {
        site->fabric.route(&site->fabric, trip, from->port, to->port);
        return;
    }
    if (site->fabric.climb)
        site->fabric.climb(&site->fabric, trip, from->port, true);
    trip_cross(trip, site->links_to_sites[far - topology->sites]);
    if (far->fabric.climb)
        far->fabric.climb(&far->fabric, trip, to->port, false);
}

static bool cross_switches(const Topology *topology, Trip *trip, const Nic *from, const Nic *to)
{
    TripMark mark = trip_mark(trip);
    for (int attempt = 0; attempt <= (trip->is_hashed ? REHASHES : 0); attempt++) {
        cross_by_structure(topology, trip, from, to);
        if (!trip->is_blocked)
            return true;
        trip_undo(trip, mark);
        trip->hash = hash_mix(trip->hash, UINT32_MAX);
    }
    trip_search_fabric(trip, link_to(trip->graph, from->link), link_to(trip->graph, to->link));
    return !trip->is_blocked;
}

static bool network_leg(const Topology *topology, Trip *trip, const Nic *from, const Nic *to,
                        uint64_t connection)
{
    trip_cross(trip, from->link);
    if (from->link == link_reverse(to->link))
        return true;
    int64_t queue_pairs = trip->is_hashed ? topology->cluster.fabric.queue_pairs : 1;
    uint64_t hash = 0;
    if (trip->is_hashed)
        hash = hash_mix(hash_mix(hash_mix(topology->seed, (uint64_t)(from - topology->nics)),
                                 (uint64_t)(to - topology->nics)),
                        connection);
    double start_ns = trip->latency_ns;
    for (int64_t pair = 0; pair < queue_pairs; pair++) {
        Trip part = *trip;
        part.latency_ns = start_ns;
        part.share /= (double)queue_pairs;
        part.hash = trip->is_hashed ? hash_mix(hash, (uint64_t)pair) : 0;
        if (!cross_switches(topology, &part, from, to))
            return false;
        trip->latency_ns = fmax(trip->latency_ns, part.latency_ns);
    }
    trip_cross(trip, link_reverse(to->link));
    return true;
}

static bool try_nics(const Topology *topology, Trip *trip, const RouteRequest *request,
                     int32_t from_nic, int32_t to_nic)
{
    if (from_nic == ANY_NIC || to_nic == ANY_NIC)
        return false;
    const Nic *from = &topology->nics[from_nic];
    const Nic *to = &topology->nics[to_nic];
    if (!are_joined(topology, from, to))
        return false;
    TripMark mark = trip_mark(trip);
    if (nic_leg(topology, trip, request->from_gpu, from_nic, true) &&
        network_leg(topology, trip, from, to, request->connection) &&
        nic_leg(topology, trip, request->to_gpu, to_nic, false))
        return true;
    trip_undo(trip, mark);
    return false;
}

/* The NICs that could stand in for a GPU's usual one, best first. */
typedef struct {
    int32_t usual;
    NicRange own;
    NicRange node;
    int32_t span; /* the power of two that covers the node's NICs */
    NicRange island;
} StandIns;

static bool in_island(const Topology *topology, int32_t node, int32_t island)
{
    return node >= 0 && node < topology->node_count &&
           topology->gpus[topology->nodes[node].first_gpu].island == island;
}

static StandIns stand_ins_for(const Topology *topology, int32_t gpu, int32_t usual)
{
    const Gpu *user = &topology->gpus[gpu];
    const Node *node = &topology->nodes[user->node];
    StandIns nics = {usual,
                     topology_gpu_nics(topology, gpu),
                     {node->first_nic, node->paths->nic_count},
                     1,
                     {0, 0}};
    while (nics.span < nics.node.count)
        nics.span *= 2;
    int32_t first = user->node;
    int32_t last = user->node;
    while (in_island(topology, first - 1, user->island))
        first--;
    while (in_island(topology, last + 1, user->island))
        last++;
    if (first < last) {
        nics.island.first = topology->nodes[first].first_nic;
        nics.island.count = topology->nodes[last].first_nic +
                            topology->nodes[last].paths->nic_count - nics.island.first;
    }
    return nics;
}

static int32_t stand_in_count(const StandIns *nics)
{
    return 1 + nics->own.count + nics->span + nics->island.count;
}

/* Within the node, the order is by exclusive or: the neighbour on the same PCIe switch comes
 * first, and two dead NICs fall on different ones. May be ANY_NIC, which is to be skipped. */
static int32_t nth_stand_in(const StandIns *nics, int32_t nth)
{
    if (nth-- == 0)
        return nics->usual;
    if (nth < nics->own.count)
        return nics->own.first + nth;
    nth -= nics->own.count;
    int32_t home = nics->own.first - nics->node.first;
    if (nth < nics->span)
        return (home ^ nth) < nics->node.count ? nics->node.first + (home ^ nth) : ANY_NIC;
    int32_t place = nics->own.first - nics->island.first + nth - nics->span;
    return nics->island.first + place % nics->island.count;
}

/* The sender changes its NIC before the receiver does, as with NCCL's PXN. */
static bool try_stand_ins(const Topology *topology, Trip *trip, const RouteRequest *request,
                          int32_t from_nic, int32_t to_nic)
{
    StandIns senders = stand_ins_for(topology, request->from_gpu, from_nic);
    StandIns receivers = stand_ins_for(topology, request->to_gpu, to_nic);
    for (int32_t receiver = 0; receiver < stand_in_count(&receivers); receiver++)
        for (int32_t sender = 0; sender < stand_in_count(&senders); sender++)
            if (try_nics(topology, trip, request, nth_stand_in(&senders, sender),
                         nth_stand_in(&receivers, receiver)))
                return true;
    if (!topology->all_links.first)
        return false;
    /* A listed cluster may join two nodes only through a third. */
    trip_search_path(trip, &topology->all_links, topology->gpus[request->from_gpu].device,
                     topology->gpus[request->to_gpu].device);
    return !trip->is_blocked;
}

static NicRange nics_asked_for(const Topology *topology, int32_t gpu, int32_t nic)
{
    NicRange own = nic == ANY_NIC ? topology_gpu_nics(topology, gpu) : (NicRange){nic, 1};
    return own.count > 0 ? own : (NicRange){ANY_NIC, 1};
}

/* A GPU with several NICs of its own uses them all, unless one is named. */
static bool route_over_network(const Topology *topology, const RouteRequest *request, Route *route)
{
    NicRange from = nics_asked_for(topology, request->from_gpu, request->from_nic);
    NicRange to = nics_asked_for(topology, request->to_gpu, request->to_nic);
    int32_t parts = from.count > to.count ? from.count : to.count;
    route->hops.count = 0;
    route->latency_ns = 0;
    route->kind = PATH_NETWORK;
    for (int32_t part = 0; part < parts; part++) {
        Trip trip = start_trip(topology, route, 1.0 / parts);
        int32_t from_nic = from.first + part % from.count;
        int32_t to_nic = to.first + part % to.count;
        if (!try_nics(topology, &trip, request, from_nic, to_nic) &&
            !try_stand_ins(topology, &trip, request, from_nic, to_nic))
            return false;
        route->latency_ns = fmax(route->latency_ns, trip.latency_ns);
    }
    return true;
}

static const char *obstacle(const Topology *topology)
{
    return topology->outage ? topology->outage
                            : "no links join them; add some to the cluster's file";
}

bool topology_route(const Topology *topology, const RouteRequest *request, Route *route,
                    Error *error)
{
    const Gpu *from = &topology->gpus[request->from_gpu];
    const Gpu *to = &topology->gpus[request->to_gpu];
    route->hops.count = 0;
    if (from == to)
        return bad_input(error, "GPU %d needs no route to itself; name two GPUs", request->to_gpu);
    if (from->island == to->island && route_in_island(topology, request, route))
        return true;
    return route_over_network(topology, request, route) ||
           cannot_finish(error, "no route from GPU %d to GPU %d: %s", request->from_gpu,
                         request->to_gpu, obstacle(topology));
}

/* To the switch that reduces */

static bool climb_from_nic(const Topology *topology, Trip *trip, const Nic *nic, bool upward)
{
    const Fabric *fabric = &site_of(topology, nic)->fabric;
    if (upward)
        trip_cross(trip, nic->link);
    if (trip->is_blocked)
        return false;
    /* A leaf passes on one sum for all its nodes. */
    Trip summed = *trip;
    summed.share /= fmax(1, fabric->nodes_per_leaf);
    summed.hash = hash_mix(topology->seed, (uint64_t)nic->port);
    TripMark mark = trip_mark(trip);
    for (int attempt = 0; fabric->climb && attempt <= REHASHES * REHASHES; attempt++) {
        trip_undo(&summed, mark);
        summed.hash = hash_mix(summed.hash, UINT32_MAX);
        fabric->climb(fabric, &summed, nic->port, upward);
        if (!summed.is_blocked)
            break;
    }
    trip->latency_ns = summed.latency_ns;
    if (!upward)
        trip_cross(trip, link_reverse(nic->link));
    return !summed.is_blocked && !trip->is_blocked;
}

static bool reach_fabric_top(const Topology *topology, Trip *trip, int32_t gpu, int32_t usual_nic,
                             bool upward)
{
    StandIns nics = stand_ins_for(topology, gpu, usual_nic);
    for (int32_t nth = 0; nth < stand_in_count(&nics); nth++) {
        int32_t nic = nth_stand_in(&nics, nth);
        trip_undo(trip, (TripMark){0});
        if (nic != ANY_NIC && topology->nics[nic].link != NO_LINK &&
            (!upward || nic_leg(topology, trip, gpu, nic, true)) &&
            climb_from_nic(topology, trip, &topology->nics[nic], upward) &&
            (upward || nic_leg(topology, trip, gpu, nic, false)))
            return true;
    }
    return false;
}

bool topology_route_to_switch(const Topology *topology, int32_t gpu, int32_t nic_or_any,
                              bool upward, Route *route, Error *error)
{
    Trip trip = start_trip(topology, route, 1);
    uint32_t link = topology->gpus[gpu].nvswitch_link;
    route->hops.count = 0;
    route->kind = nic_or_any == ANY_NIC ? PATH_NVLINK : PATH_NETWORK;
    if (nic_or_any != ANY_NIC)
        trip.is_blocked = !reach_fabric_top(topology, &trip, gpu, nic_or_any, upward);
    else if (link != NO_LINK)
        trip_cross(&trip, upward ? link : link_reverse(link));
    else
        return bad_input(error, "GPU %d has no NVSwitch to reduce in; choose another algorithm",
                         gpu);
    route->latency_ns = trip.latency_ns;
    return !trip.is_blocked ||
           cannot_finish(error, "no route from GPU %d to the switch that reduces for it: %s", gpu,
                         obstacle(topology));
}
