/* NCCL's rules and published figures, as `collsim bench` shows them. A test is called a regression
 * test where its figure shaped a constant. */
#include "tests/support/command.h"

#include <collsim.h>
#include <string.h>

static const cJSON *row_of(const char *flags, const char *size)
{
    return json_member(collsim_json("bench %s -b %s -e %s", flags, size, size), "rows")->child;
}

static double time_us(const char *flags, const char *size)
{
    return json_number(row_of(flags, size), "time_us");
}

static double busbw_gbs(const char *flags)
{
    return json_number(row_of(flags, "8G"), "busbw_gbs");
}

/* From issues 258, 812 and 1374 of NVIDIA/nccl, and 149, 212 and 272 of NVIDIA/nccl-tests. */
TEST(regression_presets_reach_their_published_peaks)
{
    static const struct {
        const char *flags;
        double gbs;
    } PEAKS[] = {
        {"dgx-1v --gpus 8", 130},
        {"dgx-a100 --gpus 8", 230},
        {"dgx-a100 --gpus 32 --algo ring", 192},
        {"dgx-h100 --gpus 8 --algo ring", 370},
        {"dgx-h100 --gpus 8", 480},
        {"dgx-h200 --gpus 8", 475},
        {"hgx-h800 --gpus 8 --algo ring", 160},
        {"hgx-h800 --gpus 8", 215},
    };
    for (size_t i = 0; i < COUNT_OF(PEAKS); i++)
        assert_within_share(
            busbw_gbs(text_format(test_pool(), "allreduce --cluster %s", PEAKS[i].flags)),
            PEAKS[i].gbs, 0.05);
}

/* A channel of a tree reduces up to three inputs while it broadcasts (NVIDIA/nccl issue 1368). */
TEST(trees_of_many_nodes_stay_below_rings)
{
    static const char *const CLUSTERS[] = {"dgx-a100", "dgx-h100", "dgx-b200"};
    for (size_t i = 0; i < COUNT_OF(CLUSTERS); i++) {
        const char *flags =
            text_format(test_pool(), "allreduce --gpus 64 --cluster %s --algo", CLUSTERS[i]);
        assert_true(busbw_gbs(text_format(test_pool(), "%s double-tree", flags)) <
                    busbw_gbs(text_format(test_pool(), "%s ring", flags)));
    }
}

/* Snellius (odissei-benchmarks/nccl-tests) takes 48.27 ms, on a tree of eight channels. */
TEST(regression_a_tree_between_two_hopper_nodes_is_as_fast_as_measured)
{
    assert_within_share(time_us("allreduce --gpus 8 --set node.gpus=4 --set node.nics=4 "
                                "--set node.interconnect=nvlink-mesh --set nic.bandwidth=200Gb/s",
                                "4G"),
                        48267, 0.03);
}

TEST(a_protocol_that_an_algorithm_lacks_is_refused)
{
    assert_contains(collsim_refusal(2, "bench allreduce --gpus 8 --algo nvls --proto ll"),
                    "it has only Simple");
}

TEST(small_messages_use_fewer_channels)
{
    static const struct {
        const char *flags;
        const char *size;
        int channels;
    } CASES[] = {
        {"--algo ring --proto ll", "128K", 128 / (4 * 8)},
        {"--algo double-tree --proto ll", "32K", 32 / 4},
        {"--algo ring --proto ll128", "64K", 64 / 16},
        {"--algo ring --proto ll128 --set nccl.version=2.27", "64K", 64 / 8},
        {"--algo ring --proto simple", "128K", 128 / 32},
        {"--algo ring --proto simple", "1G", 24},
        {"--algo nvls", "1G", 16},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *flags = text_format(test_pool(), "allreduce --gpus 8 %s", CASES[i].flags);
        assert_near(json_number(row_of(flags, CASES[i].size), "channels"), CASES[i].channels, 0);
    }
}

