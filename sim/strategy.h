/* How a job's ranks are laid out along its parallel axes. */
#pragma once

#include <stdint.h>

#define MAX_RANKS (1 << 20)

/* The fastest-varying axis comes first. */
typedef enum { ORDER_TP_CP_DP_PP, ORDER_TP_CP_PP_DP } RankOrder;
extern const char *const RANK_ORDER_NAMES[];

/* The first five are the group columns of ranks.csv, where DP_EP counts under DP. */
typedef enum {
    GROUP_TP,
    GROUP_CP,
    GROUP_DP,
    GROUP_PP,
    GROUP_EP,
    GROUP_DP_EP,
    GROUP_KIND_COUNT
} GroupKind;
extern const char *const GROUP_KIND_NAMES[];

/* Expert groups are cut out of the other axes, so `ep` adds no ranks. */
typedef struct {
    int32_t tp, cp, dp, pp, ep;
    RankOrder order;
} Strategy;

typedef struct {
    int32_t tp, cp, dp, pp;
} Coordinates;

int32_t strategy_rank_count(const Strategy *strategy);
int32_t strategy_rank(const Strategy *strategy, Coordinates at);
Coordinates strategy_coordinates(const Strategy *strategy, int32_t rank);

/* Within its stage, a rank has the place tp + TP * (cp + CP * dp). */
int32_t strategy_stage_size(const Strategy *strategy);
int32_t strategy_rank_at(const Strategy *strategy, int32_t stage, int32_t place);
