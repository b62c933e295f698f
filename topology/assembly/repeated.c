/* A cluster of equal nodes: one is worked out in full, and the rest are copies of it. */
#include "topology/internal.h"

#include "base/quantity.h"
#include "topology/assembly/node_wiring.h"
#include "topology/assembly/wired_graph.h"

typedef struct {
    Graph graph;
    const NodePaths *paths;
    int32_t *gpus, *nics; /* devices */
    uint32_t *nvswitch_links;
    int32_t *number;      /* of a device, among its like in the node */
    int32_t *like_count;  /* how many such there are */
    int32_t domain_nodes; /* that share their NVSwitches */
} ModelNode;

static const char *series_of(const Device *device)
{
    static const char *const SERIES[] = {[DEVICE_GPU] = "gpu",
                                         [DEVICE_NIC] = "nic",
                                         [DEVICE_NVSWITCH] = "nvswitch",
                                         [DEVICE_PCIE_SWITCH] = "pcie",
                                         [DEVICE_CPU] = "cpu"};
    return device->is_pool ? "nvswitches" : SERIES[device->kind];
}

static void make_model_node(Pool *scratch, Topology *topology, const Wiring *wiring,
                            ModelNode *model)
{
    *model = (ModelNode){.graph = {.pool = scratch}};
    Graph *graph = &model->graph;
    graph_from_wiring(&topology->cluster, wiring, graph);
    size_t count = graph->devices.count;
    model->gpus = pool_array(scratch, int32_t, count);
    model->nics = pool_array(scratch, int32_t, count);
    model->number = pool_array(scratch, int32_t, count);
    model->like_count = pool_array(scratch, int32_t, count);
    int32_t counts[2][DEVICE_GATEWAY] = {0};
    for (size_t i = 0; i < count; i++) {
        const Device *device = &graph->devices.items[i];
        int32_t number = model->number[i] = counts[device->is_pool][device->kind]++;
        if (device->kind == DEVICE_GPU || device->kind == DEVICE_NIC)
            (device->kind == DEVICE_GPU ? model->gpus : model->nics)[number] = (int32_t)i;
    }
    for (size_t i = 0; i < count; i++)
        model->like_count[i] =
            counts[graph->devices.items[i].is_pool][graph->devices.items[i].kind];
    int32_t gpu_count = counts[0][DEVICE_GPU];
    Surveyor surveyor = surveyor_create(topology->graph.pool, scratch, graph);
    model->paths =
        node_paths_survey(&surveyor, model->gpus, gpu_count, model->nics, counts[0][DEVICE_NIC]);
    for (int32_t nic = 0; nic < counts[0][DEVICE_NIC]; nic++)
        model->number[model->nics[nic]] = nic;
    model->nvswitch_links = pool_array(scratch, uint32_t, gpu_count);
    for (int32_t gpu = 0; gpu < gpu_count; gpu++)
        model->nvswitch_links[gpu] = find_nvswitch_link(&surveyor.local, model->gpus[gpu]);
    model->domain_nodes =
        counts[0][DEVICE_NVSWITCH] > 0 ? (int32_t)topology->cluster.node.per_nvlink_domain : 1;
}

/* The nodes of an NVLink domain share the NVSwitches of its first. */
static void copy_devices(Graph *graph, const ModelNode *model, int32_t node, int32_t island,
                         bool starts_island)
{
    for (size_t i = 0; i < model->graph.devices.count; i++) {
        Device device = model->graph.devices.items[i];
        bool is_shared = device.kind == DEVICE_NVSWITCH;
        device.series = series_of(&device);
        device.number = (is_shared ? island : node) * model->like_count[i] + model->number[i];
        if (!is_shared || starts_island)
            graph_add_device(graph, device);
    }
}

/* The first node's devices have the model's numbers. */
static void link_first_node(Graph *graph, const Graph *original)
{
    for (uint32_t link = 0; link < 2 * original->pair_count; link += 2) {
        const LinkPair *pair = link_pair(original, link);
        graph_add_link(graph, link_from(original, link), link_to(original, link), pair->kind,
                       pair->latency_ns);
        graph_set_free(graph, link, pair->is_free);
    }
    for (const Cable *cable = original->cables.items; cable < array_end(&original->cables); cable++)
        graph_add_cable(graph, cable->link, cable->ends[0], cable->ends[1],
                        cable_bytes_per_ns(original, cable));
}

