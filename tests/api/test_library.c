/* The public functions against formulas. On `ideal`, a message takes 2 us + its size / 50 GB/s. */
#include "cli/handles.h"
#include "tests/support/command.h"

#include <pthread.h>
#include <string.h>

#define CASE(name) SOURCE_DIR "/tests/cases/" name

static Error error;

static cs_cluster *ideal(void)
{
    return own_cluster(test_pool(), cs_cluster_load("ideal", &error));
}

static cs_options *ring_and(const char *name, const char *value)
{
    cs_options *options = own_options(test_pool(), cs_options_new(&error));
    assert_true(cs_options_set(options, "algo", "ring", &error));
    assert_true(!name || cs_options_set(options, name, value, &error));
    return options;
}

static cs_result *run(const char *path, const cs_options *options)
{
    cs_workload *workload = own_workload(test_pool(), cs_workload_load(path, options, &error));
    cs_result *result = own_result(test_pool(), cs_run(workload, ideal(), options, &error));
    require(result, "%s", error.message);
    return result;
}

static cs_rank_statistics rank_of(const cs_result *result, int64_t rank, int64_t step)
{
    cs_rank_statistics statistics;
    require(cs_result_rank(result, rank, step, &statistics, &error), "%s", error.message);
    return statistics;
}

static void assert_refused(bool done, const char *cause)
{
    assert_false(done);
    assert_int_equal(cs_error_status(&error), CS_BAD_INPUT);
    assert_contains(cs_error_message(&error), cause);
}

TEST(a_pipeline_stage_waits_for_the_stages_around_it)
{
    cs_result *result = run(CASE("pipeline.txt"), NULL);
    assert_within_share((double)cs_result_iteration_ns(result), 330e6, 1e-3);
    assert_int_equal(cs_result_rank_count(result), 4);
    for (int rank = 0; rank < 4; rank++) {
        cs_rank_statistics times = rank_of(result, rank, CS_LAST_STEP);
        assert_int_equal(times.computing_ns, 240000000);
        assert_within_share((double)times.bubble_ns, 90e6 - 20e6 * rank, 1e-2);
        assert_int_equal(times.stage_ns + times.bubble_ns, times.end_ns);
        assert_int_equal(times.not_overlapped_excl_receive_ns + times.bubble_ns,
                         times.not_overlapped_ns);
        assert_true(times.pp_ns >= times.bubble_ns);
    }
}

TEST(each_step_and_each_kind_of_group_has_its_own_times)
{
    cs_result *result = run(CASE("overlap-exposed.txt"), ring_and("iterations", "3"));
    assert_int_equal(cs_result_step_count(result), 3);
    for (int step = 0; step < 3; step++) {
        cs_rank_statistics times = rank_of(result, 2, step);
        assert_int_equal(times.start_ns, step * 8012000);
        assert_int_equal(times.communication_ns, 6012000);
        assert_int_equal(times.dp_ns, 6012000);
        assert_int_equal(times.overlapped_ns, 2000000);
        assert_int_equal(times.not_overlapped_ns, 4012000);
        assert_int_equal(times.free_ns + times.tp_ns + times.cp_ns + times.ep_ns, 0);
    }
    assert_int_equal(rank_of(result, 0, CS_LAST_STEP).end_ns, 3 * 8012000);
    assert_int_equal(rank_of(run(CASE("experts.txt"), ring_and(NULL, NULL)), 0, 0).ep_ns, 3002000);

    cs_rank_statistics times;
    assert_refused(cs_result_rank(result, 4, 0, &times, &error), "no rank 4; give 0 to 3");
    assert_refused(cs_result_rank(result, -1, 0, &times, &error), "no rank -1");
    assert_refused(cs_result_rank(result, 0, 3, &times, &error), "no step 3; give 0 to 2");
}

TEST(the_summary_splits_the_iteration)
{
    const cs_summary *summary =
        cs_result_summary(run(CASE("overlap-exposed.txt"), ring_and(NULL, NULL)));
    assert_int_equal(summary->iteration_ns, 8012000);
    assert_int_equal(summary->computing_ns, 4000000);
    assert_int_equal(summary->exposed_ns, 4012000);
    assert_int_equal(summary->overlapped_ns, 2000000);
    for (size_t i = 0; i < summary->group_count; i++) {
        cs_group_time exposed = summary->exposed_by_group[i];
        assert_int_equal(exposed.time_ns, strcmp(exposed.group, "dp") == 0 ? 4012000 : 0);
    }
    assert_int_equal(summary->step_tokens + summary->peak_bytes, 0);
}

