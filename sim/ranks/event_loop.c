/* Simulates every rank of the job that it is given. */
#include "sim/ranks/engine_state.h"

static void set_up_cursors(Engine *engine, RankStatistics *statistics)
{
    const EngineSetup *setup = engine->setup;
    const Job *job = engine->job;
    size_t slot_count = (size_t)job->slot_count;
    engine->started =
        pool_array_in_lines(engine->pool, StartedCalls, (size_t)job->rank_count * slot_count);
    for (size_t slot = 0; slot < slot_count; slot++)
        engine->holds_multiprocessors |= job->slots[slot].multiprocessor_share > 0;
    size_t window = 0;
    for (int32_t index = 0; index < job->rank_count; index++) {
        Cursor *cursor = &engine->cursors[index];
        cursor->rank = index;
        cursor->program = &job->programs[job->program_of_rank[index]];
        cursor->clock_ns = cursor->program->start_ns;
        cursor->communicators = job->communicator_of + (size_t)index * slot_count;
        cursor->statistics = &statistics[index];
        cursor->is_watched = setup->timeline && setup->timeline->watches_rank[index];
        for (;
             window < setup->slowdown_window_count && setup->slowdown_windows[window].rank == index;
             window++)
            if (cursor->slowdown_window_count++ == 0)
                cursor->slowdown_windows = &setup->slowdown_windows[window];
        cursor->has_plain_speed =
            cursor->slowdown_window_count == 0 && !engine->holds_multiprocessors;
        cursor->shared_slowdown = 1 / (1 - cursor->program->overlap_slowdown);
        cursor->jitter_key = jitter_key(&setup->jitter, index);
        cursor->lockstep_communicator = NO_COMMUNICATOR;
    }
    streams_set_up(engine);
}

static void start_cursors(Engine *engine)
{
    for (int32_t index = engine->cursor_count; index-- > 0;) {
        const Cursor *cursor = &engine->cursors[index];
        engine->routine_count += (int64_t)cursor->program->streams[cursor->stream].routine_count *
                                 program_step_count(engine, cursor->program);
        cursor_begin_step(engine, index);
        cursor_wake(engine, index);
    }
}

static size_t count_cursors(const Job *job)
{
    size_t count = 0;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        count += (size_t)job->programs[job->program_of_rank[rank]].stream_count;
    return count;
}

/* The steps that a rank's program leaves out are empty, and lie at the end of its last. */
static void place_empty_steps(const Engine *engine, RankStatistics *statistics)
{
    size_t rank_count = (size_t)engine->job->rank_count;
    for (size_t i = rank_count; i < rank_count * (size_t)engine->setup->step_count; i++)
        if (statistics[i].end_ns == 0)
            statistics[i].start_ns = statistics[i].end_ns = statistics[i - rank_count].end_ns;
}

static void set_up_communicators(Engine *engine)
{
    const Job *job = engine->job;
    for (int32_t i = 0; i < job->communicator_count; i++) {
        bool is_send = job->slots[job->communicators[i].slot].role == SLOT_SEND;
        engine->communicators[i].caller_count = is_send ? 1 : job->communicators[i].size;
        const int32_t *cursors = engine->communicators[i].cursors;
        if (is_send)
            engine->mailboxes[i] = (Mailbox){.sender = cursors[0], .receiver = cursors[1]};
    }
    if (engine->setup->takes_no_shortcuts)
        return;
    transfers_take_shortcuts(engine->transfers);
    isolation_find(engine);
    lockstep_set_up(engine);
}

void event_loop_report(Engine *engine)
{
    engine->work_since_report = 0;
    /* A job of one call has no routines to count, so its slices are counted. */
    double share_done =
        engine->routine_count == engine->job->rank_count && engine->job->communicator_count == 1
            ? transfers_share_sent(engine->transfers, 0)
            : (double)engine->routines_done / (double)engine->routine_count;
    engine->is_stopped = !progress_goes_on(&engine->setup->progress, share_done);
}

