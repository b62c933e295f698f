#include "studies/bench/bench.h"

#include "base/quantity.h"
#include "collectives/timing/stream_model.h"
#include "run/call_timer.h"
#include "run/output/summary.h"
#include "studies/bench/bench_time.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { ELEMENT_BYTES = 4, SHARE_ALIGNMENT_BYTES = 16, MOST_SIZES = 100000 };

typedef ARRAY(int64_t) Sizes;

static bool list_sizes(Pool *pool, const cs_bench_request *request, Sizes *sizes, Error *error)
{
    if (request->min_bytes < 0 || request->min_bytes > request->max_bytes ||
        request->max_bytes > SIZE_MAX_BYTES)
        return bad_input(error, "the sizes run from %s to %s; -b must be at most -e",
                         format_size((double)request->min_bytes).text,
                         format_size((double)request->max_bytes).text);
    for (int64_t bytes = request->min_bytes; bytes <= request->max_bytes;) {
        if (sizes->count == MOST_SIZES)
            return bad_input(error, "that is over %d sizes; raise -f or -i", MOST_SIZES);
        array_push(pool, sizes, bytes);
        double grown = fmin((double)bytes * request->factor, 2.0 * SIZE_MAX_BYTES);
        bytes = max_i64(bytes + 1, request->factor > 1
                                       ? (int64_t)grown
                                       : bytes + min_i64(request->step_bytes, SIZE_MAX_BYTES));
    }
    return true;
}

typedef struct {
    Progress caller;
    double done, current, total; /* as effort_of counts */
} SizesProgress;

/* Slices and packets are as many as the bytes. */
static double effort_of(const cs_options *options, int64_t bytes)
{
    return options->collective.fidelity == FIDELITY_STREAM ? 1 : 1 + (double)bytes;
}

static bool report_share_of_sizes(void *context, double share_of_call)
{
    const SizesProgress *sizes = context;
    return progress_goes_on(&sizes->caller,
                            (sizes->done + share_of_call * sizes->current) / sizes->total);
}

static bool time_call(CallTimer *timer, Call call, Launching launching, Overlaps *overlaps,
                      CallTime *time, Error *error)
{
    if (!call_timer_time(timer, call, time, error))
        return false;
    if (!time->choice.algorithm)
        return true;
    const Cluster *cluster = topology_cluster(timer->topology);
    double fill_ns = 0;
    double hidden_share =
        bench_hidden_fill_share(overlaps, &timer->planner.group, &call, &time->choice, launching);
    if (hidden_share > 0) {
        Plan plan = group_planner_plan(&timer->planner, timer->topology,
                                       pool_copy(timer->pool, &call, 1, sizeof call), &time->choice,
                                       FIDELITY_STREAM);
        /* The step model or a fault may make the call shorter or longer than this plan. What a
         * fault adds is no part of the fill. */
        if (!plan.obstacle)
            fill_ns = (double)plan.flows->latency_ns *
                      fmin(1, (double)time->time_ns / stream_plan_alone_ns(&plan));
    }
    time->time_ns = ticks_round(bench_mean_ns(cluster, launching, time->choice.channels,
                                              (double)time->time_ns - hidden_share * fill_ns));
    return true;
}

static int64_t share_count(const CallTimer *timer, Collective collective)
{
    return bench_splits_size(collective) ? timer->rank_count : 1;
}

static bool fill_row(CallTimer *timer, Call call, Launching launching, Overlaps *overlaps,
                     Pool *lasting, cs_bench_row *row, Error *error)
{
    int64_t unit_bytes =
        share_count(timer, call.collective) *
        (bench_splits_size(call.collective) ? SHARE_ALIGNMENT_BYTES : ELEMENT_BYTES);
    call.bytes -= call.bytes % unit_bytes;
    CallTime time;
    if (!time_call(timer, call, launching, overlaps, &time, error))
        return false;
    double algbw_gbs = time.time_ns ? (double)call.bytes / (double)time.time_ns : 0;
    const Algorithm *algorithm = time.choice.algorithm;
    PacketCounts counts = algorithm ? timer->counts : (PacketCounts){0};
    *row = (cs_bench_row){.bytes = call.bytes,
                          .time_ns = time.time_ns,
                          .algbw_gbs = algbw_gbs,
                          .busbw_gbs =
                              algbw_gbs * bench_bus_factor(call.collective, timer->rank_count),
                          .algo = algorithm ? text_copy(lasting, algorithm->name) : "none",
                          .proto = algorithm ? PROTOCOL_NAMES[time.choice.protocol] : "none",
                          .channels = time.choice.channels,
                          .pauses = counts.pauses,
                          .marks = counts.marks,
                          .drops = counts.drops,
                          .data_hops = counts.data_hops};
    return true;
}

