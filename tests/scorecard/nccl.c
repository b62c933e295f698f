/*
 * Scores the shipped presets against published nccl-tests sweeps.
 *
 *   scorecard_nccl [FOLDER]       FOLDER holds series.csv and points.csv
 */
#include "tests/scorecard/nccl_measured.h"

static bool run(Pool *pool, const char *folder, Error *error)
{
    SeriesList list = {0};
    if (!read_scored_series(pool, folder, &list, error))
        return false;
    Score all = {0};
    Score one_node = {0};
    Score several_nodes = {0};
    print_score_heading("series");
    for (Series *series = list.items; series < list.items + list.count; series++) {
        if (!series_predict(pool, series, EFFORT_EXACT, error))
            return false;
        Score own = {0};
        score_add(&own, series);
        print_score(series->name, &own);
        score_add(&all, series);
        score_add(series->gpus > series->cluster.node.gpus ? &several_nodes : &one_node, series);
    }
    printf("\n");
    print_score("one node", &one_node);
    print_score("several nodes", &several_nodes);
    print_score(text_format(pool, "all %zu series", list.count), &all);
    print_score("target", &(Score){{0.08, 0.10, 0.045}, {1, 1, 1}});
    return true;
}

int main(int argc, char **argv)
{
    return scorecard_main(run, argc, argv, MEASURED_FOLDER);
}