TEST(flags_in_the_data_take_their_share_of_the_link)
{
    const char *slow =
        "allreduce --gpus 8 --algo ring --set nvlink.bandwidth=50GB/s --set nvlink.efficiency=1 "
        "--set nccl.ll.ring_rate=1000GB/s --set nccl.ll128.ring_rate=1000GB/s "
        "--set nccl.simple.ring_rate=1000GB/s --proto";
    assert_within_share(busbw_gbs(text_format(test_pool(), "%s simple", slow)), 50, 0.01);
    assert_within_share(busbw_gbs(text_format(test_pool(), "%s ll128", slow)), 50 * 120 / 128.0,
                        0.01);
    assert_within_share(busbw_gbs(text_format(test_pool(), "%s ll", slow)), 25, 0.01);
}

TEST(channels_limit_the_rate)
{
    assert_within_share(busbw_gbs("sendrecv --gpus 8 --set nccl.p2p.rate=1GB/s"), 32, 0.01);
    assert_within_share(busbw_gbs("sendrecv --gpus 10 --set node.gpus=1 --set node.nics=1 "
                                  "--set nccl.network.p2p_rate=5GB/s"),
                        2 * 5, 0.01);
}

/* A channel moves 8 slots in a round trip: of 512 KiB in a ring or tree, and 128 KiB in a send. */
TEST(credits_limit_the_rate_over_a_long_link)
{
#define FAR " --set sites.count=2 --set sites.latency=5ms --set nccl.network.credits=8"
    static const struct {
        const char *flags;
        double slot_bytes;
        double channels;
    } CASES[] = {
        {"allgather --gpus 32 --algo ring --proto simple" FAR, 512 << 10, 16},
        {"allgather --gpus 32 --algo ring --proto simple --fidelity step" FAR, 512 << 10, 16},
        {"allgather --gpus 32 --algo ring --proto ll" FAR, 32 << 10, 16},
        {"broadcast --gpus 32 --algo ring --proto simple" FAR, 512 << 10, 16},
        {"sendrecv --gpus 16" FAR, 128 << 10, 4},
    };
    const double round_trip_ns = 2 * 5e6;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_within_share(busbw_gbs(CASES[i].flags),
                            CASES[i].channels * 8 * CASES[i].slot_bytes / round_trip_ns, 0.02);
    /* What fits the buffers crosses once, and twice as much takes a round trip more. */
    assert_within_share(time_us("sendrecv --gpus 16" FAR, "4M"), 5000, 0.05);
    assert_within_share(time_us("sendrecv --gpus 16" FAR, "8M"), 15000, 0.05);
#undef FAR
    assert_near(time_us("allgather --gpus 32 --set nccl.network.credits=8", "1G"),
                time_us("allgather --gpus 32", "1G"), 0);
}

TEST(a_few_bytes_take_no_longer_than_a_few_more)
{
    static const char *const FLAGS[] = {"--algo ring --proto ll", "--algo double-tree --proto ll",
                                        "--algo ring --proto ll128",
                                        "--algo double-tree --proto ll128"};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        const cJSON *rows =
            json_member(collsim_json("bench allreduce --gpus 32 -e 8K %s", FLAGS[i]), "rows");
        for (const cJSON *row = rows->child; row->next; row = row->next)
            assert_true(json_number(row, "time_us") <= 1.01 * json_number(row->next, "time_us"));
    }
}

TEST(one_thread_launching_sets_a_floor)
{
    const char *flags =
        "allreduce --gpus 8 -g 8 --set nccl.host_launch=6us --set nccl.host_channel=2us";
    assert_near(time_us(flags, "8"), 8 * 6, 0);
    assert_near(time_us(flags, "1G"), time_us("allreduce --gpus 8", "1G") + (16 - 1) * 2, 0.002);
}

/* Two H100s under 2.18 (mit-orcd/orcd-benchmarks) take 214.0 us. */
TEST(one_process_under_an_old_nccl_skips_the_last_copy)
{
    const char *old = "allreduce --gpus 2 --set nccl.version=2.18";
    assert_within_share(time_us(text_format(test_pool(), "%s -g 2", old), "64M"), 214, 0.04);
    assert_near(time_us(old, "64M"),
                time_us("allreduce --gpus 2 -g 2 --set nccl.host_channel=0us", "64M"), 0);
}

