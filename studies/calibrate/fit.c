#include "studies/calibrate/fit.h"

#include "studies/calibrate/gsl_errors.h"
#include "studies/calibrate/objective.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>

enum { MOST_ROUNDS = 10, MOST_STEPS_A_ROUND = 12 };

/* nccl-tests prints four or five digits. */
static const double LEAST_NOISE = 2e-4;

static void move_to(Objective *objective, const gsl_vector *logarithms)
{
    for (size_t p = 0; p < logarithms->size; p++)
        objective_move(objective, p, exp(gsl_vector_get(logarithms, p)));
}

static int residuals_at(const gsl_vector *logarithms, void *context, gsl_vector *residuals)
{
    move_to(context, logarithms);
    objective_residuals(context, residuals);
    return GSL_SUCCESS;
}

static int jacobian_at(const gsl_vector *logarithms, void *context, gsl_matrix *jacobian)
{
    move_to(context, logarithms);
    objective_jacobian(context, jacobian);
    return GSL_SUCCESS;
}

static void free_solver(void *solver)
{
    gsl_multifit_nlinear_free(solver);
}

/* Levenberg-Marquardt, until a step gains next to nothing. */
static void descend(Objective *objective)
{
    const Fit *fit = objective->fit;
    size_t count = fit->parameter_count;
    Pool *pool = pool_create(objective->pool);
    gsl_multifit_nlinear_parameters settings = gsl_multifit_nlinear_default_parameters();
    settings.scale = gsl_multifit_nlinear_scale_levenberg;
    settings.solver = gsl_multifit_nlinear_solver_cholesky;
    gsl_multifit_nlinear_fdf problem = {.f = residuals_at,
                                        .df = jacobian_at,
                                        .n = objective->sample_count + count,
                                        .p = count,
                                        .params = objective};
    gsl_multifit_nlinear_workspace *solver =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &settings, problem.n, count);
    if (!solver)
        pool_give_up(pool);
    pool_adopt(pool, solver, free_solver);
    gsl_vector_view start = gsl_vector_view_array(pool_array(pool, double, count), count);
    for (size_t p = 0; p < count; p++)
        gsl_vector_set(&start.vector, p, log(fit->parameters[p].value));
    bool goes_on = gsl_multifit_nlinear_init(&start.vector, &problem, solver) == GSL_SUCCESS;
    for (int step = 0; goes_on && step < MOST_STEPS_A_ROUND; step++) {
        double before = gsl_blas_dnrm2(gsl_multifit_nlinear_residual(solver));
        goes_on = gsl_multifit_nlinear_iterate(solver) == GSL_SUCCESS && !objective->failed &&
                  gsl_blas_dnrm2(gsl_multifit_nlinear_residual(solver)) < before * (1 - 1e-4);
    }
    move_to(objective, gsl_multifit_nlinear_position(solver));
    pool_destroy(pool);
}

/* The first of the cheapest. */
static Probe cheapest(Objective *objective, Probe *probes, size_t count)
{
    objective_try_costs(objective, probes, count);
    Probe best = probes[0];
    for (size_t i = 1; i < count; i++)
        best = probes[i].result < best.result ? probes[i] : best;
    return best;
}

/* A time is the largest of several limits, so a limit that binds nowhere has no slope to follow.
 * Long strides find where it would. */
static Probe best_stride(Objective *objective, size_t p)
{
    static const double SPREADS[] = {0, -3, -2, -1, -0.4, 0.4, 1, 2, 3};
    const Parameter *parameter = &objective->fit->parameters[p];
    Probe strides[COUNT_OF(SPREADS)];
    for (size_t i = 0; i < COUNT_OF(SPREADS); i++)
        strides[i] =
            objective_probe(objective, p, parameter->value * exp(SPREADS[i] * parameter->spread));
    return cheapest(objective, strides, COUNT_OF(strides));
}

