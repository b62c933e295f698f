/* What a built topology answers by looking it up. */
#include "topology/internal.h"

#include "base/hash.h"
#include "base/ticks.h"

const Cluster *topology_cluster(const Topology *topology)
{
    return &topology->cluster;
}

const TextList *topology_warnings(const Topology *topology)
{
    return &topology->warnings;
}

int32_t topology_node_count(const Topology *topology)
{
    return topology->node_count;
}

int32_t topology_count_nodes(Pool *pool, const Topology *topology, const int32_t *gpus,
                             int32_t count)
{
    bool *is_counted = pool_array(pool, bool, topology->node_count);
    int32_t node_count = 0;
    for (int32_t i = 0; i < count; i++) {
        node_count += !is_counted[topology->gpus[gpus[i]].node];
        is_counted[topology->gpus[gpus[i]].node] = true;
    }
    return node_count;
}

const char *topology_name_nodes(Pool *pool, const Topology *topology, const int32_t *gpus,
                                int32_t count)
{
    Text text = {.pool = pool};
    for (int32_t i = 0; i < count;) {
        int32_t first = topology->gpus[gpus[i]].node;
        int32_t last = first;
        for (; i < count &&
               (topology->gpus[gpus[i]].node == last || topology->gpus[gpus[i]].node == last + 1);
             i++)
            last = topology->gpus[gpus[i]].node;
        text_append(&text, "%s%d", text.length ? "," : "", first);
        if (last > first)
            text_append(&text, "-%d", last);
    }
    return text_string(&text);
}

LinkTable topology_links(const Topology *topology)
{
    return (LinkTable){2 * (uint32_t)topology->graph.pair_count, topology->bytes_per_ns,
                       topology->link_kinds};
}

int topology_link_cpus(const Topology *topology, uint32_t link)
{
    return link_ends_of_kind(&topology->graph, link, DEVICE_CPU);
}

bool topology_link_is_free(const Topology *topology, uint32_t link)
{
    return link_pair(&topology->graph, link)->is_free;
}

static bool are_parallel(const Graph *graph, uint32_t link, uint32_t other)
{
    const int32_t a[] = {link_from(graph, link), link_to(graph, link)};
    const int32_t b[] = {link_from(graph, other), link_to(graph, other)};
    return (a[0] == b[0] && a[1] == b[1]) || (a[0] == b[1] && a[1] == b[0]);
}

const char *topology_link_name(Pool *pool, const Topology *topology, uint32_t link)
{
    const Graph *graph = &topology->graph;
    const char *name =
        text_format(pool, "%s-%s", graph_device_name(pool, graph, link_from(graph, link)),
                    graph_device_name(pool, graph, link_to(graph, link)));
    if (link_pair(graph, link)->kind != LINK_FABRIC ||
        topology->cluster.fabric.routing != ROUTING_ECMP)
        return name;
    int count = 0;
    int earlier = 0;
    for (uint32_t other = 0; other < 2 * graph->pair_count; other += 2) {
        if (topology->link_kinds[other] != LINK_FABRIC || !are_parallel(graph, link, other))
            continue;
        count++;
        earlier += other / 2 < link / 2;
    }
    return count > 1 ? text_format(pool, "%s.%d", name, earlier) : name;
}

int32_t topology_island(const Topology *topology, int32_t gpu)
{
    return topology->gpus[gpu].island;
}

NicRange topology_gpu_nics(const Topology *topology, int32_t gpu)
{
    const Node *node = &topology->nodes[topology->gpus[gpu].node];
    NicRange own = node->paths->own_nics[gpu - node->first_gpu];
    return (NicRange){node->first_nic + own.first, own.count};
}

int32_t topology_rail_nic(const Topology *topology, int32_t gpu, int32_t remote_nic)
{
    if (remote_nic == ANY_NIC)
        return ANY_NIC;
    const Node *node = &topology->nodes[topology->gpus[gpu].node];
    int32_t rail = remote_nic - topology->nodes[topology->nics[remote_nic].node].first_nic;
    if (rail >= node->paths->port_count)
        return ANY_NIC;
    NicRange own = node->paths->own_nics[gpu - node->first_gpu];
    const LocalPath *path = path_to_nic(node->paths, gpu - node->first_gpu, rail);
    bool is_own = rail >= own.first && rail < own.first + own.count;
    return is_own || (path->length > 0 && !path->crosses_cpu) ? node->first_nic + rail : ANY_NIC;
}

uint64_t topology_seating(const Topology *topology, const int32_t *gpus, int32_t count)
{
    if (is_listed(&topology->cluster) || topology->reach ||
        topology->bytes_per_ns != topology->healthy_bytes_per_ns ||
        topology->cluster.fabric.routing == ROUTING_ECMP)
        return 0;
    int32_t first_gpu = topology->nodes[topology->gpus[gpus[0]].node].first_gpu;
    uint64_t hash = 0;
    for (int32_t i = 0; i < count; i++)
        hash = hash_mix(hash, (uint64_t)(gpus[i] - first_gpu));
    return hash | 1;
}

uint64_t topology_nic_seat(const Topology *topology, int32_t gpu, int32_t nic)
{
    if (is_listed(&topology->cluster) || topology->reach || topology->outage ||
        topology->cluster.fabric.routing == ROUTING_ECMP || topology->plane_count > 1 ||
        topology->site_count > 1 || topology->sites->planes->nodes_per_leaf == 0)
        return 0;
    const Nic *own = &topology->nics[nic];
    const Node *node = &topology->nodes[own->node];
    int32_t local_gpu = gpu - node->first_gpu;
    int32_t local_nic = nic - node->first_nic;
    if (topology->gpus[gpu].node != own->node || own->link == NO_LINK ||
        path_to_nic(node->paths, local_gpu, local_nic)->length == 0)
        return 0;
    uint64_t leaf = (uint64_t)topology->sites->planes->switch_of_port[own->port];
    return (leaf + 1) << 32 | (uint64_t)(local_gpu * node->paths->nic_count + local_nic);
}

int32_t topology_epoch_count(const Topology *topology)
{
    return topology->epoch_count;
}

const Epoch *topology_epochs(const Topology *topology)
{
    return topology->epochs;
}

const Topology *topology_lasting(const Topology *topology)
{
    return topology->lasting;
}

const char *topology_lost_node(const Topology *topology)
{
    for (size_t i = 0; i < topology->cable_faults.count; i++) {
        const Fault *fault = &topology->cable_faults.items[i];
        if (fault->gpu_count > 0 && fault->end_ns == TICKS_NEVER)
            return fault->part;
    }
    return NULL;
}

Retries topology_retries(const Topology *topology)
{
    return topology->retries;
}

const char *topology_link_down_note(const Topology *topology)
{
    return topology->link_down_note;
}

bool topology_link_joins_dragonfly_routers(const Topology *topology, uint32_t link)
{
    return !is_listed(&topology->cluster) && topology->cluster.fabric.kind == FABRIC_DRAGONFLY &&
           link_ends_of_kind(&topology->graph, link, DEVICE_SWITCH) == 2;
}
