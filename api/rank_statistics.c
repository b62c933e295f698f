#include "analyzer/profile.h"
#include "api/guard.h"
#include "run/result.h"

#include <inttypes.h>

static bool is_in_range(const char *noun, int64_t index, int64_t count, Error *error)
{
    if (index >= 0 && index < count)
        return true;
    return error && bad_input(error, "the result has no %s %" PRId64 "; give 0 to %" PRId64, noun,
                              index, count - 1);
}

bool cs_result_rank(const cs_result *result, int64_t rank, int64_t step,
                    cs_rank_statistics *statistics, cs_error *error)
{
    if (!GIVEN(result) || !GIVEN(statistics))
        return false;
    step = step == CS_LAST_STEP ? cs_result_step_count(result) - 1 : step;
    if (!is_in_range("rank", rank, cs_result_rank_count(result), error) ||
        !is_in_range("step", step, cs_result_step_count(result), error))
        return false;
    const RankStatistics *kept = simulation_rank(&result->simulation, (int32_t)step, (int32_t)rank);
    int64_t times_ns[TIME_COUNT];
    times_in_ticks(kept, times_ns);
    *statistics = (cs_rank_statistics){
        .start_ns = kept->start_ns,
        .end_ns = kept->end_ns,
        .computing_ns = times_ns[TIME_COMPUTING],
        .communication_ns = times_ns[TIME_COMMUNICATION],
        .overlapped_ns = times_ns[TIME_OVERLAPPED],
        .not_overlapped_ns = times_ns[TIME_NOT_OVERLAPPED],
        .not_overlapped_excl_receive_ns = times_ns[TIME_NOT_OVERLAPPED_EXCL_RECEIVE],
        .free_ns = times_ns[TIME_FREE],
        .stage_ns = times_ns[TIME_STAGE],
        .bubble_ns = times_ns[TIME_BUBBLE],
        .preparing_ns = times_ns[TIME_PREPARING],
        .tp_ns = times_ns[TIME_IN_GROUP + GROUP_TP],
        .cp_ns = times_ns[TIME_IN_GROUP + GROUP_CP],
        .dp_ns = times_ns[TIME_IN_GROUP + GROUP_DP],
        .pp_ns = times_ns[TIME_IN_GROUP + GROUP_PP],
        .ep_ns = times_ns[TIME_IN_GROUP + GROUP_EP],
    };
    return true;
}

const char *cs_rank_column_at(size_t index)
{
    return index < TIME_COUNT ? TIME_COLUMNS[index] : NULL;
}

bool cs_result_rank_table(const cs_result *result, int64_t step, double *times_us, size_t capacity,
                          cs_error *error)
{
    if (!GIVEN(result) || !GIVEN(times_us))
        return false;
    step = step == CS_LAST_STEP ? cs_result_step_count(result) - 1 : step;
    if (!is_in_range("step", step, cs_result_step_count(result), error))
        return false;
    size_t rank_count = (size_t)cs_result_rank_count(result);
    if (capacity < rank_count * TIME_COUNT)
        return error && bad_input(error, "the table has room for %zu times; make it %zu", capacity,
                                  rank_count * TIME_COUNT);
    for (size_t rank = 0; rank < rank_count; rank++) {
        int64_t times_ns[TIME_COUNT];
        times_in_ticks(simulation_rank(&result->simulation, (int32_t)step, (int32_t)rank),
                       times_ns);
        for (size_t column = 0; column < TIME_COUNT; column++)
            times_us[column * rank_count + rank] = (double)times_ns[column] / 1000;
    }
    return true;
}
