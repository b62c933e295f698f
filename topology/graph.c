#include "topology/graph.h"

#include "base/quantity.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

int32_t graph_add_device(Graph *graph, Device device)
{
    array_push(graph->pool, &graph->devices, device);
    return (int32_t)graph->devices.count - 1;
}

uint32_t graph_add_link(Graph *graph, int32_t from, int32_t to, LinkKind kind, double latency_ns)
{
    array_push(graph->pool, &graph->stored_pairs,
               (LinkPair){{from, to}, latency_ns, (uint8_t)kind, false});
    array_push(graph->pool, &graph->stored_rates, 0);
    return 2 * (uint32_t)graph->pair_count++;
}

/* A cluster has few rates. One that is not among the last few is simply listed again. */
static uint32_t number_rate(Graph *graph, double bytes_per_ns)
{
    enum { RECENT_COUNT = 16 };
    size_t count = graph->cable_rates.count;
    for (size_t back = 1; back <= count && back <= RECENT_COUNT; back++)
        if (graph->cable_rates.items[count - back] == bytes_per_ns)
            return (uint32_t)(count - back);
    array_push(graph->pool, &graph->cable_rates, bytes_per_ns);
    return (uint32_t)count;
}

void graph_add_cable(Graph *graph, uint32_t link, int32_t from, int32_t to, double bytes_per_ns)
{
    graph->stored_rates.items[link_stored_at(graph, link)] += bytes_per_ns;
    if (graph->omits_cables) {
        graph->cables.count++;
        return;
    }
    array_push(graph->pool, &graph->cables,
               (Cable){{from, to}, link, number_rate(graph, bytes_per_ns)});
}

int32_t graph_copied_device(const Graph *graph, uint32_t node, int32_t device)
{
    CopiedNode copy = graph->copies.nodes[node];
    int32_t place = graph->copies.unshared_place[device];
    return place == NO_DEVICE || copy.first_device == copy.island_device
               ? copy.island_device + device
               : copy.first_device + place;
}

void graph_copy_links(Graph *graph, const CopiedNode *nodes, int32_t node_count)
{
    int32_t device_count = node_count > 1 ? nodes[1].first_device : (int32_t)graph->devices.count;
    int32_t *unshared_place = pool_array(graph->pool, int32_t, device_count);
    for (int32_t device = 0, place = 0; device < device_count; device++)
        unshared_place[device] =
            device_kind(graph, device) == DEVICE_NVSWITCH ? NO_DEVICE : place++;
    uint32_t node_pairs = (uint32_t)graph->pair_count;
    graph->copies =
        (NodeCopies){node_pairs, node_pairs * (uint32_t)(node_count - 1), nodes, unshared_place};
    graph->pair_count += graph->copies.skipped_pairs;
    size_t node_cables = graph->cables.count;
    if (graph->omits_cables) {
        graph->cables.count *= (size_t)node_count;
        return;
    }
    for (uint32_t node = 1; node < (uint32_t)node_count; node++) {
        for (size_t i = 0; i < node_cables; i++) {
            Cable cable = graph->cables.items[i];
            for (int end = 0; end < 2; end++)
                cable.ends[end] = graph_copied_device(graph, node, cable.ends[end]);
            cable.link += 2 * node * node_pairs;
            array_push(graph->pool, &graph->cables, cable);
        }
    }
}

uint32_t graph_connect(Graph *graph, int32_t from, int32_t to, LinkKind kind, double bytes_per_ns,
                       double latency_ns)
{
    uint32_t link = graph_add_link(graph, from, to, kind, latency_ns);
    graph_add_cable(graph, link, from, to, bytes_per_ns);
    return link;
}

bool graph_has_room(const Graph *graph, double more_cables, Error *error)
{
    return (double)graph->cables.count + more_cables <= GRAPH_MAX_CABLES ||
           bad_input(error,
                     "this cluster needs more than the limit of %s cables; use fewer GPUs, or "
                     "check the node.* and fabric.* keys",
                     format_count(GRAPH_MAX_CABLES).text);
}

double *graph_nominal_rates(Pool *pool, const Graph *graph)
{
    double *rates = pool_array(pool, double, 2 * graph->pair_count);
    for (size_t i = 0; i < graph->cables.count; i++) {
        const Cable *cable = &graph->cables.items[i];
        rates[cable->link] += cable_bytes_per_ns(graph, cable);
        rates[link_reverse(cable->link)] = rates[cable->link];
    }
    return rates;
}

const char *graph_device_name(Pool *pool, const Graph *graph, int32_t device)
{
    const Device *named = &graph->devices.items[device];
    return named->number == UNNUMBERED ? named->series
                                       : text_format(pool, "%s%d", named->series, named->number);
}

int32_t graph_find_device(const Graph *graph, const char *name)
{
    for (size_t i = 0; i < graph->devices.count; i++) {
        const Device *device = &graph->devices.items[i];
        size_t length = strlen(device->series);
        if (strncasecmp(name, device->series, length) != 0)
            continue;
        char number[16] = "";
        if (device->number != UNNUMBERED)
            snprintf(number, sizeof number, "%d", device->number);
        if (strcmp(name + length, number) == 0)
            return (int32_t)i;
    }
    return NO_DEVICE;
}

static bool is_among(const LinkPair *pair, unsigned kinds)
{
    return (kinds >> pair->kind & 1) != 0;
}

Adjacency graph_adjacency(Pool *pool, const Graph *graph, unsigned kinds)
{
    uint32_t link_count = 2 * (uint32_t)graph->pair_count;
    uint32_t *first = pool_array(pool, uint32_t, graph->devices.count + 2);
    for (uint32_t link = 0; link < link_count; link++)
        first[link_from(graph, link) + 2] += is_among(link_pair(graph, link), kinds);
    for (size_t device = 0; device < graph->devices.count; device++)
        first[device + 2] += first[device + 1];
    uint32_t *links = pool_array(pool, uint32_t, first[graph->devices.count + 1]);
    for (uint32_t link = 0; link < link_count; link++)
        if (is_among(link_pair(graph, link), kinds))
            links[first[link_from(graph, link) + 1]++] = link;
    return (Adjacency){first, links};
}

static int32_t find_root(int32_t *parent, int32_t device)
{
    while (parent[device] != device)
        device = parent[device] = parent[parent[device]];
    return device;
}

int32_t *graph_components(Pool *pool, const Graph *graph, const double *bytes_per_ns,
                          unsigned kinds, bool between_sites)
{
    int32_t count = (int32_t)graph->devices.count;
    int32_t *parent = pool_array(pool, int32_t, count);
    for (int32_t device = 0; device < count; device++)
        parent[device] = device;
    for (uint32_t link = 0; link < 2 * graph->pair_count; link += 2) {
        if (!is_among(link_pair(graph, link), kinds) || bytes_per_ns[link] == 0 ||
            (!between_sites && link_ends_of_kind(graph, link, DEVICE_GATEWAY)))
            continue;
        int32_t one = find_root(parent, link_from(graph, link));
        int32_t other = find_root(parent, link_to(graph, link));
        parent[one > other ? one : other] = one > other ? other : one;
    }
    for (int32_t device = 0; device < count; device++)
        parent[device] = parent[parent[device]];
    return parent;
}
