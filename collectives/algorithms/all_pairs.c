/*
 * AllReduce in two hops, for a full mesh. Every rank sends block i to rank i, which adds them up
 * and sends the sum back to all.
 *
 *   2 (latency + S / (N bandwidth)),   with the bandwidth of one link
 */
#include "collectives/algorithms/all_pairs.h"

static int32_t lane_count(const Assignment *assignment)
{
    (void)assignment;
    return 1;
}

static void describe(const Assignment *assignment, int32_t lane, Schedule *schedule)
{
    (void)lane;
    int32_t size = assignment->group->size;
    schedule_reset(schedule, SHAPE_PIPELINE, assignment->channels, 1);
    schedule->block_count = size;
    for (int32_t stage = 0; stage < 2; stage++) {
        bool reduces = stage == 0;
        for (int32_t from = 0; from < size; from++)
            for (int32_t to = 0; to < size; to++)
                if (from != to)
                    array_push(schedule->pool, &schedule->edges,
                               (Edge){from, to, NO_PORT, NO_PORT, stage,
                                      .blocks = {reduces ? to : from, 1, 1},
                                      .reducing_steps = reduces, .scale = 1});
    }
}

const Algorithm ALL_PAIRS = {
    .name = "all-pairs",
    .kernel = KERNEL_RING,
    .serves = COLLECTIVE_BIT(ALLREDUCE),
    .lane_count = lane_count,
    .describe = describe,
};
