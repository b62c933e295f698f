/* Remembered legs against routing every edge, and unhindered runs against solo runs. */
#include "collectives/timing/step_model.h"
#include "collectives/timing/time_bounds.h"
#include "collectives/timing/unhindered_run.h"
#include "run/simulation.h"
#include "sim/network/solo_run.h"
#include "tests/support/random_cluster.h"

static const double FACTORS[LINK_FACTOR_COUNT] = {1.1, 1.2, 1.3, 1.4, 1.5, 1.6};

static PatternRequest draw_request(Pool *pool, Random *random)
{
    static const char *const NODES[] = {"ideal node.gpus=2", "dgx-h100 node.nics=4", "dgx-1v",
                                        "gb200-nvl72 nvlink.domain_nodes=2",
                                        "dgx-a100 node.gpus=2 node.nics=4"};
    static const char *const FABRICS[] = {"fat-tree", "rail-optimized", "single-switch", "torus"};
    static const char *const EXTRAS[] = {"",
                                         "",
                                         "fabric.planes=2",
                                         "fabric.oversubscription=2",
                                         "fabric.routing=ecmp",
                                         "sites.count=2"};
    static const char *const FAULTS[] = {"nic:0:bandwidth=50%", "nic:0:down"};
    const char *node = random_pick(random, NODES);
    const char *fabric = random_pick(random, FABRICS);
    const char *extra = random_pick(random, EXTRAS);
    const Cluster *cluster = cluster_from_words(
        pool, text_format(pool, "%s fabric.kind=%s fabric.leaf_ports=%d fabric.radix=16 %s", node,
                          fabric, random_between(random, 2, 7), extra));
    cs_options options = {0};
    if (random_between(random, 0, 3) == 0)
        array_push(pool, &options.topology.faults, random_pick(random, FAULTS));
    int32_t size = random_between(random, 17, 50);
    int32_t stride = random_between(random, 1, 9);
    int32_t *ranks = pool_array(pool, int32_t, size);
    for (int32_t i = 0; i < size; i++)
        ranks[i] = i * stride;
    PlacedTopology placed;
    Error error;
    require(simulation_topology(pool, cluster, &options, size * stride, &placed, &error), "%s",
            error.message);
    Group *group = pool_new(pool, Group);
    *group = group_locate(pool, placed.topology, placed.placement.gpu_of_rank, ranks, size);
    Call *call = pool_new(pool, Call);
    call->collective =
        random_between(random, 0, 1) ? COLLECTIVE_ALLGATHER : COLLECTIVE_REDUCESCATTER;
    call->bytes = random_size(random, 1 << 16, 1 << 26);
    Choice *choice = pool_new(pool, Choice);
    int32_t channels = random_between(random, 1, 3);
    *choice = (Choice){&PAT, PROTOCOL_SIMPLE, channels, channels, channels};
    return (PatternRequest){placed.topology, group, call, choice, .link_factors = FACTORS};
}

static Pattern build(Pool *pool, const PatternRequest *request)
{
    PatternWorkspace workspace = pattern_workspace(pool, topology_links(request->routing).count);
    return pattern_build(pool, pool, &workspace, request);
}

static void count_edge(void *context, const EdgeRouting *routing)
{
    (void)routing;
    ++*(size_t *)context;
}

static const Flow *flows_of(Pool *pool, const Pattern *pattern, const Pacing *pacing, int64_t bytes)
{
    return step_flows(pool, pattern, pacing, bytes, 1, pattern->edge_loads.items);
}

static bool have_same_loads(const LinkLoad *a, uint32_t count, const LinkLoad *b, uint32_t b_count)
{
    bool equal = count == b_count;
    for (uint32_t i = 0; equal && i < count; i++)
        equal = a[i].link == b[i].link && a[i].connections == b[i].connections;
    return equal;
}

static bool are_equal(Pool *pool, const Pattern *a, const Pattern *b)
{
    if (a->obstacle || b->obstacle)
        return a->obstacle && b->obstacle;
    const Flow *ones = flows_of(pool, a, &(Pacing){.slice_count = 1}, 1);
    const Flow *others = flows_of(pool, b, &(Pacing){.slice_count = 1}, 1);
    bool equal = a->edges.count == b->edges.count &&
                 have_same_loads(a->loads, a->load_count, b->loads, b->load_count);
    for (size_t i = 0; equal && i < a->edges.count; i++)
        equal = pattern_edges_take_as_long(&a->edges.items[i], &b->edges.items[i]) &&
                have_same_loads(ones[i].slice.loads, ones[i].slice.load_count,
                                others[i].slice.loads, others[i].slice.load_count);
    return equal;
}

TEST(remembered_legs_give_the_same_pattern)
{
    Random random = {31};
    int shared_count = 0;
    for (int round = 0; round < 400; round++) {
        Pool *pool = pool_create(test_pool());
        PatternRequest request = draw_request(pool, &random);
        Pattern quick = build(pool, &request);
        size_t routed_count = 0;
        request.on_edge = count_edge;
        request.context = &routed_count;
        Pattern plain = build(pool, &request);
        require(plain.obstacle || routed_count == plain.edges.count, "round %d", round);
        require(are_equal(pool, &quick, &plain), "round %d", round);
        shared_count += quick.edge_loads.count < plain.edge_loads.count;
        pool_destroy(pool);
    }
    assert_true(shared_count > 30);
}

TEST(an_unhindered_run_takes_the_ticks_of_a_solo_run)
{
    Random random = {32};
    int counts[2] = {0};
    for (int round = 0; round < 400; round++) {
        Pool *pool = pool_create(test_pool());
        PatternRequest request = draw_request(pool, &random);
        Pattern pattern = build(pool, &request);
        Pacing pacing = {.slice_count = random_between(&random, 1, 8),
                         .hop_ns = 500.0 * random_between(&random, 0, 3),
                         .channel_ns_per_byte = 0.05 * random_between(&random, 0, 3)};
        int64_t bytes = request.call->bytes;
        int64_t time_ns;
        bool holds = !pattern.obstacle && unhindered_run(pool, &pattern, &pacing, bytes, &time_ns);
        counts[holds]++;
        assert_true(
            pattern.obstacle ||
            time_bounds(pool, &pattern, &pacing, bytes, pacing.slice_count).first_slice_ns ==
                time_bounds(pool, &pattern, &pacing, bytes, 1).most_ns);
        if (holds)
            assert_int_equal(time_ns, solo_run_ns(pool, flows_of(pool, &pattern, &pacing, bytes),
                                                  (uint32_t)pattern.edges.count,
                                                  pattern.link_bytes_per_ns, pattern.load_count));
        pool_destroy(pool);
    }
    assert_true(counts[false] > 50 && counts[true] > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(remembered_legs_give_the_same_pattern),
        cmocka_unit_test(an_unhindered_run_takes_the_ticks_of_a_solo_run)};
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
