#include "topology/anchors.h"

#include "base/hash.h"
#include "topology/internal.h"

/* Numbers things as they first appear, and needs no clearing from one group to the next. */
typedef struct {
    uint32_t *number_of; /* anything, for one that has not appeared */
    ARRAY(uint32_t) seen;
} Appearances;

struct AnchorFinder {
    Pool *pool;
    const Topology *topology;
    const NodePaths *paths; /* NULL if no group has a shape */
    uint32_t node_links;    /* how many each node has; the nodes' links come first */
    uint32_t *uplink_of;    /* by switch, or 0; NULL unless the fabric is a tree */
    uint64_t *path_hash;    /* by GPU of a node: of its path to its first NIC */
    bool *is_damaged;       /* by pair of links; or NULL */
    Appearances anchors;    /* by pair of links */
    Appearances islands;

    /* Of the last group. */
    uint64_t shape;
    int64_t network; /* the tree that its NICs hang on, or -1 before the first */
    bool are_alone;
    bool is_promised;
};

/* Otherwise routes look for other ways, beyond the anchors. */
static bool has_every_local_path(const Topology *topology)
{
    const NodePaths *paths = topology->nodes[0].paths;
    bool spans_nodes = topology->gpus[topology->gpu_count - 1].island < topology->node_count - 1;
    for (int32_t gpu = 0; gpu < paths->gpu_count; gpu++) {
        for (int32_t peer = 0; peer < paths->gpu_count + paths->port_count; peer++)
            if (peer != gpu && path_to_gpu(paths, gpu, peer)->length == 0)
                return false;
        uint32_t link = topology->gpus[gpu].nvswitch_link;
        if (paths->own_nics[gpu].count == 0 ||
            (spans_nodes &&
             (link == NO_LINK || link_to(&topology->graph, link) !=
                                     link_to(&topology->graph, topology->gpus->nvswitch_link))))
            return false;
    }
    return true;
}

static uint32_t *find_uplinks(Pool *pool, const Topology *topology, uint32_t first_link)
{
    const Graph *graph = &topology->graph;
    if (topology->cluster.fabric.routing != ROUTING_ADAPTIVE ||
        topology->sites[0].planes->nodes_per_leaf == 0)
        return NULL;
    uint32_t *uplink_of = pool_array(pool, uint32_t, graph->devices.count);
    for (uint32_t link = first_link; link < 2 * graph->pair_count; link += 2)
        if (topology->link_kinds[link] == LINK_FABRIC &&
            !link_ends_of_kind(graph, link, DEVICE_GATEWAY))
            uplink_of[link_from(graph, link)] = link;
    return uplink_of;
}

static uint64_t hash_link(const Topology *topology, uint64_t hash, uint32_t link)
{
    const LinkPair *pair = link_pair(&topology->graph, link);
    hash = hash_mix(hash_mix(hash, pair->kind), pair->is_free);
    hash = hash_mix(hash, (uint64_t)topology_link_cpus(topology, link));
    return hash_mix_real(hash_mix_real(hash, pair->latency_ns),
                         topology->healthy_bytes_per_ns[link]);
}

static uint64_t hash_path_to_nic(const Topology *topology, const NodePaths *paths, int32_t gpu)
{
    const LocalPath *path = path_to_nic(paths, gpu, paths->own_nics[gpu].first);
    uint32_t to_nvswitch = topology->gpus[gpu].nvswitch_link;
    uint64_t hash = to_nvswitch == NO_LINK ? 0 : hash_link(topology, 0, to_nvswitch);
    for (uint32_t i = 0; i < path->length; i++) {
        uint32_t link = paths->links.items[path->first + i];
        hash = hash_link(topology, hash_mix(hash, link % 2), link);
    }
    return hash;
}

static bool is_in_a_node(const AnchorFinder *finder, uint32_t link)
{
    return link < finder->node_links * (uint32_t)finder->topology->node_count;
}

static bool *find_damage(const AnchorFinder *finder)
{
    LinkTable links = topology_links(finder->topology);
    const double *healthy = finder->topology->healthy_bytes_per_ns;
    if (links.bytes_per_ns == healthy)
        return NULL;
    bool *is_damaged = pool_array(finder->pool, bool, links.count / 2);
    for (uint32_t link = 0; link < links.count; link += 2) {
        if (links.bytes_per_ns[link] == healthy[link])
            continue;
        is_damaged[link / 2] = true;
        if (is_in_a_node(finder, link))
            is_damaged[(link - link % finder->node_links) / 2] = true;
    }
    return is_damaged;
}

AnchorFinder *anchor_finder_create(Pool *pool, const Topology *topology)
{
    AnchorFinder *finder = pool_new(pool, AnchorFinder);
    if (is_listed(&topology->cluster) || topology->node_count < 2 ||
        !has_every_local_path(topology))
        return finder;
    const NodePaths *paths = topology->nodes[0].paths;
    uint32_t node_links = topology->nodes[1].link_offset;
    *finder = (AnchorFinder){
        .pool = pool,
        .topology = topology,
        .paths = paths,
        .node_links = node_links,
        .uplink_of = find_uplinks(pool, topology, node_links * (uint32_t)topology->node_count),
        .path_hash = pool_array(pool, uint64_t, paths->gpu_count),
        .anchors = {.number_of = pool_array(pool, uint32_t, topology->graph.pair_count)},
        .islands = {.number_of = pool_array(pool, uint32_t, topology->node_count)}};
    for (int32_t gpu = 0; gpu < paths->gpu_count; gpu++)
        finder->path_hash[gpu] = hash_path_to_nic(topology, paths, gpu);
    finder->is_damaged = find_damage(finder);
    return finder;
}