TEST(queued_broadcasts_fill_their_chain_once)
{
    double lone_us = time_us("broadcast --gpus 8 -n 1", "32M");
    double steady_us = time_us("broadcast --gpus 8 -n 1000000", "32M");
    assert_true(steady_us < 0.8 * lone_us);
    /* One thread waits for the last GPU. The mean of eight sees half of the fill. */
    double fill_us = lone_us - steady_us;
    assert_near(time_us("broadcast --gpus 8 -g 8 --set nccl.host_channel=0us", "32M"),
                steady_us + fill_us / 20, 0.002);
    assert_near(time_us("broadcast --gpus 8", "32M"), steady_us + fill_us / 2 / 20, 0.002);
    assert_near(time_us("allreduce --gpus 8", "32M"), time_us("allreduce --gpus 8 -n 1", "32M"), 0);
    assert_near(time_us("broadcast --gpus 8 --cluster ideal", "32M"),
                time_us("broadcast --gpus 8 --cluster ideal -n 1", "32M"), 0);
}

/* On eight rings, each of the root's seven neighbours is last in one and early in the next. So
 * eight calls pass the other 56 GPUs seven times in a row. With one NIC there is only one order. */
TEST(queued_calls_hardly_overlap_on_rings_that_differ)
{
    static const char *const FLAGS[] = {"broadcast --gpus 64", "reduce --gpus 64"};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        double lone_us = time_us(text_format(test_pool(), "%s -n 1", FLAGS[i]), "2M");
        double steady_us = time_us(text_format(test_pool(), "%s -n 1000", FLAGS[i]), "2M");
        assert_true(steady_us >= lone_us * 7 * 56 / 8 / 63 && steady_us <= lone_us);
    }
    assert_true(time_us("broadcast --gpus 64 --set node.nics=1 -n 1000", "2M") <
                time_us("broadcast --gpus 64 --set node.nics=1 -n 1", "2M") / 4);
}

/* In a chain inside a node, a chunk of 32 KiB follows its first pass of 4 KiB through each GPU. */
TEST(ll_is_passed_down_a_chain_pass_by_pass)
{
    const char *flags = "reduce -n 1 --proto ll --set nccl.ll.ring_rate=1GB/s --gpus";
    const char *of_8 = text_format(test_pool(), "%s 8 --set nccl.ll.hop=0us", flags);
    const char *of_4 = text_format(test_pool(), "%s 4 --set nccl.ll.hop=0us", flags);
    double empty_hops_us = time_us(of_8, "4") - time_us(of_4, "4");
    assert_near(time_us(of_8, "768K") - time_us(of_4, "768K") - empty_hops_us, 4 * 4.096, 0.05);
}

/* With k of 8 chunks filled, a call follows the last after 7 + k of its 14 hops. */
TEST(a_ring_with_empty_chunks_overlaps_the_next_call)
{
    const char *flags = "allreduce --gpus 8 -n 1000000 --set nccl.ll.hop=100us";
    double full_us = time_us(flags, "128");
    assert_within_share(time_us(flags, "16"), full_us * 8 / 14, 0.01);
    assert_within_share(time_us(flags, "64"), full_us * 11 / 14, 0.01);
    assert_within_share(time_us("allreduce --gpus 8 -n 1 --set nccl.ll.hop=100us", "16"), full_us,
                        0.01);
    const char *old = text_format(test_pool(), "%s --set nccl.version=2.18", flags);
    assert_within_share(time_us(old, "2K"), full_us * 11 / 14, 0.01);
}

TEST(queueing_does_not_hide_a_fault)
{
    double healthy_us = time_us("broadcast --gpus 8", "16M");
    double stalled_us = time_us("broadcast --gpus 8 --fault gpu:3:hang@0ms-20ms", "16M");
    assert_near(stalled_us, 20000 + healthy_us, 1);
}

/* Channel counts come in steps, which may cost a little. */
TEST(a_faster_nvlink_is_not_slower)
{
    double best_gbs = 0;
    for (int gbs = 200; gbs <= 1200; gbs += 50) {
        double found_gbs = busbw_gbs(text_format(
            test_pool(), "allreduce --gpus 8 --algo ring --set nvlink.bandwidth=%dGB/s", gbs));
        require(found_gbs > 0.97 * best_gbs, "%d GB/s gives %g, after %g", gbs, found_gbs,
                best_gbs);
        best_gbs = found_gbs > best_gbs ? found_gbs : best_gbs;
    }
}

