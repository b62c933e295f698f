#include "sim/symmetry/quotient.h"

#include "sim/symmetry/first_colours.h"

/* All the edges with one label between two classes. */
typedef struct {
    uint32_t communicator, other; /* a class of ranks or of links */
    uint64_t label;
    uint32_t per_communicator, per_other; /* how many of them a member has */
} ClassEdge;

typedef ARRAY(ClassEdge) ClassEdges;

static ClassEdges edges_to_ranks(Pool *pool, const Job *job, const Classes *classes)
{
    ClassEdges edges = {0};
    for (uint32_t rank = 0; rank < classes->ranks.count; rank++) {
        const int32_t *communicators =
            job->communicator_of + classes->ranks.first_member[rank] * (size_t)job->slot_count;
        for (int32_t slot = 0; slot < job->slot_count; slot++) {
            if (communicators[slot] == NO_COMMUNICATOR)
                continue;
            uint32_t number = classes->communicators.number_of[communicators[slot]];
            uint32_t members = classes->ranks.size[rank] / classes->communicators.size[number];
            array_push(pool, &edges, (ClassEdge){number, rank, slot_label(slot), members, 1});
        }
    }
    return edges;
}

typedef struct {
    Pool *pool;
    const Numbering *links;
    ClassEdges edges;
    uint32_t *latest_on_link;        /* an edge plus one */
    ARRAY(uint32_t) earlier_on_link; /* likewise, by edge */
} LinkEdges;

/* The communicator's edges are those from `first` on. */
static void count_edge(LinkEdges *found, size_t first, ClassEdge edge)
{
    uint32_t same = found->latest_on_link[edge.other];
    while (same > first && found->edges.items[same - 1].label != edge.label)
        same = found->earlier_on_link.items[same - 1];
    if (same <= first) {
        array_push(found->pool, &found->earlier_on_link, found->latest_on_link[edge.other]);
        array_push(found->pool, &found->edges, edge);
        same = found->latest_on_link[edge.other] = (uint32_t)found->edges.count;
    }
    found->edges.items[same - 1].per_communicator++;
}

static void add_edges_of_set(LinkEdges *found, const PlanSet *set, const Footprint *footprint,
                             uint32_t communicator)
{
    size_t first = found->edges.count;
    const uint32_t *links = footprint_links(footprint, set);
    uint64_t of_epoch = epoch_label(set->epoch);
    for (uint32_t i = 0; i < footprint->link_count; i++) {
        uint32_t link = found->links->number_of[links[i]];
        if (link != NO_CLASS)
            count_edge(found, first,
                       (ClassEdge){communicator, link, .label = footprint->labels[i] * of_epoch});
    }
}

static ClassEdges edges_to_links(Pool *pool, const SymmetryGraph *graph, const Classes *classes)
{
    const PlanTable *table = graph->setup->plan_table;
    const Numbering *communicators = &classes->communicators;
    LinkEdges found = {pool, &classes->links,
                       .latest_on_link = pool_array(pool, uint32_t, classes->links.count)};
    array_reserve(pool, &found.edges, found.links->count + 1);
    array_reserve(pool, &found.earlier_on_link, found.links->count + 1);
    for (uint32_t i = 0; i < communicators->count; i++)
        for (const PlanSet *set = &table->sets[communicators->first_member[i]]; set;
             set = plan_set_next(table, set))
            add_edges_of_set(&found, set, graph->footprints[set - table->sets], i);
    for (ClassEdge *edge = found.edges.items; edge < array_end(&found.edges); edge++)
        edge->per_other =
            (uint32_t)((uint64_t)edge->per_communicator * communicators->size[edge->communicator] /
                       classes->links.size[edge->other]);
    return found.edges;
}

static void scramble(uint64_t *colours, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        colours[i] = hash_scramble(colours[i]);
}

static void add_to_communicators(uint64_t *colours, const ClassEdges *edges,
                                 const uint64_t *of_other)
{
    for (const ClassEdge *edge = edges->items; edge < array_end(edges); edge++)
        colours[edge->communicator] += edge->label * edge->per_communicator * of_other[edge->other];
}

static void add_to_others(uint64_t *colours, const ClassEdges *edges,
                          const uint64_t *of_communicator)
{
    for (const ClassEdge *edge = edges->items; edge < array_end(edges); edge++)
        colours[edge->other] += edge->label * edge->per_other * of_communicator[edge->communicator];
}

void quotient_merge_classes(Pool *pool, const SymmetryGraph *graph, Classes *classes)
{
    Pool *scratch = pool_create(pool);
    ClassEdges to_ranks = edges_to_ranks(scratch, graph->setup->job, classes);
    ClassEdges to_links = edges_to_links(scratch, graph, classes);
    Colours colours =
        first_colours(scratch, graph, classes, pool_array(scratch, uint64_t, classes->links.count));
    HashIndex index = {.pool = scratch};
    for (uint32_t count_before = UINT32_MAX;; count_before = index.count) {
        add_to_communicators(colours.of_communicator, &to_ranks, colours.of_rank);
        add_to_communicators(colours.of_communicator, &to_links, colours.of_link);
        scramble(colours.of_communicator, classes->communicators.count);
        if (count_colours(&index, colours.of_communicator, classes->communicators.count) ==
            count_before)
            break;
        add_to_others(colours.of_rank, &to_ranks, colours.of_communicator);
        scramble(colours.of_rank, classes->ranks.count);
        add_to_others(colours.of_link, &to_links, colours.of_communicator);
        scramble(colours.of_link, classes->links.count);
    }
    numbering_merge(pool, &index, &classes->ranks, colours.of_rank);
    numbering_merge(pool, &index, &classes->communicators, colours.of_communicator);
    numbering_merge(pool, &index, &classes->links, colours.of_link);
    pool_destroy(scratch);
}
