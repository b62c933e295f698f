/* The busiest links, and whose traffic filled them. */
#include "api/summary.h"

enum { MOST_ROWS = 8 };

/* Links of one kind whose busy times are this close make one row. */
static const double ALIKE_WITHIN = 0.001;

typedef struct {
    uint32_t link;
    int64_t alike;
    double busy_ns;
    double by_group_ns[GROUP_KIND_COUNT];
} Row;

/* Without rows, it adds up busy_ns for every link. With them, by_group_ns for theirs. */
typedef struct {
    double *busy_ns;
    uint8_t *row_of_link; /* plus one */
    Row *rows;
} Tally;

static void add_traffic(const Tally *tally, const Epoch *epoch, const Traffic *traffic,
                        GroupKind group, double bytes)
{
    for (const LinkLoad *load = traffic->loads; load < traffic->loads + traffic->load_count;
         load++) {
        if (tally->rows && !tally->row_of_link[load->link])
            continue;
        double *sum_ns = tally->rows
                             ? &tally->rows[tally->row_of_link[load->link] - 1].by_group_ns[group]
                             : &tally->busy_ns[load->link];
        *sum_ns += bytes * load->connections / epoch->link_bytes_per_ns[load->link];
    }
}

/* A link's busy time is how long its traffic would take at its full rate. */
static void measure(const Tally *tally, const Simulation *simulation)
{
    const Job *job = simulation->request.job;
    const Network *network = &simulation->plans.network;
    const PlanUse *use = simulation->outcome.plan_use;
    for (const Epoch *epoch = network->epochs; epoch < network->epochs + network->epoch_count;
         epoch++) {
        const Plan *plan = epoch->plans;
        for (int32_t i = 0; i < job->communicator_count; i++) {
            GroupKind group = job->streams[job->communicators[i].stream].group;
            for (; plan < epoch->plans + network->first_plan[i + 1]; plan++, use++)
                for (uint32_t j = 0; use->calls > 0 && j < plan->flow_count; j++)
                    add_traffic(tally, epoch, &plan->flows[j].slice, group,
                                use->calls * (double)plan->flows[j].slice_count *
                                    plan->flows[j].slice.connection_bytes);
        }
    }
}

/* Takes the busiest link out of the tally, with all that are like it. A cable counts once. */
static Row take_busiest(double *busy_ns, LinkTable links)
{
    Row row = {.alike = -1};
    for (uint32_t link = 0; link < links.count; link++) {
        if (busy_ns[link] > row.busy_ns * (1 + 1e-9)) {
            row.link = link;
            row.busy_ns = busy_ns[link];
        }
    }
    for (uint32_t link = 0; link < links.count; link++) {
        if (busy_ns[link] >= row.busy_ns * (1 - ALIKE_WITHIN) &&
            links.kind[link] == links.kind[row.link]) {
            busy_ns[link] = busy_ns[link ^ 1] = 0;
            row.alike++;
        }
    }
    return row;
}

static void put_row(Pool *pool, JsonWriter *json, const Simulation *simulation, const Row *row)
{
    static const char *const KIND_NAMES[LINK_KIND_COUNT] = {"nvlink", "pcie", "nic", "fabric"};
    json_open_object(json, NULL);
    json_one_line(json);
    json_put_string(json, "name", topology_link_name(pool, simulation->topology, row->link));
    json_put_string(json, "kind", KIND_NAMES[topology_links(simulation->topology).kind[row->link]]);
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
    LinkTable links = topology_links(simulation->topology);
    Tally tally = {pool_array(pool, double, links.count), pool_array(pool, uint8_t, links.count),
                   NULL};
    measure(&tally, simulation);
    Row rows[MOST_ROWS];
    int count = 0;
    for (; count < MOST_ROWS; count++) {
        rows[count] = take_busiest(tally.busy_ns, links);
        if (rows[count].busy_ns == 0)
            break;
        tally.row_of_link[rows[count].link] = (uint8_t)(count + 1);
    }
    tally.rows = rows;
    measure(&tally, simulation);
    json_open_array(json, "busiest_links");
    for (const Row *row = rows; row < rows + count; row++)
        put_row(pool, json, simulation, row);
    json_close_array(json);
}
