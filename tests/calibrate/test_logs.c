/* Logs as people have them. */
#include "studies/calibrate/identify.h"
#include "tests/support/command.h"
#include "topology/import/gpu_models.h"

#include <string.h>

#define HEADING "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
#define TWO_RANKS                                                                                  \
    "# nThread 1 nGpus 1 minBytes 8 warmup iters: 5 iters: 50 agg iters: 1\n"                      \
    "#  Rank 0 Group 0 Pid 7 on a device 0 [0000:41:00] NVIDIA H200\n"                             \
    "#  Rank 1 Group 0 Pid 8 on b device 0 [0000:41:00] NVIDIA H200\n"
#define ROW "1000000 250000 float sum -1 50.00 20.00 20.00 0 50.00 20.00 20.00 0\n"

static bool read_text_log(const char *text, LogTables *tables, Error *error)
{
    TextFile file;
    return text_file_decode(test_pool(), "log", text, strlen(text), &file, error) &&
           nccl_log_read(test_pool(), &file, tables, error);
}

static bool identify_text(const char *text, Identity *identity, Error *error)
{
    LogTables tables = {0};
    return read_text_log(text, &tables, error) &&
           identify_table(test_pool(), tables.items, &(cs_calibrate_request){0}, identity,
                          &(TextList){0}, error);
}

