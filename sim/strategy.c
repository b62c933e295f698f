#include "sim/strategy.h"

#include <stddef.h>

const char *const RANK_ORDER_NAMES[] = {"tp-cp-dp-pp", "tp-cp-pp-dp", NULL};
const char *const GROUP_KIND_NAMES[] = {"tp", "cp", "dp", "pp", "ep", "dp_ep", NULL};

int32_t strategy_rank_count(const Strategy *strategy)
{
    return strategy->tp * strategy->cp * strategy->dp * strategy->pp;
}

int32_t strategy_rank(const Strategy *strategy, Coordinates at)
{
    int32_t outer = strategy->order == ORDER_TP_CP_DP_PP ? at.dp + strategy->dp * at.pp
                                                         : at.pp + strategy->pp * at.dp;
    return at.tp + strategy->tp * (at.cp + strategy->cp * outer);
}

Coordinates strategy_coordinates(const Strategy *strategy, int32_t rank)
{
    int32_t outer = rank / (strategy->tp * strategy->cp);
    Coordinates at = {.tp = rank % strategy->tp, .cp = rank / strategy->tp % strategy->cp};
    at.dp = strategy->order == ORDER_TP_CP_DP_PP ? outer % strategy->dp : outer / strategy->pp;
    at.pp = strategy->order == ORDER_TP_CP_DP_PP ? outer / strategy->dp : outer % strategy->pp;
    return at;
}

int32_t strategy_stage_size(const Strategy *strategy)
{
    return strategy->tp * strategy->cp * strategy->dp;
}

int32_t strategy_rank_at(const Strategy *strategy, int32_t stage, int32_t place)
{
    int32_t block = strategy->tp * strategy->cp;
    return strategy_rank(strategy, (Coordinates){.dp = place / block, .pp = stage}) + place % block;
}
