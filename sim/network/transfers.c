#include "sim/network/transfers_state.h"
#include "sim/network/wires.h"

#include <assert.h>

static void take_up_set(Transfers *transfers, uint32_t number)
{
    const PlanTable *table = transfers->plan_table;
    const PlanSet *set = &table->sets[number];
    const PlanSet *next = plan_set_next(table, set);
    CurrentSet *current = &transfers->current[set->communicator];
    transfers->of_communicator[set->communicator].plan_index +=
        transfers->first_plan[number] - current->first_plan;
    *current = (CurrentSet){set->list->calls, transfers->first_plan[number],
                            next ? table->epochs[next->epoch].start_ns : TICKS_NEVER};
}

static uint32_t end_of_new_sets(const Transfers *transfers)
{
    const PlanTable *table = transfers->plan_table;
    uint32_t end = transfers->next_set;
    while (end < table->set_count && table->sets[end].epoch == transfers->epoch)
        end++;
    return end;
}

void transfers_enter_epoch(Transfers *transfers)
{
    const PlanTable *table = transfers->plan_table;
    for (uint32_t end = end_of_new_sets(transfers); transfers->next_set < end;)
        take_up_set(transfers, transfers->next_set++);
    const Epoch *epoch = &table->epochs[transfers->epoch];
    for (size_t i = 0; i < epoch->change_count; i++)
        sharing_set_capacity(transfers->sharing, epoch->changes[i].link,
                             epoch->changes[i].bytes_per_ns);
    if (transfers->backend->enter_epoch)
        transfers->backend->enter_epoch(transfers->network, transfers->epoch);
    if (transfers->epoch + 1 < table->epoch_count)
        event_queue_set(transfers->queue, transfers->epoch_timer, epoch[1].start_ns);
}

static void take_sample(Transfers *transfers)
{
    transfers->backend->report(transfers->network, transfers->report);
    link_log_next_interval(transfers->report->links);
}

void transfers_settle(Transfers *transfers, bool everything)
{
    EventQueue *queue = transfers->queue;
    const LinkLog *log = transfers->report ? transfers->report->links : NULL;
    if (log && !event_queue_is_set(queue, transfers->sample_timer))
        event_queue_set(queue, transfers->sample_timer,
                        max_i64(queue->now_ns, link_log_interval_end_ns(log)));
    transfers->backend->settle(transfers->network, everything);
    /* Samples alone must not keep a run going that hangs. */
    if (log && queue->size == 1)
        event_queue_cancel(queue, transfers->sample_timer);
}

const PlanUse *const *transfers_plan_use(const Transfers *transfers, Pool *pool)
{
    uint32_t set_count = transfers->plan_table->set_count;
    PlanUse *use = pool_copy(pool, transfers->use, transfers->first_plan[set_count], sizeof *use);
    for (size_t i = 0; i < transfers->first_plan[set_count]; i++) {
        const AloneCall *alone = &transfers->alone[i];
        use[i].calls += (double)alone->count;
        use[i].elapsed_ns += alone->count * (alone->time_ns - transfers->plans[i].startup_ns);
    }
    for (int32_t i = 0; transfers->one_slice && i < transfers->communicator_count; i++)
        one_slice_add_use(transfers, i, use);
    const PlanUse **of_set = pool_array(pool, const PlanUse *, set_count);
    for (uint32_t set = 0; set < set_count; set++)
        of_set[set] = use + transfers->first_plan[set];
    return of_set;
}

const char *transfers_obstacle(const Transfers *transfers, int32_t communicator)
{
    const Transfer *transfer = &transfers->of_communicator[communicator];
    bool asks_backend = !transfer->obstacle && transfer->is_active && transfers->backend->obstacle;
    return asks_backend ? transfers->backend->obstacle(transfers->network) : transfer->obstacle;
}

double transfers_share_sent(const Transfers *transfers, int32_t communicator)
{
    const Transfer *transfer = &transfers->of_communicator[communicator];
    if (!transfer->is_active || !transfer->plan)
        return 0;
    return (double)transfers->flows[transfer->first_flow].sent /
           (double)transfer->plan->flows->slice_count;
}

AloneCalls transfers_alone_calls(Transfers *transfers, int32_t communicator)
{
    const CurrentSet *set = &transfers->current[communicator];
    return (AloneCalls){set->calls, transfers->alone + set->first_plan, set->end_ns};
}

