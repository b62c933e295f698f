/* The plain way to the rates, which the quick one must equal: all links and activities at once. */
#include "sim/network/sharing_state.h"

static const int64_t *add_up_demands(Pool *pool, const Sharing *sharing)
{
    int64_t *demands = pool_array(pool, int64_t, sharing->link_count);
    for (uint32_t i = 0; i < sharing->activity_count; i++) {
        const Activity *activity = &sharing->activities[i];
        for (uint32_t j = 0; activity->traffic && j < activity->traffic->load_count; j++) {
            const LinkLoad *load = &activity->traffic->loads[j];
            demands[load->link] +=
                load->copies *
                rate_demanded(activity->top_rate, load, sharing->links[load->link].capacity);
        }
    }
    return demands;
}

void sharing_solve_in_full(Sharing *sharing)
{
    MaxMin problem = {.pool = pool_create(sharing->pool)};
    const int64_t *demands = add_up_demands(problem.pool, sharing);
    uint32_t *resources = pool_array(problem.pool, uint32_t, sharing->link_count);
    /* A link with room for all its users takes no part. */
    for (uint32_t link = 0; link < sharing->link_count; link++)
        resources[link] = demands[link] > sharing->links[link].capacity
                              ? max_min_add_resource(&problem, sharing->links[link].capacity)
                              : NO_RESOURCE;
    for (uint32_t i = 0; i < sharing->activity_count; i++) {
        const Activity *activity = &sharing->activities[i];
        if (!activity->traffic)
            continue;
        uint32_t claimant = max_min_add_claimant(&problem, activity->top_rate);
        for (uint32_t j = 0; j < activity->traffic->load_count; j++) {
            const LinkLoad *load = &activity->traffic->loads[j];
            if (resources[load->link] != NO_RESOURCE)
                max_min_add_claim(
                    &problem, claimant, resources[load->link], load->copies, load->connections,
                    rate_demanded(activity->top_rate, load, sharing->links[load->link].capacity));
        }
    }
    max_min_solve(&problem);
    for (uint32_t i = 0, claimant = 0; i < sharing->activity_count; i++) {
        if (!sharing->activities[i].traffic)
            continue;
        sharing_set_rate(sharing, i, problem.claimants.items[claimant++].rate);
        sharing_unsettle(sharing, i);
    }
    while (sharing->moved_count > 0)
        sharing->moved[--sharing->moved_count]->has_moved = false;
    pool_destroy(problem.pool);
}
