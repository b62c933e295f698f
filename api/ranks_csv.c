#include "api/ranks_csv.h"

#include "sim/base/quantity.h"

#include <string.h>

static void write_row(FILE *stream, int32_t rank, const RankStatistics *statistics)
{
    int64_t not_overlapped_ns = statistics_not_overlapped_ns(statistics);
    const int64_t *group_ns = statistics->group_ns;
    const int64_t cells_ns[] = {
        statistics->computing_ns,
        statistics->communication_ns,
        statistics->overlapped_ns,
        not_overlapped_ns,
        not_overlapped_ns - statistics->bubble_ns,
        statistics_free_ns(statistics),
        statistics_stage_ns(statistics),
        statistics->bubble_ns,
        0, /* preparing: the host is not simulated */
        group_ns[GROUP_TP],
        group_ns[GROUP_CP],
        group_ns[GROUP_DP] + group_ns[GROUP_DP_EP],
        group_ns[GROUP_PP],
        group_ns[GROUP_EP],
    };
    char line[(COUNT_OF(cells_ns) + 1) * sizeof(Formatted)];
    char *end = line + snprintf(line, sizeof(Formatted), "%d", rank);
    for (size_t i = 0; i < COUNT_OF(cells_ns); i++) {
        *end++ = ',';
        end = stpcpy(end, format_microseconds(cells_ns[i]).text);
    }
    *end++ = '\n';
    fwrite(line, 1, (size_t)(end - line), stream);
}

void ranks_csv_write(FILE *stream, const Simulation *simulation, bool every_step)
{
    fprintf(stream,
            "%srank,computing_us,communication_us,overlapped_us,not_overlapped_us,"
            "not_overlapped_excl_receive_us,free_us,stage_us,bubble_us,preparing_us,"
            "tp_us,cp_us,dp_us,pp_us,ep_us\n",
            every_step ? "step," : "");
    for (int32_t step = every_step ? 0 : simulation->step_count - 1; step < simulation->step_count;
         step++) {
        for (int32_t rank = 0; rank < simulation->request.job->rank_count; rank++) {
            if (every_step)
                fprintf(stream, "%d,", step);
            write_row(stream, rank, &simulation_step(simulation, step)[rank]);
        }
    }
}
