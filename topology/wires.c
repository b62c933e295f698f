#include "topology/wires.h"

#include "base/hash.h"
#include "topology/internal.h"

#include <math.h>

static const char *name_device(Pool *pool, const void *graph, int32_t device)
{
    return graph_device_name(pool, graph, device);
}

/* Gives each cable's first wire, or NO_LINK. The cables of one NIC link act as one. */
static const uint32_t *list_wires(Pool *pool, const Graph *graph, Wires *wires)
{
    uint32_t *wire_of_cable = pool_array(pool, uint32_t, graph->cables.count);
    uint32_t *wire_of_pair = pool_array(pool, uint32_t, graph->pair_count); /* plus one */
    Wire *list = pool_array(pool, Wire, 2 * graph->cables.count);
    uint32_t count = 0;
    for (size_t i = 0; i < graph->cables.count; i++) {
        const Cable *cable = &graph->cables.items[i];
        const LinkPair *pair = link_pair(graph, cable->link);
        wire_of_cable[i] = NO_LINK;
        if (!link_kind_has_packets(pair->kind))
            continue;
        if (pair->kind == LINK_FABRIC || !wire_of_pair[cable->link / 2]) {
            wire_of_pair[cable->link / 2] = count + 1;
            for (uint32_t side = 0; side < 2; side++)
                list[count++] = (Wire){cable->link + side,
                                       cable->ends[side],
                                       cable->ends[1 - side],
                                       device_kind(graph, cable->ends[side]) != DEVICE_SWITCH &&
                                           pair->kind == LINK_NIC,
                                       pair->latency_ns,
                                       0};
        }
        wire_of_cable[i] = wire_of_pair[cable->link / 2] - 1;
        list[wire_of_cable[i] + 1].nominal_bytes_per_ns =
            list[wire_of_cable[i]].nominal_bytes_per_ns += cable_bytes_per_ns(graph, cable);
    }
    wires->wires = list;
    wires->count = count;
    return wire_of_cable;
}

/* A link's fitted efficiency already counts the framing, which packets must not pay twice. */
static const double *rates_in_epoch(Pool *pool, const Topology *topology, const Wires *wires,
                                    const uint32_t *wire_of_cable, int64_t start_ns)
{
    const Graph *graph = &topology->graph;
    const PacketSettings *settings = &wires->settings;
    double *rates = pool_array(pool, double, wires->count);
    Pool *scratch = pool_create(pool);
    double *factors = pool_array(scratch, double, graph->cables.count);
    for (size_t i = 0; i < graph->cables.count; i++)
        factors[i] = 1;
    for (size_t at = 0; at < topology->cable_faults.count; at++) {
        const Fault *fault = &topology->cable_faults.items[at];
        for (size_t i = 0; fault_is_active(fault, start_ns) && i < fault->cables.count; i++)
            factors[fault->cables.items[i]] *= fault->factor;
    }
    const double *nominal = graph_nominal_rates(scratch, graph);
    double framing =
        1 + (double)(settings->header_bytes + settings->ack_bytes) / (double)settings->mtu_bytes;
    for (size_t i = 0; i < graph->cables.count; i++) {
        const Cable *cable = &graph->cables.items[i];
        double share =
            fmin(1, framing * topology->healthy_bytes_per_ns[cable->link] / nominal[cable->link]);
        if (wire_of_cable[i] != NO_LINK)
            rates[wire_of_cable[i] + 1] = rates[wire_of_cable[i]] +=
                cable_bytes_per_ns(graph, cable) * factors[i] * share;
    }
    pool_destroy(scratch);
    return rates;
}

