#include "sim/symmetry/first_colours.h"

#include "base/hash.h"

static uint32_t member_at(const Numbering *wanted, uint32_t place)
{
    return wanted->number_of ? wanted->first_member[place] : place;
}

/* NULL if the member is not wanted. */
static uint64_t *colour_of(uint64_t *colours, const Numbering *wanted, uint32_t member)
{
    if (!wanted->number_of)
        return &colours[member];
    return stands_for_its_class(wanted, member) ? &colours[wanted->number_of[member]] : NULL;
}

static uint64_t *rank_colours(Pool *pool, const EngineSetup *setup, const Numbering *wanted)
{
    uint64_t *colours = pool_array(pool, uint64_t, wanted->count);
    for (uint32_t i = 0; i < wanted->count; i++)
        colours[i] = hash_mix(1, (uint64_t)setup->job->program_of_rank[member_at(wanted, i)]);
    for (size_t i = 0; i < setup->slowdown_window_count; i++) {
        const SlowdownWindow *window = &setup->slowdown_windows[i];
        uint64_t *colour = colour_of(colours, wanted, (uint32_t)window->rank);
        if (colour)
            *colour = hash_mix(
                hash_mix(hash_mix_real(*colour, window->slowdown), (uint64_t)window->start_ns),
                (uint64_t)window->end_ns);
    }
    return colours;
}

static uint64_t *communicator_colours(Pool *pool, const SymmetryGraph *graph,
                                      const Numbering *wanted)
{
    const PlanTable *table = graph->setup->plan_table;
    uint64_t *colours = pool_array(pool, uint64_t, wanted->count);
    for (uint32_t i = 0; i < wanted->count; i++) {
        uint32_t communicator = member_at(wanted, i);
        uint64_t slot = graph->setup->job->communicators[communicator].slot;
        for (const PlanSet *set = &table->sets[communicator]; set; set = plan_set_next(table, set))
            colours[i] += hash_mix(graph->footprints[set - table->sets]->colour,
                                   slot << 32 | (uint64_t)set->epoch);
    }
    return colours;
}

static uint64_t *link_colours(uint64_t *colours, const SymmetryGraph *graph,
                              const Numbering *wanted)
{
    const PlanTable *table = graph->setup->plan_table;
    for (uint32_t i = 0; i < wanted->count; i++) {
        uint32_t link = member_at(wanted, i);
        colours[i] =
            graph->link_can_fill[link] ? hash_mix_real(2, table->link_bytes_per_ns[link]) : 0;
    }
    for (int32_t epoch = 1; epoch < table->epoch_count; epoch++) {
        for (size_t i = 0; i < table->epochs[epoch].change_count; i++) {
            CapacityChange change = table->epochs[epoch].changes[i];
            uint64_t *colour = colour_of(colours, wanted, change.link);
            if (colour && graph->link_can_fill[change.link])
                *colour = hash_mix_real(hash_mix(*colour, (uint64_t)epoch), change.bytes_per_ns);
        }
    }
    return colours;
}

Colours first_colours(Pool *pool, const SymmetryGraph *graph, const Classes *classes,
                      uint64_t *of_link)
{
    const EngineSetup *setup = graph->setup;
    const Classes every_node = {{.count = (uint32_t)setup->job->rank_count},
                                {.count = (uint32_t)setup->job->communicator_count},
                                {.count = setup->plan_table->link_count}};
    const Classes *wanted = classes ? classes : &every_node;
    return (Colours){rank_colours(pool, setup, &wanted->ranks),
                     communicator_colours(pool, graph, &wanted->communicators),
                     link_colours(of_link, graph, &wanted->links)};
}

static int32_t find_root(int32_t *parent, int32_t rank)
{
    while (parent[rank] != rank)
        rank = parent[rank] = parent[parent[rank]];
    return rank;
}

/* By rank: the lowest that it reaches by sends, in either direction and over any others. */
static const int32_t *find_pipelines(Pool *pool, const Job *job)
{
    int32_t *parent = pool_array(pool, int32_t, job->rank_count);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        parent[rank] = rank;
    for (int32_t i = 0; i < job->communicator_count; i++) {
        const Communicator *pair = &job->communicators[i];
        if (job->slots[pair->slot].role != SLOT_SEND)
            continue;
        int32_t one = find_root(parent, pair->ranks[0]);
        int32_t other = find_root(parent, pair->ranks[1]);
        parent[one > other ? one : other] = one > other ? other : one;
    }
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        parent[rank] = parent[parent[rank]];
    return parent;
}

void colour_pipelines_by_switches(Pool *pool, const EngineSetup *setup, uint64_t *of_rank)
{
    const Job *job = setup->job;
    Pool *scratch = pool_create(pool);
    const int32_t *pipeline_of = find_pipelines(scratch, job);
    uint64_t *of_pipeline = pool_array(scratch, uint64_t, job->rank_count);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        of_pipeline[pipeline_of[rank]] +=
            hash_mix(of_rank[rank], (uint64_t)setup->switch_of_rank[rank]);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        of_rank[rank] = hash_mix(of_rank[rank], of_pipeline[pipeline_of[rank]]);
    pool_destroy(scratch);
}
