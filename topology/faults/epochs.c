#include "topology/faults/epochs.h"

#include "base/ticks.h"
#include "topology/faults/outage.h"
#include "topology/internal.h"

#include <stdlib.h>

/* Over all epochs, of the cables whose rates are worked out again in each. */
#define MAX_EPOCH_CABLES (1 << 30)

typedef ARRAY(int64_t) Times;

/* What it takes to make any epoch. */
struct FaultEffects {
    const Topology *healthy;
    Placement placement;
    Faults avoided;
    ARRAY(uint32_t) cables;   /* all those of every link that a fault ever touches, ascending */
    uint32_t *place_of_cable; /* among them */
};

static void list_affected_cables(Pool *pool, const Topology *topology, FaultEffects *effects)
{
    const Graph *graph = &topology->graph;
    const Faults *faults = &topology->cable_faults;
    Pool *scratch = pool_create(pool);
    bool *is_touched = pool_array(scratch, bool, graph->pair_count);
    for (const Fault *fault = faults->items; fault < array_end(faults); fault++)
        for (size_t i = 0; i < fault->cables.count; i++)
            is_touched[graph->cables.items[fault->cables.items[i]].link / 2] = true;
    effects->place_of_cable = pool_array(pool, uint32_t, graph->cables.count);
    for (uint32_t cable = 0; cable < graph->cables.count; cable++) {
        if (!is_touched[graph->cables.items[cable].link / 2])
            continue;
        effects->place_of_cable[cable] = (uint32_t)effects->cables.count;
        array_push(pool, &effects->cables, cable);
    }
    pool_destroy(scratch);
}

static const Cable *affected_cable(const Topology *topology, size_t place)
{
    return &topology->graph.cables.items[topology->fault_effects->cables.items[place]];
}

/* Sets the rates of the affected links, and leaves the others. */
static void set_rates(Pool *pool, const Topology *topology, const Faults *faults, int64_t time_ns,
                      double *rates)
{
    const FaultEffects *effects = topology->fault_effects;
    Pool *scratch = pool_create(pool);
    double *factors = pool_array(scratch, double, effects->cables.count);
    for (size_t i = 0; i < effects->cables.count; i++) {
        factors[i] = 1;
        rates[affected_cable(topology, i)->link] = 0;
    }
    for (size_t at = 0; at < faults->count; at++) {
        const Fault *fault = &faults->items[at];
        for (size_t i = 0; fault_is_active(fault, time_ns) && i < fault->cables.count; i++)
            factors[effects->place_of_cable[fault->cables.items[i]]] *= fault->factor;
    }
    for (size_t i = 0; i < effects->cables.count; i++) {
        const Cable *cable = affected_cable(topology, i);
        rates[cable->link] += cable_bytes_per_ns(&topology->graph, cable) * factors[i];
        rates[link_reverse(cable->link)] = rates[cable->link];
    }
    for (size_t i = 0; i < effects->cables.count; i++) {
        uint32_t link = affected_cable(topology, i)->link;
        rates[link] = rates[link_reverse(link)] * link_efficiency(topology, link);
    }
    for (size_t i = 0; i < effects->cables.count; i++) {
        uint32_t link = affected_cable(topology, i)->link;
        rates[link_reverse(link)] = rates[link];
    }
    pool_destroy(scratch);
}

static bool has_dead_fabric_link(const Topology *epoch)
{
    for (size_t i = 0; i < epoch->fault_effects->cables.count; i++) {
        uint32_t link = affected_cable(epoch, i)->link;
        if (epoch->link_kinds[link] == LINK_FABRIC && epoch->bytes_per_ns[link] == 0)
            return true;
    }
    return false;
}

/* With those of the faults that are active at its start. */
static const double *rates_with(const Topology *epoch, const Faults *faults)
{
    const double *healthy = epoch->healthy_bytes_per_ns;
    bool has_faults = false;
    for (size_t i = 0; i < faults->count; i++)
        has_faults |= fault_is_active(&faults->items[i], epoch->start_ns);
    if (!has_faults)
        return healthy;
    Pool *pool = epoch->graph.pool;
    double *rates = pool_copy(pool, healthy, topology_links(epoch).count, sizeof *rates);
    set_rates(pool, epoch, faults, epoch->start_ns, rates);
    return rates;
}

