#include "tests/support/command.h"
#include "tests/support/json_compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SMALL "--layers 4 --hidden 2048 --heads 4 --seq 2048 --gpus 8 --global-batch 8"
#define AS_SEARCHED "--flash-attention --sequence-parallel --overlap dp"

static const char *pick(Random *random, const char *const *words, size_t count)
{
    return words[random_between(random, 0, (int32_t)count - 1)];
}
#define PICK(random, ...)                                                                          \
    pick(random, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

static const char *random_job(Random *random)
{
    Text job = {.pool = test_pool()};
    text_append(&job, "--heads 4 --seq 1024 --vocab 4096 --global-batch 8 --gpus 8 ");
    text_append(&job, "--layers %d --hidden %d ", random_between(random, 2, 5),
                256 << random_between(random, 0, 4));
    text_append(&job, "%s ",
                PICK(random, "", "--tied-embeddings", "--experts 2 --topk 1 --zero 0,3"));
    text_append(&job, "--overlap %s ", PICK(random, "none", "dp", "all"));
    text_append(&job, "--recompute %s ", PICK(random, "none", "selective", "full"));
    text_append(&job, "%s ", PICK(random, "", "--no-sequence-parallel", "--no-flash-attention"));
    text_append(&job, "%s ", PICK(random, "", "", "--schedule zero-bubble", "--schedule gpipe"));
    text_append(&job, "%s ",
                PICK(random, "", "--algo ring", "--order tp-cp-pp-dp", "--fault gpu:1:slow=1.1",
                     "--placement random"));
    text_append(&job, "--cluster %s",
                PICK(random, "dgx-h100", "dgx-a100 --set node.gpus=4 --set node.nics=1",
                     "pcie-gen4", "dgx-h100 --set library=ideal --algo ring", "dgx-1v",
                     "gb200-nvl72",
                     "dgx-h100 --set node.gpus=2 --set node.nics=2 --set fabric.sharp=true"));
    return job.chars;
}

TEST(no_layout_beats_its_bound_and_pruning_changes_no_result)
{
    Random random = {2025};
    double pruned = 0;
    for (int trial = 0; trial < 8; trial++) {
        const char *job = random_job(&random);
        const cJSON *all = collsim_json("search %s --exhaustive --top 100000", job);
        const cJSON *best = collsim_json("search %s --top 3", job);
        assert_near(json_at(all, "counts.pruned")->valuedouble, 0, 0);
        assert_near(json_at(all, "counts.failed")->valuedouble, 0, 0);
        pruned += json_at(best, "counts.pruned")->valuedouble /
                  json_at(best, "counts.layouts")->valuedouble;
        for (const cJSON *layout = json_at(all, "layouts.0"); layout; layout = layout->next)
            require(json_number(layout, "lower_bound_us") <= json_number(layout, "iteration_us"),
                    "the bound is too high for %s %s", job, json_string(layout, "layout_flags"));
        for (int rank = 0; rank < 3; rank++)
            require(cJSON_Compare(json_at(best, "layouts.%d", rank),
                                  json_at(all, "layouts.%d", rank), true),
                    "rank %d differs for %s", rank + 1, job);
    }
    assert_true(pruned / 8 > 0.3);
}

TEST(the_bound_holds_where_the_nics_are_all_that_matters)
{
    static const char *const SETTINGS[] = {"--set library=ideal --algo ring",
                                           "--set fabric.kind=torus",
                                           "--set fabric.kind=rail-only",
                                           "--set fabric.sharp=true",
                                           "--algo double-tree --tp 2 --cp 1",
                                           "--set node.gpus=3 --set node.nics=1",
                                           "--set node.nics=1 --experts 4",
                                           "--schedule zero-bubble",
                                           "--order tp-cp-pp-dp"};
    double closest = 0;
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const cJSON *all = collsim_json(
            "search " SMALL
            " --vocab 512 --seq 64 --gpus 16 --zero 2,3 --recompute none --micro-batch 1 "
            "--set node.gpus=4 --set node.nics=4 --set nic.bandwidth=1Gb/s %s --exhaustive --top "
            "1000",
            SETTINGS[i]);
        for (const cJSON *layout = json_at(all, "layouts.0"); layout; layout = layout->next) {
            double share =
                json_number(layout, "lower_bound_us") / json_number(layout, "iteration_us");
            require(share <= 1, "the bound is too high for %s %s", SETTINGS[i],
                    json_string(layout, "layout_flags"));
            closest = fmax(closest, share);
        }
    }
    assert_true(closest > 0.8);
}