static void put_rows(JsonWriter *json, const BenchRows *rows, int64_t shares, bool has_packets)
{
    json_open_array(json, "rows");
    for (size_t i = 0; i < rows->list.count; i++) {
        const cs_bench_row *row = &rows->list.items[i];
        json_open_object(json, NULL);
        json_one_line(json);
        json_put_integer(json, "bytes", row->bytes);
        json_put_integer(json, "count", row->bytes / shares / ELEMENT_BYTES);
        json_put_microseconds(json, "time_us", row->time_ns);
        json_put_number(json, "algbw_gbs", row->algbw_gbs);
        json_put_number(json, "busbw_gbs", row->busbw_gbs);
        json_put_string(json, "algo", row->algo);
        json_put_string(json, "proto", row->proto);
        json_put_integer(json, "channels", row->channels);
        if (has_packets)
            summary_put_packet_counts(json, &(PacketCounts){row->pauses, row->marks, row->drops,
                                                            .data_hops = row->data_hops});
        json_close_object(json);
    }
    json_close_array(json);
}

/* Whether the recipe states this key. It leaves out the rates and latencies that calibrate fits,
 * as a real log does, but keeps those between sites, which calibrate does not fit. */
static bool is_of_shape(const Setting *setting)
{
    SettingType type = setting->type;
    return strncmp(setting->name, "gpu.", strlen("gpu.")) != 0 &&
           strncmp(setting->name, "price.", strlen("price.")) != 0 &&
           (type == SETTING_CHOICE || type == SETTING_COUNT || type == SETTING_FLAG ||
            type == SETTING_TEXT || strstr(setting->name, "oversubscription") ||
            strncmp(setting->name, "sites.", strlen("sites.")) == 0);
}

/* What calibrate must know to repeat the run, as NAME=VALUE. */
static void put_recipe(Pool *pool, JsonWriter *json, const Cluster *cluster, const Policy *policy,
                       const cs_options *given)
{
    const CollectiveOptions *options = policy->options;
    TextList words = {0};
    text_list_note(pool, &words, "base=%s", cluster->preset);
    const Setting *setting;
    for (size_t i = 0; (setting = cluster_key_at(i)); i++) {
        const char *value = is_of_shape(setting) ? cluster_get(pool, cluster, setting->name) : NULL;
        if (value && strcmp(value, cluster_get(pool, cluster->preset_values, setting->name)) != 0)
            text_list_note(pool, &words, "%s=%s", setting->name, value);
    }
    if (given->topology.placement && strcasecmp(given->topology.placement, "random") == 0)
        text_list_note(pool, &words, "placement=random");
    if (given->seed)
        text_list_note(pool, &words, "seed=%lld", (long long)given->seed);
    if (options->algo)
        text_list_note(pool, &words, "algo=%s", options->algo);
    if (options->threshold_bytes)
        text_list_note(pool, &words, "threshold=%lld", (long long)options->threshold_bytes);
    if (options->proto)
        text_list_note(pool, &words, "proto=%s", options->proto);
    for (size_t i = 0; i < policy->variables_in_effect.count; i++)
        text_list_note(pool, &words, "%s", policy->variables_in_effect.items[i]);
    json_put_strings(json, "recipe", &words);
}

