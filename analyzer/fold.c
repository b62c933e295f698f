#include "analyzer/fold.h"

#define GROUP_KEYS "tp_comm", "cp_comm", "dp_comm", "pp_comm", "ep_comm"

/* The first are in the order of TimeKind. */
static const char *const RANK_KEYS[] = {
    "computing",
    "communication",
    "overlapped",
    "not_overlapped",
    "not_overlapped_excl_receive",
    "free",
    "stage",
    "bubble",
    "preparing",
    "pure_computing",
    "computing_ratio",
    "communication_ratio",
    GROUP_KEYS,
};

/* These two are in the order of Measure. */
static const char *const BLOCK_KEYS[] = {
    "computing_max",      "computing_min",      "computing_range",
    "communication_max",  "communication_min",  "communication_range",
    "not_overlapped_max", "not_overlapped_min", "free_max",
    "free_min",           "free_range",         "total_max",
    "total_min",          "total_range",        GROUP_KEYS,
};
static const char *const REPLICA_KEYS[] = {"computing_sum_of_max", "communication_sum_of_max",
                                           "not_overlapped_sum_of_max", "free_sum_of_max"};

typedef enum { COMPUTING, COMMUNICATION, NOT_OVERLAPPED, FREE, TOTAL, MEASURE_COUNT } Measure;

/* Unrounded. A zeroed one holds nothing. */
typedef struct {
    bool has_data;
    double max_us[MEASURE_COUNT];
    double min_us[MEASURE_COUNT];
} Extremes;