static void list_parts(Topology *topology, const ModelNode *model, int32_t node, int32_t island)
{
    const Graph *graph = &topology->graph;
    const NodePaths *paths = model->paths;
    uint32_t offset = 2 * (uint32_t)node * graph->copies.node_pairs;
    Node *copy = &topology->nodes[node];
    *copy = (Node){node * paths->gpu_count, node * paths->nic_count, copy->site, offset, paths};
    for (int32_t gpu = 0; gpu < paths->gpu_count; gpu++) {
        uint32_t link = model->nvswitch_links[gpu];
        topology->gpus[copy->first_gpu + gpu] =
            (Gpu){graph_copied_device(graph, (uint32_t)node, model->gpus[gpu]), node, island,
                  link == NO_LINK ? NO_LINK : link + offset};
    }
    for (int32_t nic = 0; nic < paths->nic_count; nic++)
        topology->nics[copy->first_nic + nic] =
            (Nic){graph_copied_device(graph, (uint32_t)node, model->nics[nic]), node, -1, NO_LINK};
}

static void divide_into_sites(Topology *topology)
{
    Pool *pool = topology->graph.pool;
    int32_t wanted = (int32_t)topology->cluster.sites.count;
    int32_t count = wanted < topology->node_count ? wanted : topology->node_count;
    if (count < wanted)
        text_list_note(pool, &topology->warnings,
                       "there are fewer nodes than sites, so only %d of the %d sites are used",
                       count, wanted);
    else if (topology->node_count % wanted != 0)
        text_list_note(pool, &topology->warnings,
                       "%d sites cannot share %s nodes equally, so the last have one node fewer",
                       wanted, format_count(topology->node_count).text);
    topology->site_count = count;
    topology->sites = pool_array(pool, Site, count + 1);
    for (int32_t site = 0; site < count; site++) {
        int32_t first = topology->sites[site].first_node;
        int32_t end = first + divide_up(topology->node_count - first, count - site);
        topology->sites[site + 1].first_node = end;
        for (int32_t node = first; node < end; node++)
            topology->nodes[node].site = site;
    }
}

static void copy_nodes(Pool *scratch, Topology *topology, const ModelNode *model)
{
    Graph *graph = &topology->graph;
    /* An eighth more is room for the switches. */
    size_t device_count = (size_t)topology->node_count * model->graph.devices.count;
    array_reserve(graph->pool, &graph->devices, device_count + device_count / 8);
    CopiedNode *copies = pool_array(graph->pool, CopiedNode, topology->node_count);
    int32_t *island_of = pool_array(scratch, int32_t, topology->node_count);
    for (int32_t node = 0, island = -1; node < topology->node_count; node++) {
        int32_t first_of_site = topology->sites[topology->nodes[node].site].first_node;
        bool starts_island = (node - first_of_site) % model->domain_nodes == 0;
        island_of[node] = island += starts_island;
        int32_t first = (int32_t)graph->devices.count;
        copies[node] = (CopiedNode){first, starts_island ? first : copies[node - 1].island_device};
        copy_devices(graph, model, node, island, starts_island);
    }
    link_first_node(graph, &model->graph);
    graph_copy_links(graph, copies, topology->node_count);
    for (int32_t node = 0; node < topology->node_count; node++)
        list_parts(topology, model, node, island_of[node]);
}

static bool build_fabric(Topology *topology, Site *site, int32_t domain_nodes, SwitchSeries *series,
                         Error *error)
{
    const Cluster *cluster = &topology->cluster;
    FabricPlan plan = {&topology->graph,
                       cluster,
                       series,
                       site[1].first_node - site->first_node,
                       topology->nodes[0].paths->port_count,
                       domain_nodes};
    site->planes = pool_array(plan.graph->pool, Fabric, topology->plane_count);
    for (int32_t plane = 0; plane < topology->plane_count; plane++)
        if (!fabric_build(&plan, &site->planes[plane], error))
            return false;
    double latency_ns = cluster->nic.latency_ns + transport_latency_ns(cluster);
    size_t link_count = (size_t)fabric_port_count(&plan) * (size_t)topology->plane_count;
    array_reserve(plan.graph->pool, &plan.graph->stored_pairs, link_count);
    array_reserve(plan.graph->pool, &plan.graph->stored_rates, link_count);
    int32_t port = 0;
    for (int32_t node = site->first_node; node < site[1].first_node; node++) {
        for (int32_t rail = 0; rail < plan.rail_count; rail++, port++) {
            Nic *nic = &topology->nics[topology->nodes[node].first_nic + rail];
            nic->port = port;
            nic->link = 2 * (uint32_t)plan.graph->pair_count;
            for (int32_t plane = 0; plane < topology->plane_count; plane++)
                graph_connect(plan.graph, nic->device, site->planes[plane].switch_of_port[port],
                              LINK_NIC, port_bytes_per_ns(cluster), latency_ns);
        }
    }
    return true;
}