static void hear_transfer_end(Engine *engine, FinishedTransfer finished)
{
    if (engine->mailboxes[finished.communicator].op)
        messages_hear_transfer_end(engine, finished);
    else
        calls_hear_transfer_end(engine, finished);
}

static void run_events(Engine *engine)
{
    EventQueue *queue = &engine->queue;
    enum { TIMERS_THAT_FIT_THE_CACHE = 512 };
    LookAhead ahead = {0};
    cursors_run(engine);
    while (engine->finished_count < engine->job->rank_count && !engine->has_overflowed &&
           event_loop_note_work(engine, 1)) {
        /* Links are shared again only when the instant has been drained. */
        if (!event_queue_has_due(queue))
            transfers_settle(engine->transfers, engine->setup->takes_no_shortcuts);
        if (queue->size == 0) {
            if (!lockstep_give_up(engine))
                return;
            cursors_run(engine);
            continue;
        }
        uint32_t timer = event_queue_fire(queue);
        if (queue->now_ns > TICKS_MAX_NS) {
            engine->has_overflowed = true;
            return;
        }
        if (queue->size > TIMERS_THAT_FIT_THE_CACHE)
            look_ahead(engine, &ahead);
        FinishedTransfer finished;
        if (timer < (uint32_t)engine->cursor_count)
            cursor_wake(engine, (int32_t)timer);
        else if (transfers_fire(engine->transfers, timer, &finished))
            hear_transfer_end(engine, finished);
        if (engine->runnable_count > 0)
            cursors_run(engine);
    }
}

static bool check_all_received(const Engine *engine, Error *error)
{
    for (int32_t i = 0; i < engine->job->communicator_count; i++) {
        const int32_t *pair = engine->job->communicators[i].ranks;
        if (engine->mailboxes[i].message_count > 0)
            return cannot_finish(error,
                                 "the ranks' programs do not match: rank %d sends a message that "
                                 "rank %d never receives",
                                 pair[0], pair[1]);
    }
    return true;
}

bool event_loop_run(Pool *pool, const EngineSetup *setup, Outcome *outcome, Error *error)
{
    const Job *job = setup->job;
    size_t rank_count = (size_t)job->rank_count;
    size_t cursor_count = count_cursors(job);
    Pool *scratch = pool_create(pool);
    Engine engine = {
        .pool = scratch,
        .setup = setup,
        .job = job,
        .jitter = jitter_tabulate(scratch, &setup->jitter),
        .cursors = pool_array_in_lines(scratch, Cursor, cursor_count),
        .cursor_count = (int32_t)cursor_count,
        .communicators = pool_array(scratch, CommunicatorState, job->communicator_count),
        .mailboxes = pool_array(scratch, Mailbox, job->communicator_count),
        .runnable = pool_array(scratch, int32_t, cursor_count),
    };
    engine.transfers = transfers_create(scratch, setup->plan_table, job->communicator_count,
                                        &engine.queue, (uint32_t)cursor_count, setup->slices);
    transfers_begin_report(engine.transfers, pool, setup->watch, &outcome->network);
    outcome->statistics = pool_array(pool, RankStatistics, rank_count * (size_t)setup->step_count);
    set_up_cursors(&engine, outcome->statistics);
    set_up_communicators(&engine);
    start_cursors(&engine);
    run_events(&engine);
    transfers_end_report(engine.transfers);
    place_empty_steps(&engine, outcome->statistics);

    bool done;
    if (engine.is_stopped)
        done = cannot_finish(error, "interrupted");
    else if (engine.has_overflowed)
        done = bad_input(error, "simulated time passes its limit of 36 years; check the units of "
                                "times, sizes and bandwidths");
    else if (engine.finished_count < job->rank_count)
        done = hang_explain(&engine, error);
    else
        done = check_all_received(&engine, error);
    outcome->plan_use = transfers_plan_use(engine.transfers, pool);
    outcome->event_count = engine.queue.fired_count;
    outcome->simulated_ranks = job->rank_count;
    pool_destroy(scratch);
    return done;
}
