/* What becomes of each point, and which plans are refused. */
#include "tests/sweep/fixture.h"

#include <unistd.h>

#define WORKLOAD "tests/cases/tensor-parallel.txt"

TEST(collective_rows_equal_the_formula)
{
    sweep_into("formula", "sweep --bench allreduce --cluster ideal --algo ring --vary gpus=2,8 "
                          "--vary size=8MB,80MB");
    const char *csv = file_in("formula", "results.csv");
    assert_contains(csv, "gpus,size,status,iteration_us,");
    assert_contains(csv, "\n8,80MB,ok,");
    for (size_t row = 0; row < 4; row++) {
        double ranks = row < 2 ? 2 : 8;
        double bytes = row % 2 ? 80e6 : 8e6;
        assert_near(csv_number(csv, row, "iteration_us"),
                    2 * (ranks - 1) * (2 + bytes / ranks / 50000), 0.001);
    }
}

TEST(workload_rows_equal_run)
{
    static const char *const SINGLES[] = {"ring --cluster dgx-a100", "ring --cluster pcie-gen4",
                                          "tree --cluster dgx-a100", "tree --cluster pcie-gen4"};
    const char *shared = "--jitter 2% --seed 7 --set nic.latency=3us --fault gpu:1:slow=1.2";
    sweep_into("run", text_format(test_pool(),
                                  "sweep " WORKLOAD " %s --vary algo=ring,tree "
                                  "--vary cluster=dgx-a100,pcie-gen4",
                                  shared));
    for (size_t row = 0; row < COUNT_OF(SINGLES); row++) {
        const cJSON *single = collsim_json("run " WORKLOAD " %s --algo %s", shared, SINGLES[row]);
        assert_near(csv_number(file_in("run", "results.csv"), row, "iteration_us"),
                    json_number(single, "iteration_us"), 0);
    }
}

TEST(model_rows_equal_generate_then_run)
{
    const char *model = "--model llama3-8b --layers 4 --gpus 16 --global-batch 32 --pp 2";
    sweep_into("model", text_format(test_pool(), "sweep %s --vary tp=1,2", model));
    for (size_t row = 0; row < 2; row++) {
        collsim_json("generate %s --tp %zu -o %s", model, row + 1, scratch_path("made.txt"));
        assert_near(csv_number(file_in("model", "results.csv"), row, "iteration_us"),
                    json_number(collsim_json("run %s", scratch_path("made.txt")), "iteration_us"),
                    0);
    }
}

TEST(an_impossible_point_or_a_hang_is_a_row_with_no_time)
{
    Finished finished =
        sweep_into("failing", "sweep " WORKLOAD " --vary gpus=15,16 --vary fault=gpu:0:hang,none");
    const char *csv = file_in("failing", "results.csv");
    assert_contains(csv, "\n15,none,impossible,,");
    assert_contains(csv, "\n16,gpu:0:hang,unfinished,,");
    assert_contains(csv, "\n16,none,ok,");
    assert_int_equal(count_in(csv, "\n"), 5);
    assert_contains(finished.out, "gpus=15 fault=none: impossible: ");
    assert_contains(collsim_refusal(2, "sweep " WORKLOAD " --vary gpus=15,17 --out %s",
                                    scratch_path("all-failing")),
                    "no point gave a time");
}

#define ONE_ENDLESS_POINT                                                                          \
    "sweep --bench allreduce --size 1G --cluster ideal --algo ring --fidelity step "               \
    "--vary gpus=2,8192,4 --jobs 1"

TEST(a_time_out_costs_one_row_and_is_tried_again_only_with_more_time)
{
    sweep_into("slow", ONE_ENDLESS_POINT " --timeout 500ms");
    const char *csv = file_in("slow", "results.csv");
    assert_contains(csv, "\n8192,timeout,,");
    assert_int_equal(count_in(csv, ",ok,"), 2);
    assert_contains(sweep_into("slow", ONE_ENDLESS_POINT " --timeout 500ms").err, "3 of 3 points");
    assert_contains(sweep_into("slow", ONE_ENDLESS_POINT " --timeout 600ms").err, "2 of 3 points");
    assert_contains(file_in("slow", "results.csv"), "no result after 600 ms");
}

TEST(a_crash_costs_one_row)
{
    Finished finished = run_shell(
        "ulimit -c 0; ulimit -t 1; collsim " ONE_ENDLESS_POINT " --out %s", scratch_path("crash"));
    assert_int_equal(finished.status, 0);
    assert_contains(finished.err, "1 of 3 points, "); /* progress, in plain lines */
    assert_null(strchr(finished.err, '\r'));
    const char *csv = file_in("crash", "results.csv");
    assert_contains(csv, "\n8192,crashed,,");
    assert_contains(csv, "died of signal");
    assert_int_equal(count_in(csv, ",ok,"), 2);
}

TEST(a_sweep_file_equals_its_flags_and_finds_files_beside_it)
{
    scratch_file("job.txt", read_text(SOURCE_DIR "/" WORKLOAD));
    const char *file = scratch_file(
        "plan.json",
        "\xEF\xBB\xBF{\"format\": 1,\r\n \"fixed\": {\"workload\": \"job.txt\", "
        "\"nic\": {\"latency\": \"9us\"}, \"proto\": \"ll\"},\r\n \"vary\": {\"algo\": "
        "[\"ring\", \"tp=tree,dp=ring\"], \"seed\": \"1..2\", \"node.gpus\": [2, 4]}}");
    sweep_into("file", text_format(test_pool(), "sweep %s --proto simple", file));
    sweep_into("flags",
               "sweep " WORKLOAD " --set nic.latency=9us --proto simple "
               "--vary 'algo=ring, tp=tree\\,dp=ring' --vary seed=1,2 --vary node.gpus=2,4");
    assert_string_equal(file_in("file", "results.csv"), file_in("flags", "results.csv"));
    assert_contains(file_in("file", "results.csv"), "\n\"tp=tree,dp=ring\",2,4,ok,");
}

