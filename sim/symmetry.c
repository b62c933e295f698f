/*
 * The graph joins each communicator to its members and to its links. Edges are labelled by stream
 * and by load, never by position in a ring, which would give every rank a class of its own.
 */
#include "sim/symmetry.h"

#include "sim/base/hash.h"
#include "sim/colouring.h"

#include <math.h>

typedef struct {
    int64_t capacity;
    int64_t total;        /* over communicators, of the most that each may ask */
    int64_t most;         /* of the latest communicator */
    int32_t communicator; /* the latest, plus one */
} PeakDemand;

/* Of the plans from `first` to `end` that have the same loads as the first. */
static double highest_top_rate(const Plan *first, const Plan *end)
{
    double highest = 0;
    for (const Plan *plan = first; plan < end; plan++)
        if (plan->flow_count > 0 && plan->flows->slice.loads == first->flows->slice.loads)
            highest = fmax(highest, sharing_top_rate(&plan->flows->slice));
    return highest;
}

static void add_peak_demand(PeakDemand *peaks, int32_t communicator, const Plan *plans,
                            size_t plan_count)
{
    for (size_t plan = 0; plan < plan_count; plan++) {
        if (plans[plan].flow_count == 0 || first_plan_with_loads(plans, 0, plan) < plan)
            continue;
        const Traffic *traffic = &plans[plan].flows->slice;
        double top_rate = highest_top_rate(plans + plan, plans + plan_count);
        for (const LinkLoad *load = traffic->loads; load < traffic->loads + traffic->load_count;
             load++) {
            PeakDemand *peak = &peaks[load->link];
            int64_t demand = sharing_demand(top_rate, load, peak->capacity);
            int64_t counted = peak->communicator == communicator + 1 ? peak->most : 0;
            peak->communicator = communicator + 1;
            peak->most = max_i64(demand, counted);
            peak->total += peak->most - counted;
        }
    }
}

static const bool *find_links_that_can_fill(Pool *pool, const EngineSetup *setup)
{
    const Network *network = setup->network;
    bool *can_fill = pool_array(pool, bool, network->link_count);
    for (const Epoch *epoch = network->epochs; epoch < network->epochs + network->epoch_count;
         epoch++) {
        Pool *scratch = pool_create(pool);
        PeakDemand *peaks = pool_array(scratch, PeakDemand, network->link_count);
        for (uint32_t link = 0; link < network->link_count; link++)
            peaks[link].capacity = sharing_capacity(epoch->link_bytes_per_ns[link]);
        for (int32_t i = 0; i < setup->job->communicator_count; i++)
            add_peak_demand(peaks, i, epoch->plans + network->first_plan[i],
                            network->first_plan[i + 1] - network->first_plan[i]);
        for (uint32_t link = 0; link < network->link_count; link++)
            can_fill[link] |= peaks[link].total > peaks[link].capacity;
        pool_destroy(scratch);
    }
    return can_fill;
}

/* Right nodes are the ranks, and then the links. */
typedef struct {
    Pool *pool;
    const EngineSetup *setup;
    const bool *link_can_fill;
    ARRAY(uint32_t) edge_right;
    ARRAY(uint64_t) edge_label;
    size_t *edge_to_link; /* the latest, plus one */
} GraphBuilder;

static void add_edge(GraphBuilder *builder, uint32_t right, uint64_t label)
{
    array_push(builder->pool, &builder->edge_right, right);
    array_push(builder->pool, &builder->edge_label, label);
}

static void add_member_edges(GraphBuilder *builder, int32_t index)
{
    const Job *job = builder->setup->job;
    const Communicator *communicator = &job->communicators[index];
    for (int32_t i = 0; i < communicator->size; i++) {
        const int32_t *of_stream =
            job->communicator_of + (size_t)communicator->ranks[i] * (size_t)job->stream_count;
        uint64_t streams = 0;
        for (int32_t stream = 0; stream < job->stream_count; stream++)
            streams |= (uint64_t)(of_stream[stream] == index) << stream;
        add_edge(builder, (uint32_t)communicator->ranks[i], hash_mix(0, streams));
    }
}

/* All of a communicator's loads on one link make one edge. */
static void add_link_edges(GraphBuilder *builder, size_t first_edge, uint64_t role,
                           const Traffic *traffic)
{
    for (const LinkLoad *load = traffic->loads; load < traffic->loads + traffic->load_count;
         load++) {
        if (!builder->link_can_fill[load->link])
            continue;
        if (builder->edge_to_link[load->link] <= first_edge) {
            add_edge(builder, (uint32_t)builder->setup->job->rank_count + load->link, 0);
            builder->edge_to_link[load->link] = builder->edge_right.count;
        }
        builder->edge_label.items[builder->edge_to_link[load->link] - 1] +=
            hash_mix_real(role, load->connections);
    }
}

