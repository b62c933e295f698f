/*
 * A shortcut for the usual transfer: one slice on the fluid network, with no fault still to come.
 *
 * It needs nothing of its plan but the traffic and two fixed times. A communicator mostly repeats
 * one call, so it keeps those in a single cache line, with the plan's use so far. The general way
 * reads seven, and a large job waits for memory at each. The start also borrows the timer of the
 * slice, which is idle until then.
 */
#include "sim/network/transfers_state.h"

#include <assert.h>

void transfers_take_shortcuts(Transfers *transfers)
{
    bool numbers_agree = transfers->first_backend_timer - transfers->first_arrival_timer ==
                         (uint32_t)transfers->communicator_count;
    if (numbers_agree && transfers->backend == &FLUID_BACKEND && !transfers->observer &&
        !transfers->watch.logs_flows)
        transfers->one_slice =
            pool_array_in_lines(transfers->pool, OneSlice, transfers->communicator_count);
}

void one_slice_add_use(const Transfers *transfers, int32_t communicator, PlanUse *use)
{
    const OneSlice *kept = &transfers->one_slice[communicator];
    if (kept->phase == ONE_SLICE_EMPTY)
        return;
    size_t index = transfers_plan_index(transfers, communicator, kept->call);
    use[index].calls += (double)kept->count;
    use[index].elapsed_ns += kept->elapsed_ns;
}

static bool take_up_call(Transfers *transfers, int32_t communicator, uint32_t call)
{
    const Plan *plan = &transfers->plans[transfers_plan_index(transfers, communicator, call)];
    if (transfers->current[communicator].end_ns != TICKS_NEVER || !plan_is_one_slice(plan) ||
        plan->startup_ns > INT32_MAX || plan->flows->latency_ns + plan->finish_ns > INT32_MAX)
        return false;
    one_slice_add_use(transfers, communicator, transfers->use);
    transfers->one_slice[communicator] =
        (OneSlice){plan->flows->slice, .startup_ns = (int32_t)plan->startup_ns,
                   .tail_ns = (int32_t)(plan->flows->latency_ns + plan->finish_ns), .call = call,
                   .phase = ONE_SLICE_IDLE};
    return true;
}

bool one_slice_begin(Transfers *transfers, int32_t communicator, uint32_t call, int64_t ready_ns)
{
    OneSlice *kept = &transfers->one_slice[communicator];
    if ((kept->phase == ONE_SLICE_EMPTY || kept->call != call) &&
        !take_up_call(transfers, communicator, call))
        return false;
    assert(kept->phase == ONE_SLICE_IDLE);
    kept->phase = ONE_SLICE_STARTING;
    event_queue_set(transfers->queue, transfers->first_backend_timer + (uint32_t)communicator,
                    ready_ns + kept->startup_ns);
    return true;
}

bool one_slice_fire(Transfers *transfers, uint32_t flow, FinishedTransfer *finished)
{
    OneSlice *kept = &transfers->one_slice[flow];
    int64_t now_ns = transfers->queue->now_ns;
    if (kept->phase == ONE_SLICE_STARTING) {
        kept->phase = ONE_SLICE_RUNNING;
        kept->elapsed_ns -= now_ns;
        sharing_start(transfers->sharing, flow, &kept->traffic, 1);
        return false;
    }
    if (!sharing_fire(transfers->sharing, flow))
        return false;
    sharing_stop(transfers->sharing, flow);
    *finished = (FinishedTransfer){(int32_t)flow, now_ns + kept->tail_ns};
    kept->phase = ONE_SLICE_IDLE;
    kept->elapsed_ns += finished->end_ns;
    kept->count++;
    return true;
}
