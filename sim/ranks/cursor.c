/*
 * Walks cursors along their streams. A cursor runs ahead on its own clock until it must wait.
 *
 * A stream passes through phases: compute, a blocking call, idling. Started calls run
 * beside these, and begin only between phases, so they cover the first part of a phase, if any. To
 * know how much, a cursor with open calls lets the queue's clock catch up before it leaves one.
 */
#include "sim/ranks/engine_state.h"

#include <assert.h>

void cursor_wake(Engine *engine, int32_t index)
{
    assert(engine->runnable_count < engine->cursor_count);
    engine->cursors[index].awaits = AWAITS_NOTHING;
    engine->runnable[engine->runnable_count++] = index;
}

void cursor_report(const Engine *engine, const Cursor *cursor, Interval interval)
{
    if (interval.end_ns <= interval.start_ns)
        return;
    interval.rank = cursor->rank;
    interval.step = cursor->step;
    interval.stream = cursor->stream;
    if (cursor->streams)
        array_push(engine->pool, &cursor->streams->intervals, interval);
    else
        engine->setup->timeline->on_interval(engine->setup->timeline->context, &interval);
}

static void leave_phase(Engine *engine, Cursor *cursor, Phase next)
{
    if (cursor->is_watched && cursor->phase != PHASE_IDLE)
        cursor_report(engine, cursor,
                      (Interval){.routine = cursor->routine,
                                 .op = cursor->op,
                                 .is_compute = cursor->phase == PHASE_COMPUTE,
                                 .start_ns = cursor->clock_ns,
                                 .end_ns = cursor->until_ns});
    assert(cursor->until_ns >= cursor->clock_ns);
    cursor->clock_ns = cursor->until_ns;
    cursor->phase = (uint8_t)next;
}

/* How much of the phase started calls cover; false, and it sleeps, if that is not known. */
static bool find_covered(Engine *engine, Cursor *cursor, int64_t *covered_ns)
{
    if (cursor->until_ns > TICKS_MAX_NS) {
        cursor->awaits = AWAITS_GPU;
        engine->has_overflowed = engine->has_overflowed || cursor->until_ns != TICKS_NEVER;
        return false;
    }
    if (!cursor->open_slots) {
        *covered_ns =
            max_i64(0, min_i64(cursor->started_until_ns, cursor->until_ns) - cursor->clock_ns);
        return true;
    }
    *covered_ns = cursor->until_ns - cursor->clock_ns;
    if (*covered_ns == 0 || cursor->until_ns <= engine->queue.now_ns)
        return true;
    cursor->awaits = AWAITS_CLOCK;
    event_queue_set(&engine->queue, (uint32_t)cursor_index(engine, cursor), cursor->until_ns);
    return false;
}

/* The first is for ordinary calls, and the second for those that hold multiprocessors. */
static void find_shared_times(const Engine *engine, const Cursor *cursor, SharedTime shared[2])
{
    for (int32_t slot = 0; slot < engine->job->slot_count; slot++) {
        const StartedCalls *calls = started_calls(engine, cursor, slot);
        double share = engine->job->slots[slot].multiprocessor_share;
        if (calls->stream != cursor->stream ||
            (calls->open_count == 0 && calls->end_ns <= cursor->clock_ns))
            continue;
        SharedTime *time = &shared[share > 0];
        time->until_ns = max_i64(time->until_ns, calls->open_count ? TICKS_NEVER : calls->end_ns);
        time->loss = share > 0 ? share : cursor->program->overlap_slowdown;
    }
}

static int64_t slowed_end_ns(const Engine *engine, const Cursor *cursor)
{
    SharedTime shared[2] = {0};
    if (engine->holds_multiprocessors)
        find_shared_times(engine, cursor, shared);
    else
        shared[0] = (SharedTime){cursor->open_slots ? TICKS_NEVER : cursor->started_until_ns,
                                 cursor->program->overlap_slowdown};
    return slowdown_end_ns(cursor->slowdown_windows, cursor->slowdown_window_count,
                           cursor->clock_ns, cursor->work_ns, shared,
                           1 + (size_t)engine->holds_multiprocessors);
}

static bool compute(Engine *engine, Cursor *cursor)
{
    int64_t busy_until_ns = cursor->open_slots ? TICKS_NEVER : cursor->started_until_ns;
    if (!cursor->has_plain_speed)
        cursor->until_ns = slowed_end_ns(engine, cursor);
    else if (busy_until_ns > cursor->clock_ns)
        cursor->until_ns = slowdown_until(cursor->clock_ns, cursor->work_ns, busy_until_ns,
                                          cursor->shared_slowdown);
    else
        cursor->until_ns = cursor->clock_ns + cursor->work_ns;
    int64_t covered_ns;
    if (!find_covered(engine, cursor, &covered_ns))
        return false;
    cursor->statistics->computing_ns += cursor->until_ns - cursor->clock_ns;
    cursor->statistics->communication_ns += covered_ns;
    cursor->statistics->overlapped_ns += covered_ns;
    leave_phase(engine, cursor, PHASE_ACT);
    return true;
}

