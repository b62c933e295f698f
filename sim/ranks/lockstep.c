/*
 * Runs the members of a group together through a stretch of ops, with no events.
 *
 * Most of a large job is tensor-parallel groups that compute, make a call on links of their own,
 * and compute again. Such a stretch shows nothing to the rest of the job, and no member can leave
 * it before all have entered. So the members meet at its start, and the last to arrive takes them
 * all through it, op by op, with each one's figures in a small array.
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
#include "sim/ranks/engine_state.h"

#include <string.h>

struct Member {
    int64_t clock_ns;
    int64_t busy_until_ns; /* the end of its started calls; TICKS_NEVER while one is open */
    uint64_t jitter_key;
    int64_t computing_ns;
    int64_t overlapped_ns;
    int64_t group_ns;
    int64_t exposed_ns;
    int64_t exposed_earlier_ns; /* in delays that are put down to the slot it had before */
};

/* What the members have in common. */
typedef struct {
    const Op *op;
    uint64_t compute_count;
    int64_t latest_ns; /* of their clocks */
    bool has_started_call;
} Position;

typedef struct {
    Engine *engine;
    const Cursor *leader;
    int32_t communicator;
    CommunicatorState *state;
    Member *members;
    int32_t size;
    int32_t open_count; /* of members that have open calls */
    Position at;
} Group;

/* A blocking call, or a started one that is waited for at once. */
static bool is_joint_call(const Op *op, const Op *end, int32_t slot)
{
    return op->slot == slot && (op->action == ACTION_CALL || op_is_awaited_at_once(op, end));
}

static bool is_in_stretch(const Cursor *cursor, const Op *op)
{
    return op < cursor->ops_end &&
           (op->action == ACTION_NONE || is_joint_call(op, cursor->ops_end, cursor->lockstep_slot));
}

static const Op *op_after(const Op *op)
{
    return op + 1 + (op->action == ACTION_START);
}

const Op *lockstep_next_meeting(const Cursor *cursor, const Op *from)
{
    const Op *start = from;
    for (const Op *op = from; op != cursor->ops_end; op++) {
        if (is_joint_call(op, cursor->ops_end, cursor->lockstep_slot))
            return start;
        if (op->action != ACTION_NONE)
            start = op + 1;
    }
    return NULL;
}

static Cursor *member_cursor(const Group *group, int32_t member)
{
    return &group->engine->cursors[group->state->cursors[member]];
}

/* False if an earlier call may still get in the way of the group's. */
static bool gather(Group *group)
{
    /* The members have made the same calls on the group's slot, so one speaks for all. */
    const StartedCalls *calls =
        started_calls(group->engine, member_cursor(group, 0), group->leader->lockstep_slot);
    for (int32_t i = 0; i < group->size; i++) {
        const Cursor *cursor = member_cursor(group, i);
        bool has_unfinished_calls = cursor->open_slots || cursor->ready_until_ns > cursor->clock_ns;
        if (has_unfinished_calls && (cursor->open_bits & group->state->rival_slots ||
                                     calls->open_count > 0 || calls->ready_ns > cursor->clock_ns))
            return false;
        group->open_count += cursor->open_slots > 0;
        group->at.latest_ns = max_i64(group->at.latest_ns, cursor->clock_ns);
        group->members[i] =
            (Member){cursor->clock_ns, cursor->open_slots ? TICKS_NEVER : cursor->started_until_ns,
                     .jitter_key = cursor->jitter_key};
    }
    return true;
}

static int64_t covered_ns(const Member *member, int64_t until_ns)
{
    return max_i64(0, min_i64(member->busy_until_ns, until_ns) - member->clock_ns);
}

static void compute(Group *group, int64_t compute_ns)
{
    if (compute_ns == 0)
        return;
    const JitterTable *jitter = group->engine->jitter;
    double slowdown = group->leader->shared_slowdown;
    uint64_t operation = group->at.compute_count++;
    int64_t latest_ns = 0;
    for (Member *member = group->members, *end = member + group->size; member < end; member++) {
        int64_t work_ns =
            jitter ? jitter_look_up(jitter, member->jitter_key, operation, compute_ns) : compute_ns;
        int64_t until_ns = member->clock_ns + work_ns;
        if (member->busy_until_ns > member->clock_ns) {
            until_ns = slowdown_until(member->clock_ns, work_ns, member->busy_until_ns, slowdown);
            member->overlapped_ns += min_i64(member->busy_until_ns, until_ns) - member->clock_ns;
        }
        member->computing_ns += until_ns - member->clock_ns;
        member->clock_ns = until_ns;
        latest_ns = max_i64(latest_ns, until_ns);
    }
    group->at.latest_ns = latest_ns;
}

static void delay(Group *group, int64_t delay_ns)
{
    if (delay_ns == 0)
        return;
    for (Member *member = group->members, *end = member + group->size; member < end; member++) {
        int64_t *exposed_ns = group->at.has_started_call ? &member->exposed_ns : &member->exposed_earlier_ns;
        *exposed_ns += covered_ns(member, member->clock_ns + delay_ns);
        member->clock_ns += delay_ns;
    }
    group->at.latest_ns += delay_ns;
}

