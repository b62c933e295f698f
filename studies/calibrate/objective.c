#include "studies/calibrate/objective.h"

#include "studies/calibrate/batch.h"
#include "studies/calibrate/predictor.h"

#include <math.h>
#include <string.h>

static const double DIFFERENCE_STEP = 1e-3;

/* Errors below this share of the noise count by their square. */
static const double SMOOTH_SHARE = 0.25;

Probe objective_probe(const Objective *objective, size_t parameter, double value)
{
    const Fit *fit = objective->fit;
    void *record;
    const Setting *setting =
        cluster_find_key(&fit->series->cluster, fit->parameters[parameter].key, &record);
    return (Probe){parameter, .value = fmin(fmax(value, fmax(setting->min, 1e-6)), setting->max)};
}

void objective_move(Objective *objective, size_t parameter, double value)
{
    const Fit *fit = objective->fit;
    Parameter *moved = &fit->parameters[parameter];
    moved->value = objective_probe(objective, parameter, value).value;
    size_t offset = cluster_number_offset(moved->key);
    for (size_t s = 0; s < fit->series_count; s++) {
        Series *series = &fit->series[s];
        if (!objective->applies[parameter * fit->series_count + s] ||
            !series_set_at(series, offset, moved->value))
            continue;
        objective->is_stale[s] = true;
    }
}

Objective objective_create(Pool *pool, const Fit *fit, Error *error)
{
    Objective objective = {.pool = pool,
                           .fit = fit,
                           .first_rows = pool_array(pool, size_t, fit->series_count),
                           .is_stale = pool_array(pool, bool, fit->series_count),
                           .error = error};
    for (size_t s = 0; s < fit->series_count; s++) {
        objective.first_rows[s] = objective.sample_count;
        objective.sample_count += fit->series[s].samples.count;
        for (size_t i = 0; i < fit->series[s].samples.count; i++)
            objective.total_weight += fit->series[s].samples.items[i].weight;
    }
    objective.total_weight = objective.total_weight > 0 ? objective.total_weight : 1;
    objective.applies = pool_array(pool, bool, fit->parameter_count * fit->series_count);
    for (size_t p = 0; p < fit->parameter_count; p++) {
        const Parameter *parameter = &fit->parameters[p];
        for (size_t s = 0; s < fit->series_count; s++)
            objective.applies[p * fit->series_count + s] =
                !parameter->applies || parameter->applies(parameter, &fit->series[s]);
        objective_move(&objective, p, parameter->value);
    }
    objective_settle(&objective);
    return objective;
}

static bool predict(Objective *objective, const bool *is_wanted, Effort effort)
{
    const Fit *fit = objective->fit;
    objective->failed =
        objective->failed || !series_predict_all(objective->pool, fit->series, fit->series_count,
                                                 is_wanted, effort, objective->error);
    memset(objective->is_stale, 0, fit->series_count * sizeof(bool));
    return !objective->failed;
}

/* Predicts the series that have changed, quickly. */
static void objective_update(Objective *objective)
{
    predict(objective, objective->is_stale, EFFORT_QUICK);
}

bool objective_settle(Objective *objective)
{
    return predict(objective, NULL, EFFORT_EXACT);
}

static double log_error(const Sample *sample)
{
    return log(fmax(sample->predicted_ns, 1) / sample->measured_ns);
}

/* Its square is |x| far from 0 and a parabola within `width` of it (the pseudo-Huber loss). */
static double soft_root(double x, double width)
{
    return x / sqrt(hypot(x, width) + width);
}

static double soft_root_slope(double x, double width)
{
    return sqrt(hypot(x, width) + width) / (2 * hypot(x, width));
}

typedef double Shape1d(double x, double width);

static double sample_term(const Objective *objective, const Sample *sample, Shape1d *shape)
{
    return sqrt(sample->weight / objective->noise) *
           shape(log_error(sample), SMOOTH_SHARE * objective->noise);
}

static double parameter_term(const Objective *objective, const Parameter *parameter, Shape1d *shape)
{
    return sqrt(objective->fit->caution / parameter->spread) *
           shape(log(parameter->value / parameter->expected), SMOOTH_SHARE * parameter->spread);
}

/* Adds up one series' part of some measure, or lists it. */
typedef void Measure(const Objective *objective, const Series *series, double *result);

typedef struct {
    const Objective *objective;
    const Probe *probes;
    size_t probe_count;
    const size_t *offsets; /* by probe, of its key in a cluster */
    Measure *measure;
    bool lists_samples;
    double *results; /* by probe, and then by sample or by series */
} Probes;

static bool try_on_series(Pool *pool, Series *series, const void *context, Error *error)
{
    const Probes *all = context;
    const Objective *objective = all->objective;
    const Fit *fit = objective->fit;
    size_t s = (size_t)(series - fit->series);
    size_t width = all->lists_samples ? objective->sample_count : fit->series_count;
    double *results = all->results + (all->lists_samples ? objective->first_rows[s] : s);
    bool *is_stale = &objective->is_stale[s];
    for (size_t t = 0; t < all->probe_count; t++) {
        Probe probe = all->probes[t];
        bool applies = objective->applies[probe.parameter * fit->series_count + s];
        *is_stale |= applies && series_set_at(series, all->offsets[t], probe.value);
        if (*is_stale && !predictor_predict(pool, series, EFFORT_QUICK, error))
            return false;
        all->measure(objective, series, results + t * width);
        *is_stale = applies &&
                    series_set_at(series, all->offsets[t], fit->parameters[probe.parameter].value);
    }
    return true;
}

