#include "topology/cluster/wiring_check.h"

#include "base/ticks.h"
#include "topology/graph.h"

typedef struct {
    int32_t gpus, nics;
    int32_t a_device;
} NodeTally;

typedef struct {
    Pool *pool;
    const Wiring *wiring;
    WiringBlame *culprit;
    Error *error;
    Graph graph; /* of the cables as they are */
    NodeTally *nodes;
    int32_t node_count;
} Check;

static bool refuse_device(const Check *check, int32_t device, const char *why)
{
    check->culprit->device = device;
    return bad_input(check->error, "%s %s", check->wiring->devices.items[device].name, why);
}

static bool check_cables(Check *check)
{
    const Wiring *wiring = check->wiring;
    for (size_t i = 0; i < wiring->cables.count; i++) {
        const int32_t *ends = wiring->cables.items[i].ends;
        const WiredDevice *one = &wiring->devices.items[ends[0]];
        const WiredDevice *other = &wiring->devices.items[ends[1]];
        int kind = wiring_link_kind(one->kind, other->kind);
        const char *why = one == other ? "that is one device; name two"
                          : kind < 0
                              ? "no cable joins such devices; the network is reached through a NIC"
                          : wiring->is_one_node && kind == LINK_NIC
                              ? "a repeated node's network comes from fabric.kind; remove the link"
                              : NULL;
        if (why) {
            check->culprit->cable = (int32_t)i;
            return bad_input(check->error, "%s cannot be linked to %s: %s", one->name, other->name,
                             why);
        }
        graph_connect(&check->graph, ends[0], ends[1], (LinkKind)kind, 1, 0);
    }
    return true;
}

static bool tally_nodes(Check *check)
{
    const Wiring *wiring = check->wiring;
    int32_t count = (int32_t)wiring->devices.count;
    check->nodes = pool_array(check->pool, NodeTally, count);
    for (int32_t i = 0; i < count; i++) {
        const WiredDevice *device = &wiring->devices.items[i];
        if (wiring->is_one_node && (device->kind == DEVICE_SWITCH || device->node > 0))
            return refuse_device(
                check, i, "is outside the node that is repeated; remove it, or remove \"repeat\"");
        if (device->kind != DEVICE_GPU && device->kind != DEVICE_NIC)
            continue;
        if (device->node >= count)
            return refuse_device(check, i, "leaves a gap in the nodes; number them from 0");
        NodeTally *node = &check->nodes[device->node];
        node->a_device = i;
        if (device->kind == DEVICE_GPU)
            node->gpus++;
        else
            node->nics++;
        if (node->gpus > NODE_MAX_GPUS || node->nics > NODE_MAX_NICS)
            return refuse_device(
                check, i,
                text_format(check->pool,
                            "is past the limit of %d GPUs and %d NICs in a node; split the node",
                            NODE_MAX_GPUS, NODE_MAX_NICS));
        if (device->node >= check->node_count)
            check->node_count = device->node + 1;
    }
    for (int32_t node = 0; node == 0 || node < check->node_count; node++) {
        if (check->node_count > 0 && check->nodes[node].gpus > 0)
            continue;
        return bad_input(check->error,
                         "node %d has no GPU; give each node one, and number the nodes from 0",
                         node);
    }
    return true;
}

static bool check_connections(const Check *check)
{
    const Graph *graph = &check->graph;
    const Wiring *wiring = check->wiring;
    const int32_t *island = graph_components(
        check->pool, graph, graph_nominal_rates(check->pool, graph), LINKS_LOCAL, false);
    Adjacency ports = graph_adjacency(check->pool, graph, 1 << LINK_NIC);
    bool *has_gpu = pool_array(check->pool, bool, wiring->devices.count);
    for (size_t i = 0; i < wiring->devices.count; i++)
        has_gpu[island[i]] |= wiring->devices.items[i].kind == DEVICE_GPU;
    for (int32_t i = 0; i < (int32_t)wiring->devices.count; i++) {
        DeviceKind kind = wiring->devices.items[i].kind;
        if (kind == DEVICE_NIC && !has_gpu[island[i]])
            return refuse_device(check, i, "cannot be reached from a GPU; add its PCIe link");
        if (kind == DEVICE_NIC && !wiring->is_one_node && ports.first[i + 1] - ports.first[i] != 1)
            return refuse_device(check, i,
                                 "needs exactly one link to a switch or another NIC; "
                                 "list each port as a NIC of its own");
        if (kind == DEVICE_GPU && wiring->is_one_node &&
            island[i] != island[check->nodes[0].a_device])
            return refuse_device(check, i, "is not joined to the rest of its node; add a link");
    }
    return true;
}

static void set_node_keys(const Check *check, Cluster *cluster)
{
    const Wiring *wiring = check->wiring;
    int64_t gpus = 0;
    int64_t nics = 0;
    for (int32_t node = 0; node < check->node_count; node++) {
        gpus = max_i64(gpus, check->nodes[node].gpus);
        nics = max_i64(nics, check->nodes[node].nics);
    }
    cluster->node.gpus = gpus;
    cluster->node.nics = nics > 0 ? nics : min_i64(cluster->node.nics, gpus);
    cluster->node.count = wiring->is_one_node ? 0 : check->node_count;
    cluster->node.interconnect = INTERCONNECT_PCIE;
    for (size_t i = 0; i < check->graph.pair_count; i++)
        if (check->graph.stored_pairs.items[i].kind == LINK_NVLINK)
            cluster->node.interconnect = INTERCONNECT_NVLINK_MESH;
    if (wiring_count(wiring, DEVICE_NVSWITCH) > 0)
        cluster->node.interconnect = INTERCONNECT_NVSWITCH;
    cluster->wiring = wiring;
}

bool cluster_take_wiring(Pool *pool, Cluster *cluster, const Wiring *wiring, WiringBlame *culprit,
                         Error *error)
{
    Pool *scratch = pool_create(pool);
    *culprit = (WiringBlame){-1, -1};
    Check check = {scratch, wiring, culprit, error, {.pool = scratch}, NULL, 0};
    for (size_t i = 0; i < wiring->devices.count; i++)
        graph_add_device(&check.graph, (Device){.kind = (uint8_t)wiring->devices.items[i].kind});
    bool is_sound = tally_nodes(&check) && check_cables(&check) && check_connections(&check);
    if (is_sound)
        set_node_keys(&check, cluster);
    pool_destroy(scratch);
    return is_sound;
}