static void block_until(Group *group, int64_t end_ns)
{
    for (Member *member = group->members, *end = member + group->size; member < end; member++) {
        member->group_ns += end_ns - member->clock_ns;
        member->exposed_ns += end_ns - member->clock_ns;
        member->clock_ns = end_ns;
    }
    group->at.latest_ns = end_ns;
}

/* For a started call and the wait that follows it. */
static void compute_beside(Group *group, const Op *start, int64_t end_ns)
{
    Member *end = group->members + group->size;
    for (Member *member = group->members; member < end; member++) {
        member->group_ns += end_ns - member->clock_ns;
        member->busy_until_ns = max_i64(member->busy_until_ns, end_ns);
    }
    compute(group, start[1].compute_ns);
    int64_t ready_ns = end_ns + start->delay_ns;
    for (Member *member = group->members; member < end; member++) {
        member->exposed_ns += covered_ns(member, ready_ns);
        member->clock_ns = max_i64(member->clock_ns, ready_ns);
    }
    group->at.latest_ns = max_i64(group->at.latest_ns, ready_ns);
    group->at.has_started_call = true;
}

static bool outruns_open_calls(const Group *group)
{
    for (int32_t i = 0; group->open_count > 0 && i < group->size; i++)
        if (group->members[i].busy_until_ns == TICKS_NEVER &&
            group->members[i].clock_ns > group->engine->queue.now_ns)
            return true;
    return false;
}

/* False if the op cannot be run here, or not yet. The group is then left halfway through it. */
static bool run_op(Group *group)
{
    Transfers *transfers = group->engine->transfers;
    const Op *op = group->at.op;
    compute(group, op->compute_ns);
    int64_t ready_ns = group->at.latest_ns;
    if (op->action != ACTION_NONE) {
        AloneTime alone = transfers_time_alone(transfers, group->communicator, op->call);
        if (ready_ns > alone.latest_ready_ns)
            return false;
        if (op->action == ACTION_CALL)
            block_until(group, ready_ns + alone.time_ns);
        else
            compute_beside(group, op, ready_ns + alone.time_ns);
    }
    if (op->action != ACTION_START)
        delay(group, op->delay_ns);
    if (outruns_open_calls(group))
        return false;
    if (op->action != ACTION_NONE)
        transfers_run_alone(transfers, group->communicator, op->call, ready_ns);
    group->at.op = op_after(op);
    return true;
}

/* False, and nothing has changed, after the stretch or before an op that fails. */
static bool advance(Group *group)
{
    if (group->at.latest_ns > TICKS_MAX_NS || !is_in_stretch(group->leader, group->at.op))
        return false;
    size_t bytes = (size_t)group->size * sizeof(Member);
    Member *kept = group->members + group->size;
    Position before = group->at;
    bool may_fail_halfway =
        group->open_count > 0 || (before.op->action != ACTION_NONE && before.op->compute_ns > 0);
    if (may_fail_halfway)
        memcpy(kept, group->members, bytes);
    if (run_op(group))
        return true;
    if (may_fail_halfway)
        memcpy(group->members, kept, bytes);
    group->at = before;
    return false;
}

/* Whether the same will happen to every member for the rest of the stretch. */
static bool members_are_alike(const Group *group)
{
    const Member *first = group->members;
    if (group->engine->jitter || group->size == 1)
        return false;
    for (const Member *member = first + 1; member < first + group->size; member++)
        if (member->clock_ns != first->clock_ns ||
            covered_ns(member, TICKS_NEVER) != covered_ns(first, TICKS_NEVER))
            return false;
    return true;
}

static void run_one_for_all(Group *group)
{
    Member one[2] = {{group->members->clock_ns, .busy_until_ns = group->members->busy_until_ns}};
    Group alone = *group;
    alone.members = one;
    alone.size = 1;
    while (advance(&alone))
        continue;
    group->at = alone.at;
    for (Member *member = group->members, *end = member + group->size; member < end; member++) {
        member->clock_ns = one->clock_ns;
        member->computing_ns += one->computing_ns;
        member->overlapped_ns += one->overlapped_ns;
        member->group_ns += one->group_ns;
        member->exposed_ns += one->exposed_ns;
        member->exposed_earlier_ns += one->exposed_earlier_ns;
    }
}

static void run_stretch(Group *group)
{
    while (!members_are_alike(group))
        if (!advance(group))
            return;
    run_one_for_all(group);
}

static void write_back(const Group *group)
{
    const Slot *slots = group->engine->job->slots;
    for (int32_t i = 0; i < group->size; i++) {
        const Member *member = &group->members[i];
        Cursor *cursor = member_cursor(group, i);
        RankStatistics *statistics = cursor->statistics;
        GroupKind kind = slots[cursor->lockstep_slot].group;
        statistics->computing_ns += member->computing_ns;
        statistics->overlapped_ns += member->overlapped_ns;
        statistics->communication_ns +=
            member->overlapped_ns + member->exposed_ns + member->exposed_earlier_ns;
        statistics->group_ns[kind] += member->group_ns;
        statistics->exposed_ns[kind] += member->exposed_ns;
        statistics->exposed_ns[slots[cursor->last_slot].group] += member->exposed_earlier_ns;
        cursor->clock_ns = member->clock_ns;
        cursor->compute_count = group->at.compute_count;
        cursor->op = cursor->meeting_op = group->at.op;
        /* The calls that it started here are in its past, so their ends need no record. */
        if (group->at.has_started_call)
            cursor->last_slot = (uint16_t)cursor->lockstep_slot;
    }
}

