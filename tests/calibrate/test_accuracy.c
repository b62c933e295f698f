/* Regression tests of docs/accuracy.md: these measurements shaped the constants and the fit. */
#include "tests/scorecard/nccl_measured.h"
#include "tests/support/command.h"

static SeriesList predicted_series(void)
{
    SeriesList list = {0};
    Error error;
    require(read_series(test_pool(), shared_path("measured"), SERIES_DESCRIBED, &list, &error),
            "%s", error.message);
    for (size_t s = 0; s < list.count; s++)
        require(series_predict(test_pool(), &list.items[s], EFFORT_EXACT, &error), "%s",
                error.message);
    return list;
}

TEST(regression_the_presets_match_the_fitted_series)
{
    SeriesList list = predicted_series();
    Score score = {0};
    for (size_t s = 0; s < list.count; s++)
        score_add(&score, &list.items[s]);
    assert_near(score_of(&score, BAND_LARGE), 0, 0.045);
    assert_near(score_of(&score, BAND_MIDDLE), 0, 0.10);
    assert_near(score_of(&score, BAND_SMALL), 0, 0.10);
}

TEST(the_readme_gives_the_error_with_whole_machines_left_out)
{
    SeriesList list = {0};
    Score score = {0};
    Error error;
    require(read_series(test_pool(), shared_path("measured"), SERIES_DESCRIBED, &list, &error) &&
                take_left_out_values(test_pool(), &list, &error) &&
                predict_and_score(test_pool(), &list, &score, &error),
            "%s", error.message);
    const char *claim = strstr(read_text(SOURCE_DIR "/README.md"),
                               text_format(test_pool(), "%zu nccl-tests sweeps", list.count));
    require(claim, "the README does not count %zu sweeps", list.count);
    for (int band = BAND_LARGE; band >= BAND_SMALL; band--) {
        const char *figure = strstr(claim, text_format(test_pool(), "%% on %s", BAND_NAMES[band]));
        require(figure, "the README has no figure for %s messages", BAND_NAMES[band]);
        while (figure[-1] != ' ')
            figure--;
        assert_near(100 * score_of(&score, (Band)band), strtod(figure, NULL), 0.15);
    }
}

/* Measured by `bench` with the flags and the changes, and predicted with the flags alone. */
static void predict_for_bench(const char *flags, const char *changes, Series *series)
{
    Error error;
    require(series_from_flags(test_pool(), flags, flags, series, &error), "%s", error.message);
    const cJSON *rows =
        json_member(collsim_json("bench %s %s -b 1K -e 1G -f 4", flags, changes), "rows");
    for (const cJSON *row = rows->child; row; row = row->next)
        array_push(test_pool(), &series->samples,
                   (Sample){(int64_t)json_number(row, "bytes"), 1000 * json_number(row, "time_us"),
                            .weight = 1});
    require(series_predict(test_pool(), series, EFFORT_EXACT, &error), "%s", error.message);
}

static void assert_as_measured(const Series *series)
{
    for (size_t i = 0; i < series->samples.count; i++)
        assert_near(series->samples.items[i].predicted_ns, series->samples.items[i].measured_ns, 3);
}

/* The scorecard and the fit take a short cut past the engine. */
TEST(a_series_is_predicted_as_bench_prints_it)
{
    static const char *const FLAGS[] = {
        "allreduce --cluster dgx-h100 --gpus 32",
        "allgather --cluster dgx-a100 --gpus 16",
        "broadcast --cluster dgx-a100 --gpus 8",
        "reduce --cluster dgx-b200 --gpus 16 -g 8",
        "alltoall --cluster dgx-h100 --gpus 16",
        "allreduce --cluster pcie-gen5 --gpus 8 --algo double-tree",
    };
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        Series series;
        predict_for_bench(FLAGS[i], "", &series);
        assert_as_measured(&series);
    }
}

