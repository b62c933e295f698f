#include "studies/measured/log_fit.h"

#include <gsl/gsl_linalg.h>
#include <math.h>

LogFit log_fit_make(Pool *pool, LogParameter *parameters, size_t parameter_count,
                    size_t point_count)
{
    size_t slope_count = point_count * parameter_count;
    return (LogFit){parameters,
                    parameter_count,
                    point_count,
                    .errors = pool_array(pool, double, point_count),
                    .weights = pool_array(pool, double, point_count),
                    .slopes = pool_array(pool, double, slope_count)};
}

static double *present_values(Pool *pool, const LogFit *fit, size_t trial_count)
{
    double *values = pool_array(pool, double, trial_count * fit->parameter_count);
    for (size_t i = 0; i < trial_count * fit->parameter_count; i++)
        values[i] = fit->parameters[i % fit->parameter_count].value;
    return values;
}

bool log_fit_measure(Pool *pool, LogFit *fit, LogErrors *measure, void *context, Error *error)
{
    return measure(context, present_values(pool, fit, 1), 1, fit->errors, error);
}

bool log_fit_measure_slopes(Pool *pool, LogFit *fit, LogErrors *measure, void *context,
                            Error *error)
{
    const double nudge = 0.95; /* downwards, away from any limit */
    size_t count = fit->parameter_count;
    double *values = present_values(pool, fit, count);
    for (size_t k = 0; k < count; k++)
        values[k * count + k] *= nudge;
    double *nudged = pool_array(pool, double, count * fit->point_count);
    if (!measure(context, values, count, nudged, error))
        return false;
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < fit->point_count; i++)
            fit->slopes[i * count + k] =
                (nudged[k * fit->point_count + i] - fit->errors[i]) / log(nudge);
    return true;
}

/* The normal equations of one round of weighted least squares, and their last solution. */
typedef struct {
    double *matrix, *target, *step;
    bool *is_at_limit;
} NormalEquations;

/* A weight of one over the error that is left makes least squares find the least absolute error. */
static void add_point(const LogFit *fit, size_t point, NormalEquations *equations)
{
    const double smallest_error = 0.2; /* as a share of the expected one */
    size_t count = fit->parameter_count;
    const double *slopes = &fit->slopes[point * count];
    double left = fit->errors[point];
    for (size_t k = 0; k < count; k++)
        left += slopes[k] * equations->step[k];
    double weight = fit->weights[point] * fit->weights[point] /
                    hypot(left * fit->weights[point], smallest_error);
    for (size_t k = 0; k < count; k++) {
        equations->target[k] -= weight * slopes[k] * fit->errors[point];
        for (size_t other = 0; slopes[k] != 0 && other < count; other++)
            equations->matrix[k * count + other] += weight * slopes[k] * slopes[other];
    }
}

static void start_with_priors(const LogFit *fit, NormalEquations *equations)
{
    const double spread_at_limit = 1e-5;
    size_t count = fit->parameter_count;
    for (size_t k = 0; k < count; k++) {
        const LogParameter *parameter = &fit->parameters[k];
        bool *is_at_limit = &equations->is_at_limit[k];
        *is_at_limit =
            *is_at_limit ||
            (parameter->most > 0 && parameter->value * exp(equations->step[k]) > parameter->most);
        double weight = pow(*is_at_limit ? spread_at_limit : parameter->spread, -2);
        for (size_t other = 0; other < count; other++)
            equations->matrix[k * count + other] = other == k ? weight : 0;
        equations->target[k] =
            weight * log((*is_at_limit ? parameter->most : parameter->usual) / parameter->value);
    }
}

void log_fit_step(Pool *pool, LogFit *fit)
{
    enum { ROUNDS = 40 };
    const double longest_step = 1; /* further than that, the slopes say little */
    size_t count = fit->parameter_count;
    size_t cells = count * count;
    NormalEquations equations = {pool_array(pool, double, cells), pool_array(pool, double, count),
                                 pool_array(pool, double, count), pool_array(pool, bool, count)};
    gsl_matrix_view matrix = gsl_matrix_view_array(equations.matrix, count, count);
    gsl_vector_view target = gsl_vector_view_array(equations.target, count);
    gsl_vector_view step = gsl_vector_view_array(equations.step, count);
    for (int round = 0; round < ROUNDS; round++) {
        start_with_priors(fit, &equations);
        for (size_t i = 0; i < fit->point_count; i++)
            add_point(fit, i, &equations);
        gsl_linalg_cholesky_decomp1(&matrix.matrix); /* the priors keep it positive definite */
        gsl_linalg_cholesky_solve(&matrix.matrix, &target.vector, &step.vector);
    }
    for (size_t k = 0; k < count; k++) {
        LogParameter *parameter = &fit->parameters[k];
        parameter->value *= exp(fmax(-longest_step, fmin(longest_step, equations.step[k])));
        if (parameter->most > 0)
            parameter->value = fmin(parameter->value, parameter->most);
    }
}

bool log_fit_run(Pool *pool, LogFit *fit, int rounds, LogErrors *measure, void *context,
                 Error *error)
{
    for (int round = 0; round < rounds; round++) {
        if (!log_fit_measure(pool, fit, measure, context, error) ||
            !log_fit_measure_slopes(pool, fit, measure, context, error))
            return false;
        log_fit_step(pool, fit);
    }
    return log_fit_measure(pool, fit, measure, context, error);
}