static void idle_until(Cursor *cursor, int64_t until_ns, Phase next)
{
    cursor->until_ns = max_i64(until_ns, cursor->clock_ns);
    cursor->phase = PHASE_IDLE;
    cursor->phase_after_idle = (uint8_t)next;
}

static bool idle(Engine *engine, Cursor *cursor)
{
    int64_t covered_ns;
    if (!find_covered(engine, cursor, &covered_ns))
        return false;
    cursor->statistics->communication_ns += covered_ns;
    if (covered_ns > 0)
        cursor->statistics->exposed_ns[engine->job->slots[cursor->last_slot].group] += covered_ns;
    leave_phase(engine, cursor, (Phase)cursor->phase_after_idle);
    return true;
}

static bool end_call(Engine *engine, Cursor *cursor)
{
    int64_t covered_ns;
    if (!find_covered(engine, cursor, &covered_ns))
        return false;
    const Op *op = cursor->op;
    GroupKind group = engine->job->slots[op->slot].group;
    int64_t length_ns = cursor->until_ns - cursor->clock_ns;
    RankStatistics *statistics = cursor->statistics;
    statistics->communication_ns += length_ns;
    statistics->group_ns[group] += length_ns;
    if (op->action == ACTION_RECEIVE)
        statistics->bubble_ns += length_ns;
    else
        statistics->exposed_ns[group] += length_ns;
    leave_phase(engine, cursor, PHASE_FETCH);
    if (op->delay_ns > 0)
        idle_until(cursor, cursor->clock_ns + op->delay_ns, PHASE_FETCH);
    cursor->op++;
    return true;
}

/* True if at most `allowed` of the slot's calls are open; otherwise it sleeps until so. */
static bool slot_has_drained(const Engine *engine, Cursor *cursor, int32_t slot, uint32_t allowed)
{
    cursor->last_slot = (uint16_t)slot;
    if (started_calls(engine, cursor, slot)->open_count <= allowed)
        return true;
    cursor->awaits = AWAITS_SLOT;
    cursor->calls_allowed = allowed;
    return false;
}

static bool wait_for_slot(const Engine *engine, Cursor *cursor)
{
    const Op *op = cursor->op;
    if (!slot_has_drained(engine, cursor, op->slot, op->unfinished_calls))
        return false;
    const StartedCalls *calls = started_calls(engine, cursor, op->slot);
    /* With fewer open than allowed, the awaited call ended before this rank started a later one,
     * so it is already in the rank's past. */
    int64_t end_ns = calls->open_count == op->unfinished_calls ? calls->end_ns : cursor->clock_ns;
    idle_until(cursor, op->unfinished_calls == 0 ? calls->ready_ns : end_ns, PHASE_FETCH);
    cursor->op++;
    return true;
}

static bool make_call(Engine *engine, Cursor *cursor)
{
    const Op *op = cursor->op;
    if (cursor->open_slots || cursor->started_until_ns > cursor->clock_ns) {
        /* A slot runs in order, so the call queues behind those started on it. */
        int64_t free_ns = started_calls(engine, cursor, op->slot)->end_ns;
        if (started_calls(engine, cursor, op->slot)->open_count > 0)
            return slot_has_drained(engine, cursor, op->slot, 0);
        if (free_ns > cursor->clock_ns) {
            cursor->last_slot = op->slot;
            idle_until(cursor, free_ns, PHASE_ACT);
            return true;
        }
    }
    return calls_make(engine, cursor);
}

static bool start_call(Engine *engine, Cursor *cursor)
{
    bool goes_on = true;
    if (engine->job->slots[cursor->op->slot].role == SLOT_SEND)
        messages_send(engine, cursor);
    else
        goes_on = calls_start(engine, cursor);
    cursor->op++;
    cursor->phase = PHASE_FETCH;
    return goes_on;
}

static bool receive(Engine *engine, Cursor *cursor)
{
    int64_t arrival_ns = messages_receive(engine, cursor);
    if (arrival_ns == TICKS_NEVER)
        return false;
    cursor->until_ns = max_i64(cursor->clock_ns, arrival_ns);
    cursor->phase = PHASE_IN_CALL;
    return true;
}

static bool go_on_at(Cursor *cursor, int64_t time_ns)
{
    if (time_ns == TICKS_NEVER)
        return false;
    int64_t until_ns = max_i64(time_ns, cursor->clock_ns) + cursor->op->delay_ns;
    cursor->op++;
    cursor->phase = PHASE_FETCH;
    if (until_ns > cursor->clock_ns)
        idle_until(cursor, until_ns, PHASE_FETCH);
    return true;
}

