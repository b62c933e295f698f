/* The packets' row of NetworkBackend: slices, their news, and the two clocks. */
#include "sim/packet/shortcuts/shortcuts.h"

#include <math.h>

/* Picoseconds in 63 bits last 106 days. */
static const int64_t MOST_NS = (int64_t)100 * 86400 * 1000000000;

static void set_timer_ps(PacketNetwork *network, uint32_t timer, int64_t time_ps)
{
    event_queue_set(network->queue, timer, max_i64(network->queue->now_ns, time_ps / PS_PER_NS));
}

static void on_left(void *context, uint32_t pair, int64_t time_ps)
{
    PacketNetwork *network = context;
    set_timer_ps(network, network->first_left_timer + pair, time_ps);
}

static void on_done(void *context, uint32_t pair, int64_t time_ps)
{
    PacketNetwork *network = context;
    set_timer_ps(network, network->first_done_timer + pair, time_ps);
}

static uint32_t carrier_number(PacketNetwork *network, int32_t communicator, const PairPath *path)
{
    return hash_index_number(&network->carrier_numbers,
                             hash_mix(path->key, (uint64_t)communicator));
}

static Carrier new_carrier(PacketNetwork *network, int32_t communicator, const FlowPath *flow,
                           uint32_t pair)
{
    const PairPath *path = &flow->pairs[pair];
    const Wires *wires = network->setup.plan_table->wires;
    return (Carrier){
        .path = path,
        .job = wires->job_of_communicator ? wires->job_of_communicator[communicator] : 0,
        .known_start_ns = flow->known_start_ns,
        .loads = pool_array(network->pool, LinkLoad, path->data.count),
        .carriage = wires->simulates_every_packet ? CARRIAGE_PACKETS : CARRIAGE_CLOSED_FORM,
        .group = NO_GROUP,
    };
}

static void create_carriers(PacketNetwork *network)
{
    const PlanTable *table = network->setup.plan_table;
    ARRAY(Carrier) carriers = {0};
    for (const PlanSet *set = table->sets; set < table->sets + table->set_count; set++)
        for (const Plan *plan = set->list->plans; plan < set->list->plans + plan_set_size(set);
             plan++)
            for (uint32_t flow = 0; plan->paths && flow < plan->flow_count; flow++)
                for (uint32_t i = 0; i < plan->paths[flow].pair_count; i++)
                    if (carrier_number(network, set->communicator, &plan->paths[flow].pairs[i]) ==
                        carriers.count)
                        array_push(network->pool, &carriers,
                                   new_carrier(network, set->communicator, &plan->paths[flow], i));
    network->carrier_count = (uint32_t)carriers.count;
    network->carriers = carriers.items;
}

static void *create(Pool *pool, const BackendSetup *setup, uint32_t *timer_count)
{
    const PlanTable *table = setup->plan_table;
    uint32_t flow_count = setup->first_flow[setup->communicator_count];
    PacketNetwork *network = pool_new(pool, PacketNetwork);
    *network = (PacketNetwork){.pool = pool,
                               .setup = *setup,
                               .queue = setup->queue,
                               .flows = pool_array(pool, PacketFlow, flow_count),
                               .carrier_numbers = {.pool = pool},
                               .wire_bytes_per_ns = pool_array(pool, double, table->link_count),
                               .open_count = pool_array(pool, int32_t, table->link_count),
                               .logged_bytes = pool_array(pool, int64_t, table->wires->count)};
    for (int32_t i = 0; i < setup->communicator_count; i++)
        for (uint32_t flow = setup->first_flow[i]; flow < setup->first_flow[i + 1]; flow++)
            network->flows[flow].communicator = i;
    create_carriers(network);
    uint32_t count = network->carrier_count;
    network->first_news_timer = setup->first_timer + flow_count;
    network->first_left_timer = network->first_news_timer + flow_count;
    network->first_done_timer = network->first_left_timer + count;
    network->first_review_timer = network->first_done_timer + count;
    network->engine_timer = network->first_review_timer + count;
    *timer_count = network->engine_timer + 1 - setup->first_timer;
    network->engine = packet_engine_create(pool, table->wires, table->link_count, count,
                                           (MessageObserver){on_left, on_done, network});
    network->wire_sharing =
        sharing_create(pool, table->link_count, count, setup->queue, network->first_left_timer);
    for (uint32_t i = 0; i < count; i++) {
        network->engine->pairs[i].job = network->carriers[i].job;
        LinkPath data = network->carriers[i].path->data;
        sharing_declare(network->wire_sharing, i, &(Traffic){data.loads, .load_count = data.count});
    }
    sharing_end_declarations(network->wire_sharing, false);
    if (!table->wires->simulates_every_packet)
        network->shortcuts = shortcuts_create(network);
    return network;
}

