#include "topology/fabrics/fabric.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define FABRIC_ROW(kind, name, build, has_shape) {build, has_shape},
static const struct {
    FabricShape *build;
    bool has_shape;
} KINDS[] = {FABRIC_TABLE(FABRIC_ROW)};

bool fabric_has_shape(FabricKind kind)
{
    return KINDS[kind].has_shape;
}

bool fabric_build(const FabricPlan *plan, Fabric *fabric, Error *error)
{
    *fabric =
        (Fabric){.switch_of_port = pool_array(plan->graph->pool, int32_t, fabric_port_count(plan))};
    return KINDS[plan->cluster->fabric.kind].build(plan, fabric, error);
}

int32_t fabric_add_switches(const FabricPlan *plan, const char *series, int32_t count,
                            bool are_pools)
{
    size_t at = 0;
    while (at < plan->series->count && strcasecmp(plan->series->items[at].series, series) != 0)
        at++;
    if (at == plan->series->count)
        array_push(plan->graph->pool, plan->series, (Device){series, 0, DEVICE_SWITCH, are_pools});
    int32_t first = (int32_t)plan->graph->devices.count;
    for (Device *next = &plan->series->items[at]; count-- > 0; next->number++)
        graph_add_device(plan->graph, *next);
    return first;
}

Trunk fabric_trunk(const FabricPlan *plan, double nic_rates)
{
    double count = fmax(1, ceil(nic_rates / (double)plan->cluster->fabric.breakout - 1e-9));
    return (Trunk){(int32_t)count, port_bytes_per_ns(plan->cluster) * (nic_rates / count)};
}

uint32_t fabric_join(const FabricPlan *plan, int32_t from, int32_t to, Trunk trunk)
{
    Graph *graph = plan->graph;
    uint32_t first = 2 * (uint32_t)graph->pair_count;
    uint32_t link = first;
    for (int32_t i = 0; i < trunk.count; i++) {
        if (i == 0 || plan->cluster->fabric.routing == ROUTING_ECMP)
            link = graph_add_link(graph, from, to, LINK_FABRIC, plan->cluster->fabric.latency_ns);
        graph_add_cable(graph, link, from, to, trunk.bytes_per_ns);
    }
    return first;
}

bool fabric_read_shape(const FabricPlan *plan, int32_t sides[MAX_SIDES], int *count, Error *error)
{
    const char *shape = plan->cluster->fabric.shape;
    *count = 0;
    if (strcasecmp(shape, "auto") == 0)
        return true;
    double product = 1;
    for (const char *at = shape; *count < MAX_SIDES && isdigit((unsigned char)*at);) {
        char *end;
        long side = strtol(at, &end, 10);
        product *= (double)side;
        if (side < 1 || product > CLUSTER_MAX_NICS)
            break;
        sides[(*count)++] = (int32_t)side;
        if (!*end)
            return true;
        if (tolower((unsigned char)*end) != 'x')
            break;
        at = end + 1;
    }
    return bad_input(error,
                     "fabric.shape: '%.60s' is not a shape; write auto, or up to %d sides such as "
                     "4x4x8 whose product is at most %d",
                     shape, MAX_SIDES, CLUSTER_MAX_NICS);
}
