/* Explains a run that stopped with ranks unfinished: the cause first, then who waits for whom. */
#include "base/quantity.h"
#include "base/text.h"
#include "sim/ranks/engine_state.h"

enum { MOST_LINES = 6, MOST_RANKS_LISTED = 8 };

static int32_t awaited_slot(const Cursor *cursor)
{
    return cursor->awaits == AWAITS_SLOT ? cursor->last_slot : cursor->op->slot;
}

static bool has_arrived(const Engine *engine, int32_t member, int32_t slot)
{
    const Cursor *cursor = &engine->cursors[member];
    return started_calls(engine, cursor, slot)->open_count > 0 ||
           (cursor->awaits == AWAITS_CALL && cursor->op->slot == slot);
}

static int32_t recording_stream(const Program *program, uint32_t event)
{
    ProgramWalk walk = {0};
    for (const Routine *routine; (routine = program_next_routine(program, &walk));)
        for (uint32_t i = 0; i < routine->op_count; i++)
            if (routine->ops[i].action == ACTION_RECORD && routine->ops[i].event == event)
                return walk.stream;
    return 0;
}

static int32_t running_stream(const Engine *engine, int32_t rank)
{
    int32_t stream = 0;
    while (engine->cursors[cursor_of_stream(engine, rank, stream)].awaits == AWAITS_STREAMS)
        stream++;
    return stream;
}

static int32_t awaited_cursor(const Engine *engine, int32_t index)
{
    const Cursor *cursor = &engine->cursors[index];
    if (cursor->phase == PHASE_DONE || cursor->awaits == AWAITS_GPU)
        return NO_CURSOR;
    if (cursor->awaits == AWAITS_EVENT)
        return cursor_of_stream(engine, cursor->rank,
                                recording_stream(cursor->program, cursor->op->event));
    if (cursor->awaits == AWAITS_STREAMS)
        return cursor_of_stream(engine, cursor->rank, running_stream(engine, cursor->rank));
    int32_t slot = awaited_slot(cursor);
    const CommunicatorState *state = &engine->communicators[cursor->communicators[slot]];
    if (cursor->awaits == AWAITS_MESSAGE)
        return state->cursors[0];
    for (int32_t i = 0; i < state->caller_count; i++)
        if (!has_arrived(engine, state->cursors[i], slot))
            return state->cursors[i];
    return NO_CURSOR;
}

static void append_place(Text *text, const Op *op, const Routine *routine)
{
    text_append(text, "'%.60s' (%s", op->label, routine->name);
    if (routine->micro_batch >= 0)
        text_append(text, ", micro-batch %d", routine->micro_batch);
    text_append(text, ")");
}

static void append_call(Text *text, const Engine *engine, const Op *op, const Routine *routine)
{
    const Slot *slot = &engine->job->slots[op->slot];
    text_append(text, "the %s %s of ", GROUP_KIND_NAMES[slot->group],
                op->action == ACTION_RECEIVE ? "receive"
                                             : COLLECTIVE_NAMES[slot->calls[op->call].collective]);
    append_place(text, op, routine);
}

static Gathering oldest_call(const Engine *engine, int32_t communicator)
{
    const Mailbox *mailbox = &engine->mailboxes[communicator];
    if (mailbox->op)
        return (Gathering){mailbox->op, .routine = mailbox->routine};
    const CommunicatorState *state = &engine->communicators[communicator];
    return fifo_length(&state->started) ? fifo_at(&state->started, 0) : state->blocking;
}

static void append_name(Text *text, const Cursor *cursor)
{
    if (cursor->program->stream_count > 1)
        text_append(text, "stream %d of ", cursor->stream);
    text_append(text, "rank %d", cursor->rank);
}

static void append_wait(Text *text, const Engine *engine, int32_t index, int32_t awaited)
{
    const Cursor *cursor = &engine->cursors[index];
    text_append(text, "\n  ");
    append_name(text, cursor);
    text_append(text, " waits for ");
    append_name(text, &engine->cursors[awaited]);
    text_append(text, cursor->awaits == AWAITS_STREAMS ? " to end the step" : " in ");
    if (cursor->awaits == AWAITS_STREAMS)
        return;
    if (cursor->awaits == AWAITS_EVENT) {
        append_place(text, cursor->op, cursor->routine);
    } else if (cursor->awaits == AWAITS_SLOT) {
        Gathering call = oldest_call(engine, cursor->communicators[cursor->last_slot]);
        append_call(text, engine, call.op, call.routine);
    } else {
        append_call(text, engine, cursor->op, cursor->routine);
    }
}

