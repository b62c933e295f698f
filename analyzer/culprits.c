#include "analyzer/culprits.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

/* Healthy GPUs differ by a percent or two, and their hosts by several percent of a step. */
static const double LEAST_COMPUTE_EXCESS = 0.05;
static const double LEAST_FREE_EXCESS = 0.10;
/* The accepted chance that noise alone names anyone in a healthy run. */
static const double FALSE_ALARM_CHANCE = 0.005;
/* Two standard deviations of a normal distribution, in median absolute deviations. */
static const double FIRST_LIMIT_IN_MEDIANS = 3;
enum { SLOW_RANKS_TOLERATED = 3, MOST_ROUNDS = 4 };

static bool has_computed(const RankTimes *rank)
{
    return rank->step_count > 0 && rank->us[TIME_COMPUTING] > 0;
}

static double per_step_us(const RankTimes *rank, TimeKind time)
{
    return rank->us[time] / rank->step_count;
}

/* The median, or a lower value where a few slow ranks would be the majority. Reorders. */
static double healthy_middle(double *values, size_t count)
{
    size_t last_healthy = count > SLOW_RANKS_TOLERATED ? count - SLOW_RANKS_TOLERATED - 1 : 0;
    size_t median = (count - 1) / 2;
    return gsl_stats_select(values, 1, count, median < last_healthy ? median : last_healthy);
}

/* Each time's median over the stage's ranks that compute for no longer than the limit. */
static StageNorm measure_stage(const RankTimes *const *ranks, size_t count, double *scratch)
{
    StageNorm norm = {.rank_count = (int32_t)count};
    for (size_t i = 0; i < count; i++)
        scratch[i] = per_step_us(ranks[i], TIME_COMPUTING);
    double limit_us = healthy_middle(scratch, count) * (1 + LEAST_COMPUTE_EXCESS);
    for (TimeKind time = 0; time < TIME_IN_GROUP; time++) {
        size_t healthy_count = 0;
        for (size_t i = 0; i < count; i++)
            if (per_step_us(ranks[i], TIME_COMPUTING) <= limit_us)
                scratch[healthy_count++] = per_step_us(ranks[i], time);
        norm.usual_us[time] = gsl_stats_median(scratch, 1, healthy_count);
    }
    return norm;
}

static StageNorm *measure_stages(Pool *pool, const Profile *profile, double *scratch)
{
    const Strategy *strategy = &profile->strategy;
    StageNorm *stages = pool_array(pool, StageNorm, strategy->pp);
    int32_t block = strategy->tp * strategy->cp;
    const RankTimes **ranks = pool_array(pool, const RankTimes *, block * strategy->dp);
    for (int32_t pp = 0; pp < strategy->pp; pp++) {
        size_t count = 0;
        for (int32_t dp = 0; dp < strategy->dp; dp++) {
            int32_t first = strategy_rank(strategy, (Coordinates){.dp = dp, .pp = pp});
            for (int32_t rank = first; rank < first + block; rank++)
                if (has_computed(&profile->ranks[rank]))
                    ranks[count++] = &profile->ranks[rank];
        }
        if (count > 0)
            stages[pp] = measure_stage(ranks, count, scratch);
    }
    return stages;
}

static const StageNorm *peers_of(const Profile *profile, const Inquiry *inquiry, int32_t rank)
{
    const StageNorm *stage = &inquiry->stages[strategy_coordinates(&profile->strategy, rank).pp];
    return has_computed(&profile->ranks[rank]) && stage->rank_count > 1 ? stage : NULL;
}

/* Compute is measured against itself, and free time, which may be near zero, against the step. */
static double excess_share(const RankTimes *rank, const StageNorm *peers, TimeKind time)
{
    const double *usual_us = peers->usual_us;
    double whole_us = usual_us[TIME_COMPUTING];
    if (time == TIME_FREE)
        whole_us += usual_us[TIME_NOT_OVERLAPPED] + usual_us[TIME_FREE];
    return (per_step_us(rank, time) - usual_us[time]) / whole_us;
}

