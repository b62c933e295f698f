#include "studies/calibrate/predictor.h"

#include "collectives/library.h"
#include "collectives/timing/stream_model.h"
#include "collectives/timing/time_bounds.h"
#include "studies/calibrate/sketch.h"
#include "studies/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_KNOWN_BOUNDS = 1 << 13 };

/* One sample's call, with what has been worked out for it. A fit moves one cost at a time, and most
 * costs leave most calls as they are. */
typedef struct {
    Call call;
    Choice choice;
    double link_factors[LINK_FACTOR_COUNT];
    Pool *pool; /* of its pattern; NULL if that is the previous call's */
    Pattern pattern;
    bool crosses_cpu;
    bool is_whole; /* the pattern is not from a sketch */
    Pacing pacing; /* for which `bounds` hold, without the costs that they ignore */
    uint64_t pacing_key;
    TimeBounds bounds;
    bool has_bounds;
    bool is_exact;
} Routed;

typedef struct {
    Choice choice;
    const Sketch *sketch; /* NULL if this choice has none */
} KnownSketch;

struct Predictor {
    Pool *root; /* its own, so that any thread may work in it */
    ARRAY(KnownSketch) sketches;
    Overlaps overlaps;
    /* A fit keeps coming back to where it was, and most links do not limit most calls. */
    HashIndex known_calls;
    ARRAY(TimeBounds) known_bounds;
    Pool *pool; /* of what follows, which holds until a link changes */
    CallTimer *timer;
    Cluster cluster; /* the topology's own copy would not follow the fit */
    Group group;
    Routed *calls; /* by sample; NULL once a link has changed */
    bool has_old_choices;
    bool is_exact; /* the samples hold an exact prediction for `cluster` */
};

void predictor_note_change(Predictor *predictor, bool keeps_routes)
{
    if (!predictor)
        return;
    predictor->is_exact = false;
    if (!keeps_routes)
        predictor->calls = NULL;
}

static bool routes_alike(const Choice *a, const Choice *b)
{
    return a->algorithm == b->algorithm && a->protocol == b->protocol &&
           ((a->channels == b->channels && a->routes == b->routes) || a->algorithm == &DIRECT);
}

static bool choose_calls(Series *series, bool keeps_choices, Error *error)
{
    Predictor *predictor = series->predictor;
    pool_destroy(predictor->pool);
    predictor->pool = NULL; /* in case memory runs out */
    Pool *pool = predictor->pool = pool_create(predictor->root);
    CallTimer *timer =
        call_timer_create(pool, &series->cluster, &series->options, series->gpus, error);
    if (!timer)
        return false;
    for (size_t i = 0; i < predictor->sketches.count; i++) {
        const KnownSketch *known = &predictor->sketches.items[i];
        timer->planner.reaches_switches |=
            known->sketch && kernel_is_nvls(known->choice.algorithm->kernel);
    }
    Routed *calls = pool_array(pool, Routed, series->samples.count);
    for (size_t i = 0; i < series->samples.count; i++) {
        Sample *sample = &series->samples.items[i];
        calls[i].call = (Call){.collective = series->collective, .bytes = sample->bytes};
        if (!keeps_choices || !sample->choice.algorithm) {
            Candidates candidates;
            if (!selection_choose(&timer->planner, &calls[i].call, false, &candidates, error))
                return false;
            sample->choice = candidates.winner->choice;
        }
        calls[i].choice = sample->choice;
    }
    predictor->timer = timer;
    predictor->cluster = *timer->planner.group.cluster;
    predictor->group = timer->planner.group;
    predictor->group.cluster = &predictor->cluster;
    predictor->calls = calls;
    predictor->has_old_choices = keeps_choices;
    return true;
}

static PatternRequest request_for(const Predictor *predictor, const Routed *routed)
{
    return (PatternRequest){.routing = predictor->timer->topology,
                            .group = &predictor->group,
                            .call = &routed->call,
                            .choice = &routed->choice,
                            .link_factors = routed->link_factors};
}

static Pattern whole_pattern(Pool *pool, const Predictor *predictor, const Routed *routed)
{
    PatternRequest request = request_for(predictor, routed);
    return pattern_build(pool, pool, &predictor->timer->workspace, &request);
}