/* Measured: 9,757 us on eight RTX PRO 6000s (ai-dynamo/aiconfigurator), and a ring's steady 30 GB/s
 * on two bridged pairs of A100s (Azure NC96ads). */
TEST(regression_pcie_cards_keep_to_the_ring)
{
    assert_within_share(time_us("allreduce --cluster pcie-gen5 --gpus 8", "128M"), 9757, 0.05);
    assert_within_share(time_us("allreduce --cluster pcie-gen5 --gpus 8", "2M"), 221, 0.15);
    const cJSON *row = row_of("allreduce --cluster pcie-gen4 --gpus 4 --set node.gpus=4 "
                              "--set node.interconnect=nvlink-mesh --set nvlink.mesh=pairs",
                              "4G");
    assert_string_equal(json_member(row, "algo")->valuestring, "ring");
}

#define MESH_OF_64                                                                                 \
    "allreduce --gpus 16 --set fabric.transport=roce --set nvlink.bandwidth=448GB/s --set "        \
    "node.interconnect=nvlink-mesh "

TEST(a_mesh_of_xgmi_links_takes_rccls_costs)
{
    double rccl_us = time_us("allreduce --gpus 16 --cluster mi300x", "4K");
    assert_near(time_us(MESH_OF_64, "4K"), rccl_us, 0.01);
    assert_contains(run_shell("collsim bench " MESH_OF_64 "-b 4K -e 4K").err, "nccl.variant=nccl");
    double nccl_us = time_us(MESH_OF_64 "--set nvlink.bandwidth=450GB/s", "4K");
    assert_true(nccl_us < 0.8 * rccl_us);
    assert_within_share(time_us(MESH_OF_64 "--set nccl.variant=nccl", "4K"), nccl_us, 0.01);
    assert_near(time_us(MESH_OF_64 "--set nccl.launch=120us", "4K") -
                    time_us(MESH_OF_64 "--set nccl.launch=20us", "4K"),
                100, 0.01);
}

/* The measured time falls there too: from 22.9 us at 512 bytes to 13.1 at 1 KiB. */
TEST(rccl_takes_two_hops_for_small_allreduces_in_a_node)
{
#define MI300X "allreduce --cluster mi300x --gpus 8 -n 1 --set nccl.ll.hop="
    assert_near(time_us(MI300X "11us", "1K") - time_us(MI300X "1us", "1K"), 2 * 10, 0.01);
    static const char *const ON_THE_RING[][2] = {
        {"", "512"}, {"", "1M"}, {"--algo ring", "1K"}, {"-g 8", "1K"}, {"--gpus 4", "1K"}};
    for (size_t i = 0; i < COUNT_OF(ON_THE_RING); i++) {
        const char *flags = text_format(test_pool(), MI300X "1us %s", ON_THE_RING[i][0]);
        assert_string_equal(json_string(row_of(flags, ON_THE_RING[i][1]), "algo"), "ring");
    }
#undef MI300X
    const cJSON *steps =
        json_member(collsim_json("explain allreduce --cluster mi300x --gpus 8 --size 8K"), "steps");
    assert_int_equal(cJSON_GetArraySize(steps), 1 + 2);
    const cJSON *finished = json_member(cJSON_GetArrayItem(steps, 2), "finished_chunks");
    for (int gpu = 0; gpu < 8; gpu++)
        assert_string_equal(cJSON_GetArrayItem(finished, gpu)->valuestring, "all");
}

TEST(a_nic_behind_a_cpu_goes_by_way_of_the_hosts_memory)
{
#define TWO_NODES "allgather --gpus 2 --set node.gpus=1 --set node.nics=1 --set nccl.host.hop="
    assert_near(time_us(TWO_NODES "9us --cluster pcie-gen4", "1K") -
                    time_us(TWO_NODES "2us --cluster pcie-gen4", "1K"),
                7, 0.01);
    assert_near(time_us(TWO_NODES "9us", "1K"), time_us(TWO_NODES "2us", "1K"), 0);
#undef TWO_NODES
}

