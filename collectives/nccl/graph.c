#include "collectives/nccl/graph.h"

#include "base/ticks.h"
#include "collectives/algorithms/in_switch.h"

#include <math.h>

enum { MOST_ROUTES = 16 };

/* The speeds that the search tries, best first (NCCL 2.30). */
static const double INSIDE_SPEEDS[GENERATION_COUNT][13] = {
    [GENERATION_VOLTA] = {40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3},
    [GENERATION_AMPERE] = {40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3},
    [GENERATION_HOPPER] = {60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3},
    [GENERATION_BLACKWELL] = {90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18},
};
static const double BETWEEN_SPEEDS[GENERATION_COUNT][18] = {
    [GENERATION_VOLTA] = {48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2},
    [GENERATION_AMPERE] = {48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2},
    [GENERATION_HOPPER] = {48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2},
    [GENERATION_BLACKWELL] = {96, 86, 80, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4,
                              1.2},
};

/* The share of a link's nominal rate that NCCL books: 20, 20.6 and 40.1 GB/s for an NVLink of 25,
 * 25 and 50, and 24 for a PCIe link of 31.5. */
static const double NVLINK_SHARE[GENERATION_COUNT] = {0.8, 0.8, 20.6 / 25, 40.1 / 50};
static const double PCIE_SHARE = 24 / 31.5;

static double pcie_budget_gbs(const Cluster *cluster)
{
    return cluster->pcie.bytes_per_ns * PCIE_SHARE;
}

typedef struct {
    const double *speeds;
    size_t count;
} Ladder;

static Ladder ladder_of(const Group *group)
{
    Generation generation = group->cluster->nccl.generation;
    if (group->island_count > 1)
        return (Ladder){BETWEEN_SPEEDS[generation], COUNT_OF(BETWEEN_SPEEDS[0])};
    return (Ladder){INSIDE_SPEEDS[generation], COUNT_OF(INSIDE_SPEEDS[0])};
}

static double speed_within(Ladder ladder, double limit_gbs)
{
    for (size_t i = 0; i < ladder.count && ladder.speeds[i] > 0; i++)
        if (ladder.speeds[i] <= limit_gbs * (1 + 1e-9))
            return ladder.speeds[i];
    return limit_gbs;
}

/* A second pass raises a speed, rung by rung, until it is twice the other. */
static double speed_reaching(Ladder ladder, double wanted_gbs)
{
    size_t i = 0;
    while (i + 1 < ladder.count && ladder.speeds[i + 1] >= wanted_gbs)
        i++;
    return ladder.speeds[i];
}

/* The most routes times speed that fit a budget; the search gives up below half its best speed. */
static Routes pack_routes(Ladder ladder, double budget_gbs)
{
    double first_gbs = speed_within(ladder, budget_gbs);
    Routes best = {1, first_gbs, first_gbs};
    for (size_t i = 0; i < ladder.count && ladder.speeds[i] > 0.49 * best.inside_gbs; i++) {
        double speed = ladder.speeds[i];
        double count = fmin(floor(budget_gbs / speed * (1 + 1e-9)), MOST_ROUTES);
        if (count * speed > best.count * best.inside_gbs)
            best = (Routes){(int32_t)count, speed, speed};
    }
    return best;
}

/* A fast route becomes two of half the speed, as one channel could not fill it. */
static Routes split_fast_routes(Routes routes, Generation generation)
{
    bool stays = generation > GENERATION_AMPERE && routes.count > 4 && routes.inside_gbs < 50;
    if (routes.inside_gbs < 25 || stays || routes.count >= MOST_ROUTES)
        return routes;
    int32_t count = 2 * routes.count < MOST_ROUTES ? 2 * routes.count : MOST_ROUTES;
    return (Routes){count, routes.inside_gbs / 2, routes.between_gbs / 2};
}

/* Between two CPUs NCCL goes by their make, for which the GPUs' generation stands here. */
static double booked_gbs(const Group *group, uint32_t link)
{
    static const double INTEL_GBS[GENERATION_COUNT] = {10, 10, 22, 40};
    const NcclCosts *nccl = &group->cluster->nccl;
    double gbs = topology_links(group->topology).bytes_per_ns[link];
    if (topology_link_cpus(group->topology, link) < 2)
        return gbs;
    return fmin(gbs, nccl->cpu == CPU_INTEL ? INTEL_GBS[nccl->generation] : 16);
}

/* What a GPU can send to its island, over all routes together. */
static double inside_budget_gbs(Pool *pool, const Group *group, bool *is_all_nvlink)
{
    const Cluster *cluster = group->cluster;
    const Island *island = group->islands;
    double nvlink_gbs = cluster->nvlink.bytes_per_ns * NVLINK_SHARE[cluster->nccl.generation];
    *is_all_nvlink = true;
    if (cluster->node.interconnect == INTERCONNECT_NVSWITCH || island->size == 1)
        return island->size == 1 ? INFINITY : nvlink_gbs;

    /* Otherwise walk the first ring, and take its narrowest link once for each ring. */
    int32_t *order = pool_array(pool, int32_t, island->size);
    island_order(island, 0, 0, order);
    Route route = {.pool = pool};
    Error unused;
    double narrowest_gbs = INFINITY;
    for (int32_t i = 0; i < island->size; i++) {
        RouteRequest request = {group->gpus[order[i]], group->gpus[order[(i + 1) % island->size]],
                                ANY_NIC, ANY_NIC, 0};
        if (!topology_route(group->topology, &request, &route, &unused))
            continue;
        *is_all_nvlink = *is_all_nvlink && route.kind == PATH_NVLINK;
        for (size_t hop = 0; hop < route.hops.count; hop++)
            narrowest_gbs = fmin(narrowest_gbs, booked_gbs(group, route.hops.items[hop].link));
    }
    if (!*is_all_nvlink)
        return fmin(narrowest_gbs, pcie_budget_gbs(cluster));
    return fmin(nvlink_gbs, narrowest_gbs * fmax(1, island->ring_count));
}

