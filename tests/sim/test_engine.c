#include "tests/support/job_maker.h"
#include "tests/support/random_cluster.h"
#include "tests/support/random_job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static Error error;

static Simulation simulation_of(Pool *pool, SimulationRequest request)
{
    Simulation simulation;
    require(simulate(pool, &request, &simulation, &error), "%s", error.message);
    return simulation;
}

static const RankStatistics *statistics_of(Pool *pool, SimulationRequest request)
{
    Simulation simulation = simulation_of(pool, request);
    return simulation_statistics(pool, &simulation);
}

static bool use_plans_alike(const Simulation *one, const Simulation *other)
{
    for (int32_t i = 0; i < one->request.job->communicator_count; i++) {
        for (uint32_t place = 0; place < plan_set_size(&one->plans.plan_table.sets[i]); place++) {
            PlanUse a = simulation_plan_use(one, i, place);
            PlanUse b = simulation_plan_use(other, i, place);
            if (a.elapsed_ns != b.elapsed_ns || fabs(a.calls - b.calls) > 1e-9)
                return false;
        }
    }
    return true;
}

static size_t statistics_bytes(const SimulationRequest *request)
{
    return (size_t)(request->options->iterations * request->job->rank_count) *
           sizeof(RankStatistics);
}

static void compare_with_plain_runs(SimulationRequest (*draw)(Pool *, Random *, const char **),
                                    int rounds)
{
    Random random = {11};
    for (int round = 0; round < rounds; round++) {
        Pool *pool = pool_create(test_pool());
        const char *description;
        SimulationRequest request = draw(pool, &random, &description);
        const RankStatistics *quick = statistics_of(pool, request);
        cs_options plain = *request.options;
        plain.no_symmetry = true;
        request.options = &plain;
        Simulation every_rank = simulation_of(pool, request);
        request.takes_no_shortcuts = true;
        Simulation by_events = simulation_of(pool, request);
        const RankStatistics *slow = simulation_statistics(pool, &by_events);
        require(
            memcmp(simulation_statistics(pool, &every_rank), slow, statistics_bytes(&request)) == 0,
            "round %d, inline calls: %s", round, description);
        require(use_plans_alike(&every_rank, &by_events), "round %d, use of plans: %s", round,
                description);
        require(memcmp(quick, slow, statistics_bytes(&request)) == 0, "round %d, symmetry: %s",
                round, description);
        pool_destroy(pool);
    }
}

TEST(shortcuts_change_no_tick)
{
    compare_with_plain_runs(random_request, 400);
}

TEST(lockstep_changes_no_tick)
{
    compare_with_plain_runs(random_layered_request, 100);
}

typedef struct {
    int64_t time_ns;
    int compute_change;
    int communication_change;
} Change;

typedef struct {
    Pool *pool;
    const Job *job;
    int32_t rank;
    ARRAY(Change) changes;
    RankStatistics expected;
} Recorder;

static void record(void *context, const Interval *interval)
{
    Recorder *recorder = context;
    if (interval->rank != recorder->rank || interval->step != 0)
        return;
    int compute = interval->is_compute;
    array_push(recorder->pool, &recorder->changes,
               (Change){interval->start_ns, compute, 1 - compute});
    array_push(recorder->pool, &recorder->changes,
               (Change){interval->end_ns, -compute, compute - 1});
    int64_t length_ns = compute ? 0 : interval->end_ns - interval->start_ns;
    recorder->expected.group_ns[recorder->job->slots[interval->op->slot].group] += length_ns;
    recorder->expected.bubble_ns += interval->op->action == ACTION_RECEIVE ? length_ns : 0;
}

static int compare_changes(const void *left, const void *right)
{
    int64_t a = ((const Change *)left)->time_ns;
    int64_t b = ((const Change *)right)->time_ns;
    return (a > b) - (a < b);
}

/* The definitions: the lengths of the unions of the compute and of the communication intervals. */
static void measure_unions(Recorder *recorder)
{
    Change *changes = recorder->changes.items;
    require(changes, "the rank did nothing");
    qsort(changes, recorder->changes.count, sizeof *changes, compare_changes);
    int computing = 0;
    int communicating = 0;
    for (size_t i = 0; i + 1 < recorder->changes.count; i++) {
        computing += changes[i].compute_change;
        communicating += changes[i].communication_change;
        int64_t length_ns = changes[i + 1].time_ns - changes[i].time_ns;
        recorder->expected.computing_ns += computing > 0 ? length_ns : 0;
        recorder->expected.communication_ns += communicating > 0 ? length_ns : 0;
        recorder->expected.overlapped_ns += computing > 0 && communicating > 0 ? length_ns : 0;
    }
}

