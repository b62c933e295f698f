/* The engine's insides, shared by the files of this folder. */
#pragma once

#include "base/fifo.h"
#include "base/prefetch.h"
#include "sim/engine.h"

#include <stdalign.h>

/* Whole ticks up to this are exact in a double, with room to add a few. */
#define TICKS_EXACT_NS 0x1p50

/* Where a stream is within its op. */
typedef enum {
    PHASE_FETCH,
    PHASE_COMPUTE,
    PHASE_ACT,
    PHASE_IN_CALL, /* in a call or a receive */
    PHASE_IDLE,    /* in a delay or a wait */
    PHASE_DONE,
} Phase;

typedef enum {
    AWAITS_NOTHING,
    AWAITS_CLOCK, /* it may not run further ahead until its started calls have ended */
    AWAITS_CALL,
    AWAITS_MEMBERS, /* of the call that it has just started */
    AWAITS_MESSAGE,
    AWAITS_SLOT,
    AWAITS_GPU, /* which hangs for good, unless its compute speeds up and ends before that */
    AWAITS_EVENT,
    AWAITS_MEETING, /* with the rest of its group, to go on in lockstep */
    AWAITS_STREAMS, /* it has ended its step, but another of the rank's streams has not */
} Awaits;

enum { NO_CURSOR = -1 };

/* One rank's started calls on one slot. */
typedef struct {
    uint32_t open_count;
    int32_t stream;   /* that uses the slot */
    int64_t since_ns; /* when the oldest open call began for this rank */
    int64_t end_ns;   /* of the last that ended */
    int64_t ready_ns; /* the latest end plus delay */
} StartedCalls;

typedef struct {
    int64_t recorded_ns; /* TICKS_NEVER until then */
    int32_t first_waiter;
} EventState;

/* What a rank's streams share. A rank with one stream and no events has none of this. */
typedef struct {
    int32_t second_cursor; /* those of its later streams follow it */
    int32_t running_count; /* streams that have not ended the step */
    int64_t end_ns;        /* the latest of those that have */
    EventState *events;
    ARRAY(Interval) intervals;
    ARRAY(int64_t) step_ends_ns; /* from ACTION_END_STEP */
    RankStatistics *statistics;  /* of its next step */
    RankStatistics ignored; /* takes what the cursors add up, which would count overlaps twice */
} RankStreams;

/* Walks one stream of one rank. What a send or a meeting reads comes first, in two cache lines. */
typedef struct {
    int64_t clock_ns; /* may be ahead of the queue's */
    int64_t until_ns; /* the end of the phase, once known */
    const Op *op;
    const Op *ops_end;
    const Op *meeting_op; /* the next of the routine's that it runs in lockstep, or NULL */
    const Routine *routine;
    const Routine *routines_end;
    const int32_t *communicators; /* by slot */
    RankStatistics *statistics;   /* of this step */
    int64_t started_until_ns;     /* the latest known end of a started call */
    uint64_t compute_count;
    uint64_t jitter_key;
    uint32_t open_slots; /* how many have started calls whose end is not known ... */
    uint32_t open_bits;  /* ... and their slot_bit */
    int32_t rank;
    int32_t lockstep_communicator; /* or NO_COMMUNICATOR */
    uint16_t last_slot; /* last started or waited on; idle time is put down to its group */
    uint8_t phase;
    uint8_t phase_after_idle;
    uint8_t awaits;
    bool has_plain_speed; /* nothing slows it but shared_slowdown */
    bool is_watched;

    alignas(CACHE_LINE_BYTES) int64_t work_ns; /* the op's compute, with jitter */
    double shared_slowdown; /* compute takes this many times as long beside a started call */
    const SlowdownWindow *slowdown_windows;
    size_t slowdown_window_count;
    const Program *program;
    RankStreams *streams;   /* or NULL */
    uint32_t calls_allowed; /* with AWAITS_SLOT: how many may stay unfinished */
    int32_t step;
    int32_t stream;
    int32_t next_waiter; /* for the same event */
} Cursor;

/* 0 for the slots that do not fit in a mask. */
static inline uint32_t slot_bit(int32_t slot)
{
    return slot < 32 ? 1U << slot : 0;
}

