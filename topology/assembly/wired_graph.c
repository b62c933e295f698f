#include "topology/assembly/wired_graph.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Deeper than any real fabric; past it, nothing is pooled. */
#define MAX_REFINEMENTS 64

typedef struct {
    int32_t ends[2];
    LinkKind kind;
    double bytes_per_ns;
    double latency_ns;
} Resolved;

typedef struct {
    uint64_t key;
    int32_t index;
} Keyed;

static int compare_keyed(const void *left, const void *right)
{
    const Keyed *a = left;
    const Keyed *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->index - b->index;
}

double transport_latency_ns(const Cluster *cluster)
{
    return cluster_transport(cluster).latency_ns;
}

static double most_lanes_of_a_gpu(Pool *pool, const Wiring *wiring)
{
    const WiredDevice *devices = wiring->devices.items;
    double *lanes = pool_array(pool, double, wiring->devices.count);
    double most = 1;
    for (size_t i = 0; i < wiring->cables.count; i++) {
        const WiredCable *cable = &wiring->cables.items[i];
        if (wiring_link_kind(devices[cable->ends[0]].kind, devices[cable->ends[1]].kind) !=
            LINK_NVLINK)
            continue;
        for (int side = 0; side < 2; side++)
            if (devices[cable->ends[side]].kind == DEVICE_GPU)
                most = fmax(most, lanes[cable->ends[side]] += cable->lanes);
    }
    return most;
}

static Resolved resolve(const Cluster *cluster, const Wiring *wiring, const WiredCable *cable,
                        double most_lanes)
{
    DeviceKind one = wiring->devices.items[cable->ends[0]].kind;
    DeviceKind other = wiring->devices.items[cable->ends[1]].kind;
    LinkKind kind = (LinkKind)wiring_link_kind(one, other);
    LinkSpec spec = kind == LINK_NVLINK ? cluster->nvlink
                    : kind == LINK_PCIE ? cluster->pcie
                                        : cluster->nic;
    if (kind == LINK_NVLINK)
        spec.bytes_per_ns = spec.bytes_per_ns * cable->lanes / most_lanes;
    if (kind == LINK_FABRIC)
        spec.latency_ns = cluster->fabric.latency_ns;
    if (one == DEVICE_CPU && other == DEVICE_CPU)
        spec = (LinkSpec){cluster->cpu.bytes_per_ns, 1, cluster->cpu.latency_ns};
    int nic_ends = kind == LINK_NIC ? (one == DEVICE_NIC) + (other == DEVICE_NIC) : 0;
    return (Resolved){{cable->ends[0], cable->ends[1]},
                      kind,
                      cable->bytes_per_ns == FROM_KEY ? spec.bytes_per_ns : cable->bytes_per_ns,
                      (cable->latency_ns == FROM_KEY ? spec.latency_ns : cable->latency_ns) +
                          nic_ends * transport_latency_ns(cluster)};
}

static uint64_t mix_real(uint64_t hash, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return hash_mix(hash, bits);
}

/*
 * Colour refinement: switches end with one colour when they have the same cables to the same
 * colours, so that traffic spread evenly loads them alike. Other devices keep a colour of their
 * own. Returns the devices sorted by colour, or NULL if the colours do not settle.
 */
static const Keyed *colour_devices(Pool *pool, const Cluster *cluster, const Wiring *wiring,
                                   const Resolved *cables)
{
    size_t count = wiring->devices.count;
    uint64_t *colours = pool_array(pool, uint64_t, count);
    uint64_t *around = pool_array(pool, uint64_t, count);
    Keyed *sorted = pool_array(pool, Keyed, count);
    for (size_t i = 0; i < count; i++) {
        DeviceKind kind = wiring->devices.items[i].kind;
        bool may_pool = kind == DEVICE_NVSWITCH ||
                        (kind == DEVICE_SWITCH && cluster->fabric.routing == ROUTING_ADAPTIVE);
        colours[i] = hash_mix(kind, may_pool ? 0 : i + 1);
    }
    size_t known_colours = 0;
    for (int round = 0; round < MAX_REFINEMENTS; round++) {
        memset(around, 0, count * sizeof *around);
        for (size_t i = 0; i < wiring->cables.count; i++) {
            uint64_t figures = mix_real(mix_real(0, cables[i].bytes_per_ns), cables[i].latency_ns);
            around[cables[i].ends[0]] += hash_mix(figures, colours[cables[i].ends[1]]);
            around[cables[i].ends[1]] += hash_mix(figures, colours[cables[i].ends[0]]);
        }
        for (size_t i = 0; i < count; i++) {
            colours[i] = hash_mix(colours[i], around[i]);
            sorted[i] = (Keyed){colours[i], (int32_t)i};
        }
        qsort(sorted, count, sizeof *sorted, compare_keyed);
        size_t distinct = 1;
        for (size_t i = 1; i < count; i++)
            distinct += sorted[i].key != sorted[i - 1].key;
        if (distinct == known_colours)
            return sorted;
        known_colours = distinct;
    }
    return NULL;
}

