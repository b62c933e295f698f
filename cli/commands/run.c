#include "cli/print.h"
#include "cli/run_summary.h"

#include <stdio.h>

typedef struct {
    const char *out;
} RunFlags;

static const Setting FLAGS[] = {
    {"out", SETTING_TEXT, offsetof(RunFlags, out), .placeholder = "DIR",
     .help = "write summary.json and ranks.csv to this folder"},
    {0},
};

static void free_workload(void *workload)
{
    cs_workload_free(workload);
}

static void free_result(void *result)
{
    cs_result_free(result);
}

static bool run(const Invocation *invocation, Error *error)
{
    const RunFlags *flags = invocation->flags;
    cs_workload *workload =
        cs_workload_load(invocation->operands.items[0], invocation->options, error);
    if (!workload)
        return false;
    pool_adopt(invocation->pool, workload, free_workload);
    if (flags->out && !cs_result_folder_check(flags->out, error))
        return false;
    cs_result *result = cs_run(workload, invocation->cluster, invocation->options, error);
    if (!result)
        return false;
    pool_adopt(invocation->pool, result, free_result);
    if (flags->out && !cs_result_write(result, flags->out, error))
        return false;

    const cJSON *summary = print_parse(invocation->pool, cs_result_json(result));
    if (invocation->json)
        fputs(cs_result_json(result), stdout);
    else
        run_summary_print(invocation->pool, summary);
    print_warnings(summary);
    return true;
}

const Command run_command = {
    .name = "run",
    .summary = "Simulate a training iteration on every rank",
    .operands = "WORKLOAD",
    .example = "collsim run examples/workloads/3d-parallel.txt --cluster dgx-a100 --out run1",
    .min_operands = 1,
    .max_operands = 1,
    .takes_cluster = true,
    .option_groups = CS_OPTIONS_WORKLOAD | CS_OPTIONS_COLLECTIVE | CS_OPTIONS_SCENARIO |
                     CS_OPTIONS_SIMULATION | CS_OPTIONS_SEED,
    .flags = FLAGS,
    .flags_bytes = sizeof(RunFlags),
    .run = run,
};
