#include "studies/calibrate/predictor.h"

#include "base/hash.h"
#include "collectives/library.h"
#include "collectives/timing/stream_model.h"
#include "collectives/timing/time_bounds.h"
#include "studies/calibrate/sketch.h"

#include <math.h>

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
    HashIndex placed_calls;
    ARRAY(BetweenBounds) known_places;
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
    timer->planner.group.is_one_process = series->launching.gpus_per_thread == series->gpus;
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
}

/* The last whole pattern that a prediction has built. */
typedef struct {
    Pool *pool;
    const Choice *choice;
    Pattern pattern;
    uint64_t links_key; /* a hash of the links' rates; 0 until it is needed */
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
static BetweenBounds place_between_bounds(Pool *pool, const Pattern *pattern, const Routed *routed)
{
    StreamTimes times = {.index = {.pool = pool}};
    Plan plan = stream_plan(&times, pool, pattern, &routed->pacing, routed->call.bytes);
    double flow_ns = plan.flows->slice.work_ns + (double)plan.flows->latency_ns;
    double most_ns = routed->bounds.most_ns;
    double gap_ns = most_ns - routed->bounds.least_ns;
    /* A gap of a few ticks says more about rounding than about the call. */
    double share = gap_ns > 10 ? fmax(0, fmin(1, (most_ns - flow_ns) / gap_ns)) : 0;
    return (BetweenBounds){share, flow_ns / (most_ns - share * gap_ns) - 1};
}

/* A sketch's form leaves out the links that limit no bound, but a solo run may feel them. */
static BetweenBounds exact_place(Pool *pool, Predictor *predictor, const Routed *routed,
                                 WholePattern *last)
{
    if (!last->links_key) {
        LinkTable links = topology_links(predictor->timer->topology);
        last->links_key = hash_bytes(links.bytes_per_ns, links.count * sizeof(double));
    }
    uint64_t factors_key = hash_bytes(routed->link_factors, sizeof routed->link_factors);
    HashKey key = {hash_mix(hash_mix(routed->pattern.form, last->links_key), factors_key),
                   routed->pacing_key};
    uint32_t number = hash_index_number_key(&predictor->placed_calls, key);
    if (number == predictor->known_places.count) {
        BetweenBounds place =
            place_between_bounds(pool, pattern_to_time(predictor, routed, last), routed);
        array_push(predictor->root, &predictor->known_places, place);
    }
    return predictor->known_places.items[number];
}

static void predict_sample(Pool *pool, Series *series, size_t index, Effort effort,
                           WholePattern *last)
{
    const Group *group = &series->predictor->group;
    Routed *routed = &series->predictor->calls[index];
    Sample *sample = &series->samples.items[index];
    Pacing pacing = group->library->pacing(group, &routed->call, &routed->choice, &routed->pattern);
    update_bounds(pool, series->predictor, routed, pacing);
    if (effort == EFFORT_EXACT)
        sample->place = exact_place(pool, series->predictor, routed, last);
    TimeBounds bounds = routed->bounds;
    double flow_ns =
        (bounds.most_ns - sample->place.share_of_gap * (bounds.most_ns - bounds.least_ns)) *
        (1 + sample->place.excess);
    double hidden_ns = (flow_ns - bounds.work_ns) *
                       bench_hidden_fill_share(&series->predictor->overlaps, group, &routed->call,
                                               &routed->choice, series->launching);
    sample->predicted_ns =
        bench_mean_ns(&series->cluster, series->launching, routed->choice.channels,
                      pacing.startup_ns + flow_ns + pacing.finish_ns - hidden_ns);
}

bool predictor_predict(Pool *pool, Series *series, Effort effort, Error *error)
{
    Predictor *predictor = series->predictor;
    if (predictor->is_exact)
        return true;
    if (effort == EFFORT_EXACT && predictor->has_old_choices)
        predictor->calls = NULL;
    /* Library ideal chooses by timing every candidate, which is slow. */
    bool keeps_choices = effort == EFFORT_QUICK && series->cluster.library == LIBRARY_IDEAL;
    if (!predictor->calls && !choose_calls(series, keeps_choices, error))
        return false;
    predictor->cluster.nccl = series->cluster.nccl;
    WholePattern last = {.pool = pool_create(pool)};
    size_t i = 0;
    for (; i < series->samples.count && update_pattern(predictor, i, error); i++)
        predict_sample(last.pool, series, i, effort, &last);
    pool_destroy(last.pool);
    predictor->is_exact = effort == EFFORT_EXACT && i == series->samples.count;
    return i == series->samples.count;
}

static void destroy_root(void *root)
{
    pool_destroy(root);
}

Predictor *predictor_create(Pool *pool)
{
    Predictor *predictor = pool_new(pool, Predictor);
    predictor->root = pool_create(NULL);
    if (!predictor->root)
        pool_give_up(pool);
    pool_adopt(pool, predictor->root, destroy_root);
    predictor->known_calls.pool = predictor->placed_calls.pool = predictor->root;
    predictor->overlaps.pool = predictor->root;
    return predictor;
}

Pool *predictor_pool(const Predictor *predictor)
{
    return predictor->root;
}

bool predictor_is_exact(const Predictor *predictor)
{
    return predictor->is_exact;
}