TEST(every_published_log_is_read_and_identified)
{
    /* The counts are those of the folder's index, and the rest is from the logs' sources. */
    static const struct {
        const char *name;
        size_t tables, rows;
        Collective collective;
        int64_t gpus, gpus_per_node, gpus_per_thread;
    } LOGS[] = {
        {"a100_allgather_no_redop_no_root", 1, 34, COLLECTIVE_ALLGATHER, 8, 8, 8},
        {"a100_allreduce_redop_only", 1, 34, COLLECTIVE_ALLREDUCE, 8, 8, 8},
        {"a100_broadcast_root_only", 1, 34, COLLECTIVE_BROADCAST, 8, 8, 8},
        {"a100_4node_mpirun_prefix_one_column", 1, 23, COLLECTIVE_ALLREDUCE, 32, 8, 1},
        {"a100_2node_srun_prefix", 1, 29, COLLECTIVE_ALLREDUCE, 16, 0, 1},
        {"h100_2node_allgather_info", 1, 31, COLLECTIVE_ALLGATHER, 8, 4, 1},
        {"h100_10node_five_tests", 5, 50, COLLECTIVE_ALLREDUCE, 10, 1, 1},
        {"h100_reducescatter_2_18", 1, 31, COLLECTIVE_REDUCESCATTER, 4, 4, 4},
        {"h100_rows_split_by_info", 1, 2, COLLECTIVE_ALLREDUCE, 4, 4, 4},
        {"b200_2node_no_hash_marks", 1, 29, COLLECTIVE_ALLREDUCE, 16, 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(LOGS); i++) {
        const char *text =
            read_text(shared_path(text_format(test_pool(), "measured/raw/%s.log", LOGS[i].name)));
        LogTables tables = {0};
        Identity identity;
        Error error;
        require(read_text_log(text, &tables, &error) && identify_text(text, &identity, &error),
                "%s: %s", LOGS[i].name, error.message);
        size_t rows = 0;
        for (size_t t = 0; t < tables.count; t++)
            rows += tables.items[t].rows.count;
        assert_int_equal(tables.count, LOGS[i].tables);
        assert_int_equal(rows, LOGS[i].rows);
        assert_int_equal(identity.collective, LOGS[i].collective);
        assert_int_equal(identity.gpus, LOGS[i].gpus);
        assert_int_equal(identity.gpus_per_node, LOGS[i].gpus_per_node);
        assert_int_equal(identity.gpus_per_thread, LOGS[i].gpus_per_thread);
    }
}

TEST(the_published_failed_run_is_refused)
{
    const char *message = collsim_refusal(2, "calibrate %s -o %s",
                                          shared_path("measured/raw/v100_allgather_failed.log"),
                                          scratch_path("none.json"));
    assert_contains(message, "v100_allgather_failed.log:52: the run failed its own check");
    assert_int_not_equal(run_shell("test -e %s", scratch_path("none.json")).status, 0);
}

TEST(the_header_is_read)
{
    LogTables tables = {0};
    Error error;
    assert_true(
        read_text_log("$ mpirun -x NCCL_PROTO='LL' ./build/all_reduce_perf -b 8\r\n" TWO_RANKS
                      "a:7:7 [0] NCCL INFO NCCL version 2.21.5+cuda12.4\n"
                      "a:7:7 [0] NCCL INFO NCCL_ALGO set by environment to Ring\n" HEADING ROW,
                      &tables, &error));
    const LogTable *table = tables.items;
    require(table, "no table");
    assert_string_equal(table->program, "all_reduce_perf");
    assert_string_equal(preset_for_gpu(table->gpu_name), "dgx-h200");
    assert_int_equal(table->iterations, 50);
    assert_int_equal(table->nccl_minor_version, 21);
    assert_int_equal(table->options.count, 4);
    assert_string_equal(table->options.items[1], "LL");
    assert_string_equal(table->options.items[3], "Ring");
}

TEST(a_row_reads_alike_however_it_is_dressed_or_cut)
{
    static const char *const ROWS[] = {
        ROW,
        "[1,0]<stdout>:" ROW,
        " 12: " ROW,
        "2025-01-02T03:04:05Z " ROW,
        "\033[32m" ROW,
        "| 1000000 | 250000 | FLOAT | SUM | -1 | 50.00 | 20.00 | 20.00 | 0 |\n",
        "1000000 250000 float sum -1n1:7:7 [0] NCCL INFO x\nn1:7:7 [0] NCCL INFO y\n 50.00 20.00 "
        "20.00 0\n",
        "1000000 250000 floatn1:7:7 [0] NCCL INFO x\n 50.00 20.00 20.00 0e+00\n",
        "1000000 250000 float sum -1 50.00 20.00 20.00 0n1:7:7 [0] NCCL INFO x\n 60.00 16.67 16.67 "
        "0\n",
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        LogTables tables = {0};
        Error error;
        require(read_text_log(ROWS[i], &tables, &error), "%zu: %s", i, error.message);
        assert_int_equal(tables.items->rows.count, 1);
        assert_int_equal(tables.items->rows.items->bytes, 1000000);
        assert_near(tables.items->rows.items->time_us, 50, 0);
    }
}

TEST(the_columns_tell_the_test_and_the_gpus)
{
    static const struct {
        const char *row;
        Collective collective;
        int64_t gpus;
    } CASES[] = {
        {HEADING "1000000 250000 float sum -1 10.00 100.00 175.00 0\n", COLLECTIVE_ALLREDUCE, 8},
        {HEADING "1024000 32000 float sum -1 10.24 100.00 87.50 0\n", COLLECTIVE_REDUCESCATTER, 8},
        {HEADING "1024000 64000 float none -1 10.24 100.00 75.00 0 10.24 100.00 75.00 0\n",
         COLLECTIVE_ALLGATHER, 4},
        {HEADING "1024000 64000 float none -1 10.24 100.00 75.00 0 10.24 100.00 75.00 N/A\n",
         COLLECTIVE_ALLTOALL, 4},
        {TWO_RANKS HEADING "1000000 250000 float sum 0 10.00 100.00 100.00 0\n", COLLECTIVE_REDUCE,
         2},
        {TWO_RANKS HEADING ROW, COLLECTIVE_ALLREDUCE, 2},
        {TWO_RANKS HEADING
         "1000000 250000 float sum -1 50.00 20.00 20.00 0 50.00 20.00 20.00 N/A\n",
         COLLECTIVE_SENDRECV, 2},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Identity identity;
        Error error;
        require(identify_text(CASES[i].row, &identity, &error), "%zu: %s", i, error.message);
        assert_int_equal(identity.collective, CASES[i].collective);
        assert_int_equal(identity.gpus, CASES[i].gpus);
    }
}

TEST(what_cannot_be_known_or_trusted_is_refused)
{
    static const char *const CASES[][2] = {
        {"", "log:1: there is no table"},
        {HEADING "1024000 64000 float none -1 10.24 100.00 75.00 N/A 10.24 100.00 75.00 N/A\n",
         "give --collective"},
        {HEADING "1000000 250000 float sum -1 100.0 10.00 19.98 0\n", "give --gpus"},
        {TWO_RANKS HEADING "1000000 250000 float sum -1 10.00 100.00 175.00 0\n",
         "on 8 GPUs, but the header has 2"},
        {HEADING ROW "2000000 500000 float sum -1 10", "log:3: the row is cut short"},
        {HEADING ROW "2000000 500", "log:3: the row is cut short"},
        {HEADING "2000000 500000 float sum -1\n" ROW, "log:2: the row is cut short"},
        {HEADING "2000000 500000 float sum -1\n# Rank 0 Pid 7 on a device 0 [0x1] X\n",
         "log:2: the row is cut short"},
        {HEADING "1000000 250000 float sum -1 5000.0 20.00 20.00 0\n",
         "log:2: size / time is 0.20"},
        {HEADING "1000000 250000 float sum -1 50.00 20.00 20.00 12\n", "failed its own check"},
        {HEADING "1000000 250000 float sum -1 nan 20.00 20.00 0\n", "log:2:"},
        {HEADING ROW "a: Test NCCL failure common.cu:1005 'remote process exited'\n",
         "log:3: the run ended in an error"},
        {HEADING "0 0 float sum -1 0.50 0.00 0.00 0\n", "every row has size 0"},
        {"# nThread 1 nGpus 1 iters: 20 agg iters: 4\n" ROW, "-m 1"},
        {"# Rank 0 Group 1 Pid 7 on a device 0 [0x1] X\n" ROW, "NCCL_TESTS_SPLIT"},
        {TWO_RANKS "# Rank 1 Pid 7 on a device 0 [0x1] X\n" ROW, "rank 2 should be listed"},
        {TWO_RANKS
         "# Rank 2 Pid 7 on a device 1 [0x1] X\n1000000 250000 float sum 0 10.00 100.00 100.00 0\n",
         "different numbers of GPUs"},
        {"# Collective test starting: hypercube_perf\n" ROW, "'hypercube' is not a collective"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Identity identity;
        Error error;
        require(!identify_text(CASES[i][0], &identity, &error), "case %zu was accepted", i);
        assert_contains(error.message, CASES[i][1]);
    }
}

TEST(a_later_header_leaves_an_earlier_table_as_it_was)
{
    LogTables tables = {0};
    Error error;
    const char *text = TWO_RANKS HEADING ROW HEADING
        "# nThread 1 nGpus 1\n#  Rank 0 Pid 9 on c device 0 [0000:41:00] NVIDIA H200\n" ROW;
    require(read_text_log(text, &tables, &error), "%s", error.message);
    assert_string_equal(tables.items[0].devices.items[0].host, "a");
    assert_string_equal(tables.items[1].devices.items[0].host, "c");
}

TEST(ranks_may_be_listed_after_a_second_heading)
{
    LogTables tables = {0};
    Error error;
    const char *text = HEADING ROW HEADING "# Rank 0 Pid 7 on a device 0 [0x1] X\n"
                                           "# Rank 1 Pid 7 on b device 0 [0x1] X\n" ROW;
    require(read_text_log(text, &tables, &error), "%s", error.message);
    assert_int_equal(tables.items[0].devices.count, 0);
    assert_int_equal(tables.items[1].devices.count, 2);
    assert_string_equal(tables.items[1].devices.items[1].host, "b");
}

static const char *calibrate_output(const char *path)
{
    Finished finished =
        run_shell("collsim calibrate %s --json -o %s", path, scratch_path("o.json"));
    require(finished.status == 0, "%s", finished.err);
    return finished.out;
}

TEST(users_logs_are_fitted)
{
    static const struct {
        const char *name;
        int tables, gpus, nodes;
        const char *says;
    } LOGS[] = {
        {"gb300", 1, 4, 1, "\"base\": \"gb300-nvl72\""},
        {"elided-devices", 1, 16, 2, "allreduce"},
        {"provider-lines", 1, 4, 1, "allreduce"},
        {"rank-prefix", 1, 4, 1, "allreduce"},
        {"many-tests", 2, 4, 1, "left out the table of hypercube_perf"},
    };
    for (size_t i = 0; i < COUNT_OF(LOGS); i++) {
        const char *out = calibrate_output(
            shared_path(text_format(test_pool(), "cases/reported/%s.log", LOGS[i].name)));
        cJSON *result = cJSON_Parse(out);
        const cJSON *series = json_member(result, "series");
        assert_contains(out, LOGS[i].says);
        assert_int_equal(cJSON_GetArraySize(series), LOGS[i].tables);
        assert_near(json_number(series->child, "gpus"), LOGS[i].gpus, 0);
        assert_near(json_number(series->child, "nodes"), LOGS[i].nodes, 0);
        assert_near(json_number(json_member(result, "error_after"), "mean_percent"), 0, 2);
        /* Four rows so near to the preset are no reason to move anything. */
        assert_contains(out, "all stay as they were");
        cJSON_Delete(result);
    }
}

static LogTable table_of(const char *text)
{
    LogTables tables = {0};
    Error error;
    require(read_text_log(text, &tables, &error), "%s", error.message);
    return tables.items[0];
}

TEST(what_a_run_was_set_up_with_is_followed_or_named)
{
    assert_int_equal(table_of("RCCL version : 2.22.3-HEAD:0\n" TWO_RANKS ROW).nccl_minor_version,
                     22);
    static const char *const CAVEATS[][2] = {
        {"export NCCL_BUFFSIZE=16777216\n", "NCCL_BUFFSIZE=16777216"},
        {"a:1:1 [0] NCCL INFO NCCL_CROSS_NIC set by environment to 1.\n", "NCCL_CROSS_NIC=1,"},
        {"# nThread 1 nGpus 1 iters: 20 graph: 5\n", "(-G)"},
        {"# Blocking Enabled: wait for completion and barrier after each collective\n", "(-z)"},
        {"+ ./all_reduce_perf -b 8 -R 2\n", "(-R)"},
    };
    for (size_t i = 0; i < COUNT_OF(CAVEATS); i++) {
        LogTable table = table_of(text_format(test_pool(), "%s" TWO_RANKS ROW, CAVEATS[i][0]));
        assert_int_equal(table.caveats.count, 1);
        assert_contains(table.caveats.items[0], CAVEATS[i][1]);
    }
    LogTable table = table_of("mpirun -x NCCL_DEBUG=INFO -x NCCL_NVLS_ENABLE=0\n" TWO_RANKS ROW);
    assert_int_equal(table.caveats.count, 0);
    assert_string_equal(table.options.items[0], "NCCL_NVLS_ENABLE");
}

TEST(the_json_of_nccl_tests_reads_like_its_text)
{
    const char *json =
        "{\"args\": [\"./build/all_reduce_perf\"], \"env\": [\"NCCL_ALGO=Ring\"],"
        "\"nccl_version\": 22703, \"config\": {\"nthreads\": 1, \"ngpus\": 2, \"iterations\": 50,"
        "\"blocking_collectives\": 1, \"devices\": [{\"rank\": 0, \"hostname\": \"a\","
        "\"device\": 0, \"device_info\": \"NVIDIA H200\"}]}, \"results\": [{\"size\": 1000000,"
        "\"count\": 250000, \"type\": \"float\", \"redop\": \"sum\", \"root\": \"    -1\","
        "\"out_of_place\": {\"time\": 50, \"alg_bw\": 20, \"bus_bw\": 20, \"nwrong\": 0},"
        "\"in_place\": {\"time\": 50, \"alg_bw\": 20, \"bus_bw\": 20, \"nwrong\": 0}}]}";
    LogTable table = table_of(json);
    assert_int_equal(table.nccl_minor_version, 27);
    assert_int_equal(table.devices.count, 2);
    assert_near(table.rows.items->time_us, 50, 0);
    const char *out = calibrate_output(scratch_file("run.json", json));
    assert_contains(out, "\"base\": \"dgx-h200\"");
    assert_contains(out, "NCCL_ALGO=Ring");
    assert_contains(out, "(-z)");
}

TEST(a_gpus_name_picks_its_preset)
{
    static const char *const NAMES[][2] = {
        {"NVIDIA GH200 480GB", "dgx-h100"},
        {"NVIDIA H200", "dgx-h200"},
        {"NVIDIA H20", "hgx-h20"},
        {"NVIDIA B300 SXM6 AC", "dgx-b300"},
        {"NVIDIA A100 80GB PCIe", "pcie-gen4"},
        {"AMD Instinct MI355X", "mi355x"},
        {"AMD Radeon Graphics", "mi300x"},
        {"NVIDIA RTX A5000", "pcie-gen4"},
        {"NVIDIA RTX PRO 5000 Blackwell", "pcie-gen5"},
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        assert_string_equal(preset_for_gpu(NAMES[i][0]), NAMES[i][1]);
    assert_null(preset_for_gpu("NVIDIA Graphics Device"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_published_log_is_read_and_identified),
        cmocka_unit_test(the_published_failed_run_is_refused),
        cmocka_unit_test(the_header_is_read),
        cmocka_unit_test(users_logs_are_fitted),
        cmocka_unit_test(what_a_run_was_set_up_with_is_followed_or_named),
        cmocka_unit_test(the_json_of_nccl_tests_reads_like_its_text),
        cmocka_unit_test(a_gpus_name_picks_its_preset),
        cmocka_unit_test(a_later_header_leaves_an_earlier_table_as_it_was),
        cmocka_unit_test(ranks_may_be_listed_after_a_second_heading),
        cmocka_unit_test(a_row_reads_alike_however_it_is_dressed_or_cut),
        cmocka_unit_test(the_columns_tell_the_test_and_the_gpus),
        cmocka_unit_test(what_cannot_be_known_or_trusted_is_refused),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
