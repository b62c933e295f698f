/* Numbers the flows and their timers, creates the backend, and opens and closes a report. */
#include "sim/network/transfers_state.h"

static uint32_t most_flows(const PlanTable *table, int32_t communicator)
{
    uint32_t most = 1; /* so that flows of one slice have the numbers of their communicators */
    for (const PlanSet *set = &table->sets[communicator]; set; set = plan_set_next(table, set))
        for (const Plan *plan = set->list->plans; plan < set->list->plans + plan_set_size(set);
             plan++)
            most = plan->flow_count > most ? plan->flow_count : most;
    return most;
}

static void declare_flow(Transfers *transfers, int32_t communicator, uint32_t flow)
{
    const PlanTable *table = transfers->plan_table;
    uint32_t activity = transfers->of_communicator[communicator].first_flow + flow;
    transfers->flows[activity].communicator = communicator;
    for (const PlanSet *set = &table->sets[communicator]; set; set = plan_set_next(table, set))
        for (const Plan *plan = set->list->plans; plan < set->list->plans + plan_set_size(set);
             plan++)
            if (flow < plan->flow_count)
                sharing_declare(transfers->sharing, activity, &plan->flows[flow].slice);
}

static void list_plans(Transfers *transfers)
{
    const PlanTable *table = transfers->plan_table;
    size_t *first = transfers->first_plan =
        pool_array(transfers->pool, size_t, table->set_count + 1);
    for (uint32_t set = 0; set < table->set_count; set++)
        first[set + 1] = first[set] + plan_set_size(&table->sets[set]);
    transfers->plans = pool_array(transfers->pool, Plan, first[table->set_count]);
    transfers->alone = pool_array(transfers->pool, AloneCall, first[table->set_count]);
    transfers->use = pool_array(transfers->pool, PlanUse, first[table->set_count]);
    for (uint32_t set = 0; set < table->set_count; set++) {
        const Plan *plan = table->sets[set].list->plans;
        for (size_t i = first[set]; i < first[set + 1]; i++, plan++) {
            bool needs_events = transfers->observer || (table->wires && plan->paths);
            transfers->plans[i] = *plan;
            transfers->alone[i].time_ns =
                plan_is_one_slice(plan) && !needs_events ? plan_alone_ns(plan) : TICKS_NEVER;
        }
    }
}

static const uint32_t *number_flows(Pool *pool, const PlanTable *plan_table,
                                    int32_t communicator_count)
{
    uint32_t *first_flow = pool_array(pool, uint32_t, communicator_count + 1);
    for (int32_t i = 0; i < communicator_count; i++)
        first_flow[i + 1] = first_flow[i] + most_flows(plan_table, i);
    return first_flow;
}

/* Returns how many timers the backend uses. */
static uint32_t create_network(Transfers *transfers, const uint32_t *first_flow)
{
    BackendSetup setup = {transfers->plan_table, transfers->communicator_count, first_flow,
                          transfers->queue, .first_timer = transfers->first_backend_timer};
    transfers->sharing = setup.sharing =
        sharing_create(transfers->pool, setup.plan_table->link_count,
                       first_flow[setup.communicator_count], setup.queue, setup.first_timer);
    for (int32_t i = 0; i < setup.communicator_count; i++) {
        transfers->of_communicator[i].first_flow = first_flow[i];
        for (uint32_t flow = 0; flow < first_flow[i + 1] - first_flow[i]; flow++)
            declare_flow(transfers, i, flow);
    }
    sharing_end_declarations(transfers->sharing, !setup.plan_table->wires);
    sharing_set_capacities(transfers->sharing, setup.plan_table->link_bytes_per_ns);
    uint32_t timer_count;
    transfers->backend = setup.plan_table->wires ? &PACKET_BACKEND : &FLUID_BACKEND;
    transfers->network = transfers->backend->create(transfers->pool, &setup, &timer_count);
    return timer_count;
}

Transfers *transfers_create(Pool *pool, const PlanTable *plan_table, int32_t communicator_count,
                            EventQueue *queue, uint32_t reserved_timers,
                            const SliceObserver *observer)
{
    const uint32_t *first_flow = number_flows(pool, plan_table, communicator_count);
    uint32_t flow_count = first_flow[communicator_count];
    uint32_t first_arrival_timer = reserved_timers + 2 + 2 * (uint32_t)communicator_count;
    Transfers *transfers = pool_new(pool, Transfers);
    *transfers = (Transfers){
        .pool = pool,
        .plan_table = plan_table,
        .queue = queue,
        .observer = observer,
        .communicator_count = communicator_count,
        .of_communicator = pool_array(pool, Transfer, communicator_count),
        .flows = pool_array(pool, FlowState, flow_count),
        .awaited_input = pool_array(pool, uint32_t, flow_count),
        .epoch_timer = reserved_timers,
        .sample_timer = reserved_timers + 1,
        .first_start_timer = reserved_timers + 2,
        .first_drain_timer = reserved_timers + 2 + (uint32_t)communicator_count,
        .first_arrival_timer = first_arrival_timer,
        .first_backend_timer = first_arrival_timer + flow_count,
        .current = pool_array(pool, CurrentSet, communicator_count),
    };
    list_plans(transfers);
    size_t backend_timers = create_network(transfers, first_flow);
    event_queue_init(queue, pool, transfers->first_backend_timer + backend_timers);
    transfers_enter_epoch(transfers);
    return transfers;
}

const uint32_t *transfers_link_users(const Transfers *transfers, uint32_t link, size_t *count)
{
    return sharing_link_users(transfers->sharing, link, count);
}

int32_t transfers_owner(const Transfers *transfers, uint32_t flow)
{
    return transfers->flows[flow].communicator;
}

void transfers_begin_report(Transfers *transfers, Pool *pool, NetworkWatch watch,
                            NetworkReport *report)
{
    enum { INTERVALS_TO_PLOT = 128, INTERVALS_TO_LOG = 512 };
    *report = (NetworkReport){0};
    transfers->watch = watch;
    transfers->report = report;
    transfers->report_pool = pool;
    size_t plan_count = transfers->first_plan[transfers->plan_table->set_count];
    for (size_t i = 0; (watch.logs_flows || watch.logs_links) && i < plan_count; i++)
        transfers->alone[i].time_ns = TICKS_NEVER;
    if (!watch.logs_links && !transfers->plan_table->wires)
        return;
    report->links = link_log_create(pool, transfers->plan_table->link_count,
                                    watch.logs_links ? INTERVALS_TO_LOG : INTERVALS_TO_PLOT);
    report->links->has_only_queues = !watch.logs_links;
    transfers->backend->report(transfers->network, report);
}

void transfers_end_report(Transfers *transfers)
{
    if (transfers->report->links)
        transfers->backend->report(transfers->network, transfers->report);
}
