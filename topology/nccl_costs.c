#include "topology/nccl_costs.h"

const Setting NCCL_COST_KEYS[] = {
    {.name = "nccl.launch",
     .type = SETTING_TIME,
     .offset = offsetof(NcclCosts, launch_ns),
     .help = "fixed cost of one call"},
    {0},
};
