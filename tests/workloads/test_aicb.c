#include "tests/workloads/fixture.h"

static const WorkloadOptions PLAIN = {0};
static const WorkloadOptions REPAIR = {.repair = true};

static const char *ops_in(const char *text, WorkloadOptions options, int32_t rank)
{
    return describe_ops(workload_job(build_text(text, options)), rank);
}

static const char PIPELINE[] =
    TRANSFORMER "pp: 3 all_gpus: 6 pp_comm: 64 time_unit: us\n7\n"
                "grad_gather -1 0 NONE 0 0 NONE 0 0 ALLGATHER 100 0\n"
                "grad_param_comm -1 0 NONE 0 0 NONE 0 0 REDUCESCATTER 200 0\n"
                "embedding_layer -1 11 NONE 0 0 NONE 0 12 NONE 0 0\n"
                "attention_layer -1 21 NONE 0 22 NONE 0 23 NONE 0 0\n"
                "final_column -1 31 NONE 0 32 NONE 0 0 NONE 0 0\n"
                "cross_entropy1 -1 41 NONE 0 0 NONE 0 0 NONE 0 0\n"
                "optimizer1 -1 51 NONE 0 0 NONE 0 0 NONE 0 0\n";
#define SEND "0us start pp send 64; "
#define RECEIVE "0us receive pp; "
#define UPDATE                                                                                     \
    "0us start dp reducescatter 200; 0us wait dp; 51us; 0us start dp allgather "                   \
    "100"

TEST(the_head_and_the_tail_stay_on_their_stages)
{
    assert_string_equal(ops_in(PIPELINE, PLAIN, 0),
                        "11us; 21us; " SEND RECEIVE "22us; 23us; 12us; " UPDATE);
    assert_string_equal(ops_in(PIPELINE, PLAIN, 2),
                        RECEIVE "21us; " SEND RECEIVE "22us; 23us; " SEND UPDATE);
    assert_string_equal(ops_in(PIPELINE, PLAIN, 4),
                        RECEIVE "21us; 31us; 41us; 32us; 22us; 23us; " SEND UPDATE);
}

TEST(literal_walks_every_row_down_and_up)
{
    assert_string_equal(ops_in(PIPELINE, (WorkloadOptions){.literal = true}, 2),
                        "11us; 21us; 31us; 41us; 51us; 32us; 22us; 23us; 12us; "
                        "0us start dp reducescatter 200; 0us start dp allgather 100");
}

TEST(a_missing_pp_comm_is_taken_from_the_embedding)
{
    const BuiltWorkload *built =
        build_text(TRANSFORMER "pp: 2 all_gpus: 2 time_unit: us\n2\n"
                               "embedding_layer -1 9 ALLREDUCE 4096 0 NONE 0 0 NONE 0 0\n"
                               "attention_layer -1 9 NONE 0 0 NONE 0 0 NONE 0 0\n",
                   PLAIN);
    assert_contains(warnings_of(built), "no pp_comm");
    assert_int_equal(work_of(workload_job(built), 0).bytes[GROUP_PP][COLLECTIVE_SEND], 4096);
}

TEST(inference_shares_its_layers_and_runs_forward)
{
    const char *text = TRANSFORMER "pp: 2 all_gpus: 2 mode: 1 pp_comm: 64 time_unit: us\n4\n"
                                   "attention_layer -1 5 NONE 0 9 NONE 0 9 NONE 0 0\n"
                                   "dense_mlp -1 6 NONE 0 9 NONE 0 9 NONE 0 0\n"
                                   "attention_layer -1 7 NONE 0 9 NONE 0 9 NONE 0 0\n"
                                   "dense_mlp -1 8 NONE 0 9 NONE 0 9 NONE 0 0\n";
    assert_string_equal(ops_in(text, PLAIN, 0), "5us; 6us; 0us start pp send 64");
    assert_string_equal(ops_in(text, PLAIN, 1), RECEIVE "7us; 8us");
}

#define THREE_ROWS                                                                                 \
    " time_unit: us all_gpus: 16\n3\n"                                                             \
    "a -1 11 ALLTOALL 1 12 ALLTOALL 2 13 ALLREDUCE 3 0\n"                                          \
    "b -1 21 NONE 0 22 ALLGATHER 5 23 NONE 0 0\n"                                                  \
    "c -1 31 NONE 0 32 NONE 0 33 ALLREDUCE 9 0\n"

TEST(checkpoints_repeat_forward_rows)
{
    const char *lists = "checkpoints: 1 0 checkpoint_initiates: 1 2" THREE_ROWS;
    assert_contains(ops_in(text_format(test_pool(), TRANSFORMER "%s", lists), PLAIN, 0),
                    "11us; 21us; 31us; 11us; 21us; 32us");
    assert_contains(ops_in(text_format(test_pool(), "HYBRID_TRANSFORMER %s", lists), PLAIN, 0),
                    "11us; 21us; 31us; 32us");
}

