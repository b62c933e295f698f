/* Calibrating on what `collsim bench` wrote gives back the cluster that it ran on. */
#include "studies/calibrate/series.h"
#include "tests/support/command.h"
#include "tests/support/json_compare.h"
#include "tests/support/random_cluster.h"

#include <math.h>
#include <string.h>

/* `words` are "PRESET KEY=VALUE ...", and `runs` ends with NULL. */
static const char *write_log(const char *words, const char *const *runs)
{
    Text flags = {.pool = test_pool()};
    for (const char *at = words; *at; at++)
        text_append(&flags, *at == ' ' ? " --set%c" : "%c", *at);
    Text log = {.pool = test_pool()};
    for (; *runs; runs++)
        text_append(
            &log, "%s",
            run_shell("collsim bench %s -f 4 --cluster %s", *runs, text_string(&flags)).out);
    return scratch_file("bench.log", text_string(&log));
}

static const cJSON *calibrate(const char *log, const char *flags, Cluster *fitted)
{
    const cJSON *result =
        collsim_json("calibrate %s %s -o %s", log, flags, scratch_path("fitted.json"));
    Error error;
    require(cluster_load(test_pool(), scratch_path("fitted.json"), fitted, &error), "%s",
            error.message);
    return result;
}

static bool lists(const cJSON *strings, const char *wanted)
{
    for (const cJSON *item = strings->child; item; item = item->next)
        if (strcmp(cJSON_GetStringValue(item), wanted) == 0)
            return true;
    return false;
}

/* The changed keys must come back, and no other may stray unless it is called undetermined. */
static void check_recovery(const char *words, const char *const *runs)
{
    Cluster fitted;
    const cJSON *result = calibrate(write_log(words, runs), "", &fitted);
    assert_true(json_number(json_member(result, "error_before"), "mean_percent") > 2);
    assert_near(json_number(json_member(result, "error_after"), "mean_percent"), 0, 0.05);
    Cluster *truth = cluster_from_words(test_pool(), words);
    const Setting *key;
    for (size_t i = 0; (key = cluster_key_at(i)); i++) {
        if (key->type >= SETTING_NUMBER && key->type <= SETTING_BANDWIDTH) {
            double found = cluster_number(&fitted, key->name);
            double expected = cluster_number(truth, key->name);
            bool may_stray =
                !strstr(words, key->name) && lists(json_member(result, "undetermined"), key->name);
            require(fabs(found - expected) <= (may_stray ? 0.2 : 0.02) * fabs(expected),
                    "%s is %g, not %g", key->name, found, expected);
        } else {
            assert_string_equal(cluster_get(test_pool(), &fitted, key->name),
                                cluster_get(test_pool(), truth, key->name));
        }
    }
}

static const char *const TWO_SCALES[] = {"allreduce --gpus 8", "allgather --gpus 2",
                                         "allgather --gpus 16", NULL};

TEST(links_are_recovered)
{
    check_recovery("dgx-h100 nic.bandwidth=300Gb/s nic.latency=3us nvlink.latency=1us", TWO_SCALES);
    check_recovery("dgx-a100 nvlink.bandwidth=600GB/s nic.bandwidth=100Gb/s node.nics=4",
                   TWO_SCALES);
    check_recovery("pcie-gen4 pcie.bandwidth=16GB/s", (const char *[]){"allgather --gpus 4", NULL});
}

TEST(costs_are_recovered)
{
    check_recovery(
        "dgx-h100 nvlink.efficiency=0.7 nic.efficiency=0.7 nccl.launch=7us nccl.ll.hop=0.5us "
        "nccl.ll.network_hop=6us",
        (const char *[]){"allreduce --gpus 8", "allgather --gpus 2", "allgather --gpus 16",
                         "allreduce --gpus 32", NULL});
}

TEST(the_log_carries_its_seed_placement_and_sites)
{
    check_recovery("dgx-a100 nic.bandwidth=100Gb/s fabric.kind=fat-tree fabric.leaf_ports=8 "
                   "fabric.routing=ecmp",
                   (const char *[]){"allgather --gpus 32 --seed 3 --placement random", NULL});
    check_recovery(
        "dgx-a100 nic.bandwidth=100Gb/s sites.count=2 sites.latency=20us sites.bandwidth=1600Gb/s",
        (const char *[]){"allgather --gpus 16", NULL});
}

TEST(the_log_carries_what_was_forced)
{
    check_recovery("dgx-h100 nccl.host_launch=20us",
                   (const char *[]){"allreduce --gpus 8 -g 4 --algo ring --proto ll128",
                                    "broadcast --gpus 8 -n 3", NULL});
}

TEST(one_node_leaves_the_network_undetermined)
{
    Cluster fitted;
    const char *log =
        write_log("dgx-h100 nvlink.efficiency=0.6", (const char *[]){"allgather --gpus 8", NULL});
    const cJSON *undetermined = json_member(calibrate(log, "", &fitted), "undetermined");
    assert_true(lists(undetermined, "nic.efficiency"));
    assert_true(lists(undetermined, "nccl.p2p.rate"));
    assert_false(lists(undetermined, "nvlink.efficiency"));
}

TEST(a_key_that_is_set_is_held)
{
    Cluster fitted;
    const char *log =
        write_log("dgx-h100 nccl.launch=9us", (const char *[]){"allgather --gpus 4", NULL});
    calibrate(log, "--set nccl.launch=2us", &fitted);
    assert_near(fitted.nccl.launch_ns, 2000, 0);
}

