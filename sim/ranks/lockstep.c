/*
 * Runs the members of a group together through a stretch of ops, with no events.
 *
 * Most of a large job is tensor-parallel groups that compute, make a call on links of their own,
 * and compute again. Such a stretch shows nothing to the rest of the job, and no member can leave
 * it before all have entered. So the members meet at its start, and the last to arrive takes them
 * all through it, op by op (stretch.c).
 *
 * The rest of the job does reach into the stretch in one way. A member may have started a call
 * earlier, such as a send, which slows its compute until it ends. If that end is not known yet, the
 * group may go no further than the queue's clock. It then sleeps until those calls have ended, and
 * catches up afterwards. Falling behind the clock is harmless, as long as it wakes before it could
 * do anything that others see; latest_wake_ns finds such a time.
 *
 * Whatever does not fit, such as a call that spans two epochs, sends the members on one by one
 * (cursor.c) until after their next call. That gives the same times, only more slowly.
 */
#include "sim/ranks/stretch.h"

enum { NO_SLOT = -1 };

static const Op *next_meeting(const Op *from, const Op *end, int32_t slot)
{
    const Op *start = from;
    for (const Op *op = from; op != end; op++) {
        if (op_is_joint_call(op, end, slot))
            return start;
        if (op->action != ACTION_NONE)
            start = op + 1;
    }
    return NULL;
}

const Op *lockstep_next_meeting(const Engine *engine, const Cursor *cursor, const Op *from)
{
    return next_meeting(from, cursor->ops_end,
                        engine->meetings[cursor->lockstep_communicator].slot);
}

/* How the members stand when they have all arrived. */
typedef struct {
    int64_t earliest_ns; /* of their clocks */
    int64_t latest_ns;
    int32_t open_count;    /* of members that have open calls */
    bool is_ahead_of_open; /* one of those is past the queue's clock */
} Arrival;

/* False if an earlier call may still get in the way of the group's. */
static bool survey(const Engine *engine, const Meeting *meeting, Arrival *arrival)
{
    /* The members have made the same calls on the group's slot, so one speaks for all. */
    const StartedCalls *calls =
        started_calls(engine, &engine->cursors[meeting->first_cursor], meeting->slot);
    *arrival = (Arrival){.earliest_ns = TICKS_NEVER};
    uint32_t open_bits = 0;
    for (int32_t i = 0; i < meeting->size; i++) {
        const Cursor *cursor = &engine->cursors[meeting->cursors[i]];
        open_bits |= cursor->open_bits;
        arrival->earliest_ns = min_i64(arrival->earliest_ns, cursor->clock_ns);
        arrival->latest_ns = max_i64(arrival->latest_ns, cursor->clock_ns);
        arrival->open_count += cursor->open_slots > 0;
        arrival->is_ahead_of_open |= cursor->open_slots && cursor->clock_ns > engine->queue.now_ns;
    }
    return !(open_bits & meeting->rival_slots) && calls->open_count == 0 &&
           calls->ready_ns <= arrival->earliest_ns;
}

static void gather(Stretch *stretch, const Meeting *meeting)
{
    for (size_t block = 0; block < stretch->block_count; block++)
        stretch->blocks[block] = (MemberBlock){0};
    for (size_t i = 0; i < stretch->block_count * BATCH; i++) {
        const Cursor *cursor =
            &stretch->engine->cursors[meeting->cursors[i < (size_t)meeting->size ? i : 0]];
        MemberBlock *block = &stretch->blocks[i / BATCH];
        double busy_until_ns =
            cursor->open_slots ? INFINITY : (double)(cursor->started_until_ns - stretch->origin_ns);
        block->clock_ns[i % BATCH] = (double)(cursor->clock_ns - stretch->origin_ns);
        block->busy_until_ns[i % BATCH] = busy_until_ns;
        stretch->draws[i / BATCH].columns.keys[i % BATCH] = cursor->jitter_key;
        if (busy_until_ns > stretch->busy_until_ns)
            stretch->busy_until_ns = busy_until_ns;
    }
}

