/* A maximum flow, by Dinic's method, so that no shape needs a formula of its own. */
#include "topology/report/bisection.h"

#include "topology/internal.h"

#include <math.h>

#define NEGLIGIBLE_BYTES_PER_NS 1e-9

typedef struct {
    Graph graph;
    Adjacency adjacency;
    double *room; /* by link */
    ARRAY(int32_t) sources;
    bool *is_sink;
    int32_t *level; /* from 1; 0 if not reached */
    uint32_t *next; /* by device: the first of its links not yet found useless */
    int32_t *queue;
    uint32_t *path;
} Flow;

static bool find_levels(Flow *flow)
{
    size_t count = 0;
    bool reaches_sink = false;
    for (size_t device = 0; device < flow->graph.devices.count; device++) {
        flow->level[device] = 0;
        flow->next[device] = flow->adjacency.first[device];
    }
    for (; count < flow->sources.count; count++)
        flow->level[flow->queue[count] = flow->sources.items[count]] = 1;
    for (size_t at = 0; at < count; at++) {
        int32_t device = flow->queue[at];
        reaches_sink |= flow->is_sink[device];
        for (uint32_t i = flow->next[device];
             !flow->is_sink[device] && i < flow->adjacency.first[device + 1]; i++) {
            uint32_t link = flow->adjacency.links[i];
            int32_t peer = link_to(&flow->graph, link);
            if (flow->level[peer] == 0 && flow->room[link] > NEGLIGIBLE_BYTES_PER_NS)
                flow->level[flow->queue[count++] = peer] = flow->level[device] + 1;
        }
    }
    return reaches_sink;
}

/* Fills one path along the levels, and returns how much it took. */
static double push_from(Flow *flow, int32_t device)
{
    size_t length = 0;
    while (!flow->is_sink[device]) {
        if (flow->next[device] == flow->adjacency.first[device + 1]) {
            if (length == 0)
                return 0;
            device = link_from(&flow->graph, flow->path[--length]);
            flow->next[device]++;
            continue;
        }
        uint32_t link = flow->adjacency.links[flow->next[device]];
        int32_t peer = link_to(&flow->graph, link);
        if (flow->room[link] > NEGLIGIBLE_BYTES_PER_NS &&
            flow->level[peer] == flow->level[device] + 1) {
            flow->path[length++] = link;
            device = peer;
        } else {
            flow->next[device]++;
        }
    }
    double amount = INFINITY;
    for (size_t i = 0; i < length; i++)
        amount = fmin(amount, flow->room[flow->path[i]]);
    for (size_t i = 0; i < length; i++) {
        flow->room[flow->path[i]] -= amount;
        flow->room[link_reverse(flow->path[i])] += amount;
    }
    return amount;
}

static void add_one_way(Flow *flow, int32_t from, int32_t to, double bytes_per_ns)
{
    flow->room[graph_add_link(&flow->graph, from, to, LINK_FABRIC, 0)] = bytes_per_ns;
}

/* Each gateway is split into an exit and an entry, so no flow inside a site passes through it. */
static void copy_links(Pool *pool, const Topology *topology, unsigned kinds, Flow *flow)
{
    const Graph *graph = &topology->graph;
    const double *nominal = graph_nominal_rates(pool, graph);
    const double *healthy = topology->healthy_bytes_per_ns;
    int32_t *way_in = pool_array(pool, int32_t, graph->devices.count);
    flow->graph.devices.count = graph->devices.count;
    for (int32_t device = 0; device < (int32_t)graph->devices.count; device++)
        way_in[device] = device_kind(graph, device) == DEVICE_GATEWAY
                             ? (int32_t)flow->graph.devices.count++
                             : device;
    flow->room = pool_array(pool, double, 4 * graph->pair_count);
    for (uint32_t link = 0; link < 2 * graph->pair_count; link++) {
        if (!(kinds >> link_pair(graph, link)->kind & 1))
            continue;
        int32_t from = link_from(graph, link);
        int32_t to = link_to(graph, link);
        double rate = nominal[link] * (topology->bytes_per_ns[link] / healthy[link]);
        int gateways = link_ends_of_kind(graph, link, DEVICE_GATEWAY);
        if (gateways == 2) {
            add_one_way(flow, from, way_in[to], rate);
        } else if (gateways == 1) {
            add_one_way(flow, way_in[from], to, rate);
        } else if (link % 2 == 0) {
            uint32_t copy = graph_add_link(&flow->graph, from, to, LINK_FABRIC, 0);
            flow->room[copy] = flow->room[link_reverse(copy)] = rate;
        }
    }
}

static bool is_in_first_half(const Topology *topology, int32_t island_count, int32_t gpu)
{
    if (topology->site_count % 2 == 0)
        return topology->nodes[topology->gpus[gpu].node].site < topology->site_count / 2;
    return island_count > 1 ? topology->gpus[gpu].island < island_count / 2
                            : gpu < topology->gpu_count / 2;
}

static double flow_between_halves(Pool *parent, const Topology *topology, int32_t island_count,
                                  unsigned kinds)
{
    Pool *pool = pool_create(parent);
    Flow flow = {.graph = {.pool = pool}};
    copy_links(pool, topology, kinds, &flow);
    size_t count = flow.graph.devices.count;
    flow.adjacency = graph_adjacency(pool, &flow.graph, LINKS_ALL);
    flow.is_sink = pool_array(pool, bool, count);
    flow.level = pool_array(pool, int32_t, count);
    flow.next = pool_array(pool, uint32_t, count);
    flow.queue = pool_array(pool, int32_t, count);
    flow.path = pool_array(pool, uint32_t, count);
    for (int32_t number = 0; number < topology->gpu_count; number++) {
        const Gpu *gpu = &topology->gpus[number];
        if (is_in_first_half(topology, island_count, number))
            array_push(pool, &flow.sources, gpu->device);
        else
            flow.is_sink[gpu->device] = true;
    }
    double total = 0;
    while (find_levels(&flow))
        for (size_t i = 0; i < flow.sources.count; i++)
            for (double amount; (amount = push_from(&flow, flow.sources.items[i])) > 0;)
                total += amount;
    pool_destroy(pool);
    return total;
}

double topology_bisection_bytes_per_ns(Pool *pool, const Topology *topology)
{
    int32_t island_count = 1;
    for (int32_t gpu = 0; gpu < topology->gpu_count; gpu++)
        if (topology->gpus[gpu].island >= island_count)
            island_count = topology->gpus[gpu].island + 1;
    if (island_count > 1)
        return flow_between_halves(pool, topology, island_count, LINKS_ALL);
    /* Routes in an island take PCIe only where there is no NVLink. */
    double over_nvlink = flow_between_halves(pool, topology, 1, 1 << LINK_NVLINK);
    return over_nvlink > 0 ? over_nvlink : flow_between_halves(pool, topology, 1, LINKS_PCIE);
}
