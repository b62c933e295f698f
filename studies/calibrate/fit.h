/*
 * Fits cluster keys to measured series. It minimises the absolute relative error, so that a stray
 * point does little harm, plus a charge for leaving the starting values, so that a parameter moves
 * only as far as the measurements demand.
 */
#pragma once

#include "studies/calibrate/series.h"

/* An uncertainty above this, about a quarter either way, leaves a parameter undetermined. */
#define UNDETERMINED_UNCERTAINTY 0.25

/* The mean error on a sweep that the presets were fitted to. */
#define MODEL_ERROR 0.06

typedef struct Parameter {
    const char *key;
    double expected; /* what is believed before the fit; above 0 */
    double spread;   /* how firmly: the natural logarithm of a factor that would be no surprise */
    /* Whether it belongs to a series' cluster; NULL for all. */
    bool (*applies)(const struct Parameter *parameter, const Series *series);
    const void *owner;
    double value; /* where the fit starts, and its result */

    /* Set by fit_assess. */
    bool has_effect;
    double uncertainty; /* a standard deviation of the logarithm, from the measurements alone */
} Parameter;

typedef struct {
    Series *series;
    size_t series_count;
    Parameter *parameters;
    size_t parameter_count;
    double caution; /* multiplies the charge; 1 if the samples' errors are independent */
} Fit;

/* Leaves the values in the parameters and the series' clusters, and the series predicted. */
bool fit_run(Pool *pool, const Fit *fit, Error *error);

/* For parameters with no useful slope: tries values from an eighth to eight times the expected one,
 * each passed through `rounded`, one parameter after another. */
bool fit_scan(Pool *pool, const Fit *fit, double (*rounded)(double), Error *error);

/* Only sets the clusters to the parameters' values, and predicts. */
bool fit_apply(Pool *pool, const Fit *fit, Error *error);

/* Says how well the measurements determine each parameter at its present value. */
bool fit_assess(Pool *pool, const Fit *fit, Error *error);