/* The routes are sketched on one cluster, and must then serve another with other links. */
TEST(a_series_follows_its_links_as_bench_does)
{
    static const char *const COLLECTIVES[] = {"allreduce", "allgather", "alltoall"};
    static const char *const CLUSTERS[] = {
        "dgx-h100 --gpus 40",
        "dgx-a100 --gpus 48 --set fabric.leaf_ports=2 --set fabric.routing=ecmp",
        "dgx-a100 --gpus 24 --set fabric.routing=ecmp --set fabric.queue_pairs=2",
        "dgx-h100 --gpus 32 --set fabric.planes=2 --set sites.count=2",
        "dgx-h100 --gpus 64 --set fabric.kind=torus",
        "pcie-gen4 --gpus 16",
        "mi300x --gpus 16",
    };
    for (size_t i = 0; i < COUNT_OF(COLLECTIVES) * COUNT_OF(CLUSTERS); i++) {
        const char *flags =
            text_format(test_pool(), "%s --cluster %s", COLLECTIVES[i % COUNT_OF(COLLECTIVES)],
                        CLUSTERS[i / COUNT_OF(COLLECTIVES)]);
        Series series;
        predict_for_bench(
            flags,
            "--set nic.bandwidth=20GB/s --set nic.latency=4us --set nvlink.efficiency=0.5 --set "
            "pcie.latency=1us --set nccl.network.p2p_efficiency=0.6",
            &series);
        series_set(&series, "nic.bandwidth", 20);
        series_set(&series, "nic.latency", 4000);
        series_set(&series, "nvlink.efficiency", 0.5);
        series_set(&series, "pcie.latency", 1000);
        series_set(&series, "nccl.network.p2p_efficiency", 0.6);
        Error error;
        require(series_predict(test_pool(), &series, EFFORT_EXACT, &error), "%s", error.message);
        assert_as_measured(&series);
    }
}

TEST(a_fit_is_the_same_on_one_core)
{
    const char *folder = scratch_path("");
    run_shell("cd %s && for gpus in 2 4 16; do collsim bench allgather --gpus $gpus -b 1K -e 1G -f "
              "32 --set nvlink.efficiency=0.6 >$gpus.log; done",
              folder);
    const char *fit = "collsim calibrate 2.log 4.log 16.log -o fit.json && cat fit.json";
    Finished on_all = run_shell("cd %s && %s", folder, fit);
    assert_int_equal(on_all.status, 0);
    assert_string_equal(run_shell("cd %s && " ON_ONE_CORE "%s", folder, fit).out, on_all.out);
}

TEST(regression_eight_nodes_of_polaris_predict_hundreds)
{
    SeriesList list = {0};
    Error error;
    require(predict_polaris(test_pool(), shared_path("measured"), &list, &error), "%s",
            error.message);
    const Series *allreduces = list.items + POLARIS_FITTED_COUNT;
    assert_near(series_score(allreduces, 2, BAND_LARGE), 0, 0.15);
    assert_near(series_median_error(test_pool(), allreduces, 2), 0, 0.30);
}

static Series published(const char *id, const char *flags)
{
    SeriesList list = {0};
    Error error;
    array_push(test_pool(), &list, (Series){0});
    require(series_from_flags(test_pool(), id, flags, list.items, &error) &&
                read_points(test_pool(), shared_path("measured"), &list, &error) &&
                read_points(test_pool(), shared_path("measured/more"), &list, &error) &&
                series_predict(test_pool(), list.items, EFFORT_EXACT, &error),
            "%s", error.message);
    return *list.items;
}

static Calibration calibrate(Series *series, size_t count, RowsUsed *used)
{
    Cluster cluster = series->cluster;
    Calibration calibration;
    Error error;
    require(screening_run(test_pool(), &cluster, series, count, (const char *[]){NULL},
                          &calibration, used, &error),
            "%s", error.message);
    for (size_t p = 0; p < calibration.parameter_count; p++) {
        const Parameter *cost = &calibration.parameters[p];
        require(cost->value == cost->expected || cost->uncertainty <= UNDETERMINED_UNCERTAINTY,
                "%s moved, though it is undetermined", cost->key);
    }
    return calibration;
}

