#include "api/search/search.h"

#include "api/cluster.h"
#include "api/document.h"
#include "api/guard.h"
#include "collectives/policy.h"
#include "collsim/run.h"
#include "sim/base/quantity.h"
#include "topology/topology.h"

#include <stdlib.h>

enum { USUAL_BEST_COUNT = 10 };

static void report_progress(const Search *search, const char *stage, size_t done, size_t total)
{
    if (search->request->on_progress)
        search->request->on_progress(search->request->context, stage, (int64_t)done,
                                     (int64_t)total);
}

static void keep_first(Error *kept, const Error *error)
{
    if (kept->kind == ERROR_NONE)
        *kept = *error;
}

static bool differ_only_in_micro_batch(const Layout *a, const Layout *b)
{
    return a->tp == b->tp && a->cp == b->cp && a->pp == b->pp && a->ep == b->ep &&
           a->chunks == b->chunks && a->zero == b->zero && a->recompute == b->recompute;
}

/* The bound is on one step at the mean speed, which chance or a head start can beat. */
static bool does_bound_hold(const cs_options *options)
{
    return options->jitter == 0 && options->workload.seq_spread == 0 &&
           options->workload.expert_skew == 0 && options->iterations <= 1;
}

static bool estimate(Search *search, Candidate *candidate)
{
    Error error;
    cs_options options = layout_options(search->options, candidate->layout);
    cs_generated *generated = cs_generate(&options, search->cluster, &error);
    if (!generated && error.kind != ERROR_BAD_INPUT)
        pool_give_up(search->pool);
    if (!generated) {
        keep_first(&search->refusal, &error);
        return false;
    }
    const cs_estimate *known = cs_generated_estimate(generated);
    candidate->memory_bytes = known->peak_bytes;
    candidate->bound_ns = does_bound_hold(&options) ? known->lower_bound_ns : 0;
    if (search->capacity_bytes == 0)
        search->capacity_bytes = known->capacity_bytes;
    cs_generated_free(generated);
    return true;
}

static void drop_what_does_not_fit(Search *search)
{
    /* A larger micro-batch needs more memory, unless its random lengths happen to be short. */
    bool may_skip = !search->request->exhaustive && search->options->workload.seq_spread == 0;
    const Layout *too_big = NULL;
    for (size_t i = 0; i < search->layouts.count; i++) {
        report_progress(search, "layouts sized", i, search->layouts.count);
        Candidate candidate = {.layout = &search->layouts.items[i]};
        if (may_skip && too_big && differ_only_in_micro_batch(too_big, candidate.layout)) {
            search->too_big_count++;
        } else if (!estimate(search, &candidate)) {
            continue;
        } else if (candidate.memory_bytes <= search->capacity_bytes || !search->capacity_bytes) {
            array_push(search->pool, &search->fitting, candidate);
        } else {
            too_big = candidate.layout;
            if (search->too_big_count++ == 0 ||
                candidate.memory_bytes < search->smallest.memory_bytes)
                search->smallest = candidate;
        }
    }
}

static bool explain_no_fit(const Search *search, Error *error)
{
    const Candidate *smallest = &search->smallest;
    if (!smallest->layout)
        return bad_input(error, "no layout can be made; the first: %.1900s",
                         search->refusal.message);
    return cannot_finish(
        error,
        "no layout fits in memory: the smallest (%s) needs %s on a GPU, which is %s more than the "
        "%s "
        "there is; use more GPUs, GPUs with more memory, or a shorter --seq",
        layout_flags(search->pool, smallest->layout),
        format_size((double)smallest->memory_bytes).text,
        format_size((double)(smallest->memory_bytes - search->capacity_bytes)).text,
        format_size((double)search->capacity_bytes).text);
}

static bool is_better(const Candidate *a, const Candidate *b)
{
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns;
    return a->memory_bytes != b->memory_bytes ? a->memory_bytes < b->memory_bytes
                                              : a->layout < b->layout;
}

static size_t wanted_count(const Search *search)
{
    return search->request->best_count > 0 ? (size_t)search->request->best_count : USUAL_BEST_COUNT;
}

static void place(Search *search, Candidate candidate, const char *summary_json)
{
    size_t at = search->best.count;
    while (at > 0 && is_better(&candidate, &search->best.items[at - 1]))
        at--;
    if (at == wanted_count(search))
        return;
    candidate.summary_json = text_copy(search->pool, summary_json);
    if (search->best.count < wanted_count(search))
        array_push(search->pool, &search->best, candidate);
    for (size_t i = search->best.count - 1; i > at; i--)
        search->best.items[i] = search->best.items[i - 1];
    search->best.items[at] = candidate;
}

