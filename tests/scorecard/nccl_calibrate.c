/*
 * Calibrates on each AllReduce and AllGather by itself, and scores the same machine's other series.
 *
 *   scorecard_nccl_calibrate              starts from the presets, which were fitted to the machine
 *   scorecard_nccl_calibrate --left-out   starts from the fit that left the machine out
 */
#include "studies/calibrate/evidence.h"
#include "tests/scorecard/nccl_measured.h"

typedef struct {
    Score before, after;
    int fit_count, helped_count, harmed_count;
    double worst_harm;
} Tally;

static bool calibrate_on(Pool *pool, Series *series, Calibration *calibration, Error *error)
{
    Evidence evidence = {.cluster = series->cluster, .series = {series, 1, 1}, .fitted_count = 1};
    if (!cluster_load(pool, series->cluster.preset, &evidence.cluster, error))
        return false;
    array_push(pool, &evidence.held_keys, NULL);
    evidence_hold_unexercised(pool, &evidence);
    for (Sample *sample = series->samples.items; sample < array_end(&series->samples); sample++)
        sample->weight = evidence_row_weight(series->launching, sample->bytes);
    Cluster cluster = series->cluster;
    RowsUsed used;
    return screening_run(pool, &cluster, series, 1, evidence.held_keys.items, calibration, &used,
                         error);
}

/* The others keep their own links, except for those that the fit moved. */
static bool score_others(Pool *pool, SeriesList *others, const Calibration *calibration,
                         Score *score, Error *error)
{
    for (Series *other = others->items; other < array_end(others); other++) {
        series_allow_network_ll128(other, calibration->network_ll128);
        for (size_t p = 0; p < calibration->parameter_count; p++)
            if (calibration->parameters[p].value != calibration->parameters[p].expected)
                series_set(other, calibration->parameters[p].key, calibration->parameters[p].value);
    }
    return predict_and_score(pool, others, score, error);
}

static void print_bands(const Score *score)
{
    printf("  ");
    for (int band = BAND_LARGE; band >= BAND_SMALL; band--)
        if (score->count[band] > 0)
            printf(" %5.1f", 100 * score_of(score, (Band)band));
        else
            printf(" %5s", "-");
}

/* A fit helps if the bands gain on the whole, and harms if any one loses. */
static void add_to_tally(Tally *tally, const Score *before, const Score *after)
{
    static const double LEAST_CHANGE = 0.001;
    double gain = 0;
    double harm = 0;
    for (Band band = BAND_SMALL; band < BAND_COUNT; band++) {
        if (before->count[band] == 0)
            continue;
        gain += score_of(before, band) - score_of(after, band);
        harm = fmax(harm, score_of(after, band) - score_of(before, band));
        tally->before.sum[band] += score_of(before, band);
        tally->after.sum[band] += score_of(after, band);
        tally->after.count[band] = ++tally->before.count[band];
    }
    tally->fit_count++;
    tally->helped_count += gain > LEAST_CHANGE;
    tally->harmed_count += harm > LEAST_CHANGE;
    tally->worst_harm = fmax(tally->worst_harm, harm);
}

static Series fresh_copy(Pool *pool, Series series)
{
    series.samples.items =
        pool_copy(pool, series.samples.items, series.samples.count, sizeof(Sample));
    series.options.thread_count = 1;
    return series;
}

static bool try_series(Pool *pool, const SeriesList *list, const Series *chosen, Tally *tally,
                       Error *error)
{
    SeriesList others = {0};
    for (const Series *other = list->items; other < array_end(list); other++)
        if (other != chosen && strcmp(machine_of(pool, other), machine_of(pool, chosen)) == 0)
            array_push(pool, &others, fresh_copy(pool, *other));
    if (others.count == 0)
        return true;
    Series fitted = fresh_copy(pool, *chosen);
    Score before = {0};
    Score after = {0};
    Calibration calibration;
    if (!series_predict(pool, &fitted, EFFORT_EXACT, error))
        return false;
    double own_error = series_error(&fitted, BAND_COUNT);
    if (!predict_and_score(pool, &others, &before, error) ||
        !calibrate_on(pool, &fitted, &calibration, error) ||
        !score_others(pool, &others, &calibration, &after, error))
        return false;
    printf("%-26s %5.1f %5.1f", chosen->name, 100 * own_error,
           100 * series_error(&fitted, BAND_COUNT));
    print_bands(&before);
    print_bands(&after);
    for (size_t p = 0; p < calibration.parameter_count; p++) {
        const Parameter *parameter = &calibration.parameters[p];
        if (parameter->value != parameter->expected)
            printf(" %s*%.2f", parameter->key, parameter->value / parameter->expected);
    }
    printf("\n");
    add_to_tally(tally, &before, &after);
    return true;
}

static bool run(Pool *pool, const char *flag, Error *error)
{
    if (*flag && strcmp(flag, "--left-out") != 0)
        return bad_input(error, "usage: scorecard_nccl_calibrate [--left-out]");
    SeriesList list = {0};
    if (!read_series(pool, MEASURED_FOLDER, SERIES_DESCRIBED, &list, error) ||
        (*flag && !take_left_out_values(pool, &list, error)))
        return false;
    printf("%-26s %11s %19s %19s\n", "error in %, fitted to", "its own", "others before",
           "others after");
    Tally tally = {0};
    for (const Series *series = list.items; series < array_end(&list); series++) {
        Pool *scratch = pool_create(pool);
        if ((series->collective == COLLECTIVE_ALLREDUCE ||
             series->collective == COLLECTIVE_ALLGATHER) &&
            !try_series(scratch, &list, series, &tally, error))
            return false;
        pool_destroy(scratch);
    }
    printf("%-38s", "mean, as large, middle and small");
    print_bands(&tally.before);
    print_bands(&tally.after);
    printf("\n%d fits: %d help, and %d make some band worse, by at most %.1f points\n",
           tally.fit_count, tally.helped_count, tally.harmed_count, 100 * tally.worst_harm);
    return true;
}

int main(int argc, char **argv)
{
    return scorecard_main(run, argc, argv, "");
}
