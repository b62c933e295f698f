/* Plans that are shared, or kept from an earlier epoch, against those that planning anew gives. */
#include "run/simulation.h"
#include "tests/support/job_maker.h"
#include "tests/support/random_cluster.h"
#include "tests/support/random_job.h"

#include <string.h>

static const PlanTable *plan(Pool *pool, SimulationRequest request)
{
    Simulation *simulation = pool_new(pool, Simulation);
    Error error;
    PlacedTopology placed;
    require(simulation_topology(pool, request.cluster, request.options, request.job->rank_count,
                                &placed, &error) &&
                simulation_plan(pool, &placed, &request, simulation, &error),
            "%s", error.message);
    return &simulation->plans.plan_table;
}

static bool are_equal(const Plan *a, const Plan *b)
{
    if (a->obstacle || b->obstacle)
        return a->obstacle && b->obstacle;
    const Traffic *one = &a->flows->slice;
    const Traffic *other = &b->flows->slice;
    bool is_equal = plan_alone_ns(a) == plan_alone_ns(b) && one->load_count == other->load_count;
    for (uint32_t i = 0; is_equal && i < one->load_count; i++)
        is_equal = one->loads[i].link == other->loads[i].link &&
                   one->loads[i].connections == other->loads[i].connections;
    return is_equal;
}

static bool sets_are_equal(Pool *pool, const PlanSet *a, const PlanSet *b)
{
    const Plan *one = plan_set_resolve(pool, a)->plans;
    const Plan *other = plan_set_resolve(pool, b)->plans;
    bool is_equal = plan_set_size(a) == plan_set_size(b);
    for (uint32_t i = 0; is_equal && i < plan_set_size(a); i++)
        is_equal = are_equal(&one[i], &other[i]);
    return is_equal;
}

/* Small, odd leaves and sites, so that groups straddle them in every way. */
static const char *draw_cluster(Pool *pool, Random *random)
{
    static const char *const NODES[] = {"ideal",
                                        "ideal node.gpus=2",
                                        "dgx-h100 node.nics=4",
                                        "dgx-h100",
                                        "dgx-1v",
                                        "gb200-nvl72 nvlink.domain_nodes=3",
                                        "pcie-gen4",
                                        "dgx-a100 node.gpus=2 node.nics=4"};
    static const char *const FABRICS[] = {"fat-tree", "rail-optimized", "rail-only", "torus",
                                          "dragonfly"};
    const char *node = random_pick(random, NODES);
    const char *fabric = random_pick(random, FABRICS);
    int32_t leaf_ports = random_between(random, 2, 7);
    return text_format(pool, "%s fabric.kind=%s fabric.leaf_ports=%d fabric.radix=16 %s", node,
                       fabric, leaf_ports, random_between(random, 0, 3) ? "" : "sites.count=2");
}

TEST(copied_plans_equal_new_ones)
{
    Random random = {5};
    for (int round = 0; round < 300; round++) {
        Pool *pool = pool_create(test_pool());
        int32_t size = random_between(&random, 3, 12);
        int32_t stride = random_between(&random, 1, 4);
        JobMaker *maker = job_maker(pool, size * stride * random_between(&random, 4, 12));
        uint8_t slot = job_add_groups(maker, GROUP_EP, size, stride);
        Collective collective = round % 3 ? COLLECTIVE_ALLTOALL : COLLECTIVE_ALLREDUCE;
        uint32_t call = job_add_call(maker, slot, collective, 1 << 24);
        job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_CALL, .slot = slot, .call = call});
        const char *words = draw_cluster(pool, &random);
        static const char *const NAMES[] = {"ring", "hierarchical", "halving-doubling"};
        cs_options options = {.collective.algo = round % 3 ? "ring" : NAMES[round / 3 % 3]};
        SimulationRequest request = {.job = job_finish(maker),
                                     .cluster = cluster_from_words(pool, words),
                                     .options = &options};
        const PlanTable *copied = plan(pool, request);
        request.takes_no_shortcuts = true;
        const PlanTable *anew = plan(pool, request);
        for (size_t i = 0; i < anew->set_count; i++)
            require(sets_are_equal(pool, &copied->sets[i], &anew->sets[i]),
                    "round %d: group %zu of %d ranks, %d apart, on %s", round, i, size, stride,
                    words);
        pool_destroy(pool);
    }
}

