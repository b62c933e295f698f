#include "tests/api/tour.h"

#include "base/hash.h"
#include "tests/support/command.h"

#include <limits.h>
#include <stdio.h>

#define WORKLOAD_PATH SOURCE_DIR "/tests/compatibility/format-1/generated.txt"

static bool take_text(Traveller *traveller, const char *text)
{
    for (const char *at = text; at && *at; at++)
        traveller->digest = hash_mix(traveller->digest, (unsigned char)*at);
    return text != NULL;
}

static bool take_document(Traveller *traveller, cs_document *document)
{
    bool taken = document && take_text(traveller, cs_document_json(document));
    if (taken && cs_bench_row_at(document, 0))
        take_text(traveller, cs_bench_row_at(document, 0)->algo);
    if (taken && cs_search_layout_at(document, 0))
        traveller->digest =
            hash_mix(traveller->digest, (uint64_t)cs_search_layout_at(document, 0)->tp);
    cs_document_free(document);
    return taken;
}

typedef struct {
    char text[PATH_MAX];
} Path;

static Path path_of(const Traveller *traveller, const char *name)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%s", traveller->folder, name);
    return path;
}

static bool take_file(Traveller *traveller, const char *name)
{
    FILE *stream = fopen(path_of(traveller, name).text, "r");
    for (char line[4096]; stream && fgets(line, sizeof line, stream);)
        take_text(traveller, line);
    return stream && fclose(stream) == 0;
}

static bool take_analysis(Traveller *traveller, cs_analysis *analysis)
{
    bool taken = analysis &&
                 take_text(traveller, cs_analysis_json(analysis, CS_VIEW_ALL, traveller->error)) &&
                 cs_analysis_write_report(analysis, path_of(traveller, "analysis.html").text,
                                          traveller->error);
    cs_analysis_free(analysis);
    return taken;
}

/* The words are a name, its value, the next name, and so on, up to NULL. */
static cs_options *options_of(const char *const *words, cs_error *error)
{
    cs_options *options = cs_options_new(error);
    for (; options && *words; words += 2) {
        if (!cs_options_set(options, words[0], words[1], error)) {
            cs_options_free(options);
            return NULL;
        }
    }
    return options;
}

static bool take_run(Traveller *traveller, const cs_workload *workload, const cs_cluster *cluster,
                     const cs_options *options)
{
    cs_result *result = cs_run(workload, cluster, options, traveller->error);
    bool taken = result && take_text(traveller, cs_result_json(result)) &&
                 cs_result_summary(result)->gpus > 0;
    double times_us[512] = {0};
    taken =
        taken && take_text(traveller, cs_rank_column_at(0)) &&
        cs_result_rank_table(result, CS_LAST_STEP, times_us, COUNT_OF(times_us), traveller->error);
    traveller->digest = hash_mix(traveller->digest, (uint64_t)times_us[0]);
    cs_costs costs;
    taken = taken && cs_result_costs(result, &costs, traveller->error) &&
            cs_cluster_costs(cluster, options, 16, 1000, 1000, &costs, traveller->error) &&
            take_document(traveller, cs_forecast(workload, cluster, options, traveller->error));
    cs_result_free(result);
    return taken;
}

static bool load_and_run(Traveller *traveller)
{
    static const char *const WORDS[] = {
        "tokens",   "1.5B", "GPUS",  "16",
        "fidelity", "step", "fault", "nic:1:bandwidth=37.5%@0.5ms-1.5ms",
        NULL};
    cs_error *error = traveller->error;
    cs_options *options = options_of(WORDS, error);
    cs_cluster *cluster = options ? cs_cluster_load("DGX-A100", error) : NULL;
    bool is_set = cluster && cs_cluster_set(cluster, "NIC.LATENCY", "1.25us", error);
    cs_workload *workload = is_set ? cs_workload_load(WORKLOAD_PATH, options, error) : NULL;
    bool done = workload && take_run(traveller, workload, cluster, options);
    cs_workload_free(workload);
    cs_cluster_free(cluster);
    cs_options_free(options);
    return done;
}

static bool run_jobs_file(Traveller *traveller)
{
    cs_error *error = traveller->error;
    cs_cluster *cluster = cs_cluster_load("ideal", error);
    cs_workload *jobs =
        cluster && cs_cluster_set(cluster, "node.gpus", "2", error)
            ? cs_workload_load(SOURCE_DIR "/tests/compatibility/format-1/jobs.json", NULL, error)
            : NULL;
    cs_result *result = jobs ? cs_run(jobs, cluster, NULL, error) : NULL;
    bool done = result && take_text(traveller, cs_result_json(cs_result_job(result, 1))) &&
                cs_result_job_slowdown(result, 1) > 0;
    cs_result_free(result);
    cs_workload_free(jobs);
    cs_cluster_free(cluster);
    return done;
}

