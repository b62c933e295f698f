/*
 * Calibrates on 2 and 8 nodes of Argonne's Polaris, and scores the prediction of 256 and 540.
 *
 *   scorecard_nccl_polaris [FOLDER]       FOLDER holds points.csv
 */
#include "tests/scorecard/nccl_measured.h"

static bool run(Pool *pool, const char *folder, Error *error)
{
    SeriesList list = {0};
    if (!predict_polaris(pool, folder, &list, error))
        return false;
    print_score_heading("series");
    for (size_t s = 0; s < list.count; s++) {
        Score own = {0};
        score_add(&own, &list.items[s]);
        print_score(text_format(pool, "%s%s", list.items[s].name,
                                s < POLARIS_FITTED_COUNT ? " (fitted)" : ""),
                    &own);
    }
    const Series *allreduces = list.items + POLARIS_FITTED_COUNT;
    printf("\nAllReduce on 256 and 540 nodes\n"
           "  mean error on large messages %5.1f%%   target 15%%\n"
           "  median error over all sizes  %5.1f%%   target 30%%\n",
           100 * series_score(allreduces, 2, BAND_LARGE),
           100 * series_median_error(pool, allreduces, 2));
    return true;
}

int main(int argc, char **argv)
{
    return scorecard_main(run, argc, argv, MEASURED_FOLDER);
}
