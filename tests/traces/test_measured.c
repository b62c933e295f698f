/* Real profiles, against statistics and replays that were worked out by other programs. */
#include "base/io/csv.h"
#include "run/result.h"
#include "tests/support/command.h"
#include "traces/statistics.h"
#include "workloads/file.h"

#include <math.h>
#include <string.h>

static Error error;

/* Each set is read once, since reading takes most of the time. */
static const Workload *load(const char *set)
{
    static ARRAY(const Workload *) loaded;
    const char *path = shared_path(text_format(test_pool(), "traces/%s", set));
    for (size_t i = 0; i < loaded.count; i++)
        if (strcmp(loaded.items[i]->path, path) == 0)
            return loaded.items[i];
    const Workload *workload = workload_read(test_pool(), path, &(WorkloadOptions){0}, &error);
    require(workload, "%s", error.message);
    array_push(test_pool(), &loaded, workload);
    return workload;
}

static const TraceSet *set_of(const char *name)
{
    if (!strstr(name, "sampled"))
        return load(name)->content;
    const TraceSet *set = trace_set_read(
        test_pool(), shared_path(text_format(test_pool(), "traces/%s", name)), &error);
    require(set && set->disagreement, "its thinned-out ranks must not match");
    return set;
}

static double cell(const CsvReader *csv, const char *column)
{
    double number = NAN;
    if (*csv_cell(csv, csv_column(csv, column)))
        require(csv_read_number(csv, csv_column(csv, column), &number, &error), "%s",
                error.message);
    return number;
}

static TracedTimes times_of_row(const CsvReader *csv, const TraceSet *set)
{
    size_t trace = 0;
    while (trace + 1 < set->traces.count && set->traces.items[trace].rank != cell(csv, "rank"))
        trace++;
    int32_t step = set->step_count;
    if (strcmp(csv_cell(csv, csv_column(csv, "step")), "all") != 0)
        step =
            (int32_t)(cell(csv, "step") - (double)set->traces.items[trace].steps.items[0].number);
    assert_in_range(step, 0, set->step_count);
    return traced_times(test_pool(), set, trace)[step];
}

static void check_row(const CsvReader *csv, const TracedTimes *times)
{
    const struct {
        const char *column;
        int64_t value, scale;
    } figures[] = {
        {"span_us", times->span_ns, 1000},
        {"compute_us", times->computing_ns, 1000},
        {"comm_us", times->communication_ns, 1000},
        {"overlap_us", times->overlapped_ns, 1000},
        {"memory_us", times->copying_ns, 1000},
        {"idle_us", times->idle_ns, 1000},
        {"wait_us", times->waiting_ns, 1000},
        {"arrived_last", times->arrived_last, 1},
        {"collectives", times->collectives, 1},
        {"unsized", times->unsized, 1},
        {"allreduce_bytes", times->bytes[COLLECTIVE_ALLREDUCE], 1},
        {"allgather_bytes", times->bytes[COLLECTIVE_ALLGATHER], 1},
        {"reducescatter_bytes", times->bytes[COLLECTIVE_REDUCESCATTER], 1},
        {"alltoall_bytes", times->bytes[COLLECTIVE_ALLTOALL], 1},
        {"broadcast_bytes", times->bytes[COLLECTIVE_BROADCAST], 1},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double expected = cell(csv, figures[i].column);
        double found = (double)figures[i].value / (double)figures[i].scale;
        require(isnan(expected) || fabs(found - expected) <= 1e-3 * expected,
                "line %d: %s is %g, not %g", csv->line, figures[i].column, found, expected);
    }
}

TEST(statistics_are_the_expected_ones)
{
    TextFile file;
    CsvReader csv;
    require(text_file_read(test_pool(), shared_path("traces/expected.csv"), &file, &error) &&
                csv_open(test_pool(), &file, (const char *const[]){"set", NULL}, &csv, &error),
            "%s", error.message);
    int checked = 0;
    while (csv_next_row(&csv, &error) == CSV_ROW) {
        const char *name = csv_cell(&csv, csv_column(&csv, "set"));
        if (strncmp(name, "kineto/", strlen("kineto/")) != 0 || isnan(cell(&csv, "span_us")))
            continue;
        TracedTimes times = times_of_row(&csv, set_of(name));
        check_row(&csv, &times);
        checked++;
    }
    assert_true(checked > 80);
}

TEST(the_slow_host_of_nanogpt_is_named)
{
    const cJSON *culprits = json_member(
        collsim_json("analyze %s --step all", shared_path("traces/kineto/nanogpt-8xh100")),
        "culprits");
    assert_int_equal(cJSON_GetArraySize(culprits), 1);
    assert_near(json_number(culprits->child, "rank"), 1, 0);
    assert_string_equal(json_string(culprits->child, "cause"), "free");
}

typedef struct {
    const char *set;
    const char *cluster; /* NULL if there is no preset for it, or it has no sizes */
    double step_ms, free_change, slower_change;
} KnownReplay;

static const cs_result *replay(const KnownReplay *known, WorkloadOptions flags)
{
    Cluster *cluster = pool_new(test_pool(), Cluster);
    require(cluster_load(test_pool(), known->cluster ? known->cluster : "ideal", cluster, &error),
            "%s", error.message);
    cs_options *options = pool_new(test_pool(), cs_options);
    options->workload = flags;
    const cs_result *result = run_workload(test_pool(), load(known->set), cluster, options, &error);
    require(result, "%s", error.message);
    return result;
}

