#include "studies/flows/flow_run.h"

#include "base/hash.h"
#include "base/hash_index.h"
#include "collectives/planning/epoch_plans.h"
#include "run/packets.h"
#include "sim/network/transfers.h"
#include "studies/flows/link_tally.h"

#include <math.h>

typedef struct {
    Pool *pool;
    const FlowRun *run;
    Route route, again;
    LinkTally tally;
} FlowPlanner;

/* The route's loads; for packets' `local`, only those on NVLink and PCIe. */
static Traffic traffic_of(FlowPlanner *planner, const Topology *topology, double bytes,
                          bool is_local)
{
    LinkTable links = topology_links(topology);
    double work_ns = 0;
    for (size_t i = 0; i < planner->route.hops.count; i++)
        link_tally_add(&planner->tally, planner->route.hops.items[i].link,
                       planner->route.hops.items[i].share);
    LinkLoad *loads = pool_array(planner->pool, LinkLoad, planner->tally.touched_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < planner->tally.touched_count; i++) {
        uint32_t link = planner->tally.touched[i];
        if (is_local && link_kind_has_packets(links.kind[link]))
            continue;
        loads[count++] = (LinkLoad){link, 1, planner->tally.amounts[link]};
        work_ns = fmax(work_ns, bytes * planner->tally.amounts[link] / links.bytes_per_ns[link]);
    }
    link_tally_clear(&planner->tally);
    return (Traffic){loads, count, bytes, fmax(work_ns, bytes / FREE_BYTES_PER_NS)};
}

static Plan plan_flow(FlowPlanner *planner, const Topology *topology, size_t index)
{
    const FlowRun *run = planner->run;
    const ListedFlow *listed = &run->list.items[index % run->list.count];
    const int32_t *gpu_of_rank = run->placed.placement.gpu_of_rank;
    RouteRequest request = {gpu_of_rank[listed->source], gpu_of_rank[listed->destination], ANY_NIC,
                            ANY_NIC, index};
    Error error;
    if (!topology_route(topology, &request, &planner->route, &error))
        return (Plan){.obstacle = text_copy(planner->pool, error.message)};
    Flow *flow = pool_new(planner->pool, Flow);
    *flow = (Flow){traffic_of(planner, topology, (double)listed->bytes, false), 1,
                   .latency_ns = ticks_round(planner->route.latency_ns)};
    Plan plan = {.flows = flow, .flow_count = 1};
    request.connection = hash_mix(index, 1);
    if (run->options->collective.fidelity != FIDELITY_PACKET ||
        !topology_route(topology, &request, &planner->again, &error))
        return plan;
    FlowPath *path = pool_new(planner->pool, FlowPath);
    Traffic local = traffic_of(planner, topology, (double)listed->bytes, true);
    *path = (FlowPath){.to = 1,
                       .slice_bytes = (double)listed->bytes,
                       .wire_factor = 1,
                       .nic_factor = 1,
                       .sending_ns = local.work_ns,
                       .local = local,
                       .ends_at_ack = true,
                       .known_start_ns = index < run->list.count ? listed->start_ns : 0};
    path->pairs = topology_pair_paths(planner->pool, topology, &planner->route, &planner->again, 0,
                                      &path->pair_count);
    plan.paths = path;
    return plan;
}

static void replan(void *context, Pool *pool, const Topology *epoch, int32_t index, Plan *plan)
{
    FlowPlanner *planner = context;
    planner->pool = pool;
    *plan = plan_flow(planner, epoch, (size_t)index);
}

static bool plan_flows(Pool *pool, FlowRun *run, size_t count, Error *error)
{
    const Topology *topology = run->placed.topology;
    FlowPlanner planner = {pool,
                           run,
                           {.pool = pool},
                           {.pool = pool},
                           link_tally_create(pool, topology_links(topology).count)};
    PlanSet *sets = pool_array(pool, PlanSet, count);
    for (size_t i = 0; i < count; i++) {
        Plan plan = plan_flow(&planner, topology_lasting(topology), i);
        sets[i] = (PlanSet){plan_list_of_one(pool, plan), .communicator = (int32_t)i};
    }
    const CollectiveOptions *options = &run->options->collective;
    Replanner replanner = {replan, &planner, options->fidelity == FIDELITY_PACKET,
                           run->options->progress};
    if (!plan_epochs(pool, topology, sets, (int32_t)count, &replanner, &run->plan_table, error) ||
        !packets_attach(pool, topology, options, &run->plan_table, error))
        return false;
    PacketEffort effort = {0};
    for (size_t i = 0; run->plan_table.wires && i < count; i++)
        packet_effort_add(&effort, run->plan_table.wires, run->plan_table.sets[i].list->plans, 1);
    return !run->plan_table.wires || packet_effort_check(&effort, options, error);
}