/* Between two GPUs, an AllGather is one hop of half the buffer. */
TEST(efa_asks_before_it_sends_more_than_a_packet)
{
    const char *flags = "allgather --gpus 2 --set node.gpus=1 --set node.nics=1 --proto ll "
                        "--set fabric.transport=efa --set efa.handshake=";
    const char *with = text_format(test_pool(), "%s50us", flags);
    const char *without = text_format(test_pool(), "%s0us", flags);
    assert_near(time_us(with, "4K"), time_us(without, "4K"), 0.01);
    assert_near(time_us(with, "256K"), time_us(without, "256K") + 50, 0.01);
}

TEST(a_falling_curve_is_explained)
{
    const char *flags = "allreduce --cluster pcie-gen4 --gpus 24 -b 256K -e 512K";
    const char *warning = run_shell("collsim bench %s", flags).err;
    assert_contains(warning, "falls at 524288");
    assert_contains(warning, "--algo ring --proto ll");
    Finished as_advised = run_shell("collsim bench %s --algo ring --proto ll", flags);
    assert_int_equal(as_advised.status, 0);
    assert_null(strstr(as_advised.err, "falls"));
    assert_contains(run_shell("collsim bench alltoall --cluster pcie-gen4 --gpus 8").err,
                    "a fixed size");
}

TEST(a_misspelt_variable_is_refused_as_an_option_and_named_in_the_environment)
{
    cs_error error;
    cs_options *options = cs_options_new(&error);
    assert_false(cs_options_set(options, "NCCL_MIN_CHANNELS", "32", &error));
    assert_contains(error.message, "NCCL_MIN_NCHANNELS");
    assert_false(cs_options_set(options, "NCCL_ALOG", "Ring", &error));
    assert_true(cs_options_set(options, "NCCL_RAS_ENABLE", "0", &error));
    assert_true(cs_options_set(options, "NCCL_MIN_P2P_NCHANNELS", "4", &error));
    cs_options_free(options);
    Finished bench = run_shell("NCCL_MIN_CHANNELS=32 collsim bench allreduce --gpus 2 -b 8 -e 8");
    assert_int_equal(bench.status, 0);
    assert_contains(bench.err, "the nearest is NCCL_MIN_NCHANNELS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regression_presets_reach_their_published_peaks),
        cmocka_unit_test(trees_of_many_nodes_stay_below_rings),
        cmocka_unit_test(regression_a_tree_between_two_hopper_nodes_is_as_fast_as_measured),
        cmocka_unit_test(a_protocol_that_an_algorithm_lacks_is_refused),
        cmocka_unit_test(small_messages_use_fewer_channels),
        cmocka_unit_test(flags_in_the_data_take_their_share_of_the_link),
        cmocka_unit_test(channels_limit_the_rate),
        cmocka_unit_test(credits_limit_the_rate_over_a_long_link),
        cmocka_unit_test(a_few_bytes_take_no_longer_than_a_few_more),
        cmocka_unit_test(one_thread_launching_sets_a_floor),
        cmocka_unit_test(one_process_under_an_old_nccl_skips_the_last_copy),
        cmocka_unit_test(queued_broadcasts_fill_their_chain_once),
        cmocka_unit_test(queued_calls_hardly_overlap_on_rings_that_differ),
        cmocka_unit_test(ll_is_passed_down_a_chain_pass_by_pass),
        cmocka_unit_test(a_ring_with_empty_chunks_overlaps_the_next_call),
        cmocka_unit_test(queueing_does_not_hide_a_fault),
        cmocka_unit_test(a_faster_nvlink_is_not_slower),
        cmocka_unit_test(regression_pcie_cards_keep_to_the_ring),
        cmocka_unit_test(a_mesh_of_xgmi_links_takes_rccls_costs),
        cmocka_unit_test(rccl_takes_two_hops_for_small_allreduces_in_a_node),
        cmocka_unit_test(a_nic_behind_a_cpu_goes_by_way_of_the_hosts_memory),
        cmocka_unit_test(efa_asks_before_it_sends_more_than_a_packet),
        cmocka_unit_test(a_falling_curve_is_explained),
        cmocka_unit_test(a_misspelt_variable_is_refused_as_an_option_and_named_in_the_environment),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
