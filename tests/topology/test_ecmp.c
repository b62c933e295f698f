/* Hashed connections fall on uplinks as balls fall into bins. */
#include "tests/support/command.h"
#include "tests/topology/fixture.h"

#define SEEDS 2000
#define TWO_LEAVES "ideal fabric.kind=fat-tree fabric.routing=ecmp fabric.leaf_ports=8"

enum { BINS = 8 };

/* Each GPU of one leaf sends to one of the other. Counts the uplinks that take 0, 1, ... paths. */
static void count_loads(uint64_t seed, int queue_pairs, double *uplinks_with)
{
    Pool *pool = pool_create(test_pool());
    const Topology *topology = build_in(
        pool, 2 * BINS, seed, text_format(pool, TWO_LEAVES " fabric.queue_pairs=%d", queue_pairs));
    int *paths = pool_array(pool, int, topology_links(topology).count);
    Route route = {.pool = pool};
    Error error;
    for (int32_t gpu = 0; gpu < BINS; gpu++) {
        assert_true(topology_route(topology, &(RouteRequest){gpu, gpu + BINS, ANY_NIC, ANY_NIC, 0},
                                   &route, &error));
        for (size_t i = 0; i < route.hops.count; i++)
            paths[route.hops.items[i].link] += (int)lround(route.hops.items[i].share * queue_pairs);
    }
    int32_t leaf = graph_find_device(&topology->graph, "leaf0");
    for (uint32_t link = 0; link < topology_links(topology).count; link++)
        if (link_from(&topology->graph, link) == leaf && topology->link_kinds[link] == LINK_FABRIC)
            uplinks_with[paths[link]]++;
    pool_destroy(pool);
}

static double choose(int n, int k)
{
    return round(tgamma(n + 1) / tgamma(k + 1) / tgamma(n - k + 1));
}

TEST(loads_are_binomial)
{
    for (int queue_pairs = 1; queue_pairs <= 4; queue_pairs *= 4) {
        double uplinks_with[4 * BINS + 1] = {0};
        for (uint64_t seed = 0; seed < SEEDS; seed++)
            count_loads(seed, queue_pairs, uplinks_with);
        int balls = BINS * queue_pairs;
        for (int load = 0; load <= balls; load++) {
            double expected = SEEDS * BINS * choose(balls, load) * pow(1.0 / BINS, load) *
                              pow(1 - 1.0 / BINS, balls - load);
            assert_near(uplinks_with[load], expected, 4 * sqrt(expected) + 1);
        }
    }
}

/* The chance that no bin gets more than `most`, by filling the bins one at a time. */
static double chance_of_at_most(int most)
{
    double ways[BINS + 1] = {1};
    for (int bin = 0; bin < BINS; bin++)
        for (int balls = BINS; balls > 0; balls--)
            for (int here = 1; here <= most && here <= balls; here++)
                ways[balls] += ways[balls - here] * choose(balls, here);
    return ways[BINS] / pow(BINS, BINS);
}

TEST(collisions_slow_a_transfer_by_the_fullest_bin)
{
    /* Ranks alternate between the leaves, so a ring shift sends 8 flows each way. */
    const char *nodes = scratch_file("alternate.txt", "0 8 1 9 2 10 3 11 4 12 5 13 6 14 7 15");
    const char *command = text_format(
        test_pool(),
        "bench sendrecv --gpus 16 -b 1GB -e 1GB --cluster ideal --set fabric.kind=fat-tree --set "
        "fabric.leaf_ports=8 --placement %s",
        nodes);
    const double alone_us = 1e9 / 50e3;
    assert_within_share(
        json_number(json_member(collsim_json("%s", command), "rows")->child, "time_us"), alone_us,
        0.001);
    enum { RUNS = 60 };
    double mean = 0;
    for (int seed = 0; seed < RUNS; seed++) {
        const cJSON *result = collsim_json("%s --set fabric.routing=ecmp --seed %d", command, seed);
        double slowdown = json_number(json_member(result, "rows")->child, "time_us") / alone_us;
        assert_near(slowdown, round(slowdown), 0.01);
        mean += slowdown / RUNS;
    }
    double expected = 0;
    for (int most = 0; most < BINS; most++)
        expected += 1 - pow(chance_of_at_most(most), 2);
    /* The maximum's deviation is about 0.7, so this is three standard errors. */
    assert_near(mean, expected, 0.28);
}

TEST(a_connection_keeps_its_path_and_others_take_their_own)
{
    const Topology *topology = build(16, TWO_LEAVES);
    const char *first = names_of(topology, route_of(topology, 0, 8));
    assert_route(build(16, TWO_LEAVES), 0, 8, first);
    int moved = 0;
    for (uint64_t connection = 1; connection <= 400; connection++)
        moved +=
            strcmp(first,
                   names_of(topology, route_through(topology, (RouteRequest){0, 8, ANY_NIC, ANY_NIC,
                                                                             connection}))) != 0;
    assert_near(moved, 400 * (1 - 1.0 / BINS), 4 * sqrt(400.0 * 7 / 64));
}

TEST(every_core_switch_is_as_likely_as_any)
{
    /* One hash at every tier would leave most of them unused. */
    const Topology *topology = build(
        128, "ideal fabric.kind=fat-tree fabric.routing=ecmp fabric.leaf_ports=4 fabric.radix=8");
    int32_t first_core = graph_find_device(&topology->graph, "core0");
    int hits[16] = {0};
    for (uint64_t connection = 0; connection < 3200; connection++) {
        Route route = route_through(topology, (RouteRequest){0, 127, ANY_NIC, ANY_NIC, connection});
        hits[link_to(&topology->graph, route.hops.items[2].link) - first_core]++;
    }
    for (size_t core = 0; core < COUNT_OF(hits); core++)
        assert_near(hits[core], 200, 4 * sqrt(200));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_are_binomial),
        cmocka_unit_test(collisions_slow_a_transfer_by_the_fullest_bin),
        cmocka_unit_test(a_connection_keeps_its_path_and_others_take_their_own),
        cmocka_unit_test(every_core_switch_is_as_likely_as_any),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