TEST(a_spreadsheet_runs_no_value_as_a_formula)
{
    sweep_into("formulas", "sweep " WORKLOAD " --vary 'algo=ring,=1+1,@A1'");
    assert_contains(file_in("formulas", "results.csv"), "\n'=1+1,impossible,");
    assert_contains(file_in("formulas", "results.csv"), "\n'@A1,impossible,");
}

TEST(a_bad_plan_is_refused_before_anything_is_written)
{
    static const char *const CASES[][2] = {
        {WORKLOAD " --vary algos=ring", "the nearest flag is 'algo'"},
        {WORKLOAD " --vary fabric.knd=torus", "the nearest is 'fabric.kind'"},
        {WORKLOAD " --vary nic.bandwidth=400", "nic.bandwidth"},
        {WORKLOAD " --vary tp=1,2", "tp has no effect on a workload file"},
        {WORKLOAD " --vary size=1,2", "size has no effect on a workload file"},
        {WORKLOAD " --vary gpu.peak_tflops=500,900", "gpu.peak_tflops has no effect on a workload"},
        {WORKLOAD " --set gpu.kernel_time=1us", "gpu.kernel_time has no effect on a workload"},
        {"--bench allreduce --gpus 8 --vary gpu.memory=1G,2G", "no effect on one collective"},
        {WORKLOAD " --vary algo", "has no values"},
        {WORKLOAD " --vary algo=ring,", "a value is empty"},
        {WORKLOAD " --vary algo=ring,ring", "'ring' twice"},
        {WORKLOAD " --vary algo=ring --vary ALGO=tree", "varied twice"},
        {WORKLOAD " --vary seed=5..1", "is not a range"},
        {WORKLOAD " --vary seed=1..1e15", "over 1,000,000"},
        {WORKLOAD " --vary seed=1..2000 --vary iterations=1..2000", "over 1,000,000 points"},
        {WORKLOAD " --shard 5/4", "is not a part"},
        {WORKLOAD " --model llama3-8b", "give one of them"},
        {"--bench allreduce --gpus 8 --vary jitter=1%", "jitter has no effect on one collective"},
        {"--bench allreduce --gpus 8 --size 1M -b 8", "given twice"},
        {"--bench allreduce", "add --gpus"},
        {"--vary algo=ring", "nothing to sweep"},
        {"missing.txt", "missing.txt"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(collsim_refusal(2, "sweep %s --out %s", CASES[i][0], scratch_path("never")),
                        CASES[i][1]);
        assert_int_not_equal(access(scratch_path("never"), F_OK), 0);
    }
    assert_contains(collsim_refusal(2, "sweep " WORKLOAD), "add --out");
}

TEST(a_bad_sweep_file_is_refused_with_its_line)
{
    static const char *const CASES[][2] = {
        {"{\n\"format\": 2}", "bad.json:2: this collsim reads only"},
        {"{\n\"algo\": []}", "bad.json:2: a sweep file has no \"algo\""},
        {"{\"vary\": {\n\"algo\": []}}", "bad.json:2: algo has no values"},
        {"{\"vary\": {\n\"algo\": [null]}}", "bad.json:2: a value of algo"},
        {"{\"vary\": {\n\"sead\": [1]}}", "bad.json:2: 'sead' is neither"},
        {"{\"fixed\": {\n\"seed\": [1, 2]}}", "bad.json:2: seed is fixed but has 2 values"},
        {"{\"base\": \"dgx-h100\"}", "looks like a cluster"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(collsim_refusal(2, "sweep %s " WORKLOAD " --out %s",
                                        scratch_file("bad.json", CASES[i][0]),
                                        scratch_path("never")),
                        CASES[i][1]);
}

TEST(a_size_that_rounds_to_nothing_has_no_time)
{
    /* A float has four bytes. */
    const cJSON *result = collsim_json("sweep --bench allreduce --gpus 8 --vary size=1..4 --out %s",
                                       scratch_path("tiny"));
    assert_int_equal(cJSON_GetArraySize(json_member(result, "failures")), 3);
    assert_contains(json_at(result, "failures.0.reason")->valuestring, "rounds down to 0 bytes");
    assert_string_equal(json_at(result, "ranking.0.values.size")->valuestring, "4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collective_rows_equal_the_formula),
        cmocka_unit_test(workload_rows_equal_run),
        cmocka_unit_test(model_rows_equal_generate_then_run),
        cmocka_unit_test(an_impossible_point_or_a_hang_is_a_row_with_no_time),
        cmocka_unit_test(a_time_out_costs_one_row_and_is_tried_again_only_with_more_time),
        cmocka_unit_test(a_crash_costs_one_row),
        cmocka_unit_test(a_sweep_file_equals_its_flags_and_finds_files_beside_it),
        cmocka_unit_test(a_spreadsheet_runs_no_value_as_a_formula),
        cmocka_unit_test(a_bad_plan_is_refused_before_anything_is_written),
        cmocka_unit_test(a_bad_sweep_file_is_refused_with_its_line),
        cmocka_unit_test(a_size_that_rounds_to_nothing_has_no_time),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
