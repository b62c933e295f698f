/*
 * One step cannot say which efficiency is off. Most of its error therefore goes to a factor on all
 * of the GPU's kernels, and the rest to each kind of work in proportion to its share of the step
 * and to how much it varies between sites. Steps that differ in those shares tell the kinds apart.
 */
#include "studies/measured/step_fit.h"

#include "base/quantity.h"
#include "base/ticks.h"
#include "studies/measured/log_fit.h"
#include "studies/parallel.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *key;
    double spread;
    bool is_kernel; /* it also takes the common factor */
} EFFICIENCIES[] = {
    {"gpu.matrix_efficiency", 0.04, true}, {"gpu.flash_efficiency", 0.15, true},
    {"gpu.memory_efficiency", 0.1, true},  {"gpu.softmax_efficiency", 0.1, true},
    {"gpu.routing_efficiency", 0.3, true}, {"gpu.host_speed", 0.35, false},
    {"nic.efficiency", 0.15, false},
};

enum { COMMON = COUNT_OF(EFFICIENCIES), FACTOR_COUNT };

typedef struct {
    Pool *pool;
    const cs_measured_request *request;
    const cs_options *options;
    const MeasuredStep *steps;
    LogParameter factors[FACTOR_COUNT];
} StepFit;

/* Listed wiring has no nic.efficiency, and what the user set stays. */
static bool is_free(Pool *pool, const StepFit *fit, const Cluster *cluster, const char *key)
{
    for (size_t i = 0; i < fit->request->override_count; i++)
        if (strncasecmp(fit->request->overrides[i], key, strlen(key)) == 0)
            return false;
    return cluster_get(pool, cluster, key) != NULL;
}

/* Rounded as they will be written, so that the file gives the times that are reported. */
static Cluster fitted_cluster(Pool *pool, const StepFit *fit, const MeasuredStep *step,
                              const double *factors)
{
    Cluster cluster = step->cluster;
    for (size_t k = 0; k < COUNT_OF(EFFICIENCIES); k++) {
        void *record;
        const Setting *key = cluster_find_key(&cluster, EFFICIENCIES[k].key, &record);
        double *value = (void *)((char *)record + key->offset);
        double factor = factors[k] * (EFFICIENCIES[k].is_kernel ? factors[COMMON] : 1);
        if (is_free(pool, fit, &cluster, key->name) && fabs(factor - 1) > 1e-6)
            *value = fmax(key->min, fmin(key->max, round(1e4 * *value * factor) / 1e4));
    }
    cluster.gpu.fitted_to = FITTED_TO_OWN_STEPS;
    return cluster;
}

/* A task is one step in one trial. */
typedef struct {
    const StepFit *fit;
    const double *factors;
    double *errors;
    Error *error;
    bool has_failed;
} Trials;

typedef struct {
    bool has_run;
    double time_ns;
    Error error;
} Prediction;

static void *predict(Pool *pool, const void *context, size_t task, Progress progress)
{
    const Trials *trials = context;
    const StepFit *fit = trials->fit;
    size_t step_count = fit->request->step_count;
    const MeasuredStep *step = &fit->steps[task % step_count];
    Cluster cluster =
        fitted_cluster(pool, fit, step, trials->factors + task / step_count * FACTOR_COUNT);
    cs_options options = *fit->options;
    options.progress = progress;
    Prediction *prediction = pool_new(pool, Prediction);
    prediction->has_run = measured_step_predict(pool, step, &cluster, &options,
                                                &prediction->time_ns, &prediction->error);
    return prediction;
}

static bool keep_error(void *context, size_t task, void *result)
{
    Trials *trials = context;
    const Prediction *prediction = result;
    const MeasuredStep *step = &trials->fit->steps[task % trials->fit->request->step_count];
    trials->has_failed = !prediction->has_run;
    if (trials->has_failed)
        *trials->error = prediction->error;
    else
        trials->errors[task] = log(prediction->time_ns / step->measured_ns);
    return prediction->has_run;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): keep_error writes the errors */