/* A site's gateway hangs on the top of its fabric at no cost; only the long links are limited. */
static void join_gateway(Graph *graph, const Fabric *fabric, int32_t gateway)
{
    for (size_t i = 0; i < fabric->tops.count; i++) {
        uint32_t link =
            graph_connect(graph, fabric->tops.items[i], gateway, LINK_FABRIC, FREE_BYTES_PER_NS, 0);
        graph_set_free(graph, link, true);
    }
}

static void join_sites(Topology *topology)
{
    Graph *graph = &topology->graph;
    const Cluster *cluster = &topology->cluster;
    for (int32_t number = 0; number < topology->site_count; number++) {
        Site *site = &topology->sites[number];
        site->gateway = graph_add_device(graph, (Device){"site", number, DEVICE_GATEWAY, false});
        site->links_to_sites = pool_array(graph->pool, uint32_t, topology->site_count);
        for (int32_t plane = 0; plane < topology->plane_count; plane++)
            join_gateway(graph, &site->planes[plane], site->gateway);
        for (int32_t peer = 0; peer < number; peer++) {
            uint32_t link =
                graph_connect(graph, topology->sites[peer].gateway, site->gateway, LINK_FABRIC,
                              cluster->sites.bytes_per_ns, cluster->sites.latency_ns);
            topology->sites[peer].links_to_sites[number] = link;
            site->links_to_sites[peer] = link_reverse(link);
        }
    }
}

static bool check_size(const Topology *topology, const ModelNode *model, Error *error)
{
    int64_t gpus = (int64_t)topology->node_count * model->paths->gpu_count;
    int64_t nics = (int64_t)topology->node_count * model->paths->nic_count;
    if (gpus > CLUSTER_MAX_GPUS + NODE_MAX_GPUS || nics > CLUSTER_MAX_NICS)
        return bad_input(error,
                         "%s nodes have %s GPUs and %s NICs, but the limits are %s and %s; use "
                         "fewer nodes",
                         format_count(topology->node_count).text, format_count(gpus).text,
                         format_count(nics).text, format_count(CLUSTER_MAX_GPUS).text,
                         format_count(CLUSTER_MAX_NICS).text);
    return graph_has_room(&topology->graph,
                          (double)topology->node_count * (double)model->graph.cables.count +
                              (double)nics * topology->plane_count,
                          error);
}

bool build_repeated(Topology *topology, int32_t node_count, Error *error)
{
    Pool *pool = topology->graph.pool;
    Pool *scratch = pool_create(pool);
    const Wiring *wiring = node_wiring(scratch, &topology->cluster, error);
    if (!wiring)
        return false;
    ModelNode model;
    make_model_node(scratch, topology, wiring, &model);
    topology->node_count = node_count;
    topology->plane_count = (int32_t)topology->cluster.fabric.planes;
    if (!check_size(topology, &model, error))
        return false;
    topology->gpu_count = node_count * model.paths->gpu_count;
    topology->nic_count = node_count * model.paths->nic_count;
    topology->nodes = pool_array(pool, Node, node_count);
    topology->gpus = pool_array(pool, Gpu, topology->gpu_count);
    topology->nics = pool_array(pool, Nic, topology->nic_count);
    divide_into_sites(topology);
    copy_nodes(scratch, topology, &model);
    pool_destroy(scratch);
    SwitchSeries series = {0};
    for (int32_t site = 0; site < topology->site_count; site++)
        if (!build_fabric(topology, &topology->sites[site], model.domain_nodes, &series, error))
            return false;
    if (topology->site_count > 1)
        join_sites(topology);
    return true;
}
