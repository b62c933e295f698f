#include "analyzer/time_cells.h"

#include "analyzer/digits.h"

void time_cells_append(TimeCells *cells, const RankStatistics *rank, Text *row)
{
    if (!cells->rank || memcmp(cells->rank, rank, sizeof *rank) != 0) {
        int64_t times_ns[TIME_COUNT];
        times_in_ticks(rank, times_ns);
        cells->rank = rank;
        cells->text.length = 0;
        for (size_t i = 0; i < cells->column_count; i++)
            append_microseconds(&cells->text, ",", times_ns[cells->columns[i]]);
    }
    text_append_bytes(row, cells->text.chars, cells->text.length);
}
