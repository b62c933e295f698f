#include "tests/workloads/fixture.h"

#include <math.h>

#define STAGED TRANSFORMER "time_unit: us rows: staged "
#define IDLE " 0 NONE 0 0 NONE 0 0 "

static const WorkloadOptions PLAIN = {0};

TEST(attributes_say_when_a_row_runs)
{
    const char *text = STAGED "all_gpus: 2 ga: 2\n5\n"
                              "a -1 0 ALLGATHER_DP:start 1" IDLE "when=start\n"
                              "b -1 0 WAIT_DP 0" IDLE "when=first\n"
                              "c -1 0 NONE 0 0 NONE 0 0 ALLREDUCE 2 0 when=last\n"
                              "d -1 50 NONE 0 60 ALLREDUCE_DP:beside 3 0 NONE 0 0\n"
                              "e -1 70 NONE 0" IDLE "when=end scale=shard\n";
    assert_string_equal(
        describe_ops(workload_job(build_text(text, (WorkloadOptions){.gpus = 4})), 0),
        "0us start dp allgather 1; 0us wait dp; "
        "50us; 0us start dp allreduce 3; 60us wait dp; "
        "50us; 0us start dp allreduce 3; 60us wait dp; 0us start dp allreduce 2; "
        "35us");
}

static const char HOLDING[] =
    STAGED "pp: 4 all_gpus: 4 ga: 8 pp_comm: 8 micro_batch_tokens: 100 "
           "micro_batch_flops: 1e12\n3\n"
           "weights -1 0 NONE 0" IDLE "when=start scale=fixed holds=500000\n"
           "a -1 50 NONE 0" IDLE "layer=0 holds=50000\n"
           "b -1 50 NONE 0" IDLE "layer=1 holds=50000\n";

static double peak_bytes(WorkloadOptions options, int stage)
{
    const cJSON *memory = json_member(summary_of(build_text(HOLDING, options), 1), "memory");
    return cJSON_GetArrayItem(json_member(memory, "stage_peak_bytes"), stage)->valuedouble;
}

TEST(memory_follows_the_schedule)
{
    for (int stage = 0; stage < 4; stage++) {
        assert_near(peak_bytes(PLAIN, stage), 500000 + 100000 * (4 - stage), 0);
        assert_near(peak_bytes((WorkloadOptions){.schedule = "gpipe"}, stage), 1300000, 0);
        assert_near(peak_bytes((WorkloadOptions){.schedule = "zero-bubble"}, stage), 900000, 0);
    }
    /* Korthikanti et al.: p micro-batches, times 1 + (p - 1) / (p v). */
    assert_near(peak_bytes((WorkloadOptions){.chunks = 2}, 0), 500000 + 400000 * (1 + 3.0 / 8), 0);
    assert_string_equal(warnings_of(build_text(HOLDING, PLAIN)), "");
    assert_contains(warnings_of(build_text(HOLDING, (WorkloadOptions){.schedule = "gpipe"})),
                    "does not fit in memory");
}

TEST(throughput_counts_every_replica)
{
    const cJSON *summary =
        summary_of(build_text(HOLDING, (WorkloadOptions){.gpus = 12}), 500000000);
    assert_near(json_number(summary, "tokens_per_s"), 3 * 8 * 100 / 0.5, 1e-6);
    assert_near(json_number(summary, "mfu"), 3 * 8 * 1e12 / (0.5 * 12 * 100e12), 1e-9);
}

TEST(lengths_scale_compute_and_messages)
{
    enum { BATCHES = 4000 };
    const char *text = STAGED "model_parallel_NPU_group: 2 all_gpus: 4 ga: 4000\n2\n"
                              "mlp -1 640 ALLREDUCE 6400" IDLE "\n"
                              "core -1 4096 NONE 0" IDLE "scale=square\n";
    const Job *job = workload_job(build_text(text, (WorkloadOptions){.seq_spread = "30%"}));
    Ops ops = ops_of(job, 0);
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < BATCHES; i++) {
        double length = (double)ops.items[2 * i].compute_ns / 640000;
        assert_near((double)call_of(job, &ops.items[2 * i])->bytes, 6400 * length, 0);
        assert_near((double)ops.items[2 * i + 1].compute_ns, 4096000 * length * length, 0);
        sum += length;
        squares += (length - 1) * (length - 1);
    }
    assert_near(sum / BATCHES, 1, 0.02);
    assert_near(sqrt(squares / BATCHES), 0.3, 0.02);
    assert_int_equal(work_of(job, 0).compute_ns, work_of(job, 1).compute_ns);
    assert_int_not_equal(work_of(job, 0).compute_ns, work_of(job, 2).compute_ns);
}

TEST(a_busy_expert_receives_computes_and_returns_more)
{
    enum { RANKS = 32 };
    const char *text = STAGED "ep: 32 all_gpus: 32 expert_skew: 30%\n3\n"
                              "out -1 0 ALLTOALL_EP 64 0 ALLTOALL_EP 64 0 NONE 0 0\n"
                              "experts -1 1000 NONE 0" IDLE "scale=experts\n"
                              "back -1 0 ALLTOALL_EP 64 0 ALLTOALL_EP 64 0 NONE 0 0\n";
    const Job *job = workload_job(build_text(text, PLAIN));
    double sum = 0;
    double squares = 0;
    for (int32_t rank = 0; rank < RANKS; rank++) {
        Ops ops = ops_of(job, rank);
        require(ops.count == 5, "%zu ops", ops.count);
        double load = (double)ops.items[1].compute_ns / 1e6;
        assert_near(call_of(job, &ops.items[0])->receive_load[rank], load, 1e-6);
        assert_near(call_of(job, &ops.items[2])->send_load[rank], load, 1e-6);
        assert_near(call_of(job, &ops.items[3])->receive_load[rank], load, 1e-6);
        assert_near(call_of(job, &ops.items[4])->send_load[rank], load, 1e-6);
        assert_null(call_of(job, &ops.items[0])->send_load);
        sum += load;
        squares += (load - 1) * (load - 1);
    }
    assert_near(sum / RANKS, 1, 1e-6);
    assert_near(sqrt(squares / RANKS), 0.3, 0.04);
    job = workload_job(build_text(text, (WorkloadOptions){.expert_skew = "0"}));
    assert_int_equal(work_of(job, 3).compute_ns, 1000000);
    assert_contains(refusal_of_text(text, (WorkloadOptions){.expert_skew = "9"}), "--expert-skew");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attributes_say_when_a_row_runs),
        cmocka_unit_test(memory_follows_the_schedule),
        cmocka_unit_test(throughput_counts_every_replica),
        cmocka_unit_test(lengths_scale_compute_and_messages),
        cmocka_unit_test(a_busy_expert_receives_computes_and_returns_more),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