static bool take_from_sketch(Predictor *predictor, Routed *routed)
{
    PatternRequest request = request_for(predictor, routed);
    PatternWorkspace *workspace = &predictor->timer->workspace;
    for (size_t i = 0; i < predictor->sketches.count; i++) {
        const KnownSketch *known = &predictor->sketches.items[i];
        if (routes_alike(&known->choice, &routed->choice) &&
            (!known->sketch || sketch_pattern(routed->pool, known->sketch, &workspace->route,
                                              &request, &routed->pattern)))
            return known->sketch != NULL;
    }
    const Sketch *sketch = sketch_record(predictor->root, workspace, &request);
    array_push(predictor->root, &predictor->sketches, (KnownSketch){routed->choice, sketch});
    return sketch &&
           sketch_pattern(routed->pool, sketch, &workspace->route, &request, &routed->pattern);
}

static bool update_pattern(Predictor *predictor, size_t index, Error *error)
{
    Routed *routed = &predictor->calls[index];
    double factors[LINK_FACTOR_COUNT];
    predictor->group.library->link_factors(&predictor->group, &routed->choice, factors);
    for (int kind = 0; kind < LINK_FACTOR_COUNT; kind++) {
        routed->has_bounds &= factors[kind] == routed->link_factors[kind];
        routed->link_factors[kind] = factors[kind];
    }
    if (routed->has_bounds)
        return true;
    if (index > 0 && routes_alike(&routed[-1].choice, &routed->choice)) {
        routed->pattern = routed[-1].pattern;
        routed->is_whole = routed[-1].is_whole;
        routed->crosses_cpu = routed[-1].crosses_cpu;
        return true;
    }
    if (routed->pool)
        pool_destroy(routed->pool);
    routed->pool = pool_create(predictor->pool);
    /* A file's algorithm is read anew with each topology, so nothing is kept of it. */
    routed->is_whole = routed->choice.algorithm->is_graph || !take_from_sketch(predictor, routed);
    if (routed->is_whole)
        routed->pattern = whole_pattern(routed->pool, predictor, routed);
    routed->crosses_cpu = false;
    for (size_t i = 0; !routed->pattern.obstacle && i < routed->pattern.edges.count; i++)
        routed->crosses_cpu |= routed->pattern.edges.items[i].crosses_cpu;
    return !routed->pattern.obstacle || cannot_finish(error, "%s", routed->pattern.obstacle);
}

static void update_bounds(Pool *pool, Predictor *predictor, Routed *routed, Pacing pacing)
{
    pacing.startup_ns = pacing.finish_ns = 0;
    if (!routed->crosses_cpu)
        pacing.cpu_hop_ns = pacing.cpu_channel_ns_per_byte = 0;
    HashKey key = {routed->pattern.form, pacing_hash((uint64_t)routed->call.bytes, &pacing)};
    if (routed->has_bounds && key.low == routed->pacing_key)
        return;
    if (predictor->known_bounds.count == MOST_KNOWN_BOUNDS) {
        hash_index_clear(&predictor->known_calls);
        predictor->known_bounds.count = 0;
    }
    uint32_t number = hash_index_number_key(&predictor->known_calls, key);
    if (number == predictor->known_bounds.count)
        array_push(
            predictor->root, &predictor->known_bounds,
            time_bounds(pool, &routed->pattern, &pacing, routed->call.bytes, pacing.slice_count));
    routed->pacing = pacing;
    routed->pacing_key = key.low;
    routed->bounds = predictor->known_bounds.items[number];
    routed->has_bounds = true;
    routed->is_exact = false;
}

/* The last whole pattern that a prediction has built. */
typedef struct {
    Pool *pool;
    const Choice *choice;
    Pattern pattern;
} WholePattern;

/* A solo run needs the whole pattern. */
static const Pattern *pattern_to_time(const Predictor *predictor, const Routed *routed,
                                      WholePattern *last)
{
    if (routed->is_whole || !stream_is_in_doubt(&routed->pattern, &routed->pacing, routed->bounds))
        return &routed->pattern;
    if (!last->choice || !routes_alike(last->choice, &routed->choice)) {
        last->choice = &routed->choice;
        last->pattern = whole_pattern(last->pool, predictor, routed);
    }
    return &last->pattern;
}

/* Finds where the stream model's time lies between the bounds. */
static void place_between_bounds(Pool *pool, const Pattern *pattern, Routed *routed, Sample *sample)
{
    StreamTimes times = {.index = {.pool = pool}};
    Plan plan = stream_plan(&times, pool, pattern, &routed->pacing, sample->bytes);
    double flow_ns = plan.flows->slice.work_ns + (double)plan.flows->latency_ns;
    double most_ns = routed->bounds.most_ns;
    double gap_ns = most_ns - routed->bounds.least_ns;
    /* A gap of a few ticks says more about rounding than about the call. */
    sample->share_of_gap = gap_ns > 10 ? fmax(0, fmin(1, (most_ns - flow_ns) / gap_ns)) : 0;
    sample->excess = flow_ns / (most_ns - sample->share_of_gap * gap_ns) - 1;
    routed->is_exact = true;
}

