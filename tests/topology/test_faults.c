#include "tests/topology/fixture.h"

#include "base/ticks.h"
#include "topology/report/inventory.h"

#define FAT_TREE "ideal fabric.kind=fat-tree fabric.leaf_ports=4 fabric.spine_cables=1"

static const char *failure_of(const Topology *topology, int32_t from, int32_t to)
{
    Route route = {.pool = test_pool()};
    Error error;
    assert_false(
        topology_route(topology, &(RouteRequest){from, to, ANY_NIC, ANY_NIC, 0}, &route, &error));
    assert_int_equal(error.kind, ERROR_CANNOT_FINISH);
    return text_copy(test_pool(), error.message);
}

static void flood(const Topology *topology, unsigned kinds, bool *is_wet)
{
    const Graph *graph = &topology->graph;
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (uint32_t link = 0; link < 2 * graph->pair_count; link++) {
            if (kinds >> topology->link_kinds[link] & 1 && topology->bytes_per_ns[link] > 0 &&
                is_wet[link_from(graph, link)] && !is_wet[link_to(graph, link)])
                has_spread = is_wet[link_to(graph, link)] = true;
        }
    }
}

/* Out (0) or in (1), once each, as a NIC does not forward from plane to plane. */
static void cross_nic_links(const Topology *topology, uint32_t direction, bool *is_wet)
{
    const Graph *graph = &topology->graph;
    for (uint32_t link = direction; link < 2 * graph->pair_count; link += 2)
        if (topology->link_kinds[link] == LINK_NIC && topology->bytes_per_ns[link] > 0)
            is_wet[link_to(graph, link)] |= is_wet[link_from(graph, link)];
}

/* What a GPU can reach through its own island, the network once, and another island. */
static const bool *reachable_from(Pool *pool, const Topology *topology, int32_t gpu)
{
    bool *is_wet = pool_array(pool, bool, topology->graph.devices.count);
    is_wet[topology->gpus[gpu].device] = true;
    flood(topology, LINKS_LOCAL, is_wet);
    cross_nic_links(topology, 0, is_wet);
    flood(topology, LINKS_FABRIC, is_wet);
    cross_nic_links(topology, 1, is_wet);
    flood(topology, LINKS_LOCAL, is_wet);
    return is_wet;
}

static const char *with_random_damage(Pool *pool, Random *random, int32_t gpus, const char *words)
{
    const Graph *graph = &build_in(pool, gpus, 0, words)->graph;
    for (int count = random_between(random, 1, 4); count > 0; count--) {
        const Cable *cable =
            &graph->cables.items[random_between(random, 0, (int32_t)graph->cables.count - 1)];
        bool hits_switch =
            device_kind(graph, cable->ends[1]) > DEVICE_NIC && random_between(random, 0, 2) == 0;
        words = text_format(pool, "%s %s:%s:down", words, hits_switch ? "switch" : "link",
                            hits_switch ? graph_device_name(pool, graph, cable->ends[1])
                                        : cable_name(pool, graph, cable));
    }
    return words;
}

TEST(traffic_goes_round_dead_parts_whenever_a_way_exists)
{
    Random random = {3};
    int cut_off = 0;
    for (int trial = 0; trial < 400; trial++) {
        Pool *pool = pool_create(test_pool());
        int32_t gpus = random_between(&random, 2, 19);
        /* A domain's rails may share a leaf without meeting, which the flood cannot see. */
        const char *cluster = text_format(pool, "%s fabric.rails=node", random_cluster(&random, 1));
        const char *words = with_random_damage(pool, &random, gpus, cluster);
        const Topology *topology = build_in(pool, gpus, 0, words);
        Route route = {.pool = pool};
        Error error;
        for (int32_t from = 0; from < gpus; from++) {
            const bool *is_reachable = reachable_from(pool, topology, from);
            for (int32_t to = (from + 1) % gpus; to != from; to = (to + 1) % gpus) {
                RouteRequest request = {from, to, topology_gpu_nics(topology, from).first,
                                        topology_gpu_nics(topology, to).first, 0};
                bool has_route = topology_route(topology, &request, &route, &error);
                require(has_route == is_reachable[topology->gpus[to].device],
                        "%d GPUs of %s: %d to %d", gpus, words, from, to);
                if (has_route)
                    check_route(topology, from, to, &route);
                cut_off += !has_route;
            }
        }
        pool_destroy(pool);
    }
    assert_true(cut_off > 0);
}