/*
 * Others see nothing of the group before the last call of its stretch begins, or a call that takes
 * events. This is a time before which neither can happen, even with no slowdown and the luckiest
 * jitter. It is 0 if no call is left.
 */
static int64_t latest_wake_ns(const Group *group)
{
    enum { CALLS_TO_LOOK_AHEAD = 4 };
    const Engine *engine = group->engine;
    double least_factor = engine->jitter ? engine->jitter->least_factor : 1;
    int64_t time_ns = group->at.latest_ns;
    int64_t last_call_ns = 0;
    int64_t events_ns = TICKS_NEVER;
    int calls = 0;
    for (const Op *op = group->at.op;
         calls < CALLS_TO_LOOK_AHEAD && time_ns <= TICKS_MAX_NS && is_in_stretch(group->leader, op);
         op++) {
        time_ns += (int64_t)((double)op->compute_ns * least_factor);
        if (op->action == ACTION_NONE)
            continue;
        AloneTime alone = transfers_time_alone(engine->transfers, group->communicator, op->call);
        events_ns = min_i64(events_ns, max_i64(time_ns, alone.latest_ready_ns));
        last_call_ns = time_ns;
        calls++;
        if (op->action == ACTION_START)
            time_ns += (int64_t)((double)(++op)->compute_ns * least_factor);
    }
    return min_i64(min_i64(last_call_ns, events_ns), TICKS_MAX_NS);
}

/* The members go on by themselves, past the call that could not be made here if there is one. */
static void part(const Group *group)
{
    const Op *op = group->at.op;
    while (is_in_stretch(group->leader, op) && op->action == ACTION_NONE)
        op++;
    const Op *meeting_op =
        lockstep_next_meeting(group->leader, is_in_stretch(group->leader, op) ? op_after(op) : op);
    group->state->meeting.arrived = 0;
    for (int32_t i = group->size; i-- > 0;) {
        member_cursor(group, i)->meeting_op = meeting_op;
        cursor_wake(group->engine, group->state->cursors[i]);
    }
}

void lockstep_meet(Engine *engine, Cursor *cursor)
{
    int32_t communicator = cursor->communicators[cursor->lockstep_slot];
    CommunicatorState *state = &engine->communicators[communicator];
    cursor->awaits = AWAITS_MEETING;
    state->meeting.open_count = 0;
    if (++state->meeting.arrived < state->caller_count)
        return;
    Group group = {engine,
                   cursor,
                   communicator,
                   state,
                   engine->members,
                   state->caller_count,
                   .at = {.op = cursor->op, .compute_count = cursor->compute_count}};
    if (!gather(&group)) {
        part(&group);
        return;
    }
    if (!outruns_open_calls(&group))
        run_stretch(&group);
    if (group.at.op != cursor->op)
        write_back(&group);
    if (group.at.latest_ns > TICKS_MAX_NS) {
        engine->has_overflowed = true;
        return;
    }
    int64_t wake_ns = group.open_count > 0 ? latest_wake_ns(&group) : 0;
    if (wake_ns <= engine->queue.now_ns) {
        part(&group);
        return;
    }
    /* The cursor wakes to arrive once more. */
    state->meeting = (Meeting){group.size - 1, group.open_count, cursor_index(engine, cursor)};
    event_queue_set(&engine->queue, (uint32_t)state->meeting.sleeper, wake_ns);
}

void lockstep_hear_calls_end(Engine *engine, const Cursor *cursor)
{
    Meeting *meeting = &engine->communicators[cursor->communicators[cursor->lockstep_slot]].meeting;
    if (meeting->open_count > 0 && --meeting->open_count == 0) {
        event_queue_cancel(&engine->queue, (uint32_t)meeting->sleeper);
        cursor_wake(engine, meeting->sleeper);
    }
}

bool lockstep_give_up(Engine *engine)
{
    for (int32_t index = 0; index < engine->cursor_count; index++) {
        Cursor *cursor = &engine->cursors[index];
        cursor->lockstep_slot = NO_SLOT;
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
            if (is_joint_call(&routine->ops[op], routine->ops + routine->op_count, slot) &&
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
    int64_t largest = 0;
    for (int32_t i = 0; i < job->communicator_count; i++) {
        const Communicator *group = &job->communicators[i];
        if (group->slot != slot_of_program[job->program_of_rank[group->ranks[0]]] ||
            !can_keep_step(engine, i))
            continue;
        largest = max_i64(largest, group->size);
        for (int32_t member = 0; member < group->size; member++)
            engine->cursors[group->ranks[member]].lockstep_slot = group->slot;
    }
    engine->members = pool_array(engine->pool, Member, 2 * largest);
    pool_destroy(scratch);
}
