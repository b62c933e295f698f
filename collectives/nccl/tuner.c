/* The figures are those of NCCL's tuner, in microseconds and GB/s: of 2.30, unless they say. */
#include "collectives/nccl/tuner.h"

#include <math.h>

typedef struct {
    double base_us[PROTOCOL_COUNT];
    double nvlink_hop_us[PROTOCOL_COUNT];
    double pcie_hop_us[PROTOCOL_COUNT];
    double network_hop_us[PROTOCOL_COUNT];
} Latencies;

static const Latencies RING_LATENCIES = {.base_us = {6.6, 14, 8.4},
                                         .nvlink_hop_us = {0.6, 1.9, 3.4},
                                         .pcie_hop_us = {1, 2.5, 5.7},
                                         .network_hop_us = {2.7, 4, 14}};
static const Latencies TREE_LATENCIES = {.base_us = {6.8, 14, 8.4},
                                         .nvlink_hop_us = {0.6, 1.25, 4},
                                         .pcie_hop_us = {1, 1.9, 4},
                                         .network_hop_us = {5, 8.5, 14}};

/* Arrays of three are for one node, two nodes, and more. */
typedef struct {
    double ll_total_gbs;
    double ring_ll128_route_gbs;
    double tree_ll128_route_gbs[3];
    double tree_route_gbs[3];
    double nvls_tree_head_gbs[3];
    double nvls_efficiency;
} Caps;

static const Caps CAPS[GENERATION_COUNT] = {
    [GENERATION_VOLTA] = {39, 20, {20, 20, 20}, {26.5, 18.5, 10}, {0}, 0},
    [GENERATION_AMPERE] = {87.7, 20, {20, 20, 20}, {24, 23.6, 17.8}, {0}, 0},
    [GENERATION_HOPPER] = {141, 36.7, {36.7, 36.7, 29}, {38.7, 41.4, 36}, {0, 57.7, 45.5}, 0.85},
    [GENERATION_BLACKWELL] = {282, 40, {55.6, 31.67, 20}, {70, 42.8, 24}, {0, 96, 80}, 0.74},
};

/* Up to 2.27 Blackwell had twice Hopper's. */
static const Caps EARLY_BLACKWELL_CAPS = {282, 73.4, {73.4, 73.4, 58}, {77.4, 82.8, 72}, {0}, 0.74};

/* The share of a tree's bandwidth that is left up to 512 B, at 1 KiB, 2 KiB, ... 256 MiB. */
static const double TREE_SIZE_SHARES[PROTOCOL_COUNT][20] = {
    [PROTOCOL_LL] = {1, .9, .8, .7, .7, .7, .7, .6, .5, .4, .4, .5, .6, .7, .8, .9, 1, 1, 1, 1},
    [PROTOCOL_LL128] = {1, 1, .9, .8, .8, .8, .7, .6, .6, .6, .6, .6, .6, .8, .9, .9, .9, .9, 1, 1},
    [PROTOCOL_SIMPLE] = {.9, .9, .9, .9, .8, .7, .6, .6, .5, .5,
                         .5, .5, .6, .7, .8, .7, .7, .8, .9, .9},
};

typedef struct {
    const Group *group;
    const NcclCosts *nccl;
    int version;
    const Caps *caps;
    const NcclGraph *graph;
    Collective collective;
    Protocol protocol;
    double ranks;
    double nodes;
    double per_node;
    double levels; /* of a tree of nodes */
    int scale;     /* index into the arrays of three */
} Situation;

static double ll_cap_gbs(const Situation *at)
{
    if (at->nodes == 1)
        return at->version <= 20
                   ? fmin(at->caps->ll_total_gbs, CAPS[GENERATION_AMPERE].ll_total_gbs)
                   : at->caps->ll_total_gbs;
    if (at->nccl->cpu == CPU_AMD)
        return at->nodes == 2 ? 22.5 : 19;
    return at->nodes == 2 ? 39 : 20.4;
}

static double routes_gbs(const Situation *at, Routes routes)
{
    return routes.count * (at->nodes <= 2 ? routes.inside_gbs : routes.between_gbs);
}

static double local_hop_us(const Situation *at, const Latencies *table)
{
    return (at->graph->is_all_nvlink ? table->nvlink_hop_us : table->pcie_hop_us)[at->protocol];
}

/* Up to 2.22 a tree's hop under Simple was booked at 28 us, over any link. */
static double tree_hop_us(const Situation *at, bool crosses_network)
{
    if (at->protocol == PROTOCOL_SIMPLE && at->version <= 22)
        return 28;
    return crosses_network ? TREE_LATENCIES.network_hop_us[at->protocol]
                           : local_hop_us(at, &TREE_LATENCIES);
}