int64_t transfers_run_alone(Transfers *transfers, int32_t communicator, uint32_t call,
                            int64_t ready_ns)
{
    AloneCalls alone = transfers_alone_calls(transfers, communicator);
    AloneCall *made = alone_call(&alone, call);
    if (ready_ns > alone_latest_ready_ns(&alone, made))
        return TICKS_NEVER;
    made->count++;
    return ready_ns + made->time_ns;
}

void transfers_begin(Transfers *transfers, int32_t communicator, uint32_t call, int64_t ready_ns)
{
    if (transfers->one_slice && one_slice_begin(transfers, communicator, call, ready_ns))
        return;
    Transfer *transfer = &transfers->of_communicator[communicator];
    size_t index = transfers_plan_index(transfers, communicator, call);
    assert(!transfer->is_active);
    *transfer = (Transfer){.plan_index = index,
                           .first_flow = transfer->first_flow,
                           .latency_share = 1,
                           .start_ns = ready_ns + transfers->plans[index].startup_ns};
    event_queue_set(transfers->queue, transfers->first_start_timer + (uint32_t)communicator,
                    transfer->start_ns);
}

static void try_to_send(Transfers *transfers, const Transfer *transfer, uint32_t index)
{
    const Flow *flow = &transfer->plan->flows[index];
    FlowState *states = transfers->flows + transfer->first_flow;
    FlowState *state = &states[index];
    if (state->is_running || state->sent == flow->slice_count || transfer->obstacle)
        return;
    if (!state->has_slice_under_way) {
        uint32_t ahead = flow->queued_behind;
        if (ahead && states[ahead - 1].sent < transfer->plan->flows[ahead - 1].slice_count)
            return;
        /* Backwards, since those of the latest stage are the likeliest to be missing. */
        for (uint32_t i = flow->input_count; i-- > 0;) {
            if (states[flow->inputs[i]].arrived <= state->sent - flow->head_start) {
                transfers->awaited_input[transfer->first_flow + index] = flow->inputs[i];
                return;
            }
        }
        state->start_ns = state->sent ? state->start_ns : transfers->queue->now_ns;
        state->has_slice_under_way = true;
        state->share_left = 1;
        if (transfers->observer)
            transfers->observer->on_leave(transfers->observer->context, index, state->sent);
    }
    state->is_running = true;
    Slice slice = {transfer->first_flow + index, transfer->plan, index, state->sent,
                   state->share_left};
    transfers->backend->start(transfers->network, &slice);
}

/* Starts the transfer, or takes it up again with a new plan or at a retry. */
static void follow_plan(Transfers *transfers, Transfer *transfer)
{
    const Plan *plan = &transfers->plans[transfer->plan_index];
    transfer->is_active = true;
    transfer->obstacle = plan->obstacle;
    if (plan->obstacle) {
        uint32_t timer =
            transfers->first_start_timer + (uint32_t)(transfer - transfers->of_communicator);
        transfer->obstacle = retry_later(transfers->pool, transfers->plan_table->retries,
                                         &transfer->retry, transfers->queue, timer, plan->obstacle);
        return;
    }
    transfer->retry = (RetryState){0};
    if (!transfer->plan) {
        transfer->flows_sending = plan->flow_count;
        FlowState *states = transfers->flows + transfer->first_flow;
        for (uint32_t i = 0; i < plan->flow_count; i++)
            states[i].sent = states[i].timed = states[i].arrived = 0;
    }
    assert(!transfer->plan || transfer->plan->flow_count == plan->flow_count);
    transfer->plan = plan;
    for (uint32_t i = 0; i < plan->flow_count; i++)
        try_to_send(transfers, transfer, i);
}

static void interrupt(Transfers *transfers, Transfer *transfer)
{
    double slices_done = 0;
    double slice_count = 0;
    for (uint32_t i = 0; i < transfer->plan->flow_count; i++) {
        FlowState *state = &transfers->flows[transfer->first_flow + i];
        if (state->is_running) {
            state->share_left =
                transfers->backend->stop(transfers->network, transfer->first_flow + i);
            state->is_running = false;
        }
        slices_done +=
            (double)state->sent + (state->has_slice_under_way ? 1 - state->share_left : 0);
        slice_count += (double)transfer->plan->flows[i].slice_count;
    }
    transfers->use[transfer->plan_index].calls +=
        slices_done / slice_count - transfer->share_counted;
    transfer->share_counted = slices_done / slice_count;
}

/* Compares times, not links: the communicators of one class have equal times on different links,
 * and they must all get the same answer. */
static bool changes_speed(const Plan *plan, const Plan *next)
{
    return next->obstacle || next->flows->slice.work_ns != plan->flows->slice.work_ns ||
           next->flows->latency_ns != plan->flows->latency_ns;
}

