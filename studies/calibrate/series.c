#include "studies/calibrate/series.h"

#include "studies/calibrate/batch.h"
#include "studies/calibrate/predictor.h"

#include <math.h>
#include <string.h>

const char *const BAND_NAMES[BAND_COUNT] = {"small", "middle", "large"};

Band band_of(int64_t bytes)
{
    if (bytes <= 64 << 10)
        return BAND_SMALL;
    return bytes < 64 << 20 ? BAND_MIDDLE : BAND_LARGE;
}

static bool predict_one(Pool *pool, Series *series, const void *effort, Error *error)
{
    return predictor_predict(pool, series, *(const Effort *)effort, error);
}

bool series_predict_all(Pool *pool, Series *series, size_t count, const bool *is_wanted,
                        Effort effort, Error *error)
{
    /* Starting threads costs more than finding that there is nothing to do. */
    for (size_t s = 0; s < count; s++)
        if ((!is_wanted || is_wanted[s]) &&
            !(series[s].predictor && predictor_is_exact(series[s].predictor)))
            return batch_run(pool, series, count, is_wanted, predict_one, &effort, error);
    return true;
}

bool series_predict(Pool *pool, Series *series, Effort effort, Error *error)
{
    return series_predict_all(pool, series, 1, NULL, effort, error);
}

static double *number_in(Cluster *cluster, const char *key)
{
    void *record;
    const Setting *setting = cluster_find_key(cluster, key, &record);
    return (double *)((char *)record + setting->offset);
}

double cluster_number(Cluster *cluster, const char *key)
{
    return *number_in(cluster, key);
}

void cluster_set_number(Cluster *cluster, const char *key, double value)
{
    *number_in(cluster, key) = value;
}

size_t cluster_number_offset(const char *key)
{
    Cluster cluster;
    return (size_t)((char *)number_in(&cluster, key) - (char *)&cluster);
}

bool series_set_at(Series *series, size_t offset, double value)
{
    double *number = (double *)((char *)&series->cluster + offset);
    if (*number == value)
        return false;
    *number = value;
    predictor_note_change(series->predictor,
                          offset >= offsetof(Cluster, nccl) &&
                              offset < offsetof(Cluster, nccl) + sizeof(NcclCosts));
    return true;
}

void series_set(Series *series, const char *key, double value)
{
    series_set_at(series, cluster_number_offset(key), value);
}

void series_allow_network_ll128(Series *series, bool is_allowed)
{
    predictor_note_change(series->predictor, false);
    series->cluster.nccl.network_ll128 = is_allowed;
}

int64_t series_nodes(const Series *series)
{
    int64_t per_node = series->cluster.node.gpus * series->cluster.node.per_nvlink_domain;
    return (series->gpus + per_node - 1) / per_node;
}

bool series_mixes_host_and_gpus(const Series *series, int64_t bytes)
{
    return series->launching.gpus_per_thread > 1 && bytes > 4 << 10 && bytes < 4 << 20;
}

double sample_error(const Sample *sample)
{
    return fabs(sample->predicted_ns - sample->measured_ns) / sample->measured_ns;
}

double series_error(const Series *series, Band band)
{
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < series->samples.count; i++) {
        if (band != BAND_COUNT && band_of(series->samples.items[i].bytes) != band)
            continue;
        sum += sample_error(&series->samples.items[i]);
        count++;
    }
    return count > 0 ? sum / count : NAN;
}

double series_score(const Series *series, size_t series_count, Band band)
{
    double sum = 0;
    double count = 0;
    for (size_t s = 0; s < series_count; s++) {
        double error = series_error(&series[s], band);
        sum += isnan(error) ? 0 : error;
        count += !isnan(error);
    }
    return count > 0 ? sum / count : NAN;
}