static void enter_epoch(void *state, int32_t epoch)
{
    PacketNetwork *network = state;
    const PlanTable *table = network->setup.plan_table;
    const PacketEngine *engine = network->engine;
    /* Each flow says again which carriers it needs, as its route may have changed. */
    for (uint32_t i = 0; i < network->carrier_count; i++)
        carrier_set_work(network, i, false);
    packet_engine_enter_epoch(network->engine, epoch);
    memset(network->wire_bytes_per_ns, 0, table->link_count * sizeof(double));
    for (uint32_t i = 0; i < table->wires->count; i++) {
        const Wire *wire = &table->wires->wires[i];
        double share = wire->leaves_nic ? 1 : control_utilization(engine);
        network->wire_bytes_per_ns[wire->link] += fmin(share * table->wires->bytes_per_ns[epoch][i],
                                                       packet_engine_credit_rate(engine, i));
    }
    sharing_set_capacities(network->wire_sharing, network->wire_bytes_per_ns);
}

static void start(void *state, const Slice *slice)
{
    PacketNetwork *network = state;
    PacketFlow *flow = &network->flows[slice->flow];
    const FlowPath *path = slice->plan->paths ? &slice->plan->paths[slice->index] : NULL;
    uint32_t pair_count = path ? path->pair_count : 0;
    network->has_run_out_of_time |= network->queue->now_ns > MOST_NS;
    if (network->has_run_out_of_time)
        return;
    flow->plan = slice->plan;
    flow->index = slice->index;
    flow->is_fluid = pair_count == 0 && fifo_length(&flow->slices) == 0;
    flow->runs_locally = true;
    flow->sending_count = 1 + (int32_t)pair_count;
    flow->carriers.count = 0;
    sharing_start(network->setup.sharing, slice->flow,
                  pair_count ? &path->local : &slice->plan->flows[slice->index].slice,
                  slice->share_left);
    if (!flow->is_fluid && !flow->has_open_slice)
        fifo_push(network->pool, &flow->slices, (SliceProgress){.awaited_count = 1});
    flow->has_open_slice = !flow->is_fluid;
    for (uint32_t i = 0; i < pair_count; i++) {
        array_push(network->pool, &flow->carriers,
                   carrier_number(network, flow->communicator, &path->pairs[i]));
        carrier_begin_part(network, flow->carriers.items[i], slice, &path->pairs[i]);
    }
}

static double stop(void *state, uint32_t index)
{
    PacketNetwork *network = state;
    PacketFlow *flow = &network->flows[index];
    double share_left = flow->runs_locally ? sharing_stop(network->setup.sharing, index) : 0;
    flow->runs_locally = false;
    for (size_t i = 0; i < flow->carriers.count; i++) {
        Carrier *carrier = &network->carriers[flow->carriers.items[i]];
        if (!carrier->is_sending || carrier->flow != index)
            continue;
        carrier_suspend(network, flow->carriers.items[i]);
        share_left = fmax(share_left, (double)carrier->part_bytes / (double)carrier->slice_bytes);
        carrier_end_part(network, flow->carriers.items[i]);
    }
    return share_left;
}

static bool has_arrival_to_tell(const PacketFlow *flow)
{
    return fifo_length(&flow->slices) > 0 && fifo_at(&flow->slices, 0).awaited_count == 0;
}

static void remind_of_arrival(PacketNetwork *network, uint32_t index)
{
    if (has_arrival_to_tell(&network->flows[index]))
        event_queue_set(network->queue, network->first_news_timer + index, network->queue->now_ns);
}

static SliceNews tell_arrival(PacketNetwork *network, uint32_t index)
{
    PacketFlow *flow = &network->flows[index];
    if (!has_arrival_to_tell(flow))
        return (SliceNews){0};
    flow->first_slice++;
    int64_t arrival_ns = max_i64(network->queue->now_ns, fifo_pop(&flow->slices).arrival_ns);
    remind_of_arrival(network, index);
    return (SliceNews){SLICE_ARRIVING, index, arrival_ns};
}

static SliceNews note_part_left(PacketNetwork *network, uint32_t index)
{
    PacketFlow *flow = &network->flows[index];
    if (--flow->sending_count > 0)
        return (SliceNews){0};
    flow->has_open_slice = false;
    newest_slice(flow)->awaited_count--;
    remind_of_arrival(network, index);
    return (SliceNews){SLICE_LEFT, .flow = index};
}

static SliceNews end_local_part(PacketNetwork *network, uint32_t index)
{
    PacketFlow *flow = &network->flows[index];
    if (!sharing_fire(network->setup.sharing, index))
        return (SliceNews){0};
    sharing_stop(network->setup.sharing, index);
    flow->runs_locally = false;
    if (flow->is_fluid)
        return (SliceNews){SLICE_SENT, .flow = index};
    SliceProgress *slice = newest_slice(flow);
    slice->arrival_ns = max_i64(slice->arrival_ns,
                                network->queue->now_ns + flow->plan->flows[flow->index].latency_ns);
    return note_part_left(network, index);
}

