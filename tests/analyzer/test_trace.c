#include "tests/support/command.h"
#include "tests/support/json_compare.h"

#include <string.h>

#define THREE_D "run examples/workloads/3d-parallel.txt"

static const cJSON *trace_events(const char *arguments)
{
    collsim_json("%s --trace %s", arguments, scratch_path("trace.json"));
    return json_at(read_json(scratch_path("trace.json")), "traceEvents");
}

static const char *traced_ranks(const cJSON *events)
{
    Text ranks = {.pool = test_pool()};
    for (const cJSON *event = events->child; event; event = event->next)
        if (strcmp(json_string(event, "name"), "process_name") == 0)
            text_append(&ranks, "%.0f ", json_number(event, "pid"));
    return text_string(&ranks);
}

/* The total of the track whose name starts so, whose slices must follow one another. */
static double track_total_us(const cJSON *events, const char *name)
{
    double thread = -1;
    double end_us = 0;
    double total_us = 0;
    for (const cJSON *event = events->child; event; event = event->next) {
        if (strncmp(json_string(json_member(event, "args"), "name"), name, strlen(name)) == 0)
            thread = json_number(event, "tid");
        if (json_number(event, "tid") != thread || strcmp(json_string(event, "ph"), "X") != 0)
            continue;
        assert_true(json_number(event, "ts") >= end_us - 1e-6);
        end_us = json_number(event, "ts") + json_number(event, "dur");
        total_us += json_number(event, "dur");
    }
    return total_us;
}

TEST(tracks_add_up_to_the_ranks_statistics)
{
    const cJSON *events = trace_events(text_format(
        test_pool(), THREE_D " --jitter 2%% --trace-ranks 21 --out %s", scratch_path("run")));
    const char *table = read_text(scratch_path("run/ranks.csv"));
    assert_near(track_total_us(events, "compute"), csv_number(table, 21, "computing_us"), 1e-3);
    assert_near(track_total_us(events, "tp (4 ranks from 20)"), csv_number(table, 21, "tp_us"),
                1e-3);
    assert_near(track_total_us(events, "dp ("), csv_number(table, 21, "dp_us"), 1e-3);
    assert_near(track_total_us(events, "pp receive from rank 5") +
                    track_total_us(events, "pp receive from rank 37"),
                csv_number(table, 21, "bubble_us"), 1e-3);
}

TEST(ranks_can_be_chosen_and_large_runs_default_to_a_few)
{
    assert_string_equal(traced_ranks(trace_events(THREE_D " --trace-ranks '2-4, 63'")),
                        "2 3 4 63 ");
    assert_string_equal(traced_ranks(trace_events(THREE_D " --fault gpu:9:slow=1.5")),
                        "0 9 15 16 31 32 47 48 63 ");
    static const char *const bad_lists[] = {"64", "3-1", "1,,2", "first", "1-2-3"};
    for (size_t i = 0; i < COUNT_OF(bad_lists); i++)
        assert_contains(collsim_refusal(2, THREE_D " --trace %s --trace-ranks %s",
                                        scratch_path("bad.json"), bad_lists[i]),
                        "from 0 to 63");
    assert_string_equal(run_shell("ls %s | grep bad", scratch_path("")).out, "");
}

TEST(a_layers_name_stays_text)
{
    const char *workload = scratch_file(
        "named.txt",
        "HYBRID_TRANSFORMER_FWD_IN_BCKWD model_parallel_NPU_group: 1 ep: 1 pp: 1 vpp: 1 ga: 1 "
        "all_gpus: 1 time_unit: us\n1\n\"a\\b</script> -1 100 NONE 0 0 NONE 0 0 NONE 0 0\n");
    const cJSON *events = trace_events(text_format(test_pool(), "run %s", workload));
    assert_contains(json_at(events, "2.name")->valuestring, "\"a\\b</script>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tracks_add_up_to_the_ranks_statistics),
        cmocka_unit_test(ranks_can_be_chosen_and_large_runs_default_to_a_few),
        cmocka_unit_test(a_layers_name_stays_text),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