static const Job *draw_groups_and_sends(Pool *pool, Random *random)
{
    int32_t size = random_between(random, 2, 9);
    int32_t stride = 1 << random_between(random, 0, 4);
    int32_t rank_count = size * stride * random_between(random, 2, 5);
    JobMaker *maker = job_maker(pool, rank_count);
    uint8_t slot = job_add_groups(maker, GROUP_DP, size, stride);
    Collective collective = (Collective)random_between(random, 0, COLLECTIVE_SENDRECV);
    uint32_t call = job_add_call(maker, slot, collective, random_size(random, 1 << 12, 1 << 22));
    job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_CALL, .slot = slot, .call = call});
    uint8_t sends = job_add_sends(maker, size * stride);
    job_add_call(maker, sends, COLLECTIVE_SEND, 1 << 20);
    job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_START, .slot = sends});
    return job_finish_sharing_programs(maker, rank_count);
}

/* With all that could make two groups differ although they look alike. */
TEST(groups_of_one_shape_have_the_same_plans)
{
    static const char *const EXTRAS[] = {"", "", "fabric.planes=2", "fabric.oversubscription=2",
                                         "fabric.routing=ecmp"};
    static const char *const EFFECTS[] = {"bandwidth=50%", "down"};
    Random random = {6};
    size_t shared_count = 0;
    for (int round = 0; round < 400; round++) {
        Pool *pool = pool_create(test_pool());
        const char *words =
            round % 3 ? draw_cluster(pool, &random) : random_cluster_words(pool, &random);
        words = text_format(pool, "%s %s", words, random_pick(&random, EXTRAS));
        cs_options options = {.seed = round};
        options.topology.placement = random_between(&random, 0, 4) ? NULL : "random";
        SimulationRequest request = {.job = draw_groups_and_sends(pool, &random),
                                     .cluster = cluster_from_words(pool, words),
                                     .options = &options};
        if (round % 4 == 0)
            array_push(pool, &options.topology.faults,
                       text_format(pool, "nic:0:%s", random_pick(&random, EFFECTS)));
        const PlanTable *shared = plan(pool, request);
        request.takes_no_shortcuts = true;
        const PlanTable *anew = plan(pool, request);
        for (uint32_t i = 0; i < anew->set_count; i++) {
            require(sets_are_equal(pool, &shared->sets[i], &anew->sets[i]),
                    "round %d: group %u on %s", round, i, words);
            shared_count += i > 0 && shared->sets[i].list == shared->sets[i - 1].list;
        }
        pool_destroy(pool);
    }
    assert_true(shared_count > 1000);
}

typedef struct {
    const char *fault;
    int64_t start_us, end_us;
} Window;

enum { WINDOW_COUNT = 5 };

/* Every cluster of random_request has a NIC for each eight GPUs. */
/* Gives the request options of its own, with these windows as their faults, and returns them. */
static cs_options *draw_windows(Pool *pool, Random *random, SimulationRequest *request,
                                Window *windows)
{
    cs_options *options = pool_copy(pool, request->options, 1, sizeof *options);
    request->options = options;
    int32_t rank_count = request->job->rank_count;
    FabricKind kind = request->cluster->fabric.kind;
    bool has_leaves = kind == FABRIC_FAT_TREE || kind == FABRIC_RAIL_OPTIMIZED;
    static const char *const EFFECTS[] = {"bandwidth=50%", "bandwidth=25%", "down"};
    options->topology.faults = (TextList){0};
    for (Window *window = windows; window < windows + WINDOW_COUNT; window++) {
        int32_t nic = random_between(random, 0, (rank_count - 1) / 8);
        window->fault = text_format(pool, "nic:%d:%s", nic, random_pick(random, EFFECTS));
        if (has_leaves && random_between(random, 0, 3) == 0)
            window->fault = "switch:leaf0:bandwidth=90%";
        window->start_us = 200 * (int64_t)random_between(random, 0, 15);
        window->end_us = window->start_us + 200 * (int64_t)random_between(random, 1, 10);
        array_push(pool, &options->topology.faults,
                   text_format(pool, "%s@%dus-%dus", window->fault, (int)window->start_us,
                               (int)window->end_us));
    }
    return options;
}

/* A run that begins with the faults of that instant has nothing to carry over. */
static const PlanTable *plan_beginning_at(Pool *pool, SimulationRequest request,
                                          const Window *windows, int64_t time_ns)
{
    cs_options options = *request.options;
    options.topology.faults = (TextList){0};
    for (const Window *window = windows; window < windows + WINDOW_COUNT; window++)
        if (window->start_us * 1000 <= time_ns && time_ns < window->end_us * 1000)
            array_push(pool, &options.topology.faults, text_format(pool, "%s@0-1s", window->fault));
    request.options = &options;
    request.takes_no_shortcuts = true;
    return plan(pool, request);
}