TEST(a_checked_log_is_predicted_but_not_fitted)
{
    Cluster fitted;
    const char *large = scratch_file(
        "large.log", run_shell("collsim bench allgather --gpus 100000 -b 1G -e 1G --algo ring "
                               "--set node.nics=1 --set nccl.launch=1s")
                         .out);
    assert_true(strlen(read_text(large)) < 2000);
    const char *log = write_log("dgx-h100", (const char *[]){"allgather --gpus 4", NULL});
    const cJSON *result = calibrate(log, text_format(test_pool(), "--check %s", large), &fitted);
    const cJSON *checked = json_member(result, "series")->child->next;
    assert_near(json_number(checked, "gpus"), 100000, 0);
    assert_true(json_number(json_member(checked, "error_after"), "mean_percent") > 10);
    assert_near(fitted.nccl.launch_ns, cluster_from_words(test_pool(), "dgx-h100")->nccl.launch_ns,
                0);
}

TEST(a_checked_log_that_the_fit_cannot_help_is_named)
{
    Cluster fitted;
    const char *sends = scratch_file(
        "sends.log", run_shell("collsim bench sendrecv --gpus 4 --set nccl.p2p.rate=5GB/s").out);
    const char *log = write_log("dgx-h100", (const char *[]){"allgather --gpus 4", NULL});
    const cJSON *result = calibrate(log, text_format(test_pool(), "--check %s", sends), &fitted);
    assert_contains(json_at(result, "warnings.0")->valuestring,
                    "as before: the fitted logs show no");
}

TEST(bad_requests_are_refused)
{
    const char *h100 = scratch_file("h100.log", run_shell("collsim bench allgather --gpus 4").out);
    const char *a100 = write_log("dgx-a100", (const char *[]){"allgather --gpus 4", NULL});
    const char *out = scratch_path("out.json");
    assert_contains(collsim_refusal(2, "calibrate %s", h100), "add -o");
    assert_contains(collsim_refusal(2, "calibrate %s -o %s", h100, h100), "name another file");
    assert_contains(collsim_refusal(2, "calibrate %s %s -o %s", h100, a100, out),
                    "one kind of machine");
    assert_contains(collsim_refusal(2, "calibrate %s --set nic.bandwith=1GB/s -o %s", h100, out),
                    "nic.bandwidth");
}

TEST(one_rank_a_node_leaves_the_inside_of_the_node_alone)
{
    Cluster fitted;
    const cJSON *result =
        calibrate(shared_path("measured/raw/h100_10node_five_tests.log"), "", &fitted);
    assert_int_equal(fitted.node.gpus, 8);
    assert_int_equal(fitted.node.nics, 8);
    assert_contains(json_at(result, "warnings.0")->valuestring, "1 of a node's 8 GPUs");
    assert_contains(json_at(result, "warnings.1")->valuestring, "only the network is fitted");
    static const char *const TESTS[] = {"allreduce", "allgather", "alltoall"};
    for (size_t i = 0; i < COUNT_OF(TESTS); i++) {
        const char *bench = text_format(test_pool(), "bench %s --gpus 8 -f 32", TESTS[i]);
        const cJSON *ours = collsim_json("%s --cluster %s", bench, scratch_path("fitted.json"));
        assert_true(cJSON_Compare(json_member(ours, "rows"),
                                  json_member(collsim_json("%s", bench), "rows"), true));
    }
}

TEST(a_node_shrinks_only_by_request_or_with_a_warning)
{
    Cluster fitted;
    const char *log = shared_path("measured/raw/h100_10node_five_tests.log");
    calibrate(log, "--set node.gpus=1", &fitted);
    assert_int_equal(fitted.node.gpus, 1);
    const cJSON *result = calibrate(log, "--set node.interconnect=nvlink-mesh", &fitted);
    assert_contains(json_at(result, "warnings.0")->valuestring, "the file has node.gpus=1");
}

TEST(fewer_nics_are_told_from_slower_links)
{
    /* Only the rows, as a real log says nothing of the NICs. */
    const char *log = scratch_file(
        "rows.log",
        run_shell("collsim bench allreduce --gpus 32 -b 2M -f 8 --set node.nics=4 | grep -v '^#'")
            .out);
    Cluster fitted;
    const cJSON *result =
        calibrate(log, "--cluster dgx-h100 --collective allreduce --gpus 32", &fitted);
    assert_int_equal(fitted.node.nics, 4);
    assert_near(cluster_number(&fitted, "pcie.bandwidth"), 63, 0);
    assert_contains(json_at(result, "warnings.0")->valuestring, "node.nics=8 with slower links");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_are_recovered),
        cmocka_unit_test(costs_are_recovered),
        cmocka_unit_test(the_log_carries_what_was_forced),
        cmocka_unit_test(the_log_carries_its_seed_placement_and_sites),
        cmocka_unit_test(one_node_leaves_the_network_undetermined),
        cmocka_unit_test(a_key_that_is_set_is_held),
        cmocka_unit_test(a_checked_log_is_predicted_but_not_fitted),
        cmocka_unit_test(a_checked_log_that_the_fit_cannot_help_is_named),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(one_rank_a_node_leaves_the_inside_of_the_node_alone),
        cmocka_unit_test(a_node_shrinks_only_by_request_or_with_a_warning),
        cmocka_unit_test(fewer_nics_are_told_from_slower_links),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
