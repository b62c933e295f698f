#include "studies/calibrate/batch.h"

#include "studies/calibrate/predictor.h"
#include "studies/parallel.h"

#include <stdlib.h>

typedef struct {
    ARRAY(Series *) series;
    SeriesTask *task;
    const void *context;
    Error *error;
    const Series *failed; /* the first in the caller's order */
} Batch;

/* Returns the error, if there is one. */
static void *work_on_thread(Pool *pool, const void *context, size_t task, Progress progress)
{
    (void)progress;
    const Batch *batch = context;
    if (POOL_EXHAUSTED(predictor_pool(batch->series.items[task]->predictor)))
        pool_give_up(pool);
    Error error;
    bool is_done = batch->task(pool, batch->series.items[task], batch->context, &error);
    return is_done ? NULL : pool_copy(pool, &error, 1, sizeof error);
}

static bool note_failure(void *context, size_t task, void *error)
{
    Batch *batch = context;
    if (error && (!batch->failed || batch->series.items[task] < batch->failed)) {
        batch->failed = batch->series.items[task];
        *batch->error = *(const Error *)error;
    }
    return true;
}

/* The threads end together if the largest go first. */
static int compare_sizes(const void *left, const void *right)
{
    const Series *a = *(Series *const *)left;
    const Series *b = *(Series *const *)right;
    return a->gpus != b->gpus ? (a->gpus < b->gpus) - (a->gpus > b->gpus) : (a > b) - (a < b);
}

/* A fit cannot know how many predictions it will need, so it reports no share. */
static bool report_no_share(void *options, double share_of_batch)
{
    (void)share_of_batch;
    return progress_goes_on(&((const cs_options *)options)->progress, 0);
}

bool batch_run(Pool *pool, Series *series, size_t count, const bool *is_wanted, SeriesTask *task,
               const void *context, Error *error)
{
    Pool *scratch = pool_create(pool);
    Batch batch = {.task = task, .context = context, .error = error};
    for (size_t s = 0; s < count; s++) {
        if (!series[s].predictor)
            series[s].predictor = predictor_create(pool);
        if (!is_wanted || is_wanted[s])
            array_push(scratch, &batch.series, &series[s]);
    }
    bool is_done = true;
    if (batch.series.count > 0) {
        qsort((void *)batch.series.items, batch.series.count, sizeof *batch.series.items,
              compare_sizes);
        ParallelWork work = {batch.series.count,
                             work_on_thread,
                             note_failure,
                             &batch,
                             series->options.thread_count,
                             {report_no_share, &series->options}};
        is_done = parallel_run(scratch, &work, error);
    }
    pool_destroy(scratch);
    return is_done && (!batch.failed || failed_in(error, "%s", batch.failed->name));
}