/* A host's next step waits for the flows into it; or, if it has none, for its own. */
typedef struct {
    FlowRun *run;
    Transfers *transfers;
    int32_t *incoming_count, *outgoing_count; /* by rank */
    int32_t *first_row, *next_row;            /* lists of the rows that a rank sends, plus one */
    HashIndex waits;                          /* by step and rank */
    ARRAY(int32_t) ended_counts;
    ARRAY(int64_t) ready_ns;
} Stepper;

static void begin_flow(Stepper *stepper, size_t index, int64_t start_ns)
{
    stepper->run->start_ns[index] = start_ns;
    transfers_begin(stepper->transfers, (int32_t)index, 0, start_ns);
}

static void count_ending(Stepper *stepper, size_t step, int32_t rank, int32_t awaited_count,
                         int64_t end_ns)
{
    uint32_t number = hash_index_number(&stepper->waits, hash_mix(step, (uint64_t)rank));
    if (number == stepper->ended_counts.count) {
        array_push(stepper->waits.pool, &stepper->ended_counts, 0);
        array_push(stepper->waits.pool, &stepper->ready_ns, 0);
    }
    stepper->ready_ns.items[number] = max_i64(stepper->ready_ns.items[number], end_ns);
    if (++stepper->ended_counts.items[number] < awaited_count)
        return;
    for (int32_t row = stepper->first_row[rank]; row; row = stepper->next_row[row - 1])
        begin_flow(
            stepper, (step + 1) * stepper->run->list.count + (size_t)row - 1,
            max_i64(stepper->ready_ns.items[number], stepper->run->list.items[row - 1].start_ns));
}

static void end_flow(Stepper *stepper, FinishedTransfer finished)
{
    FlowRun *run = stepper->run;
    size_t step = (size_t)finished.communicator / run->list.count;
    const ListedFlow *flow = &run->list.items[(size_t)finished.communicator % run->list.count];
    run->end_ns[finished.communicator] = finished.end_ns;
    if (step + 1 == (size_t)run->step_count)
        return;
    count_ending(stepper, step, flow->destination, stepper->incoming_count[flow->destination],
                 finished.end_ns);
    if (stepper->incoming_count[flow->source] == 0)
        count_ending(stepper, step, flow->source, stepper->outgoing_count[flow->source],
                     finished.end_ns);
}

static Stepper begin_first_step(Pool *pool, FlowRun *run, Transfers *transfers)
{
    int32_t rank_count = run->placed.placement.rank_count;
    Stepper stepper = {run,
                       transfers,
                       pool_array(pool, int32_t, rank_count),
                       pool_array(pool, int32_t, rank_count),
                       pool_array(pool, int32_t, rank_count),
                       pool_array(pool, int32_t, run->list.count),
                       .waits = {.pool = pool}};
    for (size_t row = run->list.count; row-- > 0;) {
        const ListedFlow *flow = &run->list.items[row];
        stepper.incoming_count[flow->destination]++;
        stepper.outgoing_count[flow->source]++;
        stepper.next_row[row] = stepper.first_row[flow->source];
        stepper.first_row[flow->source] = (int32_t)row + 1;
    }
    for (size_t row = 0; row < run->list.count; row++)
        begin_flow(&stepper, row, run->list.items[row].start_ns);
    return stepper;
}

static bool explain_standstill(const FlowRun *run, const Transfers *transfers, size_t count,
                               Error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *obstacle = transfers_obstacle(transfers, (int32_t)i);
        if (obstacle)
            return cannot_finish(error,
                                 "the simulation cannot finish: %s\n  this stops the flow at %s:%d",
                                 obstacle, run->path, run->list.items[i % run->list.count].line);
    }
    return bad_input(error, "simulated time passes its limit of 36 years; check the units of "
                            "times, sizes and bandwidths");
}

bool flow_run(Pool *pool, FlowRun *run, Error *error)
{
    enum { EVENTS_PER_REPORT = 1 << 12 };
    size_t count = run->list.count * (size_t)run->step_count;
    if (!plan_flows(pool, run, count, error))
        return false;
    run->start_ns = pool_array(pool, int64_t, count);
    run->end_ns = pool_array(pool, int64_t, count);
    EventQueue queue;
    Transfers *transfers =
        transfers_create(pool, &run->plan_table, (int32_t)count, &queue, 0, NULL);
    transfers_begin_report(transfers, pool, (NetworkWatch){.logs_links = run->logs_links},
                           &run->network);
    Stepper stepper = begin_first_step(pool, run, transfers);
    for (size_t ended = 0; ended < count;) {
        if (event_queue_next_ns(&queue) > queue.now_ns)
            transfers_settle(transfers, false);
        if (event_queue_next_ns(&queue) > TICKS_MAX_NS)
            return explain_standstill(run, transfers, count, error);
        if (queue.fired_count % EVENTS_PER_REPORT == 0 &&
            !progress_goes_on(&run->options->progress, (double)ended / (double)count))
            return cannot_finish(error, "interrupted");
        FinishedTransfer finished;
        if (transfers_fire(transfers, event_queue_fire(&queue), &finished)) {
            end_flow(&stepper, finished);
            ended++;
        }
    }
    transfers_end_report(transfers);
    return true;
}