static void write_back(const Stretch *stretch, const Meeting *meeting)
{
    const Slot *slots = stretch->engine->job->slots;
    GroupKind kind = slots[meeting->slot].group;
    for (size_t i = 0; i < (size_t)meeting->size; i++) {
        const MemberBlock *block = &stretch->blocks[i / BATCH];
        size_t member = i % BATCH;
        Cursor *cursor = &stretch->engine->cursors[meeting->cursors[i]];
        RankStatistics *statistics = cursor->statistics;
        int64_t overlapped_ns = (int64_t)block->overlapped_ns[member];
        int64_t exposed_ns = (int64_t)block->exposed_ns[member];
        int64_t exposed_earlier_ns = (int64_t)block->exposed_earlier_ns[member];
        statistics->computing_ns += (int64_t)block->computing_ns[member];
        statistics->overlapped_ns += overlapped_ns;
        statistics->communication_ns += overlapped_ns + exposed_ns + exposed_earlier_ns;
        statistics->group_ns[kind] += (int64_t)block->group_ns[member];
        statistics->exposed_ns[kind] += exposed_ns;
        if (exposed_earlier_ns > 0)
            statistics->exposed_ns[slots[cursor->last_slot].group] += exposed_earlier_ns;
        cursor->clock_ns = stretch->origin_ns + (int64_t)block->clock_ns[member];
        cursor->compute_count = stretch->at.compute_count;
        cursor->op = cursor->meeting_op = stretch->at.op;
        /* The calls that it started here are in its past, so their ends need no record. */
        if (stretch->at.has_started_call)
            cursor->last_slot = (uint16_t)meeting->slot;
    }
}

/*
 * Others see nothing of the group before the last call of its stretch begins, or a call that takes
 * events. This is a time before which neither can happen, even with no slowdown and the luckiest
 * jitter. It is 0 if no call is left.
 */
static int64_t latest_wake_ns(const Stretch *stretch, int64_t latest_clock_ns)
{
    enum { CALLS_TO_LOOK_AHEAD = 4 };
    const JitterTable *jitter = stretch->engine->jitter;
    double least_factor = jitter ? jitter->least_factor : 1;
    int64_t time_ns = latest_clock_ns;
    int64_t last_call_ns = 0;
    int64_t events_ns = TICKS_NEVER;
    int calls = 0;
    for (const Op *op = stretch->at.op;
         calls < CALLS_TO_LOOK_AHEAD && time_ns <= TICKS_MAX_NS && stretch_holds(stretch, op);
         op++) {
        time_ns += (int64_t)((double)op->compute_ns * least_factor);
        if (op->action == ACTION_NONE)
            continue;
        int64_t latest_ready_ns =
            alone_latest_ready_ns(&stretch->alone, alone_call(&stretch->alone, op->call));
        events_ns = min_i64(events_ns, max_i64(time_ns, latest_ready_ns));
        last_call_ns = time_ns;
        calls++;
        if (op->action == ACTION_START)
            time_ns += (int64_t)((double)(++op)->compute_ns * least_factor);
    }
    return min_i64(min_i64(last_call_ns, events_ns), TICKS_MAX_NS);
}

/* The members go on by themselves, past the call that could not be made here if there is one. */
static void part(const Stretch *stretch, Meeting *meeting)
{
    const Op *op = stretch->at.op;
    while (stretch_holds(stretch, op) && op->action == ACTION_NONE)
        op++;
    const Op *meeting_op = next_meeting(stretch_holds(stretch, op) ? stretch_op_after(op) : op,
                                        stretch->leader->ops_end, meeting->slot);
    meeting->arrived = 0;
    for (int32_t i = meeting->size; i-- > 0;) {
        stretch->engine->cursors[meeting->cursors[i]].meeting_op = meeting_op;
        cursor_wake(stretch->engine, meeting->cursors[i]);
    }
}

void lockstep_meet(Engine *engine, Cursor *cursor)
{
    Meeting *meeting = &engine->meetings[cursor->lockstep_communicator];
    cursor->awaits = AWAITS_MEETING;
    meeting->open_count = 0;
    if (meeting->arrived++ == 0) {
        meeting->first_cursor = cursor_index(engine, cursor);
        look_ahead_to_meeting(engine, cursor);
    }
    if (meeting->arrived < meeting->size)
        return;
    Arrival arrival;
    bool is_clear = survey(engine, meeting, &arrival);
    Stretch stretch = {engine,
                       cursor,
                       transfers_alone_calls(engine->transfers, cursor->lockstep_communicator),
                       meeting->slot,
                       engine->member_blocks,
                       engine->member_draws,
                       stretch_block_count(meeting->size),
                       .origin_ns = arrival.earliest_ns,
                       .at = {cursor->op, .compute_count = cursor->compute_count}};
    int64_t latest_ns = is_clear ? arrival.latest_ns : TICKS_NEVER;
    if (is_clear && !arrival.is_ahead_of_open) {
        gather(&stretch, meeting);
        look_ahead_past_routine(engine, meeting);
        latest_ns = stretch_run(&stretch);
    }
    if (stretch.at.op != cursor->op)
        write_back(&stretch, meeting);
    if (latest_ns > TICKS_MAX_NS && latest_ns != TICKS_NEVER) {
        engine->has_overflowed = true;
        return;
    }
    int64_t wake_ns = arrival.open_count > 0 ? latest_wake_ns(&stretch, latest_ns) : 0;
    if (wake_ns <= engine->queue.now_ns) {
        part(&stretch, meeting);
        return;
    }
    /* One cursor wakes to arrive once more. */
    meeting->arrived--;
    meeting->open_count = arrival.open_count;
    event_queue_set(&engine->queue, (uint32_t)meeting->first_cursor, wake_ns);
}

