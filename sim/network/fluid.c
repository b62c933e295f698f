/* The fluid network: a slice is an activity of the sharing, and nothing is ever queued. */
#include "sim/network/backend.h"

static void *create(Pool *pool, const BackendSetup *setup, uint32_t *timer_count)
{
    *timer_count = setup->first_flow[setup->communicator_count];
    return pool_copy(pool, setup, 1, sizeof *setup);
}

static void start(void *state, const Slice *slice)
{
    const BackendSetup *setup = state;
    sharing_start(setup->sharing, slice->flow, &slice->plan->flows[slice->index].slice,
                  slice->share_left);
}

static double stop(void *state, uint32_t flow)
{
    const BackendSetup *setup = state;
    return sharing_stop(setup->sharing, flow);
}

static SliceNews fire(void *state, uint32_t timer)
{
    const BackendSetup *setup = state;
    if (!sharing_fire(setup->sharing, timer - setup->first_timer))
        return (SliceNews){.kind = SLICE_NO_NEWS};
    sharing_stop(setup->sharing, timer - setup->first_timer);
    return (SliceNews){.kind = SLICE_SENT, .flow = timer - setup->first_timer};
}

static void settle(void *state, bool everything)
{
    const BackendSetup *setup = state;
    sharing_settle(setup->sharing, everything);
}

static void report(void *state, NetworkReport *report)
{
    const BackendSetup *setup = state;
    sharing_log_bytes(setup->sharing, report->links);
}

const NetworkBackend FLUID_BACKEND = {create, NULL, start, stop, fire, settle, report, NULL};