/* The stream model simulates a call's work first and all its latency last, although in reality they
 * alternate. When a fault changes the call's speed, the time that it has left is therefore divided
 * between work and latency again, in their usual proportion. */
static void share_out_time_left(Transfers *transfers, Transfer *transfer, int32_t communicator)
{
    FlowState *state = &transfers->flows[transfer->first_flow];
    double work_ns = transfer->plan->flows->slice.work_ns;
    double latency_ns = (double)transfer->plan->flows->latency_ns;
    double left_ns = state->share_left * work_ns + transfer->latency_share * latency_ns;
    if (transfer->is_draining) {
        left_ns = (double)max_i64(1, transfer->last_arrival_ns - transfers->queue->now_ns);
        event_queue_cancel(transfers->queue, transfers->first_drain_timer + (uint32_t)communicator);
        transfer->is_draining = false;
        transfer->flows_sending = 1;
        transfer->last_arrival_ns = state->sent = state->timed = 0;
    }
    state->share_left = transfer->latency_share = left_ns / (work_ns + latency_ns);
    state->has_slice_under_way = state->share_left > 0;
}

/* Only the communicators that get a new set notice. */
static void change_epoch(Transfers *transfers)
{
    transfers->epoch++;
    const PlanSet *first = transfers->plan_table->sets + transfers->next_set;
    const PlanSet *end = transfers->plan_table->sets + end_of_new_sets(transfers);
    for (const PlanSet *set = first; set < end; set++) {
        Transfer *transfer = &transfers->of_communicator[set->communicator];
        if (transfer->is_active && transfer->plan)
            interrupt(transfers, transfer);
    }
    transfers_enter_epoch(transfers);
    for (const PlanSet *set = first; set < end; set++) {
        Transfer *transfer = &transfers->of_communicator[set->communicator];
        if (!transfer->is_active || transfer->retry.is_stalled)
            continue;
        if (transfer->plan && transfer->plan->spreads_latency &&
            changes_speed(transfer->plan, &transfers->plans[transfer->plan_index]))
            share_out_time_left(transfers, transfer, set->communicator);
        follow_plan(transfers, transfer);
    }
}

static void count_arrival(Transfers *transfers, const Transfer *transfer, uint32_t index)
{
    FlowState *state = &transfers->flows[transfer->first_flow + index];
    if (transfers->observer)
        transfers->observer->on_arrive(transfers->observer->context, index, state->arrived);
    state->arrived++;
    assert(state->arrived <= state->sent);
}

static void on_arrival(Transfers *transfers, uint32_t activity)
{
    FlowState *state = &transfers->flows[activity];
    const Transfer *transfer = &transfers->of_communicator[state->communicator];
    const Flow *flow = &transfer->plan->flows[activity - transfer->first_flow];
    state->arrivals_ns.head++;
    if (fifo_length(&state->arrivals_ns) > 0)
        event_queue_set(transfers->queue, transfers->first_arrival_timer + activity,
                        max_i64(fifo_at(&state->arrivals_ns, 0), transfers->queue->now_ns));
    uint32_t index = activity - transfer->first_flow;
    count_arrival(transfers, transfer, index);
    for (uint32_t i = 0; i < flow->output_count; i++)
        if (transfers->awaited_input[transfer->first_flow + flow->outputs[i]] == index)
            try_to_send(transfers, transfer, flow->outputs[i]);
}

/* Slices still on their way have nothing left to set off, so they need no events. */
static int64_t finish(Transfers *transfers, Transfer *transfer)
{
    for (uint32_t i = 0; i < transfer->plan->flow_count; i++) {
        FlowState *state = &transfers->flows[transfer->first_flow + i];
        if (fifo_length(&state->arrivals_ns) > 0)
            event_queue_cancel(transfers->queue,
                               transfers->first_arrival_timer + transfer->first_flow + i);
        state->arrivals_ns.head = state->arrivals_ns.count;
        while (transfers->observer && state->arrived < state->sent)
            count_arrival(transfers, transfer, i);
    }
    int64_t end_ns = transfer->last_arrival_ns + transfer->plan->finish_ns;
    transfers->use[transfer->plan_index].calls += 1 - transfer->share_counted;
    transfers->use[transfer->plan_index].elapsed_ns += end_ns - transfer->start_ns;
    assert(end_ns >= transfers->queue->now_ns);
    transfer->is_active = false;
    return end_ns;
}