static double scatter_within(const double *distances, size_t count, double limit)
{
    double sum_of_squares = 0;
    double within_count = 0;
    for (size_t i = 0; i < count; i++) {
        sum_of_squares += distances[i] <= limit ? distances[i] * distances[i] : 0;
        within_count += distances[i] <= limit;
    }
    return sqrt(sum_of_squares / fmax(1, within_count - 1));
}

/* The excess, `least` or more, that the scatter among this many ranks hardly ever reaches. */
static double excess_limit(const Profile *profile, const Inquiry *inquiry, TimeKind time,
                           double least, double *scratch)
{
    size_t count = 0;
    for (int32_t rank = 0; rank < strategy_rank_count(&profile->strategy); rank++) {
        const StageNorm *peers = peers_of(profile, inquiry, rank);
        if (peers)
            scratch[count++] = fabs(excess_share(&profile->ranks[rank], peers, time));
    }
    if (count == 0)
        return least;
    double deviations = gsl_cdf_ugaussian_Qinv(FALSE_ALARM_CHANCE / (double)count);
    /* The limit grows from below, so that the slow ranks stay out of the scatter that sets it. */
    double limit = fmax(least, FIRST_LIMIT_IN_MEDIANS * healthy_middle(scratch, count));
    for (int round = 0; round < MOST_ROUNDS; round++)
        limit = fmax(limit, deviations * scatter_within(scratch, count, limit));
    return limit;
}

static int compare_losses(const void *left, const void *right)
{
    const Culprit *a = left;
    const Culprit *b = right;
    double difference_us = (b->own_us - b->peers_us) - (a->own_us - a->peers_us);
    return difference_us != 0 ? (difference_us > 0) - (difference_us < 0) : a->rank - b->rank;
}

static Culprit accuse(int32_t rank, const RankTimes *times, const StageNorm *peers, TimeKind cause)
{
    return (Culprit){.rank = rank,
                     .cause = cause,
                     .own_us = per_step_us(times, cause),
                     .peers_us = peers->usual_us[cause],
                     .waiting_us = per_step_us(times, TIME_NOT_OVERLAPPED),
                     .peers_waiting_us = peers->usual_us[TIME_NOT_OVERLAPPED]};
}

/* Idle time is a rank's own fault only if its peers spend much of it waiting. */
static bool keeps_peers_waiting(const Culprit *idler)
{
    return idler->peers_waiting_us - idler->waiting_us > (idler->own_us - idler->peers_us) / 2;
}

Inquiry find_culprits(Pool *pool, const Profile *profile)
{
    int32_t rank_count = strategy_rank_count(&profile->strategy);
    double *scratch = pool_array(pool, double, rank_count);
    Inquiry inquiry = {.stages = measure_stages(pool, profile, scratch)};
    inquiry.compute_limit =
        excess_limit(profile, &inquiry, TIME_COMPUTING, LEAST_COMPUTE_EXCESS, scratch);
    double free_limit = excess_limit(profile, &inquiry, TIME_FREE, LEAST_FREE_EXCESS, scratch);
    for (int32_t rank = 0; rank < rank_count; rank++) {
        const RankTimes *times = &profile->ranks[rank];
        const StageNorm *peers = peers_of(profile, &inquiry, rank);
        if (!peers) {
            inquiry.peerless_count += has_computed(times);
            continue;
        }
        Culprit idler = accuse(rank, times, peers, TIME_FREE);
        if (excess_share(times, peers, TIME_COMPUTING) > inquiry.compute_limit)
            array_push(pool, &inquiry.culprits, accuse(rank, times, peers, TIME_COMPUTING));
        else if (excess_share(times, peers, TIME_FREE) > free_limit && keeps_peers_waiting(&idler))
            array_push(pool, &inquiry.culprits, idler);
    }
    if (inquiry.culprits.count > 1)
        qsort(inquiry.culprits.items, inquiry.culprits.count, sizeof(Culprit), compare_losses);
    return inquiry;
}
