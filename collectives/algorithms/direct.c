/*
 * All-to-all and send/receive: every message goes straight to its peer, all at once. An all-to-all
 * takes latency + (N - 1) S / (N bandwidth). A lane holds the messages that go one distance, or
 * where a GPU has several NICs, one NIC's part of them.
 */
#include "collectives/algorithm.h"

static int32_t nics_per_gpu(const Group *group)
{
    int32_t count = group->nics->count;
    return group->island_count > 1 && count > 1 ? count : 1;
}

static int32_t lane_count(const Assignment *assignment)
{
    const Group *group = assignment->group;
    bool is_all_to_all = assignment->call->collective == COLLECTIVE_ALLTOALL;
    return (is_all_to_all ? group->size - 1 : 1) * nics_per_gpu(group);
}

static void describe(const Assignment *assignment, int32_t lane, Schedule *schedule)
{
    const Group *group = assignment->group;
    const Call *call = assignment->call;
    int32_t nic_count = nics_per_gpu(group);
    int32_t distance = 1 + lane / nic_count;
    int32_t parts = nic_count * (call->collective == COLLECTIVE_ALLTOALL ? group->size : 1);
    schedule_reset(schedule, SHAPE_DIRECT, 1, 1.0 / parts);
    for (int32_t from = 0; from < (call->collective == COLLECTIVE_SEND ? 1 : group->size); from++) {
        int32_t to = from + distance - (from + distance < group->size ? 0 : group->size);
        Edge edge = {from,
                     to,
                     NO_PORT,
                     NO_PORT,
                     .blocks = {0, 1, 1},
                     .scale = (call->send_load ? call->send_load[from] : 1) *
                              (call->receive_load ? call->receive_load[to] : 1)};
        if (group->island_of[from] != group->island_of[to]) {
            edge.from_port = group_own_port(group, from, lane);
            edge.to_port = group_own_port(group, to, lane);
        }
        if (edge.scale > 0)
            array_push(schedule->pool, &schedule->edges, edge);
    }
}

const Algorithm DIRECT = {
    .name = "direct",
    .kernel = KERNEL_P2P,
    .serves = COLLECTIVE_BIT(ALLTOALL) | COLLECTIVE_BIT(SENDRECV) | COLLECTIVE_BIT(SEND),
    .lane_count = lane_count,
    .describe = describe,
};