const Wires *topology_wires(Pool *pool, const Topology *topology, bool simulates_every_packet,
                            Error *error)
{
    static const PacketFamily FAMILIES[] = {
        [TRANSPORT_IB] = PACKETS_OF_INFINIBAND,
        [TRANSPORT_ROCE] = PACKETS_OF_ROCE,
        [TRANSPORT_EFA] = PACKETS_OF_UEC,
        [TRANSPORT_UEC] = PACKETS_OF_UEC,
    };
    topology = topology_with_cables(pool, topology);
    const Cluster *cluster = &topology->cluster;
    Wires *wires = pool_new(pool, Wires);
    *wires = (Wires){.device_count = (int32_t)topology->graph.devices.count,
                     .settings = cluster->packet,
                     .seed = hash_mix(topology->seed, 0x7061636B6574),
                     .simulates_every_packet = simulates_every_packet,
                     .name_device = name_device,
                     .context = &topology->graph};
    const uint32_t *wire_of_cable = list_wires(pool, &topology->graph, wires);
    bool is_sprayed = false;
    for (uint32_t i = 0; cluster->fabric.routing == ROUTING_ADAPTIVE && i < wires->count; i++)
        is_sprayed |= topology->link_kinds[wires->wires[i].link] == LINK_FABRIC;
    if (!packet_settings_resolve(pool, wires, FAMILIES[cluster->fabric.transport], is_sprayed,
                                 error))
        return NULL;
    const double **rates = pool_array(pool, const double *, topology->epoch_count);
    for (int32_t epoch = 0; epoch < topology->epoch_count; epoch++)
        rates[epoch] =
            rates_in_epoch(pool, topology, wires, wire_of_cable, topology->epochs[epoch].start_ns);
    wires->bytes_per_ns = rates;
    return wires;
}

typedef ARRAY(PairPath) PairPaths;

/* From a NIC's link, over the hops from `first` up to `end`, into a NIC by `last`. */
static void add_path(Pool *pool, PairPaths *paths, const RouteHop *out, const RouteHop *first,
                     const RouteHop *end, const RouteHop *last, double share)
{
    LinkLoad *loads = pool_array(pool, LinkLoad, end - first + 2);
    uint32_t count = 0;
    loads[count++] = (LinkLoad){out->link, 1, 1};
    for (const RouteHop *hop = first; hop < end; hop++) {
        uint32_t place = 1;
        while (place < count && loads[place].link != hop->link)
            place++;
        count += place == count;
        loads[place] = (LinkLoad){hop->link, 1, loads[place].connections + hop->share / share};
    }
    if (last != out)
        loads[count++] = (LinkLoad){last->link, 1, 1};
    array_push(pool, paths, (PairPath){.share = share, .data = {loads, count}});
}

static bool is_switch(const Graph *graph, int32_t device)
{
    return device_kind(graph, device) == DEVICE_SWITCH;
}

bool topology_link_leaves_switch(const Topology *topology, uint32_t link)
{
    return topology->link_kinds[link] == LINK_FABRIC ||
           (topology->link_kinds[link] == LINK_NIC &&
            is_switch(&topology->graph, link_from(&topology->graph, link)));
}

static PairPaths cut_route(Pool *pool, const Topology *topology, const Route *route)
{
    const Graph *graph = &topology->graph;
    const RouteHop *end = array_end(&route->hops);
    PairPaths paths = {0};
    for (const RouteHop *out = route->hops.items; out < end; out++) {
        if (topology->link_kinds[out->link] != LINK_NIC)
            continue;
        const RouteHop *last = out + is_switch(graph, link_to(graph, out->link));
        while (last < end && topology->link_kinds[last->link] == LINK_FABRIC)
            last++;
        if (last == end)
            break;
        /* Hashed paths follow one another, and each ends at the last switch. */
        const RouteHop *first = out + 1;
        for (const RouteHop *hop = first;
             topology->cluster.fabric.routing == ROUTING_ECMP && hop < last; hop++) {
            if (link_to(graph, hop->link) != link_from(graph, last->link))
                continue;
            add_path(pool, &paths, out, first, hop + 1, last, hop->share);
            first = hop + 1;
        }
        if (first == out + 1)
            add_path(pool, &paths, out, first, last > out ? last : first, last, out->share);
        out = last;
    }
    return paths;
}

static bool have_same_ends(LinkPath a, LinkPath b)
{
    return a.loads[0].link == b.loads[0].link &&
           a.loads[a.count - 1].link == b.loads[b.count - 1].link;
}

const PairPath *topology_pair_paths(Pool *pool, const Topology *topology, const Route *route,
                                    const Route *again, uint64_t key, uint32_t *count)
{
    PairPaths paths = cut_route(pool, topology, route);
    PairPaths others =
        topology->cluster.fabric.routing == ROUTING_ECMP ? cut_route(pool, topology, again) : paths;
    for (size_t i = 0; i < paths.count; i++) {
        PairPath *path = &paths.items[i];
        path->acks = i < others.count && have_same_ends(path->data, others.items[i].data)
                         ? others.items[i].data
                         : path->data;
        path->key = hash_mix(key, i);
        for (uint32_t j = 0; j < path->data.count; j++)
            path->key = hash_mix(path->key, path->data.loads[j].link);
    }
    *count = (uint32_t)paths.count;
    return paths.items;
}