static bool measure(void *context, const double *factors, size_t trial_count, double *errors,
                    Error *error)
{
    const StepFit *fit = context;
    int64_t most_gpus = 1;
    for (size_t i = 0; i < fit->request->step_count; i++)
        most_gpus = max_i64(most_gpus, fit->steps[i].recipe.gpus);
    Trials trials = {fit, factors, errors, error, false};
    ParallelWork work = {trial_count * fit->request->step_count,
                         predict,
                         keep_error,
                         &trials,
                         parallel_threads_for_ranks(fit->options->thread_count, most_gpus),
                         fit->options->progress};
    return parallel_run(fit->pool, &work, error) && !trials.has_failed;
}

/* So far off, the unit or the workload is wrong, and no efficiency. */
static bool check_plausible(const StepFit *fit, const double *errors, Error *error)
{
    const double most_ratio = 10;
    for (size_t i = 0; i < fit->request->step_count; i++) {
        const MeasuredStep *step = &fit->steps[i];
        if (!(fabs(errors[i]) <= log(most_ratio)))
            return bad_input(error,
                             "%s: %s is over ten times off the prediction; check the unit, and "
                             "that it is the time of one step",
                             step->path, format_duration(step->measured_ns).text);
    }
    return true;
}

static double mean_error(const LogFit *result)
{
    double sum = 0;
    for (size_t i = 0; i < result->point_count; i++)
        sum += fabs(result->errors[i]);
    return sum / (double)result->point_count;
}

/* Past an efficiency's limit its slope is gone, and the next round would undo what was gained. */
static bool run_fit(StepFit *fit, LogFit *result, Error *error)
{
    enum { MOST_ROUNDS = 6 };
    const double settled_change = 0.002;
    const double notable_loss = 0.01;
    StepFit best = *fit;
    double least_error = mean_error(result);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const double *last =
            pool_copy(fit->pool, result->errors, result->point_count, sizeof *last);
        if (!log_fit_measure_slopes(fit->pool, result, measure, fit, error))
            return false;
        log_fit_step(fit->pool, result);
        if (!log_fit_measure(fit->pool, result, measure, fit, error))
            return false;
        if (mean_error(result) < least_error) {
            least_error = mean_error(result);
            best = *fit;
        }
        double change = 0;
        for (size_t i = 0; i < result->point_count; i++)
            change = fmax(change, fabs(result->errors[i] - last[i]));
        if (change < settled_change)
            break;
    }
    if (mean_error(result) < least_error + notable_loss)
        return true;
    *fit = best;
    return log_fit_measure(fit->pool, result, measure, fit, error);
}

static LogFit start_fit(StepFit *fit)
{
    const double common_spread = 0.1;
    const double timing_error = 0.005;
    for (size_t k = 0; k < FACTOR_COUNT; k++)
        fit->factors[k] =
            (LogParameter){1, 1, .spread = k == COMMON ? common_spread : EFFICIENCIES[k].spread};
    LogFit result = log_fit_make(fit->pool, fit->factors, FACTOR_COUNT, fit->request->step_count);
    for (size_t i = 0; i < result.point_count; i++)
        result.weights[i] = 1 / timing_error;
    return result;
}

bool steps_fit(Pool *pool, const MeasuredStep *steps, const cs_measured_request *request,
               const cs_options *options, FittedSteps *fitted, Error *error)
{
    StepFit fit = {pool, request, options, .steps = steps};
    LogFit result = start_fit(&fit);
    if (!log_fit_measure(pool, &result, measure, &fit, error) ||
        !check_plausible(&fit, result.errors, error))
        return false;
    *fitted = (FittedSteps){.errors_before =
                                pool_copy(pool, result.errors, result.point_count, sizeof(double)),
                            .errors_after = result.errors};
    if (!run_fit(&fit, &result, error))
        return false;
    double factors[FACTOR_COUNT];
    for (size_t k = 0; k < FACTOR_COUNT; k++)
        factors[k] = fit.factors[k].value;
    fitted->cluster = fitted_cluster(pool, &fit, &steps[0], factors);
    for (size_t k = 0; k < COUNT_OF(EFFICIENCIES); k++)
        if (is_free(pool, &fit, &steps[0].cluster, EFFICIENCIES[k].key))
            array_push(pool, &fitted->keys, EFFICIENCIES[k].key);
    return true;
}
