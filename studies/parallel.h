/*
 * Independent tasks on threads. Their results are collected in the tasks' order, so the outcome
 * does not depend on how many threads there are.
 */
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "sim/progress.h"

#include <stdint.h>

typedef struct {
    size_t task_count;
    /*
     * Runs on any thread, and makes its result in `pool`, which is its own. It may only read what
     * tasks share, so it must plan with a Policy of its own, and never allocate in another pool.
     * It gives `progress` to its simulations, which then stop when they are no longer wanted.
     */
    void *(*work)(Pool *pool, const void *context, size_t task, Progress progress);
    /*
     * Runs on the calling thread, while later tasks are at work. The result's pool is destroyed
     * afterwards. Returning false drops the later tasks.
     */
    bool (*collect)(void *context, size_t task, void *result);
    void *context;
    int64_t thread_count; /* 0 for one on each core */
    Progress progress;    /* called on the calling thread, with the share that is collected */
} ParallelWork;

/* Fails only if the progress callback refuses. If a task runs out of memory, `pool` gives up. */
bool parallel_run(Pool *pool, const ParallelWork *work, Error *error);

/* A task for the calling thread itself, which may therefore use the caller's pools. */
typedef struct {
    bool (*run)(void *context, Progress progress, Error *error); /* NULL for none */
    void *context;
} OwnTask;

/* Does that first, and then some of the tasks, in the place of one of the threads. If it fails,
 * the tasks are dropped. */
bool parallel_run_beside(Pool *pool, const ParallelWork *work, OwnTask own_task, Error *error);

/* For simulations of so many ranks, each of which needs memory for them all: `wanted` as in
 * ParallelWork, or fewer. */
int64_t parallel_threads_for_ranks(int64_t wanted, int64_t rank_count);