TEST(a_bench_gives_its_rows_as_numbers)
{
    cs_bench_request request = {"allgather", 4, 1000000, 2000000, .factor = 2};
    cs_document *bench =
        own_document(test_pool(), cs_bench(&request, ideal(), ring_and(NULL, NULL), &error));
    const cs_bench_row *row = cs_bench_row_at(bench, 1);
    assert_int_equal(row->bytes, 2000000);
    assert_near((double)row->time_ns, 3 * (2000 + 500000 / 50.0), 2);
    assert_string_equal(row->algo, "ring");
    assert_null(cs_bench_row_at(bench, 2));
    assert_null(cs_search_layout_at(bench, 0));
}

TEST(one_collective_takes_what_the_ring_formula_says)
{
    const cs_cluster *cluster = ideal();
    const cs_options *ring = ring_and(NULL, NULL);
    int64_t time_ns;
    for (int64_t gpus = 1; gpus <= 9; gpus++) {
        double pass_ns = (double)(gpus - 1) * (2000 + 1e9 / (double)gpus / 50);
        assert_true(
            cs_time_collective("allreduce", gpus, 1000000000, cluster, ring, &time_ns, &error));
        assert_near((double)time_ns, 2 * pass_ns, 10);
        assert_true(
            cs_time_collective("allgather", gpus, 1000000000, cluster, ring, &time_ns, &error));
        assert_near((double)time_ns, pass_ns, 10);
    }
    assert_refused(cs_time_collective("gossip", 4, 8, cluster, ring, &time_ns, &error),
                   "not a collective");
    assert_refused(cs_time_collective("reduce", 0, 8, cluster, ring, &time_ns, &error), "GPUs");
    assert_refused(cs_time_collective("reduce", 4, -8, cluster, ring, &time_ns, &error), "size");
    assert_false(cs_time_collective("allreduce", 4, 8, cluster, ring_and("fault", "nic:3:down"),
                                    &time_ns, &error));
    assert_int_equal(cs_error_status(&error), CS_CANNOT_FINISH);
}

TEST(the_analysis_of_a_result_names_the_slow_rank)
{
    cs_result *result = run(CASE("tensor-parallel.txt"), ring_and("fault", "gpu:5:slow=2"));
    assert_int_equal(rank_of(result, 5, 0).tp_ns, 6120000);
    assert_int_equal(rank_of(result, 4, 0).tp_ns, 16120000);
    cs_analysis *analysis = cs_result_analyze(result, &error);
    assert_contains(cs_analysis_json(analysis, CS_VIEW_TP, &error), "Rank 5 (dp1-tp1) is slow");
    assert_int_equal(cs_analysis_view_size(analysis, CS_VIEW_DP), 4);
    assert_refused(cs_analysis_json(analysis, (cs_view)99, &error), "no such view");
    cs_analysis_free(analysis);
}

TEST(a_result_outlives_its_inputs_and_ignores_later_changes_to_them)
{
    cs_cluster *cluster = cs_cluster_load("ideal", &error);
    cs_options *options = cs_options_new(&error);
    assert_true(cs_options_set(options, "algo", "ring", &error));
    assert_true(cs_options_set(options, "fault", "gpu:5:slow=2", &error));
    cs_workload *workload = cs_workload_load(CASE("tensor-parallel.txt"), options, &error);
    cs_result *orphan = own_result(test_pool(), cs_run(workload, cluster, options, &error));
    assert_true(cs_cluster_set(cluster, "nic.bandwidth", "1GB/s", &error));
    assert_true(cs_options_set(options, "fault", "gpu:0:hang", &error));
    cs_workload_free(workload);
    cs_options_free(options);
    cs_cluster_free(cluster);

    cs_result *cared_for = run(CASE("tensor-parallel.txt"), ring_and("fault", "gpu:5:slow=2"));
    assert_true(cs_result_blame(orphan, &error) && cs_result_blame(cared_for, &error));
    assert_string_equal(cs_result_json(orphan), cs_result_json(cared_for));
    cs_outputs outputs = {.folder = scratch_path("run"), .trace_path = scratch_path("trace.json")};
    assert_non_null(own_document(test_pool(), cs_result_write(orphan, &outputs, &error)));
    assert_contains(read_text(scratch_path("run/cluster.json")), "\"50GB/s\"");
}

/* The last window outlasts the run, which the variants that start beside it cannot know. */
TEST(blame_beside_the_run_equals_blame_after_it)
{
    const char *const faults[] = {"gpu:5:slow=2", "gpu:5:slow=2@1us-1ms", "gpu:5:slow=2@0s-9999s"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        cs_options *options = ring_and("fault", faults[i]);
        cs_result *after = run(CASE("tensor-parallel.txt"), options);
        assert_true(cs_result_blame(after, &error));
        cs_workload *workload = own_workload(
            test_pool(), cs_workload_load(CASE("tensor-parallel.txt"), options, &error));
        for (int64_t threads = 1; threads <= 3; threads++) {
            cs_options_set_threads(options, threads);
            cs_result *beside =
                own_result(test_pool(), cs_run_with_blame(workload, ideal(), options, &error));
            require(beside, "%s", error.message);
            assert_string_equal(cs_result_json(beside), cs_result_json(after));
        }
    }
}

