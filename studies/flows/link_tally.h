/* Adds up amounts per link, in time proportional to the links touched. */
#pragma once

#include "base/pool.h"

#include <stdint.h>

typedef struct {
    double *amounts; /* by link */
    uint32_t *touched;
    uint32_t touched_count;
} LinkTally;

static inline LinkTally link_tally_create(Pool *pool, uint32_t link_count)
{
    return (LinkTally){pool_array(pool, double, link_count), pool_array(pool, uint32_t, link_count),
                       0};
}

/* The amount is above zero. */
static inline void link_tally_add(LinkTally *tally, uint32_t link, double amount)
{
    if (tally->amounts[link] == 0)
        tally->touched[tally->touched_count++] = link;
    tally->amounts[link] += amount;
}

static inline void link_tally_clear(LinkTally *tally)
{
    while (tally->touched_count > 0)
        tally->amounts[tally->touched[--tally->touched_count]] = 0;
}