static double ring_bus_gbs(const Situation *at)
{
    Routes routes = at->graph->ring;
    double gbs = routes_gbs(at, routes);
    if (at->protocol == PROTOCOL_LL128)
        return fmin(gbs * (at->version <= 22 && at->per_node < 2 ? 0.7 : 0.92),
                    routes.count * at->caps->ring_ll128_route_gbs);
    if (at->protocol == PROTOCOL_SIMPLE)
        return gbs;
    bool is_dearest = at->nodes > 1 || at->collective == COLLECTIVE_ALLREDUCE ||
                      at->collective == COLLECTIVE_REDUCE;
    double early_divisor = is_dearest ? 4 : 3;
    return fmin(gbs / (at->version <= 20 ? early_divisor : 2), ll_cap_gbs(at));
}

/* Queued calls overlap if all routes visit the GPUs in one order, so only one hop is booked. */
static double chain_us(const Situation *at)
{
    const Group *group = at->group;
    bool is_local = at->nodes == 1;
    bool one_order =
        at->per_node == 1 || (is_local ? group->islands->ring_count == 0 : group->port_count == 1);
    if (!one_order && at->protocol == PROTOCOL_SIMPLE)
        return at->ranks * tree_hop_us(at, !is_local);
    return (one_order ? 1 : at->ranks) * (is_local ? local_hop_us(at, &RING_LATENCIES)
                                                   : RING_LATENCIES.network_hop_us[at->protocol]);
}

static TunerModel ring_model(const Situation *at)
{
    double bus_gbs = ring_bus_gbs(at);
    double base_us = RING_LATENCIES.base_us[at->protocol];
    double inside_us = local_hop_us(at, &RING_LATENCIES);
    if (ROOTED_COLLECTIVES >> at->collective & 1)
        return (TunerModel){base_us + chain_us(at), bus_gbs};
    double between_us = at->per_node == 1 && at->version > 22
                            ? tree_hop_us(at, true)
                            : RING_LATENCIES.network_hop_us[at->protocol];
    double posting_us =
        (at->nccl->cpu == CPU_AMD ? 2 : 1) * (at->protocol == PROTOCOL_SIMPLE ? 3 : 1);
    if (at->nodes > 1)
        inside_us = fmax(inside_us, posting_us);
    double passes = at->collective == COLLECTIVE_ALLREDUCE ? 2 : 1;
    /* Up to 2.22 an AllReduce was booked one crossing more in each lap. */
    double crossings = at->nodes - 1 + (at->version <= 22 && at->nodes > 1 && passes == 2);
    double lap_us = (at->ranks - 1 - crossings) * inside_us + crossings * between_us;
    return (TunerModel){base_us + passes * lap_us,
                        bus_gbs * at->ranks / (passes * (at->ranks - 1))};
}

static TunerModel tree_model(const Situation *at)
{
    Routes routes = at->graph->tree;
    double gbs =
        fmin(0.92 * routes_gbs(at, routes), routes.count * at->caps->tree_route_gbs[at->scale]);
    if (at->protocol == PROTOCOL_LL)
        gbs = fmin(gbs / 3.8, ll_cap_gbs(at));
    if (at->protocol == PROTOCOL_LL128)
        gbs = fmin(gbs * (at->nodes == 1 ? 7.0 / 9 : 15.0 / 16),
                   routes.count * at->caps->tree_ll128_route_gbs[at->scale]);
    if (at->graph->tree_is_plain)
        gbs *= 0.85;
    double climb_us =
        (floor(at->per_node) - 1) * tree_hop_us(at, false) + at->levels * tree_hop_us(at, true);
    return (TunerModel){TREE_LATENCIES.base_us[at->protocol] + 2 * climb_us, gbs / 2};
}

/* Up to 2.27 an AllReduce was booked at five sixths of what its heads could carry. */
static TunerModel early_nvls_model(const Situation *at, bool is_tree)
{
    Routes heads = at->graph->nvls;
    double head_gbs =
        fmin(heads.inside_gbs, heads.between_gbs / (is_tree && at->nodes > 2 ? 2 : 1));
    double network_us = is_tree ? 2 * 14 * at->levels : 18 * (at->nodes > 1);
    return (TunerModel){25 + network_us, heads.count * head_gbs * 5 / 6};
}

static TunerModel nvls_model(const Situation *at, bool is_tree)
{
    if (at->version <= 27 && at->collective == COLLECTIVE_ALLREDUCE)
        return early_nvls_model(at, is_tree);
    Routes heads = at->graph->nvls;
    bool is_allreduce = at->collective == COLLECTIVE_ALLREDUCE;
    double head_gbs = heads.inside_gbs * at->caps->nvls_efficiency * (heads.count - 1) /
                      heads.count * (is_allreduce ? 2 : (at->per_node - 1) / at->per_node);
    head_gbs = fmin(head_gbs, heads.between_gbs * (is_tree && at->nodes == 2 ? 2 : 1));
    if (is_tree)
        head_gbs = fmin(head_gbs, at->caps->nvls_tree_head_gbs[at->scale]);
    double gbs = heads.count * head_gbs * (is_allreduce ? at->ranks / (2 * (at->ranks - 1)) : 1);
    if (is_tree)
        return (TunerModel){25 + 2 * 20.9 * at->levels, gbs};
    return (TunerModel){at->nodes > 1 ? 25 + 18 : 25, gbs};
}

