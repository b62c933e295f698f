/* A rank's times as cells of a CSV row. Neighbours are often alike, so the last cells are kept. */
#pragma once

#include "analyzer/profile.h"

typedef struct {
    TimeKind columns[TIME_COUNT];
    size_t column_count;
    const RankStatistics *rank; /* whose cells the text holds, or NULL */
    Text text;
} TimeCells;

/* Each cell follows a comma. */
void time_cells_append(TimeCells *cells, const RankStatistics *rank, Text *row);
