#include "collectives/schedule.h"

void schedule_reset(Schedule *schedule, Shape shape, int32_t channels, double share)
{
    schedule->shape = shape;
    schedule->channels = channels;
    schedule->share = share;
    schedule->steps = schedule->block_count = 1;
    schedule->block_order.count = schedule->extra_vertices.count = schedule->edges.count = 0;
}

Vertex schedule_vertex(const Schedule *schedule, const Group *group, int32_t vertex)
{
    return vertex < group->size ? (Vertex){VERTEX_MEMBER, vertex}
                                : schedule->extra_vertices.items[vertex - group->size];
}

int32_t schedule_block(const Schedule *schedule, const Edge *edge, int32_t step, int32_t i)
{
    int64_t count = schedule->block_count;
    int64_t place = (edge->blocks.first + (int64_t)i * edge->blocks.stride - step) % count;
    place += place < 0 ? count : 0;
    return schedule->block_order.count ? schedule->block_order.items[place] : (int32_t)place;
}

int32_t assignment_channel_lanes(const Assignment *assignment)
{
    const Group *group = assignment->group;
    return group->island_count == 1 && group->islands->ring_count == 0 ? 1 : assignment->channels;
}

void schedule_reset_for_channel(Schedule *schedule, Shape shape, const Assignment *assignment)
{
    int32_t lanes = assignment_channel_lanes(assignment);
    schedule_reset(schedule, shape, assignment->channels / lanes, 1.0 / lanes);
}
