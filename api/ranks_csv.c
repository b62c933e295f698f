#include "api/ranks_csv.h"

#include "analyzer/digits.h"
#include "analyzer/profile.h"

void ranks_csv_write(Pool *pool, FILE *stream, const Simulation *simulation, bool every_step)
{
    fputs(every_step ? "step,rank" : "rank", stream);
    for (int time = 0; time < TIME_COUNT; time++)
        fprintf(stream, ",%s", TIME_COLUMNS[time]);
    Text row = {.pool = pool};
    for (int32_t step = every_step ? 0 : simulation->step_count - 1; step < simulation->step_count;
         step++) {
        for (int32_t rank = 0; rank < simulation->request.job->rank_count; rank++) {
            int64_t times_ns[TIME_COUNT];
            times_in_ticks(&simulation_step(simulation, step)[rank], times_ns);
            row.length = 0;
            if (every_step)
                append_integer(&row, "\n", step);
            append_integer(&row, every_step ? "," : "\n", rank);
            for (int time = 0; time < TIME_COUNT; time++)
                append_microseconds(&row, ",", times_ns[time]);
            fwrite(row.chars, 1, row.length, stream);
        }
    }
    fputc('\n', stream);
}