static inline void add_to_shape(AnchorFinder *finder, uint64_t value)
{
    finder->shape = hash_fold(finder->shape, value);
}

static inline bool has_appeared(const Appearances *appearances, uint32_t key, uint32_t item)
{
    uint32_t number = appearances->number_of[key];
    return number < appearances->seen.count && appearances->seen.items[number] == item;
}

/* Adds its number to the shape. True if it is new. */
static inline bool appear(AnchorFinder *finder, Appearances *appearances, uint32_t key,
                          uint32_t item)
{
    bool is_new = !has_appeared(appearances, key, item);
    if (is_new) {
        appearances->number_of[key] = (uint32_t)appearances->seen.count;
        array_push(finder->pool, &appearances->seen, item);
    }
    add_to_shape(finder, appearances->number_of[key]);
    return is_new;
}

static inline bool add_anchor(AnchorFinder *finder, uint32_t link)
{
    return appear(finder, &finder->anchors, link / 2, link);
}

/* One that no other member can have, which therefore needs no looking up. */
static inline void add_own_anchor(AnchorFinder *finder, uint32_t link)
{
    array_push(finder->pool, &finder->anchors.seen, link & ~1U);
}

/* Stops at the first anchor that it knows, since it knows those above as well. */
static void climb(AnchorFinder *finder, const Nic *nic, int32_t site)
{
    const Topology *topology = finder->topology;
    int32_t rails = topology->sites[site].planes->separate_rails;
    int64_t network = (int64_t)site << 32 | (rails > 1 ? nic->port % rails : 0);
    finder->is_promised &= finder->network < 0 || finder->network == network;
    finder->network = network;
    for (int32_t plane = 0; plane < topology->plane_count; plane++) {
        if (finder->are_alone)
            add_own_anchor(finder, nic_link(nic, plane));
        else if (!add_anchor(finder, nic_link(nic, plane)))
            continue;
        int32_t leaf = topology->sites[site].planes[plane].switch_of_port[nic->port];
        for (uint32_t link = finder->uplink_of[leaf]; link && add_anchor(finder, link);)
            link = finder->uplink_of[link_to(&topology->graph, link)];
    }
}

static void add_member(AnchorFinder *finder, int32_t gpu, bool leaves_island)
{
    const Topology *topology = finder->topology;
    const Node *node = &topology->nodes[topology->gpus[gpu].node];
    int32_t local = gpu - node->first_gpu;
    NicRange own = finder->paths->own_nics[local];
    if (finder->are_alone) {
        const LocalPath *path = path_to_nic(finder->paths, local, own.first);
        add_to_shape(finder, finder->path_hash[local]);
        for (uint32_t i = 0; i < path->length; i++)
            add_own_anchor(finder, node->link_offset + finder->paths->links.items[path->first + i]);
    } else {
        add_to_shape(finder, (uint64_t)local);
        add_anchor(finder, node->link_offset);
    }
    for (int32_t i = 0; leaves_island && i < own.count; i++)
        climb(finder, &topology->nics[node->first_nic + own.first + i], node->site);
}

Anchors anchors_find(AnchorFinder *finder, const int32_t *gpu_of_rank, const int32_t *ranks,
                     int32_t count)
{
    if (!finder->paths)
        return (Anchors){0};
    const Topology *topology = finder->topology;
    finder->anchors.seen.count = finder->islands.seen.count = 0;
    finder->shape = hash_mix(0, (uint64_t)count);
    finder->network = -1;
    finder->are_alone = count > 1;
    for (int32_t i = 0; i < count; i++) {
        const Gpu *gpu = &topology->gpus[gpu_of_rank[ranks[i]]];
        int32_t local = gpu_of_rank[ranks[i]] - gpu->node * finder->paths->gpu_count;
        uint32_t island = (uint32_t)gpu->island;
        finder->are_alone &= appear(finder, &finder->islands, island, island) &&
                             finder->paths->own_nics[local].count == 1;
    }
    bool leaves_island = finder->islands.seen.count > 1;
    finder->is_promised = !leaves_island || finder->uplink_of;
    for (int32_t i = 0; i < count && finder->is_promised; i++)
        add_member(finder, gpu_of_rank[ranks[i]], leaves_island);
    for (size_t i = 0; finder->is_damaged && i < finder->anchors.seen.count; i++)
        finder->is_promised &= !finder->is_damaged[finder->anchors.seen.items[i] / 2];
    /* Sites may differ in size, and so in their trees. */
    uint64_t site = finder->network < 0 ? 0 : (uint64_t)finder->network >> 32;
    uint64_t shape = hash_mix(finder->shape, site << 1 | finder->are_alone) | 1;
    return (Anchors){finder->is_promised ? shape : 0, finder->anchors.seen.items};
}

const AnchoredLink *anchors_locate(Pool *pool, AnchorFinder *finder, const uint32_t *links,
                                   uint32_t count)
{
    Appearances *anchors = &finder->anchors;
    for (uint32_t number = 0; number < anchors->seen.count; number++)
        anchors->number_of[anchors->seen.items[number] / 2] = number;
    AnchoredLink *located = pool_array(pool, AnchoredLink, count);
    for (uint32_t i = 0; i < count; i++) {
        bool is_by_node = !finder->are_alone && is_in_a_node(finder, links[i]);
        uint32_t offset = links[i] % (is_by_node ? finder->node_links : 2);
        uint32_t first = links[i] - offset;
        if (!has_appeared(anchors, first / 2, first))
            return NULL;
        located[i] = (AnchoredLink){anchors->number_of[first / 2], offset};
    }
    return located;
}
