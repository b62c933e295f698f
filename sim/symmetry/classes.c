/*
 * Symmetry: most ranks of a large job do the same thing at the same tick, so one of each kind is
 * enough to simulate.
 *
 * Running the same program does not make two ranks alike. Their partners must be alike too, and so
 * must the links that their calls cross, the other traffic on those links, and so on without end.
 * Colour refinement (colouring.h) solves this circular definition. It runs on a graph that joins
 * each communicator to its members and to its links. A rank starts with the colour of its program
 * and slowdowns, a communicator with that of its plans' times, and a link with that of its
 * capacities. Colours are then split until nodes of one colour have neighbours of the same colours.
 *
 * That is enough, by induction over time. If the members of each class have agreed so far, then
 * alike communicators begin at the same tick, alike links carry the same demands, and max-min
 * sharing, which has one answer and does not depend on order, gives them the same rates.
 *
 * Two choices keep the classes few. Links that cannot fill even if all their users run at once are
 * left out, since they never affect a rate. Edges are labelled by slot and by load, but never by
 * position in a ring, which would give every rank a class of its own.
 *
 * reduced_job.c then builds a job with one member of each class. A fault splits only the classes
 * that it can reach, while jitter makes every rank differ and so turns all of this off.
 */
#include "sim/symmetry/classes.h"

#include "sim/network/rates.h"
#include "sim/symmetry/first_colours.h"
#include "sim/symmetry/quotient.h"

typedef struct {
    const PlanTable *table;
    const Footprint *const *footprints;
    int64_t *demand; /* by link, if all its users asked their most at once */
    bool *can_fill;
} FillSearch;

static void add_peak_demand(const FillSearch *search, uint32_t set, int64_t sign)
{
    Footprint footprint = *search->footprints[set];
    const uint32_t *links = footprint_links(&footprint, &search->table->sets[set]);
    for (uint32_t i = 0; i < footprint.link_count; i++)
        search->demand[links[i]] += sign * footprint.peak_demand[i];
}

static void judge_link(const FillSearch *search, uint32_t link, const double *bytes_per_ns)
{
    if (search->demand[link] > 0 && search->demand[link] > rate_of_link(bytes_per_ns[link]))
        search->can_fill[link] = true;
}

/* After the first epoch, only the links of new sets can have become tighter. */
static void search_later_epochs(Pool *pool, const FillSearch *search, uint32_t first)
{
    const PlanSet *sets = search->table->sets;
    uint32_t count = search->table->set_count;
    CapacityWalk capacities = plan_table_capacities(pool, search->table);
    uint32_t *replaced = pool_array(pool, uint32_t, count);
    for (uint32_t set = 0; set < count; set++)
        replaced[sets[set].next] = set;
    for (uint32_t end = first; first < count;) {
        for (; end < count && sets[end].epoch == sets[first].epoch; end++) {
            add_peak_demand(search, replaced[end], -1);
            add_peak_demand(search, end, 1);
        }
        for (; first < end; first++) {
            const uint32_t *links = footprint_links(search->footprints[first], &sets[first]);
            const double *bytes_per_ns = capacities_in_epoch(&capacities, sets[first].epoch);
            for (uint32_t i = 0; i < search->footprints[first]->link_count; i++)
                judge_link(search, links[i], bytes_per_ns);
        }
    }
}

static void find_links_that_can_fill(Pool *pool, const FillSearch *search, uint32_t first_sets)
{
    const PlanTable *table = search->table;
    for (uint32_t set = 0; set < first_sets; set++)
        add_peak_demand(search, set, 1);
    for (uint32_t link = 0; link < table->link_count; link++)
        judge_link(search, link, table->link_bytes_per_ns);
    if (table->set_count > first_sets)
        search_later_epochs(pool, search, first_sets);
}

/*
 * Where stages do not fill whole pods, a difference spreads from pod to pod, one in each round, and
 * every round costs as much as the whole graph. So all switches are first told apart, which leaves
 * nothing to spread. The rounds that merge what need not have differed then run on those classes.
 */
static Classes refine(Pool *pool, const SymmetryGraph *graph, uint64_t *of_link)
{
    Pool *scratch = pool_create(pool);
    Colours colours = first_colours(scratch, graph, NULL, of_link);
    if (graph->setup->switch_of_rank)
        colour_pipelines_by_switches(scratch, graph->setup, colours.of_rank);
    Classes classes = colouring_refine(pool, graph, colours);
    pool_destroy(scratch);
    if (graph->setup->switch_of_rank)
        quotient_merge_classes(pool, graph, &classes);
    return classes;
}

Classes symmetry_find(Pool *pool, const EngineSetup *setup)
{
    const Job *job = setup->job;
    const PlanTable *table = setup->plan_table;
    Pool *scratch = pool_create(pool);
    const Footprint *const *footprints = footprints_find(scratch, table);
    bool *can_fill = pool_array(scratch, bool, table->link_count);
    FillSearch search = {table, footprints, pool_array(scratch, int64_t, table->link_count),
                         can_fill};
    find_links_that_can_fill(scratch, &search, (uint32_t)job->communicator_count);
    uint64_t *spare = (uint64_t *)search.demand; /* no longer needed, and large */
    Classes classes;
    if (setup->no_symmetry || setup->jitter.log_deviation != 0)
        classes = (Classes){numbering_each_alone(pool, NULL, (size_t)job->rank_count),
                            numbering_each_alone(pool, NULL, (size_t)job->communicator_count),
                            numbering_each_alone(pool, can_fill, table->link_count)};
    else
        classes = refine(pool, &(SymmetryGraph){setup, footprints, can_fill}, spare);
    pool_destroy(scratch);
    return classes;
}
