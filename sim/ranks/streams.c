/*
 * Ranks with several streams. Each stream has a cursor, which runs ahead on its own clock like a
 * rank of its own. An event carries the time at which it was recorded, so it does not matter which
 * cursor gets there first. No cursor knows what the others did meanwhile, so the rank keeps all
 * their intervals, and measures how they overlap when the step has ended.
 */
#include "sim/ranks/engine_state.h"

#include <stdlib.h>

/* Jitter numbers a rank's operations, and this keeps the numbers of its streams apart. */
enum { OPERATION_BITS = 40 };

static void note_slot_users(const Engine *engine, const Cursor *first)
{
    ProgramWalk walk = {.stream = 1};
    for (const Routine *routine; (routine = program_next_routine(first->program, &walk));)
        for (uint32_t i = 0; i < routine->op_count; i++)
            if (action_uses_slot(routine->ops[i].action))
                started_calls(engine, first, routine->ops[i].slot)->stream = walk.stream;
}

static void reset_streams(RankStreams *streams, const Program *program)
{
    streams->running_count = program->stream_count;
    streams->intervals.count = 0;
    for (uint32_t event = 0; event < program->event_count; event++)
        streams->events[event] = (EventState){TICKS_NEVER, NO_CURSOR};
}

static void add_streams(Engine *engine, Cursor *first, int32_t second_cursor)
{
    const Program *program = first->program;
    RankStreams *streams = pool_new(engine->pool, RankStreams);
    streams->second_cursor = second_cursor;
    streams->events = pool_array(engine->pool, EventState, program->event_count);
    streams->statistics = first->statistics;
    streams->statistics->start_ns = program->start_ns;
    reset_streams(streams, program);
    note_slot_users(engine, first);
    first->streams = streams;
    first->statistics = &streams->ignored;
    first->is_watched = true;
    for (int32_t stream = 1; stream < program->stream_count; stream++) {
        Cursor *cursor = &engine->cursors[second_cursor + stream - 1];
        *cursor = *first;
        cursor->stream = stream;
        cursor->compute_count = (uint64_t)stream << OPERATION_BITS;
    }
}

/* The receiver of a send has the communicator in a slot of its own. */
static int32_t member_slot(const Engine *engine, int32_t communicator, int32_t member)
{
    const Job *job = engine->job;
    const Communicator *group = &job->communicators[communicator];
    const int32_t *communicators = engine->cursors[group->ranks[member]].communicators;
    if (member == 1 && job->slots[group->slot].role == SLOT_SEND)
        for (int32_t slot = 0; slot < job->slot_count; slot++)
            if (job->slots[slot].role == SLOT_RECEIVE && communicators[slot] == communicator)
                return slot;
    return group->slot;
}

static const int32_t *member_cursors(const Engine *engine, int32_t communicator)
{
    const Communicator *group = &engine->job->communicators[communicator];
    if (engine->cursor_count == engine->job->rank_count)
        return group->ranks;
    int32_t *cursors = pool_array(engine->pool, int32_t, group->size);
    for (int32_t i = 0; i < group->size; i++) {
        const StartedCalls *calls = started_calls(engine, &engine->cursors[group->ranks[i]],
                                                  member_slot(engine, communicator, i));
        cursors[i] = cursor_of_stream(engine, group->ranks[i], calls->stream);
    }
    return cursors;
}

void streams_set_up(Engine *engine)
{
    const Job *job = engine->job;
    int32_t next_cursor = job->rank_count;
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        const Program *program = engine->cursors[rank].program;
        if (program->stream_count > 1 || program->event_count > 0)
            add_streams(engine, &engine->cursors[rank], next_cursor);
        next_cursor += program->stream_count - 1;
    }
    for (int32_t i = 0; i < job->communicator_count; i++)
        engine->communicators[i].cursors = member_cursors(engine, i);
}

void streams_record(Engine *engine, const Cursor *cursor)
{
    EventState *event = &cursor->streams->events[cursor->op->event];
    event->recorded_ns = cursor->clock_ns;
    for (int32_t i = event->first_waiter; i != NO_CURSOR; i = engine->cursors[i].next_waiter)
        cursor_wake(engine, i);
}

int64_t streams_await_event(Engine *engine, Cursor *cursor)
{
    EventState *event = &cursor->streams->events[cursor->op->event];
    if (event->recorded_ns == TICKS_NEVER) {
        cursor->awaits = AWAITS_EVENT;
        cursor->next_waiter = event->first_waiter;
        event->first_waiter = cursor_index(engine, cursor);
    }
    return event->recorded_ns;
}

/* An interval belongs to the step in which it starts. */
static void report_intervals(const Engine *engine, const RankStreams *streams, size_t step_count)
{
    const TimelineObserver *timeline = engine->setup->timeline;
    for (size_t i = 0; i < streams->intervals.count; i++) {
        Interval interval = streams->intervals.items[i];
        size_t step = 0;
        for (size_t above = step_count; step < above;) {
            size_t middle = (step + above) / 2;
            if (interval.start_ns >= streams->step_ends_ns.items[middle])
                step = middle + 1;
            else
                above = middle;
        }
        interval.step += (int32_t)step;
        if (step < step_count)
            timeline->on_interval(timeline->context, &interval);
    }
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Measures the steps that have ended, and returns how many more the rank has to run. */
static int32_t measure_steps(const Engine *engine, const Cursor *cursor)
{
    RankStreams *streams = cursor->streams;
    size_t rank_count = (size_t)engine->job->rank_count;
    bool marks_its_steps = streams->step_ends_ns.count > 0;
    if (!marks_its_steps)
        array_push(engine->pool, &streams->step_ends_ns, streams->end_ns);
    int64_t *ends_ns = streams->step_ends_ns.items;
    qsort(ends_ns, streams->step_ends_ns.count, sizeof *ends_ns, compare_times);
    int32_t steps_left = program_step_count(engine, cursor->program) - cursor->step;
    size_t count = (size_t)min_i64((int64_t)streams->step_ends_ns.count, steps_left);
    for (size_t step = 0; step < count; step++) {
        streams->statistics[step * rank_count].end_ns = ends_ns[step];
        if (step + 1 < (size_t)steps_left)
            streams->statistics[(step + 1) * rank_count].start_ns = ends_ns[step];
    }
    overlaps_measure(engine->pool, engine->job, streams->intervals.items, streams->intervals.count,
                     streams->statistics, count);
    if (engine->setup->timeline && engine->setup->timeline->watches_rank[cursor->rank])
        report_intervals(engine, streams, count);
    streams->step_ends_ns.count = 0;
    return marks_its_steps ? 0 : steps_left - 1;
}

void streams_end_step(Engine *engine, Cursor *cursor)
{
    RankStreams *streams = cursor->streams;
    cursor->awaits = AWAITS_STREAMS;
    streams->end_ns = max_i64(streams->end_ns, cursor->clock_ns);
    if (--streams->running_count > 0)
        return;
    bool is_done = measure_steps(engine, cursor) == 0;
    engine->finished_count += is_done;
    streams->statistics += is_done ? 0 : engine->job->rank_count;
    reset_streams(streams, cursor->program);
    for (int32_t stream = 0; stream < cursor->program->stream_count; stream++) {
        int32_t index = cursor_of_stream(engine, cursor->rank, stream);
        Cursor *each = &engine->cursors[index];
        each->clock_ns = streams->end_ns;
        each->step++;
        if (is_done) {
            each->phase = PHASE_DONE;
        } else {
            cursor_begin_step(engine, index);
            cursor_wake(engine, index);
        }
    }
}