/* Each series goes through all the probes in one task, so threads seldom wait for each other. */
static const double *try_all(Pool *pool, Objective *objective, Probes all)
{
    const Fit *fit = objective->fit;
    size_t *offsets = pool_array(pool, size_t, all.probe_count);
    for (size_t t = 0; t < all.probe_count; t++)
        offsets[t] = cluster_number_offset(fit->parameters[all.probes[t].parameter].key);
    all.offsets = offsets;
    size_t width = all.lists_samples ? objective->sample_count : fit->series_count;
    all.results = pool_array(pool, double, width *all.probe_count);
    objective->failed =
        objective->failed || !batch_run(objective->pool, fit->series, fit->series_count, NULL,
                                        try_on_series, &all, objective->error);
    return all.results;
}

static void sum_over_series(Objective *objective, Probe *probes, size_t count, Measure *measure)
{
    Pool *pool = pool_create(objective->pool);
    const double *parts =
        try_all(pool, objective, (Probes){objective, probes, count, .measure = measure});
    for (size_t t = 0; t < count; t++) {
        probes[t].result = 0;
        for (size_t s = 0; s < objective->fit->series_count; s++)
            probes[t].result += *parts++;
    }
    pool_destroy(pool);
}

static void add_errors(const Objective *objective, const Series *series, double *sum)
{
    for (const Sample *sample = series->samples.items; sample < array_end(&series->samples);
         sample++)
        *sum += sample->weight * fabs(log_error(sample)) / objective->total_weight;
}

double objective_mean_error(Objective *objective)
{
    objective_update(objective);
    double mean = 0;
    for (size_t s = 0; s < objective->fit->series_count; s++) {
        double part = 0;
        add_errors(objective, &objective->fit->series[s], &part);
        mean += part;
    }
    return mean;
}

void objective_try_mean_errors(Objective *objective, Probe *probes, size_t count)
{
    sum_over_series(objective, probes, count, add_errors);
}

static void add_costs(const Objective *objective, const Series *series, double *sum)
{
    for (size_t i = 0; i < series->samples.count; i++) {
        double term = sample_term(objective, &series->samples.items[i], soft_root);
        *sum += term * term;
    }
}

void objective_try_costs(Objective *objective, Probe *probes, size_t count)
{
    sum_over_series(objective, probes, count, add_costs);
    for (Probe *probe = probes; probe < probes + count; probe++) {
        for (size_t p = 0; p < objective->fit->parameter_count; p++) {
            Parameter parameter = objective->fit->parameters[p];
            parameter.value = p == probe->parameter ? probe->value : parameter.value;
            double term = parameter_term(objective, &parameter, soft_root);
            probe->result += term * term;
        }
    }
}

double objective_cost(Objective *objective)
{
    Probe stay = {0, .value = objective->fit->parameters->value};
    objective_try_costs(objective, &stay, 1);
    return stay.result;
}

void objective_residuals(Objective *objective, gsl_vector *residuals)
{
    const Fit *fit = objective->fit;
    objective_update(objective);
    size_t row = 0;
    for (const Series *series = fit->series; series < fit->series + fit->series_count; series++)
        for (size_t i = 0; i < series->samples.count; i++)
            gsl_vector_set(residuals, row++,
                           sample_term(objective, &series->samples.items[i], soft_root));
    for (size_t p = 0; p < fit->parameter_count; p++)
        gsl_vector_set(residuals, row++, parameter_term(objective, &fit->parameters[p], soft_root));
}

static void list_log_errors(const Objective *objective, const Series *series, double *errors)
{
    (void)objective;
    for (size_t i = 0; i < series->samples.count; i++)
        errors[i] = log_error(&series->samples.items[i]);
}

void objective_sensitivities(Objective *objective, gsl_matrix *sensitivities)
{
    const Parameter *parameters = objective->fit->parameters;
    size_t count = objective->fit->parameter_count;
    Pool *pool = pool_create(objective->pool);
    Probe *probes = pool_array(pool, Probe, count + 1);
    /* Downwards, since efficiencies often stand at their upper limit. */
    for (size_t p = 0; p < count; p++)
        probes[p] = objective_probe(objective, p, parameters[p].value * exp(-DIFFERENCE_STEP));
    probes[count] = (Probe){0, .value = parameters->value};
    const double *there = try_all(
        pool, objective, (Probes){objective, probes, count + 1, .measure = list_log_errors, true});
    const double *here = there + count * objective->sample_count;
    for (size_t p = 0; p < count; p++)
        for (size_t row = 0; row < objective->sample_count; row++)
            gsl_matrix_set(sensitivities, row, p, (here[row] - *there++) / DIFFERENCE_STEP);
    pool_destroy(pool);
}

void objective_jacobian(Objective *objective, gsl_matrix *jacobian)
{
    const Fit *fit = objective->fit;
    gsl_matrix_set_zero(jacobian);
    objective_sensitivities(objective, jacobian);
    size_t row = 0;
    for (size_t s = 0; s < fit->series_count; s++) {
        for (size_t i = 0; i < fit->series[s].samples.count; i++) {
            gsl_vector_view slopes = gsl_matrix_row(jacobian, row++);
            gsl_vector_scale(
                &slopes.vector,
                sample_term(objective, &fit->series[s].samples.items[i], soft_root_slope));
        }
    }
    for (size_t p = 0; p < fit->parameter_count; p++)
        gsl_matrix_set(jacobian, row + p, p,
                       parameter_term(objective, &fit->parameters[p], soft_root_slope));
}