static void predict_sample(Pool *pool, Series *series, size_t index, Effort effort,
                           WholePattern *last)
{
    const Group *group = &series->predictor->group;
    Routed *routed = &series->predictor->calls[index];
    Sample *sample = &series->samples.items[index];
    Pacing pacing = group->library->pacing(group, &routed->call, &routed->choice, &routed->pattern);
    update_bounds(pool, series->predictor, routed, pacing);
    if (effort == EFFORT_EXACT && !routed->is_exact)
        place_between_bounds(pool, pattern_to_time(series->predictor, routed, last), routed,
                             sample);
    TimeBounds bounds = routed->bounds;
    double flow_ns = (bounds.most_ns - sample->share_of_gap * (bounds.most_ns - bounds.least_ns)) *
                     (1 + sample->excess);
    double hidden_ns = (flow_ns - bounds.work_ns) *
                       bench_hidden_fill_share(&series->predictor->overlaps, group, &routed->call,
                                               &routed->choice, series->launching);
    sample->predicted_ns =
        bench_mean_ns(&series->cluster, series->launching,
                      pacing.startup_ns + flow_ns + pacing.finish_ns - hidden_ns);
}

static bool predict(Pool *scratch, Series *series, Effort effort, Error *error)
{
    Predictor *predictor = series->predictor;
    if (effort == EFFORT_EXACT && predictor->has_old_choices)
        predictor->calls = NULL;
    /* Library ideal chooses by timing every candidate, which is slow. */
    bool keeps_choices = effort == EFFORT_QUICK && series->cluster.library == LIBRARY_IDEAL;
    if (!predictor->calls && !choose_calls(series, keeps_choices, error))
        return false;
    predictor->cluster.nccl = series->cluster.nccl;
    WholePattern last = {.pool = scratch};
    for (size_t i = 0; i < series->samples.count; i++) {
        if (!update_pattern(predictor, i, error))
            return false;
        predict_sample(scratch, series, i, effort, &last);
    }
    predictor->is_exact = effort == EFFORT_EXACT;
    return true;
}

typedef struct {
    ARRAY(Series *) series;
    Effort effort;
    Error *error;
    const Series *failed; /* the first in the caller's order */
} Batch;

/* Returns the error, if there is one. */
static void *predict_on_thread(Pool *pool, const void *context, size_t task, Progress progress)
{
    (void)progress;
    const Batch *batch = context;
    if (POOL_EXHAUSTED(batch->series.items[task]->predictor->root))
        pool_give_up(pool);
    Error error;
    Pool *scratch = pool_create(pool);
    bool is_done = predict(scratch, batch->series.items[task], batch->effort, &error);
    pool_destroy(scratch);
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

static void destroy_root(void *root)
{
    pool_destroy(root);
}

static Predictor *predictor_create(Pool *pool)
{
    Predictor *predictor = pool_new(pool, Predictor);
    predictor->root = pool_create(NULL);
    if (!predictor->root)
        pool_give_up(pool);
    pool_adopt(pool, predictor->root, destroy_root);
    predictor->known_calls.pool = predictor->overlaps.pool = predictor->root;
    return predictor;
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

bool series_predict_all(Pool *pool, Series *series, size_t count, const bool *is_wanted,
                        Effort effort, Error *error)
{
    Pool *scratch = pool_create(pool);
    Batch batch = {.effort = effort, .error = error};
    for (size_t s = 0; s < count; s++) {
        if (!series[s].predictor)
            series[s].predictor = predictor_create(pool);
        if ((!is_wanted || is_wanted[s]) && !series[s].predictor->is_exact)
            array_push(scratch, &batch.series, &series[s]);
    }
    bool is_done = true;
    if (batch.series.count > 0) {
        qsort((void *)batch.series.items, batch.series.count, sizeof *batch.series.items,
              compare_sizes);
        ParallelWork work = {batch.series.count,
                             predict_on_thread,
                             note_failure,
                             &batch,
                             series->options.thread_count,
                             {report_no_share, &series->options}};
        is_done = parallel_run(scratch, &work, error);
    }
    pool_destroy(scratch);
    return is_done && (!batch.failed || failed_in(error, "%s", batch.failed->name));
}

bool series_predict(Pool *pool, Series *series, Effort effort, Error *error)
{
    return series_predict_all(pool, series, 1, NULL, effort, error);
}