TEST(statistics_are_the_unions_of_the_timeline)
{
    Random random = {12};
    for (int round = 0; round < 150; round++) {
        Pool *pool = pool_create(test_pool());
        const char *description;
        SimulationRequest request = random_request(pool, &random, &description);
        Recorder recorder = {.pool = pool,
                             .job = request.job,
                             .rank = random_between(&random, 0, request.job->rank_count - 1)};
        bool *watched = pool_array(pool, bool, request.job->rank_count);
        watched[recorder.rank] = true;
        request.timeline = &(TimelineObserver){watched, record, &recorder};
        const RankStatistics *found = &statistics_of(pool, request)[recorder.rank];
        measure_unions(&recorder);
        assert_int_equal(found->computing_ns, recorder.expected.computing_ns);
        assert_int_equal(found->communication_ns, recorder.expected.communication_ns);
        assert_int_equal(found->overlapped_ns, recorder.expected.overlapped_ns);
        if (request.job->programs->stream_count == 1)
            assert_int_equal(found->bubble_ns, recorder.expected.bubble_ns);
        else
            assert_true(found->bubble_ns <= recorder.expected.bubble_ns);
        assert_memory_equal(found->group_ns, recorder.expected.group_ns, sizeof found->group_ns);
        int64_t exposed_ns = found->bubble_ns;
        for (int group = 0; group < GROUP_KIND_COUNT; group++)
            exposed_ns += found->exposed_ns[group];
        assert_int_equal(exposed_ns, statistics_not_overlapped_ns(found));
        assert_true(statistics_free_ns(found) >= 0);
        pool_destroy(pool);
    }
}

static SimulationRequest on_ideal(JobMaker *maker, const char *fault)
{
    cs_options *options = pool_new(test_pool(), cs_options);
    options->collective.algo = "ring";
    if (fault)
        array_push(test_pool(), &options->topology.faults, fault);
    return (SimulationRequest){.job = job_finish(maker),
                               .cluster = cluster_from_words(test_pool(), "ideal"),
                               .options = options};
}

static const char *failure_of(JobMaker *maker, const char *fault)
{
    SimulationRequest request = on_ideal(maker, fault);
    Simulation simulation;
    assert_false(simulate(test_pool(), &request, &simulation, &error));
    return error.message;
}

/* Between two ranks this AllReduce has 1 ms of work and 4 us of latency. */
static uint8_t add_pair_with_allreduce(JobMaker *maker, GroupKind kind)
{
    uint8_t slot = job_add_groups(maker, kind, 2, 1);
    job_add_call(maker, slot, COLLECTIVE_ALLREDUCE, 50000000);
    return slot;
}

TEST(a_deadlock_names_who_waits_for_whom)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    uint8_t slots[] = {add_pair_with_allreduce(maker, GROUP_TP),
                       add_pair_with_allreduce(maker, GROUP_DP)};
    for (int32_t i = 0; i < 4; i++)
        job_add_op(maker, i / 2,
                   (Op){.action = ACTION_CALL, .slot = slots[i == 1 || i == 2], .label = "mlp"});
    const char *message = failure_of(maker, NULL);
    assert_int_equal(error.kind, ERROR_CANNOT_FINISH);
    assert_contains(message, "rank 0 waits for rank 1 in the tp allreduce of 'mlp'");
    assert_contains(message, "rank 1 waits for rank 0 in the dp allreduce of 'mlp'");
}

TEST(unmatched_sends_and_receives_are_never_a_result)
{
    for (int receives = 0; receives < 2; receives++) {
        JobMaker *maker = job_maker(test_pool(), 2);
        uint8_t sends = job_add_sends(maker, 1);
        job_add_call(maker, sends, COLLECTIVE_SEND, 1000);
        job_add_op(maker, 1,
                   (Op){.action = receives ? ACTION_RECEIVE : ACTION_START,
                        .slot = (uint8_t)(sends + receives)});
        assert_contains(failure_of(maker, NULL), receives
                                                     ? "rank 1 waits for rank 0 in the pp receive"
                                                     : "rank 0 never receives");
    }
}

TEST(time_cannot_overflow)
{
    JobMaker *maker = job_maker(test_pool(), 1);
    for (int i = 0; i < 20; i++)
        job_add_op(maker, EVERY_RANK, (Op){.compute_ns = TICKS_MAX_NS});
    assert_contains(failure_of(maker, NULL), "36 years");
}

