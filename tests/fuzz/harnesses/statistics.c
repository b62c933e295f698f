/* Tables of ranks, the JSON of result and profile folders, their analysis, and --trace-ranks. */
#include "tests/fuzz/harness.h"

#include "analyzer/analysis.h"
#include "analyzer/read/read_profile.h"
#include "analyzer/trace.h"

#include <string.h>

static bool run(const Input *input, Error *error)
{
    enum { MOST_RANKS_ANALYZED = 512 };
    ProfileRequest request = {input->main_path, .step = strstr(input->flags, "all") ? "all" : NULL};
    Profile profile;
    if (!read_profile(input->pool, &request, &profile, error))
        return false;
    if (strategy_rank_count(&profile.strategy) > MOST_RANKS_ANALYZED)
        return true;
    Text text = {.pool = input->pool};
    analysis_write_json(analyze_profile(input->pool, &profile), ~0U, &(JsonWriter){.text = &text},
                        NULL);
    insist_on_json(input, text_string(&text));
    bool is_traced[MOST_RANKS_ANALYZED] = {0};
    return !*input->flags ||
           trace_choose_ranks(input->pool, input->flags, &profile.strategy, is_traced, error);
}

const Harness STATISTICS_HARNESS = {"statistics", "ranks.csv", run};