/* NCCL's tuner only estimates, and may keep a choice until another is much faster. */
static void warn_of_falls(const CallTimer *timer, const BenchRows *rows)
{
    Pool *pool = timer->policy.pool;
    for (size_t i = 1; i < rows->list.count; i++) {
        const cs_bench_row *row = &rows->list.items[i];
        const cs_bench_row *before = row - 1;
        if (row->time_ns >= before->time_ns * 2 / 3 ||
            (strcmp(before->proto, row->proto) == 0 && strcmp(before->algo, row->algo) == 0))
            continue;
        const char *remedy =
            !algorithms_named(row->algo)
                ? "it changes at a fixed size"
                : text_format(pool, "try --algo %s --proto %s on the sizes just below it",
                              row->algo, row->proto);
        text_list_note(
            pool, timer->policy.warnings,
            "the time falls at %lld bytes because NCCL keeps to %s with %s until there; %s",
            (long long)row->bytes, before->algo, before->proto, remedy);
    }
}

bool bench_run(Pool *pool, const cs_bench_request *request, const Cluster *cluster,
               const cs_options *options, JsonWriter *json, BenchRows *rows, Error *error)
{
    Collective collective;
    Sizes sizes = {0};
    if (!parse_collective(pool, request->collective, &collective, error) ||
        !list_sizes(pool, request, &sizes, error))
        return false;
    CallTimer *timer = call_timer_create(pool, cluster, options, request->gpus, error);
    if (!timer)
        return false;
    int64_t gpus_per_thread = max_i64(1, request->gpus_per_thread);
    if (gpus_per_thread > min_i64(request->gpus, cluster->node.gpus))
        return bad_input(error,
                         "-g: a thread launches only for the GPUs of its own node; give at most %s",
                         format_count(min_i64(request->gpus, cluster->node.gpus)).text);
    Launching launching = {gpus_per_thread, request->iterations > 0 ? request->iterations
                                                                    : DEFAULT_BENCH_ITERATIONS};
    json_put_string(json, "collective", COLLECTIVE_NAMES[collective]);
    json_put_integer(json, "gpus", request->gpus);
    json_put_integer(json, "gpus_per_node", cluster->node.gpus);
    json_put_integer(json, "gpus_per_thread", gpus_per_thread);
    json_put_integer(json, "iterations", launching.iterations);
    json_put_string(json, "gpu", cluster->gpu.name ? cluster->gpu.name : "GPU");
    timer->takes_notes = true;
    timer->planner.group.is_one_process = gpus_per_thread == request->gpus;
    bool has_packets = options->collective.fidelity == FIDELITY_PACKET;
    while (rows->list.count < sizes.count)
        array_push(rows->pool, &rows->list, (cs_bench_row){0});
    Overlaps overlaps = {.pool = pool};
    SizesProgress progress = {.caller = options->progress};
    for (size_t i = 0; i < sizes.count; i++)
        progress.total += effort_of(options, sizes.items[i]);
    timer->progress = (Progress){report_share_of_sizes, &progress};
    for (size_t turn = 0; turn < sizes.count; turn++) {
        /* With packets the largest goes first, as it may be refused for the time it would take. */
        size_t i = has_packets ? sizes.count - 1 - turn : turn;
        progress.done += progress.current;
        progress.current = effort_of(options, sizes.items[i]);
        if (!fill_row(timer, (Call){.collective = collective, .bytes = sizes.items[i]}, launching,
                      &overlaps, rows->pool, &rows->list.items[i], error))
            return false;
    }
    if (cluster->library == LIBRARY_NCCL)
        warn_of_falls(timer, rows);
    if (cluster->library == LIBRARY_NCCL && cluster->node.per_nvlink_domain > 1 &&
        timer->planner.group.island_count > 1 && sizes.count > 0 && sizes.items[0] < 64 << 20)
        text_list_note(timer->policy.pool, timer->policy.warnings,
                       "on the one pair of NVLink racks that is measured, no call takes under 0.45 "
                       "ms, which is not modelled; calibrate before trusting sizes under 64 MiB");
    summary_put_setup(pool, json, timer->topology, options, &timer->policy, &timer->packet_notes);
    put_recipe(pool, json, cluster, &timer->policy, options);
    put_rows(json, rows, share_count(timer, collective), has_packets);
    return true;
}