static double error_after(const Calibration *calibration, Series *series, Band band)
{
    Error error;
    require(calibration_predict(test_pool(), calibration, series, 1, &error), "%s", error.message);
    return series_error(series, band);
}

#define MGHPCC "allreduce --cluster dgx-h100 --set nccl.version=2.18 "

TEST(an_erratic_log_leaves_a_clean_one_as_it_was)
{
    Series erratic = published("mghpcc-h100-2x8-ar", MGHPCC "--gpus 16 -g 8");
    Series clean =
        published("mghpcc-h100-2x1-ar", MGHPCC "--gpus 2 --set node.gpus=1 --set node.nics=1");
    double before = series_error(&clean, BAND_COUNT);
    RowsUsed used;
    Calibration calibration = calibrate(&erratic, 1, &used);
    assert_int_equal(used, ROWS_LARGEST);
    assert_near(error_after(&calibration, &clean, BAND_COUNT), before, 0.01);
}

TEST(a_sick_run_does_not_drag_a_healthy_one)
{
    Series series[] = {published("aic-h100-1x8-ag", "allgather --cluster dgx-h100 --gpus 8"),
                       published("aic-h100-1x8-rs", "reducescatter --cluster dgx-h100 --gpus 8"),
                       published("aic-h100-1x4-ag", "allgather --cluster dgx-h100 --gpus 4")};
    for (size_t s = 0; s < 2; s++)
        for (size_t i = 0; i < series[s].samples.count; i++)
            series[s].samples.items[i].measured_ns += 300e3;
    double before = series_error(&series[2], BAND_COUNT);
    RowsUsed used[COUNT_OF(series)];
    calibrate(series, COUNT_OF(series), used);
    assert_int_equal(used[2], ROWS_ALL);
    assert_near(series_error(&series[2], BAND_COUNT), before, 0.03);
}

#define AS_A100 "--cluster pcie-gen4 --gpus 2 --set nccl.launch=8us --set nccl.simple.startup=19us"

/* An L40S launches far sooner than an A100, whose costs the fit starts from here. */
TEST(one_test_of_another_gpu_helps_its_other_tests)
{
    Series fitted = published("aic-l40s-1x2-ar", "allreduce " AS_A100);
    Series other = published("aic-l40s-1x2-ag", "allgather " AS_A100);
    double before = series_error(&other, BAND_COUNT);
    RowsUsed used;
    Calibration calibration = calibrate(&fitted, 1, &used);
    assert_near(error_after(&calibration, &other, BAND_COUNT), 0, before / 2);
}

static bool has_moved(const Calibration *calibration, const char *key)
{
    for (size_t p = 0; p < calibration->parameter_count; p++)
        if (strcmp(calibration->parameters[p].key, key) == 0)
            return calibration->parameters[p].value != calibration->parameters[p].expected;
    return false;
}

TEST(a_launching_threads_delays_are_not_the_gpus)
{
    Series fitted = published("sb-a100-1x8-ag", "allgather --cluster dgx-a100 --gpus 8 -g 8");
    Series other = published("aic-a100-1x8-ag", "allgather --cluster dgx-a100 --gpus 8");
    double before = series_error(&other, BAND_SMALL);
    RowsUsed used;
    Calibration calibration = calibrate(&fitted, 1, &used);
    assert_near(error_after(&calibration, &other, BAND_SMALL), before, 0.005);
}

/* It jumps from 9 to 22 us at 64 KiB, but its smallest sizes are steady at 8 us for two GPUs. */
TEST(a_steady_band_counts_though_another_is_erratic)
{
    Series fitted = published("mghpcc-h100-1x2-ar", MGHPCC "--gpus 2 -g 2");
    RowsUsed used;
    calibrate(&fitted, 1, &used);
    assert_within_share(fitted.cluster.nccl.host_launch_ns, 8000.0 / 2, 0.05);
}

