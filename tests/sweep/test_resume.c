/* Whatever stops a sweep, the same command ends with the results of one that never stopped. */
#include "tests/sweep/fixture.h"

#include <signal.h>
#include <unistd.h>

static int run_undisturbed(void **state)
{
    (void)state;
    sweep_into("whole", MANY_POINTS);
    return 0;
}

static void assert_resumes(const char *folder)
{
    assert_int_not_equal(
        access(text_format(test_pool(), "%s/results.csv", scratch_path(folder)), F_OK), 0);
    const char *stored = file_in(folder, "journal/rows.jsonl");
    assert_in_range(count_in(stored, "}\n"), 1, MANY_POINT_COUNT);
    assert_contains(sweep_into(folder, MANY_POINTS).err, "resuming");
    assert_same_results(folder, "whole");
    const char *journal = file_in(folder, "journal/rows.jsonl");
    assert_memory_equal(journal, stored, strlen(stored));
    assert_int_equal(count_in(journal, "}\n"), MANY_POINT_COUNT); /* none was run twice */
}

/* `$!` is the sweep, which leads a process group as it would in a terminal. */
static Finished disturb(const char *folder, const char *command)
{
    return run_shell("out=%s; setsid collsim " MANY_POINTS " --jobs 2 --out $out & " AWAIT_ROWS
                     "; %s; wait $!",
                     scratch_path(folder), command);
}

TEST(ctrl_c_stops_cleanly_and_blames_no_point)
{
    Finished finished = disturb("interrupted", "kill -INT -$!");
    assert_int_equal(finished.status, 128 + SIGINT);
    assert_contains(finished.err, "the same command resumes");
    assert_null(strstr(file_in("interrupted", "journal/rows.jsonl"), "crashed"));
    assert_resumes("interrupted");
}

TEST(kill_9_loses_nothing)
{
    assert_int_equal(disturb("killed", "kill -9 $!").status, 128 + SIGKILL);
    assert_resumes("killed");
}

TEST(a_full_disk_tears_no_row)
{
    Finished finished =
        run_shell("ulimit -f 31; collsim " MANY_POINTS " --out %s", scratch_path("full"));
    assert_int_equal(finished.status, 2);
    assert_contains(finished.err, "free some space");
    assert_resumes("full");
}

TEST(a_disk_that_fills_under_the_results_leaves_none_of_them)
{
    const char *out = scratch_path("late");
    Finished finished = run_shell("ulimit -f 20; collsim " FEW_POINTS " --out %s", out);
    assert_int_equal(finished.status, 2);
    assert_string_equal(run_shell("ls %s", out).out, "journal\n");
    assert_contains(sweep_into("late", FEW_POINTS).err, "18 of 18 points");
}

TEST(a_journal_cut_anywhere_or_zeroed_is_mended)
{
    sweep_into("few", FEW_POINTS);
    size_t length = strlen(file_in("few", "journal/rows.jsonl"));
    Random random = {7};
    for (int trial = 0; trial < 12; trial++) {
        size_t kept = trial < 2 ? length - 1 - (size_t)trial
                                : (size_t)random_between(&random, 0, (int32_t)length);
        run_shell(
            "cd %s; rm -rf cut; cp -r few cut; rm cut/*.csv; cd cut/journal; "
            "truncate -s %zu rows.jsonl; truncate -s +%d rows.jsonl; : >../results.csv.1.part",
            scratch_path(""), kept, trial % 3 == 2 ? 100 : 0);
        sweep_into("cut", FEW_POINTS);
        assert_same_results("cut", "few");
        assert_int_not_equal(access(scratch_path("cut/results.csv.1.part"), F_OK), 0);
    }
}

TEST(a_second_sweep_in_the_folder_is_refused)
{
    Finished finished =
        disturb("busy", "kill -STOP $!; collsim " MANY_POINTS " --out $out; echo $?; "
                        "collsim " MANY_POINTS " --shard 1/2 --out $out; echo $?; "
                        "kill -CONT $!");
    assert_int_equal(finished.status, 0);
    assert_memory_equal(finished.out, "2\n2\n", 4);
    assert_int_equal(count_in(finished.err, "another sweep is running"), 2);
    assert_same_results("busy", "whole");
}