static bool act(Engine *engine, Cursor *cursor)
{
    switch ((Action)cursor->op->action) {
    case ACTION_CALL:
        return make_call(engine, cursor);
    case ACTION_RECEIVE:
        return receive(engine, cursor);
    case ACTION_WAIT:
        return wait_for_slot(engine, cursor);
    case ACTION_START:
        return start_call(engine, cursor);
    case ACTION_WAIT_EVENT:
        return go_on_at(cursor, streams_await_event(engine, cursor));
    case ACTION_RECORD:
        streams_record(engine, cursor);
        break;
    case ACTION_END_STEP:
        array_push(engine->pool, &cursor->streams->step_ends_ns, cursor->clock_ns);
        break;
    case ACTION_NONE:
        break;
    }
    return go_on_at(cursor, cursor->clock_ns);
}

static void enter_routine(const Engine *engine, Cursor *cursor, const Routine *routine)
{
    cursor->routine = routine;
    bool has_ops = routine != cursor->routines_end && routine->op_count > 0;
    cursor->op = has_ops ? routine->ops : NULL;
    cursor->ops_end = has_ops ? routine->ops + routine->op_count : NULL;
    if (cursor->lockstep_communicator != NO_COMMUNICATOR)
        cursor->meeting_op = lockstep_next_meeting(engine, cursor, cursor->op);
}

void cursor_begin_step(Engine *engine, int32_t index)
{
    Cursor *cursor = &engine->cursors[index];
    const Stream *stream = &cursor->program->streams[cursor->stream];
    cursor->routines_end =
        stream->routine_count ? stream->routines + stream->routine_count : stream->routines;
    enter_routine(engine, cursor, stream->routines);
    cursor->statistics->start_ns = cursor->clock_ns;
}

static bool end_step(Engine *engine, Cursor *cursor)
{
    for (int32_t slot = 0; slot < engine->job->slot_count; slot++) {
        if (started_calls(engine, cursor, slot)->stream != cursor->stream)
            continue;
        if (!slot_has_drained(engine, cursor, slot, 0))
            return false;
        int64_t ready_ns = started_calls(engine, cursor, slot)->ready_ns;
        if (ready_ns > cursor->clock_ns) {
            idle_until(cursor, ready_ns, PHASE_FETCH);
            return true;
        }
    }
    /* A GPU that hangs while its last call runs does not finish either. */
    int64_t awake_ns = slowdown_end_ns(cursor->slowdown_windows, cursor->slowdown_window_count,
                                       cursor->clock_ns, 0, NULL, 0);
    if (awake_ns > cursor->clock_ns) {
        idle_until(cursor, awake_ns, PHASE_FETCH);
        return true;
    }
    if (cursor->streams) {
        streams_end_step(engine, cursor);
        return false;
    }
    cursor->statistics->end_ns = cursor->clock_ns;
    if (++cursor->step == program_step_count(engine, cursor->program)) {
        cursor->phase = PHASE_DONE;
        engine->finished_count++;
        return false;
    }
    cursor->statistics += engine->job->rank_count;
    cursor_begin_step(engine, cursor_index(engine, cursor));
    return true;
}

static bool fetch(Engine *engine, Cursor *cursor)
{
    while (cursor->op == cursor->ops_end) {
        if (cursor->routine == cursor->routines_end)
            return end_step(engine, cursor);
        engine->routines_done++;
        if (!event_loop_note_work(engine, (int32_t)(cursor->routine->op_count / 4 + 1)))
            return false;
        enter_routine(engine, cursor, cursor->routine + 1);
    }
    if (cursor->op == cursor->meeting_op) {
        lockstep_meet(engine, cursor);
        return false;
    }
    int64_t work_ns = cursor->op->compute_ns;
    if (engine->jitter && work_ns > 0)
        work_ns =
            jitter_look_up(engine->jitter, cursor->jitter_key, cursor->compute_count++, work_ns);
    /* A hung GPU holds up even an op with nothing to compute. */
    bool computes = work_ns > 0 || (!cursor->has_plain_speed && cursor->slowdown_window_count > 0);
    if (computes)
        cursor->work_ns = work_ns;
    cursor->phase = computes ? PHASE_COMPUTE : PHASE_ACT;
    return true;
}

/* The phases are tried in their usual order, which predicts better than a switch. */
static void run_until_it_waits(Engine *engine, Cursor *cursor)
{
    for (;;) {
        if (cursor->phase == PHASE_IN_CALL && !end_call(engine, cursor))
            return;
        if (cursor->phase == PHASE_IDLE && !idle(engine, cursor))
            return;
        if (cursor->phase == PHASE_FETCH && cursor->op != cursor->ops_end &&
            cursor->op->action == ACTION_NONE && !engine->setup->takes_no_shortcuts)
            plain_ops_compute(engine, cursor);
        if (cursor->phase == PHASE_FETCH && !fetch(engine, cursor))
            return;
        if (cursor->phase == PHASE_COMPUTE && !compute(engine, cursor))
            return;
        if (cursor->phase == PHASE_ACT && !act(engine, cursor))
            return;
    }
}

void cursors_run(Engine *engine)
{
    while (engine->runnable_count > 0 && !engine->is_stopped)
        run_until_it_waits(engine, &engine->cursors[engine->runnable[--engine->runnable_count]]);
}
