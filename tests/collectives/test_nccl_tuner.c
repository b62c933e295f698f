/* The expected figures are the output of NCCL 2.30's own graph search and tuner, unless a test
 * says otherwise. */
#include "collectives/nccl/channels.h"
#include "collectives/nccl/tuner.h"
#include "run/call_timer.h"
#include "tests/support/random_cluster.h"

#include <string.h>

static GroupPlanner *planner_on(const char *cluster, int64_t gpus)
{
    Error error;
    cs_options *options = pool_new(test_pool(), cs_options);
    CallTimer *timer = call_timer_create(test_pool(), cluster_from_words(test_pool(), cluster),
                                         options, gpus, &error);
    require(timer, "%s", error.message);
    return &timer->planner;
}

static const char *routes_text(Routes routes, bool has_two_speeds)
{
    return text_format(test_pool(), has_two_speeds ? "%dx%g/%g" : "%dx%g", routes.count,
                       routes.inside_gbs, routes.between_gbs);
}

TEST(the_search_finds_nccls_routes)
{
    static const struct {
        const char *cluster;
        int64_t gpus;
        const char *ring_tree_nvls_channels;
    } CASES[] = {
        {"dgx-1v", 8, "6x20 6x20 - 12"},
        {"dgx-1v", 32, "4x12 4x20/12 - 8"},
        {"dgx-a100", 8, "12x20 12x20 - 24"},
        {"dgx-a100", 32, "8x24 8x30/24 - 16"},
        {"dgx-h100", 8, "12x30 12x30 8x40/60 24"},
        {"dgx-h100", 4, "12x30 12x30 4x60/60 24"},
        {"dgx-h100", 2, "12x30 12x60 2x60/60 24"},
        {"dgx-h100", 32, "8x48 8x48/48 plain 8x40/48 16"},
        {"dgx-h100 node.nics=4", 32, "8x24 8x48/24 4x48/48 16"},
        {"dgx-h100 node.gpus=1 node.nics=1", 4, "2x24 2x48/24 plain - 4"},
        {"hgx-h800", 8, "8x20 8x20 8x15/30 16"},
        {"hgx-h800", 32, "8x22 8x22/22 plain 8x17.5/40 16"},
        {"dgx-b200", 8, "16x45 16x45 8x80/90 32"},
        {"dgx-b200", 32, "8x48 8x96/48 plain 8x48/48 16"},
        {"gb200-nvl72", 72, "16x45 16x45 32x20/40 32"},
        {"pcie-gen4", 8, "1x15 1x15 - 2"},
        {"pcie-gen5 nccl.cpu=intel", 8, "2x11 2x20 - 4"},
    };
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const GroupPlanner *planner = planner_on(CASES[i].cluster, CASES[i].gpus);
        const NcclGraph *graph = &planner->graph;
        const char *found =
            text_format(test_pool(), "%s %s%s %s %d", routes_text(graph->ring, false),
                        routes_text(graph->tree, planner->group.island_count > 1),
                        graph->tree_is_plain ? " plain" : "",
                        NVLS_TREE.refusal(&planner->group, COLLECTIVE_ALLREDUCE) &&
                                NVLS.refusal(&planner->group, COLLECTIVE_ALLREDUCE)
                            ? "-"
                            : routes_text(graph->nvls, true),
                        graph->channels);
        if (strcmp(found, CASES[i].ring_tree_nvls_channels) != 0) {
            print_error("%s on %d: %s\n", CASES[i].cluster, (int)CASES[i].gpus, found);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

TEST(the_model_has_nccls_latencies_and_bandwidths)
{
    static const struct {
        const char *cluster;
        int64_t gpus;
        TunerModel models[7]; /* tree by protocol, ring by protocol, then NVLS or its tree */
    } CASES[] = {
        {"dgx-a100",
         8,
         {{15.2, 29.1}, {31.5, 85.9}, {64.4, 110.4}, {15, 50.1}, {40.6, 126.2}, {56, 137.1}}},
        {"dgx-a100",
         32,
         {{35.2, 9.5}, {65.5, 66.8}, {120.4, 71.2}, {134.8, 9.8}, {150, 82.6}, {428.4, 99.1}}},
        {"dgx-h100",
         8,
         {{15.2, 43.6},
          {31.5, 128.8},
          {64.4, 165.6},
          {15, 80.6},
          {40.6, 189.3},
          {56, 205.7},
          {25, 272}}},
        {"dgx-h100",
         16,
         {{25.2, 16.6},
          {48.5, 124.8},
          {92.4, 140.8},
          {40, 20.8},
          {75.2, 156.6},
          {131.6, 204.8},
          {66.8, 246.2}}},
        {"dgx-h100",
         128,
         {{55.2, 8.7},
          {99.5, 98.6},
          {176.4, 122.4},
          {311.6, 10.3},
          {559.6, 148},
          {1190, 193.5},
          {192.2, 183.4}}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const GroupPlanner *planner = planner_on(CASES[i].cluster, CASES[i].gpus);
        for (int m = 0; m < 7 && CASES[i].models[m].latency_us > 0; m++) {
            Kernel in_switch = CASES[i].gpus > 8 ? KERNEL_NVLS_TREE : KERNEL_NVLS;
            Kernel kernel = m < 3 ? KERNEL_TREE : m < 6 ? KERNEL_RING : in_switch;
            TunerModel model = tuner_model(&planner->group, &planner->graph, COLLECTIVE_ALLREDUCE,
                                           kernel, m < 6 ? (Protocol)(m % 3) : PROTOCOL_SIMPLE);
            assert_near(model.latency_us, CASES[i].models[m].latency_us, 0.051);
            assert_near(model.algorithm_gbs, CASES[i].models[m].algorithm_gbs, 0.051);
        }
    }
}

/* Worked by hand from the tuning.cc of each version. */
TEST(older_versions_keep_their_own_figures)
{
#define ONE_A_NODE "dgx-h100 node.gpus=1 node.nics=1 nccl.version="
    static const struct {
        const char *cluster;
        int64_t gpus;
        Collective collective;
        Kernel kernel;
        Protocol protocol;
        TunerModel model;
    } CASES[] = {
        {"dgx-a100 nccl.version=2.20",
         8,
         COLLECTIVE_ALLREDUCE,
         KERNEL_RING,
         PROTOCOL_LL,
         {15, 240.0 / 4 * 8 / 14}},
        {"dgx-a100 nccl.version=2.20",
         8,
         COLLECTIVE_BROADCAST,
         KERNEL_RING,
         PROTOCOL_LL,
         {7.2, 240.0 / 3}},
        {"dgx-h100 nccl.version=2.20",
         8,
         COLLECTIVE_BROADCAST,
         KERNEL_RING,
         PROTOCOL_LL,
         {7.2, 87.7}},
        {"dgx-h100 nccl.version=2.22",
         16,
         COLLECTIVE_ALLREDUCE,
         KERNEL_TREE,
         PROTOCOL_SIMPLE,
         {8.4 + 2 * 8 * 28, 140.8}},
        {ONE_A_NODE "2.22",
         4,
         COLLECTIVE_ALLGATHER,
         KERNEL_RING,
         PROTOCOL_LL128,
         {14 + 3 * 4, 48 * 0.7 * 4 / 3}},
        {"dgx-h100 nccl.version=2.22",
         16,
         COLLECTIVE_ALLREDUCE,
         KERNEL_RING,
         PROTOCOL_LL,
         {6.6 + 26 + 4 * 2.7, 20.8}},
        {"dgx-b200 nccl.version=2.27",
         32,
         COLLECTIVE_ALLREDUCE,
         KERNEL_TREE,
         PROTOCOL_SIMPLE,
         {120.4, 8 * 48 * 0.92 * 0.85 / 2}},
        /* The second node has one NIC, so there is one route, and a Broadcast is booked one hop. */
        {"pcie-gen4", 12, COLLECTIVE_BROADCAST, KERNEL_RING, PROTOCOL_SIMPLE, {8.4 + 14, 18}},
    };
#undef ONE_A_NODE
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const GroupPlanner *planner = planner_on(CASES[i].cluster, CASES[i].gpus);
        TunerModel model = tuner_model(&planner->group, &planner->graph, CASES[i].collective,
                                       CASES[i].kernel, CASES[i].protocol);
        assert_near(model.latency_us, CASES[i].model.latency_us, 0.051);
        assert_near(model.algorithm_gbs, CASES[i].model.algorithm_gbs, 0.051);
    }
}

/* Each choice, after the first power of two at which it wins. */
static const char *choices(GroupPlanner *planner, Collective collective)
{
    Text text = {.pool = test_pool()};
    const char *last = "";
    for (int power = 10; power <= 34; power++) {
        Candidates candidates;
        Error error;
        Call call = {.collective = collective, .bytes = (int64_t)1 << power};
        require(selection_choose(planner, &call, false, &candidates, &error), "%s", error.message);
        const Choice *choice = &candidates.winner->choice;
        const char *name = text_format(test_pool(), "%s/%s", choice->algorithm->nccl_name,
                                       PROTOCOL_NAMES[choice->protocol]);
        if (strcmp(name, last) != 0 && *last)
            text_append(&text, " %d%c ", 1 << power % 10, " KMG"[power / 10]);
        if (strcmp(name, last) != 0)
            text_append(&text, "%s", name);
        last = name;
    }
    return text_string(&text);
}

TEST(auto_picks_what_nccl_picks)
{
    static const struct {
        const char *cluster;
        int64_t gpus;
        const char *allreduce;
        const char *allgather; /* after Ring/ll */
    } CASES[] = {
        {"dgx-1v", 8, "Ring/ll 1M Ring/ll128 16M Ring/simple", "2M Ring/ll128 8M"},
        {"dgx-a100", 8, "Ring/ll 4M Ring/ll128 32M Ring/simple", "4M Ring/ll128 16M"},
        {"dgx-a100", 16, "Tree/ll 256K Tree/ll128 16M Ring/ll128 128M Ring/simple",
         "256K Ring/ll128 64M"},
        {"dgx-a100", 128, "Tree/ll 256K Tree/ll128 256M Ring/ll128 1G Ring/simple",
         "1M Ring/ll128 1G"},
        {"dgx-h100", 8, "Ring/ll 2M NVLS/simple", "8M Ring/ll128 32M"},
        {"dgx-h100", 4, "Ring/ll 4M Ring/ll128 16M Ring/simple", "4M"},
        {"dgx-h100", 16, "Tree/ll 256K Tree/ll128 2M NVLSTree/simple", "1M Ring/ll128 64M"},
        {"dgx-h100", 32, "Tree/ll 256K Tree/ll128 8M NVLSTree/simple 1G Ring/simple",
         "1M Ring/ll128 128M"},
        {"dgx-h100", 128, "Tree/ll 256K Tree/ll128 16M NVLSTree/simple 8G Ring/simple",
         "4M Ring/ll128 512M"},
        {"hgx-h800", 8, "Ring/ll 1M NVLS/simple", "4M Ring/ll128 16M"},
        {"dgx-b200", 8, "Ring/ll 4M NVLS/simple", "16M Ring/ll128 32M"},
        {"gb200-nvl72", 72, "NVLS/simple", "64M Ring/ll128 1G"},
        {"pcie-gen4", 8, "Ring/ll 1M Ring/simple", "1M"},
        {"pcie-gen5 nccl.cpu=intel", 8, "Ring/ll 1M Ring/simple 2M Tree/simple", "1M"},
    };
    int wrong = 0;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        GroupPlanner *planner = planner_on(CASES[i].cluster, CASES[i].gpus);
        for (int c = 0; c < 3; c++) {
            const Collective collectives[] = {COLLECTIVE_ALLREDUCE, COLLECTIVE_ALLGATHER,
                                              COLLECTIVE_REDUCESCATTER};
            const char *found = choices(planner, collectives[c]);
            const char *expected =
                c == 0 ? CASES[i].allreduce
                       : text_format(test_pool(), "Ring/ll %s Ring/simple", CASES[i].allgather);
            if (strcmp(found, expected) != 0) {
                print_error("%s on %d: %s, not %s\n", CASES[i].cluster, (int)CASES[i].gpus, found,
                            expected);
                wrong++;
            }
        }
    }
    assert_int_equal(wrong, 0);
}

TEST(pat_gathers_below_16_mib_on_single_gpu_nodes)
{
    const char *found =
        choices(planner_on("dgx-h100 node.gpus=1 node.nics=1", 16), COLLECTIVE_ALLGATHER);
    assert_contains(found, "PAT/simple 16M Ring");
    found = choices(planner_on("dgx-h100 node.gpus=1 node.nics=1 nccl.version=2.22", 16),
                    COLLECTIVE_ALLGATHER);
    assert_null(strstr(found, "PAT"));
    found = choices(planner_on("mi300x node.gpus=1 node.nics=1", 16), COLLECTIVE_ALLGATHER);
    assert_null(strstr(found, "PAT"));
}

/* By NCCL's rule for a chain of 8: 256 KiB while a channel holds 512 of them, 128 KiB while it
 * holds 64, 64 KiB while it holds 8, and then 32 KiB. */
TEST(a_collnet_chain_shrinks_its_chunks)
{
    static const int CHANNEL_AND_CHUNK_KIB[][2] = {
        {1 << 20, 256}, {512 * 256, 256}, {511 * 256, 128}, {64 * 128, 128},
        {63 * 128, 64}, {8 * 64, 64},     {7 * 64, 32}};
    const Group *group = &planner_on("dgx-a100 fabric.sharp=true", 32)->group;
    Choice choice = {.algorithm = &COLLNET_CHAIN, .protocol = PROTOCOL_SIMPLE, .channels = 16};
    for (size_t i = 0; i < COUNT_OF(CHANNEL_AND_CHUNK_KIB); i++) {
        Call call = {.collective = COLLECTIVE_ALLREDUCE,
                     .bytes = (int64_t)CHANNEL_AND_CHUNK_KIB[i][0] * 1024 * choice.channels};
        assert_near(nccl_chunk_bytes(group, &call, &choice) / 1024, CHANNEL_AND_CHUNK_KIB[i][1], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_search_finds_nccls_routes),
        cmocka_unit_test(the_model_has_nccls_latencies_and_bandwidths),
        cmocka_unit_test(older_versions_keep_their_own_figures),
        cmocka_unit_test(auto_picks_what_nccl_picks),
        cmocka_unit_test(pat_gathers_below_16_mib_on_single_gpu_nodes),
        cmocka_unit_test(a_collnet_chain_shrinks_its_chunks),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
