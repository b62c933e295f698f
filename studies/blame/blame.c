/*
 * Every figure covers the whole run. A fault keeps its time window in a faster simulation, where it
 * may fall in another step, or after the end. A cause would then get the credit for a fault that
 * it only dodged, so causes are compared on runs without such passing faults.
 */
#include "studies/blame/blame.h"

#include "run/jobs/run.h"
#include "run/output/summary.h"
#include "studies/blame/reruns.h"
#include "topology/faults/fault.h"

#include <string.h>

static const unsigned ALL_GROUPS = (1U << GROUP_KIND_COUNT) - 1;
static const char ALL_FAULTS[] = "faults";
/* Faults that cost more than this share of the run are its verdict. */
static const double LEAST_SHARE_OF_FAULTS = 1.0 / 3;

typedef struct {
    const char *cause;
    const char *what_if;
    /* What `run` saves against `baseline` is taken off the actual run. */
    const Rerun *baseline, *run;
    bool mends_faults;
} Trial;

typedef struct {
    Pool *pool;
    Reruns *reruns;
    const Simulation *actual; /* NULL before it has run, when the variants are a guess */
    const Rerun *whole;
    const Rerun *steady;          /* without the passing faults */
    const Rerun *with_slow_links; /* without those of GPUs; a perfect network mends the others */
    ARRAY(Trial) trials;
    /* Each is the one before without one more cause: the network, the bubble, idle time. */
    const Rerun *perfect, *compute, *busy;
    const Rerun *network_alone;
} Blame;

static void add_trial(Blame *blame, const Rerun *baseline, const Rerun *run, const char *cause,
                      const char *what_if)
{
    array_push(blame->pool, &blame->trials, (Trial){cause, what_if, baseline, run, false});
}

static const Rerun *without_passing_faults(Blame *blame, bool of_links, const Rerun *from,
                                           Error *error)
{
    const TextList *faults = &from->variant.faults;
    TextList kept = {0};
    for (size_t i = 0; i < faults->count; i++) {
        Fault fault;
        if (!fault_read(blame->pool, blame->reruns->placed.healthy, faults->items[i], &fault,
                        error))
            return NULL;
        bool is_passing = fault.start_ns > 0 || fault.end_ns < blame->whole->total_ns;
        if (!is_passing || of_links != (fault.gpu_count == 0))
            array_push(blame->pool, &kept, faults->items[i]);
    }
    return kept.count < faults->count ? reruns_ask_for(blame->reruns, (Variant){.faults = kept})
                                      : from;
}

static bool has_group(const Job *job, GroupKind group)
{
    for (int32_t i = 0; i < job->communicator_count; i++) {
        const Slot *slot = &job->slots[job->communicators[i].slot];
        if (slot->group == group && slot->call_count > 0)
            return true;
    }
    return false;
}

static bool uses_group(const Blame *blame, GroupKind group)
{
    const Job *job = blame->reruns->request.job;
    if (!blame->actual)
        return has_group(job, group);
    for (int32_t step = 0; step < blame->actual->step_count; step++)
        for (int32_t rank = 0; rank < job->rank_count; rank++)
            if (simulation_rank(blame->actual, step, rank)->group_ns[group] > 0)
                return true;
    return false;
}

static void try_network(Blame *blame)
{
    Variant variant = blame->steady->variant;
    variant.free_groups = ALL_GROUPS;
    blame->perfect = reruns_ask_for(blame->reruns, variant);
    add_trial(blame, blame->with_slow_links, blame->perfect, "network", "a perfect network");
    for (GroupKind group = 0; group < GROUP_KIND_COUNT; group++) {
        const char *name = GROUP_KIND_NAMES[group];
        variant.free_groups = 1U << group;
        if (uses_group(blame, group))
            add_trial(blame, blame->steady, reruns_ask_for(blame->reruns, variant), name,
                      text_format(blame->pool, "%s traffic free", name));
    }
}

static const Rerun *without_bubble(Blame *blame, const Rerun *from)
{
    Variant variant = from->variant;
    variant.no_bubble = true;
    return uses_group(blame, GROUP_PP) ? reruns_ask_for(blame->reruns, variant) : from;
}

static bool is_replay(const Blame *blame)
{
    return blame->reruns->request.job->recorded_steps > 0;
}

static const Rerun *without_idle_time(Blame *blame, const Rerun *from)
{
    Variant variant = from->variant;
    variant.no_idle_time = true;
    return is_replay(blame) ? reruns_ask_for(blame->reruns, variant) : from;
}

static void try_waits(Blame *blame)
{
    const Rerun *steady = blame->steady;
    add_trial(blame, steady, without_bubble(blame, steady), "bubble", "no bubble");
    if (is_replay(blame))
        add_trial(blame, steady, without_idle_time(blame, steady), "idle", "no idle time");
}

