/*
 * A step ends with its last rank, but every rank starts its next step as soon as it has ended its
 * own. A rank's span can therefore be longer than the step, by time that it spent ahead of a late
 * rank. The step before has already counted that time, as "done early", so here it is taken off.
 */
#include "run/breakdown.h"

#include "base/ticks.h"

/* In the order in which they are taken off: a rank that is ahead mostly waits. */
enum { PART_BUBBLE, PART_EXPOSED, PART_FREE, PART_COMPUTING, PART_COUNT };

typedef struct {
    double parts_ns[PART_COUNT];
    double exposed_ns[GROUP_KIND_COUNT];
    double done_early_ns, overlapped_ns;
} Sums;

static void add_rank(Sums *sums, const RankStatistics *rank, int64_t step_ns)
{
    int64_t exposed_ns = statistics_not_overlapped_ns(rank) - rank->bubble_ns;
    int64_t parts_ns[] = {rank->bubble_ns, exposed_ns, statistics_free_ns(rank),
                          rank->computing_ns};
    int64_t surplus_ns = rank->end_ns - rank->start_ns - step_ns;
    for (int part = 0; part < PART_COUNT; part++) {
        int64_t cut_ns = max_i64(0, min_i64(surplus_ns, parts_ns[part]));
        surplus_ns -= cut_ns;
        parts_ns[part] -= cut_ns;
        sums->parts_ns[part] += (double)parts_ns[part];
    }
    double kept_share = (double)parts_ns[PART_EXPOSED] / (double)max_i64(1, exposed_ns);
    for (int group = 0; group < GROUP_KIND_COUNT; group++)
        sums->exposed_ns[group] += (double)rank->exposed_ns[group] * kept_share;
    sums->done_early_ns -= (double)surplus_ns;
    sums->overlapped_ns += (double)min_i64(rank->overlapped_ns, parts_ns[PART_COMPUTING]);
}

cs_step break_down_step(Pool *pool, const RankStatistics *classes, const uint32_t *class_of_rank,
                        int32_t rank_count, int64_t step_ns)
{
    Sums sums = {0};
    for (int32_t rank = 0; rank < rank_count; rank++)
        add_rank(&sums, &classes[class_of_rank[rank]], step_ns);
    cs_group_time *exposed = pool_array(pool, cs_group_time, GROUP_KIND_COUNT);
    cs_step breakdown = {.iteration_ns = step_ns,
                         .computing_ns = ticks_round(sums.parts_ns[PART_COMPUTING] / rank_count),
                         .bubble_ns = ticks_round(sums.parts_ns[PART_BUBBLE] / rank_count),
                         .free_ns = ticks_round(sums.parts_ns[PART_FREE] / rank_count),
                         .done_early_ns = ticks_round(sums.done_early_ns / rank_count),
                         .overlapped_ns = ticks_round(sums.overlapped_ns / rank_count),
                         .exposed_by_group = exposed};
    for (int group = 0; group < GROUP_KIND_COUNT; group++) {
        exposed[group] = (cs_group_time){GROUP_KIND_NAMES[group],
                                         ticks_round(sums.exposed_ns[group] / rank_count)};
        breakdown.exposed_ns += exposed[group].time_ns;
    }
    return breakdown;
}
