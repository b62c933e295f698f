/* Gathers the members of each call, begins it when the last has arrived, and tells them its end. */
#include "sim/ranks/engine_state.h"

#include <assert.h>

static void arrive(Gathering *gathering, const Cursor *cursor)
{
    if (gathering->arrived++ == 0) {
        gathering->op = cursor->op;
        gathering->routine = cursor->routine;
    }
    assert(gathering->op->call == cursor->op->call);
    gathering->latest_arrival_ns = max_i64(gathering->latest_arrival_ns, cursor->clock_ns);
}

static void release_members(Engine *engine, int32_t communicator, int64_t end_ns)
{
    CommunicatorState *state = &engine->communicators[communicator];
    state->blocking = (Gathering){0};
    for (int32_t i = 0; i < state->caller_count; i++) {
        Cursor *member = &engine->cursors[state->cursors[i]];
        member->until_ns = end_ns;
        member->phase = PHASE_IN_CALL;
        if (member->awaits == AWAITS_CALL)
            cursor_wake(engine, state->cursors[i]);
    }
}

/* When the call ends, if nothing can disturb it and it needs no events; otherwise TICKS_NEVER. */
static int64_t run_alone(Engine *engine, int32_t communicator, const Op *op, int64_t ready_ns)
{
    const CommunicatorState *state = &engine->communicators[communicator];
    if (!state->is_isolated)
        return TICKS_NEVER;
    uint32_t rivals = state->rival_slots & ~slot_bit(op->slot);
    for (int32_t i = 0; rivals && i < state->caller_count; i++)
        if (engine->cursors[state->cursors[i]].open_bits & rivals)
            return TICKS_NEVER;
    return transfers_run_alone(engine->transfers, communicator, op->call, ready_ns);
}

bool calls_make(Engine *engine, Cursor *cursor)
{
    const Op *op = cursor->op;
    int32_t communicator = cursor->communicators[op->slot];
    CommunicatorState *state = &engine->communicators[communicator];
    arrive(&state->blocking, cursor);
    if (state->blocking.arrived == state->caller_count) {
        int64_t ready_ns = state->blocking.latest_arrival_ns;
        int64_t end_ns = run_alone(engine, communicator, op, ready_ns);
        if (end_ns != TICKS_NEVER) {
            release_members(engine, communicator, end_ns);
            return true;
        }
        transfers_begin(engine->transfers, communicator, op->call, ready_ns);
    }
    cursor->awaits = AWAITS_CALL;
    return false;
}

bool calls_open(Engine *engine, Cursor *cursor)
{
    uint16_t slot = cursor->last_slot = cursor->op->slot;
    StartedCalls *calls = started_calls(engine, cursor, slot);
    if (calls->open_count++ > 0)
        return false;
    cursor->open_slots++;
    cursor->open_bits |= slot_bit(slot);
    calls->since_ns = max_i64(cursor->clock_ns, calls->end_ns);
    return true;
}

bool calls_close(Engine *engine, int32_t index, const Op *op, const Routine *routine,
                 int64_t end_ns)
{
    Cursor *cursor = &engine->cursors[index];
    uint16_t slot = op->slot;
    StartedCalls *calls = started_calls(engine, cursor, slot);
    if (cursor->is_watched)
        cursor_report(
            engine, cursor,
            (Interval){
                .routine = routine, .op = op, .start_ns = calls->since_ns, .end_ns = end_ns});
    cursor->statistics->group_ns[engine->job->slots[slot].group] += end_ns - calls->since_ns;
    cursor->started_until_ns = max_i64(cursor->started_until_ns, end_ns);
    calls->since_ns = calls->end_ns = end_ns;
    calls->ready_ns = max_i64(calls->ready_ns, end_ns + op->delay_ns);
    assert(calls->open_count > 0);
    if (--calls->open_count == 0) {
        cursor->open_slots--;
        cursor->open_bits &= ~slot_bit(slot);
    }

    bool may_speed_up = engine->holds_multiprocessors && calls->open_count == 0;
    bool is_held = cursor->awaits == AWAITS_CLOCK || cursor->awaits == AWAITS_GPU;
    if (is_held && (!cursor->open_slots || may_speed_up)) {
        event_queue_cancel(&engine->queue, (uint32_t)index);
        cursor_wake(engine, index);
    } else if (cursor->awaits == AWAITS_SLOT && cursor->last_slot == slot &&
               calls->open_count <= cursor->calls_allowed) {
        cursor_wake(engine, index);
    } else if (cursor->awaits == AWAITS_MEETING && !cursor->open_slots) {
        lockstep_hear_calls_end(engine, cursor);
    }
    return calls->open_count > 0;
}

