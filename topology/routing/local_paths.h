/* The parts of routes that stay inside an island. They return false where there is no way. */
#pragma once

#include "topology/internal.h"

static inline Path start_path(const Topology *topology, Route *route, double share)
{
    return (Path){.graph = &topology->graph,
                  .bytes_per_ns = topology->bytes_per_ns,
                  .epoch_start_ns = topology->start_ns,
                  .fabric_links = &topology->fabric_links,
                  .route = route,
                  .share = share,
                  .is_hashed = topology->cluster.fabric.routing == ROUTING_ECMP};
}

static inline void cross_local_path(Path *path, const Node *node, const LocalPath *local,
                                    bool backward)
{
    const uint32_t *links = node->paths->links.items + local->first;
    uint32_t length = local->length;
    uint32_t offset = node->link_offset;
    Path walk = *path; /* a copy stays in registers */
    /* The pair is the first node's, which takes no division to find. */
    const LinkPair *pairs = path->graph->stored_pairs.items;
    if (backward)
        for (uint32_t i = length; i-- > 0;)
            walk.latency_ns +=
                path_load_pair(&walk, link_reverse(links[i] + offset), &pairs[links[i] / 2], 1);
    else
        for (uint32_t i = 0; i < length; i++)
            walk.latency_ns += path_load_pair(&walk, links[i] + offset, &pairs[links[i] / 2], 1);
    path->latency_ns = walk.latency_ns;
    path->last_link = walk.last_link;
    path->is_blocked = walk.is_blocked || length == 0;
}

void cross_between_gpus(const Topology *topology, Path *path, int32_t from, int32_t to);

/* Goes back to the mark, and looks for another way. */
bool search_locally(const Topology *topology, Path *path, PathMark mark, int32_t from_device,
                    int32_t to_device);

/* From a GPU to a NIC of its island, or back. Inline, as most routes do it twice. */
static inline bool cross_to_nic(const Topology *topology, Path *path, int32_t gpu, int32_t nic,
                                bool outward)
{
    PathMark mark = path_mark(path);
    const Node *node = &topology->nodes[topology->nics[nic].node];
    int32_t local_nic = nic - node->first_nic;
    int32_t relay = gpu;
    if (topology->gpus[gpu].node != topology->nics[nic].node) {
        int32_t owner = node->paths->gpu_of_nic[local_nic];
        relay = node->first_gpu + (owner < 0 ? 0 : owner);
    }
    if (outward && relay != gpu)
        cross_between_gpus(topology, path, gpu, relay);
    cross_local_path(path, node, path_to_nic(node->paths, relay - node->first_gpu, local_nic),
                     !outward);
    if (!outward && relay != gpu)
        cross_between_gpus(topology, path, relay, gpu);
    if (!path->is_blocked)
        return true;
    int32_t ends[] = {topology->nics[nic].device, topology->gpus[gpu].device};
    return search_locally(topology, path, mark, ends[outward], ends[!outward]);
}

/* A whole route between two GPUs of one island. */
bool route_in_island(const Topology *topology, const RouteRequest *request, Route *route);
