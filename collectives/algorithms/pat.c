/*
 * PAT, parallel aggregated trees (Jeaugey, 2025): a binomial tree from every rank. In an AllGather
 * the distance halves at each of log2 N stages, and all the blocks bound for one peer travel
 * together; a ReduceScatter runs it backwards. A rank sends S (N - 1) / N, as in a ring.
 */
#include "collectives/library.h"

static const char *refusal(const Group *group, Collective collective)
{
    (void)collective;
    if (!group->library->aggregates_in_nodes && group->largest_island > 1)
        return "NCCL runs it only with one of the group's GPUs in each node";
    return NULL;
}

static void describe(const Assignment *assignment, int32_t lane, Schedule *schedule)
{
    const Group *group = assignment->group;
    int32_t size = group->size;
    bool gathers = assignment->call->collective == COLLECTIVE_ALLGATHER;
    LanePath path = channel_lane_begin(schedule, SHAPE_PIPELINE, assignment, 1, lane);
    schedule->block_count = size;
    int32_t stage_count = 0;
    while (1 << stage_count < size)
        stage_count++;
    Pool *scratch = pool_create(schedule->pool);
    int32_t *ports = pool_array(scratch, int32_t, size);
    for (int32_t member = 0; member < size; member++)
        ports[member] = group_own_port(group, member, path.route);
    for (int32_t stage = 0; stage < stage_count; stage++) {
        int32_t distance = 1 << (gathers ? stage_count - 1 - stage : stage);
        for (int32_t near = 0; near < size; near++) {
            int32_t far = (near + distance) % size;
            Edge edge = {.from = gathers ? near : far,
                         .to = gathers ? far : near,
                         .stage = stage,
                         .blocks = {near, (size + distance - 1) / (2 * distance), -2 * distance},
                         .reducing_steps = !gathers,
                         .scale = 1};
            edge.from_port = ports[edge.from];
            edge.to_port = ports[edge.to];
            array_push(schedule->pool, &schedule->edges, edge);
        }
    }
    pool_destroy(scratch);
}

const Algorithm PAT = {
    .name = "pat",
    .nccl_name = "PAT",
    .kernel = KERNEL_PAT,
    .serves = COLLECTIVE_BIT(ALLGATHER) | COLLECTIVE_BIT(REDUCESCATTER),
    .nccl_serves = COLLECTIVE_BIT(ALLGATHER) | COLLECTIVE_BIT(REDUCESCATTER),
    .refusal = refusal,
    .lane_count = assignment_channel_lanes,
    .describe = describe,
};
