/*
 * No model follows a real machine exactly. A fit that chases the rest moves costs that the logs
 * hardly show, and spoils the calls that they do not hold.
 */
#include "studies/calibrate/moves.h"

#include <math.h>
#include <string.h>

bool parameter_has_moved(const Parameter *parameter)
{
    return fabs(log(parameter->value / parameter->expected)) > 2e-3;
}

/* In standard deviations. One that the logs do not determine counts for less than any other. */
static double significance(const Parameter *parameter)
{
    double deviations = fabs(log(parameter->value / parameter->expected)) / parameter->uncertainty;
    return parameter->uncertainty > UNDETERMINED_UNCERTAINTY ? -1 / deviations : deviations;
}

static void swap_parameters(Parameter *one, Parameter *other)
{
    Parameter kept = *one;
    *one = *other;
    *other = kept;
}

static double counted_error(const Fit *fit)
{
    double sum = 0;
    double count = 0;
    for (const Series *series = fit->series; series < fit->series + fit->series_count; series++) {
        for (size_t i = 0; i < series->samples.count; i++) {
            const Sample *sample = &series->samples.items[i];
            sum += sample->weight > 0 ? sample_error(sample) : 0;
            count += sample->weight > 0;
        }
    }
    return sum / fmax(count, 1);
}

/* A move is judged against the error that the fit leaves. But the fit also takes up some of the
 * model's own error, which differs from test to test, so what it leaves is too small a yardstick.
 * A fit that leaves next to nothing has shown that the model is right for this machine. */
static double least_significance(const Fit *fit)
{
    static const double DEVIATIONS = 3.5;
    static const double MOST_UNDERSTATEMENT = 3;
    double error_left = counted_error(fit);
    return DEVIATIONS * fmin(fmax(MODEL_ERROR / error_left, 1), MOST_UNDERSTATEMENT);
}

/* Shortens the fit's list to the moves that the logs demand. Of two costs that act alike, one is
 * determined once the other is held, so they go one at a time. */
static bool drop_weak_moves(Pool *pool, Fit *fit, Error *error)
{
    while (fit->parameter_count > 0) {
        if (!fit_assess(pool, fit, error))
            return false;
        Parameter *weakest = fit->parameters;
        for (size_t p = 1; p < fit->parameter_count; p++)
            if (significance(&fit->parameters[p]) < significance(weakest))
                weakest = &fit->parameters[p];
        if (significance(weakest) >= least_significance(fit))
            break;
        swap_parameters(weakest, &fit->parameters[--fit->parameter_count]);
    }
    return true;
}

bool moves_hide_behind_host(const Series *series, size_t count)
{
    for (size_t s = 0; s < count; s++)
        if (series[s].launching.gpus_per_thread == 1)
            return false;
    return true;
}

static bool is_hidden_by_host(const Fit *fit, const char *key)
{
    void *record;
    return moves_hide_behind_host(fit->series, fit->series_count) &&
           cluster_find_key(&fit->series->cluster, key, &record)->type == SETTING_TIME &&
           !strstr(key, "network") && !strstr(key, "nccl.host_");
}

static void take_back(const Fit *fit, Parameter *parameter)
{
    parameter->value = parameter->expected;
    for (size_t s = 0; s < fit->series_count; s++)
        series_set(&fit->series[s], parameter->key, parameter->value);
}

static double peak_error(const Series *series)
{
    double error = series_error(series, BAND_LARGE);
    return isnan(error) ? series_error(series, BAND_COUNT) : error;
}

/* The most that the move gains on any series' large sizes. */
static bool find_peak_gain(Pool *pool, const Fit *fit, Parameter *parameter, double *gain,
                           Error *error)
{
    double value = parameter->value;
    double *errors_without = pool_array(pool, double, fit->series_count);
    parameter->value = parameter->expected;
    if (!fit_apply(pool, fit, error))
        return false;
    for (size_t s = 0; s < fit->series_count; s++)
        errors_without[s] = peak_error(&fit->series[s]);
    parameter->value = value;
    if (!fit_apply(pool, fit, error))
        return false;
    *gain = 0;
    for (size_t s = 0; s < fit->series_count; s++)
        *gain = fmax(*gain, errors_without[s] - peak_error(&fit->series[s]));
    return true;
}

/* Where channels limit the large sizes, a link can be slowed to suit the smaller ones at no cost to
 * the fit. But a link's rate shows in large sizes or not at all. */
static bool drop_unseen_link_moves(Pool *pool, Fit *fit, Error *error)
{
    static const double LEAST_GAIN = 0.015;
    for (size_t p = fit->parameter_count; p-- > 0;) {
        double gain = INFINITY;
        bool is_link = strncmp(fit->parameters[p].key, "nccl.", strlen("nccl.")) != 0;
        if (is_link && !find_peak_gain(pool, fit, &fit->parameters[p], &gain, error))
            return false;
        if (gain < LEAST_GAIN)
            swap_parameters(&fit->parameters[p], &fit->parameters[--fit->parameter_count]);
    }
    return true;
}

static bool refit_determined(Pool *pool, const Fit *costs, Error *error)
{
    /* A sweep's errors are far from independent. */
    Fit fit = {costs->series, costs->series_count,
               pool_array(pool, Parameter, costs->parameter_count), .caution = 3};
    Parameter *end = costs->parameters + costs->parameter_count;
    for (Parameter *cost = costs->parameters; cost < end; cost++)
        if (parameter_has_moved(cost) && !is_hidden_by_host(costs, cost->key))
            fit.parameters[fit.parameter_count++] = *cost;
        else
            take_back(costs, cost);
    for (size_t count = SIZE_MAX; fit.parameter_count < count;) {
        count = fit.parameter_count;
        if (!fit_run(pool, &fit, error) || !drop_weak_moves(pool, &fit, error) ||
            !drop_unseen_link_moves(pool, &fit, error))
            return false;
        for (size_t p = fit.parameter_count; p < count; p++)
            take_back(&fit, &fit.parameters[p]);
    }
    for (Parameter *cost = costs->parameters; cost < end; cost++) {
        cost->value = cost->expected;
        for (size_t kept = 0; kept < fit.parameter_count; kept++)
            *cost = fit.parameters[kept].key == cost->key ? fit.parameters[kept] : *cost;
    }
    return true;
}

bool moves_keep_determined(Pool *pool, const Fit *costs, Error *error)
{
    ARRAY(double) weights = {0};
    for (const Series *series = costs->series; series < costs->series + costs->series_count;
         series++) {
        for (Sample *sample = series->samples.items; sample < array_end(&series->samples);
             sample++) {
            array_push(pool, &weights, sample->weight);
            sample->weight *= !series_mixes_host_and_gpus(series, sample->bytes);
        }
    }
    bool is_done = refit_determined(pool, costs, error);
    const double *weight = weights.items;
    for (size_t s = 0; weight && s < costs->series_count; s++)
        for (size_t i = 0; i < costs->series[s].samples.count; i++)
            costs->series[s].samples.items[i].weight = *weight++;
    return is_done;
}
