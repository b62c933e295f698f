/* What a fit minimises, as a sum of squares over the parameters' logarithms. */
#pragma once

#include "studies/calibrate/fit.h"

#include <gsl/gsl_matrix.h>

typedef struct {
    Pool *pool;
    const Fit *fit;
    size_t sample_count; /* the residuals are the samples', and then one for each parameter */
    size_t *first_rows;  /* by series */
    double total_weight;
    double noise;   /* the typical error of a sample, which weighs them against the charge */
    bool *is_stale; /* by series */
    bool *applies;  /* [parameter * series_count + series] */
    Error *error;
    bool failed;
} Objective;

/* Sets the clusters to the parameters' values. */
Objective objective_create(Pool *pool, const Fit *fit, Error *error);

/* Moves one parameter, within its key's range. */
void objective_move(Objective *objective, size_t parameter, double value);

/* Predicts every series exactly, as objective_create does; the functions below predict quickly.
 * After a failure they do nothing of use. */
bool objective_settle(Objective *objective);

double objective_mean_error(Objective *objective);
double objective_cost(Objective *objective);
void objective_residuals(Objective *objective, gsl_vector *residuals);

/* What if one parameter had another value, and the others stayed? */
typedef struct {
    size_t parameter;
    double value;
    double result;
} Probe;

/* Keeps the value within its key's range. */
Probe objective_probe(const Objective *objective, size_t parameter, double value);

/* These fill in the results, and move nothing. Many probes at once share the threads best. */
void objective_try_costs(Objective *objective, Probe *probes, size_t count);
void objective_try_mean_errors(Objective *objective, Probe *probes, size_t count);

/* Of the residuals, by the parameters' logarithms. */
void objective_jacobian(Objective *objective, gsl_matrix *jacobian);

/* Of the logarithms of the predictions alone: a row for each sample. */
void objective_sensitivities(Objective *objective, gsl_matrix *sensitivities);
