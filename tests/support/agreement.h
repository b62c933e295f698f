/* Compares the stream model with the step model on seeded random cases. */
#pragma once

#include "tests/support/check.h"

typedef struct {
    const char *description;
    double stream_us;
    double step_us;
    double error; /* |stream - step| / step */
} Comparison;

typedef enum {
    CASES_ALONE,
    CASES_SHARING,         /* on every edge, a step's transfer is at least ten times its latency */
    CASES_SHARING_LATENCY, /* on none is it more than its latency */
} CaseKind;

/* Sorted with the worst first. */
const Comparison *agreement_compare(Pool *pool, CaseKind kind, uint64_t seed, size_t count,
                                    int64_t highest_bytes);

double agreement_mean(const Comparison *comparisons, size_t count);
double agreement_share_within(const Comparison *comparisons, size_t count, double error);
