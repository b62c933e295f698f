/*
 * A large run draws a hundred million factors, and each is a normal quantile and an exponential.
 * But the factor is a smooth function of the hash, and is only needed well enough to round a time
 * to a whole tick. So a table holds a cubic for each of 1,024 pieces of the quantiles, with a bound
 * on their error. When the bound leaves open which way the time rounds, the exact formula decides.
 * For a millisecond's work at 2%, that happens in about one draw in ten thousand.
 */
#include "sim/jitter.h"

#include "base/ticks.h"

#include <gsl/gsl_cdf.h>
#include <stdbool.h>

enum { FRACTION_BITS = 52, PLACE_BITS = FRACTION_BITS - JITTER_PIECE_BITS };

/* The distance from the end at which the pieces begin. */
static const double OUTERMOST = 0.5 / (1 << JITTER_OCTAVES);

Jitter jitter_with_deviation(double standard_deviation, uint64_t seed)
{
    return (Jitter){hash_mix(seed, 0), sqrt(log1p(standard_deviation * standard_deviation)), 0};
}

uint64_t jitter_key(const Jitter *jitter, int32_t rank)
{
    return hash_mix(jitter->seed, (uint64_t)jitter->first_rank + (uint64_t)rank);
}

static double factor_at(const Jitter *jitter, double quantile)
{
    double sigma = jitter->log_deviation;
    return exp(sigma * (gsl_cdf_ugaussian_Pinv(quantile) - sigma / 2));
}

int64_t jitter_apply(const Jitter *jitter, uint64_t key, uint64_t operation, int64_t work_ns)
{
    /* The odd last bit keeps the draw above 0, whose quantile is infinite. */
    uint64_t hash = hash_mix(key, operation) | (uint64_t)1 << 11;
    return ticks_round((double)work_ns * factor_at(jitter, hash_to_unit(hash)));
}

typedef union {
    double value;
    uint64_t bits;
} DoubleBits;

static inline uint64_t bits_of(double value)
{
    return (DoubleBits){.value = value}.bits;
}

static inline double with_bits(uint64_t bits)
{
    return (DoubleBits){.bits = bits}.value;
}

/* The leading bits as a fraction, as hash_to_unit gives it; but this has a vector form. */
static inline double fraction_of(uint64_t bits)
{
    return with_bits(bits >> (64 - FRACTION_BITS) | bits_of(1)) - 1;
}

static double factor_in_piece(const Jitter *jitter, uint64_t piece, double place)
{
    uint64_t start = bits_of(OUTERMOST) + (piece % JITTER_PIECES_PER_HALF << PLACE_BITS);
    double width = with_bits(start + ((uint64_t)1 << PLACE_BITS)) - with_bits(start);
    double distance = with_bits(start) + place * width;
    return factor_at(jitter, piece < JITTER_PIECES_PER_HALF ? distance : 1 - distance);
}

/* Through Chebyshev's four nodes. The error then peaks at the ends and at three places between. */
static void fit_piece(JitterTable *table, uint64_t piece)
{
    static const double NODES[] = {0.03806, 0.30866, 0.69134, 0.96194};
    static const double PEAKS[] = {0, 0.14645, 0.5, 0.85355, 1};
    static const double SAFETY = 2;
    static const double ROUNDING = 1e-12;
    double *c = &table->terms[piece * JITTER_TERMS];
    for (int i = 0; i < 4; i++)
        c[i] = factor_in_piece(&table->jitter, piece, NODES[i]);
    /* Newton's divided differences, and from those the plain powers. */
    for (int order = 1; order < 4; order++)
        for (int i = 3; i >= order; i--)
            c[i] = (c[i] - c[i - 1]) / (NODES[i] - NODES[i - order]);
    for (int node = 2; node >= 0; node--)
        for (int i = node; i < 3; i++)
            c[i] -= NODES[node] * c[i + 1];
    for (size_t i = 0; i < COUNT_OF(PEAKS); i++) {
        double x = PEAKS[i];
        double exact = factor_in_piece(&table->jitter, piece, x);
        double error = fabs(c[0] + x * (c[1] + x * (c[2] + x * c[3])) - exact);
        table->error = fmax(table->error, SAFETY * error + ROUNDING * exact);
    }
}

