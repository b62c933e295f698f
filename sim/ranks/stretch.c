#include "sim/ranks/stretch.h"

static MemberBlock *blocks_end(const Stretch *stretch)
{
    return stretch->blocks + stretch->block_count;
}

/* As ticks_round does. */
static double whole_ticks(double ns)
{
    return floor(ns + 0.5);
}

static double latest_clock_ns(const Stretch *stretch)
{
    double latest_ns[BATCH] = {0};
    for (MemberBlock *block = stretch->blocks; block < blocks_end(stretch); block++)
        FOR_BATCH (i)
            latest_ns[i] = greater(latest_ns[i], block->clock_ns[i]);
    static_assert(BATCH == 4, "the next line names each");
    return greater(greater(latest_ns[0], latest_ns[1]), greater(latest_ns[2], latest_ns[3]));
}

static double covered_ns(const MemberBlock *block, size_t member, double until_ns)
{
    return greater(0, lesser(block->busy_until_ns[member], until_ns) - block->clock_ns[member]);
}

static void compute_alone(MemberBlock *restrict block, const double *restrict work_ns)
{
    FOR_BATCH (i) {
        block->computing_ns[i] += work_ns[i];
        block->clock_ns[i] += work_ns[i];
    }
}

/* As slowdown_until does. */
static void compute_beside_calls(MemberBlock *restrict block, const double *restrict work_ns,
                                 double slowdown)
{
    FOR_BATCH (i) {
        double busy_ns = greater(0, block->busy_until_ns[i] - block->clock_ns[i]);
        double slowed_ns = whole_ticks(work_ns[i] * slowdown);
        double partly_slowed_ns = busy_ns + whole_ticks(work_ns[i] - busy_ns / slowdown);
        double length_ns = slowed_ns <= busy_ns ? slowed_ns : partly_slowed_ns;
        block->overlapped_ns[i] += lesser(busy_ns, length_ns);
        block->computing_ns[i] += length_ns;
        block->clock_ns[i] += length_ns;
    }
}

/* Draws for the computes from this op on. While calls are open, the group does not get far. */
static void draw_ahead(Stretch *stretch, const Op *op)
{
    enum { FEW = 4 };
    double work_ns[JITTER_MOST_ROWS];
    size_t most = stretch->busy_until_ns == INFINITY ? FEW : JITTER_MOST_ROWS;
    size_t count = 0;
    for (; op < stretch->leader->ops_end && count < most; op++) {
        work_ns[count] = (double)op->compute_ns;
        count += op->compute_ns > 0;
        if (op->action != ACTION_NONE && op->slot != stretch->slot)
            break;
    }
    stretch->first_drawn = stretch->at.compute_count;
    stretch->drawn_count = count;
    for (size_t block = 0; block < stretch->block_count; block++) {
        MemberDraws *draws = &stretch->draws[block];
        draws->columns.stride = 1;
        FOR_BATCH (i)
            draws->columns.operations[i] = stretch->first_drawn;
        for (size_t row = 0; row < count; row++)
            FOR_BATCH (i)
                draws->work_ns[row * BATCH + i] = work_ns[row];
        jitter_look_up_rows(stretch->engine->jitter, &draws->columns, count, draws->work_ns);
    }
}

static void compute(Stretch *stretch, const Op *op, bool is_beside_call)
{
    if (op->compute_ns == 0)
        return;
    bool has_jitter = stretch->engine->jitter;
    if (has_jitter && stretch->at.compute_count - stretch->first_drawn >= stretch->drawn_count)
        draw_ahead(stretch, op);
    uint64_t draw = stretch->at.compute_count++ - stretch->first_drawn;
    double even_ns[BATCH];
    FOR_BATCH (i)
        even_ns[i] = (double)op->compute_ns;
    for (size_t i = 0; i < stretch->block_count; i++) {
        const double *work_ns = has_jitter ? &stretch->draws[i].work_ns[draw * BATCH] : even_ns;
        if (is_beside_call || stretch->busy_until_ns > stretch->at.earliest_ns)
            compute_beside_calls(&stretch->blocks[i], work_ns, stretch->leader->shared_slowdown);
        else
            compute_alone(&stretch->blocks[i], work_ns);
    }
}

static void delay(const Stretch *stretch, double delay_ns)
{
    for (MemberBlock *block = stretch->blocks; block < blocks_end(stretch); block++) {
        double *exposed_ns =
            stretch->at.has_started_call ? block->exposed_ns : block->exposed_earlier_ns;
        FOR_BATCH (i) {
            exposed_ns[i] += covered_ns(block, i, block->clock_ns[i] + delay_ns);
            block->clock_ns[i] += delay_ns;
        }
    }
}

