/* What a ranking has to say in words. */
#pragma once

#include "cli/sweep/results/ranking.h"

/* For a sweep over sizes: which algorithm, or other first choice, is fastest at which sizes. */
void findings_add_crossovers(Pool *pool, Ranking *ranking);

/* The points' own warnings, once each, and what makes the ranking doubtful. */
void findings_add_warnings(Pool *pool, Ranking *ranking);
