#include "analyzer/culprits.h"

#include <gsl/gsl_cdf.h>
#include <stdlib.h>

/* Healthy hosts differ by several percent of a step. */
static const double LEAST_FREE_EXCESS = 0.10;
/* The accepted chance that noise alone names anyone in a healthy run. */
static const double FALSE_ALARM_CHANCE = 0.005;
/* Two standard deviations of a normal distribution, in median absolute deviations. */
static const double FIRST_LIMIT_IN_MEDIANS = 3;
enum { MOST_ROUNDS = 4 };

/* The norm of the rank's stage at the rank's load. False if the rank cannot be judged. */
static bool find_peers(const Profile *profile, const Inquiry *inquiry, int32_t rank,
                       StageNorm *peers)
{
    *peers = inquiry->stages[strategy_coordinates(&profile->strategy, rank).pp];
    double due_us = inquiry->loads.due_us[rank];
    /* A step ends for all at once, so what a load adds to the compute it takes from the wait. */
    double *waiting_us = &peers->usual_us[TIME_NOT_OVERLAPPED];
    *waiting_us = fmax(0, *waiting_us - (due_us - peers->usual_us[TIME_COMPUTING]));
    peers->usual_us[TIME_COMPUTING] = due_us;
    return has_computed(&profile->ranks[rank]) && peers->rank_count > 1 && due_us > 0;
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
        StageNorm peers;
        if (find_peers(profile, inquiry, rank, &peers))
            scratch[count++] = fabs(excess_share(&profile->ranks[rank], &peers, time));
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
    Inquiry inquiry = {.stages = measure_stages(pool, profile)};
    inquiry.loads = find_loads(pool, profile, inquiry.stages);
    inquiry.compute_limit =
        excess_limit(profile, &inquiry, TIME_COMPUTING, LEAST_COMPUTE_EXCESS, scratch);
    double free_limit = excess_limit(profile, &inquiry, TIME_FREE, LEAST_FREE_EXCESS, scratch);
    for (int32_t rank = 0; rank < rank_count; rank++) {
        const RankTimes *times = &profile->ranks[rank];
        StageNorm peers;
        if (!find_peers(profile, &inquiry, rank, &peers)) {
            inquiry.peerless_count += has_computed(times);
            continue;
        }
        Culprit idler = accuse(rank, times, &peers, TIME_FREE);
        if (excess_share(times, &peers, TIME_COMPUTING) > inquiry.compute_limit)
            array_push(pool, &inquiry.culprits, accuse(rank, times, &peers, TIME_COMPUTING));
        else if (excess_share(times, &peers, TIME_FREE) > free_limit && keeps_peers_waiting(&idler))
            array_push(pool, &inquiry.culprits, idler);
    }
    if (inquiry.culprits.count > 1)
        qsort(inquiry.culprits.items, inquiry.culprits.count, sizeof(Culprit), compare_losses);
    return inquiry;
}
