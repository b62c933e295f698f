/* The network's part in sim/ranks/look_ahead.c. Each step reads what the last has asked for. */
#include "base/prefetch.h"

#include "sim/network/sharing_state.h"
#include "sim/network/transfers_state.h"

enum { MOST_LOADS = 64 };

static int32_t communicator_of_timer(const Transfers *transfers, uint32_t timer)
{
    return transfers->one_slice && timer >= transfers->first_backend_timer
               ? (int32_t)(timer - transfers->first_backend_timer)
               : NO_COMMUNICATOR;
}

static int32_t if_ending(const Transfers *transfers, int32_t communicator)
{
    return transfers->one_slice[communicator].phase == ONE_SLICE_STARTING ? NO_COMMUNICATOR
                                                                          : communicator;
}

int32_t transfers_prefetch_first(const Transfers *transfers, uint32_t timer)
{
    int32_t communicator = communicator_of_timer(transfers, timer);
    if (communicator != NO_COMMUNICATOR) {
        prefetch_lines(&transfers->one_slice[communicator], sizeof(OneSlice));
        prefetch_lines(&transfers->sharing->activities[communicator], sizeof(Activity));
    }
    return communicator;
}

int32_t transfers_prefetch_second(const Transfers *transfers, uint32_t timer)
{
    int32_t communicator = communicator_of_timer(transfers, timer);
    if (communicator == NO_COMMUNICATOR)
        return NO_COMMUNICATOR;
    const Activity *activity = &transfers->sharing->activities[communicator];
    if (activity->contender)
        prefetch_lines(activity->contender, USUAL_CONTENDER_BYTES);
    prefetch_bytes(activity->loads,
                   sizeof(PipeLoads) +
                       (size_t)min_i64(activity->load_count, MOST_LOADS) * sizeof(PipeLoad));
    return if_ending(transfers, communicator);
}

int32_t transfers_prefetch_third(const Transfers *transfers, uint32_t timer)
{
    int32_t communicator = communicator_of_timer(transfers, timer);
    if (communicator == NO_COMMUNICATOR)
        return NO_COMMUNICATOR;
    const Activity *activity = &transfers->sharing->activities[communicator];
    for (uint32_t load = 0; load < activity->load_count && load < MOST_LOADS; load++)
        prefetch_lines(&transfers->sharing->pipes[activity->loads->items[load].pipe], sizeof(Pipe));
    const Contender *contender = activity->contender;
    for (uint32_t i = 0; contender && i < contender->listed_count && i < MOST_LOADS; i++)
        prefetch_lines(&transfers->sharing->crowds[contender->listed[i].crowd], sizeof(Crowd));
    return if_ending(transfers, communicator);
}

void transfers_prefetch_begin(const Transfers *transfers, int32_t communicator)
{
    if (!transfers->one_slice)
        return;
    prefetch_lines(&transfers->one_slice[communicator], sizeof(OneSlice));
    event_queue_prefetch(transfers->queue, transfers->first_backend_timer + (uint32_t)communicator);
}

void transfers_prefetch_alone(const Transfers *transfers, int32_t communicator)
{
    prefetch(&transfers->current[communicator]);
}