static void append_waiting_count(Text *text, const Engine *engine, int32_t culprit_count)
{
    int32_t waiting = engine->job->rank_count - engine->finished_count - culprit_count;
    if (waiting > 0)
        text_append(text, "; %s %s held up", format_count(waiting).text,
                    waiting == 1 ? "other rank is" : "other ranks are");
}

/* The first of a rank's cursors that its hung GPU stops, or NULL. */
static const Cursor *hung_cursor(const Engine *engine, int32_t rank)
{
    for (int32_t stream = 0; stream < engine->cursors[rank].program->stream_count; stream++) {
        const Cursor *cursor = &engine->cursors[cursor_of_stream(engine, rank, stream)];
        if (cursor->awaits == AWAITS_GPU)
            return cursor;
    }
    return NULL;
}

static bool explain_hung_gpus(const Engine *engine, Text *text)
{
    int32_t hung_count = 0;
    for (int32_t index = 0; index < engine->job->rank_count; index++) {
        const Cursor *cursor = hung_cursor(engine, index);
        if (!cursor || hung_count++ >= MOST_LINES)
            continue;
        text_append(text, "%srank %d hangs %s", hung_count > 1 ? "; " : "", index,
                    cursor->op ? "in " : "before its step ends");
        if (cursor->op)
            append_place(text, cursor->op, cursor->routine);
    }
    if (hung_count > MOST_LINES)
        text_append(text, "; so do %d more", hung_count - MOST_LINES);
    if (hung_count > 0)
        append_waiting_count(text, engine, hung_count);
    return hung_count > 0;
}

static void append_ranks(Text *text, const Communicator *group)
{
    for (int32_t i = 0; i < group->size && i < MOST_RANKS_LISTED; i++)
        text_append(text, "%s%d", i ? ", " : "", group->ranks[i]);
    if (group->size > MOST_RANKS_LISTED)
        text_append(text, " and %s more", format_count(group->size - MOST_RANKS_LISTED).text);
}

static bool explain_obstacle(const Engine *engine, Text *text)
{
    for (int32_t i = 0; i < engine->job->communicator_count; i++) {
        const char *obstacle = transfers_obstacle(engine->transfers, i);
        if (!obstacle)
            continue;
        Gathering call = oldest_call(engine, i);
        text_append(text, "%s\n  this stops ", obstacle);
        append_call(text, engine, call.op, call.routine);
        text_append(text, " on ranks ");
        append_ranks(text, &engine->job->communicators[i]);
        return true;
    }
    return false;
}

/* Follows the waiting to where it closes on itself, or ends at a rank that has finished. */
static void explain_deadlock(const Engine *engine, Text *text)
{
    bool *visited = pool_array(engine->pool, bool, engine->cursor_count);
    int32_t start = 0;
    while (engine->cursors[start].phase == PHASE_DONE)
        start++;
    for (int32_t next; !visited[start]; start = next) {
        visited[start] = true;
        next = awaited_cursor(engine, start);
        if (next == NO_CURSOR)
            return;
        if (engine->cursors[next].phase == PHASE_DONE) {
            text_append(text, "the ranks' programs do not match:");
            append_wait(text, engine, start, next);
            text_append(text, "\n  rank %d has finished", engine->cursors[next].rank);
            return;
        }
    }
    text_append(text, "the ranks are deadlocked:");
    int32_t index = start;
    for (int line = 0; line == 0 || index != start; line++) {
        int32_t next = awaited_cursor(engine, index);
        if (line < MOST_LINES)
            append_wait(text, engine, index, next);
        else if (next == start)
            text_append(text, "\n  and so on, through %d more ranks", line + 1 - MOST_LINES);
        index = next;
    }
}

bool hang_explain(const Engine *engine, Error *error)
{
    Text text = {.pool = engine->pool};
    if (!explain_hung_gpus(engine, &text) && !explain_obstacle(engine, &text))
        explain_deadlock(engine, &text);
    return cannot_finish(error, "the simulation cannot finish: %s", text_string(&text));
}