static void block_until(Stretch *stretch, double end_ns)
{
    for (MemberBlock *block = stretch->blocks; block < blocks_end(stretch); block++)
        FOR_BATCH (i) {
            block->group_ns[i] += end_ns - block->clock_ns[i];
            block->exposed_ns[i] += end_ns - block->clock_ns[i];
            block->clock_ns[i] = end_ns;
        }
    stretch->at.earliest_ns = end_ns;
}

/* For a started call and the wait that follows it. */
static void start_and_wait(Stretch *stretch, const Op *start, double end_ns)
{
    for (MemberBlock *block = stretch->blocks; block < blocks_end(stretch); block++)
        FOR_BATCH (i) {
            block->group_ns[i] += end_ns - block->clock_ns[i];
            block->busy_until_ns[i] = greater(block->busy_until_ns[i], end_ns);
        }
    compute(stretch, start + 1, true);
    double ready_ns = end_ns + (double)start->delay_ns;
    for (MemberBlock *block = stretch->blocks; block < blocks_end(stretch); block++)
        FOR_BATCH (i) {
            block->exposed_ns[i] += covered_ns(block, i, ready_ns);
            block->clock_ns[i] = greater(block->clock_ns[i], ready_ns);
        }
    stretch->at.earliest_ns = ready_ns;
    stretch->at.has_started_call = true;
}

static bool outruns_open_calls(const Stretch *stretch)
{
    double now_ns = (double)(stretch->engine->queue.now_ns - stretch->origin_ns);
    for (MemberBlock *block = stretch->blocks; block < blocks_end(stretch); block++)
        for (int i = 0; i < BATCH; i++)
            if (block->busy_until_ns[i] == INFINITY && block->clock_ns[i] > now_ns)
                return true;
    return false;
}

/* False if the op cannot be run here, or not yet. The group is then left halfway through it. */
static bool run_op(Stretch *stretch)
{
    const Op *op = stretch->at.op;
    compute(stretch, op, false);
    if (op->action != ACTION_NONE) {
        double latest_ns = latest_clock_ns(stretch);
        const AloneCall *call = alone_call(&stretch->alone, op->call);
        int64_t latest_ready_ns = max_i64(alone_latest_ready_ns(&stretch->alone, call), -1);
        if (latest_ns > (double)(latest_ready_ns - stretch->origin_ns))
            return false;
        if (op->action == ACTION_CALL)
            block_until(stretch, latest_ns + (double)call->time_ns);
        else
            start_and_wait(stretch, op, latest_ns + (double)call->time_ns);
    }
    if (op->action != ACTION_START && op->delay_ns > 0)
        delay(stretch, (double)op->delay_ns);
    if (stretch->busy_until_ns == INFINITY && outruns_open_calls(stretch))
        return false;
    stretch->at.op = stretch_op_after(op);
    return true;
}

static void copy_blocks(MemberBlock *to, const MemberBlock *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

static void run_ops(Stretch *stretch)
{
    MemberBlock *kept = blocks_end(stretch);
    while (stretch_holds(stretch, stretch->at.op)) {
        StretchPlace before = stretch->at;
        bool may_fail_halfway = stretch->busy_until_ns == INFINITY ||
                                (before.op->action != ACTION_NONE && before.op->compute_ns > 0);
        if (may_fail_halfway)
            copy_blocks(kept, stretch->blocks, stretch->block_count);
        if (run_op(stretch))
            continue;
        if (may_fail_halfway)
            copy_blocks(stretch->blocks, kept, stretch->block_count);
        stretch->at = before;
        return;
    }
}

WIDE_VECTORS static void run_ops_wide(Stretch *stretch)
{
    run_ops(stretch);
}

int64_t stretch_run(Stretch *stretch)
{
    const Op *first = stretch->at.op;
    (has_wide_vectors() ? run_ops_wide : run_ops)(stretch);
    double latest_ns = latest_clock_ns(stretch);
    if (latest_ns > TICKS_EXACT_NS) {
        stretch->at.op = first;
        return TICKS_NEVER;
    }
    for (const Op *op = first; op < stretch->at.op; op++)
        if (op->action == ACTION_CALL || op->action == ACTION_START)
            alone_call(&stretch->alone, op->call)->count++;
    return stretch->origin_ns + (int64_t)latest_ns;
}
