/*
 * Fetches the state of the coming events into the cache. This changes nothing but the speed.
 *
 * The events of a large job hop between its ranks, whose state is far larger than the cache. Each
 * event follows chains of three pointers, and would wait for memory at every one. Here the same
 * chains are followed for later events, one step at each turn, so that nothing has to wait.
 */
#include "base/prefetch.h"
#include "sim/ranks/engine_state.h"

/* How many events pass between two steps along one chain. */
static const size_t EVENTS_PER_STEP = 4;

static void prefetch_cursor(const Cursor *cursor)
{
    prefetch_lines(cursor, offsetof(Cursor, work_ns));
}

static void take_first_step(const Engine *engine, uint32_t timer)
{
    if (timer < (uint32_t)engine->cursor_count) {
        prefetch_cursor(&engine->cursors[timer]);
        return;
    }
    int32_t communicator = transfers_prefetch_first(engine->transfers, timer);
    if (communicator != NO_COMMUNICATOR)
        prefetch(&engine->mailboxes[communicator]);
}

static void take_second_step(const Engine *engine, uint32_t timer)
{
    int32_t ending = transfers_prefetch_second(engine->transfers, timer);
    if (ending == NO_COMMUNICATOR)
        return;
    const Mailbox *mailbox = &engine->mailboxes[ending];
    if (!mailbox->op) {
        prefetch(&engine->communicators[ending]);
        return;
    }
    prefetch_cursor(&engine->cursors[mailbox->sender]);
    if (mailbox->is_awaited)
        prefetch_cursor(&engine->cursors[mailbox->receiver]);
}

static void prefetch_member(const Engine *engine, const Cursor *cursor)
{
    prefetch(cursor->statistics);
    prefetch(cursor->communicators);
    if (cursor->lockstep_communicator != NO_COMMUNICATOR)
        prefetch_lines(&engine->meetings[cursor->lockstep_communicator], sizeof(Meeting));
}

static void take_third_step(const Engine *engine, uint32_t timer)
{
    int32_t ending = transfers_prefetch_third(engine->transfers, timer);
    if (ending == NO_COMMUNICATOR)
        return;
    const Mailbox *mailbox = &engine->mailboxes[ending];
    if (!mailbox->op) {
        prefetch(engine->communicators[ending].cursors);
        return;
    }
    const Cursor *sender = &engine->cursors[mailbox->sender];
    prefetch(started_calls(engine, sender, mailbox->op->slot));
    prefetch_member(engine, sender);
    if (mailbox->is_awaited)
        prefetch_member(engine, &engine->cursors[mailbox->receiver]);
}

void look_ahead_to_members(const Engine *engine, const CommunicatorState *state)
{
    enum { MOST_MEMBERS = 64 };
    int32_t count = (int32_t)min_i64(state->caller_count, MOST_MEMBERS);
    for (int32_t i = 0; i < count; i++)
        prefetch_lines(&engine->cursors[state->cursors[i]], sizeof(Cursor));
    for (int32_t i = 0; i < count; i++)
        prefetch_member(engine, &engine->cursors[state->cursors[i]]);
}

void look_ahead(const Engine *engine, LookAhead *ahead)
{
    size_t now = ++ahead->fired_count;
    if (now >= ahead->count) {
        ahead->count =
            event_queue_list_soon(&engine->queue, ahead->timers, COUNT_OF(ahead->timers));
        ahead->fired_count = now = 0;
        for (size_t i = 0; i < 3 * EVENTS_PER_STEP && i < ahead->count; i++)
            take_first_step(engine, ahead->timers[i]);
        for (size_t i = 0; i < 2 * EVENTS_PER_STEP && i < ahead->count; i++)
            take_second_step(engine, ahead->timers[i]);
        for (size_t i = 0; i < EVENTS_PER_STEP && i < ahead->count; i++)
            take_third_step(engine, ahead->timers[i]);
    }
    if (now + 3 * EVENTS_PER_STEP < ahead->count)
        take_first_step(engine, ahead->timers[now + 3 * EVENTS_PER_STEP]);
    if (now + 2 * EVENTS_PER_STEP < ahead->count)
        take_second_step(engine, ahead->timers[now + 2 * EVENTS_PER_STEP]);
    if (now + EVENTS_PER_STEP < ahead->count)
        take_third_step(engine, ahead->timers[now + EVENTS_PER_STEP]);
}

void look_ahead_to_meeting(const Engine *engine, const Cursor *cursor)
{
    const Meeting *meeting = &engine->meetings[cursor->lockstep_communicator];
    prefetch(meeting->cursors);
    prefetch(started_calls(engine, cursor, meeting->slot));
    transfers_prefetch_alone(engine->transfers, cursor->lockstep_communicator);
}

void look_ahead_past_routine(const Engine *engine, const Meeting *meeting)
{
    const Cursor *first = &engine->cursors[meeting->first_cursor];
    const Routine *next = first->routine + 1;
    const Op *send = first->ops_end - 1;
    if (send->action != ACTION_START || next == first->routines_end || next->op_count == 0)
        return;
    for (int32_t i = 0; i < meeting->size; i++) {
        const Cursor *cursor = &engine->cursors[meeting->cursors[i]];
        int32_t pair = cursor->communicators[send->slot];
        prefetch_lines(started_calls(engine, cursor, send->slot), sizeof(StartedCalls));
        prefetch(&engine->mailboxes[pair]);
        transfers_prefetch_begin(engine->transfers, pair);
        if (next->ops->action == ACTION_RECEIVE)
            prefetch(&engine->mailboxes[cursor->communicators[next->ops->slot]]);
    }
}
