/* One step past each limit that docs/limits.md states is refused, with the figure. */
#include "tests/support/command.h"

#define ROW "l -1 9 ALLREDUCE 8 9 NONE 0 9 NONE 0 0"
#define RUN_WITH(keys) "printf 'DATA rows: staged " keys "\\n1\\n" ROW "' | collsim run /dev/stdin"
#define REPEAT(text, count) "yes '" text "' | head -n " #count
#define JOINED(text, count) REPEAT(text, count) " | tr -d '\\n'"
#define AS_CLUSTER(commands) "{ " commands "; } | collsim topo --cluster /dev/stdin"
#define SWEEP "collsim sweep --bench allreduce --gpus 2 --out $SCRATCH "

TEST(what_is_past_a_limit_is_refused_with_the_figure)
{
    static const char *const CASES[][2] = {
        {"truncate -s 257M $SCRATCH && collsim run $SCRATCH", "limit of 256 MiB"},
        {"head -c 16777217 /dev/zero | tr '\\0' x | collsim run /dev/stdin", "limit of 16 MiB"},
        {AS_CLUSTER(JOINED("{\"a\":", 65)), "limit of 64"},
        {AS_CLUSTER("printf {; head -c 16000000 /dev/zero | tr '\\0' ,"), "16,000,000 values"},
        {AS_CLUSTER(JOINED("<system>", 8193)), "limit of 8,192 elements"},
        {AS_CLUSTER("echo 9 8 0 1 8388609 H100"), "limit of 8,388,608"},
        {"{ printf Computing; seq -f ,c%g 1024 | tr -d '\\n'; } | collsim analyze /dev/stdin",
         "limit of 1024 columns"},
        {"{ echo DATA; echo 1; " REPEAT("l", 4000001) "; } | collsim run /dev/stdin",
         "limit of 4,000,000 rows"},
        {"sed 's/None,2$/None,4000000/' tests/readers/clean/physical-log.csv | "
         "collsim run /dev/stdin",
         "limit of 4,000,000 rows"},
        {RUN_WITH("all_gpus: 1048577"), "at most 1048576"},
        {RUN_WITH("model_parallel_NPU_group: 1048576 cp: 1048576 pp: 1048576"), "1048576 GPUs"},
        {RUN_WITH("ga: 1000001"), "at most 1000000"},
        {RUN_WITH("pp_comm: 8 pp: 21 ga: 1000000"), "over 20,000,000"},
        {RUN_WITH("all_gpus: 4096") " --iterations 8193", "at most 8192"},
        {"collsim bench allreduce --gpus 1048577", "1 to 1048576"},
        {"collsim bench alltoall --gpus 16385", "limit of 16384"},
        {"collsim bench allreduce --gpus 2 -b 65537T -e 65537T", "too large"},
        {"collsim bench allreduce --gpus 16 -b 2T -e 2T --set nic.bandwidth=1KB/s --set "
         "node.nics=1",
         "limit of 36 years"},
        {"collsim topo --gpus 4096 --set node.gpus=1 --set node.nics=1024", "2,097,152"},
        {"collsim topo --set sites.count=257", "at most 256"},
        {"collsim analyze tests/readers/clean/ranks.csv --tp 1024 --dp 1025", "limit of 1048576"},
        {SWEEP "--vary seed=1..1000 --vary size=1..1001", "1,000,000 points"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Finished finished =
            run_shell("SCRATCH=%s; rm -f $SCRATCH; %s", scratch_path("scratch"), CASES[i][0]);
        assert_contains(finished.err, CASES[i][1]);
        assert_int_equal(finished.status, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_past_a_limit_is_refused_with_the_figure)};
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