TEST(changed_inputs_are_refused_by_name)
{
    static const char *const CASES[][2] = {
        {"echo '# note' >>job.txt; $sweep", "workload job.txt has changed"},
        {"sed -i s/a100/h100/ base.json; $sweep", "the base of cluster own.json has changed"},
        {"$sweep --vary seed=1,2", "seed has changed"},
        {"$sweep --set nic.latency=2us", "nic.latency has changed"},
        {"NCCL_PROTO=LL $sweep", "NCCL_PROTO has changed"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        scratch_file("job.txt", read_text(SOURCE_DIR "/tests/cases/tensor-parallel.txt"));
        scratch_file("base.json", "{\"base\": \"dgx-a100\"}");
        scratch_file("own.json", "{\"base\": \"base.json\"}");
        Finished finished = run_shell("cd %s; sweep='collsim sweep job.txt --cluster own.json "
                                      "--vary algo=ring,tree --out one'; "
                                      "$sweep --jobs 1 || exit 9; %s",
                                      scratch_path(""), CASES[i][0]);
        assert_int_equal(finished.status, 2);
        assert_contains(finished.err, CASES[i][1]);
    }
}

TEST(a_file_that_changes_under_a_running_sweep_stops_it)
{
    const char *cluster = scratch_file("live.json", "{\"base\": \"ideal\"}");
    Finished finished =
        run_shell("out=%s; collsim " MANY_POINTS " --cluster %s --out $out & " AWAIT_ROWS
                  "; sed -i s/ideal/dgx-a100/ %s; wait $!",
                  scratch_path("live"), cluster, cluster);
    assert_int_equal(finished.status, 2);
    assert_contains(finished.err, "changed while the sweep ran");
    scratch_file("live.json", "{\"base\": \"ideal\"}");
    sweep_into("live", text_format(test_pool(), MANY_POINTS " --cluster %s", cluster));
    assert_string_equal(file_in("live", "results.csv"), file_in("whole", "results.csv"));
}

TEST(results_that_are_not_ours_are_left_alone)
{
    run_shell("mkdir %s", scratch_path("theirs"));
    scratch_file("theirs/results.csv", "precious");
    assert_contains(collsim_refusal(2, FEW_POINTS " --out %s", scratch_path("theirs")),
                    "results.csv");
    assert_string_equal(run_shell("cd %s; ls; cat *", scratch_path("theirs")).out,
                        "results.csv\nprecious");
}

TEST(a_typo_that_fails_every_point_does_not_use_up_the_folder)
{
    const char *out = scratch_path("typo");
    assert_contains(collsim_refusal(2, "sweep --bench allreduse --gpus 8 --size 1M --out %s", out),
                    "no point gave a time");
    sweep_into("typo", FEW_POINTS);
    sweep_into("fresh", FEW_POINTS);
    assert_same_results("typo", "fresh");
    assert_contains(collsim_refusal(2, "sweep --bench allreduce --gpus 8 --size 1M --out %s", out),
                    "other inputs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ctrl_c_stops_cleanly_and_blames_no_point),
        cmocka_unit_test(kill_9_loses_nothing),
        cmocka_unit_test(a_full_disk_tears_no_row),
        cmocka_unit_test(a_disk_that_fills_under_the_results_leaves_none_of_them),
        cmocka_unit_test(a_journal_cut_anywhere_or_zeroed_is_mended),
        cmocka_unit_test(a_second_sweep_in_the_folder_is_refused),
        cmocka_unit_test(changed_inputs_are_refused_by_name),
        cmocka_unit_test(a_file_that_changes_under_a_running_sweep_stops_it),
        cmocka_unit_test(results_that_are_not_ours_are_left_alone),
        cmocka_unit_test(a_typo_that_fails_every_point_does_not_use_up_the_folder),
    };
    return test_status(cmocka_run_group_tests(tests, run_undisturbed, NULL));
}