TEST(a_dead_nic_is_passed_through_a_neighbours)
{
    const Topology *topology = build(8, "ideal node.gpus=4 node.nics=4 nic:2:down nic:3:down");
    assert_route(topology, 3, 7, "gpu3-nvswitch0 nvswitch0-gpu1 nic1-switch0 switch0-nic7");
    assert_route(topology, 6, 2, "nic6-switch0 switch0-nic0 gpu0-nvswitch0 nvswitch0-gpu2");
}

TEST(a_dead_site_link_is_passed_through_a_third_site)
{
    assert_route(build(6, "ideal sites.count=3 link:site0-site1:down"), 0, 2,
                 "nic0-switch0 site0-site2 site2-site1 switch1-nic2");
    assert_contains(failure_of(build(6, "ideal sites.count=2 link:site1-site0:down"), 0, 3),
                    "link site1-site0 is down, which cuts off ranks 3-5");
}

TEST(a_failure_names_the_part_that_cuts_and_the_ranks_behind_it)
{
    assert_contains(failure_of(build(16, FAT_TREE " switch:spine0:down switch:leaf2:down"), 0, 9),
                    ": switch leaf2 is down, which cuts off ranks 8-11");
    const char *nodes = scratch_file("nodes.txt", "3 2 1 0");
    assert_contains(failure_of(build(4, "ideal nic:3:down +%s", nodes), 0, 3),
                    "NIC 3 (nic3) is down, which cuts off rank 0");
}

TEST(a_pooled_link_loses_what_its_cables_lose)
{
    const Topology *topology = build(
        16, FAT_TREE
        " link:spine0-leaf0:down switch:spine1:bandwidth=50%% link:leaf3-spines0:bandwidth=0.5");
    assert_near(rate_of_link(topology, "leaf0-spines0"), 0 + 25 + 50 + 50, 0);
    assert_near(rate_of_link(topology, "spines0-leaf1"), 50 + 25 + 50 + 50, 0);
    assert_near(rate_of_link(topology, "leaf3-spines0"), 175 / 2.0, 0);
    assert_near(rate_of_link(build(2, "ideal NIC:1:Bandwidth=100Gb/s"), "switch0-nic1"), 12.5, 0);
}

TEST(one_of_several_parallel_cables_can_fail)
{
    const char *torus =
        "ideal node.nics=4 fabric.kind=torus fabric.shape=3 link:router0-router1.2:down";
    assert_near(rate_of_link(build(3, "%s", torus), "router0-router1"), 150, 0);
    const Topology *hashed = build(3, "%s fabric.routing=ecmp", torus);
    assert_near(rate_of_link(hashed, "router1-router0.2"), 0, 0);
    assert_near(rate_of_link(hashed, "router1-router0.3"), 50, 0);
}

TEST(hashing_moves_only_the_connections_that_met_the_dead_link)
{
    const Topology *whole = build(16, FAT_TREE " fabric.routing=ecmp");
    const Topology *broken = build(16, FAT_TREE " fabric.routing=ecmp switch:spine2:down");
    for (int32_t to = 4; to < 16; to++) {
        const char *before = names_of(whole, route_of(whole, 0, to));
        const char *after = names_of(broken, route_of(broken, 0, to));
        assert_null(strstr(after, "spine2"));
        assert_true(strstr(before, "spine2") || strcmp(before, after) == 0);
    }
}

static const Topology *in_epoch(const Topology *topology, int32_t epoch)
{
    LinkTable links = topology_links(topology);
    CapacityWalk walk = {test_pool(), topology_epochs(topology), links.count,
                         .bytes_per_ns = links.bytes_per_ns};
    return topology_in_epoch(test_pool(), topology, epoch, capacities_in_epoch(&walk, epoch));
}

