/* A program of your own around libcollsim: embed WORKLOAD [CLUSTER]. It is also valid C++. */
#include <collsim.h>

#include <stdio.h>

static bool print_ranks(const cs_result *result, cs_error *error)
{
    printf("iteration: %.3f ms\n", (double)cs_result_iteration_ns(result) / 1e6);
    for (int64_t rank = 0; rank < cs_result_rank_count(result) && rank < 4; rank++) {
        cs_rank_statistics times;
        if (!cs_result_rank(result, rank, CS_LAST_STEP, &times, error))
            return false;
        printf("rank %d: computes %.3f ms, exposed %.3f ms\n", (int)rank,
               (double)times.computing_ns / 1e6, (double)times.not_overlapped_ns / 1e6);
    }
    return true;
}

static bool print_allreduce(const cs_cluster *cluster, const cs_options *options, cs_error *error)
{
    int64_t time_ns;
    if (!cs_time_collective("allreduce", 4, 1 << 30, cluster, options, &time_ns, error))
        return false;
    printf("allreduce of 1 GiB on 4 GPUs: %.3f ms\n", (double)time_ns / 1e6);
    return true;
}

static bool write_report(const cs_result *result, cs_error *error)
{
    cs_analysis *analysis = cs_result_analyze(result, error);
    bool written = analysis && cs_analysis_write_report(analysis, "report.html", error);
    cs_analysis_free(analysis);
    return written;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: embed WORKLOAD [CLUSTER] (libcollsim %s)\n", cs_version());
        return CS_BAD_INPUT;
    }
    cs_error *error = cs_error_new();
    cs_options *options = cs_options_new(error);
    bool ready = options && cs_options_set(options, "algo", "ring", error);
    cs_cluster *cluster = ready ? cs_cluster_load(argc > 2 ? argv[2] : "dgx-h100", error) : NULL;
    cs_workload *workload = cluster ? cs_workload_load(argv[1], options, error) : NULL;
    cs_result *result = workload ? cs_run(workload, cluster, options, error) : NULL;
    bool done = result && print_ranks(result, error) && print_allreduce(cluster, options, error) &&
                write_report(result, error);
    if (!done)
        fprintf(stderr, "%s\n", cs_error_message(error));
    cs_status status = done ? CS_OK : cs_error_status(error);
    cs_result_free(result);
    cs_workload_free(workload);
    cs_cluster_free(cluster);
    cs_options_free(options);
    cs_error_free(error);
    return (int)status;
}
