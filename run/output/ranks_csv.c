#include "run/output/ranks_csv.h"

#include "analyzer/digits.h"
#include "analyzer/time_cells.h"

void ranks_csv_write(Pool *pool, FILE *stream, const Simulation *simulation, bool every_step)
{
    Text rows = {.pool = pool};
    TimeCells cells = {.text.pool = pool};
    text_append(&rows, "%srank", every_step ? "step," : "");
    for (TimeKind time = 0; time < TIME_COUNT; time++) {
        text_append(&rows, ",%s", TIME_COLUMNS[time]);
        cells.columns[cells.column_count++] = time;
    }
    for (int32_t step = every_step ? 0 : simulation->step_count - 1; step < simulation->step_count;
         step++) {
        for (int32_t rank = 0; rank < simulation->request.job->rank_count; rank++) {
            if (every_step)
                append_integer(&rows, "\n", step);
            append_integer(&rows, every_step ? "," : "\n", rank);
            time_cells_append(&cells, simulation_rank(simulation, step, rank), &rows);
            flush_above(&rows, FLUSH_BYTES, stream);
        }
    }
    text_append(&rows, "\n");
    flush_above(&rows, 0, stream);
}