TEST(the_winner_is_that_of_a_sweep_over_everything)
{
    const char *cluster = "--set node.gpus=4 --set node.nics=1 --set gpu.memory=6GiB";
    const cJSON *found = collsim_json("search " SMALL " %s --cp 1,2 --micro-batch 1,2", cluster);
    const cJSON *swept = collsim_json("sweep " SMALL " " AS_SEARCHED
                                      " %s --vary tp=1,2,4 --vary cp=1,2 --vary pp=1,2,4 --vary "
                                      "chunks=1,2 --vary micro-batch=1,2 --vary "
                                      "recompute=none,selective,full --vary zero=0..3 --out %s",
                                      cluster, scratch_path("everything"));
    assert_true(json_at(found, "counts.too_big")->valuedouble > 0);
    assert_near(json_at(found, "layouts.0.iteration_us")->valuedouble,
                json_at(swept, "ranking.0.iteration_us")->valuedouble, 0);
}

TEST(each_layout_fits_and_equals_generate_then_run)
{
    const cJSON *found = collsim_json("search " SMALL " --top 4 --memory 7GiB");
    double before_us = 0;
    for (const cJSON *layout = json_at(found, "layouts.0"); layout; layout = layout->next) {
        collsim_json("generate " SMALL " %s -o %s", json_string(layout, "layout_flags"),
                     scratch_path("layout.txt"));
        const cJSON *run = collsim_json("run %s", scratch_path("layout.txt"));
        assert_near(json_number(layout, "iteration_us"), json_number(run, "iteration_us"), 0);
        assert_near(json_number(layout, "mfu"), json_number(run, "mfu"), 1e-9);
        assert_near(json_number(layout, "dp"), json_at(run, "strategy.dp")->valuedouble, 0);
        assert_true(json_number(layout, "memory_bytes") <= 7.0 * (1 << 30));
        assert_true(json_number(layout, "iteration_us") >= before_us);
        before_us = json_number(layout, "iteration_us");
    }
}

TEST(chance_turns_the_pruning_off)
{
    const cJSON *found = collsim_json("search " SMALL " --cp 1 --zero 1 --top 1 --jitter 20%%");
    assert_near(json_at(found, "counts.pruned")->valuedouble, 0, 0);
}

static const char *megatron_flags(const char *words)
{
    return json_at(collsim_json("search %s --memory 4096G", words), "layouts.0.megatron_flags")
        ->valuestring;
}

TEST(megatron_flags_describe_the_layout)
{
    assert_string_equal(
        megatron_flags(
            "--model gpt3-175b --gpus 128 --global-batch 64 --tp 8 --cp 1 --pp 8 --chunks 3 "
            "--micro-batch 2 --recompute selective --zero 1"),
        "--tensor-model-parallel-size 8 --pipeline-model-parallel-size 8 "
        "--num-layers-per-virtual-pipeline-stage 4 --micro-batch-size 2 --global-batch-size 64 "
        "--sequence-parallel --use-flash-attn --recompute-granularity selective "
        "--use-distributed-optimizer --overlap-grad-reduce --overlap-param-gather --bf16");
    /* Six layers on four stages of two chunks: the embedding and the loss each take a chunk. */
    assert_contains(megatron_flags(SMALL " --layers 6 --pp 4 --chunks 2"),
                    "--pipeline-model-parallel-layout 'E|t|t|t|t|t|t|L'");
    assert_contains(megatron_flags(SMALL " --experts 4 --ep 4 --cp 2"),
                    "--expert-model-parallel-size 4");
}

TEST(when_nothing_fits_it_says_by_how_much)
{
    const char *job = "search --model gpt3-175b --gpus 8 --global-batch 8 --chunks 1 --cp 1";
    const char *message = collsim_refusal(1, "%s", job);
    assert_contains(message, "no layout fits in memory");
    double needed_gib = strtod(strstr(message, "needs ") + strlen("needs "), NULL);
    double lacking_gib = strtod(strstr(message, "which is ") + strlen("which is "), NULL);
    /* At least 18 bytes a parameter, spread over the eight GPUs. */
    assert_in_range(needed_gib, 174e9 * 18 / 8 / (1 << 30), 400);
    assert_near(lacking_gib, needed_gib - 80, 0.11);
    collsim_json("%s --memory %.0fGiB", job, ceil(needed_gib + 0.1));
    collsim_refusal(1, "%s --memory %.0fGiB", job, floor(needed_gib - 0.1));
}