static void time_each_alone(Blame *blame)
{
    blame->compute = without_bubble(blame, blame->perfect);
    blame->busy = without_idle_time(blame, blame->compute);
    Variant variant = blame->steady->variant;
    variant.no_compute = true;
    blame->network_alone = reruns_ask_for(blame->reruns, variant);
}

static void add_mending(Blame *blame, TextList kept, const char *cause, const char *what_if)
{
    const Rerun *run = reruns_ask_for(blame->reruns, (Variant){.faults = kept});
    array_push(blame->pool, &blame->trials, (Trial){cause, what_if, blame->whole, run, true});
}

static void try_mending(Blame *blame)
{
    const TextList *faults = &blame->whole->variant.faults;
    for (size_t mended = 0; mended < faults->count; mended++) {
        TextList kept = {0};
        for (size_t i = 0; i < faults->count; i++)
            if (i != mended)
                array_push(blame->pool, &kept, faults->items[i]);
        const char *fault = faults->items[mended];
        add_mending(blame, kept, fault, text_format(blame->pool, "%s mended", fault));
    }
    /* One fault can hide another, so that mending either alone gives nothing back. */
    if (faults->count > 1)
        add_mending(blame, (TextList){0}, ALL_FAULTS, "all faults mended");
}

static void try_without_jitter(Blame *blame)
{
    Variant variant = blame->steady->variant;
    variant.no_jitter = true;
    if (blame->reruns->request.options->jitter != 0)
        add_trial(blame, blame->steady, reruns_ask_for(blame->reruns, variant), "jitter",
                  "no jitter");
}

/* Before the run has ended, every fault that has an end is taken to end within it. */
static bool ask_for_variants(Blame *blame, Reruns *reruns, const Simulation *actual, Error *error)
{
    Rerun *whole = pool_new(reruns->pool, Rerun);
    *whole = (Rerun){{.faults = reruns->request.options->topology.faults},
                     actual ? actual->total_ns : TICKS_NEVER,
                     .step_ns = actual ? actual->step_ns : NULL};
    *blame = (Blame){reruns->pool, reruns, actual, .whole = whole};
    blame->with_slow_links = without_passing_faults(blame, false, whole, error);
    if (!blame->with_slow_links)
        return false;
    blame->steady = without_passing_faults(blame, true, blame->with_slow_links, error);
    if (!blame->steady)
        return false;
    try_network(blame);
    try_waits(blame);
    try_mending(blame);
    time_each_alone(blame);
    try_without_jitter(blame);
    return true;
}

static int64_t saved_ns(const Trial *trial)
{
    return trial->baseline->total_ns - trial->run->total_ns;
}

/* How long each cause would take with the others out of the way. */
typedef struct {
    int64_t compute_ns, network_ns, bubble_ns;
    int64_t idle_ns; /* what a replay's copied idle time adds to its compute */
} TimesAlone;

static TimesAlone times_alone(const Blame *blame)
{
    return (TimesAlone){blame->busy->total_ns, blame->network_alone->total_ns,
                        blame->perfect->total_ns - blame->compute->total_ns,
                        blame->compute->total_ns - blame->busy->total_ns};
}

static double saved_share(const Blame *blame, const Trial *trial)
{
    return (double)saved_ns(trial) / (double)max_i64(1, blame->actual->total_ns);
}

/* The one fault that costs enough to be the verdict, or else all of them together, or NULL. */
static const Trial *deciding_fault(const Blame *blame)
{
    const Trial *worst = NULL;
    for (size_t i = 0; i < blame->trials.count; i++) {
        const Trial *trial = &blame->trials.items[i];
        if (trial->mends_faults && saved_share(blame, trial) > LEAST_SHARE_OF_FAULTS &&
            (!worst || (trial->cause != ALL_FAULTS && saved_ns(trial) > saved_ns(worst))))
            worst = trial;
    }
    return worst;
}

static void put_verdict(JsonWriter *json, const Blame *blame)
{
    const Trial *fault = deciding_fault(blame);
    TimesAlone alone = times_alone(blame);
    int64_t longest_ns = max_i64(alone.compute_ns, alone.bubble_ns);
    const char *bound_by = longest_ns > alone.compute_ns ? "pipeline" : "compute";
    if (alone.idle_ns > longest_ns)
        bound_by = "idle";
    if (alone.network_ns > max_i64(longest_ns, alone.idle_ns))
        bound_by = "network";
    Text verdict = {.pool = blame->pool};
    if (!fault)
        text_append(&verdict, "Bound by %s.",
                    strcmp(bound_by, "idle") == 0 ? "idle time, such as waiting for the host"
                                                  : bound_by);
    else if (fault->cause == ALL_FAULTS)
        text_append(&verdict, "Bound by the faults, which together cost %.0f%% of the run.",
                    100 * saved_share(blame, fault));
    else
        text_append(&verdict, "Bound by the fault %s, which costs %.0f%% of the run.", fault->cause,
                    100 * saved_share(blame, fault));
    json_put_string(json, "bound_by", fault ? "fault" : bound_by);
    json_put_string(json, "verdict", verdict.chars);
}

