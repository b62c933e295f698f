/* What the collective library costs on this hardware: the `nccl.*` keys of a cluster. */
#pragma once

#include "sim/base/setting.h"

typedef struct {
    double launch_ns;
} NcclCosts;

/* Offsets are into NcclCosts. */
extern const Setting NCCL_COST_KEYS[];