/* Replaces whatever faults it had before. */
static void apply_faults(Topology *epoch, const Faults *faults, const double *bytes_per_ns)
{
    const FaultEffects *effects = epoch->fault_effects;
    epoch->bytes_per_ns = bytes_per_ns;
    epoch->site_reach = effects->healthy->site_reach;
    epoch->reach = effects->healthy->reach;
    if (has_dead_fabric_link(epoch))
        find_reach(epoch);
    epoch->outage = NULL;
    for (size_t i = 0; i < faults->count && !epoch->outage; i++)
        if (fault_is_active(&faults->items[i], epoch->start_ns) && faults->items[i].factor == 0)
            epoch->outage = pool_copy(
                epoch->graph.pool, &(Outage){faults, &effects->placement, NULL}, 1, sizeof(Outage));
}

static Topology *copy_with(const Topology *topology, const Faults *faults)
{
    Topology *copy = pool_copy(topology->graph.pool, topology, 1, sizeof *topology);
    copy->lasting = copy;
    copy->without_stalls = NULL;
    apply_faults(copy, faults, rates_with(copy, faults));
    return copy;
}

static void enter_epoch(Topology *topology, int32_t epoch, const double *bytes_per_ns)
{
    const Faults *avoided = &topology->fault_effects->avoided;
    topology->start_ns = topology->epochs[epoch].start_ns;
    if (avoided->count < topology->cable_faults.count)
        topology->without_stalls = copy_with(topology, avoided);
    apply_faults(topology, &topology->cable_faults, bytes_per_ns);
}