void lockstep_hear_calls_end(Engine *engine, const Cursor *cursor)
{
    Meeting *meeting = &engine->meetings[cursor->lockstep_communicator];
    if (meeting->open_count > 0 && --meeting->open_count == 0) {
        event_queue_cancel(&engine->queue, (uint32_t)meeting->first_cursor);
        cursor_wake(engine, meeting->first_cursor);
    }
}

bool lockstep_give_up(Engine *engine)
{
    for (int32_t index = 0; index < engine->cursor_count; index++) {
        Cursor *cursor = &engine->cursors[index];
        cursor->lockstep_communicator = NO_COMMUNICATOR;
        cursor->meeting_op = NULL;
        if (cursor->awaits == AWAITS_MEETING || cursor->awaits == AWAITS_MEMBERS)
            cursor_wake(engine, index);
    }
    return engine->runnable_count > 0;
}

static bool can_keep_step(const Engine *engine, int32_t communicator)
{
    const CommunicatorState *state = &engine->communicators[communicator];
    for (int32_t i = 0; state->is_isolated && i < state->caller_count; i++) {
        const Cursor *cursor = &engine->cursors[state->cursors[i]];
        if (cursor->program != engine->cursors[state->cursors[0]].program || cursor->is_watched ||
            cursor->slowdown_window_count > 0)
            return false;
    }
    return state->is_isolated;
}

/* The slot with the most joint calls, or NO_SLOT if there are none. */
static int32_t busiest_slot(Pool *pool, const Job *job, const Program *program)
{
    enum { ROUTINES_TO_SAMPLE = 32 };
    int64_t *calls = pool_array(pool, int64_t, job->slot_count);
    const Stream *stream = program->streams;
    int32_t busiest = NO_SLOT;
    for (size_t i = 0; i < stream->routine_count;
         i += stream->routine_count / ROUTINES_TO_SAMPLE + 1) {
        const Routine *routine = &stream->routines[i];
        for (uint32_t op = 0; op < routine->op_count; op++) {
            int32_t slot = routine->ops[op].slot;
            if (op_is_joint_call(&routine->ops[op], routine->ops + routine->op_count, slot) &&
                ++calls[slot] > (busiest == NO_SLOT ? 0 : calls[busiest]))
                busiest = slot;
        }
    }
    return busiest;
}

void lockstep_set_up(Engine *engine)
{
    const Job *job = engine->job;
    if (engine->holds_multiprocessors)
        return;
    Pool *scratch = pool_create(engine->pool);
    int32_t *slot_of_program = pool_array(scratch, int32_t, job->program_count);
    for (int32_t i = 0; i < job->program_count; i++)
        slot_of_program[i] = busiest_slot(scratch, job, &job->programs[i]);
    engine->meetings = pool_array_in_lines(engine->pool, Meeting, job->communicator_count);
    int64_t largest = 0;
    for (int32_t i = 0; i < job->communicator_count; i++) {
        const Communicator *group = &job->communicators[i];
        if (group->slot != slot_of_program[job->program_of_rank[group->ranks[0]]] ||
            !can_keep_step(engine, i))
            continue;
        largest = max_i64(largest, group->size);
        for (int32_t member = 0; member < group->size; member++)
            engine->cursors[group->ranks[member]].lockstep_communicator = i;
        const CommunicatorState *state = &engine->communicators[i];
        engine->meetings[i] =
            (Meeting){state->cursors, group->size, group->slot, .rival_slots = state->rival_slots};
    }
    size_t block_count = stretch_block_count((int32_t)largest);
    engine->member_blocks = pool_array_in_lines(engine->pool, MemberBlock, 2 * block_count);
    engine->member_draws = pool_array_in_lines(engine->pool, MemberDraws, block_count);
    pool_destroy(scratch);
}