const JitterTable *jitter_tabulate(Pool *pool, const Jitter *jitter)
{
    if (jitter->log_deviation == 0)
        return NULL;
    JitterTable *table = pool_new(pool, JitterTable);
    table->jitter = *jitter;
    table->least_factor = factor_at(jitter, 0x1p-54);
    for (uint64_t piece = 0; piece < (uint64_t)2 * JITTER_PIECES_PER_HALF; piece++) {
        if (piece % JITTER_PIECES_PER_HALF == 0)
            table->terms[piece * JITTER_TERMS] = NAN;
        else
            fit_piece(table, piece);
    }
    return table;
}

/* Where a hash falls in the table. */
typedef struct {
    uint64_t first_term;
    double place;
} Spot;

static inline Spot spot_of(uint64_t hash)
{
    uint64_t half = hash >> 63;
    /* Inverting the bits takes the quantile from 1. */
    double distance = fraction_of(hash ^ -half) + 0x1p-53;
    uint64_t bits = bits_of(distance > OUTERMOST ? distance : OUTERMOST) - bits_of(OUTERMOST);
    uint64_t piece = (bits >> PLACE_BITS) + half * JITTER_PIECES_PER_HALF;
    return (Spot){piece * JITTER_TERMS, fraction_of(bits << (64 - PLACE_BITS))};
}

/* The time by the table, rounded; or minus the work if its error leaves that open. */
static inline double estimate_ns(const JitterTable *table, uint64_t first_term, double x,
                                 double work_ns)
{
    double low = table->terms[first_term] + table->terms[first_term + 1] * x;
    double high = table->terms[first_term + 2] + table->terms[first_term + 3] * x;
    double time_ns = work_ns * (low + high * (x * x));
    /* Adding 2^52 leaves no bits for a fraction. */
    double whole_ns = (time_ns + 0x1p52) - 0x1p52;
    return fabs(time_ns - whole_ns) + work_ns * table->error < 0.5 ? whole_ns : -work_ns;
}

int64_t jitter_look_up(const JitterTable *table, uint64_t key, uint64_t operation, int64_t work_ns)
{
    Spot spot = spot_of(hash_mix(key, operation));
    double time_ns = estimate_ns(table, spot.first_term, spot.place, (double)work_ns);
    return time_ns > 0 ? (int64_t)time_ns : jitter_apply(&table->jitter, key, operation, work_ns);
}

/* In passes, each short enough for the processor to overlap its turns. False if any is open. */
static bool estimate_rows(const JitterTable *restrict table, const JitterColumns *restrict columns,
                          size_t row_count, double *restrict work_ns)
{
    uint64_t hashes[JITTER_MOST_ROWS][BATCH];
    uint64_t first_terms[JITTER_MOST_ROWS][BATCH];
    double places[JITTER_MOST_ROWS][BATCH];
    uint64_t signs[BATCH] = {0};
    for (size_t row = 0; row < row_count; row++)
        FOR_BATCH (i)
            hashes[row][i] =
                hash_mix(columns->keys[i], columns->operations[i] + row * columns->stride);
    for (size_t row = 0; row < row_count; row++)
        FOR_BATCH (i) {
            first_terms[row][i] = spot_of(hashes[row][i]).first_term;
            places[row][i] = spot_of(hashes[row][i]).place;
        }
    for (size_t row = 0; row < row_count; row++)
        FOR_BATCH (i) {
            work_ns[row * BATCH + i] =
                estimate_ns(table, first_terms[row][i], places[row][i], work_ns[row * BATCH + i]);
            signs[i] |= bits_of(work_ns[row * BATCH + i]);
        }
    for (int i = 1; i < BATCH; i++)
        signs[0] |= signs[i];
    return signs[0] >> 63 == 0;
}

WIDE_VECTORS static bool estimate_rows_wide(const JitterTable *table, const JitterColumns *columns,
                                            size_t row_count, double *work_ns)
{
    return estimate_rows(table, columns, row_count, work_ns);
}

void jitter_look_up_rows(const JitterTable *table, const JitterColumns *columns, size_t row_count,
                         double *work_ns)
{
    if ((has_wide_vectors() ? estimate_rows_wide : estimate_rows)(table, columns, row_count,
                                                                  work_ns))
        return;
    for (size_t row = 0; row < row_count; row++)
        for (size_t i = 0; i < BATCH; i++)
            if (work_ns[row * BATCH + i] < 0)
                work_ns[row * BATCH + i] =
                    (double)jitter_apply(&table->jitter, columns->keys[i],
                                         columns->operations[i] + row * columns->stride,
                                         (int64_t)-work_ns[row * BATCH + i]);
}
