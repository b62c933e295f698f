/* The network's part in sim/ranks/look_ahead.c. Each loop reads what the one before has asked for.
 */
#include "base/prefetch.h"

#include "sim/network/sharing_state.h"
#include "sim/network/transfers_state.h"

static void prefetch_pipes(const Sharing *sharing, const uint32_t *activities, size_t count)
{
    enum { MOST_LOADS = 64 };
    for (size_t i = 0; i < count; i++) {
        const Activity *activity = &sharing->activities[activities[i]];
        prefetch_bytes(activity->loads,
                       (size_t)min_i64(activity->load_count, MOST_LOADS) * sizeof(PipeLoad));
    }
    for (size_t i = 0; i < count; i++) {
        const Activity *activity = &sharing->activities[activities[i]];
        for (uint32_t load = 0; load < activity->load_count && load < MOST_LOADS; load++)
            prefetch(&sharing->pipes[activity->loads[load].pipe].capacity);
    }
}

size_t transfers_prefetch(const Transfers *transfers, const uint32_t *timers, size_t count,
                          int32_t *ending)
{
    const Sharing *sharing = transfers->sharing;
    uint32_t flows[PREFETCH_BATCH];
    size_t flow_count = 0;
    for (size_t i = 0; transfers->one_slice && i < count; i++) {
        if (timers[i] < transfers->first_backend_timer)
            continue;
        uint32_t flow = flows[flow_count++] = timers[i] - transfers->first_backend_timer;
        prefetch(&transfers->one_slice[flow]);
        prefetch(&sharing->activities[flow]);
    }
    prefetch_pipes(sharing, flows, flow_count);
    size_t end_count = 0;
    for (size_t i = 0; i < flow_count; i++) {
        ending[end_count] = (int32_t)flows[i];
        end_count += transfers->one_slice[flows[i]].phase != ONE_SLICE_STARTING;
    }
    return end_count;
}
