#include "cli/print/run.h"
#include "base/io/path.h"
#include "base/quantity.h"
#include "cli/handles.h"
#include "cli/print/jobs.h"
#include "cli/print/print.h"
#include "cli/watch.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    cs_outputs outputs;
    const char *chakra_folder;
    const char *flow_log_path, *link_log_path;
    bool blame;
    bool effort;
} RunFlags;

static const Setting FLAGS[] = {
    {"out", SETTING_TEXT, offsetof(RunFlags, outputs.folder), .placeholder = "DIR",
     .help = "write summary.json, ranks.csv and an export for MindStudio Insight to this folder"},
    {"blame", SETTING_FLAG, offsetof(RunFlags, blame),
     .help = "simulate again without each cause of lost time, and say what it costs"},
    {"report", SETTING_TEXT, offsetof(RunFlags, outputs.report_path), .placeholder = "FILE",
     .help = "write an HTML page"},
    {"trace", SETTING_TEXT, offsetof(RunFlags, outputs.trace_path), .placeholder = "FILE",
     .help = "write a timeline for Perfetto"},
    {"trace-ranks", SETTING_TEXT, offsetof(RunFlags, outputs.trace_ranks), .placeholder = "LIST",
     .help =
         "all, or such as 0-7,64; a large run defaults to two from each stage and the slow ones"},
    {"chakra", SETTING_TEXT, offsetof(RunFlags, chakra_folder), .placeholder = "DIR",
     .help = "write the workload as Chakra files, which ASTRA-sim runs"},
    {"flow-log", SETTING_TEXT, offsetof(RunFlags, flow_log_path), .placeholder = "FILE",
     .help = "write each flow's times as CSV"},
    {"link-log", SETTING_TEXT, offsetof(RunFlags, link_log_path), .placeholder = "FILE",
     .help = "write each link's load and queue over time as CSV"},
    {"effort", SETTING_FLAG, offsetof(RunFlags, effort),
     .help = "note how many ranks and events had to be simulated"},
    {0},
};

static bool run(const Invocation *invocation, Error *error)
{
    const RunFlags *flags = invocation->flags;
    const char *path = invocation->operands.items[0];
    cs_outputs outputs = flags->outputs;
    outputs.title = path_name(path);
    watch_stage("Reading", false);
    cs_workload *workload = cs_workload_load(path, invocation->options, error);
    if (!workload)
        return false;
    own_workload(invocation->pool, workload);
    if (!cs_outputs_check(&outputs, error) ||
        !cs_result_write_logs(NULL, flags->flow_log_path, flags->link_log_path, error))
        return false;
    const cs_cluster *cluster = invocation_cluster_for(invocation, workload, error);
    if (!cluster)
        return false;
    watch_stage(flags->blame ? "Finding the causes" : "Simulating", true);
    cs_result *result =
        (flags->blame ? cs_run_with_blame : cs_run)(workload, cluster, invocation->options, error);
    if (!result)
        return false;
    own_result(invocation->pool, result);
    watch_stage("Writing", false);
    if (flags->chakra_folder && !cs_result_write_chakra(result, flags->chakra_folder, error))
        return false;
    if (!cs_result_write_logs(result, flags->flow_log_path, flags->link_log_path, error))
        return false;
    cs_document *written = cs_result_write(result, &outputs, error);
    if (!written)
        return false;
    own_document(invocation->pool, written);

    const cJSON *summary = print_parse(invocation->pool, cs_result_json(result));
    if (invocation->json)
        fputs(cs_result_json(result), stdout);
    else if (cs_result_job(result, 0))
        jobs_summary_print(invocation->pool, result, summary);
    else
        run_summary_print(invocation->pool, result, summary);
    print_warnings(print_parse(invocation->pool, cs_document_json(written)));
    print_warnings(summary);
    if (flags->effort)
        fprintf(stderr, "note: simulated %s classes of rank in %s events\n",
                format_count(cs_result_simulated_rank_count(result)).text,
                format_count(cs_result_event_count(result)).text);
    return true;
}

const Command run_command = {
    .name = "run",
    .summary = "Simulate a training iteration on every rank, or replay a trace",
    .operands = "WORKLOAD|JOBS.json",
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