static bool write_and_analyze(Traveller *traveller)
{
    cs_error *error = traveller->error;
    Path folder = path_of(traveller, "run");
    Path trace = path_of(traveller, "trace.json");
    Path report = path_of(traveller, "report.html");
    cs_outputs outputs = {
        .folder = folder.text, .trace_path = trace.text, .report_path = report.text};
    cs_result *result =
        cs_run_with_blame(traveller->workload, traveller->cluster, traveller->options, error);
    bool done = result && cs_result_blame(result, error) && cs_outputs_check(&outputs, error) &&
                cs_result_write_chakra(result, path_of(traveller, "chakra").text, error) &&
                cs_result_write_logs(result, path_of(traveller, "flows.csv").text, NULL, error) &&
                take_document(traveller, cs_result_write(result, &outputs, error)) &&
                take_analysis(traveller, cs_result_analyze(result, error)) &&
                take_analysis(traveller, cs_analyze(folder.text, NULL, error));
    cs_result_free(result);
    return done && take_file(traveller, "run/summary.json") &&
           take_file(traveller, "run/cluster.json") && take_file(traveller, "run/ranks.csv") &&
           take_file(traveller, "trace.json") && take_file(traveller, "report.html");
}

static bool time_collectives(Traveller *traveller)
{
    const cs_cluster *cluster = traveller->cluster;
    cs_bench_request request = {"allreduce", 16, 1 << 10, 1 << 20, .factor = 32};
    cs_bench_fill_defaults(&request);
    int64_t time_ns = 0;
    bool done =
        cs_parse_size("1.5M", &request.max_bytes, traveller->error) && cs_option_repeats("fault") &&
        take_document(traveller, cs_bench(&request, cluster, NULL, traveller->error)) &&
        take_document(traveller,
                      cs_explain("allgather", 4, 1 << 20, cluster, NULL, traveller->error)) &&
        cs_time_collective("alltoall", 16, 1 << 20, cluster, NULL, &time_ns, traveller->error);
    traveller->digest = hash_mix(traveller->digest, (uint64_t)time_ns);
    return done;
}

static bool draw_cluster(Traveller *traveller)
{
    cs_topo_request request = {
        .gpus = 16, .lists_links = true, .has_route = true, .route_to_gpu = 9, .draws = true};
    cs_topo *topo = cs_topo_describe(&request, traveller->cluster, NULL, traveller->error);
    bool done = topo && take_text(traveller, cs_topo_json(topo)) &&
                take_text(traveller, cs_topo_svg(topo)) &&
                take_text(traveller, cs_topo_cluster_file(topo));
    cs_topo_free(topo);
    return done;
}

static bool generate_and_search(Traveller *traveller)
{
    static const char *const WORDS[] = {"tokens", "1B", "model",        "llama3-8b", "layers", "2",
                                        "gpus",   "4",  "global-batch", "4",         NULL};
    cs_error *error = traveller->error;
    cs_options *options = options_of(WORDS, error);
    cs_generated *generated = options ? cs_generate(traveller->cluster, options, error) : NULL;
    cs_workload *workload = generated ? cs_generated_workload(generated, error) : NULL;
    cs_search_request request = {
        .tp = "1,2", .cp = "1", .pp = "1", .micro_batch = "1", .recompute = "none", .zero = "1"};
    bool done = workload && take_text(traveller, cs_generated_text(generated, error)) &&
                take_run(traveller, workload, traveller->cluster, options) &&
                take_document(traveller, cs_search(&request, traveller->cluster, options, error)) &&
                cs_options_set_search_list(options, "recompute-layers", "0,1", error) &&
                take_document(traveller, cs_search_until_stopped(&request, traveller->cluster,
                                                                 options, error));
    cs_workload_free(workload);
    cs_generated_free(generated);
    cs_options_free(options);
    return done;
}

static bool calibrate(Traveller *traveller)
{
    Path fitted = path_of(traveller, "fitted.json");
    cs_calibrate_request request = {&traveller->log_path, 1, .cluster = "dgx-h100",
                                    .output_path = fitted.text};
    cs_document *document = cs_calibrate(&request, NULL, traveller->error);
    bool done = document && take_file(traveller, "fitted.json");
    cs_document_free(document);
    return done;
}