static void free_result(void *result)
{
    cs_result_free(result);
}

static void free_workload(void *workload)
{
    cs_workload_free(workload);
}

/* By the same calls as `generate` and then `run`, so that those give the same time. */
static void simulate_candidate(Search *search, Candidate candidate)
{
    Error error;
    Pool *scratch = pool_create(search->pool);
    cs_options options = layout_options(search->options, candidate.layout);
    cs_generated *generated = cs_generate(&options, search->cluster, &error);
    cs_workload *workload = generated ? cs_generated_workload(generated, &error) : NULL;
    cs_generated_free(generated);
    pool_adopt(scratch, workload, free_workload);
    cs_result *result = workload ? cs_run(workload, search->cluster, &options, &error) : NULL;
    pool_adopt(scratch, result, free_result);
    if (result) {
        search->simulated_count++;
        candidate.time_ns = cs_result_iteration_ns(result);
        place(search, candidate, cs_result_json(result));
    } else {
        search->failed_count++;
        error_prefix(&error, "%s", layout_flags(scratch, candidate.layout));
        keep_first(&search->failure, &error);
    }
    pool_destroy(scratch);
}

static int compare_bounds(const void *left, const void *right)
{
    const Candidate *a = left;
    const Candidate *b = right;
    if (a->bound_ns != b->bound_ns)
        return a->bound_ns < b->bound_ns ? -1 : 1;
    return (a->layout > b->layout) - (a->layout < b->layout);
}

static void simulate_what_may_place(Search *search)
{
    Candidate *queue = search->fitting.items;
    qsort(queue, search->fitting.count, sizeof *queue, compare_bounds);
    for (size_t next = 0, end = search->fitting.count; next < end; next++) {
        report_progress(search, "layouts simulated", next, end);
        simulate_candidate(search, queue[next]);
        if (search->request->exhaustive || search->best.count < wanted_count(search))
            continue;
        int64_t to_beat_ns = search->best.items[search->best.count - 1].time_ns;
        while (end > next && queue[end - 1].bound_ns > to_beat_ns)
            end--;
    }
}

/* What would fail every simulation alike. */
static bool check_shared_inputs(const Search *search, Error *error)
{
    const cs_options *options = search->options;
    if (!options->workload.gpus || !options->workload.recipe.global_batch)
        return bad_input(error,
                         "a search needs the job's size; give --gpus N and --global-batch B");
    if (options->workload.recipe.aiob)
        return bad_input(error, "--aiob: its times hold for one layout only; leave it out");
    Pool *scratch = pool_create(search->pool);
    Policy policy;
    bool are_sound =
        policy_from_options(scratch, &options->collective, &policy, error) &&
        topology_build(scratch, &search->cluster->cluster, &options->scenario,
                       (int32_t)options->workload.gpus, (uint64_t)options->seed, error);
    pool_destroy(scratch);
    return are_sound;
}

static bool find_best(Search *search, Error *error)
{
    cs_model model;
    if (!cs_model_describe(search->options, &model, error) || !check_shared_inputs(search, error) ||
        !space_list(search->pool, search->request, search->options, &model, &search->layouts,
                    error))
        return false;
    drop_what_does_not_fit(search);
    if (search->fitting.count == 0)
        return explain_no_fit(search, error);
    simulate_what_may_place(search);
    if (search->best.count > 0)
        return true;
    *error = search->failure;
    return failed_in(error, "no layout could be simulated; the first");
}

static void *run_search(Pool *pool, const void *argument, Error *error)
{
    Search *search = pool_copy(pool, argument, 1, sizeof *search);
    search->pool = pool_create(pool);
    if (!find_best(search, error))
        return NULL;
    cs_document *document = document_begin(pool);
    search_put_json(search, document);
    pool_destroy(search->pool);
    return document_end(document);
}

cs_document *cs_search(const cs_search_request *request, const cs_cluster *cluster,
                       const cs_options *options, cs_error *error)
{
    Search search = {.request = request,
                     .cluster = cluster,
                     .options = options,
                     .capacity_bytes = request->memory_bytes};
    return guard_new_handle(run_search, &search, error);
}