/* For each device, the end that its links have: its pool, or itself. */
static int32_t *add_pools(Pool *pool, const Keyed *by_colour, Graph *graph)
{
    int32_t count = (int32_t)graph->devices.count;
    int32_t *first_alike = pool_array(pool, int32_t, count);
    int32_t *end_of = pool_array(pool, int32_t, count);
    for (int32_t i = 0; by_colour && i < count; i++)
        first_alike[by_colour[i].index] = i > 0 && by_colour[i].key == by_colour[i - 1].key
                                              ? first_alike[by_colour[i - 1].index]
                                              : by_colour[i].index;
    int32_t pool_count = 0;
    for (int32_t device = 0; device < count; device++) {
        int32_t first = by_colour ? first_alike[device] : device;
        if (first != device && end_of[first] == first)
            end_of[first] = graph_add_device(
                graph, (Device){"pool", pool_count++, graph->devices.items[device].kind, true});
        end_of[device] = first == device ? device : end_of[first];
    }
    return end_of;
}

/* For each cable, the first of those that make one link with it. */
static int32_t *group_cables(Pool *pool, const Cluster *cluster, const Resolved *cables,
                             size_t count, const int32_t *end_of)
{
    Keyed *sorted = pool_array(pool, Keyed, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t one = (uint64_t)end_of[cables[i].ends[0]];
        uint64_t other = (uint64_t)end_of[cables[i].ends[1]];
        sorted[i] = (Keyed){one < other ? one << 32 | other : other << 32 | one, (int32_t)i};
    }
    qsort(sorted, count, sizeof *sorted, compare_keyed);
    int32_t *first = pool_array(pool, int32_t, count);
    for (size_t i = 0; i < count; i++) {
        int32_t cable = sorted[i].index;
        bool is_hashed =
            cables[cable].kind == LINK_FABRIC && cluster->fabric.routing == ROUTING_ECMP;
        bool joins = i > 0 && !is_hashed && sorted[i].key == sorted[i - 1].key;
        first[cable] = joins ? first[sorted[i - 1].index] : cable;
    }
    return first;
}

void graph_from_wiring(const Cluster *cluster, const Wiring *wiring, Graph *graph)
{
    Pool *scratch = pool_create(graph->pool);
    for (size_t i = 0; i < wiring->devices.count; i++) {
        const WiredDevice *device = &wiring->devices.items[i];
        graph_add_device(graph, (Device){device->name, UNNUMBERED, (uint8_t)device->kind, false});
    }
    size_t count = wiring->cables.count;
    double most_lanes = most_lanes_of_a_gpu(scratch, wiring);
    Resolved *cables = pool_array(scratch, Resolved, count);
    for (size_t i = 0; i < count; i++)
        cables[i] = resolve(cluster, wiring, &wiring->cables.items[i], most_lanes);
    const int32_t *end_of =
        add_pools(scratch, colour_devices(scratch, cluster, wiring, cables), graph);
    const int32_t *first = group_cables(scratch, cluster, cables, count, end_of);
    for (size_t i = 0; i < count; i++) {
        const Resolved *cable = &cables[i];
        uint32_t link = first[i] == (int32_t)i
                            ? graph_add_link(graph, end_of[cable->ends[0]], end_of[cable->ends[1]],
                                             cable->kind, 0)
                            : graph->cables.items[first[i]].link;
        LinkPair *pair = &graph->stored_pairs.items[link / 2];
        pair->latency_ns = fmax(pair->latency_ns, cable->latency_ns);
        pair->is_free = cable->kind == LINK_PCIE && cable->bytes_per_ns >= FREE_BYTES_PER_NS;
        graph_add_cable(graph, link, cable->ends[0], cable->ends[1], cable->bytes_per_ns);
    }
    pool_destroy(scratch);
}
