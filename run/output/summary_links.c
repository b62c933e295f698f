/* The busiest links, and whose traffic filled them. */
#include "run/output/summary.h"

#include "base/hash.h"

enum { MOST_ROWS = 8, RECENT_COUNT = 128 };

/* Links of one kind whose busy times are this close make one row. */
static const double ALIKE_WITHIN = 0.001;
/* Closer than this is rounding, and the first link wins. */
static const double TIE = 1e-9;

typedef struct {
    uint32_t *links;
    uint32_t count;
    uint32_t busiest;
} Cables;

typedef struct {
    uint32_t link;
    int64_t alike;
    double busy_ns;
    double by_group_ns[GROUP_KIND_COUNT];
} Row;

/* How long a set keeps each of its links busy. Sets of one class share their list and its use, so
 * the recent ones are kept. */
typedef struct {
    const PlanList *list;
    const PlanUse *use;
    LinkNumbers numbers;
    ARRAY(double) busy_ns; /* by number */
} SetTimes;

static void add_traffic(SetTimes *times, const PlanSet *set, const Traffic *traffic, double bytes,
                        const double *bytes_per_ns)
{
    for (const LinkLoad *load = traffic->loads, *end = load + traffic->load_count; load < end;
         load++)
        times->busy_ns.items[times->numbers.place_of_link[load->link]] +=
            bytes * load->connections / bytes_per_ns[plan_set_link(set, load)];
}

/* Neighbouring plans often have the same loads, which are then walked once. */
static void time_set(SetTimes *times, const PlanSet *set, const PlanUse *use,
                     const double *bytes_per_ns)
{
    times->list = set->list;
    times->use = use;
    plan_list_number_links(set->list, &times->numbers);
    for (times->busy_ns.count = 0; times->busy_ns.count < times->numbers.links.count;)
        array_push(times->numbers.pool, &times->busy_ns, 0);
    const Traffic *pending = NULL;
    double bytes = 0;
    for (const Plan *plan = set->list->plans, *end = plan + plan_set_size(set); plan < end;
         plan++, use++) {
        for (uint32_t i = 0; use->calls > 0 && i < plan->flow_count; i++) {
            const Flow *flow = &plan->flows[i];
            if (pending && (pending->loads != flow->slice.loads ||
                            pending->load_count != flow->slice.load_count)) {
                add_traffic(times, set, pending, bytes, bytes_per_ns);
                bytes = 0;
            }
            pending = &flow->slice;
            bytes += use->calls * (double)flow->slice_count * flow->slice.connection_bytes;
        }
    }
    if (pending)
        add_traffic(times, set, pending, bytes, bytes_per_ns);
}

typedef struct {
    const Simulation *simulation;
    CapacityWalk capacities;
    SetTimes recent[RECENT_COUNT];
} SetTimer;

static SetTimer *set_timer_create(Pool *pool, const Simulation *simulation)
{
    const PlanTable *table = &simulation->plans.plan_table;
    SetTimer *timer = pool_new(pool, SetTimer);
    timer->simulation = simulation;
    timer->capacities = plan_table_capacities(pool, table);
    uint32_t *place_of_link = pool_array(pool, uint32_t, table->link_count);
    for (size_t i = 0; i < RECENT_COUNT; i++)
        timer->recent[i].numbers = (LinkNumbers){pool, .place_of_link = place_of_link};
    return timer;
}

typedef struct {
    const uint32_t *links;
    const double *busy_ns;
    size_t count;
} LinkTimes;

/* Sets must come in order. */
static inline LinkTimes times_of_set(SetTimer *timer, uint32_t number)
{
    const PlanSet *set = &timer->simulation->plans.plan_table.sets[number];
    const PlanUse *use = timer->simulation->outcome.plan_use[number];
    SetTimes *times =
        &timer->recent[hash_fold((uintptr_t)use, (uintptr_t)set->list << 1) % RECENT_COUNT];
    if (set->list != times->list || use != times->use)
        time_set(times, set, use, capacities_in_epoch(&timer->capacities, set->epoch));
    return (LinkTimes){set->links ? set->links : times->numbers.links.items, times->busy_ns.items,
                       times->busy_ns.count};
}

double *find_busy_times(Pool *pool, const Simulation *simulation)
{
    const PlanTable *table = &simulation->plans.plan_table;
    double *busy_ns = pool_array(pool, double, table->link_count);
    Pool *scratch = pool_create(pool);
    SetTimer *timer = set_timer_create(scratch, simulation);
    for (uint32_t set = 0; set < table->set_count; set++) {
        LinkTimes times = times_of_set(timer, set);
        for (size_t i = 0; i < times.count; i++)
            busy_ns[times.links[i]] += times.busy_ns[i];
    }
    pool_destroy(scratch);
    return busy_ns;
}