/* Whether the op starts a call, and the next op of its routine waits for that call. */
static inline bool op_is_awaited_at_once(const Op *op, const Op *ops_end)
{
    return op->action == ACTION_START && op + 1 < ops_end && op[1].action == ACTION_WAIT &&
           op[1].slot == op->slot && op[1].unfinished_calls == 0;
}

typedef struct {
    const Op *op;
    const Routine *routine;
    int32_t arrived;
    int32_t waiting; /* of those, how many will start nothing else before the call has ended */
    int64_t latest_arrival_ns;
} Gathering;

/* Of a group that can go on in lockstep. */
typedef struct {
    const int32_t *cursors; /* of its members */
    int32_t size;
    int32_t slot;
    uint32_t rival_slots; /* as in its CommunicatorState */
    int32_t arrived;
    int32_t open_count;   /* while the group sleeps: its members that have open calls */
    int32_t first_cursor; /* to arrive; its timer wakes the group */
} Meeting;

typedef struct MemberBlock MemberBlock;
typedef struct MemberDraws MemberDraws;

typedef struct {
    Gathering blocking;
    FIFO(Gathering) started;   /* of a pair, those behind its Mailbox's ... */
    FIFO(int64_t) messages_ns; /* ... and likewise the arrival times of its messages */
    const int32_t *cursors;    /* of the members */
    int32_t caller_count;      /* all members, or the sender */
    bool is_isolated;          /* nothing reaches its links but calls that its members make ... */
    uint32_t rival_slots;      /* ... on these slots */
} CommunicatorState;

/* Of a sender and its receiver. */
typedef struct {
    const Op *op; /* of the oldest open send, or NULL */
    const Routine *routine;
    int64_t arrival_ns; /* of the oldest message that the receiver has yet to take */
    int32_t sender;     /* a cursor, as is the receiver */
    int32_t receiver;
    uint32_t message_count;
    bool is_awaited;
} Mailbox;

/* Cursor r walks the first stream of rank r, and further streams follow. Cursor i owns timer i. */
typedef struct {
    Pool *pool;
    const EngineSetup *setup;
    const Job *job;
    EventQueue queue;
    Transfers *transfers;
    const JitterTable *jitter;  /* or NULL */
    Meeting *meetings;          /* by communicator */
    MemberBlock *member_blocks; /* room for the group that is in lockstep */
    MemberDraws *member_draws;  /* likewise */
    Cursor *cursors;
    int32_t cursor_count;
    CommunicatorState *communicators;
    Mailbox *mailboxes;    /* by communicator; only those of pairs are used */
    StartedCalls *started; /* by slot, and then by rank */
    int32_t *runnable;     /* a stack of cursors */
    int32_t runnable_count;
    int32_t finished_count; /* of ranks */
    int64_t routines_done;
    int64_t routine_count; /* of all ranks and steps */
    int32_t work_since_report;
    bool holds_multiprocessors; /* some slot does */
    bool has_overflowed;
    bool is_stopped;
} Engine;

static inline int32_t cursor_index(const Engine *engine, const Cursor *cursor)
{
    return (int32_t)(cursor - engine->cursors);
}

static inline int32_t cursor_of_stream(const Engine *engine, int32_t rank, int32_t stream)
{
    return stream == 0 ? rank : engine->cursors[rank].streams->second_cursor + stream - 1;
}

static inline StartedCalls *started_calls(const Engine *engine, const Cursor *cursor, int32_t slot)
{
    return &engine->started[(size_t)slot * (size_t)engine->job->rank_count + (size_t)cursor->rank];
}

static inline int32_t program_step_count(const Engine *engine, const Program *program)
{
    int32_t most = engine->setup->step_count;
    return program->step_count > 0 && program->step_count < most ? program->step_count : most;
}

/* event_loop.c */
bool event_loop_run(Pool *pool, const EngineSetup *setup, Outcome *outcome, Error *error);

void event_loop_report(Engine *engine);

