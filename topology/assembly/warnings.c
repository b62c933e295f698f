/* Warnings for clusters that are valid, but whose results would mislead. */
#include "topology/internal.h"

#include "base/quantity.h"

#include <math.h>
#include <strings.h>

/* A faster NIC that changes nothing would otherwise look like a finding about the network. */
static void warn_of_narrow_pcie(Topology *topology)
{
    const Node *node = &topology->nodes[0];
    NicRange own = node->paths->own_nics[0];
    if (topology->node_count == 1 || own.count == 0 || topology->cluster.wiring)
        return;
    double nic_bytes_per_ns =
        own.count * topology->plane_count * topology->bytes_per_ns[topology->nics[own.first].link];
    const LocalPath *path = path_to_nic(node->paths, 0, own.first);
    double pcie_bytes_per_ns = topology->bytes_per_ns[node->paths->links.items[path->first]];
    if (pcie_bytes_per_ns < nic_bytes_per_ns)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "a GPU's PCIe link carries %.4g GB/s, less than the %.4g GB/s of its NICs; "
                       "raise pcie.bandwidth if the hardware is faster",
                       pcie_bytes_per_ns, nic_bytes_per_ns);
}

/* So would a key that this cluster ignores. */
static void warn_of_idle_keys(Topology *topology)
{
    const Cluster *cluster = &topology->cluster;
    const Cluster *preset = cluster->preset_values;
    FabricKind kind = cluster->fabric.kind;
    Interconnect interconnect = cluster->node.interconnect;
    int32_t pod_count = topology->sites[0].planes->pod_count;
    bool has_no_leaves = !is_listed(cluster) && pod_count == 0;
    const struct {
        bool is_idle;
        const char *warning;
    } keys[] = {
        {!is_listed(cluster) && kind == FABRIC_SINGLE_SWITCH &&
             cluster->fabric.oversubscription != 1,
         "fabric.oversubscription has no effect on a single switch; set fabric.kind too"},
        {!is_listed(cluster) && !fabric_has_shape(kind) &&
             strcasecmp(cluster->fabric.shape, "auto") != 0,
         "fabric.shape has no effect unless fabric.kind is torus or dragonfly"},
        {has_no_leaves &&
             (cluster->fabric.pod_leaves > 0 || cluster->fabric.core_oversubscription != 1),
         "fabric.pod_leaves or fabric.core_oversubscription has no effect unless fabric.kind is a "
         "tree"},
        {has_no_leaves && (cluster->fabric.spine_cables > 0 || cluster->fabric.leaf_radix > 0),
         "fabric.spine_cables or fabric.leaf_radix has no effect unless fabric.kind is a tree"},
        {pod_count == 1 && cluster->fabric.pod_leaves == 0 &&
             cluster->fabric.core_oversubscription != 1,
         "fabric.core_oversubscription has no effect, as the leaves fit in one pod; use more GPUs "
         "or set fabric.pod_leaves"},
        {!is_listed(cluster) && kind != FABRIC_RAIL_ONLY &&
             cluster->fabric.rails != preset->fabric.rails,
         "fabric.rails has no effect unless fabric.kind is rail-only"},
        {cluster->fabric.routing != ROUTING_ECMP && cluster->fabric.queue_pairs > 1,
         "fabric.queue_pairs has no effect unless fabric.routing is ecmp"},
        {cluster->sites.count == 1 && (cluster->sites.latency_ns != preset->sites.latency_ns ||
                                       cluster->sites.bytes_per_ns != preset->sites.bytes_per_ns),
         "the link between sites has no effect on one site; set sites.count too"},
        {cluster->fabric.transport != TRANSPORT_ROCE &&
             cluster->fabric.transport != TRANSPORT_UEC &&
             (cluster->roce.latency_ns != preset->roce.latency_ns ||
              cluster->roce.efficiency != preset->roce.efficiency),
         "roce.* has no effect unless fabric.transport is roce"},
        {cluster->fabric.transport != TRANSPORT_EFA &&
             (cluster->efa.latency_ns != preset->efa.latency_ns ||
              cluster->efa.efficiency != preset->efa.efficiency),
         "efa.* has no effect unless fabric.transport is efa"},
        {!cluster->wiring && interconnect != INTERCONNECT_NVLINK_MESH &&
             cluster->node.mesh != preset->node.mesh,
         "nvlink.mesh has no effect unless node.interconnect is nvlink-mesh"},
        {interconnect != INTERCONNECT_NVSWITCH &&
             cluster->node.per_nvlink_domain > preset->node.per_nvlink_domain,
         "nvlink.domain_nodes has no effect unless node.interconnect is nvswitch"},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].is_idle)
            text_list_note(topology->graph.pool, &topology->warnings, "%s", keys[i].warning);
}