TEST(windows_cut_time_into_epochs)
{
    const Topology *topology =
        build(4, "ideal nic:1:bandwidth=50%%@0ms-3ms nic:1:bandwidth=50%%@2ms-5000us "
                 "nic:1:down@5ms- gpu:0:hang@7ms-8ms");
    const int64_t starts_ns[] = {0, 2000000, 3000000, 5000000};
    const double rates[] = {25, 12.5, 25, 0};
    assert_int_equal(topology_epoch_count(topology), COUNT_OF(starts_ns));
    for (int32_t epoch = 0; epoch < topology_epoch_count(topology); epoch++) {
        assert_int_equal(topology_epochs(topology)[epoch].start_ns, starts_ns[epoch]);
        assert_near(rate_of_link(in_epoch(topology, epoch), "nic1-switch0"), rates[epoch], 0);
    }
    const Topology *mended = in_epoch(build(4, "ideal nic:1:down@0-1ms"), 1);
    assert_route(mended, 0, 1, "nic0-switch0 switch0-nic1");
}

TEST(gpu_faults_follow_the_ranks_that_are_placed_there)
{
    const PlacedTopology *placed =
        place(3, "ideal +%s gpu:0:slow=1.3 gpu:3:hang@1ms-2ms gpu:1:hang",
              scratch_file("nodes.txt", "3 2 0"));
    size_t count;
    const SlowdownWindow *windows =
        placement_slowdown_windows(test_pool(), placed->topology, &placed->placement, &count);
    assert_int_equal(count, 2);
    assert_true(windows[0].rank == 0 && isinf(windows[0].slowdown) && windows[0].end_ns == 2000000);
    assert_true(windows[1].rank == 2 && windows[1].slowdown == 1.3 &&
                windows[1].end_ns == TICKS_NEVER);
    assert_contains(topology_warnings(placed->topology)->items[0], "no rank runs on GPU 1");
}

TEST(bad_faults_are_refused_with_the_cause)
{
    static const char *const CASES[][2] = {
        {"nic:3", "KIND:NAME:EFFECT"},
        {"cable:3:down", "KIND:NAME:EFFECT"},
        {"nic:4:down", "the cluster has 4"},
        {"gpu:-1:hang", "no GPU '-1'"},
        {"gpu:1:down", "slow=1.3 or hang"},
        {"gpu:1:slow=0.5", "give 1 to"},
        {"gpu:1:slow=nan", "nan"},
        {"nic:1:slow=2", "bandwidth=50% or down"},
        {"nic:1:bandwidth=50", "at most 100%"},
        {"nic:1:bandwidth=0%", "write down"},
        {"link:nic0-nic1:down", "no link 'nic0-nic1'"},
        {"link:nic0-switch0.1:down", "no link"},
        {"switch:gpu0:down", "no switch 'gpu0'"},
        {"nic:1:down@10ms", "not a window"},
        {"nic:1:down@10-20", "unit"},
        {"nic:1:down@2ms-1ms", "does not end after"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *message = refusal_of(4, text_format(test_pool(), "ideal %s", CASES[i][0]));
        assert_contains(message, CASES[i][0]);
        assert_contains(message, CASES[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traffic_goes_round_dead_parts_whenever_a_way_exists),
        cmocka_unit_test(a_dead_nic_is_passed_through_a_neighbours),
        cmocka_unit_test(a_dead_site_link_is_passed_through_a_third_site),
        cmocka_unit_test(a_failure_names_the_part_that_cuts_and_the_ranks_behind_it),
        cmocka_unit_test(a_pooled_link_loses_what_its_cables_lose),
        cmocka_unit_test(one_of_several_parallel_cables_can_fail),
        cmocka_unit_test(hashing_moves_only_the_connections_that_met_the_dead_link),
        cmocka_unit_test(windows_cut_time_into_epochs),
        cmocka_unit_test(gpu_faults_follow_the_ranks_that_are_placed_there),
        cmocka_unit_test(bad_faults_are_refused_with_the_cause),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