static void put_per_step(JsonWriter *json, const Blame *blame, const char *key, int64_t total_ns)
{
    json_put_microseconds(json, key, total_ns / blame->actual->step_count);
}

static void put_trial(JsonWriter *json, const Blame *blame, const Trial *trial)
{
    const Simulation *actual = blame->actual;
    json_open_object(json, NULL);
    json_one_line(json);
    json_put_string(json, "cause", trial->cause);
    json_put_string(json, "what_if", trial->what_if);
    put_per_step(json, blame, "iteration_us", actual->total_ns - saved_ns(trial));
    json_put_microseconds(json, "saved_us", saved_ns(trial));
    json_put_number(json, "saved_share", saved_share(blame, trial));
    /* Another fault that stays could move to another step, and take its cost along. */
    bool mends_all =
        trial->cause == ALL_FAULTS || actual->request.options->topology.faults.count == 1;
    if (actual->step_count > 1 && trial->mends_faults && mends_all) {
        json_open_array(json, "saved_by_step_us");
        for (int32_t step = 0; step < actual->step_count; step++)
            json_put_microseconds(json, NULL, actual->step_ns[step] - trial->run->step_ns[step]);
        json_close_array(json);
    }
    json_close_object(json);
}

static void put_blame(JsonWriter *json, const Blame *blame)
{
    json_open_object(json, "blame");
    put_verdict(json, blame);
    TimesAlone alone = times_alone(blame);
    put_per_step(json, blame, "compute_alone_us", alone.compute_ns);
    put_per_step(json, blame, "network_alone_us", alone.network_ns);
    put_per_step(json, blame, "bubble_alone_us", alone.bubble_ns);
    if (is_replay(blame))
        put_per_step(json, blame, "idle_alone_us", alone.idle_ns);
    if (blame->steady != blame->whole)
        json_put_string(json, "note",
                        "The other causes are timed without the faults that come and go.");
    json_open_array(json, "causes");
    for (size_t i = 0; i < blame->trials.count; i++)
        put_trial(json, blame, &blame->trials.items[i]);
    json_close_array(json);
    json_close_object(json);
}

typedef struct {
    cs_result *result;
    Reruns reruns;
    Text text;
    JsonWriter json;
} Report;

static Report *start_report(Pool *scratch, cs_result *result)
{
    Report *report = pool_new(scratch, Report);
    *report = (Report){result,
                       {scratch, result->simulation.request, .placed = result->simulation.placed},
                       {.pool = scratch},
                       {.text = &report->text}};
    json_open_object(&report->json, NULL);
    return report;
}

static bool end_report(Report *report, Error *error)
{
    Blame blame;
    if (!ask_for_variants(&blame, &report->reruns, &report->result->simulation, error))
        return false;
    if (!reruns_simulate(&report->reruns, error))
        return failed_in(error, "--blame");
    put_blame(&report->json, &blame);
    json_close_object(&report->json);
    report->result->summary_json = text_copy(report->result->pool, text_string(&report->text));
    return true;
}

static bool blame_job(cs_result *result, Error *error)
{
    Pool *scratch = pool_create(result->pool);
    Report *report = start_report(scratch, result);
    summary_put_run(scratch, &report->json, result);
    bool done = end_report(report, error);
    pool_destroy(scratch);
    return done;
}

bool blame_result(cs_result *result, Error *error)
{
    if (!result->shared)
        return blame_job(result, error);
    for (size_t i = 0; i < result->shared->count; i++)
        if (!blame_job(result->shared->jobs[i].result, error))
            return false;
    result->summary_json = summary_to_json(result->pool, result);
    return true;
}

static bool finish_run(void *context, Progress progress, Error *error)
{
    Report *report = context;
    SimulationRequest *request = &report->result->simulation.request;
    const cs_options *options = request->options;
    cs_options *watched = pool_copy(report->result->pool, options, 1, sizeof *options);
    watched->progress = progress;
    request->options = watched;
    bool done = run_finish(report->result, error);
    watched->progress = options->progress;
    if (done)
        summary_put_run(report->reruns.pool, &report->json, report->result);
    return done;
}

/* Which variants are needed depends on the run, but hardly ever on its outcome. So they are guessed
 * and start at once, and any that the guess missed follow. */
bool blame_while_finishing(cs_result *result, Error *error)
{
    Pool *scratch = pool_create(result->pool);
    Report *report = start_report(scratch, result);
    Blame guess;
    bool done = ask_for_variants(&guess, &report->reruns, NULL, error) &&
                reruns_simulate_beside(&report->reruns, (OwnTask){finish_run, report}, error) &&
                end_report(report, error);
    pool_destroy(scratch);
    return done;
}
