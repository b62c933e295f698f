/* Most ops only compute. With no call under way and nobody watching, that needs no phases. */
#include "sim/ranks/engine_state.h"

static bool is_plain(const Op *op)
{
    return op->action == ACTION_NONE && op->delay_ns == 0;
}

static double sum_with_jitter(const Engine *engine, const Cursor *cursor, double *work_ns,
                              size_t count)
{
    JitterColumns columns = {.stride = BATCH};
    for (size_t i = 0; i < BATCH; i++) {
        columns.keys[i] = cursor->jitter_key;
        columns.operations[i] = cursor->compute_count + i;
    }
    size_t row_count = (count + BATCH - 1) / BATCH;
    FOR_BATCH (i)
        work_ns[count + i] = 0;
    jitter_look_up_rows(engine->jitter, &columns, row_count, work_ns);
    double sum_ns = 0;
    for (size_t i = 0; i < count; i++)
        sum_ns += work_ns[i];
    return sum_ns;
}

void plain_ops_compute(const Engine *engine, Cursor *cursor)
{
    const Op *op = cursor->op;
    const Op *end = cursor->meeting_op ? cursor->meeting_op : cursor->ops_end;
    if (op == end || !is_plain(op) || cursor->open_slots ||
        cursor->started_until_ns > cursor->clock_ns || !cursor->has_plain_speed ||
        cursor->is_watched)
        return;
    double work_ns[JITTER_MOST_ROWS * BATCH];
    double sum_ns = 0;
    size_t count = 0;
    for (; op != end && is_plain(op) && count < COUNT_OF(work_ns) - BATCH; op++) {
        work_ns[count] = (double)op->compute_ns;
        sum_ns += work_ns[count];
        count += op->compute_ns > 0;
    }
    if (engine->jitter && sum_ns <= TICKS_EXACT_NS)
        sum_ns = sum_with_jitter(engine, cursor, work_ns, count);
    /* The phases count any time exactly, and report an overflow. */
    if (sum_ns > TICKS_EXACT_NS || cursor->clock_ns + (int64_t)sum_ns > TICKS_MAX_NS)
        return;
    cursor->compute_count += engine->jitter ? count : 0;
    cursor->statistics->computing_ns += (int64_t)sum_ns;
    cursor->clock_ns += (int64_t)sum_ns;
    cursor->op = op;
}
