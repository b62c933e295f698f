#include "sim/symmetry/reduced_job.h"

#include <assert.h>
#include <stdlib.h>

/* A class arrives at a call once. A send keeps both its ends, even if they are of one class. */
static const Communicator *reduce_communicators(Pool *pool, const ReducedJob *reduced)
{
    const Job *whole = reduced->whole->job;
    Communicator *kept = pool_array(pool, Communicator, reduced->communicators.count);
    uint32_t *listed_in = pool_array(pool, uint32_t, reduced->ranks.count);
    ARRAY(int32_t) members = {0};
    for (uint32_t i = 0; i < reduced->communicators.count; i++) {
        const Communicator *first = &whole->communicators[reduced->communicators.first_member[i]];
        kept[i].slot = first->slot;
        for (int32_t j = 0; j < first->size; j++) {
            uint32_t member = reduced->ranks.number_of[first->ranks[j]];
            if (listed_in[member] == i + 1 && whole->slots[first->slot].role != SLOT_SEND)
                continue;
            listed_in[member] = i + 1;
            array_push(pool, &members, (int32_t)member);
            kept[i].size++;
        }
    }
    for (size_t i = 0, used = 0; i < reduced->communicators.count; used += (size_t)kept[i++].size)
        kept[i].ranks = members.items + used;
    return kept;
}

static Job reduce_job(Pool *pool, const ReducedJob *reduced)
{
    const Job *whole = reduced->whole->job;
    size_t slots = (size_t)whole->slot_count;
    int32_t *program_of_rank = pool_array(pool, int32_t, reduced->ranks.count);
    int32_t *communicator_of = pool_array(pool, int32_t, reduced->ranks.count * slots);
    for (size_t rank = 0; rank < reduced->ranks.count; rank++) {
        size_t first = reduced->ranks.first_member[rank];
        program_of_rank[rank] = whole->program_of_rank[first];
        for (size_t slot = 0; slot < slots; slot++) {
            int32_t communicator = whole->communicator_of[first * slots + slot];
            communicator_of[rank * slots + slot] =
                communicator == NO_COMMUNICATOR
                    ? NO_COMMUNICATOR
                    : (int32_t)reduced->communicators.number_of[communicator];
        }
    }
    Job job = *whole;
    job.rank_count = (int32_t)reduced->ranks.count;
    job.program_of_rank = program_of_rank;
    job.communicators = reduce_communicators(pool, reduced);
    job.communicator_count = (int32_t)reduced->communicators.count;
    job.communicator_of = communicator_of;
    return job;
}

typedef struct {
    Pool *pool;
    const ReducedJob *reduced;
    ARRAY(LinkLoad) loads;
    ARRAY(uint32_t) earlier_on_link; /* by load: another on the same link, plus one */
    uint32_t *latest_on_link;        /* plus one */
} LoadMerger;

static int compare_links(const void *left, const void *right)
{
    uint32_t a = ((const LinkLoad *)left)->link;
    uint32_t b = ((const LinkLoad *)right)->link;
    return (a > b) - (a < b);
}

/*
 * A class of communicators spreads its equal loads evenly over a class of links. So the one link
 * that is kept gets (loads of one communicator) x (communicators) / (links) copies of such a load.
 * With more than one copy, the class contends with itself.
 */
static Traffic reduce_traffic(LoadMerger *merger, const PlanSet *set, Traffic traffic,
                              uint32_t class_size)
{
    const Numbering *links = &merger->reduced->links;
    bool repeats_a_link = false;
    merger->loads.count = merger->earlier_on_link.count = 0;
    for (const LinkLoad *load = traffic.loads; load < traffic.loads + traffic.load_count; load++) {
        uint32_t link = links->number_of[plan_set_link(set, load)];
        if (link == NO_CLASS)
            continue;
        uint32_t same = merger->loads.count ? merger->latest_on_link[link] : 0;
        while (same && merger->loads.items[same - 1].connections != load->connections)
            same = merger->earlier_on_link.items[same - 1];
        if (!same) {
            repeats_a_link = repeats_a_link || merger->latest_on_link[link];
            array_push(merger->pool, &merger->earlier_on_link, merger->latest_on_link[link]);
            array_push(merger->pool, &merger->loads,
                       (LinkLoad){.link = link, .connections = load->connections});
            same = merger->latest_on_link[link] = (uint32_t)merger->loads.count;
        }
        merger->loads.items[same - 1].copies++;
    }
    for (size_t i = 0; i < merger->loads.count; i++) {
        LinkLoad *load = &merger->loads.items[i];
        assert((uint64_t)load->copies * class_size % links->size[load->link] == 0);
        load->copies = (uint32_t)((uint64_t)load->copies * class_size / links->size[load->link]);
        merger->latest_on_link[load->link] = 0;
    }
    if (repeats_a_link)
        qsort(merger->loads.items, merger->loads.count, sizeof(LinkLoad), compare_links);
    traffic.loads =
        pool_copy(merger->pool, merger->loads.items, merger->loads.count, sizeof(LinkLoad));
    traffic.load_count = (uint32_t)merger->loads.count;
    return traffic;
}

