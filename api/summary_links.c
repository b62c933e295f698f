/* The busiest links, and whose traffic filled them. */
#include "api/summary.h"

enum { MOST_ROWS = 8 };

/* Links of one kind whose busy times are this close make one row. */
static const double ALIKE_WITHIN = 0.001;

typedef struct {
    double by_group_ns[GROUP_KIND_COUNT];
    double total_ns;
} Busy;

static void add_plan(Busy *busy, const Epoch *epoch, const Plan *plan, GroupKind group,
                     double calls)
{
    for (uint32_t i = 0; calls > 0 && i < plan->flow_count; i++) {
        const Traffic *slice = &plan->flows[i].slice;
        double bytes = calls * (double)plan->flows[i].slice_count * slice->connection_bytes;
        for (uint32_t j = 0; j < slice->load_count; j++) {
            LinkLoad load = slice->loads[j];
            double time_ns = bytes * load.connections / epoch->link_bytes_per_ns[load.link];
            busy[load.link].by_group_ns[group] += time_ns;
            busy[load.link].total_ns += time_ns;
        }
    }
}

/* A link's busy time is how long its traffic would take at its full rate. */
static Busy *measure_links(Pool *pool, const Simulation *simulation)
{
    const Job *job = simulation->request.job;
    const Network *network = &simulation->plans.network;
    Busy *busy = pool_array(pool, Busy, network->link_count);
    const PlanUse *use = simulation->outcome.plan_use;
    for (const Epoch *epoch = network->epochs; epoch < network->epochs + network->epoch_count;
         epoch++)
        for (int32_t i = 0; i < job->communicator_count; i++)
            for (size_t plan = network->first_plan[i]; plan < network->first_plan[i + 1]; plan++)
                add_plan(busy, epoch, &epoch->plans[plan],
                         job->streams[job->communicators[i].stream].group, use++->calls);
    return busy;
}

/* Clears the links that are like the given one, and counts them. */
static int64_t take_alike(Busy *busy, LinkTable links, uint32_t busiest)
{
    double least_ns = busy[busiest].total_ns * (1 - ALIKE_WITHIN);
    int64_t count = 0;
    for (uint32_t link = 0; link < links.count; link++) {
        if (links.kind[link] == links.kind[busiest] && busy[link].total_ns >= least_ns) {
            busy[link].total_ns = 0;
            count++;
        }
    }
    return count;
}

void summary_put_busiest_links(Pool *pool, JsonWriter *json, const Simulation *simulation)
{
    static const char *const KIND_NAMES[LINK_KIND_COUNT] = {"nvlink", "pcie", "nic", "fabric"};
    LinkTable links = topology_links(simulation->topology);
    Busy *busy = measure_links(pool, simulation);
    json_open_array(json, "busiest_links");
    for (int row = 0; row < MOST_ROWS && links.count > 0; row++) {
        uint32_t busiest = 0;
        for (uint32_t link = 1; link < links.count; link++)
            busiest = busy[link].total_ns > busy[busiest].total_ns * (1 + 1e-9) ? link : busiest;
        Busy shown = busy[busiest];
        if (shown.total_ns == 0)
            break;
        json_open_object(json, NULL);
        json_one_line(json);
        json_put_string(json, "name", topology_link_name(pool, simulation->topology, busiest));
        json_put_string(json, "kind", KIND_NAMES[links.kind[busiest]]);
        json_put_integer(json, "alike", take_alike(busy, links, busiest) - 1);
        json_put_microseconds(json, "busy_us", ticks_round(shown.total_ns));
        json_put_number(json, "busy_share",
                        (double)ticks_round(shown.total_ns) / (double)simulation->total_ns);
        json_open_object(json, "by_group_us");
        for (int group = 0; group < GROUP_KIND_COUNT; group++)
            if (shown.by_group_ns[group] > 0)
                json_put_microseconds(json, GROUP_KIND_NAMES[group],
                                      ticks_round(shown.by_group_ns[group]));
        json_close_object(json);
        json_close_object(json);
    }
    json_close_array(json);
}