static void begin_oldest_started(Engine *engine, int32_t communicator)
{
    const CommunicatorState *state = &engine->communicators[communicator];
    if (fifo_length(&state->started) == 0)
        return;
    const Gathering *oldest = &fifo_at(&state->started, 0);
    if (oldest->arrived < state->caller_count)
        return;
    int64_t free_ns =
        started_calls(engine, &engine->cursors[state->cursors[0]], oldest->op->slot)->end_ns;
    transfers_begin(engine->transfers, communicator, oldest->op->call,
                    max_i64(oldest->latest_arrival_ns, free_ns));
}

/* A call that all its members wait for at once is as safe from them as a blocking one. */
static bool runs_without_events(Engine *engine, int32_t communicator)
{
    CommunicatorState *state = &engine->communicators[communicator];
    Gathering call = fifo_at(&state->started, 0);
    if (call.waiting < state->caller_count)
        return false;
    int64_t free_ns =
        started_calls(engine, &engine->cursors[state->cursors[0]], call.op->slot)->end_ns;
    int64_t end_ns =
        run_alone(engine, communicator, call.op, max_i64(call.latest_arrival_ns, free_ns));
    if (end_ns == TICKS_NEVER)
        return false;
    state->started.head++;
    for (int32_t i = 0; i < state->caller_count; i++)
        calls_close(engine, state->cursors[i], call.op, call.routine, end_ns);
    return true;
}

static void wake_early_members(Engine *engine, const CommunicatorState *state, uint16_t slot)
{
    for (int32_t i = 0; i < state->caller_count; i++) {
        const Cursor *member = &engine->cursors[state->cursors[i]];
        if (member->awaits == AWAITS_MEMBERS && member->last_slot == slot)
            cursor_wake(engine, state->cursors[i]);
    }
}

bool calls_start(Engine *engine, Cursor *cursor)
{
    uint16_t slot = cursor->op->slot;
    int32_t communicator = cursor->communicators[slot];
    CommunicatorState *state = &engine->communicators[communicator];
    StartedCalls *calls = started_calls(engine, cursor, slot);
    if (calls->open_count == fifo_length(&state->started))
        fifo_push(engine->pool, &state->started, (Gathering){0});
    Gathering *call = &fifo_at(&state->started, calls->open_count);
    arrive(call, cursor);
    bool waits = state->is_isolated && op_is_awaited_at_once(cursor->op, cursor->ops_end);
    bool is_last = call->arrived == state->caller_count;
    call->waiting += waits;
    if (is_last && call->waiting > 0)
        wake_early_members(engine, state, slot);

    if (calls_open(engine, cursor) && !runs_without_events(engine, communicator))
        begin_oldest_started(engine, communicator);
    /* Behind the queue's clock, it would wrongly take the open call to last until now. */
    if (waits && !is_last)
        cursor->awaits = AWAITS_MEMBERS;
    return !waits || is_last;
}

void calls_hear_transfer_end(Engine *engine, FinishedTransfer finished)
{
    CommunicatorState *state = &engine->communicators[finished.communicator];
    look_ahead_to_members(engine, state);
    if (fifo_length(&state->started) == 0) {
        release_members(engine, finished.communicator, finished.end_ns);
        return;
    }
    Gathering call = fifo_pop(&state->started);
    for (int32_t i = 0; i < state->caller_count; i++)
        calls_close(engine, state->cursors[i], call.op, call.routine, finished.end_ns);
    begin_oldest_started(engine, finished.communicator);
}
