/*
 * Runs plans over the shared links, slice by slice. Each communicator has one transfer at a time.
 * When a communicator gets new plans, its transfer carries on with those, or waits if they have
 * no route. This is the only door to the links: nothing outside this folder sees their state.
 */
#pragma once

#include "sim/event_queue.h"
#include "sim/network/report.h"
#include "sim/plan_table.h"

/* For following the data itself. */
typedef struct {
    void (*on_leave)(void *context, uint32_t flow, int64_t slice);
    void (*on_arrive)(void *context, uint32_t flow, int64_t slice);
    void *context;
} SliceObserver;

/* How much one plan was used. */
typedef struct {
    double calls;       /* a call that outlasts its plan is split with the next */
    int64_t elapsed_ns; /* from the first slice leaving to the end, counted where the call ended */
} PlanUse;

typedef struct Transfers Transfers;

/* The plans must name their real links. Sets up the queue, with timers 0 to reserved_timers - 1
 * left to the caller. */
Transfers *transfers_create(Pool *pool, const PlanTable *plan_table, int32_t communicator_count,
                            EventQueue *queue, uint32_t reserved_timers,
                            const SliceObserver *observer);

/* Call it before the first transfer, if at all. The report is complete after transfers_end_report.
 */
void transfers_begin_report(Transfers *transfers, Pool *pool, NetworkWatch watch,
                            NetworkReport *report);
void transfers_end_report(Transfers *transfers);

/* Lets transfers of one slice take a quicker way to the same times, where the report allows it. */
void transfers_take_shortcuts(Transfers *transfers);

/* The flows that may ever use a link, and the communicator that owns a flow. */
const uint32_t *transfers_link_users(const Transfers *transfers, uint32_t link, size_t *count);
int32_t transfers_owner(const Transfers *transfers, uint32_t flow);

/* By set, and then by plan. */
const PlanUse *const *transfers_plan_use(const Transfers *transfers, Pool *pool);

/* The communicator's call begins at ready_ns, which is now or later. */
void transfers_begin(Transfers *transfers, int32_t communicator, uint32_t call, int64_t ready_ns);

/* A call that takes no events reads only this, and not its plan, which saves cache misses. */
typedef struct {
    int64_t time_ns; /* from the last arrival to the end; TICKS_NEVER if it needs events */
    int64_t count;   /* how often it has been made so, which is not yet in the plan use */
} AloneCall;

/* What a communicator's calls take when nothing disturbs them. */
typedef struct {
    const CallList *list;
    AloneCall *calls;
    int64_t end_ns; /* of their plans */
} AloneCalls;

AloneCalls transfers_alone_calls(Transfers *transfers, int32_t communicator);

static inline AloneCall *alone_call(const AloneCalls *alone, uint32_t call)
{
    return &alone->calls[call_list_place(alone->list, call)];
}

/* A call that is ready after this may outlast its plan, and takes events. May be negative. */
static inline int64_t alone_latest_ready_ns(const AloneCalls *alone, const AloneCall *call)
{
    return alone->end_ns - call->time_ns - 1;
}

/* For a call that nothing can disturb: when it ends, with no event. TICKS_NEVER if it takes events
 * after all, because it has several flows or may outlast its plan. */
int64_t transfers_run_alone(Transfers *transfers, int32_t communicator, uint32_t call,
                            int64_t ready_ns);

typedef struct {
    int32_t communicator;
    int64_t end_ns; /* now or later: its last slice has left, and has yet to arrive */
} FinishedTransfer;

/* Fetch into the cache, in three steps, what a timer will need. The first gives its communicator,
 * and the others do if its slice ends then; or else NO_COMMUNICATOR. */
int32_t transfers_prefetch_first(const Transfers *transfers, uint32_t timer);
int32_t transfers_prefetch_second(const Transfers *transfers, uint32_t timer);
int32_t transfers_prefetch_third(const Transfers *transfers, uint32_t timer);

/* Likewise for transfers_begin and transfers_alone_calls. */
void transfers_prefetch_begin(const Transfers *transfers, int32_t communicator);
void transfers_prefetch_alone(const Transfers *transfers, int32_t communicator);

/* Handles a timer that is not the caller's. True if that finished a transfer. */
bool transfers_fire(Transfers *transfers, uint32_t timer, FinishedTransfer *finished);

/* Shares the links again; call it when an instant has no events left. `everything` asks for the
 * full solution that tests compare with. */
void transfers_settle(Transfers *transfers, bool everything);

/* How much of its slices the communicator's transfer has sent; 0 if it has none. */
double transfers_share_sent(const Transfers *transfers, int32_t communicator);

/* Why the communicator's transfer stands still, or NULL. */
const char *transfers_obstacle(const Transfers *transfers, int32_t communicator);