static TunerModel collnet_model(const Situation *at, bool is_chain)
{
    Routes routes = at->graph->ring;
    double gbs = routes.count * routes.inside_gbs;
    if (is_chain)
        return (TunerModel){2 * (at->per_node - 1) * 2.8 + 30, gbs / 2};
    double latency_us = 31 + (at->per_node > 1 ? 2 * (3.7 + 0.4 * (at->per_node - 1)) : 0);
    if (at->collective != COLLECTIVE_ALLREDUCE)
        return (TunerModel){latency_us, 0.9 * gbs};
    gbs /= 1 + at->per_node / routes.count;
    return (TunerModel){latency_us, at->nccl->generation >= GENERATION_HOPPER ? 0.85 * gbs : gbs};
}

static TunerModel pat_model(const Situation *at)
{
    /* RCCL has it too, but turned off. */
    bool exists = at->version >= 23 && at->nccl->variant != VARIANT_RCCL;
    return (TunerModel){8 + 14 / 3.5 * at->levels + 2.8 * at->ranks,
                        exists ? 0.75 * routes_gbs(at, at->graph->tree) : 0};
}

TunerModel tuner_model(const Group *group, const NcclGraph *graph, Collective collective,
                       Kernel kernel, Protocol protocol)
{
    const NcclCosts *nccl = &group->cluster->nccl;
    int version = nccl_minor_version(nccl);
    bool is_early_blackwell = nccl->generation == GENERATION_BLACKWELL && version <= 27;
    Situation at = {.group = group,
                    .nccl = nccl,
                    .version = version,
                    .caps = is_early_blackwell ? &EARLY_BLACKWELL_CAPS : &CAPS[nccl->generation],
                    .graph = graph,
                    .collective = collective,
                    .protocol = protocol,
                    .ranks = group->size,
                    .nodes = group->island_count,
                    .per_node = (double)group->size / group->island_count,
                    .levels = ilogb(group->island_count),
                    .scale = group->island_count < 3 ? group->island_count - 1 : 2};
    switch (kernel) {
    case KERNEL_RING:
        return ring_model(&at);
    case KERNEL_TREE:
        return tree_model(&at);
    case KERNEL_NVLS:
    case KERNEL_NVLS_TREE:
        return nvls_model(&at, kernel == KERNEL_NVLS_TREE);
    case KERNEL_COLLNET_DIRECT:
    case KERNEL_COLLNET_CHAIN:
        return collnet_model(&at, kernel == KERNEL_COLLNET_CHAIN);
    case KERNEL_PAT:
        return pat_model(&at);
    case KERNEL_P2P:
        break;
    }
    return (TunerModel){0};
}

static double tree_size_correction(Protocol protocol, int64_t bytes)
{
    enum { SMALLEST_LOG2 = 9, LARGEST_LOG2 = 28 };
    int log2 = ilogb((double)bytes);
    if (log2 > LARGEST_LOG2)
        return 1;
    return TREE_SIZE_SHARES[protocol][log2 > SMALLEST_LOG2 ? log2 - SMALLEST_LOG2 : 0];
}

double tuner_estimate_ns(const Group *group, const NcclGraph *graph, const Call *call,
                         Kernel kernel, Protocol protocol)
{
    const NcclCosts *nccl = &group->cluster->nccl;
    TunerModel model = tuner_model(group, graph, call->collective, kernel, protocol);
    if (!(model.algorithm_gbs > 0))
        return INFINITY;
    if (kernel == KERNEL_TREE)
        model.algorithm_gbs *= tree_size_correction(protocol, call->bytes);
    if (kernel == KERNEL_NVLS_TREE && nccl->generation == GENERATION_BLACKWELL &&
        nccl->cpu != CPU_ARM)
        model.algorithm_gbs *=
            call->bytes >> 29 == 1 ? 0.9 : tree_size_correction(protocol, call->bytes);
    /* NCCL's allowance for the plateau of a ring across nodes. */
    if (kernel == KERNEL_RING && protocol == PROTOCOL_SIMPLE && group->island_count > 1 &&
        call->collective == COLLECTIVE_ALLREDUCE &&
        call->bytes >= (int64_t)64 * graph->channels * group->size)
        model.latency_us *= nccl->generation < GENERATION_AMPERE ? 1.9 : 1.4;
    return 1000 * model.latency_us + (double)call->bytes / model.algorithm_gbs;
}