static SimulationRequest layers_on_ideal(int64_t compute_ns)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    uint8_t slot = add_pair_with_allreduce(maker, GROUP_TP);
    for (int i = 0; i < 20; i++) {
        job_add_op(maker, EVERY_RANK, (Op){.action = ACTION_START, .slot = slot});
        job_add_op(maker, EVERY_RANK, (Op){compute_ns, .action = ACTION_WAIT, .slot = slot});
    }
    SimulationRequest request = on_ideal(maker, NULL);
    request.job = job_finish_sharing_programs(maker, 2);
    return request;
}

TEST(calls_beside_compute_take_no_events_and_cannot_overflow)
{
    Simulation simulation;
    SimulationRequest request = layers_on_ideal(500000);
    assert_true(simulate(test_pool(), &request, &simulation, &error));
    assert_int_equal(simulation_statistics(test_pool(), &simulation)->end_ns, 20 * 1004000);
    assert_int_equal(simulation.outcome.event_count, 0);
    request = layers_on_ideal(TICKS_MAX_NS / 2);
    assert_false(simulate(test_pool(), &request, &simulation, &error));
    assert_contains(error.message, "36 years");
}

/* The longer sums pass 2^53, from where a double holds no odd number. */
TEST(lockstep_is_exact_for_the_longest_times)
{
    for (int bits = 44; bits < 52; bits++) {
        int64_t compute_ns = ((int64_t)1 << bits) + 1;
        assert_int_equal(statistics_of(test_pool(), layers_on_ideal(compute_ns))->end_ns,
                         20 * compute_ns);
    }
}

/* The members fill one block, or several with the last partly empty. */
TEST(lockstep_changes_no_tick_in_groups_of_any_size)
{
    for (int32_t size = 2; size < 27; size += 3) {
        JobMaker *maker = job_maker(test_pool(), size);
        uint8_t slot = job_add_groups(maker, GROUP_TP, size, 1);
        job_add_call(maker, slot, COLLECTIVE_ALLREDUCE, 50000000);
        maker->overlap_slowdown = 0.25;
        for (int64_t i = 0; i < 40; i++) {
            job_add_op(maker, EVERY_RANK,
                       (Op){i * 7001, .action = i % 7 ? ACTION_START : ACTION_CALL, .slot = slot});
            job_add_op(maker, EVERY_RANK,
                       (Op){i * 90001, .action = i % 7 ? ACTION_WAIT : ACTION_NONE, .slot = slot});
        }
        SimulationRequest request = on_ideal(maker, NULL);
        request.job = job_finish_sharing_programs(maker, size);
        request.options = &(cs_options){.collective.algo = "ring", .iterations = 1, .jitter = 0.1};
        Simulation quick = simulation_of(test_pool(), request);
        assert_int_equal(quick.outcome.event_count, 0);
        request.takes_no_shortcuts = true;
        assert_memory_equal(simulation_statistics(test_pool(), &quick),
                            statistics_of(test_pool(), request), statistics_bytes(&request));
    }
}

TEST(a_hang_is_explained_alike_with_and_without_lockstep)
{
    Random random = {13};
    for (int round = 0; round < 25; round++) {
        Pool *pool = pool_create(test_pool());
        const char *description;
        SimulationRequest request = random_layered_request(pool, &random, &description);
        cs_options options = *request.options;
        array_push(pool, &options.topology.faults,
                   round % 2 ? "gpu:0:hang@1ms-" : "node:0:down@1ms-");
        request.options = &options;
        Simulation simulation;
        Error quick = {0};
        Error plain = {0};
        bool ends = simulate(pool, &request, &simulation, &quick);
        request.takes_no_shortcuts = true;
        assert_int_equal(simulate(pool, &request, &simulation, &plain), ends);
        assert_string_equal(quick.message, plain.message);
        pool_destroy(pool);
    }
}

static int64_t end_with_started_call(int64_t compute_ns, double overlap_slowdown, const char *fault)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    job_add_op(maker, EVERY_RANK,
               (Op){.action = ACTION_START, .slot = add_pair_with_allreduce(maker, GROUP_DP)});
    job_add_op(maker, EVERY_RANK, (Op){.compute_ns = compute_ns});
    maker->overlap_slowdown = overlap_slowdown;
    return statistics_of(test_pool(), on_ideal(maker, fault))->end_ns;
}

TEST(speed_changes_while_work_is_under_way)
{
    assert_near((double)end_with_started_call(0, 0, "nic:0:bandwidth=50%@200us-600us"), 1204000,
                1000);
    assert_near((double)end_with_started_call(0, 0, "nic:0:down@200us-600us"), 1404000, 2);
    assert_int_equal(end_with_started_call(2000000, 0, "gpu:0:slow=2@1ms-2ms"), 2500000);
    assert_int_equal(end_with_started_call(2000000, 0, "gpu:0:hang@1ms-2ms"), 3000000);
    /* Together they take the longer time, plus the slowdown times the shorter. */
    assert_int_equal(end_with_started_call(2000000, 0.25, NULL), 2000000 + 1004000 / 4);
    /* Only a call that went on to the end would slow the compute into this hang. */
    assert_int_equal(end_with_started_call(2000000, 0.25, "gpu:0:hang@2500us-"), 2251000);
}