TEST(each_policy_has_its_order_and_groups)
{
    static const char *const CASES[][2] = {
        {"DATA" THREE_ROWS, "11us; 21us; 31us; 33us start dp allreduce 9; 32us; 23us; 22us; 13us "
                            "start dp allreduce 3"},
        {"MODEL" THREE_ROWS, "11us call tp alltoall 1; 21us; 31us; 32us; 33us; 22us; "
                             "0us start tp allgather 5; 23us wait tp; 12us; 13us"},
        {"HYBRID_DATA_MODEL" THREE_ROWS,
         "11us call tp alltoall 1; 21us; 31us; 32us; 33us; 0us start dp allreduce 9; 22us; "
         "0us start tp allgather 5; 23us wait tp; 12us; 13us; 0us start dp allreduce 3"},
        {"HYBRID_MODEL_DATA" THREE_ROWS,
         "11us call dp alltoall 1; 21us; 31us; 32us; 33us; 0us start tp allreduce 9; 22us; "
         "0us start dp allgather 5; 23us wait dp; 12us; 13us; 0us start tp allreduce 3"},
        {"HYBRID_DLRM 1" THREE_ROWS,
         "11us start dp alltoall 1; 21us; 0us wait dp; 31us; 32us; 33us start dp allreduce 9; "
         "0us start dp alltoall 2; 22us; 23us; 12us wait dp; 13us start dp allreduce 3"},
        {"DISTRIBUTED_INFERENCE" THREE_ROWS, "11us call tp alltoall 1; 21us; 31us"},
        {"MICRO" THREE_ROWS, "0us call dp allreduce 3; 0us call dp allreduce 9"},
        {"HYBRID_CUSTOMIZED time_unit: us\n2\na -1 11 ALLTOALL 1 12 NONE 0 13 NONE 0 0 MODEL\n"
         "b -1 21 ALLTOALL 1 22 NONE 0 23 ALLREDUCE 9 0 DATA\n",
         "11us call dp alltoall 1; 21us; 23us start dp allreduce 9; 22us; 12us; 13us"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_string_equal(ops_in(CASES[i][0], PLAIN, 0), CASES[i][1]);
    assert_int_equal(workload_job(build_text("MODEL" THREE_ROWS, PLAIN))->strategy.tp, 16);
    assert_int_equal(workload_job(build_text(CASES[2][0], PLAIN))->strategy.tp, 8);
}

static const BuiltWorkload *sample(const char *name, WorkloadOptions options)
{
    return build_file(shared_path(text_format(test_pool(), "formats/samples/%s", name)), options);
}

static Work repaired_work(const char *name, const char *complaint, int32_t rank)
{
    assert_contains(warnings_of(sample(name, PLAIN)), complaint);
    const BuiltWorkload *repaired = sample(name, REPAIR);
    assert_null(strstr(warnings_of(repaired), "defect"));
    assert_true(cJSON_GetArraySize(json_member(summary_of(repaired, 1), "notes")) > 1);
    return work_of(workload_job(repaired), rank);
}

/* GPT 13B: 20 layers a stage, 8 micro-batches. */
static const int64_t ACTIVATION_BYTES = 2LL * 2048 * 5120;

TEST(repair_restores_megatrons_tp_traffic)
{
    static const char *const WITH_SP[] = {"generated/gpt13b-tp2-pp2-16g.txt",
                                          "generated/gpt13b-tp2-pp2-16g-notimes.txt"};
    for (size_t i = 0; i < COUNT_OF(WITH_SP); i++) {
        Work work = repaired_work(WITH_SP[i], "backward TP", 0);
        assert_int_equal(work.bytes[GROUP_TP][COLLECTIVE_ALLGATHER], ACTIVATION_BYTES * 8 * 20 * 6);
        assert_int_equal(work.bytes[GROUP_TP][COLLECTIVE_REDUCESCATTER],
                         ACTIVATION_BYTES * 8 * 20 * 4);
        assert_int_equal(work.bytes[GROUP_DP][COLLECTIVE_ALLGATHER], 2 * 3801948160);
    }
    /* Beside the layers: the embedding, its gradients once, and the optimizer's four floats. */
    Work work = repaired_work("generated/gpt13b-tp2-pp2-16g-nosp.txt", "layernorm", 0);
    assert_int_equal(work.bytes[GROUP_TP][COLLECTIVE_ALLREDUCE],
                     ACTIVATION_BYTES * (8 * (20 * 4 + 1) + 1) + 16);
    assert_int_equal(work.compute_ns, 1000LL * (8 * (2 * 799 + 20 * 3 * (1820 + 2478)) + 34021));
}

TEST(repair_mends_expert_layers)
{
    const char *mixtral = "generated/mixtral8x7b-tp2-ep8-pp2-64g.txt";
    Work work = repaired_work(mixtral, "before the dispatch", 0);
    assert_int_equal(work.compute_ns, 1000LL * (8 * (2 * 799 + 16 * 3 * (1820 + 2478)) + 34021));
    assert_contains(describe_ops(workload_job(sample(mixtral, REPAIR)), 0),
                    "0us call ep alltoall 16777216; 0us call tp allgather 33554432; "
                    "2478us call tp reducescatter 33554432");

    const char *deepseek = "generated/deepseek-tp1-ep32-pp4-256g.txt";
    const int64_t layer_bytes = 242221056 + 3 * 469762048LL;
    assert_int_equal(
        repaired_work(deepseek, "dense layers", 0).bytes[GROUP_EP][COLLECTIVE_ALLTOALL],
        layer_bytes * 8 * 12);
    assert_int_equal(
        repaired_work(deepseek, "dense layers", 64).bytes[GROUP_EP][COLLECTIVE_ALLTOALL],
        layer_bytes * 8 * 15);
}

TEST(repair_mends_older_files)
{
    const char *zero = "shipped/L7B-D1-C02_Llama7B_deepspeed_zero3_A100.txt";
    assert_int_equal(repaired_work(zero, "ZeRO", 0).bytes[GROUP_DP][COLLECTIVE_ALLGATHER], 3496004);
    Work work = repaired_work("shipped/workload_analytical.txt", "pp_comm", 0);
    assert_int_equal(work.bytes[GROUP_PP][COLLECTIVE_SEND], 24LL * 50331648 / 2);
    work =
        repaired_work("shipped/G175B-M1-C03_GPT175B_megatron_tp8_pp1_mbs1_A100.txt", "1 byte", 0);
    assert_int_equal(work.bytes[GROUP_DP][COLLECTIVE_ALLGATHER], 11175321600 / 2);
    assert_true(work.bytes[GROUP_TP][COLLECTIVE_ALLREDUCE] < 50 * 50331648LL + 3 * 150994944LL);
}

static const char *warnings_with_times(int attention_ns, int mlp_ns)
{
    return warnings_of(
        build_text(text_format(test_pool(),
                               TRANSFORMER "all_gpus: 2\n2\n"
                                           "attention_q -1 %d NONE 0 1 NONE 0 1 ALLREDUCE 8 0\n"
                                           "mlp_row -1 %d NONE 0 1 NONE 0 1 NONE 0 0\n",
                               attention_ns, mlp_ns),
                   PLAIN));
}

TEST(an_untimed_half_of_every_layer_draws_a_warning)
{
    assert_contains(warnings_with_times(0, 900000), "none in any attention row");
    assert_contains(warnings_with_times(900000, 1), "none in any MLP row");
    assert_null(strstr(warnings_with_times(1, 1), "none in any"));
    assert_null(strstr(warnings_with_times(900000, 900000), "none in any"));
}

#define EXPERTS TRANSFORMER "ep: 4 all_gpus: 4 time_unit: us\n2\n"
#define DISPATCH "moe -1 50 ALLTOALL_EP 64 50 ALLTOALL_EP 64 0 ALLREDUCE 8 0\n"

TEST(new_replicas_without_gradient_rows_draw_a_warning)
{
    const WorkloadOptions doubled = {.gpus = 8};
    const char *without = EXPERTS "grad_norm -1 0 NONE 0 0 NONE 0 0 NONE 0 0\n" DISPATCH;
    const char *with =
        EXPERTS "moe_grad_norm1 -1 0 NONE 0 0 NONE 0 0 ALLGATHER_DP_EP 8 0\n" DISPATCH;
    assert_contains(warnings_of(build_text(without, doubled)), "2 copies of the experts");
    assert_string_equal(warnings_of(build_text(without, PLAIN)), "");
    assert_string_equal(warnings_of(build_text(with, doubled)), "");
    const char *alone =
        TRANSFORMER "all_gpus: 1 time_unit: us\n1\na -1 50 NONE 0 50 NONE 0 50 NONE 0 0\n";
    assert_contains(warnings_of(build_text(alone, doubled)), "8 copies of the weights");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_head_and_the_tail_stay_on_their_stages),
        cmocka_unit_test(literal_walks_every_row_down_and_up),
        cmocka_unit_test(a_missing_pp_comm_is_taken_from_the_embedding),
        cmocka_unit_test(inference_shares_its_layers_and_runs_forward),
        cmocka_unit_test(checkpoints_repeat_forward_rows),
        cmocka_unit_test(each_policy_has_its_order_and_groups),
        cmocka_unit_test(repair_restores_megatrons_tp_traffic),
        cmocka_unit_test(repair_mends_expert_layers),
        cmocka_unit_test(repair_mends_older_files),
        cmocka_unit_test(an_untimed_half_of_every_layer_draws_a_warning),
        cmocka_unit_test(new_replicas_without_gradient_rows_draw_a_warning),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