static double *blank_values(Pool *pool, size_t count)
{
    double *values = pool_array(pool, double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

static Indicators blank_indicators(Pool *pool, const char *const *keys, size_t key_count,
                                   int32_t element_count)
{
    return (Indicators){keys, (int)key_count, element_count,
                        blank_values(pool, key_count * (size_t)element_count),
                        blank_values(pool, GROUP_TIME_COUNT * (size_t)element_count)};
}

static void describe_rank(const RankTimes *rank, double *value)
{
    const double *us = rank->us;
    double total_us = times_total_us(rank);
    for (int time = 0; time < TIME_IN_GROUP; time++)
        *value++ = round3(us[time]);
    *value++ = round3(us[TIME_COMPUTING] - us[TIME_OVERLAPPED]);
    *value++ = total_us == 0 ? 0 : round3(us[TIME_COMPUTING] / total_us * 100);
    *value++ = total_us == 0 ? 0 : round3(us[TIME_COMMUNICATION] / total_us * 100);
}

static void widen(Extremes *extremes, const double *max_us, const double *min_us)
{
    for (int i = 0; i < MEASURE_COUNT; i++) {
        extremes->max_us[i] = fmax(extremes->max_us[i], max_us[i]);
        extremes->min_us[i] = extremes->has_data ? fmin(extremes->min_us[i], min_us[i]) : min_us[i];
    }
    extremes->has_data = true;
}

/* A TP group that never computed counts as having no data. */
static Extremes fold_tp_group(const RankTimes *ranks, int32_t count)
{
    Extremes extremes = {0};
    for (const RankTimes *rank = ranks; rank < ranks + count; rank++) {
        const double us[] = {rank->us[TIME_COMPUTING], rank->us[TIME_COMMUNICATION],
                             rank->us[TIME_NOT_OVERLAPPED], rank->us[TIME_FREE],
                             times_total_us(rank)};
        if (rank->step_count > 0)
            widen(&extremes, us, us);
    }
    extremes.has_data = extremes.max_us[COMPUTING] != 0;
    return extremes;
}

static void describe_block(const Extremes *extremes, View view, double *value)
{
    for (int i = 0; extremes->has_data && i < MEASURE_COUNT; i++) {
        bool is_rounded = view == VIEW_PP || i == TOTAL;
        *value++ = is_rounded ? round3(extremes->max_us[i]) : extremes->max_us[i];
        *value++ = is_rounded ? round3(extremes->min_us[i]) : extremes->min_us[i];
        if (i != NOT_OVERLAPPED)
            *value++ = round3(extremes->max_us[i] - extremes->min_us[i]);
    }
}

static void average_group_times(const Profile *profile, View name, const Indicators *view,
                                int32_t element)
{
    int32_t size = strategy_rank_count(&profile->strategy) / view->element_count;
    const RankTimes *ranks = profile->ranks + (size_t)element * (size_t)size;
    double *means_us = view->group_us + (size_t)element * GROUP_TIME_COUNT;
    double *values = indicators_of(view, element);
    for (int group = 0; group < GROUP_TIME_COUNT; group++) {
        double sum_us = 0;
        int32_t count = 0;
        for (const RankTimes *rank = ranks; rank < ranks + size; rank++) {
            if (rank->step_count > 0 && !isnan(rank->us[TIME_IN_GROUP + group])) {
                sum_us += rank->us[TIME_IN_GROUP + group];
                count++;
            }
        }
        if (count > 0)
            means_us[group] = name == VIEW_TP ? sum_us : round3(sum_us / count);
        bool is_hidden = profile->is_inference && group == GROUP_EP && name != VIEW_TP;
        if (!isnan(values[0]) && !is_hidden)
            values[view->key_count - GROUP_TIME_COUNT + group] = means_us[group];
    }
}

/* One stage of one replica: fills its element of the pp view and those within it in the cp view. */
static Extremes fold_stage(const Profile *profile, int32_t element, Indicators *views)
{
    const Strategy *strategy = &profile->strategy;
    Extremes stage = {0};
    for (int32_t group = element * strategy->cp; group < (element + 1) * strategy->cp; group++) {
        Extremes extremes =
            fold_tp_group(profile->ranks + (size_t)group * (size_t)strategy->tp, strategy->tp);
        if (!extremes.has_data)
            continue;
        describe_block(&extremes, VIEW_CP, indicators_of(&views[VIEW_CP], group));
        widen(&stage, extremes.max_us, extremes.min_us);
    }
    describe_block(&stage, VIEW_PP, indicators_of(&views[VIEW_PP], element));
    return stage;
}

static void fold_replica(const Profile *profile, int32_t replica, Indicators *views)
{
    Strategy stages = view_grid(&profile->strategy, VIEW_PP);
    double sums_us[COUNT_OF(REPLICA_KEYS)] = {0};
    bool has_data = false;
    for (int32_t pp = 0; pp < stages.pp; pp++) {
        int32_t element = strategy_rank(&stages, (Coordinates){.dp = replica, .pp = pp});
        Extremes stage = fold_stage(profile, element, views);
        has_data = has_data || stage.has_data;
        for (size_t i = 0; i < COUNT_OF(sums_us); i++)
            sums_us[i] += stage.max_us[i];
    }
    for (size_t i = 0; has_data && i < COUNT_OF(sums_us); i++)
        indicators_of(&views[VIEW_DP], replica)[i] = round3(sums_us[i]);
}

void fold_views(Pool *pool, const Profile *profile, Indicators views[VIEW_COUNT])
{
    const Strategy *strategy = &profile->strategy;
    views[VIEW_TP] =
        blank_indicators(pool, RANK_KEYS, COUNT_OF(RANK_KEYS), strategy_rank_count(strategy));
    for (int32_t rank = 0; rank < views[VIEW_TP].element_count; rank++)
        if (profile->ranks[rank].step_count > 0)
            describe_rank(&profile->ranks[rank], indicators_of(&views[VIEW_TP], rank));
    for (View view = VIEW_CP; view <= VIEW_PP; view++)
        views[view] =
            blank_indicators(pool, BLOCK_KEYS, COUNT_OF(BLOCK_KEYS), view_size(strategy, view));
    views[VIEW_DP] = blank_indicators(pool, REPLICA_KEYS, COUNT_OF(REPLICA_KEYS), strategy->dp);
    for (int32_t replica = 0; replica < strategy->dp; replica++)
        fold_replica(profile, replica, views);
    for (View view = VIEW_TP; view <= VIEW_PP; view++)
        for (int32_t element = 0; element < views[view].element_count; element++)
            average_group_times(profile, view, &views[view], element);
}