TEST(vary_gives_each_fabric_its_own_best_layout)
{
    static const char *const RATES[] = {"800Gb/s", "2Gb/s"};
    const char *job = "search " SMALL " --set node.gpus=2 --set node.nics=2 --cp 1";
    const cJSON *compared = collsim_json("%s --vary nic.bandwidth=2Gb/s,800Gb/s", job);
    for (int i = 0; i < 2; i++) {
        const cJSON *alone = collsim_json("%s --set nic.bandwidth=%s", job, RATES[i]);
        assert_json_covers(json_at(compared, "layouts.%d", i), json_at(alone, "layouts.0"), 0,
                           RATES[i]);
        assert_string_equal(json_string(json_at(compared, "layouts.%d.values", i), "nic.bandwidth"),
                            RATES[i]);
    }
    assert_string_not_equal(json_at(compared, "layouts.0.layout_flags")->valuestring,
                            json_at(compared, "layouts.1.layout_flags")->valuestring);
    assert_contains(run_shell("collsim %s --vary gpu.memory=80GiB,1GiB", job).out,
                    "gpu.memory=1GiB: no layout fits");
}

TEST(bad_requests_are_refused)
{
    static const char *const CASES[][2] = {
        {"--model llama3-8b --gpus 8", "--global-batch"},
        {"--model llama3-9b --gpus 8 --global-batch 8", "llama3-8b"},
        {SMALL " --tp 2,x", "--tp: "},
        {SMALL " --recompute some", "--recompute: "},
        {SMALL " --tp 3", "with --tp 3; the nearest that does is --tp 2"},
        {SMALL " --tp 2 --pp 5", "with --pp 5; the nearest that does is --pp 4"},
        {SMALL " --micro-batch 7", "the nearest that does is --micro-batch 8"},
        {SMALL " --tp 3 --cp 3", "with --tp 3 --cp 3; tp x cp"},
        {SMALL " --tp 8", "--tp 8 does not divide"},
        {SMALL " --algo rnig", "'rnig' is not an algorithm"},
        {SMALL " --literal", "no effect on a search"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(collsim_refusal(2, "search %s", CASES[i][0]), CASES[i][1]);
}

TEST(unlike_batches_are_compared_by_tokens_per_second)
{
    /* The larger batch takes longer, but pays for the optimizer's step an eighth as often. */
    const char *job = "search " SMALL " --tp 1 --cp 1 --pp 1 --vary global-batch=8,64";
    const cJSON *compared = collsim_json("%s", job);
    assert_string_equal(json_at(compared, "layouts.0.values.global-batch")->valuestring, "64");
    assert_contains(run_shell("collsim %s", job).out, "tokens/s");
    compared = collsim_json("%s --vary gpus=4,8", job);
    assert_string_equal(json_at(compared, "layouts.1.values.gpus")->valuestring, "4");
    assert_near(json_at(compared, "layouts.2.rank")->valuedouble, 1, 0);
}

TEST(selective_recomputation_is_tried_only_where_it_saves_memory)
{
    const char *job = "search " SMALL " --tp 1 --cp 1 --pp 1 --micro-batch 1 --zero 0";
    const cJSON *both = collsim_json("%s --recompute none,selective", job);
    assert_near(json_at(both, "layouts.0.memory_bytes")->valuedouble,
                json_at(both, "layouts.1.memory_bytes")->valuedouble, 0);
    assert_near(json_at(collsim_json("%s", job), "counts.layouts")->valuedouble, 2, 0);
    assert_near(
        json_at(collsim_json("%s --no-flash-attention", job), "counts.layouts")->valuedouble, 3, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_layout_beats_its_bound_and_pruning_changes_no_result),
        cmocka_unit_test(the_bound_holds_where_the_nics_are_all_that_matters),
        cmocka_unit_test(the_winner_is_that_of_a_sweep_over_everything),
        cmocka_unit_test(each_layout_fits_and_equals_generate_then_run),
        cmocka_unit_test(chance_turns_the_pruning_off),
        cmocka_unit_test(megatron_flags_describe_the_layout),
        cmocka_unit_test(when_nothing_fits_it_says_by_how_much),
        cmocka_unit_test(vary_gives_each_fabric_its_own_best_layout),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(unlike_batches_are_compared_by_tokens_per_second),
        cmocka_unit_test(selective_recomputation_is_tried_only_where_it_saves_memory),
    };
    return test_status(cmocka_run_group_tests(tests, NULL, NULL));
}