static void find_inside_routes(const Group *group, double budget_gbs, NcclGraph *graph)
{
    Ladder ladder = ladder_of(group);
    int32_t ring_count = group->islands->ring_count;
    Routes found = pack_routes(ladder, ring_count ? budget_gbs / ring_count : budget_gbs);
    found.count *= ring_count ? ring_count : 1;
    graph->ring = graph->tree = split_fast_routes(found, group->cluster->nccl.generation);
    /* A chain of two uses each direction of the link once, where a longer one uses it twice. */
    if (group->size == 2)
        graph->tree.inside_gbs *= 2;
    /* Two chains can cross between the CPUs in opposite directions, where each ring needs both. */
    else if (!graph->is_all_nvlink && ring_count == 0 && graph->tree.count % 2 == 0)
        graph->tree.inside_gbs = speed_within(
            ladder, fmin(2 * budget_gbs, pcie_budget_gbs(group->cluster)) / graph->tree.count);
    int32_t heads = nvls_head_count(group);
    double head_gbs = speed_within(ladder, budget_gbs / (heads + 1));
    graph->nvls = (Routes){heads, head_gbs, speed_reaching(ladder, 2 * head_gbs)};
}

/* More than the usual number only where the NICs are many and slow. */
static int32_t route_count_between(const Group *group, double budget_gbs)
{
    const Cluster *cluster = group->cluster;
    bool may_double = nccl_minor_version(&cluster->nccl) >= 25 &&
                      budget_gbs > 1.5 * MOST_ROUTES * cluster->nic.bytes_per_ns;
    return (int32_t)min_i64(group->port_count, may_double ? 2 * MOST_ROUTES : MOST_ROUTES);
}

static void find_routes_between(const Group *group, double budget_gbs, NcclGraph *graph)
{
    const Cluster *cluster = group->cluster;
    Generation generation = cluster->nccl.generation;
    Ladder ladder = ladder_of(group);
    int32_t count = route_count_between(group, budget_gbs);
    int32_t gpus = group->largest_island;
    /* Each route leaves the island once, which spares one GPU in `gpus` its hop inside. */
    double inside_gbs = gpus > 1 ? budget_gbs * gpus / (gpus - 1) / count : INFINITY;
    /* A route that leaves by another NIC crosses between the CPUs once, and the next the other way.
     */
    if (!graph->is_all_nvlink && count % 2 == 0)
        inside_gbs = fmax(inside_gbs, fmin(2 * budget_gbs, pcie_budget_gbs(cluster)) / count);
    double nic_gbs = speed_within(ladder, cluster->nic.bytes_per_ns);
    double speed = speed_within(ladder, fmin(nic_gbs, inside_gbs));
    graph->ring = split_fast_routes((Routes){count, speed, speed}, generation);
    graph->tree = graph->ring;
    double chain_gbs = fmin(2 * graph->ring.between_gbs, inside_gbs * count / graph->ring.count);
    /* In a mesh a chain keeps to the links of one ring. */
    if (group->islands->ring_count > 0)
        chain_gbs = fmin(chain_gbs, fmax(speed, budget_gbs / group->islands->ring_count));
    graph->tree.inside_gbs = speed_within(ladder, chain_gbs);
    graph->tree_is_plain = gpus == 1 || (generation >= GENERATION_HOPPER && count >= gpus);
    int32_t heads = nvls_head_count(group);
    /* NCCL and its plugins merge the ports of one GPU. */
    nic_gbs = speed_within(ladder, cluster->nic.bytes_per_ns * nvls_share_count(group) / heads);
    double head_gbs = speed_within(ladder, fmin(budget_gbs / (heads + 1), nic_gbs));
    graph->nvls = (Routes){heads, head_gbs, fmin(nic_gbs, speed_reaching(ladder, 2 * head_gbs))};
}

NcclGraph nccl_graph(Pool *pool, const Group *group)
{
    Generation generation = group->cluster->nccl.generation;
    int32_t blackwell_nvls_channels = group->island_count > 1 ? 32 : 24;
    NcclGraph graph = {.nvls_channels =
                           generation >= GENERATION_BLACKWELL ? blackwell_nvls_channels : 16};
    double budget_gbs = inside_budget_gbs(pool, group, &graph.is_all_nvlink);
    if (group->island_count == 1)
        find_inside_routes(group, budget_gbs, &graph);
    else
        find_routes_between(group, budget_gbs, &graph);
    graph.channels = 2 * graph.ring.count;
    if (generation >= GENERATION_HOPPER && group->island_count > 1 && graph.ring.inside_gbs > 45 &&
        graph.channels < 16)
        graph.channels *= 2;
    /* NVIDIA builds no full mesh of over four GPUs. RCCL, which runs on those, has more channels.
     */
    if (group->islands->zigzags && group->islands->size > 4)
        graph.channels *= 2;
    return graph;
}