static double change(const KnownReplay *known, const cs_result *result)
{
    return (double)result->summary.iteration_ns / 1e6 / known->step_ms - 1;
}

static double replayed_in_collectives_ns(const cs_result *result, int32_t rank)
{
    double time_ns = 0;
    for (int32_t step = 0; step < result->simulation.step_count; step++)
        time_ns += (double)simulation_rank(&result->simulation, step, rank)->communication_ns;
    return time_ns;
}

static TracedTimes traced_in_steps(const TraceSet *set, size_t trace)
{
    const TracedTimes *times = traced_times(test_pool(), set, trace);
    TracedTimes sum = {0};
    for (int32_t step = 0; step < set->step_count; step++) {
        sum.communication_ns += times[step].communication_ns;
        sum.waiting_ns += times[step].waiting_ns;
    }
    return sum;
}

static void assert_time_in_collectives(const KnownReplay *known, const cs_result *result,
                                       double share)
{
    const TraceSet *set = set_of(known->set);
    for (size_t i = 0; i < set->traces.count; i++) {
        double traced_ns = (double)traced_in_steps(set, i).communication_ns;
        double replayed_ns = replayed_in_collectives_ns(result, set->traces.items[i].rank);
        require(fabs(replayed_ns / traced_ns - 1) <= share, "%s, rank %zu: %g ns, not %g",
                known->set, i, replayed_ns, traced_ns);
    }
}

static void assert_change_at_speed(const KnownReplay *known, double speed, double expected)
{
    const cs_result *result =
        replay(known, (WorkloadOptions){.collective_times = COLLECTIVE_TIMES_TRACED,
                                        .collective_speed = speed});
    assert_near(change(known, result), expected, fmax(0.002, fabs(expected) / 4));
}

/* The steps are measured. The changes come from an independent replay by the same rules. */
static const KnownReplay KNOWN[] = {
    {"kineto/nanogpt-8xh100", "dgx-h100", 44.0, 0, 0.07},
    {"kineto/nanogpt-rank0", "dgx-h100", 60.8, -0.035, 0.22},
    {"kineto/ddp-a100-rank0", "dgx-a100", 222.4, 0, 0},
    {"kineto/ddp-mi300x-rank0", NULL, 18.8, -0.58, 2.52},
    {"kineto/recsys-a100-rank3", "dgx-a100", 77.9, -0.078, 1.10},
    {"kineto/graphs-a100-rank0", "dgx-a100", 215.2, -0.13, 0.37},
    {"kineto/unsized-v100-rank1", NULL, 348.0, 0, 0.26},
};
static const KnownReplay *const WHOLE_JOB = KNOWN; /* the others are one rank each */

TEST(replays_give_the_step_and_its_changes)
{
    for (const KnownReplay *known = KNOWN; known < KNOWN + COUNT_OF(KNOWN); known++) {
        const cs_result *result =
            replay(known, (WorkloadOptions){.collective_times = COLLECTIVE_TIMES_TRACED});
        assert_near(change(known, result), 0, 0.02);
        assert_time_in_collectives(known, result, 0.05);
        assert_change_at_speed(known, 1e9, known->free_change);
        assert_change_at_speed(known, 0.25, known->slower_change);
        if (known->cluster)
            assert_near(change(known, replay(known, (WorkloadOptions){0})), 0, 0.10);
    }
}

/* Most of that time is waiting. Alone, a rank waits for nobody, which leaves the model itself. */
TEST(the_model_gives_a_whole_jobs_time_in_collectives_and_its_transfers)
{
    assert_time_in_collectives(WHOLE_JOB, replay(WHOLE_JOB, (WorkloadOptions){0}), 0.15);
    const TraceSet *set = set_of(WHOLE_JOB->set);
    TracedTimes traced = traced_in_steps(set, 0);
    KnownReplay alone = {
        text_format(test_pool(), "%s%s", WHOLE_JOB->set, strrchr(set->traces.items[0].path, '/')),
        .cluster = WHOLE_JOB->cluster};
    assert_within_share(replayed_in_collectives_ns(replay(&alone, (WorkloadOptions){0}), 0),
                        (double)(traced.communication_ns - traced.waiting_ns), 0.15);
}

static bool warns_of(const cs_result *result, const char *words)
{
    for (size_t i = 0; i < result->summary.warning_count; i++)
        if (strstr(result->summary.warnings[i], words))
            return true;
    return false;
}

/* Its kernels also hold waiting for peers that have no trace, so they only bound the model. */
TEST(the_model_falls_short_of_a_lone_ranks_time_in_collectives_and_says_so)
{
    for (const KnownReplay *known = WHOLE_JOB + 1; known < KNOWN + COUNT_OF(KNOWN); known++) {
        if (!known->cluster)
            continue;
        const cs_result *result = replay(known, (WorkloadOptions){0});
        assert_true(replayed_in_collectives_ns(result, 0) <
                    (double)traced_in_steps(set_of(known->set), 0).communication_ns);
        assert_true(warns_of(result, "less time in collectives than the trace"));
        assert_true(warns_of(replay(known, (WorkloadOptions){.traced_cluster = known->cluster}),
                             "only repeats the trace"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statistics_are_the_expected_ones),
        cmocka_unit_test(the_slow_host_of_nanogpt_is_named),
        cmocka_unit_test(replays_give_the_step_and_its_changes),
        cmocka_unit_test(the_model_gives_a_whole_jobs_time_in_collectives_and_its_transfers),
        cmocka_unit_test(the_model_falls_short_of_a_lone_ranks_time_in_collectives_and_says_so),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