static uint64_t hash_timing(uint64_t hash, const Plan *plan)
{
    hash = hash_mix(hash, plan->spreads_latency);
    hash = hash_mix_real(hash_mix_real(hash, plan->flows->slice.work_ns),
                         plan->flows->slice.connection_bytes);
    return hash_mix(hash_mix(hash_mix(hash, (uint64_t)plan->startup_ns), (uint64_t)plan->finish_ns),
                    (uint64_t)plan->flows->latency_ns);
}

/* Returns its colour. */
static uint64_t add_communicator(GraphBuilder *builder, int32_t index)
{
    const Network *network = builder->setup->network;
    size_t first_edge = builder->edge_right.count;
    size_t first = network->first_plan[index];
    uint64_t colour = hash_mix(1, builder->setup->job->communicators[index].stream);
    add_member_edges(builder, index);
    for (int32_t epoch = 0; epoch < network->epoch_count; epoch++) {
        const Plan *plans = network->epochs[epoch].plans;
        for (size_t plan = first; plan < network->first_plan[index + 1]; plan++) {
            if (plans[plan].flow_count == 0) {
                colour = hash_mix(hash_mix(colour, plans[plan].obstacle != NULL),
                                  (uint64_t)plans[plan].startup_ns);
                continue;
            }
            size_t alike = first_plan_with_loads(plans, first, plan);
            uint64_t role = hash_mix((uint64_t)epoch, alike - first);
            colour = hash_timing(hash_mix(colour, role), &plans[plan]);
            if (alike == plan)
                add_link_edges(builder, first_edge, role, &plans[plan].flows->slice);
        }
    }
    return colour;
}

static void colour_ranks_and_links(const EngineSetup *setup, const bool *link_can_fill,
                                   uint64_t *colours)
{
    const Job *job = setup->job;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        colours[rank] = hash_mix(2, (uint64_t)job->program_of_rank[rank]);
    for (size_t i = 0; i < setup->pace_window_count; i++) {
        const PaceWindow *window = &setup->pace_windows[i];
        uint64_t colour = hash_mix_real(colours[window->rank], window->slowdown);
        colours[window->rank] =
            hash_mix(hash_mix(colour, (uint64_t)window->start_ns), (uint64_t)window->end_ns);
    }
    const Network *network = setup->network;
    for (uint32_t link = 0; link < network->link_count; link++) {
        uint64_t colour = hash_mix(3, 0);
        for (int32_t epoch = 0; link_can_fill[link] && epoch < network->epoch_count; epoch++)
            colour = hash_mix_real(colour, network->epochs[epoch].link_bytes_per_ns[link]);
        colours[(uint32_t)job->rank_count + link] = colour;
    }
}

static const uint32_t *refine(Pool *pool, const EngineSetup *setup, const bool *link_can_fill)
{
    const Job *job = setup->job;
    uint32_t left_count = (uint32_t)job->communicator_count;
    uint32_t right_count = (uint32_t)job->rank_count + setup->network->link_count;
    uint64_t *colours = pool_array(pool, uint64_t, left_count + right_count);
    size_t *first_edge = pool_array(pool, size_t, left_count + 1);
    GraphBuilder builder = {.pool = pool,
                            .setup = setup,
                            .link_can_fill = link_can_fill,
                            .edge_to_link = pool_array(pool, size_t, setup->network->link_count)};
    for (int32_t i = 0; i < job->communicator_count; i++) {
        colours[i] = add_communicator(&builder, i);
        first_edge[i + 1] = builder.edge_right.count;
    }
    colour_ranks_and_links(setup, link_can_fill, colours + left_count);
    ColouredGraph graph = {left_count,
                           right_count,
                           colours,
                           first_edge,
                           builder.edge_right.items,
                           builder.edge_label.items};
    return colouring_refine(pool, &graph);
}

/* The classes of `count` nodes from `first`, numbered from there. With no partition, each alone. */
static const uint32_t *classes_from(Pool *pool, const uint32_t *class_of, uint32_t first,
                                    uint32_t count)
{
    uint32_t *classes = pool_array(pool, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        classes[i] = class_of ? class_of[first + i] - first : i;
    return classes;
}

Classes symmetry_find(Pool *pool, const EngineSetup *setup)
{
    uint32_t communicators = (uint32_t)setup->job->communicator_count;
    uint32_t ranks = (uint32_t)setup->job->rank_count;
    Classes classes = {.link_can_fill = find_links_that_can_fill(pool, setup)};
    Pool *scratch = pool_create(pool);
    bool is_wanted = !setup->no_symmetry && setup->jitter.log_deviation == 0;
    const uint32_t *class_of = is_wanted ? refine(scratch, setup, classes.link_can_fill) : NULL;
    classes.of_communicator = classes_from(pool, class_of, 0, communicators);
    classes.of_rank = classes_from(pool, class_of, communicators, ranks);
    classes.of_link =
        classes_from(pool, class_of, communicators + ranks, setup->network->link_count);
    pool_destroy(scratch);
    return classes;
}
