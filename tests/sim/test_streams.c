#include "tests/support/job_maker.h"
#include "tests/support/random_cluster.h"
#include "tests/support/random_job.h"

enum { MS = 1000000, ALLREDUCE_NS = 1004000 };

static Error error;

static const RankStatistics *run(const Job *job, int64_t steps)
{
    cs_options *options = pool_new(test_pool(), cs_options);
    options->collective.algo = "ring";
    options->iterations = steps;
    SimulationRequest request = {
        .job = job, .cluster = cluster_from_words(test_pool(), "ideal"), .options = options};
    Simulation simulation;
    return simulate(test_pool(), &request, &simulation, &error)
               ? simulation_statistics(test_pool(), &simulation)
               : NULL;
}

/* Between two ranks this AllReduce has 1 ms of work and 4 us of latency. */
static Op allreduce(JobMaker *maker, GroupKind kind)
{
    uint8_t slot = job_add_groups(maker, kind, 2, 1);
    job_add_call(maker, slot, COLLECTIVE_ALLREDUCE, 50000000);
    return (Op){.action = ACTION_CALL, .slot = slot};
}

static void add(JobMaker *maker, int32_t stream, Op op)
{
    job_add_to_stream(maker, EVERY_RANK, stream, op);
}

TEST(events_order_streams_and_statistics_are_unions)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    add(maker, 0, (Op){MS, .action = ACTION_RECORD, .event = 0});
    add(maker, 0, (Op){MS / 4, .action = ACTION_WAIT_EVENT, .event = 1, .delay_ns = 7});
    add(maker, 0, (Op){.compute_ns = MS});
    add(maker, 1, (Op){.action = ACTION_WAIT_EVENT, .event = 0});
    add(maker, 1, allreduce(maker, GROUP_DP));
    add(maker, 1, (Op){.action = ACTION_RECORD, .event = 1});
    add(maker, 2, (Op){.compute_ns = MS + MS / 2});
    const RankStatistics *second = &run(job_finish(maker), 2)[2];
    assert_int_equal(second->start_ns, 2 * MS + ALLREDUCE_NS + 7);
    assert_int_equal(second->end_ns, 2 * second->start_ns);
    assert_int_equal(second->computing_ns, 2 * MS + MS / 2);
    assert_int_equal(second->overlapped_ns, MS / 2);
    assert_int_equal(second->exposed_ns[GROUP_DP], ALLREDUCE_NS - MS / 2);
    assert_int_equal(statistics_free_ns(second), 7);
}

TEST(calls_of_two_streams_share_their_links_whatever_their_slots)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    add(maker, 0, allreduce(maker, GROUP_TP));
    while (maker->job.slot_count < 40)
        allreduce(maker, GROUP_EP);
    add(maker, 1, allreduce(maker, GROUP_DP));
    assert_near((double)run(job_finish(maker), 1)->end_ns, 2 * MS, 9000);
}

TEST(marked_steps_cut_through_work_that_goes_on)
{
    JobMaker *maker = job_maker(test_pool(), 1);
    add(maker, 0, (Op){.compute_ns = 30});
    add(maker, 1, (Op){.delay_ns = 10});
    add(maker, 1, (Op){.action = ACTION_END_STEP, .delay_ns = 25});
    add(maker, 1, (Op){.action = ACTION_END_STEP, .delay_ns = 100});
    const RankStatistics *steps = run(job_finish(maker), 2);
    assert_int_equal(steps[0].computing_ns, 10);
    assert_int_equal(steps[1].start_ns, 10);
    assert_int_equal(steps[1].computing_ns, 20);
    assert_int_equal(steps[1].end_ns, 35);
}

TEST(a_program_may_start_late_and_stop_early)
{
    JobMaker *maker = job_maker(test_pool(), 2);
    add(maker, 0, (Op){.compute_ns = 10});
    Job job = *job_finish(maker);
    Program programs[] = {job.programs[0], job.programs[1]};
    programs[1].start_ns = 5;
    programs[1].step_count = 1;
    job.programs = programs;
    const RankStatistics *steps = run(&job, 2);
    assert_int_equal(steps[1].start_ns, 5);
    assert_int_equal(steps[2].end_ns, 20);
    assert_int_equal(steps[3].start_ns, 15);
    assert_int_equal(steps[3].end_ns, 15);
}

TEST(a_deadlock_names_the_streams)
{
    JobMaker *maker = job_maker(test_pool(), 1);
    for (uint32_t stream = 0; stream < 2; stream++) {
        add(maker, (int32_t)stream,
            (Op){.action = ACTION_WAIT_EVENT, .event = stream, .label = "sum"});
        add(maker, (int32_t)stream, (Op){.action = ACTION_RECORD, .event = 1 - stream});
    }
    assert_null(run(job_finish(maker), 1));
    assert_contains(error.message, "stream 0 of rank 0 waits for stream 1 of rank 0 in 'sum'");
}

TEST(malformed_streams_are_refused)
{
    const char *const defects[] = {"never recorded", "second time", "use the same dp group"};
    for (size_t i = 0; i < COUNT_OF(defects); i++) {
        JobMaker *maker = job_maker(test_pool(), 2);
        const Op ops[] = {
            {.action = ACTION_WAIT_EVENT}, {.action = ACTION_RECORD}, allreduce(maker, GROUP_DP)};
        add(maker, 0, ops[i]);
        add(maker, 1, ops[i]);
        assert_null(run(job_finish(maker), 1));
        assert_contains(error.message, defects[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_order_streams_and_statistics_are_unions),
        cmocka_unit_test(calls_of_two_streams_share_their_links_whatever_their_slots),
        cmocka_unit_test(marked_steps_cut_through_work_that_goes_on),
        cmocka_unit_test(a_program_may_start_late_and_stop_early),
        cmocka_unit_test(a_deadlock_names_the_streams),
        cmocka_unit_test(malformed_streams_are_refused),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
