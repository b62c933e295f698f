/* Cluster files and the three importers; then building, drawing, writing back and simulating. */
#include "tests/fuzz/harness.h"

#include "api/cluster.h"

#include <stdio.h>
#include <unistd.h>

static void insist_it_reads_back(const Input *input, const char *cluster_file)
{
    const char *path = text_format(input->pool, "%s/written.json", input->folder);
    FILE *stream = fopen(path, "w");
    insist(stream && fputs(cluster_file, stream) >= 0 && fclose(stream) == 0, "cannot write", path);
    Cluster again;
    Error error = {0};
    insist(cluster_load(input->pool, path, &again, &error), "a written cluster is refused",
           error.message);
    unlink(path);
}

static bool run(const Input *input, Error *error)
{
    enum { MOST_GPUS_BUILT = 256 };
    Settings settings;
    if (!input_settings(input, input->main_path, &settings, error))
        return false;
    const Cluster *cluster = &settings.cluster->cluster;
    int64_t gpus = cluster->node.gpus * (cluster->node.count ? cluster->node.count : 2);
    if (gpus > MOST_GPUS_BUILT)
        return true;
    cs_topo_request request = {.has_route = gpus > 1, .route_to_gpu = 1, .draws = true};
    cs_topo *topo = cs_topo_describe(&request, settings.cluster, settings.options, error);
    if (!topo)
        return false;
    insist_on_json(input, cs_topo_json(topo));
    insist_it_reads_back(input, cs_topo_cluster_file(topo));
    cs_topo_free(topo);
    return try_small_job(input, gpus < 6 ? gpus : 6, settings, error);
}

const Harness CLUSTER_HARNESS = {"cluster", "cluster.json", run};
