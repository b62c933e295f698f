/* The insides of the transfers: transfers_setup.c makes them, and transfers.c runs them. */
#pragma once

#include "base/fifo.h"
#include "base/prefetch.h"
#include "sim/network/backend.h"
#include "sim/network/retry.h"
#include "sim/network/transfers.h"

typedef struct {
    int64_t sent;
    int64_t timed; /* slices whose time of arrival is known */
    int64_t arrived;
    int64_t start_ns;
    double share_left; /* of the slice under way, as of its plan's start */
    bool has_slice_under_way;
    bool is_running; /* that slice is on the links, and is not held up by a fault */
    int32_t communicator;
    FIFO(int64_t) arrivals_ns;
} FlowState;

typedef struct {
    bool is_active;
    const char *obstacle;
    RetryState retry;
    const Plan *plan; /* the last one that had a route, or NULL */
    size_t plan_index;
    uint32_t first_flow;    /* flows and the sharing's activities have the same numbers */
    uint32_t flows_sending; /* whose last slice has no time of arrival yet */
    int64_t start_ns;
    int64_t last_arrival_ns;
    double latency_share; /* of a spread latency, that is still to come */
    bool is_draining;     /* only such latency is left, and it ends at last_arrival_ns */
    double share_counted; /* in the use of earlier plans */
} Transfer;

/* A communicator's last call, if that took the shortcut of one_slice.c. */
typedef struct {
    Traffic traffic;
    int64_t count;      /* of the calls that are not yet in the plan use */
    int64_t elapsed_ns; /* likewise; less the time of its start while one is running */
    int32_t startup_ns;
    int32_t tail_ns; /* from the slice leaving to the end */
    uint32_t call;
    enum { ONE_SLICE_EMPTY, ONE_SLICE_IDLE, ONE_SLICE_STARTING, ONE_SLICE_RUNNING } phase;
} OneSlice;

/* The set that holds now for a communicator. */
typedef struct {
    const CallList *calls;
    size_t first_plan;
    int64_t end_ns;
} CurrentSet;

/* Timers, in order: the caller's, the epoch's end, the next sample for the log of links, a start
 * per communicator, the end of draining per communicator, an arrival per flow, and the backend's.
 */
struct Transfers {
    Pool *pool;
    const PlanTable *plan_table;
    EventQueue *queue;
    Sharing *sharing;
    const NetworkBackend *backend;
    void *network; /* the backend's state */
    const SliceObserver *observer;
    int32_t communicator_count;
    Transfer *of_communicator;
    OneSlice *one_slice; /* by communicator, whose one flow then has its number; or NULL */
    FlowState *flows;
    uint32_t *awaited_input; /* by flow: the last that held it up; no other can set it off */
    uint32_t epoch_timer, sample_timer, first_start_timer, first_drain_timer, first_arrival_timer,
        first_backend_timer;

    NetworkWatch watch;
    NetworkReport *report; /* or NULL */
    Pool *report_pool;

    int32_t epoch;
    uint32_t next_set;   /* the first of a later epoch */
    CurrentSet *current; /* by communicator */
    size_t *first_plan;  /* by set, and one more: where its plans are in the next three */
    Plan *plans;
    AloneCall *alone;
    PlanUse *use;
};

/* Takes up the capacities and the sets of the current epoch. No slice of those sets' communicators
 * may be running. */
void transfers_enter_epoch(Transfers *transfers);

static inline size_t transfers_plan_index(const Transfers *transfers, int32_t communicator,
                                          uint32_t call)
{
    const CurrentSet *set = &transfers->current[communicator];
    return set->first_plan + call_list_place(set->calls, call);
}

/* one_slice.c */
/* False if the call must go the general way. */
bool one_slice_begin(Transfers *transfers, int32_t communicator, uint32_t call, int64_t ready_ns);
/* Like transfers_fire, for the timer of a flow that one_slice_is_under_way. */
bool one_slice_fire(Transfers *transfers, uint32_t flow, FinishedTransfer *finished);
/* Adds the calls that the communicator has counted by itself. */
void one_slice_add_use(const Transfers *transfers, int32_t communicator, PlanUse *use);

static inline bool one_slice_is_under_way(const Transfers *transfers, uint32_t flow)
{
    return transfers->one_slice && transfers->one_slice[flow].phase >= ONE_SLICE_STARTING;
}
