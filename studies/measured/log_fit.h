/*
 * Fits positive parameters so that predictions match measurements. It works in logarithms, where
 * times are nearly linear in efficiencies. It minimises the absolute error, so that an odd
 * measurement does not steer it, and pulls each parameter towards its usual value, so that what the
 * measurements cannot tell apart stays plausible.
 */
#pragma once

#include "base/error.h"
#include "base/pool.h"

typedef struct {
    double value;
    double usual, spread; /* what is likely before any measurement; the spread is a share */
    double most;          /* 0 for no limit */
} LogParameter;

typedef struct {
    LogParameter *parameters;
    size_t parameter_count, point_count;
    double *errors;  /* of each point: the logarithm of predicted over measured */
    double *weights; /* one over the error that a point would have with the right parameters */
    double *slopes;  /* of each point's error with each parameter's logarithm, point by point */
} LogFit;

/* Leaves the points' arrays zeroed. */
LogFit log_fit_make(Pool *pool, LogParameter *parameters, size_t parameter_count,
                    size_t point_count);

/* Sets every point's error in each of some trials, which are independent. `values` has all the
 * parameters of one trial after another, and `errors` all the points. */
typedef bool LogErrors(void *context, const double *values, size_t trial_count, double *errors,
                       Error *error);

/* Fills in the errors, for the parameters' present values. */
bool log_fit_measure(Pool *pool, LogFit *fit, LogErrors *measure, void *context, Error *error);

/* After that, fills in the slopes. */
bool log_fit_measure_slopes(Pool *pool, LogFit *fit, LogErrors *measure, void *context,
                            Error *error);

/* Moves the parameters to the best values that the errors and the slopes promise. */
void log_fit_step(Pool *pool, LogFit *fit);

/* So many rounds of both. The errors are left as those of the result. */
bool log_fit_run(Pool *pool, LogFit *fit, int rounds, LogErrors *measure, void *context,
                 Error *error);
