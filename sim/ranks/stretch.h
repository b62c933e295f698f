/*
 * The arithmetic of a group in lockstep: what a stretch of compute and joint calls does to the
 * clocks of its members. lockstep.c decides when.
 */
#pragma once

#include "sim/ranks/engine_state.h"

/*
 * Several members, figure by figure, so that the processor can work on them all at once. Times
 * count from the stretch's origin. They are whole ticks, which a double holds exactly.
 */
struct MemberBlock {
    double clock_ns[BATCH];
    double busy_until_ns[BATCH]; /* the end of its started calls; infinite while one is open */
    double computing_ns[BATCH];
    double overlapped_ns[BATCH];
    double group_ns[BATCH];
    double exposed_ns[BATCH];
    double exposed_earlier_ns[BATCH]; /* in delays that are put down to the slot before */
};

/* The times of a block's next computes, with jitter. */
struct MemberDraws {
    double work_ns[JITTER_MOST_ROWS * BATCH];
    JitterColumns columns;
};

/* What the members have in common. */
typedef struct {
    const Op *op;
    uint64_t compute_count;
    double earliest_ns; /* no member's clock is before this */
    bool has_started_call;
} StretchPlace;

typedef struct {
    Engine *engine;
    const Cursor *leader; /* any member, for its program */
    AloneCalls alone;
    int32_t slot;
    /* The last is filled up with copies of a member. As many again follow, to keep a copy in. */
    MemberBlock *blocks;
    MemberDraws *draws; /* by block */
    size_t block_count;
    uint64_t first_drawn; /* the compute_count at which the draws begin ... */
    size_t drawn_count;   /* ... and how many there are */
    int64_t origin_ns;
    double busy_until_ns; /* the latest of the members', from calls started before the stretch */
    StretchPlace at;
} Stretch;

static inline size_t stretch_block_count(int32_t member_count)
{
    return ((size_t)member_count + BATCH - 1) / BATCH;
}

/* A blocking call, or a started one that is waited for at once. */
static inline bool op_is_joint_call(const Op *op, const Op *end, int32_t slot)
{
    return op->slot == slot && (op->action == ACTION_CALL || op_is_awaited_at_once(op, end));
}

static inline bool stretch_holds(const Stretch *stretch, const Op *op)
{
    const Op *end = stretch->leader->ops_end;
    return op < end && (op->action == ACTION_NONE || op_is_joint_call(op, end, stretch->slot));
}

static inline const Op *stretch_op_after(const Op *op)
{
    return op + 1 + (op->action == ACTION_START);
}

/*
 * Goes on to the stretch's end, or to an op that cannot be run here, or not yet. Gives the latest
 * of the members' clocks; or TICKS_NEVER, and nothing of it counts, if the times are too long to be
 * exact.
 */
int64_t stretch_run(Stretch *stretch);
