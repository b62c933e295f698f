/* --algo, --proto, NCCL's variables and `explain`. */
#include "tests/support/command.h"

#include <stdlib.h>
#include <string.h>

static const cJSON *first_row(const char *words)
{
    return json_member(collsim_json("bench %s", words), "rows")->child;
}

TEST(threshold_is_the_textbook_rule)
{
    const cJSON *row = first_row("allgather --gpus 16 --algo threshold -b 128K -e 256K");
    assert_string_equal(json_string(row, "algo"), "double-tree");
    assert_string_equal(json_string(row->next, "algo"), "ring");
    row = first_row("allreduce --gpus 16 --algo threshold --threshold 1M -b 512K");
    assert_string_equal(json_string(row, "algo"), "double-tree");
}

TEST(each_group_may_have_its_own_algorithm)
{
    const cJSON *summary =
        collsim_json("run examples/workloads/3d-parallel.txt --algo tp=tree,ring");
    for (const cJSON *row = json_member(summary, "collectives")->child; row; row = row->next) {
        const char *group = json_string(row, "group");
        const char *others = strcmp(group, "pp") == 0 ? "direct" : "ring";
        assert_string_equal(json_string(row, "algo"), strcmp(group, "tp") == 0 ? "tree" : others);
    }
}

TEST(what_the_hardware_cannot_run_is_refused)
{
    const char *const cases[][2] = {
        {"allreduce --gpus 8 --algo nvls --cluster dgx-a100", "Hopper"},
        {"allreduce --gpus 8 --algo nvls --cluster pcie-gen5", "no NVSwitch"},
        {"allreduce --gpus 16 --algo nvls", "SHARP"},
        {"allreduce --gpus 8 --algo nvls-tree", "one node"},
        {"allreduce --gpus 16 --algo collnet", "fabric.sharp"},
        {"allreduce --gpus 16 --algo pat", "does not serve"},
        {"allgather --gpus 16 --algo pat", "one of the group's GPUs"},
        {"allreduce --gpus 8 --algo nvls --proto ll", "--proto"},
        {"allreduce --gpus 16 --fidelity step -b 60T", "128 TiB"},
        {"allreduce --gpus 8200 --fidelity step", "8192 ranks"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(collsim_refusal(2, "bench %s", cases[i][0]), cases[i][1]);
    assert_string_equal(json_string(first_row("alltoall --gpus 8 --algo collnet -b 1M"), "algo"),
                        "direct");
}

static const char *with_variables(const char *variables, const char *words)
{
    return run_shell("%s collsim bench %s -b 1G -e 1G --json 2>&1", variables, words).out;
}

TEST(nccl_variables_work_as_in_nccl)
{
    const char *const cases[][3] = {
        {"NCCL_ALGO=tree", "allreduce --gpus 8", "\"algo\": \"double-tree\""},
        {"NCCL_ALGO=Tree", "allreduce --gpus 8", "NCCL_ALGO=Tree"},
        {"NCCL_ALGO=Tree", "allgather --gpus 8", "cannot run allgather"},
        {"NCCL_ALGO=Tree", "allgather --gpus 8 --algo ring", "\"environment\": []"},
        {"NCCL_ALGO=^NVLS", "allreduce --gpus 8", "\"algo\": \"ring\""},
        {"NCCL_ALGO='Ring;allreduce:tree'", "allreduce --gpus 8", "\"algo\": \"double-tree\""},
        {"NCCL_ALGO='Ring;allreduce:tree'", "reduce --gpus 8", "\"algo\": \"ring\""},
        {"NCCL_ALGO='Ring, Tree'", "reduce --gpus 8", "is not known"},
        {"NCCL_PROTO=LL128", "allreduce --gpus 8 --cluster pcie-gen4", "\"proto\": \"ll128\""},
        {"NCCL_PROTO=LL", "allreduce --gpus 8 --proto simple", "\"proto\": \"simple\""},
        {"NCCL_MAX_NCHANNELS=4", "allgather --gpus 8", "\"channels\": 4"},
        {"NCCL_MAX_NCHANNELS=4 NCCL_MIN_NCHANNELS=32", "allgather --gpus 8", "\"channels\": 32"},
        {"NCCL_MAX_NRINGS=4", "allgather --gpus 8", "\"channels\": 4"},
        {"NCCL_MAX_NRINGS=4 NCCL_MAX_NCHANNELS=6", "allgather --gpus 8", "\"channels\": 6"},
        {"NCCL_MAX_CTAS=4", "allgather --gpus 8", "\"channels\": 4"},
        {"NCCL_MIN_CTAS=32", "allgather --gpus 16", "\"channels\": 32"},
        {"NCCL_MIN_CTAS=32 NCCL_MAX_CTAS=8", "allgather --gpus 8", "\"channels\": 8"},
        {"NCCL_MAX_CTAS=4", "allreduce --gpus 8", "\"channels\": 4"},
        {"NCCL_MAX_NCHANNELS=4", "allreduce --gpus 8", "\"channels\": 16"},
        {"NCCL_NVLS_NCHANNELS=12", "allreduce --gpus 8", "\"channels\": 12"},
        {"", "allreduce --gpus 16 --cluster dgx-b200 --algo nvls-tree", "\"channels\": 32"},
        {"NCCL_NVLS_ENABLE=0", "allreduce --gpus 8", "\"algo\": \"ring\""},
        {"NCCL_NVLS_ENABLE=2", "allreduce --gpus 8", "\"algo\": \"nvls\""},
        {"NCCL_NVLS_ENABLE=0", "allreduce --gpus 8 --algo nvls", "\"algo\": \"nvls\""},
        {"NCCL_NVLS_ENABLE=0 NCCL_ALGO=NVLS", "allreduce --gpus 8", "NCCL_NVLS_ENABLE=0 turns"},
        {"NCCL_NVLS_ENABLE=no", "allreduce --gpus 8", "NCCL_NVLS_ENABLE: "},
        {"NCCL_ALGO=Ring,", "allreduce --gpus 8", "\"algo\": \"ring\""},
        {"NCCL_ALGO=Tree", "allgather --gpus 16 --set nccl.version=2.23", "\"algo\": \"ring\""},
        {"NCCL_ALGO=Tree", "allgather --gpus 16 --set nccl.version=2.24", "cannot run allgather"},
        {"NCCL_PXN_DISABLE=1", "alltoall --gpus 16", "nearest cluster key is nccl.pxn"},
        {"", "allreduce --gpus 4 --cluster gb200-nvl72", "\"warnings\": []"},
        {"RCCL_NEW_KNOB=1", "allreduce --gpus 8", "RCCL_NEW_KNOB=1 may change"},
        {"NCCL_DEBUG=INFO NCCL_SOCKET_IFNAME=eth0", "allreduce --gpus 8", "\"warnings\": []"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(with_variables(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(nvls_is_no_faster_than_its_channels_copy)
{
    const char *out = with_variables("NCCL_MAX_CTAS=2", "allreduce --gpus 8 "
                                                        "--set nccl.simple.ring_rate=20GB/s");
    assert_near(strtod(strstr(out, "\"time_us\":") + strlen("\"time_us\":"), NULL), 0x1p30 / 40e3,
                0.01 * 0x1p30 / 40e3);
}

static double time_us(const char *words)
{
    return json_number(first_row(words), "time_us");
}

/* Measured domains of 8 and of 64 GPUs take the same time within 3%. */
TEST(nvls_has_no_trough_between_a_board_and_a_rack)
{
    double board_us = time_us("allreduce --cluster gb200-nvl72 --gpus 8 -b 16G -e 16G");
    assert_near(time_us("allreduce --cluster gb200-nvl72 --gpus 16 -b 16G -e 16G"), board_us,
                0.1 * board_us);
}

TEST(small_sizes_between_racks_draw_a_warning)
{
    assert_contains(run_shell("collsim bench allreduce --cluster gb200-nvl72 --gpus 16 -b 1M -e 1M "
                              "--set nvlink.domain_nodes=2")
                        .err,
                    "pair of NVLink racks");
}

/* An AWS p5, whose GPUs have four NICs each, reaches 487 GB/s on two nodes: more than a ring can.
 */
TEST(an_nvls_head_uses_all_its_nics)
{
    const cJSON *row = first_row("allreduce --gpus 16 -b 16G -e 16G --set node.nics=32 "
                                 "--set nic.bandwidth=100Gb/s --set fabric.transport=efa");
    assert_near(json_number(row, "busbw_gbs"), 487, 40);
}

TEST(sends_keep_to_ll_longer_from_2_22_to_2_28)
{
    for (int version = 21; version <= 29; version++)
        assert_string_equal(
            json_string(
                first_row(text_format(
                    test_pool(), "alltoall --gpus 8 -b 4M -e 4M --set nccl.version=2.%d", version)),
                "proto"),
            version >= 22 && version <= 28 ? "ll" : "simple");
}

static void assert_no_fall(const char *collective, const char *preset, int gpus)
{
    const char *words = text_format(test_pool(), "%s --cluster %s --gpus %d -b 16K -e 64M",
                                    collective, preset, gpus);
    for (const cJSON *row = first_row(words); row->next; row = row->next)
        require(json_number(row->next, "time_us") > json_number(row, "time_us") * 2 / 3,
                "%s falls after %g bytes", words, json_number(row, "bytes"));
}

/* Every preset meets every collective, and the numbers of GPUs take turns. */
TEST(no_curve_falls_by_a_third_as_the_size_doubles)
{
    static const char *const PRESETS[] = {"pcie-gen4", "pcie-gen5", "dgx-1v", "dgx-a100",
                                          "dgx-h100",  "dgx-b300",  "mi300x", "gb200-nvl72"};
    static const char *const COLLECTIVES[] = {"allreduce", "allgather", "reducescatter",
                                              "broadcast", "reduce"};
    static const int GPUS[][2] = {{8, 32}, {12, 64}, {16, 72}};
    for (size_t p = 0; p < COUNT_OF(PRESETS); p++) {
        for (size_t c = 0; c < COUNT_OF(COLLECTIVES); c++)
            for (size_t i = 0; i < 2; i++)
                assert_no_fall(COLLECTIVES[c], PRESETS[p], GPUS[(p + c) % COUNT_OF(GPUS)][i]);
        assert_no_fall("broadcast", PRESETS[p], 64);
        assert_no_fall("alltoall", PRESETS[p], 16);
    }
    assert_no_fall("allreduce", "pcie-gen4", 32);
    assert_no_fall("allreduce", "pcie-gen5", 32);
    assert_no_fall("broadcast", "pcie-gen4", 12);
}

TEST(explain_gives_the_textbook_picture_of_a_ring)
{
    const cJSON *steps =
        json_member(collsim_json("explain allreduce --gpus 4 --size 64M --algo ring"), "steps");
    assert_int_equal(cJSON_GetArraySize(steps), 1 + 6);
    const cJSON *halfway = json_member(cJSON_GetArrayItem(steps, 3), "finished_chunks");
    const cJSON *at_end = json_member(cJSON_GetArrayItem(steps, 6), "finished_chunks");
    for (int gpu = 0; gpu < 4; gpu++) {
        assert_string_equal(cJSON_GetArrayItem(halfway, gpu)->valuestring,
                            text_format(test_pool(), "%d", gpu));
        assert_string_equal(cJSON_GetArrayItem(at_end, gpu)->valuestring, "all");
    }
}

TEST(explain_and_bench_tell_the_same_story)
{
    const char *const cases[] = {"allreduce --gpus 32", "alltoall --gpus 16",
                                 "broadcast --gpus 200"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const cJSON *row = first_row(text_format(test_pool(), "%s -b 8M -e 8M -n 1", cases[i]));
        const cJSON *chosen =
            json_member(collsim_json("explain %s --size 8M", cases[i]), "candidates")->child;
        while (!cJSON_IsTrue(json_member(chosen, "chosen")))
            chosen = chosen->next;
        assert_string_equal(json_string(chosen, "algo"), json_string(row, "algo"));
        assert_near(json_number(chosen, "time_us"), json_number(row, "time_us"), 0);
        assert_contains(run_shell("collsim explain %s --size 8M", cases[i]).out, "because");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threshold_is_the_textbook_rule),
        cmocka_unit_test(each_group_may_have_its_own_algorithm),
        cmocka_unit_test(what_the_hardware_cannot_run_is_refused),
        cmocka_unit_test(nccl_variables_work_as_in_nccl),
        cmocka_unit_test(nvls_has_no_trough_between_a_board_and_a_rack),
        cmocka_unit_test(small_sizes_between_racks_draw_a_warning),
        cmocka_unit_test(an_nvls_head_uses_all_its_nics),
        cmocka_unit_test(sends_keep_to_ll_longer_from_2_22_to_2_28),
        cmocka_unit_test(no_curve_falls_by_a_third_as_the_size_doubles),
        cmocka_unit_test(nvls_is_no_faster_than_its_channels_copy),
        cmocka_unit_test(explain_gives_the_textbook_picture_of_a_ring),
        cmocka_unit_test(explain_and_bench_tell_the_same_story),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