/* Homes in on the best length of a stride, so that no parameter wins by the luck of its steps. */
static Probe refined(Objective *objective, Probe best)
{
    enum { HALVINGS = 7 };
    for (int halving = 1; halving <= HALVINGS; halving++) {
        double step = ldexp(objective->fit->parameters[best.parameter].spread, -halving);
        Probe sides[] = {objective_probe(objective, best.parameter, best.value * exp(-step)),
                         objective_probe(objective, best.parameter, best.value * exp(step))};
        Probe side = cheapest(objective, sides, COUNT_OF(sides));
        best = side.result < best.result ? side : best;
    }
    return best;
}

/* One parameter that is far off is likelier than many that are a little off. */
static void take_best_stride(Objective *objective)
{
    double cost = objective_cost(objective);
    Probe best = {0, objective->fit->parameters->value, cost};
    for (size_t p = 0; p < objective->fit->parameter_count; p++) {
        Probe own = best_stride(objective, p);
        own = own.result < 0.9 * cost ? refined(objective, own) : own;
        best = own.result < best.result ? own : best;
    }
    objective_move(objective, best.parameter, best.value);
}

static void take_each_stride(Objective *objective)
{
    for (size_t p = 0; p < objective->fit->parameter_count; p++)
        objective_move(objective, p, best_stride(objective, p).value);
}

/* Takes back the moves that gained next to nothing. */
static void prune(Objective *objective)
{
    static const double LEAST_GAIN = 0.05;
    double cost = objective_cost(objective);
    for (size_t p = 0; p < objective->fit->parameter_count; p++) {
        const Parameter *parameter = &objective->fit->parameters[p];
        if (parameter->value == parameter->expected)
            continue;
        Probe without = objective_probe(objective, p, parameter->expected);
        objective_try_costs(objective, &without, 1);
        if (without.result < cost + LEAST_GAIN) {
            cost = without.result;
            objective_move(objective, p, without.value);
        }
    }
}

/* The first stride was chosen when errors were large and so weighed little. Now another may win. */
static void try_again(Objective *objective)
{
    const Fit *fit = objective->fit;
    objective->noise = fmax(objective_mean_error(objective), LEAST_NOISE);
    double cost = objective_cost(objective);
    const Parameter *found =
        pool_copy(objective->pool, fit->parameters, fit->parameter_count, sizeof *found);
    for (size_t p = 0; p < fit->parameter_count; p++)
        objective_move(objective, p, found[p].expected);
    take_best_stride(objective);
    if (objective_cost(objective) < cost)
        descend(objective);
    else
        for (size_t p = 0; p < fit->parameter_count; p++)
            objective_move(objective, p, found[p].value);
    objective_settle(objective);
}

bool fit_run(Pool *pool, const Fit *fit, Error *error)
{
    return_gsl_errors(pool);
    Objective objective = objective_create(pool, fit, error);
    double mean_error = objective_mean_error(&objective);
    for (int round = 0; round < MOST_ROUNDS && fit->parameter_count > 0; round++) {
        if (objective.failed || mean_error < LEAST_NOISE / 2)
            break;
        objective.noise = fmax(mean_error, LEAST_NOISE);
        if (round == 0)
            take_best_stride(&objective);
        else
            take_each_stride(&objective);
        descend(&objective);
        prune(&objective);
        objective_settle(&objective);
        double before = mean_error;
        mean_error = objective_mean_error(&objective);
        if (round > 0 && mean_error > 0.99 * before)
            break;
    }
    if (fit->parameter_count > 0 && !objective.failed && mean_error >= LEAST_NOISE / 2)
        try_again(&objective);
    return !objective.failed;
}

static bool is_among(const Probe *probes, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        if (probes[i].value == value)
            return true;
    return false;
}