TEST(blame_beside_a_run_that_hangs_gives_the_error_of_the_run)
{
    cs_options *options = ring_and("fault", "gpu:5:hang");
    cs_workload *workload =
        own_workload(test_pool(), cs_workload_load(CASE("tensor-parallel.txt"), options, &error));
    assert_null(cs_run(workload, ideal(), options, &error));
    assert_contains(error.message, "rank 5 hangs");
    for (int64_t threads = 1; threads <= 3; threads++) {
        Error beside = {0};
        cs_options_set_threads(options, threads);
        assert_null(cs_run_with_blame(workload, ideal(), options, &beside));
        assert_string_equal(beside.message, error.message);
    }
}

typedef struct {
    pthread_t caller;
    int reports_allowed;
    bool has_refused, was_misled;
} Stopper;

static bool report_until_stopped(void *context, double share_done)
{
    Stopper *stopper = context;
    stopper->was_misled |=
        !pthread_equal(pthread_self(), stopper->caller) || !(share_done >= 0 && share_done <= 1);
    stopper->has_refused |= stopper->reports_allowed-- <= 0;
    return !stopper->has_refused;
}

TEST(blame_beside_the_run_stops_at_whichever_report_is_refused)
{
    cs_options *options = ring_and("fault", "gpu:5:slow=2@0s-9999s");
    cs_workload *workload =
        own_workload(test_pool(), cs_workload_load(CASE("tensor-parallel.txt"), options, &error));
    for (int64_t threads = 1; threads <= 3; threads++) {
        cs_options_set_threads(options, threads);
        cs_result *result = NULL;
        for (int allowed = 0; !result; allowed++) {
            Stopper stopper = {pthread_self(), .reports_allowed = allowed};
            cs_options_set_progress(options, report_until_stopped, &stopper);
            result = own_result(test_pool(), cs_run_with_blame(workload, ideal(), options, &error));
            assert_false(stopper.was_misled);
            assert_int_equal(result == NULL, stopper.has_refused);
            assert_true(allowed > 0 || !result);
            if (!result)
                assert_contains(error.message, "interrupted");
        }
    }
}

TEST(null_is_refused_by_name_and_needs_no_error)
{
    const cs_cluster *cluster = ideal();
    assert_refused(cs_run(NULL, cluster, NULL, &error), "cs_run: workload is NULL");
    assert_refused(cs_cluster_load(NULL, &error), "preset_or_path is NULL");
    assert_refused(cs_cluster_set(NULL, "node.gpus", "4", &error), "cluster is NULL");
    assert_refused(cs_options_set(ring_and(NULL, NULL), "algo", NULL, &error), "value is NULL");
    assert_refused(cs_workload_load(NULL, NULL, &error), "path is NULL");
    assert_refused(cs_analyze(NULL, NULL, &error), "path is NULL");
    assert_refused(cs_result_analyze(NULL, &error), "result is NULL");
    assert_refused(cs_topo_describe(NULL, cluster, NULL, &error), "request is NULL");
    assert_refused(cs_bench(&(cs_bench_request){0}, cluster, NULL, &error), "collective is NULL");
    assert_refused(cs_generate(NULL, NULL, &error), "cluster is NULL");
    assert_refused(cs_search(&(cs_search_request){0}, cluster, NULL, &error), "--");
    assert_refused(cs_calibrate(&(cs_calibrate_request){0}, NULL, &error), "-o");
    assert_null(cs_run(NULL, NULL, NULL, NULL));
    assert_null(cs_cluster_load("no-such-preset", NULL));
    assert_false(
        cs_result_rank(run(CASE("pipeline.txt"), NULL), 9, 0, &(cs_rank_statistics){0}, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipeline_stage_waits_for_the_stages_around_it),
        cmocka_unit_test(each_step_and_each_kind_of_group_has_its_own_times),
        cmocka_unit_test(the_summary_splits_the_iteration),
        cmocka_unit_test(a_bench_gives_its_rows_as_numbers),
        cmocka_unit_test(one_collective_takes_what_the_ring_formula_says),
        cmocka_unit_test(the_analysis_of_a_result_names_the_slow_rank),
        cmocka_unit_test(a_result_outlives_its_inputs_and_ignores_later_changes_to_them),
        cmocka_unit_test(blame_beside_the_run_equals_blame_after_it),
        cmocka_unit_test(blame_beside_a_run_that_hangs_gives_the_error_of_the_run),
        cmocka_unit_test(blame_beside_the_run_stops_at_whichever_report_is_refused),
        cmocka_unit_test(null_is_refused_by_name_and_needs_no_error),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
