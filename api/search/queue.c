/* Lines the layouts up by their cheap bound. */
#include "api/search/search.h"

#include "api/cluster.h"
#include "api/search/compute_bound.h"

#include <stdlib.h>

void search_report_progress(const Search *search, const char *things, size_t done, size_t total)
{
    if (search->request->on_progress)
        search->request->on_progress(search->request->context, things, (int64_t)done,
                                     (int64_t)total);
}

void keep_first_error(Error *kept, const Error *error)
{
    if (kept->kind == ERROR_NONE)
        *kept = *error;
}

bool search_bounds_hold(const cs_options *options)
{
    return options->jitter == 0 && !options->workload.seq_spread &&
           !options->workload.expert_skew && options->iterations <= 1;
}

static bool share_a_shape(const Layout *a, const Layout *b)
{
    return a->tp == b->tp && a->cp == b->cp && a->pp == b->pp && a->ep == b->ep &&
           a->chunks == b->chunks;
}

/* Leaves the candidate out if its layout does not divide the model. */
static void enter(Search *search, const Layout *layout)
{
    Pool *scratch = pool_create(search->pool);
    cs_options options = layout_options(search->options, layout);
    TrainingPlan plan;
    TextList warnings = {0};
    Error error;
    if (training_plan_make(scratch, &options.workload, &search->cluster->cluster.gpu, &plan,
                           &warnings, &error))
        array_push(search->pool, &search->queue,
                   (Candidate){layout, .bound_ns = search_bounds_hold(&options)
                                                       ? compute_bound_ns(scratch, &plan)
                                                       : 0});
    else
        keep_first_error(&search->refusal, &error);
    pool_destroy(scratch);
}

/* ZeRO changes no layer's compute, so one of its stages speaks for the others. */
static const Candidate *entered_twin(const Search *search, const Layout *layout)
{
    for (size_t i = search->queue.count; i-- > 0;) {
        const Layout *other = search->queue.items[i].layout;
        if (!share_a_shape(layout, other))
            break;
        if (other->micro_batch == layout->micro_batch && other->recompute == layout->recompute)
            return &search->queue.items[i];
    }
    return NULL;
}

static int compare_bounds(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    if (a->bound_ns != b->bound_ns)
        return a->bound_ns < b->bound_ns ? -1 : 1;
    return (a->layout > b->layout) - (a->layout < b->layout);
}

void candidates_sort(Candidates *candidates, size_t first)
{
    if (candidates->count > first)
        qsort(candidates->items + first, candidates->count - first, sizeof(Candidate),
              compare_bounds);
}

void search_fill_queue(Search *search)
{
    for (size_t i = 0; i < search->layouts.count; i++) {
        search_report_progress(search, "layouts bounded", i, search->layouts.count);
        const Layout *layout = &search->layouts.items[i];
        const Candidate *twin = entered_twin(search, layout);
        int64_t bound_ns = twin ? twin->bound_ns : 0;
        if (twin)
            array_push(search->pool, &search->queue, (Candidate){layout, .bound_ns = bound_ns});
        else
            enter(search, layout);
    }
    candidates_sort(&search->queue, 0);
}