static void scan_parameter(Objective *objective, size_t p, double (*rounded)(double))
{
    enum { COARSE_STEPS = 6, HALVINGS = 7 };
    const Parameter *parameter = &objective->fit->parameters[p];
    Probe probes[1 + 2 * COARSE_STEPS + 1 + 3 * HALVINGS] = {
        {p, parameter->value, objective_mean_error(objective)}};
    Probe best = probes[0];
    size_t count = 1;
    for (int pass = 0; pass <= HALVINGS; pass++) {
        double centre = pass == 0 ? parameter->expected : best.value;
        int reach = pass == 0 ? COARSE_STEPS : 1;
        size_t first = count;
        for (int i = -reach; i <= reach; i++) {
            Probe probe =
                objective_probe(objective, p, rounded(centre * exp2(ldexp(i, -1 - pass))));
            if (!is_among(probes, count, probe.value))
                probes[count++] = probe;
        }
        if (count > first)
            objective_try_mean_errors(objective, probes + first, count - first);
        /* Only a real gain moves it, or a link that limits nothing would drift. */
        for (size_t i = first; i < count; i++)
            best = probes[i].result < 0.99 * best.result ? probes[i] : best;
    }
    objective_move(objective, p, best.value);
}

bool fit_scan(Pool *pool, const Fit *fit, double (*rounded)(double), Error *error)
{
    Objective objective = objective_create(pool, fit, error);
    for (size_t p = 0; p < fit->parameter_count; p++) {
        scan_parameter(&objective, p, rounded);
        objective_settle(&objective);
    }
    return !objective.failed;
}

bool fit_apply(Pool *pool, const Fit *fit, Error *error)
{
    Objective objective = objective_create(pool, fit, error);
    return !objective.failed;
}

static gsl_matrix_view new_matrix(Pool *pool, size_t rows, size_t columns)
{
    return gsl_matrix_view_array(pool_array(pool, double, rows *columns), rows, columns);
}

/* A sweep may be erratic in one band and smooth in another, which then still has much to say. */
static void divide_by_scatter(const Fit *fit, double mean_error, gsl_matrix *slopes)
{
    /* Two honest measurements of one machine differ by this much at least. */
    static const double LEAST_SCATTER = 0.01;
    double least = fmax(fmin(mean_error, MODEL_ERROR), LEAST_SCATTER);
    size_t row = 0;
    for (const Series *series = fit->series; series < fit->series + fit->series_count; series++) {
        for (size_t i = 0; i < series->samples.count; i++) {
            const Sample *sample = &series->samples.items[i];
            double scatter = series_error(series, band_of(sample->bytes));
            gsl_vector_view own = gsl_matrix_row(slopes, row++);
            gsl_vector_scale(&own.vector, (sample->weight > 0) / fmax(scatter, least));
        }
    }
}

/* The covariance is (J'J)^-1, which also exposes parameters that only act together. */
bool fit_assess(Pool *pool, const Fit *fit, Error *error)
{
    /* Keeps J'J invertible: no parameter is more uncertain than a factor of e^3. */
    static const double MOST_UNCERTAINTY = 3;
    return_gsl_errors(pool);
    size_t count = fit->parameter_count;
    Objective objective = objective_create(pool, fit, error);
    if (count == 0)
        return !objective.failed;
    gsl_matrix_view slopes = new_matrix(pool, objective.sample_count, count);
    gsl_matrix_view product = new_matrix(pool, count, count);
    objective_sensitivities(&objective, &slopes.matrix);
    divide_by_scatter(fit, objective_mean_error(&objective), &slopes.matrix);
    gsl_blas_dsyrk(CblasLower, CblasTrans, 1, &slopes.matrix, 0, &product.matrix);
    for (size_t p = 0; p < count; p++)
        fit->parameters[p].has_effect = gsl_matrix_get(&product.matrix, p, p) > 0;
    gsl_matrix_add_diagonal(&product.matrix, 1 / (MOST_UNCERTAINTY * MOST_UNCERTAINTY));
    bool is_inverted = gsl_linalg_cholesky_decomp1(&product.matrix) == GSL_SUCCESS &&
                       gsl_linalg_cholesky_invert(&product.matrix) == GSL_SUCCESS;
    for (size_t p = 0; p < count; p++)
        fit->parameters[p].uncertainty =
            is_inverted ? sqrt(gsl_matrix_get(&product.matrix, p, p)) : MOST_UNCERTAINTY;
    return !objective.failed;
}
