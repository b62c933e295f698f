#include "tests/workloads/fixture.h"

#define COLUMNS                                                                                    \
    "comm_type,comm_group,comm_group_size,msg_size,stage,dst,src,additional,_elapsed_time,count\n"
#define END "CommType.epoch_end,None,None,0,,None,None,,None,1\n"
#define REDUCE(bytes) "CommType.all_reduce,CommGroup.dp_group,2," bytes ",step,None,None,,None,1\n"
#define TRANSFER(type, peer)                                                                       \
    "CommType." type ",CommGroup.pp_group,1,64,x,None,None," peer ",None,1\n"

static const WorkloadOptions PLAIN = {0};

TEST(the_last_whole_iteration_runs)
{
    const char *text = COLUMNS REDUCE("1") END REDUCE("2") END
        "CommType.computation,None,None,((2048, 4096), (4096, 64)),forward,None,None,,1.5,1\n"
        "CommType.all_gather,CommGroup.tp_group,4,3,forward,None,None,,None,2\n" REDUCE("4")
            END REDUCE("5");
    const Job *job = workload_job(build_text(text, PLAIN));
    assert_int_equal(job->rank_count, 8);
    assert_string_equal(describe_ops(job, 0), "1500us; 0us call tp allgather 3; "
                                              "0us call tp allgather 3; 0us call dp allreduce 4");
}

#define FIRST_STAGE                                                                                \
    "[ pp_stage0: [rank0, rank1] ]\n" COLUMNS END TRANSFER("irecv", "recv_next")                   \
        TRANSFER("isend", "send_next") END

TEST(a_send_does_not_wait_for_the_receive_beside_it)
{
    const char *text =
        FIRST_STAGE "[ pp_stage1: [rank2, rank3] ]\n" COLUMNS END TRANSFER("irecv", "recv_prev")
            REDUCE("8") TRANSFER("isend", "send_prev") END;
    const Job *job = workload_job(build_text(text, PLAIN));
    assert_int_equal(job->strategy.pp, 2);
    assert_string_equal(describe_ops(job, 1), "0us start pp send 64; 0us receive pp");
    assert_string_equal(describe_ops(job, 2),
                        "0us receive pp; 0us call dp allreduce 8; 0us start pp send 64");
}

TEST(broken_logs_are_refused)
{
    static const char *const CASES[][2] = {
        {COLUMNS END REDUCE("8"), "ends before its first iteration"},
        {COLUMNS END REDUCE("big") END, "workload.txt:3:"},
        {COLUMNS END "CommType.all_reduse,CommGroup.dp_group,2,8,x,None,None,,None,1\n" END,
         "all_reduse"},
        {COLUMNS END "CommType.all_reduce,CommGroup.dp_gr", "workload.txt:3:"},
        {FIRST_STAGE "[ pp_stage1: [rank2] ]\n" COLUMNS END REDUCE("x") END, "workload.txt:10:"},
        {FIRST_STAGE "[ pp_stage1: [rank2, rank3] ]\n" COLUMNS END REDUCE("8") END, "pair up"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(refusal_of_text(CASES[i][0], PLAIN), CASES[i][1]);
}

static const BuiltWorkload *shipped(const char *name)
{
    return build_file(shared_path(text_format(test_pool(), "formats/samples/shipped/%s", name)),
                      PLAIN);
}

TEST(the_zero3_log_moves_its_known_bytes)
{
    const Job *job = workload_job(shipped("L7B-D1-C02_Llama7B_zero3_mbs1.csv"));
    assert_int_equal(job->strategy.dp, 128);
    assert_int_equal(work_of(job, 0).bytes[GROUP_DP][COLLECTIVE_ALLGATHER], 26954194944);
    assert_int_equal(work_of(job, 0).bytes[GROUP_DP][COLLECTIVE_REDUCESCATTER], 13476831232);
}

TEST(every_shipped_log_is_read)
{
    static const struct {
        const char *name;
        int32_t gpus, tp;
        const char *warning;
    } LOGS[] = {
        {"A100_measured_first2iters.csv", 8, 2, "no size for ep_group"},
        {"G13B-M1-C02_GPT13B_megatron_tp8_pp1_mbs1_sp.csv", 128, 8, "communication only"},
        {"L7B-M1-C04_Llama7B_megatron_tp2_pp1_mbs1.csv", 128, 2, "communication only"},
        {"L7B-D1-C01_Llama7B_zero2_mbs1.csv", 128, 1, "communication only"},
        {"L65B_tp2_pp8_first2stages.csv", 32, 2, "only 2 of its pipeline's stages"},
        {"all_to_all_workload.csv", 16, 1, "--gpus"},
    };
    for (size_t i = 0; i < COUNT_OF(LOGS); i++) {
        const BuiltWorkload *built = shipped(LOGS[i].name);
        assert_int_equal(workload_job(built)->rank_count, LOGS[i].gpus);
        assert_int_equal(workload_job(built)->strategy.tp, LOGS[i].tp);
        assert_contains(warnings_of(built), LOGS[i].warning);
    }
}

TEST(flags_that_a_log_cannot_follow_do_not_pass_in_silence)
{
    const char *text = COLUMNS END REDUCE("2") END;
    assert_contains(refusal_of_text(text, (WorkloadOptions){.time_unit = "us"}), "are in ms");
    assert_null(
        strstr(warnings_of(build_text(text, (WorkloadOptions){.time_unit = "ms"})), "no effect"));
    const WorkloadOptions unmet[] = {
        {.repair = true}, {.schedule = "gpipe"}, {.chunks = 2}, {.seq_spread = "10%"}};
    for (size_t i = 0; i < COUNT_OF(unmet); i++)
        assert_contains(warnings_of(build_text(text, unmet[i])), "has no effect");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_whole_iteration_runs),
        cmocka_unit_test(a_send_does_not_wait_for_the_receive_beside_it),
        cmocka_unit_test(broken_logs_are_refused),
        cmocka_unit_test(the_zero3_log_moves_its_known_bytes),
        cmocka_unit_test(every_shipped_log_is_read),
        cmocka_unit_test(flags_that_a_log_cannot_follow_do_not_pass_in_silence),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
