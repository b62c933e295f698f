/* Simulated time: whole nanoseconds in an int64_t. */
#pragma once

#include <stdint.h>

/* About 36 years. A few such times can be added without overflow before the limit is checked. */
#define TICKS_MAX_NS ((int64_t)1 << 60)
#define TICKS_NEVER INT64_MAX

/* The one place where a time is rounded: to nearest, halves up, saturating. For ns >= 0. */
static inline int64_t ticks_round(double ns)
{
    return ns < (double)TICKS_MAX_NS ? (int64_t)(ns + 0.5) : TICKS_MAX_NS;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Unlike fmin and fmax, these are one instruction each. */
static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double greater(double a, double b)
{
    return a > b ? a : b;
}