static PlanSet reduce_set(LoadMerger *merger, const PlanSet *whole)
{
    const Numbering *communicators = &merger->reduced->communicators;
    uint32_t number = communicators->number_of[whole->communicator];
    Plan *plans = pool_copy(merger->pool, whole->list->plans, plan_set_size(whole), sizeof *plans);
    Flow *flows = pool_array(merger->pool, Flow, plan_set_size(whole));
    for (size_t i = 0; i < plan_set_size(whole); i++) {
        if (plans[i].flow_count == 0)
            continue;
        flows[i] = *plans[i].flows;
        plans[i].flows = &flows[i];
        size_t alike = first_plan_with_loads(whole->list->plans, i);
        if (alike == i)
            flows[i].slice =
                reduce_traffic(merger, whole, flows[i].slice, communicators->size[number]);
        flows[i].slice.loads = flows[alike].slice.loads;
        flows[i].slice.load_count = flows[alike].slice.load_count;
    }
    PlanList *list = pool_new(merger->pool, PlanList);
    *list = (PlanList){whole->list->calls, plans, 0};
    return (PlanSet){list, .communicator = (int32_t)number, .epoch = whole->epoch};
}

static Epoch reduce_epoch(Pool *pool, const Epoch *whole, const Numbering *links)
{
    ARRAY(CapacityChange) kept = {0};
    for (size_t i = 0; i < whole->change_count; i++) {
        CapacityChange change = whole->changes[i];
        if (stands_for_its_class(links, change.link))
            array_push(pool, &kept,
                       (CapacityChange){links->number_of[change.link], change.bytes_per_ns});
    }
    return (Epoch){whole->start_ns, kept.items, kept.count};
}

static PlanTable reduce_plan_table(Pool *pool, const ReducedJob *reduced)
{
    const PlanTable *whole = reduced->whole->plan_table;
    const Numbering *communicators = &reduced->communicators;
    LoadMerger merger = {.pool = pool,
                         .reduced = reduced,
                         .latest_on_link = pool_array(pool, uint32_t, reduced->links.count)};
    ARRAY(PlanSet) sets = {0};
    for (uint32_t i = 0; i < communicators->count; i++)
        array_push(pool, &sets, reduce_set(&merger, &whole->sets[communicators->first_member[i]]));
    for (uint32_t i = (uint32_t)reduced->whole->job->communicator_count; i < whole->set_count; i++)
        if (stands_for_its_class(communicators, (uint32_t)whole->sets[i].communicator))
            array_push(pool, &sets, reduce_set(&merger, &whole->sets[i]));
    plan_sets_chain(pool, sets.items, sets.count, (int32_t)communicators->count);
    double *capacities = pool_array(pool, double, reduced->links.count);
    for (uint32_t link = 0; link < reduced->links.count; link++)
        capacities[link] = whole->link_bytes_per_ns[reduced->links.first_member[link]];
    Epoch *epochs = pool_array(pool, Epoch, whole->epoch_count);
    for (int32_t i = 0; i < whole->epoch_count; i++)
        epochs[i] = reduce_epoch(pool, &whole->epochs[i], &reduced->links);
    PlanTable table = *whole;
    table.link_count = reduced->links.count;
    table.link_bytes_per_ns = capacities;
    table.epochs = epochs;
    table.sets = sets.items ? sets.items : whole->sets;
    table.set_count = (uint32_t)sets.count;
    return table;
}

