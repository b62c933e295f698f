/*
 * Random unevenness of compute: a log-normal factor with a mean of 1. A draw depends only on the
 * seed, the rank and the number of its operation, so ranks may run in any order.
 */
#pragma once

#include "base/hash.h"
#include "base/pool.h"
#include "base/vectors.h"

#include <math.h>

typedef struct {
    uint64_t seed;
    double log_deviation; /* 0 for none */
    int32_t first_rank;   /* added to each rank's number */
} Jitter;

Jitter jitter_with_deviation(double standard_deviation, uint64_t seed);

/* Stands for the seed and the rank. */
uint64_t jitter_key(const Jitter *jitter, int32_t rank);

/* The definition of an operation's time. */
int64_t jitter_apply(const Jitter *jitter, uint64_t key, uint64_t operation, int64_t work_ns);

/* Each half of the quantiles is cut into octaves of their distance from its end, and each octave
 * into equal pieces. A double's leading bits then number the piece. */
enum {
    JITTER_OCTAVES = 16,
    JITTER_PIECE_BITS = 5,
    JITTER_PIECES_PER_HALF = JITTER_OCTAVES << JITTER_PIECE_BITS,
    JITTER_TERMS = 4,
};

typedef struct {
    /* By piece, the lower half's first: a cubic in the place within the piece, from 0 to 1. The
     * outermost piece of a half has none, and stands for all that lies beyond it. */
    double terms[2 * JITTER_PIECES_PER_HALF * JITTER_TERMS];
    double error;        /* more than any cubic is ever off by */
    double least_factor; /* no draw is lower */
    Jitter jitter;
} JitterTable;

/* NULL if there is no jitter. */
const JitterTable *jitter_tabulate(Pool *pool, const Jitter *jitter);

/* Gives what jitter_apply does, to the tick, in a tenth of the time. */
int64_t jitter_look_up(const JitterTable *table, uint64_t key, uint64_t operation, int64_t work_ns);

enum { JITTER_MOST_ROWS = 32 };

/* What the draws of a row are for: several ranks, or several operations of one. */
typedef struct {
    uint64_t keys[BATCH];
    uint64_t operations[BATCH]; /* of the first row ... */
    uint64_t stride;            /* ... and how much higher they are in each next one */
} JitterColumns;

/* The same for rows of draws, three times as fast again. Replaces each work with its time. */
void jitter_look_up_rows(const JitterTable *table, const JitterColumns *columns, size_t row_count,
                         double *work_ns);
