#include "topology/internal.h"

uint32_t find_nvswitch_link(const Subgraph *local, int32_t gpu_device)
{
    const Adjacency *links = &local->adjacency;
    for (uint32_t i = links->first[gpu_device]; i < links->first[gpu_device + 1]; i++)
        if (link_ends_of_kind(local->graph, links->links[i], DEVICE_NVSWITCH))
            return links->links[i];
    return NO_LINK;
}

double link_efficiency(const Topology *topology, uint32_t link)
{
    const Cluster *cluster = &topology->cluster;
    const LinkPair *pair = link_pair(&topology->graph, link);
    if (cluster->library == LIBRARY_IDEAL || pair->is_free ||
        link_ends_of_kind(&topology->graph, link, DEVICE_CPU) == 2)
        return 1;
    if (pair->kind == LINK_NVLINK || pair->kind == LINK_PCIE)
        return pair->kind == LINK_NVLINK ? cluster->nvlink.efficiency : cluster->pcie.efficiency;
    return cluster->nic.efficiency * cluster_transport(cluster).efficiency;
}

static void tabulate_links(Topology *topology)
{
    const Graph *graph = &topology->graph;
    double *rates = pool_array(graph->pool, double, 2 * graph->pair_count);
    uint8_t *kinds = pool_array(graph->pool, uint8_t, 2 * graph->pair_count);
    uint32_t node_links = 2 * graph->copies.node_pairs;
    for (uint32_t link = 0; link < 2 * graph->pair_count; link += 2) {
        bool is_copy = link_is_copy(graph, link);
        rates[link] = rates[link + 1] =
            is_copy ? rates[link - node_links]
                    : graph->stored_rates.items[link_stored_at(graph, link)] *
                          link_efficiency(topology, link);
        kinds[link] = kinds[link + 1] =
            is_copy ? kinds[link - node_links] : link_pair(graph, link)->kind;
    }
    topology->link_kinds = kinds;
    topology->bytes_per_ns = topology->healthy_bytes_per_ns = rates;
}

void find_reach(Topology *topology)
{
    const Graph *graph = &topology->graph;
    topology->site_reach =
        graph_components(graph->pool, graph, topology->bytes_per_ns, LINKS_FABRIC, false);
    topology->reach =
        topology->site_count == 1
            ? topology->site_reach
            : graph_components(graph->pool, graph, topology->bytes_per_ns, LINKS_FABRIC, true);
}

static bool check_sharp(const Topology *topology, Error *error)
{
    if (!topology->cluster.fabric.sharp ||
        (topology->site_count == 1 && topology->sites[0].planes->nodes_per_leaf > 0))
        return true;
    return bad_input(error, "fabric.sharp needs one site whose fabric.kind is single-switch, "
                            "fat-tree, rail-optimized or rail-only; set it to false");
}

static void prepare_links(Topology *topology)
{
    const Graph *graph = &topology->graph;
    tabulate_links(topology);
    const Fabric *fabric = topology->sites[0].planes;
    if (fabric->follows_links)
        topology->fabric_links = graph_adjacency(graph->pool, graph, LINKS_FABRIC);
    if (topology->cluster.wiring)
        topology->local_links = graph_adjacency(graph->pool, graph, LINKS_LOCAL);
    if (is_listed(&topology->cluster))
        topology->all_links = graph_adjacency(graph->pool, graph, LINKS_ALL);
    if (fabric->may_have_gaps || fabric->separate_rails > 1)
        find_reach(topology);
}

static const Topology *build(Pool *pool, const Cluster *cluster, int32_t node_count, uint64_t seed,
                             bool omits_cables, Error *error)
{
    Topology *topology = pool_new(pool, Topology);
    *topology = (Topology){.cluster = *cluster,
                           .seed = seed,
                           .graph = {.pool = pool, .omits_cables = omits_cables},
                           .epoch_count = 1,
                           .epochs = pool_new(pool, Epoch),
                           .lasting = topology};
    cluster_settle_variant(pool, &topology->cluster);
    if (is_listed(cluster))
        build_listed(topology);
    else if (!build_repeated(topology, node_count, error))
        return NULL;
    if (!check_sharp(topology, error))
        return NULL;
    prepare_links(topology);
    warn_of_odd_settings(topology);
    return topology;
}

const Topology *topology_build(Pool *pool, const Cluster *cluster, int32_t node_count,
                               uint64_t seed, Error *error)
{
    return build(pool, cluster, node_count, seed, false, error);
}

const Topology *topology_build_for_routes(Pool *pool, const Cluster *cluster, int32_t node_count,
                                          uint64_t seed, Error *error)
{
    return build(pool, cluster, node_count, seed, !is_listed(cluster), error);
}

const Topology *topology_with_cables(Pool *pool, const Topology *topology)
{
    Error unused; /* it was built once */
    return topology->graph.omits_cables
               ? topology_build(pool, &topology->cluster, topology->node_count, topology->seed,
                                &unused)
               : topology;
}
