/*
 * Labels and colours are unrelated hashes, and labels are odd. So the sum of label times colour
 * over a node's edges stands for the multiset of such pairs, in whatever order the edges come. A
 * node adds that sum to its own colour, and scrambles the result.
 */
#include "sim/symmetry/colouring.h"

typedef struct {
    const Job *job;
    const PlanTable *table;
    const SymmetryGraph *graph;
    const uint64_t *slot_labels;
    Colours colours;
} Refinement;

static void add_links_to_communicators(const Refinement *refinement)
{
    const uint64_t *of_link = refinement->colours.of_link;
    for (uint32_t i = 0; i < refinement->table->set_count; i++) {
        const PlanSet *set = &refinement->table->sets[i];
        Footprint footprint = *refinement->graph->footprints[i];
        const uint32_t *links = footprint_links(&footprint, set);
        uint64_t sum = 0;
        for (uint32_t j = 0; j < footprint.link_count; j++)
            sum += footprint.labels[j] * of_link[links[j]];
        refinement->colours.of_communicator[set->communicator] += sum * epoch_label(set->epoch);
    }
}

static void colour_communicators(const Refinement *refinement)
{
    const Job *job = refinement->job;
    uint64_t *colours = refinement->colours.of_communicator;
    const int32_t *communicator = job->communicator_of;
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        uint64_t colour = refinement->colours.of_rank[rank];
        for (int32_t slot = 0; slot < job->slot_count; slot++, communicator++)
            if (*communicator != NO_COMMUNICATOR)
                colours[*communicator] += refinement->slot_labels[slot] * colour;
    }
    for (int32_t i = 0; i < job->communicator_count; i++)
        colours[i] = hash_scramble(colours[i]);
}

static void colour_ranks(const Refinement *refinement)
{
    const Job *job = refinement->job;
    Colours colours = refinement->colours;
    const int32_t *communicator = job->communicator_of;
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        uint64_t sum = colours.of_rank[rank];
        for (int32_t slot = 0; slot < job->slot_count; slot++, communicator++)
            if (*communicator != NO_COMMUNICATOR)
                sum += refinement->slot_labels[slot] * colours.of_communicator[*communicator];
        colours.of_rank[rank] = hash_scramble(sum);
    }
}

static void colour_links(const Refinement *refinement)
{
    uint64_t *colours = refinement->colours.of_link;
    for (uint32_t i = 0; i < refinement->table->set_count; i++) {
        const PlanSet *set = &refinement->table->sets[i];
        Footprint footprint = *refinement->graph->footprints[i];
        const uint32_t *links = footprint_links(&footprint, set);
        uint64_t colour =
            refinement->colours.of_communicator[set->communicator] * epoch_label(set->epoch);
        for (uint32_t j = 0; j < footprint.link_count; j++)
            colours[links[j]] += footprint.labels[j] * colour;
    }
    const bool *can_fill = refinement->graph->link_can_fill;
    for (uint32_t link = 0; link < refinement->table->link_count; link++)
        colours[link] = can_fill[link] ? hash_scramble(colours[link]) : 0;
}

/* `index` has the communicators' colours, before and after. */
static bool splits_through_ranks(const Refinement *refinement, HashIndex *index)
{
    uint32_t count_before = index->count;
    colour_ranks(refinement);
    colour_communicators(refinement);
    return count_colours(index, refinement->colours.of_communicator,
                         (size_t)refinement->job->communicator_count) > count_before;
}

/* Ranks and links take their colours from the communicators. So once a round splits no class of
 * communicators, nothing else will split either. */
Classes colouring_refine(Pool *pool, const SymmetryGraph *graph, Colours colours)
{
    const Job *job = graph->setup->job;
    const PlanTable *table = graph->setup->plan_table;
    size_t communicator_count = (size_t)job->communicator_count;
    Pool *scratch = pool_create(pool);
    uint64_t *slot_labels = pool_array(scratch, uint64_t, job->slot_count);
    for (int32_t slot = 0; slot < job->slot_count; slot++)
        slot_labels[slot] = slot_label(slot);
    Refinement refinement = {job, table, graph, slot_labels, colours};
    HashIndex index = {.pool = scratch};
    colour_communicators(&refinement);
    count_colours(&index, colours.of_communicator, communicator_count);
    for (;;) {
        colour_links(&refinement);
        add_links_to_communicators(&refinement);
        if (!splits_through_ranks(&refinement, &index))
            break;
        /* A difference travels along a pipeline without the links, which are most of the cost. */
        while (splits_through_ranks(&refinement, &index))
            continue;
    }
    Classes classes = {
        numbering_of_colours(pool, &index, colours.of_rank, NULL, (size_t)job->rank_count),
        numbering_of_colours(pool, &index, colours.of_communicator, NULL, communicator_count),
        numbering_of_colours(pool, &index, colours.of_link, graph->link_can_fill,
                             table->link_count)};
    pool_destroy(scratch);
    return classes;
}
