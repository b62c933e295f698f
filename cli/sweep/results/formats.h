/* A ranking in each of the forms that a sweep ends with. */
#pragma once

#include "cli/sweep/results/ranking.h"

#include <stdio.h>

/* A row for each point, in the plan's order. */
void write_points_csv(Pool *pool, const Ranking *ranking, FILE *stream);
/* A row for each choice, in the ranking's order. */
void write_ranking_csv(Pool *pool, const Ranking *ranking, FILE *stream);

/* What --json prints, and what the page draws. */
const char *ranking_to_json(Pool *pool, const Ranking *ranking);

/* The best `top` of each group, or a screenful if it is 0; then the crossovers and failures. */
void print_ranking(Pool *pool, const Ranking *ranking, size_t top);