const Topology *topology_in_epoch(Pool *pool, const Topology *topology, int32_t epoch,
                                  const double *bytes_per_ns)
{
    if (epoch == 0)
        return topology;
    Topology *copy = pool_copy(pool, topology, 1, sizeof *topology);
    copy->graph.pool = pool;
    enter_epoch(copy, epoch, bytes_per_ns);
    return copy;
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static Times epoch_starts(Pool *pool, const Faults *faults)
{
    Times times = {0};
    array_push(pool, &times, 0);
    for (size_t i = 0; i < faults->count; i++) {
        array_push(pool, &times, faults->items[i].start_ns);
        if (faults->items[i].end_ns != TICKS_NEVER)
            array_push(pool, &times, faults->items[i].end_ns);
    }
    qsort(times.items, times.count, sizeof *times.items, compare_times);
    size_t distinct = 1;
    for (size_t i = 1; i < times.count; i++)
        if (times.items[i] != times.items[distinct - 1])
            times.items[distinct++] = times.items[i];
    times.count = distinct;
    return times;
}

static bool kills_network_link(const Graph *graph, const Fault *fault)
{
    for (size_t i = 0; fault->factor == 0 && i < fault->cables.count; i++)
        if (LINKS_NETWORK >>
                link_pair(graph, graph->cables.items[fault->cables.items[i]].link)->kind &
            1)
            return true;
    return false;
}

/* The faults that routes avoid. Under a stall, they keep to their dead network links. */
static Faults avoided_faults(const Topology *topology, OnLinkDown action)
{
    Faults avoided = {0};
    for (size_t i = 0; i < topology->cable_faults.count; i++) {
        const Fault *fault = &topology->cable_faults.items[i];
        if (action == LINK_DOWN_REROUTE || !kills_network_link(&topology->graph, fault))
            array_push(topology->graph.pool, &avoided, *fault);
    }
    return avoided;
}

static const Topology *with_lasting_faults(const Topology *topology)
{
    const Faults *avoided = &topology->fault_effects->avoided;
    Faults *lasting = pool_new(topology->graph.pool, Faults);
    for (size_t i = 0; i < avoided->count; i++)
        if (avoided->items[i].start_ns == 0 && avoided->items[i].end_ns == TICKS_NEVER)
            array_push(topology->graph.pool, lasting, avoided->items[i]);
    return lasting->count == topology->cable_faults.count ? topology : copy_with(topology, lasting);
}

static const Epoch *list_epochs(const Topology *topology, Times starts)
{
    Pool *pool = topology->graph.pool;
    Pool *scratch = pool_create(pool);
    Epoch *epochs = pool_array(pool, Epoch, starts.count);
    double *before = pool_array(scratch, double, topology_links(topology).count);
    double *after = pool_array(scratch, double, topology_links(topology).count);
    set_rates(scratch, topology, &topology->cable_faults, 0, before);
    for (size_t epoch = 1; epoch < starts.count; epoch++) {
        set_rates(scratch, topology, &topology->cable_faults, starts.items[epoch], after);
        ARRAY(CapacityChange) changes = {0};
        for (size_t i = 0; i < topology->fault_effects->cables.count; i++) {
            uint32_t link = affected_cable(topology, i)->link;
            if (after[link] == before[link])
                continue;
            before[link] = after[link];
            array_push(pool, &changes, (CapacityChange){link, after[link]});
            array_push(pool, &changes, (CapacityChange){link_reverse(link), after[link]});
        }
        epochs[epoch] = (Epoch){starts.items[epoch], changes.items, changes.count};
    }
    pool_destroy(scratch);
    return epochs;
}

static bool cut_into_epochs(Topology *topology, const Topology *healthy, const Placement *placement,
                            OnLinkDown action, Error *error)
{
    Pool *pool = topology->graph.pool;
    FaultEffects *effects = pool_new(pool, FaultEffects);
    *effects = (FaultEffects){healthy, *placement, .avoided = avoided_faults(topology, action)};
    list_affected_cables(pool, topology, effects);
    topology->fault_effects = effects;
    Times starts = epoch_starts(pool, &topology->cable_faults);
    if (starts.count * effects->cables.count > MAX_EPOCH_CABLES)
        return bad_input(error,
                         "--fault: the windows cut time into %zu spans, too many for faults of "
                         "so many cables; give fewer",
                         starts.count);
    topology->epoch_count = (int32_t)starts.count;
    topology->epochs = list_epochs(topology, starts);
    topology->lasting = with_lasting_faults(topology);
    enter_epoch(topology, 0, rates_with(topology, &topology->cable_faults));
    /* Threads may share these two, so nothing may be left to fill in later. */
    if (topology->outage)
        outage_text(topology);
    if (topology->lasting->outage)
        outage_text(topology->lasting);
    return true;
}

static void add_gpu_faults(Topology *topology, const int32_t *rank_of_gpu, const Fault *fault)
{
    Pool *pool = topology->graph.pool;
    bool is_used = false;
    for (int32_t gpu = fault->first_gpu; gpu < fault->first_gpu + fault->gpu_count; gpu++) {
        array_push(pool, &topology->gpu_faults,
                   (GpuFault){gpu, fault->start_ns, fault->end_ns, fault->slowdown});
        is_used |= rank_of_gpu[gpu] >= 0;
    }
    if (!is_used)
        text_list_note(pool, &topology->warnings,
                       "no rank runs on %s, so its fault changes nothing",
                       fault->part ? fault->part : text_format(pool, "GPU %d", fault->first_gpu));
}

static bool read_faults(Topology *topology, const Placement *placement, const TextList *texts,
                        const LinkDownPolicy *policy, Error *error)
{
    Pool *pool = topology->graph.pool;
    const int32_t *rank_of_gpu = placement_rank_of_gpu(pool, topology, placement);
    for (size_t i = 0; i < texts->count; i++) {
        Fault fault;
        if (!fault_read(pool, topology, texts->items[i], &fault, error))
            return failed_in(error, "--fault %.100s", texts->items[i]);
        if (fault.gpu_count > 0)
            add_gpu_faults(topology, rank_of_gpu, &fault);
        if (fault.gpu_count == 0 || fault.cables.count > 0)
            array_push(pool, &topology->cable_faults, fault);
        if (kills_network_link(&topology->graph, &fault))
            topology->link_down_note = link_down_policy_note(pool, policy);
    }
    topology->retries = policy->retries;
    return true;
}

/* The copy grows in its own pool. */
static Topology *copy_for_faults(Pool *pool, const Topology *healthy)
{
    Topology *copy = pool_copy(pool, healthy, 1, sizeof *healthy);
    copy->graph.pool = pool;
    copy->warnings = (TextList){0};
    for (size_t i = 0; i < healthy->warnings.count; i++)
        array_push(pool, &copy->warnings, healthy->warnings.items[i]);
    copy->lasting = copy;
    return copy;
}

/* So that routes can search for ways round dead parts. */
static void list_neighbours(Topology *topology)
{
    const Graph *graph = &topology->graph;
    if (!topology->fabric_links.first)
        topology->fabric_links = graph_adjacency(graph->pool, graph, LINKS_FABRIC);
    if (!topology->local_links.first)
        topology->local_links = graph_adjacency(graph->pool, graph, LINKS_LOCAL);
}

const Topology *topology_with_faults(Pool *pool, const Topology *healthy, const TextList *texts,
                                     const LinkDownPolicy *policy, const Placement *placement,
                                     Error *error)
{
    if (faults_may_name_cables(texts))
        healthy = topology_with_cables(pool, healthy);
    Topology *topology = copy_for_faults(pool, healthy);
    if (!read_faults(topology, placement, texts, policy, error))
        return NULL;
    if (topology->cable_faults.count == 0)
        return topology;
    list_neighbours(topology);
    return cut_into_epochs(topology, healthy, placement, policy->action, error) ? topology : NULL;
}