TEST(each_epoch_has_the_plans_of_its_own_faults)
{
    Random random = {7};
    for (int round = 0; round < 40; round++) {
        Pool *pool = pool_create(test_pool());
        const char *description;
        SimulationRequest request = random_request(pool, &random, &description);
        Window windows[WINDOW_COUNT];
        draw_windows(pool, &random, &request, windows);
        const PlanTable *table = plan(pool, request);
        CapacityWalk walk = plan_table_capacities(pool, table);
        for (int32_t epoch = 0; epoch < table->epoch_count; epoch++) {
            const PlanTable *anew =
                plan_beginning_at(pool, request, windows, table->epochs[epoch].start_ns);
            assert_memory_equal(capacities_in_epoch(&walk, epoch), anew->link_bytes_per_ns,
                                table->link_count * sizeof(double));
            for (int32_t i = 0; i < request.job->communicator_count; i++) {
                const PlanSet *set = &table->sets[i];
                while (set->next && plan_set_next(table, set)->epoch <= epoch)
                    set = plan_set_next(table, set);
                require(sets_are_equal(pool, set, &anew->sets[i]),
                        "round %d, epoch %d, group %d: %s", round, epoch, i, description);
            }
        }
        pool_destroy(pool);
    }
}

TEST(shortcuts_change_no_tick_under_many_windows)
{
    Random random = {8};
    for (int round = 0; round < 120; round++) {
        Pool *pool = pool_create(test_pool());
        const char *description;
        SimulationRequest request = random_request(pool, &random, &description);
        Window windows[WINDOW_COUNT];
        cs_options *options = draw_windows(pool, &random, &request, windows);
        options->topology.on_link_down = round % 4 ? LINK_DOWN_REROUTE : LINK_DOWN_STALL;
        simulate_with_and_without_shortcuts(pool, request,
                                            text_format(pool, "round %d: %s", round, description));
        pool_destroy(pool);
    }
}

TEST(a_window_renews_only_the_plans_that_it_touches)
{
    Pool *pool = test_pool();
    JobMaker *maker = job_maker(pool, 64);
    uint8_t slot = job_add_groups(maker, GROUP_DP, 8, 8);
    job_add_call(maker, slot, COLLECTIVE_ALLGATHER, 1 << 24);
    job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_CALL, .slot = slot});
    cs_options options = {0};
    array_push(pool, &options.topology.faults, "nic:1:bandwidth=50%@1ms-4ms");
    array_push(pool, &options.topology.faults, "nic:10:down@2ms-3ms");
    const PlanTable *table =
        plan(pool, (SimulationRequest){job_finish(maker), cluster_from_words(pool, "dgx-h100"),
                                       .options = &options});
    assert_int_equal(table->epoch_count, 5);
    /* The groups on rails 1 and 2 each get one set when their fault begins, and one when it ends.
     */
    assert_int_equal(table->set_count, 8 + 2 + 2);
}

/* The time alone of a 128 MiB tree, planned after so many other calls that each need a solo run. */
static int64_t time_after_others_ns(int other_count)
{
    Pool *pool = test_pool();
    JobMaker *maker = job_maker(pool, 64);
    uint8_t slot = job_add_groups(maker, GROUP_DP, 64, 1);
    for (int64_t i = other_count; i >= 0; i--) {
        uint32_t call = job_add_call(maker, slot, COLLECTIVE_ALLREDUCE, (128 << 20) - i * 4096);
        job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_CALL, .slot = slot, .call = call});
    }
    cs_options options = {.collective = {.algo = "double-tree", .proto = "simple"}};
    const char *words = "dgx-h100 fabric.kind=fat-tree fabric.routing=ecmp fabric.leaf_ports=8";
    SimulationRequest request = {
        .job = job_finish(maker), .cluster = cluster_from_words(pool, words), .options = &options};
    return plan_alone_ns(&plan(pool, request)->sets->list->plans[other_count]);
}

TEST(time_alone_does_not_depend_on_earlier_plans)
{
    assert_int_equal(time_after_others_ns(40), time_after_others_ns(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copied_plans_equal_new_ones),
        cmocka_unit_test(groups_of_one_shape_have_the_same_plans),
        cmocka_unit_test(each_epoch_has_the_plans_of_its_own_faults),
        cmocka_unit_test(shortcuts_change_no_tick_under_many_windows),
        cmocka_unit_test(a_window_renews_only_the_plans_that_it_touches),
        cmocka_unit_test(time_alone_does_not_depend_on_earlier_plans)};
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