static void reduce_slowdown_windows(Pool *pool, ReducedJob *reduced)
{
    const EngineSetup *whole = reduced->whole;
    ARRAY(SlowdownWindow) windows = {0};
    for (size_t i = 0; i < whole->slowdown_window_count; i++) {
        SlowdownWindow window = whole->slowdown_windows[i];
        if (!stands_for_its_class(&reduced->ranks, (uint32_t)window.rank))
            continue;
        window.rank = (int32_t)reduced->ranks.number_of[window.rank];
        array_push(pool, &windows, window);
    }
    reduced->setup.slowdown_windows = windows.items;
    reduced->setup.slowdown_window_count = windows.count;
}

static void report_for_members(void *context, const Interval *interval)
{
    const ReducedJob *reduced = context;
    const TimelineObserver *observer = reduced->whole->timeline;
    Interval own = *interval;
    for (own.rank = reduced->first_watched[interval->rank]; own.rank >= 0;
         own.rank = reduced->next_watched[own.rank])
        observer->on_interval(observer->context, &own);
}

static void reduce_timeline(Pool *pool, ReducedJob *reduced)
{
    int32_t rank_count = reduced->whole->job->rank_count;
    bool *watches = pool_array(pool, bool, reduced->ranks.count);
    reduced->first_watched = pool_array(pool, int32_t, reduced->ranks.count);
    reduced->next_watched = pool_array(pool, int32_t, rank_count);
    for (int32_t rank = rank_count; rank-- > 0;) {
        uint32_t number = reduced->ranks.number_of[rank];
        if (!reduced->whole->timeline->watches_rank[rank])
            continue;
        reduced->next_watched[rank] = watches[number] ? reduced->first_watched[number] : -1;
        reduced->first_watched[number] = rank;
        watches[number] = true;
    }
    reduced->timeline = (TimelineObserver){watches, report_for_members, reduced};
    reduced->setup.timeline = &reduced->timeline;
}

ReducedJob *reduced_job_build(Pool *pool, const EngineSetup *whole, const Classes *classes)
{
    ReducedJob *reduced = pool_new(pool, ReducedJob);
    reduced->whole = whole;
    reduced->ranks = classes->ranks;
    reduced->communicators = classes->communicators;
    reduced->links = classes->links;
    reduced->job = reduce_job(pool, reduced);
    reduced->plan_table = reduce_plan_table(pool, reduced);
    reduced->setup = *whole;
    reduced->setup.job = &reduced->job;
    reduced->setup.plan_table = &reduced->plan_table;
    reduce_slowdown_windows(pool, reduced);
    if (whole->timeline)
        reduce_timeline(pool, reduced);
    return reduced;
}

/* The communicators of a class have their sets in the same epochs, and share the use of each. */
static const PlanUse *const *expand_use(Pool *pool, const ReducedJob *reduced,
                                        const Outcome *outcome)
{
    const PlanTable *whole = reduced->whole->plan_table;
    const PlanTable *small = &reduced->plan_table;
    const PlanUse **of_class = pool_array(pool, const PlanUse *, small->set_count);
    for (uint32_t i = 0; i < small->set_count; i++)
        of_class[i] =
            pool_copy(pool, outcome->plan_use[i], plan_set_size(&small->sets[i]), sizeof(PlanUse));
    const PlanUse **use = pool_array(pool, const PlanUse *, whole->set_count);
    for (uint32_t i = 0; i < (uint32_t)reduced->whole->job->communicator_count; i++) {
        uint32_t set = i;
        uint32_t kept = reduced->communicators.number_of[i];
        do {
            use[set] = of_class[kept];
            set = whole->sets[set].next;
            kept = small->sets[kept].next;
        } while (kept);
    }
    return use;
}

Outcome reduced_job_expand(Pool *pool, const ReducedJob *reduced, const Outcome *outcome)
{
    size_t count = (size_t)reduced->whole->step_count * reduced->ranks.count;
    const Numbering *ranks = &reduced->ranks;
    return (Outcome){pool_copy(pool, outcome->statistics, count, sizeof(RankStatistics)),
                     expand_use(pool, reduced, outcome),
                     outcome->event_count,
                     outcome->simulated_ranks,
                     pool_copy(pool, ranks->number_of, ranks->member_count, sizeof(uint32_t)),
                     .network = {.links = NULL}};
}
