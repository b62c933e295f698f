/* Stages that do not fill whole leaves or pods, where the classes are many. */
#include "run/simulation.h"
#include "sim/symmetry/classes.h"
#include "tests/support/job_maker.h"
#include "tests/support/random_cluster.h"
#include "tests/support/random_job.h"

#include <string.h>

static const Job *draw_pipelines(Pool *pool, Random *random, int32_t node_gpus)
{
    int32_t dp = random_between(random, 2, 21);
    int32_t stage_size = node_gpus * dp;
    JobMaker *maker = job_maker(pool, stage_size * random_between(random, 2, 5));
    uint8_t groups = job_add_groups(maker, GROUP_DP, dp, node_gpus);
    uint8_t sends = job_add_sends(maker, stage_size);
    job_add_call(maker, groups, COLLECTIVE_ALLGATHER, 1 << 26);
    job_add_call(maker, sends, COLLECTIVE_SEND, 1 << 24);
    job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_START, .slot = groups});
    job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_START, .slot = sends});
    job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_RECEIVE, .slot = (uint16_t)(sends + 1)});
    return job_finish_sharing_programs(maker, stage_size);
}

static SimulationRequest draw_request(Pool *pool, Random *random)
{
    static const char *const FABRICS[] = {"fat-tree", "rail-optimized"};
    static const char *const FAULTS[] = {"gpu:1:slow=2", "nic:2:bandwidth=50%@100us-900us"};
    int32_t node_gpus = random_between(random, 1, 3);
    const char *fabric = random_pick(random, FABRICS);
    int32_t leaf_ports = random_between(random, 2, 6);
    const char *words = text_format(pool,
                                    "ideal node.gpus=%d fabric.kind=%s fabric.leaf_ports=%d "
                                    "fabric.radix=16 fabric.oversubscription=%d",
                                    node_gpus, fabric, leaf_ports, random_between(random, 1, 2));
    cs_options *options = pool_new(pool, cs_options);
    options->collective.algo = "ring";
    if (random_between(random, 0, 3) == 0)
        array_push(pool, &options->topology.faults, random_pick(random, FAULTS));
    return (SimulationRequest){draw_pipelines(pool, random, node_gpus),
                               cluster_from_words(pool, words), .options = options};
}

static bool are_equal(const Numbering *a, const Numbering *b)
{
    bool equal = a->count == b->count &&
                 memcmp(a->number_of, b->number_of, a->member_count * sizeof(uint32_t)) == 0;
    for (uint32_t i = 0; equal && i < a->count; i++)
        equal = a->first_member[i] == b->first_member[i] && a->size[i] == b->size[i];
    return equal;
}

static bool gives_classes(Pool *pool, EngineSetup setup, const int32_t *switch_of_rank,
                          const Classes *expected)
{
    setup.switch_of_rank = switch_of_rank;
    Classes found = symmetry_find(pool, &setup);
    return are_equal(&found.ranks, &expected->ranks) && are_equal(&found.links, &expected->links) &&
           are_equal(&found.communicators, &expected->communicators);
}

TEST(the_switches_change_no_class_and_the_classes_no_tick)
{
    Random random = {21};
    int merged_count = 0;
    for (int round = 0; round < 300; round++) {
        Pool *pool = pool_create(test_pool());
        SimulationRequest request = draw_request(pool, &random);
        int32_t rank_count = request.job->rank_count;
        Simulation quick = simulate_with_and_without_shortcuts(
            pool, request, text_format(pool, "round %d", round));
        merged_count += quick.outcome.simulated_ranks < rank_count;

        const PlacedTopology *placed = &quick.placed;
        EngineSetup setup = {request.job, .plan_table = &quick.plans.plan_table};
        setup.slowdown_windows = placement_slowdown_windows(
            pool, placed->topology, &placed->placement, &setup.slowdown_window_count);
        Classes expected = symmetry_find(pool, &setup);
        const int32_t *real = placement_switch_of_rank(pool, placed->topology, &placed->placement);
        int32_t *made_up = pool_array(pool, int32_t, rank_count);
        for (int32_t rank = 0; rank < rank_count; rank++)
            made_up[rank] = random_between(&random, 0, 20) == 0;
        require(real && gives_classes(pool, setup, real, &expected) &&
                    gives_classes(pool, setup, made_up, &expected),
                "round %d", round);
        pool_destroy(pool);
    }
    assert_true(merged_count > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_switches_change_no_class_and_the_classes_no_tick)};
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