/* The fabric is built as described, so its times and its price may be those of no real switch. */
static void warn_of_missing_ports(Topology *topology)
{
    const Cluster *cluster = &topology->cluster;
    const Fabric *fabric = topology->sites[0].planes;
    int64_t radix = cluster->fabric.radix;
    if (fabric->leaf_ports_needed > leaf_radix(cluster))
        text_list_note(
            topology->graph.pool, &topology->warnings,
            "a leaf needs %d ports for its NICs and uplinks, but the switch has %d; lower "
            "fabric.leaf_ports, or raise fabric.%s",
            fabric->leaf_ports_needed, (int)leaf_radix(cluster),
            cluster->fabric.leaf_radix > 0 ? "leaf_radix" : "radix");
    if (fabric->spine_ports_needed > radix)
        text_list_note(
            topology->graph.pool, &topology->warnings,
            "a spine needs %d ports for its leaves and uplinks, but the switch has %d; raise "
            "fabric.radix, or lower fabric.pod_leaves or fabric.spine_cables",
            fabric->spine_ports_needed, (int)radix);
}

static void warn_of_wide_mesh(Topology *topology)
{
    const Cluster *cluster = &topology->cluster;
    if (cluster->node.interconnect == INTERCONNECT_NVLINK_MESH &&
        topology->nodes->paths->gpu_count > MOST_GPUS_IN_PACKED_RINGS)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "a group of over %d GPUs of one NVLink mesh gets a single ring, which "
                       "leaves most links idle",
                       MOST_GPUS_IN_PACKED_RINGS);
}

/* No link between sites is typical, so the preset's is unlikely to be the one that was meant. */
static void warn_of_default_site_link(Topology *topology)
{
    const Cluster *cluster = &topology->cluster;
    if (topology->site_count > 1 &&
        cluster->sites.bytes_per_ns == cluster->preset_values->sites.bytes_per_ns)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "%s sites are joined by one %.6gGb/s link, which all their GPUs share; if "
                       "yours is faster, set sites.bandwidth",
                       topology->site_count == 2 ? "the two" : "any two",
                       8 * cluster->sites.bytes_per_ns);
}

static void warn_of_long_links(Topology *topology)
{
    /* A send's 1 MiB of buffers last for about twice this, at the rate of its channel. */
    const double long_ns = 40000;
    const Cluster *cluster = &topology->cluster;
    if (cluster->library != LIBRARY_NCCL || cluster->nccl.network.credits > 0)
        return;
    double longest_ns = topology->site_count > 1 ? cluster->sites.latency_ns : 0;
    for (size_t i = 0; is_listed(cluster) && i < topology->graph.pair_count; i++)
        longest_ns = fmax(longest_ns, topology->graph.stored_pairs.items[i].latency_ns);
    if (longest_ns > long_ns)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "NCCL's buffers are taken to be enlarged enough to fill a link of %s; for "
                       "its default ones, which may be far slower, set nccl.network.credits=8",
                       format_duration(longest_ns).text);
}

static void warn_of_idle_nics(Topology *topology)
{
    const Cluster *cluster = &topology->cluster;
    int32_t most = nccl_minor_version(&cluster->nccl) >= 25 ? 32 : 16;
    int32_t nics = topology->nodes->paths->port_count;
    int32_t spare = topology->nodes->paths->nic_count - nics;
    if (topology->node_count > 1 && spare > 0)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "%d of a node's %d NICs carry nothing, since every GPU has a nearer one, "
                       "its own or a neighbour's",
                       spare, spare + nics);
    if (cluster->library == LIBRARY_NCCL && topology->node_count > 1 && nics > most)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "this NCCL lays at most %d rings or trees, so they leave %d of a node's %d "
                       "NICs idle; if it merges ports, give each merged set as one faster NIC",
                       most, nics - most, nics);
}

static void warn_of_other_libraries(Topology *topology)
{
    const Cluster *cluster = &topology->cluster;
    if (cluster->library != LIBRARY_NCCL || cluster->nccl.variant == VARIANT_NCCL ||
        cluster->nccl.variant == VARIANT_AUTO)
        return;
    if (cluster->nccl.is_variant_inferred)
        text_list_note(topology->graph.pool, &topology->warnings,
                       "a full mesh of links of %.3gGB/s is AMD's xGMI, so RCCL's costs are used; "
                       "nccl.variant=nccl keeps those of %s, and mi300x also has AMD's GPU",
                       cluster->nvlink.bytes_per_ns / 7, cluster->preset);
    text_list_note(topology->graph.pool, &topology->warnings, "%s",
                   cluster->nccl.variant == VARIANT_RCCL
                       ? "RCCL is modelled by NCCL's algorithms and tuner, and only AllReduce on "
                         "one or two nodes is checked against measurements"
                       : "HCCL is modelled by NCCL's algorithms at an A100's costs, and is not "
                         "checked against any measurement");
}

void warn_of_odd_settings(Topology *topology)
{
    warn_of_narrow_pcie(topology);
    warn_of_idle_keys(topology);
    warn_of_missing_ports(topology);
    warn_of_wide_mesh(topology);
    warn_of_default_site_link(topology);
    warn_of_long_links(topology);
    warn_of_idle_nics(topology);
    warn_of_other_libraries(topology);
}