static bool may_cross_a_row(const PlanSet *set, const uint8_t *row_of_link)
{
    uint8_t any = !set->links;
    for (uint32_t i = 0; set->links && i < set->list->link_count; i++)
        any |= row_of_link[set->links[i]];
    return any;
}

static void split_by_group(Pool *pool, const Simulation *simulation, Row *rows, int row_count)
{
    const Job *job = simulation->request.job;
    const PlanTable *table = &simulation->plans.plan_table;
    SetTimer *timer = set_timer_create(pool, simulation);
    uint8_t *row_of_link = pool_array(pool, uint8_t, table->link_count); /* plus one */
    for (int row = 0; row < row_count; row++)
        row_of_link[rows[row].link] = (uint8_t)(row + 1);
    for (uint32_t set = 0; set < table->set_count; set++) {
        if (!may_cross_a_row(&table->sets[set], row_of_link))
            continue;
        GroupKind group = job->slots[job->communicators[table->sets[set].communicator].slot].group;
        LinkTimes times = times_of_set(timer, set);
        for (size_t i = 0; i < times.count; i++)
            if (row_of_link[times.links[i]])
                rows[row_of_link[times.links[i]] - 1].by_group_ns[group] += times.busy_ns[i];
    }
}

/* The busiest of those seen so far. */
typedef struct {
    uint32_t link;
    double to_beat_ns;
} Leader;

static void challenge(Leader *leader, uint32_t link, double busy_ns)
{
    if (busy_ns > leader->to_beat_ns)
        *leader = (Leader){link, busy_ns * (1 + TIE)};
}

/* A cable counts once, by its busier direction. */
static Cables busy_cables(Pool *pool, const double *busy_ns, uint32_t link_count)
{
    Cables cables = {.links = pool_array(pool, uint32_t, link_count / 2)};
    Leader leader = {0};
    for (uint32_t link = 0; link < link_count; link += 2) {
        if (busy_ns[link] + busy_ns[link + 1] == 0)
            continue;
        uint32_t busier = link + (busy_ns[link + 1] > busy_ns[link] * (1 + TIE));
        cables.links[cables.count++] = busier;
        challenge(&leader, busier, busy_ns[busier]);
    }
    cables.busiest = leader.link;
    return cables;
}

/* Takes the busiest out of the list, with all that are like it. */
static Row take_busiest(Cables *cables, const double *busy_ns, LinkTable links)
{
    Row row = {cables->busiest, -1, .busy_ns = busy_ns[cables->busiest]};
    Leader next = {0};
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cables->count; i++) {
        uint32_t link = cables->links[i];
        if (busy_ns[link] < row.busy_ns * (1 - ALIKE_WITHIN) ||
            links.kind[link] != links.kind[row.link]) {
            cables->links[kept++] = link;
            challenge(&next, link, busy_ns[link]);
        }
    }
    row.alike += cables->count - kept;
    *cables = (Cables){cables->links, kept, next.link};
    return row;
}

static void put_row(Pool *pool, JsonWriter *json, const Simulation *simulation, const Row *row)
{
    static const char *const KIND_NAMES[LINK_KIND_COUNT] = {"nvlink", "pcie", "nic", "fabric"};
    json_open_object(json, NULL);
    json_one_line(json);
    json_put_string(json, "name", topology_link_name(pool, simulation->placed.topology, row->link));
    json_put_string(json, "kind",
                    KIND_NAMES[topology_links(simulation->placed.topology).kind[row->link]]);
    json_put_integer(json, "alike", row->alike);
    json_put_microseconds(json, "busy_us", ticks_round(row->busy_ns));
    json_put_number(json, "busy_share",
                    (double)ticks_round(row->busy_ns) / (double)simulation->total_ns);
    json_open_object(json, "by_group_us");
    for (int group = 0; group < GROUP_KIND_COUNT; group++)
        if (row->by_group_ns[group] > 0)
            json_put_microseconds(json, GROUP_KIND_NAMES[group],
                                  ticks_round(row->by_group_ns[group]));
    json_close_object(json);
    json_close_object(json);
}

void summary_put_busiest_links(Pool *pool, JsonWriter *json, const Simulation *simulation)
{
    LinkTable links = topology_links(simulation->placed.topology);
    double *busy_ns = find_busy_times(pool, simulation);
    Cables cables = busy_cables(pool, busy_ns, links.count);
    Row rows[MOST_ROWS];
    int count = 0;
    for (; count < MOST_ROWS && cables.count > 0; count++)
        rows[count] = take_busiest(&cables, busy_ns, links);
    split_by_group(pool, simulation, rows, count);
    json_open_array(json, "busiest_links");
    for (const Row *row = rows; row < rows + count; row++)
        put_row(pool, json, simulation, row);
    json_close_array(json);
}