TEST(a_gpu_that_hangs_in_its_last_call_never_finishes)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    job_add_op(maker, EVERY_RANK,
               (Op){.action = ACTION_START, .slot = add_pair_with_allreduce(maker, GROUP_DP)});
    assert_contains(failure_of(maker, "gpu:1:hang@500us-"), "rank 1 hangs");
}

TEST(jitter_has_the_deviation_asked_for)
{
    enum { DRAWS = 200000, WORK_NS = 1000000 };
    Jitter jitter = jitter_with_deviation(0.3, 1);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < DRAWS; i++) {
        double off = (double)jitter_apply(&jitter, jitter_key(&jitter, i % 100), (uint64_t)i / 100,
                                          WORK_NS) /
                         WORK_NS -
                     1;
        sum += off;
        squares += off * off;
    }
    assert_near(sum / DRAWS, 0, 4 * 0.3 / sqrt(DRAWS));
    assert_within_share(sqrt(squares / DRAWS), 0.3, 0.01);
}

static void check_rows(const JitterTable *table)
{
    for (uint64_t turn = 0; turn < 2000; turn++) {
        JitterColumns columns = {{1, 2, 3, 3}, {turn << 8, 0, 5, 6}, .stride = 1 + turn % 4};
        double work_ns[JITTER_MOST_ROWS * BATCH];
        int64_t expected_ns[JITTER_MOST_ROWS][BATCH];
        size_t row_count = 1 + turn % JITTER_MOST_ROWS;
        for (size_t row = 0; row < row_count; row++) {
            for (size_t i = 0; i < BATCH; i++) {
                int64_t each_ns = (int64_t)(hash_mix(turn, row * BATCH + i) >> (30 + turn % 33));
                work_ns[row * BATCH + i] = (double)each_ns;
                expected_ns[row][i] =
                    jitter_apply(&table->jitter, columns.keys[i],
                                 columns.operations[i] + row * columns.stride, each_ns);
            }
        }
        jitter_look_up_rows(table, &columns, row_count, work_ns);
        for (size_t row = 0; row < row_count; row++)
            for (size_t i = 0; i < BATCH; i++)
                assert_int_equal((int64_t)work_ns[row * BATCH + i], expected_ns[row][i]);
    }
}

TEST(the_table_of_jitter_gives_the_ticks_of_the_formula)
{
    static const double DEVIATIONS[] = {1e-6, 0.02, 0.3, 1, 10};
    for (size_t i = 0; i < COUNT_OF(DEVIATIONS); i++) {
        Jitter jitter = jitter_with_deviation(DEVIATIONS[i], i);
        const JitterTable *table = jitter_tabulate(test_pool(), &jitter);
        for (uint64_t draw = 0; draw < 400000; draw++) {
            int64_t work_ns = 1 + (int64_t)(hash_mix(draw, 1) >> (4 + draw % 56));
            int64_t time_ns = jitter_apply(&jitter, i, draw, work_ns);
            assert_int_equal(jitter_look_up(table, i, draw, work_ns), time_ns);
            assert_true(time_ns >= (int64_t)((double)work_ns * table->least_factor));
        }
        check_rows(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shortcuts_change_no_tick),
        cmocka_unit_test(statistics_are_the_unions_of_the_timeline),
        cmocka_unit_test(a_deadlock_names_who_waits_for_whom),
        cmocka_unit_test(unmatched_sends_and_receives_are_never_a_result),
        cmocka_unit_test(time_cannot_overflow),
        cmocka_unit_test(calls_beside_compute_take_no_events_and_cannot_overflow),
        cmocka_unit_test(a_hang_is_explained_alike_with_and_without_lockstep),
        cmocka_unit_test(speed_changes_while_work_is_under_way),
        cmocka_unit_test(a_gpu_that_hangs_in_its_last_call_never_finishes),
        cmocka_unit_test(jitter_has_the_deviation_asked_for),
        cmocka_unit_test(the_table_of_jitter_gives_the_ticks_of_the_formula),
        cmocka_unit_test(lockstep_changes_no_tick),
        cmocka_unit_test(lockstep_changes_no_tick_in_groups_of_any_size),
        cmocka_unit_test(lockstep_is_exact_for_the_longest_times),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