static SliceNews end_wired_part(PacketNetwork *network, uint32_t index)
{
    const Carrier *carrier = &network->carriers[index];
    if (carrier->carriage != CARRIAGE_PACKETS && !sharing_fire(network->wire_sharing, index))
        return (SliceNews){0};
    carrier_end_part(network, index);
    return note_part_left(network, carrier->flow);
}

static SliceNews take_message(PacketNetwork *network, uint32_t index)
{
    const QueuePair *pair = &network->engine->pairs[index];
    uint32_t flow = messages_next_done(pair)->flow;
    carrier_take_message(network, index);
    if (messages_next_done(pair))
        on_done(network, index, messages_next_done(pair)->done_ps);
    return tell_arrival(network, flow);
}

static SliceNews fire(void *state, uint32_t timer)
{
    PacketNetwork *network = state;
    if (timer < network->first_news_timer)
        return end_local_part(network, timer - network->setup.first_timer);
    if (timer < network->first_left_timer)
        return tell_arrival(network, timer - network->first_news_timer);
    if (timer < network->first_done_timer)
        return end_wired_part(network, timer - network->first_left_timer);
    if (timer < network->first_review_timer)
        return take_message(network, timer - network->first_done_timer);
    if (timer < network->engine_timer)
        shortcuts_review_now(network, timer - network->first_review_timer);
    return (SliceNews){0};
}

/* Packets run ahead until the queue has something to do, but return now and then for progress. */
static void run_packets(PacketNetwork *network)
{
    enum { EVENTS_AT_A_TIME = 256 };
    event_queue_cancel(network->queue, network->engine_timer);
    for (size_t events = 0;;) {
        int64_t next_ps = calendar_next_ps(&network->engine->calendar);
        if (next_ps == TICKS_NEVER)
            return;
        network->has_run_out_of_time |= next_ps / PS_PER_NS > MOST_NS;
        if (network->has_run_out_of_time)
            return;
        /* A bucket always follows the events of its own instant, whatever else made us stop. */
        if (events >= EVENTS_AT_A_TIME ||
            next_ps / PS_PER_NS >= event_queue_next_ns(network->queue)) {
            event_queue_set(network->queue, network->engine_timer,
                            max_i64(network->queue->now_ns + 1, next_ps / PS_PER_NS));
            return;
        }
        events += packet_engine_run_bucket(network->engine, next_ps);
    }
}

static void settle(void *state, bool everything)
{
    PacketNetwork *network = state;
    if (network->shortcuts)
        shortcuts_settle(network);
    for (size_t i = 0; i < network->unlaunched.count; i++)
        carrier_launch(network, network->unlaunched.items[i]);
    network->unlaunched.count = 0;
    sharing_settle(network->setup.sharing, everything);
    sharing_settle(network->wire_sharing, everything);
    run_packets(network);
}

static void log_links(PacketNetwork *network, LinkLog *log)
{
    const Wires *wires = network->engine->wires;
    if (!log->has_only_queues) {
        sharing_log_bytes(network->setup.sharing, log);
        sharing_log_bytes(network->wire_sharing, log);
    }
    for (uint32_t i = 0; i < wires->count; i++) {
        WirePort *port = &network->engine->ports[i];
        int64_t bytes = log->has_only_queues ? 0 : port->sent_bytes - network->logged_bytes[i];
        link_log_add(log, wires->wires[i].link, (double)bytes, (double)port->peak_bytes);
        network->logged_bytes[i] = port->sent_bytes;
        port->peak_bytes = port->queued_bytes;
    }
    network->log = log;
    for (uint32_t i = 0; i < network->carrier_count; i++)
        carrier_log(network, i);
}

static void report(void *state, NetworkReport *report)
{
    PacketNetwork *network = state;
    log_links(network, report->links);
    int64_t simulated_hops = 0;
    for (int job = 0; job <= UINT8_MAX; job++)
        simulated_hops += network->engine->simulated_hops[job];
    PacketCounts counts = {.data_hops = simulated_hops + ticks_round(network->skipped_hops),
                           .simulated_hops = simulated_hops};
    CarrierTotals skipped = {0};
    for (uint32_t i = 0; i < network->carrier_count; i++) {
        packet_counts_add(&counts, &network->engine->pairs[i].counts);
        skipped.pauses += network->carriers[i].totals.pauses;
        skipped.marks += network->carriers[i].totals.marks;
        skipped.drops += network->carriers[i].totals.drops;
    }
    packet_counts_add(&counts,
                      &(PacketCounts){ticks_round(skipped.pauses), ticks_round(skipped.marks),
                                      ticks_round(skipped.drops), 0, 0});
    report->counts = counts;
}

static const char *obstacle(const void *state)
{
    const PacketNetwork *network = state;
    if (network->has_run_out_of_time)
        return "packets can be simulated for at most 100 days; check the units of times and sizes, "
               "or use --fidelity stream";
    return deadlock_describe(network->engine);
}

const NetworkBackend PACKET_BACKEND = {create, enter_epoch, start,  stop,
                                       fire,   settle,      report, obstacle};
