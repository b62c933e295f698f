#include "topology/faults/outage.h"

#define MOST_NAMED 8

/* The component that holds the most ranks, and among equals the most devices. */
static int32_t main_component(Pool *scratch, const Topology *topology, const Placement *placement,
                              const int32_t *component)
{
    size_t count = topology->graph.devices.count;
    size_t *weights = pool_array(scratch, size_t, count);
    for (size_t device = 0; device < count; device++)
        weights[component[device]]++;
    for (int32_t rank = 0; rank < placement->rank_count; rank++)
        weights[component[topology->gpus[placement->gpu_of_rank[rank]].device]] += count;
    size_t heaviest = 0;
    for (size_t device = 1; device < count; device++)
        heaviest = weights[device] > weights[heaviest] ? device : heaviest;
    return (int32_t)heaviest;
}

/* By device: whether it is in a part that holds ranks and is cut off from the main one. */
static const bool *find_cut_off(Pool *scratch, const Topology *topology, const Placement *placement)
{
    const int32_t *component =
        graph_components(scratch, &topology->graph, topology->bytes_per_ns, LINKS_ALL, true);
    int32_t joined = main_component(scratch, topology, placement, component);
    bool *is_cut_off = pool_array(scratch, bool, topology->graph.devices.count);
    for (int32_t rank = 0; rank < placement->rank_count; rank++) {
        int32_t root = component[topology->gpus[placement->gpu_of_rank[rank]].device];
        is_cut_off[root] = root != joined;
    }
    for (size_t device = 0; device < topology->graph.devices.count; device++)
        is_cut_off[device] = is_cut_off[component[device]];
    return is_cut_off;
}

static void name_ranks_cut_off(Pool *scratch, const Topology *topology, const Placement *placement,
                               const bool *is_cut_off, Text *text)
{
    Text ranks = {.pool = scratch};
    int32_t count = 0;
    int runs = 0;
    for (int32_t rank = 0, first = 0; rank <= placement->rank_count; rank++) {
        if (rank < placement->rank_count &&
            is_cut_off[topology->gpus[placement->gpu_of_rank[rank]].device])
            continue;
        count += rank - first;
        if (first < rank && ++runs <= MOST_NAMED) {
            text_append(&ranks, "%s%d", runs > 1 ? ", " : "", first);
            if (first < rank - 1)
                text_append(&ranks, "-%d", rank - 1);
        }
        first = rank + 1;
    }
    if (count > 0)
        text_append(text, ", which cuts off rank%s %s", count > 1 ? "s" : "", text_string(&ranks));
    if (runs > MOST_NAMED)
        text_append(text, " and more (%d in all)", count);
}

static bool divides(const Graph *graph, const Fault *fault, const bool *is_cut_off)
{
    for (size_t i = 0; i < fault->cables.count; i++) {
        uint32_t link = graph->cables.items[fault->cables.items[i]].link;
        if (is_cut_off[link_from(graph, link)] != is_cut_off[link_to(graph, link)])
            return true;
    }
    return false;
}

static const char *describe_outage(Pool *scratch, const Topology *epoch, const Placement *placement,
                                   const Faults *faults)
{
    const Graph *graph = &epoch->graph;
    const bool *is_cut_off = find_cut_off(scratch, epoch, placement);
    Text text = {.pool = graph->pool};
    int named = 0;
    for (int pass = 0; pass < 2 && named == 0; pass++)
        for (const Fault *fault = faults->items; fault < array_end(faults); fault++)
            if (fault_is_active(fault, epoch->start_ns) && fault->factor == 0 &&
                (pass == 1 || divides(graph, fault, is_cut_off)) && ++named <= MOST_NAMED)
                text_append(&text, "%s%.80s", named > 1 ? ", " : "", fault->part);
    if (named > MOST_NAMED)
        text_append(&text, " and %d more", named - MOST_NAMED);
    text_append(&text, " %s down", named > 1 ? "are" : "is");
    name_ranks_cut_off(scratch, epoch, placement, is_cut_off, &text);
    return text_string(&text);
}

const char *outage_text(const Topology *epoch)
{
    Outage *outage = epoch->outage;
    if (!outage->text) {
        Pool *scratch = pool_create(epoch->graph.pool);
        outage->text = describe_outage(scratch, epoch, outage->placement, outage->faults);
        pool_destroy(scratch);
    }
    return outage->text;
}
