#include "analyzer/profile.h"

const char *const TIME_COLUMNS[TIME_COUNT] = {
    "computing_us",
    "communication_us",
    "overlapped_us",
    "not_overlapped_us",
    "not_overlapped_excl_receive_us",
    "free_us",
    "stage_us",
    "bubble_us",
    "preparing_us",
    "tp_us",
    "cp_us",
    "dp_us",
    "pp_us",
    "ep_us",
};

void times_in_ticks(const RankStatistics *rank, int64_t times_ns[TIME_COUNT])
{
    times_ns[TIME_COMPUTING] = rank->computing_ns;
    times_ns[TIME_COMMUNICATION] = rank->communication_ns;
    times_ns[TIME_OVERLAPPED] = rank->overlapped_ns;
    times_ns[TIME_NOT_OVERLAPPED] = statistics_not_overlapped_ns(rank);
    times_ns[TIME_NOT_OVERLAPPED_EXCL_RECEIVE] = times_ns[TIME_NOT_OVERLAPPED] - rank->bubble_ns;
    times_ns[TIME_FREE] = statistics_free_ns(rank);
    times_ns[TIME_STAGE] = statistics_stage_ns(rank);
    times_ns[TIME_BUBBLE] = rank->bubble_ns;
    times_ns[TIME_PREPARING] = 0; /* the host is not simulated */
    for (int group = 0; group < GROUP_TIME_COUNT; group++)
        times_ns[TIME_IN_GROUP + group] = rank->group_ns[group];
    times_ns[TIME_IN_GROUP + GROUP_DP] += rank->group_ns[GROUP_DP_EP];
}

Profile profile_of_statistics(Pool *pool, const Job *job, const RankStatistics *ranks, int32_t step)
{
    int32_t rank_count = job->rank_count;
    Profile profile = {.strategy = job->strategy,
                       .ranks = pool_array(pool, RankTimes, rank_count),
                       .step = text_format(pool, "%d", step),
                       .step_count = 1,
                       .overlap_slowdown = job->overlap_slowdown};
    for (int32_t rank = 0; rank < rank_count; rank++) {
        int64_t times_ns[TIME_COUNT];
        times_in_ticks(&ranks[rank], times_ns);
        profile.ranks[rank].step_count = 1;
        for (int time = 0; time < TIME_COUNT; time++) {
            bool is_unused_group = time >= TIME_IN_GROUP && times_ns[time] == 0;
            profile.ranks[rank].us[time] = is_unused_group ? NAN : (double)times_ns[time] / 1000;
        }
    }
    return profile;
}

void strategy_write_json(const Strategy *strategy, JsonWriter *json)
{
    json_open_object(json, "strategy");
    json_one_line(json);
    json_put_integer(json, "tp", strategy->tp);
    json_put_integer(json, "cp", strategy->cp);
    json_put_integer(json, "dp", strategy->dp);
    json_put_integer(json, "pp", strategy->pp);
    json_put_integer(json, "ep", strategy->ep);
    json_put_string(json, "order", RANK_ORDER_NAMES[strategy->order]);
    json_close_object(json);
}