static bool write_file(const char *path, const char *text)
{
    FILE *stream = text ? fopen(path, "w") : NULL;
    bool is_written = stream && fputs(text, stream) >= 0;
    return stream && fclose(stream) == 0 && is_written;
}

static bool take_flows(Traveller *traveller, cs_document *document)
{
    if (document)
        traveller->digest =
            hash_mix(traveller->digest, (uint64_t)cs_flows_totals(document)->data_hops);
    return take_document(traveller, document);
}

static bool run_packets(Traveller *traveller)
{
    cs_error *error = traveller->error;
    Path list = path_of(traveller, "list.csv");
    Path log = path_of(traveller, "links.csv");
    cs_flows_request request = {list.text, 16, .link_log_path = log.text};
    cs_options *options = options_of((const char *const[]){"fidelity", "packet", NULL}, error);
    bool done = options &&
                write_file(list.text, "src,dst,bytes,start_us\n0,8,65536,0\n1,8,65536,0.5\n") &&
                take_flows(traveller, cs_flows(&request, traveller->cluster, options, error)) &&
                take_file(traveller, "links.csv");
    cs_options_free(options);
    return done;
}

static bool fit_a_step(Traveller *traveller)
{
    static const char *const WORDS[] = {"layers", "1", "hidden", "64", "heads", "1", NULL};
    cs_error *error = traveller->error;
    Path file = path_of(traveller, "step.txt");
    Path step = path_of(traveller, "step.txt=10ms");
    Path fitted = path_of(traveller, "step.json");
    cs_measured_request request = {(const char *[]){step.text}, 1, .output_path = fitted.text};
    cs_options *options = options_of(WORDS, error);
    cs_generated *generated = options ? cs_generate(traveller->cluster, options, error) : NULL;
    bool is_written = generated && write_file(file.text, cs_generated_text(generated, error));
    cs_workload *workload = is_written ? cs_generated_workload(generated, error) : NULL;
    cs_cluster *recorded = workload ? cs_workload_cluster(workload, error) : NULL;
    cs_document *document = recorded ? cs_calibrate_measured(&request, NULL, error) : NULL;
    bool done = document && take_file(traveller, "step.json");
    cs_document_free(document);
    cs_cluster_free(recorded);
    cs_workload_free(workload);
    cs_generated_free(generated);
    cs_options_free(options);
    return done;
}

const Stop TOUR[] = {
    {"load and run", load_and_run},
    {"run a jobs file", run_jobs_file},
    {"write and analyze", write_and_analyze},
    {"time collectives", time_collectives},
    {"draw a cluster", draw_cluster},
    {"generate and search", generate_and_search},
    {"calibrate", calibrate},
    {"run packets", run_packets},
    {"fit a step", fit_a_step},
    {0},
};

bool tour_travel(Traveller *traveller)
{
    for (const Stop *stop = TOUR; stop->name; stop++)
        if (!stop->visit(traveller))
            return false;
    return true;
}

static void free_handles(void *resource)
{
    Traveller *traveller = resource;
    cs_workload_free((cs_workload *)traveller->workload);
    cs_cluster_free((cs_cluster *)traveller->cluster);
    cs_options_free((cs_options *)traveller->options);
    cs_error_free(traveller->error);
}

Traveller tour_traveller(const char *name)
{
    static const char *const WORDS[] = {"gpus",           "16", "jitter", "1.5%", "fault",
                                        "gpu:1:slow=1.5", NULL};
    Traveller *traveller = pool_new(test_pool(), Traveller);
    pool_adopt(test_pool(), traveller, free_handles);
    cs_error *error = cs_error_new();
    *traveller = (Traveller){cs_workload_load(WORKLOAD_PATH, NULL, error),
                             cs_cluster_load("dgx-h100", error),
                             options_of(WORDS, error),
                             scratch_path("bench.log"),
                             scratch_path(name),
                             .error = error};
    require(cs_error_status(error) == CS_OK, "%s", cs_error_message(error));
    Finished made = run_shell("mkdir %s && collsim bench allreduce --gpus 2 -b 1K -e 1G -f 16 "
                              "--set nvlink.efficiency=0.55 >%s",
                              traveller->folder, traveller->log_path);
    require(made.status == 0, "%s", made.err);
    return *traveller;
}