/* Faster links would bring more channels, and so also explain it. */
TEST(fast_channels_are_not_taken_for_faster_links)
{
    Series fitted = published("wc-h100-1x4-ar-ll128",
                              "allreduce --cluster dgx-h100 --gpus 4 --proto ll128 -g 4 "
                              "--set nccl.ll128.ring_rate=12.7GB/s");
    RowsUsed used;
    Calibration calibration = calibrate(&fitted, 1, &used);
    assert_false(has_moved(&calibration, "nvlink.bandwidth"));
    assert_true(has_moved(&calibration, "nccl.ll128.ring_rate"));
}

/* Its 1 GiB cross the NICs at 176 GB/s, of a nominal 200. The channels here are too slow for that.
 */
TEST(a_link_is_not_slowed_below_what_the_log_reaches)
{
    Series fitted =
        published("sophia-2x8-ag",
                  "allgather --cluster dgx-a100 --gpus 16 --set nccl.simple.ring_rate=11GB/s");
    RowsUsed used;
    calibrate(&fitted, 1, &used);
    assert_true(fitted.cluster.nic.efficiency * 200 >= 176);
}

#define GB200 "--cluster gb200-nvl72 --gpus "

static void slow_large_rows(Series *series, double slowdown)
{
    for (size_t i = 0; i < series->samples.count; i++)
        if (band_of(series->samples.items[i].bytes) == BAND_LARGE)
            series->samples.items[i].measured_ns *= slowdown;
}

static double others_error(const Calibration *calibration, double slowdown, Band band)
{
    Series others[] = {published("aic-gb200-1x4-ag", "allgather " GB200 "4"),
                       published("aic-gb200-1x4-rs", "reducescatter " GB200 "4"),
                       published("aic-gb200-1x2-ar", "allreduce " GB200 "2")};
    Error error;
    for (size_t s = 0; s < COUNT_OF(others); s++)
        slow_large_rows(&others[s], slowdown);
    require(!calibration ||
                calibration_predict(test_pool(), calibration, others, COUNT_OF(others), &error),
            "%s", error.message);
    return series_score(others, COUNT_OF(others), band);
}

TEST(the_models_own_error_is_not_fitted)
{
    Series fitted = published("aic-gb200-1x4-ar", "allreduce " GB200 "4");
    RowsUsed used;
    Calibration calibration = calibrate(&fitted, 1, &used);
    for (Band band = 0; band < BAND_COUNT; band++)
        assert_true(others_error(&calibration, 1, band) <= others_error(NULL, 1, band) + 1e-4);
}

TEST(a_machine_that_is_slower_than_that_error_is_fitted)
{
    static const double SLOWDOWN = 1.15;
    Series fitted = published("aic-gb200-1x4-ar", "allreduce " GB200 "4");
    slow_large_rows(&fitted, SLOWDOWN);
    RowsUsed used;
    Calibration calibration = calibrate(&fitted, 1, &used);
    assert_true(others_error(&calibration, SLOWDOWN, BAND_LARGE) <
                others_error(NULL, SLOWDOWN, BAND_LARGE) / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regression_the_presets_match_the_fitted_series),
        cmocka_unit_test(an_erratic_log_leaves_a_clean_one_as_it_was),
        cmocka_unit_test(a_sick_run_does_not_drag_a_healthy_one),
        cmocka_unit_test(one_test_of_another_gpu_helps_its_other_tests),
        cmocka_unit_test(a_launching_threads_delays_are_not_the_gpus),
        cmocka_unit_test(a_steady_band_counts_though_another_is_erratic),
        cmocka_unit_test(fast_channels_are_not_taken_for_faster_links),
        cmocka_unit_test(a_link_is_not_slowed_below_what_the_log_reaches),
        cmocka_unit_test(the_models_own_error_is_not_fitted),
        cmocka_unit_test(a_machine_that_is_slower_than_that_error_is_fitted),
        cmocka_unit_test(the_readme_gives_the_error_with_whole_machines_left_out),
        cmocka_unit_test(a_series_is_predicted_as_bench_prints_it),
        cmocka_unit_test(a_series_follows_its_links_as_bench_does),
        cmocka_unit_test(a_fit_is_the_same_on_one_core),
        cmocka_unit_test(regression_eight_nodes_of_polaris_predict_hundreds),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