/* Reports progress now and then. False once the caller has stopped the run. */
static inline bool event_loop_note_work(Engine *engine, int32_t amount)
{
    enum { WORK_PER_REPORT = 1 << 15 };
    engine->work_since_report += amount;
    if (engine->work_since_report >= WORK_PER_REPORT)
        event_loop_report(engine);
    return !engine->is_stopped;
}

/* cursor.c */
void cursor_begin_step(Engine *engine, int32_t index);
void cursor_wake(Engine *engine, int32_t index);
void cursors_run(Engine *engine);
/* To the timeline, for a watched cursor. */
void cursor_report(const Engine *engine, const Cursor *cursor, Interval interval);

/* plain_ops.c: takes a cursor that is about to fetch past the next ops that only compute. */
void plain_ops_compute(const Engine *engine, Cursor *cursor);

/* calls.c */
/* The cursor arrives at its op's blocking call. False, and it sleeps, if the end is not known. */
bool calls_make(Engine *engine, Cursor *cursor);
/* Likewise at a started call. False, and it sleeps, if the last member may find the end at once. */
bool calls_start(Engine *engine, Cursor *cursor);
void calls_hear_transfer_end(Engine *engine, FinishedTransfer finished);
/* Counts the call that the cursor's op starts. False if it queues behind another on its slot. */
bool calls_open(Engine *engine, Cursor *cursor);
/* The cursor's oldest call on the op's slot has ended. True if another is open there. */
bool calls_close(Engine *engine, int32_t index, const Op *op, const Routine *routine,
                 int64_t end_ns);

/* messages.c */
void messages_send(Engine *engine, Cursor *cursor);
void messages_hear_transfer_end(Engine *engine, FinishedTransfer finished);
/* Takes the next message and gives its arrival. TICKS_NEVER, and it sleeps, if none has left. */
int64_t messages_receive(Engine *engine, Cursor *cursor);

/* lockstep.c */
/* Gives a lockstep communicator to the cursors whose group can keep step. */
void lockstep_set_up(Engine *engine);
/* Where the next stretch of its routine begins, at `from` or later; or NULL. */
const Op *lockstep_next_meeting(const Engine *engine, const Cursor *cursor, const Op *from);
/* The cursor has come to its meeting op. It sleeps, and is woken wherever the group parts. */
void lockstep_meet(Engine *engine, Cursor *cursor);
/* The last open call of a cursor that awaits a meeting has ended. */
void lockstep_hear_calls_end(Engine *engine, const Cursor *cursor);
/* Sends on those who wait for members that will never come. False if there are none. */
bool lockstep_give_up(Engine *engine);

/* streams.c */
/* Gives each further stream a cursor like its rank's first, and each communicator its cursors. */
void streams_set_up(Engine *engine);
void streams_record(Engine *engine, const Cursor *cursor);
/* TICKS_NEVER, and the cursor sleeps, if its op's event is not recorded yet. */
int64_t streams_await_event(Engine *engine, Cursor *cursor);
/* The cursor sleeps until all its rank's streams have ended the step. */
void streams_end_step(Engine *engine, Cursor *cursor);

/* overlaps.c */
/* Fills in the times of steps whose start and end are set. They lie rank_count apart. */
void overlaps_measure(Pool *pool, const Job *job, const Interval *intervals, size_t interval_count,
                      RankStatistics *steps, size_t step_count);

/* look_ahead.c */
typedef struct {
    uint32_t timers[1024]; /* that were due next when they were listed */
    size_t count;
    size_t fired_count; /* since then */
} LookAhead;

/* Call it at each event. */
void look_ahead(const Engine *engine, LookAhead *ahead);
/* For the first member to arrive: what the last will need. */
void look_ahead_to_meeting(const Engine *engine, const Cursor *cursor);
/* While a group runs a routine: what the send that ends it and the receive after it will need. */
void look_ahead_past_routine(const Engine *engine, const Meeting *meeting);
/* For a group whose call has ended, so that its members wait for memory together. */
void look_ahead_to_members(const Engine *engine, const CommunicatorState *state);

/* isolation.c */
void isolation_find(Engine *engine);

/* hang.c: always false */
bool hang_explain(const Engine *engine, Error *error);
