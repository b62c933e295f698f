/* One measured sweep of a collective, and what the model predicts for it. */
#pragma once

#include "run/call_timer.h"
#include "studies/bench/bench_time.h"

typedef enum { BAND_SMALL, BAND_MIDDLE, BAND_LARGE, BAND_COUNT } Band;
extern const char *const BAND_NAMES[BAND_COUNT];

/* Small is up to 64 KiB, and large is from 64 MiB. */
Band band_of(int64_t bytes);

/* So far down from the upper bound to the lower, and then so much beyond. */
typedef struct {
    double share_of_gap;
    double excess;
} BetweenBounds;

typedef struct {
    int64_t bytes;
    double measured_ns;
    double weight; /* in a fit; about 1 */
    double predicted_ns;
    Choice choice;
    BetweenBounds place; /* of the last exact prediction */
} Sample;

typedef struct Predictor Predictor;

typedef struct {
    const char *name;
    Collective collective;
    int64_t gpus;
    Launching launching;
    Cluster cluster; /* change it through series_set once it has been predicted */
    cs_options options;
    ARRAY(Sample) samples;
    Predictor *predictor; /* routes that are kept from one prediction to the next */
} Series;

typedef enum {
    EFFORT_EXACT, /* what `bench` prints */
    EFFORT_QUICK, /* from the closed forms, corrected as the last exact prediction was */
} Effort;

/* Fills in predicted_ns. The series must not move afterwards. */
bool series_predict(Pool *pool, Series *series, Effort effort, Error *error);

/* The same on threads, for all or for those that are wanted. */
bool series_predict_all(Pool *pool, Series *series, size_t count, const bool *is_wanted,
                        Effort effort, Error *error);

/* For a cluster key that holds a double. */
double cluster_number(Cluster *cluster, const char *key);
void cluster_set_number(Cluster *cluster, const char *key, double value);
void series_set(Series *series, const char *key, double value);

/* The same without a search for the key. Returns whether the value changed. */
size_t cluster_number_offset(const char *key);
bool series_set_at(Series *series, size_t offset, double value);

void series_allow_network_ll128(Series *series, bool is_allowed);

/* An NVLink domain of several hosts is one node. */
int64_t series_nodes(const Series *series);

/* With one thread launching for several GPUs, small sizes time the host and large ones the GPUs.
 * Those between mix both, in ways that the model does not follow. */
bool series_mixes_host_and_gpus(const Series *series, int64_t bytes);

/* |predicted - measured| / measured */
double sample_error(const Sample *sample);

/* The mean over a band, or over all sizes for BAND_COUNT; NaN if there is no such sample. */
double series_error(const Series *series, Band band);

/* The mean of series_error over the series that have the band. */
double series_score(const Series *series, size_t series_count, Band band);