static void expect_arrival(Transfers *transfers, Transfer *transfer, uint32_t activity,
                           int64_t arrival_ns)
{
    FlowState *state = &transfers->flows[activity];
    state->timed++;
    transfer->last_arrival_ns = max_i64(transfer->last_arrival_ns, arrival_ns);
    if (transfer->plan->flows[activity - transfer->first_flow].output_count == 0)
        return;
    if (fifo_length(&state->arrivals_ns) == 0)
        event_queue_set(transfers->queue, transfers->first_arrival_timer + activity, arrival_ns);
    fifo_push(transfers->pool, &state->arrivals_ns, arrival_ns);
}

static void send_next(Transfers *transfers, const Transfer *transfer, uint32_t index)
{
    FlowState *state = &transfers->flows[transfer->first_flow + index];
    const Flow *flow = &transfer->plan->flows[index];
    state->is_running = state->has_slice_under_way = false;
    state->share_left = 0;
    if (++state->sent < flow->slice_count)
        try_to_send(transfers, transfer, index);
    else if (flow->next_in_queue)
        try_to_send(transfers, transfer, flow->next_in_queue - 1);
}

static void log_flow(Transfers *transfers, const Transfer *transfer, uint32_t activity,
                     int64_t end_ns)
{
    const FlowState *state = &transfers->flows[activity];
    uint32_t index = activity - transfer->first_flow;
    const FlowPath *path = transfer->plan->paths ? &transfer->plan->paths[index] : NULL;
    size_t place = transfer->plan_index - transfers->current[state->communicator].first_plan;
    array_push(transfers->report_pool, &transfers->report->flows,
               (FlowRecord){state->communicator, index, (uint32_t)place, path, state->sent,
                            state->start_ns, end_ns});
}

static bool on_news(Transfers *transfers, SliceNews news, FinishedTransfer *finished)
{
    if (news.kind == SLICE_NO_NEWS)
        return false;
    FlowState *state = &transfers->flows[news.flow];
    Transfer *transfer = &transfers->of_communicator[state->communicator];
    const Flow *flow = &transfer->plan->flows[news.flow - transfer->first_flow];
    int64_t arrival_ns = news.arrival_ns;
    if (news.kind == SLICE_SENT)
        arrival_ns = transfers->queue->now_ns +
                     (transfer->latency_share == 1
                          ? flow->latency_ns
                          : ticks_round((double)flow->latency_ns * transfer->latency_share));
    if (news.kind != SLICE_LEFT)
        expect_arrival(transfers, transfer, news.flow, arrival_ns);
    if (news.kind != SLICE_ARRIVING)
        send_next(transfers, transfer, news.flow - transfer->first_flow);
    if (state->timed < flow->slice_count)
        return false;
    bool may_drain = transfer->plan->spreads_latency &&
                     arrival_ns > transfers->current[state->communicator].end_ns;
    if (transfers->watch.logs_flows && !may_drain)
        log_flow(transfers, transfer, news.flow, arrival_ns);
    if (--transfer->flows_sending > 0)
        return false;
    if (may_drain) {
        transfer->is_draining = true;
        event_queue_set(transfers->queue,
                        transfers->first_drain_timer + (uint32_t)state->communicator, arrival_ns);
        return false;
    }
    *finished = (FinishedTransfer){state->communicator, finish(transfers, transfer)};
    return true;
}

static bool on_drained(Transfers *transfers, int32_t communicator, FinishedTransfer *finished)
{
    Transfer *transfer = &transfers->of_communicator[communicator];
    assert(transfer->is_draining);
    if (transfers->watch.logs_flows)
        log_flow(transfers, transfer, transfer->first_flow, transfer->last_arrival_ns);
    *finished = (FinishedTransfer){communicator, finish(transfers, transfer)};
    return true;
}

bool transfers_fire(Transfers *transfers, uint32_t timer, FinishedTransfer *finished)
{
    uint32_t flow = timer - transfers->first_backend_timer;
    if (timer >= transfers->first_backend_timer && one_slice_is_under_way(transfers, flow))
        return one_slice_fire(transfers, flow, finished);
    if (timer >= transfers->first_backend_timer)
        return on_news(transfers, transfers->backend->fire(transfers->network, timer), finished);
    if (timer >= transfers->first_arrival_timer)
        on_arrival(transfers, timer - transfers->first_arrival_timer);
    else if (timer >= transfers->first_drain_timer)
        return on_drained(transfers, (int32_t)(timer - transfers->first_drain_timer), finished);
    else if (timer >= transfers->first_start_timer)
        follow_plan(transfers, &transfers->of_communicator[timer - transfers->first_start_timer]);
    else if (timer == transfers->sample_timer)
        take_sample(transfers);
    else
        change_epoch(transfers);
    return false;
}
